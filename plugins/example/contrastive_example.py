"""An example of a backend, to copy. It solves small problems by brute force.

An explanation of "why this and not that?" is three formulas in CNF: θ holds for "this", θ′ for
"that", and χ for both. A task has a *side* for θ ∧ χ and usually one for θ′ ∧ χ. Each side gives a
formula that must entail it (`lower`), and one that it must entail (`upper`).

This backend takes only clauses of one literal (`max_width = 1`). So each side is a *term*, a
conjunction of literals, and it can try every pair of terms. See `docs/writing-a-backend.md`.
"""

from collections.abc import Iterator
from itertools import combinations, product

import contrastive as c

Term = frozenset[c.Literal]


class ExampleBackend(c.Backend):
    """Finds the best explanation among all pairs of terms."""

    name = "example"
    description = "tries every pair of terms"
    max_width = 1
    max_atoms = 6

    def solve(self, task: c.Task) -> Iterator[c.Event]:
        """Yields each better explanation, and then the verdict."""
        best = None
        for terms in product(*(valid_terms(task, side) for side in task.sides)):
            explanation = explanation_of(*terms)
            if best is None or explanation.cost < best.cost:
                best = explanation
                yield c.Found(best)
        yield c.Unsolvable() if best is None else c.Optimal(best)


def valid_terms(task: c.Task, side: c.Side) -> Iterator[Term | None]:
    """Yields the terms that lie within the side's bounds. None stands for the formula false.

    A side with no lower bound needs a term that is consistent with `side.possible`.
    """
    # A world is an assignment that the background permits, as the set of its true atoms.
    worlds = [
        frozenset(true)
        for size in range(len(task.atoms) + 1)
        for true in combinations(task.atoms, size)
        if task.background.value(set(true))
    ]
    lower, upper, possible = (
        {world for world in worlds if formula.value(world)}
        for formula in (side.lower or c.FALSE, side.upper, side.possible)
    )
    if side.lower is not None and not lower:
        yield None
    for size in range(len(task.atoms) + 1):
        for term in combinations(task.vocabulary, size):
            models = {
                world for world in worlds if all((name in world) == sign for name, sign in term)
            }
            if lower <= models <= upper and (side.lower is not None or models & possible):
                yield frozenset(term)


def explanation_of(*terms: Term | None) -> c.Explanation:
    """Returns the explanation with one term for each side. Their common literals go into χ."""
    # False entails every literal, so it shares all of the other term. Its CNF is the empty clause.
    consistent = [term for term in terms if term is not None]
    shared = frozenset.intersection(*consistent) if len(terms) == 2 and consistent else frozenset()
    contrasts: list[list[list[c.Literal]]] = [
        [[]] if term is None else [[literal] for literal in term - shared] for term in terms
    ]
    theta_prime = contrasts[1] if len(terms) == 2 else []
    return c.Explanation(contrasts[0], theta_prime, [[literal] for literal in shared])


@c.hookimpl
def contrastive_backends() -> list[c.Backend]:
    """Registers the backend."""
    return [ExampleBackend()]
