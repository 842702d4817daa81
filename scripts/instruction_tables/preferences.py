"""Where GNU as 2.40 differs from the list of forms in iced-x86. Forms are named by iced's `Code`."""

import re

# Second encodings that no assembler picks, 16-bit branches, and what was never documented or shipped.
LEFT_OUT = re.compile(
    r"""reservednop.* | prefetchreserved.* | .*_(82|f6r1|f7r1|d[c-f][cd][08]) | [lms]fence_.. | vmgexit_f2
    | sal_.* | fstpnce_.* | nop[wdq] | bswap_r16 | ud0 | .*_rel16 | .*_rel8_16.* | .*knc.*
    | (lldt|ltr|verr|verw|lmsw)_r(32|64)m16 | l[sfg]s_r64_m1664 | (call|jmp)_m1664
    | (monitorx?|vmrun|vmload|vmsave|invlpga|invlpgb|clzero|pvalidate)d
    | (montmul|xsha\d+|xstore|xcrypt...)_32 | (via_undoc|ccs|xsha512|xstore_alt).*
    | (rd|wr)udbg | pcommit | .*vmovw_.*r64.* | (tpause|umwait)_r64 | getsecq""",
    re.VERBOSE,
)

# One mnemonic for each operation, whatever its size; far branches apart from near ones.
RENAMED = {
    r"(movs|cmps|stos|lods|scas|ins|outs)[bwdq]_(m\d+|r?e?ax|al|dx)_(m\d+|r?e?ax|al|dx)": r"\1",
    r"(pushf|popf|iret|sysret|sysexit)[wdq]": r"\1",
    r"(?:vex_)?(v?pcmpestr[im])64_.*": r"\1",
    r"(call|jmp)_m16(16|32)": r"l\1",
    r"xlat_m8": "xlat",
}

# The mnemonics that take a size suffix in AT&T syntax, besides the x87 and vector ones.
SUFFIXED = re.compile(
    r"""ad[dc] | sub | sbb | and | x?or | cmp | test | inc | dec | neg | not | i?mul | i?div | mov | movbe
    | movnti | movdiri | mov[sz]x | lea | xchg | xadd | cmpxchg | cmpxchg8b | (push|pop)f? | r[oc][lr]
    | sh[lr]d? | sar | bt[src]? | bs[fr] | (pop|lz|tz)cnt | cmov.* | set.{1,2} | l?call | l?jmp | retf?
    | iret | enter | leave | sysret | sysexit | ins? | outs? | movs | cmps | stos | lods | scas | xlat | nop
    | ud[01] | lar | lsl | l[sfg]s | [sl][gil]dt | [sl]msw | str | ltr | ver[rw] | lkgs | bswap | crc32
    | ad[co]x | andn | bextr | bl[sc].* | t1mskc | tzmsk | bzhi | mulx | pdep | pext | rorx | s(ar|hl|hr)x
    | ptwrite | vmread | vmwrite | loop.* | v?cvtu?si2s[sdh] | v?cvtt?s[sd]2si | v?pcmpestr[im]
    | v?movmskp[sd] | v?pmovmskb""",
    re.VERBOSE,
)

# Forms that are taken only when a suffix or a size asks for them: the others have the natural size.
SIZED = re.compile(
    r"""(push|pop|call|jmp)_(rm16|imm16|m1616) | (push|pop|enter|leave|retn|retf|iret)f?w.*
    | .*_m(14|94)byte | loop.*_ecx | .*pcmpestr[im]64.*""",
    re.VERBOSE,
)

# These ignore the size of their memory operand.
ANY_SIZE = re.compile(r"prefetch.*|clflush.*|clwb|cldemote|bnd(c[lun]|mk|ldx|stx)")

# The first VEX forms of these came after the EVEX ones, which stay the default.
LATE_VEX_FEATURES = {"AVX_VNNI", "AVX_IFMA", "AVX_NE_CONVERT"}

# `rep` is allowed here too, as compilers and kernels use it.
ALSO_REPEATABLE = re.compile(r"retn.*|bs[fr]_.*|(xstore|xcrypt|xsha|montmul).*")

# Between forms of equal length iced's order holds, but for these, which come first.
PREFERRED = re.compile(
    r""".*_rm16_imm8 | vex_vfn?m(add|sub)+[ps][sd]_.mm_.mm_.mm_.mmm\d+
    | vex_vmovq_(xmm_xmmm64|xmmm64_xmm)""",
    re.VERBOSE,
)

# Changes to the row of a form, as a pattern and its replacement; each in a list makes one row.
_UNCHANGED = ("^$", "")
_NO_MEMORY = (r"/m\d+", "")
_NARROW = (r"/m\d+|(?<=[\t ])W(?=[\t ])", "")
ADJUSTED = {
    # A 64-bit register that is only zero-extended needs no REX.W.
    r".*(pextr[bw]|pinsr[bw]|extractps|movmskp[sd]|pmovmskb)_.*r64.*": [_NARROW],
    r"mov_r(32|64)m16_sreg|(mov_sreg|sldt|str|lkgs)_r(32|64)m16": [_NARROW],
    # A selector in memory is 16 bits wide without a prefix.
    r"mov_rm16_sreg|(sldt|str|smsw)_rm16": [_NO_MEMORY, ("r16/|o16", "")],
    r"(mov_sreg|lldt|ltr|verr|verw|lmsw|lkgs)_rm16": [("o16", "")],
    r"smsw_r(32|64)m16": [_NO_MEMORY],
    r"l(ar|sl)_r(32|64)_.*": [_UNCHANGED, (r"r\d+/m16", "r16")],
    r"movsxd_r16_rm16": [("r16/m16", "r32/m32")],
    r"xop_(lwpins|lwpval|bextr)_r64.*": [("imm32", "imm32s64")],
    r"jmp_rel.*": [(r"\tq\t", "\t\t")],
    # These never name st(0).
    r"f(xch|u?comp?)_st0_sti": [(r"st, st\(i\)\t-O\t\w+ ", "st(i)\tO\t")],
}

# Rows that iced has no code for: mnemonic, operands, places, access, mode, opcode, suffix, traits.
ADDED = [
    ("nop", "", "", "", "", "90", "", "rep"),
    ("xchg", "rax, rax", "--", "rw rw", "", "90", "q", ""),
    ("int", "3", "-", "r", "", "CC", "", ""),
]
