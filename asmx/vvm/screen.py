"""The video memory as a picture."""

import struct
import zlib
from typing import Final

from asmx.vvm.instructions import SCREEN_SIDE

_COLOURS: Final = ["000000", "AA0000", "00AA00", "AAAA00", "0000AA", "AA00AA", "00AAAA", "FFFFFF"]
# The red, green and blue of each byte value.
PALETTE: Final = [bytes.fromhex(colour) for colour in _COLOURS] + [bytes(3)] * (256 - len(_COLOURS))
PNG_SCALE: Final = 16


def _rows(video: bytes) -> list[list[bytes]]:
    pixels = [PALETTE[value] for value in video]
    return [pixels[start : start + SCREEN_SIDE] for start in range(0, len(pixels), SCREEN_SIDE)]


def terminal_picture(video: bytes) -> str:
    """A pixel is two cells wide, which makes it square."""
    return "".join(
        "".join(f"\x1b[48;2;{red};{green};{blue}m  " for red, green, blue in row) + "\x1b[0m\n"
        for row in _rows(video)
    )


def png(video: bytes) -> bytes:
    side = SCREEN_SIDE * PNG_SCALE
    lines = [(b"\0" + b"".join(pixel * PNG_SCALE for pixel in row)) * PNG_SCALE for row in _rows(video)]
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)  # eight bits of red, green and blue
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(lines)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
