"""What can be read off the gates of a circuit with no solver.

A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated. The
*background* is the formula that always holds.
"""

from collections.abc import Iterable

from contrastive import Circuit

Literals = frozenset[int]
"""A clause, a term, or the literals that are true in an assignment."""


def negated(literals: Iterable[int]) -> Literals:
    """Returns the negation of each literal."""
    return frozenset(-literal for literal in literals)


def stronger_literals(circuit: Circuit, background: int, among: Literals) -> dict[int, int]:
    """Maps literals of `among` to stronger ones, which imply them by a clause of the background.

    The map has no cycle.
    """
    stronger: dict[int, int] = {}
    for rule in circuit.split([background]):
        gate = circuit.gates.get(-rule)
        if gate and not gate.is_xor and len(gate.inputs) == 2:
            for premise, denied in (gate.inputs, gate.inputs[::-1]):
                strongest = premise
                while strongest in stronger:
                    strongest = stronger[strongest]
                if strongest != -denied and {premise, -denied} <= among:
                    stronger.setdefault(-denied, premise)
    return stronger


class Justifier:
    """Cuts an assignment in which `wire` is true down to the literals that matter.

    Those literals make the wire true, and each rule of the background that has one of their atoms.
    So they can overwrite any other model of the background, and the result is a model of it too.
    """

    def __init__(self, circuit: Circuit, wire: int, background: int) -> None:
        self._circuit, self._wire = circuit, wire
        self._gates = [
            output for output in circuit.cone([wire, background]) if output >= circuit.true
        ]
        self._rules: dict[int, list[int]] = {}
        """For each atom, the conjuncts of the background that depend on it."""
        for rule in circuit.split([background]):
            for atom in circuit.support([rule]):
                self._rules.setdefault(atom, []).append(rule)

    def within(self, assignment: Literals, kept: Iterable[int]) -> Literals:
        """Returns the literals of `assignment` that justify the wire, including the `kept` ones."""
        gates = self._circuit.gates
        true = set(assignment)
        for output in self._gates:
            is_xor, inputs = gates[output]
            value = len(true.intersection(inputs)) == 1 if is_xor else true.issuperset(inputs)
            true.add(output if value else -output)
        pending, needed = [self._wire, *kept], set()
        while pending:
            if (wire := pending.pop()) in needed:
                continue
            needed.add(wire)
            if (gate := gates.get(abs(wire))) is None:
                pending += self._rules.get(abs(wire), ())
            elif gate.is_xor or wire > 0:
                pending += (operand if operand in true else -operand for operand in gate.inputs)
            elif not any(-operand in needed for operand in gate.inputs):
                pending.append(next(-operand for operand in gate.inputs if -operand in true))
        return assignment & needed
