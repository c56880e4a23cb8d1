"""Searches that take turns, and the best explanation that they know."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, members
from contrastive_trees.ensemble.tasks import Progress, Term, Terms

Work = Iterator[None]
"""It pauses after each small step."""
_HELPERS_SHARE = 1 / 3
_REPORT_GAP, _PER_CHECK = 0.05, 3
"""Each report is verified, so the next waits these seconds, and this many times as long as that."""


@dataclass
class Best:
    terms: Terms
    bound: int = 0

    def offer(self, terms: Terms) -> None:
        if terms.cost <= self.terms.cost:
            self.terms = terms


def term_of(point: Point, axes: int) -> Term:
    return {axis: point[axis] for axis in members(axes)}


def in_turns(needed: Sequence[Work], helping: Sequence[Work], clock: Callable[[], float]) -> Work:
    """Equal turns for those that are needed until all end, and shorter ones for each helper."""
    spent = dict.fromkeys([*needed, *helping], 0.0)
    while any(each in spent for each in needed):
        work, started = min(spent, key=spent.__getitem__), clock()
        if next(work, False) is False:
            del spent[work]
        else:
            spent[work] += (clock() - started) / (1 if work in needed else _HELPERS_SHARE)
        yield


def reported(work: Work, state: Callable[[], Best], clock: Clock) -> Iterator[Progress]:
    """The progress of some work, at whose end the best is proved."""
    due = 0.0
    try:
        while True:
            if (now := time.monotonic()) >= due:
                yield Progress((best := state()).terms, best.bound)
                due = time.monotonic() + _REPORT_GAP + _PER_CHECK * (time.monotonic() - now)
            clock.check()
            if next(work, False) is False:
                break
    except TimeoutError:
        yield Progress(None, state().bound)
        raise
    yield Progress(state().terms, is_proved=True)
