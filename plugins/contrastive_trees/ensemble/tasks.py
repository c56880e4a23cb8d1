"""A question about a row as the searches get it, and their answers.

An explanation is ranked by two *criteria*. The first is its size or, with `price_first`, its price,
and the second breaks ties.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *region*
is a box without some forbidden boxes. A *target* is the set of points with some outcome. The *fact*
is the row's outcome, and the *foil* the outcome that it is contrasted with.
"""

from typing import NamedTuple

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Box, Point, Region
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.grid import Grid

Term = dict[int, int]
"""A conjunction of literals: the cell of each axis that it fixes."""


class RowTask(NamedTuple):
    """Why does the row have the outcome `fact`, and not `foil`?"""

    row: Point
    """The cells of the row to be explained."""
    fact: Target
    """The points that have the row's outcome."""
    foil: Target
    """The points that have the outcome that was expected instead."""
    allowed: Region
    """Where the changed row may lie."""
    prices: Array | None = None
    """The price of each cell (see `grid.py`). It is 0 at the row, and never falls away from it."""
    price_first: bool = False
    """Whether the price counts before the number of changed axes, or after it."""
    other: Point | None = None
    """For a `contrastive`, the row that it is compared with."""

    @property
    def grid(self) -> Grid:
        """The cells that the points are made of."""
        return self.foil.grid

    def whole(self, point: Point) -> Term:
        """Returns the term of all the point's cells. An axis with a single cell is left out."""
        return {axis: cell for axis, cell in enumerate(point) if self.grid.everything[axis] > 1}

    def box_of(self, term: Term) -> Box:
        """Returns the box of the points that satisfy a term."""
        return [
            1 << term[axis] if axis in term else cells
            for axis, cells in enumerate(self.grid.everything)
        ]


class Terms(NamedTuple):
    """An explanation: one term for the row, and one for the counterfactual or the other row."""

    actual: Term
    """θ ∧ χ, which the row meets, and which guarantees the fact."""
    changed_case: Term
    """θ′ ∧ χ, which guarantees the foil. It is empty for a `separator`."""

    @property
    def cost(self) -> tuple[int, int]:
        """The number of distinct literals, and how many of them the two terms do not share."""
        shared = len(self.actual.items() & self.changed_case.items())
        size = len(self.actual) + len(self.changed_case) - shared
        return size, size - shared


class Progress(NamedTuple):
    """What a search knows at some moment."""

    terms: Terms | None
    """The best explanation so far."""
    bound: int = 0
    """No explanation is below this on the first criterion."""
    is_proved: bool = False
    """Whether the terms are optimal or, with none, that there is no explanation."""
