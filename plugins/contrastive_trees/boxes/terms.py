"""An explanation as two terms, and the best one that a search knows."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from contrastive import Event, Found, LowerBound
from contrastive_trees.cells.space import Box, Point, members
from contrastive_trees.encoding.reading import RowTask, Term
from contrastive_trees.engine.searcher import Searcher

Work = Iterator[None]
"""It pauses after each small step."""
_HELPERS_SHARE = 1 / 3
_REPORT_GAP = 0.05
"""Seconds. Each answer that is reported is verified, which takes as long as finding it."""


class Terms(NamedTuple):
    actual: Term
    would_be: Term

    @property
    def cost(self) -> tuple[int, int]:
        """The size, and how much of it is not shared."""
        shared = len(self.actual.items() & self.would_be.items())
        size = len(self.actual) + len(self.would_be) - shared
        return size, size - shared


@dataclass
class Best:
    terms: Terms
    bound: int = 0

    def offer(self, terms: Terms) -> None:
        if terms.cost <= self.terms.cost:
            self.terms = terms


def term_of(point: Point, axes: int) -> Term:
    return {axis: point[axis] for axis in members(axes)}


def box_of(asked: RowTask, term: Term) -> Box:
    return [1 << term[n] if n in term else cells for n, cells in enumerate(asked.names.everything)]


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


def reported(
    asked: RowTask, searcher: Searcher, work: Work, state: Callable[[], Best]
) -> Iterator[Event]:
    """The progress of some work, as events."""
    cost, due = None, 0.0
    try:
        while True:
            if time.monotonic() >= due:
                best = state()
                yield LowerBound(best.bound)
                if cost is None or best.terms.cost < cost:
                    cost = best.terms.cost
                    yield Found(asked.explanation(*best.terms))
                due = time.monotonic() + _REPORT_GAP
            searcher.keep_time()
            if next(work, False) is False:
                return
    except TimeoutError:
        yield LowerBound(state().bound)
        raise
