"""Texts in a table that may have been meant as tests, such as `EU/US`, `non-EU` or `over 18`.

Such a text is often just a value, like `R&D`. It is read as one while that cannot change an answer.
It is refused once another cell of its column, or a case, has a value that it would cover as a test.
"""

import math
import re
from collections.abc import Iterable, Mapping

from contrastive import InputError
from contrastive.variables import is_number, number_of, unquoted, word_value
from contrastive_formats.sheets import Cell, Sheet
from contrastive_formats.table_cells import comparisons_in_words

_JOINER = re.compile(r"(?i: (?:and|und|oder|ou|et) |[/&\\]|^only | only$|^in )")
_SPACED_CODES = re.compile(r"[A-Z]{2}(?: [A-Z]{2})+")
_COMPLEMENT = re.compile(r"(?:non|no|without|nicht)[ -](.*)", re.IGNORECASE)
_UNIT = re.compile(r"[$€£%]|(?<=[0-9]) ?(?!(?:or|and|to)\b)[a-zA-Z]+\b")
_QUANTITY = re.compile(r"[0-9] ?(?:[-–—%+$€£kKM]| [a-zA-Z])|[0-9][ .'][0-9]|[ $€£][0-9]")
_CATCH_ALL = re.compile(r"(?:others?|rest|default|remaining|elsewhere|non)(?:[ -].*)?", re.I)
_TICKS = ("x", "X", "✓", "✔")
_AS_LIST = "write a list with commas, and put one value in double quotes"
_AS_TEST = "write a test as -, not(A) or true, and put a value in double quotes"
_AS_NUMBERS = "write such a test with plain numbers, as in [18..65] or >= 5"


class DoubtfulTexts:
    """The texts of one column that may be tests, against which a case's value is checked."""

    def __init__(self, sheet: Sheet, name: str, words: Mapping[str, Cell]) -> None:
        """Takes the column's values as they are written, each with its first cell."""
        self._file = str(sheet.path)
        self._name = name
        self._named = {unquoted(word).casefold() for word in words}
        """The values that some rule names."""
        # A doubt says which cell may be meant to cover a value, and how to mend that cell. It is
        # about one value (`EU/US`), any number (`5 kg`), or any value at all (`others`).
        self._doubt_by_value: dict[str, str] = {}
        self._doubt_for_numbers = ""
        self._doubt_for_all = ""
        for word, cell in words.items():
            if unquoted(word) == word:
                try:
                    self._add_text(word, cell)
                except InputError as error:
                    raise sheet.error(cell, error, name) from None

    def __call__(self, value: str) -> None:
        """Raises InputError if a text may be meant to cover this value, which no rule names."""
        doubt = self._doubt_by_value.get(value.casefold()) or self._doubt_for_all
        if not doubt and number_of(value) is not None:
            doubt = self._doubt_for_numbers
        if doubt:
            raise InputError(f"{self._name} is {value}, which no rule names, but {doubt}")

    def add_list(self, cell: Cell) -> None:
        """Notes a cell that is read as a list, though it may be one value, as `Black or white`."""
        whole = " ".join(cell.text.split()).casefold()
        advice = "put it in double quotes if it is one value"
        self._doubt_by_value[whole] = f"{self._place(cell)} has it as a list; {advice}"

    def _add_text(self, word: str, cell: Cell) -> None:
        """Notes the values that a text would cover as a test. Raises if the column has one."""
        has_text = f"{self._place(cell)} has the text {word!r}"
        # Paths and zones, such as Europe/Paris and Europe/Rome, share parts without overlapping.
        may_share_parts = "/" in word and not word.isupper()
        for part in dict.fromkeys(_parts(word)):
            is_shared = part in self._doubt_by_value and not may_share_parts
            if part in self._named or is_shared:
                raise InputError(f"{word!r} could be one value or a list; {_AS_LIST}")
            self._doubt_by_value[part] = f"{has_text}; {_AS_LIST}"

        if _QUANTITY.search(word) and not is_number(word) and not self._doubt_for_numbers:
            self._doubt_for_numbers = f"{has_text}; {_AS_NUMBERS}"

        complement = _COMPLEMENT.fullmatch(word)
        negates_a_value = complement is not None and complement[1].casefold() in self._named
        if negates_a_value and len(self._named) > 2:
            raise InputError(f"{word!r} could be a test or a value; {_AS_TEST}")
        is_tick = word in _TICKS and len(self._named) == 1
        if negates_a_value or is_tick or _CATCH_ALL.fullmatch(word):
            self._doubt_for_all = f"{has_text}; {_AS_TEST}"

    def _place(self, cell: Cell) -> str:
        return f"cell {cell.address} of {self._file}"


def _parts(word: str) -> list[str]:
    """Returns the values that a text such as `EU/US` would list, or nothing."""
    pieces = word.split() if _SPACED_CODES.fullmatch(word) else _JOINER.split(word)
    parts = [piece.strip().casefold() for piece in pieces]
    is_date = all(map(str.isdigit, parts)) and word.count("/") == 2
    if len(parts) < 2 or is_date or comparisons_in_words(word):
        return []
    return [part for part in parts if part]


def ranges_overlap(words: Iterable[str]) -> bool:
    """Whether texts such as `over 18` and `over 65` share numbers, and so cannot be labels.

    Sharing only an end does not count, since bands such as `0-10` and `10-20` are common labels.
    """
    spans_by_unit: dict[str, list[tuple[float, float]]] = {}
    for word in words:
        if span := _span(word):
            unit = "".join(_UNIT.findall(word)[-1:]).strip()
            spans_by_unit.setdefault(unit, []).append(span)
    for spans in spans_by_unit.values():
        reached = -math.inf
        for low, high in sorted(spans):
            if low < reached:
                return True
            reached = max(reached, high)
    return False


def _span(word: str) -> tuple[float, float] | None:
    """Returns the ends of the numbers that a word would stand for, or None."""
    if is_number(word):
        return word_value(word), word_value(word)
    comparisons = comparisons_in_words(_UNIT.sub("", word))
    if not comparisons:
        return None
    ends = {sign[0]: word_value(end) for sign, end in comparisons if is_number(end)}
    if len(ends) < len(comparisons):  # Such as the code 01-05.
        return None
    return ends.get(">", -math.inf), ends.get("<", math.inf)
