"""The categorical variables of optbinning's `BinningProcess`, read from its fitted bins.

Probing cannot find them all. A category may get the same weight of evidence as an unknown one, and
the process hands its special codes to every variable, even to one that never holds them.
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
    process = step.process if isinstance(step, BinningProcess) else step
    library = type(process).__module__.partition(".")[0]
    if library != "optbinning" or type(process).__name__ != "BinningProcess":
        return {}
    variables = {}
    for position in process.get_support(indices=True).tolist():
        binning = process.get_binned_variable(process.variable_names[position])
        if getattr(binning, "dtype", None) != "categorical":
            continue
        special_codes = _listed_codes(binning.special_codes)
        binned = [native(category) for group in binning.splits for category in group]
        categories = [category for category in binned if category not in special_codes]
        variables[position] = CategoricalVariable(categories, special_codes)
    return variables


def _listed_codes(special_codes: Any) -> list[Any]:
    """Flattens optbinning's option: None, a list, or a dict of single codes and lists of them."""
    if special_codes is None:
        return []
    groups = special_codes.values() if isinstance(special_codes, dict) else [special_codes]
    return [native(code) for group in groups for code in np.ravel(np.array(group, dtype=object))]
