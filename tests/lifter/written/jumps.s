# Computed jumps of every kind, and long chains of jumps between functions.
	.globl main
	.type main, @function
main:	push %rbx
	push %r12
	push %r13
	xor %r12d, %r12d
	xor %ebx, %ebx
1:	mov %ebx, %edi
	call in_text
	add %rax, %r12
	mov %ebx, %edi
	call by_arithmetic
	imul %rax, %r12
	mov %ebx, %edi
	call writable
	add %rax, %r12
	lea functions(%rip), %rdx
	movslq (%rdx,%rbx,4), %rax
	add %rdx, %rax
	call *%rax
	inc %ebx
	cmp $2, %ebx
	jb 1b

	call by_hand
	mov $2000000, %ebx
	call ping
	mov $2000000, %ebx
	lea handlers(%rip), %r13
	call *(%r13)

	lea format(%rip), %rdi
	mov %r12, %rsi
	xor %eax, %eax
	call *printf@GOTPCREL(%rip)
	lea constant(%rip), %rdi
	pop %r13
	pop %r12
	pop %rbx
	jmp print_line

	.type print_line, @function
print_line:
	push %rax
	call puts
	xor %eax, %eax
	pop %rcx
	ret

constant:
	.string "from among the code"

	.type in_text, @function
in_text:
	lea 1f(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
1:	.long 2f-1b, 3f-1b
2:	mov $10, %eax
	ret
3:	mov $20, %eax
	ret

	.type by_arithmetic, @function
by_arithmetic:
	lea 1f(%rip), %rax
	lea (%rax,%rdi,8), %rax
	jmp *%rax
	.balign 8
1:	mov $3, %eax
	ret
	.balign 8
	mov $5, %eax
	ret

	.type writable, @function
writable:
	push %rbx
	lea labels(%rip), %rbx
	jmp *(%rbx,%rdi,8)
.Lfirst:
	lea .Lthird(%rip), %rax
	mov %rax, 8(%rbx)
.Lsecond:
	mov $100, %eax
	pop %rbx
	ret
.Lthird:
	mov $1000, %eax
	pop %rbx
	ret

	.type by_hand, @function
by_hand:
	lea 1f(%rip), %rax
	lea triple(%rip), %rcx
	push %rax
	jmp *%rcx
1:	inc %r12
	ret

	.type negate, @function
negate:	neg %r12
	ret

	.type triple, @function
triple:	lea (%r12,%r12,2), %r12
	ret

	.type ping, @function
ping:	add %rbx, %r12
	dec %ebx
	jnz pong
	ret

	.type pong, @function
pong:	xor $5, %r12
	jmp ping

	.type tick, @function
tick:	inc %r12
	jmp *8(%r13)

	.type tock, @function
tock:	dec %ebx
	jz 1f
	jmp *(%r13)
1:	ret

	.section .rodata
format:	.string "%ld\n"
functions:
	.long negate-functions, triple-functions

	.data
labels:	.quad .Lfirst, .Lsecond
handlers:
	.quad tick, tock
