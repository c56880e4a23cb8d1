"""A *term* lists the *pieces* that an expression can come to, each with its formula.

So `max(debt, 500)` has the piece `debt` where `debt >= 500`, and the piece 500 elsewhere.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from contrastive.logic.formula import FALSE, TRUE, Formula, any_of
from contrastive.variables.expressions import Expression, constant
from contrastive.variables.linear import Linear

Piece = Expression | Linear
"""A leaf that is a constant, or a sum with at least one summand."""
Term = dict[Piece, Formula]
"""The formulas exclude each other, and together hold for every case."""
COLLECTED = "collected"
"""The `operation` of the piece for a table's list. Its `value` is the decision and the output."""


class TotalTerm(dict[Piece, Formula]):
    """The term of a table that aggregates, which has a short formula for any set of its pieces."""

    def __init__(self, among: Callable[[Sequence[Piece]], Formula]) -> None:
        super().__init__()
        self.among = among


def piece_of(value: Any) -> Piece:
    """Returns a value of an outcome, which is a constant or a sum, as a piece."""
    if isinstance(value, Linear):
        return value if value.summands else constant(value.at({}))
    return constant(value)


def term_of(pieces: Iterable[tuple[Piece, Formula]]) -> Term:
    """Returns the term with these pieces. Equal ones are joined, and impossible ones left out."""
    formulas: dict[Piece, list[Formula]] = {}
    for piece, formula in pieces:
        if formula is not FALSE:
            formulas.setdefault(piece, []).append(formula)
    if len(formulas) == 1:
        return dict.fromkeys(formulas, TRUE)
    return {piece: any_of(ways) for piece, ways in formulas.items()}


def both(first: Formula, second: Formula) -> Formula:
    """Returns the conjunction, without an operand that is a constant."""
    if first is TRUE or second is FALSE:
        return second
    return first if second is TRUE or first is FALSE else first & second


def negated(formula: Formula) -> Formula:
    """Returns the negation, which is a constant if the formula is."""
    if formula is TRUE or formula is FALSE:
        return FALSE if formula is TRUE else TRUE
    return ~formula
