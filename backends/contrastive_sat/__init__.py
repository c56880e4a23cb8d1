"""The `sat` backend: counterexample-guided search with PySAT."""

from collections.abc import Iterator
from types import MappingProxyType

from contrastive import Backend, Event, Objective, Option, Task, hookimpl, unknown, whole_number

# Kissat is left out: it ignores assumptions.
SOLVERS = (
    "glucose4",
    "glucose3",
    "glucose42",
    "minisat22",
    "maplechrono",
    "cadical153",
    "cadical195",
)


def _solver(name: object) -> object:
    if name not in SOLVERS:
        raise unknown("SAT solver", name, SOLVERS)
    return name


class SatBackend(Backend):
    name = "sat"
    description = "PySAT: counterexample-guided covers"
    priority = 30
    objectives = frozenset({Objective.SIZE, Objective.SIDES, Objective.COST})
    takes_costs = True
    all_optima = True
    options = MappingProxyType(
        {
            "solver": Option(", ".join(SOLVERS), SOLVERS[0], _solver),
            "tables": Option("up to this many atoms, use truth tables", 16, whole_number(0, 20)),
        }
    )

    def version(self) -> str:
        import pysat

        from contrastive_sat import routes  # noqa: F401 (before the clock starts)

        return f"PySAT {pysat.__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_sat import routes

        return routes.search(task)


@hookimpl
def contrastive_backends() -> list[Backend]:
    return [SatBackend()]
