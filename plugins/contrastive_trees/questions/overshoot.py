"""Whether a change keeps the foil when its numbers go too far, and which others fail alike."""

import math
from typing import Any

from contrastive import Kind
from contrastive.variables import Ends
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.ensemble.boxes import Box, Cells, Point, Sides, changed
from contrastive_trees.ensemble.goals import LeafTarget
from contrastive_trees.features.feature import Row
from contrastive_trees.questions.terrain import Spans, Terrain
from contrastive_trees.questions.tracks import FAR
from contrastive_trees.search.choice import searcher_for
from contrastive_trees.search.hitting import grown

_GROWING_BOXES = 8


class Overshoot:
    def __init__(self, terrain: Terrain) -> None:
        advice = terrain.plan.request.advice
        self._terrain, self._share = terrain, advice.overshoot if advice else 0
        self._foil = terrain.translation.target(terrain.question.foil.outcome)
        self._windows: dict[int, list[tuple[int, Cells]]] = {}

    def failure(self, row: Row) -> tuple[Spans, Sides] | None:
        """If the row fails: values of its changed parts and cells of all else that fail too."""
        terrain = self._terrain
        point = terrain.translation.point_of(row)
        moved = [n for n in changed(point, terrain.point) if n in terrain.tracks]
        if not self._share or not moved:
            return None
        windows = {n: self._window(n, terrain.axes[n].feature.read(row)) for n in moved}
        box = [1 << cell for cell in point]
        for index, ends in windows.items():
            box[index] = terrain.tracks[index].cells(ends)
        spans = {n: windows.get(n) or (terrain.tracks[n].own,) * 2 for n in terrain.spans}
        if (found := self._bad(row, box, spans)) is None:
            return None
        bad, values = found
        parts = {n: self._reaching(n, values[n], windows[n]) for n in spans if n in windows}
        return parts, self._failing(bad, [*spans, *terrain.followers], parts, moved)

    def _window(self, index: int, value: Any) -> Ends:
        track, plan = self._terrain.tracks[index], self._terrain.plan
        low, high = plan.permissions.range_of(track.axis.feature.columns[0])
        least, most = self._terrain.spans.get(index, FAR)
        if least > 0 or most < 0:  # A divisor holds nothing nearer to 0 than its last digit.
            unit = (
                1 if track.axis.feature.is_integer else 10.0 ** -(track.axis.feature.decimals or 6)
            )
            least, most = (unit, most) if least > 0 else (least, -unit)
        return track.window(value, self._share, (max(low, least), min(high, most)))

    def _bad(self, row: Row, box: Box, whole: Spans) -> tuple[Point, dict[int, float]] | None:
        """A point of the window without the foil, and its parts' values, found by halving."""
        terrain, pending = self._terrain, [whole]
        while pending:
            terrain.clock.check()
            spans = pending.pop()
            sides = {
                n: terrain.tracks[n].cells(ends) for n, ends in spans.items()
            } | terrain.followed(spans)
            part = [sides.get(index, cells) for index, cells in enumerate(box)]
            if (bad := counterexample(self._foil, part, terrain.clock)) is None:
                continue
            middles = {n: self._middle(n, ends) for n, ends in spans.items()}
            exact = terrain.followed({n: (x, x) for n, x in middles.items()})
            exact |= {n: 1 << terrain.axes[n].cell_of(x) for n, x in middles.items()}
            inner = [exact.get(index, cells) for index, cells in enumerate(box)]
            if found := (
                bad if inner == part else counterexample(self._foil, inner, terrain.clock)
            ):
                return found, middles
            index = max(spans, key=lambda n: (spans[n][1] - spans[n][0]) / (abs(middles[n]) or 1))
            (low, high), middle = spans[index], middles[index]
            is_whole = terrain.axes[index].feature.is_integer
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
        middle = math.floor(middle) if self._terrain.axes[index].feature.is_integer else middle
        return middle if low <= middle < high else low

    def _reaching(self, index: int, bad: float, window: Ends) -> Ends:
        """A part's values from this window's to the bad one, whose windows all have that."""
        own = self._terrain.tracks[index].own
        value = window[0] if window[0] > own else window[1]
        return min(value, bad), max(value, bad)

    def _failing(self, bad: Point, pinned: list[int], parts: Spans, moved: list[int]) -> Sides:
        """The cells whose windows reach a box around the bad point that has no foil at all."""
        terrain, everything = self._terrain, self._terrain.translation.grid.everything
        limits = [
            1 << bad[n] if n in pinned else cells | 1 << bad[n]
            for n, cells in enumerate(terrain.allowed.box)
        ]
        free = sorted(
            (n for n, cells in enumerate(limits) if cells & cells - 1), key=moved.__contains__
        )
        searcher = searcher_for(isinstance(self._foil, LeafTarget), Kind.DIFFERENCE, terrain.clock)
        box = grown(searcher, self._foil, bad, limits, free, _GROWING_BOXES)
        sides = {}
        for index, cells in enumerate(box):
            if index in terrain.tracks and index not in pinned:
                cells |= sum(
                    1 << cell for cell, window in self._windows_of(index) if window & cells
                )
            if (
                terrain.allowed.box[index] & ~cells
                and index not in parts
                and index not in terrain.followers
            ):
                sides[index] = cells
        return sides or ({} if parts else {0: everything[0]})

    def _windows_of(self, index: int) -> list[tuple[int, Cells]]:
        if index not in self._windows:
            track = self._terrain.tracks[index]
            values = track.nearest().tolist()
            cells = [cell for cell, value in enumerate(values) if value == value]
            own = values if track.step else {cell: track.value_in(cell) for cell in cells}
            self._windows[index] = [(c, track.cells(self._window(index, own[c]))) for c in cells]
        return self._windows[index]
