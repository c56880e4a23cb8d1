"""The set cover of `search.py`, as weighted MaxSAT: which candidate clauses to take.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. A *side* is θ ∧ χ or θ′ ∧ χ. A *candidate* is a clause that
may go into one of the three parts.

A *row* is a hard clause that requires one of some candidates.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from contrastive_bdd.diagrams import ONE, ZERO, Clause, Node, inner_nodes

THETA, THETA_PRIME, CHI = (0,), (1,), (0, 1)
"""Each part, as the sides that it is on. Side 0 is θ ∧ χ, and side 1 is θ′ ∧ χ."""
PARTS = {THETA: "theta", THETA_PRIME: "theta_prime", CHI: "chi"}
"""The name of each part, as `Criteria` takes it."""


class Candidate(NamedTuple):
    """A clause in one part: `sides` is THETA, THETA_PRIME or CHI."""

    sides: tuple[int, ...]
    clause: Clause


class Cover:
    """An incremental MaxSAT problem with one weighted variable for each candidate."""

    def __init__(self, weights: Mapping[Candidate, int]) -> None:
        self._numbers = count(1)
        self.variables = {candidate: next(self._numbers) for candidate in weights}
        """For each candidate, the variable that says whether it is taken."""
        self._solver = RC2(WCNF(), minz=True, exhaust=True)
        for candidate, weight in weights.items():
            if weight:  # RC2 would read 0 as "never".
                self._solver.add_clause([-self.variables[candidate]], weight=weight)

    def require(self, candidates: Iterable[Candidate], otherwise: Iterable[int] = ()) -> None:
        """Adds the row that a candidate is taken, or else a variable in `otherwise` holds."""
        self._solver.add_clause(
            [*(self.variables[candidate] for candidate in candidates), *otherwise]
        )

    def model_within(self, side: int, region: Node) -> int:
        """Returns a variable that makes the clauses taken for `side` have a model in `region`.

        The model is a fresh copy of the atoms, whose path through the BDD must not reach ZERO.
        """
        atoms: dict[int, int] = defaultdict(self._numbers.__next__)

        def copied(literal: int) -> int:
            return atoms[literal] if literal > 0 else -atoms[-literal]

        add = self._solver.add_clause
        inner = inner_nodes(region)
        reached = {node: next(self._numbers) for node in (ZERO, ONE, *inner)}
        add([-reached[ZERO]])
        for node in inner:
            add([-reached[node], copied(node.root), reached[node.lo]])
            add([-reached[node], -copied(node.root), reached[node.hi]])
        for (sides, clause), variable in self.variables.items():
            if side in sides:
                add([-reached[region], -variable, *map(copied, clause)])
        return reached[region]

    def cheapest(self) -> list[Candidate] | None:
        """Returns the lightest candidates that meet all rows, or None if no choice does."""
        model = self._solver.compute()
        true = set(model or ())
        taken = [candidate for candidate, variable in self.variables.items() if variable in true]
        return None if model is None else taken
