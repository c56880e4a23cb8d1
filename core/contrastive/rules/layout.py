"""The roles of a table's columns."""

from typing import NamedTuple


class Layout(NamedTuple):
    """The roles that a reader inferred for the columns of a table that does not mark them."""

    inputs: tuple[str, ...]
    outcomes: tuple[str, ...]
    ignored: tuple[str, ...]
