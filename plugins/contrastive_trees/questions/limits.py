"""Turns limits into the cells that a row may move to.

The model's thresholds cut each feature into *cells*, and a feature with its cells is an *axis*.
Limits add cuts of their own, so that each cell is permitted either entirely or not at all.

An *absolute* limit, such as a range, says where a value must end. A *relative* one, such as
`move_by` or `frozen`, depends on the value that the row starts from. A *box* has a set of cells of
each feature.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from contrastive import InputError
from contrastive.variables import (
    ANYWHERE,
    Ends,
    Limits,
    VariableLimits,
    as_list,
    index_of,
    read_limits,
    shifted,
)
from contrastive_trees.ensemble.boxes import Cells, Point, Region, Sides, span
from contrastive_trees.features.axis import Axis, cut_above, cut_below
from contrastive_trees.features.expressions import Inequality
from contrastive_trees.features.feature import FLAG, NO_DUMMY, Feature, Row
from contrastive_trees.features.schema import Schema
from contrastive_trees.features.wording import is_lookup_table
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.questions.rules import Rule, inequality_of
from contrastive_trees.values import Blank, is_number, native


class CheckedLimits:
    """A request's limits, by the model's columns. Each binds only the columns that it names."""

    def __init__(
        self, limits: Limits, names: FeatureNames, schema: Schema, derived: Collection[int]
    ) -> None:
        """Raises InputError for a limit that does not fit its column.

        The `derived` columns follow others, so `only` does not freeze them.
        """
        self._names = names
        self._column_names = list(map(str, schema.names))
        columns = {name: column for column, name in enumerate(self._column_names)}
        inputs = (name for name, column in columns.items() if column not in derived)
        records = read_limits(limits, inputs, self._members, self._freed_by)
        self._frozen = {columns[record.name] for record in records if record.is_frozen}

        self._values: dict[int, set[Any]] = {}
        """For a column of categories, the values among which it must end."""
        self._needs_dummy: set[int] = set()
        """The first column of each group of dummies in which one must be set."""
        self._target_values: dict[int, set[Any]] = {}
        """`move_within`, for a column of categories."""
        self._moves_to_dummy: list[Feature] = []
        """The groups of dummies that `move_within` does not let move to having none set."""
        self._directions: dict[int, tuple[list[Any], Ends]] = {}
        """For ordered categories, their order and how far the value may move along it."""
        numbers: dict[int, VariableLimits] = {}
        for record in records:
            if record.categories is not None:
                self._add_categories(record, names.feature(record.name))
            if record.range or record.move or record.move_within is not None:
                feature = names.feature(record.name)
                order = order_of(schema, feature)
                if record.direction and order:
                    self._directions[feature.columns[0]] = (order, record.direction)
                    record.direction = None  # The order replaces that of any numbers.
                if _has_order(feature):
                    numbers[feature.columns[0]] = record
                elif record.range or record.move:
                    raise record.lacks_order()
                elif record.move_within is not None:
                    self._add_targets(record, feature)
        self._ranges = {column: record.range for column, record in numbers.items() if record.range}
        self._moves = {column: record.move for column, record in numbers.items() if record.move}
        """What may be added to a number, by `move_by` and its direction together."""
        self._move_by = {
            column: record.move_by for column, record in numbers.items() if record.move_by
        }
        self._target_ranges = {
            column: record.target_range()
            for column, record in numbers.items()
            if record.move_within is not None
        }

        self.rules: list[Rule] = []
        """The rules that compare columns with values."""
        self.inequalities: list[Inequality] = []
        """The rules that compare columns with each other."""
        for text in as_list(limits.rules):
            inequality = inequality_of(text, names, self._column_names)
            if inequality:
                self.inequalities.append(inequality)
            else:
                self.rules.append(Rule(text, names))

        self.has_rules = bool(self.rules)
        """Whether there is a rule other than the `inequalities`."""
        self._comparisons = [comparison for rule in self.rules for comparison in rule.comparisons]
        compared = (comparison.feature.columns[0] for comparison in self._comparisons)
        self._absolute = {*self._ranges, *self._values}
        self._relative = self._frozen.union(
            self._moves, self._directions, self._target_ranges, self._target_values
        )
        in_inequalities = {column for rule in self.inequalities for column in rule.columns}
        self._dropped_parts = in_inequalities.intersection(schema.model.dropped)
        """The columns that an inequality reads though the model drops them."""
        self._cutting = self._dropped_parts.union(
            self._absolute, self._move_by, self._target_ranges, compared
        )
        """The columns that need an axis, with cuts at their limits."""

    def _members(self, name: str) -> list[str]:
        """Returns the names of the columns that a column's or a group's name stands for."""
        return [self._column_names[column] for column in self._names.columns(name)]

    def _freed_by(self, name: str) -> list[str]:
        """Returns the columns that may change if `only` has this name. Linked ones go together."""
        whole = self._names.whole_feature(name)
        columns = whole.columns if whole.is_linked else self._names.columns(name)
        return [self._column_names[column] for column in columns]

    def _add_targets(self, record: VariableLimits, feature: Feature) -> None:
        """Notes the categories that a feature may move to."""
        targets = _matched(record.move_within, feature.categories or (), feature)
        if feature.is_dummies and NO_DUMMY not in targets:
            self._moves_to_dummy.append(feature)
            targets.append(NO_DUMMY)  # The row's own dummy must be cleared to set another.
        _narrow(self._target_values, feature, targets)

    def _add_categories(self, record: VariableLimits, feature: Feature) -> None:
        """Notes the categories among which a feature must end."""
        categories, whole = feature.categories, self._names.whole_feature(feature.name)
        if categories is None and whole.members:
            # A number that is linked with other columns has just the values of the data.
            place = whole.columns.index(feature.columns[0])
            values = (whole.spread(category)[place] for category in whole.unordered)
            categories = tuple(dict.fromkeys(values))
        if categories is None:
            raise record.lacks_categories()
        permitted = _matched(record.categories or (), categories, feature)
        _narrow(self._values, feature, permitted)
        if feature.is_dummies and NO_DUMMY not in permitted:
            self._needs_dummy.add(feature.columns[0])

    def cuts(
        self, features: Iterable[Feature], row: Row | None
    ) -> dict[Feature, tuple[float, ...]]:
        """Returns the features that limits need an axis for, each with the cuts that they add.

        Columns that the model drops are among them, since a limit can force one to change.
        """
        if not self._cutting:
            return {}
        dropped = self._names.dropped(self._cutting)
        if row:
            dropped = [feature.admitting(row)[0] for feature in dropped]
        return {
            feature: self._cuts_of(feature, row)
            for feature in (*features, *dropped)
            if not self._cutting.isdisjoint(feature.columns)
        }

    def _cuts_of(self, feature: Feature, row: Row | None) -> tuple[float, ...]:
        """Returns the cuts that the limits add to one feature, in rising order."""
        if feature.categories is not None:
            return ()
        column = feature.columns[0]
        ranges = [self._ranges.get(column), self._target_ranges.get(column)]
        if row and type(row[column]) is not Blank:
            value = feature.read(row)
            if column in self._move_by:
                ranges.append(shifted(self._move_by[column], value))
            if column in self._dropped_parts:
                ranges.append((value, value))  # Any move of it must count as a change.
        cuts = {cut for ends in ranges if ends for cut in _cuts_at(feature, ends)}
        for comparison in self._comparisons:
            if comparison.feature.columns == (column,):
                cuts.update(comparison.cuts(feature))
        return tuple(sorted(filter(math.isfinite, cuts)))

    def range_of(self, column: int) -> Ends:
        """Returns the range in which a column must end."""
        return self._ranges.get(column, ANYWHERE)

    def binds(self, column: int) -> bool:
        """Returns whether a limit or a `Rule` names the column."""
        return column in self._cutting or column in self._relative

    def is_frozen(self, feature: Feature) -> bool:
        """Returns whether none of the feature's columns may change."""
        return self._frozen.issuperset(feature.columns)

    def is_open(self, column: int) -> bool:
        """Returns whether a column may change to a category that no limit lists."""
        return column not in self._frozen and column not in self._values

    def depends_on_value(self, feature: Feature) -> bool:
        """Returns whether another value in the row's own cell could break a limit."""
        return not self._relative.isdisjoint(feature.columns)

    def tests(self, axes: Sequence[Axis], allowed: Region | None) -> tuple[tuple[int, Cells], ...]:
        """Returns the tests that the limits need beside the model's own, where tests are counted.

        A test is the index of an axis, and some of its cells.
        """
        if allowed is None:
            return ()
        moving = {*self._move_by, *self._target_ranges}
        permitted = [
            self._permitted(axis) if moving.isdisjoint(axis.feature.columns) else cells
            for axis, cells in zip(axes, allowed.box, strict=True)
        ]
        return (
            *enumerate(permitted),
            *(side for sides in allowed.forbidden for side in sides.items()),
        )

    def check(self, axes: Sequence[Axis]) -> None:
        """Raises InputError if no row at all satisfies the rules and the absolute limits."""
        region = Region(list(map(self._permitted, axes)), self.forbidden(axes))
        if not next(region.points(), None):
            raise InputError("the limits contradict each other: no row keeps all rules and ranges")

    def allowed(self, axes: Sequence[Axis], row: Row, point: Point) -> Region:
        """Returns the region to which a row may move. `point` has its cell on each axis."""
        # A value may stay missing, but never becomes so.
        box = [
            (axis.everything & ~axis.missing) | (1 << cell)
            for axis, cell in zip(axes, point, strict=True)
        ]
        if self._absolute or self._relative:
            for index, axis in enumerate(axes):
                if not self._absolute.isdisjoint(axis.feature.columns):
                    box[index] &= self._permitted(axis)
                if self.depends_on_value(axis.feature):
                    box[index] &= self._reachable(axis, row, point[index])
        return Region(box, self.forbidden(axes))

    def forbidden(self, axes: Sequence[Axis]) -> tuple[Sides, ...]:
        """Returns the boxes in which a rule is broken."""
        return tuple(sides for rule in self.rules for sides in rule.forbidden(axes))

    def _permitted(self, axis: Axis) -> Cells:
        """Returns the cells that satisfy the absolute limits, and those of missing values."""
        feature = axis.feature
        if feature.categories is None:
            return axis.missing | _cells_in(axis, self.range_of(feature.columns[0]))
        return axis.missing | sum(
            1 << cell
            for cell, category in enumerate(feature.categories)
            if self._is_permitted(feature, category)
        )

    def _is_permitted(self, feature: Feature, category: Any) -> bool:
        """Returns whether a category satisfies the absolute limits on all its columns."""
        row = feature.row_with(category)
        for column, value in row.items():
            if column in self._values and value not in self._values[column]:
                return False
            if column in self._ranges and not _is_in(value, self._ranges[column]):
                return False
        return not any(
            part.is_dummies and part.columns[0] in self._needs_dummy and part.read(row) == NO_DUMMY
            for part in feature.parts()
        )

    def _reachable(self, axis: Axis, row: Row, start: int) -> Cells:
        """Returns the cells that satisfy the relative limits, for a row in the cell `start`."""
        feature = axis.feature
        if feature.categories is not None:
            old_values = [row[column] for column in feature.columns]
            return sum(
                1 << cell
                for cell, category in enumerate(axis.unordered)
                if all(map(self._may_move, feature.columns, old_values, feature.spread(category)))
                and not self._clears_all_dummies(row, feature.row_with(category))
            )
        column, staying = feature.columns[0], 1 << start
        if column in self._frozen or (column in self._moves and axis.missing & staying):
            return staying
        cells = _cells_in(axis, self._target_ranges.get(column, ANYWHERE)) | staying
        if column in self._moves:
            low, high = self._moves[column]
            cells &= span(start if low >= 0 else 0, start if high <= 0 else axis.ordered - 1)
        if column in self._move_by:
            cells &= _cells_in(axis, shifted(self._move_by[column], feature.read(row)))
        return cells

    def _clears_all_dummies(self, row: Row, new_values: Any) -> bool:
        """Returns whether a move leaves no dummy set in a group whose `move_within` needs one."""
        return any(
            group.read(new_values) == NO_DUMMY and group.read(row) != NO_DUMMY
            for group in self._moves_to_dummy
            if new_values.keys() >= set(group.columns)
        )

    def _may_move(self, column: int, old: Any, new: Any) -> bool:
        """Returns whether a column of a feature with categories may go from `old` to `new`."""
        move = self._moves.get(column)
        if move and is_number(old) and not _is_in(new, shifted(move, old)):
            return False
        if new == old:
            return True
        if column in self._frozen or (move and not is_number(old)):
            return False
        if column in self._directions:
            order, direction = self._directions[column]
            is_ranked = old in order and new in order
            if not (is_ranked and _is_in(order.index(new) - order.index(old), direction)):
                return False
        if column in self._target_values and new not in self._target_values[column]:
            return False
        return column not in self._target_ranges or _is_in(new, self._target_ranges[column])


def order_of(schema: Schema, feature: Feature) -> list[Any]:
    """Returns a feature's categories from the lowest up, or none if they have no order."""
    if is_lookup_table(feature):
        return sorted(feature.categories or ())
    dtype = schema.column(feature.columns[0]).dtype if schema.data is not None else feature.dtype
    is_ordered = feature.categories is not None and getattr(dtype, "ordered", False)
    return list(map(native, dtype.categories)) if is_ordered and not feature.members else []


def _has_order(feature: Feature) -> bool:
    """Returns whether a range of its values makes sense."""
    return feature.categories in (None, FLAG) or is_lookup_table(feature)


def _matched(labels: Iterable[Any], categories: Sequence[Any], feature: Feature) -> list[Any]:
    """Returns the categories that a user's labels stand for."""
    what = f"category of {feature.name}:"
    return [categories[index_of(label, categories, what)] for label in as_list(labels)]


def _narrow(by_column: dict[int, set[Any]], feature: Feature, categories: list[Any]) -> None:
    """Narrows the set of each of a feature's columns to its values in these categories."""
    for place, column in enumerate(feature.columns):
        values = {feature.spread(category)[place] for category in categories}
        by_column[column] = values & by_column.get(column, values)


def _is_in(value: Any, ends: Ends) -> bool:
    """Returns whether a value is a number within a range."""
    return is_number(value) and ends[0] <= value <= ends[1]


def _cuts_at(feature: Feature, ends: Ends) -> Ends:
    """Returns the two cuts that enclose a range."""
    return cut_below(feature, ends[0]), cut_above(feature, ends[1])


def _cells_in(axis: Axis, ends: Ends) -> Cells:
    """Returns the cells within a range. The axis must have cuts at both of its ends."""
    below, top = _cuts_at(axis.feature, ends)
    first = axis.cell_of(below) + 1 if math.isfinite(below) else 0
    return span(first, axis.cell_of(top)) if below < top else 0
