"""Finds columns that say the same thing, such as a degree's name and its number.

Such *linked* columns become one feature, so that no change sets one without the others.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import Feature, label_of
from contrastive_trees.features.schema import Schema
from contrastive_trees.values import Blank

_MAX_COMBINATIONS = 5000
"""The most combinations of values that linked columns may have."""
_LEAST_ODDS = 1e6
"""The odds that are required against any two of the columns matching by chance."""
_MOST_SEEN_ONCE = 0.01
"""The share of rows with a value of their own estimates how much the sample has not shown."""
_FREQUENT = 5
"""At least two values must occur in this many rows."""


def matching(schema: Schema, features: Sequence[Feature]) -> list[list[Feature]]:
    """Returns the sets of features that determine one another in the data, beyond chance."""
    by_codes: dict[bytes, list[Feature]] = {}
    for feature in features:
        if _is_continuous(schema, feature):
            continue
        codes = schema.combination_codes(feature.columns)
        if _is_chance_match_unlikely(np.bincount(codes), len(features)):
            by_codes.setdefault(codes.astype(np.uint16).tobytes(), []).append(feature)
    return [members for members in by_codes.values() if len(members) > 1]


def link_of(schema: Schema, members: Sequence[Feature], is_declared: bool) -> Feature:
    """Returns features as one, whose categories are the combinations that the data has.

    Raises InputError if there is no data, or if it has too many combinations. `is_declared` says
    that the user stated the link, so it was not inferred.
    """
    columns = tuple(column for member in members for column in member.columns)
    name = " / ".join(member.name for member in members)
    if not schema.size:
        raise InputError(f"linking {name} needs data, which shows the values that go together")
    _, first_rows = np.unique(schema.combination_codes(columns), return_index=True)
    if len(first_rows) > _MAX_COMBINATIONS:
        raise InputError(f"{name} have over {_MAX_COMBINATIONS:,} combinations, too many to link")
    patterns = {
        label_of(members, row): tuple(row[column] for column in columns)
        for row in map(schema.row, first_rows)
    }
    labels = tuple(sorted(patterns))
    return Feature(
        name,
        columns,
        categories=labels,
        members=tuple(members),
        patterns=tuple(patterns[label] for label in labels),
        is_declared=is_declared,
    )


def shows_all_categories(link: Feature) -> bool:
    """Returns whether every category of every member occurs in some combination of a link.

    A category that the model knows must not vanish because the sample lacks it.
    """
    rows = list(map(link.row_with, link.unordered))
    return all(
        {member.read(row) for row in rows}
        >= {category for category in member.unordered if type(category) is not Blank}
        for member in link.members
    )


def _is_chance_match_unlikely(counts: Array, feature_count: int) -> bool:
    """Returns whether a column whose values occur so often would hardly match another by chance."""
    size = int(counts.sum())
    is_sampled_well = (counts == 1).sum() <= _MOST_SEEN_ONCE * size
    if not is_sampled_well or (counts >= _FREQUENT).sum() < 2 or len(counts) > _MAX_COMBINATIONS:
        return False
    # Of all the ways to shuffle the column, those that only rename its values match it.
    log_renamings = sum(math.lgamma(ties + 1) for ties in Counter(counts.tolist()).values())
    log_shuffles = math.lgamma(size + 1) - sum(math.lgamma(count + 1) for count in counts)
    return log_shuffles - log_renamings >= math.log(_LEAST_ODDS * feature_count**2)


def _is_continuous(schema: Schema, feature: Feature) -> bool:
    """Returns whether too many floats occur just once. This is quicker than numbering them."""
    values = schema.column(feature.columns[0])
    if feature.members or values.dtype != np.float64:
        return False
    _, counts = np.unique(values.to_numpy(), return_counts=True)
    return bool((counts == 1).sum() > _MOST_SEEN_ONCE * schema.size)
