"""The searches of the `boxes` backend, as events."""

import time
from collections.abc import Generator, Iterator

from contrastive import Event, Found, Kind, LowerBound, Objective, Optimal, Task, Unsolvable
from contrastive_trees.boxes.hitting import Hitting
from contrastive_trees.boxes.reasons import Reasons, Terms
from contrastive_trees.cells.space import Point
from contrastive_trees.encoding.reading import RowTask, read
from contrastive_trees.engine.choice import searcher_for
from contrastive_trees.engine.searcher import Bound, Change, Searcher

NO_CHANGE = Unsolvable("no permitted change gives the foil")
_FIRST_ATTEMPTS = 4


def search(task: Task) -> Iterator[Event]:
    asked = read(task)
    searcher = searcher_for(asked.ensemble, task.deadline)
    if not all(asked.allowed.box):
        return iter([NO_CHANGE])
    if task.problem.kind is Kind.DIFFERENCE:
        return _difference(asked, searcher, task.criteria.objective is Objective.COST)
    return _counterfactual(asked, searcher)


def _difference(asked: RowTask, searcher: Searcher, price_first: bool) -> Iterator[Event]:
    """Checking a point takes longer than finding the next, so only the latest is reported."""
    change = Change(asked.foil, asked.row, asked.allowed, asked.prices, price_first)
    actual, bound = asked.whole(asked.row), 0
    best = reported = None

    def progress() -> Iterator[Event]:
        nonlocal reported
        yield LowerBound(bound if price_first else len(actual) + bound)
        if best and best is not reported:
            yield Found(asked.explanation(actual, asked.whole(reported := best)))

    try:
        for step in searcher.best_change(change):
            if isinstance(step, Bound):
                bound = step.least
            elif step:
                best = step
            else:
                yield from progress()
    except TimeoutError:
        yield from progress()
        raise
    yield Optimal(asked.explanation(actual, asked.whole(best))) if best else NO_CHANGE


def _counterfactual(asked: RowTask, searcher: Searcher) -> Iterator[Event]:
    steps = searcher.best_change(Change(asked.foil, asked.row, asked.allowed))
    nearest = next((step for step in steps if step and not isinstance(step, Bound)), None)
    if nearest is None:
        yield NO_CHANGE
        return
    best = Terms(asked.whole(asked.row), asked.whole(nearest))
    yield Found(asked.explanation(*best))
    yield LowerBound(2)  # The outcomes exclude each other, so θ and θ′ each need a literal.
    reasons = Reasons(asked, searcher)
    for attempt in range(0 if asked.ensemble.is_one_tree else _FIRST_ATTEMPTS):
        best = yield from _improve(reasons, nearest, best, is_first=attempt == 0)
    hitting, lead = Hitting(asked, searcher), 0.0
    while True:  # Proving and improving get equal time.
        started = time.monotonic()
        if lead > 0:
            best = yield from _improve(reasons, nearest, best)
            lead -= time.monotonic() - started
            continue
        bound = hitting.cheapest()
        yield LowerBound(bound.cost[0])
        if bound.cost == best.cost or not hitting.refute(bound):
            yield Optimal(asked.explanation(*(best if bound.cost == best.cost else bound)))
            return
        lead += time.monotonic() - started


def _improve(
    reasons: Reasons, nearest: Point, best: Terms, is_first: bool = False
) -> Generator[Event, None, Terms]:
    for terms in reasons.attempt(nearest, None if is_first else best):
        if terms.cost < best.cost:
            yield Found(reasons.asked.explanation(*(best := terms)))
    return best
