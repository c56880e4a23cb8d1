"""The user's columns matched to the model's, and rows read from any form that users give."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive import InputError, suggestion
from contrastive_trees.features.categories import Categories
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.layout import Layout
from contrastive_trees.pipeline.adding import Adding
from contrastive_trees.pipeline.model import Model
from contrastive_trees.spelling import NUMBER, Spellings, plain_name
from contrastive_trees.values import Blank, as_stored, is_whole, native, number_type


class Schema:
    def __init__(
        self,
        model: Model,
        data: Any = None,
        categorical: Collection[str] = (),
        adding: Adding | None = None,
    ) -> None:
        """In `categorical` columns, each spelling is a category of its own."""
        self.model, self.adding = model, adding
        self.added: set[int] = set()
        """The columns that a step of the pipeline adds, and that the user's rows lack."""
        self.names: list[Any] = model.column_names or [f"x{n}" for n in range(model.column_count)]
        self._absent: set[int] = set()
        """The columns that the pipeline drops and the data does not have."""
        self.data: Any = None
        """The model's columns of the user's data, in its own container and dtypes."""
        if data is not None:
            self.data = self._with_numbers(self.aligned(data, adopt_names=True))
        if adding:
            self.added = {c for c, name in enumerate(self.names) if name not in adding.given}
        self.size: int = 0 if data is None else self.data.shape[0]
        self._by_column = sparse.csc_array(self.data) if sparse.issparse(self.data) else None
        is_frame = isinstance(self.data, pd.DataFrame)
        self._series = [series for _, series in self.data.items()] if is_frame else []
        self._cells = list(map(_cells_of, self._series))
        model.adapt_to(None if data is None else self.column)
        self.layout = Layout(model, self.data, self.names)
        self._kinds = [number_type(dtype).kind for dtype in self.layout.dtypes]
        self._blanks = [self._sorts_of_blank(column) for column in range(len(self.names))]
        self.categories = Categories(model, self.names, categorical)
        for column in model.categories if self.size else ():
            self.categories.meet(column, distinct(self.column(column).dropna()))

    def without_data(self) -> "Schema":
        bare = copy(self)
        bare.data, bare.size, bare._by_column = None, 0, None
        bare._series, bare._cells = [], []
        return bare

    def column(self, column: int) -> Any:
        """The data's values, as a Series."""
        if self._series:
            return self._series[column]
        is_dense = self._by_column is None
        values = self.data[:, column] if is_dense else self._by_column[:, [column]].toarray()  # type: ignore[index]
        return pd.Series(np.ravel(values), dtype=object if values.dtype.kind in "OUS" else None)

    def blanks_in(self, column: int) -> tuple[Blank, ...]:
        """The ways in which a column is missing in the data."""
        if self.data is None or column in self.model.dropped:
            return ()
        series = self.column(column)
        is_blank = pd.isna(series.array)
        if self.layout.dtypes[column] != np.dtype(object):
            return (Blank.NAN,) * bool(np.any(is_blank))
        return tuple(dict.fromkeys(map(native, series[is_blank])))

    def row(self, row: Any) -> Row:
        """From a position in the data, a mapping, a one-row frame, or values in column order."""
        values: Sequence[Any]
        if is_position(row):
            values = self._numbered(int(row))
        elif np.isscalar(row) and len(self.names) > 1:
            raise InputError(
                f"expected a row, or its position in the data, not {row!r}; "
                "for a label, give data.loc[label]"
            )
        elif isinstance(row, pd.DataFrame):
            if len(row) != 1:
                raise InputError(f"expected one row, not {len(row)}; see explain_rows")
            values = self.aligned(row).to_numpy(dtype=object)[0]
        elif isinstance(row, pd.Series | Mapping):
            given = list(row.array if isinstance(row, pd.Series) else row.values())
            values = [None if at is None else given[at] for at in self.places(list(row.keys()))]
        else:
            dense = row.toarray() if sparse.issparse(row) else row
            values = listed = np.ravel(np.asarray(dense, dtype=object)).tolist()
            for column in sorted(self.added) if len(values) < len(self.names) else ():
                listed.insert(column, None)
            self._check_count(len(values))
        return [self._cell(column, native(value)) for column, value in enumerate(values)]

    def _cell(self, column: int, value: Any) -> Any:
        """Returns a row's value as its column holds it."""
        if type(value) is Blank:
            # Where a column has one sort of blank, any way to write "missing" means that one.
            sorts = self._blanks[column]
            return sorts[0] if sorts and value not in sorts else value
        if type(value) is str and column in self._numeric:
            return _as_number(value)
        if type(value) is float and column in self.model.categories:
            return as_stored(value, self.layout.dtypes[column])
        return value

    @cached_property
    def _numeric(self) -> frozenset[int]:
        """The columns that the trees are given as numbers."""
        return frozenset(self.model.sources) - self.model.categories.keys()

    def _with_numbers(self, table: Any) -> Any:
        """scikit-learn reads a text of digits as its number."""
        is_frame = isinstance(table, pd.DataFrame)
        if not is_frame and table.dtype.kind not in "OU":
            return table
        made = table.copy(deep=False) if is_frame else table.astype(object)
        dtypes = list(table.dtypes) if is_frame else [made.dtype] * table.shape[1]
        for column in (column for column in self._numeric if dtypes[column].kind in "OU"):
            cells = made.iloc[:, column] if is_frame else made[:, column]
            if any(isinstance(each, str) for each in cells):
                numbers = [_as_number(each) if isinstance(each, str) else each for each in cells]
                if is_frame:
                    made.isetitem(column, pd.Series(numbers, made.index, object).infer_objects())
                else:
                    made[:, column] = numbers
        return made

    def labelled(self, row: Row) -> dict[Any, Any]:
        """The row by column name, each value of its column's type. None is missing."""
        named = {}
        for column, (name, kind, value) in enumerate(
            zip(self.names, self._kinds, row, strict=True)
        ):
            if type(value) is Blank:
                value = value.original if len(self._blanks[column]) > 1 else None
            elif kind == "f" and type(value) is float:
                pass
            elif kind != "O" and column not in self.model.dropped and is_whole(value):
                value = float(value) if kind == "f" else int(value)
                value = bool(value) if kind == "b" and value in (0, 1) else value
            if column not in self.added and (column not in self._absent or value is not None):
                named[name] = value
        return named

    def any_value(self, feature: Feature) -> Any:
        """A value that the model takes for this feature."""
        if feature.gaps:
            return feature.usual_number()
        known = () if feature.members else self.model.categories.get(feature.columns[0])
        return (known or feature.categories or [0])[0]

    def any_row(self, features: Sequence[Feature]) -> Row:
        row: Row = [Blank.NAN] * len(self.names)
        for feature in features:
            feature.write(self.any_value(feature), row)
        return row

    def aligned(self, data: Any, adopt_names: bool = False) -> Any:
        if not isinstance(data, pd.DataFrame) and hasattr(data, "columns"):  # Polars, for one.
            data = pd.DataFrame({name: np.asarray(data[name]) for name in data.columns})
        if not isinstance(data, pd.DataFrame):
            table = sparse.csr_matrix(data) if sparse.issparse(data) else _array_of(data)
            if table.ndim != 2:
                raise InputError("the data must be a DataFrame or an array of rows")
            self._check_count(table.shape[1])
            return table
        if adopt_names and self.model.column_names is None:
            self._check_count(len(data.columns))
            self.names = list(data.columns)
            numbered = {str(name): name for name in self.names}
            positions = list(map(str, range(len(self.names))))
            if (
                self.model.family.numbers_columns
                and not self.model.steps
                and set(positions) == numbered.keys()
            ):
                self.names = list(map(numbered.get, positions))
        places = self.places(list(data.columns))
        aligned = data.iloc[:, [at for at in places if at is not None]]
        for column in (column for column, at in enumerate(places) if at is None):
            aligned.insert(column, self.names[column], np.nan)
        if adopt_names:
            self.names = list(aligned.columns)
            self._absent = {column for column, at in enumerate(places) if at is None}
        return aligned

    def places(self, given: list[Any]) -> list[int | None]:
        """Where each of the model's columns stands among the `given` names."""
        places = {name: place for place, name in enumerate(given)}
        if any(name not in places for name in self.names):
            loosely = {plain_name(name): place for name, place in places.items()}
            alike = {n: loosely[plain_name(n)] for n in self.names if plain_name(n) in loosely}
            places = alike | places
        absent = [name for name in self.names if name not in places]
        if len(absent) == len(self.names) and self.model.column_names is None:
            self._check_count(len(given))
            return list(range(len(given)))
        dropped = {self.names[column] for column in self.model.dropped | self.added}
        if absent := [name for name in absent if name not in dropped]:
            more = f" (and {len(absent) - 1} more)" if len(absent) > 1 else ""
            spare = [name for name in given if name not in self.names]
            near = suggestion(absent[0], spare) if spare else "add it"
            for name in spare:
                if complaint := Spellings(absent[:1]).complaint(name):
                    near = f"{name!r} {complaint}"
            if any(str(absent[0]).startswith(f"{name}_") for name in given):
                near = "it was trained on dummy columns, so give it the table that has those"
            raise InputError(
                f"the model needs the column {absent[0]!r}{more}, which is absent; {near}"
            )
        if len(set(given)) < len(given):
            for name in (name for name in self.names if given.count(name) > 1):
                raise InputError(f"there are two columns named {name!r}")
        return [places.get(name) for name in self.names]

    def _numbered(self, number: int) -> Sequence[Any]:
        if self.data is None or not self.size:
            raise InputError("a row can be given by its number only when there is data")
        if not 0 <= number < self.size:
            raise InputError(f"row {number} is out of range: the rows are 0 to {self.size - 1}")
        if self._cells:
            return [column[number] for column in self._cells]
        row = self.data[number]
        return list(row.toarray()[0] if sparse.issparse(row) else row)

    def _sorts_of_blank(self, column: int) -> tuple[Blank, ...]:
        """Those that the data or the model tells apart. With none, a row's own sort stands."""
        if self.layout.dtypes[column] != np.dtype(object):
            return (Blank.NAN,)
        known = (*self.blanks_in(column), *self.model.blanks.get(column, ()))
        return tuple(dict.fromkeys(known))

    def _check_count(self, count: int) -> None:
        if count != len(self.names):
            raise InputError(
                f"the model takes {len(self.names)} columns, not {count}; "
                "is the target, or another column that it was not trained on, among them?"
            )


def is_position(row: Any) -> bool:
    return isinstance(row, int | np.integer) and not isinstance(row, bool)


def distinct(present: Any) -> list[Any]:
    """The values of a Series that could be categories, each once."""
    cells = present.tolist()
    return list(map(native, dict.fromkeys(each for each in cells if isinstance(each, Hashable))))


def _as_number(text: str) -> Any:
    """The number, or else the text."""
    if not NUMBER.fullmatch(bare := text.strip()):
        return text
    return int(bare) if bare.lstrip("+-").isdecimal() and len(bare) < 19 else float(bare)


def _cells_of(series: Any) -> Any:
    """In a form that is quick to index."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        cells = np.fromiter([*series.dtype.categories, np.nan], object)
        return cells[series.array.codes]
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _array_of(data: Any) -> Any:
    if isinstance(data, np.ndarray):
        return np.asarray(data)
    table = np.asarray(data, dtype=object)  # NumPy would turn the numbers beside a word into text.
    return (
        np.array(table.tolist())
        if all(isinstance(x, int | float | np.number) for x in table.flat)
        else table
    )
