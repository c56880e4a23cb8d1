"""What the shape of a circuit tells, with no solver."""

from collections.abc import Iterable

from contrastive import Circuit

Literals = frozenset[int]
"""A clause, a term, or the literals that are true in a world."""


def negated(literals: Iterable[int]) -> Literals:
    return frozenset(-each for each in literals)


def conjuncts(circuit: Circuit, wires: Iterable[int]) -> list[int]:
    """The wires, with each AND replaced by its inputs."""
    pending, seen, found = list(wires), set(), []
    while pending:
        if (wire := pending.pop()) not in seen:
            seen.add(wire)
            if (gate := circuit.gates.get(wire)) and not gate.is_xor:
                pending += gate.inputs
            else:
                found.append(wire)
    return found


def cone(circuit: Circuit, wires: Iterable[int]) -> list[int]:
    """The atoms and gates that the wires depend on, with each gate after its inputs."""
    pending, seen = list(wires), set()
    while pending:
        if (wire := abs(pending.pop())) not in seen:
            seen.add(wire)
            if wire >= circuit.true:
                pending += circuit.gates[wire].inputs
    return sorted(seen)


def support(circuit: Circuit, wires: Iterable[int]) -> list[int]:
    return [wire for wire in cone(circuit, wires) if wire < circuit.true]


def stronger_literals(circuit: Circuit, background: int, among: Literals) -> dict[int, int]:
    """For some literals, one other that implies it by a rule of the background. No cycle forms."""
    stronger: dict[int, int] = {}
    for rule in conjuncts(circuit, [background]):
        gate = circuit.gates.get(-rule)
        if gate and not gate.is_xor and len(gate.inputs) == 2:
            for premise, denied in (gate.inputs, gate.inputs[::-1]):
                last = premise
                while last in stronger:
                    last = stronger[last]
                if last != -denied and {premise, -denied} <= among:
                    stronger.setdefault(-denied, premise)
    return stronger


class Reasons:
    """Cuts a world in which `wire` is true down to the literals that matter.

    They make the wire true, and each rule of the background that has one of their atoms. So they
    can be laid over any other world, and the result obeys the background too.
    """

    def __init__(self, circuit: Circuit, wire: int, background: int) -> None:
        self._circuit, self._wire = circuit, wire
        self._gates = [each for each in cone(circuit, [wire, background]) if each >= circuit.true]
        self._rules: dict[int, list[int]] = {}
        for rule in conjuncts(circuit, [background]):
            for atom in support(circuit, [rule]):
                self._rules.setdefault(atom, []).append(rule)

    def within(self, world: Literals, kept: Iterable[int]) -> Literals:
        gates, true = self._circuit.gates, set(world)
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
                pending += (each if each in true else -each for each in gate.inputs)
            elif not any(-each in needed for each in gate.inputs):
                pending.append(next(-each for each in gate.inputs if -each in true))
        return world & needed
