"""Checks a translated model against the model's own `predict`, on the user's untouched rows.

A translation that disagrees with its model would prove things about another model, so it is
refused.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis.
"""

from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.translation.translation import Translation

_FEWEST_ROWS, _MOST_ROWS = 30, 300
_SAMPLE_CELLS = 60_000
"""About this many values of the data are checked, within those numbers of rows."""
_MOST_TRIED_ALONE = 20
"""If the model refuses the sample as a whole, this many of its rows are tried one by one."""


class Disagreement(NamedTuple):
    """A point on which the model and its translated trees differ, with both outcomes in words."""

    position: int
    """The point's position among those that were compared."""
    by_model: str
    """The outcome that the model's own `predict` gives."""
    by_trees: str
    """The outcome that the translated trees give."""


def check_on_data(translation: Translation) -> None:
    """Raises InputError if the trees and the model disagree on a sample of the data's rows."""
    schema = translation.schema
    if not schema.size:
        return
    schema.model.family.check_data(schema.data)
    count = np.clip(_SAMPLE_CELLS // len(schema.names), _FEWEST_ROWS, _MOST_ROWS)
    points = {}
    for number in np.unique(np.linspace(0, schema.size - 1, count).astype(int)).tolist():
        with suppress(InputError):  # Such a row is refused when it is asked about.
            row = schema.row(number)
            for feature in translation.features:
                feature.read(row)
            points[number] = translation.point_of(row)
    numbers = list(points)
    prediction = own_prediction(translation, numbers)
    if prediction is None:  # One bad row may have spoilt the whole sample.
        numbers = [
            number
            for number in numbers[:_MOST_TRIED_ALONE]
            if own_prediction(translation, [number])
        ]
        prediction = own_prediction(translation, numbers)
    if prediction is None:
        return
    disagreement = first_disagreement(
        translation, [points[number] for number in numbers], prediction
    )
    if disagreement is None:
        return
    message = (
        f"the model's own predict gives row {numbers[disagreement.position]} "
        f"{disagreement.by_model}, but its trees give {disagreement.by_trees}; "
        "it cannot be translated exactly, so it cannot be explained"
    )
    if translation.model.probed_steps:
        message += f"; probing may have misread {' or '.join(translation.model.probed_steps)}"
    raise InputError(message)


def own_prediction(translation: Translation, numbers: list[int]) -> Prediction | None:
    """Returns the model's own prediction for these rows of the data, or None if it refuses one.

    `numbers` are the rows' positions. The rows are given to it untouched. If it does not take them
    so, as with text where it needs the dtype `category`, they are given in the dtypes that it
    needs. No rows give None too.
    """
    if not numbers:
        return None
    schema = translation.schema
    data = schema.data
    table = data.iloc[numbers] if isinstance(data, pd.DataFrame) else data[numbers]
    prediction = _predict_untouched(translation, table)
    if prediction is None:
        with suppress(InputError):
            prediction = translation.predict(list(map(schema.row, numbers)))
    return prediction


def first_disagreement(
    translation: Translation, points: list[Point], prediction: Prediction
) -> Disagreement | None:
    """Returns the first point at which the trees cannot give the model's `prediction`, or None."""
    scoring = translation.scoring
    totals = scoring.totals_at(points)
    is_wrong = ~scoring.may_give(totals, prediction.scores)
    if translation.model.classes:
        for index in np.unique(prediction.classes).tolist():
            has_class = prediction.classes == index
            target = translation.target(scoring.outcome_of(index))
            _, may_hold = target.verdicts_at(list(compress(points, has_class)))
            is_wrong[has_class] |= ~may_hold
    if not is_wrong.any():
        return None
    position = int(is_wrong.argmax())
    return Disagreement(
        position,
        by_model=describe_prediction(translation, prediction, position),
        by_trees=describe_prediction(translation, scoring.estimate(totals), position),
    )


def check_on_row(translation: Translation, frame: Any, point: Point, index: int) -> None:
    """Raises InputError if a row gets another outcome in its own dtypes than in the data's.

    `frame` holds the row as the user gave it, `point` has its cells, and `index` is its class
    according to the trees.
    """
    aligned = translation.schema.aligned(frame)
    if list(aligned.dtypes) == translation.schema.layout.dtypes:
        return
    as_given = _predict_untouched(translation, aligned)
    if as_given is None:
        return
    totals = translation.scoring.totals_at([point])
    if as_given.classes[0] != index or not translation.scoring.may_give(totals, as_given.scores)[0]:
        converted = translation.predict([translation.row_at(point)])
        raise InputError(
            f"the model gives this row {describe_prediction(translation, as_given, 0)}, but "
            f"{describe_prediction(translation, converted, 0)} in the dtypes of the data; "
            "give the data and the rows the same dtypes"
        )


def describe_prediction(translation: Translation, prediction: Prediction, position: int) -> str:
    """Returns one row of a prediction in words: its class and score, or a regressor's value."""
    classes = translation.model.classes
    index = prediction.classes[position]
    score = prediction.scores[position, index]
    return f"{classes[index]!r} (score {score:.6g})" if classes else f"{score:.9g}"


def _predict_untouched(translation: Translation, table: Any) -> Prediction | None:
    """Returns the model's prediction for a table as it is, or None if the model refuses it."""
    model = translation.model
    if isinstance(table, pd.DataFrame) and model.column_names is not None:
        table = table.set_axis(model.column_names, axis=1)
    try:
        return model.predict(table, is_thorough=True)
    except (ValueError, TypeError):
        return None
