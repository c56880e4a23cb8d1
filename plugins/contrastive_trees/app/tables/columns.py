"""A column of a file as values: by what a model knows of it, its stored type, or its look."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from contrastive import InputError
from contrastive.grids import StoredNumber, cell_text
from contrastive_trees.app.tables.numerals import (
    FRACTION_OR_THOUSANDS,
    GROUPED,
    decimal_sign,
    number_of,
    numbers_of,
)
from contrastive_trees.app.tables.records import Unreadable
from contrastive_trees.pipeline.expectations import Expected
from contrastive_trees.spelling import Spellings, folded, tidy
from contrastive_trees.values import NumericCategories, is_number, native

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
_MISSING_TO_PANDAS = frozenset({"None", "#NA", "#N/A N/A", "-NaN", "-nan", "1.#QNAN", "1.#IND"})
"""A model that was trained on the file, and does not know these, got them as missing."""

_FLAGS = {"false": False, "true": True}
_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_CODE = re.compile(r"0[0-9]+|[-+]?[0-9]{19,}|.* .*")
"""Digits that would not come back as they were, if they were read as a number."""
_LIKE_A_NUMBER = re.compile(
    r"(?![0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}$)"  # A date, such as 31.01.2026.
    r"""[-+(='"$€£¥\s]*[0-9.,][0-9.,'’\s]*(?:[-)%$€£¥"\s]*|\s[^\W\d]{1,4})"""
)


@dataclass
class Column:
    """The cells of a file under one name, and how the user wants them read."""

    name: str
    cells: Any
    file: object
    lines: Sequence[int]
    expected: Expected | None
    """None if there is no model, or if the model does not have this column."""
    missing: Collection[str]
    """Further spellings of a missing value."""
    is_categorical: bool
    """Whether the user says that its values are categories, and each spelling one of its own."""

    @cached_property
    def _known(self) -> Spellings | None:
        """The categories that the model knows of this column, or None if it takes numbers."""
        if self.expected is None or self.expected.categories is None:
            return None
        values = [native(cell) for cell in self._distinct if not pd.isna(cell)]
        # A model that keeps no names must be asked about 0 and 1, which is how it stores flags.
        flag_numbers = [0, 1] if self._holds_flags else []
        return Spellings(self.expected.categories([*values, *flag_numbers]))

    @cached_property
    def _holds_flags(self) -> bool:
        """Whether every cell that is not missing spells true or false."""
        texts = {_text(cell).lower() for cell in self._distinct if _text(cell) not in MISSING}
        return bool(texts) and texts <= _FLAGS.keys()

    @cached_property
    def _distinct(self) -> Collection[Any]:
        return dict.fromkeys(self.cells)

    def refusal(self, value: Any, cause: str) -> InputError:
        places = (n for n, x in enumerate(self.cells) if x is value or _text(x) == _text(value))
        return InputError(
            f"{self.file}:{self.lines[next(places)]}: column {self.name!r}: {value!r} {cause}"
        )

    def _refuse_misspelt(self, values: Collection[Any]) -> None:
        for value in values if self._known and not self.is_categorical else ():
            if self._known and (complaint := self._known.complaint(value)):
                way_out = f", or pass --categorical {self.name!r} if they differ"
                raise self.refusal(value, complaint + way_out)

    def _blank(self) -> Any:
        """The missing value that the model knows. The file has only one sort."""
        sorts = self.expected.blanks if self.expected else ()
        if len(sorts) > 1:
            raise InputError(
                f"{self.file}: column {self.name!r}: the model tells the missing values "
                f"{' and '.join(each.value for each in sorts)} apart, and a file cannot; "
                "explain the DataFrame in Python"
            )
        return sorts[0].original if sorts else np.nan


class StoredColumn(Column):
    """Its cells are a Series in the type that the file gives them."""

    def values(self) -> Any:
        series = self.cells
        if self.missing:
            kept = self._known.known if self._known else ()
            marked = [x for x in self._distinct if _text(x) in self.missing and x not in kept]
            series = series.convert_dtypes() if marked and series.dtype.kind in "iub" else series
            series = series.mask(series.isin(marked))
        if self._known is None:
            return self._for_training(series) if self.expected is None else _plain(series)
        if not any(isinstance(each, bytes) for each in self._known.known):
            series = _plain(series)
        if series.dtype.kind == "M" or series.dtype == object:  # Parquet has two types of day.
            days = {_text(x): x for x in self._known.known if not types.is_number(x)}
            own = {
                x: days.get(_text(x), x) for x in series.dropna().unique() if isinstance(x, date)
            }
            series = series.map(lambda each: own.get(each, each)) if own else series
        values = list(map(native, series.dropna().unique()))
        # Some models take 7 and "7" alike. One that does not refuses the column itself.
        known_texts = set(map(str, self._known.known))
        self._refuse_misspelt([value for value in values if str(value) not in known_texts])
        if not series.hasnans:
            return series
        blank = self._blank()
        # Flags with nulls come as objects, as in pandas, since some encoders choke on its NA.
        if blank is np.nan and series.dtype not in (np.dtype(object), pd.BooleanDtype()):
            return series
        return series.astype(object).where(series.notna(), blank)

    def as_it_stands(self) -> Any:
        return _plain(self.cells)

    def labels(self) -> Any:
        is_whole = types.is_integer_dtype(self.cells)
        read = int if is_whole else lambda each: str(cell_text(native(each)))
        return [None if pd.isna(each) else read(each) for each in self.cells]

    def _for_training(self, series: Any) -> Any:
        series = _plain(series)
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object).infer_objects()
        if types.is_numeric_dtype(series) and not self.is_categorical:
            return series
        texts = [np.nan if pd.isna(x) else str(cell_text(native(x))) for x in series]
        return pd.Series(texts, dtype=object).infer_objects()


class TextColumn(Column):
    """Its cells are texts, as they stand in the file."""

    @cached_property
    def numerals(self) -> Collection[str]:
        """The texts that may be numbers, and so have a say in the decimal sign."""
        known = self._known.known if self._known else {}
        is_text = self.is_categorical or not all(map(is_number, known)) or self._takes_any_text
        return () if is_text else self._present

    def values(self, decimal: str, is_named: bool, keeps_strays: bool) -> Any:
        """`is_named` says that the user gave the decimal sign."""
        for line, cell in zip(self.lines, self.cells, strict=True) if "" in self._distinct else ():
            if isinstance(cell, Unreadable):
                raise InputError(f"{self.file}:{line}: {cell.cause}")
        if self._known is not None:
            return self._as_known(decimal, is_named)
        if self.is_categorical:
            return self._series({text: str(text) for text in self._present})
        return self._series(self._by_look(decimal, is_named, keeps_strays))

    def as_it_stands(self, decimal: str | None, delimiter: str | None) -> Any:
        """For a column that nothing reads: numbers if they clearly all are, or else the text."""
        if self.numerals and not any(map(_CODE.fullmatch, self._present)):
            with suppress(InputError):
                sign = decimal or decimal_sign([(self._present, self.refusal)], delimiter)
                numbers = {text: number_of(text, sign) for text in self._present}
                if all(number is not None and np.isfinite(number) for number in numbers.values()):
                    return self._series(numbers)
        return self._series({text: str(text) for text in self._tidy.values() if text})

    def labels(self, is_stored: bool) -> Any:
        """Integers only if all of them come back as they were typed, which 007 would not."""
        texts = list(map(_tidied, self.cells))
        are_whole = all(
            isinstance(text, StoredNumber) and text.removeprefix("-").isdecimal()
            if is_stored
            else _PLAIN_WHOLE.fullmatch(text)
            for text in texts
            if text
        )
        return [(int if are_whole else str)(text) if text else None for text in texts]

    @cached_property
    def _tidy(self) -> dict[str, str]:
        return {cell: _tidied(cell) for cell in self._distinct}

    @property
    def _takes_any_text(self) -> bool:
        return self.expected is not None and self.expected.is_always_text

    @cached_property
    def _present(self) -> Counter[str]:
        """How often each tidy text stands for a value."""
        usual = MISSING | _MISSING_TO_PANDAS if self.expected else MISSING
        blanks = {*({""} if self._takes_any_text else usual), *self.missing}
        return Counter(text for text in map(self._tidy.get, self.cells) if text not in blanks)  # type: ignore[misc]

    def _series(self, meanings: Mapping[str, Any]) -> Any:
        return _series_of([meanings.get(self._tidy[cell], np.nan) for cell in self.cells])

    def _as_known(self, decimal: str, is_named: bool) -> Any:
        """Each cell is the category that it spells, even "?" or "NA", or else missing or new."""
        assert self._known and self.expected
        known = self._known.known
        spelt = {text: category for category in known for text in _spellings(category)}
        alike = Counter(map(tidy, spelt))
        spelt |= {tidy(text): spelt[text] for text in spelt if alike[tidy(text)] == 1}
        numbers = numbers_of(self._present, decimal, is_named)
        numeric_categories = NumericCategories(known)
        # A model may keep false and true as 0 and 1, as an EBM does, or an encoder on floats.
        may_be_flags = (self._holds_flags or self.numerals) and (0 in known or 1 in known)
        are_whole = self._takes_any_text and all(map(_PLAIN_WHOLE.fullmatch, self._present))
        meanings: dict[str, Any] = {}
        for cell, text in self._tidy.items():
            if cell in spelt or text in spelt:
                meanings[cell] = spelt[cell if cell in spelt else text]
            elif text not in self._present:
                meanings[cell] = self._blank()
            elif may_be_flags and text.lower() in _FLAGS:
                meanings[cell] = _FLAGS[text.lower()]
            elif numbers[text] is None:
                meanings[cell] = str(text)
            else:
                number = numeric_categories.meant_by(numbers[text])
                meanings[cell] = number if self.numerals or number in known else str(text)
        if "" in meanings and "" in known and self.expected.blanks:
            raise self.refusal(
                "", "may be missing or the empty text, and the model knows both; give it Parquet"
            )
        self._refuse_misspelt([each for each in meanings.values() if not pd.isna(each)])
        if are_whole:  # The model takes 7 and "7" alike.
            meanings = {cell: int(x) if _is_whole_text(x) else x for cell, x in meanings.items()}
        return _series_of(list(map(meanings.__getitem__, self.cells)))

    def _by_look(self, decimal: str, is_named: bool, keeps_strays: bool) -> Mapping[str, Any]:
        present = self._present
        if present and all(text.lower() in ("true", "false") for text in present):
            return {text: text.lower() == "true" for text in present}
        numbers = numbers_of(present, decimal, is_named)
        if not (strays := [text for text, number in numbers.items() if number is None]):
            return numbers
        numeric = sum(
            count
            for text, count in present.items()
            if numbers[text] is not None or _LIKE_A_NUMBER.fullmatch(text)
        )
        # Among numbers, one word that fills most rows is a spelling of "missing".
        if 2 * numeric < present.total() and len(numbers) <= 3 * len(strays):
            return self._as_categories()
        if keeps_strays and len(strays) < len(numbers) / 2:
            return {**numbers, **{text: str(text) for text in strays}}
        if GROUPED.fullmatch(strays[0]):
            raise self.refusal(strays[0], FRACTION_OR_THOUSANDS)
        raise self.refusal(
            strays[0],
            "is not a plain number, but the column holds numbers; correct it, or pass "
            f"--missing {strays[0]!r}, --categorical {self.name!r} or --drop {self.name!r}",
        )

    def _as_categories(self) -> dict[str, str]:
        firsts: dict[str, str] = {}
        for text in self._present:
            if (first := firsts.setdefault(folded(text), text)) != text:
                fix = f"spell them alike, or pass --categorical {self.name!r} if they differ"
                raise self.refusal(text, f"is also written {first!r}; {fix}")
        return {text: str(text) for text in self._present}


def _tidied(cell: str) -> str:
    return cell if isinstance(cell, StoredNumber) else tidy(cell)


def _text(value: Any) -> str:
    return "" if pd.isna(value) else tidy(cell_text(native(value)))


def _is_whole_text(value: Any) -> bool:
    return isinstance(value, str) and bool(_PLAIN_WHOLE.fullmatch(value))


def _spellings(category: Any) -> list[str]:
    """How a file writes it. A number is found by its value."""
    if isinstance(category, bool):
        return [str(category), str(category).lower(), str(category).upper()]
    if is_number(category):
        return []
    in_iso = [category.isoformat()] if isinstance(category, date) else []
    return [cell_text(category), str(category), *in_iso]


def _series_of(values: list[Any]) -> Any:
    """Of integers only if every value is one: 1.0 is not."""
    series = pd.Series(values, dtype=object)
    sorts = {type(each) for each in values if each is not np.nan}
    if sorts == {int}:
        return series.astype("Int64" if series.hasnans else "int64")
    return series if sorts & {type(None), type(pd.NA)} else series.infer_objects()


def _plain(series: Any) -> Any:
    """Decimals as floats, and bytes as the text that Hive and Impala store so."""
    first = next(iter(series.dropna()), None) if series.dtype == object else None
    if isinstance(first, Decimal):
        is_whole = first.as_tuple().exponent == 0
        return _series_of(
            [np.nan if pd.isna(x) else (int if is_whole else float)(x) for x in series]
        )
    if isinstance(first, bytes):
        return series.map(cell_text, na_action="ignore")
    return series
