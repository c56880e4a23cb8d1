"""Relates a model's outcomes to the sums over its trees, allowing for the library's rounding.

An `Outcome` is a class or a range of a score. `Scoring` computes scores from sums, and turns an
outcome into a `Target` for a search: a choice of goals, each a list of *margins*, which are sums
with the levels that they must reach (see `ensemble/goals.py`). A *demand* is one margin, or the
margins of one *linked sum*: several sums, each passed through a link function, and then added.

A *point* stands for all rows that take the same paths through the trees. Its *totals* are the sums
of the leaves that it reaches, without the model's base score.
"""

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
from contrastive_trees.ensemble.link_tables import LinkedTerm, exponential
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Trees
from contrastive_trees.pipeline.model import Model, Prediction

_EXACT_STEP = 2.0**-10
"""Sums of multiples of this are exact in any order, up to `_EXACT_TOTAL`."""
_EXACT_TOTAL = 2.0**40


@dataclass(frozen=True)
class Outcome:
    """That a row gets the class at `index` or, with `ends`, a score for it between them."""

    index: int
    ends: tuple[float, float] | None = None
    is_negated: bool = False
    """Whether the opposite is meant: another class, or a score outside the range."""
    lead: float | None = None
    """If given, the class's score must be at least this many times its best rival's."""

    def __invert__(self) -> "Outcome":
        return Outcome(self.index, self.ends, not self.is_negated, self.lead)

    def excludes(self, other: "Outcome") -> bool:
        """Whether no row can have both outcomes, judging only by their form."""
        are_classes = not (self.ends or other.ends or self.is_negated or other.is_negated)
        return other == ~self or (are_classes and self.index != other.index)

    def holds_in(self, prediction: Prediction) -> Array:
        """Returns for each row of a prediction whether it has this outcome."""
        scores = prediction.scores[:, self.index]
        if self.lead:
            rivals = np.delete(prediction.scores, self.index, axis=1).max(axis=1)
            holds = scores >= self.lead * rivals
        elif self.ends is None:
            holds = prediction.classes == self.index
        else:
            with np.errstate(over="ignore"):
                holds = (self.ends[0] <= scores) & (scores <= self.ends[1])
        return np.asarray(holds != self.is_negated)


class Scoring:
    """How a model's scores and classes follow from the sums over its trees."""

    def __init__(self, model: Model, trees: Trees, values: Array) -> None:
        """`values` has what each leaf adds to each sum."""
        family = model.family
        self.model, self.base, self.trees, self.values = model, family.base, trees, values
        self.units = np.eye(max(len(model.classes), 1))
        """The weights that pick each class's sum."""
        self.is_one_tree = family.votes and len(trees) == 1
        """Whether the model is a single tree, whose leaves hold the scores themselves."""
        self.magnitude = total = self._magnitude(slice(None))
        """No partial total of any sum is further from 0."""
        self.is_exact = (family.votes and total < _EXACT_TOTAL) & (values % _EXACT_STEP == 0).all(1)
        """For each leaf, whether it adds no rounding error."""
        self.is_exact &= model.link.curve is None
        if model.calibration and self.is_exact.any():
            self.is_exact &= model.calibration.keeps_order(_EXACT_STEP)
        self.tolerance = self._rounding(slice(None), total)
        """The most that the library's rounding can move a margin, which has two classes' sums."""

    def _magnitude(self, sums: slice) -> float:
        """Returns a bound on the absolute value of any partial total of these sums."""
        greatest = Sum(self.trees, np.abs(self.values[:, sums]).max(axis=1)).extremes()[1]
        return float(greatest.sum() + np.abs(self.base[sums]).max())

    def _rounding(self, sums: slice, magnitude: float) -> float:
        """Returns the most that rounding can move a difference of two of these sums."""
        model = self.model
        if model.classes or model.link.curve:
            magnitude += 1  # The base went through a logarithm.
        counts = np.logical_or.reduceat(self.values[:, sums] != 0, self.trees.leaves()[1]).sum(0)
        return float(model.family.rounding * (np.sort(counts)[-2:].sum() + 16) * magnitude)

    def on(self, trees: Trees) -> Self:
        """Returns the same scoring for trees that were moved to other cells."""
        moved = copy(self)
        moved.trees = trees
        return moved

    def sum(self, weights: Array) -> Sum:
        """Returns the total of the model's sums, each times its weight, as one sum."""
        return Sum(self.trees, self.values @ weights, float(self.base @ weights), weights)

    def outcome_of(self, index: int) -> Outcome:
        """Returns the outcome that a row gets a class, by the user's threshold if there is one."""
        if self.model.threshold is None:
            return Outcome(index)
        return Outcome(1, (self.model.threshold, math.inf), is_negated=index == 0)

    @cached_property
    def of_leaves(self) -> Prediction:
        """The prediction in each leaf, for a model that is a single tree."""
        return self.estimate(self.values)

    @cached_property
    def occurring_classes(self) -> set[int]:
        """The indices of the classes that some row may get. A single tree may lack some."""
        if self.is_one_tree and self.model.threshold is None:
            return set(self.of_leaves.classes.tolist())
        return set(range(len(self.units)))

    def totals_at(self, points: Sequence[Point]) -> Array:
        """Returns for each point the totals of the values of the leaves that it reaches."""
        return np.array(
            [self.values[leaves].sum(axis=0) for leaves in self.trees.leaves_at(points)]
        )

    def class_sums(self, totals: Array) -> Array:
        """Returns what the link function is given, for rows of totals of leaf values."""
        return np.asarray(totals + self.base)

    def estimate(self, totals: Array) -> Prediction:
        """Returns the prediction for rows of totals of leaf values, up to the model's rounding."""
        return self.prediction_of(self.class_sums(totals))

    def prediction_of(self, sums: Array) -> Prediction:
        """Returns the scores and classes for rows of `class_sums`."""
        model = self.model
        if model.calibration:
            scores = model.calibration.scores(sums @ model.calibration.weights)
        elif self.is_one_tree and model.link.curve is None:
            scores = sums
        else:
            scores = model.link.scores(sums)
        if model.cutoff is None:
            return Prediction(model.classes_of(scores), scores)
        positive, level, is_margin = model.cutoff
        measured = sums[:, positive] - sums[:, 1 - positive] if is_margin else scores[:, positive]
        return Prediction(np.where(measured >= level, positive, 1 - positive), scores)

    def may_give(self, totals: Array, scores: Array) -> Array:
        """Returns for each row whether these totals give these scores, up to rounding."""
        if calibration := self.model.calibration:
            margins = (totals + self.base) @ calibration.weights
            low, high = calibration.bounds(margins - self.tolerance, margins + self.tolerance)
            return np.asarray((low - 1e-12 <= scores[:, 1]) & (scores[:, 1] <= high + 1e-12))
        link = self.model.link
        if link.curve is None:
            slack = self.tolerance / link.divisor + link.slack(scores)
            return np.asarray((np.abs(self.estimate(totals).scores - scores) <= slack).all(axis=1))
        shift = self.tolerance * np.eye(len(self.base))[-1]
        low, high = (self.estimate(totals + change).scores[:, -1] for change in (-shift, shift))
        score, slack = scores[:, -1], link.slack(scores[:, -1])
        return np.asarray((low - slack <= score) & (score <= high + slack))

    def target(self, outcome: Outcome, settle: Callable[[Sequence[Point]], Array]) -> Target:
        """Returns the goals under which an outcome holds, and those under which it does not.

        `settle` asks the model itself about points that lie within rounding of a tie.
        """
        if self.is_one_tree:
            signs = np.where(outcome.holds_in(self.of_leaves), 1.0, -1.0)
            margin = Margin(Sum(self.trees, signs), Levels.at(0))
            return LeafTarget((Goal([margin]),), (Goal([margin.opposite()]),), settle)
        goals, opposing = (tuple(map(Goal, self.demands(side))) for side in (outcome, ~outcome))
        return Target(goals, opposing, settle)

    def demands(self, outcome: Outcome) -> list[Demand]:
        """Returns the alternative lists of margins under which an outcome holds."""
        if outcome.ends is None:
            return self._class_demands(outcome)
        return self._score_demands(outcome)

    def _class_demands(self, outcome: Outcome) -> list[Demand]:
        """Returns the alternative lists of margins under which a row gets a class, or not."""
        if self.model.cutoff or self.model.calibration:
            positive, picked = self._thresholded_class()
            wants_positive = (outcome.index == positive) != outcome.is_negated
            return [picked if wants_positive else opposite(picked)]
        rivals = (rival for rival in range(len(self.units)) if rival != outcome.index)
        wins = [self._beating(outcome.index, rival, outcome.lead) for rival in rivals]
        return list(map(opposite, wins)) if outcome.is_negated else [list(chain(*wins))]

    def _beating(self, index: int, rival: int, lead: float | None) -> Demand:
        """Returns the demand that a class beats a rival, or has `lead` times its score."""
        link, units = self.model.link, self.units
        if not lead:
            exactly = _EXACT_STEP if rival < index else 0.0  # A tie goes to the first class.
            return self._margin(units[index] - units[rival], 0, 0, exactly)
        if link.is_softmax:
            weights, level = units[index] - units[rival], math.log(lead) * link.divisor
        else:
            weights, level = units[index] - lead * units[rival], 0.0
        doubt = lead * (self.tolerance + link.divisor * (4 * link.error + 1e-12))
        return self._reaching(weights, Levels(level - doubt, level + doubt, level), is_exact=False)

    def _thresholded_class(self) -> tuple[int, Demand]:
        """Returns the class that a threshold or calibrator picks on a high score, and when."""
        if self.model.cutoff is None:
            return 1, self._reaching_score(1, 0.5, is_strict=True)
        positive, level, is_margin = self.model.cutoff
        if not is_margin:
            return positive, self._reaching_score(positive, level, is_strict=False)
        return positive, self._margin(
            self.units[positive] - self.units[1 - positive], level, level, level
        )

    def _score_demands(self, outcome: Outcome) -> list[Demand]:
        """Returns the alternative lists of margins under which a score is in a range, or not."""
        low, high = outcome.ends or (-math.inf, math.inf)
        reaching, passing = (
            self._reaching_score(outcome.index, end, is_strict) if math.isfinite(end) else []
            for end, is_strict in ((low, False), (high, True))
        )
        if outcome.is_negated:
            return [demand for demand in (opposite(reaching), passing) if demand]
        return [[*reaching, *opposite(passing)]]

    def _reaching_score(self, index: int, score: float, is_strict: bool) -> Demand:
        """Returns the demand that a class's score reaches this one or, if strict, passes it."""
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
        maybe, certain = (
            (early - self.tolerance) / link.divisor,
            (late + self.tolerance) / link.divisor,
        )
        # The odds against the class are the sum of the exponentials of its rivals' leads.
        linked_term, levels = LinkedTerm(exponential(), sign=-1), Levels(maybe, certain, maybe)
        leads = (units[index] - rival for rival in np.delete(units, index, axis=0))
        parts = [
            Margin(self.sum(lead / link.divisor), levels, self.is_exact, linked_term)
            for lead in leads
        ]
        return linked_sum(parts, -1, -1)

    def _margin(self, weights: Array, early: float, late: float, exactly: float) -> Demand:
        """Returns the demand that a weighted sum reaches a level that lies from `early` to `late`.

        Where the leaves add up without rounding, the level is `exactly`. It is then put half a step
        below the first multiple of `_EXACT_STEP` that is enough, so that no tie remains.
        """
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
