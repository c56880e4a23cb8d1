"""What `boxes` declares. Every command imports this, so its searches load only when they run."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

from contrastive import Event, Kind, Task
from contrastive_trees.encoding.backend import ModelBackend


class BoxesBackend(ModelBackend):
    name = "boxes"
    description = "branch and bound over a model's leaves"
    priority = 40
    kinds = punctual = frozenset(Kind) - {Kind.GLOBAL}
    all_optima = frozenset({Kind.SEPARATOR})

    def version(self) -> str:
        return _versions()

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.boxes.search import search

        return search(task)


@cache
def _versions() -> str:
    """Without importing Numba, which a single tree does not wait for."""
    return f"Numba {version('numba')}"
