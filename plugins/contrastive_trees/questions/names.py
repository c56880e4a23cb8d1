"""Finds what users name: a column, a feature, a class or a category."""

from collections.abc import Iterable, Sequence
from copy import copy

from contrastive import unknown
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.profile import feature_of
from contrastive_trees.features.schema import Schema


class FeatureNames:
    def __init__(self, features: Sequence[Feature], schema: Schema) -> None:
        self._schema = schema
        parts = [part for feature in features for part in feature.parts()]
        # A group may be named like a column, and then the column is meant.
        self._named = {each.name: each for each in sorted(parts, key=lambda f: not f.members)}
        self._owners = {column: feature for feature in features for column in feature.columns}
        self._dropped = {str(schema.names[column]): column for column in schema.model.dropped}
        self.all = [*self._named, *self._dropped]
        self.asked: set[Feature] = set()
        """Those that have been named. To name a group is to take it for one."""

    def afresh(self) -> "FeatureNames":
        fresh = copy(self)
        fresh.asked = set()
        return fresh

    def feature(self, name: object) -> Feature:
        """Even a column that the model drops is one: a limit can force it to change."""
        if (text := str(name)) not in self._named:
            if text not in self._dropped:
                raise unknown("column", name, self.all)
            self._named[text] = feature_of(self._schema, self._dropped[text])
        self.asked.add(self._named[text])
        return self._named[text]

    def columns(self, name: object) -> tuple[int, ...]:
        is_dropped = str(name) in self._dropped
        return (self._dropped[str(name)],) if is_dropped else self.feature(name).columns

    def whole_feature(self, name: object) -> Feature:
        """The group that a column is in, or else the column."""
        feature = self.feature(name)
        return self._owners.get(feature.columns[0], feature)

    def dropped(self, columns: Iterable[int]) -> list[Feature]:
        return [self.feature(self._schema.names[c]) for c in columns if c not in self._owners]
