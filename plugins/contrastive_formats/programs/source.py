"""Reads and screens the text of a logic program, before clingo sees it.

clingo's parser would open any file that an `#include` names. It also aborts the process if its
message on a character beyond ASCII ends inside that character.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from contrastive import InputError
from contrastive.textfiles import read_text

STRING = r'"(?:[^"\\\n]|\\["\\n])*"'
"""The pattern of a string in clingo's language."""
_OUTSIDE_COMMENTS = re.compile(
    rf"""(?P<opening>%\*) | (?P<comment>(?:%|\#!).*) | {STRING}
      | (?P<refused>\#include|\#script|[^\x00-\x7f])""",
    re.VERBOSE,
)
_INSIDE_COMMENTS = re.compile(r"(?P<opening>%\*)|(?P<closing>\*%)|%.*")
"""Block comments nest, and a line comment inside one hides the rest of its line."""
_CAUSES = {
    "#include": "#include is not supported, since a program opens no other file; join the files",
    "#script": "an embedded script is not supported, since no code in a program is ever run",
}


class SourceFile(NamedTuple):
    """A file with its text."""

    path: Path
    text: str


def source_file(path: Path) -> SourceFile:
    """Returns a file with its text. Raises InputError for what clingo must not be given."""
    text = read_text(path)
    for token in _tokens(text):
        if token.lastgroup == "refused":
            beyond_ascii = f'clingo takes {token[0]!r} only in a comment or between " and "'
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(f"{path}:{line}: {_CAUSES.get(token[0], beyond_ascii)}")
    return SourceFile(path, text)


def is_safe_to_parse(text: str) -> bool:
    """Whether a text has no `#include`, no `#script` and no stray character beyond ASCII."""
    return all(token.lastgroup != "refused" for token in _tokens(text))


def on_one_line(text: str) -> str:
    """Returns a statement without its comments and line breaks."""
    pieces = []
    position = 0
    for token in _tokens(text):
        if token.lastgroup in ("opening", "comment"):
            pieces.append(text[position : token.start()])
        if token.lastgroup in ("closing", "comment"):
            position = token.end()
    lines = " ".join([*pieces, text[position:]]).split("\n")
    return " ".join(filter(None, map(str.strip, lines)))


def _tokens(text: str) -> Iterator[re.Match[str]]:
    """Yields the tokens outside block comments, and the two ends of each outermost block."""
    position = 0
    depth = 0
    while token := (_INSIDE_COMMENTS if depth else _OUTSIDE_COMMENTS).search(text, position):
        position = token.end()
        if token.lastgroup == "closing":
            depth -= 1
        if depth == 0:
            yield token
        if token.lastgroup == "opening":
            depth += 1
