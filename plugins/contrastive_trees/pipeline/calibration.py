"""Calibrators: from what a model of two classes says to the probabilities that its user gets.

Each one rises or falls with its input, but for rounding, so the calibrated probability reaches a
value at one margin. That margin is found by running the real calibrators on bounds of their input.
A plateau of an isotonic one then lies on one side of the turn, even if it equals the value.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.isotonic import IsotonicRegression

from contrastive_trees.arrays import Array
from contrastive_trees.readers.links import Link, least

_FARTHEST = 1e30
"""It fits in single precision."""


class Calibrator:
    """A smooth one, whose probability rounding moves by at most `error`."""

    def __init__(self, fitted: Any, direction: int, error: float) -> None:
        self.fitted, self.direction, self.error = fitted, direction, error

    def scores(self, inputs: Array) -> Array:
        second = self.fitted.predict(inputs).astype(float)
        return np.column_stack([1 - second, np.minimum(second, 1)])

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Of the second class's probability, for inputs between these."""
        low, high = (self.scores(each)[:, 1] for each in (low, high)[:: self.direction])
        return np.maximum(low - self.error, 0), np.minimum(high + self.error, 1)


class Sigmoid(Calibrator):
    def __init__(self, fitted: Any, rounding: float) -> None:
        slope, shift = float(fitted.a_), float(fitted.b_)
        error = 16 * rounding * (1 + abs(shift)) if slope else 0
        super().__init__(fitted, -1 if slope > 0 else 1, error)


class Temperature(Calibrator):
    def __init__(self, fitted: Any, rounding: float, takes_decision: bool) -> None:
        super().__init__(fitted, 1, 16 * rounding * (1 + float(fitted.beta_)))
        self._takes_decision = takes_decision

    def scores(self, inputs: Array) -> Array:
        columns = [inputs] if self._takes_decision else [1 - inputs, inputs]
        return np.asarray(self.fitted.predict(np.column_stack(columns)), dtype=float)


class Isotonic(Calibrator):
    """It never falls between two knots, but rounding can make it step back at one."""

    def __init__(self, fitted: Any) -> None:
        knots = fitted.X_thresholds_
        error = 0 if _keeps_plateaus(knots.dtype) else 4 * float(np.finfo(knots.dtype).eps)
        super().__init__(fitted, 1, error if len(knots) > 1 else 0)
        beside = [np.nextafter(knots, knots.dtype.type(way)) for way in (-np.inf, np.inf)]
        self._corners = np.unique([knots, *beside])
        heights = self.scores(self._corners)[:, 1]
        self._most_before = np.r_[0, np.maximum.accumulate(heights)]
        self._least_after = np.r_[np.minimum.accumulate(heights[::-1])[::-1], 1]

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        after = self._least_after[self._corners.searchsorted(low)]
        before = self._most_before[self._corners.searchsorted(high, side="right")]
        low = np.minimum(self.scores(low)[:, 1], after)
        high = np.maximum(self.scores(high)[:, 1], before)
        return low * (1 - self.error), np.minimum(high * (1 + self.error), 1)


@cache
def _keeps_plateaus(dtype: Any) -> bool:
    """Whether SciPy interpolates by a slope, and not by two weights that need not add up to 1."""
    flat = IsotonicRegression().fit(np.array([0.1, 0.8], dtype), np.array([0.3, 0.3], dtype))
    return bool(np.ptp(flat.predict(np.linspace(0.2, 0.7, 1000, dtype=dtype))) == 0)


class Calibration:
    """The probabilities as a function of the second class's margin."""

    def __init__(
        self, link: Link, decision_divisor: float | None, calibrators: Sequence[Calibrator]
    ) -> None:
        """The first is given the decision function, if there is one, or else a probability."""
        self._link, self._divisor, self._calibrators = link, decision_divisor, calibrators
        self.weights = np.array([-float(link.is_softmax), 1])
        """How the margin follows from the sums."""
        self._direction = int(np.prod([each.direction for each in calibrators]))

    def scores(self, margins: Array) -> Array:
        if not len(margins):
            return np.empty((0, 2))
        inputs = self._inputs(margins)
        for calibrator in self._calibrators:
            inputs = (scores := calibrator.scores(inputs))[:, 1]
        return scores

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Of the second class's probability, for margins between these."""
        low, high = self._inputs(low), self._inputs(high)
        if self._divisor is None:
            low, high = (
                np.maximum(low - self._link.error, 0),
                np.minimum(high + self._link.error, 1),
            )
        for calibrator in self._calibrators:
            low, high = calibrator.bounds(low, high)
        return low, high

    def direction(self, index: int) -> int:
        """The sign of the margin with which a class's probability rises."""
        return self._direction if index else -self._direction

    def turn(self, index: int, score: float, is_strict: bool) -> tuple[float, float]:
        """As `Link.turn`, for the margin with that sign."""

        def reaches(margin: float, side: int) -> bool:
            margins = np.array([self.direction(index) * margin])
            low, high = self.bounds(margins, margins)
            bound = ((low, high) if index else (1 - high, 1 - low))[side][0]
            return bool(bound > score if is_strict else bound >= score)

        return least(lambda margin: reaches(margin, 1)), least(lambda margin: reaches(margin, 0))

    def keeps_order(self, step: float) -> bool:
        """Whether rounding never turns a probability back, on votes that are multiples of this."""
        first, second = self.scores(self._votes(step))[:: self._direction].T
        is_ordered = (np.diff(first) <= 0).all() and (np.diff(second) >= 0).all()
        return bool(is_ordered and ((second > first) == (second > 0.5)).all())

    def exact_turn(self, index: int, score: float, is_strict: bool, step: float) -> float:
        """The least such margin that is enough, if it `keeps_order`."""
        sign = self.direction(index)
        votes = self._votes(step)[::sign]

        def reaches(margin: float) -> bool:
            own = self.scores(np.array([margin]))[0, index]
            return bool(own > score if is_strict else own >= score)

        at = bisect_left(votes, True, key=reaches)
        return float(sign * votes[at]) if at < len(votes) else np.inf

    def _votes(self, step: float) -> Array:
        return np.arange(0, self._link.divisor + step, step)

    def _inputs(self, margins: Array) -> Array:
        margins = margins.clip(-_FARTHEST, _FARTHEST)
        if self._divisor is not None:
            return margins / self._divisor
        sums = np.column_stack([np.zeros(len(margins)), margins])
        return self._link.scores(sums)[:, 1].clip(0, 1)
