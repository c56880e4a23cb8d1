"""What is minimised among explanations. In one, θ and θ′ describe two cases, and χ is shared.

An objective is a list of criteria, compared in order. Each criterion is a sum over the clauses, is
never negative, and is better when it is less. The paper's "size(χ) is maximal" always follows a
criterion that fixes the total, so it is stated here as the fewest literals outside χ.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import gcd
from typing import Self, TypeVar

from contrastive.errors import unknown
from contrastive.ir.costs import LiteralCosts, in_units
from contrastive.logic.explanation import Clause, Explanation

Key = TypeVar("Key")
Weights = tuple[int, ...]
"""One number for each criterion, in order."""


class Choice(StrEnum):
    """The values that a key of a problem can have. A subclass is named after its key."""

    @classmethod
    def named(cls, name: object) -> Self:
        """Returns the member with this name. Raises InputError if there is none."""
        if name not in list(cls):
            raise unknown(cls.__name__.lower(), name, cls)
        return cls(str(name))


class Objective(Choice):
    """What the user asks to minimise first. `Criteria.order` adds the tie-breaks."""

    SIZE = "size"
    """The number of literals in θ, θ′ and χ."""
    SIDES = "sides"  # Remark 4.3
    """The number of literals in θ ∧ χ plus that in θ′ ∧ χ, so that χ counts twice."""
    COST = "cost"
    """The costs of the literals of θ′."""


class Criterion(StrEnum):
    """One quantity that is minimised. The size of a formula is its number of literals."""

    SIZE = "size"
    """size(θ) + size(θ′) + size(χ)."""
    SIDES = "sides"
    """size(θ ∧ χ) + size(θ′ ∧ χ)."""
    UNSHARED = "unshared"
    """size(θ) + size(θ′)."""
    COST = "cost"
    """The costs of the literals of θ′, in ten-thousandths."""

    def weight(self, part: str, size: int, cost: int) -> int:
        """Returns what `size` literals, which cost `cost` together, add when they are in `part`."""
        match self:
            case Criterion.SIZE:
                return size
            case Criterion.SIDES:
                return 2 * size if part == "chi" else size
            case Criterion.UNSHARED:
                return 0 if part == "chi" else size
            case Criterion.COST:
                return cost if part == "theta_prime" else 0


@dataclass(frozen=True)
class Criteria:
    """A problem's objective and costs, which together score its explanations."""

    objective: Objective = Objective.SIZE
    costs: LiteralCosts | None = None

    @cached_property
    def order(self) -> tuple[Criterion, ...]:
        """The criteria, the most important first."""
        match self.objective:
            case Objective.SIZE:
                tie_break = () if self.costs is None else (Criterion.COST,)
                return Criterion.SIZE, Criterion.UNSHARED, *tie_break
            case Objective.SIDES:
                return Criterion.SIDES, Criterion.UNSHARED
            case Objective.COST:
                return Criterion.COST, Criterion.SIZE, Criterion.UNSHARED

    def of(self, explanation: Explanation, forced_cost: int = 0) -> Weights:
        """Returns the sort key of an explanation. A lower bound is about its first number.

        `forced_cost` is the cost of changes that θ′ implies but does not list.
        """
        cost = self._cost(explanation) + forced_cost
        return self.of_totals(explanation.size, explanation.shared_size, cost)

    def of_totals(self, size: int, shared_size: int, cost: int = 0) -> Weights:
        """Returns the sort key of an explanation with this size, size of χ and cost."""
        return tuple(
            criterion.weight("theta_prime", size - shared_size, cost)
            + criterion.weight("chi", shared_size, 0)
            for criterion in self.order
        )

    def of_clause(self, part: str, clause: Clause) -> Weights:
        """Returns what a clause adds to each criterion in "theta", "theta_prime" or "chi"."""
        cost = 0 if self.costs is None else sum(map(self.costs.of, clause))
        return tuple(criterion.weight(part, len(clause), cost) for criterion in self.order)

    def cost(self, explanation: Explanation, forced_cost: int = 0) -> int | float | None:
        """Returns an explanation's cost in the user's units, or None if there are no costs."""
        return None if self.costs is None else in_units(self._cost(explanation) + forced_cost)

    def shown(self, bound: int) -> int | float:
        """Returns a value of the first criterion in the user's units."""
        return in_units(bound) if self.objective is Objective.COST else bound

    def _cost(self, explanation: Explanation) -> int:
        """Returns what the literals of θ′ cost together, in ten-thousandths."""
        if self.costs is None:
            return 0
        return sum(
            self.costs.of(literal) for clause in explanation.theta_prime for literal in clause
        )


def combined_weights(
    options: Mapping[Key, Weights], most: Sequence[int] | None = None
) -> dict[Key, int]:
    """Returns one weight for each option, such that the lightest choices are best by all criteria.

    A step of one criterion outweighs all that the later ones can add up to. `most` keeps the
    numbers small: for each criterion, a total that the best choices are known not to exceed.
    """
    combined, scale = [0] * len(options), 1
    for index, column in reversed(list(enumerate(zip(*options.values(), strict=True)))):
        step = gcd(*column) or 1
        pairs = zip(combined, column, strict=True)
        combined = [later_weight + weight // step * scale for later_weight, weight in pairs]
        scale *= 1 + (sum(column) if most is None else min(sum(column), most[index])) // step
    common_factor = gcd(*combined) or 1
    return {key: weight // common_factor for key, weight in zip(options, combined, strict=True)}
