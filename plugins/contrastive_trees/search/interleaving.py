"""Runs several searches side by side in one thread, and reports the best explanation they know.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, members
from contrastive_trees.ensemble.tasks import Progress, Term, Terms

Work = Iterator[None]
"""A search, as a generator that pauses after each small step."""
_HELPER_FRACTION = 1 / 3
"""A helper gets this fraction of the effort that a needed search gets."""
_REPORT_GAP, _GAP_PER_CHECK = 0.05, 3
"""The next report waits these seconds, plus this many times what verifying the last one took."""


@dataclass
class Best:
    """The best explanation so far, and a lower bound on the size of any."""

    terms: Terms
    bound: int = 0

    def offer(self, terms: Terms) -> None:
        """Takes this explanation in place of the best, unless it is worse."""
        if terms.cost <= self.terms.cost:
            self.terms = terms


def term_of(point: Point, axes: int) -> Term:
    """Returns the point's cells on the axes of a bit mask."""
    return {axis: point[axis] for axis in members(axes)}


def interleaved(
    needed: Sequence[Work], helpers: Sequence[Work], clock: Callable[[], float]
) -> Work:
    """Runs the needed searches in equal parts until all end. Each helper gets a smaller part."""
    spent = dict.fromkeys([*needed, *helpers], 0.0)
    while any(search in spent for search in needed):
        search = min(spent, key=spent.__getitem__)
        started = clock()
        try:
            next(search)
            spent[search] += (clock() - started) / (1 if search in needed else _HELPER_FRACTION)
        except StopIteration:
            del spent[search]
        yield


def reported(work: Work, state: Callable[[], Best], clock: Clock) -> Iterator[Progress]:
    """Does the work, and yields its `state` now and then. When the work ends, that is proved."""
    next_report = 0.0
    try:
        for _ in chain([None], work):  # The first report comes before any work.
            now = time.monotonic()
            if now >= next_report:
                best = state()
                yield Progress(best.terms, best.bound)
                checked = time.monotonic()
                next_report = checked + _REPORT_GAP + _GAP_PER_CHECK * (checked - now)
            clock.check()
    except TimeoutError:
        yield Progress(None, state().bound)
        raise
    yield Progress(state().terms, is_proved=True)
