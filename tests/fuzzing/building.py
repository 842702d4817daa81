"""Takes a source to one of the things that can be made of it. Nothing is run."""

import zlib
from unittest import mock

import asmx
from asmx.frontend import macros

_PRODUCTS = [
    *[("exe", {"debug": True}), ("listing", {})] * 4,
    ("exe", {"pie": False}),
    ("shared", {}),
    ("ir", {}),
    ("c", {}),
    ("llvm", {}),
    ("obj", {"march": "aarch64"}),
]


def small_limits():
    """What the real ones allow may be too large to build in a fuzzer's time, while it traces each branch."""
    return mock.patch.multiple(
        macros, MAX_USES=2000, MAX_MADE_STATEMENTS=5000, MAX_MADE_BYTES=1 << 17, MAX_DEPTH=50
    )


def build_a_product(data, name, **settings):
    """The input picks the product, so that a finding can be made again."""
    emit, own_settings = _PRODUCTS[zlib.crc32(data) % len(_PRODUCTS)]
    try:
        asmx.compile(data, emit, name=name, **settings, **own_settings)
    except asmx.AsmxError as error:
        assert str(error)
        return f"no {emit}"
    return "accepted"
