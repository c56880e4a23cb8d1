"""The user's costs, as a price for each cell that a row could move to."""

import math
from typing import Any

import numpy as np

from contrastive import InputError, LiteralCosts
from contrastive.variables import Costs
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.translation.translation import Translation


class CheckedCosts:
    """Costs that are checked against the features."""

    def __init__(self, costs: Costs, names: FeatureNames, translation: Translation) -> None:
        if not isinstance(costs, Costs):
            raise InputError(f"expected costs such as Costs(weights={{'age': 2}}), not {costs!r}")
        self._fee, self._scales = float(costs.fee), {}
        self._weights: dict[int, float] = {}
        for name, weight in costs.weights.items():
            for column in names.whole_feature(name).columns:
                if self._weights.setdefault(column, float(weight)) != weight:
                    raise InputError(f"{names.whole_feature(name).name!r} is given two weights")
        for name, scale in costs.scales.items():
            self._scales[names.feature(name).columns[0]] = float(scale)
        self._own_axes = {axis.feature.columns: axis for axis in translation.axes}
        self._distances: dict[tuple[str, int, Any], list[float]] = {}
        self._last: tuple[Translation, tuple[Array, ...]] | None = None

    def prices(self, translation: Translation, row: Row, point: Point) -> Array:
        """For every cell, in ten-thousandths."""
        if (last := self._last) is None or last[0] is not translation:
            last = self._last = translation, self._by_cell(translation)
        owner, lowest, highest, rates, flat = last[1]
        own = zip(translation.axes, point, strict=True)
        values = np.array(
            [
                math.nan if not a.ordered or a.missing >> c & 1 else row[a.feature.columns[0]]
                for a, c in own
            ],
            dtype=float,
        )[owner]
        with np.errstate(over="ignore", invalid="ignore"):
            distances = np.maximum(lowest - values, values - highest).clip(0) * rates
        costs = np.where(np.isnan(distances), flat, distances)
        for index, axis in enumerate(translation.axes):
            if axis.feature.is_linked:
                cells = slice(*translation.grid.offsets[index : index + 2])
                costs[cells] *= self._linked(axis, axis.sample(point[index]))
        prices = self._whole(translation, costs)
        prices[translation.grid.numbered(point)] = 0
        return prices

    def of_moves(self, translation: Translation, feature: Feature, distances: Array) -> Array:
        """The prices of moving one number so far."""
        rate = self._weights.get(feature.columns[0], 1.0) / self.scale(feature)
        return self._whole(translation, distances * rate)

    def _whole(self, translation: Translation, costs: Array) -> Array:
        held = np.minimum(self._fee + costs, dearest(translation))
        return np.asarray(np.rint(held * LiteralCosts.UNIT).astype(np.int64))

    def _linked(self, axis: Axis, own: Any) -> list[float]:
        """How far the numbers among linked columns move. With none, a change is 1."""
        if (key := (axis.feature.name, axis.size, own)) not in self._distances:
            self._distances[key] = [
                axis.feature.distance(own, x, self._scales) or 1 for x in axis.unordered
            ]
        return self._distances[key]

    def _by_cell(self, translation: Translation) -> tuple[Array, ...]:
        axes = translation.axes
        owner = np.repeat(np.arange(len(axes)), [axis.size for axis in axes])
        weights = np.array([self._weights.get(axis.feature.columns[0], 1.0) for axis in axes])
        rates = weights / [self.scale(axis.feature) for axis in axes]
        lowest, highest = np.concatenate([axis.extents for axis in axes], axis=1)
        return owner, lowest, highest, rates[owner], weights[owner]

    def scale(self, feature: Feature) -> float:
        axis: Axis | None = self._own_axes.get(feature.columns)
        given = self._scales.get(feature.columns[0]) or feature.deviation
        return given or (axis.cut_deviation if axis else 0) or 1.0


def dearest(translation: Translation) -> float:
    """The greatest cost of a feature that keeps all sums exact. An answer with it is refused."""
    axes = len(translation.axes) + 1
    return float(min(2**53 // axes, 2**61 // axes**2, 10**15) // LiteralCosts.UNIT)
