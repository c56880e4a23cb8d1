"""Finds the least change that takes a case into a target, by best-first search over boxes.

The nearest point of a box is found variable by variable, and its cost is a lower bound for all of
the box. So the cheapest box is taken first. If no blocker holds its nearest point, that point is
the answer. Otherwise the box is replaced by its parts outside the blocker. `targets.py` has these
terms.

Costs are those of `rulesets/changes.py`. A *price* is a cost times a factor that makes it whole.
"""

import math
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from contrastive.ir.objective import Objective
from contrastive.ir.result import Status
from contrastive.request import ChangeRequest
from contrastive.rules import Rulebook
from contrastive.rulesets.batch.boxes import Box, Field, Point, TooHardError
from contrastive.rulesets.batch.permitted import PermittedBoxes
from contrastive.rulesets.batch.targets import MOST_SPLITS, Target, parts_outside
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changes import Change, DirectSearch, rates_of, rounded_cost
from contrastive.variables import OTHER, Costs
from contrastive.variables.axis import Numbers, exact

SEARCH = DirectSearch("direct", ("direct",))
"""The name of these searches in an answer's `backend` and `checked_by`."""
_TIME_SHARE = 0.05
_exact = lru_cache(maxsize=2**12, typed=True)(exact)


def seconds_for_a_case(request: ChangeRequest) -> float:
    """Returns the time after which a direct search leaves its case to the backends."""
    return (request.time_limit or math.inf) * _TIME_SHARE


class ChangeSearch:
    """Finds the best changes to many cases of one rulebook, under one request."""

    def __init__(self, book: Rulebook, request: ChangeRequest) -> None:
        self.permitted = PermittedBoxes(book, request.limits)
        self.space = self.permitted.space
        self._count = request.alternatives or 1
        self._seconds = seconds_for_a_case(request)
        self._tariff = _Tariff(book, self.space.fields, request)
        self._new_numbers: dict[tuple[int, bool, int], tuple[float, float | None]] = {}

    def changes(self, target: Target, values: Values) -> Iterator[Change]:
        """Yields what `Changes.to` does, for a case that is not in the target."""
        point = self.space.point(values)
        prices = _CasePrices(self._tariff, values, point)
        permitted = self.permitted.box(values, point)
        excluded: list[Box] = []
        deadline = time.monotonic() + self._seconds
        for _ in range(self._count):
            nearest = _nearest_point(target, permitted, excluded, prices, deadline)
            if nearest is None:
                yield Change(SEARCH, Status.UNSOLVABLE)
                return
            new_point, price = nearest
            change = self._change(values, point, new_point)
            if self._tariff.is_by_cost:
                change = replace(change, is_fewest=False, cost=rounded_cost(prices.cost(price)))
            yield change
            # An alternative may not lie in the box where all of these variables have changed.
            left_cells = point ^ (point & new_point)
            excluded.append(self.space.everything ^ left_cells)

    def _change(self, values: Values, point: Point, new_point: Point) -> Change:
        """Returns the change of values that takes a case from its point to another."""
        moves = {}
        open_ends = {}
        for field in reversed(self.space.fields_in(point ^ new_point)):
            old = values[field.name]
            cell = new_point & field.cells
            if field.categories:
                moves[field.name] = old, field.categories[field.position(cell)]
                continue
            new, open_end = self._new_number(field, cell, old)
            moves[field.name] = old, self.permitted.clipped(field.name, old, new)
            if open_end is not None:
                open_ends[field.name] = open_end
        return Change(SEARCH, Status.OPTIMAL, moves, is_fewest=True, open_ends=open_ends)

    def _new_number(self, field: Field, cell: int, old: float) -> tuple[float, float | None]:
        """Returns the number of a cell that `old` moves to, and the strict bound that it passes."""
        is_rising = cell > field.cell_of(old)
        # The new number depends on the old one only by its side and by its count of decimals.
        key = cell, is_rising, _exact(old).denominator
        if key not in self._new_numbers:
            assert isinstance(field.axis, Numbers)
            truths = {name: bool(cells & cell) for name, cells in field.atoms().items()}
            true_atoms = {name for name, is_true in truths.items() if is_true}
            interval = field.axis.interval(truths)
            bound = interval.low if is_rising else interval.high
            open_end = None if bound in interval else bound
            new = field.axis.nearest(true_atoms, old)
            assert new is not None, "boxes take no nullable number"
            self._new_numbers[key] = new, open_end
        return self._new_numbers[key]


class _Tariff:
    """The fee, the rates and the cuts of a question, as whole numbers."""

    def __init__(self, book: Rulebook, fields: list[Field], request: ChangeRequest) -> None:
        costs = request.costs or Costs()
        self.is_by_cost = Objective.named(request.objective) is Objective.COST
        fee = exact(costs.fee) if self.is_by_cost else Fraction(0)
        stated_rates = rates_of(book, costs)
        rates = [stated_rates.get(field.name, Fraction(1)) for field in fields]
        self.rate_unit = math.lcm(fee.denominator, *(rate.denominator for rate in rates))
        self.fee = int(fee * self.rate_unit)
        self.rates = [int(rate * self.rate_unit) for rate in rates]

        cuts = [[exact(cut.value) for cut in field.cuts] for field in fields]
        self.cut_unit = math.lcm(*(cut.denominator for row in cuts for cut in row))
        self.cuts = [[int(cut * self.cut_unit) for cut in row] for row in cuts]
        self.fractional_names = [
            field.name for field in fields if field.cuts and not field.variable.is_integer
        ]
        self.tie_factor = len(fields) + 1
        """Prices are multiples of this, but a move to a value that no rule names costs 1 more."""


class _CasePrices:
    """The prices of moving the variables of one case."""

    def __init__(self, tariff: _Tariff, values: Values, point: Point) -> None:
        self._tariff = tariff
        self._values = values
        self.point = point
        denominators = [_exact(values[name]).denominator for name in tariff.fractional_names]
        self._unit = math.lcm(tariff.cut_unit, *denominators)
        """The whole number that stands for a distance of 1."""
        self.fee = tariff.fee * self._unit * tariff.tie_factor
        self.size_weight = 0 if tariff.is_by_cost else 1
        """Whether the number of changed variables is compared before the price."""
        self._moves: dict[int, tuple[int, int]] = {}

    def cost(self, price: int) -> Fraction:
        """Returns the cost that a price stands for."""
        return Fraction(price // self._tariff.tie_factor, self._unit * self._tariff.rate_unit)

    def cheapest(self, field: Field, box: Box) -> tuple[int, int]:
        """Returns the price and the cell of a variable's cheapest move into a box."""
        cells = box & field.cells
        move = self._moves.get(cells)
        if move is None:
            move = self._moves[cells] = self._cheapest_move(field, cells)
        return move

    def _cheapest_move(self, field: Field, cells: int) -> tuple[int, int]:
        """Returns what `cheapest` does, for some cells of the variable."""
        if field.categories:
            cell = cells & -cells
            is_vague = field.categories[field.position(cell)] == OTHER
            return self._price(field, self._unit, is_vague), cell
        above = cells & -(self.point & field.cells)
        below = cells ^ above
        moves = []
        if above:
            moves.append(self._number_move(field, above & -above, is_rising=True))
        if below:
            moves.append(self._number_move(field, 1 << (below.bit_length() - 1), is_rising=False))
        return min(moves)

    def _number_move(self, field: Field, cell: int, is_rising: bool) -> tuple[int, int]:
        """Returns the price of moving a number to the near edge of a cell, and that cell."""
        tariff = self._tariff
        last_cut = field.position(cell) - 1 if is_rising else field.position(cell)
        edge = tariff.cuts[field.index][last_cut] * (self._unit // tariff.cut_unit)
        is_integer = field.variable.is_integer
        if is_integer and is_rising:
            edge += self._unit
        numerator, denominator = _exact(self._values[field.name]).as_integer_ratio()
        distance = abs(edge - numerator * (self._unit // denominator))
        is_vague = not is_integer and field.cuts[last_cut].is_included == is_rising
        return self._price(field, distance, is_vague), cell

    def _price(self, field: Field, distance: int, is_vague: bool) -> int:
        """Returns the price of moving a variable by a distance."""
        tariff = self._tariff
        return self.fee + tariff.rates[field.index] * distance * tariff.tie_factor + is_vague


class _Node(NamedTuple):
    """A part of a wanted box, with its nearest point. Nodes sort by what that point costs."""

    rank: int
    """The number of changed variables if that is minimised first, and else 0."""
    price: int
    size: int
    order: int
    wanted_index: int
    box: Box
    point: Point
    suspects: list[Collection[Box]]
    """Lists of boxes, among which are all blockers that hold the point."""


def _nearest_point(
    target: Target, permitted: Box, excluded: list[Box], prices: _CasePrices, deadline: float
) -> tuple[Point, int] | None:
    """Returns the target's nearest point with its price, or None if it has no point.

    The point lies in the `permitted` box, and in none of the `excluded` ones.
    """
    space, start = target.space, prices.point
    everything, carries = space.everything, space.carries
    # Adding `everything` sets the carry of each variable that has a cell, so this counts those.
    kept_counts = [(((start & box) + everything) & carries).bit_count() for box in target.wanted]
    unopened = sorted(range(len(kept_counts)), key=kept_counts.__getitem__)
    nodes: list[_Node] = []
    order = count(0, -1)  # Of equal nodes the newest is first, so that one branch is finished.
    for _ in range(MOST_SPLITS):
        # A wanted box is priced only once its count of changes alone no longer rules it out.
        while unopened:
            size = len(space.fields) - kept_counts[unopened[-1]]
            rank = size * prices.size_weight
            if nodes and (rank, size * prices.fee) > nodes[0][:2]:
                break
            index = unopened.pop()
            box = target.wanted[index] & permitted
            if space.is_empty(box):
                continue
            point, price = start & box, 0
            for field in space.fields_in(start ^ point):
                move_price, cell = prices.cheapest(field, box)
                point |= cell
                price += move_price
            suspects: list[Collection[Box]] = [target.blockers(index), excluded]
            heappush(nodes, _Node(rank, price, size, next(order), index, box, point, suspects))
        if not nodes:
            return None

        _, price, size, _, index, box, point, suspects = heappop(nodes)
        holding = {other for boxes in suspects for other in boxes if point & other == point}
        if not holding:
            return point, price
        if time.monotonic() > deadline:
            break
        # The blocker with the fewest ways out gives the fewest parts.
        blocker = min(
            holding, key=lambda other: (((box & ~other) + everything) & carries).bit_count()
        )
        for field, part in parts_outside(space, box, blocker):
            move_price, cell = prices.cheapest(field, part)
            part_size = size
            if point & start & field.cells:
                part_size += 1
            else:
                move_price -= prices.cheapest(field, box)[0]
            node = _Node(
                part_size * prices.size_weight,
                price + move_price,
                part_size,
                next(order),
                index,
                part,
                (point ^ (point & field.cells)) | cell,
                # A blocker that holds the new point but not the old one must test this variable.
                [holding, target.blockers_by_field(index)[field], excluded],
            )
            heappush(nodes, node)
    raise TooHardError
