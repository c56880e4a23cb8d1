"""What the comments of a DIMACS file say of its variables: their names, and which are helpers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from contrastive.errors import InputError

_MOST_NOTES = 5
_NAMING = re.compile(
    r"(?i:(?:varname|variable|var)\s+)?(?P<variable>[0-9]{1,18})(?P<helper>\$)?"
    r"(?:\s*[:=]\s+|\s+(?:->|=>)\s+|\s+)(?P<name>\S.*)"
)
_BARE_NAMING = re.compile(
    r"^([1-9][0-9]{0,17}) (?!(?i:variables|vars|clauses)\b|0$)((?![:=]\s|[-=]>\s)[!#-~]+)"
    r"(?: (?:[a-z]+_)?(?:bool|tristate|nonbool(?: .*)?))?$",
    re.MULTILINE,
)
"""The usual case, which leaves no doubt: a number and one word of ASCII, with no quotes.

Kconfig's type may follow.
"""
_TYPED = re.compile(r'("[^"]+"|\S+)\s+(?:[a-z]+_)?(?:bool|tristate|nonbool(?:\s.*)?)')
"""Kconfig's type, and a default value after it, are no part of the name."""
_LISTING = re.compile(r"(?:ind|p\s+show)\s+([-+0-9].*)", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:-?[0-9]+\s+)+0")
_TALLY = re.compile(r"(?:variables|vars|clauses)\b")
_PROSE = re.compile(r"(?:of|is|are|was|were|has|have|the|means|stands|denotes|represents)\s")
_OTHER_NAMING = re.compile(
    r"(?!(?:n?vars|variables|n?clauses|seed|version)\b)"
    r"(?:(?:[a-z_]+[\s:]*)?[0-9]+(?:\s*(?:[:=,;]|<?-+>)\s*|\s+)[^\W\d].*"  # c feature 7 rain
    r'|(?:"[^"]+"|[^\W\d][^\s:=]*)(?:\s*(?:[:=]|<?[-=]+>)\s*|\s+)[0-9]+)',  # c rain = 7
    re.IGNORECASE,
)


class _Naming(NamedTuple):
    line: int
    text: str
    name: str
    is_plain: bool
    """One word, or in quotes."""
    is_doubtful: bool
    """It reads as a sentence or a tally, as `c 20 variables` does."""


class Comments:
    def __init__(
        self, path: Path, comments: Sequence[tuple[int, str]], variables: int, clauses: int
    ) -> None:
        self.names: dict[int, str] = {}
        self.real: set[int] | None = None
        """The variables that are no helpers, if the file lists them."""
        self.marked_helpers: set[int] = set()
        self._path, self._variables, self._clauses = path, variables, clauses
        self._namings: defaultdict[int, list[_Naming]] = defaultdict(list)
        self._unread: list[tuple[int, str, str]] = []
        self._is_roster = False
        bare = _BARE_NAMING.findall("\n".join([text for _, text in comments]))
        names = {int(variable): name for variable, name in bare}
        if len(names) == len(comments) and max(names, default=0) <= variables:
            self.names = names
            return
        for line, text in comments:
            self._read(line, text)
        sure = {
            variable: [each for each in namings if not each.is_doubtful]
            for variable, namings in self._namings.items()
        }
        # In a list that covers every variable, a comment is a name even if it reads as a sentence.
        self._is_roster = len(sure) == variables and any(sure.values())
        for variable, namings in self._namings.items():
            entries = [each for each in namings if not _TALLY.match(each.name)]
            self._settle(variable, namings, sure[variable] or (entries if self._is_roster else []))

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{self._path}:{line}: the comment {text[:60]!r} is not read as a name: {cause}"
            for line, text, cause in sorted(self._unread)[:_MOST_NOTES]
        ]
        if (more := len(self._unread) - len(notes)) > 0:
            notes.append(f"{self._path}: {more:,} more such comments are not read as names")
        return notes

    def _read(self, line: int, text: str) -> None:
        if _CLAUSE.fullmatch(text):
            return
        if listing := _LISTING.fullmatch(text):
            self._list(line, listing[1].split())
        elif found := _NAMING.fullmatch(text):
            variable, naming = int(found["variable"]), _naming(line, text, found["name"])
            if 0 < variable <= self._variables:
                self._namings[variable].append(naming)
                if found["helper"]:
                    self.marked_helpers.add(variable)
            else:
                self._pass_over(variable, naming, f"'p cnf' declares no variable {variable}")
        elif _OTHER_NAMING.fullmatch(text):
            self._unread.append((line, text, "to name a variable, write 'c NUMBER NAME'"))

    def _list(self, line: int, words: list[str]) -> None:
        for word in words:
            if not re.fullmatch("[0-9]{1,18}", word) or int(word) > self._variables:
                expected = f"expected a variable from 1 to {self._variables}"
                raise InputError(f"{self._path}:{line}: {expected}, found {word[:40]!r}")
        self.real = self.real or set()
        self.real.update(filter(None, map(int, words)))

    def _settle(self, variable: int, namings: list[_Naming], credible: list[_Naming]) -> None:
        cause = "if it is one, put it in quotes"
        if candidates := [each for each in credible if each.is_plain] or credible:
            first = candidates[0]
            self.names[variable], cause = first.name, f"the variable is {first.name!r}"
            if other := next((each for each in candidates if each.name != first.name), None):
                raise InputError(
                    f"{self._path}:{other.line}: variable {variable} is named {other.name!r} "
                    f"here, and {first.name!r} on line {first.line}"
                )
        for each in namings:
            if each.name != self.names.get(variable):
                self._pass_over(variable, each, cause)

    def _pass_over(self, number: int, naming: _Naming, cause: str) -> None:
        is_tally = _TALLY.match(naming.name.lower()) and number in (self._variables, self._clauses)
        is_a_gap = self._is_roster and number in self._namings and number not in self.names
        if is_a_gap or not is_tally:
            self._unread.append((naming.line, naming.text, cause))


def _naming(line: int, text: str, words: str) -> _Naming:
    typed = _TYPED.fullmatch(words)
    name = typed[1] if typed else words
    if len(name) > 2 and name[0] == name[-1] == '"':
        return _Naming(line, text, name[1:-1], is_plain=True, is_doubtful=False)
    is_doubtful = not typed and bool(_TALLY.match(name.lower()) or _PROSE.match(name))
    return _Naming(line, text, unicodedata.normalize("NFC", name), " " not in name, is_doubtful)
