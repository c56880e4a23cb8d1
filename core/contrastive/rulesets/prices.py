"""What the steps of a change cost: exactly, and in the whole numbers that the backends take."""

import math
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from contrastive.ir.costs import LiteralCosts
from contrastive.logic.explanation import Literal
from contrastive.variables.axis import Step

_MOST_IN_ALL = 2**31 - 1
"""What all prices may add up to, so that every backend takes them."""


class Way(NamedTuple):
    """The move of one variable up to a step, and what all of that move costs."""

    name: str
    step: Step
    cost: Fraction


def ways_taken(ways: Iterable[Way], flipped: Collection[Literal]) -> list[Way]:
    """For each variable that these flips move, its whole way. Longer ways come later in `ways`."""
    longest = {way.name: way for way in ways if way.step.literal in flipped}
    return list(longest.values())


def cost_of(ways: Iterable[Way]) -> Fraction:
    return sum((way.cost for way in ways), Fraction(0))


class FlipPrices(LiteralCosts):
    """Every flip is stated, so none needs looking for among those that rules force."""

    def __init__(self, prices: Mapping[Literal, int]) -> None:
        self._prices = prices

    def of(self, literal: Literal) -> int:
        return self._prices.get(literal, 0)


class WholePrices(FlipPrices):
    """Prices in proportion to the costs of some ways: exact if that fits, and else rounded down.

    Of two equally near changes, the one that ends on the values of the rules is cheaper. That takes
    one more for each vague way, of which a change has at most `most_vague`.
    """

    def __init__(self, ways: list[Way], most_vague: int) -> None:
        ties = most_vague + 1
        previous = Fraction(0)
        total = Fraction(0)
        for way in ways:
            total += way.cost if way.step.is_first else way.cost - previous
            previous = way.cost
        finest = Fraction(_MOST_IN_ALL // ties - 2 * len(ways)) / (total or 1)
        exact = math.lcm(*(way.cost.denominator for way in ways))
        # A whole unit keeps whole costs exact, such as those of flags.
        self._unit = Fraction(min(exact, math.floor(finest))) or finest
        prices = {}
        paid = 0
        for way in ways:
            if way.step.is_first:
                paid = 0
            whole_way = math.floor(way.cost * self._unit) * ties + way.step.is_vague
            prices[way.step.literal] = max(whole_way - paid, 0)
            paid += prices[way.step.literal]
        super().__init__(prices)

    def rounded(self, way: Way) -> Fraction:
        """The cost that the prices stand for. It is never above the true one."""
        return math.floor(way.cost * self._unit) / self._unit
