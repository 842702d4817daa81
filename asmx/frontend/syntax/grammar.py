"""Builds the Lark parser, and prints the tables that `parser.py` runs without importing Lark."""

from pathlib import Path

from lark import Lark
from lark.grammar import Rule
from lark.parsers.lalr_analysis import Shift

from asmx.frontend.syntax.tokens import STARTS, TERMINALS

_GRAMMARS = ["instructions.lark", "asmx.lark", "gas.lark"]


def build_parser() -> Lark:
    text = "\n".join(Path(__file__).with_name(name).read_text() for name in _GRAMMARS)
    return Lark(text, parser="lalr", start=STARTS, maybe_placeholders=False)


def render_tables() -> str:
    """A line of rules, a line of start and end states, then a line of actions for each state.

    An action is `symbol:state` for a shift and `symbol:-rule` for a reduction, counting from 1.
    """
    parser = build_parser()
    table = parser.parser.parser._parse_table
    rules = sorted(parser.rules, key=str)
    symbols = [*TERMINALS, *sorted({str(rule.origin.name) for rule in rules})]
    symbol_numbers = {name: number for number, name in enumerate(symbols)}
    rule_numbers = {rule: number for number, rule in enumerate(rules, 1)}
    # Lark's own numbering of states differs from run to run.
    order = [table.start_states[start] for start in STARTS]
    state_numbers = {state: number for number, state in enumerate(order, 1)}
    lines = []
    for state in order:
        actions = []
        for name in sorted(table.states[state], key=symbol_numbers.__getitem__):
            action, target = table.states[state][name]
            if action is Shift and target not in state_numbers:
                order.append(target)
                state_numbers[target] = len(order)
            number = state_numbers[target] if action is Shift else -rule_numbers[target]
            actions.append(f"{symbol_numbers[name]}:{number}")
        lines.append(" ".join(actions))
    described = [f"{symbol_numbers[rule.origin.name]},{len(rule.expansion)},{_node(rule)}" for rule in rules]
    ends = [len(symbols), *(state_numbers[table.end_states[start]] for start in STARTS)]
    return "\n".join([" ".join(described), " ".join(map(str, ends)), *lines]) + "\n"


def _node(rule: Rule) -> str:
    """The node that a rule builds: none if Lark inlines it, and marked `?` if one child stands for it."""
    name = str(rule.options.template_source or rule.origin.name)
    if rule.alias:
        return str(rule.alias)
    if name.startswith("_"):
        return ""
    return "?" + name if rule.options.expand1 else name
