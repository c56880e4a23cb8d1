"""Tells optima apart up to equivalence, with one equivalence check for each new one."""

from dataclasses import dataclass

from contrastive.checks.oracles import Oracle
from contrastive.logic.explanation import Explanation, cnf_formula, holds


@dataclass
class _Fork:
    """An assignment on which one side of the optima in the two branches differs."""

    side: int
    assignment: frozenset[str]
    branches: dict[bool, "_Fork | Explanation"]

    def outcome(self, explanation: Explanation) -> bool:
        return all(holds(clause, self.assignment) for clause in explanation.side(self.side))


class DistinctOptima:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._root: dict[bool, _Fork | Explanation] = {}

    def add(self, new: Explanation) -> bool:
        """Remember `new`, and say whether it differs from all before it."""
        branches, outcome = self._root, True
        if not branches:
            branches[outcome] = new
            return True
        while isinstance(known := branches[outcome], _Fork):
            branches, outcome = known.branches, known.outcome(new)
        for side in (0, 1):
            first, second = cnf_formula(known.side(side)), cnf_formula(new.side(side))
            for premise, conclusion in ((first, second), (second, first)):
                if (found := self._oracle.counterexample(premise, conclusion)) is not None:
                    fork = branches[outcome] = _Fork(side, found, {})
                    fork.branches = {fork.outcome(known): known, fork.outcome(new): new}
                    return True
        return False
