"""Cardinality constraints, within the size that solvers can encode."""

from collections.abc import Iterable

from contrastive.errors import InputError
from contrastive.logic.formula import Formula
from contrastive.logic.notation import Op

MAX_COUNTER_STATES = 1_000_000
"""Counting k of n operands takes about n × min(k, n − k) gates."""


def counted_formula(op: Op, operands: Iterable[Formula], bound: int) -> Formula:
    """The formula that at least, at most or exactly `bound` of the operands hold.

    It is refused if its sequential counter would have too many states.
    """
    formula = Formula(op, tuple(operands), bound=bound)
    count = len(formula.operands)
    if count * min(bound, count - bound) > MAX_COUNTER_STATES:
        raise InputError(
            f"this count is too large: n × min(k, n − k) may be at most {MAX_COUNTER_STATES:,}"
        )
    return formula
