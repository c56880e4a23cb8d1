"""How the sums over a model's trees become its scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from contrastive_trees.arrays import Array

Bounds = Callable[[Array, Array], tuple[Array, Array]]
"""From the two ends of some stretches to a function's least and greatest value on each."""
_FARTHEST = 1e300
_TINIEST = 1e-30
"""Near this, float32 starts to lose digits."""


@dataclass(frozen=True)
class Link:
    """A score rises with one margin, and the library computes it to within `error`."""

    is_softmax: bool = False
    """Whether a class's margin is its sum against the others', and not its own sum."""
    divisor: float = 1.0
    error: float = 0.0
    curve: Callable[[Any], Any] | None = None
    """A function that never falls, from a regressor's sum or the margin of the second class."""

    def score(self, margin: float) -> float:
        margin /= self.divisor
        if self.curve is not None:
            with np.errstate(over="ignore"):
                return float(self.curve(np.float64(margin)))
        if not self.is_softmax:
            return margin
        return 1 / (1 + math.exp(min(-margin, 700)))

    def turn(self, score: float, is_strict: bool) -> tuple[float, float]:
        """Two margins between which the score comes to reach this one or, if strict, to pass it."""
        slack = float(self.slack(score))
        early, late = (
            least(lambda m, s=end: self.score(m) > s if is_strict else self.score(m) >= s)  # type: ignore[misc]
            for end in (score - slack, score + slack)
        )
        return early, late

    def slack(self, scores: Any) -> Any:
        """The error is relative, but for a probability, which may be one minus another."""
        return self.error * np.maximum(np.abs(scores), 1 if self.is_softmax else _TINIEST)

    def scores(self, sums: Array) -> Array:
        """Each class's score, for rows of sums."""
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
    return Link(divisor=divisor, error=16 * rounding, curve=curve)


def step(margins: Any) -> Any:
    return np.where(margins > 0, 1.0, 0.0)


def signed_square(margins: Any) -> Any:
    return margins * np.abs(margins)


def softmax(rounding: float, divisor: float = 1.0) -> Link:
    return Link(is_softmax=True, divisor=divisor, error=16 * rounding)


def least(holds: Callable[[float], bool]) -> float:
    low, high = -_FARTHEST, _FARTHEST
    if holds(low) or not holds(high):
        return -math.inf if holds(low) else math.inf
    low, high = -1.0, 1.0
    while holds(low) or not holds(high):
        low, high = 4 * low, 4 * high
    for _ in range(1200):
        if (middle := (low + high) / 2) in (low, high):
            break
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
