"""The SAT oracle: a task as wires of one circuit, and a solver in which the background holds.

A clause is a mask of literals (`literals.py`). A *wire* is the number of an atom or a gate in a
`Circuit`, negative if it is negated. An explanation of why the *fact* holds, and not the
alternative or *foil*, is three CNFs: θ for the fact, θ′ for the foil, and χ for both. Its *sides*
are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must follow from one formula, its *lower bound*, and
entail another, its *upper bound*. The *background* is a formula that holds in every case.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from pysat.solvers import Solver

from contrastive import Circuit, Explanation, Task
from contrastive_sat.literals import Mask, literals, mask, negated

Model = list[int]
"""The value of wire n, as a literal, at index n - 1."""
Sides = tuple[set[Mask], set[Mask]]
"""The clauses of each side. Those on both make up χ."""


class SideWires(NamedTuple):
    """The formulas of a `Side`, as wires."""

    lower: int | None
    """The lower bound, or None for a side that only needs a model."""
    upper: int
    """The upper bound."""
    possible: int
    """What a side with no lower bound must be consistent with, such as the limits on a change."""


class Oracle:
    """Answers satisfiability questions about a task, and ranks candidate explanations."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.circuit = circuit = Circuit(task.atoms)
        self.background = circuit.wire(task.background)
        self.sides = [
            SideWires(
                None if side.lower is None else circuit.wire(side.lower),
                circuit.wire(side.upper),
                circuit.wire(side.possible),
            )
            for side in task.sides
        ]
        self.lowers = [side.lower for side in self.sides if side.lower is not None]
        """The lower bounds. A side that only needs a counterfactual has none."""
        self.vocabulary = mask(map(circuit.number, task.vocabulary))
        """The literals that an explanation may use."""
        self.variables = count(circuit.size + 1)
        """Fresh variables of the solver."""
        self._selectors: dict[Mask, int] = {}

    @cached_property
    def clauses(self) -> list[list[int]]:
        """The clauses that define the gates and assert the background."""
        return [*self.circuit.clauses(), [self.background]]

    @cached_property
    def solver(self) -> Solver:
        """The incremental SAT solver. It starts on first use, since truth tables need none."""
        return Solver(self.task.options["solver"], bootstrap_with=self.clauses)

    def satisfiable(self, assumptions: Sequence[int]) -> bool:
        """Returns whether the assumptions have a model."""
        return bool(self.solver.solve(assumptions))

    def model(self, assumptions: Sequence[int], preferred: Iterable[int] = ()) -> Model | None:
        """Returns a model of the assumptions, or None if there is none.

        It has most of the `preferred` literals. Where they clash, the earlier ones stay.
        """
        ranks = {literal: rank for rank, literal in enumerate(preferred)}
        while not self.solver.solve([*assumptions, *ranks]):
            refused = [literal for literal in self.solver.get_core() or () if literal in ranks]
            if not refused:
                return None
            del ranks[max(refused, key=ranks.__getitem__)]
        model: Model = self.solver.get_model()
        return model

    def true_literals(self, model: Model) -> Mask:
        """Returns the literals of atoms that are true in a model."""
        return mask(model[: len(self.circuit.atoms)])

    def minimal_core(self, fixed: int, wires: Sequence[int]) -> list[int]:
        """Returns a minimal subset of `wires` that contradicts `fixed`, as all of them must."""
        needed: list[int] = []
        untested = list(wires)
        while untested:
            wire = untested.pop()
            if self.solver.solve([fixed, *needed, *untested]):
                needed.append(wire)
            else:
                core = set(self.solver.get_core() or ())
                untested = [other for other in untested if other in core]
        return needed

    def selector(self, clause: Mask) -> int:
        """Returns a literal that, when assumed, makes `clause` hold."""
        if clause not in self._selectors:
            members = literals(clause)
            if len(members) == 1:
                self._selectors[clause] = members[0]
            else:
                self._selectors[clause] = next(self.variables)
                self.solver.add_clause([-self._selectors[clause], *members])
        return self._selectors[clause]

    def counterexample(
        self, side: int, clauses: Iterable[Mask], preferred: Iterable[int] = ()
    ) -> Model | None:
        """Returns a model of `clauses` outside the upper bound of `side`, or None."""
        return self.model([-self.sides[side].upper, *map(self.selector, clauses)], preferred)

    def is_needed(self, side: int, clauses: Iterable[Mask], dropped: Mask) -> bool:
        """Returns whether a valid side needs the clause `dropped` besides its other `clauses`."""
        falsified = literals(negated(dropped))
        return self.satisfiable([*falsified, -self.sides[side].upper, *map(self.selector, clauses)])

    def entailed(self, wire: int) -> Mask:
        """Returns the literals that a satisfiable wire entails, which are its backbone."""
        candidates = set((self.model([wire]) or [])[: len(self.circuit.atoms)])
        while candidates:
            switch = next(self.variables)
            self.solver.add_clause([-switch, *(-literal for literal in candidates)])
            model = self.model([wire, switch])
            self.solver.add_clause([-switch])
            if model is None:
                break
            candidates.intersection_update(model)
        return mask(candidates)

    def explanation(self, sides: Sides) -> Explanation:
        """Returns the explanation with these sides. The empty clause is never put into χ."""
        shared = (sides[0] & sides[1]) - {0}
        parts = (sides[0] - shared, sides[1] - shared, shared)
        return self.circuit.explanation(*(map(literals, part) for part in parts))

    def cost(self, clause: Mask) -> int:
        """Returns what the clause would cost in θ′."""
        costs = self.task.criteria.costs
        if costs is None:
            return 0
        return sum(costs.of(self.circuit.literal(literal)) for literal in literals(clause))

    def rank(self, sides: Sides) -> tuple[int, ...]:
        """Returns the values of the task's criteria for these sides. Less is better."""
        size = sum(clause.bit_count() for clause in sides[0] | sides[1])
        shared_size = sum(clause.bit_count() for clause in sides[0] & sides[1])
        cost = sum(map(self.cost, sides[1] - sides[0]))
        return self.task.criteria.of_totals(size, shared_size, cost)
