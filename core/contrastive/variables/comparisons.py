"""Formulas whose atoms are comparisons, such as `age >= 25 & region in (EU, US)`."""

import json
import math
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Protocol

from contrastive.errors import InputError, unknown
from contrastive.logic.formula import Formula, all_of, any_of
from contrastive.logic.syntax import parse

Test = Callable[[Any, Any], bool]
"""One of the six comparisons of the module `operator`."""
TESTS: dict[str, Test] = {
    **dict.fromkeys(("==", "="), operator.eq),
    **dict.fromkeys(("!=", "≠"), operator.ne),
    **dict.fromkeys(("<=", "≤"), operator.le),
    **dict.fromkeys((">=", "≥"), operator.ge),
    "<": operator.lt,
    ">": operator.gt,
}
MIRRORED: dict[Test, Test] = {
    operator.le: operator.ge,
    operator.ge: operator.le,
    operator.lt: operator.gt,
    operator.gt: operator.lt,
}
_SIGN = r"\s*(==|=(?!>)|!=|≠|<=(?!>)|≤|>=|≥|<(?![-=]>|=)|>)\s*"
NUMBER = r"[-+−]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])"
QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_WORD = r"\w+(?:[-./+]\w+)*"
_LISTING = re.compile(r"\s+(?i:(not\s+)?in)\s*([(\[{])")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ARITHMETIC = re.compile(r"\s*(?:[+*/]|-(?!>))")
_STRANGER = re.compile(rf"(?:{NUMBER}{_SIGN})?({QUOTED}|{_WORD})")
_COMPARED = re.compile(rf"{_SIGN}|{_LISTING.pattern}")
_SYNTAX = re.compile(r"(?i:(?:atleast|atmost|exactly)\s*\(|(?:and|or|not|xor|true|false)(?![\w-]))")


class Subject(Protocol):
    """What is compared: a variable, or a model's feature."""

    @property
    def name(self) -> str: ...

    @property
    def categories(self) -> Sequence[Any] | None: ...


class Comparisons(ABC):
    """Reads formulas over some subjects. A subclass says what each comparison stands for."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        name = f"{QUOTED}|{_one_of(tuple(self._names))}"
        self._start = re.compile(rf"(?:(?P<low>{NUMBER}){_SIGN})?(?P<name>{name})")

    @abstractmethod
    def subject(self, name: str) -> Any:
        """The `Subject` that has one of the names."""

    @abstractmethod
    def is_flag(self, subject: Any) -> bool:
        """Whether its name may stand alone, and then says that it is true."""

    @abstractmethod
    def compared(self, subject: Any, test: Test, value: Any) -> Formula: ...

    @abstractmethod
    def meet(self, name: str, is_compared: bool) -> None:
        """Raise for a name that is not known, unless it may be an atom."""

    def parse(self, text: str) -> Formula:
        return parse(text, self._operand)

    def _operand(self, text: str, at: int) -> tuple[Formula, int] | None:
        found = self._start.match(text, at)
        if not found or unquoted(found["name"]) not in self._names:
            if not _SYNTAX.match(text, at) and (word := _STRANGER.match(text, at)):
                self.meet(unquoted(word[2]), bool(word[1] or _COMPARED.match(text, word.end())))
            return None
        subject, end, parts = self.subject(unquoted(found["name"])), found.end(), []
        if found["low"]:
            test = TESTS[found[2]]
            parts.append(self._with(subject, MIRRORED.get(test, test), found["low"]))
        category = _one_of(tuple(map(str, subject.categories or ())))
        value = f"({QUOTED}|{category}|{NUMBER}|{_WORD})"
        # The first is for `income=>50K`, which holds no arrow.
        patterns = map(re.compile, (rf"\s*(=)({category})", f"{_SIGN}{value}?"))
        if after := next(filter(None, (each.match(text, end) for each in patterns)), None):
            if not after[2]:
                raise InputError(f"expected a value after '{subject.name} {after[1]}'")
            parts.append(self._with(subject, TESTS[after[1]], after[2]))
            end = after.end()
        elif listing := _LISTING.match(text, end):
            words, end = _listed(text, listing, value)
            member = any_of(self._with(subject, operator.eq, word) for word in words)
            parts.append(~member if listing[1] else member)
        if _ARITHMETIC.match(text, end):
            raise InputError(f"there is arithmetic on {subject.name!r}; compare it with a value")
        if not parts and not self.is_flag(subject):
            raise InputError(f"{subject.name!r} is no flag; compare it with a value")
        return all_of(parts or [self._with(subject, operator.eq, "1")]), end

    def _with(self, subject: Subject, test: Test, written: str) -> Formula:
        known, word = subject.categories, unquoted(written)
        if word in self._names and word not in map(str, known or ()):
            raise InputError(f"{subject.name!r} is compared with {word!r}, and not with a value")
        if known is not None and test not in MIRRORED:
            category = known[index_of(word, known, f"category of {subject.name}:")]
            return self.compared(subject, test, category)
        if known is not None and not all(isinstance(each, int | float) for each in known):
            raise InputError(f"{subject.name!r} has categories, not an order; use = or !=")
        if (number := number_of(word)) is None:
            raise InputError(f"{subject.name!r} can be compared only with a number, not {word!r}")
        return self.compared(subject, test, number)


def _listed(text: str, opening: re.Match[str], value: str) -> tuple[list[str], int]:
    """The values after `in`, and where their list ends."""
    member = re.compile(rf"\s*{value}\s*(,|{re.escape(_CLOSING[opening[2]])})")
    words, at = [], opening.end()
    while found := member.match(text, at):
        words.append(found[1])
        at = found.end()
        if found[2] != ",":
            return words, at
    raise InputError("expected a list of values after 'in', as in region in (EU, US)")


@lru_cache(256)
def _one_of(words: tuple[str, ...]) -> str:
    """A pattern for the longest of these words that stands there whole."""
    choices = "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True)))
    return rf"(?:{choices})(?!\w|(?<=\w)[-./+]\w)" if choices else "(?!)"


def number_of(word: str) -> float | None:
    """The finite number that a word spells, if it does."""
    if not re.fullmatch(NUMBER, word):
        return None
    word = word.replace("−", "-")
    if not math.isfinite(number := float(word)):
        return None
    return int(word) if word.lstrip("+-").isdecimal() else number


def unquoted(word: str) -> str:
    if word[:1] not in "\"'" or not re.fullmatch(QUOTED, word):
        return word
    try:
        return str(json.loads(word, strict=False)) if word[0] == '"' else word[1:-1]
    except ValueError:
        raise InputError(r"bad escape in a quoted name; write a backslash as \\") from None


def index_of(label: Any, known: Sequence[Any], what: str) -> int:
    """Find a class or a category, given as itself or as the text that a user types for it."""
    if label in known:
        return known.index(label)
    for index, each in enumerate(known):
        if str(label) in (str(each), str(each).removesuffix(".0")):
            return index
        if isinstance(each, bool) and str(label).lower() in (str(int(each)), str(each).lower()):
            return index
    raise unknown(what, label, known)
