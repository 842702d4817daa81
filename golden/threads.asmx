;; Four threads share an atomic counter and a sum behind a spin lock.
@include libc

@const THREADS = 4
@const TURNS = 20_000

@section bss {
  counter: u64, sum: u64, held: u32
  threads: u64[THREADS]
}

@fn work(number: u64) -> u64 {
  @mov $TURNS, %ecx
turn:
  @lock incq counter(%rip)
acquire:
  @mov $1, %eax
  @xchg %eax, $held
  @test %eax, %eax
  @jz acquired
  @push %rcx
  @call sched_yield()
  @pop %rcx
  @jmp acquire
acquired:
  @mov $number, %rax
  @add %rax, $sum
  @xor %eax, %eax
  @xchg %eax, $held
  @dec %ecx
  @jnz turn
  @imul $100, $number, %rax
}

@fn main {
  @local result: u64
  @repeat i, THREADS {
    @call pthread_create(&threads + 8*i, 0, &work, i + 1)
  }
  @xor %ebx, %ebx
  @repeat i, THREADS {
    @call pthread_join(threads + 8*i, &result)
    @add $result, %rbx
  }
  @call printf("%lu %lu %lu\n", $counter, $sum, %rbx)
}
