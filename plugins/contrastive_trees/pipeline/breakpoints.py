"""The values at which a pipeline step stops being monotone, or stops taking numbers.

A step that sorts numbers into bins, looks for a marker of missing values such as -999, or has a
domain gives each value of a column a *level*, which rises with the value. While the level stays the
same, the step's outputs only rise or only fall. The functions here compute the levels for each kind
of step, and `translation/probing.py` bisects for the user's values at which they change.

An input's *place* is its position among the columns that the step takes.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn import config_context
from sklearn.utils import _safe_indexing

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import undisturbed

Route = tuple[Any, ...]
"""What leads from the user's table to a step's input: earlier steps, and lists of columns."""
LevelsOf = Callable[[Array, int], Array]
"""Takes the values of one of a step's inputs, and that input's place. Returns their levels."""
_FAR = 1e30
"""An output beyond this counts as an overflow."""


@dataclass(frozen=True)
class Breakpoints:
    """The levels of one pipeline step. Each `Sequence` field has an entry per input."""

    route: Route
    """What leads from the user's table to the step."""
    levels: LevelsOf
    """The function that gives the levels of an input's values."""
    columns: Sequence[int]
    """The user's column that the input comes from."""
    counts: Sequence[int]
    """How many levels the input has."""
    refused: Sequence[Sequence[int]]
    """The levels that the step does not take."""
    undefined: Sequence[Sequence[int]]
    """The levels that the step turns into NaN or infinity, which the model may take."""
    only_if_sparse: bool = False
    """Whether the levels hold only for a sparse table. All values of a dense one have level 1."""

    def levels_in(self, table: Any) -> Callable[[int], Array]:
        """Returns a function from the place of an input to its levels in the user's rows."""
        with undisturbed(), config_context(assume_finite=True):
            inputs = follow(self.route, table)
        if self.only_if_sparse and not sparse.issparse(inputs):
            return lambda place: np.ones(inputs.shape[0])
        return lambda place: self.levels(_column(inputs, place), place)


def follow(route: Route, table: Any) -> Any:
    """Returns the user's rows as the step at the end of the route gets them."""
    for part in route:
        if isinstance(part, list):
            table = _safe_indexing(table, part, axis=1)
        else:
            table = part.transform(table)
    return table


def around(marker: float, values: Array, place: int) -> Array:
    """Returns 0 for values below the marker, 1 at it, and 2 above it."""
    return np.asarray(np.add(values >= marker, values > marker, dtype=int))


def at_least(bound: float, values: Array, place: int) -> Array:
    """Returns 0 for values below the bound, and 1 for the others."""
    return values >= bound


def between(edges: Sequence[Array], values: Array, place: int) -> Array:
    """Returns the bin of each value. `edges` has, by input, the top of each bin but the last."""
    return np.searchsorted(edges[place], values.astype(float))


def at_narrow_floats(edges: Sequence[Array], values: Array, place: int) -> Array:
    """Returns levels in which the float32 nearest to each edge stands alone.

    A step may compare float32 with an edge in either precision. Other dtypes have one level.
    """
    if values.dtype != np.float32:
        return np.zeros(len(values))
    narrow_edges = edges[place].astype(np.float32)
    return np.searchsorted(narrow_edges, values) + np.searchsorted(narrow_edges, values, "right")


def without_overflow(
    safe_range: Callable[[int, Any], tuple[float, float]], values: Array, place: int
) -> Array:
    """Returns 1 for values that a step takes without integer overflow, 0 below them and 2 above."""
    low, high = safe_range(place, values.dtype) if values.dtype.kind in "iu" else (-np.inf, np.inf)
    return np.asarray(np.add(values >= low, values > high, dtype=int))


def above_least_integer(values: Array, place: int) -> Array:
    """Returns 0 for the least integer of the dtype, which is its own negative, and else 1."""
    return values > (np.iinfo(values.dtype).min if values.dtype.kind in "iu" else -np.inf)


def within_box_cox(step: Any, values: Array, place: int) -> Array:
    """Returns 1 for positive values, unless they are so near 0 that a negative power overflows."""
    values = values.astype(float)
    return np.asarray((values > 0) & (special.boxcox(values, step.lambdas_[place]) > -_FAR))


def as_ordinal(discretizer: Any) -> Any:
    """Returns a copy of a `KBinsDiscretizer` whose outputs are the numbers of the bins."""
    ordinal = copy(discretizer)
    ordinal.encode = "ordinal"
    ordinal._sklearn_output_config = {"transform": "default"}
    return ordinal


def as_given(values: Array, place: int) -> Array:
    """Returns the values themselves, for a route that ends in a step that gives the levels."""
    return values


def _column(table: Any, place: int) -> Array:
    """Returns one column of a frame, an array or a sparse matrix as a flat array."""
    values = _safe_indexing(table, [place], axis=1)
    return np.ravel(values.toarray() if sparse.issparse(values) else np.asarray(values))


class Function(NamedTuple):
    """What is known of a monotone function in a `FunctionTransformer`, which saves probing it.

    The defaults describe one that takes any number.
    """

    domain: LevelsOf | None = None
    """Levels of which the last is the function's domain. The others give NaN or infinity."""
    domain_levels: int = 3
    """How many levels `domain` gives."""
    turns: LevelsOf | None = None
    """Two levels, if the function is monotone only within each."""
    keywords: tuple[str, ...] = ()
    """The keyword arguments that may be given a number."""
    fills_blanks: bool = False
    """Whether it turns a missing value into a number."""


_EVERYWHERE = (np.arcsinh, np.arctan, np.cbrt, np.exp, np.exp2, np.expm1, np.sinh, np.tanh)
"""The smooth functions that rise over all numbers."""
_STAIRS = (np.ceil, np.floor, np.rint, np.sign, np.trunc)
"""The functions that rise in steps."""
_KNOWN: dict[Any, Function] = {
    **dict.fromkeys((*_EVERYWHERE, *_STAIRS, special.expit, special.expm1), Function()),
    **dict.fromkeys((np.log, np.log2, np.log10), Function(partial(around, 0))),
    **dict.fromkeys((np.log1p, special.log1p), Function(partial(around, -1))),
    **dict.fromkeys((np.round, np.around), Function(keywords=("decimals",))),
    np.sqrt: Function(partial(at_least, 0), domain_levels=2),
    np.negative: Function(turns=above_least_integer),
    np.clip: Function(keywords=("a_min", "a_max", "min", "max")),
    np.nan_to_num: Function(keywords=("nan",), fills_blanks=True),
}


def function_of(step: Any) -> Function | None:
    """Returns what is known of a `FunctionTransformer`'s function, or None if it needs probing."""
    function, keywords = step.func, step.kw_args or {}
    if type(function) is partial and not function.args:
        function, keywords = step.func.func, step.func.keywords | keywords
    # The user's function need not be hashable, so it is looked up by identity.
    entry = next((entry for key, entry in _KNOWN.items() if key is function), None)
    has_plain_keywords = entry and all(
        name in entry.keywords and isinstance(value, Real | None)
        for name, value in keywords.items()
    )
    return entry if has_plain_keywords else None
