"""Removes variables from clauses by resolution, as Davis and Putnam did.

(¬a ∨ h) ∧ (¬h ∨ b) holds for some h exactly when ¬a ∨ b holds.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product

MAX_RESOLVED_LITERALS = 2_000_000
"""The most literals that all resolvents may have together."""


def eliminate(
    clauses: Sequence[Sequence[int]], variables: Collection[int]
) -> list[list[int]] | None:
    """Returns clauses without these variables that say the same of all the others.

    Returns None if that would take more than `MAX_RESOLVED_LITERALS`.
    """
    kept: dict[frozenset[int], None] = {}
    occurrences: defaultdict[int, set[frozenset[int]]] = defaultdict(set)

    def add(clause: frozenset[int]) -> None:
        """Keeps a clause, unless it is a tautology."""
        if not any(-literal in clause for literal in clause):
            kept[clause] = None
            for literal in clause:
                occurrences[literal].add(clause)

    for literals in clauses:
        add(frozenset(literals))

    def resolvent_count(variable: int) -> int:
        """Returns how many clauses it takes to resolve the variable away."""
        return len(occurrences[variable]) * len(occurrences[-variable])

    budget = MAX_RESOLVED_LITERALS
    for variable in sorted(sorted(variables), key=resolvent_count):
        positive, negative = list(occurrences[variable]), list(occurrences[-variable])
        budget -= len(negative) * sum(map(len, positive)) + len(positive) * sum(map(len, negative))
        if budget < 0:
            return None
        for clause in positive + negative:
            del kept[clause]
            for literal in clause:
                occurrences[literal].remove(clause)
        for first, second in product(positive, negative):
            add((first | second) - {variable, -variable})
    return [sorted(clause, key=abs) for clause in kept]
