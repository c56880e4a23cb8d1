"""Tells a new category from a known one that is only written otherwise."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

_CODE_PAGES = (
    *("utf-8", "latin-1", "iso8859-2", "iso8859-15", "mac-roman", "koi8-r"),
    *(f"cp{number}" for number in (437, 850, 852, 866, 874, 932, 936, 949, 950)),
    *(f"cp{number}" for number in range(1250, 1259)),
)
_MISREAD_AS = ("cp1252", "latin-1", "utf-8")
_INVISIBLE = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")
_PADDED_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0*)?")
_WIDEST_CODE = 10


def tidy(text: str) -> str:
    """Without what a text file adds to a value: padding, and its own form of Unicode."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()


def plain_name(name: object) -> str:
    """What two spellings of a column's name have in common.

    LightGBM writes "_" for a space, and XGBoost a space between the levels of a name.
    """
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return tidy(text).replace(" ", "_")


def folded_name(name: object) -> str:
    return plain_name(name).casefold()


def folded(value: Any) -> str:
    """The same for values that differ only in case, spacing, Unicode form or leading zeros."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", str(value)).casefold()).rstrip(".")
    return number[1] if (number := _PADDED_NUMBER.fullmatch(text)) else text


class Spellings:
    """Some known values, ready to be found under another spelling."""

    def __init__(self, known: Iterable[Any]) -> None:
        self.known = dict.fromkeys(known)

    def complaint(self, value: Any) -> str | None:
        """Words that follow a misspelt value and name the known one. None for any other value."""
        if value in self.known:
            return None
        if (meant := self._by_fold.get(folded(value))) is not None:
            looks_alike = tidy(str(meant)) == str(value) or tidy(str(value)) == str(meant)
            shown = f" ({meant!a}, and not {value!a})" * (looks_alike and not str(meant).isascii())
            return f"is written {meant!r} in the model{shown}; spell them alike"
        if isinstance(value, str) and (not value.isascii() or ("?" in value and value != "?")):
            for form in _in_code_pages(value.replace("\ufffd", "?"), "strict"):
                if (meant := self._by_bytes.get(form)) is not None:
                    return (
                        f"is {meant!r} of the model, read in another encoding; save the file as "
                        "UTF-8, or name its own with --encoding"
                    )
        return None

    @cached_property
    def _by_fold(self) -> dict[str, Any]:
        return {folded(each): each for each in self.known}

    @cached_property
    def _by_bytes(self) -> dict[bytes, str]:
        wide = (each for each in self.known if isinstance(each, str) and not each.isascii())
        return {form: each for each in wide for form in _in_code_pages(each, "replace")}


def hashed_text(category: Any) -> str:
    """Returns the text that CatBoost hashes for a category. It takes a flag for an integer."""
    return str(int(category) if isinstance(category, bool) else category)


def respellings(text: str) -> set[str]:
    """How else a value is often written, for a model that can only be asked if it knows one."""
    bare = " ".join(tidy(text).split())
    cased = {bare, bare.lower(), bare.upper(), bare.title(), bare.capitalize()}
    found = {*cased, f" {bare}", f"{bare} ", unicodedata.normalize("NFD", bare)}
    if number := _PADDED_NUMBER.fullmatch(bare):
        found |= {f"{number[1]}.0", *(number[1].zfill(n) for n in range(_WIDEST_CODE))}
    for read_as in () if bare.isascii() else _MISREAD_AS:
        for own in _CODE_PAGES:
            with suppress(UnicodeError):
                found.add(bare.encode(read_as).decode(own))
    return found


def _in_code_pages(text: str, errors: str) -> Iterator[bytes]:
    for name in (*_CODE_PAGES, "ascii"):
        with suppress(UnicodeError):
            yield text.encode(name, errors)
