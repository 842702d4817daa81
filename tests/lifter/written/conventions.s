# What no compiler does: any register or flag crosses a call, and the stack is used freely.
	.macro show value
	mov \value, %rsi
	call show
	.endm

	.globl main
main:	push %rbx
	push %rbp
	push %r12

	# Flags into and out of a call, and a value that the callee leaves alone.
	mov $5, %r11
	mov $-1, %rbx
	stc
	call add_carry
	setc %bl
	add %r11, %rbx
	show %rbx
	std
	call direction
	cld
	show %rax

	# Fall-through into a function, and a jump into the middle of one.
	mov $3, %r12
	call add_three
	call add_two
	call by_the_side
	show %r12

	# Arguments on the stack: popped by the callee, changed in place, and results left there.
	push $6
	call factorial
	show %rax
	push $8
	push $9
	call swap
	pop %rax
	pop %rbx
	lea (%rbx,%rax,8), %rax
	show %rax
	call two_results
	pop %rax
	pop %rbx
	sub %rbx, %rax
	show %rax

	# A loop of pushes, and a pointer into a dead frame.
	mov $90817, %eax
	call reverse_digits
	show %rax
	mov $4711, %eax
	call to_text
	movzbl 1(%rsi), %eax
	show %rax

	# The address of the next instruction, and data after a call.
	call 1f
1:	pop %rax
	lea 1b(%rip), %rcx
	sub %rcx, %rax
	show %rax
	call with_text
	.string "inline"

after_text:
	# A local subroutine that uses its caller's frame.
	mov %rsp, %rbp
	sub $16, %rsp
	movq $20, -8(%rbp)
	call .Lincrement
	call .Lincrement
	show -8(%rbp)
	mov %rbp, %rsp

	# Vector registers, whole, and a call through a pointer with a convention of its own.
	vpcmpeqd %ymm9, %ymm9, %ymm9
	lea double_lanes(%rip), %rax
	call *%rax
	vextracti128 $1, %ymm9, %xmm0
	vmovq %xmm0, %rax
	vzeroupper
	show %rax

	# A prefix as a statement of its own, and a jump over an instruction by its size.
	push $0
	mov %rsp, %rdi
	mov $3, %ecx
	mov $1, %al
	rep; stosb
	jmp .+4
	ud2
	pop %rax
	show %rax

	# Loops on %rcx.
	xor %eax, %eax
	mov $10, %ecx
2:	add %rcx, %rax
	cmp $45, %rax
	loopne 2b
	jrcxz 3f
	add %rcx, %rax
3:	show %rax

	# A return as a jump, and the return address kept in a register.
	lea 4f(%rip), %rax
	push %rax
	ret
	ud2
4:	call through_register
	show %rax

	pop %r12
	pop %rbp
	pop %rbx
	mov $7, %eax
	ret

.Lincrement:
	incq -8(%rbp)
	ret

show:	push %rbp
	mov %rsp, %rbp
	and $-16, %rsp
	lea format(%rip), %rdi
	xor %eax, %eax
	call printf
	leave
	ret

add_carry:
	adc $0, %rbx
	ret

direction:
	pushf
	pop %rax
	and $0x400, %eax
	ret

add_three:
	inc %r12
add_two:
	inc %r12
.Lside:	inc %r12
	ret

by_the_side:
	shl %r12
	jmp .Lside

factorial:
	mov 8(%rsp), %rax
	cmp $1, %rax
	jbe 1f
	dec %rax
	push %rax
	call factorial
	imul 8(%rsp), %rax
1:	ret $8

swap:	mov 8(%rsp), %rax
	xchg %rax, 16(%rsp)
	mov %rax, 8(%rsp)
	ret

two_results:
	pop %rdx
	push $11
	push $50
	push %rdx
	ret

reverse_digits:
	push %rbx
	xor %ecx, %ecx
	mov $10, %ebx
1:	xor %edx, %edx
	div %rbx
	push %rdx
	inc %ecx
	test %rax, %rax
	jnz 1b
	mov $1, %esi
2:	pop %rdx
	imul %rsi, %rdx
	add %rdx, %rax
	imul %rbx, %rsi
	loop 2b
	pop %rbx
	ret

to_text:
	mov %rsp, %rsi
	mov $10, %ecx
1:	xor %edx, %edx
	div %ecx
	dec %rsi
	mov %dl, (%rsi)
	test %eax, %eax
	jnz 1b
	ret

with_text:
	pop %rdi
	call puts
	jmp after_text

double_lanes:
	vpaddq %ymm9, %ymm9, %ymm9
	ret

through_register:
	pop %r11
	mov $33, %eax
	jmp *%r11

	.section .rodata
format:	.string "%ld\n"
