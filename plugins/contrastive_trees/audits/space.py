"""The space of an audit: all rows that its claim speaks of.

A model's thresholds cut each feature into *cells*, and a feature with its cells is an *axis*. A
*point* has one cell of each axis, and stands for all rows with such values. A claim about two rows
is about one point too: each axis on which they may differ gets a *twin* for the second row.

A *box* has a set of cells of each axis. The *parts* of a derived column are the columns in its
formula.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive.variables import Limits, as_list
from contrastive_trees.arrays import Array
from contrastive_trees.audits.matching import challenger_names
from contrastive_trees.ensemble.boxes import Point, Region, Sides
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.trees import Trees, branches_of
from contrastive_trees.features.assumptions import on_changes, on_other_rows
from contrastive_trees.features.axis import Axis, grid_of
from contrastive_trees.features.derived import Derived
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.wording import nearest_value
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.limits import CheckedLimits
from contrastive_trees.translation.joining import JointAxes, names_of, trees_on
from contrastive_trees.translation.scoring import Outcome, Scoring
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank

Values = dict[Any, Any]
"""A row by the names of its columns, which two models can share."""
Where = str | Collection[str] | None
"""A rule that each audited row must meet, or several."""


class View(NamedTuple):
    """One model, with its trees on the cells of a space."""

    translation: Translation
    scoring: Scoring
    derived: Sequence[Derived]
    axis_of: dict[int, int]
    """For each of the model's columns that has one, its axis in the space."""
    names: list[Any]
    """What each of the model's columns is called in a row of the space."""

    def row(self, values: Values) -> Row:
        """Returns the values that this model takes, in its own order."""
        return [values[name] for name in self.names]

    def predict(self, rows: Iterable[Values], is_whole_pipeline: bool = False) -> Prediction:
        """Returns the model's own prediction for the rows.

        With `is_whole_pipeline`, the columns that the pipeline adds are computed again.
        """
        return self.translation.predict(list(map(self.row, rows)), is_whole_pipeline)


class Space:
    """The rows that meet `where`, as points, for one model or for two.

    `axes`, `names` and `grid` describe the points, `region` holds those that are audited, and
    `views` has each model on them.
    """

    def __init__(
        self, builders: Sequence[QuestionBuilder], where: Where, asked: Sequence[Feature] = ()
    ) -> None:
        """The `asked` features of the first model get axes, even if no tree tests them."""
        self.builders, self.where = builders, as_list(where or ())
        first = builders[0]
        derived_columns = [derived.column for derived in first.derived]
        limits = CheckedLimits(Limits(rules=self.where), first.names, first.schema, derived_columns)
        self.rules = limits.rules
        """The rules of `where` that compare columns with values."""
        self.inequalities = limits.inequalities
        """The rules of `where` that compare columns, and so cannot be said in cells."""
        cuts = dict.fromkeys(asked, ()) | limits.cuts(first.features, None)
        compared = [column for rule in self.inequalities for column in rule.columns]
        self.clashes = self._lay_out(_with_parts(first, cuts, compared))
        """The boxes in which the axes of two models contradict each other."""
        self.rule_axes = list(map(_with_codes_as_numbers, self.views[0].translation.axes))
        """The first model's axes, as the `rules` read them."""
        forbidden = [*limits.forbidden(self.rule_axes), *self.clashes]
        self.region = _region_without(self.axes, forbidden)
        self.twins: dict[int, int] = {}
        """For a pair of rows, the second row's axis beside each one on which they may differ."""
        self._divisors = {
            view.names[column]
            for view in self.views
            for derived in view.derived
            for column in derived.divisor_columns
        }
        self.usual = self._usual_row()
        """A row that the models take. It gives a value to each column that has no axis."""
        self._refuse_unknown_fillers()

    def _lay_out(self, first: Translation) -> list[Sides]:
        """Sets the axes and the views. Returns the boxes in which two models' axes clash."""
        first_names = first.schema.names
        if len(self.builders) == 1:
            self.axes, self.grid = first.axes, first.grid
            self.names = [names_of(axis.feature, first_names) for axis in self.axes]
            self.views = [self._view(0, first, first.scoring.trees, first_names)]
            return []
        second = _with_parts(self.builders[1], {}, ())
        second_names = challenger_names(*self.builders)
        joint = JointAxes(first, second, second_names)
        self.axes, self.names, self.grid = joint.axes, joint.names, grid_of(joint.axes)
        first = joint.first
        unmoved = np.arange(len(first.grid)), np.arange(first.grid.size)
        first_trees = first.scoring.trees.moved(self.grid, *unmoved)
        second_trees = trees_on(second.scoring.trees, self.grid, joint.placements)
        self.views = [
            self._view(0, first, first_trees, first_names),
            self._view(1, second, second_trees, second_names),
        ]
        return joint.forbidden

    def _view(self, model: int, translation: Translation, trees: Trees, names: list[Any]) -> View:
        """Returns one of the models, with its columns matched by name to the axes."""
        # Where two axes have a column, the first one counts.
        axes = reversed(list(enumerate(self.names)))
        by_name = {name: axis for axis, axis_names in axes for name in axis_names}
        axis_of = {column: by_name[name] for column, name in enumerate(names) if name in by_name}
        scoring = translation.scoring.on(trees)
        return View(translation, scoring, self.builders[model].derived, axis_of, names)

    def _usual_row(self) -> Values:
        """Returns a row that the models take, with no 0 in a divisor."""
        usual: Values = {}
        for view in reversed(self.views):
            row = view.translation.schema.any_row(view.translation.features)
            for name, value in zip(view.names, row, strict=True):
                if type(value) is not Blank or name not in usual:
                    usual[name] = value
        return usual | {name: usual[name] or 1 for name in self._divisors}

    def formulas(self) -> Iterator[tuple[View, Derived]]:
        """Yields each derived column that has an axis, with the model that it belongs to."""
        return (
            (view, derived)
            for view in self.views
            for derived in view.derived
            if derived.column in view.axis_of
        )

    def _refuse_unknown_fillers(self) -> None:
        """Raises if a part may be missing, and it is not known what a step then computes."""
        for view, derived in self.formulas():
            parts = (view.axis_of[column] for column in derived.expression.columns)
            may_lack_a_part = any(self.region.box[part] & self.axes[part].missing for part in parts)
            if derived.is_added and derived.filler is None and may_lack_a_part:
                raise derived.unknown_where_missing()

    @property
    def assumptions(self) -> list[str]:
        """Everything but `where` that narrows the rows, in words."""
        assumptions = []
        for builder, view in zip(self.builders, self.views, strict=True):
            # A part of a formula has an axis even if no tree tests it, and so may `where`.
            features = [axis.feature for axis in view.translation.axes]
            assumptions += on_changes(builder.features, features)
            assumptions += [
                derived.assumption for derived in builder.derived if not derived.is_declared
            ]
            assumptions += on_other_rows(features)
        return list(dict.fromkeys([*assumptions, *self._divisor_assumptions]))

    @property
    def _divisor_assumptions(self) -> list[str]:
        """What is taken for granted of each divisor of a formula, in words."""
        assumptions = []
        for view, derived in self.formulas():
            for column in derived.divisor_columns:
                feature = self.axes[view.axis_of[column]].feature
                sign = "positive" if feature.median >= 0 else "negative"
                assumptions.append(f"{feature.name} is {sign}, as {derived.name} divides by it")
            if any(
                divisor.operation and divisor.columns for divisor in derived.expression.divisors
            ):
                assumptions.append(f"the divisor of {derived.name} is not 0")
        return list(dict.fromkeys(assumptions))

    @property
    def has_one_model(self) -> bool:
        """Whether both models have the same leaves on the same cells, and add them up alike."""
        return _fingerprint(self.views[0]) == _fingerprint(self.views[-1])

    def no_row(self) -> InputError:
        """Returns the error for a space that turns out to be empty."""
        rules = " and ".join(map(repr, self.where)) or "both models"
        return InputError("; ".join([f"no row can meet {rules}", *self._divisor_assumptions]))

    def doubled(self, axes: Sequence[int]) -> "Space":
        """Returns the space of two rows that differ only on these axes.

        A derived column differs too if one of its parts does.
        """
        following = [
            view.axis_of[derived.column]
            for view, derived in self.formulas()
            if any(view.axis_of[column] in axes for column in derived.expression.columns)
        ]
        pair = copy(self)
        pair.twins = {axis: twin for twin, axis in enumerate([*axes, *following], len(self.axes))}
        pair.axes = [*self.axes, *(self.axes[axis] for axis in pair.twins)]
        pair.names = [*self.names, *(self.names[axis] for axis in pair.twins)]
        pair.grid = grid_of(pair.axes)
        box, forbidden = self.region
        forbidden_for_second = [
            {pair.twins.get(axis, axis): cells for axis, cells in sides.items()}
            for sides in forbidden
            if pair.twins.keys() & sides
        ]
        pair_box = [*box, *(box[axis] for axis in pair.twins)]
        pair.region = Region(pair_box, (*forbidden, *forbidden_for_second))
        return pair

    @property
    def places(self) -> list[list[int]]:
        """For each row of a point, the place in the point of its cell on each axis."""
        first = list(range(len(self.axes) - len(self.twins)))
        return [first, [self.twins.get(axis, axis) for axis in first]] if self.twins else [first]

    def trees_of(self, view: View, row: int) -> Trees:
        """Returns a model's trees as they test the first row of a point, or the second."""
        trees, places = view.scoring.trees, np.array(self.places[row])
        if trees.grid is self.grid:
            return trees
        shifts = np.repeat(self.grid.offsets[places] - trees.grid.offsets[:-1], trees.grid.sizes)
        return trees.moved(self.grid, places, np.arange(trees.grid.size) + shifts)

    def target(self, outcome: Outcome, model: int = 0, row: int = 0) -> Target:
        """Returns the points at which one of the models gives an outcome to one of the rows."""
        view = self.views[model]
        scoring = view.scoring.on(self.trees_of(view, row))
        return scoring.target(outcome, partial(self._settle, outcome, view, row))

    def _settle(self, outcome: Outcome, view: View, row: int, points: Sequence[Point]) -> Array:
        """Returns where `predict` gives the outcome, for points that rounding leaves in doubt."""
        rows = (self.rows_at(point, self.usual)[row] for point in points)
        return outcome.holds_in(view.predict(rows))

    def rows_at(self, point: Point, near: Values) -> list[Values]:
        """Returns the row, or the two, with values in the point's cells that are nearest to `near`.

        A derived column is in its cell, but does not yet follow its parts.
        """
        rows = []
        for places in self.places:
            values = dict(near)
            # Where two models' axes share a column, the number is set last, within the category.
            for place in sorted(places, key=lambda place: bool(self.axes[place].ordered)):
                axis, names, cell = self.axes[place], self.names[place], point[place]
                if cell < axis.ordered:
                    values[names[0]] = self._number_in(place, cell, values[names[0]])
                else:
                    values |= zip(names, axis.feature.spread(axis.sample(cell)), strict=True)
            rows.append(values)
        return rows

    def _number_in(self, index: int, cell: int, near: Any) -> Any:
        """Returns a number in an ordered cell. It avoids 0 for a divisor, on which a step fails."""
        axis = self.axes[index]
        number = nearest_value(axis, 1 << cell, near)
        if number == 0 and self.names[index][0] in self._divisors:
            return nearest_value(axis, 1 << cell, 1) or nearest_value(axis, 1 << cell, -1)
        return number


def _with_codes_as_numbers(axis: Axis) -> Axis:
    """Returns the axis with its codes for missing values, such as -999, as plain numbers.

    A claim about `risk <= 10` must cover every row that shows such a number, code or not.
    """
    if not axis.ordered:
        return axis
    return replace(axis, feature=replace(axis.feature, markers=(), masked=()))


def _region_without(axes: Sequence[Axis], forbidden: Sequence[Sides]) -> Region:
    """Returns all points outside these boxes. A box on one axis just takes cells from that."""
    box = [axis.everything & ~axis.undefined for axis in axes]
    for sides in forbidden:
        if len(sides) < 2:
            axis, cells = next(iter(sides.items()), (0, box[0]))
            box[axis] &= ~cells
    return Region(box, tuple(sides for sides in forbidden if len(sides) > 1))


def _fingerprint(view: View) -> tuple[Any, ...]:
    """Returns all that decides a model's predictions, as a value that can be compared."""
    scoring, model = view.scoring, view.translation.model
    leaves = scoring.values.tobytes(), scoring.base.tobytes(), branches_of(scoring.trees)
    # Fitted curves are not compared, so such a model equals only itself.
    identity = id(model.fitted) if model.calibration or model.family.member_links else None
    return type(model.family), leaves, model.link, model.threshold, model.cutoff, identity


def _with_parts(
    builder: QuestionBuilder, cuts: dict[Feature, tuple[float, ...]], compared: Collection[int]
) -> Translation:
    """Returns the model with these cuts, and with an axis for every column that matters.

    Those are the `compared` ones, and the parts of each derived column that has an axis.
    """
    translation = builder.plain.translation
    tested = {axis.feature.columns[0] for axis in translation.axes}
    needed = {*tested, *compared, *(feature.columns[0] for feature in cuts)}
    for derived in builder.derived:
        if derived.column in needed:
            needed.update(derived.expression.columns)
    untested = [feature for feature in builder.features if feature.columns[0] in needed - tested]
    cuts = dict.fromkeys(untested, ()) | cuts
    return translation.refined(cuts) if cuts else translation
