"""Numbers as people write them, with either decimal sign and with thousands separators."""

import re
from collections.abc import Callable, Collection, Iterable

from contrastive import InputError
from contrastive.grids import StoredNumber
from contrastive_trees.spelling import NUMBER

GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Either a fraction or thousands."""
FRACTION_OR_THOUSANDS = (
    "could be a fraction or thousands; "
    "remove thousands separators, or name the decimal sign with --decimal"
)

_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([,'’ \u202f])[0-9]{3}(?:\1[0-9]{3})*(?:\.[0-9]+)?")

Refusal = Callable[[str, str], InputError]
"""Takes a cell's text and the cause."""


def number_of(text: str, decimal: str, is_sure: bool = False) -> float | None:
    """`is_sure` says that the other sign separates thousands."""
    if isinstance(text, StoredNumber):
        decimal = "."
    text = text.replace("−", "-")
    if decimal == ",":
        text = text.translate(str.maketrans(",.", ".,"))
    if (grouped := _THOUSANDS.fullmatch(text)) and (is_sure or not GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) else None


def numbers_of(texts: Collection[str], decimal: str, is_named: bool) -> dict[str, float | None]:
    """1,234 is over a thousand only if the user named the sign, or its own column shows it."""
    numbers = {text: number_of(text, decimal) for text in texts}
    is_sure = is_named or any(
        number is not None and re.search("[.,]", text) and not GROUPED.fullmatch(text)
        for text, number in numbers.items()
        if not isinstance(text, StoredNumber)
    )
    return {text: number_of(text, decimal, is_sure) for text in texts} if is_sure else numbers


def decimal_sign(columns: Iterable[tuple[Iterable[str], Refusal]], delimiter: str | None) -> str:
    """A comma only if the file shows it. 1,234 or 1.234 alone could be a thousand and more."""
    fractions: dict[str, list[tuple[Refusal, str]]] = {".": [], ",": []}
    for texts, refusal in columns:
        for text in (text for text in texts if not isinstance(text, StoredNumber)):
            for sign in (sign for sign in ".," if sign in text):
                if number_of(text, sign) is not None:
                    fractions[sign].append((refusal, text))
    sure = {sign: any(not GROUPED.fullmatch(t) for _, t in fractions[sign]) for sign in ".,"}
    more_commas = len(fractions[","]) > len(fractions["."])
    sign = "," if sure[","] and (more_commas or not sure["."]) else "."
    if not sure[sign]:
        # Where commas part the cells, the point is the decimal sign.
        for refusal, text in fractions[","] or (fractions["."] if delimiter != "," else []):
            raise refusal(text, FRACTION_OR_THOUSANDS)
    return sign
