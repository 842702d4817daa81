"""Random expressions in the syntax of GNU as."""

_BINARY = [*"++--*/%&|^!<>", "<<", ">>", "==", "!=", "<>", "<=", ">=", "&&", "||"]
_NUMBERS = [*"0112347", "010", "0b101", "63", "0x7f", "255", "'a'", "'b", "0x80000000", "0xffffffffffffffff"]


def random_expression(random, names=(), depth=2):
    space = random.choice(["", " "])
    kind = random.random() if depth else 1
    if kind < 0.6:
        left, right = (random_expression(random, names, depth - 1) for _ in range(2))
        return random.choice(["{}", "{}", "({})"]).format(space.join([left, random.choice(_BINARY), right]))
    if kind < 0.75:
        return random.choice("--+~!") + space + random_expression(random, names, depth - 1)
    return random.choice(names if names and random.random() < 0.4 else _NUMBERS)
