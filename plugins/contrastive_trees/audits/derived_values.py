"""From a point to rows whose derived columns are true to their parts, or to why there are none."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from contrastive.variables import Ends
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Sides, span
from contrastive_trees.features.derived import Derived
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.values import is_number

_WIDENING_BOXES = 30
Spans = dict[int, Ends]
"""By axis, the least and the greatest value of each part."""
_Runs = dict[int, tuple[int, int]]
"""By axis, the first and the last of some ordered cells."""


class _Link(NamedTuple):
    """A derived column of one row."""

    derived: Derived
    axis: int
    parts: dict[int, int]
    """The axis of each of its columns."""

    def over(self, spans: Spans) -> Ends:
        return self.derived.over({column: spans[axis] for column, axis in self.parts.items()})

    def lacks_a_part(self, spans: Spans) -> bool:
        """Whether a part is blank, and so has no span, or is a code for a missing value."""
        if not spans.keys() >= {*self.parts.values()}:
            return True
        return any(spans[self.parts[part]] == (code, code) for part, code in self.derived.codes)


class DerivedSolver:
    def __init__(self, space: Space, clock: Clock, rising: int | None = None) -> None:
        """On the axis `rising`, the second row has the greater value."""
        self._space, self._clock = space, clock
        self._links = [
            _Link(each, at[view.axis_of[each.column]], {c: at[view.axis_of[c]] for c in parts})
            for at in space.places
            for view in space.views
            for each in view.derived
            if view.axis_of.keys() >= {each.column, *(parts := each.expression.columns)}
        ]
        own = space.views[0].axis_of
        self._rules = [
            (rule, {column: at[own[column]] for column in rule.columns})
            for at in space.places
            for rule in space.inequalities
        ]
        compared = (axis for _, axes in self._rules for axis in axes.values())
        self.parts = {*(axis for link in self._links for axis in link.parts.values()), *compared}
        self.parts -= {link.axis for link in self._links}
        self._order = (rising, space.twins[rising]) if rising in self.parts else None
        self._divisors = {
            link.parts[column] for link in self._links for column in link.derived.divisor_columns
        }

    def rows(self, point: Point, near: Values, is_pinned: bool = False) -> list[Values] | Sides:
        """Or else a box around the point that has none. If it `is_pinned`, the first is `near`."""
        space, rows = self._space, self._space.rows_at(point, near)
        wanted: dict[int, Any] = {
            place: row[space.names[place][0]]
            for row, places in zip(rows, space.places, strict=True)
            for place in self.parts.intersection(places)
        }
        known = [n for n in self.parts if point[n] < space.axes[n].ordered]
        whole = self._spans({n: (point[n], point[n]) for n in known})
        if is_pinned:
            whole |= {n: (wanted[n], wanted[n]) for n in known if n in space.places[0]}
        if (
            values := next(
                self._values({n: (x, x) for n, x in enumerate(point)}, whole, wanted), None
            )
        ) is None:
            return self._without(point, [] if is_pinned else known, wanted)
        for row, places in zip(rows, space.places, strict=True):
            row |= {space.names[n][0]: value for n, value in values.items() if n in places}
            for view in space.views:
                for each in view.derived if not is_pinned or row is not rows[0] else ():
                    if self._is_due(each, view.row(row)):
                        row[view.names[each.column]] = each.of(view.row(row))
        return rows

    def _is_due(self, derived: Derived, row: list[Any]) -> bool:
        """One that no model tests may have been left with a divisor of 0."""
        if derived.lacks_a_part(row):
            return derived.filler is not None
        return all(divisor.at(row) for divisor in derived.expression.divisors)

    def _spans(self, runs: _Runs) -> Spans:
        """A column that divides stays on its side of 0."""
        spans = {}
        for index, run in runs.items():
            feature, (low, high) = (
                self._space.axes[index].feature,
                self._space.axes[index].limits(*run),
            )
            markers = [marker for marker in feature.markers if low < marker <= high]
            if markers and run[0] == run[1]:  # A marker has a cell to itself.
                spans[index] = markers[0], markers[0]
                continue
            low, high = max(low, -LARGEST), min(high, LARGEST)
            if index in self._divisors:
                below = -1 if feature.is_integer else -1 / LARGEST
                above = 0 if feature.is_integer else 1 / LARGEST
                low, high = (
                    (max(low, above), high) if feature.median >= 0 else (low, min(high, below))
                )
            spans[index] = self._after(index, low), math.floor(high) if feature.is_integer else high
        return spans

    def _after(self, index: int, value: float) -> float:
        is_whole = self._space.axes[index].feature.is_integer
        return math.floor(value) + 1 if is_whole else math.nextafter(value, math.inf)

    def _values(
        self, runs: _Runs, whole: Spans, wanted: dict[int, Any], budget: float = math.inf
    ) -> Iterator[dict[int, Any]]:
        """The spans are halved until some values meet all formulas, or none can.

        Past the `budget` of boxes, it gives no values rather than say that there are none.
        """
        pending = deque([whole])
        while pending:
            self._clock.check()
            if (budget := budget - 1) < 0:
                yield {}
            if not self._may_hold(runs, spans := pending.popleft()):
                continue
            middles = {n: self._middle(n, *ends) for n, ends in spans.items()}
            nearest = {
                n: x if spans[n][0] <= (x := wanted[n]) <= spans[n][1] else middles[n]
                for n in spans
            }
            for values in (nearest, middles):
                if self._may_hold(runs, {n: (x, x) for n, x in values.items()}):
                    yield values
            sizes = {n: (b - a) / max(abs(a), abs(b)) for n, (a, b) in spans.items() if a < b}
            if sizes:
                index = max(sizes, key=lambda n: (sizes[n], spans[n][1] - spans[n][0]))
                (low, high), middle = spans[index], middles[index]
                pending += [
                    spans | {index: x} for x in ((low, middle), (self._after(index, middle), high))
                ]

    def _middle(self, index: int, low: float, high: float) -> float:
        """A round value below the high end. With a far end, it is not far from the other."""
        feature = self._space.axes[index].feature
        near = min(max(0, low), high)
        reach = 2 * abs(near) + (feature.deviation or 1)
        middle = (
            min(max(low / 2 + high / 2, near - reach), near + reach) if not low < 0 < high else 0
        )
        options = (
            (math.floor(middle),)
            if feature.is_integer
            else (float(f"{middle:.{n}g}") for n in (2, 4, 7, 17))
        )
        return next(
            (x for x in options if low <= x < high and abs(x - middle) <= (high - low) / 2), low
        )

    def _may_hold(self, runs: _Runs, spans: Spans) -> bool:
        if any(low > high for low, high in spans.values()):
            return False
        if (
            self._order
            and spans.keys() >= {*self._order}
            and spans[self._order[0]][0] >= spans[self._order[1]][1]
        ):
            return False
        known = dict(spans)
        for link in self._links:
            axis, (first, last) = self._space.axes[link.axis], runs[link.axis]
            if link.lacks_a_part(spans):
                filler = link.derived.filler
                if is_number(filler):
                    known[link.axis] = filler, filler
                    if not first <= axis.cell_of(filler) <= last:
                        return False
                elif filler is not None and first < axis.ordered:
                    return False
                continue
            known[link.axis] = ends = link.over(spans)
            if last < axis.cell_of(ends[0]) or axis.cell_of(ends[1]) < first:
                return False
        return all(
            known.keys() >= {*axes.values()}
            and rule.may_hold({c: known[n] for c, n in axes.items()})
            for rule, axes in self._rules
        )

    def _without(self, point: Point, known: list[int], wanted: dict[int, Any]) -> Sides:
        """The cells of these parts and the derived columns, widened while they have no values."""
        axes, following = self._space.axes, [link.axis for link in self._links]
        runs = {n: (point[n], point[n]) for n in (*following, *self.parts)}

        def may_have(index: int, run: tuple[int, int]) -> bool:
            wider = runs | {index: run}
            spans = self._spans({n: wider[n] for n in known})
            return next(self._values(wider, spans, wanted, _WIDENING_BOXES), None) is not None

        widened = [n for n in (*known, *following) if known and not axes[n].missing >> point[n] & 1]
        for index, is_rising in product(dict.fromkeys(widened), (False, True)):
            first, last = runs[index]
            lower = [(n, last) for n in range(first - 1, -1, -1)]
            more = (
                [(first, n) for n in range(last + 1, axes[index].ordered)] if is_rising else lower
            )
            if more and not may_have(index, more[-1]):
                runs[index] = more[-1]
            elif count := bisect_left(more, True, key=partial(may_have, index)):
                runs[index] = more[count - 1]
        return {n: span(*run) & ~axes[n].missing | 1 << point[n] for n, run in runs.items()}
