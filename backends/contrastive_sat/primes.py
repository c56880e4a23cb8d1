"""The prime implicates that one assignment falsifies.

Their negations are the minimal subsets of the assignment that contradict the formula, which
are the minimal hitting sets of its barriers.
"""

from collections.abc import Mapping, Sequence
from math import inf

from contrastive_sat.literals import Mask, literals, negated
from contrastive_sat.region import Region
from contrastive_sat.transversals import Hypergraph, TooManyError

_STEPS_PER_PRIME = 8


class Primes:
    def __init__(self, regions: Sequence[Region], width: int, weaker: Mapping[Mask, Mask]) -> None:
        """The primes of the disjunction of `regions`.

        A prime is left out if the `weaker` literal in its negation gives a stronger implicate.
        """
        self.regions, self.width, self._weaker = regions, width, weaker
        self._proved: set[Mask] = set()

    def falsified(self, true: Mask, cap: float = inf) -> list[Mask]:
        """All of them. TooManyError if there are more than about `cap`."""
        while True:
            # Dominance is read from the barriers, so it needs all of them.
            weaker = self._weaker if all(region.complete for region in self.regions) else {}
            steps = cap * _STEPS_PER_PRIME + self.width
            terms = []
            for term in self._graph(true).transversals(self.width, weaker, steps):
                if not self._contradicts(term):
                    break
                terms.append(term)
                if len(terms) > cap:
                    raise TooManyError
            else:
                return list(map(negated, terms))

    def one(self, true: Mask) -> Mask | None:
        """A short implicate that is false there, or None if there is none."""
        while True:
            graph = self._graph(true)
            term = graph.greedy(self._weaker)
            if term is not None and term.bit_count() > self.width:
                term = next(graph.transversals(self.width, {}, inf), None)
            if term is None or self._contradicts(term):
                return None if term is None else negated(term)

    def _graph(self, true: Mask) -> Hypergraph:
        return Hypergraph(barrier & true for region in self.regions for barrier in region.barriers)

    def _contradicts(self, term: Mask) -> bool:
        """Check a hitting set of the known barriers, and learn one more if it fails."""
        for region in () if term in self._proved else self.regions:
            if not region.complete and region.escape(literals(term)) is not None:
                return False
        self._proved.add(term)
        return True
