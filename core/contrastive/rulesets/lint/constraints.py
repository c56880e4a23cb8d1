"""Finds what is wrong with the rules that must hold: void, dead, false-optional and redundant.

Each kind says that some goal is impossible:

    void            any case that keeps the rules
    dead            such a case with the flag on, or with the value
    false-optional  such a case with the parent on and the feature off
    redundant       a case that breaks the rule, and keeps all others

So one incremental SAT call settles a candidate. Most candidates are no finding, and one model can
clear thousands of them, if the solver's phases are steered towards their goals.
"""

import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

from contrastive.rules import Rulebook
from contrastive.rulesets.lint.findings import Kind
from contrastive.rulesets.lint.local_search import LocalSearch
from contrastive.rulesets.lint.solvers import CheckedSolver, Goal, RuleClauses


class Candidate(NamedTuple):
    """What is a finding if its goal is impossible."""

    kind: Kind
    goal: Goal
    variable: str | None = None
    value: Any = None
    position: int | None = None
    """The position among the book's rules of the one that may be redundant."""


class ConstraintSearch:
    """The search for the findings of one rulebook. All but `void` need a book that is not void."""

    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self.clauses = RuleClauses(book)
        all_clauses = [*self.clauses.background, *chain(*self.clauses.by_rule)]
        self._solver = CheckedSolver(book, all_clauses)
        self._parents = {
            book.flags[name]: book.flags[feature.parent]
            for name, feature in book.features.items()
            if feature.parent is not None
        }
        """The wire of each feature's parent, by the feature's own."""
        self._features_off = [-wire for wire in self._parents]

    def find(self, kind: Kind) -> Iterator[Candidate]:
        """Yields the findings of one kind, each proved by two solvers."""
        if kind is Kind.VOID:
            return self._impossible([Candidate(Kind.VOID, ())])
        if kind is Kind.DEAD:
            return self._dead()
        if kind is Kind.FALSE_OPTIONAL:
            return self._false_optional()
        return self._redundant()

    def is_possible(self, flag: str) -> bool:
        """Returns whether some valid case has a flag on."""
        return bool(self._solver.search.solve([self.book.flags[flag]]))

    def _dead(self) -> Iterator[Candidate]:
        """Yields the flags and declared values that no valid case has."""
        book = self.book
        candidates = [
            Candidate(Kind.DEAD, (wire,), name, True)
            for name, wire in book.flags.items()
            if name not in book.helpers
        ]
        for name, axis in book.axes.items():
            # The values of an open enumeration are only mentioned, and not declared.
            values = () if axis.variable.is_open else axis.variable.categories or ()
            for value in values:
                wire = self.clauses.circuit.wire(axis.cell(value))
                candidates.append(Candidate(Kind.DEAD, (wire,), name, value))
        return self._impossible(candidates)

    def _false_optional(self) -> Iterator[Candidate]:
        """Yields the features that are on whenever their parents are, but are not mandatory."""
        wires = self.book.flags
        candidates = [
            Candidate(Kind.FALSE_OPTIONAL, (-wires[name], wires[feature.parent]), name)
            for name, feature in self.book.features.items()
            if feature.parent is not None and not feature.is_mandatory
        ]
        for candidate in self._impossible(candidates):
            if self.is_possible(str(candidate.variable)):
                yield candidate

    def _impossible(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        """Yields the candidates whose goals no valid case meets."""
        search = self._solver.search
        pending = candidates[::-1]  # The last is asked first.
        while pending:
            search.set_phases(self._phases(pending))
            while pending and self._solver.is_refuted(pending[-1].goal):
                yield pending.pop()
            if pending:
                true_wires = set(search.get_model())
                pending = [other for other in pending if not true_wires.issuperset(other.goal)]

    def _phases(self, candidates: list[Candidate]) -> list[int]:
        """Returns the literals to try first, so that a model meets many of the goals.

        A feature that no goal needs is off, which leaves its group to the members that one does
        need. Where two literals conflict, the later one counts.
        """
        goal_wires = [wire for candidate in candidates for wire in candidate.goal]
        needed = {wire for wire in goal_wires if wire > 0}
        parents = set(needed)
        while parents:
            parents = {self._parents[wire] for wire in parents if wire in self._parents} - needed
            needed |= parents
        return [*self._features_off, *goal_wires, *needed]

    def _redundant(self) -> Iterator[Candidate]:
        """Yields the rules that the others imply, in the order of the file."""
        doubted = list(self._doubted_rules().items())
        # Each batch loads all rules anew, and each SAT call sets all selectors of its batch. This
        # size balances the two costs.
        batch_size = 1 + math.isqrt(100 * sum(map(len, self.clauses.by_rule)))
        for start in range(0, len(doubted), batch_size):
            yield from self._redundant_among(dict(doubted[start : start + batch_size]))

    def _redundant_among(self, doubted: dict[int, Goal]) -> Iterator[Candidate]:
        """Yields those of some rules, each given with its breach, that all others imply.

        Each of them has a selector, which implies the next. So one assumption switches on all that
        come after the rule in question. Those before it hold outright by then.
        """
        clauses = self.clauses
        selectors = [*map(clauses.selector, doubted), clauses.selector(len(self.book.rules))]
        loaded = [[-selector, following] for selector, following in pairwise(selectors)]
        for position, rule_clauses in enumerate(clauses.by_rule):
            loaded += clauses.switched(position) if position in doubted else rule_clauses
        solver = CheckedSolver(self.book, [*clauses.background, *loaded])
        for (position, breach), later_rules in zip(doubted.items(), selectors[1:], strict=True):
            solver.add([[-clauses.selector(position)]])
            if solver.is_refuted((*breach, later_rules)):
                yield Candidate(Kind.REDUNDANT, breach, position=position)
            solver.add(clauses.by_rule[position])

    def _doubted_rules(self) -> dict[int, Goal]:
        """Returns the breach of each rule that local search does not show to be needed."""
        if self.book.sums:  # Flipping atoms may lead to a case that no numbers have.
            return self.clauses.breaches
        search = self._solver.search
        search.set_phases([-wire for wire in self.book.flags.values()])
        search.solve()
        local_search = LocalSearch(self.clauses, search.get_model())
        return {
            position: breach
            for position, breach in self.clauses.breaches.items()
            if not local_search.breaks_only(position)
        }
