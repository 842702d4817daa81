"""Tells from a file's shapes and names, without reading its rows, whether it may hold script forms."""

from typing import Final

from asmx.frontend import scope as sorts
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.shapes import INSTRUCTION, Shape
from asmx.frontend.syntax.tokens import TERMINAL_MASK, TERMINALS, WORD_SHIFT

_WORDS: Final = ("goto", "system", "mode", "store", "storeft", "load")
_COMMAS: Final = {"add": 1, "sub": 1, "mul": 0, "div": 0, "push": 0, "pop": 0}
_MEMORY: Final = (TERMINALS.index("SIZE"), TERMINALS.index("_OPEN_BRACKET"))


def free_names(unit: AsmxUnit) -> set[str]:
    """The names that scripts have built in, which this file spells and does not define."""
    names = [*(f"imm{number}" for number in range(11)), "true", "false", "get_seconds", "sizeof"]
    if "c" not in unit.libraries and "c" not in unit.options.libraries:
        names += ["malloc", "calloc", "free"]
    scope = unit.scope
    known = len(scope.names)
    return {
        name for name in names if scope.name(name) < known and scope.sort[scope.name(name)] == sorts.UNDEFINED
    }


def may_hold_script_forms(unit: AsmxUnit) -> bool:
    return any(_may_be_script_form(unit, shape) for shape in unit.shapes.with_role(INSTRUCTION))


def _may_be_script_form(unit: AsmxUnit, shape: Shape) -> bool:
    if shape.head not in _COMMAS:
        return shape.head in _WORDS
    spelled = [int(token) for token in shape.tokens[1:] if token != tokens.DOLLAR]
    if not spelled or spelled.count(tokens.COMMA) != _COMMAS[shape.head]:
        return True
    terminal = spelled[0] & TERMINAL_MASK
    is_word = terminal in (tokens.NAME, tokens.REGISTER)
    register = unit.shapes.vocabulary.words[spelled[0] >> WORD_SHIFT].register if is_word else None
    if shape.head in ("push", "pop"):
        return terminal == tokens.LITERAL or (register is not None and register.size in (1, 4))
    return register is None and terminal not in _MEMORY
