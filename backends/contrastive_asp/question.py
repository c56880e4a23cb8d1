"""A task in the numbers that clingo takes: wires of a circuit, and weights of weak constraints.

A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated. An
explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case.
"""

from collections.abc import Callable, Iterable
from math import gcd

from contrastive import Circuit, Criterion, Literal, Problem, Task
from contrastive.textfiles import write_file

_LARGEST_INTEGER = 2**31 - 1
"""Past this, clingo's numbers wrap around without a warning."""


class Question:
    """A task's background and the lower and upper bounds of its sides, as wires of one circuit."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.circuit = circuit = Circuit(task.atoms)
        self.background = circuit.wire(task.background)
        self.lowers = [circuit.wire(side.lower) for side in task.sides if side.lower is not None]
        """The lower bound of each side that has one. Only the last side may have none."""
        self.uppers = [circuit.wire(side.upper) for side in task.sides]
        """The upper bound of each side."""
        self.counterfactual: list[int] = []
        """The wires that the counterfactual must satisfy. That is the model which a second side
        with no lower bound needs. Empty if every side has a lower bound."""
        if task.sides[-1].lower is None:
            self.counterfactual = [self.uppers[-1], circuit.wire(task.sides[-1].possible)]
        self.usable = frozenset(map(circuit.number, task.vocabulary))
        """The literals that an explanation may use."""
        self.weights = Weights(task.problem)
        self.lists_optima = task.all_optima and self.lowers != self.uppers
        """Whether to list further optima. If the bounds are equal, all optima are equivalent."""
        self.strongest_clauses_suffice = not (
            self.counterfactual or self.lists_optima or task.criteria.costs is not None
        )
        """Whether a clause can always give way to a stronger one that is no longer."""

    def write(self, text: Callable[[], str], *, draft: bool = False) -> None:
        """Writes `text()` to the file of the option `program`, if that is set.

        A pipe gets no `draft`, since that could not be replaced later.
        """
        path = self.task.options["program"]
        if path and not (draft and path.exists() and not path.is_file()):
            write_file(path, text())


class Weights:
    """The criteria as the priorities and weights of weak constraints, in clingo's 32-bit integers.

    Costs are divided by their greatest common divisor.
    """

    def __init__(self, problem: Problem) -> None:
        literals = (Literal(name, sign) for name in problem.atoms for sign in (True, False))
        usable = (
            literal
            for literal in literals
            if problem.vocabulary is None or literal in problem.vocabulary
        )
        criteria = problem.criteria
        costs = criteria.costs if Criterion.COST in criteria.order else None
        literal_costs = [] if costs is None else list(map(costs.of, usable))
        unit = gcd(*literal_costs) or 1
        self.steps = [unit if criterion is Criterion.COST else 1 for criterion in criteria.order]
        """For each criterion, what a weight of 1 stands for."""
        self.levels = range(len(self.steps), 0, -1)
        """For each criterion, its priority. The highest comes first."""
        self.fit = sum(literal_costs) // unit <= _LARGEST_INTEGER
        """Whether clingo can hold the weight of all literals, and so of any clause."""

    def scaled(self, key: Iterable[int]) -> list[int]:
        """Returns the weights for `key`: the values of all criteria, or of the first few."""
        return [value // step for value, step in zip(key, self.steps, strict=False)]

    def by_level(self, key: Iterable[int]) -> list[tuple[int, int]]:
        """Returns the priority and the weight of each criterion whose value in `key` is not 0."""
        return [
            (level, weight)
            for level, weight in zip(self.levels, self.scaled(key), strict=False)
            if weight
        ]
