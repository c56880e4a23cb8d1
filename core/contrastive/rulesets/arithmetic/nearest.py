"""Finds the best change to a case of a rulebook with sums, in exact numbers.

Each variable of a sum is cut at its own value, so that moving it flips an atom. The fewest changes
come first. Then the cost descends: z3 finds a cheaper case, and a linear program finds the least
cost in that case's *cell*, which has all cases with the same true atoms. Every other step asks for
half of the gap to the lower bound. The search ends when z3 proves that no case is cheaper.

A cell may lack its boundary, as `x + y > 10` does. Its least cost is then that of a point on the
boundary, the *limit point*, which cases approach and do not reach.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import z3

from contrastive.errors import BackendError
from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula, all_of
from contrastive.logic.notation import Op
from contrastive.rules import Rulebook
from contrastive.rulesets.arithmetic.decimals import decimal_point
from contrastive.rulesets.arithmetic.smt import CaseSolver, is_satisfiable
from contrastive.rulesets.arithmetic.unknowns import below, numeral
from contrastive.rulesets.cases import Values
from contrastive.rulesets.prices import Move, cost_of, endings, increments, moves_taken
from contrastive.variables.axis import exact
from contrastive.variables.quotients import plain_number

Point = dict[str, Fraction]
"""A number for each variable of a sum that is not null."""


class ChangeQuery(NamedTuple):
    """A question for the best change."""

    book: Rulebook
    """It is cut at the `values` of the variables that stand in sums."""
    values: Values
    requirement: Formula
    """What the changed case must meet, with the book's laws."""
    changed: dict[str, Formula]
    """For each variable whose change counts, the formula that it changes."""
    moves: list[Move]
    fee: Fraction
    rates: dict[str, Fraction]
    is_by_cost: bool
    """Whether the cheapest of all changes is sought, and not the nearest of the fewest."""


@dataclass(frozen=True)
class BestChange:
    """The outcome of the search. Without a change, it has only its status."""

    status: Status
    fewest: int | None = None
    """The least number of variables that any change moves, if that is proved."""
    true_atoms: frozenset[str] | None = None
    numbers: Values = field(default_factory=dict)
    """The new values of the variables that stand in sums."""
    open_ends: dict[str, float] = field(default_factory=dict)
    """For each of those that cannot be at the limit point, its place there."""
    cost: Fraction = Fraction(0)


class _Solution(NamedTuple):
    """A real case, and the cheapest point that it or its cell is known to have or to approach."""

    true_atoms: frozenset[str]
    point: Point
    limit_point: Point
    cost: Fraction


def best_change(query: ChangeQuery, seconds: float) -> BestChange:
    """Returns the best change that is found within some seconds."""
    search = _Search(query, time.monotonic() + seconds)
    with suppress(TimeoutError):
        search.run()
    return search.outcome()


class _Search:
    """One search. It keeps the best solution so far, for when time runs out."""

    def __init__(self, query: ChangeQuery, deadline: float) -> None:
        self._query = query
        self._solver = CaseSolver(query.book, query.requirement, deadline)
        self._unknowns = self._solver.unknowns
        self._axes = self._unknowns.axes
        self._starts = {
            name: exact(query.values[name])
            for name in self._axes
            if name in query.changed and query.values[name] is not None
        }
        """The old value of each number that pays for its exact distance, and not for its steps."""
        self._best: _Solution | None = None
        self._fewest: int | None = None
        self._is_finished = False

    def run(self) -> None:
        """Searches to the end. Raises TimeoutError at the deadline."""
        if self._finds():
            self._fewest = self._least_count()
            if not self._query.is_by_cost:
                self._solver.require(self._moves_at_most(self._fewest))
            self._lower_the_cost()
        self._is_finished = True

    def outcome(self) -> BestChange:
        """Returns what is known by now, with values that can be printed."""
        best = self._best
        if best is None:
            return BestChange(Status.UNSOLVABLE if self._is_finished else Status.UNKNOWN)
        cell = self._cell(best, is_closed=False)
        moving = {
            name: bound
            for name, bound in best.limit_point.items()
            if best.point[name] != self._starts.get(name)
        }
        point = best.point | (decimal_point(self._unknowns, cell, moving) or {})
        numbers = dict.fromkeys(self._axes)
        for name, number in point.items():
            if number == self._starts.get(name):
                numbers[name] = self._query.values[name]  # The float 1e40 is not the int 10**40.
            else:
                numbers[name] = self._axes[name].variable.value_at(plain_number(number))
        open_ends = {
            name: plain_number(bound)
            for name, bound in best.limit_point.items()
            if name in self._starts and bound != point[name]
        }
        status = Status.OPTIMAL if self._is_finished else Status.FEASIBLE
        return BestChange(status, self._fewest, best.true_atoms, numbers, open_ends, best.cost)

    def _least_count(self) -> int:
        """Returns the fewest variables that a change moves. The best solution then has as few."""
        count = 1
        while not self._finds(self._moves_at_most(count)):
            count += 1
        return count

    def _moves_at_most(self, count: int) -> str:
        """Returns the term that no more variables change."""
        changed = tuple(self._query.changed.values())
        return self._solver.term(Formula(Op.ATMOST, changed, bound=count))

    def _lower_the_cost(self) -> None:
        """Makes the best solution a cheapest one."""
        cost = f"(+ 0 {' '.join(self._cost_terms())})"
        lower_bound = Fraction(0)
        while self._finds(f"(< {cost} {numeral(self._least_in_cell())})"):
            # A round number keeps the fractions short.
            middle = exact(float((lower_bound + self._least_in_cell()) / 2))
            is_between = lower_bound < middle < self._least_in_cell()
            if is_between and not self._finds(f"(<= {cost} {numeral(middle)})"):
                lower_bound = middle
        # Of equal costs, one that is reached is preferred, and then one that ends on named values.
        is_as_cheap = f"(<= {cost} {numeral(self._least_in_cell())})"
        is_precise = all_of(
            ~ends_here
            for move, ends_here in endings(self._query.moves)
            if move.step.is_vague and move.name not in self._starts
        )
        if not self._finds(is_as_cheap, self._solver.term(is_precise)):
            self._finds(is_as_cheap)

    def _cost_terms(self) -> Iterator[str]:
        """Yields terms that add up to the cost of a change, as `_cost` works it out."""
        query, solver = self._query, self._solver
        for move, increment in increments(query.moves):
            if move.name not in self._starts:
                yield f"(ite {solver.term(move.step.literal)} {numeral(increment)} 0)"
        for name, start in self._starts.items():
            distance = f"(abs (- {self._unknowns.symbols[name]} {numeral(start)}))"
            moving = f"(+ {numeral(query.fee)} (* {numeral(query.rates[name])} {distance}))"
            null = self._axes[name].null
            to_null = cost_of(moves_taken(query.moves, {Literal(null.name)}))
            price = f"(ite {solver.term(null)} {numeral(to_null)} {moving})"
            yield f"(ite {solver.term(query.changed[name])} {price} 0)"

    def _cost(self, true_atoms: frozenset[str], point: Point) -> Fraction:
        """Returns the cost of the change to these atoms, with these numbers."""
        query = self._query
        flipped = {Literal(name, name in true_atoms) for name in query.book.atoms()}
        total = Fraction(0)
        for move in moves_taken(query.moves, flipped):
            if move.name in self._starts and move.name in point:
                distance = abs(point[move.name] - self._starts[move.name])
                total += query.fee + query.rates[move.name] * distance
            else:
                total += move.cost
        return total

    def _finds(self, *terms: str) -> bool:
        """Returns whether a case meets these terms. If so, it becomes the best solution."""
        model = self._solver.model(*terms)
        if model is None:
            return False
        true_atoms = self._solver.true_atoms(model)
        point = {
            name: number
            for name, number in self._unknowns.values_in(model).items()
            if not self._axes[name].null.value(true_atoms)
        }
        self._best = _Solution(true_atoms, point, point, self._cost(true_atoms, point))
        return True

    def _least_in_cell(self) -> Fraction:
        """Moves the best solution's limit point to the cheapest of its cell, and returns its cost.

        Integers stay as they are, which leaves a plain linear program. The descent improves them.
        """
        best = self._best
        assert best is not None
        slopes = {}
        for name, start in self._starts.items():
            shift = best.point.get(name, start) - start
            if shift and not self._axes[name].variable.is_integer:
                slopes[name] = self._query.rates[name] * (1 if shift > 0 else -1)
        is_minimised = best.limit_point is not best.point
        if is_minimised or not slopes:
            return best.cost
        objective = f"(minimize {self._unknowns.weighted_sum(slopes)})"
        program = z3.Optimize(ctx=self._unknowns.context)
        program.from_string(self._cell(best, is_closed=True) + objective)
        if not is_satisfiable(program, self._solver.deadline):
            raise BackendError("the arithmetic solver finds no point in the cell of its own case")
        numbers = self._unknowns.values_in(program.model())
        limit_point = {name: numbers[name] for name in best.point}
        cost = self._cost(best.true_atoms, limit_point)
        self._best = best._replace(limit_point=limit_point, cost=cost)
        return cost

    def _cell(self, solution: _Solution, is_closed: bool) -> str:
        """Returns SMT-LIB commands for a solution's cell, with its integers fixed.

        With `is_closed`, the cell has its boundary.
        """
        terms = [
            f"(= {self._unknowns.symbols[name]} {numeral(number)})"
            for name, number in solution.point.items()
            if self._axes[name].variable.is_integer
        ]
        for quantity in self._unknowns.quantities:
            if not solution.true_atoms.isdisjoint(quantity.null_atoms):
                continue
            passed = sum(name not in solution.true_atoms for name in quantity.atoms)
            if passed > 0:
                cut = quantity.cuts[passed - 1]
                lower = cut._replace(is_included=False) if is_closed else cut
                terms.append(f"(not {below(quantity.term, lower)})")
            if passed < len(quantity.cuts):
                cut = quantity.cuts[passed]
                upper = cut._replace(is_included=True) if is_closed else cut
                terms.append(below(quantity.term, upper))
        return self._unknowns.declarations() + "".join(f"(assert {term})" for term in terms)
