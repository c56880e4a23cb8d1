"""Translates a fitted model into sums of trees over the cells of the user's features.

The trees' thresholds are carried back to the user's units (`probing.py`), where they are *cuts*
that divide a feature into *cells*. A feature with its cells is an *axis*. Each test then becomes a
set of cells (`splits.py`), and the trees are rebuilt on those (`walk.py`). An *input* is a column
that the trees test, after all steps of the pipeline.

A *blank* is a missing value, such as NaN or None. A *gap* is a range of numbers that a step
refuses.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, groupby
from typing import Any, NamedTuple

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


class TreesOnCells(NamedTuple):
    """A model's trees, put on the cells of some features."""

    features: Sequence[Feature]
    """The features, with the gaps of numbers that the pipeline refuses."""
    axes: list[Axis]
    """The features that the model uses, with their cells."""
    tests: Trees
    """A one-node tree for each piece of an axis that a test sends one way."""
    walk: Walk
    """The trees, rebuilt on those cells."""


class Compiler:
    """Makes the `Translation` of one model, for any description of its features."""

    def __init__(self, schema: Schema) -> None:
        self.schema, model = schema, schema.model
        self._trees = model.family.checked_trees()
        self._nodes = Nodes(self._trees) if self._trees else None
        self._thresholds: dict[int, Array] = {}
        """The distinct thresholds of each input that the trees test."""
        self._guesses: dict[int, Array] = {}
        """Each input's latest cuts, which save a bisection if they are still right."""
        if self._nodes:
            self._collect_thresholds(self._nodes)
        self._turns = Survey(schema, self._thresholds).turns
        self._latest_prober: Prober | None = None

    def _collect_thresholds(self, nodes: Nodes) -> None:
        """Notes each input's thresholds, and guesses its cuts as if no step changed it."""
        tests_of, readers = nodes.by_input(), self.schema.model.readers
        for family, columns in groupby(tests_of, lambda column: readers[column][0]):
            thresholds = {
                column: np.unique(nodes.tests.threshold[tests_of[column]]) for column in columns
            }
            with undisturbed():
                cuts = last_at_most(family.cast, np.concatenate(list(thresholds.values())))
            starts = offsets_of(list(map(len, thresholds.values())))[1:-1]
            self._thresholds |= thresholds
            self._guesses |= zip(thresholds, np.split(cuts, starts), strict=True)

    def compile(self, features: Sequence[Feature]) -> Translation:
        """Returns the translation for these features, or raises InputError if there is none."""
        features, axes, tests, walked = self.on_cells(features)
        model = self.schema.model
        refuse_slopes_on_numbers(model, axes)
        scoring_class = MeanScoring if model.family.member_links else Scoring
        scoring = scoring_class(model, walked.trees, walked.nodes.values[walked.origins])
        return Translation(self.schema, features, axes, scoring, tests)

    def on_cells(self, features: Sequence[Feature]) -> TreesOnCells:
        """Finds the cells of these features, and returns the trees on them."""
        prober, model = self._prober(features), self.schema.model
        axes = self._axes(prober)
        if not axes:
            for column, name in enumerate(self.schema.names):
                if model.lacks_categories(column):
                    raise InputError(
                        f"the data has too few of the categories of {name!r}; give more"
                    )
            raise InputError("the model tests no column: it gives every row the same class")
        seen = prober.inputs_for(
            {index: axis.samples() for index, axis in axes.items()}, bounded=False
        )
        lookups = list(lookups_of(model, seen, axes, prober.feature_of))
        nodes = self._nodes
        if lookups or not nodes:
            nodes = Nodes([*self._trees, *(lookup.tree for lookup in lookups)])
        grid = grid_of(axes.values())
        masks = Masks(grid)
        axis_of = {index: place for place, index in enumerate(axes)}
        parts = [np.zeros((0, 5), int)]
        for column, test_range in nodes.by_input().items():
            if column < len(model.readers):
                index, family = prober.feature_of[column], model.readers[column][0]
                cells = Input(seen.numbers(column), seen.missing(column), family.listed_go_left)
            else:
                index, cells, _ = lookups[column - len(model.readers)]
            pieces = pieces_of(cells, axes[index], nodes.tests[test_range], masks)
            pieces[:, 0] += 2 * test_range.start  # Number the sides among those of all tests.
            parts.append(np.insert(pieces, 1, axis_of[index], axis=1))
        pieces = _as_nodes(np.concatenate(parts), grid)
        walked = walk(nodes, grid, pieces, masks)
        tests = replace(walked.trees, nodes=pieces, roots=np.arange(len(pieces)))
        return TreesOnCells(tuple(prober.features), list(axes.values()), tests, walked)

    def with_gaps(self, features: Sequence[Feature]) -> list[Feature]:
        """Returns the features, each with the gaps of numbers that the pipeline refuses."""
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
        """Returns the axis of each feature that the model uses, by the feature's index."""
        features, cuts = prober.features, self._cuts(prober)
        inputs = (*self._thresholds, *sloped(prober.model))
        indices = sorted({prober.feature_of[column] for column in inputs})
        takes_all_blanks = prober.accepts(
            {index: features[index].blanks for index in indices if features[index].blanks}
        )
        return {
            index: Axis(
                _without_refused_values(prober, index, takes_all_blanks),
                # Adding 0 turns -0.0 into 0.0.
                tuple(cut + 0 for cut in sorted(cuts.get(index, ()))),
            )
            for index in indices
        }

    def _cuts(self, prober: Prober) -> dict[int, set[Any]]:
        """Returns the cuts of each feature. A number that counts as missing gets its own cell."""
        absent = prober.inputs_for({}).absent
        around = [edge for number in absent for edge in (math.nextafter(number, -math.inf), number)]
        thresholds = {
            column: np.append(values, around)
            for column, values in self._thresholds.items()
            if prober.features[prober.feature_of[column]].categories is None
        }
        by_feature = {index: set(breaks) for index, breaks in prober.breaks.items()}
        for column, cuts in prober.cuts(thresholds, self._guesses).items():
            index = prober.feature_of[column]
            if index not in prober.breaks:
                self._guesses[column] = np.array(cuts, dtype=float)
            by_feature.setdefault(index, set()).update(filterfalse(math.isnan, cuts))
        return by_feature


def _as_nodes(pieces: Array, grid: Grid) -> Array:
    """Returns rows of side, axis, start, end and mask as tree nodes, with the side as `leaf`.

    What test `n` sends left is side `2n`, and what it sends right is side `2n + 1`.
    """
    side, axis, start, end, mask = pieces.T
    first = grid.offsets[axis]
    columns = [axis, first + start, first + end, mask, np.ones_like(side), side]
    return np.column_stack(columns).astype(np.int32).view(NODE).ravel()


def _without_refused_values(prober: Prober, index: int, takes_all_blanks: bool) -> Feature:
    """Returns a feature without the blanks, markers and categories that the model cannot take."""
    feature, model = prober.features[index], prober.model
    if not takes_all_blanks or not model.family.takes_blanks:
        blanks = [blank for blank in feature.blanks if _takes_blank(prober, index, blank)]
        feature = replace(feature, blanks=tuple(blanks))
    if feature.is_integer and feature.markers:
        least, greatest = whole_range(feature.dtype)
        markers = [
            marker for marker in feature.markers if is_whole(marker) and least <= marker <= greatest
        ]
        feature = replace(feature, markers=tuple(markers))
    column, categories = feature.columns[0], feature.categories or ()
    fitted = set() if feature.members else set(model.categories.get(column, ()))
    unknown = [category for category in categories if category not in fitted]
    if (
        fitted
        and unknown
        and (model.refuses_unseen(column) or not prober.accepts({index: unknown}))
    ):
        feature = replace(
            feature, categories=tuple(value for value in categories if value in fitted)
        )
    return feature


def _takes_blank(prober: Prober, index: int, blank: Any) -> bool:
    """Whether the steps and the trees both take this kind of missing value in a feature."""
    try:
        seen = prober.inputs_for({index: [blank]})
    except InputError:
        return False
    inputs = [column for column, owner in enumerate(prober.feature_of) if owner == index]
    return all(
        prober.model.readers[column][0].takes_blanks or not seen.missing(column)[0]
        for column in inputs
    )
