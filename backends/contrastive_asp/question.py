"""A task in numbers."""

from collections.abc import Callable

from contrastive import Circuit, Task
from contrastive.textfiles import write_file
from contrastive_asp.weights import Weights


class Question:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.circuit = circuit = Circuit(task.atoms)
        self.background = circuit.wire(task.background)
        self.lowers = [circuit.wire(side.lower) for side in task.sides if side.lower is not None]
        self.uppers = [circuit.wire(side.upper) for side in task.sides]
        self.would_be: list[int] = []
        """The wires that are true of the would-be case, if there is to be one."""
        if task.sides[-1].lower is None:
            self.would_be = [self.uppers[-1], circuit.wire(task.sides[-1].possible)]
        self.usable = frozenset(map(circuit.number, task.vocabulary))
        self.weights = Weights(task.problem)
        self.lists_optima = task.all_optima and self.lowers != self.uppers
        self.strongest_clauses_suffice = not (
            self.would_be or self.lists_optima or task.criteria.costs is not None
        )
        """Whether a clause can always give way to a stronger one that is no longer."""

    def write(self, text: Callable[[], str], *, draft: bool = False) -> None:
        """Serve the option `program`. A pipe gets no draft, since that could not be replaced."""
        path = self.task.options["program"]
        if path and not (draft and path.exists() and not path.is_file()):
            write_file(path, text())
