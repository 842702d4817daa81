# A program without the C library: arguments on the stack, and system calls that AArch64 lacks or has otherwise.
	.macro system number, a=$0, b=$0, c=$0, d=$0, e=$0
	mov \a, %rdi
	mov \b, %rsi
	mov \c, %rdx
	mov \d, %r10
	mov \e, %r8
	mov $\number, %eax
	syscall
	.endm

	.globl _start
_start:	pop %rax
	call show
	mov 8(%rsp), %rax
	movzbl (%rax), %eax
	call show
	mov 16(%rsp), %rax
	call show
	lea name(%rip), %r12
	lea other(%rip), %r13
	lea buffer(%rip), %r14

	system 2, %r12, $0x20242, $0600		# open: O_RDWR, O_CREAT, O_TRUNC, O_NOFOLLOW
	mov %rax, %r15
	system 1, %r15, %r12, $4		# write
	call show
	system 72, %r15, $3			# fcntl: F_GETFL
	and $0x20003, %eax
	call show
	system 33, %r15, %r15			# dup2
	sub %r15, %rax
	call show
	system 2, %r12, $0x10000		# open: O_DIRECTORY
	call show
	system 88, %r12, %r13			# symlink
	system 4, %r13, %r14			# stat
	call show_status
	system 6, %r13, %r14			# lstat
	call show_status
	system 89, %r13, %r14, $100		# readlink
	call show
	system 87, %r13				# unlink
	system 82, %r12, %r13			# rename
	system 21, %r12				# access
	call show
	system 87, %r13
	system 83, %r12, $0700			# mkdir
	system 84, %r12				# rmdir
	call show

	system 22, %r14				# pipe
	mov (%r14), %eax
	mov %eax, 8(%r14)
	movl $1, 12(%r14)
	add $8, %r14
	system 7, %r14, $1, $2			# poll
	call show
	movq $0, (%r14)
	movq $1500, 8(%r14)
	system 23, $0, $0, $0, $0, %r14		# select
	add 8(%r14), %rax
	call show
	system 37, $100				# alarm
	system 37
	call show
	system 201, %r14			# time
	sub (%r14), %rax
	call show

	lea action(%rip), %rbx
	system 13, $10, %rbx, $0, $8		# rt_sigaction: SIGUSR1
	system 39				# getpid
	system 62, %rax, $10			# kill
	mov caught(%rip), %rax
	call show

	system 57				# fork
	test %rax, %rax
	jnz 1f
	system 60, $9				# exit
1:	system 61, $-1, %r14			# wait4
	movzbl 1(%r14), %eax
	call show

	# A number that is known only when it runs, and one that no call has.
	mov number(%rip), %eax
	mov $-1, %rdi
	syscall
	call show
	system 9999
	call show
	system 231, $5				# exit_group

handler:
	mov %rdi, caught(%rip)
	ret

restorer:
	mov $15, %eax
	syscall

show_status:
	mov 16(%r14), %rax
	call show
	mov 24(%r14), %eax
	call show
	mov 48(%r14), %rax
show:	mov $16, %ecx
	movb $10, -8(%rsp)
1:	mov %eax, %edx
	and $15, %edx
	add $'a', %edx
	mov %dl, -25(%rsp,%rcx)
	shr $4, %rax
	loop 1b
	lea -24(%rsp), %rsi
	system 1, $1, %rsi, $17
	ret

	.data
name:	.string "name"
other:	.string "other"
	.balign 8
action:	.quad handler, 0x4000000, restorer, 0
caught:	.quad 0
number:	.long 3

	.bss
buffer:	.zero 200
