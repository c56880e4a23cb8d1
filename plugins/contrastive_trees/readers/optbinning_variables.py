"""The variables of optbinning's `BinningProcess`, read from its fitted bins.

Probing cannot tell what they are. A category may get the same weight of evidence as an unknown
one, and a number with a single bin looks like a list of its special codes. The process hands those
codes to every variable, even to one that never holds them.
"""

from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.readers.from_linear import BinningProcess
from contrastive_trees.values import native


class CategoricalVariable(NamedTuple):
    categories: list[Any]
    """Those that it was fitted on. No special code is among them."""
    special_codes: list[Any]


def categorical_variables(step: Any) -> dict[int, CategoricalVariable]:
    """Returns them by their position among the step's inputs. Any other step has none."""
    variables = {}
    for position, binning in _binnings(step).items():
        if getattr(binning, "dtype", None) != "categorical":
            continue
        special_codes = _listed_codes(binning.special_codes)
        binned = [native(category) for group in binning.splits for category in group]
        categories = [category for category in binned if category not in special_codes]
        variables[position] = CategoricalVariable(categories, special_codes)
    return variables


def numerical_variables(step: Any) -> set[int]:
    """Returns the positions of the inputs that the step bins as numbers, if it is optbinning's."""
    return _binnings(step).keys() - categorical_variables(step).keys()


def _binnings(step: Any) -> dict[int, Any]:
    """Returns the fitted binning of each variable that the process selects, by its position."""
    process = step.process if isinstance(step, BinningProcess) else step
    library = type(process).__module__.partition(".")[0]
    if library != "optbinning" or type(process).__name__ != "BinningProcess":
        return {}
    return {
        position: process.get_binned_variable(process.variable_names[position])
        for position in process.get_support(indices=True).tolist()
    }


def _listed_codes(special_codes: Any) -> list[Any]:
    """Flattens optbinning's option: None, a list, or a dict of single codes and lists of them."""
    if special_codes is None:
        return []
    groups = special_codes.values() if isinstance(special_codes, dict) else [special_codes]
    return [native(code) for group in groups for code in np.ravel(np.array(group, dtype=object))]
