"""Puts a second model on the cells of a first, so that one point stands for a row of both.

An *axis* is a feature with the *cells* into which a model's thresholds cut it. Columns are matched
by name. An axis of the second model is *placed* on an axis of the first that has all its columns
and all its cuts, and its trees are then rewritten for that axis. The *joint* axes are those that
serve both models. A *point* has one cell of each axis, and a *box* a set of cells of each.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array, distinct_rows, mask_of
from contrastive_trees.ensemble.boxes import Sides
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import Masks, Trees
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature
from contrastive_trees.translation.translation import Translation

Names = tuple[Any, ...]
"""The names of the columns of one axis."""
NO_CELL = -1
"""Stands for a value that an axis does not have."""


class Placement(NamedTuple):
    """Where an axis of a model lies among the joint axes."""

    joint_axis: int
    """The index of the joint axis that it lies on."""
    cells: Array
    """For each cell of the joint axis, the model's own cell, or NO_CELL."""


def cells_on(joint: Axis, joint_names: Names, axis: Axis, names: Names) -> Array:
    """Returns for each cell of a joint axis the cell that it has on `axis`, or NO_CELL.

    `joint_names` and `names` are the names of the two axes' columns.
    """
    return np.array([_cell_of(axis, names, values) for values in _values_of(joint, joint_names)])


def trees_on(trees: Trees, grid: Grid, placements: Sequence[Placement]) -> Trees:
    """Returns a model's trees on a joint grid. `placements` has one for each of its own axes.

    A joint cell that the model lacks acts as its first cell, so the caller must rule it out.
    """
    nodes, masks = trees.nodes.copy(), Masks(grid)
    for axis, (joint_axis, cells) in enumerate(placements):
        places = np.flatnonzero(trees.nodes["axis"] == axis)
        tests = trees.nodes[places]
        numbered = trees.grid.firsts[axis] + np.maximum(cells, 0)
        ordered, unordered = np.split(numbered, [grid.ordered[joint_axis]])
        nodes["axis"][places] = joint_axis
        for edge in ("start", "end"):
            nodes[edge][places] = grid.firsts[joint_axis] + np.searchsorted(ordered, tests[edge])
        # Many nodes share a test, so each set of unordered cells is worked out once.
        keys = np.column_stack([tests["start"], tests["end"], tests["mask"]])
        test_numbers = distinct_rows(keys)[1]
        distinct_tests = tests[np.unique(test_numbers, return_index=True)[1]]
        pairs = np.repeat(distinct_tests, len(unordered)), np.tile(unordered, len(distinct_tests))
        is_taken = trees.has_cells(*pairs).reshape(len(distinct_tests), len(unordered))
        mask_places = np.array([masks.place(mask_of(flags)) for flags in is_taken], int)
        nodes["mask"][places] = mask_places[test_numbers]
    return replace(trees, grid=grid, nodes=nodes, masks=masks.words())


class JointAxes:
    """The axes of a row that serves two models, which may take different columns.

    They are the first model's, with the second's cuts. An axis of the second that fits on none of
    those is added, and the cells that contradict each other are forbidden together.
    """

    def __init__(self, first: Translation, second: Translation, second_names: Sequence[Any]):
        """`second_names` has what each column of the second model is called in the joint row."""
        second_axes = [(names_of(axis.feature, second_names), axis) for axis in second.axes]
        cuts: dict[Feature, list[float]] = {}
        for feature in first.features:
            for names, axis in second_axes:
                if not set(names).isdisjoint(names_of(feature, first.schema.names)):
                    cuts.setdefault(feature, []).extend(_cuts_for(feature, axis))
        self.first = first.refined(cuts)
        """The first model, with the second's cuts."""
        self.axes = list(self.first.axes)
        """The joint axes: those of `first`, and then any that were added."""
        self.names = [names_of(axis.feature, first.schema.names) for axis in self.axes]
        """The names of each joint axis's columns."""
        self.forbidden: list[Sides] = []
        """The boxes that hold no row, or none that the second model takes."""
        self.placements = [self._place(names, axis) for names, axis in second_axes]
        """One for each axis of the second model."""

    def _place(self, names: Names, axis: Axis) -> Placement:
        """Returns where an axis of the second model lies, after adding it if it fits on none."""
        overlapping = [index for index, others in enumerate(self.names) if set(others) & set(names)]
        for index in overlapping:
            joint, joint_names = self.axes[index], self.names[index]
            if set(names) <= set(joint_names) and (axis.ordered or not joint.ordered):
                cells = cells_on(joint, joint_names, axis, names)
                if (cells == NO_CELL).any():
                    self.forbidden.append({index: mask_of(cells == NO_CELL)})
                return Placement(index, cells)
        for index in overlapping:
            for cell, values in enumerate(_values_of(axis, names)):
                if clashing := self._cells_contradicting(index, values):
                    self.forbidden.append({index: clashing, len(self.axes): 1 << cell})
        if not axis.feature.members:  # The joint row may have another name for the column.
            axis = replace(axis, feature=replace(axis.feature, name=str(names[0])))
        self.axes.append(axis)
        self.names.append(names)
        return Placement(len(self.axes) - 1, np.arange(axis.size))

    def _cells_contradicting(self, index: int, values: dict[Any, Any]) -> int:
        """Returns the cells of a joint axis that no row with these values is in, as a bit mask."""
        joint, joint_names = self.axes[index], self.names[index]
        if joint.ordered:
            return mask_of(np.arange(joint.size) != _cell_of(joint, joint_names, values))
        # Two mappings merge alike in both orders only if they agree on the keys that they share.
        others = _values_of(joint, joint_names)
        return mask_of(np.array([other | values != values | other for other in others]))


def names_of(feature: Feature, column_names: Sequence[Any]) -> Names:
    """Returns the names of a feature's columns."""
    return tuple(column_names[column] for column in feature.columns)


def _cuts_for(feature: Feature, axis: Axis) -> Sequence[float]:
    """Returns another model's cuts as this feature needs them. Categories need none."""
    if feature.categories is not None:
        return ()
    return list(map(math.floor, axis.cuts)) if feature.is_integer else axis.cuts


def _values_of(axis: Axis, names: Names) -> Iterator[dict[Any, Any]]:
    """Yields for each cell some values in it, by the names of the columns."""
    return (dict(zip(names, axis.feature.spread(value), strict=True)) for value in axis.samples())


def _cell_of(axis: Axis, names: Names, values: dict[Any, Any]) -> int:
    """Returns the cell of an axis that has these values of its named columns, or NO_CELL."""
    row: Any = dict(zip(axis.feature.columns, map(values.__getitem__, names), strict=True))
    try:
        return axis.cell_of(axis.feature.read(row) if axis.feature.members else values[names[0]])
    except (KeyError, TypeError, InputError):
        return NO_CELL
