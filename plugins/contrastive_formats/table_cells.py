"""Parses the test in one cell of a decision table, such as `>= 18`, `[18..65)` or `EU or US`.

These are DMN's simple tests, and the ways in which people type them. Values stay words here,
because only the whole column shows whether `1` is a number or a code.
"""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from contrastive import InputError
from contrastive.variables import QUOTED, number_of

_WILDCARDS = {"", "-", "--", "---", "–", "—", "−", "\u2010", "\u2011", "*"}
_SIGNS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_ORDER_SIGNS = ("<", "<=", ">", ">=")
_CURLY_QUOTES = re.compile(r"[“„«]([^“”„«»\"]*+)[”“»]|\u2018([^\u2018’\"]*+)’")
_QUOTED = re.compile(QUOTED)
_CONJUNCTION = r"(?-i:and/or|and|or)\s|(?:and/or|and|or) ++(?![,;|\n]|or\s)"
"""After a separator, as in `EU, UK, or US`. An `OR` alone is a value, as for Oregon."""
_QUOTED_OR_SEPARATOR = re.compile(
    r"""(?<![\w\\])(?:"(?:[^"\\]|\\.)*+"|'[^']*+'(?!\w))"""
    rf"|(?P<separator>(?:[,;\n\uff0c\u3001]|\|\|?)\s*+(?:{_CONJUNCTION})?|[^\S\n](?:and/)?or\s)",
    re.IGNORECASE,
)
_LIST = re.compile(r"(?P<negation>not|not in|(?P<plain>in)) ?\((?P<items>.*)\)", re.I | re.DOTALL)
_RANGE = re.compile(r"([\[(\]]) ?(\S.{0,200}?) ?\.\. ?(\S.{0,200}?) ?([\])\[])")
_CALL = re.compile(r"\b(?:min|max|abs|if) ?\(")
_SIGNED = re.compile(r"(?:\? ?)?(<=|>=|==|!=|<>|[<>=≤≥≠]) ?(.*)")
_AND = re.compile(r" (?:and|&&?) ", re.IGNORECASE)
_NO_PLAIN_TEXT = re.compile(r"[+*(){}\[\]<>=?\"]|\.\.|\s[-/]\s")
_NUMBER = r"([-−]?[0-9]+(?:\.[0-9]+)?)"
_SPAN = re.compile(rf"(?:between |from )?{_NUMBER}(?: ?[-–—] ?| to | and ){_NUMBER}", re.IGNORECASE)
_BOUND_WORDS = {
    "<": rf"(?:below|under|less than|fewer than|younger than) {_NUMBER}",
    ">": rf"(?:above|over|more than|greater than|older than) {_NUMBER}",
    "<=": rf"(?:at most|up to|max\.?) {_NUMBER}"
    rf"|{_NUMBER} (?:or|and) (?:less|fewer|under|below|lower|younger)",
    ">=": rf"(?:at least|from|min\.?) {_NUMBER}|{_NUMBER} ?\+"
    rf"|{_NUMBER} (?:or|and) (?:more|over|above|up|higher|greater|older)",
}
_BOUNDS = {sign: re.compile(words, re.IGNORECASE) for sign, words in _BOUND_WORDS.items()}
_OPEN_ENDED = re.compile(
    r" (?:or|and) (?:more|less|fewer|over|under|above|below|up|higher|lower|greater|better|worse"
    r"|older|younger|later|earlier|newer)\b",
    re.IGNORECASE,
)
_TEST_IN_WORDS = re.compile(
    r"(?:any|all|anything|everything|everyone|anyone|anywhere|either|both|always|whatever|otherwise"
    r"|else|n/a|n\.a|don['’]t care|does(?: not|n['’]t) matter|irrelevant|ditto|(?:same )?as above"
    r"|alle|egal|tous|todos|[_…]+|[-•] .*|.* etc"
    r"|(?:any|all|every|anything|everything|everyone|not|except|excluding|excl\.|other than|outside"
    r"|either|neither|(?-i:is)|one of|starts with|ends with|contains) .*"
    r"|.* (?:except|excluding|but not) .*|(?:before|after|since|until) [0-9].*|[!~¬].*"
    r"|(?-i:[A-Z](?: ?[-–] ?| to )[A-Z]))\.?",
    re.IGNORECASE,
)


class Comparison(NamedTuple):
    """A sign and what it compares with, such as `>=` and `18`."""

    sign: str
    word: str
    """The value as it is written, with its quotes."""

    @property
    def is_order(self) -> bool:
        """Whether the sign is one of <, <=, > and >=."""
        return self.sign in _ORDER_SIGNS


class CellTest(NamedTuple):
    """A parsed cell, whose *options* are the items of its list.

    It holds if all comparisons of one option do or, if it is negated, of none.
    """

    options: list[list[Comparison]]
    is_negated: bool = False

    @property
    def comparisons(self) -> list[Comparison]:
        """The comparisons of all options."""
        return [comparison for option in self.options for comparison in option]

    def text(self, name: str) -> str:
        """Returns the test as a condition on a variable, such as `region in (EU, US)`."""
        options = [_option_text(option) for option in self.options]
        if self.is_negated or len(options) > 1:
            listed = ", ".join(option.removeprefix("= ").removeprefix("in ") for option in options)
            return f"{name} {'not in' if self.is_negated else 'in'} ({listed})"
        return f"{name} {options[0]}"


def _option_text(option: list[Comparison]) -> str:
    """Returns one comparison as `>= 18`, or the two of a range as `in [18..65)`."""
    if len(option) == 1:
        return f"{option[0].sign} {option[0].word}"
    low, high = option
    opening = "[" if low.sign == ">=" else "("
    closing = "]" if high.sign == "<=" else ")"
    return f"in {opening}{low.word}..{high.word}{closing}"


def is_wildcard(text: str) -> bool:
    """Whether a cell holds for every value."""
    return text in _WILDCARDS


def looks_like_test(text: str) -> bool:
    """Whether a cell has a dash, a sign or a range, which no name or title would."""
    return bool(text) and (is_wildcard(text) or bool(_SIGNED.match(text)) or text[0] in "[]")


def straight_quotes(text: str) -> str:
    """Returns the text with the curly quotes of a word processor as plain ones."""
    return _CURLY_QUOTES.sub(lambda quoted: f'"{quoted[1] or quoted[2] or ""}"', text)


def parse_test(
    text: str, name: str, declared_values: Collection[str], is_expression: Callable[[str], bool]
) -> CellTest:
    """Returns the test of a cell that is no wildcard, in the column of the variable `name`.

    `declared_values` are those that the column's header lists. Such a value is taken as it stands,
    whatever else its words could mean. `is_expression` tells arithmetic from a malformed value.
    """
    if text in declared_values:
        return CellTest([[Comparison("=", text)]])
    text = straight_quotes(text)
    if text.startswith(name) and _SIGNED.match(text.removeprefix(name).lstrip()):
        text = text.removeprefix(name).lstrip()
    is_negated = False
    if listed := _LIST.fullmatch(text):
        text = listed["items"].strip()
        is_negated = not listed["plain"]
    options = [_option(item, declared_values) for item in _items(text, declared_values)]
    for first, *others in options:
        is_value = not (others or first.is_order or first.word in declared_values)
        if is_value and not is_expression(first.word):
            _check_plain_value(first.word)
    if len(options) > 1:
        _refuse_doubtful_list(text, options)
    return CellTest(options, is_negated)


def _items(text: str, declared_values: Collection[str]) -> list[str]:
    """Splits a cell at the commas, semicolons, bars, line ends and `or`s outside quotes."""
    if text in declared_values:
        return [text]
    items = []
    start = 0
    for token in _QUOTED_OR_SEPARATOR.finditer(text):
        if (
            token["separator"]
            and not _is_in_call(text[start : token.start()])
            and not _OPEN_ENDED.match(text, token.start())
        ):
            items.append(text[start : token.start()].strip())
            start = token.end()
    items.append(text[start:].strip())
    if not all(items):
        raise InputError(f"{text!r} has an empty test")
    return items


def _is_in_call(text: str) -> bool:
    """Whether a text ends within the brackets of a function, as `< min(a` does."""
    call = _CALL.search(text)
    return call is not None and text.count("(", call.start()) > text.count(")", call.start())


def _option(item: str, declared_values: Collection[str]) -> list[Comparison]:
    """Returns the one comparison of a list's item, or the two of a range, the lower first."""
    if item in declared_values or _QUOTED.fullmatch(item):
        return [Comparison("=", item)]
    spaced = " ".join(item.split())
    if ends := _RANGE.fullmatch(spaced):
        low = Comparison(">=" if ends[1] == "[" else ">", ends[2])
        high = Comparison("<=" if ends[4] == "]" else "<", ends[3])
        return [low, high]
    bounds = [_signed(part) for part in _AND.split(spaced)]
    if len(bounds) == 2 and all(bound.is_order for bound in bounds):
        high, low = sorted(bounds)
        if high.sign[0] == "<" and low.sign[0] == ">":
            return [low, high]
    return [_signed(spaced)]


def _signed(text: str) -> Comparison:
    """Returns the comparison that a text spells. With no sign, it tests for equality."""
    signed = _SIGNED.fullmatch(text)
    if not signed:
        return Comparison("=", text)
    return Comparison(_SIGNS.get(signed[1], signed[1]), signed[2])


def _check_plain_value(word: str) -> None:
    """Raises for a word without quotes that is no value, or may be meant as something else."""
    if _QUOTED.fullmatch(word) or number_of(word) is not None or comparisons_in_words(word):
        return
    if is_wildcard(word):
        raise InputError("a value is missing after a sign or in a list")
    if _TEST_IN_WORDS.fullmatch(word) or _OPEN_ENDED.search(word):
        raise InputError(
            f"{word!r} could be a test or a value; write a test as -, not(A) or A, B, and put a "
            f"value in double quotes or list it in the header, as in 'name: {word} | ...'"
        )
    if re.fullmatch(r"[-0-9.]{1,50} ?\.\. ?[-0-9.]{1,50}", word):
        raise InputError(f"{word!r} does not say which ends it includes; write [{word}]")
    if _NO_PLAIN_TEXT.search(word):
        raise InputError(
            f"{word!r} is no plain value, and no arithmetic on the table's columns; "
            "a text goes in quotes"
        )


def _refuse_doubtful_list(text: str, options: list[list[Comparison]]) -> None:
    """Raises for a list whose writer surely meant `and`, although a list means `or`."""
    singles = [option[0] for option in options if len(option) == 1]
    if any(comparison.sign == "!=" for comparison in singles):
        raise InputError(f"{text!r} mixes != with a list; write not(A, B)")
    ends: dict[str, list[float]] = {"<": [], ">": []}
    for comparison in singles:
        number = number_of(comparison.word)
        if comparison.is_order and number is not None:
            ends[comparison.sign[0]].append(number)
    if ends["<"] and ends[">"] and min(ends[">"]) < max(ends["<"]):
        raise InputError(
            f"{text!r} holds for every number, since a list means 'or'; write a range as [18..65]"
        )


def comparisons_in_words(word: str) -> list[Comparison]:
    """Returns what a text such as `under 18` or `18-65` would say of a number, or else nothing."""
    for sign, pattern in _BOUNDS.items():
        if bound := pattern.fullmatch(word):
            return [Comparison(sign, next(filter(None, bound.groups())))]
    ends = _SPAN.fullmatch(word)
    if ends and (number_of(ends[1]) or 0) <= (number_of(ends[2]) or 0):
        return [Comparison(">=", ends[1]), Comparison("<=", ends[2])]
    return []
