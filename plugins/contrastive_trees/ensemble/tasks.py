"""A question about a row as the searches get it, and their answers."""

from typing import NamedTuple

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Box, Point, Region
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.grid import Grid

Term = dict[int, int]
"""The cell of each axis that it fixes."""


class RowTask(NamedTuple):
    row: Point
    fact: Target
    foil: Target
    allowed: Region
    """Where the changed row may lie."""
    prices: Array | None = None
    """For each numbered cell. They never fall on the way out from the row's own, which are 0."""
    price_first: bool = False
    """Whether the price counts before the number of changed axes, or after it."""
    other: Point | None = None
    """The row that it is compared with."""

    @property
    def grid(self) -> Grid:
        return self.foil.grid

    def whole(self, point: Point) -> Term:
        """The term of all its cells. An axis with one cell needs none."""
        everything = self.grid.everything
        return {axis: cell for axis, cell in enumerate(point) if everything[axis] > 1}

    def box_of(self, term: Term) -> Box:
        return [
            1 << term[n] if n in term else cells for n, cells in enumerate(self.grid.everything)
        ]


class Terms(NamedTuple):
    """An explanation: one term for the row, and one for the would-be or the other row."""

    actual: Term
    would_be: Term

    @property
    def cost(self) -> tuple[int, int]:
        """The size, and how much of it is not shared."""
        shared = len(self.actual.items() & self.would_be.items())
        size = len(self.actual) + len(self.would_be) - shared
        return size, size - shared


class Progress(NamedTuple):
    """What a search knows at some moment."""

    terms: Terms | None
    """The best explanation so far."""
    bound: int = 0
    """No explanation is below this on the first criterion."""
    is_proved: bool = False
    """Whether the terms are optimal or, with none, that there is no explanation."""
