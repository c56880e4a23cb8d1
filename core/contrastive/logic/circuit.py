"""Formulas as numbered AND and XOR gates, the form that solvers take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from contrastive.logic.clauses import ClauseList
from contrastive.logic.explanation import Explanation, Literal
from contrastive.logic.formula import Formula, walk
from contrastive.logic.notation import Op
from contrastive.logic.terms import Term


class Gate(NamedTuple):
    """One gate of a `Circuit`. Its inputs are wires."""

    is_xor: bool
    """Whether it is an XOR of two inputs. Otherwise it is an AND of any number."""
    inputs: tuple[int, ...]


class Conjuncts(NamedTuple):
    """A formula as a conjunction of literals, the clause lists of files, and other formulas."""

    literals: list[int]
    """The wires of the conjuncts that are literals."""
    files: list[ClauseList]
    """The conjuncts that are a file's list of clauses."""
    others: list[Formula]
    """All other conjuncts."""


class Circuit:
    """A growing set of gates over some atoms, to which formulas are added by `wire`.

    A *wire* is a number as in DIMACS: atoms from 1, then gates, with `-wire` for negation. Equal
    gates are shared and constants are folded. A gate comes after its inputs.
    """

    def __init__(self, atoms: Sequence[str]) -> None:
        self.atoms = tuple(atoms)
        self.true = len(self.atoms) + 1
        """The wire that is always true. It is the first gate, so lower numbers are atoms."""
        self.gates: dict[int, Gate] = {self.true: Gate(False, ())}
        """Each gate, by its output wire."""
        self._numbers = {name: number for number, name in enumerate(self.atoms, start=1)}
        self._outputs: dict[Gate, int] = {}
        self._wires: dict[int, int] = {}
        self._kept: list[Formula] = []  # While a formula lives, its id is not reused.

    @property
    def size(self) -> int:
        """The highest wire number."""
        return len(self.atoms) + len(self.gates)

    def wire(self, formula: Formula) -> int:
        """Returns the wire that carries the value of `formula`, and adds the gates it needs."""
        wires = self._wires
        if id(formula) not in wires:
            self._kept.append(formula)
            for node in walk(formula, lambda node: id(node) not in wires and not node.is_compact):
                if id(node) in wires:
                    continue
                if node.is_compact:
                    wires[id(node)] = self.all_of(map(self.any_of, self.as_clauses(node)))
                else:
                    wires[id(node)] = self._connect(
                        node, [wires[id(operand)] for operand in node.operands]
                    )
        return wires[id(formula)]

    def as_clauses(self, formula: Formula) -> list[list[int]]:
        """Returns clauses over wires that all hold exactly when `formula` does.

        What is a literal or a clause already gets no gate, so this is the cheap way to assert a
        large rule set. Anything else adds gates, which `clauses` defines.
        """
        literals, files, others = self.conjuncts(formula)
        clauses = [[literal] for literal in literals]
        for file in files:
            clauses += file.numbered(self._numbers)
        for other in others:
            if other.op is Op.IMPLIES:
                clauses.append([-self.wire(other.operands[0]), self.wire(other.operands[1])])
            elif other.op is Op.OR and other.operands:
                clauses.append(list(map(self.wire, other.operands)))
            else:
                clauses.append([self.wire(other)])
        return [clause or [-self.true] for clause in clauses]

    def number(self, literal: Literal) -> int:
        """Returns the wire of a literal."""
        return self._numbers[literal.atom] if literal.positive else -self._numbers[literal.atom]

    def literal(self, number: int) -> Literal:
        """Returns the literal on a wire, which must be an atom or its negation."""
        return Literal(self.atoms[abs(number) - 1], number > 0)

    def assignment(self, model: Iterable[int]) -> frozenset[str]:
        """Returns the names of the atoms that are true in a solver's model."""
        return frozenset(self.atoms[wire - 1] for wire in model if 0 < wire < self.true)

    def explanation(self, *parts: Iterable[Iterable[int]]) -> Explanation:
        """Returns the explanation whose θ, θ′ and χ are these numbered clauses."""
        return Explanation(*([map(self.literal, clause) for clause in part] for part in parts))

    def clauses(self, after: int = 0) -> Iterator[list[int]]:
        """Yields the Tseitin clauses that define the gates numbered above `after`."""
        for output in range(max(after + 1, self.true), self.size + 1):
            is_xor, inputs = self.gates[output]
            if is_xor:
                first, second = inputs
                yield from (
                    [-output, first, second],
                    [-output, -first, -second],
                    [output, -first, second],
                    [output, first, -second],
                )
            else:
                yield [output, *[-wire for wire in inputs]]
                for wire in inputs:
                    yield [-output, wire]

    def all_of(self, wires: Iterable[int]) -> int:
        """Returns the wire of a conjunction of wires."""
        inputs = set(wires) - {self.true}
        if -self.true in inputs or not inputs.isdisjoint([-wire for wire in inputs]):
            return -self.true
        if len(inputs) < 2:
            return inputs.pop() if inputs else self.true
        return self._gate(Gate(False, tuple(sorted(inputs))))

    def any_of(self, wires: Iterable[int]) -> int:
        """Returns the wire of a disjunction of wires."""
        return -self.all_of([-wire for wire in wires])

    def conjuncts(self, formula: Formula) -> Conjuncts:
        """Returns the conjuncts of `formula`, sorted by kind. No gate is added."""
        parts = Conjuncts([], [], [])
        seen, pending = set(), [formula]
        atom, negation = Op.ATOM, Op.NOT  # Looking up a member of an enum is slow.
        while pending:
            node = inner = pending.pop()
            sign = 1
            while inner.op is negation:
                inner, sign = inner.operands[0], -sign
            if inner.op is atom:
                parts.literals.append(sign * self._numbers[inner.name])
            elif (id(inner), sign) not in seen:
                seen.add((id(inner), sign))
                if sign > 0 and isinstance(inner, ClauseList):
                    parts.files.append(inner)
                elif sign > 0 and isinstance(inner, Term):
                    signed = zip(
                        map(self._numbers.__getitem__, inner.names), inner.signs, strict=True
                    )
                    parts.literals.extend([wire if is_true else -wire for wire, is_true in signed])
                elif sign > 0 and inner.op is Op.AND:
                    pending += inner.operands[::-1]
                else:
                    parts.others.append(inner if sign > 0 else node)
        return parts

    def split(
        self, wires: Iterable[int], is_whole: Callable[[int], bool] | None = None
    ) -> list[int]:
        """Returns the wires, with each AND replaced by its inputs at any depth.

        A wire for which `is_whole` holds is not taken apart.
        """
        parts = []
        pending = list(dict.fromkeys(wires))
        seen = set(pending)
        while pending:
            wire = pending.pop()
            gate = self.gates.get(wire)
            if gate is None or gate.is_xor or (is_whole and is_whole(wire)):
                parts.append(wire)
            else:
                pending += [operand for operand in gate.inputs if operand not in seen]
                seen.update(gate.inputs)
        return parts

    def cone(self, wires: Iterable[int]) -> list[int]:
        """Returns the atoms and gates that the wires depend on, with each gate after its inputs."""
        pending, seen = list(wires), set()
        while pending:
            wire = abs(pending.pop())
            if wire not in seen and wire >= self.true:
                pending += self.gates[wire].inputs
            seen.add(wire)
        return sorted(seen)

    def support(self, wires: Iterable[int]) -> set[int]:
        """Returns the atoms that the wires depend on."""
        return {wire for wire in self.cone(wires) if wire < self.true}

    def _xor(self, first: int, second: int) -> int:
        """Returns the wire of an XOR. Negations move to the output, so that gates are shared."""
        sign = 1 if (first > 0) == (second > 0) else -1
        low, high = sorted((abs(first), abs(second)))
        if low == high:
            return -sign * self.true
        if self.true in (low, high):
            return -sign * (high if low == self.true else low)
        return sign * self._gate(Gate(True, (low, high)))

    def _at_least(self, count: int, wires: list[int]) -> int:
        """Returns the wire that is true if at least `count` of the wires are.

        It is a sequential counter that keeps only the totals which can still matter.
        """
        if not 0 < count <= len(wires):
            return self.true if count <= 0 else -self.true
        if count == 1:
            return self.any_of(wires)
        reached = [self.true] + [-self.true] * count
        for seen, wire in enumerate(wires, start=1):
            for total in range(min(count, seen), max(0, count - len(wires) + seen - 1), -1):
                one_more = self.all_of((reached[total - 1], wire))
                reached[total] = self.any_of((reached[total], one_more))
        return reached[count]

    def _gate(self, gate: Gate) -> int:
        """Returns the output wire of a gate, which is added if it is new."""
        if gate not in self._outputs:
            self._outputs[gate] = output = self.size + 1
            self.gates[output] = gate
        return self._outputs[gate]

    def _connect(self, node: Formula, wires: list[int]) -> int:
        """Returns the wire of a formula's root, given the wires of its operands."""
        match node.op:
            case Op.ATOM:
                return self._numbers[node.name]
            case Op.NOT:
                return -wires[0]
            case Op.AND:
                return self.all_of(wires)
            case Op.OR:
                return self.any_of(wires)
            case Op.XOR:
                return reduce(self._xor, wires)
            case Op.IMPLIES:
                return self.any_of((-wires[0], wires[1]))
            case Op.IFF:
                return -self._xor(*wires)
            case Op.ATLEAST:
                return self._at_least(node.bound, wires)
            case Op.ATMOST:
                return -self._at_least(node.bound + 1, wires)
            case Op.EXACTLY:
                enough = self._at_least(node.bound, wires)
                return self.all_of((enough, -self._at_least(node.bound + 1, wires)))
            case Op.OPAQUE:
                raise TypeError(f"the opaque formula {node} has no circuit")
