"""Parses and evaluates the cells of a DMN table, which are written in DMN's language FEEL.

It takes literals, and the simple unary tests, such as `>= 18`, `[18..65)` or `not("EU")`.
"""

import operator
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from contrastive import InputError
from contrastive.variables import NUMBER, QUOTED, TESTS, Test, number_of

_STRING = r'"(?:[^"\\]|\\.)*"'
_LITERAL = re.compile(rf"{QUOTED}|{NUMBER}|true|false")
_TEST = re.compile(rf'(?:{_STRING}|[^,"])+')
_RANGE = re.compile(r"([\[(\]])(.+?)\.\.(.+)([\])\[])", re.DOTALL)
_OPERATOR = re.compile(r"(?:\?\s*)?(<=|>=|!=|[<>=≤≥≠])\s*")
_NEGATED = re.compile(r"not\s*\((.*)\)", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf"({QUOTED})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_SPACE = re.compile(rf"({QUOTED})|\s+")
_ESCAPE = re.compile(
    r"""\\(?:u([0-9a-fA-F]{4})|U((?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(["'\\nrt]))"""
)
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_UNSUPPORTED = "arithmetic, dates and functions are not supported"

Comparison = tuple[Test, Any]
"""An operator such as `operator.ge`, and the literal that a value is compared with."""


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


def kind_of(value: Any) -> str:
    """Returns the FEEL type of a literal."""
    if isinstance(value, bool):
        return "boolean"
    return "string" if isinstance(value, str) else "number"


def _is_comparable(value: Any, test: Test, operand: Any) -> bool:
    """Whether a comparison has an answer, which in FEEL takes two values of one type.

    Null has no order, and equals no literal.
    """
    if value is None:
        return test in (operator.eq, operator.ne)
    return kind_of(value) == kind_of(operand)


def without_comments(text: str) -> str:
    """Returns FEEL text without its comments, and without white space at its ends."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", text).strip()


def cell_of(text: str, variables: Collection[str]) -> Cell:
    """Parses an input entry, or raises InputError.

    `variables` has the names of the inputs, so that a comparison with one gets a clear message.
    """
    text = without_comments(text)
    if text in ("", "-", "–", "—"):
        return ANYTHING
    negated = _NEGATED.fullmatch(text)
    listing = negated[1] if negated else text
    tests = _TEST.findall(listing)
    if not tests or ",".join(tests) != listing:
        raise InputError(f"{text!r} has an empty test, or a quote that is not closed")
    return Cell(tuple(_option(test.strip(), variables) for test in tests), bool(negated))


def _option(text: str, variables: Collection[str]) -> tuple[Comparison, ...]:
    """Returns the comparisons of one test: two for a range, and otherwise one."""
    interval = _RANGE.fullmatch(text)
    if interval:
        opening, low, high, closing = map(str.strip, interval.groups())
        above = _comparison(operator.ge if opening == "[" else operator.gt, low, text, variables)
        below = _comparison(operator.le if closing == "]" else operator.lt, high, text, variables)
        if above[1] > below[1]:
            raise InputError(f"the range {text} is empty")
        return above, below
    sign = _OPERATOR.match(text)
    if sign:
        return (_comparison(TESTS[sign[1]], text[sign.end() :], text, variables),)
    return (_comparison(operator.eq, text, text, variables),)


def _comparison(test: Test, operand: str, text: str, variables: Collection[str]) -> Comparison:
    """Returns a test with its literal. `text` is the whole test, for messages."""
    if operand in variables and not _LITERAL.fullmatch(operand):
        raise InputError(f"{text!r} compares with the variable {operand!r}, and not with a value")
    if operand == "null":
        raise InputError("a test for null is not supported, since a case gives each input a value")
    if test not in (operator.eq, operator.ne) and number_of(operand) is None:
        raise InputError(f"{text!r} does not compare with a plain number; {_UNSUPPORTED}")
    return test, value_of(operand)


def value_of(text: str) -> Any:
    """Returns the number, boolean or string that a literal spells."""
    number = number_of(text)
    if number is not None:
        return number
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(QUOTED, text, re.DOTALL):
        unescaped = _ESCAPE.sub(_escaped_character, text[1:-1])
        # Two escapes may be the UTF-16 halves of one character.
        return unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?\s*\.\.\s*[-0-9.]+", text):
        raise InputError(f"{text!r} does not say which ends it includes; write [{text}]")
    raise InputError(f"{text!r} is no plain value; {_UNSUPPORTED}, and a text goes in quotes")


def _escaped_character(escape: re.Match[str]) -> str:
    if escape[3]:
        return _CONTROL_CHARACTERS.get(escape[3], escape[3])
    return chr(int(escape[1] or escape[2], 16))


def condition_text(name: str, text: str) -> str:
    """Returns an input entry as a condition on one line, such as `age in [18..65)`."""
    text = without_comments(text).removeprefix("?").strip()
    text = _STRING_OR_SPACE.sub(lambda match: match[1] or " ", text)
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
