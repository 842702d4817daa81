#!/usr/bin/env python3
"""Rewrites the parse tables after a change to a .lark grammar."""

import sys
from pathlib import Path

# The grammars and tables of the checkout, not of an install.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from asmx.frontend.syntax import grammar

Path(grammar.__file__).with_name("tables.txt").write_text(grammar.render_tables())
