"""Runs a pipeline step on synthetic and real rows, to see which outputs follow which input.

`StepRunner` makes up rows. Those miss what a step does to a few real ones, such as a window at a
number that it computes, so a `Sample` tests the findings on every row of the data. An input is
known by its *place* among the step's columns. The *owner* of an output is the one input that it
depends on.

A *word* is a string.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.utils import _safe_indexing

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.breakpoints import Route, follow
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.values import is_number, native, whole_range

Values = Mapping[int, Array]
"""The values to try in each input, by the input's place: floats or objects."""
_FIRST_CODE = -(2.0**40) - 0.3
"""The code of the first word. No step is likely to give such a number."""
_SIZES = np.floor(2 ** np.arange(0, 63, 1 / 16))
"""Whole numbers up to 2**63, sixteen for each doubling."""
_WHOLE = np.unique(np.r_[_SIZES, -_SIZES, -128:256])
"""The whole numbers on which a step is tested for overflow."""
MIXES = (
    "mixes columns or rows. A step must treat each column alone or, if it only adds columns, come "
    "first and be given a DataFrame"
)
"""The reason for refusing a step whose outputs depend on several columns, or on other rows."""
_MIXED_ROWS, _SINGLE_ROWS = 3000, 3
"""How many random rows `check_independence` runs together, and how many alone."""
MOST_WHOLE_NUMBERS = 200_000
"""A step is run on every whole number of a column's range, if that has no more than these."""
_MOST_HALVINGS = 200
"""The most calls that are spent on finding the rows of the data that a step takes."""


class UnsupportedStepError(Exception):
    """A step cannot be translated. The text says what it does, and follows the word "it"."""


class NeedsDataError(UnsupportedStepError):
    """Synthetic rows show nothing of a step, but real ones may."""


class StepRunner:
    """Runs one step with chosen values in some inputs, while the others stay as in a base row.

    Outputs come as a table of floats, in which anything but a number has a code.
    """

    def __init__(self, step: Any, names: Sequence[Any] | None, rows: Iterable[list[Any]]) -> None:
        """The base row is the first of `rows` that the step takes, with or without `names`."""
        self.step, self._error = step, ""
        self.codes: dict[Any, float] = {}
        """The float that stands for each output that is no number."""
        self.constants: dict[int, Array] = {}
        """The step's fitted numbers for each input."""
        self._safe: dict[tuple[int, Any], tuple[float, float]] = {}
        namings = [names, None] if names else [None]
        for row in rows:
            self._base_row = [
                np.array([cell], object if type(cell) is str else None) for cell in row
            ]
            for self._names in namings:
                outputs = self._run({})
                if outputs is not None:
                    self._base_outputs = outputs[0]
                    self.owners = np.full(outputs.shape[1], -1)
                    """For each output, the input that it is known to follow, or -1."""
                    return
        raise NeedsDataError(f"takes no row that we make up ({self._error})")

    def _run(self, values: Values) -> Array | None:
        """Returns the outputs when some inputs run through these values, or None on an error."""
        height = max(map(len, values.values()), default=1)
        columns = [
            np.resize(values.get(place, cell), height) for place, cell in enumerate(self._base_row)
        ]
        table = pd.DataFrame(
            {place: pd.Series(column, dtype=column.dtype) for place, column in enumerate(columns)}
        )
        table = table.set_axis(self._names, axis=1) if self._names else table.to_numpy(copy=True)
        if not self._names and table.dtype != object:
            table = table.astype(np.result_type(*values.values() or self._base_row))
        return self.outputs_of(table)

    def outputs_of(self, table: Any) -> Array | None:
        """Returns all outputs for a table of inputs, or None if the step raises an error."""
        try:
            with undisturbed(), config_context(assume_finite=True):
                outputs = frame_of(self.step.transform(table))
        except Exception as error:  # Anyone's code.
            if not self._error:
                self._error = f"{type(error).__name__}: {str(error)[:200]}".split("\n")[0]
            return None
        if len(outputs) != table.shape[0]:
            raise UnsupportedStepError("adds or drops rows")
        self.output_names = list(outputs.columns)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in outputs.dtypes):
            return np.asarray(outputs.to_numpy(float))
        return np.column_stack([self.coded(series.to_numpy()) for _, series in outputs.items()])

    def base_word(self, place: int) -> Array | None:
        """Returns an input's value in the base row, as an array, or None if that is a number."""
        return self._base_row[place] if self._base_row[place].dtype == object else None

    def coded(self, values: Array) -> Array:
        """Returns the values as floats, with a code for anything but a number."""
        if values.dtype.kind in "biuf":
            return values.astype(float)
        try:
            places, distinct = pd.factorize(values)
        except TypeError:  # A column of lists, say, which passes through to be dropped.
            places, distinct = pd.factorize(pd.Series(values).map(repr))
        codes = [*(self._code(native(value)) for value in distinct), np.nan]
        return np.array(codes).take(np.asarray(places, int))

    def _code(self, value: Any) -> float:
        """Returns a number as a float, and gives any other value a float of its own."""
        if is_number(value) or isinstance(value, bool):
            return float(value)
        return self.codes.setdefault(value, _FIRST_CODE + len(self.codes))

    def wants_words(self, place: int) -> bool:
        """Whether an input takes a word, and not even the plainest float."""
        return self._base_row[place].dtype == object and self._run({place: np.ones(1)}) is None

    def taken(self, values: Values) -> dict[int, Array]:
        """Returns the values on which the step raises no error.

        After an error it halves the inputs, and then the values of a single input.
        """
        values = {place: column for place, column in values.items() if len(column)}
        if not values or self._run(values) is not None:
            return values
        items = list(values.items())
        if len(items) > 1:
            middle = len(items) // 2
            return self.taken(dict(items[:middle])) | self.taken(dict(items[middle:]))
        ((place, column),) = items
        if len(column) == 1 or self._refuses_range(place, column):
            return {}
        halves = [self.taken({place: half}) for half in np.array_split(column, 2)]
        accepted = [half[place] for half in halves if half]
        return {place: np.concatenate(accepted)} if accepted else {}

    def _refuses_range(self, place: int, column: Array) -> bool:
        """Whether a run of floats holds no fitted constant, and its ends and middle are refused."""
        if (
            column.dtype.kind != "f"
            or len(column) <= 3
            or np.isin(column, self.constants[place]).any()
        ):
            return False
        positions = (0, len(column) // 2, -1)
        return all(self._run({place: column[[position]]}) is None for position in positions)

    def _run_taken(self, values: Values) -> Array:
        """Returns the outputs for values that the step has taken before, one input at a time."""
        outputs = self._run(values)
        if outputs is None:
            raise UnsupportedStepError("takes values apart that it does not take together")
        return outputs

    def outputs(self, values: Values) -> dict[int, Array]:
        """Returns, for each input, the outputs that it owns. The values must be `taken` ones."""
        if not values:
            return {}
        outputs = self._run_taken(values)
        return {
            place: outputs[: len(column), self.owners == place] for place, column in values.items()
        }

    def find_owners(self, values: Values) -> None:
        """Sets the `owners` of the outputs that these values move, or refuses a step that mixes.

        The inputs are numbered. For each bit, those with the bit clear are varied and then those
        with it set, so that each output reveals one bit of its owner's number.
        """
        if not values:
            return
        places = list(values)
        owner_numbers = np.zeros(len(self.owners), int)
        has_moved = np.zeros(len(self.owners), bool)
        for bit in range(max(len(places) - 1, 1).bit_length()):
            moves = []
            for side in (0, 1):
                varied = {
                    place: values[place]
                    for number, place in enumerate(places)
                    if (number >> bit) & 1 == side
                }
                moves.append(~are_alike(self._run_taken(varied), self._base_outputs).all(axis=0))
            if (moves[0] & moves[1]).any():
                raise UnsupportedStepError(MIXES)
            owner_numbers |= moves[1] << bit
            has_moved |= moves[0] | moves[1]
        owners = np.array(places, int).take(owner_numbers[has_moved], mode="clip")
        if ((self.owners[has_moved] >= 0) & (self.owners[has_moved] != owners)).any():
            raise UnsupportedStepError(MIXES)
        self.owners[has_moved] = owners

    def safe_integers(self, place: int, dtype: Any) -> tuple[float, float]:
        """Returns the range of an input in which integers of a dtype do not overflow.

        There, they get the same outputs as floats do.
        """
        if (place, dtype) not in self._safe:
            least, greatest = whole_range(dtype)
            inner = _WHOLE[(least < _WHOLE) & (greatest > _WHOLE)].astype(dtype)
            tried = np.array([least, *inner.tolist(), greatest], dtype)
            as_floats = self.taken({place: tried.astype(float)}).get(place, ())
            tried = tried[np.isin(tried.astype(float), as_floats)]
            as_integers = self.taken({place: tried}).get(place, tried[:0])
            is_off = ~np.isin(tried, as_integers)
            if len(as_integers):
                is_off[~is_off] = ~np.isclose(
                    self.outputs({place: as_integers})[place],
                    self.outputs({place: as_integers.astype(float)})[place],
                    rtol=1e-9,
                    atol=0,
                    equal_nan=True,
                ).all(axis=1)
            below, above = tried[is_off & (tried < 0)], tried[is_off & (tried >= 0)]
            self._safe[place, dtype] = (
                tried[tried > below.max()].min(initial=0) if len(below) else -np.inf,
                tried[tried < above.min()].max(initial=-1) if len(above) else np.inf,
            )
        return self._safe[place, dtype]

    def check_independence(self, values: Values) -> None:
        """Refuses the step if an output depends on another input than its owner, or on other rows.

        It runs random combinations of the values: many rows at once, and then single rows.
        """
        owned_outputs = self.outputs(values)
        random = np.random.default_rng(0)
        for height in [_MIXED_ROWS] + [1] * _SINGLE_ROWS:
            picks = {
                place: random.integers(len(column), size=height) for place, column in values.items()
            }
            outputs = self._run({place: values[place][rows] for place, rows in picks.items()})
            expected = np.tile(self._base_outputs, (height, 1))
            for place, rows in picks.items():
                expected[:, self.owners == place] = owned_outputs[place][rows]
            if (
                outputs is None
                or outputs.shape != expected.shape
                or not are_alike(outputs, expected).all()
            ):
                raise UnsupportedStepError(MIXES)


def frame_of(table: Any) -> pd.DataFrame:
    """Returns a step's input or output as a frame, whatever its container."""
    return pd.DataFrame(table.toarray() if sparse.issparse(table) else table)


def are_alike(first: Array, second: Array) -> Array:
    """Returns where two arrays are equal but for the last bit, which may vary with position."""
    with np.errstate(all="ignore"):
        return np.asarray(np.isclose(first, second, rtol=2.0**-51, atol=0, equal_nan=True))


class Sample:
    """The inputs of one step, for the rows of the data that it takes."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.names = list(table.columns) if isinstance(table, pd.DataFrame) else None
        """The names of the inputs, or None if the step gets no DataFrame."""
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
        values = self.values[place]
        return (
            [value for value in values if isinstance(value, str)] if values.dtype == object else []
        )

    def with_whole_numbers(self, place: int) -> Array:
        """Returns the values of an input, and the whole numbers between them if all are whole."""
        numbers = whole_numbers_between(self.values[place], MOST_WHOLE_NUMBERS)
        return self.values[place] if numbers is None else numbers

    def is_explained(self, runner: StepRunner, kept_outputs: list[int]) -> bool:
        """Whether the runner's `owners` hold in every row of the data.

        Each input is shuffled on its own, and an output that follows nothing else is shuffled with
        it. The `kept_outputs` must also equal their inputs.
        """
        outputs = runner.outputs_of(self._table.copy())
        random = np.random.default_rng(0)
        orders = [random.permutation(len(column)) for column in self._columns]
        shuffled = runner.outputs_of(self._shuffled(orders))
        if (
            outputs is None
            or shuffled is None
            or not outputs.shape[1] == shuffled.shape[1] == len(runner.owners)
        ):
            return False
        for output, owner in enumerate(runner.owners.tolist()):
            expected = outputs[orders[owner], output] if owner >= 0 else outputs[0, output]
            if not are_alike(shuffled[:, output], expected).all():
                return False
        for output in kept_outputs:
            inputs = runner.coded(self._columns[runner.owners[output]].to_numpy())
            if not (np.isnan(inputs) | (inputs == outputs[:, output])).all():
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
        """Returns the step's inputs for these rows, or None if it or an earlier step fails."""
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
    """Returns the distinct values of a column, without missing and unhashable ones."""
    present = column.dropna()
    if present.dtype == object:
        present = present[present.map(pd.api.types.is_hashable).astype(bool)].infer_objects()
    return np.asarray(present.unique())
