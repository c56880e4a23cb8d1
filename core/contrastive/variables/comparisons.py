"""Parses formulas whose atoms are comparisons, such as `age >= 25 & region in (EU, US)`.

The connectives are parsed by `logic.syntax`, which calls back here for each operand. Names and
categories may hold spaces and signs without quotes, so they are matched against the known ones.
"""

import json
import math
import operator
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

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
"""The comparison for each sign."""
MIRRORED: dict[Test, Test] = {
    operator.le: operator.ge,
    operator.ge: operator.le,
    operator.lt: operator.gt,
    operator.gt: operator.lt,
}
"""For each comparison of order, the one that means the same with its sides swapped."""
_SIGN = r"\s*(==|=(?!>)|!=|≠|<=(?!>)|≤|>=|≥|<(?![-=]>|=)|>)\s*"
NUMBER = r"[-+−]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])"
"""The regular expression for a number."""
QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
"""The regular expression for a text in double or single quotes."""
_WORD = r"\w+(?:[-./+]\w+)*"
_LISTING = re.compile(r"\s+(?i:(not\s+)?in)\s*([(\[{])")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ARITHMETIC = re.compile(r"\s*(?:[+*/]|-(?!>))")
_UNKNOWN_NAME = re.compile(rf"(?:{NUMBER}{_SIGN})?({QUOTED}|{_WORD})")
_LOWER_BOUND = re.compile(rf"({NUMBER}){_SIGN}")
_SIGN_PATTERN = re.compile(_SIGN)
_EQUALS = re.compile(r"\s*=")
_SPACE = re.compile(r"\s*")
_QUOTED_PATTERN = re.compile(QUOTED)
_NUMBER_OR_WORD = re.compile(NUMBER), re.compile(_WORD)
_WORD_GOES_ON = re.compile(r"\w|(?<=\w)[-./+]\w")
"""Matches where a word has not ended yet, so that `age` is not found in `age-group`."""
_COMPARED = re.compile(rf"{_SIGN}|{_LISTING.pattern}")
_SYNTAX = re.compile(r"(?i:(?:atleast|atmost|exactly)\s*\(|(?:and|or|not|xor|true|false)(?![\w-]))")
"""The words of the formula syntax itself, which are no names."""


class _Words:
    """Finds known names or categories in a text, though they hold spaces and have no quotes."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.all: dict[str, Any] = {}
        """The value for each spelling. Of two with one spelling, it is the text."""
        for value in values:
            if isinstance(value, str) or str(value) not in self.all:
                self.all[str(value)] = value
        self._lengths = sorted({len(word) for word in self.all if word}, reverse=True)

    def at(self, text: str, start: int) -> Iterator[str]:
        """Yields the complete words at this place of the text, the longest first."""
        for length in self._lengths:
            word = text[start : start + length]
            if word in self.all and not _WORD_GOES_ON.match(text, start + len(word)):
                yield word

    def written_at(self, text: str, start: int) -> Iterator[str]:
        """Yields a quoted word at this place of the text, and then what `at` does."""
        if quoted := _QUOTED_PATTERN.match(text, start):
            yield quoted[0]
        yield from self.at(text, start)


class Comparisons(ABC):
    """Reads formulas over some subjects. A subclass says what each comparison stands for.

    A *subject* is a variable or a model's feature. It has a `name`, and `categories` or else None.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._name_words = _Words(names)
        self._names = set(self._name_words.all)
        self._category_words: dict[str, _Words] = {}

    @abstractmethod
    def subject(self, name: str) -> Any:
        """Returns the subject that has this name, which is one of the known ones."""

    @abstractmethod
    def is_flag(self, subject: Any) -> bool:
        """Returns whether the subject's name may stand alone, to say that it is true."""

    @abstractmethod
    def compared(self, subject: Any, test: Test, value: Any) -> Formula:
        """Returns the formula for a comparison of the subject with a value."""

    @abstractmethod
    def meet(self, name: str, is_compared: bool) -> None:
        """Raises InputError for an unknown name, unless it may stand as a new atom.

        `is_compared` says that the name is part of a comparison, and does not stand alone.
        """

    def category(self, subject: Any, written: str) -> Any:
        """Returns the category that a word stands for. Raises InputError if there is none."""
        what = f"category of {subject.name}:"
        return subject.categories[index_of(unquoted(written), subject.categories, what)]

    def parse(self, text: str) -> Formula:
        """Returns the formula that a text spells. Raises InputError if it is malformed."""
        return parse(text, self._operand)

    def _operand(self, text: str, start: int) -> tuple[Formula, int] | None:
        """Returns the comparison that starts here and its end, or None if there is none."""
        lower_bound = _LOWER_BOUND.match(text, start)
        name_start = lower_bound.end() if lower_bound else start
        written_name = next(self._name_words.written_at(text, name_start), None)
        if written_name is None and lower_bound:  # The name itself may begin like a bound.
            lower_bound, name_start = None, start
            written_name = next(self._name_words.at(text, start), None)
        if written_name is None or unquoted(written_name) not in self._names:
            self._meet_unknown_name(text, start)
            return None

        subject = self.subject(unquoted(written_name))
        end = name_start + len(written_name)
        parts = []
        if lower_bound:
            test = TESTS[lower_bound[2]]
            parts.append(self._comparison(subject, MIRRORED.get(test, test), lower_bound[1]))
        following = self._signed(subject, text, end) or self._membership(subject, text, end)
        if following:
            formula, end = following
            parts.append(formula)
        if _ARITHMETIC.match(text, end):
            raise InputError(f"there is arithmetic on {subject.name!r}; compare it with a value")
        if parts:
            return all_of(parts), end
        if not self.is_flag(subject):
            raise InputError(f"{subject.name!r} is no flag; compare it with a value")
        return self._comparison(subject, operator.eq, "1"), end

    def _meet_unknown_name(self, text: str, start: int) -> None:
        """Calls `meet` for the word at this place, unless it is part of the syntax."""
        word = _UNKNOWN_NAME.match(text, start)
        if word and not _SYNTAX.match(text, start):
            is_compared = bool(word[1] or _COMPARED.match(text, word.end()))
            self.meet(unquoted(word[2]), is_compared)

    def _categories(self, subject: Any) -> _Words:
        """Returns the finder of the subject's categories, which is made once."""
        if subject.name not in self._category_words:
            self._category_words[subject.name] = _Words(subject.categories or ())
        return self._category_words[subject.name]

    def _values_at(self, subject: Any, text: str, start: int) -> Iterator[str]:
        """Yields each way to read a value at this place, the likeliest first."""
        yield from self._categories(subject).written_at(text, start)
        for pattern in _NUMBER_OR_WORD:
            if word := pattern.match(text, start):
                yield word[0]

    def _signed(self, subject: Any, text: str, start: int) -> tuple[Formula, int] | None:
        """Reads a sign and a value, such as `>= 18`. Returns the formula and its end."""
        # A category goes first, because `income=>50K` holds no arrow.
        equals = _EQUALS.match(text, start)
        if equals:
            category = next(self._categories(subject).at(text, equals.end()), None)
            if category:
                end = equals.end() + len(category)
                return self._comparison(subject, operator.eq, category), end
        sign = _SIGN_PATTERN.match(text, start)
        if not sign:
            return None
        value = next(self._values_at(subject, text, sign.end()), None)
        if value is None:
            raise InputError(f"expected a value after '{subject.name} {sign[1]}'")
        return self._comparison(subject, TESTS[sign[1]], value), sign.end() + len(value)

    def _membership(self, subject: Any, text: str, start: int) -> tuple[Formula, int] | None:
        """Reads a list, such as `not in (EU, US)`. Returns the formula and its end."""
        opening = _LISTING.match(text, start)
        if not opening:
            return None
        words: list[str] = []
        end, separator = opening.end(), ","
        while separator == ",":
            word, separator, end = self._list_item(subject, text, end, _CLOSING[opening[2]])
            words.append(word)
        is_member = any_of(self._comparison(subject, operator.eq, word) for word in words)
        if opening[2] == "[" and len(words) == 2 and subject.categories is None:
            low, high = words
            raise InputError(
                f"[{low}, {high}] could be a range or two values; write "
                f"{low} <= {subject.name} <= {high}, or {subject.name} in ({low}, {high})"
            )
        return (~is_member if opening[1] else is_member), end

    def _list_item(self, subject: Any, text: str, start: int, closing: str) -> tuple[str, str, int]:
        """Returns the next value of a list, the comma or bracket after it, and where that ends."""
        start = _after_space(text, start)
        for word in self._values_at(subject, text, start):
            end = _after_space(text, start + len(word))
            if text.startswith((",", closing), end):
                return word, text[end], end + 1
        raise InputError("expected a list of values after 'in', as in region in (EU, US)")

    def _comparison(self, subject: Any, test: Test, written: str) -> Formula:
        """Returns the formula for one comparison with a value as it is written."""
        categories, word = subject.categories, unquoted(written)
        by_spelling = self._categories(subject).all
        is_equality = test not in MIRRORED
        if word in by_spelling and is_equality:
            return self.compared(subject, test, by_spelling[word])
        if word in self._names and word not in by_spelling:
            raise InputError(f"{subject.name!r} is compared with {word!r}, and not with a value")
        if categories is not None and is_equality:
            return self.compared(subject, test, self.category(subject, written))
        if not all(isinstance(value, int | float) for value in categories or ()):
            raise InputError(f"{subject.name!r} has categories, not an order; use = or !=")
        number = number_of(word)
        if number is None:
            raise InputError(f"{subject.name!r} can be compared only with a number, not {word!r}")
        return self.compared(subject, test, number)


def _after_space(text: str, start: int) -> int:
    """Returns the first position from `start` on that holds no white space."""
    space = _SPACE.match(text, start)
    return space.end() if space else start


def number_of(word: str) -> float | None:
    """Returns the finite number that a word spells, or None."""
    if not re.fullmatch(NUMBER, word):
        return None
    word = word.replace("−", "-")
    number = float(word)
    if not math.isfinite(number):
        return None
    return int(word) if word.lstrip("+-").isdecimal() else number


def unquoted(word: str) -> str:
    """Returns a word without its quotes, if it has any. Double quotes take JSON's escapes."""
    if word[:1] not in "\"'" or not re.fullmatch(QUOTED, word):
        return word
    try:
        return str(json.loads(word, strict=False)) if word[0] == '"' else word[1:-1]
    except ValueError:
        raise InputError(r"bad escape in a quoted name; write a backslash as \\") from None


def index_of(label: Any, known: Sequence[Any], what: str) -> int:
    """Returns the position of a class or a category among the `known` ones.

    The label is the value itself, or the text that a user types for it. If it is neither, the
    InputError says `what` was looked for.
    """
    if label in known:
        return known.index(label)
    typed = str(label)
    for index, value in enumerate(known):
        if typed in _spellings(value):
            return index
        if isinstance(value, bool) and typed.lower() in (str(int(value)), str(value).lower()):
            return index
    # A model that was fitted on float32 knows 0.1 as 0.10000000149011612.
    with suppress(ValueError, OverflowError):
        (as_float32,) = struct.unpack("f", struct.pack("f", float(typed)))
        has_more_digits = not as_float32.is_integer() and len(repr(as_float32)) > len(typed)
        if has_more_digits and as_float32 in known:
            return known.index(as_float32)
    raise unknown(what, label, known)


def _spellings(value: Any) -> tuple[str, ...]:
    """Returns the texts that stand for a value. A text has just one, so `"1.0"` is not `1`."""
    if isinstance(value, str):
        return (value,)
    plain = repr(float(value)) if isinstance(value, float) else str(value)
    return str(value), plain, plain.removesuffix(".0")
