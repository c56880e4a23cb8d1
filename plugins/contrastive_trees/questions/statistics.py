"""Facts about the user's data that set the defaults of advice: its aim, steps and familiarity.

The *aim* is how far past the cut-off a change must take the score, toward the wanted class, the
*foil*. A changed number is a multiple of its *step*. A change is *familiar* only if it makes no
pair of categories that the data avoids. *Advice* is a change of a row that gives the wanted outcome
and meets further conditions, such as round numbers.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import native

_LEAST_ODDS, _MOST_ODDS = 1.5, 100
"""The bounds on what `odds` returns."""
_SCORED_ROWS = 500
"""The default aim is estimated from at most this many rows."""
_FEW_VALUES = 20
"""A column with no more distinct values than this has no default step."""
EXPECTED_ROWS = 10
"""A pair of categories that never occurs is telling if chance would give it this many rows."""


class _CategoryCodes(NamedTuple):
    """The categories of one feature in the data, numbered from 0."""

    by_row: Array
    by_values: dict[tuple[Any, ...], int]
    """The code for every combination of values in the feature's columns."""


class DataStatistics:
    """Statistics of the data for advice. They are computed on first use, and then cached."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._odds: dict[int, float] = {}
        self._value_counts: dict[int, int] = {}
        self._codes: dict[tuple[int, ...], _CategoryCodes] = {}
        self._unseen_pairs: dict[tuple[tuple[int, ...], ...], set[tuple[int, int]]] = {}

    def odds(self, translation: Translation, foil: int) -> float:
        """Returns how many times better than at the cut-off the odds of advice are by default."""
        if foil not in self._odds:
            odds = round(math.exp(self._safety_margin(translation, foil)), 1)
            self._odds[foil] = min(max(odds, _LEAST_ODDS), _MOST_ODDS)
        return self._odds[foil]

    def _safety_margin(self, translation: Translation, foil: int) -> float:
        """Returns how far past the cut-off, in log-odds, advice should go to survive retraining.

        The surer a booster is of its own data, the more its scores move when it is trained again.
        So advice goes half as far as the median row, but not past the median row of the foil.
        """
        model, size = translation.model, self._schema.size
        if not size or model.family.votes:
            return 0.0
        positions = range(0, size, math.ceil(size / _SCORED_ROWS))
        scores = translation.predict(list(map(self._schema.row, positions))).scores
        log_scores = np.log(scores.astype(float).clip(1e-12))
        cut_off = min(max(model.turning_score or 0.5, 1e-12), 1 - 1e-12)
        log_scores[:, 1] -= math.log(cut_off / (1 - cut_off))
        ranked = np.sort(log_scores)
        leads = ranked[:, -1] - ranked[:, -2]
        foil_leads = leads[log_scores.argmax(axis=1) == foil]
        foil_median = np.median(foil_leads) if len(foil_leads) else math.inf
        return float(min(np.median(leads) / 2, foil_median))

    def step_of(self, feature: Feature, scale: float) -> float | None:
        """Returns the default step: the greatest 1, 2 or 5 × 10ᵏ within a tenth of the scale.

        Returns None if there is no data, or if the column has few distinct values.
        """
        column = feature.columns[0]
        if self._schema.size and column not in self._value_counts:
            self._value_counts[column] = self._schema.column(column).nunique()
        if self._value_counts.get(column, 0) <= _FEW_VALUES:
            return None
        power = math.floor(math.log10(scale / 10))
        round_steps = (float(f"{digit}e{power}") for digit in (5, 2, 1))
        step = next(step for step in round_steps if step <= scale / 10 * (1 + 1e-12))
        return max(step, 1) if feature.is_integer else step

    def is_unseen_combination(
        self, first: Feature, first_category: Any, second: Feature, second_category: Any
    ) -> bool:
        """Returns whether no row has both categories, although chance would give ten such rows."""
        if not self._schema.size:
            return False
        first_codes, second_codes = self._codes_of(first), self._codes_of(second)
        key = (first.columns, second.columns)
        if key not in self._unseen_pairs:
            self._unseen_pairs[key] = _unseen_pairs(first_codes.by_row, second_codes.by_row)
        pair = (
            first_codes.by_values.get(tuple(first.spread(first_category))),
            second_codes.by_values.get(tuple(second.spread(second_category))),
        )
        return pair in self._unseen_pairs[key]

    def rows_with(self, feature: Feature, category: Any) -> Array:
        """Returns for each row of the data whether it has this category."""
        codes = self._codes_of(feature)
        return np.asarray(codes.by_row == codes.by_values.get(tuple(feature.spread(category)), -1))

    def _codes_of(self, feature: Feature) -> _CategoryCodes:
        """Returns the codes of a feature's categories in the data."""
        if feature.columns not in self._codes:
            by_row = self._schema.combination_codes(feature.columns)
            _, first_rows = np.unique(by_row, return_index=True)
            columns = [
                map(native, self._schema.column(column).iloc[first_rows].tolist())
                for column in feature.columns
            ]
            by_values = {values: code for code, values in enumerate(zip(*columns, strict=True))}
            self._codes[feature.columns] = _CategoryCodes(by_row, by_values)
        return self._codes[feature.columns]


def _unseen_pairs(first: Array, second: Array) -> set[tuple[int, int]]:
    """Returns the pairs of codes that no row has, although independent columns often would."""
    is_unseen = np.outer(np.bincount(first), np.bincount(second)) >= EXPECTED_ROWS * len(first)
    is_unseen[first, second] = False
    return {(row, column) for row, column in np.argwhere(is_unseen).tolist()}
