"""Finds which choices conflict and which rules they break, with one solver for many questions.

The *choices* give values to some variables of a rule set. Rules and choices are both assumptions
of the solver, so that either can be blamed.
"""

import time

from contrastive.logic.formula import all_of
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values, formula_of_values, probe_of
from contrastive.rulesets.permissions import has_value

_QUESTIONS_PER_SOLVER = 500
"""Each question leaves a few gates in the solver, so a new one takes over after so many."""
_HITTING_SET_SECONDS = 0.1
"""After this long, the search for the smallest conflict is better left to a backend."""


class ConflictFinder:
    """Explains choices that cannot be completed. Only a worker can stop it."""

    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._rules = book.formulas(book.rules)
        self._all_rules = all_of(self._rules)
        self._questions_left = 0

    def smallest_conflict(self, chosen: Values) -> Values | None:
        """Returns the fewest of the choices that conflict, or None if that is not soon proved."""
        self._begin_question()
        names = list(chosen)
        choices = [has_value(self._book, name, chosen[name]) for name in names]
        deadline = time.monotonic() + _HITTING_SET_SECONDS
        for positions, is_smallest in self._probe.conflicts(self._all_rules, choices, deadline):
            if is_smallest:
                return {names[position]: chosen[names[position]] for position in positions}
        return None

    def clashing_rules(self, chosen: Values) -> list[int]:
        """Returns the positions of a minimal set of rules that rules out the choices."""
        self._begin_question()
        return self._probe.clash(formula_of_values(self._book, chosen), self._rules) or []

    def _begin_question(self) -> None:
        """Counts a question, and loads a new solver first if it is time for one."""
        if not self._questions_left:
            self._probe = probe_of(self._book)
            self._probe.is_possible([self._all_rules])
            self._questions_left = _QUESTIONS_PER_SOLVER
        self._questions_left -= 1
