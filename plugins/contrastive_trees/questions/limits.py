"""Limits, checked against the features and turned into the cells that a row may move to."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any

from contrastive import InputError
from contrastive.variables import ANYWHERE, Ends, Limits, Range, as_list, ends_of, index_of, shifted
from contrastive_trees.ensemble.boxes import Cells, Point, Region, Sides, span
from contrastive_trees.features.axis import Axis, cut_above, cut_below
from contrastive_trees.features.feature import FLAG, NO_DUMMY, Feature, Row
from contrastive_trees.features.schema import Schema
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.questions.rules import Rule, inequality_of
from contrastive_trees.values import Blank, is_number, native


class CheckedLimits:
    """Each limit binds the columns that it names."""

    def __init__(
        self, limits: Limits, names: FeatureNames, schema: Schema, following: Collection[int]
    ) -> None:
        """The `following` columns are derived, so `only` does not hold them still."""
        self._names = names
        self._frozen = {column for name in as_list(limits.frozen) for column in names.columns(name)}
        if limits.only is not None:
            free = {column for name in as_list(limits.only) for column in self._moving_with(name)}
            if free and free <= self._frozen:
                raise InputError("the limits contradict each other: all that may change is frozen")
            self._frozen |= set(range(len(schema.names))) - free - set(following)
        self._ranges = self._by_column("the range", limits.ranges)
        self._move_by = self._by_column("move_by", limits.move_by)
        self._targets: dict[int, Callable[[Any, Any], bool]] = {}
        """For a column of categories, whether it may go from one to another."""
        within: Any = copy(limits.move_within)
        for name in [name for name in within if not _has_order(names.feature(name))]:
            self._move_into(names.feature(name), as_list(within.pop(name)))
        self._move_within = self._by_column("move_within", within)
        self._steps = dict(self._move_by)
        """What may be added to a column's value, by all limits together."""
        for one_way, ends in (
            (limits.rise_only, (0, math.inf)),
            (limits.fall_only, (-math.inf, 0)),
        ):
            for name in as_list(one_way):
                if order := order_of(schema, feature := names.feature(name)):
                    self._add_target(
                        feature.columns[0], partial(_goes_on, order[:: 1 if ends[1] else -1])
                    )
                else:
                    column = self._ordered(name)
                    self._steps[column] = _met(self._steps.get(column, ANYWHERE), ends)
        for name in limits.move_by:
            low, high = self._steps[column := self._ordered(name)]
            if (low > high and low * high <= 0) or (
                column in self._frozen and not low <= 0 <= high
            ):
                raise InputError(
                    f"the limits contradict each other: move_by makes {name!r} move in a way "
                    "that another limit rules out"
                )
        self._values: dict[int, set[Any]] = {}
        self._never_other: set[int] = set()
        for name, permitted in limits.categories.items():
            self._permit(names.feature(name), as_list(permitted))
        texts, columns = as_list(limits.rules), list(map(str, schema.names))
        read = [inequality_of(text, names, columns) for text in texts]
        self.inequalities = [each for each in read if each]
        """The rules that compare columns."""
        self._rules = [
            Rule(text, names) for text, each in zip(texts, read, strict=True) if not each
        ]
        self._comparisons = [each for rule in self._rules for each in rule.comparisons]
        self._absolute = {*self._ranges, *self._values, *self._never_other}
        self._relative = {*self._frozen, *self._steps, *self._move_within, *self._targets}
        compared = (each.feature.columns[0] for each in self._comparisons)
        self._cutting = {*self._absolute, *self._move_by, *self._move_within, *compared}
        self.has_rules = bool(self._rules)

    def cuts(
        self, features: Iterable[Feature], row: Row | None
    ) -> dict[Feature, tuple[float, ...]]:
        """Limits split cells, and can force a change in a feature that the model ignores."""
        found = {}
        dropped = [
            each.admitting(row)[0] if row else each for each in self._names.dropped(self._cutting)
        ]
        for feature in (*features, *dropped) if self._cutting else ():
            if not self._cutting.isdisjoint(feature.columns):
                column, cuts = feature.columns[0], []
                if feature.categories is None:
                    ranges = [self._ranges.get(column), self._move_within.get(column)]
                    if row and column in self._move_by and type(row[column]) is not Blank:
                        ranges.append(shifted(self._move_by[column], feature.read(row)))
                    cuts = [cut for ends in ranges if ends for cut in _cuts_at(feature, ends)]
                    own = (each for each in self._comparisons if each.feature.columns == (column,))
                    cuts += (cut for each in own for cut in each.cuts(feature))
                found[feature] = tuple(sorted({cut for cut in cuts if math.isfinite(cut)}))
        return found

    def range_of(self, column: int) -> Ends:
        return self._ranges.get(column, ANYWHERE)

    def binds(self, column: int) -> bool:
        return column in self._cutting or column in self._relative

    def is_frozen(self, feature: Feature) -> bool:
        return self._frozen.issuperset(feature.columns)

    def is_open(self, column: int) -> bool:
        """Whether it may change to a category that no limit lists."""
        return column not in self._frozen and column not in self._values

    def depends_on_value(self, feature: Feature) -> bool:
        """Whether another value in the row's own cell could break a limit."""
        return not self._relative.isdisjoint(feature.columns)

    def tests(self, axes: Sequence[Axis], allowed: Region | None) -> tuple[tuple[int, Cells], ...]:
        """Where tests are counted, those that the limits need beside the model's own."""
        if allowed is None:
            return ()
        moving = {*self._move_by, *self._move_within}
        own = (
            (
                n,
                self._permitted(axis)
                if moving.isdisjoint(axis.feature.columns)
                else allowed.box[n],
            )
            for n, axis in enumerate(axes)
        )
        return (*own, *(side for sides in allowed.forbidden for side in sides.items()))

    def check(self, axes: Sequence[Axis]) -> None:
        """Refuse limits that no row at all can keep."""
        box = list(map(self._permitted, axes))
        if self._rules and not next(Region(box, self.forbidden(axes)).points(), None):
            raise InputError("the limits contradict each other: no row keeps all rules and ranges")

    def allowed(self, axes: Sequence[Axis], row: Row, point: Point) -> Region:
        box = []
        for axis, cell in zip(axes, point, strict=True):
            cells = axis.everything & ~axis.missing | 1 << cell
            if not self._absolute.isdisjoint(axis.feature.columns):
                cells &= self._permitted(axis)
            if self.depends_on_value(axis.feature):
                cells &= self._reachable(axis, row, cell)
            box.append(cells)
        return Region(box, self.forbidden(axes))

    def forbidden(self, axes: Sequence[Axis]) -> tuple[Sides, ...]:
        return tuple(sides for rule in self._rules for sides in rule.forbidden(axes))

    def _permitted(self, axis: Axis) -> Cells:
        """The cells within the range or the permitted categories, and the missing ones."""
        feature = axis.feature
        if feature.categories is None:
            return axis.missing | _cells_in(axis, self._ranges.get(feature.columns[0], ANYWHERE))
        return axis.missing | sum(
            self._has(feature, c) << n for n, c in enumerate(feature.categories)
        )

    def _reachable(self, axis: Axis, row: Row, cell: int) -> Cells:
        feature, column = axis.feature, axis.feature.columns[0]
        if feature.categories is not None:
            own = [row[each] for each in feature.columns]
            return sum(
                all(map(self._may_move, feature.columns, own, feature.spread(value))) << place
                for place, value in enumerate(axis.unordered)
            )
        if column in self._frozen or (column in self._steps and axis.missing >> cell & 1):
            return 1 << cell
        cells = _cells_in(axis, self._move_within.get(column, ANYWHERE)) | 1 << cell
        if column in self._steps:
            low, high = self._steps[column]
            cells &= span(cell if low >= 0 else 0, cell if high <= 0 else axis.ordered - 1)
        if column in self._move_by:
            cells &= _cells_in(axis, shifted(self._move_by[column], feature.read(row)))
        return cells

    def _may_move(self, column: int, old: Any, new: Any) -> bool:
        step, target = self._steps.get(column), self._move_within.get(column)
        if new != old and column in self._targets and not self._targets[column](old, new):
            return False
        if step and not (_is_in(new, shifted(step, old)) if is_number(old) else new == old):
            return False
        return bool(
            new == old or (column not in self._frozen and (not target or _is_in(new, target)))
        )

    def _move_into(self, feature: Feature, permitted: list[Any]) -> None:
        known = feature.categories or ()
        chosen = [known[index_of(x, known, f"category of {feature.name}:")] for x in permitted]
        for place, column in enumerate(feature.columns):
            values = {feature.spread(each)[place] for each in chosen}
            # A dummy may always be cleared.
            self._add_target(
                column, partial(_goes_into, values | ({0} if feature.is_dummies else set()))
            )

    def _add_target(self, column: int, test: Callable[[Any, Any], bool]) -> None:
        earlier = self._targets.get(column)
        self._targets[column] = partial(_passes_both, earlier, test) if earlier else test

    def _has(self, feature: Feature, category: Any) -> bool:
        row = feature.row_with(category)
        groups = (each for each in feature.parts() if each.is_dummies)
        return all(
            value in self._values.get(column, (value,))
            and (column not in self._ranges or _is_in(value, self._ranges[column]))
            for column, value in row.items()
        ) and not any(g.columns[0] in self._never_other and g.read(row) == NO_DUMMY for g in groups)

    def _moving_with(self, name: str) -> tuple[int, ...]:
        """A linked column cannot change alone."""
        whole = self._names.whole_feature(name)
        return whole.columns if whole.is_linked else self._names.columns(name)

    def _by_column(self, what: str, ranges: Mapping[str, Range]) -> dict[int, Ends]:
        return {
            self._ordered(n): ends_of(f"{what} of {n!r}", ends, what == "move_by")
            for n, ends in ranges.items()
        }

    def _ordered(self, name: str) -> int:
        feature = self._names.feature(name)
        if not _has_order(feature):
            raise InputError(f"{name!r} has categories, not an order; list the permitted ones")
        return feature.columns[0]

    def _permit(self, feature: Feature, permitted: list[Any]) -> None:
        known, whole = feature.categories, self._names.whole_feature(feature.name)
        if known is None and whole.members:
            place = whole.columns.index(feature.columns[0])
            known = tuple(dict.fromkeys(whole.spread(each)[place] for each in whole.unordered))
        if known is None:
            raise InputError(f"{feature.name!r} holds numbers, not categories; give it a range")
        chosen = [
            known[index_of(each, known, f"category of {feature.name}:")] for each in permitted
        ]
        for place, column in enumerate(feature.columns):
            values = {feature.spread(each)[place] for each in chosen}
            self._values[column] = values & self._values.get(column, values)
        if feature.is_dummies and NO_DUMMY not in chosen:
            self._never_other.add(feature.columns[0])


def _is_lookup_table(feature: Feature) -> bool:
    """Whether its categories are numbers, as behind a step such as `month % 12`."""
    return feature.categories is not None and math.isfinite(feature.span[0])


def _has_order(feature: Feature) -> bool:
    """Whether a range of its values makes sense."""
    return feature.categories in (None, FLAG) or _is_lookup_table(feature)


def order_of(schema: Schema, feature: Feature) -> list[Any]:
    """Its categories from the lowest up, if the data has them in an order."""
    if _is_lookup_table(feature):
        return sorted(feature.categories or ())
    dtype = schema.column(feature.columns[0]).dtype if schema.data is not None else feature.dtype
    is_ordered = feature.categories is not None and getattr(dtype, "ordered", False)
    return list(map(native, dtype.categories)) if is_ordered and not feature.members else []


def _goes_on(order: list[Any], old: Any, new: Any) -> bool:
    return old in order and new in order[order.index(old) :]


def _goes_into(values: set[Any], _: Any, new: Any) -> bool:
    return new in values


def _passes_both(first: Any, second: Any, old: Any, new: Any) -> bool:
    return bool(first(old, new) and second(old, new))


def _met(first: Ends, second: Ends) -> Ends:
    return max(first[0], second[0]), min(first[1], second[1])


def _is_in(value: Any, ends: Ends) -> bool:
    return is_number(value) and ends[0] <= value <= ends[1]


def _cuts_at(feature: Feature, ends: Ends) -> Ends:
    return cut_below(feature, ends[0]), cut_above(feature, ends[1])


def _cells_in(axis: Axis, ends: Ends) -> Cells:
    """The axis must have cuts at both ends."""
    below, top = _cuts_at(axis.feature, ends)
    first = axis.cell_of(below) + 1 if math.isfinite(below) else 0
    return span(first, axis.cell_of(top)) if below < top else 0
