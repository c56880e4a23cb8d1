"""The set cover of a problem with lower bounds: its columns, and the rows that are known.

A column is a clause and, in the two lowest bits, its part: a side's index, or SHARED.
"""

from collections import Counter
from collections.abc import Collection

from contrastive import combined_weights
from contrastive_sat.cover import Row, cheapest_cover
from contrastive_sat.literals import bits
from contrastive_sat.oracle import Choice, Oracle

SHARED = 2
_PARTS = ("theta", "theta_prime", "chi")


class NoClauseError(Exception):
    """No permitted clause excludes the assignment in `args[0]`."""


class Matrix:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle, self._criteria = oracle, oracle.task.criteria
        self._known_weights: dict[tuple[int, int, int], tuple[int, ...]] = {}
        self.rows: dict[Row, int] = {}
        """Each row, with its side."""
        self.columns: Counter[int] = Counter()
        """Each column, with the number of its rows."""

    def add(self, side: int, row: Collection[int]) -> None:
        self.rows[frozenset(row)] = side
        self.columns.update(row)

    def weights(self, column: int) -> tuple[int, ...]:
        clause, part = column >> 2, column & 3
        key = part, size, cost = part, clause.bit_count(), self._oracle.cost(clause)
        if key not in self._known_weights:
            order = self._criteria.order
            self._known_weights[key] = tuple(x.weight(_PARTS[part], size, cost) for x in order)
        return self._known_weights[key]

    def price(self, column: int) -> tuple[float, int]:
        """For a greedy choice: literals for each row."""
        return (column >> 2).bit_count() / self.columns[column], -column

    def greedy(self) -> set[int]:
        cover: set[int] = set()
        for row in self.rows:
            if row.isdisjoint(cover):
                cover.add(min(row, key=self.price))
        return cover

    def disjoint_bound(self) -> int:
        """A quick lower bound: each row uses up what its cheapest column has left."""
        left, bound = {column: self.weights(column)[0] for column in self.columns}, 0
        for row in self.rows:
            if least := min(map(left.__getitem__, row)):
                bound += least
                for column in row:
                    left[column] -= least
        return bound

    def cheapest(self, size: int) -> set[int]:
        """The best cover by all criteria, given that it has at most `size` literals."""
        dearest = max(map(self._oracle.cost, bits(self._oracle.vocabulary)), default=0)
        most = self._criteria.of_totals(size, 0, size * dearest)
        weights = {column: self.weights(column) for column in self.columns}
        return cheapest_cover(self.rows, combined_weights(weights, most))


def sides_of(column: int) -> tuple[int, ...]:
    return (0, 1) if column & SHARED else (column & 1,)


def choice_of(columns: set[int]) -> Choice:
    return (
        {column >> 2 for column in columns if column & 3 != 1},
        {column >> 2 for column in columns if column & 3 != 0},
    )
