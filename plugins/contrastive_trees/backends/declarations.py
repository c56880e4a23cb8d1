"""The two backends over a model. Every command imports this, so their searches load later."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

from contrastive import Backend, Event, Kind, Objective, Problem, Task


class _ModelBackend(Backend):
    max_width = 1
    objectives = frozenset({Objective.SIZE, Objective.COST})
    takes_costs = True
    formulas = frozenset({"opaque"})
    install_hint = 'in a clone, run: pip install ".[trees]"'

    def why_unfit(self, problem: Problem) -> str | None:
        from contrastive_trees.backends.tasks import why_unreadable

        return why_unreadable(problem)


class BoxesBackend(_ModelBackend):
    name = "boxes"
    description = "branch and bound over a model's leaves"
    priority = 40
    kinds = punctual = frozenset(Kind) - {Kind.GLOBAL}
    all_optima = frozenset({Kind.SEPARATOR})

    def version(self) -> str:
        return _numba_version()

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.backends.solving import by_boxes

        return by_boxes(task)


class MilpBackend(_ModelBackend):
    name = "milp"
    description = "an integer program over a model's leaves"
    priority = 35
    kinds = punctual = frozenset({Kind.DIFFERENCE, Kind.SEPARATOR})

    def version(self) -> str:
        import highspy

        return f"HiGHS {highspy.Highs().version()}"

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.backends.solving import by_milp

        return by_milp(task)


@cache
def _numba_version() -> str:
    """Without importing it, which a single tree does not wait for."""
    return f"Numba {version('numba')}"
