"""Judges single values by the user's `Limits`, as the user stated them.

The search gets its limits from `questions/limits.py`, as sets of cells. This is a second reading
of them, in values, so that a fault in either one shows as a disagreement.

An *axis* is a feature with the *cells*, intervals or categories, that the model tells apart.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from contrastive import BackendError
from contrastive.variables import ANYWHERE, Ends, Limits, as_list, ends_of, index_of, shifted
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import FLAG, Feature, Row
from contrastive_trees.features.wording import is_lookup_table
from contrastive_trees.questions.limits import order_of
from contrastive_trees.questions.question import Question
from contrastive_trees.values import Blank, as_stored, is_number

NO_NUMBER = (math.inf, -math.inf)
"""The range that holds no number."""


class _Limit(NamedTuple):
    """One limit, as it applies to one row: where the values of some columns may end."""

    keyword: str
    columns: tuple[int, ...]
    may_stay: bool
    """Whether the row's own values meet it, wherever they lie."""
    ends: Ends = NO_NUMBER
    """The permitted numbers."""
    categories: Collection[tuple[Any, ...]] = ()
    """The permitted categories, each as its values in the columns."""


class RowLimits:
    """The limits on the single features of one row. `rules.py` has those between features."""

    def __init__(self, question: Question) -> None:
        self._plan, self._row = question.plan, question.rows[0]
        self._schema = question.translation.schema
        self._axis_of = {
            column: axis for axis in question.translation.axes for column in axis.feature.columns
        }
        stated = question.plan.request.limits or Limits()
        self._by_column: dict[int, list[_Limit]] = {}
        for limit in (*self._frozen(stated), *self._on_ends(stated), *self._on_moves(stated)):
            if limit.columns[0] in self._axis_of:
                self._by_column.setdefault(limit.columns[0], []).append(limit)
            elif not limit.may_stay:  # A column with no axis always stays as it is.
                name = self._schema.names[limit.columns[0]]
                raise BackendError(f"the search left out `{limit.keyword}` of {name!r}")
        self.limited_axes = {
            index
            for index, axis in enumerate(question.translation.axes)
            for column in axis.feature.columns
            if any(not limit.may_stay for limit in self._by_column.get(column, ()))
        }
        """The axes on which the row's own value may break a limit."""

    def breach(self, axis: Axis, value: Any) -> str | None:
        """Returns what is wrong with the feature ending at this value, or None if nothing is."""
        feature = axis.feature
        if is_missing(axis, value):
            stays = value == feature.read(self._row)
            return None if stays else f"{feature.name!r} becomes missing"
        new_values = feature.row_with(value)
        for column in feature.columns:
            for limit in self._by_column.get(column, ()):
                if not self._meets(limit, feature, new_values):
                    return f"{feature.name!r} breaks the limit `{limit.keyword}`"
        return None

    def ends(self, feature: Feature, keyword: str | None = None) -> Ends:
        """Returns the range to which a number may move, under all limits or those of a keyword."""
        low, high = ANYWHERE
        for limit in self._by_column.get(feature.columns[0], ()):
            if keyword in (None, limit.keyword):
                low, high = max(low, limit.ends[0]), min(high, limit.ends[1])
        return low, high

    def _meets(self, limit: _Limit, feature: Feature, new_values: dict[int, Any]) -> bool:
        """Returns whether new values of a feature's columns meet one limit."""
        values = tuple(new_values[column] for column in limit.columns)
        old_values = tuple(self._row[column] for column in limit.columns)
        if feature.categories is None:
            old_values = (stored(feature, feature.read(self._row)),)
            values = (stored(feature, values[0]),)
        if (limit.may_stay and values == old_values) or values in limit.categories:
            return True
        low, high = (stored(feature, end) for end in limit.ends)
        return is_number(values[0]) and low <= values[0] <= high

    def _frozen(self, stated: Limits) -> Iterator[_Limit]:
        """Yields a limit for each column that `frozen` or `only` holds still."""
        names = self._plan.names
        for name in as_list(stated.frozen):
            for column in names.columns(name):
                yield _Limit("frozen", (column,), may_stay=True)
        if stated.only is None:
            return
        free = {derived.column for derived in self._plan.derived}
        for name in as_list(stated.only):
            group = names.whole_feature(name)
            free.update(group.columns if group.is_linked else names.columns(name))
        for column in self._axis_of.keys() - free:
            yield _Limit("only", (column,), may_stay=True)

    def _on_ends(self, stated: Limits) -> Iterator[_Limit]:
        """Yields the limits that say where a value must end."""
        names = self._plan.names
        for name, ends in stated.ranges.items():
            yield _Limit("ranges", names.columns(name), False, ends_of("ranges", ends))
        for name, labels in stated.categories.items():
            yield from self._among("categories", name, labels, may_stay=False)
        for name, targets in stated.move_within.items():
            feature = names.feature(name)
            if feature.categories in (None, FLAG) or is_lookup_table(feature):
                yield _Limit("move_within", feature.columns, True, ends_of("move_within", targets))
            else:
                yield from self._among("move_within", name, targets, may_stay=True)

    def _among(
        self, keyword: str, name: str, labels: Iterable[Any], may_stay: bool
    ) -> Iterator[_Limit]:
        """Yields the limit that a feature ends in one of the categories with these labels."""
        feature, group = self._plan.names.feature(name), self._plan.names.whole_feature(name)
        known = feature.categories
        if known is None:  # A number that is linked to other columns has just the data's values.
            known = tuple(feature.read(group.row_with(category)) for category in group.unordered)
        categories = [
            tuple(feature.spread(known[index_of(label, known, "category")]))
            for label in as_list(labels)
        ]
        axis = self._axis_of.get(feature.columns[0])
        if axis and set(feature.columns) <= set(axis.feature.columns):
            yield _Limit(keyword, feature.columns, may_stay, categories=categories)
            return
        # The row contradicts an inferred group, so its columns change one by one.
        for place, column in enumerate(feature.columns):
            values = [(category[place],) for category in categories]
            yield _Limit(keyword, (column,), may_stay, categories=values)

    def _on_moves(self, stated: Limits) -> Iterator[_Limit]:
        """Yields the limits that say how a value may move from where it is."""
        for name in as_list(stated.rise_only):
            yield self._one_way("rise_only", name, (0, math.inf))
        for name in as_list(stated.fall_only):
            yield self._one_way("fall_only", name, (-math.inf, 0))
        for name, ends in stated.move_by.items():
            yield self._moved_by("move_by", name, ends_of("move_by", ends, takes_shares=True))

    def _one_way(self, keyword: str, name: str, move: Ends) -> _Limit:
        """Returns the limit that a number, or an ordered category, moves in one direction."""
        feature = self._plan.names.feature(name)
        order = order_of(self._schema, feature)
        if not order:
            return self._moved_by(keyword, name, move)._replace(may_stay=True)
        old_value = feature.read(self._row)
        reachable = [
            (category,)
            for rank, category in enumerate(order)
            if old_value in order and move[0] <= rank - order.index(old_value) <= move[1]
        ]
        return _Limit(keyword, feature.columns, True, categories=reachable)

    def _moved_by(self, keyword: str, name: str, move: Ends) -> _Limit:
        """Returns the limit that a number ends this far from the row's. A missing one stays."""
        feature = self._plan.names.feature(name)
        old_value, axis = feature.read(self._row), self._axis_of.get(feature.columns[0])
        if not is_number(old_value) or (axis and axis.ordered and is_missing(axis, old_value)):
            return _Limit(keyword, feature.columns, may_stay=True)
        return _Limit(keyword, feature.columns, False, shifted(move, old_value))


def is_missing(axis: Axis, value: Any) -> bool:
    """Returns whether a value is blank, or stands for a missing one as a marker does."""
    return type(value) is Blank or bool(axis.missing >> axis.cell_of(value) & 1)


def stored(feature: Feature, value: Any) -> Any:
    """Returns a value as the feature's column holds it. In float32, 0.1 is 0.10000000149."""
    if feature.is_integer or feature.categories is not None or not is_number(value):
        return value
    return as_stored(value, feature.dtype)


def cell_ends(axis: Axis, cell: int) -> Ends:
    """Returns the least and the greatest number of an ordered cell."""
    below, greatest = axis.limits(cell, cell)
    return (below + 1 if axis.feature.is_integer else math.nextafter(below, math.inf)), greatest


def changed_axes(question: Question, row: Row) -> list[int]:
    """Returns the indices of the axes on which a row differs from the question's."""
    old_row = question.rows[0]
    return [
        index
        for index, axis in enumerate(question.translation.axes)
        if any(row[column] != old_row[column] for column in axis.feature.columns)
    ]
