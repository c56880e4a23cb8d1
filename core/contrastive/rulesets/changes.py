"""The least change to a case, as a `difference` from its atoms.

Leaving a variable's cell flips one atom first, which pays for the change. Each further atom on the
way pays for its distance. The fewest changes are found first, and then the nearest of those.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from contrastive.errors import BackendError, InputError
from contrastive.ir.costs import LiteralCosts
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula, all_of, any_of
from contrastive.logic.notation import Op
from contrastive.logic.terms import Term, formula_of
from contrastive.result import Result
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values, literals_in, true_atoms, values_at
from contrastive.rulesets.permissions import permitted, unchanged
from contrastive.rulesets.solving import Solving
from contrastive.variables import Costs, Limits
from contrastive.variables.axis import Step, exact

_MOST_IN_ALL = 2**31 - 1
"""What all prices may add up to, so that every backend takes them."""


@dataclass(frozen=True)
class Aim:
    """What may change, and which change is the best."""

    limits: Limits | None = None
    costs: Costs | None = None
    objective: Objective | str = Objective.SIZE
    count: int = 1
    """How many alternatives are wanted."""

    def __post_init__(self) -> None:
        if not (hasattr(self.count, "__index__") and self.count >= 1):
            raise InputError(f"the number of alternatives must be 1 or more, not {self.count!r}")


@dataclass(frozen=True)
class Change:
    result: Result
    """That of the last problem that was solved for it."""
    status: Status
    moves: dict[str, tuple[Any, Any]] | None = None
    """The old and the new value of each changed variable."""
    is_fewest: bool = False
    """Whether it is proved that no change has fewer variables."""
    cost: float | None = None
    """Under the objective `cost`, its fees and distances."""


class _Prices(LiteralCosts):
    """Every flip is stated, so none needs looking for among those that rules force."""

    def __init__(self, prices: dict[Literal, int]) -> None:
        self._prices = prices

    def of(self, literal: Literal) -> int:
        return self._prices.get(literal, 0)


class Changes:
    def __init__(self, book: Rulebook, values: Values, chosen: Values, aim: Aim) -> None:
        """`values` has every variable. Only those that are `chosen` count when they change."""
        self._book = book = book.apart()
        self._values, self._chosen, self._aim = values, chosen, aim
        self._objective, costs = Objective.named(aim.objective), aim.costs or Costs()
        if self._objective is Objective.SIDES:
            raise InputError("the objective is 'size', the fewest changes, or 'cost'")
        if not isinstance(costs, Costs):
            raise InputError(f"expected costs such as Costs(weights={{'age': 2}}), not {costs!r}")
        limits = permitted(book, chosen, aim.limits) if aim.limits else ()
        self._allowed = [book.packed([*limits, book.formula(), *book.laws()])]
        self._fee = exact(costs.fee) * (self._objective is Objective.COST)
        self._rates = {name: 1 / axis.span for name, axis in book.axes.items()}
        for name, scale in costs.scales.items():
            if book.variable(name).categories is None:
                self._rates[name] = 1 / exact(scale)
        for name, weight in costs.weights.items():
            self._rates[name] = self._rates.get(book.variable(name).name, 1) * exact(weight)

    def to(self, goal: Formula, solving: Solving) -> Iterator[Change]:
        """The best, and then each best one that does not change all variables of an earlier one.

        The case does not meet the goal. If there is no way at all, the one change says so.
        """
        literals, goal = literals_in(self._book, self._values), self._book.packed([goal])
        instance, allowed = (
            Term(*zip(*literals, strict=True)) if literals else all_of([]),
            self._allowed,
        )
        for number in range(self._aim.count):
            problem = Problem(
                Kind.DIFFERENCE,
                ~goal,
                goal,
                instance=instance,
                allowed=all_of(allowed),
                max_width=1,
            )
            change = self._best(problem, solving)
            if not number or change.status is not Status.UNSOLVABLE:
                yield change
            if change.status is not Status.OPTIMAL:
                return
            allowed = [*allowed, any_of(map(self._unchanged, change.moves or ()))]

    def _best(self, problem: Problem, solving: Solving) -> Change:
        book, chosen = self._book, self._chosen
        if book.axes or len(chosen) < len(self._values):
            firsts = (
                step.literal for name in chosen for step in self._steps(name) if step.is_first
            )
            problem = replace(
                problem, objective=Objective.COST, costs=_Prices(dict.fromkeys(firsts, 1))
            )
        fewest = self._read(solving.solve(problem))
        if fewest.status is not Status.OPTIMAL or not fewest.moves:
            return fewest
        if not self._rates and self._objective is Objective.SIZE:
            return fewest
        most = self._cost(fewest.result)
        prices, too_far = self._prices(most, len(fewest.moves))
        allowed = [problem.allowed or all_of([]), formula_of([(x,) for x in too_far])]
        if self._objective is Objective.SIZE:
            changed = tuple(~self._unchanged(name) for name in chosen)
            allowed.append(Formula(Op.ATMOST, changed, bound=len(fewest.moves)))
        problem = replace(problem, allowed=all_of(allowed), objective=Objective.COST, costs=prices)
        nearest = self._read(solving.solve(problem))
        if nearest.status is Status.UNSOLVABLE:
            raise BackendError("called the problem unsolvable after it had solved it")
        if nearest.status is not Status.OPTIMAL and (
            not nearest.moves or self._cost(nearest.result) > most
        ):
            nearest = replace(fewest, status=Status.FEASIBLE)
        if self._objective is Objective.SIZE:
            return replace(nearest, is_fewest=True)
        return replace(nearest, is_fewest=False, cost=round(float(self._cost(nearest.result)), 4))

    def _unchanged(self, name: str) -> Formula:
        return unchanged(self._book, name, self._values[name])

    def _steps(self, name: str) -> list[Step]:
        if name in self._book.axes:
            return list(self._book.axes[name].steps(self._values[name]))
        return [Step(Literal(name, not self._values[name]), True, Fraction(1))]

    def _ways(self) -> Iterator[tuple[Step, Fraction]]:
        """Each step, with the cost of the whole way up to it."""
        for name in self._chosen:
            rate = self._rates.get(name, Fraction(1))
            yield from ((step, self._fee + rate * step.distance) for step in self._steps(name))

    def _cost(self, result: Result) -> Fraction:
        flipped, total, paid = set(result.changed or ()), Fraction(0), Fraction(0)
        for step, cost in self._ways():
            if step.literal in flipped:
                total, paid = total + cost - (0 if step.is_first else paid), cost
        return total

    def _prices(self, most: Fraction, count: int) -> tuple[_Prices, list[Literal]]:
        """Whole prices, and what keeps a way from costing over `most`.

        They are exact if that fits, and otherwise as fine as fits. Of two equally near changes, the
        one that ends on the values of the rules is cheaper.
        """
        ways = list(self._ways())
        near = [(step, cost) for step, cost in ways if cost <= most]
        ties = (count if self._objective is Objective.SIZE else len(self._book.axes)) + 1
        ends = zip(near, [*(step.is_first for step, _ in near[1:]), True], strict=True)
        total = sum(cost for (_, cost), is_last in ends if is_last) or 1
        finest = Fraction(_MOST_IN_ALL // ties - 2 * len(near)) / total
        unit = min(Fraction(math.lcm(*(cost.denominator for _, cost in near))), finest)
        prices, paid = {}, 0
        for step, cost in near:
            paid = 0 if step.is_first else paid
            prices[step.literal] = max(round(cost * unit) * ties + step.is_vague - paid, 0)
            paid += prices[step.literal]
        far = (step.literal for step, cost in ways if cost > most)
        return _Prices(prices), [Literal(name, not is_true) for name, is_true in far]

    def _read(self, result: Result) -> Change:
        if result.explanation is None:
            return Change(result, result.status)
        book, old = self._book, self._values
        true = {name for ((name, is_true),) in result.explanation.side(1) if is_true}
        new = values_at(book, true, old)
        if true_atoms(book, new) != true:
            raise BackendError("gave a change that no values have")
        moves = {name: (old[name], new[name]) for name in self._chosen if old[name] != new[name]}
        return Change(result, result.status, moves, result.status is Status.OPTIMAL)
