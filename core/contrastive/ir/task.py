"""What a backend is asked: the paper's five problems in one form.

The paper is Geibinger et al., "Why this and not that? A Logic-based Framework for Contrastive
Explanations".

The question is "why the fact φ and not the foil ψ?", often about an instance S. An explanation is
three formulas in CNF: θ holds on the fact's side, θ′ on the foil's side, and χ on both. The clauses
of θ and θ′ are the contrasts, and those of χ the likenesses (Definition 4.1).

Each problem puts θ ∧ χ, and then θ′ ∧ χ, between a lower and an upper bound. Such a pair of bounds
is a `Side`, and `sides_of` gives them for each kind:

  kind            Definition  first side            second side
  contrastive     3.1         S ⊨ θ ∧ χ ⊨ φ ∧ ¬ψ    S′ ⊨ θ′ ∧ χ ⊨ ¬φ ∧ ψ
  global          3.3         θ ∧ χ ≡ φ ∧ ¬ψ        θ′ ∧ χ ≡ ¬φ ∧ ψ
  separator       3.5         φ ⊨ θ ⊨ ¬ψ            none
  counterfactual  3.7         S ⊨ θ ∧ χ ⊨ φ ∧ ¬ψ    θ′ ∧ χ ⊨ ¬φ ∧ ψ, satisfiable iff S is
  difference      3.8         S ≡ θ ∧ χ ⊨ φ ∧ ¬ψ    θ′ ∧ χ ⊨ ¬φ ∧ ψ, satisfiable iff S is

S′ is a second instance, which has the foil. The best explanation has the least total size, and then
the largest χ. `objective.py` states that order and its variants.
"""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

from contrastive.ir.costs import both_signs
from contrastive.ir.objective import Criteria
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import FALSE, TRUE, Formula, Opaque


@dataclass(frozen=True)
class Side:
    """The bounds on θ ∧ χ or θ′ ∧ χ: `lower` ⊨ it ⊨ `upper`, relative to the background.

    A side with no lower bound is a counterfactual case, which the solver chooses. Its formula must
    be satisfiable together with `possible`.
    """

    lower: Formula | None
    upper: Formula
    possible: Formula = TRUE


@dataclass(frozen=True)
class Task:
    """A problem as a backend gets it: the bounds to meet, and the settings of the search."""

    problem: Problem
    sides: tuple[Side, ...]
    """The fact's side, then the foil's. A separator has one side, and θ′ and χ stay empty."""
    all_optima: bool = False
    """Whether to go on after the first optimum."""
    options: dict[str, Any] = field(default_factory=dict)
    """The value of each option that the backend declares."""
    deadline: float = inf
    """When the search is stopped, on the clock of `time.monotonic`."""

    @property
    def atoms(self) -> tuple[str, ...]:
        """The names of all the problem's atoms."""
        return self.problem.atoms

    @property
    def background(self) -> Formula:
        """The formula that holds in every case."""
        return self.problem.background

    @property
    def criteria(self) -> Criteria:
        """What is minimised, in order."""
        return self.problem.criteria

    @property
    def max_width(self) -> int:
        """The most literals that one clause of an explanation may have."""
        return min(self.problem.max_width or len(self.atoms), len(self.atoms))

    @cached_property
    def vocabulary(self) -> tuple[Literal, ...]:
        """The literals that an explanation may use."""
        permitted = self.problem.vocabulary
        literals = both_signs(self.atoms)
        return tuple(literal for literal in literals if permitted is None or literal in permitted)


def sides_of(problem: Problem, instance_is_satisfiable: bool) -> tuple[Side, ...]:
    """Returns the bounds that the definition of the problem's kind puts on each side."""
    fact, foil = problem.fact, problem.foil
    only_fact, only_foil = fact & ~foil, ~fact & foil  # φ ∧ ¬ψ and ¬φ ∧ ψ
    if isinstance(fact, Opaque) and fact.excludes(foil):
        only_fact, only_foil = fact, foil
    instance = problem.instance or TRUE  # S
    allowed = problem.allowed or TRUE  # The user's limits on the counterfactual case.
    match problem.kind:
        case Kind.CONTRASTIVE:  # Definition 3.1, where `other` is S′
            return Side(instance, only_fact), Side(problem.other, only_foil)
        case Kind.GLOBAL:  # Definition 3.3
            return Side(only_fact, only_fact), Side(only_foil, only_foil)
        case Kind.SEPARATOR:  # Definition 3.5
            return (Side(fact, ~foil),)
        case Kind.COUNTERFACTUAL:  # Definition 3.7
            actual = Side(instance, only_fact)
            counterfactual = Side(None, only_foil, possible=allowed)
        case Kind.DIFFERENCE:  # Definition 3.8
            actual = Side(instance, instance & only_fact)
            counterfactual = Side(None, only_foil & allowed)
    # θ′ ∧ χ is satisfiable if and only if the instance is.
    return actual, counterfactual if instance_is_satisfiable else Side(FALSE, FALSE)
