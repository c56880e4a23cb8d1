"""A model as arrays: each leaf is a box of cells, with what it adds to each class's score."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.cells.leaves import CellSet, Leaves, Splits
from contrastive_trees.cells.outcomes import Outcome, Scoring
from contrastive_trees.cells.space import Axis, Box, Cells, Point, Sides
from contrastive_trees.columns.schema import Schema
from contrastive_trees.data.features import Feature, Row
from contrastive_trees.data.values import Blank
from contrastive_trees.models.family import Array
from contrastive_trees.models.model import Prediction


class Ensemble:
    """A leaf is a few *sets*, each the cells of one axis. Set 0 holds everywhere, and pads."""

    def __init__(
        self,
        schema: Schema,
        features: Sequence[Feature],
        axes: list[Axis],
        leaves: Leaves,
        splits: Splits,
    ) -> None:
        self.schema, self.features, self.axes, self._splits = schema, features, axes, splits
        self.dtypes = schema.layout.dtypes_of(features)
        self.node, self.tree = leaves.node, leaves.tree
        self.scoring = Scoring(schema.model, leaves.tree, leaves.values)
        self.is_one_tree = self.scoring.is_one_tree
        # In column order, because every use reduces along a leaf's few sets.
        self.leaf_sets = np.asfortranarray(leaves.set_numbers)
        is_entry = leaves.set_numbers > 0
        first = np.concatenate([[0], is_entry.sum(axis=1).cumsum()])
        lists = (first, leaves.set_numbers[is_entry], leaves.tree)
        self.leaf_lists = tuple(each.astype(np.int32) for each in lists)
        """Without the padding: where each leaf's sets begin, the sets, and each leaf's tree."""
        self.set_axis, self.set_start, self.set_end, self.set_mask = leaves.sets.T.copy()
        self.set_axis[0], self.set_end[0] = 0, axes[0].ordered
        self._masks = [(1 << len(axes[0].loose)) - 1 if m < 0 else m for m in leaves.loose]
        width = max(1, *(len(axis.loose) for axis in axes))
        self.loose_masks = np.array([flags_of(mask, width) for mask in self._masks])
        self._halved: dict[int, list[int]] = {}
        """For each axis, the model's own cells that further cuts have split, once for each cut."""
        self._number_cells()

    def _number_cells(self) -> None:
        sizes = np.array([(axis.ordered, axis.size) for axis in self.axes], dtype=np.int64)
        self.offsets = np.concatenate([[0], sizes[:, 1].cumsum()])
        """The cells of all axes in one numbering: where each axis begins."""
        self.first_loose = self.offsets[:-1] + sizes[:, 0]
        self.set_first = self.offsets[self.set_axis] + self.set_start
        self.set_stop = self.offsets[self.set_axis] + self.set_end
        self._set_edges = np.column_stack([self.set_first, self.set_stop]).ravel()
        self._shifts: list[int] = self.offsets.tolist()[:-1]
        self._with_loose = np.flatnonzero(self.loose_masks.sum(axis=1)[self.set_mask])
        self.recent: dict[Any, Any] = {}
        """What the searchers have worked out for the latest points."""

    def refined(self, cuts: Mapping[Feature, Collection[float]]) -> "Ensemble":
        """The same model with further cuts. A feature that it does not test gets a last axis."""
        made, places = copy(self), {axis.feature.columns: n for n, axis in enumerate(self.axes)}
        for derived in ("sets", "without_data"):
            vars(made).pop(derived, None)
        made.axes, made._halved = list(self.axes), {}
        made.set_start, made.set_end = self.set_start.copy(), self.set_end.copy()
        for feature, more in cuts.items():
            if (index := places.get(feature.columns)) is None:
                made.axes.append(Axis.untested(feature, more))
            elif new := set(more).difference((axis := self.axes[index]).cuts):
                made.axes[index] = Axis(axis.feature, tuple(sorted([*axis.cuts, *new])))
                made._halved[index] = halved = sorted(bisect_left(axis.cuts, cut) for cut in new)
                own = np.flatnonzero(self.set_axis == index)
                for edges in (made.set_start, made.set_end):
                    edges[own] += np.searchsorted(halved, edges[own])
        known = {feature.columns for feature in self.features}
        made.features = (*self.features, *(each for each in cuts if each.columns not in known))
        made._number_cells()
        return made

    @cached_property
    def sets(self) -> list[CellSet]:
        columns = (self.set_axis, self.set_start, self.set_end, self.set_mask)
        rows = zip(*(each.tolist() for each in columns), strict=True)
        return [CellSet(axis, start, end, self._masks[mask]) for axis, start, end, mask in rows]

    @cached_property
    def without_data(self) -> "Ensemble":
        """What a worker needs."""
        bare = copy(self)
        bare.schema = self.schema.without_data()
        return bare

    def tests(self) -> Iterator[tuple[int, Cells]]:
        """The axis of each of the model's tests, and the cells that it sends left."""
        side, rows, masks = self._splits
        for _, left in groupby(
            np.column_stack([side, rows])[side % 2 == 0].tolist(), itemgetter(0)
        ):
            pieces = [CellSet(at, start, end, masks.listed[n]) for _, at, start, end, n in left]
            index = pieces[0].axis
            halved, axis = self._halved.get(index, ()), self.axes[index]
            edges = ([at + bisect_left(halved, at) for at in piece[1:3]] for piece in pieces)
            ordered = sum((1 << end) - (1 << start) for start, end in edges)
            yield index, ordered | pieces[0].loose << axis.ordered

    def numbered(self, point: Point) -> Array:
        return np.asarray(self.offsets[:-1] + point)

    def unnumbered(self, cells: Array) -> Point:
        return tuple((cells - self.offsets[:-1]).tolist())

    def flags(self, box: Box) -> Array:
        """For every cell of every axis, whether the box has it."""
        return flags_of(sum(map(int.__lshift__, box, self._shifts)), int(self.offsets[-1]))

    def sets_holding(self, point: Point) -> Array:
        cell = self.numbered(point)[self.set_axis]
        holding: Array = (self.set_first <= cell) & (cell < self.set_stop)
        if len(sets := self._with_loose):
            bit = cell[sets] - self.first_loose[self.set_axis[sets]]
            holding[sets] |= (bit >= 0) & self.loose_masks[self.set_mask[sets], bit.clip(0)]
        return holding

    def least_in_sets(self, numbers: Array) -> Array:
        """For each row of numbers, one for each cell, the least of them in each set."""
        width = self.loose_masks.shape[1]
        padded = np.concatenate([numbers, np.full((len(numbers), width), np.inf)], axis=1)
        least = np.minimum.reduceat(padded, self._set_edges, axis=1)[:, ::2]
        if len(sets := self._with_loose):
            least[:, self.set_first == self.set_stop] = np.inf
            cells = self.first_loose[self.set_axis[sets], None] + np.arange(width)
            loose = np.where(self.loose_masks[self.set_mask[sets]], padded[:, cells], np.inf)
            least[:, sets] = np.minimum(least[:, sets], loose.min(axis=2))
        return np.asarray(least)

    def sets_meeting(self, box: Box) -> Array:
        flags = self.flags(box)
        below = np.concatenate([[0], flags.cumsum()])
        meeting: Array = below[self.set_stop] > below[self.set_first]
        if len(sets := self._with_loose):
            cells = self.first_loose[:, None] + np.arange(self.loose_masks.shape[1])
            own = flags.take(cells, mode="clip")[self.set_axis[sets]]
            meeting[sets] |= (own & self.loose_masks[self.set_mask[sets]]).any(axis=1)
        return meeting

    def leaves_in(self, sets: Array) -> Array:
        """The leaves all of whose sets are among these."""
        return np.flatnonzero(sets[self.leaf_sets].all(axis=1))

    def sides_of(self, leaf: int) -> Sides:
        """The leaf's cells on each axis that its path tests."""
        sets = [self.sets[number] for number in self.leaf_sets[leaf].tolist() if number]
        return {each.axis: each.cells(self.axes[each.axis]) for each in sets}

    def totals_at(self, points: Sequence[Point]) -> tuple[Array, Array]:
        """The sums over the leaves that each point reaches, and whether they are exact."""
        values, is_exact = self.scoring.values, np.ones(len(points), dtype=bool)
        totals = np.zeros((len(points), values.shape[1]))
        for first in range(0, len(points), 64):  # A bit for each point.
            holding = np.zeros((len(self.set_axis), 64), dtype=bool)
            for place, point in enumerate(points[first : first + 64]):
                holding[:, place] = self.sets_holding(point)
            words = np.packbits(holding, axis=1).view(np.uint64).ravel()
            reached = np.bitwise_and.reduce(words[self.leaf_sets], axis=1)
            leaves = np.flatnonzero(reached)
            leaf, bit = np.unpackbits(reached[leaves].view(np.uint8)).reshape(-1, 64).nonzero()
            np.add.at(totals, first + bit, values[leaves[leaf]])
            np.logical_and.at(is_exact, first + bit, self.scoring.is_exact[leaves[leaf]])
        return totals, is_exact

    def settle(self, outcome: Outcome, points: Sequence[Point]) -> Array:
        """Where the outcome holds, by the model's own arithmetic."""
        return outcome.holds_in(self.predict(list(map(self.row_at, points))))

    def predict(self, rows: Sequence[Row]) -> Prediction:
        """By the model itself."""
        try:
            table = self.schema.layout.table(list(zip(*rows, strict=True)), self.dtypes)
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
                if axis.feature.is_sampled and type(value) is not Blank:
                    raise InputError(
                        f"the data does not have {shown} in {axis.feature.name!r}, and the model "
                        "keeps no names of categories; give data that has it"
                    ) from None
                raise InputError(
                    f"the model does not take {shown} in {axis.feature.name!r}"
                ) from None
        return tuple(point)

    def row_at(self, point: Point) -> Row:
        row: list[Any] = self.schema.any_row(self.features)
        for axis, cell in zip(self.axes, point, strict=True):
            axis.feature.write(axis.sample(cell), row)
        return row


def flags_of(members: int, size: int) -> Array:
    packed = np.frombuffer(members.to_bytes((size + 7) // 8, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def starts_of(groups: Array) -> Array:
    """Where each stretch of equal numbers begins."""
    is_start = np.ones(len(groups), dtype=bool)
    np.not_equal(groups[1:], groups[:-1], out=is_start[1:])
    return is_start.nonzero()[0]
