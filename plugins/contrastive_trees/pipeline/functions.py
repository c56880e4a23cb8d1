"""The functions of a `FunctionTransformer` that are known to be monotone, and need no probing."""

from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from contrastive_trees.pipeline import breakpoints


class Function(NamedTuple):
    domain: breakpoints.LevelsOf | None = None
    """Its last level is inside the domain. Each of the others gives either NaN or infinity."""
    domain_levels: int = 3
    turns: breakpoints.LevelsOf | None = None
    keywords: tuple[str, ...] = ()
    """Those that may be given a number."""
    fills_blanks: bool = False


_EVERYWHERE = (np.arcsinh, np.arctan, np.cbrt, np.exp, np.exp2, np.expm1, np.sinh, np.tanh)
_STAIRS = (np.ceil, np.floor, np.rint, np.sign, np.trunc)
_KNOWN: dict[Any, Function] = {
    **dict.fromkeys((*_EVERYWHERE, *_STAIRS, special.expit, special.expm1), Function()),
    **dict.fromkeys((np.log, np.log2, np.log10), Function(partial(breakpoints.around, 0))),
    **dict.fromkeys((np.log1p, special.log1p), Function(partial(breakpoints.around, -1))),
    **dict.fromkeys((np.round, np.around), Function(keywords=("decimals",))),
    np.sqrt: Function(partial(breakpoints.at_least, 0), domain_levels=2),
    np.negative: Function(turns=breakpoints.above_least_integer),
    np.clip: Function(keywords=("a_min", "a_max", "min", "max")),
    np.nan_to_num: Function(keywords=("nan",), fills_blanks=True),
}


def function_of(step: Any) -> Function | None:
    function, keywords = step.func, step.kw_args or {}
    if type(function) is partial and not function.args:
        function, keywords = step.func.func, step.func.keywords | keywords
    known = next((each for key, each in _KNOWN.items() if key is function), None)
    is_plain = known and all(
        name in known.keywords and isinstance(value, Real | None)
        for name, value in keywords.items()
    )
    return known if is_plain else None
