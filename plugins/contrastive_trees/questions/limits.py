"""What may change, as the user states it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from contrastive import InputError
from contrastive_trees.values import native

Range = tuple[float | None, float | None]
"""The least and the greatest value. None is no bound."""
Ends = tuple[float, float]
ANYWHERE = (-math.inf, math.inf)


@dataclass(frozen=True)
class Limits:
    """All by the name of a column, or of a group of columns. They all hold together."""

    frozen: Collection[str] = ()
    rise_only: Collection[str] = ()
    fall_only: Collection[str] = ()
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """Where the value must end, even if that takes a change."""
    categories: Mapping[str, Collection[Any]] = field(default_factory=dict)
    only: Collection[str] | None = None
    """No other column changes."""
    move_by: Mapping[str, Range] = field(default_factory=dict)
    """What may be added to the row's value."""
    move_within: Mapping[str, Range] = field(default_factory=dict)
    """The value may stay, but if it moves it ends in this range."""
    rules: Collection[str] = ()
    """Formulas that the changed row meets, such as `housing = own -> age >= 25`."""

    def __bool__(self) -> bool:
        return self.only is not None or any(len(x) for x in vars(self).values() if x is not None)


def ends_of(what: str, ends: Range) -> Ends:
    try:
        if isinstance(ends, str):
            raise TypeError
        low, high = (
            far if end is None else _number(end) for end, far in zip(ends, ANYWHERE, strict=True)
        )
    except (TypeError, ValueError):
        raise InputError(f"{what} must be (low, high), not {ends!r}") from None
    if not low <= high or low == math.inf or high == -math.inf:
        raise InputError(f"{what} is empty: {low:g} is not at most {high:g}")
    return low, high


def _number(end: Any) -> float:
    """A float cannot hold every whole number, such as a time in nanoseconds."""
    return plain if isinstance(plain := native(end), int) else float(end)
