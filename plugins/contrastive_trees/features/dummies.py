"""Finds the groups of one-hot columns that `pd.get_dummies` may have made from one feature."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import NO_DUMMY, Feature

_LEAST_EXPECTED_OVERLAPS = 3
"""Independent columns that should both be 1 in this many rows are seldom so in none."""
_MISSING = "nan"
"""The category that `dummy_na=True` adds."""


def exclusive_runs(names: Sequence[str], flags: Mapping[int, Array]) -> Iterator[list[int]]:
    """Yields groups of columns that share a prefix up to a "_", and of which no row has two set.

    `flags` has the columns of 0 and 1, as booleans. Of several prefixes, the one whose group covers
    the most rows wins, and then the longest.
    """
    ungrouped = dict(flags)
    while ungrouped:
        first = min(ungrouped)
        name = names[first]
        prefixes = [name[: end + 1] for end in range(1, len(name)) if name[end] == "_"]
        candidates = [_exclusive_run(prefix, names, ungrouped) for prefix in reversed(prefixes)]
        group = max(
            candidates, key=lambda run: sum(flags[column].sum() for column in run), default=[]
        )
        if len(group) > 1:
            yield group
        else:
            group = [first]
        for column in group:
            del ungrouped[column]


def _exclusive_run(prefix: str, names: Sequence[str], flags: Mapping[int, Array]) -> list[int]:
    """Returns the columns with a prefix, up to the first that is set along with an earlier one."""
    run = []
    is_covered = np.zeros(1, dtype=bool)
    for column, is_set in flags.items():
        if names[column].startswith(prefix):
            if (is_covered & is_set).any():
                break
            run.append(column)
            is_covered = is_covered | is_set
    return run


def is_evidence_of_group(flags: Array) -> bool:
    """Returns whether it is evidence of a group that no two of some columns are set together.

    It is if unrelated columns would have overlapped, or if every row has one set. The array has
    a line of booleans for every column.
    """
    counts = flags.sum(axis=1)
    expected_overlaps = (counts.sum() ** 2 - (counts**2).sum()) / 2 / flags.shape[1]
    return bool(expected_overlaps >= _LEAST_EXPECTED_OVERLAPS or flags.any(axis=0).all())


def common_prefix(names: Sequence[str]) -> str:
    """Returns the whole words with which all names begin: "home" for "home_own" and "home_rent"."""
    words_by_place = zip(*(name.split("_")[:-1] for name in names), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, words_by_place)
    return "_".join(words[0] for words in shared)


def group_of(name: str, members: Sequence[Feature], has_other: bool, is_declared: bool) -> Feature:
    """Returns one-hot columns as one feature. With `has_other`, a row may have none of them set.

    `is_declared` says that the user stated the group, so it was not inferred.
    """
    categories = [member.name.removeprefix(f"{name}_") for member in members]
    return Feature(
        name,
        columns=tuple(member.columns[0] for member in members),
        categories=(*categories, NO_DUMMY) if has_other else tuple(categories),
        markers=(_MISSING,) if _MISSING in categories else (),
        members=tuple(members),
        is_declared=is_declared,
    )
