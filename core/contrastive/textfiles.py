"""Reads and writes files, with errors that name the file.

Each path is recorded as an input or an output (in `ledger.py`), so that no input is overwritten.
"""

import logging
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from contrastive.errors import InputError
from contrastive.ledger import ledger

__all__ = [
    "at_line",
    "check_writable",
    "decoded",
    "file_errors",
    "load_toml",
    "printable",
    "read_bytes",
    "read_text",
    "replacing",
    "text_encoding",
    "write_file",
]

MAX_FILE_BYTES = 64 * 2**20
"""The default limit on the size of a file that is read."""
_PIECE_BYTES = 2**20
"""How much is read at a time."""
_encoding = ContextVar[str | None]("encoding", default=None)
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Returns a text with its control characters spelt out, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(text))


@contextmanager
def file_errors(action: str, path: Path) -> Iterator[None]:
    """Turns an OSError in the block into an InputError, "cannot ACTION PATH: cause".

    If the action is "read", the path is noted as an input, which no output may then overwrite.
    """
    try:
        if action == "read":
            ledger().add_input(path)
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot {action} {path}: {error.strerror or error}") from None


@contextmanager
def at_line(path: Path, line: object) -> Iterator[None]:
    """Puts `PATH:LINE:` before the message of an InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}:{line}: {error}") from None


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Returns a file's content. Raises InputError if it cannot be read or is over `max_bytes`."""
    content = bytearray()
    with file_errors("read", path), path.open("rb") as file:
        # In pieces, because `read(n)` reserves n bytes, and a pipe does not tell its size.
        while piece := file.read(_PIECE_BYTES):
            content += piece
            if len(content) > max_bytes:
                raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MiB")
    return bytes(content)


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Returns a file's text as `decoded` gives it. Raises InputError if it is no text."""
    return text_of(read_bytes(path, max_bytes), path)


def text_of(content: bytes, path: Path) -> str:
    """Returns what `read_text` does, for a file that has been read."""
    text = decoded(content, path)
    if text is None or "\0" in text:
        raise InputError(
            f"{path}: this is not text in {_encoding.get() or 'a known encoding'}; "
            "save it as UTF-8, or name its encoding with --encoding"
        )
    return text


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Makes the block read text in this encoding. None stands for Unicode, or else Windows-1252."""
    try:
        b" ".decode(name or "utf-8", "ignore")
    except (LookupError, TypeError):
        raise InputError(f"unknown encoding {name!r}; give one such as cp1250") from None
    token = _encoding.set(name)
    try:
        yield
    finally:
        _encoding.reset(token)


def decoded(content: bytes, name: object = "the file") -> str | None:
    """Returns a file's text with Unix line ends, or None if it is not in the `text_encoding`.

    `name` stands for the file in the note that it is read as Windows-1252.
    """
    try:
        encoding = _encoding.get()
        text = content.decode(encoding) if encoding else _unicode_or_western(content, name)
    except UnicodeError:
        return None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _unicode_or_western(content: bytes, name: object) -> str:
    """Returns the text in UTF-8, -16 or -32, or else in Windows-1252, or raises UnicodeError."""
    from charset_normalizer import from_bytes

    # Our files are no prose. With next to no sample to judge, only the bytes' validity decides.
    best = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise UnicodeError
    if best.encoding == "cp1252" and b"\0" not in content:
        logging.getLogger("contrastive").warning(
            "note: %s is not Unicode, so it is read as Windows-1252; --encoding names another",
            printable(name),
        )
    return str(best)


def check_writable(path: Path, purpose: str = "a backend's option") -> None:
    """Raises InputError for a path that cannot be written. Call it before the work is done.

    That includes an input, and a file that the command writes for another `purpose`.
    """
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    ledger().add_output(path, purpose)


def write_file(path: Path, content: str | bytes) -> None:
    """Writes a whole file through `replacing`. Text is written in UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a file that replaces `path` after the block. A failure leaves the old one intact."""
    with file_errors("write", path):
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                if target.exists():  # What replaces a private file is private from the start.
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def load_toml(path: Path) -> dict[str, Any]:
    """Returns the keys of a TOML file, or raises InputError."""
    return parse_keys(tomllib.loads, "TOML", read_text(path), str(path))


def parse_keys(loads: Callable[[str], Any], form: str, text: str, place: str) -> dict[str, Any]:
    """Returns the top-level table that `loads` parses from a text.

    Raises InputError otherwise, which names the format (`form`, such as JSON) and the `place`.
    """
    try:
        keys = loads(text)
    except ValueError as error:
        raise InputError(f"{place}: broken {form}: {error}") from None
    except RecursionError:
        raise InputError(f"{place}: its {form} lists are nested too deeply") from None
    if not isinstance(keys, dict):
        raise InputError(f"{place}: expected a {form} object")
    return keys
