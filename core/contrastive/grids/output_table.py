"""A table of answers, as the writers of CSV, Parquet and Excel take it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Basis = Mapping[str, Iterable[tuple[str, str]]]
"""The provenance in a report or workbook, by heading: `{"Model": [("File", "model.json")]}`."""


class OutputTable(NamedTuple):
    """Typed columns and their rows, with what a workbook needs to show them."""

    types: Mapping[str, type]
    """Each column's type, in the order of the columns: bool, int, float or str."""
    rows: Iterable[Sequence[Any]]
    """The cells, with None for an empty one. They are read once, a few rows at a time."""
    main: Collection[str]
    """The columns that a reader needs at first. A workbook folds the others away."""
    widths: Mapping[str, int]
    """For the columns that hold long texts, their widths in a workbook."""
    basis: Callable[[], Basis]
    """Returns a workbook's last sheet. It is called after the last row."""
    blanked: Collection[str] = ()
    """The columns that a workbook leaves empty."""
    parquet_metadata: Callable[[Any], Mapping[bytes, bytes]] | None = None
    """Returns the metadata of a Parquet file, given its Arrow schema."""
