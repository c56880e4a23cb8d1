"""Tells optimal explanations apart up to equivalence, with one check for each new one.

Two are equivalent if their *sides*, the formulas that describe each of the two cases, are.

The optima are the leaves of a decision tree, whose forks are assignments on which they differ. A
new one can be equivalent only to the leaf that it reaches.
"""

from dataclasses import dataclass

from contrastive.checks.oracles import Oracle
from contrastive.logic.explanation import Explanation, cnf_formula, holds


@dataclass
class _Fork:
    """An assignment on which one side of the optima in the two branches differs."""

    side: int
    assignment: frozenset[str]
    branches: dict[bool, "_Fork | Explanation"]
    """The subtree or the optimum for each truth value of the side."""

    def outcome(self, explanation: Explanation) -> bool:
        """Returns the branch of an explanation: whether its side holds on the assignment."""
        return all(holds(clause, self.assignment) for clause in explanation.side(self.side))


class DistinctOptima:
    """A set of explanations, of which no two have equivalent sides."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._root: dict[bool, _Fork | Explanation] = {}

    def add(self, explanation: Explanation) -> bool:
        """Adds the explanation unless an equivalent one is there, and returns whether it did."""
        branches, outcome = self._root, True
        if not branches:  # The first one.
            branches[outcome] = explanation
            return True
        while isinstance(node := branches[outcome], _Fork):
            branches, outcome = node.branches, node.outcome(explanation)
        for side in (0, 1):
            first, second = cnf_formula(node.side(side)), cnf_formula(explanation.side(side))
            for premise, conclusion in ((first, second), (second, first)):
                assignment = self._oracle.counterexample(premise, conclusion)
                if assignment is not None:
                    fork = branches[outcome] = _Fork(side, assignment, {})
                    fork.branches = {
                        fork.outcome(node): node,
                        fork.outcome(explanation): explanation,
                    }
                    return True
        return False
