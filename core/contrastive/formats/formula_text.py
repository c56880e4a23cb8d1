"""The reader of text files in our own syntax: one formula a line, all of which hold."""

import re
from pathlib import Path

from contrastive.errors import InputError
from contrastive.extension.hooks import Reader, hookimpl
from contrastive.logic.formula import Formula, all_of
from contrastive.logic.syntax import parse
from contrastive.textfiles import read_text

_QUOTED_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*"?)|#.*')


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [Reader((".formula", ".rules", ".txt"), read_formulas, gives_way=True)]


def read_formulas(path: Path) -> Formula:
    formulas = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if (text := _QUOTED_OR_COMMENT.sub(r"\1", line)).strip():
            try:
                formulas.append(parse(text))
            except InputError as error:
                raise InputError(f"{path}:{number}: {error}") from None
    if not formulas:
        raise InputError(f"{path} has no formula; for no rule at all, write 'true'")
    return all_of(formulas)
