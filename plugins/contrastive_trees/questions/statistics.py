"""What is usual in the data: round amounts, categories that go together, and sure scores."""

import math
from typing import Any

import numpy as np
import pandas as pd

from contrastive_trees.features.feature import Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import native

_LEAST_ODDS, _MOST_ODDS, _SCORED_ROWS = 1.5, 100, 500
_MANY_VALUES = 20
_EXPECTED = 10
"""A pair that never occurs is strange if chance alone would give it this often."""


class DataStatistics:
    """Each is worked out when it is first asked for."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._counts: dict[int, int] = {}
        self._codes: dict[tuple[int, ...], tuple[Any, dict[Any, int]]] = {}
        self._strange: dict[tuple[tuple[int, ...], ...], set[tuple[int, int]]] = {}
        self._odds: dict[int, float] = {}

    def odds(self, translation: Translation, foil: int) -> float:
        """By default, how many times better than at the cut-off the odds of advice must be.

        The surer a booster is of its own data, the more its scores move when it is trained again.
        So it goes half as far as the median row, in log-odds, but not past the foil's median row.
        """
        if foil not in self._odds:
            model, size, lead = translation.model, self._schema.size, 0.0
            if size and not model.family.votes:
                rows = map(self._schema.row, range(0, size, math.ceil(size / _SCORED_ROWS)))
                logs = np.log(translation.predict(list(rows)).scores.astype(float).clip(1e-12))
                cut = min(max(model.turning_score or 0.5, 1e-12), 1 - 1e-12)
                logs[:, 1] -= math.log(cut / (1 - cut))
                leads = np.diff(np.sort(logs)[:, -2:])[:, 0]
                own = leads[logs.argmax(axis=1) == foil]
                lead = min(np.median(leads) / 2, np.median(own) if len(own) else math.inf)
            self._odds[foil] = min(max(round(math.exp(lead), 1), _LEAST_ODDS), _MOST_ODDS)
        return self._odds[foil]

    def step_of(self, feature: Feature, scale: float) -> float | None:
        """For a column of many values, the greatest 1, 2 or 5 × 10ᵏ within a tenth of its scale."""
        if not self._schema.size or self._count(feature.columns[0]) <= _MANY_VALUES:
            return None
        power = math.floor(math.log10(scale / 10))
        step = next(
            x for x in (float(f"{n}e{power}") for n in (5, 2, 1)) if x <= scale / 10 * (1 + 1e-12)
        )
        return max(step, 1) if feature.is_integer else step

    def _count(self, column: int) -> int:
        if column not in self._counts:
            self._counts[column] = self._schema.column(column).nunique()
        return self._counts[column]

    def is_unseen_combination(self, first: Feature, one: Any, second: Feature, other: Any) -> bool:
        """Whether two categories never go together, although by chance they often would."""
        if not self._schema.size:
            return False
        (left, known), (right, others) = self._coded(first), self._coded(second)
        if (key := (first.columns, second.columns)) not in self._strange:
            seen = np.zeros((len(known), len(others)), dtype=bool)
            seen[left, right] = True
            is_due = np.outer(np.bincount(left), np.bincount(right)) >= _EXPECTED * len(left)
            self._strange[key] = {(a, b) for a, b in np.argwhere(is_due & ~seen).tolist()}
        pair = known.get(tuple(first.spread(one))), others.get(tuple(second.spread(other)))
        return pair in self._strange[key]

    def _coded(self, feature: Feature) -> tuple[Any, dict[Any, int]]:
        """A number for each row's category, and the numbers by the values of its columns."""
        if feature.columns not in self._codes:
            columns = [self._schema.column(column) for column in feature.columns]
            each = np.column_stack([pd.factorize(own)[0] for own in columns])
            _, firsts, codes = np.unique(each, return_index=True, return_inverse=True, axis=0)
            values = zip(*(map(native, own.iloc[firsts].tolist()) for own in columns), strict=True)
            self._codes[feature.columns] = codes.ravel(), {x: n for n, x in enumerate(values)}
        return self._codes[feature.columns]
