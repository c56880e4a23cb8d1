"""Compares a compiled model with the user's own `predict`, on rows that we have not touched."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.data.features import Row

_SAMPLE = 300
_MOST_TRIED_ALONE = 20


def check_on_data(ensemble: Ensemble) -> None:
    schema = ensemble.schema
    if not schema.size:
        return
    schema.model.family.check_data(schema.data)
    numbers = np.unique(np.linspace(0, schema.size - 1, _SAMPLE).astype(int)).tolist()
    rows, points = {}, {}
    for number in numbers:
        with suppress(InputError):  # Such a row is refused when it is asked about.
            row = schema.row(number)
            for feature in ensemble.features:
                feature.read(row)
            points[number], rows[number] = ensemble.point_of(row), row
    if not rows:
        return
    ours = dict(zip(points, ensemble.classes_at(list(points.values())), strict=True))
    for number, theirs in _predicted(ensemble, rows).items():
        if theirs != ours[number]:
            raise mismatch(ensemble, f"row {number}", theirs, ours[number])


def check_on_row(ensemble: Ensemble, frame: Any, ours: int) -> None:
    """For a row that comes in other dtypes than the data has."""
    if (theirs := _untouched(ensemble, ensemble.schema.aligned(frame))) and theirs[0] != ours:
        classes = ensemble.schema.model.classes
        raise InputError(
            f"the model gives this row {classes[theirs[0]]!r}, but {classes[ours]!r} in the "
            "dtypes of the data; give the data and the rows the same dtypes"
        )


def mismatch(ensemble: Ensemble, what: str, theirs: int, ours: int) -> InputError:
    classes = ensemble.schema.model.classes
    return InputError(
        f"the model's own predict gives {what} {classes[theirs]!r}, but its trees give "
        f"{classes[ours]!r}; it cannot be translated exactly, so it cannot be explained"
    )


def _predicted(ensemble: Ensemble, rows: dict[int, Row]) -> dict[int, int]:
    data, numbers = ensemble.schema.data, list(rows)
    sample = data.iloc[numbers] if isinstance(data, pd.DataFrame) else data[numbers]
    if theirs := _untouched(ensemble, sample):
        return dict(zip(numbers, theirs, strict=True))
    # The model does not take the data as it is: text for its categories, say, or one bad row.
    with suppress(InputError):
        return dict(zip(numbers, ensemble.predict(list(rows.values())), strict=True))
    found = {}
    for number in numbers[:_MOST_TRIED_ALONE]:
        with suppress(InputError):
            found[number] = ensemble.predict([rows[number]])[0]
    return found


def _untouched(ensemble: Ensemble, table: Any) -> list[int] | None:
    model = ensemble.schema.model
    if isinstance(table, pd.DataFrame) and model.column_names is not None:
        table = table.set_axis(model.column_names, axis=1)
    try:
        return model.predict(table)
    except (ValueError, TypeError):
        return None
