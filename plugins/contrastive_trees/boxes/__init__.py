"""The `boxes` backend: branch and bound over the leaves of a model."""

from collections.abc import Iterator
from importlib import import_module

from contrastive import Backend, Event, Kind, Task


class BoxesBackend(Backend):
    name = "boxes"
    description = "branch and bound over a model's leaves"
    priority = 40
    kinds = frozenset({Kind.COUNTERFACTUAL, Kind.DIFFERENCE})
    max_width = 1
    formulas = frozenset({"contrastive_trees.encoding.opaque.ClassFormula"})
    punctual = frozenset({Kind.DIFFERENCE})
    install_hint = 'in a clone, run: pip install ".[trees]"'

    def version(self) -> str:
        return f"NumPy {import_module('numpy').__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.boxes.search import search

        return search(task)
