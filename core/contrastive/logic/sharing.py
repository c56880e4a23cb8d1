"""Writes formulas as text, with names for the parts that they share.

Spelt out in full, a circuit's text is exponential in its gates.
"""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import count, filterfalse

from contrastive.logic.formula import Formula, atom, walk
from contrastive.logic.notation import Op

_MAX_INLINED_NODES = 12
"""A shared part with at most this many nodes reads better in full than by a name."""


def with_definitions(
    formulas: Sequence[Formula], taken: Container[str]
) -> tuple[list[str], dict[str, str]]:
    """Returns the text of each formula and, by name, that of each large repeated subformula.

    The names are `part1`, `part2` and so on, skipping those in `taken`.
    """
    nodes = list(walk(Formula(Op.AND, tuple(formulas))))
    uses = Counter(id(operand) for node in nodes for operand in node.operands)
    names = filterfalse(taken.__contains__, (f"part{number}" for number in count(1)))
    definitions: dict[str, str] = {}
    written: dict[int, tuple[Formula, int]] = {}  # By node: its abbreviation and that one's size.
    # Operands come first. The last node is the AND that was added above.
    for node in nodes[:-1]:
        parts = [written[id(operand)] for operand in node.operands]
        size = 1 + sum(size for _, size in parts)
        abbreviated = node
        if parts:
            abbreviated = Formula(node.op, tuple(part for part, _ in parts), bound=node.bound)
        if size > _MAX_INLINED_NODES and uses[id(node)] > 1:
            name = next(names)
            definitions[name] = str(abbreviated)
            abbreviated, size = atom(name), 1
        written[id(node)] = abbreviated, size
    return [str(written[id(formula)][0]) for formula in formulas], definitions
