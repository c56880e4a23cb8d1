"""Reads a table of data as a DataFrame. What is ambiguous is refused, with the line and the fix.

`raw_tables` gives the file's columns. Here they are matched with the options and with the model's
columns, and `columns` turns the cells into values.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive.grids.numerals import decimal_sign
from contrastive_trees.app.tables.columns import StoredColumn, TextColumn
from contrastive_trees.app.tables.raw_tables import RawTable, read_raw_table
from contrastive_trees.pipeline.expectations import Expected
from contrastive_trees.spelling import folded_name, plain_name


@dataclass(frozen=True)
class TableFormat:
    """What the user's options and the model say about how to read a table."""

    drop: Collection[str] = ()
    """Columns to leave out."""
    missing: Collection[str] = ()
    """Further spellings of a missing value."""
    categorical: Collection[str] = ()
    """Columns whose texts are categories, whatever they look like."""
    decimal: str | None = None
    """The decimal sign. By default, the cells show it."""
    expected: Sequence[Expected] | None = None
    """The columns of a model, if there is one. All others are passed on, and never refused."""
    spare: Sequence[str] = ()
    """Columns, such as the target, that are no inputs if a model without names takes fewer."""
    keep_stray_text: bool = False
    """Leave a stray word among numbers in place, to be reported with its row."""
    sheet: str | None = None
    """The sheet to read, if a workbook has several."""
    labels: Collection[str] = ()
    """Columns that name rows or their groups, even if they are dropped."""


class Table(NamedTuple):
    """A table as it was read."""

    frame: Any
    """The DataFrame, without the columns that are dropped."""
    labels: dict[str, Any]
    """A Series for each column of `TableFormat.labels`, with its cells as they were typed."""
    digest: str
    """The SHA-256 of what was read."""


def read_table(path: Path, form: TableFormat | None = None) -> Table:
    """Reads a CSV, Excel or Parquet file, or a folder of Parquet files."""
    form = form or TableFormat()
    model_columns = [column for column in form.expected or () if column.name is not None]
    needed = {plain_name(column.name) for column in model_columns if column.is_used}
    raw = read_raw_table(path, needed if model_columns else None, form.sheet)
    names = _spelt_as_in_model(raw.names, [str(column.name) for column in model_columns])

    def resolved(typed_names: Iterable[str]) -> list[str]:
        return [column_named(name, names, raw.names) for name in typed_names]

    dropped, categorical, spare = map(resolved, (form.drop, form.categorical, form.spare))
    kept = [name for name in names if name and name not in dropped]
    inputs = _inputs(kept, spare, form.expected)
    columns: dict[str, TextColumn | StoredColumn] = {}
    for name, cells in zip(names, raw.columns, strict=True):
        column_class = TextColumn if isinstance(cells, list) else StoredColumn
        columns[name] = column_class(
            name,
            cells,
            path,
            raw.lines,
            raw.delimiter,
            expected=inputs.get(name),
            missing=form.missing,
            is_categorical=name in categorical,
            named_decimal=form.decimal,
            keeps_stray_text=form.keep_stray_text,
        )

    text_inputs = [column for column in map(columns.get, inputs) if isinstance(column, TextColumn)]
    numerals = ((column.numerals, column.refusal) for column in text_inputs)
    decimal = form.decimal or decimal_sign(numerals, raw.delimiter)
    frame = pd.DataFrame(
        {
            name: columns[name].values(decimal) if name in inputs else columns[name].unused_values()
            for name in kept
        }
    )
    if inputs and len(text_inputs) == len(inputs):
        _refuse_totals(path, raw, frame[list(inputs)])
    labels = {
        typed_name: pd.Series(columns[name].labels(), dtype=object, name=name)
        for typed_name, name in zip(form.labels, resolved(form.labels), strict=True)
    }
    return Table(frame, labels, raw.digest)


def column_named(typed: str, names: Sequence[Any], names_in_file: Sequence[Any] = ()) -> Any:
    """Returns the one of `names` that an option means, or raises InputError.

    The user may type it as in `names`, as at the same place in `names_in_file`, or in another case.
    """
    for spellings in (names, names_in_file):
        if typed and typed in spellings:
            return names[list(spellings).index(typed)]
    alike = [name for name in names if folded_name(name) == folded_name(typed)]
    if typed and len(alike) == 1:
        return alike[0]
    raise unknown("column", typed, filter(None, names))


def _spelt_as_in_model(names: Sequence[str], model_names: Collection[str]) -> list[str]:
    """Returns the names, with a database's AGE as the model's `age` if no other is spelt alike."""
    counts = Counter(map(folded_name, names))
    model_counts = Counter(map(folded_name, model_names))
    model_name_by_fold = {folded_name(name): name for name in model_names}
    respelt = list(names)
    for position, fold in enumerate(map(folded_name, names)):
        is_only_match = counts[fold] == model_counts[fold] == 1
        if is_only_match and plain_name(names[position]) != plain_name(model_name_by_fold[fold]):
            respelt[position] = model_name_by_fold[fold]
    return respelt


def _inputs(
    names: list[str], spare: list[str], model_columns: Sequence[Expected] | None
) -> dict[str, Expected | None]:
    """Returns the columns that are used as inputs, each with what the model knows of it.

    That is None for a column whose cells are to be read by their look.
    """
    if model_columns and model_columns[0].name is not None:
        by_name = {plain_name(column.name): column for column in model_columns}
        matches = {name: by_name[plain_name(name)] for name in names if plain_name(name) in by_name}
    else:
        # Without a model's names to go by, the columns are matched by position.
        names = list(names)
        for name in spare:
            if name in names and (model_columns is None or len(names) > len(model_columns)):
                names.remove(name)
        if model_columns is None or len(names) != len(model_columns):
            return dict.fromkeys(names)
        matches = dict(zip(names, model_columns, strict=True))
    return {
        name: column if column.is_settled else None
        for name, column in matches.items()
        if column.is_used or not column.is_settled
    }


def _refuse_totals(path: Path, raw: RawTable, inputs: Any) -> None:
    """Raises InputError if the last row sums up the others.

    If the row says "total" or "sum", one column that adds up is enough. Otherwise half must.
    """
    numbers = inputs.select_dtypes("number").astype(float)
    above = numbers.iloc[:-1]
    has_three_terms = ((above != 0) & above.notna()).sum() >= 3
    is_sum = np.isclose(above.sum(), numbers.iloc[-1], rtol=1e-4) & has_three_terms
    last_texts = [cells[-1] for cells in raw.columns if isinstance(cells, list)]
    is_labelled = any(text.strip().casefold() in ("total", "sum") for text in last_texts)
    least_sums = 1 if is_labelled else max(2, len(numbers.columns) / 2)
    if is_sum.sum() >= least_sums:
        place = f"{path}:{raw.lines[-1]}"
        raise InputError(f"{place}: this row is the total of those above it; remove it")
