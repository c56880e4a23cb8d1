"""Reads table files. What is ambiguous is refused, with the line and the fix."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive_trees.app.tables.columns import Column, StoredColumn, TextColumn
from contrastive_trees.app.tables.numerals import decimal_sign
from contrastive_trees.app.tables.records import read_records
from contrastive_trees.pipeline.expectations import Expected
from contrastive_trees.spelling import folded_name, plain_name


@dataclass(frozen=True)
class TableFormat:
    drop: Collection[str] = ()
    missing: Collection[str] = ()
    """Further spellings of a missing value."""
    categorical: Collection[str] = ()
    decimal: str | None = None
    expected: Sequence[Expected] | None = None
    """The columns of a model, if there is one. All others are passed on, and never refused."""
    spare: Sequence[str] = ()
    """Columns that are no input, as far as a model that takes them by position has too many."""
    keep_stray_text: bool = False
    """Leave a stray word among numbers in place, to be reported with its row."""
    sheet: str | None = None
    labels: Collection[str] = ()
    """Columns that name rows or their groups, even if they are dropped."""


class Table(NamedTuple):
    frame: Any
    labels: dict[str, Any]
    """Each column of `TableFormat.labels` as it was typed, under the name that it has here."""
    digest: str
    """The SHA-256 of what was read."""


def read_table(path: Path, form: TableFormat | None = None) -> Table:
    form = form or TableFormat()
    named = [each for each in form.expected or () if each.name is not None]
    needed = {plain_name(each.name) for each in named if each.is_used} if named else None
    records = read_records(path, needed, form.sheet)
    names = _as_in_the_model(records.names, [str(each.name) for each in named])

    def meant(given: Iterable[str]) -> list[str]:
        return [column_named(name, names, records.names) for name in given]

    dropped, categorical, spare = map(meant, (form.drop, form.categorical, form.spare))
    kept = [name for name in names if name and name not in dropped]
    expected = _expected_by_name(kept, spare, form.expected)
    expected = {name: own if own and own.is_settled else None for name, own in expected.items()}
    columns = {
        name: (TextColumn if isinstance(cells, list) else StoredColumn)(
            name, cells, path, records.lines, expected.get(name), form.missing, name in categorical
        )
        for name, cells in zip(names, records.columns, strict=True)
    }
    used = {name: columns[name] for name, own in expected.items() if own is None or own.is_used}
    texts = [each for each in used.values() if isinstance(each, TextColumn)]
    numerals = ((each.numerals, each.refusal) for each in texts)
    decimal = form.decimal or decimal_sign(numerals, records.delimiter)

    def values(column: Column) -> Any:
        if isinstance(column, StoredColumn):
            return column.values() if column.name in used else column.as_it_stands()
        assert isinstance(column, TextColumn)
        if column.name in used:
            return column.values(decimal, form.decimal is not None, form.keep_stray_text)
        return column.as_it_stands(form.decimal, records.delimiter)

    def labels(column: Any) -> Any:
        own = (records.delimiter is None,) if isinstance(column, TextColumn) else ()
        return pd.Series(column.labels(*own), dtype=object, name=column.name)

    frame = pd.DataFrame({name: values(columns[name]) for name in kept})
    if len(texts) == len(used) > 0:
        last = [cells[-1] for cells in records.columns if isinstance(cells, list)]
        _refuse_totals(frame[list(used)], last, f"{path}:{records.lines[-1]}")
    found = {name: labels(columns[meant([name])[0]]) for name in form.labels}
    return Table(frame, found, records.digest)


def column_named(given: str, names: Sequence[Any], in_file: Sequence[Any] = ()) -> Any:
    """The column that an option names: as the table or the file spells it, or in another case."""
    for spelt in (names, in_file):
        if given and given in spelt:
            return names[list(spelt).index(given)]
    if given and len(alike := [x for x in names if folded_name(x) == folded_name(given)]) == 1:
        return alike[0]
    raise unknown("column", given, filter(None, names))


def _as_in_the_model(names: Sequence[str], own: Collection[str]) -> list[str]:
    """Databases export `age` as AGE. It gets the model's name, if nothing else is spelt alike."""
    counts, own_counts = (Counter(map(folded_name, each)) for each in (names, own))
    by_fold = {folded_name(name): name for name in own}
    return [
        by_fold[fold]
        if counts[fold := folded_name(name)] == own_counts[fold] == 1
        and plain_name(name) != plain_name(by_fold[fold])
        else name
        for name in names
    ]


def _expected_by_name(
    names: list[str], spare: list[str], expected: Sequence[Expected] | None
) -> dict[str, Expected | None]:
    """The columns that are inputs, each with what the model knows of it."""
    if expected and expected[0].name is not None:
        by_name = {plain_name(each.name): each for each in expected}
        return {name: by_name[plain_name(name)] for name in names if plain_name(name) in by_name}
    inputs = list(names)
    for name in (name for name in spare if name in inputs):
        if expected is None or len(inputs) > len(expected):
            inputs.remove(name)
    if expected is not None and len(inputs) == len(expected):
        return dict(zip(inputs, expected, strict=True))
    return dict.fromkeys(inputs)


def _refuse_totals(table: Any, last_texts: Sequence[str], place: str) -> None:
    numbers = table.select_dtypes("number").astype(float)
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    is_sum = np.isclose(above.sum(), last, rtol=1e-4) & ((above != 0) & above.notna()).sum().ge(3)
    is_named = any(text.strip().casefold() in ("total", "sum") for text in last_texts)
    if is_sum.sum() >= (1 if is_named else max(2, len(last) / 2)):
        raise InputError(f"{place}: this row is the total of those above it; remove it")
