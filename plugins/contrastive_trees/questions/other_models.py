"""The models of `also`: further ones from which advice must get the foil too.

One may be a rival classifier or regressor, or an outlier detector that must accept the changed row.
It takes the same columns as the first model, and is read over the same features.

The *foil* is the outcome that is wanted. A `Translation` is a model in the form that the searches
take. An *axis* is a feature that the model tests, and its *cells* are the intervals or categories
that the model tells apart.

A *point* has one cell of each feature. *Advice* is a change of a row that gives the wanted outcome
and meets further conditions, such as round numbers.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.features.derived import floats_of
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.adding import split_column_adder
from contrastive_trees.pipeline.model import Model
from contrastive_trees.translation import agreement
from contrastive_trees.translation.compiler import Compiler
from contrastive_trees.translation.joining import NO_CELL, Placement, cells_on, trees_on
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation

_MOST_NAMED = 5
"""A message names at most this many columns."""


class OtherModel:
    """One model of `also`, translated and compared with its own `predict`."""

    def __init__(self, fitted: Any, first: Schema, features: Sequence[Feature]) -> None:
        """Raises InputError unless it takes the first model's columns, and has its classes."""
        self.fitted = fitted
        if first.column_adder:
            fitted, wider_data, _ = split_column_adder(
                fitted, first.data[first.column_adder.input_names]
            )
            _refuse_other_formulas(first, wider_data)
        model = Model(fitted)
        self._detects_outliers = hasattr(model.family.estimator, "offset_")
        if not self._detects_outliers:
            if model.classes != first.model.classes:
                raise InputError(
                    f"a model of `also` has the classes {model.classes}, "
                    f"and not {first.model.classes}"
                )
            model = Model(fitted, threshold=first.model.threshold)
        _refuse_other_columns(first, model)
        self._compiler = Compiler(Schema(model, first.data))
        self._latest = tuple(features), self._compiler.compile(features)
        agreement.check_on_data(self.over(features))

    def over(self, features: Sequence[Feature]) -> Translation:
        """Returns the model's translation over these features. The latest one is cached."""
        latest = self._latest  # Read once, since another thread may replace it.
        if latest[0] != tuple(features):
            latest = self._latest = tuple(features), self._compiler.compile(features)
        return latest[1]

    def outcome(self, foil: Outcome) -> Outcome:
        """Returns what it must give the changed row: the foil or, of a detector, "inlier"."""
        return Outcome(1) if self._detects_outliers else foil

    def target(self, features: Sequence[Feature], first: Translation, foil: Outcome) -> Target:
        """Returns the points of the first model to which this one gives its `outcome`.

        The first model's translation must already have all axes and cuts of this one.
        """
        translation, outcome = self.over(features), self.outcome(foil)
        index_of = {axis.feature.columns: index for index, axis in enumerate(first.axes)}
        placements = []
        for axis in translation.axes:
            columns = axis.feature.columns
            cells = cells_on(first.axes[index_of[columns]], columns, axis, columns)
            if NO_CELL in cells:
                raise InputError(f"a model of `also` takes other values in {axis.feature.name!r}")
            placements.append(Placement(index_of[columns], cells))
        trees = trees_on(translation.scoring.trees, first.grid, placements)
        settle = partial(_has_outcome, translation, first, outcome)
        return translation.scoring.on(trees).target(outcome, settle)


def _has_outcome(
    other: Translation, first: Translation, outcome: Outcome, points: Sequence[Point]
) -> Any:
    """Returns for each point of the first model whether the other's `predict` gives the outcome."""
    return outcome.holds_in(other.predict(list(map(first.row_at, points))))


def _refuse_other_columns(first: Schema, model: Model) -> None:
    """Raises InputError unless the model takes the first one's columns, in their order."""
    wanted = list(map(str, first.names))
    names = list(map(str, model.column_names or first.names))
    dropped_by_first = [wanted[column] for column in first.model.dropped - model.dropped]
    if names != wanted or model.column_count != first.model.column_count or dropped_by_first:
        differing = sorted({*names} ^ {*wanted}) or dropped_by_first
        detail = f"; they differ in {', '.join(differing[:_MOST_NAMED])}" if differing else ""
        raise InputError(
            f"a model of `also` must take the same columns as the first, in the same order{detail}"
        )


def _refuse_other_formulas(first: Schema, wider_data: Any) -> None:
    """Raises InputError if both pipelines add a column, but compute different values for it."""
    for column in sorted(first.added):
        name = first.names[column]
        if name in wider_data:
            expected, computed = floats_of(first.column(column)), floats_of(wider_data[name])
            differs = ~np.isclose(expected, computed, rtol=0, atol=0, equal_nan=True)
            if differs.any():
                row = int(differs.argmax())
                raise InputError(
                    f"a model of `also` computes {name!r} by another formula than the first: "
                    f"for row {row} it gives {computed[row]:.8g}, and not {expected[row]:.8g}"
                )
