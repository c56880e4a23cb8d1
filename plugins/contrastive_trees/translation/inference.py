"""Decides what the columns can hold: whole numbers, missing values, dummies and linked columns.

The user's declarations come first, then the evidence of the model's leaves, and the data last,
because the data may be only ten rows, or all of one class. A leaf is evidence because some training
row reached it: if only a fraction can reach it, the column does not hold only integers.

A *whole* column holds only integers. *Dummies* are the 0/1 columns of one one-hot feature. *Linked*
columns match one to one, as a code and its label do. A *spare code* is a category's code that no
tree lists.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contrastive import InputError, unknown
from contrastive.variables import as_list
from contrastive_trees.arrays import Array
from contrastive_trees.features import dummies, linking
from contrastive_trees.features.feature import FLAG, NO_DUMMY, Feature, column_named
from contrastive_trees.features.formulas import Formulas
from contrastive_trees.features.profile import feature_of, whole_values
from contrastive_trees.translation.compiler import Compiler
from contrastive_trees.translation.evidence import Evidence
from contrastive_trees.values import Blank, holding, number_type, whole_range

_LEAST_ROWS = 20
"""Fewer rows than this are no evidence."""
_LEAST_CUTS = 3
"""With too few rows, this many cuts at or midway between whole numbers show a whole column."""

Whole = Collection[str] | Mapping[str, bool]
"""The names of the columns of whole numbers or, by name, whether a column is one."""
Dummies = bool | Mapping[str, bool | Sequence[str]]
"""Whether to look for dummies, or a mapping that declares groups of them.

For a group's name, it gives the columns, True (the columns `name_…`) or False (not a group).
"""
Linked = bool | Sequence[Sequence[str]]
"""Whether to look for linked columns, or the names of the columns of each link."""


@dataclass(frozen=True)
class Declarations:
    """What the user declares about the columns, in the `Explainer` keywords of these names."""

    whole: Whole = ()
    """The columns that hold only integers."""
    dummies: Dummies = True
    """Whether to look for one-hot groups, or the groups by name."""
    linked: Linked = True
    """Whether to look for columns that change together, or lists of such columns."""
    unlinked: Collection[str] = ()
    """The columns that must not be linked to any other."""
    derived: Formulas = True
    """Whether to look for columns that are computed from others, or their formulas by name."""


class Inference:
    """Works out a model's `features`, and `notes` on doubtful ones, in its constructor."""

    def __init__(self, compiler: Compiler, declared: Declarations) -> None:
        self._schema = schema = compiler.schema
        self._names = [str(name) for name in schema.names]
        self.notes: list[str] = []
        """Warnings for the user about likely groups that were left as separate columns."""
        plain = [
            feature_of(schema, column)
            for column in range(len(self._names))
            if column not in schema.model.dropped
        ]
        _, axes, _, walk = compiler.on_cells([self._widened(feature) for feature in plain])
        self._take_blanks = {axis.feature.columns for axis in axes if axis.feature.blanks}
        self._evidence = Evidence(axes, walk, schema.model)
        self._whole = self._declared_whole(declared.whole)
        # Gaps are the ranges of numbers that the pipeline refuses.
        refined = compiler.with_gaps(list(map(self._refined, plain)))
        single = {feature.columns[0]: feature for feature in refined}
        grouped = _with_groups(single.values(), self._groups(single, declared.dummies))
        self.features = _with_groups(grouped, self._links(grouped, declared))
        """The features in column order. A group of dummies, or of linked columns, is one."""

    def _links(self, features: Sequence[Feature], declared: Declarations) -> Iterator[Feature]:
        """Yields the groups of linked features: the declared ones, and then those in the data."""
        settled = self._features_named(declared.unlinked, features)
        groups: Sequence[Any] = [] if isinstance(declared.linked, bool) else declared.linked
        if groups and isinstance(groups[0], str):
            groups = [groups]
        for names in groups:
            members = self._features_named(names, features)
            if len(members) < 2 or any(member in settled for member in members):
                raise InputError(
                    f"to link {names!r}, name two or more used columns that are in no other link"
                )
            settled += members
            yield linking.link_of(self._schema, members, is_declared=True)
        if declared.linked is not False and self._schema.size >= _LEAST_ROWS:
            yield from self._links_in_data(
                [feature for feature in features if feature not in settled]
            )

    def _links_in_data(self, features: list[Feature]) -> Iterator[Feature]:
        """Yields the groups of features that match in the data, unless the model contradicts it."""
        evidence = self._evidence
        for members in linking.matching(self._schema, features):
            link = linking.link_of(self._schema, members, is_declared=False)
            is_flags = all(value in (0, 1) for pattern in link.patterns for value in pattern)
            # Whether such flags are one feature is settled with the dummies.
            may_be_dummies = is_flags and dummies.common_prefix([member.name for member in members])
            if may_be_dummies or not any(map(evidence.tests, link.columns)):
                continue
            if linking.shows_all_categories(link) and evidence.permits_link(
                link.columns, link.patterns
            ):
                yield link
            else:
                self.notes.append(
                    f"{link.name} match in the data, but the model knows more of them than "
                    "the data shows, so they change one by one; give more data, or link them"
                )

    def _features_named(self, names: Collection[str], features: Sequence[Feature]) -> list[Feature]:
        """Returns the features that contain these columns. Dropped columns are passed over."""
        owners = {part.name: feature for feature in features for part in feature.parts()}
        dropped = {self._names[column] for column in self._schema.model.dropped}
        wanted = list(map(str, as_list(names)))
        for name in wanted:
            if name not in owners and name not in dropped:
                raise unknown("column", name, owners)
        return list(dict.fromkeys(owners[name] for name in wanted if name in owners))

    def _widened(self, feature: Feature) -> Feature:
        """Returns the feature with a missing value and, if the model has one, its spare code."""
        spare = self._schema.model.spare_codes.get(feature.columns[0])
        if spare is not None and spare not in feature.unordered:
            feature = replace(feature, categories=(*(feature.categories or ()), spare))
        return feature if feature.blanks else feature.with_blank(Blank.NAN)

    def _refined(self, feature: Feature) -> Feature:
        """Returns the feature, marked as integer if it is, with the values that leaves need.

        Those are a missing value or the spare code, if some leaf can be reached in no other way.
        """
        column, evidence = feature.columns[0], self._evidence
        if feature.columns in self._take_blanks and feature.categories != FLAG:
            feature = replace(feature, takes_blank=True)
        has_categories = feature.categories is not None and column not in self._schema.model.lookups
        if self._whole.get(column) and has_categories:
            raise InputError(f"{feature.name!r} has categories, so it cannot be declared whole")
        if feature.categories is None and self._is_whole(feature):
            dtype = self._schema.layout.dtypes[column]
            if number_type(dtype).kind in "iu" and evidence.needs_beyond(
                column, *whole_range(dtype)
            ):
                dtype = holding(dtype, whole_range(np.dtype(np.int64)))
            feature = replace(
                feature, is_integer=True, decimals=0, dtype=dtype, is_declared=column in self._whole
            )
        spare = self._schema.model.spare_codes.get(column)
        if spare is not None and evidence.needs(column, spare, feature.unordered):
            feature = replace(feature, categories=(*(feature.categories or ()), spare))
        if not feature.blanks and evidence.needs(
            column, Blank.NAN, feature.unordered, feature.is_integer
        ):
            feature = feature.with_blank(Blank.NAN)
        return feature

    def _is_whole(self, feature: Feature) -> bool:
        """Whether a column holds only whole numbers. Raises InputError for a false declaration."""
        column = feature.columns[0]
        if column in self._whole:
            if self._whole[column] and feature.decimals:
                raise InputError(f"column {feature.name!r} is declared whole, but holds fractions")
            return self._whole[column]
        values = whole_values(self._schema, column)
        if values is None or self._evidence.needs_fractions(column):
            return False
        is_sample = len(values) >= _LEAST_ROWS
        if is_sample and values.nunique() > 1:
            return True
        # Trained on whole numbers, a library cuts only at them or half-way between them.
        steps = self._evidence.cuts(column) / self._schema.model.family.whole_cut_step
        on_grid = np.abs(steps - steps.round()) <= np.minimum(1e-5 * (1 + np.abs(steps)), 0.01)
        return bool(on_grid.all()) and (is_sample or len(steps) >= _LEAST_CUTS)

    def _declared_whole(self, whole: Whole) -> dict[int, bool]:
        """Returns, for each column that the user names, whether it is declared to hold integers."""
        declaration = whole if isinstance(whole, Mapping) else dict.fromkeys(as_list(whole), True)
        return {
            column_named(name, self._names): bool(verdict) for name, verdict in declaration.items()
        }

    def _groups(self, single: Mapping[int, Feature], declared: Dummies) -> Iterator[Feature]:
        """Yields the groups of dummies among these features: the declared ones, then the rest."""
        if declared is False:
            return
        flags = dict(self._flag_columns(single))
        verdicts = declared if isinstance(declared, Mapping) else {}
        settled: set[int] = set()
        for name, verdict in verdicts.items():
            columns = self._group_columns(str(name), verdict)
            if verdict is not False:
                if not settled.isdisjoint(columns) or not single.keys() >= set(columns):
                    raise InputError(f"a dummy of {name!r} is dropped, or named in two groups")
                has_other = not isinstance(verdict, bool) and NO_DUMMY in verdict
                members = [single[column] for column in columns]
                yield self._declared_group(str(name), members, flags, has_other)
            settled.update(columns)
        free = {column: ones for column, ones in flags.items() if column not in settled}
        for run in dummies.exclusive_runs(self._names, free):
            if not self._evidence.permits_group(run, has_other=True):
                continue
            ones = np.array([free[column] for column in run])
            name = dummies.common_prefix([self._names[column] for column in run])
            if self._schema.size >= _LEAST_ROWS and dummies.is_evidence_of_group(ones):
                members = [single[column] for column in run]
                yield dummies.group_of(name, members, self._has_other(run, ones), is_declared=False)
            elif any(map(self._evidence.tests, run)):
                self.notes.append(
                    f"the columns {name}_… may be the dummies of one feature, but the data is too "
                    "little to tell, so they change one by one; declare them if they are"
                )

    def _declared_group(
        self, name: str, members: list[Feature], flags: Mapping[int, Array], has_other: bool
    ) -> Feature:
        """Returns a declared group of dummies, or raises InputError if a row contradicts it."""
        columns = [member.columns[0] for member in members]
        # A column that is no flag counts as 2, which fails the test below.
        ones = np.array([flags.get(column, np.full(self._schema.size, 2)) for column in columns])
        if (ones.sum(axis=0) > 1).any():
            raise InputError(
                f"the dummy columns of {name!r} must be 0 but for one 1, and are not in row "
                f"{(ones.sum(axis=0) > 1).argmax()}"
            )
        return dummies.group_of(
            name, members, has_other or self._has_other(columns, ones), is_declared=True
        )

    def _has_other(self, columns: Sequence[int], ones: Array) -> bool:
        """Whether a row may have none of these dummies set, by the data or by some leaf."""
        return not ones.any(axis=0).all() or not self._evidence.permits_group(
            columns, has_other=False
        )

    def _flag_columns(self, single: Mapping[int, Feature]) -> Iterator[tuple[int, Array]]:
        """Yields each column of 0 and 1 that the model takes as numbers, with its values."""
        if not self._schema.size:
            return
        for column, feature in single.items():
            is_small = feature.categories == FLAG or 0 <= feature.span[0] <= feature.span[1] <= 1
            if is_small and column not in self._schema.model.categories:
                series = self._schema.column(column)
                if series.astype(object).isin([0, 1]).all():
                    yield column, series.to_numpy(dtype=bool)

    def _group_columns(self, name: str, verdict: Any) -> list[int]:
        """Returns a group's columns: the listed ones, or else those that start with its name."""
        if not isinstance(verdict, bool):
            columns = [column_named(label, self._names) for label in verdict if label != NO_DUMMY]
        else:
            columns = [
                column for column, label in enumerate(self._names) if label.startswith(f"{name}_")
            ]
            columns = columns or [column_named(name, self._names)]
        if verdict is not False and len(set(columns)) < max(len(columns), 2):
            raise InputError(f"the group {name!r} needs two or more different dummy columns")
        return columns


def _with_groups(features: Iterable[Feature], groups: Iterable[Feature]) -> tuple[Feature, ...]:
    """Returns the features with the groups in place of their members, in column order."""
    groups = list(groups)
    grouped = {column for group in groups for column in group.columns}
    ungrouped = [feature for feature in features if feature.columns[0] not in grouped]
    return tuple(sorted([*groups, *ungrouped], key=lambda feature: feature.columns))
