"""What was inferred from the data's rows, and narrows the rows that a proof covers.

For example, a column with only whole numbers is taken to have no fractions. The user can *declare*
such an inference, which makes it a fact, or *deny* it.

A *group* is several columns that act as one feature: one-hot *dummies*, or *linked* columns that
determine one another.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from shlex import quote
from typing import NamedTuple

from contrastive_trees.features.feature import FLAG, NO_DUMMY, Feature, Row
from contrastive_trees.features.layout import Layout
from contrastive_trees.values import is_number, is_whole

_MOST_NAMED = 8
"""With more complete columns than this, a sentence may name the incomplete ones instead."""


class BrokenAssumption(NamedTuple):
    """An inferred assumption in words, and the keywords and options that settle it."""

    text: str
    declaring: str
    """The keyword and the option by which the user declares the assumption."""
    denying: str
    """The keyword and the option by which the user denies it."""


def on_changes(features: Sequence[Feature], tested: Sequence[Feature]) -> list[str]:
    """Returns, in words, the assumptions that can rule out a change to a row.

    `features` are all of the model's, and `tested` those that its trees test.
    """
    whole = [feature.name for feature in tested if feature.is_integer and not feature.is_declared]
    # With too few categories in the data, no tree may be left that tests such a feature.
    parts = (part for feature in features if not feature.is_dummies for part in feature.parts())
    sampled = [part for part in parts if part.is_sampled]
    # Numbers behind an irregular step are read as a look-up table, and keep their span.
    looked_up = [part.name for part in sampled if math.isfinite(part.span[0])]
    categorical = [part.name for part in sampled if not math.isfinite(part.span[0])]
    names_by_values = {
        "only whole numbers": whole,
        "only the data's values, or whole numbers between them,": looked_up,
        "only the categories that the data has": categorical,
    }
    assumptions = [
        f"{values} occur in {', '.join(names)}"
        for values, names in names_by_values.items()
        if names
    ]
    groups = (part for feature in tested for part in feature.parts() if part.members)
    return assumptions + [
        _group_text(group)
        for group in sorted(groups, key=lambda group: group.is_dummies)
        if not group.is_declared or (group.is_dummies and NO_DUMMY not in group.unordered)
    ]


def on_other_rows(tested: Sequence[Feature]) -> list[str]:
    """Returns the assumptions that matter only to a claim about all rows.

    `tested` has the features that the trees test. The assumptions are about missing values and new
    categories, to which no change leads anyway.
    """
    single = [feature for feature in tested if not feature.members]
    complete = [feature.name for feature in single if feature.takes_blank and not feature.blanks]
    incomplete = [feature.name for feature in single if feature.blanks]
    assumptions = []
    if len(complete) > max(len(incomplete), _MOST_NAMED):
        exceptions = f", but in {', '.join(incomplete)}" if incomplete else ""
        assumptions.append(f"no value is missing{exceptions}")
    elif complete:
        assumptions.append(f"no value is missing in {', '.join(complete)}")
    categorical = [
        feature.name
        for feature in single
        if feature.categories not in (None, FLAG) and not feature.is_sampled
    ]
    if categorical:
        assumptions.append(f"no new category occurs in {', '.join(categorical)}")
    return assumptions


def without_inference(
    features: Sequence[Feature], layout: Layout, kept: Collection[Feature]
) -> Iterator[Feature]:
    """Yields the features with only what was declared of them. The `kept` groups stay whole."""
    for feature in features:
        if feature.is_declared or (feature.members and feature in kept):
            yield feature
        elif feature.is_linked:
            yield from without_inference(feature.members, layout, kept)
        elif feature.is_dummies:
            # The column of `dummy_na` still stands for "missing", to which no change leads.
            for member, category in zip(feature.members, feature.unordered, strict=False):
                yield replace(member, markers=(1,)) if category in feature.markers else member
        elif feature.is_integer:
            yield replace(feature, is_integer=False, dtype=layout.for_fractions(feature.dtype))
        else:
            yield feature


def broken_by(row: Row, features: Sequence[Feature]) -> Iterator[BrokenAssumption]:
    """Yields each inferred assumption that the row breaks."""
    inferred = [part for feature in features for part in feature.parts() if not part.is_declared]
    for feature in inferred:
        name = feature.name
        value = row[feature.columns[0]]
        if feature.is_linked and not feature.fits(row):
            columns = [member.name for member in feature.members]
            yield BrokenAssumption(
                _group_text(feature),
                f"linked=[{columns!r}] or --link {quote(','.join(columns))}",
                f"unlinked=[{columns[0]!r}] or --unlink {quote(columns[0])}",
            )
        elif feature.is_dummies and not feature.fits(row):
            yield BrokenAssumption(
                _group_text(feature),
                f"dummies={{{name!r}: True}} or --dummies {quote(name)}",
                f"dummies={{{name!r}: False}} or --not-dummies {quote(name)}",
            )
        elif feature.is_integer and is_number(value) and not is_whole(value):
            yield BrokenAssumption(
                f"only whole numbers occur in {name}",
                f"whole=[{name!r}] or --whole {quote(name)}",
                f"whole={{{name!r}: False}} or --not-whole {quote(name)}",
            )


def _group_text(group: Feature) -> str:
    """Returns what it means that linked columns, or dummies, are read as one feature."""
    if group.is_linked:
        return f"{group.name} is one feature: its columns go together only as in the data"
    count = "at most" if NO_DUMMY in group.unordered else "exactly"
    columns = ", ".join(member.name for member in group.members)
    return f"{group.name} is one feature: {count} one of {columns} is set"
