"""What may change."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contrastive import InputError, unknown
from contrastive_trees.cells.compiler import ExtraCuts
from contrastive_trees.cells.space import Axis, Box, Cells, Point, span
from contrastive_trees.columns.profile import feature_of
from contrastive_trees.columns.schema import Schema
from contrastive_trees.data.features import NO_DUMMY, Feature
from contrastive_trees.data.values import last_rounding_to, native, number_type

Range = tuple[float | None, float | None]
_FAR = (-math.inf, math.inf)
_FLAG = (False, True)


@dataclass(frozen=True)
class Limits:
    """All by the name of a column, or of a group of dummy columns."""

    frozen: Collection[str] = ()
    rise_only: Collection[str] = ()
    fall_only: Collection[str] = ()
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """The least and the greatest permitted value. None is no bound."""
    categories: Mapping[str, Collection[Any]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(map(len, vars(self).values()))


class Rules:
    """Limits that are checked against the features. Each binds the columns that it names."""

    def __init__(self, limits: Limits, features: Sequence[Feature], schema: Schema) -> None:
        if not isinstance(limits, Limits):
            raise InputError(f"expected limits such as Limits(frozen=['age']), not {limits!r}")
        self._schema = schema
        self._named = {each.name: each for f in features for each in f.members or (f,)}
        self._named = {feature.name: feature for feature in features} | self._named
        self._flags = {column for f in features if f.members for column in f.columns}
        self.unused: list[Feature] = []
        """Columns that the model drops, but that a limit can still force to change."""
        self._frozen = {c for name in _listed(limits.frozen) for c in self._columns(name)}
        self._rising = {self._ordered(name) for name in _listed(limits.rise_only)}
        self._falling = {self._ordered(name) for name in _listed(limits.fall_only)}
        self._ranges = {self._ordered(n): _range(n, ends) for n, ends in limits.ranges.items()}
        self._values: dict[int, set[Any]] = {}
        self._never_other: set[int] = set()
        for name, listed in limits.categories.items():
            self._permit(self._feature(name), list(_listed(listed)))

    def extra_cuts(self, features: Sequence[Feature]) -> ExtraCuts:
        """A range splits cells, and can force a change in a feature that the model ignores."""
        bound = {*self._ranges, *self._values, *self._never_other}
        return tuple(
            (index, tuple(cut for cut in self._cuts(feature) if math.isfinite(cut)))
            for index, feature in enumerate(features if bound else ())
            if not bound.isdisjoint(feature.columns)
        )

    def permitted(self, axis: Axis) -> Cells:
        """The cells within the range or the permitted categories, and the missing ones."""
        feature = axis.feature
        if feature.categories is None:
            below, top = self._cuts(feature)
            first = axis.cell_of(below) + 1 if math.isfinite(below) else 0
            return axis.missing | span(first, axis.cell_of(top))
        cells = axis.everything
        if any(
            c in self._values or c in self._ranges or c in self._never_other
            for c in feature.columns
        ):
            cells = sum(self._has(feature, c) << n for n, c in enumerate(feature.categories))
        return axis.missing | cells

    def allowed(self, axes: Sequence[Axis], row: Point) -> Box:
        box, relative = [], self._frozen | self._rising | self._falling
        for axis, cell in zip(axes, row, strict=True):
            cells = self.permitted(axis) & (~axis.missing | 1 << cell)
            if not relative.isdisjoint(axis.feature.columns):
                cells &= self._reachable(axis, cell)
            box.append(cells)
        return box

    def _reachable(self, axis: Axis, cell: int) -> Cells:
        """The cells that are left by freezing, and by moving one way."""
        feature, column = axis.feature, axis.feature.columns[0]
        if not feature.members and (column in self._frozen or axis.missing >> cell & 1):
            return 1 << cell
        if feature.categories is None:
            last = cell if column in self._falling else axis.ordered - 1
            return span(cell if column in self._rising else 0, last)
        own = feature.spread(axis.sample(cell))
        return sum(
            all(map(self._may_move, feature.columns, own, feature.spread(category))) << place
            for place, category in enumerate(feature.categories)
        )

    def _may_move(self, column: int, old: Any, new: Any) -> bool:
        barred = self._falling if new > old else self._rising
        return bool(new == old or not (column in self._frozen or column in barred))

    def _has(self, feature: Feature, category: Any) -> bool:
        if feature.members and category == NO_DUMMY and feature.columns[0] in self._never_other:
            return False
        return all(
            value in self._values.get(column, (value,))
            and (
                column not in self._ranges
                or self._ranges[column][0] <= value <= self._ranges[column][1]
            )
            for column, value in zip(feature.columns, feature.spread(category), strict=True)
        )

    def _cuts(self, feature: Feature) -> tuple[float, float]:
        """The greatest value below the range and the greatest within it, in its dtype."""
        if feature.categories is not None or feature.columns[0] not in self._ranges:
            return _FAR
        low, high = self._ranges[feature.columns[0]]
        if feature.is_integer:
            return (math.ceil(low) - 1 if math.isfinite(low) else low), (
                math.floor(high) if math.isfinite(high) else high
            )
        own = number_type(feature.dtype)
        kind = own.type if own.kind == "f" else np.float64
        with np.errstate(over="ignore"):
            below = float(np.nextafter(kind(low), kind(-math.inf)))
        return last_rounding_to(below, own), last_rounding_to(float(high), own)

    def _columns(self, name: str) -> tuple[int, ...]:
        is_dropped = str(name) in (str(self._schema.names[c]) for c in self._schema.model.dropped)
        return () if is_dropped and str(name) not in self._named else self._feature(name).columns

    def _feature(self, name: str) -> Feature:
        if str(name) not in self._named:
            dropped = {str(self._schema.names[c]): c for c in self._schema.model.dropped}
            if str(name) not in dropped:
                raise unknown("column", name, self._named | dropped)
            self.unused.append(feature_of(self._schema, dropped[str(name)]))
            self._named[str(name)] = self.unused[-1]
        return self._named[str(name)]

    def _ordered(self, name: str) -> int:
        if (feature := self._feature(name)).categories not in (None, _FLAG):
            raise InputError(f"{name!r} has categories, not an order; list the permitted ones")
        return feature.columns[0]

    def _permit(self, feature: Feature, listed: list[Any]) -> None:
        known = (
            _FLAG
            if not feature.members and feature.columns[0] in self._flags
            else feature.categories
        )
        if known is None:
            raise InputError(f"{feature.name!r} holds numbers, not categories; give it a range")
        chosen = [known[index_of(each, known, f"category of {feature.name}:")] for each in listed]
        for place, column in enumerate(feature.columns):
            values = {feature.spread(each)[place] for each in chosen}
            self._values[column] = values & self._values.get(column, values)
        if feature.members and NO_DUMMY not in chosen:
            self._never_other.add(feature.columns[0])


def index_of(label: Any, known: Sequence[Any], what: str) -> int:
    """Find a class or a category, given as itself or as the text that a user types for it."""
    if label in known:
        return known.index(label)
    for index, each in enumerate(known):
        if str(label) in (str(each), str(each).removesuffix(".0")):
            return index
        if isinstance(each, bool) and str(label).lower() in (str(int(each)), str(each).lower()):
            return index
    raise unknown(what, label, known)


def _listed(names: Iterable[Any]) -> Iterable[Any]:
    return [names] if isinstance(names, str) else names


def _range(name: str, ends: Range) -> tuple[float, float]:
    try:
        low, high = (
            far if end is None else _number(end) for end, far in zip(ends, _FAR, strict=True)
        )
    except (TypeError, ValueError):
        raise InputError(f"the range of {name!r} must be (low, high), not {ends!r}") from None
    if not low <= high or low == math.inf or high == -math.inf:
        raise InputError(f"the range of {name!r} is empty: {low:g} is not at most {high:g}")
    return low, high


def _number(end: Any) -> float:
    """A float cannot hold every whole number, such as a time in nanoseconds."""
    return plain if isinstance(plain := native(end), int) else float(end)
