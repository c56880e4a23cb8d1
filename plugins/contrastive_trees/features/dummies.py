"""Finds the groups of columns that `pd.get_dummies` may have made from one feature."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import NO_DUMMY, Feature

_TELLING_OVERLAPS = 3
"""Independent columns that should meet in this many rows seldom meet in none."""
_MISSING = "nan"
"""The category of `dummy_na=True`."""


def exclusive_runs(names: Sequence[str], flags: Mapping[int, Array]) -> Iterator[list[int]]:
    """Columns of 0 and 1 that share a prefix up to "_", of which no row has two set."""
    free = dict(flags)
    while free:
        first = names[min(free)]
        prefixes = [first[: end + 1] for end, sign in enumerate(first) if sign == "_" and end]
        options = [
            _exclusive({c: ones for c, ones in free.items() if names[c].startswith(prefix)})
            for prefix in reversed(prefixes)
        ]
        run = max(options, key=lambda run: sum(free[c].sum() for c in run), default=[])
        if len(run) > 1:
            yield run
        for column in run if len(run) > 1 else [min(free)]:
            del free[column]


def is_telling(ones: Array) -> bool:
    """Whether flags that had nothing to do with each other would have met in these rows."""
    counts = ones.sum(axis=1)
    overlaps = (counts.sum() ** 2 - (counts**2).sum()) / 2 / ones.shape[1]
    return bool(overlaps >= _TELLING_OVERLAPS or ones.any(axis=0).all())


def common_prefix(names: Sequence[str]) -> str:
    words = zip(*(name.split("_")[:-1] for name in names), strict=False)
    return "_".join(each[0] for each in takewhile(lambda w: len(set(w)) == 1, words))


def group_of(name: str, members: Sequence[Feature], has_other: bool, is_declared: bool) -> Feature:
    categories = [each.name.removeprefix(f"{name}_") for each in members]
    return Feature(
        name,
        tuple(each.columns[0] for each in members),
        (*categories, *[NO_DUMMY] * has_other),
        markers=(_MISSING,) * (_MISSING in categories),
        members=tuple(members),
        is_declared=is_declared,
    )


def _exclusive(columns: dict[int, Array]) -> list[int]:
    """The columns up to the first that is set together with an earlier one."""
    run, seen = [], np.zeros(1, dtype=bool)
    for column, ones in columns.items():
        if (seen & ones).any():
            break
        run.append(column)
        seen = seen | ones
    return run
