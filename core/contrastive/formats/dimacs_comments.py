"""Reads the names of variables, and which are helpers, from the comments of a DIMACS file.

`c 7 rain` names variable 7, and `c 7$ aux` also marks it as a helper of the encoding. `c ind` or `c
p show` lists the real variables. A comment that may or may not be a name gets a note.
"""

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
_COUNT = re.compile(r"(?:variables|vars|clauses)\b")
_PROSE = re.compile(r"(?:of|is|are|was|were|has|have|the|means|stands|denotes|represents)\s")
_OTHER_NAMING = re.compile(
    r"(?!(?:n?vars|variables|n?clauses|seed|version)\b)"
    r"(?:(?:[a-z_]+[\s:]*)?[0-9]+(?:\s*(?:[:=,;]|<?-+>)\s*|\s+)[^\W\d].*"  # c feature 7 rain
    r'|(?:"[^"]+"|[^\W\d][^\s:=]*)(?:\s*(?:[:=]|<?[-=]+>)\s*|\s+)[0-9]+)',  # c rain = 7
    re.IGNORECASE,
)


class _Naming(NamedTuple):
    """A comment that may give a variable its name."""

    line: int
    text: str
    name: str
    is_plain: bool
    """Whether the name is one word, or in quotes."""
    is_doubtful: bool
    """Whether it reads as a sentence or a count, as `c 20 variables` does."""


class Comments:
    """What one file's comments, given with their line numbers, say of its variables."""

    def __init__(
        self, path: Path, comments: Sequence[tuple[int, str]], variables: int, clauses: int
    ) -> None:
        self.names: dict[int, str] = {}
        self.real: set[int] | None = None
        """The variables that are no helpers, if the file lists them."""
        self.marked_helpers: set[int] = set()
        self._path, self._variable_count, self._clause_count = path, variables, clauses
        self._namings: defaultdict[int, list[_Naming]] = defaultdict(list)
        self._unread: list[tuple[int, str, str]] = []
        """The line, text and cause of each comment that looks like a name but is not taken."""
        self._names_every_variable = False
        bare_namings = _BARE_NAMING.findall("\n".join([text for _, text in comments]))
        names = {int(variable): name for variable, name in bare_namings}
        if len(names) == len(comments) and max(names, default=0) <= variables:
            self.names = names
            return
        for line, text in comments:
            self._read(line, text)
        credible = {
            variable: [naming for naming in namings if not naming.is_doubtful]
            for variable, namings in self._namings.items()
        }
        # In a list that covers every variable, a comment is a name even if it reads as a sentence.
        self._names_every_variable = len(credible) == variables and any(credible.values())
        for variable, namings in self._namings.items():
            entries = [naming for naming in namings if not _COUNT.match(naming.name)]
            self._choose_name(
                variable,
                namings,
                credible[variable] or (entries if self._names_every_variable else []),
            )

    @property
    def notes(self) -> list[str]:
        """Messages for the user about comments that were not read as names."""
        notes = [
            f"{self._path}:{line}: the comment {text[:60]!r} is not read as a name: {cause}"
            for line, text, cause in sorted(self._unread)[:_MOST_NOTES]
        ]
        if (remaining := len(self._unread) - len(notes)) > 0:
            notes.append(f"{self._path}: {remaining:,} more such comments are not read as names")
        return notes

    def _read(self, line: int, text: str) -> None:
        """Records what one comment says."""
        if _CLAUSE.fullmatch(text):
            return
        if listing := _LISTING.fullmatch(text):
            self._read_real_variables(line, listing[1].split())
        elif match := _NAMING.fullmatch(text):
            variable, naming = int(match["variable"]), _parse_naming(line, text, match["name"])
            if 0 < variable <= self._variable_count:
                self._namings[variable].append(naming)
                if match["helper"]:
                    self.marked_helpers.add(variable)
            else:
                self._note_unread(variable, naming, f"'p cnf' declares no variable {variable}")
        elif _OTHER_NAMING.fullmatch(text):
            self._unread.append((line, text, "to name a variable, write 'c NUMBER NAME'"))

    def _read_real_variables(self, line: int, words: list[str]) -> None:
        """Records the variables that a line `c ind` or `c p show` lists."""
        for word in words:
            if not re.fullmatch("[0-9]{1,18}", word) or int(word) > self._variable_count:
                expected = f"expected a variable from 1 to {self._variable_count}"
                raise InputError(f"{self._path}:{line}: {expected}, found {word[:40]!r}")
        self.real = self.real or set()
        self.real.update(filter(None, map(int, words)))

    def _choose_name(self, variable: int, namings: list[_Naming], credible: list[_Naming]) -> None:
        """Names a variable, preferring plain names. Raises InputError if two compete."""
        cause = "if it is one, put it in quotes"
        if candidates := [naming for naming in credible if naming.is_plain] or credible:
            first = candidates[0]
            self.names[variable], cause = first.name, f"the variable is {first.name!r}"
            if rival := next((naming for naming in candidates if naming.name != first.name), None):
                raise InputError(
                    f"{self._path}:{rival.line}: variable {variable} is named {rival.name!r} "
                    f"here, and {first.name!r} on line {first.line}"
                )
        for naming in namings:
            if naming.name != self.names.get(variable):
                self._note_unread(variable, naming, cause)

    def _note_unread(self, number: int, naming: _Naming, cause: str) -> None:
        """Notes a comment that is not taken as a name, unless it just repeats the header."""
        header_counts = self._variable_count, self._clause_count
        is_count = _COUNT.match(naming.name.lower()) and number in header_counts
        is_only_candidate = (
            self._names_every_variable and number in self._namings and number not in self.names
        )
        if is_only_candidate or not is_count:
            self._unread.append((naming.line, naming.text, cause))


def _parse_naming(line: int, text: str, words: str) -> _Naming:
    """Returns the naming in a comment, of which `words` is the part after the number."""
    typed = _TYPED.fullmatch(words)
    name = typed[1] if typed else words
    if len(name) > 2 and name[0] == name[-1] == '"':
        return _Naming(line, text, name[1:-1], is_plain=True, is_doubtful=False)
    is_doubtful = not typed and bool(_COUNT.match(name.lower()) or _PROSE.match(name))
    return _Naming(line, text, unicodedata.normalize("NFC", name), " " not in name, is_doubtful)
