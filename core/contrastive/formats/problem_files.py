"""Problem files (TOML), collections of them (folders, JSON Lines), and answer files (JSON)."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from contrastive.errors import BadValueError, InputError
from contrastive.extension.hooks import Reader
from contrastive.extension.registry import installed
from contrastive.ir.problem import FORMULA_KEYS, Problem, under_key
from contrastive.ir.shorthands import definition_error
from contrastive.ledger import ledger
from contrastive.logic.formula import Formula
from contrastive.logic.sources import loaded
from contrastive.textfiles import (
    MAX_FILE_BYTES,
    at_line,
    parse_keys,
    read_text,
    text_encoding,
    write_file,
)

SUITE_SUFFIX = ".suite.toml"
"""The ending of a benchmark's list of problem files, which is no problem itself."""


def load(path: str | PathLike[str], **overrides: Any) -> Problem:
    """Returns the problem in a file. Keyword arguments replace its keys, but `define` adds to it.

    `encoding` is that of the file, and of those that it includes.
    """
    path = Path(path)
    if "encoding" in overrides:
        with text_encoding(overrides.pop("encoding")):
            return load(path, **overrides)
    try:
        text = read_text(path)
        keys = parse_keys(tomllib.loads, "TOML", text, str(path))
    except InputError:
        if not installed().reader_of(path) or not path.is_file():
            raise
        cause = f"{path} is a formula, not a problem file; use it as --fact @{path}"
        raise InputError(cause) from None
    overridden = set(overrides)
    if isinstance(definitions := overrides.get("define"), Mapping):
        overridden |= {f"define.{name}" for name in definitions}
        if isinstance(keys.get("define"), Mapping):
            overrides["define"] = {**keys["define"], **definitions}
    try:
        problem = _problem_from_keys({**keys, **overrides}, path.parent)
        _refuse_keys_among_labels(problem)
    except InputError as error:
        key = error.key if isinstance(error, BadValueError) else ""
        if key in overridden:
            raise
        raise InputError(f"{path}{_line_of(key, text)}: {error}") from None
    return problem


def save(problem: Problem, path: str | PathLike[str]) -> None:
    """Writes a problem to a file, as TOML."""
    write_file(Path(path), to_toml(problem))


def to_toml(problem: Problem) -> str:
    """Returns the text of a problem file. Raises InputError for an opaque formula."""
    import tomli_w

    if problem.is_opaque:
        raise InputError("a problem with an opaque formula cannot be written to a file")
    return tomli_w.dumps(problem.to_dict())


def load_all(path: Path) -> Iterator[tuple[str, Problem]]:
    """Yields the place and the problem for all in a problem file, a JSON Lines file or a folder."""
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            is_skipped = file.name.startswith(".") or file.name.lower().endswith(SUITE_SUFFIX)
            if file.suffix.lower() in (".toml", ".jsonl") and not is_skipped:
                yield from load_all(file)
    elif path.suffix.lower() == ".jsonl":
        for number, line in enumerate(read_text(path).split("\n"), start=1):
            if line.strip():
                place = f"{path}:{number}"
                keys = parse_keys(_parse_json, "JSON", line, place)
                with at_line(path, number):
                    yield place, _problem_from_keys(keys, path.parent)
    else:
        yield str(path), load(path)


def load_json(path: Path) -> dict[str, Any]:
    """Returns the object in a JSON file."""
    return parse_keys(_parse_json, "JSON", read_text(path), str(path))


def load_answer(path: Path, max_bytes: int = MAX_FILE_BYTES) -> dict[str, Any]:
    """Returns the keys of the one result, or of the certificate, in a JSON file."""
    text = read_text(path, max_bytes)
    if len(re.findall(r"^\{.*\}$", text, re.MULTILINE)) > 1:
        raise InputError(f"{path} holds several answers; give one at a time")
    return parse_keys(_parse_json, "JSON", text, str(path))


def _parse_json(text: str) -> Any:
    """Returns the value of a JSON text. Raises ValueError if a key has two values."""

    def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        for key, value in pairs:
            if key in keys and keys[key] != value:
                raise ValueError(f"the key {key!r} is given twice")
            keys[key] = value
        return keys

    return json.loads(text, object_pairs_hook=without_duplicates)


def _problem_from_keys(keys: dict[str, Any], folder: Path) -> Problem:
    """Returns the problem that the keys state, with included files read from `folder`."""
    for key in FORMULA_KEYS:
        if key in keys:
            with under_key(key):
                keys[key] = with_files_read(keys[key], folder)
    if isinstance(keys.get("define"), Mapping):
        keys["define"] = definitions = dict(keys["define"])
        for name, value in definitions.items():
            try:
                definitions[name] = with_files_read(value, folder)
            except InputError as error:
                raise definition_error(name, error) from None
    return Problem.from_dict(keys)


def with_files_read(value: object, folder: Path) -> object:
    """Returns the value with each `{ file = "..." }` replaced by that file's formula."""
    if isinstance(value, list):
        if any(isinstance(item, list) for item in value):
            raise InputError('a list means "and" and holds no lists; write a clause as "a | b"')
        return [item if isinstance(item, str) else with_files_read(item, folder) for item in value]
    if not isinstance(value, Mapping) or "file" not in value:
        return value
    keys = dict(value)
    if not isinstance(name := keys.pop("file"), str):
        raise InputError('a table here must have the form { file = "rules.cnf" }')
    return read_formula(folder / name, **keys)


def read_formula(path: str | PathLike[str], /, **keys: Any) -> Formula:
    """Returns the formula in a file. The keys, such as a circuit's `output`, go to its reader."""
    path = Path(path)
    reader = reader_for(path)
    if "encoding" in keys and not reader.takes("encoding"):
        with text_encoding(keys.pop("encoding")):
            return read_formula(path, **keys)
    reader.check(path, keys)
    ledger().add_input(path)
    return loaded(reader.read(path, **keys), path)


def reader_for(path: Path) -> Reader:
    """Returns the installed reader for a file's type. Raises InputError if there is none."""
    reader = installed().reader_of(path)
    if reader is None:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file in it")
        suffixes = ", ".join(sorted(installed().readers))
        kind = path.suffix or path.name
        raise InputError(f"unknown formula file type {kind!r}; choose from {suffixes}")
    return reader


def _refuse_keys_among_labels(problem: Problem) -> None:
    """Raises BadValueError for a key that was typed below [labels], where TOML makes it a label."""
    for key in FORMULA_KEYS:
        if key in problem.labels and key not in problem.atoms:
            raise BadValueError(f"{key!r} stands in [labels]; move that key above it", key)


def _line_of(key: str, text: str) -> str:
    """Returns ":LINE" for a key, or for `table.name`, and "" if the text does not have it."""
    start = None
    for name in key.split(".", 1):
        pattern = rf"""^[ \t]*\[?(define\.)?["']?{re.escape(name)}["']?[ \t]*[=\].]"""
        if match := re.compile(pattern, re.MULTILINE).search(text, start or 0):
            start = match.start()
    return ":" + str(text.count("\n", 0, start) + 1) if key and start is not None else ""
