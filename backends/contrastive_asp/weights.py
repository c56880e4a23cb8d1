"""The criteria as the weights of weak constraints, within clingo's 32-bit integers."""

from collections.abc import Iterable
from math import gcd

from contrastive import Criterion, Literal, Problem

_LARGEST = 2**31 - 1
"""Past this, clingo's numbers wrap around without a word."""


class Weights:
    def __init__(self, problem: Problem) -> None:
        every = (Literal(name, sign) for name in problem.atoms for sign in (True, False))
        usable = (x for x in every if problem.vocabulary is None or x in problem.vocabulary)
        criteria = problem.criteria
        costs = criteria.costs if Criterion.COST in criteria.order else None
        self._costs = [] if costs is None else list(map(costs.of, usable))
        self._unit = gcd(*self._costs) or 1
        self.steps = [self._unit if each is Criterion.COST else 1 for each in criteria.order]
        """For each criterion, what a weight of 1 stands for."""
        self.levels = range(len(self.steps), 0, -1)

    def fit(self) -> bool:
        """Whether a clause of all literals, and so any clause, has weights that clingo holds."""
        return sum(self._costs) // self._unit <= _LARGEST

    def scaled(self, key: Iterable[int]) -> list[int]:
        """A sort key, or its start, in weights."""
        return [value // step for value, step in zip(key, self.steps, strict=False)]

    def by_level(self, key: Iterable[int]) -> list[tuple[int, int]]:
        """The priority and the weight for each criterion to which a key adds."""
        return [pair for pair in zip(self.levels, self.scaled(key), strict=False) if pair[1]]
