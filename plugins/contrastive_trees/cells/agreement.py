"""Compares a compiled model with the user's own `predict`, on rows that we have not touched."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.space import Point
from contrastive_trees.data.features import Row
from contrastive_trees.models.model import Prediction

_SAMPLE = 300
_MOST_TRIED_ALONE = 20


def check_on_data(ensemble: Ensemble) -> None:
    schema = ensemble.schema
    if not schema.size:
        return
    schema.model.family.check_data(schema.data)
    rows, points = {}, {}
    for number in np.unique(np.linspace(0, schema.size - 1, _SAMPLE).astype(int)).tolist():
        with suppress(InputError):  # Such a row is refused when it is asked about.
            row = schema.row(number)
            for feature in ensemble.features:
                feature.read(row)
            points[number], rows[number] = ensemble.point_of(row), row
    numbers, theirs = _predicted(ensemble, rows)
    if theirs is None:
        return
    if found := first_disagreement(ensemble, [points[number] for number in numbers], theirs):
        at, by_model, by_trees = found
        raise InputError(
            f"the model's own predict gives row {numbers[at]} {by_model}, but its trees give "
            f"{by_trees}; it cannot be translated exactly, so it cannot be explained"
        )


def first_disagreement(
    ensemble: Ensemble, points: list[Point], theirs: Prediction
) -> tuple[int, str, str] | None:
    """Its place among the points, what the model gives there, and what the trees give."""
    scoring = ensemble.scoring
    totals, is_exact = ensemble.totals_at(points)
    is_wrong = ~scoring.may_give(totals, theirs.scores)
    for index in np.unique(theirs.classes).tolist() if ensemble.schema.model.classes else ():
        may_hold = scoring.verdicts(scoring.outcome_of(index), totals, is_exact)[1]
        is_wrong |= (theirs.classes == index) & ~may_hold
    if not is_wrong.any():
        return None
    at = int(is_wrong.argmax())
    return at, said(ensemble, theirs, at), said(ensemble, scoring.estimate(totals), at)


def check_on_row(ensemble: Ensemble, frame: Any, point: Point, index: int) -> None:
    """For a row that comes in other dtypes than the data has."""
    aligned = ensemble.schema.aligned(frame)
    if list(aligned.dtypes) == ensemble.schema.layout.dtypes:
        return
    if (theirs := _untouched(ensemble, aligned)) is None:
        return
    totals = ensemble.totals_at([point])[0]
    if theirs.classes[0] != index or not ensemble.scoring.may_give(totals, theirs.scores)[0]:
        ours = ensemble.predict([ensemble.row_at(point)])
        raise InputError(
            "the model gives this row {}, but {} in the dtypes of the data; give the data and the "
            "rows the same dtypes".format(*(said(ensemble, each, 0) for each in (theirs, ours)))
        )


def said(ensemble: Ensemble, prediction: Prediction, at: int) -> str:
    index, classes = prediction.classes[at], ensemble.schema.model.classes
    score = prediction.scores[at, index]
    return f"{classes[index]!r} (score {score:.6g})" if classes else f"{score:.9g}"


def _predicted(ensemble: Ensemble, rows: dict[int, Row]) -> tuple[list[int], Prediction | None]:
    data, numbers = ensemble.schema.data, list(rows)
    sample = data.iloc[numbers] if isinstance(data, pd.DataFrame) else data[numbers]
    if not rows or (theirs := _untouched(ensemble, sample)):
        return numbers, theirs if rows else None
    # The model does not take the data as it is: text for its categories, say, or one bad row.
    with suppress(InputError):
        return numbers, ensemble.predict(list(rows.values()))
    taken = []
    for number in numbers[:_MOST_TRIED_ALONE]:
        with suppress(InputError):
            ensemble.predict([rows[number]])
            taken.append(number)
    return taken, ensemble.predict([rows[number] for number in taken]) if taken else None


def _untouched(ensemble: Ensemble, table: Any) -> Prediction | None:
    model = ensemble.schema.model
    if isinstance(table, pd.DataFrame) and model.column_names is not None:
        table = table.set_axis(model.column_names, axis=1)
    try:
        return model.predict(table, is_thorough=True)
    except (ValueError, TypeError):
        return None
