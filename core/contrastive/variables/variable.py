"""A variable of a rule set: a flag, an integer, a number or an enumeration."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

from contrastive.errors import InputError, unknown
from contrastive.variables.codes import listed_values
from contrastive.variables.comparisons import QUOTED, index_of, number_of
from contrastive.variables.wording import number_text

FLAG = (False, True)
OTHER = "(other)"
"""In an open enumeration, any value that is not listed."""
_NUMBER_KIND = re.compile(r"(integer|number)(?:\s++(\S{0,400}?)\s*+\.\.\s*+(\S*))?")
_LISTED_VALUE = re.compile(rf"\s*+(?:{QUOTED})\s*|[^|]+")
_TRUTHS = dict(
    zip(
        ["false", "off", "no", "n", "0", "true", "on", "yes", "y", "1"],
        [False] * 5 + [True] * 5,
        strict=True,
    )
)


@dataclass(frozen=True)
class Variable:
    """With no categories it is a number, within its bounds."""

    name: str
    categories: tuple[Any, ...] | None = None
    is_integer: bool = False
    low: float = -math.inf
    high: float = math.inf
    is_exact: bool = field(default=False, compare=False)
    """Whether texts are compared exactly, as in FEEL, so that a near spelling is another value."""
    check_unnamed: Callable[[str], None] | None = field(default=None, compare=False)
    """Raises for a value of a case that is no category, but that the file may have meant."""

    @classmethod
    def flag(cls, name: str) -> "Variable":
        return cls(name, FLAG)

    @classmethod
    def open(cls, name: str, mentioned: tuple[Any, ...]) -> "Variable":
        """An enumeration of which only some values are known."""
        refuse_respellings(name, mentioned)
        return cls(name, (*mentioned, OTHER))

    @property
    def is_flag(self) -> bool:
        return self.categories == FLAG and self.categories[0] is False

    @property
    def is_open(self) -> bool:
        return self.categories is not None and self.categories[-1:] == (OTHER,)

    def read(self, given: Any) -> Any:
        """Returns the value that a user gives, as itself or as text."""
        may_be_empty = self.is_exact or "" in (self.categories or ())
        if given is None or isinstance(given, list | dict) or (given == "" and not may_be_empty):
            raise InputError(f"{self.name!r} needs a single value, not {given!r}")
        if self.is_flag:
            truth = _TRUTHS.get(str(given).strip().lower())
            if truth is None:
                raise InputError(f"{self.name!r} is true or false, not {given!r}")
            return truth
        if self.categories is None:
            return self._number(given)
        return self._category(given, self.categories)

    def _category(self, given: Any, known: tuple[Any, ...]) -> Any:
        what = f"value of {self.name}:"
        if isinstance(given, bool):
            spellings = [value for value in known if str(value).lower() == str(given).lower()]
            given = spellings[0] if len(spellings) == 1 else given
        elif isinstance(given, float) and given not in known:
            # JSON and TOML drop the zero of 1.10, so the number does not say which code it was.
            codes = [value for value in known if number_of(str(value)) == given]
            if len(codes) > 1:
                choices = " or ".join(map(repr, codes))
                raise InputError(f"{self.name} = {given} could be {choices}; give it in quotes")
            if given.is_integer() and str(int(given)) in known:  # A DataFrame makes 2.0 of 2.
                given = str(int(given))
        if not self.is_open or given in known or str(given) in map(str, known):
            return known[index_of(given, known, what)]
        if self.is_exact and isinstance(given, str):
            return given
        meanings = _meanings(given)
        near_spellings = [value for value in known if _meanings(value) & meanings]
        if near_spellings:
            raise unknown(what, given, near_spellings)
        if self.check_unnamed:
            self.check_unnamed(str(given))
        return given

    def _number(self, given: Any) -> float:
        number = number_of(given.strip()) if isinstance(given, str) else given
        if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
            raise InputError(f"{self.name!r} needs a number, not {given!r}")
        value = int(number) if isinstance(number, Integral) else float(number)
        if self.is_integer and value != int(value):
            raise InputError(f"{self.name!r} needs a whole number, not {given!r}")
        if not self.low <= value <= self.high:
            ends = (number_text(end) * math.isfinite(end) for end in (self.low, self.high))
            raise InputError(f"{self.name} = {given} is outside its bounds, {'..'.join(ends)}")
        return int(value) if self.is_integer else value


def refuse_respellings(name: str, values: Iterable[Any]) -> None:
    """Two values that differ only in case, spacing or the like were probably meant as one."""
    spellings: dict[str, Any] = {}
    for value in values:
        if (first := spellings.setdefault(_plain(value), value)) != value:
            raise InputError(f"in {name!r}, {first!r} is also written {value!r}; spell them alike")


def _plain(value: Any) -> str:
    return "".join(normalize("NFKC", str(value)).casefold().split()).rstrip(".")


def _meanings(value: Any) -> set[str | float]:
    """Returns what a value could mean. `Yes` and `true` share a meaning, and so do `01` and `1`."""
    plain = _plain(value)
    meanings: set[str | float] = {str(_TRUTHS.get(plain, plain))}
    number = number_of(plain)
    if number is not None:
        meanings.add(number)
    return meanings


def declared(name: str, kind: str) -> Variable:
    """Returns a variable of a kind such as `integer 0..120`, `number`, `flag` or `EU | US`."""
    kind = kind.strip()
    if kind in ("flag", "bool", "boolean"):
        return Variable.flag(name)
    if number_kind := _NUMBER_KIND.fullmatch(kind):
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
