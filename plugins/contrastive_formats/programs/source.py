"""Reads the text of a logic program and of the files that it includes, before clingo sees it.

clingo's parser would open included files itself, in no known encoding. It also aborts the process
if its message on a character beyond ASCII ends inside that character.
"""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from contrastive import InputError
from contrastive.textfiles import read_text

STRING = r'"(?:[^"\\\n]|\\["\\n])*"'
"""The pattern of a string in clingo's language."""
_OUTSIDE_COMMENTS = re.compile(
    rf"""(?P<opening>%\*) | (?P<comment>(?:%|\#!).*) | {STRING}
      | (?P<include>\#include\s*(?P<name>{STRING})\s*\.)
      | (?P<part>\#program\s+(?P<part_name>[A-Za-z0-9_']+))
      | (?P<refused>\#include|\#script|[^\x00-\x7f])""",
    re.VERBOSE,
)
_INSIDE_COMMENTS = re.compile(r"(?P<opening>%\*)|(?P<closing>\*%)|%.*")
"""Block comments nest, and a line comment inside one hides the rest of its line."""
_CAUSES = {
    "#include": "an #include must name a file in quotes; <incmode> is not supported",
    "#script": "an embedded script is not supported, since no code in a program is ever run",
}


class SourceFile(NamedTuple):
    """A file's text, with blanks in the place of its `#include` directives."""

    path: Path
    text: str


def source_files(path: Path, known: Collection[SourceFile] = ()) -> tuple[SourceFile, ...]:
    """Returns a file and all that it includes, each once. Included `known` files are left out."""
    seen = {path.resolve(), *(file.path.resolve() for file in known)}
    files = []
    paths = [path]
    for current in paths:  # The list grows as includes are found.
        text = read_text(current)
        part = "base"
        for token in _tokens(text):
            if token.lastgroup == "refused":
                beyond_ascii = f'clingo takes {token[0]!r} only in a comment or between " and "'
                raise _error_at(current, token, _CAUSES.get(token[0], beyond_ascii))
            if token.lastgroup == "part":
                part = token["part_name"]
            if token.lastgroup != "include":
                continue
            if part != "base":
                raise _error_at(current, token, f"move this #include out of the part {part}")
            included = _included_path(current, token)
            if included.resolve() not in seen:
                seen.add(included.resolve())
                paths.append(included)
            blanks = re.sub(r"[^\n]", " ", token[0])
            text = text[: token.start()] + blanks + text[token.end() :]
        files.append(SourceFile(current, text))
    return tuple(files)


def is_safe_to_parse(text: str) -> bool:
    """Whether a text has no `#include`, no `#script` and no stray character beyond ASCII."""
    return all(token.lastgroup not in ("include", "refused") for token in _tokens(text))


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


def _included_path(includer: Path, directive: re.Match[str]) -> Path:
    """Returns the file that an `#include` names: in the working folder, or beside the includer."""
    name = re.sub(r'\\(["\\])', r"\1", directive["name"][1:-1])
    for path in (Path(name), includer.parent / name):
        if os.path.isfile(path):
            return path
    raise _error_at(includer, directive, f"#include finds no file {name!r}")


def _error_at(path: Path, token: re.Match[str], cause: str) -> InputError:
    """Returns an error that names the token's file and line."""
    line = token.string.count("\n", 0, token.start()) + 1
    return InputError(f"{path}:{line}: {cause}")
