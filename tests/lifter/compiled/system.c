/* Threads, signals, and the structures and flags that differ between x86-64 and AArch64. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static struct { pthread_mutex_t lock; long total; } shared = {.total = 5};
static __thread int own = 7;
__thread long zeroed[3];
static int arrivals;
static volatile int go;
static volatile sig_atomic_t rang;
static sigjmp_buf escape;

static void *work(void *argument) {
    __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
    while (!go)
        ;
    for (int i = 0; i < 1000; i++) {
        own += (long)argument;
        zeroed[i % 3]++;
        pthread_mutex_lock(&shared.lock);
        shared.total++;
        pthread_mutex_unlock(&shared.lock);
    }
    return (void *)(own + zeroed[0]);
}

static void ring(int number) { rang = number; }
static void leave(int number) { siglongjmp(escape, number); }

int main(void) {
    pthread_t threads[2];
    void *result;
    pthread_mutex_init(&shared.lock, 0);
    for (long i = 0; i < 2; i++)
        pthread_create(threads + i, 0, work, (void *)(i + 1));
    go = 1;
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], &result);
        printf("%ld ", (long)result);
    }
    printf("%ld %d %d\n", shared.total, own, arrivals);

    signal(SIGALRM, ring);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, 0);
    while (!rang)
        ;
    signal(SIGUSR1, leave);
    for (volatile int i = 0; i < 2; i++)
        if (sigsetjmp(escape, 1) == 0)
            raise(SIGUSR1);
        else
            printf("left a handler after %d\n", rang);

    struct { struct stat status; long after; } found = {.after = 99};
    int file = open("file", O_CREAT | O_RDWR | O_TRUNC | O_NOFOLLOW, 0640);
    printf("%ld ", write(file, "twelve bytes", 12));
    fstat(file, &found.status);
    printf("%ld %o %ld %ld\n", found.status.st_size, found.status.st_mode & ~077, found.status.st_nlink, found.after);
    int refused = open("file", O_DIRECTORY);
    printf("%d %d %d\n", refused, errno, fcntl(file, F_GETFL) & (O_NOFOLLOW | O_ACCMODE));
    long removed = syscall(SYS_unlink, "file"), again = syscall(SYS_unlink, "file");
    printf("%ld %ld %d\n", removed, again, errno);

    int ends[2], poller = epoll_create1(0);
    struct epoll_event events[2];
    if (pipe(ends) || write(ends[1], "x", 1) != 1)
        return 1;
    for (int i = 0; i < 2; i++)
        epoll_ctl(poller, EPOLL_CTL_ADD, ends[i], &(struct epoll_event){EPOLLIN | EPOLLOUT, {.u64 = 1000 + i}});
    int ready = epoll_wait(poller, events, 2, 0);
    printf("%d %ld\n", ready, events[0].data.u64 * events[0].events + events[1].data.u64 * events[1].events);
    return 0;
}
