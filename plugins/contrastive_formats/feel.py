"""The cells of a decision table: DMN's simple tests, such as `>= 18`, `[18..65)` or `not(EU)`."""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from contrastive import Formula, InputError, all_of, any_of
from contrastive.rules import Rulebook
from contrastive.variables import (
    MIRRORED,
    QUOTED,
    TESTS,
    Test,
    Variable,
    index_of,
    number_of,
    unquoted,
)

_PART = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^,])+')
_RANGE = re.compile(r"([\[(\]])\s*(\S+?)\s*\.\.\s*(\S+?)\s*([\])\[])")
_SIGNED = re.compile(r"(?:\?\s*(?=[<>=!]))?(<=|>=|!=|[<>=≤≥≠])?\s*(.*)", re.DOTALL)
_NEGATED = re.compile(r"not\s*\((.*)\)", re.DOTALL | re.IGNORECASE)
_NO_WORD = re.compile(r"[+*(){}\[\]<>=?\"]|\.\.|\s[-/]\s")
_UNSUPPORTED = "arithmetic, dates and functions are not supported"

Comparison = tuple[Test, Any]


class Cell(NamedTuple):
    """It holds if all comparisons of any one of its options do or, if it is negated, of none."""

    options: list[list[Comparison]]
    is_negated: bool = False

    @property
    def comparisons(self) -> list[Comparison]:
        return [each for option in self.options for each in option]


def cell_of(text: str, names: Collection[str], takes_words: bool) -> Cell:
    """`names` are those of the variables. If it `takes_words`, a text needs no quotes."""
    if (text := text.strip()) in ("", "-", "–", "—"):
        return Cell([[]])
    negated = _NEGATED.fullmatch(text)
    parts = _PART.findall(inner := negated[1] if negated else text)
    if ",".join(parts) != inner:
        raise InputError(f"{text!r} has an empty test")
    return Cell([_option(part.strip(), names, takes_words) for part in parts], bool(negated))


def _option(text: str, names: Collection[str], takes_words: bool) -> list[Comparison]:
    if found := _RANGE.fullmatch(text):
        low, high = (_number(end, text, names) for end in (found[2], found[3]))
        if low > high:
            raise InputError(f"the range {text} is empty")
        above, below = (
            TESTS[">=" if found[1] == "[" else ">"],
            TESTS["<=" if found[4] == "]" else "<"],
        )
        return [(above, low), (below, high)]
    sign, rest = _SIGNED.fullmatch(text).groups()  # type: ignore[union-attr]
    if (test := TESTS[sign or "="]) in MIRRORED:
        return [(test, _number(rest, text, names))]
    if rest in names and (sign or not takes_words):
        raise _two_variables(text, rest)
    return [(test, value_of(rest, takes_words))]


def _number(word: str, text: str, names: Collection[str]) -> float:
    if word in names:
        raise _two_variables(text, word)
    if (number := number_of(word)) is None:
        raise InputError(f"{text!r} does not compare with a plain number; {_UNSUPPORTED}")
    return number


def _two_variables(text: str, name: str) -> InputError:
    return InputError(f"{text!r} compares with the variable {name!r}, and not with a value")


def value_of(text: str, takes_words: bool) -> Any:
    """A number, true, false or a text."""
    if takes_words and re.fullmatch("0[0-9]+", text):  # A code, whose zeros count.
        return text
    if (number := number_of(text)) is not None:
        return number
    if (truth := text.lower() if takes_words else text) in ("true", "false"):
        return truth == "true"
    if re.fullmatch(QUOTED, text):
        return unquoted(text)
    if re.fullmatch(r"[-0-9.]+\s*\.\.\s*[-0-9.]+", text):
        raise InputError(f"{text!r} does not say which ends it includes; write [{text}]")
    if text == "null" and not takes_words:
        raise InputError("a test for null is not supported, since a case gives each input a value")
    if not takes_words or not text or _NO_WORD.search(text):
        raise InputError(f"{text!r} is no plain value; {_UNSUPPORTED}, and a text goes in quotes")
    return text


def inferred(name: str, cells: Iterable[Cell]) -> Variable:
    """The kind of variable that its cells show. Of an enumeration they show only some values."""
    values = list(dict.fromkeys((type(x), x) for cell in cells for _, x in cell.comparisons))
    if values and all(kind is bool for kind, _ in values):
        return Variable.flag(name)
    if any(kind in (int, float) for kind, _ in values) and all(
        kind is not str for kind, _ in values
    ):
        return Variable(name)
    return Variable.open(name, tuple(dict.fromkeys(value for _, value in values)))


def condition(book: Rulebook, name: str, cell: Cell) -> Formula:
    """That a variable passes a cell's test."""
    known = book.variable(name).categories

    def compared(test: Test, value: Any) -> Formula:
        if known is not None and test not in MIRRORED:
            value = known[index_of(value, known, f"value of {name}:")]
        elif not all(
            type(each) in (int, float) for each in [value, *(known or ())] if each is not None
        ):
            cause = (
                f"is a number, and {value!r} is not"
                if known is None
                else "has categories, not an order"
            )
            raise InputError(f"{name!r} {cause}")
        return book.compared(name, test, value)

    formula = any_of(all_of(compared(*each) for each in option) for option in cell.options)
    return ~formula if cell.is_negated else formula


def condition_text(name: str, text: str) -> str:
    """A cell with its column's name."""
    if negated := _NEGATED.fullmatch(text := " ".join(text.split()).removeprefix("?").strip()):
        return f"{name} not in ({negated[1]})"
    if len(_PART.findall(text)) > 1:
        return f"{name} in ({text})"
    return (
        f"{name} {text}"
        if text[0] in "<>=!≤≥≠"
        else f"{name} {'in' if text[0] in '[(]' else '='} {text}"
    )
