"""From a table file to its header and its columns, with no cell interpreted."""

import csv
import gzip
import io
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.textfiles import decoded, read_bytes
from contrastive_trees.app.tables.stored import MAX_TABLE_BYTES, check_size, damage_errors
from contrastive_trees.spelling import NUMBER, folded_name, tidy

OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")

_log = logging.getLogger("contrastive")
_DELIMITERS = ",;\t|"
_PADDED_QUOTE = re.compile(' +"')
_HEAD_ROWS = 50
_SIGNATURE_LENGTH = 16
"""A workbook or another binary file has a NUL this early."""


class Records(NamedTuple):
    names: list[str]
    """A column with no name, such as the row labels, has ""."""
    columns: Sequence[Any]
    """Each a list of texts as they stand in the file or, if it stores types, a Series."""
    lines: Sequence[int]
    """Where each row ends."""
    delimiter: str | None = None
    """None if the file is not text."""
    digest: str = ""
    """The SHA-256 of the bytes that were read."""


def read_records(path: Path, needed: set[str] | None, sheet: str | None = None) -> Records:
    """`needed` has the plain names of the columns that matter, if not all do."""
    if not path.is_dir():
        content = read_bytes(path, MAX_TABLE_BYTES)
        records = _from_file(path, _unpacked(path, content), needed, sheet)
        return records._replace(digest=sha256(content).hexdigest())
    from contrastive_trees.app.tables.parquet import parts_of  # Only now: it is slow to import.

    _refuse_sheet(path, sheet)
    parts, digest = parts_of(path), sha256()
    for part, content in parts.items():
        digest.update(os.fsencode(part.relative_to(path)) + sha256(content).digest())
    return _from_parquet(path, parts)._replace(digest=digest.hexdigest())


def _from_file(path: Path, content: bytes, needed: set[str] | None, sheet: str | None) -> Records:
    suffix = path.suffix.lower()
    if content.startswith(b"\xd0\xcf\x11\xe0") or (suffix in OTHER_WORKBOOKS and _is_zip(content)):
        raise InputError(
            f"{path}: {', '.join(OTHER_WORKBOOKS)} and workbooks with a password cannot be read; "
            "save it as .xlsx with no password, or as CSV"
        )
    if _is_zip(content):
        from contrastive_trees.app.tables.workbooks import (
            sheet_rows,  # Only now: it is slow to import.
        )

        rows = sheet_rows(path, content, sheet, least_width=1 if needed and len(needed) == 1 else 2)
        gaps = [after - 1 for before, after in pairwise(rows) if after > before + 1]
        return _below_header(path, list(rows), list(rows.values()), gaps, needed)
    _refuse_sheet(path, sheet)
    if suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        return _from_parquet(path, {path: content})
    return _from_text(path, _text(path, content), needed)


def _refuse_sheet(path: Path, sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {path} is none")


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


def _from_parquet(path: Path, parts: Mapping[Path, bytes]) -> Records:
    from contrastive_trees.app.tables.parquet import (
        parquet_columns,  # Only now: it is slow to import.
    )

    columns = parquet_columns(path, parts)
    names = [tidy(name) for name, _ in columns]
    for name in (name for name, count in Counter(names).items() if name and count > 1):
        raise InputError(f"{path}: there are two columns named {name!r}")
    if not columns or not (count := len(columns[0][1])):
        raise InputError(f"{path}: expected at least one row")
    return Records(names, [cells for _, cells in columns], range(count))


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
    raw, records = records, [list(map(tidy, record)) for record in records]
    start = _title_length(records, needed)
    if len(records) < start + 2:
        raise InputError(f"{path}: expected a header and at least one row")
    names = _header(path, lines[start:], records[start:], needed)
    if start:
        _log.warning("note: %s:%d: this is the header; the title is skipped", path, lines[start])
    for line in empty_lines:
        if line > lines[start]:
            _log.warning("warning: %s:%d: this empty row is not counted", path, line)
    return Records(names, list(map(list, zip(*raw[start + 1 :], strict=True))), lines[start + 1 :])


def _text(path: Path, content: bytes) -> str:
    if (text := decoded(content, path)) is None or "\0" in text[:_SIGNATURE_LENGTH]:
        raise InputError(
            f"{path}: this is not Excel, Parquet or text in the expected encoding; "
            "save it as CSV in UTF-8, or name its encoding with --encoding"
        )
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


def _split(
    path: Path, text: str, delimiter: str, is_padded: bool = False
) -> tuple[list[int], list[list[str]], list[int]]:
    """The records with their lines, and the lines of empty rows that pandas would count.

    A space after the delimiter is part of the value, unless quotes follow it somewhere.
    """
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    may_be_padded = not is_padded and ' "' in text
    file = io.StringIO(text)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    lines, records, empty_lines, empty = [], [], [], 0
    try:
        for record in reader:
            if may_be_padded and any(map(_PADDED_QUOTE.match, record)):
                return _split(path, text, delimiter, is_padded=True)
            if any(map(str.strip, record)):
                empty_lines += [empty] if empty else []
                empty = 0
                lines.append(reader.line_num)
                records.append(record)
            elif len(record) > 1:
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
