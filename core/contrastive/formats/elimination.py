"""Removes variables from clauses by resolution, as Davis and Putnam did.

(¬a ∨ h) ∧ (¬h ∨ b) holds for some h exactly when ¬a ∨ b holds.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product

MAX_RESOLVED_LITERALS = 2_000_000


def eliminate(
    clauses: Sequence[Sequence[int]], variables: Collection[int]
) -> list[list[int]] | None:
    """Clauses that say the same of all other variables, or None if they would be too many."""
    kept: dict[frozenset[int], None] = {}
    holding: defaultdict[int, set[frozenset[int]]] = defaultdict(set)

    def add(clause: frozenset[int]) -> None:
        if not any(-literal in clause for literal in clause):
            kept[clause] = None
            for literal in clause:
                holding[literal].add(clause)

    for listed in clauses:
        add(frozenset(listed))
    budget = MAX_RESOLVED_LITERALS
    for variable in sorted(variables, key=lambda v: (len(holding[v]) * len(holding[-v]), v)):
        positive, negative = list(holding[variable]), list(holding[-variable])
        budget -= len(negative) * sum(map(len, positive)) + len(positive) * sum(map(len, negative))
        if budget < 0:
            return None
        for clause in positive + negative:
            del kept[clause]
            for literal in clause:
                holding[literal].remove(clause)
        for first, second in product(positive, negative):
            add((first | second) - {variable, -variable})
    return [sorted(clause, key=abs) for clause in kept]
