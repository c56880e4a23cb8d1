"""Solves a linear recursion, such as reachability, by Gaussian elimination over formulas.

Each atom x of a loop has the equation x = base ∨ (c₁ ∧ y₁) ∨ (c₂ ∧ y₂) ∨ …, where the y are atoms
of the loop. In the least solution x cannot support itself, so the term for x drops out, and the
rest can stand for x in the other equations. On a sparse graph this takes far fewer gates than
unrolling, and the formulas are shallower, which solvers prefer.
"""

import heapq
from dataclasses import dataclass, field

from contrastive import FALSE, Formula, any_of


@dataclass
class Equation:
    """The ways to derive one atom of a loop."""

    base: Formula
    """That it is derived without an atom of the loop."""
    links: dict[int, Formula] = field(default_factory=dict)
    """For other atoms of the loop, the condition under which that atom derives this one."""

    def add_link(self, source: int, condition: Formula) -> None:
        """Adds a way in which the atom follows from another."""
        known = self.links.get(source)
        self.links[source] = condition if known is None else known | condition


def least_solution(equations: dict[int, Equation], max_steps: int) -> dict[int, Formula] | None:
    """Returns the formula of each atom, or None if that takes more steps. It changes the equations.

    The atom with the fewest pairs of a source and a user goes first (the Markowitz rule).
    """
    users: dict[int, set[int]] = {head: set() for head in equations}
    for head, equation in equations.items():
        equation.links.pop(head, None)
        for source in equation.links:
            users[source].add(head)

    def fill_in(head: int) -> int:
        return len(users[head]) * len(equations[head].links)

    queue = sorted((fill_in(head), head) for head in equations)
    eliminated = []
    steps = 0
    while queue:
        cost, head = heapq.heappop(queue)
        if head not in users or cost != fill_in(head):
            continue  # The queue has a newer entry for this atom.
        steps += cost
        if steps > max_steps:
            return None
        for neighbour in _eliminate(head, equations, users):
            heapq.heappush(queue, (fill_in(neighbour), neighbour))
        eliminated.append(head)

    formulas: dict[int, Formula] = {}
    for head in reversed(eliminated):
        equation = equations[head]
        terms = [link & formulas[source] for source, link in equation.links.items()]
        formulas[head] = any_of([equation.base, *terms])
    return formulas


def _eliminate(head: int, equations: dict[int, Equation], users: dict[int, set[int]]) -> set[int]:
    """Puts an atom's equation in its place in those of its users. Returns the atoms it touched."""
    pivot = equations[head]
    pivot_users = users.pop(head)
    for source in pivot.links:
        users[source].remove(head)
    for user in sorted(pivot_users):
        equation = equations[user]
        condition = equation.links.pop(head)
        if pivot.base is not FALSE:
            equation.base |= condition & pivot.base
        for source, link in pivot.links.items():
            if source != user:
                equation.add_link(source, condition & link)
                users[source].add(user)
    return pivot_users | pivot.links.keys()
