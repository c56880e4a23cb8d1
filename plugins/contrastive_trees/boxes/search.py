"""The searches of the `boxes` backend, as events."""

from collections.abc import Iterator
from typing import Any, cast

from contrastive import Event, Found, Kind, LowerBound, Objective, Optimal, Task
from contrastive_trees.boxes.hitting import Hitting
from contrastive_trees.boxes.leaves import reasons_of_tree
from contrastive_trees.boxes.terms import Best, Terms, reported
from contrastive_trees.encoding.opaque import OutcomeFormula
from contrastive_trees.encoding.reading import NO_CHANGE, RowTask, read
from contrastive_trees.engine.choice import searcher_for
from contrastive_trees.engine.searcher import Bound, Change, Searcher


def search(task: Task) -> Iterator[Event]:
    asked = read(task)
    searcher = searcher_for(asked.ensemble, task.deadline)
    searcher.meter = cast(OutcomeFormula, task.problem.foil).meter
    if not task.problem.kind.is_counterfactual:
        return _reasons(asked, searcher, task.all_optima)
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


def _counterfactual(asked: RowTask, searcher: Any) -> Iterator[Event]:
    steps = searcher.best_change(Change(asked.foil, asked.row, asked.allowed))
    nearest = next((step for step in steps if step and not isinstance(step, Bound)), None)
    if nearest is None:
        yield NO_CHANGE
        return
    if not asked.ensemble.is_one_tree:
        from contrastive_trees.boxes.counterfactual import Counterfactual

        yield from Counterfactual(asked, searcher, nearest).search()
        return
    # The outcomes exclude each other, so θ and θ′ each need a literal.
    best = Best(Terms(asked.whole(asked.row), asked.whole(nearest)), bound=2)
    yield Found(asked.explanation(*best.terms))
    yield from reported(asked, searcher, Hitting(asked, searcher).prove(best), lambda: best)
    yield Optimal(asked.explanation(*best.terms))


def _reasons(asked: RowTask, searcher: Any, all_optima: bool) -> Iterator[Event]:
    if asked.ensemble.is_one_tree:
        return reasons_of_tree(asked, searcher.deadline, all_optima)
    from contrastive_trees.boxes.contrast import Contrast  # These import Numba.
    from contrastive_trees.boxes.reasons import separator

    return (
        Contrast(asked, searcher).search()
        if asked.other
        else separator(asked, searcher, all_optima)
    )
