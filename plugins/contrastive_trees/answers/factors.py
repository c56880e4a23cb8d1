"""The reason codes of a notice: how far each feature alone can move the score toward the foil."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError, Kind, deadline_after
from contrastive.variables import as_list
from contrastive_trees.answers.advising import search_for
from contrastive_trees.ensemble.boxes import Region, is_in, members, moved
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.request import Request
from contrastive_trees.recourse.action_set import ActionSet
from contrastive_trees.recourse.search import RecourseSearch
from contrastive_trees.translation.scoring import Outcome

Groups = Mapping[str, Collection[str]]
USUAL_COUNT = 4


class Factor(NamedTuple):
    name: str
    gain: float
    """The most that the score can move toward the foil, if only this changes."""
    suffices: bool
    """Whether changing it alone can give the foil."""
    proved: bool
    """False if the time ran out, so that the gain may be greater."""
    frozen: bool
    """Whether the limits hold it still. Its gain is then what it would be if they did not."""


def factors_of(
    builder: QuestionBuilder, request: Request, row: Any, groups: Groups
) -> list[Factor]:
    """All that have a gain, the greatest first."""
    request = Request(
        foil=request.foil,
        score=request.score,
        limits=request.limits,
        kind=Kind.DIFFERENCE,
        time_limit=request.time_limit,
    )
    held = builder.plan(request, has_row=True)
    limits = request.limits and replace(request.limits, frozen=(), only=None)
    builder.prepare(plan := builder.plan(replace(request, limits=limits), has_row=True))
    question = builder.question(plan, row)
    question.clock.deadline = deadline_after(request.time_limit)
    gains, axes = _Gains(question), question.translation.axes
    units = dict(_units(question, groups))
    gains.prepare([places[0] for places in units.values() if len(places) == 1])
    factors = [
        Factor(name, *gains.of(own), any(held.permissions.is_frozen(axes[n].feature) for n in own))
        for name, own in units.items()
    ]
    return sorted(
        (each for each in factors if each.gain > 0 or not each.proved), key=lambda each: -each.gain
    )


def _units(question: Question, groups: Groups) -> Iterator[tuple[str, list[int]]]:
    """The axes of each group, and of each feature that is in none."""
    plan, owners = question.plan, dict[int, str]()
    parts = {each.column: each.expression.columns for each in plan.derived}
    for group, names in groups.items():
        for name in as_list(names):
            for column in plan.names.whole_feature(name).columns:
                if column not in parts and owners.setdefault(column, group) != group:
                    raise InputError(f"{name!r} is in both {owners[column]!r} and {group!r}")
    for group, names in groups.items():  # A derived column stands for the parts that are left.
        for column in (c for name in as_list(names) for c in plan.names.columns(name)):
            owners = dict.fromkeys(parts.get(column, ()), group) | owners
        if group not in owners.values():
            raise InputError(f"the group {group!r} has no column that can change on its own")
    units: dict[str, list[int]] = {}
    for index, axis in enumerate(question.translation.axes):
        if (column := axis.feature.columns[0]) not in parts:
            if column not in owners and axis.feature.name in groups:
                raise InputError(f"the group {axis.feature.name!r} is named like another column")
            units.setdefault(owners.get(column, axis.feature.name), []).append(index)
    yield from units.items()


class _Gains:
    """Every score is the model's own."""

    def __init__(self, question: Question) -> None:
        self._question, self._actions = question, ActionSet(question, question.clock)
        self._translation, self._foil = question.translation, question.foil.outcome
        score = float(self._translation.predict(question.rows).scores[0, question.scored])
        if ends := question.plan.ends:
            self._sign = 1 if score < ends[0] else -1
        else:
            self._sign = 1 if question.foil.label == self._classes[question.scored] else -1
        self._start = self._sign * score
        self._known: dict[int, tuple[float, bool]] = {}

    @property
    def _classes(self) -> Any:
        return self._translation.model.classes

    def _scores(self, found: Prediction) -> Any:
        return self._sign * found.scores[:, self._question.scored].astype(float)

    def prepare(self, alone: list[int]) -> None:
        """Ask about each cell of these axes, in one call. A part's cells do not settle it."""
        actions, alone = self._actions, [n for n in alone if n not in self._actions.spans]
        box, forbidden = actions.allowed
        owners, rows = [], []
        for index in alone:
            axis = actions.axes[index]
            for cell in members(box[index] & ~(1 << actions.point[index])):
                if not any(is_in(moved(actions.point, index, cell), x) for x in forbidden):
                    owners.append(index)
                    rows.append(list(actions.row))
                    axis.feature.write(axis.sample(cell), rows[-1])
        self._known = dict.fromkeys(alone, (0.0, False))
        if rows:
            found, places = self._translation.predict(rows), np.array(owners)
            gains, is_foil = self._scores(found) - self._start, self._foil.holds_in(found)
            for index in set(owners):
                own = places == index
                self._known[index] = float(gains[own].max()), bool(is_foil[own].any())

    def of(self, axes: list[int]) -> tuple[float, bool, bool]:
        """The score to beat is raised in growing strides, until nothing beats the best."""
        if not axes[1:] and axes[0] in self._known:
            return *self._known[axes[0]], True
        actions, question = self._actions, self._question
        box = [
            cells if n in axes or n in actions.followers else 1 << actions.point[n]
            for n, cells in enumerate(actions.allowed.box)
        ]
        within = replace(question, allowed=Region(box, actions.allowed.forbidden))
        actions, best, stride = ActionSet(within, question.clock), self._start, 0.0
        has_ends = self._classes and not self._translation.model.family.has_raw_scores
        top = max(self._sign, 0) if has_ends else math.inf
        suffices = False
        with suppress(TimeoutError):
            suffices = bool(_way(actions, self._foil))
            while best < top:
                level = self._sign * (best + stride)
                worse = (-math.inf, level) if self._sign > 0 else (level, math.inf)
                row = best + stride < top and _way(actions, ~Outcome(question.scored, worse))
                if row:
                    score = float(self._scores(self._translation.predict([row]))[0])
                    best, stride = score, 2 * (score - best)
                elif not stride:
                    break
                else:
                    stride = 0
            return best - self._start, suffices, True
        return best - self._start, suffices, False


def _way(actions: ActionSet, outcome: Outcome) -> Row | None:
    target = actions.translation.target(outcome)
    narrowing = RecourseSearch(actions, target, search_for("boxes", target, actions.clock))
    narrowing.run(is_any_enough=True)
    return narrowing.best and narrowing.best.row
