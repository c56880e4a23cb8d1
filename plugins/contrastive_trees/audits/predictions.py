"""Puts every row of the data to a model's own `predict`, and compares our reading with that.

A proof is about the trees as we read them. It covers a row of the data only if that row has a
cell on every axis, and if the trees give there what the model gives. Here both are tested for each
row. Rows are taken in blocks, so the memory needed does not grow with the width of the table.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive.prose import counted
from contrastive_trees.arrays import Array, flags_of
from contrastive_trees.check.evaluation import totals_at
from contrastive_trees.clock import Clock
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.schema import Schema
from contrastive_trees.features.wording import value_text
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.translation import agreement
from contrastive_trees.translation.joining import NO_CELL
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank, native

_BLOCK_CELLS = 400_000
"""A block of rows has about so many values."""
_MOST_BLOCK_ROWS = 20_000
_TRIED_VALUES = 20
"""For each feature, so many of the values without a cell are put to the model."""


class DataPredictions:
    """One model's own class and score for each row of its data, kept for all questions."""

    def __init__(self, translation: Translation) -> None:
        self._translation, self.schema = translation, translation.schema
        size, score_count = self.schema.size, max(len(translation.model.classes), 1)
        self.prediction = Prediction(np.zeros(size, np.int32), np.zeros((size, score_count)))
        self.is_predicted = np.zeros(size, bool)
        """False for a row that the model refuses, and for one that has not been reached yet."""
        self._next_row = 0
        self._cells: dict[tuple[int, Axis], Array] = {}
        self._tried: dict[int, set[str]] = {}

    def cells(self, axis: Axis, columns: Sequence[int]) -> Array:
        """Returns each row's cell on an axis, which reads these columns of the data."""
        key = columns[0], axis
        if key not in self._cells:
            self._cells[key] = cells_in_data(axis, self.schema, columns)
        return self._cells[key]

    def complete(self, clock: Clock) -> None:
        """Predicts and compares the rows that are left. After a TimeoutError, the work is kept.

        Raises InputError if our reading of the model is wrong for a row, or leaves one out.
        """
        if self._next_row == self.schema.size:
            return
        axes = clock.during(self._translation.axes)
        columns = [self.cells(axis, axis.feature.columns) for axis in axes]
        left = np.arange(self._next_row, self.schema.size)
        for rows in clock.during(blocks_of(left, len(self.schema.names))):
            points = np.column_stack([column[rows] for column in columns])
            has_cells = (points != NO_CELL).all(axis=1)
            if not has_cells.all():
                self._refuse_dropped_rows(rows, points)
            self._predict(rows[has_cells], points[has_cells], clock)
            self._next_row = int(rows[-1]) + 1

    @property
    def refusal_note(self) -> str | None:
        """What to tell the user if the model itself does not take all rows."""
        refused = np.flatnonzero(~self.is_predicted[: self._next_row])
        if not len(refused):
            return None
        count = counted(len(refused), "row")
        return f"the model gives no prediction for {count} of the data, such as row {refused[0]}"

    def _refuse_dropped_rows(self, rows: Array, points: Array) -> None:
        """Raises InputError for a row that has no cell, although the model takes it."""
        for index in np.flatnonzero((points == NO_CELL).any(axis=0)).tolist():
            feature = self._translation.axes[index].feature
            tried = self._tried.setdefault(index, set())
            for row in rows[points[:, index] == NO_CELL].tolist():
                if len(tried) == _TRIED_VALUES:
                    break
                values = self.schema.row(row)
                shown = " / ".join(value_text(values[column]) for column in feature.columns)
                if shown not in tried and agreement.own_prediction(self._translation, [row]):
                    raise InputError(
                        f"row {row} of the data has {shown} in {feature.name!r}. The model takes "
                        "that, but its pipeline cannot be read for it, so no audit covers the row"
                    )
                tried.add(shown)

    def _predict(self, rows: Array, points: Array, clock: Clock) -> None:
        """Stores the model's own predictions for those of the rows that it takes."""
        prediction = agreement.own_prediction(self._translation, rows.tolist())
        if prediction is not None:
            self._compare(rows, points, prediction)
            # A score is compared with a bound in the precision that the model gives it.
            scores = self.prediction.scores.astype(prediction.scores.dtype, copy=False)
            self.prediction = self.prediction._replace(scores=scores)
            self.prediction.classes[rows], scores[rows] = prediction
            self.is_predicted[rows] = True
        elif len(rows) > 1:  # Find the rows that it refuses.
            clock.check()
            middle = len(rows) // 2
            self._predict(rows[:middle], points[:middle], clock)
            self._predict(rows[middle:], points[middle:], clock)

    def _compare(self, rows: Array, points: Array, prediction: Prediction) -> None:
        """Raises InputError unless the trees give each point what the model gave its row."""
        scoring = self._translation.scoring
        totals = totals_at(scoring.trees, scoring.values, points)
        is_doubtful = ~scoring.may_give(totals, prediction.scores)
        # Near a tie the classes may differ by rounding alone, which the exact test allows for.
        is_doubtful |= scoring.estimate(totals).classes != prediction.classes
        if not is_doubtful.any():
            return
        doubtful = Prediction(prediction.classes[is_doubtful], prediction.scores[is_doubtful])
        doubtful_points = list(map(tuple, points[is_doubtful].tolist()))
        if wrong := agreement.first_disagreement(self._translation, doubtful_points, doubtful):
            raise InputError(
                f"the model's own predict gives row {rows[is_doubtful][wrong.position]} "
                f"{wrong.by_model}, but its trees give {wrong.by_trees}; it cannot be translated "
                "exactly, so it cannot be audited"
            )


def blocks_of(rows: Array, width: int) -> Iterator[Array]:
    """Yields the rows in order, as many at a time as make a small table of `width` columns."""
    count = min(_BLOCK_CELLS // max(width, 1) + 1, _MOST_BLOCK_ROWS)
    return (rows[start : start + count] for start in range(0, len(rows), count))


def cells_in_data(axis: Axis, schema: Schema, columns: Sequence[int]) -> Array:
    """Returns each row's cell on an axis, in the smallest type of integer that holds it.

    A value that the axis lacks, or for which a step of the pipeline is not defined, gets NO_CELL.
    """
    series = [schema.column(column) for column in columns]
    if axis.ordered and isinstance(series[0].dtype, np.dtype) and series[0].dtype.kind in "iuf":
        numbers = series[0].to_numpy(float)
        cells = np.searchsorted(np.array(axis.cuts, float), numbers)
        cells[np.isnan(numbers)] = _cell_of(axis, [Blank.NAN])
    else:  # Each distinct combination of values is read once.
        codes = schema.combination_codes(columns)
        first_rows = np.unique(codes, return_index=True)[1]
        values = ([native(column.iloc[row]) for column in series] for row in first_rows)
        cells = np.array([_cell_of(axis, combination) for combination in values], int)[codes]
    if axis.undefined:
        cells[flags_of(axis.undefined, axis.size)[cells]] = NO_CELL
    return np.asarray(cells, np.min_scalar_type(-axis.size))


def _cell_of(axis: Axis, values: Sequence[Any]) -> int:
    """Returns the cell that has these values of an axis's columns, or NO_CELL."""
    row: Any = dict(zip(axis.feature.columns, values, strict=True))
    try:
        return axis.cell_of(axis.feature.read(row))
    except (KeyError, InputError):
        return NO_CELL
