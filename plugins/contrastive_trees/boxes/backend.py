"""What `boxes` declares. Every command imports this, so its searches load only when they run."""

from collections.abc import Iterator
from importlib import import_module

from contrastive import Backend, Event, Kind, Problem, Task


class BoxesBackend(Backend):
    name = "boxes"
    description = "branch and bound over a model's leaves"
    priority = 40
    kinds = punctual = frozenset({Kind.COUNTERFACTUAL, Kind.DIFFERENCE})
    max_width = 1
    formulas = frozenset({"opaque"})
    install_hint = 'in a clone, run: pip install ".[trees]"'

    def version(self) -> str:
        return f"NumPy {import_module('numpy').__version__}"

    def why_unfit(self, problem: Problem) -> str | None:
        from contrastive_trees.encoding.reading import why_unreadable

        return why_unreadable(problem)

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.boxes.search import search

        return search(task)
