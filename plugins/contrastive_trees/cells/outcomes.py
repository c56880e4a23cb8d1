"""What a row may get from a model, and the same as conditions on the sums over its trees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.cells.recent import keeping
from contrastive_trees.models.family import Array
from contrastive_trees.models.model import Model, Prediction

LINEAR, ALL_SOFTLY, ANY_SOFTLY = range(3)
"""What must reach the level: the margin, or the soft minimum or maximum of those of its mode."""
MAYBE, CERTAIN, EXACT = range(3)
"""The rows of `Goal.levels`. Between the first two, only the model's own arithmetic can tell."""
_BOTH_LEVELS = np.array([[CERTAIN], [MAYBE]])
_EXACT_STEP = 2.0**-10
"""Sums of multiples of this are exact in any order, up to `_EXACT_TOTAL`."""
_EXACT_TOTAL = 2.0**40
_KEPT_OUTCOMES = 16


@dataclass(frozen=True)
class Outcome:
    """The row gets a class or, with `ends`, the score of that class lies between them."""

    index: int
    ends: tuple[float, float] | None = None
    is_negated: bool = False

    def __invert__(self) -> "Outcome":
        return Outcome(self.index, self.ends, not self.is_negated)

    def excludes(self, other: "Outcome") -> bool:
        are_classes = not (self.ends or other.ends or self.is_negated or other.is_negated)
        return other == ~self or (are_classes and self.index != other.index)

    def holds_in(self, prediction: Prediction) -> Array:
        if self.ends is None:
            return np.asarray((prediction.classes == self.index) != self.is_negated)
        scores = prediction.scores[:, self.index]
        with np.errstate(over="ignore"):
            return np.asarray(
                ((self.ends[0] <= scores) & (scores <= self.ends[1])) != self.is_negated
            )


class Goal(NamedTuple):
    """Margins that must all suffice. An outcome holds where one of its goals does."""

    values: Array
    """What each leaf adds to each margin."""
    base: Array
    levels: Array
    modes: Array
    weights: Array
    """How the margins follow from the sums."""

    def reached(self, margins: Array, level: Array) -> Array:
        """For rows of margins, each with the number of its level, or several rows of those."""
        slack = margins - self.levels[level]
        if not self.modes.any():
            return np.asarray((slack >= 0).all(axis=-1))
        softly = [
            sign * np.logaddexp.reduce(sign * slack[..., self.modes == mode], -1, keepdims=True)
            for mode, sign in ((ALL_SOFTLY, -1), (ANY_SOFTLY, 1))
            if mode in self.modes
        ]
        every = np.concatenate([slack[..., self.modes == LINEAR], *softly], axis=-1)
        return np.asarray((every >= 0).all(axis=-1))


_Margin = tuple[Array, tuple[float, float, float], int]


class Scoring:
    """The leaves' values, apart from where the leaves lie."""

    def __init__(self, model: Model, tree: Array, values: Array) -> None:
        family = model.family
        self.model, self.base, self.values = model, family.base, values
        self.is_one_tree = family.votes and tree[-1] == 0
        starts = np.flatnonzero(np.diff(tree, prepend=-1))
        total = (
            np.maximum.reduceat(np.abs(values).max(axis=1), starts).sum() + np.abs(self.base).max()
        )
        self.is_exact = (family.votes and total < _EXACT_TOTAL) & (values % _EXACT_STEP == 0).all(1)
        """For each leaf, whether it adds no rounding error."""
        self.is_exact &= model.link.curve is None
        if model.calibration and self.is_exact.any():
            self.is_exact &= model.calibration.keeps_order(_EXACT_STEP)
        total += bool(model.classes or model.link.curve)  # The base went through a logarithm.
        self.tolerance = float(2 * family.rounding * (len(starts) + 8) * total)
        """The most that the library's rounding can move a margin."""
        self._goals: dict[Outcome, list[Goal]] = {}
        self._having: dict[Outcome, Array] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_goals": {}}

    def outcome_of(self, index: int) -> Outcome:
        """That a row gets a class, by the model's own rule or by the user's threshold."""
        if (threshold := self.model.threshold) is None:
            return Outcome(index)
        return Outcome(1, (threshold, math.inf), is_negated=index == 0)

    @cached_property
    def of_leaves(self) -> Prediction:
        """What a single tree gives in each leaf."""
        return self.estimate(self.values)

    def leaves_having(self, outcome: Outcome) -> Array:
        """For each leaf of a single tree, whether it gives the outcome."""
        if (flags := self._having.get(outcome)) is None:
            flags = outcome.holds_in(self.of_leaves)
            self._having = keeping(self._having, outcome, flags, _KEPT_OUTCOMES)
        return flags

    @cached_property
    def occurring_classes(self) -> set[int]:
        """Those that some row may get."""
        if self.is_one_tree and self.model.threshold is None:
            return set(self.of_leaves.classes.tolist())
        return set(range(len(self.base)))

    def estimate(self, totals: Array) -> Prediction:
        """For rows of sums over the leaves: what the model gives, but for its rounding."""
        model, sums = self.model, totals + self.base
        if model.calibration:
            scores = model.calibration.scores(sums @ model.calibration.weights)
        elif self.is_one_tree and model.link.curve is None:
            scores = totals
        else:
            scores = model.link.scores(sums)
        if model.cutoff is None:
            return Prediction(model.classes_of(scores), scores)
        own, level, is_margin = model.cutoff
        measured = sums[:, own] - sums[:, 1 - own] if is_margin else scores[:, own]
        return Prediction(np.where(measured >= level, own, 1 - own), scores)

    def may_give(self, totals: Array, scores: Array) -> Array:
        """For each row, whether rounding alone can lead from these sums to these scores."""
        if calibration := self.model.calibration:
            margins = (totals + self.base) @ calibration.weights
            low, high = calibration.bounds(margins - self.tolerance, margins + self.tolerance)
            return np.asarray((low - 1e-12 <= scores[:, 1]) & (scores[:, 1] <= high + 1e-12))
        link = self.model.link
        if link.curve is None:
            slack = self.tolerance / link.divisor + link.slack(scores)
            return np.asarray((np.abs(self.estimate(totals).scores - scores) <= slack).all(axis=1))
        shift = self.tolerance * np.eye(len(self.base))[-1]
        low, high = (self.estimate(totals + each).scores[:, -1] for each in (-shift, shift))
        own, slack = scores[:, -1], link.slack(scores[:, -1])
        return np.asarray((low - slack <= own) & (own <= high + slack))

    def goals(self, outcome: Outcome) -> list[Goal]:
        if (goals := self._goals.get(outcome)) is None:
            ways = self._class_ways(outcome) if outcome.ends is None else self._score_ways(outcome)
            goals = list(map(self._goal, ways))
            self._goals = keeping(self._goals, outcome, goals, _KEPT_OUTCOMES)
        return goals

    def verdicts(self, outcome: Outcome, totals: Array, is_exact: Array) -> tuple[Array, Array]:
        """For rows of sums over the leaves: where it surely holds, and where it may."""
        if self.is_one_tree:
            holds = outcome.holds_in(self.estimate(totals))
            return holds, holds
        verdicts = np.zeros((2, len(totals)), dtype=bool)
        levels = np.where(is_exact, EXACT, _BOTH_LEVELS)
        for goal in self.goals(outcome):
            verdicts |= goal.reached(totals @ goal.weights + goal.base, levels)
        return verdicts[0], verdicts[1]

    def _goal(self, margins: list[_Margin]) -> Goal:
        weights = np.column_stack([each[0] for each in margins])
        levels = np.ascontiguousarray(np.transpose([each[1] for each in margins]))
        modes = np.array([each[2] for each in margins], dtype=np.int64)
        return Goal(self.values @ weights, self.base @ weights, levels, modes, weights)

    def _class_ways(self, outcome: Outcome) -> list[list[_Margin]]:
        """A class beats every other. Ties go to the first."""
        units, own = np.eye(len(self.base)), outcome.index
        if self.model.cutoff or self.model.calibration:
            positive, margin = self._wrapped_class()
            return [[margin if (own == positive) != outcome.is_negated else _opposite(margin)]]
        margins: list[_Margin] = [
            (units[own] - units[rival], self._levels(0, 0, _EXACT_STEP * (rival < own)), LINEAR)
            for rival in range(len(units))
            if rival != own
        ]
        return [[_opposite(each)] for each in margins] if outcome.is_negated else [margins]

    def _wrapped_class(self) -> tuple[int, _Margin]:
        """One of two classes, and the margin that says that a wrapper picks it."""
        if self.model.cutoff is None:
            return 1, next(self._beyond(1, 0.5, is_strict=True))
        own, level, is_margin = self.model.cutoff
        if not is_margin:
            return own, next(self._beyond(own, level, is_strict=False))
        units = np.eye(2)
        return own, (units[own] - units[1 - own], self._levels(level, level, level), LINEAR)

    def _score_ways(self, outcome: Outcome) -> list[list[_Margin]]:
        low, high = outcome.ends or (-math.inf, math.inf)
        reaching, passing = (
            list(self._beyond(outcome.index, end, is_strict)) if math.isfinite(end) else []
            for end, is_strict in ((low, False), (high, True))
        )
        if outcome.is_negated:
            return [way for way in (list(map(_opposite, reaching)), passing) if way]
        return [[*reaching, *map(_opposite, passing)]]

    def _beyond(self, index: int, score: float, is_strict: bool) -> Iterator[_Margin]:
        """The margins that say that a class's score reaches, or passes, this one."""
        if calibration := self.model.calibration:
            early, late = calibration.turn(index, score, is_strict)
            exactly = late
            if self.is_exact.any():
                exactly = calibration.exact_turn(index, score, is_strict, _EXACT_STEP)
            weights = calibration.direction(index) * calibration.weights
            yield weights, self._levels(early, late, exactly), LINEAR
            return
        link, units = self.model.link, np.eye(len(self.base))
        early, late = link.turn(score, is_strict)
        if not link.is_softmax or len(units) == 2:
            weights = units[index] - units[1 - index] if link.is_softmax else units[index]
            yield weights, self._levels(early, late, late), LINEAR
            return
        maybe, certain, _ = (level / link.divisor for level in self._levels(early, late, late))
        for rival in set(range(len(units))) - {index}:
            yield (units[index] - units[rival]) / link.divisor, (maybe, certain, maybe), ALL_SOFTLY

    def _levels(self, early: float, late: float, exactly: float) -> tuple[float, float, float]:
        """An exact sum is held to half a step below the first one that is enough."""
        exact = (float(np.ceil(exactly / _EXACT_STEP)) - 0.5) * _EXACT_STEP
        return early - self.tolerance, late + self.tolerance, exact


def _opposite(margin: _Margin) -> _Margin:
    weights, (maybe, certain, exact), mode = margin
    return -weights, (-certain, -maybe, -exact), ANY_SOFTLY if mode == ALL_SOFTLY else LINEAR
