"""What takes a SAT solver many calls: which literals differ, and which choices clash."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property

from pysat.solvers import Glucose4

from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula


class Probe:
    """Everything is relative to a background."""

    def __init__(self, atoms: Sequence[str], background: Formula) -> None:
        self._atoms = atoms
        self._background = background
        self._defined = 0
        self._last_model: list[int] = []

    @cached_property
    def _circuit(self) -> Circuit:
        return Circuit(self._atoms)

    @cached_property
    def _solver(self) -> Glucose4:
        return Glucose4()

    def opposed(self, first: Formula, second: Formula) -> list[Literal]:
        """The literals that `second` entails and `first` contradicts. Both must be satisfiable."""
        circuit = self._circuit
        this, that = map(circuit.wire, (first, second))
        own = (self._model([this]) or [])[: circuit.true - 1]
        other = self._model([that], own) or []
        differing = [-wire for wire in own if other[abs(wire) - 1] != wire]
        refuted = self._entailed(this, [-wire for wire in differing])
        return list(map(circuit.literal, self._entailed(that, [-wire for wire in refuted])))

    def case(self, parts: Sequence[Formula]) -> frozenset[str] | None:
        """The true atoms of a model of all parts, with few of them."""
        wires = list(map(self._circuit.wire, parts))
        model = self._model(wires, range(-1, -self._circuit.true, -1))
        return None if model is None else self._circuit.assignment(model)

    def is_possible(self, parts: Sequence[Formula]) -> bool:
        """Whether all parts can hold together. It is quicker than `case`, which reads a model."""
        return self._solve(list(map(self._circuit.wire, parts)))

    def define(self, formulas: Sequence[Formula]) -> None:
        """Gives the solver these formulas, so that `holds` can be asked about them."""
        for formula in formulas:
            self._circuit.wire(formula)

    def holds(self, formula: Formula) -> bool:
        """Whether a formula that was defined before the last `case` is true in that case."""
        wire = self._circuit.wire(formula)
        return self._last_model[abs(wire) - 1] == wire

    def require(self, formula: Formula) -> None:
        """Adds a formula to the background."""
        self._solver.append_formula(self._circuit.as_clauses(formula))

    def entailed(self, atoms: Sequence[str]) -> list[Literal]:
        """The literals of these atoms that hold in all models of the background, which has one."""
        circuit = self._circuit
        model = self._model([]) or []
        wires = [model[circuit.number(Literal(name)) - 1] for name in atoms]
        return list(map(circuit.literal, self._entailed(circuit.true, wires)))

    def clash(self, fixed: Formula, parts: Sequence[Formula]) -> list[int] | None:
        """The places of some parts that cannot hold with `fixed`, and of which none is spare."""
        circuit, needed = self._circuit, list[int]()
        places = {circuit.wire(part): place for place, part in reversed(list(enumerate(parts)))}
        given, doubted = circuit.wire(fixed), list(places)
        if self._model([given, *doubted]) is not None:
            return None
        while True:
            core = set(self._solver.get_core() or ())
            doubted = [wire for wire in doubted if wire in core and wire != given]
            while doubted:
                tried = doubted.pop(0)
                if self._model([given, *needed, *doubted]) is None:
                    break
                needed.append(tried)
            else:
                return sorted(map(places.__getitem__, needed))

    def conflicts(
        self, rules: Formula, choices: Sequence[Formula], deadline: float
    ) -> Iterator[tuple[list[int], bool]]:
        """Ever fewer choices that break the rules, by index, and whether none are fewer.

        A conflict has a member of every set of choices whose removal would help. So the smallest
        set that hits those found so far is a lower bound and, if it conflicts, the answer.
        """
        from pysat.examples.hitman import Hitman

        fixed, wires = self._circuit.wire(rules), list(map(self._circuit.wire, choices))
        places = {wire: place for place, wire in reversed(list(enumerate(wires)))}
        self._model([fixed, *places])
        core = [wire for wire in self._solver.get_core() or () if wire in places and wire != fixed]
        yield sorted(map(places.__getitem__, core)), not core
        with Hitman(htype="rc2") as hitter:
            while core and time.monotonic() < deadline:
                chosen = hitter.get()
                if (
                    len(chosen) == len(core)
                    or (model := self._model([fixed, *chosen], list(places))) is None
                ):
                    yield sorted(map(places.__getitem__, min(core, chosen, key=len))), True
                    return
                hitter.hit(self._to_give_up(fixed, list(places), model))

    def _to_give_up(self, fixed: int, wires: list[int], model: list[int] | None) -> list[int]:
        """Grow what the model satisfies until no other wire can join, and return the others."""
        while model is not None:
            kept = [wire for wire in wires if model[abs(wire) - 1] == wire]
            lost = [wire for wire in wires if model[abs(wire) - 1] != wire]
            model = self._model([fixed, *kept, self._circuit.any_of(lost)], lost)
        return lost

    def _entailed(self, premise: int, wires: list[int]) -> list[int]:
        while wires and (
            model := self._model([premise, -self._circuit.all_of(wires)], [-w for w in wires])
        ):
            wires = [wire for wire in wires if model[abs(wire) - 1] == wire]
        return wires

    def _model(self, wires: list[int], wishes: Sequence[int] = ()) -> list[int] | None:
        if not self._solve(wires, wishes):
            return None
        self._last_model = self._solver.get_model()
        return self._last_model

    def _solve(self, wires: list[int], wishes: Sequence[int] = ()) -> bool:
        """Whether the wires can all be true. The solver tries the `wishes` first."""
        circuit, solver = self._circuit, self._solver
        if not self._defined:
            solver.append_formula(circuit.as_clauses(self._background))
        solver.append_formula(circuit.clauses(after=self._defined))
        self._defined = circuit.size
        solver.set_phases(wishes)
        return bool(solver.solve(wires))
