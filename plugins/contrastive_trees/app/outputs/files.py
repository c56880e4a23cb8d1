"""Writes the answers for many rows as CSV, TSV, Parquet or Excel.

Each answer comes as a *record*, which is its JSON form. `columns` flattens those into cells.
"""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, BinaryIO

from contrastive.grids.output import Basis, OutputTable, table_writer
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import FIXED_COLUMNS, Columns

Writer = Callable[[BinaryIO, Iterable[Record]], None]
"""Writes records to an open file. It goes through them twice: first to find the columns."""

_WIDTHS = {
    "outcome": 48, "changes": 60, "bare_changes": 60, "factors": 40, "because": 60, "instead": 40,
    "cause": 40, "assumptions": 60, "checked_by": 28,
}  # fmt: skip
_SIZE_COLUMNS = ("size", "shared_size", "lower_bound")
"""Left empty for a change: they count conditions on the whole row, and would read as its size."""


def writer_for(path: Path, features: Collection[Any], basis: Callable[[], Basis]) -> Writer | None:
    """Returns the writer for a file's suffix, or None for JSON Lines, which needs no columns.

    `features` are the names of the model's inputs. A workbook calls `basis` for its last sheet,
    which lists the model, the data, the question and the assumptions.
    """
    write_table = table_writer(path, len(FIXED_COLUMNS) + 2 * len(features))
    if write_table is None:
        return None

    def write(file: BinaryIO, records: Iterable[Record]) -> None:
        columns = Columns(records, features)
        table = OutputTable(
            columns.types,
            columns.rows(records),
            columns.main,
            _WIDTHS,
            basis,
            blanked=_SIZE_COLUMNS if columns.has_differences else (),
            parquet_metadata=columns.pandas_metadata,
        )
        write_table(file, table)

    return write
