"""What a model knows of its columns, which decides how the cells of a file are read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from contrastive_trees.values import Blank


@dataclass(frozen=True)
class Expected:
    """One of a model's columns."""

    name: str | None = None
    """None if the model takes its columns by position."""
    is_used: bool = True
    categories: Callable[[Collection[Any]], Sequence[Any]] | None = None
    """Gives those that it knows, or those that these cells may stand for. None for numbers."""
    blanks: tuple[Blank, ...] = ()
    """The sorts of missing value that it knows."""
    is_always_text: bool = False
    """Whether it takes any text and no missing value, so that NA is a category."""
    is_settled: bool = True
    """False if it takes numbers and words alike, so that the cells are read by their look."""
