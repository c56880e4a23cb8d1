"""Answers one partial case after another, as the clicks in a configurator ask for them.

A *partial case*, or the *choices*, gives values to some variables of a rule set. A `Configurator`
lives in a worker between calls, with the clauses, the solvers and what they have learnt. That makes
it quicker, but its verdicts and consequences depend only on the choices. With sums, the
atoms depend on the chosen numbers, so each call has solvers of its own.
"""

from functools import cached_property
from typing import NamedTuple

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import all_of
from contrastive.rules import Rulebook
from contrastive.rulesets.backbone import Backbone
from contrastive.rulesets.breaches import complete_case
from contrastive.rulesets.cases import Values, literals_in, pinned, true_atoms, values_at
from contrastive.rulesets.conflicts import ConflictFinder
from contrastive.rulesets.consequences import Consequences, Domains, with_implied_cuts
from contrastive.rulesets.evidence.choices import ChoiceProver, CompletionChecker


class Incompletable(NamedTuple):
    """That some choices cannot be completed."""

    values: Values
    """The choices, and for all other variables the values from which a repair starts."""


class Configurator:
    """Tells what follows from choices, and checks that a second time. Only a worker can stop it."""

    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._circuit = circuit = Circuit(book.atoms())
        clauses = circuit.as_clauses(all_of([book.formula(), *book.laws()]))
        self._domains = Domains(book, circuit)
        clauses += circuit.clauses()
        self._backbone = Backbone(book, clauses, circuit.size, self._domains.wires())
        self._completion_checker = CompletionChecker(book)

    @cached_property
    def _prover(self) -> ChoiceProver:
        """The solver for second proofs. Choices that force nothing do not need it."""
        return ChoiceProver(self._book)

    @cached_property
    def _conflict_finder(self) -> ConflictFinder:
        """The solver that explains conflicts, which is loaded for the first."""
        return ConflictFinder(self._book)

    def choose(self, chosen: Values) -> Consequences | Incompletable:
        """Returns what follows from the choices, or that they cannot be completed.

        Raises BackendError if the second check disagrees.
        """
        return self._over(with_implied_cuts(self._book, chosen))._choose(chosen)

    def _over(self, book: Rulebook) -> "Configurator":
        """Returns the configurator for this one's book, or for a copy with further cuts."""
        return self if book is self._book else Configurator(book)

    def _choose(self, chosen: Values) -> Consequences | Incompletable:
        """As `choose`, for choices about which the book's atoms tell all."""
        choices = self._literals(chosen)
        model = self._backbone.model(choices)
        if model is None:
            self._prover.prove_conflict(chosen)
            return Incompletable(self._start_of_repair(chosen))
        self._completion_checker.confirm(self._completed_atoms(chosen, model))
        consequences = self._domains.consequences(chosen, self._backbone.ruled_out(choices))
        if consequences.forced or consequences.outcomes:
            self._prover.prove_forced(chosen, consequences.forced | consequences.outcomes)
        return consequences.evaluated(chosen)

    def completion(self, chosen: Values) -> Values | None:
        """Returns values of the open variables that make the choices a valid case, or None."""
        exact = self._over(pinned(self._book, chosen))
        model = exact._backbone.model(exact._literals(chosen))
        if model is None:
            return None
        values = values_at(exact._book, exact._circuit.assignment(model), chosen)
        return {name: value for name, value in values.items() if name not in chosen}

    def smallest_conflict(self, chosen: Values) -> Values | None:
        """Returns the fewest of the choices that conflict, or None if that is not soon proved."""
        exact = self._over(pinned(self._book, chosen))
        conflict = exact._conflict_finder.smallest_conflict(chosen)
        if conflict is not None:
            exact._prover.prove_conflict(conflict)
        return conflict

    def clashing_rules(self, chosen: Values) -> list[int]:
        """Returns the positions of a minimal set of rules that rules out the choices."""
        exact = self._over(pinned(self._book, chosen))
        return exact._conflict_finder.clashing_rules(chosen)

    def _literals(self, chosen: Values) -> list[int]:
        """Returns the solver's literals that these values make true."""
        return list(map(self._circuit.number, literals_in(self._book, chosen)))

    def _completed_atoms(self, chosen: Values, model: list[int]) -> frozenset[str]:
        """Returns the true atoms of the case that has the chosen values, and else the model's."""
        book = self._book
        model_atoms = self._circuit.assignment(model[: self._circuit.true])
        open_flags_on = model_atoms.intersection(book.flags).difference(chosen)
        other_values = values_at(book, model_atoms, chosen, flags=()) | chosen
        return open_flags_on | true_atoms(book, other_values)

    def _start_of_repair(self, chosen: Values) -> Values:
        """Returns the choices, and for the other variables those of a valid case, if one exists."""
        model = self._backbone.model([])
        if model is None:
            return complete_case(self._book, chosen)
        return values_at(self._book, self._circuit.assignment(model), chosen) | chosen
