"""Turns the exact costs of changing a case into the integer prices that backends minimise.

A *case* gives each variable of a rule set a value. A *cell* is a set of a variable's values that no
rule tells apart. A *move* takes one variable from its value to another cell, and a *change* is a
set of moves. With rules on `age >= 18` and `age >= 65`, the move from 10 to 65 has two *steps*,
each of which flips one of those atoms.

A *cost* is an exact fraction, and belongs to a move. A *price* is the integer that a backend is
charged for one step. The prices of a move's steps add up to its cost times a common factor. Where
that would make them too large they are rounded down, and `changes.py` solves again until the
rounding cannot hide a cheaper change.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import zip_longest
from typing import NamedTuple

from contrastive.ir.costs import LiteralCosts
from contrastive.logic.explanation import Literal, cnf_formula
from contrastive.logic.formula import Formula, all_of
from contrastive.logic.notation import Op
from contrastive.variables.axis import Step

_MAX_TOTAL_PRICE = 2**31 - 1
"""What all prices may add up to, so that every backend takes them."""


class Move(NamedTuple):
    """The move of one variable up to and including a step, and what all of it costs.

    In a list of moves, those of one variable in one direction stand together, the shortest first.
    """

    name: str
    step: Step
    cost: Fraction


def moves_taken(moves: Iterable[Move], flipped: Collection[Literal]) -> list[Move]:
    """Returns the moves that a solution makes, given the literals that it has `flipped` to true."""
    # A move flips the steps of all shorter ones too, and the last in the list is the longest.
    longest = {move.name: move for move in moves if move.step.literal in flipped}
    return list(longest.values())


def takes_as_many(taken: Iterable[Move], moves: list[Move]) -> Formula:
    """Returns the formula that a change has at least as many moves of each cost as `taken`.

    Its negation rules out a change that was tried, along with all that make equally costly moves.
    `moves` lists all possible moves.
    """
    counts = Counter(move.cost for move in taken)
    by_cost: dict[Fraction, list[Formula]] = {cost: [] for cost in counts}
    for move, ends_here in endings(moves):
        if move.cost in by_cost:
            by_cost[move.cost].append(ends_here)
    return all_of(
        Formula(Op.ATLEAST, tuple(by_cost[cost]), bound=count) for cost, count in counts.items()
    )


def endings(moves: list[Move]) -> Iterator[tuple[Move, Formula]]:
    """Yields each move with the formula that a change makes it, and no longer one."""
    for move, following in zip_longest(moves, moves[1:]):
        ends_here = cnf_formula([(move.step.literal,)])
        if following is not None and not following.step.is_first:
            ends_here &= ~cnf_formula([(following.step.literal,)])
        yield move, ends_here


def increments(moves: Iterable[Move]) -> Iterator[tuple[Move, Fraction]]:
    """Yields each move with what its last step adds to the cost."""
    previous_cost = Fraction(0)
    for move in moves:
        yield move, move.cost if move.step.is_first else move.cost - previous_cost
        previous_cost = move.cost


def cost_of(moves: Iterable[Move]) -> Fraction:
    """Returns the exact total cost of some moves."""
    return sum((move.cost for move in moves), Fraction(0))


class FlipPrices(LiteralCosts):
    """A price for each of some literals. All others are free, even where rules force them."""

    def __init__(self, prices: Mapping[Literal, int]) -> None:
        self._prices = prices

    def of(self, literal: Literal) -> int:
        """Returns the price of making this literal true."""
        return self._prices.get(literal, 0)


class IntegerPrices(FlipPrices):
    """Prices in proportion to the costs of some moves: exact if that fits, and else rounded down.

    Of two changes with the same cost, the one that ends on values that the rules name is preferred.
    A move to any other value, such as "just above 5", is *vague*, and its price is 1 higher.
    `most_vague` is the most vague moves that one change can have.
    """

    def __init__(self, moves: list[Move], most_vague: int) -> None:
        tie_factor = most_vague + 1  # So that all surcharges together outweigh no real cost.
        total_cost = sum(increment for _, increment in increments(moves))
        largest_unit = Fraction(_MAX_TOTAL_PRICE // tie_factor - 2 * len(moves)) / (total_cost or 1)
        self._unit = _unit_price(moves, largest_unit)
        prices = {}
        paid = 0
        for move in moves:
            if move.step.is_first:
                paid = 0
            move_price = math.floor(move.cost * self._unit) * tie_factor + int(move.step.is_vague)
            prices[move.step.literal] = max(move_price - paid, 0)
            paid += prices[move.step.literal]
        super().__init__(prices)

    def rounded(self, move: Move) -> Fraction:
        """Returns the cost that a move's prices stand for. It is never above the true one."""
        return math.floor(move.cost * self._unit) / self._unit


def _unit_price(moves: list[Move], largest: Fraction) -> Fraction:
    """Returns the price of a cost of 1: at most `largest`, and such that many prices are exact.

    The commonest denominators go first, since equal costs that are rounded lengthen the search.
    """
    if largest < 1:
        return largest
    multiple = 1
    is_exact = True
    for denominator, _ in Counter(move.cost.denominator for move in moves).most_common():
        if math.lcm(multiple, denominator) <= largest:
            multiple = math.lcm(multiple, denominator)
        else:
            is_exact = False
    return Fraction(multiple if is_exact else largest // multiple * multiple)
