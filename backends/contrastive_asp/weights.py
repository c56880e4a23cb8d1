"""The criteria as the weights of weak constraints, within clingo's 32-bit integers."""

from collections.abc import Iterator
from math import gcd

from contrastive import Circuit, Literal, Problem
from contrastive_asp.facts import PARTS, Fact

_LARGEST = 2**31 - 1
"""Past this, clingo's numbers wrap around without a word."""


class Weights:
    def __init__(self, problem: Problem) -> None:
        every = (Literal(name, sign) for name in problem.atoms for sign in (True, False))
        usable = [x for x in every if problem.vocabulary is None or x in problem.vocabulary]
        criteria = problem.criteria
        weights = {(part, x): criteria.of_clause(part, (x,)) for part in PARTS for x in usable}
        self._levels = [
            {key: each[index] for key, each in weights.items() if each[index]}
            for index in range(len(criteria.order))
        ]
        self.steps = [gcd(*level.values()) or 1 for level in self._levels]
        """For each criterion, what a weight of 1 stands for."""

    def fit(self) -> bool:
        """Whether a clause of all literals, and so any clause, has weights that clingo holds."""
        levels = zip(self._levels, self.steps, strict=True)
        return all(sum(level.values()) // step <= _LARGEST for level, step in levels)

    def facts(self, circuit: Circuit) -> Iterator[Fact]:
        for index, (level, step) in enumerate(zip(self._levels, self.steps, strict=True)):
            yield "criterion", (priority := len(self._levels) - index)
            for (part, literal), weight in level.items():
                yield "weight", priority, part, circuit.number(literal), weight // step
