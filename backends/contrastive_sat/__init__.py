"""The `sat` backend: counterexample-guided search with PySAT."""

from collections.abc import Iterator
from types import MappingProxyType

from contrastive import Backend, Event, Option, Task, hookimpl, unknown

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


def _atom_count(value: object) -> int:
    if not str(value).isdecimal() or int(str(value)) > 20:
        raise ValueError(f"expected a number from 0 to 20, found {value!r}")
    return int(str(value))


class SatBackend(Backend):
    name = "sat"
    description = "PySAT: counterexample-guided covers"
    priority = 30
    all_optima = True
    options = MappingProxyType(
        {
            "solver": Option(", ".join(SOLVERS), SOLVERS[0], _solver),
            "tables": Option("up to this many atoms, use truth tables", 16, _atom_count),
        }
    )

    def version(self) -> str:
        import pysat

        from contrastive_sat import bounded, would_be  # noqa: F401 (workers inherit the import)

        return f"PySAT {pysat.__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_sat import bounded, would_be

        if task.sides[-1].lower is None:
            return would_be.Search(task).run()
        return bounded.search(task)


@hookimpl
def contrastive_backends() -> list[Backend]:
    return [SatBackend()]
