"""All rows that an audit speaks of, as cells: of one model or two, and of one row or a pair."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive.variables import Limits, as_list
from contrastive_trees.arrays import Array
from contrastive_trees.audits.joining import Joined
from contrastive_trees.audits.matching import challenger_names
from contrastive_trees.ensemble.boxes import Point, Region, Sides
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.trees import Trees, branches_of
from contrastive_trees.features.assumptions import on_changes, on_other_rows
from contrastive_trees.features.axis import grid_of
from contrastive_trees.features.derived import Derived
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.wording import nearest_value
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.limits import CheckedLimits
from contrastive_trees.translation.scoring import Outcome, Scoring
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank, number_type

Values = dict[Any, Any]
"""A row by the names of its columns, which two models share."""
Where = str | Collection[str] | None


class View(NamedTuple):
    """One model, on the cells of a space."""

    translation: Translation
    scoring: Scoring
    derived: Sequence[Derived]
    axis_of: dict[int, int]
    """By the model's column."""
    names: list[Any]
    """What each of its columns is called in a row of the space."""

    def row(self, values: Values) -> Row:
        return [values[name] for name in self.names]

    def predict(self, rows: Iterable[Values], is_whole_pipeline: bool = False) -> Prediction:
        return self.translation.predict(list(map(self.row, rows)), is_whole_pipeline)


class Space:
    def __init__(
        self, builders: Sequence[QuestionBuilder], where: Where, asked: Sequence[Feature] = ()
    ) -> None:
        """The `asked` features of the first model get axes, even if no tree tests them."""
        self.builders = builders
        first, self.where = builders[0], as_list(where or ())
        following = [each.column for each in first.derived]
        limits = CheckedLimits(Limits(rules=self.where), first.names, first.schema, following)
        self.inequalities = limits.inequalities
        cuts = dict.fromkeys(asked, ()) | limits.cuts(first.features, None)
        compared = [column for rule in self.inequalities for column in rule.columns]
        others = [_with_parts(each, {}, ()) for each in builders[1:]]
        names = [first.schema.names, *(challenger_names(first, other) for other in builders[1:])]
        joined = Joined(_with_parts(first, cuts, compared), others, names[-1])
        self.axes, self.names = joined.axes, joined.names
        self.grid = grid_of(self.axes) if others else joined.first.grid
        places = {name: n for n, names in reversed(list(enumerate(self.names))) for name in names}
        self.views = [
            View(
                own,
                own.scoring.on(trees),
                builder.derived,
                {c: places[name] for c, name in enumerate(own_names) if name in places},
                own_names,
            )
            for builder, (own, trees), own_names in zip(
                builders, joined.on(self.grid), names, strict=True
            )
        ]
        self.used_names = {*places, *(name for view in self.views for name in _used_names(view))}
        """The columns that a model or `where` looks at."""
        box, wider = [axis.everything & ~axis.undefined for axis in self.axes], []
        # A claim about `risk <= 10` must cover every row that shows such a number, code or not.
        literal = [
            replace(axis, feature=replace(axis.feature, markers=(), masked=()))
            if axis.ordered
            else axis
            for axis in joined.first.axes
        ]
        for sides in (*limits.forbidden(literal), *joined.forbidden):
            if len(sides) > 1:
                wider.append(sides)
            else:
                ((index, cells),) = sides.items() or [(0, -1)]
                box[index] &= ~cells
        self.region = Region(box, tuple(wider))
        self.twins: dict[int, int] = {}
        """For a pair, the axis of the second row beside each one on which the rows may differ."""
        self.usual: Values = {}
        """Values that the models take, for the columns that have no axis."""
        for view in reversed(self.views):
            row = view.translation.schema.any_row(view.translation.features)
            for name, value in zip(view.names, row, strict=True):
                if name not in self.used_names:
                    self.usual[name] = Blank.NAN
                elif type(value) is not Blank or name not in self.usual:
                    self.usual[name] = value
        self._divisors = {
            view.names[column]
            for view in self.views
            for derived in view.derived
            for column in derived.divisor_columns
        }
        self.usual |= {name: self.usual[name] or 1 for name in self._divisors}
        self._refuse_unknown_fillers()
        if next(self.region.points(), None) is None:
            raise self.no_row()

    def _refuse_unknown_fillers(self) -> None:
        for view in self.views:
            for derived in view.derived:
                if derived.is_added and derived.filler is None and derived.column in view.axis_of:
                    parts = (view.axis_of[column] for column in derived.expression.columns)
                    if any(self.region.box[axis] & self.axes[axis].missing for axis in parts):
                        raise derived.unknown_where_missing()

    @property
    def assumptions(self) -> list[str]:
        """Everything but `where` that narrows its rows."""
        assumptions = []
        for builder, view in zip(self.builders, self.views, strict=True):
            # A part of a formula has an axis even if no tree tests it, and so may `where`.
            features = [axis.feature for axis in view.translation.axes]
            inferred = [derived for derived in builder.derived if not derived.is_declared]
            assumptions += on_changes(builder.features, features)
            assumptions += [derived.assumption for derived in inferred]
            assumptions += on_other_rows(features)
        return list(dict.fromkeys([*assumptions, *self._divisor_assumptions]))

    @property
    def _divisor_assumptions(self) -> list[str]:
        """That each column that a formula divides by stays on the data's side of 0."""
        assumptions = []
        for view in self.views:
            for derived in view.derived:
                for column in derived.divisor_columns if derived.column in view.axis_of else ():
                    feature = self.axes[view.axis_of[column]].feature
                    sign = "positive" if feature.median >= 0 else "negative"
                    assumptions.append(f"{feature.name} is {sign}, as {derived.name} divides by it")
        return list(dict.fromkeys(assumptions))

    @property
    def has_one_model(self) -> bool:
        """Whether both have the same leaves on the same cells, and add them up in the same way."""

        def essence(view: View) -> tuple[Any, ...]:
            scoring, model = view.scoring, view.translation.model
            numbers = scoring.values.tobytes(), scoring.base.tobytes(), model.link, model.threshold
            wrapped = (
                model.cutoff,
                bool(model.calibration or model.family.bends) and id(model.fitted),
            )
            return type(model.family), *numbers, *wrapped, branches_of(scoring.trees)

        return essence(self.views[0]) == essence(self.views[-1])

    def no_row(self) -> InputError:
        rules = " and ".join(map(repr, self.where)) or "both models"
        assumed = "".join(f"; {assumption}" for assumption in self._divisor_assumptions)
        return InputError(f"no row can meet {rules}{assumed}")

    def doubled(self, axes: Sequence[int]) -> "Space":
        """That of two rows, which differ only on these axes and the derived ones that follow."""
        view, pair = self.views[0], copy(self)
        following = [
            view.axis_of[each.column]
            for each in view.derived
            if each.column in view.axis_of
            and any(view.axis_of[column] in axes for column in each.expression.columns)
        ]
        pair.twins = {x: n for n, x in enumerate([*axes, *following], start=len(self.axes))}
        pair.axes = [*self.axes, *(self.axes[each] for each in pair.twins)]
        pair.names = [*self.names, *(self.names[each] for each in pair.twins)]
        box, forbidden = self.region
        again = [pair.second(sides) for sides in forbidden if pair.twins.keys() & sides]
        pair.grid = grid_of(pair.axes)
        pair.region = Region([*box, *(box[each] for each in pair.twins)], (*forbidden, *again))
        return pair

    def second(self, sides: Sides) -> Sides:
        return {self.twins.get(axis, axis): cells for axis, cells in sides.items()}

    @property
    def places(self) -> list[list[int]]:
        """For each row, where a point has its cell on each axis."""
        own = range(len(self.axes) - len(self.twins))
        return [list(own), [self.twins.get(n, n) for n in own]][: 1 + bool(self.twins)]

    def trees_of(self, view: View, row: int) -> Trees:
        trees, places = view.scoring.trees, np.array(self.places[row])
        if trees.grid is self.grid:
            return trees
        shifts = np.repeat(self.grid.offsets[places] - trees.grid.offsets[:-1], trees.grid.sizes)
        return trees.moved(self.grid, places, np.arange(trees.grid.size) + shifts)

    def target(self, outcome: Outcome, model: int = 0, row: int = 0) -> Target:
        """That one of the models gives an outcome to one of the rows."""
        view = self.views[model]
        scoring = view.scoring.on(self.trees_of(view, row))
        return scoring.target(outcome, partial(self._settle, outcome, view, row))

    def _settle(self, outcome: Outcome, view: View, row: int, points: Sequence[Point]) -> Array:
        return outcome.holds_in(view.predict(self.rows_at(x, self.usual)[row] for x in points))

    def rows_at(self, point: Point, near: Values) -> list[Values]:
        """In its cells, and near a row. Derived columns do not follow yet."""
        rows = []
        for places in self.places:
            rows.append(values := dict(near))
            for place in sorted(places, key=lambda n: bool(self.axes[n].ordered)):
                axis, names, cell = self.axes[place], self.names[place], point[place]
                if cell < axis.ordered:
                    values[names[0]] = self._value_in(place, cell, values[names[0]])
                else:
                    values |= zip(names, axis.feature.spread(axis.sample(cell)), strict=True)
        return rows

    def _value_in(self, index: int, cell: int, near: Any) -> Any:
        """A number in an ordered cell. A pipeline may fail on a divisor of 0, so it avoids that."""
        axis = self.axes[index]
        value = nearest_value(axis, 1 << cell, near)
        if value == 0 and self.names[index][0] in self._divisors:
            return nearest_value(axis, 1 << cell, 1) or nearest_value(axis, 1 << cell, -1)
        return value


def _used_names(view: View) -> Iterator[Any]:
    """All columns but those that are dropped, at once or as text that no step has read."""
    schema, model = view.translation.schema, view.translation.model
    reaching = {*model.sources, *model.categories}
    for column, name in enumerate(view.names):
        holds_numbers = number_type(schema.layout.dtypes[column]).kind != "O"
        if column not in model.dropped and (holds_numbers or column in reaching):
            yield name


def _with_parts(
    builder: QuestionBuilder, cuts: dict[Feature, tuple[float, ...]], compared: Collection[int]
) -> Translation:
    """With these cuts, and with an axis for each part of a derived column that has one."""
    plain = builder.plain.translation
    used = {x.columns[0] for x in (*cuts, *(axis.feature for axis in plain.axes))} | {*compared}
    used |= {c for each in builder.derived if each.column in used for c in each.expression.columns}
    tested = {axis.feature.columns for axis in plain.axes}
    more = (x for x in builder.features if x.columns[0] in used and x.columns not in tested)
    return plain.refined(cuts) if (cuts := dict.fromkeys(more, ()) | cuts) else plain
