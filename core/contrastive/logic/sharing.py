"""Writes formulas that share parts. Spelt out, a circuit's text is exponential in its gates."""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import count

from contrastive.logic.formula import Formula, atom, walk
from contrastive.logic.notation import Op

_LARGEST_REPEATED = 12
"""A shared part with at most this many nodes reads better in full than by a name."""


def with_definitions(
    formulas: Sequence[Formula], taken: Container[str]
) -> tuple[list[str], dict[str, str]]:
    """The text of each formula, and of the parts that it names. No name is among `taken`."""
    nodes = list(walk(Formula(Op.AND, tuple(formulas))))
    uses = Counter(id(operand) for node in nodes for operand in node.operands)
    names = (name for number in count(1) if (name := f"part{number}") not in taken)
    definitions: dict[str, str] = {}
    written: dict[int, tuple[Formula, int]] = {}
    for node in nodes[:-1]:
        parts = [written[id(operand)] for operand in node.operands]
        size = 1 + sum(size for _, size in parts)
        short = node
        if parts:
            short = Formula(node.op, tuple(part for part, _ in parts), bound=node.bound)
        if size > _LARGEST_REPEATED and uses[id(node)] > 1:
            definitions[name := next(names)] = str(short)
            short, size = atom(name), 1
        written[id(node)] = short, size
    return [str(written[id(formula)][0]) for formula in formulas], definitions
