"""Uses clingo as a SAT solver, to find assignments of a circuit near a given one.

A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated.
"""

from collections.abc import Iterable
from functools import cached_property

from contrastive import Circuit
from contrastive_asp.gates import Literals, negated
from contrastive_asp.solving import GroundCircuit, ground, program, quiet_control, symbols


class AssignmentFinder:
    """Finds assignments in which some wires are true. One solver serves all calls."""

    def __init__(self, circuit: Circuit, *wires: int) -> None:
        self._control = quiet_control(["--heuristic=Domain", "--eq=0"])
        self._ground_circuit = GroundCircuit(self._control, circuit, wires)
        ground(self._control, program(["near"], [("atom", f"1..{len(circuit.atoms)}")]))
        self._targets: dict[int, int] = {}
        """For each literal, the program literal that makes near.lp prefer it."""
        for literal, (atom,) in symbols(self._control, "target", 1):
            self._targets[atom.number], self._targets[-atom.number] = literal, -literal
        self._switches: dict[Literals, int] = {}

    def find(self, clauses: Iterable[Literals] = (), near: Iterable[int] = ()) -> Literals | None:
        """Returns an assignment that also satisfies `clauses`, or None.

        The assignment satisfies a maximal subset of the literals in `near`.

        An assignment is given as the set of its true literals.
        """
        if self._control.is_conflicting:  # Then clingo has not even grounded the targets.
            return None
        assumed = [*map(self._switch, clauses), *(self._targets[literal] for literal in near)]
        with self._control.solve(assumed, yield_=True) as models:
            return next(map(self._ground_circuit.assignment, models), None)

    @cached_property
    def backbone(self) -> Literals | None:
        """The literals that are true in all the assignments, or None if there is no assignment."""
        backbone = self.find()
        while backbone and (other := self.find([negated(backbone)], near=negated(backbone))):
            backbone &= other
        return backbone

    def _switch(self, clause: Literals) -> int:
        """Returns the program literal that, when assumed, enforces a clause."""
        literals = self._ground_circuit.literals
        if len(clause) == 1:
            return literals[min(clause)]
        if clause not in self._switches:
            with self._control.backend() as backend:
                self._switches[clause] = switch = backend.add_atom()
                backend.add_rule([switch], choice=True)
                backend.add_rule([], [switch, *(-literals[literal] for literal in clause)])
        return self._switches[clause]
