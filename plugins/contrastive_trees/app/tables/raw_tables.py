"""Reads a table of data in CSV, Excel or Parquet as its column names and columns.

No cell is interpreted yet. `contrastive.grids` splits CSV and Excel, and `headers` finds the names.
"""

import gzip
import io
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.grids import (
    Grid,
    SizeLimits,
    damage_errors,
    filled_rows,
    read_csv_grid,
    refuse_sheet,
    workbook_grid,
)
from contrastive.textfiles import decoded, read_bytes
from contrastive_trees.app.tables.headers import column_names, title_length
from contrastive_trees.spelling import tidy

LIMITS = SizeLimits(max_bytes=2**30, max_cells=100_000_000)
"""The size beyond which a table's file is refused."""

_log = logging.getLogger("contrastive")
_GZIP_SIGNATURE = b"\x1f\x8b"
_SIGNATURE_LENGTH = 16
"""A workbook or another binary file has a NUL this early."""


class RawTable(NamedTuple):
    """The columns of a file, below its header."""

    names: list[str]
    """A column with no name, such as the row labels, has ""."""
    columns: Sequence[Any]
    """Each is a list of texts as they stand in the file or, from Parquet, a typed Series."""
    lines: Sequence[int]
    """The line on which each row starts, for messages."""
    delimiter: str | None = None
    """None if the file is not text."""
    digest: str = ""
    """The SHA-256 of the bytes that were read."""


def read_raw_table(path: Path, needed: set[str] | None, sheet: str | None = None) -> RawTable:
    """Reads a file, which may be packed with gzip, or a folder of Parquet files.

    `needed` helps to tell the header from a title above it. It has the names of the columns that a
    model uses, as `spelling.plain_name` normalises them, or is None if all columns matter.
    """
    if not path.is_dir():
        content = read_bytes(path, LIMITS.max_bytes)
        table = _from_file(path, _unpacked(path, content), needed, sheet)
        return table._replace(digest=sha256(content).hexdigest())
    from contrastive_trees.app.tables.parquet import read_parts  # Importing pyarrow takes a while.

    refuse_sheet(path, sheet)
    parts = read_parts(path, LIMITS)
    digest = sha256()
    for part, content in parts.items():
        digest.update(os.fsencode(part.relative_to(path)) + sha256(content).digest())
    return _from_parquet(path, parts)._replace(digest=digest.hexdigest())


def _unpacked(path: Path, content: bytes) -> bytes:
    """Returns what a gzip file holds, and any other content as it is."""
    if not content.startswith(_GZIP_SIGNATURE):
        return content
    with damage_errors(path, "a gzip file"), gzip.open(io.BytesIO(content)) as file:
        unpacked = io.BytesIO()
        while piece := file.read(2**20):
            unpacked.write(piece)
            LIMITS.check(path, unpacked_bytes=unpacked.tell())
    return unpacked.getvalue()


def _from_file(path: Path, content: bytes, needed: set[str] | None, sheet: str | None) -> RawTable:
    """Reads a file in the format that its first bytes, or else its suffix, show."""
    suffix = path.suffix.lower()
    least_width = 1 if needed and len(needed) == 1 else 2
    grid = workbook_grid(path, content, LIMITS, sheet, least_width)
    if grid is not None:
        return _from_grid(grid, needed)
    if suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        return _from_parquet(path, {path: content})
    text = decoded(content, path)
    if text is None or "\0" in text[:_SIGNATURE_LENGTH]:
        raise InputError(
            f"{path}: this is not Excel, Parquet or text in the expected encoding; "
            "save it as CSV in UTF-8, or name its encoding with --encoding"
        )
    return _from_grid(read_csv_grid(path, text, delimiters=",;\t|"), needed)


def _from_parquet(path: Path, parts: Mapping[Path, bytes]) -> RawTable:
    from contrastive_trees.app.tables.parquet import parquet_columns  # As above.

    columns = parquet_columns(path, parts, LIMITS)
    names = [tidy(column.name) for column in columns]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{path}: there are two columns named {name!r}")
    row_count = len(columns[0].cells) if columns else 0
    if not row_count:
        raise InputError(f"{path}: expected at least one row")
    return RawTable(names, [column.cells for column in columns], range(row_count))


def _from_grid(grid: Grid, needed: set[str] | None) -> RawTable:
    """Returns the columns below the header. A title and empty rows are skipped, with a note."""
    rows = filled_rows(grid)
    lines = list(rows)
    texts = list(rows.values())
    header = title_length(texts, needed)
    if len(rows) < header + 2:
        raise InputError(f"{grid.path}: expected a header and at least one row")
    names = column_names(grid.path, lines[header:], texts[header:], needed)
    if header:
        note = "note: %s:%d: this is the header; the title is skipped"
        _log.warning(note, grid.path, lines[header])
    _warn_of_empty_rows(grid, lines[header:])
    columns = [list(column) for column in zip(*texts[header + 1 :], strict=True)]
    return RawTable(names, columns, lines[header + 1 :], grid.delimiter)


def _warn_of_empty_rows(grid: Grid, filled_lines: list[int]) -> None:
    """Warns of each gap in which pandas would count a row, since row numbers then differ."""
    for above, below in pairwise(filled_lines):
        if below == above + 1:
            continue
        # pandas skips a blank line of CSV too, but not a line of delimiters.
        least_cells = 2 if grid.delimiter else 1
        gap = range(above + 1, below)
        counted = [line for line in gap if len(grid.rows.get(line, ())) >= least_cells]
        if counted:
            _log.warning("warning: %s:%d: this empty row is not counted", grid.path, counted[-1])
