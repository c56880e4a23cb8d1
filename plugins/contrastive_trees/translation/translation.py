"""A fitted model as sums of trees over the cells of the user's features.

`compiler.py` makes it.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *target*
is the set of points with some outcome.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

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
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.search.tree_searcher import TreeSearcher
from contrastive_trees.translation.scoring import Outcome, Scoring
from contrastive_trees.values import Blank

Key = TypeVar("Key")
Value = TypeVar("Value")

_KEPT_TARGETS = 16
"""How many of the latest targets a translation caches."""


class Translation:
    """Leads from a row to its point and back, and from an outcome to what a search looks for."""

    def __init__(
        self,
        schema: Schema,
        features: Sequence[Feature],
        axes: list[Axis],
        scoring: Scoring,
        tests: Trees,
    ) -> None:
        """`axes` are the features that matter, with their cells.

        `tests` has a node for each piece of an axis that one of the model's tests sends one way.
        """
        self.schema, self.model = schema, schema.model
        self.features, self.axes = features, axes
        self.scoring, self.grid, self._tests = scoring, scoring.trees.grid, tests
        self.dtypes = schema.layout.dtypes_of(features)
        """The dtypes of the table in which the model is given rows."""
        self._targets: dict[Outcome, Target] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_targets": {}}

    def refined(self, cuts: Mapping[Feature, Collection[float]]) -> "Translation":
        """Returns the same model with further `cuts`: values at which to split features' cells.

        A feature that no tree tests gets a new axis, after the others.
        """
        axes = list(self.axes)
        index_of = {axis.feature.columns: index for index, axis in enumerate(axes)}
        cells_added = np.zeros(self.grid.size + 1, dtype=int)  # Just before each old cell.
        for feature, further_cuts in cuts.items():
            index = index_of.get(feature.columns)
            if index is None:
                axes.append(Axis.untested(feature, further_cuts))
            elif new_cuts := set(further_cuts).difference(axes[index].cuts):
                axis = axes[index]
                axes[index] = Axis(axis.feature, tuple(sorted([*axis.cuts, *new_cuts])))
                next_cells = [self.grid.firsts[index] + axis.cell_of(cut) + 1 for cut in new_cuts]
                np.add.at(cells_added, next_cells, 1)
        new_numbers = np.arange(len(cells_added)) + cells_added.cumsum()
        move = grid_of(axes), np.arange(len(self.axes)), new_numbers
        old_columns = {feature.columns for feature in self.features}
        new_features = [feature for feature in cuts if feature.columns not in old_columns]
        refined = Translation(
            self.schema,
            (*self.features, *new_features),
            axes,
            self.scoring.on(self.scoring.trees.moved(*move)),
            self._tests.moved(*move),
        )
        refined.dtypes = self.dtypes
        return refined

    def target(self, outcome: Outcome) -> Target:
        """Returns the points that have an outcome, as the searches and the verifier take them."""
        target = self._targets.get(outcome)
        if target is None:
            if outcome.is_negated:
                target = ~self.target(~outcome)
            else:
                target = self.scoring.target(outcome, partial(self._without_data.settle, outcome))
            self._targets = cache_with(self._targets, outcome, target, _KEPT_TARGETS)
        return target

    def searcher(self, clock: Clock | None = None, kind: Kind = Kind.DIFFERENCE) -> Searcher:
        """Returns the searches that suit this model, for one question of this kind."""
        return searcher_for(self.scoring.is_one_tree, kind, clock or Clock())

    def class_at(self, searcher: Searcher, point: Point) -> int:
        """Returns the index of the class that the model gives to a point. A regressor's is 0."""
        outcome_of, count = self.scoring.outcome_of, len(self.model.classes)
        if count <= 2:
            return int(count == 2 and searcher.holds(self.target(outcome_of(1)), point))
        likely = int(self.scoring.estimate(searcher.totals_at(self.totals, point)[None]).classes[0])
        if searcher.holds(self.target(outcome_of(likely)), point):
            return likely
        return int(self.predict([self.row_at(point)]).classes[0])

    @cached_property
    def totals(self) -> Goal:
        """The model's sums over its leaves, in the form that `Searcher.totals_at` takes.

        That form is a goal. Its levels are -inf, so every point meets it.
        """
        trees, by_sum = self.scoring.trees, self.scoring.values.T
        return Goal([Margin(Sum(trees, values), Levels.at(-np.inf)) for values in by_sum])

    @cached_property
    def _without_data(self) -> "Translation":
        """A copy without the user's data, which is all that a worker needs to settle a tie."""
        translation = copy(self)
        translation.schema = self.schema.without_data()
        return translation

    def tests(self) -> Iterator[tuple[int, Cells]]:
        """Yields the axis of each of the model's tests, and the cells that it sends left."""
        for side, branches in groupby(branches_of(self._tests), attrgetter("leaf")):
            if side % 2 == 0:  # The `leaf` of a piece is even on the left side of its test.
                pieces = list(branches)
                yield pieces[0].axis, sum(piece.cells for piece in pieces)

    def settle(self, outcome: Outcome, points: Sequence[Point]) -> Array:
        """Returns whether each point has the outcome, by the model's own arithmetic."""
        return outcome.holds_in(self.predict(list(map(self.row_at, points))))

    def predict(self, rows: Sequence[Row], is_whole_pipeline: bool = False) -> Prediction:
        """Returns the classes and scores that the model itself gives to the rows.

        With `is_whole_pipeline`, any columns that the pipeline adds are computed again, and the
        rows' values for them are ignored.
        """
        try:
            table = self.schema.layout.table(list(zip(*rows, strict=True)), self.dtypes)
            if is_whole_pipeline and self.schema.column_adder:
                table = self.schema.column_adder(table)
            return self.schema.model.predict(table)
        except (ValueError, TypeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"the model does not take this row: {cause}") from None

    def point_of(self, row: Row) -> Point:
        """Returns the cells that a row lies in. Raises InputError for a value that is in none."""
        point = []
        for axis in self.axes:
            value = axis.feature.read(row)
            try:
                point.append(axis.cell_of(value))
            except KeyError:
                raise InputError(_why_no_cell(axis.feature, value)) from None
        return tuple(point)

    def row_at(self, point: Point) -> Row:
        """Returns some row that lies in these cells."""
        row: list[Any] = self.schema.any_row(self.features)
        for axis, cell in zip(self.axes, point, strict=True):
            axis.feature.write(axis.sample(cell), row)
        return row


def searcher_for(is_one_tree: bool, kind: Kind, clock: Clock) -> Searcher:
    """Returns the searches for one question. Those for a single tree need no compiled code."""
    if is_one_tree:
        return TreeSearcher(clock)
    from contrastive_trees.search import ensemble_searcher  # Importing Numba takes a while.

    if kind is Kind.DIFFERENCE:
        return ensemble_searcher.ChangeSearcher(clock)
    return ensemble_searcher.EnsembleSearcher(clock)


def cache_with(cache: dict[Key, Value], key: Key, value: Value, most: int) -> dict[Key, Value]:
    """Returns a new cache with this entry and the latest of the others, `most` in all.

    Unlike `lru_cache` it can be pickled, and threads share it without a lock.
    """
    return dict([*list(cache.items())[1 - most :], (key, value)])


def _why_no_cell(feature: Feature, value: Any) -> str:
    """Returns the message for a missing value or a category that the feature does not have."""
    if type(value) is Blank:
        return f"the model does not take a missing value in {feature.name!r}"
    if feature.is_sampled:
        return (
            f"the data does not have the category {value!r} in {feature.name!r}, and the model "
            "keeps no names of categories; give data that has it"
        )
    return f"the model does not take the category {value!r} in {feature.name!r}"
