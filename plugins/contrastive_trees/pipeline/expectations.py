"""What a model knows of its columns, which decides how the cells of a file are read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from contrastive_trees.values import Blank


@dataclass(frozen=True)
class Expected:
    """What a model expects of one column. The reader of a table parses its cells to match."""

    name: str | None = None
    """None if the model takes its columns by position."""
    is_used: bool = True
    """Whether a step of the pipeline, or the model itself, looks at the column."""
    categories: Callable[[Collection[Any]], Sequence[Any]] | None = None
    """Takes the column's cells and returns the model's categories. None for a column of numbers.

    A model that keeps only hashes returns those that the cells may stand for.
    """
    blanks: tuple[Blank, ...] = ()
    """The kinds of missing value, such as NaN or None, that the model was fitted on."""
    is_always_text: bool = False
    """Whether the model takes any text and no missing value, so that NA is a category."""
    is_settled: bool = True
    """False if the model takes numbers and text alike, so that the cells decide the type."""
