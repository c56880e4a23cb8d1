"""The set cover of a problem with lower bounds: its columns, and the rows that are known.

A column is a clause and, in the two lowest bits, its part: a side's index, or SHARED.
"""

from collections import Counter
from collections.abc import Collection

from contrastive_sat.cover import Row, cheapest_cover
from contrastive_sat.oracle import Choice

SHARED = 2


class NoClauseError(Exception):
    """No permitted clause excludes the assignment in `args[0]`."""


class Matrix:
    def __init__(self) -> None:
        self.rows: dict[Row, int] = {}
        """Each row, with its side."""
        self.columns: Counter[int] = Counter()
        """Each column, with the number of its rows."""

    def add(self, side: int, row: Collection[int]) -> None:
        self.rows[frozenset(row)] = side
        self.columns.update(row)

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
        """A quick lower bound on the size: each row uses up what its cheapest column has left."""
        left, bound = {column: (column >> 2).bit_count() for column in self.columns}, 0
        for row in self.rows:
            if least := min(map(left.__getitem__, row)):
                bound += least
                for column in row:
                    left[column] -= least
        return bound

    def cheapest(self, size: int) -> set[int]:
        """The best cover by both criteria, given that one of this size exists."""
        # A literal outweighs all that sharing can gain.
        scale = size + 1 if any(column & SHARED for column in self.columns) else 1
        weights = {c: (c >> 2).bit_count() * (scale - (c & 3 == SHARED)) for c in self.columns}
        return cheapest_cover(self.rows, weights)


def sides_of(column: int) -> tuple[int, ...]:
    return (0, 1) if column & SHARED else (column & 1,)


def choice_of(columns: set[int]) -> Choice:
    return (
        {column >> 2 for column in columns if column & 3 != 1},
        {column >> 2 for column in columns if column & 3 != 0},
    )
