"""A backend for small problems with `max_width = 1`: it tries every pair of terms."""

from collections.abc import Iterator
from itertools import combinations, product

import contrastive as c

Term = frozenset[c.Literal]


class ExampleBackend(c.Backend):
    """Finds the best explanation by brute force. A term is a conjunction of literals."""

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
    """Yields the terms that lie within the side's bounds. None stands for ⊥."""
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
    """Returns the explanation with these sides. What they have in common goes into χ."""
    # ⊥ has everything in common with anything.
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
