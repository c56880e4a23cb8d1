"""Finds the cells into which a model cuts some features, and puts its trees on them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import NODE, Masks, Trees
from contrastive_trees.features.axis import Axis, grid_of
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.readers.floats import last_at_most
from contrastive_trees.translation.nodes import Nodes
from contrastive_trees.translation.probing import Prober
from contrastive_trees.translation.scoring import Scoring
from contrastive_trees.translation.splits import pieces_of
from contrastive_trees.translation.translation import Translation
from contrastive_trees.translation.walk import Walk, walk
from contrastive_trees.values import is_whole, whole_range


class Compiler:
    def __init__(self, schema: Schema) -> None:
        self.schema, family = schema, schema.model.family
        self._nodes = Nodes(family.checked_trees())
        self._inputs, tests = self._nodes.by_input(), self._nodes.tests
        self.is_reached = self._nodes.is_reached
        self._thresholds = {c: np.unique(tests.threshold[own]) for c, own in self._inputs.items()}
        with undisturbed():
            cuts = last_at_most(family.cast, tests.threshold)
        self._guesses = {
            c: cuts[own][np.unique(tests.threshold[own], return_index=True)[1]]
            for c, own in self._inputs.items()
        }
        """Each input's latest cuts. At first, those that it has if no step changes it."""

    def compile(self, features: Sequence[Feature]) -> Translation:
        features, axes, tests, (trees, origins, _) = self.on_cells(features)
        scoring = Scoring(self.schema.model, trees, self._nodes.values[origins])
        return Translation(self.schema, features, axes, scoring, tests)

    def on_cells(
        self, features: Sequence[Feature]
    ) -> tuple[Sequence[Feature], list[Axis], Trees, Walk]:
        """The features with their gaps, the axes, the pieces of all tests, and the trees."""
        prober = Prober(self.schema, features)
        axes = self._axes(prober)
        if not axes:
            lacking = filter(self.schema.model.lacks_categories, range(len(self.schema.names)))
            for name in map(self.schema.names.__getitem__, lacking):
                raise InputError(f"the data has too few of the categories of {name!r}; give more")
            raise InputError("the model tests no column: it gives every row the same class")
        grid = grid_of(axes.values())
        pieces = self._pieces(prober, axes, grid, masks := Masks(grid))
        walked = walk(self._nodes, grid, pieces, masks)
        tests = replace(walked.trees, nodes=pieces, roots=np.arange(len(pieces)))
        return tuple(prober.features), list(axes.values()), tests, walked

    def with_gaps(self, features: Sequence[Feature]) -> list[Feature]:
        """The features, each with the numbers that the pipeline does not take."""
        return Prober(self.schema, features).features

    def _pieces(self, prober: Prober, axes: dict[int, Axis], grid: Grid, masks: Masks) -> Array:
        """Nodes for what each test `n` sends left, with the `leaf` `2n`, and right: `2n + 1`."""
        seen = prober.seen({index: axis.samples() for index, axis in axes.items()}, False)
        places, parts = {index: place for place, index in enumerate(axes)}, []
        for column, own in self._inputs.items():
            index = prober.feature_of[column]
            pieces = pieces_of(seen, column, axes[index], self._nodes.tests[own], masks)
            pieces[:, 0] += 2 * own.start
            parts.append(np.insert(pieces, 1, places[index], axis=1))
        side, axis, start, end, mask = np.concatenate(parts).T
        first = grid.offsets[axis]
        columns = [axis, first + start, first + end, mask, np.ones_like(side), side]
        return np.column_stack(columns).astype(np.int32).view(NODE).ravel()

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
        for column, cuts in prober.cuts(thresholds, self._guesses).items():
            if prober.feature_of[column] not in prober.breaks:
                self._guesses[column] = np.array(cuts, dtype=float)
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
