"""Carries thresholds back to the user's units by running the real pipeline.

Algebra would miss the rounding of scalers and of float32. Bisection over the values that a column
can hold finds the last one that goes left, exactly.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.columns.schema import Schema
from contrastive_trees.data.features import FARTHEST, Feature
from contrastive_trees.data.values import number_type, whole_range
from contrastive_trees.models.family import Array, Seen

_LARGEST_KEY = 2**63 - 2


class Prober:
    def __init__(self, schema: Schema, features: Sequence[Feature]) -> None:
        self.schema, self.features, self.model = schema, features, schema.model
        owner = {c: index for index, feature in enumerate(features) for c in feature.columns}
        self.feature_of = [owner[column] for column in self.model.sources]
        """For each input of the trees, the index of its feature."""
        self._dtypes, self._filler = schema.layout.dtypes_of(features), schema.any_row(features)

    def seen(self, values: Mapping[int, Sequence[Any] | Array], bounded: bool = True) -> Seen:
        """What the trees see when each given feature runs through its `values`."""
        height = max(map(len, values.values()), default=1)
        columns: list[Any] = [None] * len(self._filler)
        for index, given in values.items():
            feature = self.features[index]
            if isinstance(given, np.ndarray):
                columns[feature.columns[0]] = np.resize(given, height)
                continue
            rows = [feature.spread(each) for each in given]
            for place, column in enumerate(feature.columns):
                spread = [row[place] for row in rows]
                columns[column] = spread + [self._filler[column]] * (height - len(spread))
        for column, filler in enumerate(self._filler):
            if columns[column] is None:
                columns[column] = (
                    np.zeros(height, int)
                    if type(filler) is int and not filler
                    else [filler] * height
                )
        try:
            return self.model.seen(self.schema.layout.table(columns, self._dtypes), bounded)
        except (ValueError, TypeError) as error:
            raise InputError(f"the model does not take this data: {error}") from None

    def accepts(self, values: Mapping[int, Sequence[Any]]) -> bool:
        try:
            self.seen(values)
        except InputError:
            return False
        return True

    def cuts(
        self, thresholds: Mapping[int, Array], guesses: Mapping[int, Array]
    ) -> dict[int, list[Any]]:
        """By input, the greatest value that goes left of each threshold; NaN if all or none do.

        A right guess saves the bisection.
        """
        scales = {c: _Scale(self.features[self.feature_of[c]]) for c in thresholds}
        lows = {c: scales[c].keys(guesses.get(c, thresholds[c])) for c in thresholds}
        highs = {c: keys + 1 for c, keys in lows.items()}
        if not thresholds:
            return {}
        at_low, at_high = (self._go_left(thresholds, scales, keys) for keys in (lows, highs))
        for c, scale in scales.items():
            is_wrong = ~at_low[c] | at_high[c]
            lows[c][is_wrong], highs[c][is_wrong] = scale.least, scale.greatest
        at_low, at_high = (self._go_left(thresholds, scales, keys) for keys in (lows, highs))
        has_cut = {c: at_low[c] & ~at_high[c] for c in thresholds}
        while open_ := {
            c: at
            for c in scales
            if len(at := np.flatnonzero(has_cut[c] & (lows[c] + 1 < highs[c])))
        }:
            middles = {c: _middle(lows[c][at], highs[c][at]) for c, at in open_.items()}
            asked = {c: thresholds[c][at] for c, at in open_.items()}
            for c, left in self._go_left(asked, scales, middles).items():
                lows[c][open_[c][left]], highs[c][open_[c][~left]] = (
                    middles[c][left],
                    middles[c][~left],
                )
        return {
            c: [
                cut if has else math.nan
                for cut, has in zip(scale.values(lows[c]).tolist(), has_cut[c], strict=True)
            ]
            for c, scale in scales.items()
        }

    def _go_left(
        self,
        thresholds: Mapping[int, Array],
        scales: Mapping[int, "_Scale"],
        keys: Mapping[int, Array],
    ) -> dict[int, Array]:
        """The inputs that come from one feature take their turns in its column."""
        turns: dict[int, list[Array]] = {}
        starts = {}
        for column, own in keys.items():
            earlier = turns.setdefault(self.feature_of[column], [])
            starts[column] = sum(map(len, earlier))
            earlier.append(scales[column].values(own))
        seen = self.seen({index: np.concatenate(each) for index, each in turns.items()}, False)
        return {
            column: seen.numbers(column)[start : start + len(keys[column])] <= thresholds[column]
            for column, start in starts.items()
        }


class _Scale:
    """Numbers a feature's values in order. Floats in order are their bit patterns, mirrored."""

    def __init__(self, feature: Feature) -> None:
        own, self._is_integer = number_type(feature.dtype), feature.is_integer
        farthest = min(float(np.finfo(own).max), FARTHEST) if own.kind == "f" else FARTHEST
        end = int(np.float64(farthest).view(np.int64))
        least, greatest = whole_range(own) if self._is_integer else (-end, end)
        self.least, self.greatest = max(least, -_LARGEST_KEY), min(greatest, _LARGEST_KEY)

    def keys(self, values: Array) -> Array:
        values = np.nan_to_num(np.asarray(values, dtype=float))
        if self._is_integer:
            keys = np.floor(values.clip(-(2.0**62), 2.0**62)).astype(np.int64)
        else:
            keys = np.abs(values).view(np.int64) * np.where(values < 0, -1, 1)
        return np.asarray(keys.clip(self.least, self.greatest - 1))

    def values(self, keys: Array) -> Array:
        return keys if self._is_integer else np.copysign(np.abs(keys).view(np.float64), keys)


def _middle(lows: Array, highs: Array) -> Array:
    return np.asarray((lows >> 1) + (highs >> 1) + (lows & highs & 1))
