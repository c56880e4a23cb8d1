"""What `boxes` declares. Every command imports this, so its searches load only when they run."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

from contrastive import Backend, Event, Kind, Objective, Problem, Task


class BoxesBackend(Backend):
    name = "boxes"
    description = "branch and bound over a model's leaves"
    priority = 40
    kinds = punctual = frozenset(Kind) - {Kind.GLOBAL}
    all_optima = frozenset({Kind.SEPARATOR})
    max_width = 1
    objectives = frozenset({Objective.SIZE, Objective.COST})
    takes_costs = True
    formulas = frozenset({"opaque"})
    install_hint = 'in a clone, run: pip install ".[trees]"'

    def version(self) -> str:
        return _versions()

    def why_unfit(self, problem: Problem) -> str | None:
        from contrastive_trees.encoding.reading import why_unreadable

        return why_unreadable(problem)

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.boxes.search import search

        return search(task)


@cache
def _versions() -> str:
    """Without importing Numba, which a single tree does not wait for."""
    return f"Numba {version('numba')}"
