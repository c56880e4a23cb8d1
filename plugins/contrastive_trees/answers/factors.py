"""Factors, or reason codes: how far each feature alone can move the score toward the foil.

The *foil* is the outcome that the row did not get. A feature's *gain* is the greatest move of the
model's own score that changing only this feature gives, within the limits.

An *axis* is a feature that the model tests, and its *cells* are the intervals or categories that
the model tells apart. A *derived column* follows from others, its *parts*, by a formula.
"""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from contrastive import BackendError, InputError, Kind, deadline_after
from contrastive.variables import as_list
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point, Region, is_in, members, moved
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.request import Request
from contrastive_trees.recheck.change import ChangeCheck
from contrastive_trees.recheck.proof import confirm_no_way
from contrastive_trees.recheck.region import permitted_region
from contrastive_trees.recourse.action_set import ActionSet
from contrastive_trees.recourse.search import RecourseSearch
from contrastive_trees.search.maximum import Candidate, Maximum, repeating
from contrastive_trees.translation.scoring import Outcome

Groups = Mapping[str, Collection[str]]
"""For each group of features that counts as one factor, their names."""
USUAL_COUNT = 4
"""How many factors a notice lists."""


class Factor(NamedTuple):
    """A feature or a group, with what changing it alone can do."""

    name: str
    gain: float
    """The most that the score can move toward the foil, if only this changes."""
    suffices: bool
    """Whether changing it alone can give the foil."""
    proved: bool
    """False if the time ran out, so that the gain may be greater."""
    frozen: bool
    """Whether the limits hold it still. Its gain is then what it would be if they did not."""


class _Gain(NamedTuple):
    """The fields of a `Factor` that a search works out."""

    gain: float = 0.0
    suffices: bool = False
    proved: bool = True


def factors_of(
    builder: QuestionBuilder, request: Request, row: Any, groups: Groups
) -> list[Factor]:
    """Returns all factors of a row that have a gain, the greatest first."""
    request = Request(
        foil=request.foil,
        score=request.score,
        limits=request.limits,
        kind=Kind.DIFFERENCE,
        time_limit=request.time_limit,
    )
    is_frozen = builder.plan(request, has_row=True).permissions.is_frozen
    thawed = replace(request.limits, frozen=(), only=None) if request.limits else request.limits
    plan = builder.plan(replace(request, limits=thawed), has_row=True)
    builder.prepare(plan)
    question = builder.question(plan, row)
    question.clock.deadline = deadline_after(request.time_limit)
    axes_by_name, gains = _axes_by_factor(question, groups), _Gains(question)
    tabulated = gains.by_cells([axes[0] for axes in axes_by_name.values() if len(axes) == 1])
    factors = []
    for name, axes in axes_by_name.items():
        gain = tabulated.get(axes[0]) or gains.by_search(axes)
        frozen = any(is_frozen(question.translation.axes[axis].feature) for axis in axes)
        if gain.gain > 0 or not gain.proved:
            factors.append(Factor(name, *gain, frozen))
    return sorted(factors, key=lambda factor: -factor.gain)


def _axes_by_factor(question: Question, groups: Groups) -> dict[str, list[int]]:
    """Returns the axes of each group, and of each feature that is in none.

    A derived column is no factor. In a group, it stands for those of its parts that no group names.
    """
    names = question.plan.names
    parts_of = {derived.column: derived.expression.columns for derived in question.plan.derived}
    members_of = [(group, name) for group, listed in groups.items() for name in as_list(listed)]
    group_of: dict[int, str] = {}
    for group, name in members_of:
        for column in names.whole_feature(name).columns:
            if column not in parts_of and group_of.setdefault(column, group) != group:
                raise InputError(f"{name!r} is in both {group_of[column]!r} and {group!r}")
    for group, name in members_of:
        for column in names.columns(name):
            group_of = dict.fromkeys(parts_of.get(column, ()), group) | group_of
    for group in groups:
        if group not in group_of.values():
            raise InputError(f"the group {group!r} has no column that can change on its own")
    axes_by_name: dict[str, list[int]] = {}
    for index, axis in enumerate(question.translation.axes):
        column, name = axis.feature.columns[0], axis.feature.name
        if column not in parts_of:
            if column not in group_of and name in groups:
                raise InputError(f"the group {name!r} is named like another column")
            axes_by_name.setdefault(group_of.get(column, name), []).append(index)
    return axes_by_name


def _single_moves(region: Region, point: Point, axis: int) -> list[int]:
    """Returns the cells of one axis that a point may move to, as far as that axis and rules go."""
    return [
        cell
        for cell in members(region.box[axis] & ~(1 << point[axis]))
        if not any(is_in(moved(point, axis, cell), sides) for sides in region.forbidden)
    ]


class _Gains:
    """Works out the gains for one row.

    Every score comes from the model's own `predict`, on a row whose limits `recheck` has confirmed.
    """

    def __init__(self, question: Question) -> None:
        self._question, self._translation = question, question.translation
        self._actions = ActionSet(question, question.clock)
        score = float(self._translation.predict(question.rows).scores[0, question.scored])
        if question.plan.ends:
            must_rise = score < question.plan.ends[0]
        else:
            must_rise = question.foil.label == self._translation.model.classes[question.scored]
        self._sign = 1 if must_rise else -1
        self._start = self._sign * score

    def _signed_scores(self, prediction: Prediction) -> Array:
        """Returns the scores, negated if the foil lies below, so that more is always better."""
        return np.asarray(self._sign * prediction.scores[:, self._question.scored], float)

    def by_cells(self, axes: list[int]) -> dict[int, _Gain]:
        """Returns the gain of each axis, from one call of `predict` with a row for each cell.

        The part of a derived column is left out, since its cell does not settle the score.
        """
        actions = self._actions
        region = permitted_region(self._question)
        gains = {index: _Gain() for index in axes if index not in actions.part_intervals}
        moved_axes, rows = [], []
        for index in gains:
            axis = actions.axes[index]
            cells = _single_moves(actions.allowed, actions.point, index)
            if cells != _single_moves(region, actions.point, index):
                raise BackendError(f"the search misread the limits on {axis.feature.name!r}")
            for cell in cells:
                moved_axes.append(index)
                rows.append(list(actions.row))
                axis.feature.write(axis.sample(cell), rows[-1])
        if rows:
            prediction = self._translation.predict(rows)
            rises = self._signed_scores(prediction) - self._start
            has_foil = self._question.foil.outcome.holds_in(prediction)
            for index in set(moved_axes):
                is_moved = np.equal(moved_axes, index)
                gains[index] = _Gain(float(rises[is_moved].max()), bool(has_foil[is_moved].any()))
        return gains

    def by_search(self, axes: list[int]) -> _Gain:
        """Returns the gain of moving these axes together, with derived columns following."""
        question, model = self._question, self._translation.model
        box = [1 << cell for cell in self._actions.point]
        for axis in (*axes, *self._actions.derived):
            box[axis] = self._actions.allowed.box[axis]
        allowed = Region(box, self._actions.allowed.forbidden)
        actions = ActionSet(replace(question, allowed=allowed), question.clock)

        check = ChangeCheck(question, question.clock)

        def row_with(outcome: Outcome) -> Row | None:
            search = RecourseSearch(actions, self._translation.target(outcome), "boxes")
            change = search.run(is_any_enough=True)
            if change is None:
                return None
            breaches = [
                *check.limit_breaches(change.row, axes),
                *check.formula_breaches(change.row),
            ]
            if breaches:
                raise BackendError(f"the search gave an invalid change: {breaches[0]}")
            return change.row

        def find_above(level: float) -> Candidate[Row] | None:
            no_better = (-math.inf, level) if self._sign > 0 else (-level, math.inf)
            row = row_with(~Outcome(question.scored, no_better))
            if row is None:
                return None
            return Candidate(float(self._signed_scores(self._translation.predict([row]))[0]), row)

        is_probability = model.classes and not model.family.has_raw_scores
        best = Maximum[Row](self._start, bound=max(self._sign, 0) if is_probability else math.inf)
        suffices = False
        with suppress(TimeoutError):
            row = row_with(question.foil.outcome)
            if row is None:
                confirm_no_way(question, question.clock, only=axes)
            elif not question.foil.outcome.holds_in(self._translation.predict([row]))[0]:
                raise BackendError(
                    "the model's own predict does not confirm that a factor suffices"
                )
            suffices = row is not None
            best.improve(repeating(find_above))
        return _Gain(best.value - self._start, suffices, proved=best.value >= best.bound)
