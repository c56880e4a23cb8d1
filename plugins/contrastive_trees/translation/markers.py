"""Notices a number such as -999 that stands for "missing", where the model cannot say so.

Such a number is a *marker*. XGBoost's files do not keep its `missing` parameter, so a loaded model
would take it for a number.
"""

import re
from collections.abc import Iterator

import numpy as np

from contrastive import InputError
from contrastive.variables import number_text
from contrastive_trees.arrays import Array
from contrastive_trees.features.derived import floats_of
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank

_FREQUENT_SHARE = 0.01
"""A far-off value is suspect if at least this share of the rows has it."""
_NINES = re.compile(r"-9{2,}")
"""Numbers such as -99 and -999, which are suspect however rare they are."""
_TRIED_ROWS = 50
"""How many rows with a suspect value are put to the model."""


def refuse_unnamed_marker(translation: Translation) -> None:
    """Raises InputError if the data seems to hold a marker that the user has not declared.

    That is only if the model would score some row differently with that value missing.
    """
    schema, model = translation.schema, translation.model
    has_lost_marker = model.family.forgets_marker and model.family.absent is None
    if not has_lost_marker or model.missing is not None or model.steps or not schema.size:
        return
    for feature in (axis.feature for axis in translation.axes if axis.ordered):
        column = feature.columns[0]
        values = floats_of(schema.column(column))
        for marker in _likely_markers(values[~np.isnan(values)]):
            positions = np.flatnonzero(values == marker).tolist()
            rows = list(map(schema.row, positions[:_TRIED_ROWS]))
            rows += [[*row[:column], Blank.NAN, *row[column + 1 :]] for row in rows]
            with_number, with_blank = np.split(translation.predict(rows).scores[:, -1], 2)
            if (with_number != with_blank).any():
                worst = int(np.abs(with_number - with_blank).argmax())
                shown = number_text(marker)
                raise InputError(
                    f"column {feature.name!r} holds {shown} in {len(positions):,} rows, "
                    "far from its other values, and XGBoost does not keep its marker of missing "
                    f"values: row {positions[worst]} scores {with_number[worst]:.3g} if it is a "
                    f"number, and {with_blank[worst]:.3g} if it is missing; declare the marker "
                    f"with missing={shown} or --missing={shown}, or that there is none with "
                    "missing=np.nan or --missing=nan"
                )


def _likely_markers(values: Array) -> Iterator[float]:
    """Yields the least and the greatest value, if it is frequent and far off, or is like -999."""
    if not len(values):
        return
    distinct, counts = np.unique(values, return_counts=True)
    for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])):
        value = float(distinct[end])
        is_apart = len(rest) > 1 and value != 0 and np.abs(rest - value).min() > 2 * np.ptp(rest)
        is_frequent = counts[end] >= max(_FREQUENT_SHARE * len(values), 2)
        is_nines = _NINES.fullmatch(number_text(value)) and (rest > value / 2).all()
        if (is_apart and is_frequent) or is_nines:
            yield value
