"""Other ways to write the forms: aliases, AT&T names, pseudo-ops and operands that may be left out.

A rule is `[syntax:] names [operands] -> mnemonic [operands] [| part of a form's operands] [: suffix]`.
Operands are in Intel's order. Letters, registers and classes such as `r64` stand for what was written,
`_` for the one operand that the
form allows there, and `*` for all operands unchanged. `{a,b}` makes one rule for each choice.
Without `: suffix` a name takes the suffixes of its form; `: -` allows none.
"""

RULES = """
sal * -> shl *
{rol,ror,rcl,rcr,shl,shr,sar} a -> {} a, 1
sal a -> shl a, 1
{shld,shrd} a, b -> {} a, b, cl
imul a, b -> imul a, a, b
test a, b -> test b, a | , r
xchg a, b -> xchg b, a
xchg eax, eax -> xchg eax, eax | r32/m32
xchg {ax,eax,rax}, a -> xchg a, {} | , {}
{div,idiv} al, a -> {} a | r8
{div,idiv} ax, a -> {} a | r16
{div,idiv} eax, a -> {} a | r32
{div,idiv} rax, a -> {} a | r64
clr a -> xor a, a
movabs * -> mov * | imm64
movabs * -> mov * | moffs
{,v}movd r64, a -> {}movq r64, a : -
{,v}movd a, r64 -> {}movq a, r64 : -
intel: movd m64, a -> movq m64, a | r64 : -
intel: movd a, m64 -> movq a, m64 | r64 : -
movsx * -> movsxd *
att: movsxl * -> movsxd * | r64 : -
in a -> in _, a
out a -> out a, _
xlat -> xlat _
ud2a -> ud2
ud2b * -> ud1 *
fwait -> wait
loopz * -> loope *
loopnz * -> loopne *
lret * -> retf *
intel: {call,jmp} m48 -> l{} m48 | m48 : -
intel: {call,jmp} m32 -> l{} m32 | m32 : -

cbtw -> cbw
cwtl -> cwde
cltq -> cdqe
cwtd -> cwd
cltd -> cdq
cqto -> cqo
mov{s,z}b * -> mov{}x * | /m8 : -
mov{s,z}w * -> mov{}x * | r32, r16 : -
mov{s,z}w * -> mov{}x * | r64, r16 : -
att: movsl * -> movsxd * | r64 : -
mov{s,z}bw * -> mov{}x * | r16, r8 : -
att: mov{s,z}bl * -> mov{}x * | r32, r8 : -
mov{s,z}bq * -> mov{}x * | r64, r8 : -
att: mov{s,z}wl * -> mov{}x * | r32, r16 : -
mov{s,z}wq * -> mov{}x * | r64, r16 : -
movslq * -> movsxd * | r64 : -

{movs,cmps,stos,lods,scas,ins,outs} -> {} _, _
stos a -> stos a, _
{lods,scas} a -> {} _, a
att: {movs,cmps}d -> {} _, _ : l

{blendvps,blendvpd,pblendvb,sha256rnds2} a, b, xmm0 -> {} a, b
{monitor,monitorx} rax, ecx, edx -> {}
{monitor,monitorx} rax, rcx, rdx -> {}
mwait eax, ecx -> mwait
mwait rax, rcx -> mwait
mwaitx eax, ecx, ebx -> mwaitx
mwaitx rax, rcx, rbx -> mwaitx
{vmrun,vmload,vmsave,clzero,psmash} rax -> {}
{invlpgb,pvalidate} rax, ecx, edx -> {}
{rmpadjust,rmpquery} rax, rcx, rdx -> {}
rmpupdate rax, rcx -> rmpupdate
invlpga rax, ecx -> invlpga
skinit eax -> skinit
{fxsave,fxrstor,xsave,xrstor,xsaveopt}q * -> {}64 *
{xstorerng,xstore-rng} -> xstore
xcrypt-{ecb,cbc,ctr,cfb,ofb} -> xcrypt{}

{fadd,fmul,fsub,fsubr,fdiv,fdivr} a -> {} _, a
{fcomi,fcomip,fucomi,fucomip} a -> {} _, a
{fcom,fcomp,fucom,fucomp,fxch} -> {} st(1)
{fcomi,fcomip,fucomi,fucomip} -> {} _, st(1)
{faddp,fmulp,fsubp,fsubrp,fdivp,fdivrp} a -> {} a, _
{faddp,fmulp,fsubp,fsubrp,fdivp,fdivrp} -> {} st(1), _
{fadd,fmul,fsub,fsubr,fdiv,fdivr} -> {}p st(1), _
{fcom,fucom}pi * -> {}ip *
{fcom,fucom}pi a -> {}ip _, a
{fcom,fucom}pi -> {}ip _, st(1)
{fnstsw,fstsw} -> {} ax
fcmovnae * -> fcmovb *
fcmovna * -> fcmovbe *
fcmovae * -> fcmovnb *
fcmova * -> fcmovnbe *
"""

# Each condition's names; the first is the one of `j`, `set` and `cmov` in the table.
CONDITIONS = [
    "o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p pe", "np po",
    "l nge", "ge nl", "le ng", "g nle",
]  # fmt: skip
CONDITIONAL = ["j{}", "set{}", "cmov{}", "cmp{}xadd"]

_FLOAT_PREDICATES = [
    "eq eq_oq", "lt lt_os", "le le_os", "unord unord_q", "neq neq_uq", "nlt nlt_us", "nle nle_us",
    "ord ord_q", "eq_uq", "nge nge_us", "ngt ngt_us", "false false_oq", "neq_oq", "ge ge_os", "gt gt_os",
    "true true_uq", "eq_os", "lt_oq", "le_oq", "unord_s", "neq_us", "nlt_uq", "nle_uq", "ord_s", "eq_us",
    "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq", "gt_oq", "true_us",
]  # fmt: skip
_LANES = "b w d q ub uw ud uq"
_HALVES = {0x00: "lqlq", 0x01: "hqlq", 0x10: "lqhq", 0x11: "hqhq"}
# A pseudo-op has its last immediate in its name: stem, endings, the written operands, names by value.
PSEUDO_OPS = [
    ("cmp", "ps pd ss sd", "a, b", {n: names.split()[0] for n, names in enumerate(_FLOAT_PREDICATES[:8])}),
    ("vcmp", "ps pd ss sd ph sh", "a, b, c", dict(enumerate(_FLOAT_PREDICATES))),
    ("vpcmp", _LANES, "a, b, c", {0: "eq", 1: "lt", 2: "le", 4: "neq", 5: "nlt", 6: "nle"}),
    ("vpcom", _LANES, "a, b, c", dict(enumerate(["lt", "le", "gt", "ge", "eq", "neq", "false", "true"]))),
]
CARRYLESS = [("pclmul", "a, b", _HALVES), ("vpclmul", "a, b, c", _HALVES)]
