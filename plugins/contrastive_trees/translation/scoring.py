"""What a row may get from a model, and the same as conditions on the sums over its trees."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.ensemble.goals import (
    Demand,
    Goal,
    LeafTarget,
    Levels,
    Margin,
    Target,
    linked_sum,
    opposite,
)
from contrastive_trees.ensemble.link_tables import Share, exponential
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Trees
from contrastive_trees.pipeline.model import Model, Prediction

_EXACT_STEP = 2.0**-10
"""Sums of multiples of this are exact in any order, up to `_EXACT_TOTAL`."""
_EXACT_TOTAL = 2.0**40


@dataclass(frozen=True)
class Outcome:
    """The row gets a class or, with `ends`, the score of that class lies between them."""

    index: int
    ends: tuple[float, float] | None = None
    is_negated: bool = False
    lead: float | None = None
    """How many times the best rival's score the class must have."""

    def __invert__(self) -> "Outcome":
        return Outcome(self.index, self.ends, not self.is_negated, self.lead)

    def excludes(self, other: "Outcome") -> bool:
        are_classes = not (self.ends or other.ends or self.is_negated or other.is_negated)
        return other == ~self or (are_classes and self.index != other.index)

    def holds_in(self, prediction: Prediction) -> Array:
        if self.lead:
            rivals = np.delete(prediction.scores, self.index, axis=1).max(axis=1)
            return np.asarray(
                (prediction.scores[:, self.index] >= self.lead * rivals) != self.is_negated
            )
        if self.ends is None:
            return np.asarray((prediction.classes == self.index) != self.is_negated)
        scores = prediction.scores[:, self.index]
        with np.errstate(over="ignore"):
            return np.asarray(
                ((self.ends[0] <= scores) & (scores <= self.ends[1])) != self.is_negated
            )


class Scoring:
    """How a model's scores and classes follow from the sums over its trees."""

    def __init__(self, model: Model, trees: Trees, values: Array) -> None:
        """`values` has what each leaf adds to each sum."""
        family = model.family
        self.model, self.base, self.trees, self.values = model, family.base, trees, values
        self.units = np.eye(max(len(model.classes), 1))
        """The weights that pick each class's sum."""
        self.is_one_tree = family.votes and len(trees) == 1
        total = self._magnitude(slice(None))
        self.is_exact = (family.votes and total < _EXACT_TOTAL) & (values % _EXACT_STEP == 0).all(1)
        """For each leaf, whether it adds no rounding error."""
        self.is_exact &= model.link.curve is None
        if model.calibration and self.is_exact.any():
            self.is_exact &= model.calibration.keeps_order(_EXACT_STEP)
        self.tolerance = self._rounding(slice(None), total)
        """The most that the library's rounding can move a margin, which has two classes' sums."""

    def _magnitude(self, sums: slice) -> float:
        greatest = Sum(self.trees, np.abs(self.values[:, sums]).max(axis=1)).extremes()[1]
        return float(greatest.sum() + np.abs(self.base[sums]).max())

    def _rounding(self, sums: slice, magnitude: float) -> float:
        model = self.model
        magnitude += bool(model.classes or model.link.curve)  # The base went through a logarithm.
        counts = np.logical_or.reduceat(self.values[:, sums] != 0, self.trees.leaves()[1]).sum(0)
        return float(model.family.rounding * (np.sort(counts)[-2:].sum() + 16) * magnitude)

    def on(self, trees: Trees) -> Self:
        """The same, for trees that were moved to other cells."""
        (moved := copy(self)).trees = trees
        return moved

    def sum(self, weights: Array) -> Sum:
        """All its sums, each times its weight."""
        return Sum(self.trees, self.values @ weights, float(self.base @ weights))

    def outcome_of(self, index: int) -> Outcome:
        """That a row gets a class, by the model's own rule or by the user's threshold."""
        if (threshold := self.model.threshold) is None:
            return Outcome(index)
        return Outcome(1, (threshold, math.inf), is_negated=index == 0)

    @cached_property
    def of_leaves(self) -> Prediction:
        """What a single tree gives in each leaf."""
        return self.estimate(self.values)

    @cached_property
    def occurring_classes(self) -> set[int]:
        """Those that some row may get."""
        if self.is_one_tree and self.model.threshold is None:
            return set(self.of_leaves.classes.tolist())
        return set(range(len(self.units)))

    def class_sums(self, totals: Array) -> Array:
        """For rows of sums over the leaves, what the link is given."""
        return np.asarray(totals + self.base)

    def estimate(self, totals: Array) -> Prediction:
        """For rows of sums over the leaves: what the model gives, but for its rounding."""
        return self.prediction_of(self.class_sums(totals))

    def prediction_of(self, sums: Array) -> Prediction:
        model = self.model
        if model.calibration:
            scores = model.calibration.scores(sums @ model.calibration.weights)
        elif self.is_one_tree and model.link.curve is None:
            scores = sums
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

    def target(self, outcome: Outcome, settle: Callable[[Sequence[Point]], Array]) -> Target:
        if self.is_one_tree:
            signs = np.where(outcome.holds_in(self.of_leaves), 1.0, -1.0)
            margin = Margin(Sum(self.trees, signs), Levels.at(0))
            return LeafTarget((Goal([margin]),), (Goal([margin.opposite()]),), settle)
        ways = self._class_ways if outcome.ends is None else self._score_ways
        return Target(tuple(map(Goal, ways(outcome))), tuple(map(Goal, ways(~outcome))), settle)

    def _class_ways(self, outcome: Outcome) -> list[Demand]:
        """A class beats every other. Ties go to the first."""
        units, own = self.units, outcome.index
        if self.model.cutoff or self.model.calibration:
            positive, picked = self._wrapped_class()
            return [picked if (own == positive) != outcome.is_negated else opposite(picked)]
        wins = [
            self._leading(units[own], units[rival], outcome.lead)
            if outcome.lead
            else self._margin(units[own] - units[rival], 0, 0, _EXACT_STEP * (rival < own))
            for rival in range(len(units))
            if rival != own
        ]
        return list(map(opposite, wins)) if outcome.is_negated else [list(chain(*wins))]

    def _leading(self, own: Array, rival: Array, lead: float) -> Demand:
        link = self.model.link
        weights, level = (
            (own - rival, math.log(lead)) if link.is_softmax else (own - lead * rival, 0)
        )
        doubt = lead * (self.tolerance + link.divisor * (4 * link.error + 1e-12))
        level *= link.divisor
        return self._reaching(weights, Levels(level - doubt, level + doubt, level), False)

    def _wrapped_class(self) -> tuple[int, Demand]:
        """One of two classes, and that a wrapper picks it."""
        if self.model.cutoff is None:
            return 1, self._beyond(1, 0.5, is_strict=True)
        own, level, is_margin = self.model.cutoff
        if not is_margin:
            return own, self._beyond(own, level, is_strict=False)
        return own, self._margin(self.units[own] - self.units[1 - own], level, level, level)

    def _score_ways(self, outcome: Outcome) -> list[Demand]:
        low, high = outcome.ends or (-math.inf, math.inf)
        reaching, passing = (
            self._beyond(outcome.index, end, is_strict) if math.isfinite(end) else []
            for end, is_strict in ((low, False), (high, True))
        )
        if outcome.is_negated:
            return [way for way in (opposite(reaching), passing) if way]
        return [[*reaching, *opposite(passing)]]

    def _beyond(self, index: int, score: float, is_strict: bool) -> Demand:
        """That a class's score reaches, or passes, this one."""
        if calibration := self.model.calibration:
            early, late = calibration.turn(index, score, is_strict)
            exactly = late
            if self.is_exact.any():
                exactly = calibration.exact_turn(index, score, is_strict, _EXACT_STEP)
            weights = calibration.direction(index) * calibration.weights
            return self._margin(weights, early, late, exactly)
        link, units = self.model.link, self.units
        early, late = link.turn(score, is_strict)
        if not link.is_softmax or len(units) == 2:
            weights = units[index] - units[1 - index] if link.is_softmax else units[index]
            return self._margin(weights, early, late, late)
        maybe, certain = (x / link.divisor for x in (early - self.tolerance, late + self.tolerance))
        # The odds against the class are the sum of the exponentials of its rivals' leads.
        share, levels = Share(exponential(), sign=-1), Levels(maybe, certain, maybe)
        leads = (units[index] - rival for rival in np.delete(units, index, axis=0))
        parts = [Margin(self.sum(x / link.divisor), levels, self.is_exact, share) for x in leads]
        return linked_sum(parts, -1, -1)

    def _margin(self, weights: Array, early: float, late: float, exactly: float) -> Demand:
        """An exact sum is held to half a step below the first one that is enough."""
        exact = (float(np.ceil(exactly / _EXACT_STEP)) - 0.5) * _EXACT_STEP
        levels = Levels(early - self.tolerance, late + self.tolerance, exact)
        return self._reaching(weights, levels, self.is_exact)

    def _reaching(self, weights: Array, levels: Levels, is_exact: Array | bool) -> Demand:
        """Returns the demand that the classes' sums, each times its weight, reach a level.

        A score at the end of the model's range, or within rounding of it, has an infinite level.
        Audits add and subtract levels, so it becomes a finite one that no sum can get to either.
        """
        total = self.sum(weights)
        if not all(map(math.isfinite, levels)):
            least, greatest = (leaves.sum() + total.base for leaves in total.extremes())
            out_of_reach = 2 * float(max(abs(least), abs(greatest))) + 1
            levels = Levels(*np.clip(levels, -out_of_reach, out_of_reach).tolist())
        return [Margin(total, levels, is_exact)]
