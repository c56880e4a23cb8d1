"""Reads numbers as people write them, with either decimal sign and with thousands separators.

`decimal_sign` finds the sign of a whole file, and `numbers_of` then reads one column with it.
"""

import re
from collections.abc import Callable, Collection, Iterable

from contrastive.errors import InputError
from contrastive.grids.grid import StoredNumber

__all__ = [
    "AMBIGUOUS_NUMBER",
    "FRACTION_OR_THOUSANDS",
    "NUMBER",
    "decimal_sign",
    "number_of",
    "numbers_of",
]

NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
"""A number as programs write it, such as -1.5e3."""
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Such as 1,234 or 1.234, whose sign may be a decimal sign or separate thousands."""
FRACTION_OR_THOUSANDS = (
    "could be a fraction or thousands; "
    "remove thousands separators, or name the decimal sign with --decimal"
)
"""The message for an ambiguous number."""

_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([,'’ \u202f])[0-9]{3}(?:\1[0-9]{3})*(?:\.[0-9]+)?")
_SWAPPED_SIGNS = str.maketrans(",.", ".,")

Refusal = Callable[[str, str], InputError]
"""Returns the error for a cell of one column, from the cell's text and the cause."""


def number_of(text: str, decimal: str, is_sure: bool = False) -> float | None:
    """Returns the number that a text spells with this decimal sign, or None.

    With a decimal point, 1,234 gives None unless `is_sure` says that the sign is not a mere guess.
    """
    if decimal == "," and not isinstance(text, StoredNumber):
        text = text.translate(_SWAPPED_SIGNS)
    text = text.replace("−", "-")
    grouped = _THOUSANDS.fullmatch(text)
    if grouped and (is_sure or not AMBIGUOUS_NUMBER.fullmatch(text)):
        text = text.replace(grouped[1], "")
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) else None


def numbers_of(texts: Collection[str], decimal: str, is_named: bool) -> dict[str, float | None]:
    """Returns the number, or None, for each text of one column.

    With a decimal point, 1,234 is read only if the user named that sign (`is_named`), or if a text
    such as 0.5 in this column confirms it.
    """
    is_sure = is_named or confirms_sign(texts, decimal)
    return {text: number_of(text, decimal, is_sure) for text in texts}


def confirms_sign(texts: Iterable[str], decimal: str) -> bool:
    """Whether some text has a point or a comma, and is a number only with this decimal sign."""
    typed = (text for text in texts if not isinstance(text, StoredNumber))
    return any(
        number_of(text, decimal) is not None
        for text in typed
        if re.search("[.,]", text) and not AMBIGUOUS_NUMBER.fullmatch(text)
    )


def decimal_sign(columns: Iterable[tuple[Iterable[str], Refusal]], delimiter: str | None) -> str:
    """Returns the decimal sign that the texts of these columns show, by default the point.

    Each column comes with the function that makes its errors. Raises InputError if there are only
    ambiguous numbers to go by. `delimiter` is that of a CSV file, or None.
    """
    fractions: dict[str, list[tuple[Refusal, str]]] = {".": [], ",": []}
    for texts, refusal in columns:
        for text in texts:
            for sign in ".,":
                is_typed_with_sign = sign in text and not isinstance(text, StoredNumber)
                if is_typed_with_sign and number_of(text, sign) is not None:
                    fractions[sign].append((refusal, text))
    shown_signs = [
        sign
        for sign in ".,"
        if any(not AMBIGUOUS_NUMBER.fullmatch(text) for _, text in fractions[sign])
    ]
    if shown_signs:
        return max(shown_signs, key=lambda sign: len(fractions[sign]))
    ambiguous = fractions[","]
    if delimiter != ",":  # Where commas part the cells, the point is the decimal sign.
        ambiguous += fractions["."]
    if ambiguous:
        refusal, text = ambiguous[0]
        raise refusal(text, FRACTION_OR_THOUSANDS)
    return "."
