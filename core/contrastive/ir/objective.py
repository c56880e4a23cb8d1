"""What is minimised. Each criterion is a sum over the clauses, never negative, and less is better.

"The greatest shared size" always follows a criterion that fixes the total, so it is stated here as
the fewest literals outside χ.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import gcd
from typing import TypeVar

from contrastive.errors import unknown
from contrastive.ir.costs import LiteralCosts, in_units
from contrastive.logic.explanation import Clause, Explanation

Key = TypeVar("Key")
Weights = tuple[int, ...]
"""One number for each criterion, in order."""


class Objective(StrEnum):
    SIZE = "size"
    SIDES = "sides"  # Remark 4.3
    COST = "cost"

    @classmethod
    def named(cls, name: object) -> Objective:
        if name not in list(cls):
            raise unknown("objective", name, cls)
        return cls(str(name))


class Criterion(StrEnum):
    SIZE = "size"
    SIDES = "sides"
    """size(θ ∧ χ) + size(θ′ ∧ χ)."""
    UNSHARED = "unshared"
    """size(θ) + size(θ′)."""
    COST = "cost"
    """The costs of the literals of θ′, in ten-thousandths."""

    def weight(self, part: str, size: int, cost: int) -> int:
        """What `size` literals, which cost `cost` together, add when they stand in `part`."""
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
    """A problem's objective, spelt out."""

    objective: Objective = Objective.SIZE
    costs: LiteralCosts | None = None

    @cached_property
    def order(self) -> tuple[Criterion, ...]:
        match self.objective:
            case Objective.SIZE:
                last = () if self.costs is None else (Criterion.COST,)
                return Criterion.SIZE, Criterion.UNSHARED, *last
            case Objective.SIDES:
                return Criterion.SIDES, Criterion.UNSHARED
            case Objective.COST:
                return Criterion.COST, Criterion.SIZE, Criterion.UNSHARED

    def of(self, explanation: Explanation, forced_cost: int = 0) -> Weights:
        """The sort key of an explanation. A lower bound is about its first number."""
        cost = self._cost(explanation) + forced_cost
        return self.of_totals(explanation.size, explanation.shared_size, cost)

    def of_totals(self, size: int, shared_size: int, cost: int = 0) -> Weights:
        return tuple(
            each.weight("theta_prime", size - shared_size, cost)
            + each.weight("chi", shared_size, 0)
            for each in self.order
        )

    def of_clause(self, part: str, clause: Clause) -> Weights:
        """What a clause adds in "theta", "theta_prime" or "chi"."""
        cost = 0 if self.costs is None else sum(map(self.costs.of, clause))
        return tuple(each.weight(part, len(clause), cost) for each in self.order)

    def cost(self, explanation: Explanation, forced_cost: int = 0) -> int | float | None:
        """In the user's units, or None with no costs."""
        return None if self.costs is None else in_units(self._cost(explanation) + forced_cost)

    def shown(self, bound: int) -> int | float:
        """A value of the first criterion, in the user's units."""
        return in_units(bound) if self.objective is Objective.COST else bound

    def _cost(self, explanation: Explanation) -> int:
        if self.costs is None:
            return 0
        return sum(self.costs.of(each) for clause in explanation.theta_prime for each in clause)


def combined_weights(
    options: Mapping[Key, Weights], most: Sequence[int] | None = None
) -> dict[Key, int]:
    """One weight for each option, such that the lightest choices are the best by all criteria.

    A step of one criterion outweighs all that the later ones can add up to. `most` keeps the
    numbers small: for each criterion, a total that the best choices are known not to exceed.
    """
    combined, scale = [0] * len(options), 1
    for index, column in reversed(list(enumerate(zip(*options.values(), strict=True)))):
        step = gcd(*column) or 1
        pairs = zip(combined, column, strict=True)
        combined = [later + weight // step * scale for later, weight in pairs]
        scale *= 1 + (sum(column) if most is None else min(sum(column), most[index])) // step
    common = gcd(*combined) or 1
    return {key: weight // common for key, weight in zip(options, combined, strict=True)}
