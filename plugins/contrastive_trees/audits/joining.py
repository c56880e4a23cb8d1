"""The axes of two models as those of one row. Columns are matched by their names."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.ensemble.boxes import Cells, Sides
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import Branch, Trees, branches_of
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature
from contrastive_trees.translation.translation import Translation

Names = tuple[Any, ...]


class Joined:
    """An axis of the other model lies on one of the first, if that has all its columns.

    Otherwise it is added, and the cells that contradict each other are forbidden together.
    """

    def __init__(
        self, first: Translation, others: Sequence[Translation], other_names: Sequence[Any]
    ) -> None:
        """`other_names` has what each column of the other model is called in the joint row."""
        theirs = [
            (tuple(other_names[column] for column in axis.feature.columns), axis)
            for other in others
            for axis in other.axes
        ]
        cuts: dict[Feature, list[float]] = {}
        for feature in first.features if others else ():
            for names, axis in theirs:
                if set(names).intersection(_names(first, feature)):
                    own = map(math.floor, axis.cuts) if feature.is_integer else axis.cuts
                    cuts.setdefault(feature, []).extend(own if feature.categories is None else ())
        self.first, self._others = first.refined(cuts) if cuts else first, others
        self.axes = list(self.first.axes)
        self.names = [_names(first, axis.feature) for axis in self.axes]
        self.forbidden: list[Sides] = []
        self._places = [self._place(*each) for each in theirs]

    def _place(self, names: Names, axis: Axis) -> tuple[int, list[int]]:
        """The axis that it lies on, and its own cell for each cell of that."""
        sharing = [n for n, own in enumerate(self.names) if set(own).intersection(names)]
        for index in sharing:
            host = self.axes[index]
            if set(names) <= set(self.names[index]) and (axis.ordered or not host.ordered):
                cells = [_cell_in(axis, names, x) for x in _values(host, self.names[index])]
                if strange := sum(1 << n for n, cell in enumerate(cells) if cell is None):
                    self.forbidden.append({index: strange})
                return index, [cell or 0 for cell in cells]
        for index in sharing:
            host = self.axes[index]
            for cell, values in enumerate(_values(axis, names)):
                if host.ordered:
                    own = _cell_in(host, self.names[index], values)
                    clashing = host.everything & ~(0 if own is None else 1 << own)
                else:
                    rivals = enumerate(_values(host, self.names[index]))
                    clashing = sum(1 << n for n, x in rivals if x | values != values | x)
                self.forbidden += [{index: clashing, len(self.axes): 1 << cell}] * bool(clashing)
        if not axis.feature.members:  # A column of the challenger's own may have been renamed.
            axis = replace(axis, feature=replace(axis.feature, name=str(names[0])))
        self.axes.append(axis)
        self.names.append(names)
        return len(self.axes) - 1, list(range(axis.size))

    def on(self, grid: Grid) -> Iterator[tuple[Translation, Trees]]:
        """Each model, with its trees on the joint axes."""

        @cache
        def moved(axis: int, cells: Cells) -> tuple[int, Cells]:
            index, own = self._places[axis]
            return index, sum((cells >> cell & 1) << n for n, cell in enumerate(own))

        trees = self.first.scoring.trees
        own = np.arange(len(trees.grid)), np.arange(trees.grid.size)
        yield self.first, trees.moved(grid, *own) if self._others else trees
        for other in self._others:
            trees = other.scoring.trees
            branches = (Branch(*moved(*each[:2]), *each[2:]) for each in branches_of(trees))
            made = Trees.of_branches(grid, branches, trees.depth)
            yield other, replace(made, leaf_count=trees.leaf_count)


def _names(translation: Translation, feature: Feature) -> Names:
    return tuple(translation.schema.names[column] for column in feature.columns)


def _values(axis: Axis, names: Names) -> Iterator[dict[Any, Any]]:
    return (dict(zip(names, axis.feature.spread(x), strict=True)) for x in axis.samples())


def _cell_in(axis: Axis, names: Names, values: dict[Any, Any]) -> int | None:
    """None if the model does not take these values."""
    row: Any = {c: values[name] for c, name in zip(axis.feature.columns, names, strict=True)}
    try:
        return axis.cell_of(axis.feature.read(row) if axis.feature.members else values[names[0]])
    except (KeyError, TypeError, InputError):
        return None
