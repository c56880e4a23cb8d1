"""Matches the user's data to the model's columns, and reads rows in any form that users give.

Past this module, a row is always a `Row`: a list of Python values in the order of the model's
columns, with a `Blank` for every missing value.

A *blank* is a missing value, such as NaN or None.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive import InputError, suggestion
from contrastive.grids.numerals import NUMBER
from contrastive.variables import as_list
from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import Feature, Row, column_named
from contrastive_trees.features.layout import Layout
from contrastive_trees.pipeline.adding import ColumnAdder
from contrastive_trees.pipeline.model import Model
from contrastive_trees.spelling import Spellings, plain_name
from contrastive_trees.values import Blank, as_stored, is_whole, native, number_type


class Schema:
    """A model's columns, with their names and dtypes, and the user's data for them if there is any.

    In `categorical` columns, every spelling is a category of its own. `column_adder` is the
    pipeline's first step, if that only adds columns such as a ratio.
    """

    def __init__(
        self,
        model: Model,
        data: Any = None,
        categorical: Collection[str] = (),
        column_adder: ColumnAdder | None = None,
    ) -> None:
        self.model, self.column_adder = model, column_adder
        self.names: list[Any] = model.column_names or [f"x{n}" for n in range(model.column_count)]
        """The names of the model's columns, spelt as in the data."""
        self.added: set[int] = set()
        """The columns that a step of the pipeline adds, and that the user's rows lack."""
        self._absent: set[int] = set()
        """The columns that the pipeline drops and the data does not have."""
        self._store(None if data is None else self._with_numbers(self._adopt(data)))
        if column_adder:
            self.added = {
                column
                for column, name in enumerate(self.names)
                if name not in column_adder.input_names
            }
        model.adapt_to(None if data is None else self.column)
        self.layout = Layout(model, self.data, self.names)
        """The container and the dtypes in which the model is given rows."""
        self._kinds = [number_type(dtype).kind for dtype in self.layout.dtypes]
        self._blanks = [self._distinct_blanks(column) for column in range(len(self.names))]
        self.categories = Categories(model, self.names, categorical)
        """The categories that the model knows, against which a row's spellings are checked."""
        if self.size:
            for column in model.categories:
                self.categories.learn(column, distinct(self.column(column).dropna()))

    def _store(self, data: Any) -> None:
        """Keeps the data, along with forms of it that are quick to read by column and by row."""
        self.data: Any = data
        """The model's columns of the user's data, in its own container and dtypes, or None."""
        self.size: int = 0 if data is None else data.shape[0]
        """The count of rows."""
        self._sparse_columns = sparse.csc_array(data) if sparse.issparse(data) else None
        is_frame = isinstance(data, pd.DataFrame)
        self._series = [series for _, series in data.items()] if is_frame else []
        self._indexable = list(map(_indexable, self._series))

    @cached_property
    def _numeric(self) -> frozenset[int]:
        """The columns that the trees are given as numbers."""
        return frozenset(self.model.sources) - self.model.categories.keys()

    def without_data(self) -> "Schema":
        """Returns a copy that still reads rows, but holds none of the user's data."""
        bare = copy(self)
        bare._store(None)
        return bare

    def column(self, column: int) -> Any:
        """Returns a column of the data as a Series."""
        if self._series:
            return self._series[column]
        if self._sparse_columns is None:
            values = self.data[:, column]
        else:
            values = self._sparse_columns[:, [column]].toarray()
        return pd.Series(np.ravel(values), dtype=object if values.dtype.kind in "OUS" else None)

    def combination_codes(self, columns: Sequence[int]) -> Array:
        """Returns a code for every row, which is equal for rows that agree in these columns.

        Codes count up in order of first appearance, so columns that match get the same codes.
        """
        codes = np.zeros(self.size, dtype=np.int64)
        for values in map(self.column, columns):
            if values.dtype == object:  # Keeps None apart from NaN, and takes unhashable values.
                values = values.map(repr)
            value_codes, uniques = pd.factorize(values)
            codes, _ = pd.factorize(codes * (len(uniques) + 1) + value_codes + 1)
        return codes

    def blanks_in(self, column: int) -> tuple[Blank, ...]:
        """Returns the ways in which a column is missing in the data."""
        if self.data is None or column in self.model.dropped:
            return ()
        series = self.column(column)
        is_blank = pd.isna(series.array)
        if self.layout.dtypes[column] != np.dtype(object):
            return (Blank.NAN,) if np.any(is_blank) else ()
        return tuple(dict.fromkeys(map(native, series[is_blank])))

    def _distinct_blanks(self, column: int) -> tuple[Blank, ...]:
        """Returns the ways of being missing that the data or the model has in a column."""
        if self.layout.dtypes[column] != np.dtype(object):
            return (Blank.NAN,)
        return tuple(dict.fromkeys([*self.blanks_in(column), *self.model.blanks.get(column, ())]))

    def row(self, row: Any) -> Row:
        """Returns the `Row` for a position in the data, a mapping, a one-row frame or a sequence.

        Raises InputError if it is none of those, or lacks a column.
        """
        values = self._values_at(int(row)) if is_position(row) else self._values_of(row)
        return [self._normalised(column, native(value)) for column, value in enumerate(values)]

    def _values_at(self, position: int) -> Sequence[Any]:
        """Returns the values of a row of the data. Raises InputError if there is no such row."""
        if not self.size:
            raise InputError("a row can be given by its number only when there is data")
        if not 0 <= position < self.size:
            raise InputError(f"row {position} is out of range: the rows are 0 to {self.size - 1}")
        if self._indexable:
            return [column[position] for column in self._indexable]
        row = self.data[position]
        return list(row.toarray()[0] if sparse.issparse(row) else row)

    def _values_of(self, row: Any) -> Sequence[Any]:
        """Returns the values of a row that is given in full, in the order of the model."""
        if np.isscalar(row) and len(self.names) > 1:
            raise InputError(
                f"expected a row, or its position in the data, not {row!r}; "
                "for a label, give data.loc[label]"
            )
        if isinstance(row, pd.DataFrame):
            if len(row) != 1:
                raise InputError(f"expected one row, not {len(row)}; see explain_rows")
            return list(self.aligned(row).to_numpy(dtype=object)[0])
        if isinstance(row, pd.Series | Mapping):
            values = list(row.array if isinstance(row, pd.Series) else row.values())
            places = self.places(list(row.keys()))
            return [None if place is None else values[place] for place in places]
        dense = row.toarray() if sparse.issparse(row) else row
        values = list(np.ravel(np.asarray(dense, dtype=object)))
        if len(values) < len(self.names):
            for column in sorted(self.added):
                values.insert(column, None)
        self._check_count(len(values))
        return values

    def _normalised(self, column: int, value: Any) -> Any:
        """Returns a row's value as its column holds it."""
        if type(value) is Blank:
            # Where a column has one sort of blank, any way to write "missing" means that one.
            blanks = self._blanks[column]
            return blanks[0] if blanks and value not in blanks else value
        if type(value) is str and column in self._numeric:
            return _as_number(value)
        if type(value) is float and column in self.model.categories:
            return as_stored(value, self.layout.dtypes[column])
        return value

    def labelled(self, row: Row) -> dict[Any, Any]:
        """Returns a row as the user gets it: by name, in the columns' types, None where missing."""
        by_name = {}
        for column, value in enumerate(row):
            kind = self._kinds[column]
            is_float_already = kind == "f" and type(value) is float
            if type(value) is Blank:
                value = value.original if len(self._blanks[column]) > 1 else None
            elif not is_float_already and kind != "O" and column not in self.model.dropped:
                value = _as_kind(value, kind)
            if column not in self.added and (column not in self._absent or value is not None):
                by_name[self.names[column]] = value
        return by_name

    def any_row(self, features: Sequence[Feature]) -> Row:
        """Returns some row that the model takes. Columns without a feature are blank."""
        row: Row = [Blank.NAN] * len(self.names)
        for feature in features:
            listed = () if feature.members else self.model.categories.get(feature.columns[0])
            values = listed or feature.categories or [0]
            feature.write(feature.usual_number() if feature.gaps else values[0], row)
        return row

    def _adopt(self, data: Any) -> Any:
        """Returns `aligned(data)`, and takes over a DataFrame's names for the model's columns."""
        data = _as_table(data)
        if not isinstance(data, pd.DataFrame):
            return self.aligned(data)
        if self.model.column_names is None:
            self._check_count(len(data.columns))
            self.names = list(data.columns)
            # Columns that are named 0, 1, 2 and so on mean those of the model, in any order.
            by_text = {str(name): name for name in self.names}
            positions = list(map(str, range(len(self.names))))
            are_positions = set(positions) == by_text.keys()
            if are_positions and self.model.family.numbers_columns and not self.model.steps:
                self.names = [by_text[position] for position in positions]
        places = self.places(list(data.columns))
        self._absent = {column for column, place in enumerate(places) if place is None}
        aligned = self.aligned(data)
        self.names = list(aligned.columns)
        return aligned

    def aligned(self, data: Any) -> Any:
        """Returns the model's columns of a table, in the model's order.

        Raises InputError if it lacks one. A column that the pipeline drops or adds is left blank.
        """
        table = _as_table(data)
        if not isinstance(table, pd.DataFrame):
            if table.ndim != 2:
                raise InputError("the data must be a DataFrame or an array of rows")
            self._check_count(table.shape[1])
            return table
        places = self.places(list(table.columns))
        aligned = table.iloc[:, [place for place in places if place is not None]]
        for column, place in enumerate(places):
            if place is None:
                aligned.insert(column, self.names[column], np.nan)
        return aligned

    def places(self, header: list[Any]) -> list[int | None]:
        """Returns where every column of the model stands in a header, or None if it may be absent.

        A name that is not there exactly is matched loosely. Raises InputError if a column that the
        model needs is absent, or occurs twice.
        """
        places = {name: place for place, name in enumerate(header)}
        if absent := [name for name in self.names if name not in places]:
            loose = {plain_name(name): place for name, place in places.items()}
            places |= {
                name: loose[plain_name(name)] for name in absent if plain_name(name) in loose
            }
            absent = [name for name in absent if name not in places]
        if len(absent) == len(self.names) and self.model.column_names is None:
            self._check_count(len(header))
            return list(range(len(header)))
        optional = {self.names[column] for column in self.model.dropped | self.added}
        if needed := [name for name in absent if name not in optional]:
            raise self._absence_error(needed, header)
        if len(set(header)) < len(header):
            for name in self.names:
                if header.count(name) > 1:
                    raise InputError(f"there are two columns named {name!r}")
        return [places.get(name) for name in self.names]

    def _absence_error(self, absent: list[Any], header: list[Any]) -> InputError:
        """Returns the error for columns that a header lacks, with the likeliest remedy."""
        first = absent[0]
        spare = [name for name in header if name not in self.names]
        remedy = suggestion(first, spare) if spare else "add it"
        for name in spare:
            if complaint := Spellings([first]).complaint(name):
                remedy = f"{name!r} {complaint}"
        if any(str(first).startswith(f"{name}_") for name in header):
            remedy = "it was trained on dummy columns, so give it the table that has those"
        others = f" (and {len(absent) - 1} more)" if len(absent) > 1 else ""
        return InputError(
            f"the model needs the column {first!r}{others}, which is absent; {remedy}"
        )

    def _with_numbers(self, table: Any) -> Any:
        """Returns the table with texts of digits read as numbers, as scikit-learn reads them."""
        if isinstance(table, pd.DataFrame):
            table = table.copy(deep=False)
            dtypes = list(table.dtypes)
            for column in self._numeric:
                if dtypes[column].kind in "OU" and _has_text(table.iloc[:, column]):
                    numbers = list(map(_as_number, table.iloc[:, column]))
                    table.isetitem(column, pd.Series(numbers, table.index, object).infer_objects())
        elif table.dtype.kind in "OU":
            table = table.astype(object)
            for column in self._numeric:
                if _has_text(table[:, column]):
                    table[:, column] = list(map(_as_number, table[:, column]))
        return table

    def _check_count(self, count: int) -> None:
        """Raises InputError unless the model takes this many columns."""
        if count != len(self.names):
            raise InputError(
                f"the model takes {len(self.names)} columns, not {count}; "
                "is the target, or another column that it was not trained on, among them?"
            )


class Categories:
    """The categories that a model knows, which tell a misspelt value from a new one.

    "Rent " for a known "rent" is misspelt, and is refused. "lease" is new, and gets a note.
    """

    def __init__(self, model: Model, names: Sequence[Any], categorical: Collection[str]) -> None:
        """Raises InputError if `categorical` has a name that is not among the columns' `names`."""
        self._model, self._names = model, names
        texts = list(map(str, names))
        self.declared = {column_named(name, texts) for name in as_list(categorical)}
        """The columns in `categorical`. There, every spelling is a category of its own."""
        self._spellings = {
            column: Spellings(model.known_categories(column, ())) for column in model.categories
        }

    def learn(self, column: int, values: Collection[Any]) -> None:
        """Asks the model about these values, and remembers those that it knows.

        A model that keeps only hashes of its categories cannot list them.
        """
        earlier = self._spellings[column].known
        if new := [
            value for value in self._model.known_categories(column, values) if value not in earlier
        ]:
            self._spellings[column] = Spellings([*earlier, *new])

    def is_misspelt(self, column: int, value: Any) -> bool:
        """Returns whether a value is another spelling of a category that the model knows."""
        return self._complaint(column, value) is not None

    def refuse_misspelt(self, row: Row) -> None:
        """Raises InputError if the row has a misspelt category."""
        for column in self._columns_with_unknown(row):
            name, value = self._names[column], row[column]
            self.learn(column, [value])
            if complaint := self._complaint(column, value):
                raise InputError(
                    f"column {name!r}: {value!r} {complaint}, or declare "
                    f"categorical=[{name!r}] if they differ"
                )

    def new_in(self, row: Row) -> list[int]:
        """Returns the columns in which the row has a category that the model was not trained on."""
        return list(filter(self._model.recognises_all, self._columns_with_unknown(row)))

    def _columns_with_unknown(self, row: Row) -> list[int]:
        """Returns the columns in which the row has a category that is not yet known."""
        return [
            column
            for column, spellings in self._spellings.items()
            if isinstance(row[column], Hashable)
            and row[column] not in spellings.known
            and type(row[column]) is not Blank
        ]

    def _complaint(self, column: int, value: Any) -> str | None:
        """Returns the words for how a value is misspelt, or None if it is not."""
        if column in self.declared or column not in self._spellings:
            return None
        return self._spellings[column].complaint(value)


def is_position(row: Any) -> bool:
    """Returns whether a row is given by its number in the data."""
    return isinstance(row, int | np.integer) and not isinstance(row, bool)


def distinct(series: Any) -> list[Any]:
    """Returns the values of a Series that could be categories, without repeats."""
    hashable = (value for value in series.tolist() if isinstance(value, Hashable))
    return list(map(native, dict.fromkeys(hashable)))


def _has_text(values: Any) -> bool:
    return any(isinstance(value, str) for value in values)


def _as_number(value: Any) -> Any:
    """Returns the number that a text spells, and any other value as it is."""
    if not isinstance(value, str) or not NUMBER.fullmatch(value.strip()):
        return value
    text = value.strip()
    return int(text) if text.lstrip("+-").isdecimal() and len(text) < 19 else float(text)


def _as_kind(value: Any, kind: str) -> Any:
    """Returns a whole number as the Python type for a dtype's kind, and all else as it is."""
    if not is_whole(value):
        return value
    if kind == "b" and value in (0, 1):
        return bool(value)
    return float(value) if kind == "f" else int(value)


def _indexable(series: Any) -> Any:
    """Returns the values of a Series in a form that is quick to index."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories = np.fromiter([*series.dtype.categories, np.nan], object)
        return categories[series.array.codes]
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _as_table(data: Any) -> Any:
    """Returns the user's data as a DataFrame, a CSR matrix or an array."""
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "columns"):  # Polars, for one.
        return pd.DataFrame({name: np.asarray(data[name]) for name in data.columns})
    if sparse.issparse(data):
        return sparse.csr_matrix(data)
    if isinstance(data, np.ndarray):
        return np.asarray(data)
    table = np.asarray(data, dtype=object)  # NumPy would turn the numbers beside a word into text.
    has_only_numbers = all(isinstance(value, int | float | np.number) for value in table.flat)
    return np.array(table.tolist()) if has_only_numbers else table
