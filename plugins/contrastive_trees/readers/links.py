"""Link functions: how the sums over a model's trees become its scores.

A score is a class's probability or a regressor's prediction. The margin is the one number that it
depends on: a class's own sum, or its lead over the other classes.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from contrastive_trees.arrays import Array

Bounds = Callable[[Array, Array], tuple[Array, Array]]
"""Maps the lower and upper ends of intervals to a function's least and greatest value on each."""
_FARTHEST = 1e300
_TINIEST = 1e-30
"""Near this, float32 starts to lose digits."""


@dataclass(frozen=True)
class Link:
    """A rising function from a margin to a score, which the library computes to within `error`."""

    is_softmax: bool = False
    """Whether a class's margin is its sum against the others', and not its own sum."""
    divisor: float = 1.0
    """What the sums are divided by first, such as the number of trees in a forest."""
    error: float = 0.0
    """The relative error of the library's scores (see `slack`)."""
    curve: Callable[[Any], Any] | None = None
    """A function that never falls, from a regressor's sum or the margin of the second class."""

    def score(self, margin: float) -> float:
        """Returns the score at a margin."""
        margin /= self.divisor
        if self.curve is not None:
            with np.errstate(over="ignore"):
                return float(self.curve(np.float64(margin)))
        if not self.is_softmax:
            return margin
        return 1 / (1 + math.exp(min(-margin, 700)))

    def turn(self, score: float, is_strict: bool) -> tuple[float, float]:
        """Returns the two margins between which the library's score comes to reach `score`.

        They differ by its rounding error. With `is_strict`, it must pass `score`.
        """
        passes = operator.gt if is_strict else operator.ge
        slack = float(self.slack(score))
        return (
            least(lambda margin: passes(self.score(margin), score - slack)),
            least(lambda margin: passes(self.score(margin), score + slack)),
        )

    def slack(self, scores: Any) -> Any:
        """Returns how far the library's scores may be from the exact ones.

        The error is relative, except in a probability, which may be one minus another.
        """
        return self.error * np.maximum(np.abs(scores), 1 if self.is_softmax else _TINIEST)

    def scores(self, sums: Array) -> Array:
        """Returns each class's score, for rows of sums."""
        sums = sums / self.divisor
        if self.curve is None:
            return np.asarray(special.softmax(sums, axis=1) if self.is_softmax else sums)
        with np.errstate(over="ignore"):
            if not self.is_softmax:
                return np.asarray(self.curve(sums))
            second = self.curve(sums[:, 1] - sums[:, 0])
        return np.column_stack([1 - second, second])


def regression(
    rounding: float, curve: Callable[[Any], Any] | None = None, divisor: float = 1.0
) -> Link:
    """Returns a regressor's link. `rounding` is the relative error of the library's additions."""
    return Link(divisor=divisor, error=16 * rounding, curve=curve)


def step(margins: Any) -> Any:
    """The curve of a hinge loss: 1 for a positive margin, and otherwise 0."""
    return np.where(margins > 0, 1.0, 0.0)


def signed_square(margins: Any) -> Any:
    """The curve that undoes training on the square root of the target."""
    return margins * np.abs(margins)


def softmax(rounding: float, divisor: float = 1.0) -> Link:
    """Returns a classifier's link. `rounding` is the relative error of the library's additions."""
    return Link(is_softmax=True, divisor=divisor, error=16 * rounding)


def least(holds: Callable[[float], bool]) -> float:
    """Returns the least float at which a monotone test holds, by bisection. It may be infinite."""
    if holds(-_FARTHEST) or not holds(_FARTHEST):
        return -math.inf if holds(-_FARTHEST) else math.inf
    low, high = -1.0, 1.0
    while holds(low) or not holds(high):
        low, high = 4 * low, 4 * high
    while (middle := (low + high) / 2) not in (low, high):
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
