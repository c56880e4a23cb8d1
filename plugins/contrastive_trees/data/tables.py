"""Reads table files. What is ambiguous is refused, with the line and the fix."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive_trees.data.features import plain_name, tidy
from contrastive_trees.data.records import NUMBER, Records, folded_name, read_records
from contrastive_trees.data.stored import StoredNumber

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_CODE = re.compile(r"0[0-9]+|[-+]?[0-9]{19,}|.* .*")
"""Digits that would not come back as they were, if they were read as a number."""
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([,'’ \u202f])[0-9]{3}(?:\1[0-9]{3})*(?:\.[0-9]+)?")
_LIKE_A_NUMBER = re.compile(
    r"(?![0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}$)"  # A date, such as 31.01.2026.
    r"""[-+(='"$€£¥\s]*[0-9.,][0-9.,'’\s]*(?:[-)%$€£¥"\s]*|\s[^\W\d]{1,4})"""
)
_FRACTION_OR_THOUSANDS = (
    "could be a fraction or thousands; "
    "remove thousands separators, or name the decimal sign with --decimal"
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
    """The columns that a model uses. Others are passed on, and never refused."""
    spare: Collection[str] = ()
    """Columns that are passed on in that way, where the needed ones have no names."""
    keep_stray_text: bool = False
    """Leave a stray word among numbers in place, to be reported with its row."""
    sheet: str | None = None
    labels: Collection[str] = ()
    """Columns that name rows or their groups, even if they are dropped."""


def read_table(path: Path, form: TableFormat | None = None) -> Any:
    return read_labelled(path, form or TableFormat())[0]


def read_labelled(path: Path, form: TableFormat) -> tuple[Any, dict[str, Any]]:
    """The table, and each column of `form.labels` as it was typed."""
    needed = None if form.needed is None else set(map(plain_name, form.needed))
    records = read_records(path, needed, form.sheet)
    names, rows, lines, delimiter, dtypes = records
    for name in [*form.drop, *form.categorical, *form.labels]:
        if not name or name not in names:
            raise unknown("column", name, filter(None, names))
    renamed = _in_other_case(names, form.needed or ())
    if needed is not None:
        needed |= set(map(plain_name, renamed))
        known = {name: form.known[own] for name, own in renamed.items() if own in form.known}
        form = replace(form, known={**form.known, **known})
    columns = {
        name: _Column(path, name, lines, [row[place] for row in rows], form)
        for place, name in enumerate(names)
        if name and name not in form.drop
    }
    wanted = {
        name: column
        for name, column in columns.items()
        if name not in form.spare and (needed is None or plain_name(name) in needed)
    }
    decimal = form.decimal or _decimal_sign(wanted.values(), delimiter)
    table = pd.DataFrame(
        {
            name: each.values(decimal) if name in wanted else each.unused_values(delimiter)
            for name, each in columns.items()
        }
    )
    if wanted:
        _refuse_totals(table[list(wanted)], rows[-1], f"{path}:{lines[-1]}")
    floats = table.select_dtypes(float).columns
    table = table.astype({name: dtype for name, dtype in dtypes.items() if name in floats})
    return table.rename(columns=renamed), {name: _labels(records, name) for name in form.labels}


def _in_other_case(names: Collection[str], needed: Collection[str]) -> dict[str, str]:
    """Databases export `age` as AGE. It gets the model's name, if nothing else is spelt alike."""
    counts, own_counts = (Counter(map(folded_name, each)) for each in (names, needed))
    own = {folded_name(name): name for name in needed}
    return {
        name: own[folded]
        for name in names
        if counts[folded := folded_name(name)] == own_counts[folded] == 1
        and plain_name(name) != plain_name(own[folded])
    }


def _labels(records: Records, name: str) -> Any:
    """Integers only if all of them come back as they were typed, which 007 would not."""
    place = records.names.index(name)
    texts = [row[place] for row in records.rows]
    are_whole = all(
        _PLAIN_WHOLE.fullmatch(text)
        if records.delimiter
        else isinstance(text, StoredNumber) and text.removeprefix("-").isdecimal()
        for text in texts
        if text
    )
    read = int if are_whole else str
    return pd.Series([read(text) if text else None for text in texts], dtype=object, name=name)


def _refuse_totals(table: Any, last_texts: Sequence[str], place: str) -> None:
    numbers = table.select_dtypes("number").astype(float)
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    is_sum = np.isclose(above.sum(), last, rtol=1e-4) & ((above != 0) & above.notna()).sum().ge(3)
    is_named = any(text.casefold() in ("total", "sum") for text in last_texts)
    if is_sum.sum() >= (1 if is_named else max(2, len(last) / 2)):
        raise InputError(f"{place}: this row is the total of those above it; remove it")


class _Column:
    def __init__(
        self, path: Path, name: str, lines: Sequence[int], texts: list[str], form: TableFormat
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
        return self._series(meanings)

    def unused_values(self, delimiter: str | None) -> Any:
        """Numbers if they clearly all are, and otherwise the text."""
        if not self.is_text and not any(map(_CODE.fullmatch, self.present)):
            with suppress(InputError):
                decimal = self.form.decimal or _decimal_sign([self], delimiter)
                numbers = {text: _number(text, decimal) for text in self.present}
                if all(number is not None and np.isfinite(number) for number in numbers.values()):
                    return self._series(numbers)
        return self._series({text: str(text) for text in self.texts if text})

    def _series(self, meanings: Mapping[str, Any]) -> Any:
        """Of integers only if every value is spelt as one: 1.0 is not."""
        values = pd.Series([meanings.get(text, np.nan) for text in self.texts], dtype=object)
        if set(map(type, meanings.values())) == {int}:
            return values.astype("Int64" if values.hasnans else "int64")
        return values.infer_objects()

    def error(self, text: str, cause: str) -> InputError:
        line = self.lines[self.texts.index(text)]
        return InputError(f"{self.path}:{line}: column {self.name!r}: {text!r} {cause}")

    def _meanings(self, decimal: str) -> dict[str, Any]:
        if self.present and all(text.lower() in ("true", "false") for text in self.present):
            return {text: text.lower() == "true" for text in self.present}
        meanings: dict[str, Any] = {text: _number(text, decimal) for text in self.present}
        # 1,234 is over a thousand only if the user or its own column says which sign is which.
        if self.form.decimal or any(
            number is not None and re.search("[.,]", text) and not _GROUPED.fullmatch(text)
            for text, number in meanings.items()
            if not isinstance(text, StoredNumber)
        ):
            meanings = {text: _number(text, decimal, is_sure=True) for text in self.present}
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
            return meanings | {text: str(text) for text in strays}
        if _GROUPED.fullmatch(strays[0]):
            raise self.error(strays[0], _FRACTION_OR_THOUSANDS)
        raise self.error(
            strays[0],
            "is not a plain number, but the column holds numbers; correct it, or pass "
            f"--missing {strays[0]!r}, --categorical {self.name!r} or --drop {self.name!r}",
        )

    def _categories(self) -> dict[str, Any]:
        fix = f"spell them alike, or pass --categorical {self.name!r} if they differ"
        known = {_folded(text): text for text in self.known}
        spellings: dict[str, str] = {}
        for text in () if self.name in self.form.categorical else self.present:
            if text not in self.known and (own := known.get(_folded(text))):
                raise self.error(text, f"is written {own!r} in the model; {fix}")
            if not self.is_text and (first := spellings.setdefault(_folded(text), text)) != text:
                raise self.error(text, f"is also written {first!r}; {fix}")
        return {text: self.known.get(text, str(text)) for text in self.present}


def _folded(category: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", category).casefold().split()).rstrip(".")


def _number(text: str, decimal: str, is_sure: bool = False) -> float | None:
    if isinstance(text, StoredNumber):
        decimal = "."
    text = text.replace("−", "-")
    if decimal == ",":
        text = text.translate(str.maketrans(",.", ".,"))
    if (grouped := _THOUSANDS.fullmatch(text)) and (is_sure or not _GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) else None


def _decimal_sign(columns: Collection[_Column], delimiter: str | None) -> str:
    """A comma only if the file shows it. 1,234 or 1.234 alone could be a thousand and more."""
    fractions = {
        sign: [
            (column, text)
            for column in columns
            if not column.is_text
            for text in column.present
            if sign in text
            and not isinstance(text, StoredNumber)
            and _number(text, sign) is not None
        ]
        for sign in ".,"
    }
    sure = {sign: any(not _GROUPED.fullmatch(t) for _, t in fractions[sign]) for sign in ".,"}
    more_commas = len(fractions[","]) > len(fractions["."])
    sign = "," if sure[","] and (more_commas or not sure["."]) else "."
    if not sure[sign]:
        for column, text in fractions[","] or (fractions["."] if delimiter in (";", None) else []):
            raise column.error(text, _FRACTION_OR_THOUSANDS)
    return sign
