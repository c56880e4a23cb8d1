"""A model as sums of trees over the cells of the user's features."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from contrastive import InputError, Kind
from contrastive_trees.arrays import Array
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Cells, Point
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Trees, branches_of
from contrastive_trees.features.axis import Axis, grid_of
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.search.choice import searcher_for
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.translation.recent import keeping
from contrastive_trees.translation.scoring import Outcome, Scoring
from contrastive_trees.values import Blank

_KEPT_TARGETS = 16


class Translation:
    """It leads from a row to its point and back, and from an outcome to what a search looks for."""

    def __init__(
        self,
        schema: Schema,
        features: Sequence[Feature],
        axes: list[Axis],
        scoring: Scoring,
        tests: Trees,
    ) -> None:
        """`tests` has a node for each piece of an axis that a test sends one way."""
        self.schema, self.model, self.features, self.axes = schema, schema.model, features, axes
        self.scoring, self.grid, self._tests = scoring, scoring.trees.grid, tests
        self.dtypes = schema.layout.dtypes_of(features)
        self._targets: dict[Outcome, Target] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_targets": {}}

    def refined(self, cuts: Mapping[Feature, Collection[float]]) -> "Translation":
        """The same model with further cuts. A feature that it does not test gets a last axis."""
        axes, places = list(self.axes), {x.feature.columns: n for n, x in enumerate(self.axes)}
        added = np.zeros(self.grid.size + 1, dtype=int)
        for feature, more in cuts.items():
            if (index := places.get(feature.columns)) is None:
                axes.append(Axis.untested(feature, more))
            elif new := set(more).difference((axis := axes[index]).cuts):
                axes[index] = Axis(axis.feature, tuple(sorted([*axis.cuts, *new])))
                np.add.at(added, [self.grid.firsts[index] + axis.cell_of(x) + 1 for x in new], 1)
        move = grid_of(axes), np.arange(len(self.axes)), np.arange(len(added)) + added.cumsum()
        known = {feature.columns for feature in self.features}
        features = (*self.features, *(each for each in cuts if each.columns not in known))
        scoring = self.scoring.on(self.scoring.trees.moved(*move))
        made = Translation(self.schema, features, axes, scoring, self._tests.moved(*move))
        made.dtypes = self.dtypes
        return made

    def target(self, outcome: Outcome) -> Target:
        if (target := self._targets.get(outcome)) is None:
            if outcome.is_negated:
                target = ~self.target(~outcome)
            else:
                target = self.scoring.target(outcome, partial(self._without_data.settle, outcome))
            self._targets = keeping(self._targets, outcome, target, _KEPT_TARGETS)
        return target

    def searcher(self, clock: Clock | None = None, kind: Kind = Kind.DIFFERENCE) -> Searcher:
        return searcher_for(self.scoring.is_one_tree, kind, clock or Clock())

    def class_at(self, searcher: Searcher, point: Point) -> int:
        """The index of the class that the model gives. For a regressor, 0."""
        outcome_of, count = self.scoring.outcome_of, len(self.model.classes)
        if count < 3:
            return int(count == 2 and searcher.holds(self.target(outcome_of(1)), point))
        likely = int(self.scoring.estimate(searcher.totals_at(self.totals, point)[None]).classes[0])
        if searcher.holds(self.target(outcome_of(likely)), point):
            return likely
        return int(self.predict([self.row_at(point)]).classes[0])

    @cached_property
    def totals(self) -> Goal:
        """Each of the model's sums over its leaves. No level is asked of them."""
        trees, values = self.scoring.trees, self.scoring.values
        return Goal([Margin(Sum(trees, own), Levels.at(-np.inf)) for own in values.T])

    @cached_property
    def _without_data(self) -> "Translation":
        """All that a worker needs to settle a tie."""
        (bare := copy(self)).schema = self.schema.without_data()
        return bare

    def tests(self) -> Iterator[tuple[int, Cells]]:
        """The axis of each of the model's tests, and the cells that it sends left."""
        for side, own in groupby(branches_of(self._tests), attrgetter("leaf")):
            if side % 2 == 0:
                pieces = list(own)
                yield pieces[0].axis, sum(piece.cells for piece in pieces)

    def settle(self, outcome: Outcome, points: Sequence[Point]) -> Array:
        """Where the outcome holds, by the model's own arithmetic."""
        return outcome.holds_in(self.predict(list(map(self.row_at, points))))

    def predict(self, rows: Sequence[Row], is_whole_pipeline: bool = False) -> Prediction:
        """By the model itself. The whole pipeline works out again the columns that it adds."""
        try:
            table = self.schema.layout.table(list(zip(*rows, strict=True)), self.dtypes)
            if is_whole_pipeline and self.schema.adding:
                table = self.schema.adding(table)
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
