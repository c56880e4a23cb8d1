"""Finds columns that say the same thing, such as a degree's name and its number."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import Feature, label_of
from contrastive_trees.features.schema import Schema
from contrastive_trees.values import Blank

MAX_COMBINATIONS = 5000
_ODDS = 1e6
"""Against any two of the columns matching so by chance."""
_MOST_SEEN_ONCE = 0.01
"""The share of rows with a value of their own estimates how much the sample has not shown."""
_OFTEN = 5


def matching(schema: Schema, features: Sequence[Feature]) -> Iterator[list[Feature]]:
    """The sets of features that determine each other in the data, beyond reasonable chance."""
    alike: dict[bytes, list[Feature]] = {}
    for feature in (each for each in features if not _is_continuous(schema, each)):
        counts = np.bincount(codes := _codes(schema, feature.columns))
        is_seen_well = (counts == 1).mean() * len(counts) <= _MOST_SEEN_ONCE * schema.size
        if is_seen_well and (counts >= _OFTEN).sum() > 1 and len(counts) <= MAX_COMBINATIONS:
            # Of all the ways to shuffle the column, those that only rename its values match it.
            renamings = sum(math.lgamma(same + 1) for same in Counter(counts.tolist()).values())
            shuffles = math.lgamma(schema.size + 1) - sum(math.lgamma(n + 1) for n in counts)
            if shuffles - renamings >= math.log(_ODDS * len(features) ** 2):
                alike.setdefault(codes.astype(np.uint16).tobytes(), []).append(feature)
    return (members for members in alike.values() if len(members) > 1)


def link_of(schema: Schema, members: Sequence[Feature], is_declared: bool) -> Feature:
    """One feature whose categories are the combinations that the data has."""
    columns = tuple(column for member in members for column in member.columns)
    name = " / ".join(member.name for member in members)
    if not schema.size:
        raise InputError(f"linking {name} needs data, which shows the values that go together")
    firsts = np.unique(_codes(schema, columns), return_index=True)[1]
    if len(firsts) > MAX_COMBINATIONS:
        raise InputError(f"{name} have over {MAX_COMBINATIONS:,} combinations, too many to link")
    rows = [schema.row(number) for number in firsts]
    patterns = {label_of(members, row): tuple(row[c] for c in columns) for row in rows}
    labels = tuple(sorted(patterns))
    return Feature(
        name, columns, labels, members=tuple(members),
        patterns=tuple(map(patterns.__getitem__, labels)), is_declared=is_declared,
    )  # fmt: skip


def shows_all_categories(link: Feature) -> bool:
    """A category that the model knows must not vanish because the sample lacks it."""
    rows = list(map(link.row_with, link.unordered))
    return all(
        {member.read(row) for row in rows}
        >= {each for each in member.unordered if type(each) is not Blank}
        for member in link.members
    )


def _is_continuous(schema: Schema, feature: Feature) -> bool:
    """Whether too many numbers occur just once, which sorting tells sooner than `_codes`."""
    values = schema.column(feature.columns[0])
    if feature.members or values.dtype != np.float64:
        return False
    counts = np.unique(values.to_numpy(), return_counts=True)[1]
    return bool((counts == 1).sum() > _MOST_SEEN_ONCE * schema.size)


def _codes(schema: Schema, columns: Sequence[int]) -> Array:
    """Numbered in order of first appearance, so that matching columns get equal codes."""
    codes = np.zeros(schema.size, dtype=np.int64)
    for column in columns:
        values = schema.column(column)
        own, distinct = pd.factorize(values.map(repr) if values.dtype == object else values)
        codes = pd.factorize(codes * (len(distinct) + 1) + own + 1)[0]
    return codes
