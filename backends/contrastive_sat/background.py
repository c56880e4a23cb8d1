"""Which literals can contradict a cube, given the background.

The background falls into components that share no atom. A consistent term contradicts a cube
only if it does so within one of them, and in two common kinds a single literal is to blame:
where all clauses are binary (ordered thresholds), and where exactly one atom holds and terms
negate none (cells). In any other, all that is known is that the term disagrees with a model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import and_

from contrastive import Circuit, Formula, Op
from contrastive_sat.literals import Mask, bit, literals, mask, negated
from contrastive_sat.oracle import Oracle


def conjuncts(circuit: Circuit, wire: int, whole: Callable[[int], bool] | None = None) -> list[int]:
    """The wires whose conjunction is `wire`. Those for which `whole` holds are not taken apart."""
    found, seen, pending = [], {wire}, [wire]
    while pending:
        gate = circuit.gates.get(wire := pending.pop())
        if gate is None or gate.is_xor or (whole and whole(wire)):
            found.append(wire)
        else:
            pending += [each for each in gate.inputs if each not in seen]
            seen.update(gate.inputs)
    return found


def support(circuit: Circuit, wire: int) -> set[int]:
    seen, pending = {abs(wire)}, [abs(wire)]
    while pending:
        if gate := circuit.gates.get(pending.pop()):
            pending += (new := {abs(each) for each in gate.inputs} - seen)
            seen |= new
    return {each for each in seen if each < circuit.true}


class Background:
    def __init__(
        self, oracle: Oracle, usable: Mask, entangled: Iterable[set[int]] = (), loose: Mask = 0
    ) -> None:
        """Terms are made of `usable` literals.

        The atoms of each `entangled` set, and a group of cells with a `loose` literal, are
        treated as a component of no special kind.
        """
        self.circuit, self.usable = oracle.circuit, usable
        self._implied: dict[int, list[int]] = defaultdict(list)
        self._closures: dict[int, Mask] = {}
        self._cells: dict[int, tuple[Mask, Mask]] = {}
        """For a wire that speaks of one group alone: the group, and the cells in which it holds."""
        self.irregular: dict[int, Mask] = {}
        """For an atom in a component of no special kind: all literals of the component."""
        self._classify(oracle.task.background, list(entangled), loose)
        if self._cells:
            self._spread_cells()

    def is_local(self, wire: int) -> bool:
        """Whether a cube may hold `wire` as it is, without being taken apart."""
        return abs(wire) < self.circuit.true or wire in self._cells

    def barrier(self, cube: Sequence[int], model: Mask | None) -> Mask | None:
        """Literals of which each consistent term that contradicts `cube` has one.

        None if the cube is inconsistent, or if it needs a `model` and none is given.
        """
        held, against = 0, 0
        groups: dict[Mask, Mask] = {}
        for wire in cube:
            if wire in self._cells:
                group, cells = self._cells[wire]
                groups[group] = groups.get(group, group) & cells
            elif abs(wire) not in self.irregular:
                held |= self._closure(wire)
            elif model is None:
                return None
            else:
                against |= self.irregular[abs(wire)] & ~model
        if held & negated(held) or not all(groups.values()):
            return None
        for group, cells in groups.items():
            against |= group & ~cells
        return (against | negated(held)) & self.usable

    def weaker(self) -> dict[Mask, Mask]:
        """For some usable literals, one other that follows from it and does not imply it."""
        return {
            bit(literal): bit(implied)
            for literal, all_implied in list(self._implied.items())
            for implied in all_implied
            if abs(literal) not in self.irregular
            and bit(implied) & self.usable
            and not self._closure(implied) & bit(literal)
        }

    def _closure(self, literal: int) -> Mask:
        if literal not in self._closures:
            reached, pending = {literal}, [literal]
            while pending:
                pending += (new := set(self._implied.get(pending.pop(), ())) - reached)
                reached |= new
            self._closures[literal] = mask(reached)
        return self._closures[literal]

    def _classify(self, background: Formula, others: list[set[int]], loose: Mask) -> None:
        circuit = self.circuit
        groups, binary = [], []
        for formula in background.conjuncts():
            if cells := _one_of(circuit, formula):
                groups.append(cells)
                continue
            for wire in conjuncts(circuit, circuit.wire(formula)):
                gate = circuit.gates.get(-wire)
                clause = [-each for each in gate.inputs] if gate and not gate.is_xor else [wire] * 2
                if len(clause) == 2 and max(map(abs, clause)) < circuit.true:
                    self._implied[-clause[0]].append(clause[1])
                    self._implied[-clause[1]].append(clause[0])
                    binary.append(set(map(abs, clause)))
                else:
                    others.append(support(circuit, wire))
        kinds = ["other"] * len(others) + ["group"] * len(groups) + ["binary"] * len(binary)
        for members, atoms in _components([*others, *groups, *binary]):
            present, group = [kinds[member] for member in members], mask(atoms)
            if present == ["group"] and not (negated(group) & self.usable or group & loose):
                for atom in atoms:
                    self._set_cells(atom, group, bit(atom))
            elif set(present) != {"binary"}:
                self.irregular.update(dict.fromkeys(atoms, group | negated(group)))

    def _set_cells(self, wire: int, group: Mask, cells: Mask) -> None:
        self._cells[wire], self._cells[-wire] = (group, cells), (group, group & ~cells)

    def _spread_cells(self) -> None:
        known = self._cells
        for output, (is_xor, inputs) in self.circuit.gates.items():
            if inputs and all(wire in known for wire in inputs):
                groups, cells = zip(*[known[wire] for wire in inputs], strict=True)
                if len(set(groups)) == 1:
                    held = cells[0] ^ cells[1] if is_xor else reduce(and_, cells)
                    self._set_cells(output, groups[0], held)

    def irregular_literals(self, among: Mask) -> Mask:
        return mask(literal for literal in literals(among) if abs(literal) in self.irregular)


def _one_of(circuit: Circuit, formula: Formula) -> set[int] | None:
    """The atoms of `exactly(1, a, b, ...)`."""
    if formula.op is not Op.EXACTLY or formula.bound != 1:
        return None
    atoms = {circuit.wire(operand) for operand in formula.operands if operand.op is Op.ATOM}
    return atoms if len(atoms) == len(formula.operands) else None


def _components(sets: list[set[int]]) -> Iterable[tuple[set[int], set[int]]]:
    """The indices and the atoms of each connected group of sets."""
    containing = defaultdict(list)
    for index, atoms in enumerate(sets):
        for atom in atoms:
            containing[atom].append(index)
    while containing:
        members: set[int] = set()
        atoms = set(pending := [next(reversed(containing))])
        while pending:
            for index in containing.pop(pending.pop()):
                if index not in members:
                    members.add(index)
                    pending += sets[index] - atoms
                    atoms |= sets[index]
        yield members, atoms
