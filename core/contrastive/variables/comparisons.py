"""Parses formulas whose atoms are comparisons, such as `age >= 25 & region in (EU, US)`.

The connectives are parsed by `logic.syntax`, which calls back here for each operand. Names and
categories may hold spaces and signs without quotes, so they are matched against the known ones.

A comparison is *plain* if it has one name and written values. Any other, such as `a + b < c`, is
handed to `Comparisons.calculated` before anything is made of it.
"""

import json
import math
import operator
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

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
SIGN = r"\s*(==|=(?!>)|!=|≠|<=(?!>)|≤|>=|≥|<(?![-=]>|=)|>)\s*"
"""The regular expression for the sign of a comparison, which is no part of an arrow."""
NUMBER = r"[-+−]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])"
"""The regular expression for a number."""
QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
"""The regular expression for a text in double or single quotes."""
_WORD = r"\w+(?:[-./+]\w+)*"
_LISTING = re.compile(r"\s+(?i:(not\s+)?in)\s*([(\[{])")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_OPERATOR = r"\s*(?:[+*/×÷−]|-(?!>))"
_GOES_ON = re.compile(rf"{_OPERATOR}|{SIGN}|{_LISTING.pattern}")
"""Matches after an operand that is only a part of a comparison."""
_FUNCTION = r"(?i:min|max|abs|if)\s*\(|(?i:if)\s+(?!(?i:and|or|xor|in)\b)[\w\"'~!¬]"
_EXPRESSION_START = re.compile(
    rf"{_FUNCTION}|{NUMBER}(?:{_OPERATOR}|{SIGN})|{_WORD}\s*(?:[+*×÷]|\s[-−/]\s)"
)
_EXPRESSION_VALUE = re.compile(rf"{_FUNCTION}|null(?![\w-])")
_NUMERIC_EXPRESSION = re.compile(r"\w+(?:[-+/]|\s*\()")
_BRACKET = re.compile(rf"(?<!\w)(?:{QUOTED})|[()]")
_BRACKET_GOES_ON = re.compile(rf"\)(?:{_GOES_ON.pattern})")
_NAME_GOES_ON = re.compile(r"\w|\.\w")
_UNKNOWN_NAME = re.compile(rf"(?:{NUMBER}{SIGN})?({QUOTED}|{_WORD})")
_LOWER_BOUND = re.compile(rf"({NUMBER}){SIGN}")
_SIGN_PATTERN = re.compile(SIGN)
_EQUALS = re.compile(r"\s*=")
_SPACE = re.compile(r"\s*")
_QUOTED_PATTERN = re.compile(QUOTED)
_NUMBER_OR_WORD = re.compile(NUMBER), re.compile(_WORD)
_WORD_GOES_ON = re.compile(r"\w|(?<=\w)[-./+]\w")
"""Matches where a word has not ended yet, so that `age` is not found in `age-group`."""
_COMPARED = re.compile(rf"{SIGN}|{_LISTING.pattern}")
_SYNTAX = re.compile(r"(?i:(?:atleast|atmost|exactly)\s*\(|(?:and|or|not|xor|true|false)(?![\w-]))")
"""The words of the formula syntax itself, which are no names."""


class NotPlainError(InputError):
    """A comparison is more than one of a name with a written value."""


class KnownWords:
    """Finds known names or categories in a text, though they hold spaces and have no quotes."""

    def __init__(self, values: Iterable[Any], goes_on: re.Pattern[str] = _WORD_GOES_ON) -> None:
        """`goes_on` matches just after a word if the text has a longer one there."""
        self._goes_on = goes_on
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
            if word in self.all and not self._goes_on.match(text, start + len(word)):
                yield word

    def written_at(self, text: str, start: int) -> Iterator[str]:
        """Yields a quoted word at this place of the text, and then what `at` does."""
        if quoted := _QUOTED_PATTERN.match(text, start):
            yield quoted[0]
        yield from self.at(text, start)


class _Test(NamedTuple):
    """What a plain comparison asks of its subject: to pass a test with one of some values."""

    test: Test
    words: list[str]
    """The values as they are written."""
    is_negated: bool = False


class Comparisons(ABC):
    """Reads formulas over some subjects. A subclass says what each comparison stands for.

    A *subject* is a variable or a model's feature. It has a `name`, and `categories` or else None.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._know(names)
        self._arithmetic_brackets: Collection[int] = ()
        """Where the text that is being parsed opens a bracket such as that of `(a + b) / 2`."""
        self._category_words: dict[str, KnownWords] = {}

    def _know(self, names: Iterable[str]) -> None:
        """Makes these the names that formulas may compare."""
        self._name_words = KnownWords(names)
        self._names = set(self._name_words.all)
        self._operand_words = KnownWords(self._names, goes_on=_NAME_GOES_ON)
        """Also finds `income` in `income-rent`."""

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

    def calculated(self, text: str, start: int, refusal: InputError) -> tuple[Formula, int]:
        """Returns the formula and end of a comparison that is not plain, or raises `refusal`."""
        raise refusal

    def parse(self, text: str) -> Formula:
        """Returns the formula that a text spells. Raises InputError if it is malformed."""
        self._arithmetic_brackets = _arithmetic_brackets(text)
        return parse(text, self._operand)

    def _operand(self, text: str, start: int) -> tuple[Formula, int] | None:
        """Returns the comparison that starts here and its end, or None if there is none."""
        try:
            return self._plain_operand(text, start)
        except NotPlainError as refusal:
            return self.calculated(text, start, refusal)

    def _plain_operand(self, text: str, start: int) -> tuple[Formula, int] | None:
        """As `_operand`, but raises NotPlainError for a comparison that is not plain."""
        comparison = self._plain_comparison(text, start)
        if comparison is None:
            if self._starts_expression(text, start):
                raise NotPlainError("there is arithmetic; compare a name with a value")
            self._meet_unknown_name(text, start)
            return None
        subject, tests, end = comparison
        return all_of([self._formula(subject, test) for test in tests]), end

    def _plain_comparison(self, text: str, start: int) -> tuple[Any, list[_Test], int] | None:
        """Returns the subject that is named here, its tests and their end, or None for no name."""
        lower_bound = _LOWER_BOUND.match(text, start)
        name_start = lower_bound.end() if lower_bound else start
        written_name = next(self._name_words.written_at(text, name_start), None)
        if written_name is None and lower_bound:  # The name itself may begin like a bound.
            lower_bound, name_start = None, start
            written_name = next(self._name_words.at(text, start), None)
        if written_name is None or unquoted(written_name) not in self._names:
            return None

        subject = self.subject(unquoted(written_name))
        end = name_start + len(written_name)
        is_call = written_name in ("min", "max", "abs", "if") and text.startswith("(", end)
        tests = []
        if lower_bound:
            sign = TESTS[lower_bound[2]]
            tests.append(_Test(MIRRORED.get(sign, sign), [lower_bound[1]]))
        following = self._signed(subject, text, end) or self._membership(subject, text, end)
        if following:
            test, end = following
            tests.append(test)
        if is_call or _GOES_ON.match(text, end):
            raise NotPlainError(f"there is arithmetic on {subject.name!r}; compare it with a value")
        if not tests and not self.is_flag(subject):
            raise InputError(f"{subject.name!r} is no flag; compare it with a value")
        return subject, tests or [_Test(operator.eq, ["1"])], end

    def _starts_expression(self, text: str, start: int) -> bool:
        """Returns whether arithmetic starts at a place that holds no known name of its own."""
        if text[start] in "-−" and self._names:
            return self._is_minus(text, start)
        if start in self._arithmetic_brackets:
            return True
        if _SYNTAX.match(text, start):
            return False
        starts_with_name = next(self._operand_words.at(text, start), None) is not None
        return starts_with_name or _EXPRESSION_START.match(text, start) is not None

    def _is_minus(self, text: str, start: int) -> bool:
        """Returns whether a `-` is a minus. Before a flag or a plain comparison it means "not"."""
        operand_start = _after_space(text, start + 1)
        if text[operand_start : operand_start + 1] in "-−":
            return False
        if _EXPRESSION_START.match(text, start):  # A negative number.
            return True
        try:
            is_plain = self._plain_comparison(text, operand_start) is not None
        except NotPlainError:
            return True
        return not is_plain and self._starts_expression(text, operand_start)

    def _meet_unknown_name(self, text: str, start: int) -> None:
        """Calls `meet` for the word at this place, unless it is part of the syntax."""
        word = _UNKNOWN_NAME.match(text, start)
        if word and not _SYNTAX.match(text, start):
            is_compared = bool(word[1] or _COMPARED.match(text, word.end()))
            self.meet(unquoted(word[2]), is_compared)

    def _categories(self, subject: Any) -> KnownWords:
        """Returns the finder of the subject's categories, which is made once."""
        if subject.name not in self._category_words:
            self._category_words[subject.name] = KnownWords(subject.categories or ())
        return self._category_words[subject.name]

    def _values_at(self, subject: Any, text: str, start: int) -> Iterator[str]:
        """Yields each way to read a value at this place, the likeliest first."""
        yield from self._categories(subject).written_at(text, start)
        for pattern in _NUMBER_OR_WORD:
            if word := pattern.match(text, start):
                yield word[0]

    def _signed(self, subject: Any, text: str, start: int) -> tuple[_Test, int] | None:
        """Reads a sign and a value, such as `>= 18`. Returns the test and its end."""
        # A category goes first, because `income=>50K` holds no arrow.
        equals = _EQUALS.match(text, start)
        if equals:
            category = next(self._categories(subject).at(text, equals.end()), None)
            if category:
                return _Test(operator.eq, [category]), equals.end() + len(category)
        sign = _SIGN_PATTERN.match(text, start)
        if not sign:
            return None
        value = next(self._values_at(subject, text, sign.end()), None)
        if value is None:
            is_expression = text.startswith(("(", "-", "−", "+"), sign.end())
            error = NotPlainError if is_expression else InputError
            raise error(f"expected a value after '{subject.name} {sign[1]}'")
        if self._is_expression(subject, value, text, sign.end()):
            cause = f"{subject.name!r} is compared with {unquoted(value)!r}, and not with a value"
            raise NotPlainError(cause)
        return _Test(TESTS[sign[1]], [value]), sign.end() + len(value)

    def _is_expression(self, subject: Any, written: str, text: str, start: int) -> bool:
        """Returns whether the word that stands for a value at `start` begins an expression."""
        word = unquoted(written)
        if word in self._categories(subject).all or number_of(word) is not None:
            return False
        if word in self._names or _EXPRESSION_VALUE.match(text, start):
            return True
        if any(isinstance(category, str) for category in subject.categories or ()):
            return next(self._name_words.at(text, start), None) is not None
        starts_with_name = next(self._operand_words.at(text, start), None) is not None
        return starts_with_name or _NUMERIC_EXPRESSION.match(text, start) is not None

    def _membership(self, subject: Any, text: str, start: int) -> tuple[_Test, int] | None:
        """Reads a list, such as `not in (EU, US)`. Returns the test and its end."""
        opening = _LISTING.match(text, start)
        if not opening:
            return None
        words: list[str] = []
        end, separator = opening.end(), ","
        while separator == ",":
            word, separator, end = self._list_item(subject, text, end, _CLOSING[opening[2]])
            words.append(word)
        if opening[2] == "[" and len(words) == 2 and subject.categories is None:
            low, high = words
            raise InputError(
                f"[{low}, {high}] could be a range or two values; write "
                f"{low} <= {subject.name} <= {high}, or {subject.name} in ({low}, {high})"
            )
        return _Test(operator.eq, words, is_negated=bool(opening[1])), end

    def _list_item(self, subject: Any, text: str, start: int, closing: str) -> tuple[str, str, int]:
        """Returns the next value of a list, the comma or bracket after it, and where that ends."""
        start = _after_space(text, start)
        for word in self._values_at(subject, text, start):
            if self._is_expression(subject, word, text, start):
                raise NotPlainError(
                    f"{subject.name!r} is compared with {word!r}, and not with a value"
                )
            end = _after_space(text, start + len(word))
            if text.startswith((",", closing), end):
                return word, text[end], end + 1
        error = NotPlainError if text.startswith(("(", "-", "−"), start) else InputError
        raise error("expected a list of values after 'in', as in region in (EU, US)")

    def _formula(self, subject: Any, test: _Test) -> Formula:
        """Returns the formula that the subject passes a test."""
        values = [self._value(subject, test.test, word) for word in test.words]
        passes = any_of(self.compared(subject, test.test, value) for value in values)
        return ~passes if test.is_negated else passes

    def _value(self, subject: Any, test: Test, written: str) -> Any:
        """Returns the value that a word stands for. Raises InputError if it does not fit."""
        categories, word = subject.categories, unquoted(written)
        by_spelling = self._categories(subject).all
        is_equality = test not in MIRRORED
        if word in by_spelling and is_equality:
            return by_spelling[word]
        if categories is not None and is_equality:
            return self.category(subject, written)
        if not all(isinstance(value, int | float) for value in categories or ()):
            raise InputError(f"{subject.name!r} has categories, not an order; use = or !=")
        number = number_of(word)
        if number is None:
            raise InputError(f"{subject.name!r} can be compared only with a number, not {word!r}")
        return number


def _arithmetic_brackets(text: str) -> set[int]:
    """Returns where those brackets open that an operator or a comparison's sign follows."""
    if not _BRACKET_GOES_ON.search(text):
        return set()
    open_brackets, arithmetic = [], set()
    for token in _BRACKET.finditer(text):
        if token[0] == "(":
            open_brackets.append(token.start())
        elif token[0] == ")" and open_brackets:
            opening = open_brackets.pop()
            if _GOES_ON.match(text, token.end()):
                arithmetic.add(opening)
    return arithmetic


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
