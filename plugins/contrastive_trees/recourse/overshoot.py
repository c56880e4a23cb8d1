"""Whether a change keeps the foil when its numbers go too far, and which others fail alike."""

import math
from typing import Any

from contrastive import Kind
from contrastive.variables import Ends
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.ensemble.boxes import Box, Cells, Point, Sides, changed
from contrastive_trees.ensemble.goals import LeafTarget
from contrastive_trees.features.feature import Row
from contrastive_trees.recourse.action_set import ActionSet, Spans
from contrastive_trees.recourse.domains import FAR
from contrastive_trees.search.choice import searcher_for
from contrastive_trees.search.hitting import grown

_GROWING_BOXES = 8


class Overshoot:
    def __init__(self, actions: ActionSet) -> None:
        advice = actions.plan.request.advice
        self._actions, self._share = actions, advice.overshoot if advice else 0
        self._foil = actions.translation.target(actions.question.foil.outcome)
        self._windows: dict[int, list[tuple[int, Cells]]] = {}

    def failure(self, row: Row) -> tuple[Spans, Sides] | None:
        """If the row fails: values of its changed parts and cells of all else that fail too."""
        actions = self._actions
        point = actions.translation.point_of(row)
        moved = [n for n in changed(point, actions.point) if n in actions.domains]
        if not self._share or not moved:
            return None
        windows = {n: self._window(n, actions.axes[n].feature.read(row)) for n in moved}
        box = [1 << cell for cell in point]
        for index, ends in windows.items():
            box[index] = actions.domains[index].cells(ends)
        spans = {n: windows.get(n) or (actions.domains[n].own,) * 2 for n in actions.spans}
        if (found := self._bad(row, box, spans)) is None:
            return None
        bad, values = found
        parts = {n: self._reaching(n, values[n], windows[n]) for n in spans if n in windows}
        return parts, self._failing(bad, [*spans, *actions.followers], parts, moved)

    def _window(self, index: int, value: Any) -> Ends:
        domain, plan = self._actions.domains[index], self._actions.plan
        low, high = plan.permissions.range_of(domain.axis.feature.columns[0])
        least, most = self._actions.spans.get(index, FAR)
        if least > 0 or most < 0:  # A divisor holds nothing nearer to 0 than its last digit.
            unit = (
                1
                if domain.axis.feature.is_integer
                else 10.0 ** -(domain.axis.feature.decimals or 6)
            )
            least, most = (unit, most) if least > 0 else (least, -unit)
        return domain.window(value, self._share, (max(low, least), min(high, most)))

    def _bad(self, row: Row, box: Box, whole: Spans) -> tuple[Point, dict[int, float]] | None:
        """A point of the window without the foil, and its parts' values, found by halving."""
        actions, pending = self._actions, [whole]
        while pending:
            actions.clock.check()
            spans = pending.pop()
            sides = {
                n: actions.domains[n].cells(ends) for n, ends in spans.items()
            } | actions.followed(spans)
            part = [sides.get(index, cells) for index, cells in enumerate(box)]
            if (bad := counterexample(self._foil, part, actions.clock)) is None:
                continue
            middles = {n: self._middle(n, ends) for n, ends in spans.items()}
            exact = actions.followed({n: (x, x) for n, x in middles.items()})
            exact |= {n: 1 << actions.axes[n].cell_of(x) for n, x in middles.items()}
            inner = [exact.get(index, cells) for index, cells in enumerate(box)]
            if found := (
                bad if inner == part else counterexample(self._foil, inner, actions.clock)
            ):
                return found, middles
            index = max(spans, key=lambda n: (spans[n][1] - spans[n][0]) / (abs(middles[n]) or 1))
            (low, high), middle = spans[index], middles[index]
            is_whole = actions.axes[index].feature.is_integer
            after = middle + 1 if is_whole else math.nextafter(middle, math.inf)
            pending += [spans | {index: x} for x in ((after, high), (low, middle)) if low < high]
        return None

    def _middle(self, index: int, ends: Ends) -> float:
        """Of a span with a far end, a value not far from the other."""
        low, high = ends
        middle = (
            min(low / 2 + high / 2, 2 * abs(low) + 1)
            if abs(low) < abs(high)
            else max(low / 2 + high / 2, -2 * abs(high) - 1)
        )
        middle = math.floor(middle) if self._actions.axes[index].feature.is_integer else middle
        return middle if low <= middle < high else low

    def _reaching(self, index: int, bad: float, window: Ends) -> Ends:
        """A part's values from this window's to the bad one, whose windows all have that."""
        own = self._actions.domains[index].own
        value = window[0] if window[0] > own else window[1]
        return min(value, bad), max(value, bad)

    def _failing(self, bad: Point, pinned: list[int], parts: Spans, moved: list[int]) -> Sides:
        """The cells whose windows reach a box around the bad point that has no foil at all."""
        actions, everything = self._actions, self._actions.translation.grid.everything
        limits = [
            1 << bad[n] if n in pinned else cells | 1 << bad[n]
            for n, cells in enumerate(actions.allowed.box)
        ]
        free = sorted(
            (n for n, cells in enumerate(limits) if cells & cells - 1), key=moved.__contains__
        )
        searcher = searcher_for(isinstance(self._foil, LeafTarget), Kind.DIFFERENCE, actions.clock)
        box = grown(searcher, self._foil, bad, limits, free, _GROWING_BOXES)
        sides = {}
        for index, cells in enumerate(box):
            if index in actions.domains and index not in pinned:
                cells |= sum(
                    1 << cell for cell, window in self._windows_of(index) if window & cells
                )
            if (
                actions.allowed.box[index] & ~cells
                and index not in parts
                and index not in actions.followers
            ):
                sides[index] = cells
        return sides or ({} if parts else {0: everything[0]})

    def _windows_of(self, index: int) -> list[tuple[int, Cells]]:
        if index not in self._windows:
            domain = self._actions.domains[index]
            values = domain.nearest().tolist()
            cells = [cell for cell, value in enumerate(values) if value == value]
            own = values if domain.step else {cell: domain.value_in(cell) for cell in cells}
            self._windows[index] = [(c, domain.cells(self._window(index, own[c]))) for c in cells]
        return self._windows[index]
