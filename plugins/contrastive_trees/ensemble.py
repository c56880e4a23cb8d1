"""A model as arrays: each leaf is a box of cells, with what it adds to each class's score."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.features import Feature
from contrastive_trees.models.family import Array
from contrastive_trees.schema import Row, Schema
from contrastive_trees.space import Axis, Box, Cells, Point

_EXACT_STEP = 2.0**-10
"""Sums of multiples of this are exact in any order."""


class CellSet(NamedTuple):
    """The ordered cells from `start` up to, but not including, `end`, and some loose ones."""

    axis: int
    start: int
    end: int
    loose: int

    def meet(self, other: "CellSet") -> "CellSet | None":
        start, end = max(self.start, other.start), min(self.end, other.end)
        loose = self.loose & other.loose
        if start < end:
            return CellSet(self.axis, start, end, loose)
        return CellSet(self.axis, 0, 0, loose) if loose else None

    def cells(self, axis: Axis) -> Cells:
        return (1 << self.end) - (1 << self.start) | self.loose << axis.ordered


class Ensemble:
    def __init__(
        self,
        schema: Schema,
        features: Sequence[Feature],
        axes: list[Axis],
        paths: Sequence[Sequence[Sequence[CellSet]]],
        values: Array,
        tests: list[tuple[int, list[CellSet]]],
    ) -> None:
        """`paths` has, for each tree and each of its leaves, the sets that a row must be in."""
        if not axes:
            raise InputError("the model tests no column: it gives every row the same class")
        family = schema.model.family
        self.schema, self.features, self.axes, self.tests = schema, features, axes, tests
        self.class_count, self.base = len(family.classes), family.base
        self.tree_count = len(paths)
        self.tree = np.repeat(np.arange(len(paths)), [len(each) for each in paths])
        self.scores = values
        self.values = values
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
        self._index_sets([path for each in paths for path in each])

    def _index_sets(self, paths: Sequence[Sequence[CellSet]]) -> None:
        axes = self.axes
        everything = CellSet(0, 0, axes[0].ordered, (1 << len(axes[0].loose)) - 1)
        numbers = {everything: 0}  # It pads the shorter paths.
        # In column order, because every use reduces along a leaf's few sets.
        self.leaf_sets = np.zeros((len(paths), max(1, *map(len, paths))), dtype=np.int32, order="F")
        for leaf, path in enumerate(paths):
            self.leaf_sets[leaf, : len(path)] = [numbers.setdefault(s, len(numbers)) for s in path]
        self.sets = list(numbers)
        self.set_axis, self.set_start, self.set_end = np.array([s[:3] for s in self.sets]).T
        width = max(1, *(len(axis.loose) for axis in axes))
        self.set_loose = np.zeros((len(self.sets), width), dtype=bool)
        for number, each in enumerate(self.sets):
            if each.loose:
                self.set_loose[number] = flags_of(each.loose, width)
        self._ordered = np.array([axis.ordered for axis in axes])[self.set_axis]
        self._sets_on: dict[int, Array] = {}
        self._on_axis = [np.flatnonzero(self.set_axis == axis) for axis in range(len(axes))]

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
            on_axis = np.where(self.set_axis == axis, np.arange(len(self.sets), dtype=np.int32), 0)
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
        # In a forked worker, OpenMP would wait for ever on the calling thread's lost helpers.
        with ThreadPoolExecutor(1) as fresh_thread:
            return fresh_thread.submit(self.predict, [self._row_at(point)]).result()[0]

    def predict(self, rows: Sequence[Row]) -> list[int]:
        """By the model's own `predict`."""
        try:
            return self.schema.model.predict(self.schema.frame(list(zip(*rows, strict=True))))
        except (ValueError, TypeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"the model does not take this row: {cause}") from None

    def point_of(self, row: Row) -> Point:
        point = []
        for axis in self.axes:
            try:
                point.append(axis.cell_of(value := axis.feature.read(row)))
            except InputError:
                raise
            except ValueError:
                shown = "a missing value" if value is None else f"the category {value!r}"
                raise InputError(
                    f"the model does not take {shown} in {axis.feature.name!r}"
                ) from None
        return tuple(point)

    def _row_at(self, point: Point) -> Row:
        row: list[Any] = [None] * len(self.schema.names)
        values = [(feature, self.schema.any_value(feature)) for feature in self.features]
        values += [
            (axis.feature, axis.sample(cell)) for axis, cell in zip(self.axes, point, strict=True)
        ]
        for feature, value in values:
            feature.write(value, row)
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
