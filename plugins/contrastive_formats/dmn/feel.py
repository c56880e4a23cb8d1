"""Parses and evaluates the simple cells of a DMN table, which are written in DMN's language FEEL.

It takes literals, and the simple unary tests, such as `>= 18`, `[18..65)` or `not("EU")`. Most
tables have nothing else. The rest of FEEL is left to `parsing`.
"""

import operator
import re
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from typing import Any

from contrastive import InputError
from contrastive.expressions import kind_of
from contrastive.variables import QUOTED, TESTS, Test, number_of, read_day

_STRING = r'"(?:[^"\\]|\\.)*"'
_WORDS = {"true": True, "false": False, "null": None}
_DATE = re.compile(r'date\s*\(\s*"([^"]*)"\s*\)|@"(\d+-\d+-\d+)"')
_TEST = re.compile(rf'(?:{_STRING}|[^,"])+')
_RANGE = re.compile(r"([\[(\]])(.+?)\.\.(.+)([\])\[])", re.DOTALL)
_OPERATOR = re.compile(r"(?:\?\s*)?(<=|>=|!=|[<>=≤≥≠])\s*")
_NEGATED = re.compile(r"not\s*\((.*)\)", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf"({QUOTED})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_SPACE = re.compile(rf"({QUOTED})|\s+")
_PLACEHOLDER = re.compile(rf"({QUOTED})|(?<!\w)\?")
_STRING_OR_ARGUMENTS = re.compile(rf"{QUOTED}|(?<!not)\([^()]*\)")
_ESCAPE = re.compile(
    r"""\\(?:u([0-9a-fA-F]{4})|U((?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(["'\\nrt]))"""
)
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}

Comparison = tuple[Test, Any]
"""An operator such as `operator.ge`, and the literal that a value is compared with."""


class NotFeelError(InputError):
    """A text breaks FEEL's grammar."""


class NotSimpleError(Exception):
    """A text is more than a literal or a simple test."""


class Form(StrEnum):
    """The operations that an `Expression` has only while it is FEEL as written."""

    CALL = "call"
    """Its value is the function's name, and its operands are the arguments."""
    CONTEXT = "context"
    ENTRY = "entry"
    """A context's entry or a named argument. Its value is the name."""
    FIELD = "field"
    IN = "in"
    LIST = "list"
    RANGE = "range"
    """`[1..5)` or `< 5`. Its operands are the ends, and its value has the sign for each."""
    TESTS = "tests"
    """Unary tests with commas between them."""
    UNCOMPUTABLE = "uncomputable"
    """A loop, a filter or the like, which is parsed only to check its syntax."""


@dataclass(frozen=True)
class Cell:
    """A parsed input entry, whose *options* are the tests between its commas.

    A value passes if it passes all comparisons of any one option or, if the cell is negated, of
    none.
    """

    options: tuple[tuple[Comparison, ...], ...]
    is_negated: bool = False

    @property
    def comparisons(self) -> list[Comparison]:
        """The comparisons of all options."""
        return [comparison for option in self.options for comparison in option]

    @cached_property
    def listed_values(self) -> dict[Any, int]:
        """If the cell is a plain list of values, the place of each. Otherwise it is empty."""
        if self.is_negated or any(test is not operator.eq for test, _ in self.comparisons):
            return {}
        places: dict[Any, int] = {}
        for place, (_, value) in enumerate(self.comparisons):
            places.setdefault(value, place)
        return places

    def passes(self, value: Any) -> bool:
        """Whether a value passes the cell. None is FEEL's null."""
        if not self.is_negated:
            return self.first_option_with(value) is not None
        # A comparison that has no answer, such as `null < 5`, has none when it is negated.
        has_answer = all(_is_comparable(value, *comparison) for comparison in self.comparisons)
        return has_answer and self.first_option_with(value) is None

    def first_option_with(self, value: Any) -> int | None:
        """Returns the place of the first option whose comparisons all hold, or None."""
        if self.listed_values:
            place = self.listed_values.get(value)
            # The look-up alone would take true for 1.
            if place is None or _is_comparable(value, *self.options[place][0]):
                return place
        for place, option in enumerate(self.options):
            if all(
                _is_comparable(value, test, operand) and test(value, operand)
                for test, operand in option
            ):
                return place
        return None


ANYTHING = Cell(((),))
"""The cell `-`, which every value passes."""


def _is_comparable(value: Any, test: Test, operand: Any) -> bool:
    """Whether a comparison has an answer, which in FEEL takes two values of one type.

    Null has no order, and equals only null.
    """
    if value is None or operand is None:
        return test in (operator.eq, operator.ne)
    return kind_of(value) == kind_of(operand)


def without_comments(text: str) -> str:
    """Returns FEEL text without its comments, and without white space at its ends."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", text).strip()


def cell_of(text: str) -> Cell | None:
    """Parses an input entry. Returns None if it is more than simple tests of literals."""
    text = without_comments(text)
    if text in ("", "-", "–", "—"):
        return ANYTHING
    negated = _NEGATED.fullmatch(text)
    listing = negated[1] if negated else text
    tests = _TEST.findall(listing)
    if not tests or ",".join(tests) != listing:
        raise InputError(f"{text!r} has an empty test, or a quote that is not closed")
    try:
        return Cell(tuple(_option(test.strip()) for test in tests), bool(negated))
    except NotSimpleError:
        return None


def _option(text: str) -> tuple[Comparison, ...]:
    """Returns the comparisons of one test: two for a range, and otherwise one."""
    interval = _RANGE.fullmatch(text)
    if interval:
        opening, low, high, closing = map(str.strip, interval.groups())
        above = _comparison(operator.ge if opening == "[" else operator.gt, low)
        below = _comparison(operator.le if closing == "]" else operator.lt, high)
        if kind_of(above[1]) == kind_of(below[1]) and above[1] > below[1]:
            raise InputError(f"the range {text} is empty")
        return above, below
    sign = _OPERATOR.match(text)
    if sign:
        return (_comparison(TESTS[sign[1]], text[sign.end() :]),)
    return (_comparison(operator.eq, text),)


def _comparison(test: Test, operand: str) -> Comparison:
    """Returns a test with its literal. Only numbers and dates have a simple order."""
    value = value_of(operand)
    if test not in (operator.eq, operator.ne) and kind_of(value) not in ("number", "date"):
        raise NotSimpleError
    return test, value


def value_of(text: str) -> Any:
    """Returns the value that a literal spells. Raises NotSimpleError for any other text."""
    number = number_of(text)
    if number is not None:
        return number
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(QUOTED, text, re.DOTALL):
        return string_of(text)
    day = _DATE.fullmatch(text)
    if day:
        return date_of(day[1] or day[2] or "")
    if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?\s*\.\.\s*[-0-9.]+", text):
        raise InputError(f"{text!r} does not say which ends it includes; write [{text}]")
    raise NotSimpleError


def date_of(text: str) -> date:
    """Returns the date of a text such as `2026-01-31`. Raises InputError if there is none."""
    return read_day(text).date


def string_of(quoted: str) -> str:
    """Returns the string that a literal in quotes spells."""
    unescaped = _ESCAPE.sub(_escaped_character, quoted[1:-1])
    # Two escapes may be the UTF-16 halves of one character.
    return unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped_character(escape: re.Match[str]) -> str:
    if escape[3]:
        return _CONTROL_CHARACTERS.get(escape[3], escape[3])
    return chr(int(escape[1] or escape[2], 16))


def on_one_line(text: str) -> str:
    """Returns FEEL text without comments, and with single spaces outside its strings."""
    return _STRING_OR_SPACE.sub(lambda match: match[1] or " ", without_comments(text))


def _has_placeholder(text: str) -> bool:
    """Whether a test has a `?`, which stands for the column's value."""
    return any(not match[1] for match in _PLACEHOLDER.finditer(text))


def condition_text(name: str, text: str) -> str:
    """Returns an input entry as a condition on one line, such as `age in [18..65)`."""
    text = on_one_line(text)
    if text.startswith("?") and _OPERATOR.match(text) and not _has_placeholder(text[1:]):
        text = text[1:].strip()
    if "?" in text and _has_placeholder(text):
        if "," in _STRING_OR_ARGUMENTS.sub("", text):
            return f"{name} in ({text})"
        subject = f"({name})" if re.search(r"[-+*/<=>]", name) else name
        return _PLACEHOLDER.sub(lambda match: match[1] or subject, text)
    negated = _NEGATED.fullmatch(text)
    if negated:
        return f"{name} not in ({negated[1]})"
    if len(_TEST.findall(text)) > 1:
        return f"{name} in ({text})"
    if _OPERATOR.match(text):
        return f"{name} {text}"
    if _RANGE.fullmatch(text):
        return f"{name} in {text}"
    return f"{name} = {text}"
