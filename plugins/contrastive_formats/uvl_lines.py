"""The logical lines of a UVL file: without comments, and joined while a bracket is open."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from contrastive import InputError
from contrastive.textfiles import read_text

QUOTED = r""""[^"\n]*"|(?<![\w'])'[^'\n]*'"""
"""Matches a quoted name or string. An apostrophe after a letter is part of a name."""
TAB_WIDTH = 8
"""The columns of indentation that a tab counts for, as in UVL's own lexer."""
_QUOTED_OR_COMMENT = re.compile(
    rf"(?P<quoted>{QUOTED})|//.*|/\*(?s:.*?)(?:\*/|(?P<unclosed>\Z))",
)
_COMMENTED_BREAK = "\r"
"""Marks a line break inside a comment. It is white space, and `read_text` leaves none of it."""


class Line(NamedTuple):
    """A logical line: where its text starts, the width of its indentation, and the bare text."""

    number: int
    indent: int
    text: str


def logical_lines(path: Path) -> Iterator[Line]:
    """Yields the logical lines of a file that are not blank."""
    pieces: list[Line] = []
    depth = 0
    for line in _lines_without_comments(path):
        if depth or "(" in line.text or "{" in line.text:
            bare = re.sub(QUOTED, "", line.text)
            depth += bare.count("(") + bare.count("{") - bare.count(")") - bare.count("}")
        pieces.append(line)
        if depth <= 0:
            yield _joined(pieces)
            pieces = []
            depth = 0
    if pieces:
        yield _joined(pieces)


def _joined(pieces: list[Line]) -> Line:
    if len(pieces) == 1:
        return pieces[0]
    return pieces[0]._replace(text=" ".join(piece.text for piece in pieces))


def _lines_without_comments(path: Path) -> Iterator[Line]:
    """Yields the lines that have a text, without their comments.

    A comment neither indents what follows it nor, if it has line breaks, ends a line.
    """
    text = read_text(path)
    originals = text.split("\n")
    index = 0
    for line in _without_comments(text, path).split("\n"):
        content = line.lstrip()
        if content:
            original = originals[index]
            indentation = original[: len(original) - len(original.lstrip())]
            skipped_lines = line.count(_COMMENTED_BREAK, 0, len(line) - len(content))
            yield Line(
                number=index + skipped_lines + 1,
                indent=len(indentation.expandtabs(TAB_WIDTH)),
                text=content.replace(_COMMENTED_BREAK, " ").strip(),
            )
        index += 1 + line.count(_COMMENTED_BREAK)


def _without_comments(text: str, path: Path) -> str:
    """Returns the text with a space for each comment, and a mark for each line break inside one."""

    def replacement(match: re.Match[str]) -> str:
        if match["unclosed"] is not None:
            number = text.count("\n", 0, match.start()) + 1
            raise InputError(f"{path}:{number}: this comment is never closed")
        return match["quoted"] or " " + _COMMENTED_BREAK * match[0].count("\n")

    return _QUOTED_OR_COMMENT.sub(replacement, text) if "/" in text else text
