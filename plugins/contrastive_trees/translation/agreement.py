"""Compares a compiled model with the user's own `predict`, on rows that we have not touched."""

from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.translation.translation import Translation

_SAMPLE_ROWS, _SAMPLE_CELLS = (30, 300), 60_000
"""The fewest and the most rows, and how many cells decide between the two."""
_MOST_TRIED_ALONE = 20


def check_on_data(translation: Translation) -> None:
    schema = translation.schema
    if not schema.size:
        return
    schema.model.family.check_data(schema.data)
    rows, points, count = {}, {}, np.clip(_SAMPLE_CELLS // len(schema.names), *_SAMPLE_ROWS)
    for number in np.unique(np.linspace(0, schema.size - 1, count).astype(int)).tolist():
        with suppress(InputError):  # Such a row is refused when it is asked about.
            row = schema.row(number)
            for feature in translation.features:
                feature.read(row)
            points[number], rows[number] = translation.point_of(row), row
    numbers, theirs = _predicted(translation, rows)
    if theirs is None:
        return
    if found := first_disagreement(translation, [points[number] for number in numbers], theirs):
        (at, by_model, by_trees), probed = found, " or ".join(translation.model.probed_steps)
        raise InputError(
            f"the model's own predict gives row {numbers[at]} {by_model}, but its trees give "
            f"{by_trees}; it cannot be translated exactly, so it cannot be explained"
            + f"; probing may have misread {probed}"
            * bool(probed)
        )


def first_disagreement(
    translation: Translation, points: list[Point], theirs: Prediction
) -> tuple[int, str, str] | None:
    """Its place among the points, what the model gives there, and what the trees give."""
    scoring = translation.scoring
    totals = _totals_at(translation, points)
    is_wrong = ~scoring.may_give(totals, theirs.scores)
    for index in np.unique(theirs.classes).tolist() if translation.model.classes else ():
        own = list(compress(points, theirs.classes == index))
        may_hold = translation.target(scoring.outcome_of(index)).verdicts_at(own)[1]
        is_wrong[theirs.classes == index] |= ~may_hold
    if not is_wrong.any():
        return None
    at = int(is_wrong.argmax())
    return at, said(translation, theirs, at), said(translation, scoring.estimate(totals), at)


def check_on_row(translation: Translation, frame: Any, point: Point, index: int) -> None:
    """For a row that comes in other dtypes than the data has."""
    aligned = translation.schema.aligned(frame)
    if list(aligned.dtypes) == translation.schema.layout.dtypes:
        return
    if (theirs := _untouched(translation, aligned)) is None:
        return
    totals = _totals_at(translation, [point])
    if theirs.classes[0] != index or not translation.scoring.may_give(totals, theirs.scores)[0]:
        ours = translation.predict([translation.row_at(point)])
        raise InputError(
            "the model gives this row {}, but {} in the dtypes of the data; give the data and the "
            "rows the same dtypes".format(*(said(translation, each, 0) for each in (theirs, ours)))
        )


def said(translation: Translation, prediction: Prediction, at: int) -> str:
    index, classes = prediction.classes[at], translation.model.classes
    score = prediction.scores[at, index]
    return f"{classes[index]!r} (score {score:.6g})" if classes else f"{score:.9g}"


def _totals_at(translation: Translation, points: list[Point]) -> Array:
    """For each point, the sum of its leaves for each class."""
    values, leaves = translation.scoring.values, translation.scoring.trees.leaves_at(points)
    return np.array([values[own].sum(axis=0) for own in leaves])


def _predicted(
    translation: Translation, rows: dict[int, Row]
) -> tuple[list[int], Prediction | None]:
    data, numbers = translation.schema.data, list(rows)
    sample = data.iloc[numbers] if isinstance(data, pd.DataFrame) else data[numbers]
    if not rows or (theirs := _untouched(translation, sample)):
        return numbers, theirs if rows else None
    # The model does not take the data as it is: text for its categories, say, or one bad row.
    with suppress(InputError):
        return numbers, translation.predict(list(rows.values()))
    taken = []
    for number in numbers[:_MOST_TRIED_ALONE]:
        with suppress(InputError):
            translation.predict([rows[number]])
            taken.append(number)
    return taken, translation.predict([rows[number] for number in taken]) if taken else None


def _untouched(translation: Translation, table: Any) -> Prediction | None:
    model = translation.model
    if isinstance(table, pd.DataFrame) and model.column_names is not None:
        table = table.set_axis(model.column_names, axis=1)
    try:
        return model.predict(table, is_thorough=True)
    except (ValueError, TypeError):
        return None
