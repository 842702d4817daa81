#!/usr/bin/env python3
"""Saves the debugger, as it really looks part way through a program, to docs/debugger.svg."""

import asyncio
import re
import sys
from contextlib import chdir
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.debugging import debugging

ROOT = Path(__file__).resolve().parents[1]


async def main() -> None:
    async with debugging("ripples.asmx") as user:
        await user.answer("p", "canvas 16x16")
        await user.break_at(37)
        await user.press(*"c" * 15, *"nnnnnsssssssssssss")
        await user.pilot.pause()
        picture = user.app.export_screenshot(title="asmx ripples.asmx --debug")
    # The reader's own monospaced font will do, and fetches nothing.
    (ROOT / "docs/debugger.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))


if __name__ == "__main__":
    with chdir(ROOT / "tests/debugger"):
        asyncio.run(main())
