"""Runs a step on made-up rows and on real ones, to see which of its outputs follow which input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.values import is_number, native, whole_range

Values = Mapping[int, Array]
"""For some inputs, those to try: floats, or objects."""
_FIRST_CODE = -(2.0**40) - 0.3
_SIZES = np.floor(2 ** np.arange(0, 63, 1 / 16))
_WHOLE = np.unique(np.r_[_SIZES, -_SIZES, -128:256])
MIXES = (
    "mixes columns or rows. A step must treat each column alone or, if it only adds columns, come "
    "first and be given a DataFrame"
)
_MIXED_ROWS, _SINGLE_ROWS = 3000, 3


class UnfitError(Exception):
    """Its text says what the step does, to follow the word "it"."""


class NeedsDataError(UnfitError):
    """Made-up rows show nothing of a step, but real ones may."""


class Trials:
    """Outputs come as a table of floats, in which anything but a number has a code."""

    def __init__(self, step: Any, names: Sequence[Any] | None, rows: Iterable[list[Any]]) -> None:
        """Inputs that are not being tried are as in the first of these rows that the step takes."""
        self._step, self._error = step, ""
        self.codes: dict[Any, float] = {}
        self.kept: dict[int, Array] = {}
        """The numbers that it keeps for each input."""
        self._safe: dict[tuple[int, Any], tuple[float, float]] = {}
        for row in rows:
            self._row = [np.array([cell], object if type(cell) is str else None) for cell in row]
            for self._names in [names, None] if names else [None]:
                outputs = self._run({})
                if outputs is not None:
                    self._usual = outputs[0]
                    self.owners = np.full(outputs.shape[1], -1)
                    """For each output, the input that it is known to follow."""
                    return
        raise NeedsDataError(f"takes no row that we make up ({self._error})")

    def _run(self, values: Values) -> Array | None:
        """Returns the outputs when some inputs run through these values, or None on an error."""
        height = max(map(len, values.values()), default=1)
        columns = [
            np.resize(values.get(place, cell), height) for place, cell in enumerate(self._row)
        ]
        table = pd.DataFrame(
            {place: pd.Series(column, dtype=column.dtype) for place, column in enumerate(columns)}
        )
        table = table.set_axis(self._names, axis=1) if self._names else table.to_numpy(copy=True)
        if not self._names and table.dtype != object:
            table = table.astype(np.result_type(*values.values() or self._row))
        return self.outputs_of(table)

    def outputs_of(self, table: Any) -> Array | None:
        """Returns all outputs for a table of inputs, or None if the step raises an error."""
        try:
            with undisturbed(), config_context(assume_finite=True):
                outputs = frame_of(self._step.transform(table))
        except Exception as error:  # Anyone's code.
            if not self._error:
                self._error = f"{type(error).__name__}: {str(error)[:200]}".split("\n")[0]
            return None
        if len(outputs) != table.shape[0]:
            raise UnfitError("adds or drops rows")
        self.output_names = list(outputs.columns)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in outputs.dtypes):
            return np.asarray(outputs.to_numpy(float))
        return np.column_stack([self.coded(series.to_numpy()) for _, series in outputs.items()])

    def usual_word(self, place: int) -> Array | None:
        """Returns the word that an input has while others are tried, as an array, if it has one."""
        return self._row[place] if self._row[place].dtype == object else None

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
        if is_number(value) or isinstance(value, bool):
            return float(value)
        return self.codes.setdefault(value, _FIRST_CODE + len(self.codes))

    def wants_words(self, place: int) -> bool:
        """Whether an input takes a word, and not even the plainest float."""
        return self._row[place].dtype == object and self._run({place: np.ones(1)}) is None

    def taken(self, values: Values) -> dict[int, Array]:
        """Those that raise no error. Each error halves the inputs, and then one input's values."""
        values = {place: own for place, own in values.items() if len(own)}
        if not values or self._run(values) is not None:
            return values
        if len(items := list(values.items())) > 1:
            middle = len(items) // 2
            return self.taken(dict(items[:middle])) | self.taken(dict(items[middle:]))
        ((place, own),) = items
        if own.dtype.kind == "f" and len(own) > 3 and not np.isin(own, self.kept[place]).any():
            ends = (self._run({place: own[[at]]}) for at in (0, len(own) // 2, -1))
            if all(each is None for each in ends):
                return {}
        halves = [self.taken({place: x}) for x in np.array_split(own, 2)] if len(own) > 1 else []
        kept = [half[place] for half in halves if half]
        return {place: np.concatenate(kept)} if kept else {}

    def outputs(self, values: Values) -> dict[int, Array]:
        """For values that are taken, each input's own outputs."""
        if not values:
            return {}
        if (made := self._run(values)) is None:
            raise UnfitError("takes values apart that it does not take together")
        return {place: made[: len(own), self.owners == place] for place, own in values.items()}

    def find_owners(self, values: Values) -> None:
        """An output shows the number of its input, a bit at a time."""
        places, found = list(values), np.zeros(len(self.owners), int)
        follows = np.zeros(len(self.owners), bool)
        for bit in range(max(len(places) - 1, 1).bit_length() if places else 0):
            moves = []
            for side in (0, 1):
                own = {x: values[x] for n, x in enumerate(places) if n >> bit & 1 == side}
                if (made := self._run(own)) is None:
                    raise UnfitError("takes values apart that it does not take together")
                moves.append(~are_alike(made, self._usual).all(axis=0))
            if (moves[0] & moves[1]).any():
                raise UnfitError(MIXES)
            found, follows = found | moves[1] << bit, follows | moves[0] | moves[1]
        owners = np.array(places, int).take(found[follows], mode="clip")
        if ((self.owners[follows] >= 0) & (self.owners[follows] != owners)).any():
            raise UnfitError(MIXES)
        self.owners[follows] = owners

    def safe_integers(self, place: int, dtype: Any) -> tuple[float, float]:
        """How far an input of integers gets what floats do. Beyond that, the step overflows."""
        if (place, dtype) not in self._safe:
            least, greatest = whole_range(dtype)
            inner = _WHOLE[(least < _WHOLE) & (greatest > _WHOLE)].astype(dtype)
            tried = np.array([least, *inner.tolist(), greatest], dtype)
            as_floats = self.taken({place: tried.astype(float)}).get(place, ())
            tried = tried[np.isin(tried.astype(float), as_floats)]
            is_off = ~np.isin(tried, own := self.taken({place: tried}).get(place, tried[:0]))
            if len(own):
                first, second = (self.outputs({place: x})[place] for x in (own, own.astype(float)))
                is_off[~is_off] = ~np.isclose(first, second, 1e-9, 0, True).all(axis=1)
            below, above = tried[is_off & (tried < 0)], tried[is_off & (tried >= 0)]
            self._safe[place, dtype] = (
                tried[tried > below.max()].min(initial=0) if len(below) else -np.inf,
                tried[tried < above.min()].max(initial=-1) if len(above) else np.inf,
            )
        return self._safe[place, dtype]

    def check_independence(self, values: Values) -> None:
        """That no other value of the row, and no other row, changes what a value is given."""
        known, random = self.outputs(values), np.random.default_rng(0)
        for height in [_MIXED_ROWS] + [1] * _SINGLE_ROWS:
            picks = {place: random.integers(len(own), size=height) for place, own in values.items()}
            made = self._run({place: values[place][own] for place, own in picks.items()})
            expected = np.tile(self._usual, (height, 1))
            for place, own in picks.items():
                expected[:, self.owners == place] = known[place][own]
            if made is None or made.shape != expected.shape or not are_alike(made, expected).all():
                raise UnfitError(MIXES)


def frame_of(table: Any) -> pd.DataFrame:
    """Returns a step's input or output as a frame, whatever its container."""
    return pd.DataFrame(table.toarray() if sparse.issparse(table) else table)


def are_alike(first: Array, second: Array) -> Array:
    """But for the last digit, which may depend on a value's place in an array."""
    with np.errstate(all="ignore"):
        return np.asarray(np.isclose(first, second, rtol=2.0**-51, atol=0, equal_nan=True))
