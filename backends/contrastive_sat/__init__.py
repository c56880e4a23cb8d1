"""The `sat` backend: counterexample-guided search with PySAT. `routes.py` picks the search.

A *backend* is a solver that searches for the smallest explanation. An *opaque* formula, such as a
model's class, is not written out but answers queries.
"""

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
"""The SAT solvers that the option `solver` accepts. The first is the default."""


def _checked_solver_name(name: object) -> object:
    """Returns the value of the option `solver`. Raises InputError if it is not in SOLVERS."""
    if name not in SOLVERS:
        raise unknown("SAT solver", name, SOLVERS)
    return name


class SatBackend(Backend):
    """Solves any problem without opaque formulas, by SAT, MaxSAT and set cover."""

    name = "sat"
    description = "PySAT: counterexample-guided covers"
    priority = 30
    objectives = frozenset({Objective.SIZE, Objective.SIDES, Objective.COST})
    takes_costs = True
    all_optima = True
    options = MappingProxyType(
        {
            "solver": Option(", ".join(SOLVERS), SOLVERS[0], _checked_solver_name),
            "tables": Option("up to this many atoms, use truth tables", 16, whole_number(0, 20)),
        }
    )

    def version(self) -> str:
        """Returns PySAT's version, and imports the searches so that their loading is not timed."""
        import pysat

        from contrastive_sat import routes  # noqa: F401

        return f"PySAT {pysat.__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        """Yields the explanations and bounds of the search that suits the task."""
        from contrastive_sat import routes

        return routes.search(task)


@hookimpl
def contrastive_backends() -> list[Backend]:
    """Registers the backend."""
    return [SatBackend()]
