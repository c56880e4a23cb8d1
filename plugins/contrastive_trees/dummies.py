"""Finds the groups of columns that `pd.get_dummies` made from one feature."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from contrastive_trees.features import NO_DUMMY, Feature
from contrastive_trees.models.family import Array

_FLAG_PREFIXES = {"is", "has", "had", "was", "can", "did", "flag"}
_TELLING_OVERLAPS = 3
"""Independent columns that should meet in this many rows seldom meet in none."""
_MISSING = "nan"
"""The category of `dummy_na=True`."""


def dummy_groups(data: pd.DataFrame, candidates: Sequence[int]) -> Iterator[Feature]:
    """Columns of 0 and 1 that share a prefix up to "_", of which no row has two set."""
    names = [str(name) for name in data.columns]
    binary = (column for column in candidates if data.iloc[:, column].isin([0, 1]).all())
    free = {column: data.iloc[:, column].to_numpy(dtype=bool) for column in binary}
    while free:
        first = names[min(free)]
        prefixes = [first[: end + 1] for end, sign in enumerate(first) if sign == "_" and end]
        options = [
            _exclusive({c: ones for c, ones in free.items() if names[c].startswith(prefix)})
            for prefix in reversed(prefixes)
        ]
        group = max(options, key=lambda run: sum(free[c].sum() for c in run), default=[min(free)])
        words = zip(*(names[column].split("_")[:-1] for column in group), strict=False)
        name = "_".join(each[0] for each in takewhile(lambda w: len(set(w)) == 1, words))
        ones = np.array([free[column] for column in group])
        if len(group) > 1 and _is_one_feature(name, group, ones):
            categories = [names[column][len(name) + 1 :] for column in group]
            rest = [] if ones.any(axis=0).all() else [NO_DUMMY]
            marker = _MISSING if _MISSING in categories else None
            yield Feature(name, tuple(group), (*categories, *rest), marker=marker)
        else:
            group = group[:1]
        for column in group:
            del free[column]


def _exclusive(columns: dict[int, Array]) -> list[int]:
    """The columns up to the first that is set together with an earlier one."""
    run, seen = [], np.zeros(1, dtype=bool)
    for column, ones in columns.items():
        if (seen & ones).any():
            break
        run.append(column)
        seen = seen | ones
    return run


def _is_one_feature(name: str, group: list[int], ones: Array) -> bool:
    if ones.any(axis=0).all():
        return True
    # Rows with none set come from `drop_first` or missing values, but also from rare flags.
    counts = ones.sum(axis=1)
    if name.lower() in _FLAG_PREFIXES or np.count_nonzero(counts) < 2:
        return False
    overlaps = (counts.sum() ** 2 - (counts**2).sum()) / 2 / ones.shape[1]
    return bool(overlaps >= _TELLING_OVERLAPS or group[-1] - group[0] + 1 == len(group))
