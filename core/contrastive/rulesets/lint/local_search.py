"""Shows that a rule is not redundant without a SAT call, where a few flips are enough.

A rule is needed if some case breaks it and no other. Such a case is mostly near a valid one: break
the rule, and then mend each other clause that has become false by flipping one of its literals. A
SAT call assigns every variable, while this touches only a few. A failure proves nothing.
"""

from collections import defaultdict, deque
from collections.abc import Iterable

from contrastive.rulesets.lint.solvers import Goal, RuleClauses

_FLIP_COST = 30
"""A flip takes about as long as it takes to look at this many clauses."""


class LocalSearch:
    """Searches near one model of all rules."""

    def __init__(self, clauses: RuleClauses, model: Iterable[int]) -> None:
        self._clauses = clauses
        self._true_wires = set(model)
        self._budget = 200 + len(self._true_wires) // 4
        """After looking at this many clauses, a SAT call is likely to be quicker."""
        self._occurrences = defaultdict[int, list[list[int]]](list)
        """The clauses in which each literal occurs."""
        for group in (clauses.background, *clauses.by_rule):
            for clause in group:
                for literal in clause:
                    self._occurrences[literal].append(clause)

    def breaks_only(self, position: int) -> bool:
        """Returns whether it finds a case that breaks this rule, and keeps all others."""
        own_clauses = self._clauses.by_rule[position]
        for clause in own_clauses:
            flipped: list[int] = []
            goal = tuple(-literal for literal in clause)
            is_reached = self._reach(goal, set(map(id, own_clauses)), flipped)
            for literal in flipped:
                self._make_true(-literal)
            if is_reached:
                return True
        return False

    def _reach(self, goal: Goal, exempt: set[int], flipped: list[int]) -> bool:
        """Flips literals until the goal and all clauses hold, and returns whether they do.

        `exempt` has the ids of the clauses that may be false. Each flip is added to `flipped`.
        """
        is_false = self._true_wires.isdisjoint
        locked = set(goal)
        if any(-literal in locked for literal in goal):
            return False
        unchecked = deque(locked - self._true_wires)
        for literal in unchecked:
            self._make_true(literal)
            flipped.append(literal)
        visited = 0
        while unchecked:
            occurrences = self._occurrences[-unchecked.popleft()]
            visited += len(occurrences)
            if visited + _FLIP_COST * len(flipped) > self._budget:
                return False
            for clause in filter(is_false, occurrences):
                if id(clause) in exempt:
                    continue
                free_literals = [literal for literal in clause if -literal not in locked]
                if not free_literals:
                    return False
                literal = min(free_literals)  # To turn a flag off tends to break less.
                self._make_true(literal)
                locked.add(literal)
                flipped.append(literal)
                unchecked.append(literal)
        return True

    def _make_true(self, literal: int) -> None:
        """Sets a literal in the model."""
        self._true_wires.discard(-literal)
        self._true_wires.add(literal)
