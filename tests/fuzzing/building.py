"""Takes a source to one of the things that can be made of it. Nothing is run."""

import zlib

import asmx

_PRODUCTS = [
    *[("exe", {"debug": True}), ("listing", {})] * 4,
    ("exe", {"pie": False}),
    ("shared", {}),
    ("ir", {}),
    ("c", {}),
    ("llvm", {}),
    ("obj", {"march": "aarch64"}),
]


def build_a_product(data, name, **settings):
    """The input picks the product, so that a finding can be made again."""
    emit, own_settings = _PRODUCTS[zlib.crc32(data) % len(_PRODUCTS)]
    try:
        asmx.compile(data, emit, name=name, **settings, **own_settings)
    except asmx.AsmxError as error:
        assert str(error)
        return f"no {emit}"
    return "accepted"
