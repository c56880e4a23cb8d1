"""Dates as ordered days, so that all that works on integers works on them too."""

import re
from datetime import date, datetime, time
from typing import Any, TypeVar, cast

from contrastive.errors import InputError

DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
"""The regular expression for a date, whether or not it exists."""
_DATE_AT_MIDNIGHT = re.compile(rf"({DATE})(?:[T ]00:00(?::00(?:\.0+)?)?)?")
"""Spreadsheets and DataFrames write a date with this time of day."""
_Data = TypeVar("_Data")


class Day(int):
    """A date as its number in the calendar, where 0001-01-01 is 1. It prints as the date."""

    @classmethod
    def of(cls, calendar_date: date) -> "Day":
        """Returns the day of a date."""
        return cls(calendar_date.toordinal())

    @property
    def date(self) -> date:
        """The day as the standard library's date."""
        return date.fromordinal(self)

    def __repr__(self) -> str:
        return self.date.isoformat()


FIRST_DAY = Day.of(date.min)
LAST_DAY = Day.of(date.max)


def is_date(raw: Any) -> bool:
    """Returns whether a value is a date, or a text that is written as one."""
    if isinstance(raw, str):
        return _DATE_AT_MIDNIGHT.fullmatch(raw.strip()) is not None
    return isinstance(raw, date | Day)


def read_day(raw: Any) -> Day:
    """Returns the day of a date, or of a text such as `2026-01-31`.

    Raises InputError for any other value, for a time of day, and for a date that does not exist.
    """
    if isinstance(raw, datetime) and raw.time() != time():
        raise InputError(f"{raw} has a time of day; give the date alone")
    if isinstance(raw, date):
        return Day.of(raw)
    written = _DATE_AT_MIDNIGHT.fullmatch(str(raw).strip())
    if written is None:
        raise InputError(f"expected a date as year-month-day, such as 2026-01-31, not {raw!r}")
    try:
        return Day.of(date.fromisoformat(written[1]))
    except ValueError as error:
        raise InputError(f"the date {written[1]} does not exist: {error}") from None


def dates_as_text(data: _Data) -> _Data:
    """Returns data for JSON, in which each date is a text such as `2026-01-31`."""
    return cast(_Data, _with_texts(data))


def _with_texts(data: Any) -> Any:
    """Returns a value, or a nest of containers, with texts in the place of dates."""
    if isinstance(data, dict):
        return {key: _with_texts(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_texts(item) for item in data]
    if isinstance(data, tuple):
        return tuple(_with_texts(item) for item in data)
    return str(data) if isinstance(data, date | Day) else data
