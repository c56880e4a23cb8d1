"""Answers questions that take many SAT calls: which literals follow, and what conflicts.

Formulas become the *wires* of a `Circuit`. A wire is a literal of the solver: a signed number.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from pysat.solvers import Glucose4

from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula


class Probe:
    """One incremental SAT solver, in which a background formula always holds.

    If atoms are related in ways that no formula states, as sums are to their variables, `refine`
    wraps the solver in one that knows those. It gets the solver, and the keyword `atoms`.
    """

    def __init__(
        self,
        atoms: Sequence[str],
        background: Formula,
        refine: Callable[..., Glucose4] | None = None,
    ) -> None:
        self._atoms, self._background = atoms, background
        self._refine = refine
        self._defined = 0
        self._last_model: list[int] = []

    @cached_property
    def _circuit(self) -> Circuit:
        """The circuit of all formulas that it has been asked about."""
        return Circuit(self._atoms)

    @cached_property
    def _solver(self) -> Glucose4:
        """The SAT solver, which is started by the first question."""
        solver = Glucose4()
        return solver if self._refine is None else self._refine(solver, atoms=self._atoms)

    @property
    def lemmas(self) -> list[tuple[Literal, ...]]:
        """The clauses that `refine` has added so far. They hold in every case."""
        return list(getattr(self._solver, "lemmas", ()))

    def opposed(self, first: Formula, second: Formula) -> list[Literal]:
        """Returns the literals that `second` entails and `first` refutes. Both need a model."""
        circuit = self._circuit
        first_wire, second_wire = map(circuit.wire, (first, second))
        first_model = (self._model([first_wire]) or [])[: circuit.true - 1]
        second_model = self._model([second_wire], first_model) or []
        differing = [-wire for wire in first_model if second_model[abs(wire) - 1] != wire]
        refuted = self._entailed(first_wire, [-wire for wire in differing])
        return list(map(circuit.literal, self._entailed(second_wire, [-wire for wire in refuted])))

    def case(self, parts: Sequence[Formula]) -> frozenset[str] | None:
        """Returns the true atoms of a model of all parts, with few of them, or None."""
        wires = list(map(self._circuit.wire, parts))
        model = self._model(wires, range(-1, -self._circuit.true, -1))
        return None if model is None else self._circuit.assignment(model)

    def is_possible(self, parts: Sequence[Formula]) -> bool:
        """Returns whether all parts can hold together. It is quicker than `case`."""
        return self._solve(list(map(self._circuit.wire, parts)))

    def define(self, formulas: Sequence[Formula]) -> None:
        """Gives the solver these formulas, so that `holds` can be asked about them."""
        for formula in formulas:
            self._circuit.wire(formula)

    def holds(self, formula: Formula) -> bool:
        """Returns whether a formula, defined before the last `case`, is true in that case."""
        wire = self._circuit.wire(formula)
        return self._last_model[abs(wire) - 1] == wire

    def require(self, formula: Formula) -> None:
        """Adds a formula to the background."""
        self._solver.append_formula(self._circuit.as_clauses(formula))

    def entailed(self, atoms: Sequence[str]) -> list[Literal]:
        """Returns the literals of these atoms that the background entails. It must have a model."""
        circuit = self._circuit
        model = self._model([]) or []
        wires = [model[circuit.number(Literal(name)) - 1] for name in atoms]
        return list(map(circuit.literal, self._entailed(circuit.true, wires)))

    def clash(self, fixed: Formula, parts: Sequence[Formula]) -> list[int] | None:
        """Returns the indices of a minimal set of parts that cannot hold with `fixed`.

        Returns None if all can. Each part of the solver's core is dropped in turn, if it can be.
        """
        numbered = reversed(list(enumerate(parts)))  # So that the first of equal parts is named.
        places = {self._circuit.wire(part): place for place, part in numbered}
        premise = self._circuit.wire(fixed)
        if self._model([premise, *places]) is not None:
            return None
        needed: list[int] = []
        untried = self._core(places, premise)
        while untried:
            wire = untried.pop(0)
            if self._model([premise, *needed, *untried]) is None:
                untried = self._core(untried, premise)
            else:
                needed.append(wire)
        return sorted(places[wire] for wire in needed)

    def conflicts(
        self, rules: Formula, choices: Sequence[Formula], deadline: float
    ) -> Iterator[tuple[list[int], bool]]:
        """Yields ever smaller sets of choices that break the rules, by index.

        With each comes whether it is proved to be a smallest. A conflict has a member of every
        correction set: choices whose removal ends all conflict. So a smallest hitting set of the
        correction sets found so far is a lower bound and, if it conflicts, the answer.
        """
        from pysat.examples.hitman import Hitman

        fixed = self._circuit.wire(rules)
        wires = list(map(self._circuit.wire, choices))
        places = {wire: place for place, wire in reversed(list(enumerate(wires)))}
        self._model([fixed, *places])
        core = [wire for wire in self._solver.get_core() or () if wire in places and wire != fixed]
        yield sorted(map(places.__getitem__, core)), not core
        with Hitman(htype="rc2") as hitter:
            while core and time.monotonic() < deadline:
                chosen = hitter.get()
                is_as_large = len(chosen) == len(core)
                model = None if is_as_large else self._model([fixed, *chosen], list(places))
                if model is None:
                    yield sorted(map(places.__getitem__, min(core, chosen, key=len))), True
                    return
                hitter.hit(self._correction_set(fixed, list(places), model))

    def _core(self, wires: Iterable[int], premise: int) -> list[int]:
        """Returns those of the wires, but for `premise`, that the last refutation used."""
        core = set(self._solver.get_core() or ())
        return [wire for wire in wires if wire in core and wire != premise]

    def _correction_set(self, fixed: int, wires: list[int], model: list[int] | None) -> list[int]:
        """Returns a minimal correction set, by growing the wires that the model satisfies."""
        while model is not None:
            kept = [wire for wire in wires if model[abs(wire) - 1] == wire]
            lost = [wire for wire in wires if model[abs(wire) - 1] != wire]
            model = self._model([fixed, *kept, self._circuit.any_of(lost)], lost)
        return lost

    def _entailed(self, premise: int, wires: list[int]) -> list[int]:
        """Returns those of the wires that are true whenever `premise` is."""
        while wires:
            model = self._model([premise, -self._circuit.all_of(wires)], [-wire for wire in wires])
            if not model:
                break
            wires = [wire for wire in wires if model[abs(wire) - 1] == wire]
        return wires

    def _model(self, wires: list[int], phases: Sequence[int] = ()) -> list[int] | None:
        """Returns a model in which the wires are true, or None."""
        if not self._solve(wires, phases):
            return None
        self._last_model = self._solver.get_model()
        return self._last_model

    def _solve(self, wires: list[int], phases: Sequence[int] = ()) -> bool:
        """Returns whether the wires can all be true. The solver tries `phases` first."""
        circuit, solver = self._circuit, self._solver
        if not self._defined:
            solver.append_formula(circuit.as_clauses(self._background))
        solver.append_formula(circuit.clauses(after=self._defined))
        self._defined = circuit.size
        solver.set_phases(phases)
        return bool(solver.solve(wires))
