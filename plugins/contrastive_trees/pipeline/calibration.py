"""Probability calibration of a model of two classes: sigmoid, temperature and isotonic.

Each calibrator is monotone but for rounding, so the calibrated probability reaches a given value at
one *margin*, the second class's lead in the sum over the trees. That margin is found by running the
real calibrators on bounds of their input. A plateau of an isotonic calibrator then lies wholly on
one side of it, even if the plateau equals the value.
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
"""Margins are clipped to this, which fits in single precision."""


class Calibrator:
    """A fitted, smooth calibrator, with bounds on what it gives."""

    def __init__(self, fitted: Any, direction: int, error: float) -> None:
        """`direction` is 1 if it rises and -1 if it falls. Rounding moves it by at most `error`."""
        self.fitted, self.direction, self.error = fitted, direction, error

    def scores(self, inputs: Array) -> Array:
        """Returns the probabilities of both classes for each input."""
        second = self.fitted.predict(inputs).astype(float)
        return np.column_stack([1 - second, np.minimum(second, 1)])

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Returns bounds on the second class's probability, for inputs from `low` to `high`."""
        if self.direction < 0:
            low, high = high, low
        return (
            np.maximum(self.scores(low)[:, 1] - self.error, 0),
            np.minimum(self.scores(high)[:, 1] + self.error, 1),
        )


class Sigmoid(Calibrator):
    """Platt scaling, which falls if its fitted slope is positive.

    `rounding` is the relative error of one operation in the model's arithmetic.
    """

    def __init__(self, fitted: Any, rounding: float) -> None:
        slope, shift = float(fitted.a_), float(fitted.b_)
        error = 16 * rounding * (1 + abs(shift)) if slope else 0
        super().__init__(fitted, -1 if slope > 0 else 1, error)


class Temperature(Calibrator):
    """Temperature scaling of a decision function, or of the probabilities of both classes.

    `takes_decision` says which. `rounding` is the relative error of one operation in the model's
    arithmetic.
    """

    def __init__(self, fitted: Any, rounding: float, takes_decision: bool) -> None:
        super().__init__(fitted, 1, 16 * rounding * (1 + float(fitted.beta_)))
        self._takes_decision = takes_decision

    def scores(self, inputs: Array) -> Array:
        """Returns the probabilities of both classes for each input."""
        columns = [inputs] if self._takes_decision else [1 - inputs, inputs]
        return np.asarray(self.fitted.predict(np.column_stack(columns)), dtype=float)


class Isotonic(Calibrator):
    """Isotonic regression. It never falls between two knots, but may round downwards at one."""

    def __init__(self, fitted: Any) -> None:
        knots = fitted.X_thresholds_
        error = 0 if _keeps_plateaus(knots.dtype) else 4 * float(np.finfo(knots.dtype).eps)
        super().__init__(fitted, 1, error if len(knots) > 1 else 0)
        beside = [np.nextafter(knots, knots.dtype.type(way)) for way in (-np.inf, np.inf)]
        self._corners = np.unique([knots, *beside])
        heights = self.scores(self._corners)[:, 1]
        # By corner, the greatest height before it, and the least from it onwards.
        self._most_before = np.r_[0, np.maximum.accumulate(heights)]
        self._least_after = np.r_[np.minimum.accumulate(heights[::-1])[::-1], 1]

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Returns bounds on the second class's probability, for inputs from `low` to `high`."""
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
    """A model's calibrated probabilities as a function of the second class's margin."""

    def __init__(
        self, link: Link, decision_divisor: float | None, calibrators: Sequence[Calibrator]
    ) -> None:
        """`calibrators` are in the order in which they apply.

        The first gets the margin over `decision_divisor` or, if that is None, the link function's
        probability.
        """
        self._link, self._divisor, self._calibrators = link, decision_divisor, calibrators
        self.weights = np.array([-float(link.is_softmax), 1])
        """The margin is the sums of the two classes times these weights."""
        self._direction = int(np.prod([calibrator.direction for calibrator in calibrators]))

    def scores(self, margins: Array) -> Array:
        """Returns the calibrated probabilities of both classes for each margin."""
        if not len(margins):
            return np.empty((0, 2))
        inputs = self._inputs(margins)
        for calibrator in self._calibrators:
            scores = calibrator.scores(inputs)
            inputs = scores[:, 1]
        return scores

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Returns bounds on the second class's probability, for margins from `low` to `high`."""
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
        """Returns 1 if the probability of a class rises with the margin, and -1 if it falls."""
        return self._direction if index else -self._direction

    def turn(self, index: int, score: float, is_strict: bool) -> tuple[float, float]:
        """Returns the least margins at which a class may reach a score, and at which it must.

        `index` is the class, 0 or 1. The margins are multiplied by the class's `direction`. If
        `is_strict`, it must pass the score.
        """

        def reaches(margin: float, is_certain: bool) -> bool:
            margins = np.array([self.direction(index) * margin])
            low, high = self.bounds(margins, margins)
            if index == 0:
                low, high = 1 - high, 1 - low
            bound = low[0] if is_certain else high[0]
            return bool(bound > score if is_strict else bound >= score)

        return (
            least(lambda margin: reaches(margin, is_certain=False)),
            least(lambda margin: reaches(margin, is_certain=True)),
        )

    def keeps_order(self, step: float) -> bool:
        """Whether the probabilities stay monotone, despite rounding, on multiples of `step`."""
        first, second = self.scores(self._votes(step, self._direction)).T
        is_ordered = (np.diff(first) <= 0).all() and (np.diff(second) >= 0).all()
        return bool(is_ordered and ((second > first) == (second > 0.5)).all())

    def exact_turn(self, index: int, score: float, is_strict: bool, step: float) -> float:
        """Returns the least multiple of `step` at which a class reaches a score, as `turn` does.

        This is exact for a model whose votes are such multiples, provided that it `keeps_order`.
        With `is_strict`, the score must be exceeded.
        """
        sign = self.direction(index)
        votes = self._votes(step, sign)

        def reaches(margin: float) -> bool:
            probability = self.scores(np.array([margin]))[0, index]
            return bool(probability > score if is_strict else probability >= score)

        position = bisect_left(votes, True, key=reaches)
        return float(sign * votes[position]) if position < len(votes) else np.inf

    def _votes(self, step: float, direction: int) -> Array:
        """Returns all possible totals of votes, rising for direction 1 and falling for -1."""
        return np.arange(0, self._link.divisor + step, step)[::direction]

    def _inputs(self, margins: Array) -> Array:
        """Returns what the first calibrator is given for these margins."""
        margins = margins.clip(-_FARTHEST, _FARTHEST)
        if self._divisor is not None:
            return margins / self._divisor
        sums = np.column_stack([np.zeros(len(margins)), margins])
        return self._link.scores(sums)[:, 1].clip(0, 1)
