"""Cuts an assignment down to the atoms that make it a counterexample."""

from collections.abc import Sequence

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import Assignment, Formula

_MOST_SHOWN = 12


def atoms_that_matter(
    atoms: Sequence[str], assignment: Assignment, premise: Formula, conclusion: Formula
) -> set[str]:
    """Returns the atoms that make the conclusion false and, if they are few, the premise true."""
    circuit = Circuit(atoms)
    premise_wire = circuit.wire(premise)
    conclusion_wire = circuit.wire(conclusion)
    values = [False, *(name in assignment for name in atoms)]  # By wire; there is no wire 0.
    for is_xor, wires in circuit.gates.values():
        inputs = [values[abs(wire)] == (wire > 0) for wire in wires]
        values.append(inputs[0] != inputs[1] if is_xor else all(inputs))
    deciding = _deciding_inputs(circuit, values, conclusion_wire)
    both = deciding | _deciding_inputs(circuit, values, premise_wire)
    return {atoms[wire - 1] for wire in (both if len(both) <= _MOST_SHOWN else deciding)}


def _deciding_inputs(circuit: Circuit, values: list[bool], root: int) -> set[int]:
    """Returns inputs of the circuit whose values alone fix that of the wire `root`."""
    seen = {abs(root)}
    pending = [abs(root)]
    while pending:
        output = pending.pop()
        if gate := circuit.gates.get(output):
            needed = {abs(wire) for wire in gate.inputs}
            if not gate.is_xor and not values[output]:  # One false input is enough.
                false = (abs(wire) for wire in gate.inputs if values[abs(wire)] != (wire > 0))
                needed = {min(false, key=lambda wire: (wire not in seen, wire))}
            pending += needed - seen
            seen |= needed
    return {wire for wire in seen if wire < circuit.true}
