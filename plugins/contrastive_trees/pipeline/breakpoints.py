"""The places at which a step stops being monotone, or stops taking values.

A step that sorts numbers into bins, looks for a marker, or has a domain gives each value of a
column a *level*. While the level stays the same, the step's outputs only rise or only fall.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import config_context
from sklearn.utils import _safe_indexing

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import undisturbed

Route = tuple[Any, ...]
"""What leads from the user's table to a step's input: earlier steps, and lists of columns."""
LevelsOf = Callable[[Any], Callable[[int], Array]]
"""From a step's input to the levels in any of its columns. They rise with the values."""
_FAR = 1e30


@dataclass(frozen=True)
class Breakpoints:
    route: Route
    levels: LevelsOf
    columns: Sequence[int]
    """For each of the step's inputs, the user's column that it comes from."""
    counts: Sequence[int]
    """How many levels each has."""
    refused: Sequence[Sequence[int]]
    """For each, the levels that the step does not take."""
    undefined: Sequence[Sequence[int]]
    """For each, the levels that the step turns into NaN or infinity, which the model may take."""

    def levels_in(self, table: Any) -> Callable[[int], Array]:
        """Returns the levels of the user's rows, by the step's input."""
        with undisturbed(), config_context(assume_finite=True):
            return self.levels(follow(self.route, table))


def follow(route: Route, table: Any) -> Any:
    """Returns the user's rows as the step at the end of the route gets them."""
    for part in route:
        if isinstance(part, list):
            table = _safe_indexing(table, part, axis=1)
        else:
            table = part.transform(table)
    return table


def around(marker: float, table: Any) -> Callable[[int], Array]:
    """Below the marker, at it, and above it."""
    return lambda place: np.add(
        (values := _column(table, place)) >= marker, values > marker, dtype=int
    )


def around_omitted(table: Any) -> Callable[[int], Array]:
    """For a step that passes over the zeros of a sparse table. A dense one has level 1."""
    return around(0, table) if sparse.issparse(table) else lambda _: np.ones(table.shape[0])


def at_least(bound: float, table: Any) -> Callable[[int], Array]:
    return lambda place: _column(table, place) >= bound


def between(edges: Sequence[Array], table: Any) -> Callable[[int], Array]:
    """`edges` has for each column the greatest value of each level but the last."""
    return lambda place: np.searchsorted(edges[place], _column(table, place).astype(float))


def at_narrow_floats(edges: Sequence[Array], table: Any) -> Callable[[int], Array]:
    """A step may compare float32 with an edge in either precision, so that value stands alone."""

    def levels(place: int) -> Array:
        if (values := _column(table, place)).dtype != np.float32:
            return np.zeros(len(values))
        own = edges[place].astype(np.float32)
        return np.searchsorted(own, values) + np.searchsorted(own, values, "right")

    return levels


def unwrapped(
    range_of: Callable[[int, Any], tuple[float, float]], table: Any
) -> Callable[[int], Array]:
    """Below the integers that a step takes without overflow, among them, and above them."""

    def levels(place: int) -> Array:
        values = _column(table, place)
        low, high = (
            range_of(place, values.dtype) if values.dtype.kind in "iu" else (-np.inf, np.inf)
        )
        return np.add(values >= low, values > high, dtype=int)

    return levels


def above_least_integer(table: Any) -> Callable[[int], Array]:
    """The least integer of a type is its own negative."""

    def levels(place: int) -> Array:
        values = _column(table, place)
        return values > (np.iinfo(values.dtype).min if values.dtype.kind in "iu" else -np.inf)

    return levels


def within_box_cox(step: Any, table: Any) -> Callable[[int], Array]:
    """Positive, and not so near zero that a negative power overflows."""

    def levels(place: int) -> Array:
        values = _column(table, place).astype(float)
        return np.asarray((values > 0) & (special.boxcox(values, step.lambdas_[place]) > -_FAR))

    return levels


def bins(step: Any, table: Any) -> Callable[[int], Array]:
    ordinal = copy(step)
    ordinal.encode, ordinal._sklearn_output_config = "ordinal", {"transform": "default"}
    return outputs(ordinal, table)


def outputs(step: Any, table: Any) -> Callable[[int], Array]:
    made = step.transform(table)
    return lambda place: _column(made, place)


def _column(table: Any, place: int) -> Array:
    values = _safe_indexing(table, [place], axis=1)
    return np.ravel(values.toarray() if sparse.issparse(values) else np.asarray(values))
