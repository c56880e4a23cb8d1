"""Finds the least change to a case, by posing it as a `difference` problem over the case's atoms.

A *cell* is a set of a variable's values that no rule tells apart. A variable that leaves its cell
flips one atom first, which pays for the change itself. Each further atom on its way pays for its
distance. A *move* takes one variable to another cell, and a *step* is one flip on the way. The
fewest changes are found first, and then the nearest of those or, under the objective `cost`, the
cheapest of all.

Flips do not tell how far the variables of a sum must move. So for a rulebook with sums, the search
is that of `arithmetic/nearest.py`, and a backend that the user names proves its count again.

A *case* gives each variable a value. A `difference` problem asks for the fewest or cheapest flips
of atoms that meet a goal. A `Rulebook` has the variables, rules and decision tables of a file. An
*axis* is a number or an enumeration with its atoms, such as `age <= 17`. A `Driver` runs the
searches behind one answer under one time limit.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

from contrastive.errors import BackendError, InputError
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, any_of
from contrastive.logic.notation import Op
from contrastive.logic.terms import Term, formula_of
from contrastive.request import ChangeRequest
from contrastive.result import Result
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import (
    Case,
    Values,
    literals_in,
    pinned,
    true_atoms,
    values_at,
)
from contrastive.rulesets.former_nulls import with_sensible_values
from contrastive.rulesets.holding import held_values
from contrastive.rulesets.lemmas import lemmas_against
from contrastive.rulesets.outcomes import value_key
from contrastive.rulesets.permissions import LimitFormulas, has_value
from contrastive.rulesets.prices import (
    FlipPrices,
    IntegerPrices,
    Move,
    cost_of,
    moves_taken,
    takes_as_many,
)
from contrastive.runtime.driver import Driver
from contrastive.variables import Costs
from contrastive.variables.axis import Numbers, Step, exact

UNMET_LIMITS = "the case is outside the limits, but they bind only a repair, and it needs none"
"""The note for a valid case that is not within the limits."""
ARITHMETIC_SOLVER = "z3"
"""The name in `checked_by` of the solver that searches a rulebook with sums."""
_SEARCH_SHARE = 0.8
"""The share of the time after which that solver hands in its best change so far."""
_LARGE_COUNTER = 100_000
"""Counting k changes among n variables takes k × (n − k) gates. More are worth avoiding."""


class DirectSearch(NamedTuple):
    """Stands for the result of a search that posed no problem, as those for a table of cases."""

    backend: str
    checked_by: tuple[str, ...]
    pose: Callable[[], Problem] | None = None
    """For a single answer, has the backends search too, and returns their last problem."""

    @property
    def problem(self) -> Problem:
        """The problem whose answer is a change as good as this search's."""
        assert self.pose is not None
        return self.pose()


@dataclass(frozen=True)
class Change:
    """One change to a case or, if it has no `moves`, the outcome of a search that found none."""

    result: Result | DirectSearch
    """The result of the last problem that was solved for it."""
    status: Status
    moves: dict[str, tuple[Any, Any]] | None = None
    """The old and the new value of each changed variable."""
    is_fewest: bool = False
    """Whether it is proved that no change has fewer variables."""
    cost: float | None = None
    """Under the objective `cost`, its fees and distances."""
    open_ends: dict[str, float] = field(default_factory=dict)
    """For each number that must pass a bound, such as `> 100`, that bound.

    No value past it is the nearest, so its distance is that of the bound.
    """
    completion: Values = field(default_factory=dict)
    """The values after the change of the variables that the case leaves open, and of helpers."""
    checks: tuple[str, ...] = ()
    """The names of what has confirmed the change since the search, for `checked_by`."""

    @property
    def new_values(self) -> Values:
        """The new value of each changed variable."""
        return {name: new for name, (_, new) in (self.moves or {}).items()}


class Changes:
    """Finds the best changes to one case."""

    def __init__(self, book: Rulebook, values: Values, case: Case, request: ChangeRequest) -> None:
        """`values` has every variable. Only those that the `case` sets count when they change."""
        book = book.apart()
        self._values, self._chosen = values, case.values
        self._count = request.alternatives or 1
        self._objective = Objective.named(request.objective)
        if self._objective is Objective.SIDES:
            raise InputError("the objective is 'size', the fewest changes, or 'cost'")
        costs = request.costs or Costs()
        limit_formulas = LimitFormulas(book, case.values, case.options)
        self._limits = limit_formulas.of(request.limits) if request.limits else []
        # A limit may bring a sum of its own, so the cuts at the case's values come after it.
        self._book = pinned(book, case.values)
        self._held = list(map(self._unchanged, held_values(book, case.values)))
        self._fee = exact(costs.fee) if self._objective is Objective.COST else Fraction(0)
        self._rates = rates_of(book, costs)

    def is_case_within_limits(self) -> bool:
        """Returns whether the unchanged case satisfies the limits."""
        return all_of(self._limits).value(true_atoms(self._book, self._values))

    def to(self, goal: Formula, driver: Driver) -> Iterator[Change]:
        """Yields the best change that meets a goal which the case does not, and then alternatives.

        Each alternative is the best that does not change all variables of an earlier one. If there
        are too few, the last `Change` is unsolvable.
        """
        book = self._book
        literals = literals_in(book, self._values)
        instance = Term(*zip(*literals, strict=True)) if literals else TRUE
        goal = book.packed([goal])
        allowed = [book.packed([*self._limits, *self._held, book.formula(), *book.laws()])]
        for _ in range(self._count):
            problem = Problem(
                Kind.DIFFERENCE,
                ~goal,
                goal,
                instance=instance,
                allowed=all_of(allowed),
                max_width=1,
            )
            change = self._best(problem, driver)
            yield change
            if change.status is not Status.OPTIMAL:
                return
            allowed.append(any_of(map(self._unchanged, change.moves or ())))

    def _best(self, problem: Problem, driver: Driver) -> Change:
        """Returns the best change that the problem allows, under the request's objective."""
        if self._book.axes or len(self._chosen) < len(self._values):
            first_steps = [move.step.literal for move in self._possible_moves if move.step.is_first]
            prices = FlipPrices(dict.fromkeys(first_steps, 1))
            problem = replace(problem, objective=Objective.COST, costs=prices)
        if self._book.sums:
            return self._best_with_sums(problem, driver)
        fewest = self._change_in(driver.solve(problem))
        if fewest.status is not Status.OPTIMAL or not fewest.moves:
            return fewest
        if self._objective is Objective.COST:
            cheapest = self._cheapest(problem, fewest, len(self._book.axes), driver)
            cost = cost_of(self._moves_of(cheapest))
            return replace(cheapest, is_fewest=False, cost=rounded_cost(cost))
        if not self._rates:
            return fewest
        return replace(self._nearest(problem, fewest, driver), is_fewest=True)

    def _best_with_sums(self, problem: Problem, driver: Driver) -> Change:
        """Returns the best change in exact numbers. `problem` has the prices that count changes."""
        from contrastive.rulesets.arithmetic.nearest import ChangeQuery, best_change  # Loads z3.

        search = DirectSearch(ARITHMETIC_SOLVER, (ARITHMETIC_SOLVER,), _no_problem)
        is_by_cost = self._objective is Objective.COST
        query = ChangeQuery(
            book=self._book.variables_only(),
            values=self._values,
            requirement=all_of([problem.foil, problem.allowed or TRUE]),
            changed={name: ~self._unchanged(name) for name in self._chosen},
            moves=self._possible_moves,
            fee=self._fee,
            rates=self._rates,
            is_by_cost=is_by_cost,
        )
        seconds = (driver.deadline - time.monotonic()) * _SEARCH_SHARE
        try:
            best = driver.call(partial(best_change, query, seconds))
        except TimeoutError:
            return Change(search._replace(checked_by=()), Status.UNKNOWN)
        if best.status in (Status.OPTIMAL, Status.UNSOLVABLE):
            changed = tuple(query.changed.values())
            search = self._with_count_proved(search, problem, changed, best.fewest, driver)
        if best.true_atoms is None:
            return Change(search, best.status)
        without_sums = self._book.variables_only()
        without_sums.sums = {}
        new_values = values_at(without_sums, best.true_atoms, self._values) | best.numbers
        change = self._change_to(new_values, best.true_atoms, search, best.status)
        open_ends = {
            name: end for name, end in change.open_ends.items() if name not in best.numbers
        }
        return replace(
            change,
            is_fewest=best.fewest is not None and not is_by_cost,
            cost=rounded_cost(best.cost) if is_by_cost else None,
            open_ends=open_ends | best.open_ends,
        )

    def _with_count_proved(
        self,
        search: DirectSearch,
        problem: Problem,
        changed: tuple[Formula, ...],
        fewest: int | None,
        driver: Driver,
    ) -> DirectSearch:
        """Returns the search with the user's backends among its checks, if they confirm it in time.

        They must find that `fewest` of the `changed` formulas hold or, with None, that there is no
        change. They get the conflicts of arithmetic that this takes as clauses.
        """
        if not driver.named and not driver.crosscheck:
            return search
        fewer = TRUE if fewest is None else Formula(Op.ATMOST, changed, bound=fewest - 1)
        refuted = all_of([problem.foil, problem.allowed or TRUE, fewer])
        with suppress(TimeoutError):
            lemmas = driver.call(
                partial(lemmas_against, self._book.variables_only(), refuted), 1 / 2
            )
            result = driver.solve(_narrowed(problem, lemmas), 1 / 2)
            if result.proved:
                count = None
                if result.explanation is not None:
                    case_atoms = _true_atoms_after(result)
                    count = sum(formula.value(case_atoms) for formula in changed)
                if count != fewest:
                    raise BackendError(f"finds {count} changes, but {search.backend} has {fewest}")
                checks = (*result.checked_by, *search.checked_by)
                return search._replace(backend=result.backend, checked_by=checks)
        driver.note_late(problem)
        return search

    def _nearest(self, problem: Problem, fewest: Change, driver: Driver) -> Change:
        """Returns the nearest of the changes that move as few variables as `fewest`."""
        count = len(fewest.moves or ())
        if count * (len(self._chosen) - count) > _LARGE_COUNTER:
            # The nearest of all is often among the fewest, and then none need be counted.
            nearest = self._cheapest(problem, fewest, len(self._book.axes), driver)
            if len(nearest.moves or ()) == count:
                return nearest
        changed = tuple(~self._unchanged(name) for name in self._chosen)
        as_few = Formula(Op.ATMOST, changed, bound=count)
        return self._cheapest(_narrowed(problem, as_few), fewest, count, driver)

    def _cheapest(self, problem: Problem, best: Change, most_vague: int, driver: Driver) -> Change:
        """Returns the cheapest change that the problem allows, of which `best` is one.

        The backend's prices may be rounded down, so its optimum is a lower bound. While that is
        below the best true cost, the search goes on. It leaves out the changes that have as many
        moves of each rounded cost as that optimum. Rounding hides as much of their cost, so none of
        them is cheaper.
        """
        least_cost = cost_of(self._moves_of(best))
        is_first_round = True
        while True:
            affordable = [move for move in self._possible_moves if move.cost <= least_cost]
            too_dear = [
                move.step.literal for move in self._possible_moves if move.cost > least_cost
            ]
            stays_affordable = formula_of([(Literal(name, not sign),) for name, sign in too_dear])
            prices = IntegerPrices(affordable, most_vague)
            priced = replace(
                _narrowed(problem, stays_affordable), objective=Objective.COST, costs=prices
            )
            change = self._change_in(driver.solve(priced))
            if change.status is Status.UNSOLVABLE and is_first_round:
                raise BackendError("called the problem unsolvable after it had solved it")
            if change.status is Status.UNSOLVABLE:
                return best
            moves = self._moves_of(change)
            cost = cost_of(moves)
            if change.moves and (cost < least_cost or (cost == least_cost and is_first_round)):
                best, least_cost = change, cost
            if change.status is not Status.OPTIMAL:
                return replace(best, status=Status.FEASIBLE)
            if sum(map(prices.rounded, moves)) >= least_cost:
                return best
            rounded = [move for move in moves if prices.rounded(move) != move.cost]
            problem = _narrowed(problem, ~takes_as_many(rounded, self._possible_moves))
            is_first_round = False

    def _unchanged(self, name: str) -> Formula:
        """Returns the formula that a variable stays in its cell."""
        return has_value(self._book, name, self._values[name])

    @cached_property
    def _possible_moves(self) -> list[Move]:
        """All moves of the chosen variables, in each direction from the shortest on."""
        moves = []
        for name in self._chosen:
            value = self._values[name]
            if name in self._book.axes:
                steps = list(self._book.axes[name].steps(value))
            else:
                steps = [Step(Literal(name, not value), True, Fraction(1))]
            rate = self._rates.get(name, 1)
            moves += [Move(name, step, self._fee + rate * step.distance) for step in steps]
        return moves

    def _moves_of(self, change: Change) -> list[Move]:
        """Returns the moves that a change makes."""
        assert isinstance(change.result, Result)
        return moves_taken(self._possible_moves, set(change.result.changed or ()))

    def _change_in(self, result: Result) -> Change:
        """Returns the change of values that a result's change of atoms stands for."""
        if result.explanation is None:
            return Change(result, result.status)
        case_atoms = _true_atoms_after(result)
        new_values = values_at(self._book, case_atoms, self._values)
        return self._change_to(new_values, case_atoms, result, result.status)

    def _change_to(
        self, new: Values, case_atoms: frozenset[str], result: Result | DirectSearch, status: Status
    ) -> Change:
        """Returns the change to some new values, which must make just these atoms true."""
        old = self._values
        if true_atoms(self._book, new) != case_atoms:
            raise BackendError("gave a change that no values have")
        new = with_sensible_values(self._book, old, new)
        # A third equals the float that is nearest to it, and only their keys differ.
        moved = [name for name in self._chosen if value_key(old[name]) != value_key(new[name])]
        moves = {name: (old[name], new[name]) for name in moved}
        return Change(
            result,
            status,
            moves,
            is_fewest=status is Status.OPTIMAL,
            open_ends=dict(self._open_ends(moves)),
            completion={name: value for name, value in new.items() if name not in self._chosen},
        )

    def _open_ends(self, moves: dict[str, tuple[Any, Any]]) -> Iterator[tuple[str, float]]:
        """Yields each number that moves just past a bound, with that bound."""
        for name, (old, new) in moves.items():
            axis = self._book.axes.get(name)
            if isinstance(axis, Numbers) and old is not None and new is not None:
                cell = axis.interval(dict(axis.literals(new)))
                bound = cell.low if new > old else cell.high
                if bound is not None and bound not in cell:
                    yield name, bound


def _true_atoms_after(result: Result) -> frozenset[str]:
    """Returns the atoms that are true after the change that a backend has found."""
    assert result.explanation is not None
    return frozenset(name for ((name, is_true),) in result.explanation.side(1) if is_true)


def _no_problem() -> NoReturn:
    """Refuses to state a change under sums as a problem, which has only Boolean atoms."""
    raise InputError("these rules compare sums of numbers, which a problem file cannot state")


def _narrowed(problem: Problem, requirement: Formula) -> Problem:
    """Returns the problem with one more requirement on the changed case."""
    return replace(problem, allowed=all_of([problem.allowed or TRUE, requirement]))


def rounded_cost(cost: Fraction) -> float:
    """Returns a cost as answers give it. Raises InputError if no float holds it."""
    if cost > sys.float_info.max:
        raise InputError("the cheapest change costs over 1e308; give a larger scale")
    return round(float(cost), 4)


def rates_of(book: Rulebook, costs: Costs) -> dict[str, Fraction]:
    """Returns what a distance of 1 costs, by variable. For a flag that is left out, it is 1."""
    for name in (*costs.scales, *costs.weights):
        if name in book.outputs:
            raise InputError(f"{name!r} is decided by the rules; give a cost to its inputs instead")
        if not book.is_unused(name):
            book.variable(name)  # Raises for an unknown name.
    rates = {name: 1 / axis.span for name, axis in book.axes.items()}
    for name, scale in costs.scales.items():
        rates[name] = 1 / exact(scale)
    for name, weight in costs.weights.items():
        rates[name] = rates.get(name, Fraction(1)) * exact(weight)
    return rates
