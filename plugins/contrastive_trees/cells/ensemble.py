"""A model as arrays: each leaf is a box of cells, with what it adds to each class's score."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from contrastive import InputError
from contrastive_trees.cells.leaves import CellSet, Leaves, Split
from contrastive_trees.cells.space import Axis, Box, Cells, Point
from contrastive_trees.columns.schema import Schema
from contrastive_trees.data.features import Feature, Row
from contrastive_trees.data.values import Blank
from contrastive_trees.models.family import Array

_EXACT_STEP = 2.0**-10
"""Sums of multiples of this are exact in any order."""


class Ensemble:
    def __init__(
        self,
        schema: Schema,
        features: Sequence[Feature],
        axes: list[Axis],
        leaves: Leaves,
        splits: Sequence[Split],
    ) -> None:
        family = schema.model.family
        self.schema, self.features, self.axes, self.splits = schema, features, axes, splits
        self._dtypes = schema.layout.dtypes_of(features)
        self.class_count, self.base = len(family.classes), family.base
        self.node, self.tree, self.scores = leaves.node, leaves.tree, leaves.values
        self.tree_count = int(self.tree[-1]) + 1
        self.values = values = leaves.values
        """What decides the class. For a single tree, that is one vote for the leaf's class."""
        self.is_one_tree = family.votes and self.tree_count == 1
        if self.is_one_tree:
            self.values = np.eye(self.class_count)[values.argmax(axis=1)]
        self.is_exact = family.votes & (self.values % _EXACT_STEP == 0).all(axis=1)
        """For each leaf, whether it adds no rounding error."""
        largest = np.maximum.reduceat(np.abs(values).max(axis=1), starts_of(self.tree))
        total = largest.sum() + np.abs(self.base).max() + 1
        self.tolerance = float(4 * family.rounding * (self.tree_count + 4) * total)
        """A margin within this of zero is settled by the model's own arithmetic."""
        self._index_sets(leaves)

    def _index_sets(self, leaves: Leaves) -> None:
        axes = self.axes
        # In column order, because every use reduces along a leaf's few sets.
        self.leaf_sets = np.asfortranarray(leaves.set_numbers)
        self.set_axis, self.set_start, self.set_end, self._set_masks = leaves.sets.T.copy()
        self.set_axis[0], self.set_end[0] = 0, axes[0].ordered
        self._masks = [(1 << len(axes[0].loose)) - 1 if m < 0 else m for m in leaves.loose]
        width = max(1, *(len(axis.loose) for axis in axes))
        self.set_loose = np.array([flags_of(m, width) for m in self._masks])[self._set_masks]
        self._ordered = np.array([axis.ordered for axis in axes])[self.set_axis]
        self._sets_on: dict[int, Array] = {}
        self._on_axis = [np.flatnonzero(self.set_axis == axis) for axis in range(len(axes))]

    @cached_property
    def sets(self) -> list[CellSet]:
        columns = (self.set_axis, self.set_start, self.set_end, self._set_masks)
        rows = zip(*(each.tolist() for each in columns), strict=True)
        return [CellSet(axis, start, end, self._masks[mask]) for axis, start, end, mask in rows]

    def sets_holding(self, point: Point) -> Array:
        cell = np.array(point)[self.set_axis]
        holding: Array = (self.set_start <= cell) & (cell < self.set_end)
        loose = np.flatnonzero(cell >= self._ordered)
        holding[loose] = self.set_loose[loose, (cell - self._ordered)[loose]]
        return holding

    def leaves_meeting(self, box: Box) -> Array:
        """For each leaf, whether it has a point in the box."""
        meeting = np.ones(len(self.sets), dtype=bool)
        for axis, cells, sets in zip(self.axes, box, self._on_axis, strict=True):
            if cells != axis.everything:
                flags = flags_of(cells, axis.size)
                below = np.concatenate([[0], np.cumsum(flags[: axis.ordered])])
                loose = self.set_loose[sets, : len(axis.loose)] @ flags[axis.ordered :]
                meeting[sets] = loose | (below[self.set_end[sets]] > below[self.set_start[sets]])
        return np.asarray(meeting[self.leaf_sets].all(axis=1))

    def leaves_at(self, point: Point) -> Array:
        return np.flatnonzero(self.sets_holding(point)[self.leaf_sets].all(axis=1))

    def totals_along(self, point: Point, axis: int) -> Array:
        """Each class's total in each cell of one axis, the other axes being as in `point`."""
        holding = self.sets_holding(point) | (self.set_axis == axis)
        leaves = np.flatnonzero(holding[self.leaf_sets].all(axis=1))
        sets, values, along = self.sets_on(axis)[leaves], self.values[leaves], self.axes[axis]
        tested = sets > 0
        sets, changing = sets[tested], values[tested]
        steps = np.zeros((along.ordered + 1, self.class_count))
        np.add.at(steps, self.set_start[sets], changing)
        np.subtract.at(steps, self.set_end[sets], changing)
        loose = self.set_loose[sets, : len(along.loose)].T @ changing
        constant = self.base + values[~tested].sum(axis=0)
        return np.asarray(np.concatenate([steps.cumsum(axis=0)[:-1], loose]) + constant)

    def sets_on(self, axis: int) -> Array:
        """The number of each leaf's set on this axis, or 0 if it has none."""
        if axis not in self._sets_on:
            on_axis = np.where(
                self.set_axis == axis, np.arange(len(self.set_axis), dtype=np.int32), 0
            )
            self._sets_on[axis] = on_axis[self.leaf_sets].max(axis=1)
        return self._sets_on[axis]

    def sides_of(self, leaf: int) -> dict[int, Cells]:
        """The leaf's cells on each axis that its path tests."""
        sets = [self.sets[number] for number in self.leaf_sets[leaf].tolist() if number]
        return {each.axis: each.cells(self.axes[each.axis]) for each in sets}

    def box_of(self, leaves: Array | Sequence[int]) -> Box:
        """The points that reach all of these leaves."""
        box = [axis.everything for axis in self.axes]
        for number in set(self.leaf_sets[leaves].ravel().tolist()):
            each = self.sets[number]
            box[each.axis] &= each.cells(self.axes[each.axis])
        return box

    def class_at(self, point: Point) -> int:
        leaves = self.leaves_at(point)
        totals = self.base + self.values[leaves].sum(axis=0)
        best = int(totals.argmax())
        if (totals >= totals[best] - self.tolerance).sum() == 1 or self.is_exact[leaves].all():
            return best
        return self.predict([self.row_at(point)])[0]

    def classes_at(self, points: Sequence[Point]) -> list[int]:
        """As `class_at`, for 64 points at a time: a bit for each says which leaves it reaches."""
        totals = np.tile(self.base, (len(points), 1))
        for first in range(0, len(points), 64):
            holding = np.zeros((len(self.set_axis), 64), dtype=bool)
            for place, point in enumerate(points[first : first + 64]):
                holding[:, place] = self.sets_holding(point)
            words = np.packbits(holding, axis=1).view(np.uint64).ravel()
            reached = np.bitwise_and.reduce(words[self.leaf_sets], axis=1)
            leaves = np.flatnonzero(reached)
            leaf, bit = np.unpackbits(reached[leaves].view(np.uint8)).reshape(-1, 64).nonzero()
            np.add.at(totals, first + bit, self.values[leaves[leaf]])
        is_tied = (totals >= totals.max(axis=1, keepdims=True) - self.tolerance).sum(axis=1) > 1
        classes = totals.argmax(axis=1)
        if len(tied := np.flatnonzero(is_tied)) and not self.is_exact.all():
            classes[tied] = self.predict([self.row_at(points[each]) for each in tied.tolist()])
        return list(classes.tolist())

    def predict(self, rows: Sequence[Row]) -> list[int]:
        """By the model's own `predict`."""
        try:
            table = self.schema.layout.table(list(zip(*rows, strict=True)), self._dtypes)
            return self.schema.model.predict(table)
        except (ValueError, TypeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"the model does not take this row: {cause}") from None

    def point_of(self, row: Row) -> Point:
        point = []
        for axis in self.axes:
            value = axis.feature.read(row)
            try:
                point.append(axis.cell_of(value))
            except KeyError:
                shown = "a missing value" if type(value) is Blank else f"the category {value!r}"
                raise InputError(
                    f"the model does not take {shown} in {axis.feature.name!r}"
                ) from None
        return tuple(point)

    def row_at(self, point: Point) -> Row:
        row = self.schema.any_row(self.features)
        for axis, cell in zip(self.axes, point, strict=True):
            axis.feature.write(axis.sample(cell), row)
        return row


def flags_of(members: int, size: int) -> Array:
    packed = np.frombuffer(members.to_bytes((size + 7) // 8, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def mask_of(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def starts_of(groups: Array) -> Array:
    """Where each stretch of equal numbers begins."""
    is_start = np.ones(len(groups), dtype=bool)
    np.not_equal(groups[1:], groups[:-1], out=is_start[1:])
    return is_start.nonzero()[0]
