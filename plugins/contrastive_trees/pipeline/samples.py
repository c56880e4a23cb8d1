"""The rows of the user's data as one step of the pipeline gets them.

Made-up rows miss what a step does to a few real ones, such as a window at a number that it
computes, or a look at another column. So what probing found is tested on every row of the data.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.utils import _safe_indexing

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.breakpoints import Route, follow
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.pipeline.probes import Trials, are_alike, frame_of
from contrastive_trees.values import is_number, native

MOST_WHOLE_NUMBERS = 200_000
"""A step is run on every whole number of a column's range, if that has no more than these."""
_MOST_HALVINGS = 200


class Sample:
    """The inputs of one step, for the rows of the data that it takes."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.names = list(table.columns) if isinstance(table, pd.DataFrame) else None
        self._columns = [series for _, series in frame_of(table).items()]

    @cached_property
    def values(self) -> list[Array]:
        """The distinct values of each input, without missing ones."""
        return list(map(_distinct, self._columns))

    def rows(self) -> Iterator[list[Any]]:
        """Yields a row that the step is likely to take: first with floats, and then as it is."""
        row = [values[0] if len(values) else np.nan for values in self.values]
        yield [float(cell) if is_number(native(cell)) else cell for cell in row]
        yield row

    def words(self, place: int) -> list[str]:
        """Returns the distinct words of an input."""
        if self.values[place].dtype != object:
            return []
        return [value for value in self.values[place] if isinstance(value, str)]

    def with_whole_numbers(self) -> dict[int, Array]:
        """Returns the values of each input, and the whole numbers between them if all are whole."""
        widened = {}
        for place, values in enumerate(self.values):
            numbers = whole_numbers_between(values, MOST_WHOLE_NUMBERS)
            widened[place] = values if numbers is None else numbers
        return widened

    def is_explained(self, trials: Trials, kept_outputs: list[int]) -> bool:
        """Whether in every row each output follows only its own input, and the kept ones equal it.

        Each input is shuffled on its own. An output that follows nothing else is shuffled with it.
        """
        outputs = trials.outputs_of(self._table.copy())
        random = np.random.default_rng(0)
        orders = [random.permutation(len(column)) for column in self._columns]
        shuffled = trials.outputs_of(self._shuffled(orders))
        if outputs is None or shuffled is None:
            return False
        if not outputs.shape[1] == shuffled.shape[1] == len(trials.owners):
            return False
        for output, owner in enumerate(trials.owners.tolist()):
            expected = outputs[orders[owner], output] if owner >= 0 else outputs[0, output]
            if not are_alike(shuffled[:, output], expected).all():
                return False
        for output in kept_outputs:
            given = trials.coded(self._columns[trials.owners[output]].to_numpy())
            if not (np.isnan(given) | (given == outputs[:, output])).all():
                return False
        return True

    def _shuffled(self, orders: list[Array]) -> Any:
        """Returns the table in its own container, with each column in another order."""
        columns = [
            column.iloc[order].set_axis(column.index)
            for column, order in zip(self._columns, orders, strict=True)
        ]
        frame = pd.concat(columns, axis=1)
        if isinstance(self._table, pd.DataFrame):
            return frame
        array = frame.to_numpy(copy=True)
        return array if isinstance(self._table, np.ndarray) else type(self._table)(array)


def sample_of(step: Any, route: Route, data: Any) -> Sample | None:
    """Returns the inputs of the step at the end of a route, or None if it takes no row.

    A row on which a step raises an error gets no prediction, and is refused when it is asked about.
    Such rows are found by halving the data.
    """

    def inputs_of(rows: Array) -> Any:
        try:
            with undisturbed(), config_context(assume_finite=True):
                inputs = follow(route, _safe_indexing(data, rows))
                step.transform(inputs.copy())
        except Exception:  # Anyone's code.
            return None
        return inputs

    every_row = np.arange(len(data))
    inputs = inputs_of(every_row)
    if inputs is None:
        taken, pending = [], np.array_split(every_row, 2)
        for _ in range(_MOST_HALVINGS):
            if not pending:
                break
            rows = pending.pop(0)
            if inputs_of(rows) is not None:
                taken.append(rows)
            elif len(rows) > 1:
                pending += np.array_split(rows, 2)
        inputs = inputs_of(np.concatenate(taken)) if taken else None
    return None if inputs is None else Sample(inputs)


def whole_numbers_between(values: Array, most: int) -> Array | None:
    """Returns the whole numbers from the least value to the greatest, in the values' dtype.

    Returns None unless all values are whole, and there are at most `most` such numbers.
    """
    if values.dtype.kind not in "iuf" or not len(values) or not (values == values.round()).all():
        return None
    least, greatest = values.min().item(), values.max().item()
    if not greatest - least < most:
        return None
    return np.arange(least, greatest + 1).astype(values.dtype)


def _distinct(column: pd.Series) -> Array:
    present = column.dropna()
    if present.dtype == object:
        present = present[present.map(pd.api.types.is_hashable).astype(bool)].infer_objects()
    return np.asarray(present.unique())
