"""`separator` and `contrastive` on a single tree, whose other leaves are all the conflicts."""

from collections.abc import Iterator

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF, IDPool

from contrastive import Event, Found, Optimal, combined_weights
from contrastive_trees.boxes.hitting import solved
from contrastive_trees.encoding.expansion import expand, until
from contrastive_trees.encoding.reading import RowTask


def reasons_of_tree(asked: RowTask, deadline: float, all_optima: bool) -> Iterator[Event]:
    rows = [asked.row, *([asked.other] if asked.other else [])]
    wholes = [asked.whole(rows[0]), asked.whole(rows[1]) if rows[1:] else {}]
    yield Found(asked.explanation(*wholes))
    formula, pool = WCNF(), IDPool()
    for row, outcome in zip(rows, (asked.fact, asked.foil), strict=False):
        for sides, holds in until(deadline, expand(asked.ensemble, outcome)):
            if not holds:
                formula.append(
                    [pool.id((a, row[a])) for a, c in sides.items() if not c >> row[a] & 1]
                )
    penalties = {
        variable: (1, int(any(row[axis] != cell for row in rows)))
        for (axis, cell), variable in pool.obj2id.items()
    }
    for variable, weight in combined_weights(penalties).items():
        formula.append([-variable], weight=weight)
    solver, least = RC2(formula, solver="glucose4", minz=True), None
    while (model := solved(solver, deadline)) is not None and least in (None, solver.cost):
        least, true = solver.cost, [variable for variable in model if variable > 0]
        chosen = set(map(pool.obj, true))
        yield Optimal(asked.explanation(*(dict(whole.items() & chosen) for whole in wholes)))
        if not all_optima or not true:
            break
        solver.add_clause([-variable for variable in true])
