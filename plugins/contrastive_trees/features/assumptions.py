"""What was inferred from a sample and narrows the rows that an answer is about."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from shlex import quote

from contrastive_trees.features.feature import FLAG, NO_DUMMY, Feature, Row
from contrastive_trees.features.layout import Layout
from contrastive_trees.values import is_number, is_whole

_MOST_NAMED = 8


def on_changes(features: Sequence[Feature], tested: Sequence[Feature]) -> list[str]:
    """Those that can rule out a change. `tested` has the features that the trees tell apart."""
    whole = [each.name for each in tested if each.is_integer and not each.is_declared]
    said = [f"only whole numbers occur in {', '.join(whole)}"] if whole else []
    # With too few categories in the data, no tree may be left that tests such a feature.
    parts = (part for each in features if not each.is_dummies for part in each.parts())
    sampled = [part for part in parts if part.is_sampled]
    # Numbers behind an irregular step are read as a look-up table, and keep their span.
    if tables := ", ".join(part.name for part in sampled if math.isfinite(part.span[0])):
        said.append(f"only the data's values, or whole numbers between them, occur in {tables}")
    if names := ", ".join(part.name for part in sampled if not math.isfinite(part.span[0])):
        said.append(f"only the categories that the data has occur in {names}")
    groups = (part for each in tested for part in each.parts() if part.members)
    return said + [
        _of_group(group)
        for group in sorted(groups, key=lambda group: group.is_dummies)
        if not group.is_declared or (group.is_dummies and NO_DUMMY not in group.unordered)
    ]


def on_other_rows(tested: Sequence[Feature]) -> list[str]:
    """Those that matter only to a claim about all rows: no change leads to such values."""
    single = [each for each in tested if not each.members]
    said = []
    if complete := [each.name for each in single if each.takes_blank and not each.blanks]:
        others = [each.name for each in single if each.blanks]
        if len(complete) > max(len(others), _MOST_NAMED):
            said.append("no value is missing" + f", but in {', '.join(others)}" * bool(others))
        else:
            said.append(f"no value is missing in {', '.join(complete)}")
    if names := [x.name for x in single if x.categories not in (None, FLAG) and not x.is_sampled]:
        said.append(f"no new category occurs in {', '.join(names)}")
    return said


def without_inference(
    features: Sequence[Feature], layout: Layout, kept: Collection[Feature]
) -> Iterator[Feature]:
    """The features with only what was declared of them. The `kept` groups stay as they are."""
    for each in features:
        if each.is_declared or (each.members and each in kept):
            yield each
        elif each.is_linked:
            yield from without_inference(each.members, layout, kept)
        elif each.is_dummies:
            # The column of `dummy_na` still stands for "missing", to which no change leads.
            for member, category in zip(each.members, each.unordered, strict=False):
                yield replace(member, markers=(1,)) if category in each.markers else member
        elif each.is_integer:
            yield replace(each, is_integer=False, dtype=layout.for_fractions(each.dtype))
        else:
            yield each


def broken_by(row: Row, features: Sequence[Feature]) -> Iterator[tuple[str, str, str]]:
    """Each inferred assumption that a row breaks, with how to declare it and how to deny it."""
    for each in (part for feature in features for part in feature.parts() if not part.is_declared):
        name, first = each.name, each.members[0].name if each.members else ""
        if each.is_linked and not each.fits(row):
            names = [member.name for member in each.members]
            declaring = f"linked=[{names!r}] or --link {quote(','.join(names))}"
            yield _of_group(each), declaring, f"unlinked=[{first!r}] or --unlink {quote(first)}"
        elif each.is_dummies and not each.fits(row):
            declaring = f"dummies={{{name!r}: True}} or --dummies {quote(name)}"
            denying = f"dummies={{{name!r}: False}} or --not-dummies {quote(name)}"
            yield _of_group(each), declaring, denying
        elif each.is_integer and is_number(value := row[each.columns[0]]) and not is_whole(value):
            declaring = f"whole=[{name!r}] or --whole {quote(name)}"
            denying = f"whole={{{name!r}: False}} or --not-whole {quote(name)}"
            yield f"only whole numbers occur in {name}", declaring, denying


def _of_group(group: Feature) -> str:
    if group.is_linked:
        return f"{group.name} is one feature: its columns go together only as in the data"
    count = "at most" if NO_DUMMY in group.unordered else "exactly"
    columns = ", ".join(each.name for each in group.members)
    return f"{group.name} is one feature: {count} one of {columns} is set"
