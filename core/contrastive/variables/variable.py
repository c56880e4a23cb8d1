"""A variable of a rule set, and how its declaration and its values are read from text.

It is a *flag* (a Boolean), an integer, a number or an enumeration. An enumeration is *open* if it
may also take values that the rules do not name.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

from contrastive.errors import InputError, unknown
from contrastive.variables.codes import listed_values
from contrastive.variables.comparisons import QUOTED, index_of, number_of
from contrastive.variables.wording import number_text

FLAG = (False, True)
"""The categories of a Boolean variable."""
OTHER = "(other)"
"""In an open enumeration, any value that is not listed."""
_NUMBER_KIND = re.compile(r"(integer|number)(?:\s++(\S{0,400}?)\s*+\.\.\s*+(\S*))?")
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
    def is_open(self) -> bool:
        """Whether the variable is an enumeration that may take values beside the listed ones."""
        return self.categories is not None and self.categories[-1:] == (OTHER,)

    def naming(self, values: Iterable[Any]) -> "Variable":
        """Returns this open enumeration with some more values among its named ones."""
        named = (self.categories or ())[:-1]
        return replace(self, categories=tuple(dict.fromkeys([*named, *values, OTHER])))

    def admits(self, value: Any) -> bool:
        """Returns whether the variable can have this value."""
        if self.categories is not None:
            return self.is_open or value in self.categories
        is_fraction = value % 1 != 0
        return bool(self.low <= value <= self.high) and not (self.is_integer and is_fraction)

    def read(self, raw: Any) -> Any:
        """Returns the value that a user means, or raises InputError. It may come as text."""
        may_be_empty = self.is_exact or "" in (self.categories or ())
        if raw is None or isinstance(raw, list | dict) or (raw == "" and not may_be_empty):
            raise InputError(f"{self.name!r} needs a single value, not {raw!r}")
        if self.is_flag:
            truth = _TRUTHS.get(str(raw).strip().lower())
            if truth is None:
                raise InputError(f"{self.name!r} is true or false, not {raw!r}")
            return truth
        if self.categories is None:
            return self._number(raw)
        return self._category(raw, self.categories)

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
        number = number_of(raw.strip()) if isinstance(raw, str) else raw
        if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
            raise InputError(f"{self.name!r} needs a number, not {raw!r}")
        value = int(number) if isinstance(number, Integral) else float(number)
        if self.is_integer and value != int(value):
            raise InputError(f"{self.name!r} needs a whole number, not {raw!r}")
        if not self.low <= value <= self.high:
            ends = (number_text(end) if math.isfinite(end) else "" for end in (self.low, self.high))
            raise InputError(f"{self.name} = {raw} is outside its bounds, {'..'.join(ends)}")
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
    """Returns a variable of a kind such as `integer 0..120`, `number`, `flag` or `EU | US`."""
    kind = kind.strip()
    if kind in ("flag", "bool", "boolean"):
        return Variable.flag(name)
    number_kind = _NUMBER_KIND.fullmatch(kind)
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
            f"expected a kind such as integer 0..120, number 0.., flag or EU | US, not {kind!r}"
        )
    values = listed_values(words)
    if len(set(values)) < len(values):
        raise InputError(f"a value of {name!r} is listed twice in {kind!r}")
    return Variable(name, values)
