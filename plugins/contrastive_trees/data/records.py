"""From a table file to its header and rows, all still text."""

import csv
import gzip
import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.textfiles import decoded, read_bytes
from contrastive_trees.data.features import plain_name, tidy
from contrastive_trees.data.stored import MAX_TABLE_BYTES, check_size, damage_errors

OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_log = logging.getLogger("contrastive")
_DELIMITERS = ",;\t|"
_HEAD_ROWS = 50
_SIGNATURE_LENGTH = 16
"""A workbook or another binary file has a NUL this early."""


class Records(NamedTuple):
    names: list[str]
    """A column with no name, such as the row labels, has ""."""
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    """Where each row ends."""
    delimiter: str | None = None
    """None if the file is not text."""
    dtypes: Mapping[str, Any] = {}
    """Those that the file states, and that decide how a model rounds."""


def read_records(path: Path, needed: set[str] | None, sheet: str | None = None) -> Records:
    """`needed` has the plain names of the columns that matter, if not all do."""
    is_folder, suffix = path.is_dir(), path.suffix.lower()
    content = b"" if is_folder else _unpacked(path, read_bytes(path, MAX_TABLE_BYTES))
    if content.startswith(b"\xd0\xcf\x11\xe0") or (suffix in OTHER_WORKBOOKS and _is_zip(content)):
        raise InputError(
            f"{path}: {', '.join(OTHER_WORKBOOKS)} and workbooks with a password cannot be read; "
            "save it as .xlsx with no password, or as CSV"
        )
    if _is_zip(content):
        from contrastive_trees.data.workbooks import sheet_rows  # Only now: it is slow to import.

        rows = sheet_rows(path, content, sheet, least_width=1 if needed and len(needed) == 1 else 2)
        gaps = [after - 1 for before, after in pairwise(rows) if after > before + 1]
        return _below_header(path, list(rows), list(rows.values()), gaps, needed)
    if sheet is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {path} is none")
    if is_folder or suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        return _from_parquet(path, content)
    return _from_text(path, _text(path, content), needed)


def _unpacked(path: Path, content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    with damage_errors(path, "a gzip file"), gzip.open(io.BytesIO(content)) as file:
        unpacked = io.BytesIO()
        while piece := file.read(2**20):
            unpacked.write(piece)
            check_size(path, size=unpacked.tell())
    return unpacked.getvalue()


def _is_zip(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def _from_parquet(path: Path, content: bytes) -> Records:
    from contrastive_trees.data import parquet  # Only now: it is slow to import.

    is_folder = path.is_dir()
    columns = parquet.folder_columns(path) if is_folder else parquet.parquet_columns(path, content)
    names = [tidy(name) for name, _, _ in columns]
    for name in (name for name, count in Counter(names).items() if name and count > 1):
        raise InputError(f"{path}: there are two columns named {name!r}")
    if not (rows := list(zip(*(cells for _, cells, _ in columns), strict=True))):
        raise InputError(f"{path}: expected at least one row")
    dtypes = {tidy(name): dtype for name, _, dtype in columns if dtype}
    return Records(names, rows, range(len(rows)), dtypes=dtypes)


def _from_text(path: Path, text: str, needed: set[str] | None) -> Records:
    declared = re.match(r"sep=(.)\n", text)  # Excel's own note.
    text = "\n" + text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda sign: _fit(text, sign))
    return _below_header(path, *_split(path, text, delimiter), needed)._replace(delimiter=delimiter)


def _below_header(
    path: Path,
    lines: list[int],
    records: list[list[str]],
    empty_lines: list[int],
    needed: set[str] | None,
) -> Records:
    start = _title_length(records, needed)
    if len(records) < start + 2:
        raise InputError(f"{path}: expected a header and at least one row")
    names = _header(path, lines[start:], records[start:], needed)
    if start:
        _log.warning("note: %s:%d: this is the header; the title is skipped", path, lines[start])
    for line in empty_lines:
        if line > lines[start]:
            _log.warning("warning: %s:%d: this empty row is not counted", path, line)
    return Records(names, records[start + 1 :], lines[start + 1 :])


def _text(path: Path, content: bytes) -> str:
    if (text := decoded(content)) is None or "\0" in text[:_SIGNATURE_LENGTH]:
        raise InputError(f"{path}: this is not text, Excel or Parquet; save it as CSV in UTF-8")
    return text


def _fit(text: str, delimiter: str) -> tuple[int, bool, int]:
    """How many rows split into the commonest number of fields, if that is more than one."""
    widths: Counter[int] = Counter()
    reader = csv.reader(io.StringIO(text[: 2**20]), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        widths.update(map(len, islice(filter(None, reader), _HEAD_ROWS)))
    # Of equal fits the comma is the least likely, because numbers and names hold it too.
    fits = [(count, delimiter != ",", width) for width, count in widths.items() if width > 1]
    return max(fits, default=(0, False, 0))


def _split(path: Path, text: str, delimiter: str) -> tuple[list[int], list[list[str]], list[int]]:
    """The records with their lines, and the lines of empty rows that pandas would count."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    lines, records, empty_lines, empty = [], [], [], 0
    try:
        for record in reader:
            if any(cells := list(map(tidy, record))):
                empty_lines += [empty] if empty else []
                empty = 0
                lines.append(reader.line_num)
                records.append(cells)
            elif len(cells) > 1:
                empty = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: broken CSV: {error}") from None
    return lines, records, empty_lines


def _width(records: list[list[str]]) -> int:
    widths = Counter(len(record) for record in records if len(record) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _title_length(records: list[list[str]], needed: set[str] | None) -> int:
    """How many records stand above the header. None do, unless the header is unmistakable."""
    head = records[:_HEAD_ROWS]
    for start, record in enumerate(head):
        if _has_all(record, needed):
            return start
    width = _width(records)
    filled = sum(any(any(row[place : place + 1]) for row in records) for place in range(width))
    for start, record in enumerate(head):
        if len(record) == width and not _has_nameless(records[start:]):
            return start if start and not _could_be_a_row(record, records[start + 1 :]) else 0
        if sum(map(bool, record)) > max(filled / 2, min(filled - 1, 2)):
            break
    return 0


def folded_name(name: str) -> str:
    return plain_name(name).casefold()


def _has_all(names: list[str], needed: set[str] | None) -> bool:
    return bool(needed and set(map(folded_name, needed)) <= set(map(folded_name, names)))


def _has_nameless(records: list[list[str]]) -> bool:
    """Whether the first record leaves a column unnamed that is neither row labels nor empty."""
    unnamed = [place for place, name in enumerate(records[0]) if place and not name]
    return any(any(record[place : place + 1]) for place in unnamed for record in records)


def _could_be_a_row(record: list[str], rows: list[list[str]]) -> bool:
    def alike(place: int, is_like: Callable[[str], bool]) -> bool:
        return any(is_like(row[place]) for row in rows if place < len(row))

    return any(
        alike(place, _is_number if _is_number(cell) else cell.__eq__)
        for place, cell in enumerate(record)
        if cell and not _counts_columns(record)
    )


def _is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text.replace(",", ".")))


def _counts_columns(names: list[str]) -> bool:
    """Whether its numbers are 0, 1, 2, as pandas names the columns of an array."""
    numbers = list(filter(_is_number, names))
    return len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))


def _header(
    path: Path, lines: list[int], records: list[list[str]], needed: set[str] | None
) -> list[str]:
    names, place, width = records[0], f"{path}:{lines[0]}", _width(records)
    is_known = _has_all(names, needed)
    if len(names) != width or (not is_known and _has_nameless(records)):
        raise InputError(
            f"{place}: the header names {sum(map(bool, names))} columns, but rows have {width}; "
            "name every column, and remove what stands above the header"
        )
    if width < 2 and not is_known:
        raise InputError(f"{place}: found one column; separate them by commas, semicolons or tabs")
    for line, record in zip(lines, records, strict=True):
        if len(record) != width:
            raise InputError(f"{path}:{line}: {len(record)} fields, but the header has {width}")
        if record == names and line != lines[0]:
            raise InputError(f"{path}:{line}: the header is repeated here; remove this line")
    if not is_known and sum(map(_is_number, names)) > width / 2 and not _counts_columns(names):
        raise InputError(f"{place}: these are values; the first line must name the columns")
    distinct: list[str] = []
    taken, seen = set(names), Counter[str]()
    folded = set(map(folded_name, needed or ()))
    for name in names:
        if name and seen[name] and (needed is None or folded_name(name) in folded):
            raise InputError(f"{place}: there are two columns named {name!r}")
        while name and seen[name] and f"{name}.{seen[name]}" in taken:
            seen[name] += 1
        distinct.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return distinct
