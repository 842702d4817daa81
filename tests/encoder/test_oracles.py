from asmx.verify.oracles import IDENTICAL, compare, keystone_bytes, llvm_bytes
from tests.support.gas_lines import gas_bytes


def test_a_line_that_kills_an_oracle_costs_only_its_own_answer():
    lines = ["mov $10, %eax", "movb (%r8), %ah", "nonsense", "", "ret"]
    expected = [gas_bytes(lines)[0], None, None, None, b"\xc3"]
    assert keystone_bytes(lines) == expected
    assert llvm_bytes(lines) == expected


def test_both_oracles_read_intel_syntax_in_decimal():
    lines = ["add dword ptr [rax+10], 10"]
    assert keystone_bytes(lines, True) == llvm_bytes(lines, True) == gas_bytes(lines, True)


def test_a_difference_is_excused_only_by_the_second_assembler():
    lines = [
        "add %eax, %ebx",
        "vmovups 0x40(%rsi), %zmm5",
        "endbr64",
        "sub %eax, %ebx",
        "vpaddb %zmm1, %zmm2, %zmm3",
    ]
    ours = gas_bytes(lines)
    ours[3], ours[4] = ours[0], ours[1]
    verdicts = compare(lines, ours)
    assert [verdict.confirmed for verdict in verdicts] == [True, True, True, False, False]
    assert [verdict.kind for verdict in verdicts[:3]] == [IDENTICAL, "EVEX address", "refused by Keystone"]
