"""Compares column names and categories across spellings: padding, case, Unicode forms, code pages.

That tells a new category from a known one that is only written otherwise.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

_CODE_PAGES = (
    *("utf-8", "latin-1", "iso8859-2", "iso8859-15", "mac-roman", "koi8-r"),
    *(f"cp{number}" for number in (437, 850, 852, 866, 874, 932, 936, 949, 950)),
    *(f"cp{number}" for number in range(1250, 1259)),
)
_MISREAD_AS = ("cp1252", "latin-1", "utf-8")
"""The encodings in which programs commonly read a file that was written in another."""
_INVISIBLE = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")
"""White space, soft hyphens, and characters of no width."""
_PADDED_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0*)?")
"""A whole number such as 007 or 7.0. Its group has the bare digits."""
_WIDEST_CODE = 10
"""Numbers are tried with leading zeros up to just below this width."""


def tidy(text: str) -> str:
    """Returns a text without padding, in Unicode's form NFC, with plain spaces and line ends."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()


def plain_name(name: object) -> str:
    """Returns a column's name in a form that is the same however a library stored it.

    LightGBM writes "_" for a space, and XGBoost a space between the levels of a name.
    """
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return tidy(text).replace(" ", "_")


def folded_name(name: object) -> str:
    """Returns the `plain_name` in a form that also ignores case."""
    return plain_name(name).casefold()


def folded(value: Any) -> str:
    """Returns a value's text, ignoring case, spacing, Unicode form and leading zeros."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", str(value)).casefold()).rstrip(".")
    number = _PADDED_NUMBER.fullmatch(text)
    return number[1] if number else text


class Spellings:
    """The `known` values of a column, which can be recognised under another spelling."""

    def __init__(self, known: Iterable[Any]) -> None:
        self.known = dict.fromkeys(known)

    def complaint(self, value: Any) -> str | None:
        """Returns the end of a message that names the known value which `value` misspells.

        Returns None if the value is known, or is like none that is.
        """
        if value in self.known:
            return None
        meant = self._by_fold.get(folded(value))
        if meant is not None:
            looks_alike = tidy(str(meant)) == str(value) or tidy(str(value)) == str(meant)
            needs_escapes = looks_alike and not str(meant).isascii()
            escaped = f" ({meant!a}, and not {value!a})" if needs_escapes else ""
            return f"is written {meant!r} in the model{escaped}; spell them alike"
        # A program that cannot encode or decode a letter puts "?" or U+FFFD in its place.
        if isinstance(value, str) and (not value.isascii() or ("?" in value and value != "?")):
            for encoded in _in_code_pages(value.replace("\ufffd", "?"), "strict"):
                if encoded in self._by_bytes:
                    return (
                        f"is {self._by_bytes[encoded]!r} of the model, read in another encoding; "
                        "save the file as UTF-8, or name its own with --encoding"
                    )
        return None

    @cached_property
    def _by_fold(self) -> dict[str, Any]:
        """The known values, by their `folded` text."""
        return {folded(value): value for value in self.known}

    @cached_property
    def _by_bytes(self) -> dict[bytes, str]:
        """The known texts beyond ASCII, by their bytes in each code page."""
        texts = (value for value in self.known if isinstance(value, str) and not value.isascii())
        return {encoded: text for text in texts for encoded in _in_code_pages(text, "replace")}


def hashed_text(category: Any) -> str:
    """Returns the text that CatBoost hashes for a category. It takes a flag for an integer."""
    return str(int(category) if isinstance(category, bool) else category)


def respellings(text: str) -> set[str]:
    """Returns a text's other common spellings, to try on a model that cannot list categories."""
    bare = " ".join(tidy(text).split())
    spellings = {bare, bare.lower(), bare.upper(), bare.title(), bare.capitalize()}
    spellings |= {f" {bare}", f"{bare} ", unicodedata.normalize("NFD", bare)}
    if number := _PADDED_NUMBER.fullmatch(bare):
        spellings |= {f"{number[1]}.0", *map(number[1].zfill, range(_WIDEST_CODE))}
    if not bare.isascii():
        for misread_as, written_in in product(_MISREAD_AS, _CODE_PAGES):
            with suppress(UnicodeError):
                spellings.add(bare.encode(misread_as).decode(written_in))
    return spellings


def _in_code_pages(text: str, errors: str) -> Iterator[bytes]:
    """Yields the text's bytes in each common code page that can encode it."""
    for name in (*_CODE_PAGES, "ascii"):
        with suppress(UnicodeError):
            yield text.encode(name, errors)
