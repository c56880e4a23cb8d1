"""Numbers the cells of all axes in one sequence, so that arrays can have an entry for each cell.

In a point or a box, by contrast, each axis counts its cells from 0.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each.
"""

from collections.abc import Sequence

import numpy as np

from contrastive_trees.arrays import Array, flags_of, offsets_of
from contrastive_trees.ensemble.boxes import Box, Point

WORD_BITS = 32
"""A set of unordered cells is stored in words of this many bits."""
AXIS = np.dtype([(name, np.int64) for name in ("first", "unordered", "stop", "word", "words")])
"""An axis has the cells from `first` up to `stop`, and those from `unordered` on are unordered. A
set of those takes so many `words`, which begin at `word` among the words of all axes."""


class Grid:
    """How many ordered and unordered cells each axis has. It never changes."""

    def __init__(self, ordered: Sequence[int], unordered: Sequence[int]) -> None:
        self.ordered = tuple(ordered)
        """How many ordered cells each axis has."""
        self.sizes = np.add(ordered, unordered, dtype=np.int64)
        """How many cells each axis has in all."""
        self.offsets = offsets_of(self.sizes)
        """The number of each axis's first cell, and at last the count of all cells."""
        self.size = int(self.offsets[-1])
        self.everything: Box = [(1 << size) - 1 for size in self.sizes.tolist()]
        """The box of all cells."""
        self.anywhere = np.ones(self.size, dtype=bool)
        """The `flags` of that box."""
        self.axes = axes = np.empty(len(ordered), AXIS)
        """The axes as compiled code takes them."""
        axes["first"], axes["stop"] = self.offsets[:-1], self.offsets[1:]
        axes["unordered"] = axes["first"] + ordered
        axes["words"] = -(-np.array(unordered, dtype=np.int64) // WORD_BITS)
        axes["word"] = offsets_of(axes["words"])[:-1]
        self.word_count = int(axes["words"].sum())
        self.firsts: list[int] = self.offsets[:-1].tolist()
        """The number of each axis's first cell."""
        self._firsts = self.offsets[:-1]  # As an array, which NumPy adds faster than a list.

    def __len__(self) -> int:
        return len(self.ordered)

    def numbered(self, point: Point) -> Array:
        """Returns the point's cells in the numbering of all axes."""
        return np.add(self._firsts, point)

    def point_of(self, numbered: Array) -> Point:
        """Returns the point that has these numbered cells."""
        return tuple((numbered - self._firsts).tolist())

    def by_axis(self, numbers: Array) -> list[Array]:
        """Splits an array with an entry for every numbered cell into an array for each axis."""
        return np.split(numbers, self.offsets[1:-1])

    def flags(self, box: Box) -> Array:
        """Returns for every numbered cell whether the box has it."""
        return flags_of(sum(map(int.__lshift__, box, self.firsts)), self.size)
