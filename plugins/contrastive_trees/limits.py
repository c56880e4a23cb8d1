"""What may change."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from contrastive import InputError, unknown
from contrastive_trees.features import Feature
from contrastive_trees.space import Axis, Box, Cells, Point, span

Range = tuple[float | None, float | None]
_FAR = (-math.inf, math.inf)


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
    """Limits that are checked against the features, and keyed by their first columns."""

    def __init__(self, limits: Limits, features: Sequence[Feature], columns: Sequence[Any]) -> None:
        if not isinstance(limits, Limits):
            raise InputError(f"expected limits such as Limits(frozen=['age']), not {limits!r}")
        self._features = features
        self._named = {str(columns[c]): feature for feature in features for c in feature.columns}
        self._named |= {
            feature.name: feature for feature in features if feature.name not in self._named
        }
        self.frozen = {self._feature(name).columns[0] for name in _listed(limits.frozen)}
        self.rising = {self._numeric(name) for name in _listed(limits.rise_only)}
        self.falling = {self._numeric(name) for name in _listed(limits.fall_only)}
        self.ranges = {
            self._numeric(name): _range(name, ends) for name, ends in limits.ranges.items()
        }
        self.categories = dict(self._permitted(*each) for each in limits.categories.items())

    def extra_cuts(self) -> tuple[tuple[int, tuple[float, ...]], ...]:
        """A range splits cells, and can force a change in a feature that the model ignores."""
        return tuple(
            (index, tuple(cut for cut in self.ranges.get(column, ()) if math.isfinite(cut)))
            for index, feature in enumerate(self._features)
            if (column := feature.columns[0]) in self.ranges or column in self.categories
        )

    def permitted(self, axis: Axis) -> Cells:
        """The cells within the range or the permitted categories, and the missing one."""
        column = axis.feature.columns[0]
        if column in self.categories:
            listed = self.categories[column]
            return axis.missing | sum(1 << n for n, c in enumerate(axis.loose) if c in listed)
        if column in self.ranges:
            ends = self.ranges[column]
            below, top = (
                math.floor(x) if axis.feature.is_integer and math.isfinite(x) else x for x in ends
            )
            first = axis.cell_of(below) + 1 if math.isfinite(below) else 0
            return axis.missing | span(first, axis.cell_of(top))
        return axis.everything

    def allowed(self, axes: Sequence[Axis], row: Point) -> Box:
        box = []
        for axis, cell in zip(axes, row, strict=True):
            column, is_missing = axis.feature.columns[0], axis.missing >> cell & 1
            cells = self.permitted(axis) & ~(0 if is_missing else axis.missing)
            if column in self.frozen or (is_missing and column in self.rising | self.falling):
                cells &= 1 << cell
            if column in self.rising:
                cells = cells >> cell << cell
            if column in self.falling:
                cells &= span(0, cell)
            box.append(cells)
        return box

    def _feature(self, name: str) -> Feature:
        if str(name) not in self._named:
            raise unknown("column", name, self._named)
        return self._named[str(name)]

    def _numeric(self, name: str) -> int:
        if (feature := self._feature(name)).categories is not None:
            raise InputError(f"{name!r} has categories, not an order; list the permitted ones")
        return feature.columns[0]

    def _permitted(self, name: str, listed: Iterable[Any]) -> tuple[int, list[Any]]:
        if (feature := self._feature(name)).categories is None:
            raise InputError(f"{name!r} holds numbers, not categories; give it a range")
        known = feature.categories
        indices = [index_of(each, known, f"category of {name}:") for each in _listed(listed)]
        return feature.columns[0], [known[index] for index in indices]


def index_of(label: Any, known: Sequence[Any], what: str) -> int:
    """Find a class or a category, given as itself or as the text that a user types for it."""
    if label in known:
        return known.index(label)
    for index, each in enumerate(known):
        if str(label) in (str(each), str(each).removesuffix(".0")):
            return index
    raise unknown(what, label, known)


def _listed(names: Iterable[Any]) -> Iterable[Any]:
    return [names] if isinstance(names, str) else names


def _range(name: str, ends: Range) -> tuple[float, float]:
    """As cuts: the greatest value below the range, and the greatest within it."""
    try:
        low, high = (
            far if end is None else float(end) for end, far in zip(ends, _FAR, strict=True)
        )
    except (TypeError, ValueError):
        raise InputError(f"the range of {name!r} must be (low, high), not {ends!r}") from None
    if not low <= high:
        raise InputError(f"the range of {name!r} is empty: {low:g} is not at most {high:g}")
    return math.nextafter(low, -math.inf), high
