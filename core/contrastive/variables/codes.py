"""Tells numbers from codes that look like them, such as the postcode `01` or the version `1.10`."""

import re
from collections.abc import Iterable
from typing import Any

from contrastive.errors import InputError
from contrastive.variables.comparisons import number_of, unquoted

_LEADING_ZERO = re.compile(r"0[0-9]+")
_ZERO_DECIMALS = re.compile(r"\.0*$")


class WrittenNumber(float):
    """A number that prints as its file spells it, so that `1.10` is found under that spelling."""

    spelling: str

    def __repr__(self) -> str:
        return self.spelling


def word_value(word: str) -> Any:
    """Returns the number, truth value or text that a word stands for.

    A word in quotes is a text, and so is a code with a leading zero.
    """
    if word in ("true", "false"):
        return word == "true"
    number = number_of(word)
    if number is None or _LEADING_ZERO.fullmatch(word):
        return unquoted(word)
    return number


def is_number(word: str) -> bool:
    """Returns whether a word is a number, and not a code or a text."""
    return type(word_value(word)) in (int, float)


def listed_values(words: list[str]) -> tuple[Any, ...]:
    """Returns the values of an enumeration: numbers if all are different numbers, else texts."""
    if not all(map(is_number, words)) or len(set(map(number_of, words))) < len(set(words)):
        return tuple(map(unquoted, words))
    values = []
    for word in words:
        number = word_value(word)
        if isinstance(number, float) and repr(number) != word:
            number = WrittenNumber(number)
            number.spelling = word
        values.append(number)
    return tuple(values)


def refuse_lookalikes(name: str, words: Iterable[str]) -> None:
    """Raises InputError if two words are one value (1.1, 1.10), or print alike (1, "1").

    `1` and `1.0` pass, since nobody means them as two codes.
    """
    word_by_value: dict[Any, str] = {}
    word_by_text: dict[str, str] = {}
    for word in dict.fromkeys(words):
        value = word_value(word)
        equal = word_by_value.setdefault(value, word)
        is_respelt = _ZERO_DECIMALS.sub("", equal) != _ZERO_DECIMALS.sub("", word)
        if is_respelt and not isinstance(value, str):
            raise InputError(
                f"in {name!r}, {equal} and {word} would be the same value; spell them alike, or "
                "put both in double quotes if they are codes"
            )
        alike = word_by_text.setdefault(str(value), word)
        if word_value(alike) != value:
            raise InputError(f"in {name!r}, {alike} is also written {word}; quote both or neither")
