"""Notices a number that stands for "missing", beside a model that cannot name its marker."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive.variables import number_text
from contrastive_trees.arrays import Array
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank

_FREQUENT = 0.01
_NINES = re.compile(r"-9{2,}")
_TRIED_ROWS = 50


def refuse_unnamed_marker(translation: Translation) -> None:
    """Only if the model would score some row otherwise with that value missing."""
    schema, model = translation.schema, translation.model
    if not (model.family.forgets_marker and model.missing is None and schema.size):
        return
    if model.steps or model.family.absent is not None:
        return
    for feature in (axis.feature for axis in translation.axes if axis.ordered):
        column = feature.columns[0]
        values = pd.to_numeric(schema.column(column), errors="coerce").to_numpy(
            float, na_value=np.nan
        )
        for marker in _far_off(values[~np.isnan(values)]):
            numbers = np.flatnonzero(values == marker)[:_TRIED_ROWS].tolist()
            rows = list(map(schema.row, numbers))
            rows += [[*row[:column], Blank.NAN, *row[column + 1 :]] for row in rows]
            with_number, with_blank = np.split(translation.predict(rows).scores[:, -1], 2)
            if (with_number != with_blank).any():
                at, shown = int(np.abs(with_number - with_blank).argmax()), number_text(marker)
                raise InputError(
                    f"column {feature.name!r} holds {shown} in {(values == marker).sum():,} rows, "
                    "far from its other values, and XGBoost does not keep its marker of missing "
                    f"values: row {numbers[at]} scores {with_number[at]:.3g} if it is a number, "
                    f"and {with_blank[at]:.3g} if it is missing; declare the marker with "
                    f"missing={shown} or --missing={shown}, or that there is none with "
                    "missing=np.nan or --missing=nan"
                )


def _far_off(values: Array) -> Iterator[float]:
    """The least and the greatest value, as far as they look like no measurement."""
    distinct, counts = np.unique(values, return_counts=True)
    for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])) if len(distinct) else ():
        value = float(distinct[end])
        is_apart = len(rest) > 1 and value and np.abs(rest - value).min() > 2 * np.ptp(rest)
        is_frequent = counts[end] >= max(_FREQUENT * len(values), 2)
        if (is_apart and is_frequent) or (
            _NINES.fullmatch(number_text(value)) and (rest > value / 2).all()
        ):
            yield value
