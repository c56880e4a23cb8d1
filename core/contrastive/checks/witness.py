"""Cuts an assignment down to the atoms that make it a counterexample."""

from collections.abc import Sequence

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import Assignment, Formula

_LONGEST_WHOLE = 12


def atoms_that_matter(
    atoms: Sequence[str], assignment: Assignment, premise: Formula, conclusion: Formula
) -> set[str]:
    """Those that make the conclusion false and, while they are few, the premise true."""
    circuit = Circuit(atoms)
    holding, failing = circuit.wire(premise), -circuit.wire(conclusion)
    values = [False, *(name in assignment for name in atoms)]
    for is_xor, inputs in circuit.gates.values():
        own = [values[abs(wire)] == (wire > 0) for wire in inputs]
        values.append(own[0] != own[1] if is_xor else all(own))

    def reasons(root: int) -> set[int]:
        seen, pending = {abs(root)}, [abs(root)]
        while pending:
            if (gate := circuit.gates.get(wire := pending.pop())) is None:
                continue
            needed = [abs(each) for each in gate.inputs]
            if not gate.is_xor and not values[wire]:  # One false input is enough.
                false = (abs(each) for each in gate.inputs if values[abs(each)] != (each > 0))
                needed = [min(false, key=lambda each: (each not in seen, each))]
            pending += (new := set(needed) - seen)
            seen |= new
        return {wire for wire in seen if wire < circuit.true}

    both = (decisive := reasons(failing)) | reasons(holding)
    return {atoms[wire - 1] for wire in (both if len(both) <= _LONGEST_WHOLE else decisive)}
