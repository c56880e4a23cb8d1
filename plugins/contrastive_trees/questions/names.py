"""Finds the feature that a user's name stands for.

A *feature* is what changes as one: a column, a group of dummy columns, or some linked columns.
A user may name the whole feature, or any one of its columns.
"""

from collections.abc import Iterable, Sequence
from copy import copy

from contrastive import unknown
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.profile import feature_of
from contrastive_trees.features.schema import Schema


class FeatureNames:
    """The features of a model and the columns within them, by name."""

    def __init__(self, features: Sequence[Feature], schema: Schema) -> None:
        self._schema = schema
        parts = [part for feature in features for part in feature.parts()]
        # A group may be named like a column. Then the column is meant, so columns come last.
        parts.sort(key=lambda part: not part.members)
        self._by_name = {part.name: part for part in parts}
        self._by_column = {column: feature for feature in features for column in feature.columns}
        self._dropped = {str(schema.names[column]): column for column in schema.model.dropped}
        self.all = [*self._by_name, *self._dropped]
        """Every name that a user may give."""
        self.asked: set[Feature] = set()
        """The features that were looked up. A user who names a group confirms that it is one."""

    def afresh(self) -> "FeatureNames":
        """Returns a copy in which nothing has been `asked` for yet."""
        fresh = copy(self)
        fresh.asked = set()
        return fresh

    def feature(self, name: object) -> Feature:
        """Returns the column or group that has this name, or raises InputError.

        Even a column that the model drops is a feature, since a limit can force it to change.
        """
        text = str(name)
        if text not in self._by_name:
            if text not in self._dropped:
                raise unknown("column", name, self.all)
            self._by_name[text] = feature_of(self._schema, self._dropped[text])
        self.asked.add(self._by_name[text])
        return self._by_name[text]

    def columns(self, name: object) -> tuple[int, ...]:
        """Returns the positions of the columns that a name stands for."""
        is_dropped = str(name) in self._dropped
        return (self._dropped[str(name)],) if is_dropped else self.feature(name).columns

    def whole_feature(self, name: object) -> Feature:
        """Returns the group that a named column is in, or else the column itself."""
        feature = self.feature(name)
        return self._by_column.get(feature.columns[0], feature)

    def dropped(self, columns: Iterable[int]) -> list[Feature]:
        """Returns a feature for each of these columns that the model drops."""
        names = (self._schema.names[column] for column in columns if column not in self._by_column)
        return list(map(self.feature, names))
