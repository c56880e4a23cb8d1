"""The task as wires of one circuit, and a SAT solver in which the background holds."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from pysat.solvers import Solver

from contrastive import Circuit, Explanation, Task
from contrastive_sat.literals import Mask, literals, mask, negated

Model = list[int]
"""The value of wire n, as a literal, at index n - 1."""
Choice = tuple[set[Mask], set[Mask]]
"""The clauses of each side. Those on both make up χ."""


class Wires(NamedTuple):
    lower: int | None
    upper: int
    possible: int


class Oracle:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.circuit = circuit = Circuit(task.atoms)
        self.background = circuit.wire(task.background)
        self.sides = [
            Wires(
                None if side.lower is None else circuit.wire(side.lower),
                circuit.wire(side.upper),
                circuit.wire(side.possible),
            )
            for side in task.sides
        ]
        self.vocabulary = mask(map(circuit.number, task.vocabulary))
        self.variables = count(circuit.size + 1)
        self._selectors: dict[Mask, int] = {}

    @cached_property
    def clauses(self) -> list[list[int]]:
        return [*self.circuit.clauses(), [self.background]]

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.task.options["solver"], bootstrap_with=self.clauses)

    def satisfiable(self, assumptions: Sequence[int]) -> bool:
        return bool(self.solver.solve(assumptions))

    def model(self, assumptions: Sequence[int], wishes: Iterable[int] = ()) -> Model | None:
        """A model that grants most of `wishes`, the earlier ones first."""
        ranks = {wish: rank for rank, wish in enumerate(wishes)}
        while not self.solver.solve([*assumptions, *ranks]):
            refused = [wish for wish in self.solver.get_core() or () if wish in ranks]
            if not refused:
                return None
            del ranks[max(refused, key=ranks.__getitem__)]
        model: Model = self.solver.get_model()
        return model

    def true_literals(self, model: Model) -> Mask:
        return mask(model[: len(self.circuit.atoms)])

    def minimal(self, fixed: int, wires: Sequence[int]) -> list[int]:
        """A minimal subset of `wires` that contradicts `fixed`, as all of them do."""
        needed: list[int] = []
        untested = list(wires)
        while untested:
            wire = untested.pop()
            if self.solver.solve([fixed, *needed, *untested]):
                needed.append(wire)
            else:
                core = set(self.solver.get_core() or ())
                untested = [each for each in untested if each in core]
        return needed

    def selector(self, clause: Mask) -> int:
        """A literal that, when assumed, makes `clause` hold."""
        if clause not in self._selectors:
            members = literals(clause)
            self._selectors[clause] = members[0] if len(members) == 1 else next(self.variables)
            if len(members) != 1:
                self.solver.add_clause([-self._selectors[clause], *members])
        return self._selectors[clause]

    def leak(self, side: int, clauses: Iterable[Mask], wishes: Iterable[int] = ()) -> Model | None:
        """A model of `clauses` outside the upper bound of `side`."""
        return self.model([-self.sides[side].upper, *map(self.selector, clauses)], wishes)

    def leaks(self, side: int, clauses: Iterable[Mask], dropped: Mask) -> bool:
        """Whether a valid side stops being so when only `clauses` are left, without `dropped`."""
        falsified = literals(negated(dropped))
        return self.satisfiable([*falsified, -self.sides[side].upper, *map(self.selector, clauses)])

    def entailed(self, wire: int) -> Mask:
        """The literals that a satisfiable wire entails."""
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

    def explanation(self, choice: Choice) -> Explanation:
        shared = (choice[0] & choice[1]) - {0}
        parts = (choice[0] - shared, choice[1] - shared, shared)
        return self.circuit.explanation(*(map(literals, part) for part in parts))

    def cost(self, clause: Mask) -> int:
        """What the clause would cost in θ′."""
        costs = self.task.criteria.costs
        if costs is None:
            return 0
        return sum(costs.of(self.circuit.literal(each)) for each in literals(clause))

    def rank(self, choice: Choice) -> tuple[int, ...]:
        """The criteria of a choice: less is better."""
        size = sum(clause.bit_count() for clause in choice[0] | choice[1])
        shared_size = sum(clause.bit_count() for clause in choice[0] & choice[1])
        cost = sum(map(self.cost, choice[1] - choice[0]))
        return self.task.criteria.of_totals(size, shared_size, cost)
