"""An instance that is a term, which is a conjunction of literals, as a configuration is.

The searches that start from one use lists and sets of numbers. A bit mask for each literal would
take memory quadratic in the atoms.

The *instance* is the case that is asked about. An explanation of why the *fact* holds, and not the
alternative or *foil*, is three CNFs: θ for the fact, θ′ for the foil, and χ for both. Its *sides*
are θ ∧ χ (side 0) and θ′ ∧ χ (side 1).
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from pysat.solvers import Solver

from contrastive import Circuit, Explanation, Task


@dataclass(frozen=True)
class Term:
    """The literals of an instance, numbered by `circuit`."""

    circuit: Circuit
    literals: list[int]
    """No two have the same atom."""
    vocabulary: Collection[int]
    """The literals that an explanation may use."""

    @property
    def usable(self) -> list[int]:
        """The term's literals that an explanation may use."""
        return [literal for literal in self.literals if literal in self.vocabulary]

    def explanation(
        self, first: Iterable[int], second: Iterable[int] = (), *, chained: bool = False
    ) -> Explanation:
        """Returns the explanation whose two sides are equivalent to these sets of literals.

        If `chained`, χ links the literals that flip by implications, so that of those θ has only
        the first and θ′ only the last.
        """
        first, second = set(first), set(second)
        chain = [literal for literal in self.literals if -literal in second] if chained else []
        theta = first - second - set(chain[1:])
        theta_prime = second - first - {-literal for literal in chain[:-1]}
        links = ((-earlier, later) for earlier, later in pairwise(chain))
        # `zip` of one set makes a unit clause of each literal.
        return self.circuit.explanation(
            zip(theta), zip(theta_prime), [*zip(first & second), *links]
        )


def given_term(task: Task) -> Term | None:
    """Returns the first side's lower bound as a term, or None unless it is a consistent one."""
    circuit = Circuit(task.atoms)
    lower = task.sides[0].lower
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


def unsat_core(solver: Solver, literals: list[int], *fixed: int) -> list[int] | None:
    """Returns some of `literals` that contradict `fixed`, or None if together they have a model."""
    if solver.solve([*fixed, *literals]):
        return None
    core = set(solver.get_core() or ())
    return [literal for literal in literals if literal in core]
