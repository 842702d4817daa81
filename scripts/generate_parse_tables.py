#!/usr/bin/env python3
"""Rewrite the parse tables after a change to a .lark grammar."""

from pathlib import Path

from asmx.frontend.syntax import grammar

Path(grammar.__file__).with_name("tables.txt").write_text(grammar.render_tables())
