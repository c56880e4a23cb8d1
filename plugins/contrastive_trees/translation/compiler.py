"""Finds the cells into which a model cuts some features, and puts its trees on them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import NODE, Masks, Trees
from contrastive_trees.features.axis import Axis, grid_of
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.readers.floats import last_at_most
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.nodes import Nodes
from contrastive_trees.translation.probing import Prober
from contrastive_trees.translation.scoring import Scoring
from contrastive_trees.translation.slopes import lookups_of, refuse_slopes_on_numbers, sloped
from contrastive_trees.translation.splits import Input, pieces_of
from contrastive_trees.translation.survey import Survey
from contrastive_trees.translation.translation import Translation
from contrastive_trees.translation.walk import Walk, walk
from contrastive_trees.values import is_whole, whole_range


class Compiler:
    def __init__(self, schema: Schema) -> None:
        self.schema, model = schema, schema.model
        self._trees = model.family.checked_trees()
        self._nodes = Nodes(self._trees) if self._trees else None
        self._thresholds: dict[int, Array] = {}
        self._guesses: dict[int, Array] = {}
        """Each input's latest cuts. At first, those that it has if no step changes it."""
        if self._nodes:
            self._guess(self._nodes)
        self._turns = Survey(schema, self._thresholds).turns
        self._latest_prober: Prober | None = None

    def _guess(self, nodes: Nodes) -> None:
        inputs, thresholds = nodes.by_input(), nodes.tests.threshold
        readers = self.schema.model.readers
        for family, columns in groupby(inputs, lambda column: readers[column][0]):
            own = {column: np.unique(thresholds[inputs[column]]) for column in columns}
            with undisturbed():
                cuts = last_at_most(family.cast, np.concatenate(list(own.values())))
            starts = offsets_of(list(map(len, own.values())))[1:-1]
            self._thresholds |= own
            self._guesses |= zip(own, np.split(cuts, starts), strict=True)

    def compile(self, features: Sequence[Feature]) -> Translation:
        features, axes, tests, (trees, nodes, origins, _) = self.on_cells(features)
        model = self.schema.model
        refuse_slopes_on_numbers(model, axes)
        kind = MeanScoring if model.family.bends else Scoring
        scoring = kind(model, trees, nodes.values[origins])
        return Translation(self.schema, features, axes, scoring, tests)

    def on_cells(
        self, features: Sequence[Feature]
    ) -> tuple[Sequence[Feature], list[Axis], Trees, Walk]:
        """The features with their gaps, the axes, the pieces of all tests, and the trees."""
        prober, model = self._prober(features), self.schema.model
        axes = self._axes(prober)
        if not axes:
            lacking = filter(model.lacks_categories, range(len(self.schema.names)))
            for name in map(self.schema.names.__getitem__, lacking):
                raise InputError(f"the data has too few of the categories of {name!r}; give more")
            raise InputError("the model tests no column: it gives every row the same class")
        seen = prober.seen({index: axis.samples() for index, axis in axes.items()}, False)
        lookups = list(lookups_of(model, seen, axes, prober.feature_of))
        nodes = self._nodes
        if lookups or not nodes:
            nodes = Nodes([*self._trees, *(each.tree for each in lookups)])
        grid, places = grid_of(axes.values()), {index: place for place, index in enumerate(axes)}
        masks, parts = Masks(grid), [np.zeros((0, 5), int)]
        for column, own in nodes.by_input().items():
            if column < len(model.readers):
                index, family = prober.feature_of[column], model.readers[column][0]
                cells = Input(seen.numbers(column), seen.missing(column), family.listed_go_left)
            else:
                index, cells, _ = lookups[column - len(model.readers)]
            pieces = pieces_of(cells, axes[index], nodes.tests[own], masks)
            pieces[:, 0] += 2 * own.start
            parts.append(np.insert(pieces, 1, places[index], axis=1))
        pieces = _as_nodes(np.concatenate(parts), grid)
        walked = walk(nodes, grid, pieces, masks)
        tests = replace(walked.trees, nodes=pieces, roots=np.arange(len(pieces)))
        return tuple(prober.features), list(axes.values()), tests, walked

    def with_gaps(self, features: Sequence[Feature]) -> list[Feature]:
        """The features, each with the numbers that the pipeline does not take."""
        return list(self._prober(features).features)

    def _prober(self, features: Sequence[Feature]) -> Prober:
        """Returns a prober for these features, which may be those of another model."""
        features = list(features)
        for index, feature in enumerate(features):
            column = feature.columns[0]
            if feature.members or column not in self.schema.model.lookups:
                continue
            if feature.categories is None:
                raise InputError(
                    f"a step of one model is known only on listed values of {feature.name!r}, "
                    "which the other takes as any number; explain that model, and give the other "
                    "as `also`"
                )
            # A blank has widened the dtype to float, which a step such as `flags & 4` refuses.
            features[index] = replace(feature, dtype=self.schema.layout.dtypes[column])
        prober = self._latest_prober
        if prober is None or prober.features != features:
            prober = self._latest_prober = Prober(self.schema, features, self._turns)
        return prober

    def _axes(self, prober: Prober) -> dict[int, Axis]:
        features, found = prober.features, self._cuts(prober)
        indices = sorted(
            {prober.feature_of[column] for column in (*self._thresholds, *sloped(prober.model))}
        )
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


def _as_nodes(pieces: Array, grid: Grid) -> Array:
    """What each test `n` sends left has the `leaf` `2n`, and what it sends right has `2n + 1`."""
    side, axis, start, end, mask = pieces.T
    first = grid.offsets[axis]
    columns = [axis, first + start, first + end, mask, np.ones_like(side), side]
    return np.column_stack(columns).astype(np.int32).view(NODE).ravel()


def _accepted(prober: Prober, index: int, takes_all_blanks: bool) -> Feature:
    """The feature without the values that make the model raise, such as unseen categories."""
    feature, model = prober.features[index], prober.model
    if not takes_all_blanks or not model.family.takes_blanks:
        blanks = [each for each in feature.blanks if _takes_blank(prober, index, each)]
        feature = replace(feature, blanks=tuple(blanks))
    if feature.is_integer and feature.markers:
        least, greatest = whole_range(feature.dtype)
        held = (x for x in feature.markers if is_whole(x) and least <= x <= greatest)
        feature = replace(feature, markers=tuple(held))
    known = set(() if feature.members else model.categories.get(feature.columns[0], ()))
    strange = [each for each in feature.categories or () if known and each not in known]
    refuses = model.refuses_unseen(feature.columns[0])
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
    return all(prober.model.readers[n][0].takes_blanks or not seen.missing(n)[0] for n in own)
