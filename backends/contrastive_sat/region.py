"""The models of a formula, known through the barriers that a term must pass to exclude them.

A term contradicts the formula only if it has a literal of each barrier. Barriers come from
cubes of the formula: those that it shows openly, and those that counterexamples shrink to.
"""

from collections.abc import Iterable, Sequence

from contrastive_sat.background import Background, conjuncts
from contrastive_sat.literals import Mask, literals
from contrastive_sat.oracle import Model, Oracle


class Region:
    def __init__(self, oracle: Oracle, background: Background, wire: int) -> None:
        self.oracle, self.background, self.wire = oracle, background, wire
        self.barriers: list[Mask] = []
        self.complete = False
        """Whether passing all known barriers is enough to contradict the formula."""
        self._unexplored = next(oracle.variables)
        for negation in conjuncts(oracle.circuit, -wire):
            cube = conjuncts(oracle.circuit, -negation, whole=background.is_local)
            if all(map(background.is_local, cube)):
                barrier = background.barrier(cube, None)
                if barrier is not None:
                    self._record(barrier, [-negation])

    def explore(self, budget: int) -> None:
        """Learn up to `budget` barriers ahead of need. If that is all, later checks are free."""
        for _ in range(0 if self.complete else budget):
            model = self.oracle.model([self._unexplored, self.wire])
            if model is None:
                self.complete = True
                return
            self.learn(model)

    def escape(self, assumptions: Sequence[int], wishes: Iterable[int] = ()) -> Mask | None:
        """A barrier that the assumptions do not pass, or None if they contradict the formula."""
        wishes = wishes if self.background.irregular else ()
        model = self.oracle.model([self.wire, *assumptions], wishes)
        return None if model is None else self.learn(model)

    def learn(self, model: Model) -> Mask:
        background = self.background
        cube = self.oracle.minimal(-self.wire, self._reasons(model))
        true = self.oracle.true_literals(model)
        barrier = background.barrier(cube, true)
        assert barrier is not None
        fixed = 0
        for wire in cube:
            fixed |= background.irregular.get(abs(wire), 0)
        self._record(barrier, [*cube, *literals(fixed & true)])
        return barrier

    def _record(self, barrier: Mask, cube: Sequence[int]) -> None:
        self.barriers.append(barrier)
        self.oracle.solver.add_clause([-self._unexplored, *(-wire for wire in cube)])

    def _reasons(self, model: Model) -> list[int]:
        """Local wires, true in `model`, that make the formula true."""
        gates, is_local = self.oracle.circuit.gates, self.background.is_local
        reasons, seen, pending = [], set(), [self.wire]
        while pending:
            if (wire := pending.pop()) in seen:
                continue
            seen.add(wire)
            if is_local(wire):
                reasons.append(wire)
                continue
            is_xor, inputs = gates[abs(wire)]
            if is_xor or wire > 0:
                pending += [model[abs(each) - 1] for each in inputs]
            else:
                false = [-each for each in inputs if model[abs(each) - 1] != each]
                pending.append(next((each for each in false if each in seen), false[0]))
        return reasons
