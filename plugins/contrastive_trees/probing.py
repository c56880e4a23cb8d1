"""Carries thresholds back to the user's units by running the real pipeline.

Algebra would miss the rounding of scalers and of float32. Bisection over the floats themselves
finds the last value that goes left, exactly.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from contrastive import InputError
from contrastive_trees.features import Feature
from contrastive_trees.models import columns_of
from contrastive_trees.models.family import Array, untranslatable
from contrastive_trees.schema import Schema

_FARTHEST = 1e30
"""Beyond any threshold that is not infinite, and still a float32 once it is scaled."""


class Prober:
    def __init__(self, schema: Schema, features: Sequence[Feature]) -> None:
        self.schema, self.features, self.model = schema, features, schema.model
        owner = {c: index for index, feature in enumerate(features) for c in feature.columns}
        self.feature_of = [owner[column] for column in self.model.sources]
        """For each input of the trees, the index of its feature."""
        family = self.model.family
        self._omits_zero = family.sparse_zero_is_absent and sparse.issparse(self._inputs({}))
        if self._omits_zero and family.absent is not None:
            raise untranslatable("XGBoost's `missing` together with sparse input")
        self.absent = 0.0 if self._omits_zero else family.absent
        """The number that counts as missing, if one does."""

    def cast(self, values: Array) -> Array:
        """The numbers as the trees compare them."""
        cast = self.model.family.cast(values)
        # A sparse matrix omits only a true zero, and not a number that float32 makes one.
        return (
            np.where(cast == 0, np.sign(values) * math.ulp(0), cast) if self._omits_zero else cast
        )

    def inputs(self, values: Mapping[int, Sequence[Any] | Array]) -> list[Array]:
        """Each input of the trees, when each given feature runs through its `values`."""
        return columns_of(self._inputs(values))

    def accepts(self, index: int, values: Sequence[Any]) -> bool:
        try:
            self._inputs({index: values})
        except InputError:
            return False
        return True

    def cuts(self, thresholds: Mapping[int, Array]) -> dict[int, Array]:
        """For thresholds by input, the greatest values that go left, by feature."""
        by_feature: dict[int, list[int]] = {}
        for column in thresholds:
            by_feature.setdefault(self.feature_of[column], []).append(column)
        sizes = {f: sum(len(thresholds[c]) for c in columns) for f, columns in by_feature.items()}

        def go_left(keys: dict[int, Array]) -> dict[int, Array]:
            inputs = self.inputs({feature: _floats(key) for feature, key in keys.items()})
            verdicts = {}
            for feature, columns in by_feature.items():
                parts, start = [], 0
                for column in columns:
                    values = inputs[column][start : (start := start + len(thresholds[column]))]
                    parts.append(self.cast(values) <= thresholds[column])
                verdicts[feature] = np.concatenate(parts)
            return verdicts

        end = np.float64(_FARTHEST).view(np.int64)
        lows = {feature: np.full(size, -end) for feature, size in sizes.items()}
        highs = {feature: np.full(size, end) for feature, size in sizes.items()}
        at_low, at_high = go_left(lows), go_left(highs)
        for _ in range(64 if sizes else 0):
            middles = {
                f: (lows[f] >> 1) + (highs[f] >> 1) + (lows[f] & highs[f] & 1) for f in sizes
            }
            for feature, left in go_left(middles).items():
                lows[feature] = np.where(left, middles[feature], lows[feature])
                highs[feature] = np.where(left, highs[feature], middles[feature])
        return {f: _floats(lows[f])[at_low[f] & ~at_high[f]] for f in sizes}

    def _inputs(self, values: Mapping[int, Sequence[Any] | Array]) -> Any:
        height = max(map(len, values.values()), default=1)
        columns: list[Any] = [None] * len(self.schema.names)
        for index, feature in enumerate(self.features):
            given = values.get(index, ())
            if isinstance(given, np.ndarray):
                columns[feature.columns[0]] = np.concatenate([given, np.zeros(height - len(given))])
                continue
            rows = [feature.spread(each) for each in [*given, self.schema.any_value(feature)]]
            for place, column in enumerate(feature.columns):
                spread = [row[place] for row in rows]
                columns[column] = (spread + spread[-1:] * height)[:height]
        try:
            return self.model.inputs(self.schema.frame(columns))
        except (ValueError, TypeError) as error:
            raise InputError(f"the model does not take this data: {error}") from None


def _floats(keys: Array) -> Array:
    """The floats in order are their bit patterns in order, mirrored below zero."""
    values: Array = np.copysign(np.abs(keys).view(np.float64), keys)
    return values
