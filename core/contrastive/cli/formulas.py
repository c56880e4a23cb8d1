"""Reads a FORMULA on the command line: text, a file after `@`, or a table as in a problem file."""

import os
import re
import tomllib
from pathlib import Path

from contrastive.errors import InputError
from contrastive.formats.problem_files import read_formula, with_files_read


def formula_argument(text: str) -> object:
    """Returns the value for a problem's key. Paths are relative to the current folder."""
    if text.startswith("@"):
        name, keys = file_and_keys(text[1:])
        return read_formula(name, **keys)
    if not text.lstrip().startswith("{"):
        return text
    try:
        return with_files_read(tomllib.loads(f"table = {text}")["table"], Path())
    except (tomllib.TOMLDecodeError, RecursionError):
        example = '{ only = ["a", "b"] }'
        raise InputError(f"expected a table such as {example}, found {text:.60}") from None


def file_and_keys(text: str) -> tuple[str, dict[str, str]]:
    """Returns a file's name and the keys for its reader, from `adder.blif:output=carry`."""
    name, *pairs = [text] if os.path.exists(text) else re.split(r":(?=\w+=)", text)
    keys = dict(pair.split("=", 1) for pair in pairs)
    if len(keys) < len(pairs):
        raise InputError(f"@{text} gives a key twice")
    return name, keys
