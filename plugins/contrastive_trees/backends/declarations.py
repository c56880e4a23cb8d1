"""The two backends that search a model's leaves: `boxes` and `milp`.

Every command imports this file to list the backends, so the searches are imported only when they
run.
"""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

from contrastive import Backend, Event, Kind, Objective, Problem, Task


class RowBackend(Backend):
    """A backend for questions about one row of a model. `direct.search` runs it.

    An explainer calls that itself. A race, or a call of `contrastive.solve`, comes through `solve`.
    """

    max_width = 1
    objectives = frozenset({Objective.SIZE, Objective.COST})
    takes_costs = True
    formulas = frozenset({"opaque"})
    install_hint = 'in a clone, run: pip install ".[trees]"'

    def solve(self, task: Task) -> Iterator[Event]:
        """Yields the progress of the search as the events of the plugin API."""
        from contrastive_trees.backends.tasks import events_of

        return events_of(self.name, task)

    def why_unfit(self, problem: Problem) -> str | None:
        """Returns why the problem is not a question about one row of a model, if it is not."""
        if getattr(problem, "row_task", None):  # A `RowProblem`, which always fits.
            return None
        from contrastive_trees.backends.tasks import why_unreadable

        return why_unreadable(problem)


class BoxesBackend(RowBackend):
    """The default backend for models. Its searches are in the folder `search`."""

    name = "boxes"
    description = "branch and bound over a model's leaves"
    priority = 40
    kinds = punctual = frozenset(Kind) - {Kind.GLOBAL}
    all_optima = frozenset({Kind.SEPARATOR})

    def version(self) -> str:
        """Returns the version of Numba, which compiles the searches."""
        return _numba_version()


class MilpBackend(RowBackend):
    """A second opinion for cross-checks. It shares no search with `boxes`."""

    name = "milp"
    description = "an integer program over a model's leaves"
    priority = 35
    kinds = punctual = frozenset({Kind.DIFFERENCE, Kind.SEPARATOR})

    def version(self) -> str:
        """Returns the version of the solver HiGHS."""
        import highspy

        return f"HiGHS {highspy.Highs().version()}"


@cache
def _numba_version() -> str:
    """Returns Numba's version without importing it, which a single tree need not wait for."""
    return f"Numba {version('numba')}"
