"""Turns the user's costs into a price for each cell that a row could move to.

Moving a feature costs a fee, plus its weight times the distance in units of its scale. A change of
category, or to or from a missing value, has the distance 1. Prices count ten-thousandths, so
that their sums are exact.

A model's thresholds cut each feature into *cells*, and a feature with its cells is an *axis*.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError, LiteralCosts
from contrastive.variables import Costs
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.translation.translation import Translation


class _CellTable(NamedTuple):
    """What the prices of all rows share. Each array has an entry for every cell of every axis."""

    translation: Translation
    axes: Array
    """The index of the cell's axis."""
    lowest: Array
    """The least number in the cell, or NaN if it holds none."""
    highest: Array
    """The greatest number in the cell, or NaN if it holds none."""
    weights: Array
    """The weight of the cell's feature."""
    rates: Array
    """The cost of moving by 1 in the user's units."""


class CheckedCosts:
    """The user's costs, with their names found among the model's features."""

    def __init__(self, costs: Costs, names: FeatureNames, translation: Translation) -> None:
        if not isinstance(costs, Costs):
            raise InputError(f"expected costs such as Costs(weights={{'age': 2}}), not {costs!r}")
        self.fee = float(costs.fee)
        self._weights: dict[int, float] = {}
        for name, weight in costs.weights.items():
            for column in names.whole_feature(name).columns:
                if self._weights.setdefault(column, float(weight)) != weight:
                    raise InputError(f"{names.whole_feature(name).name!r} is given two weights")
        self._scales = {
            names.feature(name).columns[0]: float(scale) for name, scale in costs.scales.items()
        }
        self._model_axes = {axis.feature.columns: axis for axis in translation.axes}
        self._distances: dict[tuple[str, int, Any], list[float]] = {}
        self._latest_table: _CellTable | None = None

    def prices(self, translation: Translation, row: Row, point: Point) -> Array:
        """Returns the price of moving the row to each cell, for the cells of all axes in turn."""
        table = self._latest_table
        if table is None or table.translation is not translation:
            table = self._latest_table = self._cell_table(translation)
        numbers = [
            row[axis.feature.columns[0]]
            if axis.ordered and not axis.missing >> cell & 1
            else math.nan
            for axis, cell in zip(translation.axes, point, strict=True)
        ]
        values = np.array(numbers, dtype=float)[table.axes]
        with np.errstate(over="ignore", invalid="ignore"):
            distances = np.maximum(table.lowest - values, values - table.highest)
            costs = np.maximum(distances, 0) * table.rates
        costs = np.where(np.isnan(costs), table.weights, costs)
        for index, axis in enumerate(translation.axes):
            if axis.feature.is_linked:
                cells = slice(*translation.grid.offsets[index : index + 2])
                costs[cells] *= self.linked_distances(axis, axis.sample(point[index]))
        prices = self._prices_of(translation, costs)
        prices[translation.grid.numbered(point)] = 0
        return prices

    def of_moves(self, translation: Translation, feature: Feature, distances: Array) -> Array:
        """Returns the prices of moving a numeric feature by each of these distances."""
        rate = self.weight(feature) / self.scale(feature)
        return self._prices_of(translation, distances * rate)

    def weight(self, feature: Feature) -> float:
        """Returns what it costs to move a feature by the distance 1."""
        return self._weights.get(feature.columns[0], 1.0)

    def scale(self, feature: Feature) -> float:
        """Returns the distance that counts as 1: the user's, or the spread of the data or cuts."""
        axis = self._model_axes.get(feature.columns)
        scale = self._scales.get(feature.columns[0]) or feature.deviation
        return scale or (axis and axis.cut_deviation) or 1.0

    def _prices_of(self, translation: Translation, costs: Array) -> Array:
        """Returns the costs with the fee, in whole ten-thousandths, and at most the `dearest`."""
        capped = np.minimum(self.fee + costs, dearest(translation))
        return np.asarray(np.rint(capped * LiteralCosts.UNIT).astype(np.int64))

    def linked_distances(self, axis: Axis, value: Any) -> list[float]:
        """Returns how far the numbers among linked columns move to each cell, or 1 if none does."""
        key = axis.feature.name, axis.size, value
        if key not in self._distances:
            self._distances[key] = [
                axis.feature.distance(value, other, self._scales) or 1 for other in axis.unordered
            ]
        return self._distances[key]

    def _cell_table(self, translation: Translation) -> _CellTable:
        """Returns what the prices of all rows share, for the cells of this translation."""
        axes = translation.axes
        owners = np.repeat(np.arange(len(axes)), [axis.size for axis in axes])
        weights = np.array([self.weight(axis.feature) for axis in axes])
        rates = weights / [self.scale(axis.feature) for axis in axes]
        lowest, highest = np.concatenate([axis.extents for axis in axes], axis=1)
        return _CellTable(translation, owners, lowest, highest, weights[owners], rates[owners])


def dearest(translation: Translation) -> float:
    """Returns the highest cost of a feature that keeps sums exact. Answers with it are refused."""
    terms = len(translation.axes) + 1
    return float(min(2**53 // terms, 2**61 // terms**2, 10**15) // LiteralCosts.UNIT)
