"""Checks on a logic program's text, made before clingo sees it.

clingo's parser opens included files, and aborts the process if its message on a character beyond
ASCII ends inside that character.
"""

import re
from pathlib import Path

from contrastive import InputError

_OUTSIDE_COMMENTS = re.compile(
    r"""(?P<opening>%\*) | (?:%|\#!).* | "(?:[^"\\\n]|\\["\\n])*"
      | (?P<refused>\#include|\#script|[^\x00-\x7f])""",
    re.VERBOSE,
)
_INSIDE_COMMENTS = re.compile(r"(?P<opening>%\*)|(?P<closing>\*%)|%.*")
"""Block comments nest, and a line comment inside one hides the rest of its line."""
_CAUSES = {
    "#include": "#include is not supported; join the files",
    "#script": "an embedded script is not supported; inputs are #external",
}


def check_source(path: Path, text: str) -> None:
    """Raises InputError for `#include`, `#script` or non-ASCII outside comments and strings."""
    position = 0
    depth = 0
    while token := (_INSIDE_COMMENTS if depth else _OUTSIDE_COMMENTS).search(text, position):
        position = token.end()
        if token.lastgroup == "opening":
            depth += 1
        elif token.lastgroup == "closing":
            depth -= 1
        elif token.lastgroup == "refused":
            beyond_ascii = f'clingo takes {token[0]!r} only in a comment or between " and "'
            line = text.count("\n", 0, position) + 1
            raise InputError(f"{path}:{line}: {_CAUSES.get(token[0], beyond_ascii)}")
