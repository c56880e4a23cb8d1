"""The set cover that chooses an explanation's clauses: its columns, and the known rows.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1).

A column is a clause and its part, packed into one integer. The clause is a mask of literals, and
the part is 0 for θ, 1 for θ′ or SHARED for χ. A row has the columns that exclude one assignment.
"""

from collections import Counter
from collections.abc import Collection

from contrastive import combined_weights
from contrastive_sat.cover import Row, cheapest_cover
from contrastive_sat.literals import Mask, bits
from contrastive_sat.oracle import Oracle, Sides

SHARED = 2
"""The part number of χ, which is on both sides."""
_PARTS = ("theta", "theta_prime", "chi")


class NoClauseError(Exception):
    """Raised when no permitted clause excludes the assignment in `args[0]`."""


class CoverMatrix:
    """The rows found so far, with greedy and exact covers of them."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._known_weights: dict[tuple[int, int, int], tuple[int, ...]] = {}
        self.rows: dict[Row, int] = {}
        """Each row, with its side."""
        self.columns: Counter[int] = Counter()
        """Each column, with the number of its rows."""

    def add(self, side: int, row: Collection[int]) -> None:
        """Adds a row that a side must cover."""
        self.rows[frozenset(row)] = side
        self.columns.update(row)

    def weights(self, column: int) -> tuple[int, ...]:
        """Returns what a column adds to each criterion."""
        clause, part = clause_of(column), column & 3
        size, cost = clause.bit_count(), self._oracle.cost(clause)
        if (part, size, cost) not in self._known_weights:
            self._known_weights[part, size, cost] = tuple(
                criterion.weight(_PARTS[part], size, cost)
                for criterion in self._oracle.task.criteria.order
            )
        return self._known_weights[part, size, cost]

    def price(self, column: int) -> tuple[float, int]:
        """Returns the sort key of a greedy choice: a column's literals per row that it covers."""
        return clause_of(column).bit_count() / self.columns[column], -column

    def greedy(self) -> set[int]:
        """Returns a cover that takes the best-priced column of each row that is still uncovered."""
        cover: set[int] = set()
        for row in self.rows:
            if row.isdisjoint(cover):
                cover.add(min(row, key=self.price))
        return cover

    def disjoint_bound(self) -> int:
        """Returns a quick lower bound on the first criterion, by dual ascent.

        Each row takes the least weight that its columns have left, from all of them.
        """
        slack = {column: self.weights(column)[0] for column in self.columns}
        bound = 0
        for row in self.rows:
            if least := min(map(slack.__getitem__, row)):
                bound += least
                for column in row:
                    slack[column] -= least
        return bound

    def cheapest(self, size: int) -> set[int]:
        """Returns the best cover by all criteria, given that it has at most `size` literals."""
        dearest = max(map(self._oracle.cost, bits(self._oracle.vocabulary)), default=0)
        largest_totals = self._oracle.task.criteria.of_totals(size, 0, size * dearest)
        weights = {column: self.weights(column) for column in self.columns}
        return cheapest_cover(self.rows, combined_weights(weights, largest_totals))


def column_of(clause: Mask, part: int) -> int:
    """Returns the column of a clause in a part."""
    return clause << 2 | part


def clause_of(column: int) -> Mask:
    """Returns a column's clause."""
    return column >> 2


def sides_of(column: int) -> tuple[int, ...]:
    """Returns the sides that a column's clause is on: 0 for θ ∧ χ, and 1 for θ′ ∧ χ."""
    return (0, 1) if column & SHARED else (column & 1,)


def clauses_by_side(columns: set[int]) -> Sides:
    """Returns the clauses of θ ∧ χ and of θ′ ∧ χ in a cover."""
    # This is a hot loop, so it unpacks the columns itself. The last two bits are the part.
    return (
        {column >> 2 for column in columns if column & 3 != 1},
        {column >> 2 for column in columns if column & 3 != 0},
    )
