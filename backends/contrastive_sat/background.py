"""Turns a cube into a correction set: the literals that can contradict it under the background.

The *background* is a formula that holds in every case. A *wire* is the number of an atom or a gate
in a `Circuit`, negative if it is negated. A *cube* is a conjunction of wires, and a *term* one of
literals. A `Mask` is a set of literals, as the bits of an integer.

The background falls into components that share no atom. A consistent term contradicts a cube only
if it does so within one of them. In two common kinds of component a single literal is enough: where
all clauses are binary (ordered thresholds), and where exactly one atom holds and terms negate none
(a *group*, whose atoms are its *cells*). Any other component is *irregular*. There, all that is
known is that the term disagrees with a model of the cube.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_

from contrastive import Circuit, Formula, Op
from contrastive_sat.cover import components
from contrastive_sat.literals import Mask, bit, mask, negated
from contrastive_sat.oracle import Oracle


class Background:
    """The components of a task's background, each classified as binary, a group or irregular."""

    def __init__(
        self, oracle: Oracle, usable: Mask, entangled: Iterable[set[int]] = (), loose: Mask = 0
    ) -> None:
        """Classifies the background for terms that are made of `usable` literals.

        Each set in `entangled` has atoms that the caller's own formula ties together, and counts as
        irregular. So does a group with one of the `loose` literals, which the caller may use in
        clauses of several literals.
        """
        self.circuit = oracle.circuit
        self.usable = usable
        self._implied: dict[int, list[int]] = defaultdict(list)
        """For each literal, those that it implies by one binary clause."""
        self._closures: dict[int, Mask] = {}
        self._cells: dict[int, tuple[Mask, Mask]] = {}
        """For a wire that speaks of one group alone: the group, and the cells in which it holds."""
        self.irregular: dict[int, Mask] = {}
        """For each atom of an irregular component: all literals of the component."""
        self._classify(oracle.task.background, list(entangled), loose)
        if self._cells:
            self._spread_cells()

    def is_local(self, wire: int) -> bool:
        """Returns whether a cube may hold `wire`: it is a literal, or speaks of one group."""
        return abs(wire) < self.circuit.true or wire in self._cells

    def correction_set(self, cube: Sequence[int], model: Mask | None) -> Mask | None:
        """Returns literals of which every consistent term that contradicts `cube` has one.

        Returns None if the cube is inconsistent, or if it has an irregular atom and no `model` is
        given.
        """
        implied = opposing = 0
        groups: dict[Mask, Mask] = {}
        for wire in cube:
            if wire in self._cells:
                group, cells = self._cells[wire]
                groups[group] = groups.get(group, group) & cells
            elif abs(wire) not in self.irregular:
                implied |= self._closure(wire)
            elif model is None:
                return None
            else:
                opposing |= self.irregular[abs(wire)] & ~model
        if implied & negated(implied) or not all(groups.values()):
            return None
        for group, cells in groups.items():
            opposing |= group & ~cells
        return (opposing | negated(implied)) & self.usable

    def weaker(self) -> dict[Mask, Mask]:
        """Maps literals to strictly weaker usable ones, each as a mask of one literal."""
        return {
            bit(literal): bit(implied)
            for literal, all_implied in list(self._implied.items())
            for implied in all_implied
            if abs(literal) not in self.irregular
            and bit(implied) & self.usable
            and not self._closure(implied) & bit(literal)
        }

    def _closure(self, literal: int) -> Mask:
        """Returns the literal and all that it implies through binary clauses."""
        if literal not in self._closures:
            implied, pending = {literal}, [literal]
            while pending:
                unseen = set(self._implied.get(pending.pop(), ())) - implied
                pending += unseen
                implied |= unseen
            self._closures[literal] = mask(implied)
        return self._closures[literal]

    def _classify(self, background: Formula, others: list[set[int]], loose: Mask) -> None:
        """Records the implications, groups and irregular components of the background.

        `others` has the atom sets that are irregular from the start, and is added to.
        """
        circuit = self.circuit
        groups, binary = [], []
        for formula in background.conjuncts():
            if cells := _exactly_one_atoms(circuit, formula):
                groups.append(cells)
                continue
            for wire in circuit.split([circuit.wire(formula)]):
                gate = circuit.gates.get(-wire)
                clause = (
                    [-operand for operand in gate.inputs]
                    if gate and not gate.is_xor
                    else [wire, wire]
                )
                if len(clause) == 2 and max(map(abs, clause)) < circuit.true:
                    self._implied[-clause[0]].append(clause[1])
                    self._implied[-clause[1]].append(clause[0])
                    binary.append(set(map(abs, clause)))
                else:
                    others.append(circuit.support([wire]))
        kinds = ["other"] * len(others) + ["group"] * len(groups) + ["binary"] * len(binary)
        for members, atoms in components([*others, *groups, *binary]):
            member_kinds = [kinds[member] for member in members]
            group = mask(atoms)
            if member_kinds == ["group"] and not (negated(group) & self.usable or group & loose):
                for atom in atoms:
                    self._set_cells(atom, group, bit(atom))
            elif set(member_kinds) != {"binary"}:
                self.irregular.update(dict.fromkeys(atoms, group | negated(group)))

    def _set_cells(self, wire: int, group: Mask, cells: Mask) -> None:
        """Records that `wire` holds in just these cells, and its negation in the others."""
        self._cells[wire], self._cells[-wire] = (group, cells), (group, group & ~cells)

    def _spread_cells(self) -> None:
        """Records the cells of each gate whose inputs all speak of the same group."""
        cells_of = self._cells
        for output, (is_xor, inputs) in self.circuit.gates.items():
            if inputs and all(wire in cells_of for wire in inputs):
                groups, cells = zip(*[cells_of[wire] for wire in inputs], strict=True)
                if len(set(groups)) == 1:
                    true_cells = cells[0] ^ cells[1] if is_xor else reduce(and_, cells)
                    self._set_cells(output, groups[0], true_cells)


def _exactly_one_atoms(circuit: Circuit, formula: Formula) -> set[int] | None:
    """Returns the atoms of `exactly(1, a, b, ...)`, or None for any other formula."""
    if formula.op is not Op.EXACTLY or formula.bound != 1:
        return None
    atoms = {circuit.wire(operand) for operand in formula.operands if operand.op is Op.ATOM}
    return atoms if len(atoms) == len(formula.operands) else None
