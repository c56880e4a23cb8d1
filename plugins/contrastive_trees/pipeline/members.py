"""One of the models in a mean, and what it makes of its sum."""

from functools import partial
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.readers.links import Bounds, Link

_FARTHEST = 1e300


class Member:
    """A mean takes its scores, so a threshold around it counts for nothing."""

    def __init__(self, fitted: Any, gives_decision: bool = False) -> None:
        """With `gives_decision`, the mean takes its `decision_function` instead."""
        wrappers = Wrappers(fitted)
        family = wrappers.family()
        if gives_decision:
            family = family.for_decision_function()
        self.family = family
        self.steps = [*wrappers.steps, *family.steps]
        self._link, self._calibration = wrappers.link(family), wrappers.calibration(family)
        is_changed = self._calibration or self._link != family.link
        has_cutoff = wrappers.has_threshold or family.turning_margin is not None
        self.is_bare = not (is_changed or has_cutoff)
        self.is_sum = not (is_changed or family.bends or self._link.is_softmax or self._link.curve)
        """Whether its scores are its sums, but for a divisor."""
        name = type(family.estimator).__name__
        if family.has_raw_scores:
            raise InputError(f"the {name} gives no probabilities; train it on a logistic objective")
        if is_changed and family.bends:
            raise InputError(
                f"each {name} is a mean with a wrapper of its own, which cannot be translated "
                "exactly; calibrate the members of one mean, or that mean with ensemble=False"
            )

    def bent(self, weight: float, error: float) -> tuple[Array, list[Bounds]]:
        """From its sums to those that matter, and what each of these adds to the mean.

        `error` is that of adding up the mean. What a sum adds never falls as the sum rises.
        """
        family, link, calibration, sign = self.family, self._link, self._calibration, 1
        if family.bends:
            weights, bends = np.eye(len(family.base)), family.bends
            weight /= link.divisor
        elif calibration:
            weights, bends = calibration.weights[:, None], [calibration.bounds]
            sign = calibration.direction(1)
        else:
            weights = np.array([[-float(link.is_softmax)], [1]])[-len(family.base) :]
            bends = [partial(_linked, link, len(family.base))]
        sign *= -1 if weight < 0 else 1
        least = float(bool(family.classes))  # One probability may be 1 less the other.
        return weights * sign, [partial(_weighted, x, sign, weight, error, least) for x in bends]


def _linked(link: Link, count: int, low: Array, high: Array) -> tuple[Array, Array]:
    sums = (np.column_stack([0 * each, each])[:, -count:] for each in (low, high))
    low, high = (link.scores(each)[:, -1].clip(-_FARTHEST, _FARTHEST) for each in sums)
    return low - link.slack(low), high + link.slack(high)


def _weighted(
    bend: Bounds, sign: int, weight: float, error: float, least: float, low: Array, high: Array
) -> tuple[Array, Array]:
    ends = np.array(bend(low, high) if sign > 0 else bend(-high, -low))
    low, high = np.sort(weight * ends, axis=0)
    slack = error * abs(weight) * np.maximum(np.abs(ends).max(axis=0), least)
    return low - slack, high + slack
