"""A further model that advice must satisfy, put on the cells of the first."""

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
from contrastive_trees.pipeline.adding import without_adding
from contrastive_trees.pipeline.model import Model
from contrastive_trees.translation import agreement
from contrastive_trees.translation.compiler import Compiler
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class OtherModel:
    def __init__(self, fitted: Any, first: Schema, features: Sequence[Feature]) -> None:
        self.fitted, own = fitted, first.model
        if first.adding:
            fitted, wider, _ = without_adding(fitted, first.data[first.adding.given])
            _refuse_other_formulas(first, wider)
        model = Model(fitted)
        self._finds_inliers = hasattr(model.family.estimator, "offset_")
        if not self._finds_inliers:
            if model.classes != own.classes:
                raise InputError(
                    f"a model of `also` has the classes {model.classes}, and not {own.classes}"
                )
            model = Model(fitted, threshold=own.threshold)
        names, wanted = (
            list(map(str, model.column_names or first.names)),
            list(map(str, first.names)),
        )
        if names != wanted or model.column_count != own.column_count or own.dropped - model.dropped:
            odd = sorted({*names} ^ {*wanted}) or [wanted[c] for c in own.dropped - model.dropped]
            raise InputError(
                "a model of `also` must take the same columns as the first, in the same order"
                + f"; they differ in {', '.join(odd[:5])}" * bool(odd)
            )
        self._compiler = Compiler(Schema(model, first.data))
        self._latest = self._compiler.compile(features), tuple(features)
        agreement.check_on_data(self._latest[0])

    def over(self, features: Sequence[Feature]) -> Translation:
        if (latest := self._latest)[1] != tuple(features):
            latest = self._latest = self._compiler.compile(features), tuple(features)
        return latest[0]

    def outcome(self, foil: Outcome) -> Outcome:
        return Outcome(1) if self._finds_inliers else foil

    def target(self, features: Sequence[Feature], on: Translation, foil: Outcome) -> Target:
        """`on` has all its axes, with all its cuts."""
        own, places = self.over(features), {x.feature.columns: n for n, x in enumerate(on.axes)}
        axes, firsts = [places[axis.feature.columns] for axis in own.axes], []
        for axis, index in zip(own.axes, axes, strict=True):
            finer = on.axes[index]
            if axis.unordered != finer.unordered:
                raise InputError(f"a model of `also` takes other values in {axis.feature.name!r}")
            cells = [0, *(finer.cell_of(cut) + 1 for cut in axis.cuts)][: axis.ordered]
            firsts += [
                on.grid.firsts[index] + x for x in (*cells, *range(finer.ordered, finer.size))
            ]
        scoring = own.scoring.on(own.scoring.trees.moved(on.grid, np.array(axes), np.array(firsts)))
        return scoring.target(self.outcome(foil), partial(_settle, own, on, self.outcome(foil)))


def _refuse_other_formulas(first: Schema, wider: Any) -> None:
    """Both models get one value for a column, so both pipelines must compute it alike."""
    for column in sorted(first.added):
        if (name := first.names[column]) in wider:
            ours, theirs = floats_of(first.column(column)), floats_of(wider[name])
            differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
            if differs.any():
                row = int(differs.argmax())
                raise InputError(
                    f"a model of `also` computes {name!r} by another formula than the first: "
                    f"for row {row} it gives {theirs[row]:.8g}, and not {ours[row]:.8g}"
                )


def _settle(own: Translation, on: Translation, outcome: Outcome, points: Sequence[Point]) -> Any:
    return outcome.holds_in(own.predict(list(map(on.row_at, points))))
