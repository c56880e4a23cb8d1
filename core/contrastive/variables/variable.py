"""A variable of a rule set: a flag, an integer, a number or an enumeration."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

from contrastive.errors import InputError, unknown
from contrastive.variables.comparisons import QUOTED, index_of, number_of, unquoted
from contrastive.variables.limits import ANYWHERE
from contrastive.variables.wording import number_text

FLAG = (False, True)
OTHER = "(other)"
"""In an open enumeration, any value that is not listed."""
_SPAN = re.compile(r"[0-9]\s*[-–%+]|[0-9] to [0-9]|^[$€£][0-9]|(?i:over|under) [0-9]")
"""Text that was probably meant as numbers."""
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
        """The value that a user gives, as itself or as text."""
        if given is None or given == "" or isinstance(given, list | dict):
            raise InputError(f"{self.name!r} needs a single value, not {given!r}")
        if self.is_flag:
            if (truth := _TRUTHS.get(str(given).strip().lower())) is None:
                raise InputError(f"{self.name!r} is true or false, not {given!r}")
            return truth
        return self._number(given) if self.categories is None else self._category(given)

    def _category(self, given: Any) -> Any:
        known, what = self.categories or (), f"value of {self.name}:"
        if not self.is_open or given in known or str(given) in map(str, known):
            return known[index_of(given, known, what)]
        if alike := [each for each in known if _meaning(each) == _meaning(given)]:
            raise unknown(what, given, alike)
        spans = [each for each in map(str, known) if _SPAN.search(each) and not number_of(each)]
        if spans and number_of(str(given)) is not None:
            raise InputError(
                f"{self.name} is the number {given}, but the rules compare it with the text "
                f"{spans[0]!r}; write such a test with plain numbers, as in [18..65] or >= 5"
            )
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


def _meaning(value: Any) -> Any:
    """The same for `Yes` and `true`, and for `01` and `1`."""
    number = number_of(plain := _plain(value))
    return _TRUTHS.get(plain, plain) if number is None else number


def declared(name: str, kind: str) -> Variable:
    """From a kind such as `integer 0..120`, `number 0..`, `flag` or `EU | US`."""
    if (kind := kind.strip()) in ("flag", "bool", "boolean"):
        return Variable.flag(name)
    if found := re.fullmatch(r"(integer|number)(?:\s+(\S*?)\s*\.\.\s*(\S*))?", kind):
        low, high = (
            number_of(x) if x else far for x, far in zip(found.groups()[1:], ANYWHERE, strict=True)
        )
        if low is not None and high is not None:
            if found[1] == "integer":
                low, high = (
                    x if math.isinf(x) else way(x)
                    for x, way in ((low, math.ceil), (high, math.floor))
                )
            return Variable(name, None, found[1] == "integer", low, high)
    words = [each.strip() for each in re.findall(rf"\s*(?:{QUOTED})\s*|[^|]+", kind)]
    if len(words) < 2 or len(set(words)) < len(words) or not all(words):
        raise InputError(
            f"expected a kind such as integer 0..120, number 0.., flag or EU | US, not {kind!r}"
        )
    numbers = tuple(map(number_of, words))
    return Variable(name, tuple(map(unquoted, words)) if None in numbers else numbers)
