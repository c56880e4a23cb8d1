"""Runs a search on a task of the IR, and reports its progress as events."""

from collections.abc import Iterable, Iterator
from typing import cast

from contrastive import Event, Found, Kind, LowerBound, Optimal, Task, Unsolvable
from contrastive_trees.backends.opaque import CellNames, OutcomeFormula
from contrastive_trees.backends.tasks import row_task
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.tasks import Progress

_NO_WAY = Progress(None, is_proved=True)
_NO_CHANGE = "no permitted change gives the foil"


def by_boxes(task: Task) -> Iterator[Event]:
    asked, foil = row_task(task), cast(OutcomeFormula, task.problem.foil)
    foil.clock.deadline, kind = task.deadline, task.problem.kind
    searcher = foil.searcher()
    if not kind.is_counterfactual:
        return _events(searcher.reasons(asked, task.all_optima), foil.names)
    search = searcher.difference if kind is Kind.DIFFERENCE else searcher.counterfactual
    return _events(search(asked) if all(asked.allowed.box) else [_NO_WAY], foil.names)


def by_milp(task: Task) -> Iterator[Event]:
    from contrastive_trees.check import milp

    asked, names = row_task(task), cast(OutcomeFormula, task.problem.foil).names
    search = milp.difference if task.problem.kind is Kind.DIFFERENCE else milp.separator
    return _events(
        search(asked, Clock(task.deadline)) if all(asked.allowed.box) else [_NO_WAY], names
    )


def _events(search: Iterable[Progress], names: CellNames) -> Iterator[Event]:
    reported = None
    for terms, bound, is_proved in search:
        if is_proved:
            yield Optimal(names.explanation(terms)) if terms else Unsolvable(_NO_CHANGE)
            continue
        yield LowerBound(bound)
        if terms and terms != reported:
            yield Found(names.explanation(reported := terms))
