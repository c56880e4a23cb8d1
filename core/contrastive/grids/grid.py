"""The `Grid` that CSV files and Excel sheets are read into, its cells, and its limits of size."""

import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal
from enum import Enum, auto
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from contrastive.errors import InputError

Place = tuple[int, int]
"""A cell's row and column in the file, both counted from 1."""


class StoredNumber(str):
    """The text of a value that a file stores as a number. Its point is always a decimal point."""

    __slots__ = ()


class Mark(Enum):
    """What a workbook says about a cell beyond its text."""

    FORMULA = auto()
    """The text is the formula's saved result."""
    UNCALCULATED = auto()
    """A formula with no saved result. The text is empty, or a placeholder such as 0."""
    ERROR = auto()
    """An error value, such as #N/A."""
    DATE = auto()
    STRUCK_THROUGH = auto()


class Merge(NamedTuple):
    """A range of merged cells. Only the one at its top left holds the value."""

    name: str
    """The range as a spreadsheet writes it, such as B3:C4."""
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Grid:
    """The cells of a CSV file or of one Excel sheet, as texts."""

    path: Path
    rows: Mapping[int, list[str]]
    """The rows in order, by the line on which each starts. Those of CSV may differ in length.

    Empty rows are included, but of several in succession a sheet gives only the last.
    """
    columns: Sequence[int]
    """The file's column for each position in a row. A sheet's empty columns are left out."""
    delimiter: str | None = None
    """The character between the cells of a CSV file. None for Excel."""
    marks: Mapping[Place, Mark] = field(default_factory=dict)
    """The mark of each cell of a sheet that is more than a plain value."""
    merges: Sequence[Merge] = ()
    """The ranges of merged cells in a sheet."""

    def merged_places(self, lines: Sequence[int]) -> dict[Place, Merge]:
        """Returns the merged range that covers each place on these lines, which must be sorted.

        Only these lines and the grid's columns are visited, so a huge range costs nothing.
        """
        covered = {}
        for merge in self.merges:
            rows = _between(lines, merge.top, merge.bottom)
            columns = _between(self.columns, merge.left, merge.right)
            for place in product(rows, columns):
                if place in covered:
                    raise InputError(f"{self.path}: the merged cells {merge.name} overlap others")
                covered[place] = merge
        return covered


def _between(ordered: Sequence[int], first: int, last: int) -> Sequence[int]:
    """Returns those of some sorted numbers that are from `first` to `last`, both included."""
    return ordered[bisect_left(ordered, first) : bisect_right(ordered, last)]


class SizeLimits(NamedTuple):
    """The most that a table may hold once it is unpacked. A small file can hold a huge one."""

    max_bytes: int
    max_cells: int

    def check(self, path: Path, *, unpacked_bytes: int = 0, cells: int = 0) -> None:
        """Raises InputError if either figure is over its limit."""
        if unpacked_bytes > self.max_bytes:
            mebibytes = self.max_bytes // 2**20
            raise InputError(f"{path} unpacks to more than the limit of {mebibytes} MiB")
        if cells > self.max_cells:
            raise InputError(f"{path} has more than the limit of {self.max_cells:,} cells")


def cell_address(row: int, column: int) -> str:
    """Returns a cell's name in a spreadsheet, such as B3."""
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def cell_text(value: Any) -> str:
    """Returns a stored value as a CSV file would have it. None and NaN give the empty text."""
    if value is None or value != value:
        return ""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return StoredNumber(value)
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return str(value.date())
    if isinstance(value, bytes):  # Hive and Impala store text so.
        return value.decode(errors="backslashreplace")
    return str(value)


@contextmanager
def damage_errors(path: Path, kind: str) -> Iterator[None]:
    """Turns what a library raises on a damaged file into an InputError that names the file.

    `kind` is such as "a Parquet file". The library's warnings, about styles and such, are dropped.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries raise whatever their parsers do.
        cause = str(error).strip().partition("\n")[0][:200]
        fix = "export it again, or save it as CSV"
        raise InputError(f"{path} is not {kind} that can be read ({cause}); {fix}") from None
