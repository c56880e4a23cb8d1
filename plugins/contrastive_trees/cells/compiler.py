"""Turns a model's trees into leaves that are boxes of cells."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.cells.ensemble import Ensemble, mask_of, starts_of
from contrastive_trees.cells.leaves import CellSet, Nodes, Split, Test, boxes_of
from contrastive_trees.cells.probing import Prober
from contrastive_trees.cells.space import Axis
from contrastive_trees.columns.schema import Schema
from contrastive_trees.data.features import Feature
from contrastive_trees.data.values import is_whole, whole_range
from contrastive_trees.models.family import Array, Seen

_Sides = tuple[list[list[int]], list[list[int]]]
"""The start and the end of each stretch of cells that goes left, and right."""


class Compiler:
    def __init__(self, schema: Schema) -> None:
        self.schema, family = schema, schema.model.family
        self._nodes = Nodes(family.checked_trees())
        self._thresholds = self._nodes.thresholds()
        self._last_cuts: dict[int, Array] = {}

    def compile(self, features: Sequence[Feature]) -> Ensemble:
        prober = Prober(self.schema, features)
        axes = self._axes(prober)
        if not axes:
            raise InputError("the model tests no column: it gives every row the same class")
        seen = prober.seen(
            {n: list(map(axis.sample, range(axis.size))) for n, axis in axes.items()}, False
        )
        places = {index: place for place, index in enumerate(axes)}
        inputs = {
            column: _Input(seen, column, places[index := prober.feature_of[column]], axes[index])
            for column in self._thresholds
        }
        splits = [inputs[test.column].split(test) for test in self._nodes.tests]
        leaves = boxes_of(self._nodes, splits)
        return Ensemble(self.schema, tuple(prober.features), list(axes.values()), leaves, splits)

    def with_gaps(self, features: Sequence[Feature]) -> list[Feature]:
        """The features, each with the numbers that the pipeline does not take."""
        return Prober(self.schema, features).features

    def _axes(self, prober: Prober) -> dict[int, Axis]:
        features, found = prober.features, self._cuts(prober)
        indices = sorted({prober.feature_of[column] for column in self._thresholds})
        blank = {n: features[n].blanks for n in indices if features[n].blanks}
        takes_all_blanks = prober.accepts(blank)
        axes = {}
        for index in indices:
            feature = _accepted(prober, index, takes_all_blanks)
            axes[index] = Axis(feature, tuple(cut + 0 for cut in sorted(found.get(index, ()))))
        return axes

    def _cuts(self, prober: Prober) -> dict[int, set[Any]]:
        """By feature. A number that counts as missing gets a cell of its own."""
        absent = prober.seen({}).absent
        around = [edge for each in absent for edge in (math.nextafter(each, -math.inf), each)]
        thresholds = {
            column: np.append(values, around)
            for column, values in self._thresholds.items()
            if prober.features[prober.feature_of[column]].categories is None
        }
        found = {index: set(breaks) for index, breaks in prober.breaks.items()}
        for column, cuts in prober.cuts(thresholds, self._last_cuts).items():
            if prober.feature_of[column] not in prober.breaks:
                self._last_cuts[column] = np.array(cuts, dtype=float)
            found.setdefault(prober.feature_of[column], set()).update(x for x in cuts if x == x)
        return found


def _accepted(prober: Prober, index: int, takes_all_blanks: bool) -> Feature:
    """The feature without the values that make the model raise, such as unseen categories."""
    feature, model = prober.features[index], prober.model
    if not takes_all_blanks or not model.family.takes_blanks:
        blanks = [each for each in feature.blanks if _takes_blank(prober, index, each)]
        feature = replace(feature, blanks=tuple(blanks))
    if feature.is_integer and feature.marker is not None:
        least, greatest = whole_range(feature.dtype)
        if not (is_whole(feature.marker) and least <= feature.marker <= greatest):
            feature = replace(feature, marker=None)  # The column cannot hold it.
    known = set(() if feature.members else model.categories.get(feature.columns[0], ()))
    strange = [each for each in feature.categories or () if known and each not in known]
    refuses = feature.columns[0] in model.category_dtypes and model.family.refuses_unseen
    if strange and (refuses or not prober.accepts({index: strange})):
        kept = tuple(each for each in feature.categories or () if each in known)
        feature = replace(feature, categories=kept)
    return feature


def _takes_blank(prober: Prober, index: int, blank: Any) -> bool:
    try:
        seen = prober.seen({index: [blank]})
    except InputError:
        return False
    own = [column for column, owner in enumerate(prober.feature_of) if owner == index]
    return prober.model.family.takes_blanks or not any(seen.missing(column)[0] for column in own)


class _Input:
    """What the trees see in one input, for each cell of its axis."""

    def __init__(self, seen: Seen, column: int, place: int, axis: Axis) -> None:
        numbers, missing = seen.numbers(column)[: axis.size], seen.missing(column)[: axis.size]
        self._axis, self._listed_go_left = place, seen.listed_go_left
        self._ordered: list[float] = numbers[: axis.ordered].tolist()
        gaps = missing[: axis.ordered]
        edges = [0, *(np.flatnonzero(gaps[1:] != gaps[:-1]) + 1).tolist(), axis.ordered]
        self._stretches = [(a, b, bool(gaps[a])) for a, b in pairwise(edges) if a < b]
        """Where the ordered cells rise, and where they count as missing."""
        self._numbers, self._missing = numbers[: axis.ordered], gaps
        present = self._numbers[~gaps]
        self._rises = bool((present[:-1] <= present[1:]).all())
        self._loose, self._loose_missing = numbers[axis.ordered :], missing[axis.ordered :]
        self._ranks: list[float] = np.unique(self._loose[~self._loose_missing]).tolist()
        self._loose_masks: dict[Any, int] = {}

    def split(self, test: Test) -> Split:
        is_plain = self._rises and test.listed is None
        sides = self._rising_sides(test) if is_plain else self._any_sides(test)
        left = self._loose_left(test) if len(self._loose) else 0
        return self._pieces(sides[0], left), self._pieces(
            sides[1], (1 << len(self._loose)) - 1 - left
        )

    def _rising_sides(self, test: Test) -> _Sides:
        sides: _Sides = ([], [])
        for start, end, is_missing in self._stretches:
            turn = end if test.missing_left else start
            if not is_missing:
                turn = bisect_right(self._ordered, test.threshold, start, end)
            for side, first, stop in ((sides[0], start, turn), (sides[1], turn, end)):
                if side and side[-1][1] == first:
                    side[-1][1] = stop
                elif first < stop:
                    side.append([first, stop])
        return sides

    def _any_sides(self, test: Test) -> _Sides:
        sides: _Sides = ([], [])
        if self._ordered:
            goes_left = self._goes_left(test, self._numbers, self._missing)
            for start, end in pairwise([*starts_of(goes_left).tolist(), len(goes_left)]):
                sides[not goes_left[start]].append([start, end])
        return sides

    def _loose_left(self, test: Test) -> int:
        key = bisect_right(self._ranks, test.threshold), test.missing_left, test.listed
        if key not in self._loose_masks:
            goes_left = self._goes_left(test, self._loose, self._loose_missing)
            self._loose_masks[key] = mask_of(goes_left)
        return self._loose_masks[key]

    def _goes_left(self, test: Test, numbers: Array, missing: Array) -> Array:
        goes_left = numbers <= test.threshold
        if test.listed is not None:
            goes_left = np.isin(numbers, list(test.listed)) == self._listed_go_left
        return np.where(missing, test.missing_left, goes_left)

    def _pieces(self, stretches: list[list[int]], loose: int) -> list[CellSet]:
        pieces = [
            CellSet(self._axis, a, b, 0 if n else loose) for n, (a, b) in enumerate(stretches)
        ]
        return pieces or [CellSet(self._axis, 0, 0, loose)] * bool(loose)
