"""`separator` and `contrastive` on a single tree, whose other leaves are all the conflicts."""

from collections.abc import Iterator
from typing import cast

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF, IDPool

from contrastive import combined_weights
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.goals import LeafTarget
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.hitting import solved


def reasons_of_tree(task: RowTask, clock: Clock, all_optima: bool) -> Iterator[Progress]:
    rows = [task.row, *([task.other] if task.other else [])]
    wholes = [task.whole(rows[0]), task.whole(rows[1]) if rows[1:] else {}]
    yield Progress(Terms(*wholes))
    formula, pool = WCNF(), IDPool()
    for row, target in zip(rows, (task.fact, task.foil), strict=False):
        for sides in clock.during(cast(LeafTarget, ~target).boxes()):
            formula.append([pool.id((a, row[a])) for a, c in sides.items() if not c >> row[a] & 1])
    penalties = {
        variable: (1, int(any(row[axis] != cell for row in rows)))
        for (axis, cell), variable in pool.obj2id.items()
    }
    for variable, weight in combined_weights(penalties).items():
        formula.append([-variable], weight=weight)
    solver, least = RC2(formula, solver="glucose4", minz=True), None
    while (model := solved(solver, clock.deadline)) is not None and least in (None, solver.cost):
        least, true = solver.cost, [variable for variable in model if variable > 0]
        chosen = set(map(pool.obj, true))
        yield Progress(Terms(*(dict(each.items() & chosen) for each in wholes)), is_proved=True)
        if not all_optima or not true:
            break
        solver.add_clause([-variable for variable in true])
