"""Finds the groups of columns that `pd.get_dummies` made from one feature."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import pandas as pd

from contrastive_trees.features import NO_DUMMY, Feature


def dummy_groups(data: pd.DataFrame, candidates: Sequence[int]) -> Iterator[Feature]:
    """Columns of 0 and 1 that share a prefix up to "_", of which no row has two set."""
    names = [str(name) for name in data.columns]
    free = [column for column in candidates if data.iloc[:, column].isin([0, 1]).all()]
    while free:
        first = names[free[0]]
        group = free[:1]
        for end in (index + 1 for index, sign in enumerate(first) if sign == "_" and index):
            sharing = [column for column in free if names[column].startswith(first[:end])]
            ones = data.iloc[:, sharing].astype(int).sum(axis=1)
            if len(sharing) > 1 and ones.max() == 1:
                group = sharing
                words = zip(*(names[column].split("_")[:-1] for column in group), strict=False)
                prefix = "_".join(each[0] for each in takewhile(lambda w: len(set(w)) == 1, words))
                categories = [names[column][len(prefix) + 1 :] for column in group]
                rest = [NO_DUMMY] if ones.min() == 0 else []
                yield Feature(prefix, tuple(group), (*categories, *rest))
                break
        free = [column for column in free if column not in group]
