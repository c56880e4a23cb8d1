"""Finds worlds: counterexamples, would-be cases, and models of a lower bound."""

from collections.abc import Iterable
from functools import cached_property

from contrastive import Circuit
from contrastive_asp.facts import program
from contrastive_asp.gates import Literals, negated
from contrastive_asp.solving import Case, ground, new_control, symbols


class Worlds:
    """The worlds in which some wires are true. One solver serves all questions about them."""

    def __init__(self, circuit: Circuit, *wires: int) -> None:
        self._control = new_control(["--heuristic=Domain", "--eq=0"])
        self._case = Case(self._control, circuit, wires)
        ground(self._control, program(["near"], [("atom", f"1..{len(circuit.atoms)}")]))
        self._targets: dict[int, int] = {}
        for literal, (atom,) in symbols(self._control, "target", 1):
            self._targets[atom.number], self._targets[-atom.number] = literal, -literal
        self._switches: dict[Literals, int] = {}

    def find(self, clauses: Iterable[Literals] = (), near: Iterable[int] = ()) -> Literals | None:
        """One that satisfies the clauses, and keeps what it can of the literals in `near`."""
        if self._control.is_conflicting:  # Then clingo has not even grounded the targets.
            return None
        assumed = [*map(self._switch, clauses), *(self._targets[each] for each in near)]
        with self._control.solve(assumed, yield_=True) as models:
            return next(map(self._case.world, models), None)

    @cached_property
    def common(self) -> Literals | None:
        """The literals that are true in all of them, or None if there is no such world."""
        common = self.find()
        while common and (other := self.find([negated(common)], near=negated(common))):
            common &= other
        return common

    def _switch(self, clause: Literals) -> int:
        """The assumption that enforces a clause."""
        literals = self._case.literals
        if len(clause) == 1:
            return literals[min(clause)]
        if clause not in self._switches:
            with self._control.backend() as backend:
                self._switches[clause] = switch = backend.add_atom()
                backend.add_rule([switch], choice=True)
                backend.add_rule([], [switch, *(-literals[each] for each in clause)])
        return self._switches[clause]
