"""Checks a second time what is said of one partial case after another, and reuses its work.

A *partial case*, or the *choices*, gives values to some variables of a rule set. That they can be
completed is confirmed by evaluating the rules on a completion. That they cannot, or that they force
some values, is proved by a second SAT solver from an encoding of its own.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from pysat.solvers import Cadical195

from contrastive.errors import BackendError
from contrastive.logic.formula import Formula, all_of
from contrastive.request import ChangeRequest
from contrastive.rules import Rulebook
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.breaches import broken_by
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.evidence.conditions import Encoding, with_named_values
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.outcomes import value_key

_PROOFS_PER_SOLVER = 1000
"""Each proof leaves a variable behind in the solver, so after this many a new one takes over."""


class CompletionChecker:
    """Evaluates the rules on whole cases. It skips those that read nothing that has changed."""

    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._last_valid: frozenset[str] | None = None
        """The true atoms of the last case that was confirmed."""

    @cached_property
    def _readers(self) -> dict[str, list[int]]:
        """For each atom, the positions of the rules that mention it."""
        names = ["", *self._book.flags]  # Flags are numbered from 1.
        readers = defaultdict(list)
        for position, rule in enumerate(self._book.rules):
            if isinstance(rule.body, Formula):
                atoms = set(rule.body.atoms())
            else:
                atoms = {names[abs(literal)] for clause in rule.body for literal in clause}
            for name in atoms:
                readers[name].append(position)
        return readers

    def confirm(self, case_atoms: frozenset[str]) -> None:
        """Raises BackendError unless the case with these true atoms keeps all rules."""
        rules = self._book.rules
        if self._last_valid is not None:
            changed = case_atoms ^ self._last_valid
            positions = {position for name in changed for position in self._readers[name]}
            rules = [rules[position] for position in sorted(positions)]
        broken = broken_by(self._book, case_atoms, rules)
        if broken:
            raise BackendError(f"finds that the completed case breaks {broken[0].place}")
        self._last_valid = case_atoms


class ChoiceProver:
    """Proves claims about choices with one incremental CaDiCaL. Only a worker can stop it."""

    def __init__(self, book: Rulebook) -> None:
        self._question = Question(book, Case({}, []), ChangeRequest())
        self._book = self._question.book
        self._encode()

    def prove_conflict(self, chosen: Values) -> None:
        """Raises BackendError if some valid case has the chosen values."""
        self._refute(chosen, [-self._encoding.circuit.true], "that the case cannot be completed")

    def prove_forced(self, chosen: Values, forced: Values) -> None:
        """Raises BackendError if some valid case has the chosen values, but not all forced ones."""
        flags = self._book.flags
        wires = [
            flags[name] if on else -flags[name] for name, on in forced.items() if name in flags
        ]
        others = [(name, value) for name, value in forced.items() if name not in flags]
        self._define(others)
        wires += [self._wires[name, value_key(value)] for name, value in others]
        self._refute(chosen, wires, "that these values are forced")

    def _encode(self) -> None:
        """Turns the rules into clauses, over the atoms that the book has by now."""
        self._atom_count = len(self._book.atoms())
        self._encoding = encoding = Encoding(self._book)
        self._clauses = encoding.all_clauses([encoding.laws, self._question.rules])
        self._atoms_of = defaultdict(list)
        """For each variable, the number and the meaning of each of its atoms."""
        for number, comparison in enumerate(encoding.comparisons.values(), start=1):
            self._atoms_of[comparison.variable].append((number, comparison))
        self._wires: dict[tuple[str, Hashable], int] = {}
        """For a number, an enumeration or an output with a value, the wire that it has that."""
        self._solver: Cadical195 | None = None
        self._loaded_size = 0
        """The highest wire whose gate the solver has."""
        self._most_wires = 0
        """The highest number that a wire can have in this solver."""
        self._selectors = range(0)
        """The variables that are left for proofs. They are numbered above `_most_wires`."""

    def _define(self, values: list[tuple[str, Any]]) -> None:
        """Gives each of these values a wire, unless it has one."""
        if all((name, value_key(value)) in self._wires for name, value in values):
            return
        formulas = [self._has_value(name, value) for name, value in values]
        if len(self._book.atoms()) > self._atom_count:  # No rule compares a number with its value.
            self._encode()
        for (name, value), formula in zip(values, formulas, strict=True):
            wire = self._encoding.circuit.wire(formula)
            self._wires[name, value_key(value)] = wire

    def _has_value(self, name: str, value: Any) -> Formula:
        """Returns the formula that a variable has a value, or that an output is given as it."""
        book = self._book
        if name in book.outputs and book.outputs[name][0].is_computed:
            decision, place = book.outputs[name]
            return decision.is_decided(lambda outcome: outcome[place] == value)
        return all_of(book.formulas(self._question.has_values({name: value}).rules))

    def _refute(self, chosen: Values, wires: list[int], claim: str) -> None:
        """Proves that the choices imply all wires. Raises BackendError with the `claim` if not."""
        values = with_named_values(self._book, chosen)
        assumptions = [
            number if comparison.holds(values) else -number
            for name in values
            for number, comparison in self._atoms_of[name]
        ]
        solver = self._loaded_solver()
        # The clause that some wire is false binds only while its selector is assumed.
        selector, self._selectors = self._selectors[0], self._selectors[1:]
        solver.add_clause([-selector, *(-wire for wire in wires)])
        if solver.solve([*assumptions, selector]):
            raise BackendError(f"refutes the search's claim {claim}")
        solver.add_clause([-selector])

    def _loaded_solver(self) -> Cadical195:
        """Returns a solver that has the rules and all gates, and a selector to spare."""
        circuit = self._encoding.circuit
        if self._solver is None or not self._selectors or circuit.size > self._most_wires:
            solver = Cadical195(bootstrap_with=self._clauses)
            self._solver = with_arithmetic(solver, self._book, circuit.atoms)
            self._loaded_size = 0
            self._most_wires = 2 * circuit.size
            self._selectors = range(self._most_wires + 1, self._most_wires + 1 + _PROOFS_PER_SOLVER)
        self._solver.append_formula(circuit.clauses(after=self._loaded_size))
        self._loaded_size = circuit.size
        return self._solver
