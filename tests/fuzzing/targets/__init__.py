"""What scripts/fuzz can fuzz. Each module has three functions:

seeds() -> list[bytes]         sound inputs
mutate(random, data) -> bytes  a change that knows the format, so that the parse gets far
check(data) -> str             names the outcome, such as "refused"; any exception is a fault of ours
"""
