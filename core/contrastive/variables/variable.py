"""A variable of a rule set, and how its declaration and its values are read from text.

It is a *flag* (a Boolean), an integer, a number, a date or an enumeration. An enumeration is *open*
if it may also take values that the rules do not name. A *nullable* variable may also be None.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

from contrastive.errors import InputError, unknown
from contrastive.variables.codes import listed_values
from contrastive.variables.comparisons import QUOTED, index_of, number_of
from contrastive.variables.dates import FIRST_DAY, LAST_DAY, Day, read_day
from contrastive.variables.quotients import Quotient, plain_number
from contrastive.variables.wording import number_text

FLAG = (False, True)
"""The categories of a Boolean variable."""
OTHER = "(other)"
"""In an open enumeration, any value that is not listed."""
NULL = "null"
"""How files and commands write None."""
_NUMBER_KIND = re.compile(r"(integer|number|date)(?:\s++(\S{0,400}?)\s*+\.\.\s*+(\S*))?")
_OR_NULL = re.compile(r"\sor\s+null$")
_USUAL_DAY = read_day("2000-01-01")
_LISTED_VALUE = re.compile(rf"\s*+(?:{QUOTED})\s*|[^|]+")
_TRUTHS = {
    **dict.fromkeys(["false", "off", "no", "n", "0"], False),
    **dict.fromkeys(["true", "on", "yes", "y", "1"], True),
}


@dataclass(frozen=True)
class Variable:
    """A name with its possible values: its `categories` or, if those are None, a range."""

    name: str
    categories: tuple[Any, ...] | None = None
    is_integer: bool = False
    low: float = -math.inf
    high: float = math.inf
    is_exact: bool = field(default=False, compare=False)
    """Whether texts are compared exactly, as in DMN, so that a near spelling is another value."""
    check_unnamed: Callable[[str], None] | None = field(default=None, compare=False)
    """Raises for a value of a case that is no category, but that the file may have meant."""
    is_date: bool = False
    """Whether it is an integer whose values are `Day`s."""
    is_nullable: bool = False
    """Whether it may be null. An enumeration then has None among its categories."""
    bounds_place: str = field(default="", compare=False)
    """The file and line that set its bounds, where those are not in a declaration of its own."""

    def __post_init__(self) -> None:
        if self.is_date:  # Arithmetic on the bounds, as in joining two versions, gives plain ints.
            object.__setattr__(self, "low", Day(self.low))
            object.__setattr__(self, "high", Day(self.high))

    @classmethod
    def date(cls, name: str, low: Day = FIRST_DAY, high: Day = LAST_DAY) -> "Variable":
        """Returns a variable whose values are the days from `low` to `high`."""
        return cls(name, is_integer=True, low=low, high=high, is_date=True)

    @classmethod
    def flag(cls, name: str) -> "Variable":
        """Returns a variable that is true or false."""
        return cls(name, FLAG)

    @classmethod
    def open(cls, name: str, mentioned: tuple[Any, ...]) -> "Variable":
        """Returns an open enumeration, of which only the `mentioned` values are known."""
        refuse_respellings(name, mentioned)
        return cls(name, (*mentioned, OTHER))

    @property
    def is_flag(self) -> bool:
        """Whether its values are false and true, and not the numbers 0 and 1."""
        return self.categories == FLAG and self.categories[0] is False

    @property
    def is_nullable_flag(self) -> bool:
        """Whether its values are false, true and null, which makes it an enumeration."""
        return self.categories == (*FLAG, None) and self.categories[0] is False

    @property
    def is_open(self) -> bool:
        """Whether the variable is an enumeration that may take values beside the listed ones."""
        return self.categories is not None and self.categories[-1:] == (OTHER,)

    def naming(self, values: Iterable[Any]) -> "Variable":
        """Returns this open enumeration with some more values among its named ones."""
        named = (self.categories or ())[:-1]
        return replace(self, categories=tuple(dict.fromkeys([*named, *values, OTHER])))

    def or_null(self) -> "Variable":
        """Returns this variable with null as one more value. A flag becomes an enumeration."""
        if self.is_nullable or self.categories is None:
            return replace(self, is_nullable=True)
        if self.is_open:
            return replace(self.naming([None]), is_nullable=True)
        return replace(self, categories=(*self.categories, None), is_nullable=True)

    @property
    def usual_value(self) -> Any:
        """The value for an example in which any will do: the first, or the nearest to 0."""
        if self.categories:
            return self.categories[0]
        origin = _USUAL_DAY if self.is_date else 0
        return min(max(origin, self.low), self.high)

    def value_at(self, number: float | Fraction) -> float:
        """Returns a number as a value of this variable: a `Day`, an int or a float."""
        if self.is_date:
            return Day(number)
        return plain_number(number) if isinstance(number, Fraction) else number

    def admits(self, value: Any) -> bool:
        """Returns whether the variable can have this value."""
        if value is None:
            return self.is_nullable
        if self.categories is not None:
            return self.is_open or value in self.categories
        is_fraction = value % 1 != 0
        return bool(self.low <= value <= self.high) and not (self.is_integer and is_fraction)

    def read(self, raw: Any) -> Any:
        """Returns the value that a user means, or raises InputError. It may come as text."""
        if self.is_nullable and self._means_null(raw):
            return None
        may_be_empty = self.is_exact or "" in (self.categories or ())
        if raw is None or isinstance(raw, list | dict) or (raw == "" and not may_be_empty):
            raise InputError(f"{self.name!r} needs a single value, not {raw!r}")
        if self.is_flag or self.is_nullable_flag:
            truth = _TRUTHS.get(str(raw).strip().lower())
            if truth is None:
                raise InputError(f"{self.name!r} is true or false, not {raw!r}")
            return truth
        if self.is_date:
            return self._day(raw)
        if self.categories is None:
            return self._number(raw)
        return self._category(raw, self.categories)

    def _means_null(self, raw: Any) -> bool:
        """Whether a value is None, or the word `null` where that is not one of the categories."""
        if isinstance(raw, str):
            return raw.strip() == NULL and NULL not in (self.categories or ())
        return raw is None

    def _day(self, raw: Any) -> Day:
        """Returns the day that is meant, which must be in bounds."""
        try:
            day = read_day(raw)
        except InputError as error:
            raise InputError(f"in {self.name!r}, {error}") from None
        if not self.low <= day <= self.high:
            raise self._outside_bounds(day, f"{self.low}..{self.high}")
        return day

    def _outside_bounds(self, value: Any, bounds: str) -> InputError:
        """Returns the error for a value that lies outside the bounds."""
        origin = f", set at {self.bounds_place}" if self.bounds_place else ""
        return InputError(f"{self.name} = {value} is outside its bounds, {bounds}{origin}")

    def _category(self, raw: Any, categories: tuple[Any, ...]) -> Any:
        """Returns the category that is meant. A near miss of one is refused as a misspelling."""
        what = f"value of {self.name}:"
        if isinstance(raw, bool):
            spellings = [value for value in categories if str(value).lower() == str(raw).lower()]
            raw = spellings[0] if len(spellings) == 1 else raw
        elif isinstance(raw, float) and raw not in categories:
            # JSON and TOML drop the zero of 1.10, so the number does not say which code it was.
            codes = [value for value in categories if number_of(str(value)) == raw]
            if len(codes) > 1:
                choices = " or ".join(map(repr, codes))
                raise InputError(f"{self.name} = {raw} could be {choices}; give it in quotes")
            if raw.is_integer() and str(int(raw)) in categories:  # A DataFrame makes 2.0 of 2.
                raw = str(int(raw))
        categories = tuple(value for value in categories if value is not None)
        if not self.is_open or raw in categories or str(raw) in map(str, categories):
            return categories[index_of(raw, categories, what)]
        if self.is_exact and isinstance(raw, str):
            return raw
        meanings = _meanings(raw)
        near_spellings = [value for value in categories if _meanings(value) & meanings]
        if near_spellings:
            raise unknown(what, raw, near_spellings)
        if self.check_unnamed:
            self.check_unnamed(str(raw))
        return raw

    def _number(self, raw: Any) -> float:
        """Returns the number that is meant, which must be of the variable's kind and in bounds."""
        number = number_of(str(raw).strip()) if isinstance(raw, str | Decimal) else raw
        if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
            raise InputError(f"{self.name!r} needs a number, not {raw!r}")
        value = int(number) if isinstance(number, Integral) else float(number)
        if isinstance(number, Quotient):
            value = number  # It stays exact, so that an answer's value can be given again.
        if self.is_integer and value != int(value):
            raise InputError(f"{self.name!r} needs a whole number, not {raw!r}")
        if not self.low <= value <= self.high:
            ends = (number_text(end) if math.isfinite(end) else "" for end in (self.low, self.high))
            raise self._outside_bounds(raw, "..".join(ends))
        return int(value) if self.is_integer else value


def refuse_respellings(name: str, values: Iterable[Any]) -> None:
    """Raises InputError if two values differ only in case or spacing, and so are probably one."""
    spellings: dict[str, Any] = {}
    for value in values:
        first = spellings.setdefault(_folded(value), value)
        if first != value:
            raise InputError(f"in {name!r}, {first!r} is also written {value!r}; spell them alike")


def _folded(value: Any) -> str:
    """Returns a value's text in lower case, with no spaces and no closing full stop."""
    return "".join(normalize("NFKC", str(value)).casefold().split()).rstrip(".")


def _meanings(value: Any) -> set[str | float]:
    """Returns what a value could mean. `Yes` and `true` share a meaning, and so do `01` and `1`."""
    folded = _folded(value)
    meanings: set[str | float] = {str(_TRUTHS.get(folded, folded))}
    number = number_of(folded)
    if number is not None:
        meanings.add(number)
    return meanings


def declared(name: str, kind: str) -> Variable:
    """Returns a variable of a kind such as `integer 0..120`, `date`, `flag` or `EU | US`.

    A kind that ends in `or null` gives a nullable variable.
    """
    kind = kind.strip()
    or_null = _OR_NULL.search(kind)
    if or_null:
        return _of_kind(name, kind[: or_null.start()].strip()).or_null()
    return _of_kind(name, kind)


def _of_kind(name: str, kind: str) -> Variable:
    """Returns the variable of a kind that does not end in `or null`."""
    if kind in ("flag", "bool", "boolean"):
        return Variable.flag(name)
    number_kind = _NUMBER_KIND.fullmatch(kind)
    if number_kind and number_kind[1] == "date":
        first_day = read_day(number_kind[2] or FIRST_DAY)
        last_day = read_day(number_kind[3] or LAST_DAY)
        return Variable.date(name, first_day, last_day)
    if number_kind:
        low = number_of(number_kind[2]) if number_kind[2] else -math.inf
        high = number_of(number_kind[3]) if number_kind[3] else math.inf
        if low is not None and high is not None:
            is_integer = number_kind[1] == "integer"
            if is_integer and math.isfinite(low):
                low = math.ceil(low)
            if is_integer and math.isfinite(high):
                high = math.floor(high)
            return Variable(name, None, is_integer, low, high)
    words = [word.strip() for word in _LISTED_VALUE.findall(kind)]
    if len(words) < 2 or not all(words):
        raise InputError(
            "expected a kind such as integer 0..120, number 0.., date, flag or EU | US, "
            f"not {kind!r}"
        )
    values = listed_values(words)
    if len(set(values)) < len(values):
        raise InputError(f"a value of {name!r} is listed twice in {kind!r}")
    return Variable(name, values)
