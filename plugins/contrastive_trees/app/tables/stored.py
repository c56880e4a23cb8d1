"""What workbooks and Parquet files have in common: stored types, and limits once unpacked."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from contrastive import InputError

MAX_TABLE_BYTES = 2**30
MAX_CELLS = 100_000_000


class StoredNumber(str):
    """The file holds this as a number, so its point is a decimal point whatever the text shows."""

    __slots__ = ()


class Unreadable(str):
    """A cell whose value the file does not hold. It is refused only if its column is used."""

    __slots__ = ("cause",)
    cause: str

    def __new__(cls, cause: str) -> "Unreadable":
        cell = super().__new__(cls, "")
        cell.cause = cause
        return cell


def cell_text(value: Any) -> str:
    """A stored value as a text file would have it."""
    if value is None or value != value:
        return ""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return StoredNumber(value)
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return str(value.date())
    if isinstance(value, bytes):  # Hive and Impala store text so.
        value = value.decode(errors="backslashreplace")
    return str(value)


def check_size(path: Path, *, size: int = 0, cells: int = 0) -> None:
    """A small packed file can hold a huge table."""
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_TABLE_BYTES // 2**20} MiB")
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells")


@contextmanager
def damage_errors(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries raise whatever their parsers do.
        cause = str(error).strip().partition("\n")[0][:200]
        fix = "export it again, or save it as CSV"
        raise InputError(f"{path} is not {kind} that can be read ({cause}); {fix}") from None
