"""Turns the cells of one column of a file into a Series of values.

What a model knows of the column decides first: a cell is the category that it spells. Otherwise a
`StoredColumn`, from Parquet, keeps its type, and a `TextColumn`, from CSV or Excel, is read by its
look as flags (true and false), numbers or categories. A *tidy* text is one without its padding.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from contrastive import InputError
from contrastive.grids import StoredNumber, Unreadable, cell_text
from contrastive.grids.numerals import (
    AMBIGUOUS_NUMBER,
    FRACTION_OR_THOUSANDS,
    decimal_sign,
    number_of,
    numbers_of,
)
from contrastive_trees.pipeline.expectations import Expected
from contrastive_trees.spelling import Spellings, folded, tidy
from contrastive_trees.values import NumericCategories, is_number, native

_MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
_MISSING_TO_PANDAS = frozenset({"None", "#NA", "#N/A N/A", "-NaN", "-nan", "1.#QNAN", "1.#IND"})
"""A model that was trained on the file, and does not know these, got them as missing."""

_FLAGS = {"false": False, "true": True}
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_CODE = re.compile(r"0[0-9]+|[-+]?[0-9]{19,}|.* .*")
"""Digits that would not come back as they were, if they were read as a number."""
_LIKE_A_NUMBER = re.compile(
    r"(?![0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}$)"  # A date, such as 31.01.2026.
    r"""[-+(='"$€£¥\s]*[0-9.,][0-9.,'’\s]*(?:[-)%$€£¥"\s]*|\s[^\W\d]{1,4})"""
)
"""A number with a currency, a unit or other signs around it."""


@dataclass
class Column:
    """The cells of a file under one name, and how the user wants them read."""

    name: str
    cells: Any
    """A Series in a `StoredColumn`, and a list of texts in a `TextColumn`."""
    path: Path
    lines: Sequence[int]
    """The line of each cell, for messages."""
    delimiter: str | None
    """The character between the cells of a CSV file. None for other files."""
    expected: Expected | None
    """What the model knows of the column. None if there is no model, or it lacks this column."""
    missing: Collection[str]
    """Further spellings of a missing value."""
    is_categorical: bool
    """Whether the user says that its values are categories, and different spellings differ."""
    named_decimal: str | None
    """The decimal sign, if the user names it."""
    keeps_stray_text: bool
    """Whether a word among numbers is left in place, and not refused."""

    def refusal(self, value: Any, cause: str) -> InputError:
        """Returns the error for a value, with the first line on which it stands."""
        line = next(
            line
            for line, cell in zip(self.lines, self.cells, strict=True)
            if cell is value or _text(cell) == _text(value)
        )
        return InputError(f"{self.path}:{line}: column {self.name!r}: {value!r} {cause}")

    @cached_property
    def _distinct_cells(self) -> Collection[Any]:
        return dict.fromkeys(self.cells)

    @cached_property
    def _categories(self) -> Spellings | None:
        """The categories that the model knows of this column, or None if it takes numbers."""
        if self.expected is None or self.expected.categories is None:
            return None
        values = [native(cell) for cell in self._distinct_cells if not pd.isna(cell)]
        # A model that keeps no names must be asked about 0 and 1, which is how it stores flags.
        flag_numbers = [0, 1] if self._holds_flags else []
        return Spellings(self.expected.categories([*values, *flag_numbers]))

    @cached_property
    def _holds_flags(self) -> bool:
        """Whether every cell that is not missing spells true or false."""
        return _are_flags(set(map(_text, self._distinct_cells)) - _MISSING)

    def _refuse_misspelt(self, values: Iterable[Any], categories: Spellings) -> None:
        """Raises InputError for a value that is one of the categories in another spelling."""
        if self.is_categorical:
            return
        for value in values:
            if complaint := categories.complaint(value):
                fix = f"or pass --categorical {self.name!r} if they differ"
                raise self.refusal(value, f"{complaint}, {fix}")

    def _missing_value(self) -> Any:
        """Returns the one of NaN, None and NA that the model knows. A file has only one sort."""
        blanks = self.expected.blanks if self.expected else ()
        if len(blanks) > 1:
            raise InputError(
                f"{self.path}: column {self.name!r}: the model tells the missing values "
                f"{' and '.join(blank.value for blank in blanks)} apart, and a file cannot; "
                "explain the DataFrame in Python"
            )
        return blanks[0].original if blanks else np.nan


class StoredColumn(Column):
    """A column whose cells are a Series in the type that the file gives them."""

    def values(self, decimal: str) -> Any:
        """Returns the Series for a model to take or to be trained on. It needs no decimal sign."""
        series = self._with_missing_masked() if self.missing else self.cells
        if self._categories is not None:
            return self._as_model_categories(series, self._categories)
        series = _without_decimals_and_bytes(series)
        return self._for_training(series) if self.expected is None else series

    def unused_values(self) -> Any:
        """Returns the Series of a column that no model reads."""
        return _without_decimals_and_bytes(self.cells)

    def labels(self) -> list[int | str | None]:
        """Returns the cells as names of rows: integers if the file stores such, or else texts."""
        as_label = int if types.is_integer_dtype(self.cells) else _untidied_text
        return [None if pd.isna(cell) else as_label(cell) for cell in self.cells]

    def _with_missing_masked(self) -> Any:
        """Returns the cells, with NA for those that the user calls missing and the model lacks."""
        series = self.cells
        categories = self._categories.known if self._categories else ()
        masked = [
            cell
            for cell in self._distinct_cells
            if _text(cell) in self.missing and cell not in categories
        ]
        if masked and series.dtype.kind in "iub":
            series = series.convert_dtypes()  # Masking would turn these into floats or objects.
        return series.mask(series.isin(masked))

    def _as_model_categories(self, series: Any, categories: Spellings) -> Any:
        """Returns the cells in the types of the model's categories and of its missing value."""
        if not any(isinstance(category, bytes) for category in categories.known):
            series = _without_decimals_and_bytes(series)
        if series.dtype.kind == "M" or series.dtype == object:
            series = _with_days_as_in(categories.known, series)
        values = map(native, series.dropna().unique())
        # Some models take 7 and "7" alike. One that does not refuses the column itself.
        category_texts = set(map(str, categories.known))
        new_values = [value for value in values if str(value) not in category_texts]
        self._refuse_misspelt(new_values, categories)
        if not series.hasnans:
            return series
        missing_value = self._missing_value()
        # Flags with nulls come as objects, as in pandas, since some encoders choke on its NA.
        if missing_value is np.nan and series.dtype not in (np.dtype(object), pd.BooleanDtype()):
            return series
        return series.astype(object).where(series.notna(), missing_value)

    def _for_training(self, series: Any) -> Any:
        """Returns numbers as they are, and all other values as texts."""
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object).infer_objects()
        if types.is_numeric_dtype(series) and not self.is_categorical:
            return series
        texts = [np.nan if pd.isna(cell) else _untidied_text(cell) for cell in series]
        return pd.Series(texts, dtype=object).infer_objects()


class TextColumn(Column):
    """A column whose cells are a list of texts, as they stand in the file."""

    @cached_property
    def numerals(self) -> Collection[str]:
        """The texts that may be numbers, and so have a say in the decimal sign."""
        categories = self._categories.known if self._categories else {}
        is_text = self.is_categorical or not all(map(is_number, categories)) or self._takes_any_text
        return () if is_text else self._text_counts

    def values(self, decimal: str) -> Any:
        """Returns the Series for a model to take or to be trained on, or raises InputError."""
        if "" in self._distinct_cells:
            for line, cell in zip(self.lines, self.cells, strict=True):
                if isinstance(cell, Unreadable):
                    raise InputError(f"{self.path}:{line}: {cell.cause}")
        if self._categories is not None:
            return self._as_model_categories(decimal, self._categories)
        if self.is_categorical:
            return self._series({text: str(text) for text in self._text_counts})
        return self._series(self._values_by_look(decimal))

    def unused_values(self) -> Any:
        """Returns the Series of a column that no model reads: texts, unless clearly numbers."""
        texts = self._text_counts
        if self.numerals and not any(map(_CODE.fullmatch, texts)):
            with suppress(InputError):
                sign = self.named_decimal or decimal_sign([(texts, self.refusal)], self.delimiter)
                numbers = {text: number_of(text, sign) for text in texts}
                if all(number is not None and np.isfinite(number) for number in numbers.values()):
                    return self._series(numbers)
        return self._series({text: str(text) for text in self._tidy_texts.values() if text})

    def labels(self) -> list[int | str | None]:
        """Returns the cells as names of rows: texts, or integers if all come back as typed."""
        texts = list(map(_tidied, self.cells))
        is_integer = _PLAIN_INTEGER.fullmatch if self.delimiter else _is_stored_integer
        as_label = int if all(is_integer(text) for text in texts if text) else str
        return [as_label(text) if text else None for text in texts]

    @cached_property
    def _tidy_texts(self) -> dict[str, str]:
        """Each distinct cell's text without its padding."""
        return {cell: _tidied(cell) for cell in self._distinct_cells}

    @property
    def _takes_any_text(self) -> bool:
        return self.expected is not None and self.expected.is_always_text

    @cached_property
    def _text_counts(self) -> Counter[str]:
        """How often each tidy text occurs, without those that mean a missing value."""
        usual = _MISSING | _MISSING_TO_PANDAS if self.expected else _MISSING
        missing = {"", *self.missing} if self._takes_any_text else {*usual, *self.missing}
        texts = map(self._tidy_texts.__getitem__, self.cells)
        return Counter(text for text in texts if text not in missing)

    def _series(self, value_by_text: Mapping[str, Any]) -> Any:
        """Returns the Series of the cells' values. A text that has none is missing."""
        tidy_texts = self._tidy_texts
        return _series_of([value_by_text.get(tidy_texts[cell], np.nan) for cell in self.cells])

    def _as_model_categories(self, decimal: str, categories: Spellings) -> Any:
        """Returns each cell as the category that it spells, even "NA", or else missing or new."""
        values = self._category_by_cell(decimal, categories.known)
        if "" in values and "" in categories.known and self.expected and self.expected.blanks:
            raise self.refusal(
                "", "may be missing or the empty text, and the model knows both; give it Parquet"
            )
        self._refuse_misspelt(filter(pd.notna, values.values()), categories)
        if self._takes_any_text and all(map(_PLAIN_INTEGER.fullmatch, self._text_counts)):
            # The model takes 7 and "7" alike.
            values |= {
                cell: int(value)
                for cell, value in values.items()
                if isinstance(value, str) and _PLAIN_INTEGER.fullmatch(value)
            }
        return _series_of([values[cell] for cell in self.cells])

    def _category_by_cell(self, decimal: str, categories: Collection[Any]) -> dict[str, Any]:
        """Returns the value of each distinct cell, which is one of `categories` if it can be."""
        by_spelling = {text: category for category in categories for text in _spellings(category)}
        # Padding is ignored, unless it is all that tells two categories apart.
        tidy_counts = Counter(map(tidy, by_spelling))
        by_spelling |= {
            tidy(text): category
            for text, category in by_spelling.items()
            if tidy_counts[tidy(text)] == 1
        }
        numbers = numbers_of(self._text_counts, decimal, self.named_decimal is not None)
        numeric_categories = NumericCategories(categories)
        # A model may keep false and true as 0 and 1, as an EBM does, or an encoder on floats.
        may_be_flags = (self._holds_flags or self.numerals) and (0 in categories or 1 in categories)
        values: dict[str, Any] = {}
        for cell, text in self._tidy_texts.items():
            if cell in by_spelling or text in by_spelling:
                values[cell] = by_spelling[cell if cell in by_spelling else text]
            elif text not in self._text_counts:
                values[cell] = self._missing_value()
            elif may_be_flags and text.lower() in _FLAGS:
                values[cell] = _FLAGS[text.lower()]
            elif numbers[text] is None:
                values[cell] = str(text)
            else:
                number = numeric_categories.meant_by(numbers[text])
                values[cell] = number if self.numerals or number in categories else str(text)
        return values

    def _values_by_look(self, decimal: str) -> Mapping[str, Any]:
        """Returns each text as a flag, a number or a category, whichever the column looks like.

        A *stray* is a text that is no number. Raises InputError for one in a column of numbers.
        """
        counts = self._text_counts
        if _are_flags(counts):
            return {text: _FLAGS[text.lower()] for text in counts}
        numbers = numbers_of(counts, decimal, self.named_decimal is not None)
        strays = [text for text, number in numbers.items() if number is None]
        if not strays:
            return numbers
        numeric_rows = sum(
            count
            for text, count in counts.items()
            if numbers[text] is not None or _LIKE_A_NUMBER.fullmatch(text)
        )
        # It holds categories if most rows have words, and a third of its distinct texts are words.
        # Among many different numbers, one word that fills most rows is a spelling of "missing".
        if numeric_rows < counts.total() / 2 and len(strays) >= len(numbers) / 3:
            self._refuse_two_spellings()
            return {text: str(text) for text in counts}
        if self.keeps_stray_text and len(strays) < len(numbers) / 2:
            return {**numbers, **{text: str(text) for text in strays}}
        if AMBIGUOUS_NUMBER.fullmatch(strays[0]):
            raise self.refusal(strays[0], FRACTION_OR_THOUSANDS)
        raise self.refusal(
            strays[0],
            "is not a plain number, but the column holds numbers; correct it, or pass "
            f"--missing {strays[0]!r}, --categorical {self.name!r} or --drop {self.name!r}",
        )

    def _refuse_two_spellings(self) -> None:
        """Raises InputError if two texts, such as Oslo and OSLO, are likely one category."""
        first_spellings: dict[str, str] = {}
        for text in self._text_counts:
            first = first_spellings.setdefault(folded(text), text)
            if first != text:
                fix = f"spell them alike, or pass --categorical {self.name!r} if they differ"
                raise self.refusal(text, f"is also written {first!r}; {fix}")


def _tidied(cell: str) -> str:
    """Returns a cell without its padding. A stored number has none, and keeps its class."""
    return cell if isinstance(cell, StoredNumber) else tidy(cell)


def _text(value: Any) -> str:
    """Returns the tidy text of any cell. That of a missing value is empty."""
    return "" if pd.isna(value) else tidy(_untidied_text(value))


def _untidied_text(value: Any) -> str:
    return str(cell_text(native(value)))


def _are_flags(texts: Collection[str]) -> bool:
    return bool(texts) and all(text.lower() in _FLAGS for text in texts)


def _is_stored_integer(text: str) -> bool:
    return isinstance(text, StoredNumber) and text.removeprefix("-").isdecimal()


def _spellings(category: Any) -> list[str]:
    """Returns the ways in which a file writes a category. A number is matched by value instead."""
    if isinstance(category, bool):
        return [str(category), str(category).lower(), str(category).upper()]
    if is_number(category):
        return []
    in_iso = [category.isoformat()] if isinstance(category, date) else []
    return [cell_text(category), str(category), *in_iso]


def _with_days_as_in(categories: Collection[Any], series: Any) -> Any:
    """Returns the Series with each day in the type that the model has. Parquet has two."""
    by_text = {
        _text(category): category for category in categories if not types.is_number(category)
    }
    days = [value for value in series.dropna().unique() if isinstance(value, date)]
    replacements = {day: by_text.get(_text(day), day) for day in days}
    return series.map(lambda value: replacements.get(value, value)) if days else series


def _series_of(values: list[Any]) -> Any:
    """Returns a Series in the narrowest dtype. It is of integers only if no value is like 1.0."""
    series = pd.Series(values, dtype=object)
    value_types = {type(value) for value in values if value is not np.nan}
    if value_types == {int}:
        return series.astype("Int64" if series.hasnans else "int64")
    return series if value_types & {type(None), type(pd.NA)} else series.infer_objects()


def _without_decimals_and_bytes(series: Any) -> Any:
    """Returns the Series with Decimals as plain numbers, and bytes as the text that they hold."""
    first = next(iter(series.dropna()), None) if series.dtype == object else None
    if isinstance(first, Decimal):
        as_number = int if first.as_tuple().exponent == 0 else float
        return _series_of([np.nan if pd.isna(value) else as_number(value) for value in series])
    if isinstance(first, bytes):
        return series.map(cell_text, na_action="ignore")
    return series
