"""A given case that is a conjunction of literals, as a configuration is.

The searches that start from one use lists and sets of numbers. A bit mask for each literal would
take memory quadratic in the atoms.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from pysat.solvers import Solver

from contrastive import Circuit, Explanation, Task


@dataclass(frozen=True)
class Term:
    circuit: Circuit
    literals: list[int]
    """No two have the same atom."""
    vocabulary: Collection[int]

    @property
    def is_complete(self) -> bool:
        return len(self.literals) == len(self.circuit.atoms)

    @property
    def usable(self) -> list[int]:
        return [literal for literal in self.literals if literal in self.vocabulary]

    def explanation(self, first: Iterable[int], second: Iterable[int] = ()) -> Explanation:
        """The one whose sides are these literals."""
        this, that = set(first), set(second)
        return self.circuit.explanation(zip(this - that), zip(that - this), zip(this & that))

    def chained(self, second: Iterable[int], is_wide: bool) -> Explanation:
        """The one from these literals to others. If it `is_wide`, χ links those that flip."""
        this, that = set(self.literals), set(second)
        chain = [each for each in self.literals if is_wide and -each in that]
        theta, theta_prime = this - that - {*chain[1:]}, that - this - {-x for x in chain[:-1]}
        links = ((-earlier, later) for earlier, later in pairwise(chain))
        return self.circuit.explanation(zip(theta), zip(theta_prime), [*zip(this & that), *links])


def given_term(task: Task) -> Term | None:
    """The lower bound of the first side, if it is a term with no contradiction in it."""
    circuit, lower = Circuit(task.atoms), task.sides[0].lower
    assert lower is not None
    clauses = circuit.as_clauses(lower)
    if any(len(clause) > 1 or abs(clause[0]) >= circuit.true for clause in clauses):
        return None
    literals = list(dict.fromkeys(clause[0] for clause in clauses))
    if len(set(map(abs, literals))) < len(literals):
        return None
    if task.problem.vocabulary is None:
        return Term(circuit, literals, range(1 - circuit.true, circuit.true))
    return Term(circuit, literals, set(map(circuit.number, task.vocabulary)))


def refuted(solver: Solver, literals: list[int], *fixed: int) -> list[int] | None:
    """Some of `literals` that have no model together with `fixed`, or None if all have one."""
    if solver.solve([*fixed, *literals]):
        return None
    core = set(solver.get_core() or ())
    return [literal for literal in literals if literal in core]
