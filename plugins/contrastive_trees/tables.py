"""Reads CSV and TSV files. What is ambiguous is refused, with the line and the fix."""

import csv
import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive.textfiles import read_text
from contrastive_trees.features import plain_name, tidy

MAX_TABLE_BYTES = 2**30
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
_log = logging.getLogger("contrastive")
_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_LIKE_A_NUMBER = re.compile(
    r"""[-+(='"$€£¥\s]*[0-9.,][0-9.,'’\s]*(?:[-)%$€£¥"\s]*|\s[^\W\d]{1,4})"""
)


@dataclass(frozen=True)
class TableFormat:
    drop: Collection[str] = ()
    missing: Collection[str] = ()
    """Further spellings of a missing value."""
    categorical: Collection[str] = ()
    decimal: str | None = None
    known: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """A model's categories. A spelling among them is that category, even "?" or "NA"."""
    needed: Collection[str] | None = None
    """A model's columns. Others are not looked at."""
    keep_stray_text: bool = False
    """Leave a stray word among numbers in place, to be reported with its row."""


def read_table(path: Path, form: TableFormat | None = None) -> Any:
    form = form or TableFormat()
    lines, records, delimiter = _records(path)
    names = _header(path, lines, records)
    for name in [*form.drop, *form.categorical]:
        if name not in names:
            raise unknown("column", name, filter(None, names))
    columns = {
        name: _Column(path, name, lines[1:], [record[place] for record in records[1:]], form)
        for place, name in enumerate(names)
        if name and name not in form.drop
    }
    needed = {plain_name(name) for name in form.needed or names}
    wanted = {name: each for name, each in columns.items() if plain_name(name) in needed}
    decimal = form.decimal or _decimal_sign(wanted.values(), delimiter)
    table = pd.DataFrame(
        {
            name: each.values(decimal) if name in wanted else each.texts
            for name, each in columns.items()
        }
    )
    if len(table.columns):
        _refuse_totals(table, f"{path}:{lines[-1]}")
    return table


def _refuse_totals(table: Any, place: str) -> None:
    numbers = table.select_dtypes("number").astype(float)
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    is_sum = np.isclose(above.sum(), last, rtol=1e-4) & ((above != 0) & above.notna()).sum().ge(3)
    is_named = any(str(cell).casefold() in ("total", "sum") for cell in table.iloc[-1])
    if is_sum.sum() >= (1 if is_named else max(2, len(last) / 2)):
        raise InputError(f"{place}: this row is the total of those above it; remove it")


def _records(path: Path) -> tuple[list[int], list[list[str]], str]:
    text = read_text(path, MAX_TABLE_BYTES)
    declared = re.match(r"sep=(.)\n", text)  # Excel's own note.
    text = "\n" + text[declared.end() :] if declared else text
    head = [line for line in text[: 2**20].split("\n", 30)[:30] if line.strip()]
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda sign: _fit(head, sign))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    lines, empty = [], 0
    records: list[list[str]] = []
    try:
        for record in reader:
            if any(cells := list(map(tidy, record))):
                if empty and records:
                    _log.warning("warning: %s:%d: this empty row is not counted", path, empty)
                empty = 0
                lines.append(reader.line_num)
                records.append(cells)
            elif len(cells) > 1:  # pandas would count this one, so later rows' numbers differ.
                empty = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: broken CSV: {error}") from None
    if len(records) < 2:
        raise InputError(f"{path}: expected a header and at least one row")
    return lines, records, delimiter


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many lines split into the commonest number of fields, if that is more than one."""
    widths = Counter(re.sub(r'"[^"]*"', "", line).count(delimiter) for line in lines)
    return max(((count, width) for width, count in widths.items() if width), default=(0, 0))


def _header(path: Path, lines: list[int], records: list[list[str]]) -> list[str]:
    """The column names. One with no name, which is the row labels or empty, is ""."""
    names, place = records[0], f"{path}:{lines[0]}"
    width = Counter(map(len, records)).most_common(1)[0][0]
    nameless = [
        n
        for n, name in enumerate(names)
        if not name and n and any(r[n : n + 1] != [""] for r in records)
    ]
    if len(names) != width or nameless:
        raise InputError(
            f"{place}: the header names {sum(map(bool, names))} columns, but rows have {width}; "
            "remove any title above the header, and name every column"
        )
    if width < 2:
        raise InputError(f"{place}: found one column; separate them by commas, semicolons or tabs")
    for line, record in zip(lines, records, strict=True):
        if len(record) != width:
            raise InputError(f"{path}:{line}: {len(record)} fields, but the header has {width}")
        if record == names and line != lines[0]:
            raise InputError(f"{path}:{line}: the header is repeated here; remove this line")
    numbers = [name for name in names if _NUMBER.fullmatch(name.replace(",", "."))]
    counted = numbers == [str(number) for number in range(len(numbers))] and len(numbers) > 1
    if len(numbers) > width / 2 and not counted:
        raise InputError(f"{place}: these are values; the first line must name the columns")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{place}: there are two columns named {name!r}")
    return names


class _Column:
    def __init__(
        self, path: Path, name: str, lines: list[int], texts: list[str], form: TableFormat
    ) -> None:
        self.path, self.name, self.lines, self.texts, self.form = path, name, lines, texts, form
        known = {plain_name(column): each for column, each in form.known.items()}
        self.known = {tidy(str(each)): each for each in known.get(plain_name(name), ())}
        self.present = Counter(texts)
        for blank in {*MISSING, *form.missing} - self.known.keys():
            del self.present[blank]
        self.is_text = name in form.categorical or any(
            isinstance(x, str) for x in self.known.values()
        )

    def values(self, decimal: str) -> Any:
        meanings = self._categories() if self.is_text else self._meanings(decimal)
        values = pd.Series([meanings.get(text, np.nan) for text in self.texts], dtype=object)
        values = values.infer_objects()
        # Whole numbers are so however they are spelt, and also with some missing.
        known = values.dropna()
        if (
            values.dtype == float
            and len(known)
            and ((known % 1 == 0) & (known.abs() < 2**53)).all()
        ):
            return values.astype("Int64" if len(known) < len(values) else int)
        return values

    def error(self, text: str, cause: str) -> InputError:
        line = self.lines[self.texts.index(text)]
        return InputError(f"{self.path}:{line}: column {self.name!r}: {text!r} {cause}")

    def _meanings(self, decimal: str) -> dict[str, Any]:
        if self.present and all(text.lower() in ("true", "false") for text in self.present):
            return {text: text.lower() == "true" for text in self.present}
        meanings: dict[str, Any] = {text: _number(text, decimal) for text in self.present}
        strays = [text for text, number in meanings.items() if number is None]
        if not strays:
            return meanings
        numeric = sum(
            count
            for text, count in self.present.items()
            if meanings[text] is not None or _LIKE_A_NUMBER.fullmatch(text)
        )
        # Among numbers, one word that fills most rows is a spelling of "missing".
        mostly_numbers = 2 * numeric >= self.present.total() or len(meanings) > 3 * len(strays)
        if not mostly_numbers:
            return self._categories()
        if self.form.keep_stray_text and len(strays) < len(meanings) / 2:
            return meanings | {text: text for text in strays}
        raise self.error(
            strays[0],
            "is not a plain number, but the column holds numbers; correct it, or pass "
            f"--missing {strays[0]!r}, --categorical {self.name!r} or --drop {self.name!r}",
        )

    def _categories(self) -> dict[str, Any]:
        spellings: dict[str, str] = {}
        for text in () if self.is_text else self.present:
            folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
            if (first := spellings.setdefault(folded, text)) != text:
                fix = f"spell them alike, or pass --categorical {self.name!r} if they differ"
                raise self.error(text, f"is also written {first!r}; {fix}")
        return {text: self.known.get(text, text) for text in self.present}


def _number(text: str, decimal: str) -> float | None:
    text = text.replace("−", "-")
    if decimal == ",":
        text = text.translate(str.maketrans(",.", ".,"))
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else None


def _decimal_sign(columns: Collection[_Column], delimiter: str) -> str:
    """A comma only if the file shows it. 1,234 or 1.234 alone could be a thousand and more."""
    fractions = {
        sign: [
            (column, text)
            for column in columns
            if not column.is_text
            for text in column.present
            if sign in text and _number(text, sign) is not None
        ]
        for sign in ".,"
    }
    sure = {sign: any(not _GROUPED.fullmatch(t) for _, t in fractions[sign]) for sign in ".,"}
    sign = "," if sure[","] and len(fractions[","]) > len(fractions["."]) else "."
    if not sure[sign]:
        for column, text in fractions[","] or (fractions["."] if delimiter == ";" else []):
            fix = "remove thousands separators, or name the decimal sign with --decimal"
            raise column.error(text, f"could be a fraction or thousands; {fix}")
    return sign
