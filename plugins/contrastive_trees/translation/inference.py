"""Decides what the columns can hold, from the user's word, the model's leaves and the data.

In that order: a sample may be ten rows, or only the declined ones.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive_trees.arrays import Array
from contrastive_trees.features import dummies, linking
from contrastive_trees.features.feature import FLAG, NO_DUMMY, Feature
from contrastive_trees.features.formulas import Formulas
from contrastive_trees.features.profile import feature_of, whole_values
from contrastive_trees.translation.compiler import Compiler
from contrastive_trees.translation.evidence import Evidence
from contrastive_trees.values import Blank, holding, number_type, whole_range

TELLING_ROWS = 20
"""Fewer rows than this are no evidence."""
_TELLING_CUTS = 3

Whole = Collection[str] | Mapping[str, bool]
Dummies = bool | Mapping[str, bool | Sequence[str]]
Linked = bool | Sequence[Sequence[str]]


@dataclass(frozen=True)
class Declarations:
    whole: Whole = ()
    dummies: Dummies = True
    linked: Linked = True
    unlinked: Collection[str] = ()
    derived: Formulas = True


class Inference:
    def __init__(self, compiler: Compiler, declared: Declarations) -> None:
        self._schema = schema = compiler.schema
        self._names = [str(name) for name in schema.names]
        self.notes: list[str] = []
        """What looked likely but was not taken, for the user to check."""
        used = [c for c in range(len(self._names)) if c not in schema.model.dropped]
        plain = [feature_of(schema, column) for column in used]
        _, axes, _, walk = compiler.on_cells([self._widest(feature) for feature in plain])
        self._take_blanks = {axis.feature.columns for axis in axes if axis.feature.blanks}
        self._evidence = Evidence(axes, walk, schema.model)
        self._whole = self._declared_whole(declared.whole)
        narrowed = compiler.with_gaps(list(map(self._narrowed, plain)))
        single = {feature.columns[0]: feature for feature in narrowed}
        grouped = _joined(single.values(), self._groups(single, declared.dummies))
        self.features = _joined(grouped, self._links(grouped, declared))

    def _links(self, features: Sequence[Feature], declared: Declarations) -> Iterator[Feature]:
        owners = {each.name: feature for feature in features for each in feature.parts()}
        dropped = {self._names[column] for column in self._schema.model.dropped}

        def named(names: Collection[str]) -> list[Feature]:
            wanted = [names] if isinstance(names, str) else [str(name) for name in names]
            for name in (name for name in wanted if name not in owners and name not in dropped):
                raise unknown("column", name, owners)
            return list(dict.fromkeys(owners[name] for name in wanted if name in owners))

        settled, said = named(declared.unlinked), declared.linked
        lists = [] if isinstance(said, bool) else said
        for names in [lists] if lists and isinstance(lists[0], str) else lists:
            members = named(names)  # type: ignore[arg-type]
            if len(members) < 2 or any(each in settled for each in members):
                raise InputError(
                    f"to link {names!r}, name two or more used columns that are in no other link"
                )
            settled += members
            yield linking.link_of(self._schema, members, is_declared=True)
        free = [each for each in features if each not in settled]
        for members in (
            linking.matching(self._schema, free)
            if said is not False and self._schema.size >= TELLING_ROWS
            else ()
        ):
            link = linking.link_of(self._schema, members, is_declared=False)
            is_flags = all(value in (0, 1) for pattern in link.patterns for value in pattern)
            if (is_flags and dummies.common_prefix([each.name for each in members])) or not any(
                map(self._evidence.tests, link.columns)
            ):
                continue  # Whether such flags are one feature is settled with the dummies.
            if linking.shows_all_categories(link) and self._evidence.permits_link(
                link.columns, link.patterns
            ):
                yield link
            else:
                self.notes.append(
                    f"{link.name} match in the data, but the model knows more of them than "
                    "the data shows, so they change one by one; give more data, or link them"
                )

    def _widest(self, feature: Feature) -> Feature:
        spare = self._schema.model.spare_codes.get(feature.columns[0])
        if spare is not None and spare not in feature.unordered:
            feature = replace(feature, categories=(*(feature.categories or ()), spare))
        return feature if feature.blanks else feature.with_blank(Blank.NAN)

    def _narrowed(self, feature: Feature) -> Feature:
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
            is_declared = column in self._whole
            feature = replace(
                feature, is_integer=True, decimals=0, dtype=dtype, is_declared=is_declared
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
        column = feature.columns[0]
        if column in self._whole:
            if self._whole[column] and feature.decimals:
                raise InputError(f"column {feature.name!r} is declared whole, but holds fractions")
            return self._whole[column]
        values = whole_values(self._schema, column)
        if values is None or self._evidence.needs_fractions(column):
            return False
        is_sample = len(values) >= TELLING_ROWS
        if is_sample and values.nunique() > 1:
            return True
        # Trained on whole numbers, a library cuts only at them or half-way between them.
        steps = self._evidence.cuts(column) / self._schema.model.family.whole_cut_step
        on_grid = np.abs(steps - steps.round()) <= np.minimum(1e-5 * (1 + np.abs(steps)), 0.01)
        return bool(on_grid.all()) and (is_sample or len(steps) >= _TELLING_CUTS)

    def _declared_whole(self, whole: Whole) -> dict[int, bool]:
        listed = [whole] if isinstance(whole, str) else whole
        said = listed if isinstance(listed, Mapping) else dict.fromkeys(listed, True)
        return {self._column(name): bool(verdict) for name, verdict in said.items()}

    def _groups(self, single: Mapping[int, Feature], said: Dummies) -> Iterator[Feature]:
        flags = dict(self._flags(single)) if said is not False else {}
        settled: set[int] = set()
        for name, verdict in said.items() if isinstance(said, Mapping) else ():
            columns = self._named(str(name), verdict)
            if verdict is not False:
                if not settled.isdisjoint(columns) or not single.keys() >= set(columns):
                    raise InputError(f"a dummy of {name!r} is dropped, or named in two groups")
                has_other = not isinstance(verdict, bool) and NO_DUMMY in verdict
                yield self._declared_group(
                    str(name), [single[c] for c in columns], flags, has_other
                )
            settled.update(columns)
        free = {column: ones for column, ones in flags.items() if column not in settled}
        for run in dummies.exclusive_runs(self._names, free):
            ones, name = (
                np.array([free[c] for c in run]),
                dummies.common_prefix([self._names[c] for c in run]),
            )
            if not self._evidence.permits_group(run, has_other=True):
                continue
            if self._schema.size >= TELLING_ROWS and dummies.is_telling(ones):
                yield dummies.group_of(
                    name, [single[c] for c in run], self._has_other(run, ones), False
                )
            elif any(map(self._evidence.tests, run)):
                self.notes.append(
                    f"the columns {name}_… may be the dummies of one feature, but the data is too "
                    "little to tell, so they change one by one; declare them if they are"
                )

    def _declared_group(
        self, name: str, members: list[Feature], flags: Mapping[int, Array], has_other: bool
    ) -> Feature:
        columns = [each.columns[0] for each in members]
        ones = np.array([flags.get(column, np.full(self._schema.size, 2)) for column in columns])
        if (ones.sum(axis=0) > 1).any():
            raise InputError(
                f"the dummy columns of {name!r} must be 0 but for one 1, and are not in row "
                f"{(ones.sum(axis=0) > 1).argmax()}"
            )
        return dummies.group_of(name, members, has_other or self._has_other(columns, ones), True)

    def _has_other(self, columns: Sequence[int], ones: Array) -> bool:
        return not ones.any(axis=0).all() or not self._evidence.permits_group(columns, False)

    def _flags(self, single: Mapping[int, Feature]) -> Iterator[tuple[int, Array]]:
        """The columns of 0 and 1 that the model takes as numbers."""
        for column, feature in single.items() if self._schema.size else ():
            is_small = (
                feature.categories == (False, True) or 0 <= feature.span[0] <= feature.span[1] <= 1
            )
            if is_small and column not in self._schema.model.categories:
                series: pd.Series = self._schema.column(column)
                if series.astype(object).isin([0, 1]).all():
                    yield column, series.to_numpy(dtype=bool)

    def _named(self, name: str, verdict: Any) -> list[int]:
        """The columns of a group: those that are listed, or else those that its name begins."""
        if not isinstance(verdict, bool):
            columns = [self._column(each) for each in verdict if each != NO_DUMMY]
        else:
            columns = [c for c, each in enumerate(self._names) if each.startswith(f"{name}_")]
            columns = columns or [self._column(name)]
        if verdict is not False and len(set(columns)) < max(len(columns), 2):
            raise InputError(f"the group {name!r} needs two or more different dummy columns")
        return columns

    def _column(self, name: Any) -> int:
        if str(name) not in self._names:
            raise unknown("column", name, self._names)
        return self._names.index(str(name))


def _joined(features: Iterable[Feature], groups: Iterable[Feature]) -> tuple[Feature, ...]:
    """The groups in place of their members, in column order."""
    made = list(groups)
    taken = {column for group in made for column in group.columns}
    made += [each for each in features if each.columns[0] not in taken]
    return tuple(sorted(made, key=lambda feature: feature.columns))
