"""What a backend is asked: all five definitions in one form.

Each side puts its formula (θ ∧ χ, then θ′ ∧ χ) between a lower and an upper bound.
"""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

from contrastive.ir.objective import Criteria
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import FALSE, TRUE, Formula, Opaque


@dataclass(frozen=True)
class Side:
    """`lower` ⊨ the side's formula ⊨ `upper`, relative to the background.

    A side with no lower bound is a would-be case: its formula must be satisfiable together
    with `possible`.
    """

    lower: Formula | None
    upper: Formula
    possible: Formula = TRUE


@dataclass(frozen=True)
class Task:
    problem: Problem
    sides: tuple[Side, ...]
    """A separator has one side, and then θ′ and χ stay empty."""
    all_optima: bool = False
    """Whether to go on after the first optimum."""
    options: dict[str, Any] = field(default_factory=dict)
    """The value of each option that the backend declares."""
    deadline: float = inf
    """When the search is stopped, on the clock of `time.monotonic`."""

    @property
    def atoms(self) -> tuple[str, ...]:
        return self.problem.atoms

    @property
    def background(self) -> Formula:
        return self.problem.background

    @property
    def criteria(self) -> Criteria:
        return self.problem.criteria

    @property
    def max_width(self) -> int:
        return min(self.problem.max_width or len(self.atoms), len(self.atoms))

    @cached_property
    def vocabulary(self) -> tuple[Literal, ...]:
        """The literals that an explanation may use."""
        listed = self.problem.vocabulary
        every = (Literal(name, positive) for name in self.atoms for positive in (True, False))
        return tuple(literal for literal in every if listed is None or literal in listed)


def sides_of(problem: Problem, instance_is_satisfiable: bool) -> tuple[Side, ...]:
    fact, foil = problem.fact, problem.foil
    this, that = fact & ~foil, ~fact & foil
    if isinstance(fact, Opaque) and fact.excludes(foil):
        this, that = fact, foil
    instance, allowed = problem.instance or TRUE, problem.allowed or TRUE
    match problem.kind:
        case Kind.CONTRASTIVE:  # Definition 3.1
            return Side(instance, this), Side(problem.other, that)
        case Kind.GLOBAL:  # Definition 3.3
            return Side(this, this), Side(that, that)
        case Kind.SEPARATOR:  # Definition 3.5
            return (Side(fact, ~foil),)
        case Kind.COUNTERFACTUAL:  # Definition 3.7
            actual, would_be = Side(instance, this), Side(None, that, possible=allowed)
        case Kind.DIFFERENCE:  # Definition 3.8
            actual, would_be = Side(instance, instance & this), Side(None, that & allowed)
    # θ′ ∧ χ is satisfiable if and only if the instance is.
    return actual, would_be if instance_is_satisfiable else Side(FALSE, FALSE)
