"""What the steps of a change cost: exactly, and in the whole numbers that the backends take."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from itertools import zip_longest
from typing import NamedTuple

from contrastive.ir.costs import LiteralCosts
from contrastive.logic.explanation import Literal, cnf_formula
from contrastive.logic.formula import Formula, all_of
from contrastive.logic.notation import Op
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


def takes_as_many(taken: Iterable[Way], ways: list[Way]) -> Formula:
    """That for each cost in `taken`, a change has at least as many whole ways of that cost."""
    counts = Counter(way.cost for way in taken)
    endings: dict[Fraction, list[Formula]] = {cost: [] for cost in counts}
    for way, following in zip_longest(ways, ways[1:]):
        if way.cost in endings:
            ends_here = cnf_formula([(way.step.literal,)])
            if following is not None and not following.step.is_first:
                ends_here &= ~cnf_formula([(following.step.literal,)])
            endings[way.cost].append(ends_here)
    return all_of(
        Formula(Op.ATLEAST, tuple(endings[cost]), bound=count) for cost, count in counts.items()
    )


def cost_of(ways: Iterable[Way]) -> Fraction:
    return sum((way.cost for way in ways), Fraction(0))


class FlipPrices(LiteralCosts):
    """Every flip is stated, so none needs looking for among those that rules force."""

    def __init__(self, prices: Mapping[Literal, int]) -> None:
        self._prices = prices

    def of(self, literal: Literal) -> int:
        return self._prices.get(literal, 0)


def _unit(ways: list[Way], finest: Fraction) -> Fraction:
    """The price of a cost of 1: at most `finest`, and such that many prices are exact.

    The commonest denominators go first, since equal costs that are rounded lengthen the search.
    """
    if finest < 1:
        return finest
    multiple = 1
    is_exact = True
    for denominator, _ in Counter(way.cost.denominator for way in ways).most_common():
        if math.lcm(multiple, denominator) <= finest:
            multiple = math.lcm(multiple, denominator)
        else:
            is_exact = False
    return Fraction(multiple if is_exact else finest // multiple * multiple)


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
        self._unit = _unit(ways, finest)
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
