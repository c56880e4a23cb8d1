"""The `bdd` backend: prime implicates from binary decision diagrams (BDDs), then an exact cover.

A *backend* is a solver that searches for the smallest explanation. An *opaque* formula, such as a
model's class, is not written out but answers queries.
"""

from collections.abc import Iterator

from contrastive import Backend, Event, Objective, Task, hookimpl


class BddBackend(Backend):
    """Solves any problem without opaque formulas, by listing all candidate clauses first."""

    name = "bdd"
    description = "pyeda: all primes from BDDs, then an exact cover"
    priority = 10
    objectives = frozenset({Objective.SIZE, Objective.SIDES, Objective.COST})
    takes_costs = True
    all_optima = True
    install_hint = (
        'in a clone, run: CFLAGS="-O2 -Wno-incompatible-pointer-types" pip install ".[bdd]"'
    )

    def version(self) -> str:
        """Returns pyeda's version, and imports the searches so that their loading is not timed."""
        import pyeda

        from contrastive_bdd import nearest, search  # noqa: F401

        return f"pyeda {pyeda.__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        """Yields the explanations and bounds of the search that suits the task."""
        from contrastive_bdd import nearest, search

        return nearest.search(task) if nearest.applies(task) else search.Search(task).run()


@hookimpl
def contrastive_backends() -> list[Backend]:
    """Registers the backend."""
    return [BddBackend()]
