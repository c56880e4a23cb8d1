"""A brute-force solver for up to three atoms, written straight from the definitions.

It shares nothing with the backends or the verifier. A formula is its truth table over the
assignments that the background permits, as a bit mask. The *background* is a formula that holds in
every case.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* θ ∧ χ and θ′ ∧ χ must pass the tests of
`Reference._conditions`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, pairwise, product

from contrastive.ir.costs import LiteralCosts
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Clause, Explanation, Literal
from contrastive.logic.formula import TRUE, Formula

MAX_ATOMS = 3
"""The most atoms that brute force accepts."""
Table = int
"""A truth table, with a bit for each permitted assignment."""
Part = tuple[int, int]
"""The size and the cost of one CNF."""
Condition = Callable[[Table], bool]
"""A test of whether a truth table is valid for one side."""


@dataclass(frozen=True)
class Optimum:
    """What all optimal explanations of a problem have in common, and what they mean."""

    size: int
    shared_size: int
    meanings: frozenset[tuple[Table, Table]]
    """The tables of θ ∧ χ and θ′ ∧ χ, for each distinct optimal explanation."""
    cost: float | None = None
    """The optimal cost, or None unless the objective minimises it."""


class Reference:
    """Solves one problem by trying every truth table for θ, θ′ and χ."""

    def __init__(self, problem: Problem) -> None:
        if len(problem.atoms) > MAX_ATOMS:
            raise ValueError(f"brute force takes at most {MAX_ATOMS} atoms")
        self.problem = problem
        values = product((False, True), repeat=len(problem.atoms))
        worlds = [
            {name for name, true in zip(problem.atoms, row, strict=True) if true} for row in values
        ]
        self.worlds = [world for world in worlds if problem.background.value(world)]
        """The assignments that the background permits. Each has a bit in a table."""
        self.top = self.table(TRUE)
        """The table of `true`."""
        self._minimises_cost = problem.costs is not None and problem.objective != Objective.SIDES

    def table(self, formula: Formula) -> Table:
        """Returns the formula's truth table."""
        return sum(formula.value(world) << place for place, world in enumerate(self.worlds))

    def meaning(self, explanation: Explanation) -> tuple[Table, Table]:
        """Returns the truth tables of θ ∧ χ and θ′ ∧ χ."""
        return self._cnf(explanation.side(0)), self._cnf(explanation.side(1))

    def optimum(self) -> Optimum | None:
        """Returns the optimum, or None if the problem is unsolvable."""
        tables = range(self.top + 1)
        first_valid, second_valid = (set(filter(test, tables)) for test in self._conditions())
        shared_parts = self._best_parts(priced=False)
        # The empty clause may stand in θ and θ′, not in χ.
        first_parts = {**shared_parts, 0: (0, 0)}
        second_parts = first_parts
        if self._minimises_cost:
            second_parts = {**self._best_parts(priced=True), 0: (0, 0)}
        if self.problem.kind is Kind.SEPARATOR:
            shared_parts = second_parts = {self.top: (0, 0)}
        forced_cost = cache(self._forced_cost)
        meanings: dict[tuple[int, int, int], set[tuple[Table, Table]]] = {}
        for chi, (shared, _) in shared_parts.items():
            (first_size, _), firsts = self._best_sides(chi, first_parts, first_valid, lambda _: 0)
            (second_size, cost), seconds = self._best_sides(
                chi, second_parts, second_valid, forced_cost
            )
            if firsts and seconds:
                totals = (shared + first_size + second_size, shared, cost)
                meanings.setdefault(totals, set()).update(product(firsts, seconds))
        if not meanings:
            return None
        size, shared, cost = best = min(meanings, key=lambda totals: self._rank(*totals))
        shown = cost / LiteralCosts.UNIT if cost % LiteralCosts.UNIT else cost // LiteralCosts.UNIT
        return Optimum(
            size, shared, frozenset(meanings[best]), shown if self._minimises_cost else None
        )

    def _best_sides(
        self,
        chi: Table,
        parts: dict[Table, Part],
        valid: set[Table],
        forced_cost: Callable[[Table], int],
    ) -> tuple[Part, list[Table]]:
        """Returns the best size and cost of a part that χ makes a valid side, and those sides."""
        candidates = [
            ((size, cost + forced_cost(table & chi)), table & chi)
            for table, (size, cost) in parts.items()
            if table & chi in valid
        ]
        best = min({part for part, _ in candidates}, key=self._part_rank, default=(0, 0))
        return best, [side for part, side in candidates if part == best]

    @cached_property
    def _forced_costs(self) -> dict[Literal, int]:
        """The listed costs of literals that the instance contradicts, due whether stated or not."""
        problem = self.problem
        instance = self.table(problem.instance or TRUE)
        if not (self._minimises_cost and problem.kind.is_counterfactual and instance):
            return {}
        listed = problem.costs.listed if problem.costs else {}
        return {
            literal: listed[literal] for literal in listed if not instance & self._cnf([(literal,)])
        }

    def _forced_cost(self, side: Table) -> int:
        """Returns the forced cost of the cheapest permitted case of the second side."""
        cases = side & self.table(self.problem.allowed or TRUE)
        worlds = [world for place, world in enumerate(self.worlds) if cases >> place & 1]
        prices = self._forced_costs.items()
        totals = (
            sum(price for (name, sign), price in prices if (name in world) == sign)
            for world in worlds
        )
        return min(totals, default=0)

    def _rank(self, size: int, shared: int, cost: int) -> tuple[int, ...]:
        """Returns the sort key of an explanation with these totals: less is better."""
        match self.problem.objective:
            case Objective.SIZE:
                return size, -shared, cost
            case Objective.SIDES:
                return size + shared, -shared
            case Objective.COST:
                return cost, size, -shared

    def _part_rank(self, part: Part) -> tuple[int, ...]:
        """Returns the sort key of one unshared CNF."""
        return self._rank(part[0], 0, part[1])

    def _conditions(self) -> tuple[Condition, Condition]:
        """Returns the definition: the tests that θ ∧ χ and θ′ ∧ χ must pass."""
        problem = self.problem
        fact, foil = self.table(problem.fact), self.table(problem.foil)
        this, that = fact & ~foil, foil & ~fact
        instance, other, allowed = (
            self.table(formula or TRUE)
            for formula in (problem.instance, problem.other, problem.allowed)
        )

        def entails(*chain: Table) -> bool:
            """Returns whether each table entails the next."""
            return not any(premise & ~conclusion for premise, conclusion in pairwise(chain))

        match problem.kind:
            case Kind.CONTRASTIVE:
                return (
                    lambda side: entails(instance, side, this),
                    lambda side: entails(other, side, that),
                )
            case Kind.GLOBAL:
                return lambda side: side == this, lambda side: side == that
            case Kind.SEPARATOR:
                return lambda side: entails(fact, side, ~foil), lambda _: True
            case Kind.COUNTERFACTUAL:
                return (
                    lambda side: entails(instance, side, this),
                    lambda side: (
                        entails(side, that) and bool(side & allowed if instance else not side)
                    ),
                )
            case Kind.DIFFERENCE:
                return (
                    lambda side: side == instance and entails(side, this),
                    lambda side: entails(side, that & allowed) and bool(side) == bool(instance),
                )

    def _best_parts(self, priced: bool) -> dict[Table, Part]:
        """Returns the least size and cost of each table that non-empty clauses can express."""
        problem = self.problem
        costs = problem.costs if priced else None
        literals = [Literal(name, sign) for name in problem.atoms for sign in (True, False)]
        if problem.vocabulary is not None:
            literals = [literal for literal in literals if literal in problem.vocabulary]
        parts = {self.top: (0, 0)}
        rank = cache(self._part_rank)
        for width in range(1, (problem.max_width or len(literals)) + 1):
            for clause in combinations(literals, width):
                table = self._cnf([clause])
                stated = set(clause) - self._forced_costs.keys()
                price = sum(map(costs.of, stated)) if costs else 0
                for earlier, (size, cost) in list(parts.items()):
                    extended = size + width, cost + price
                    if rank(extended) < rank(parts.setdefault(earlier & table, extended)):
                        parts[earlier & table] = extended
        return parts

    def _cnf(self, clauses: Iterable[Clause]) -> Table:
        """Returns the truth table of a CNF."""
        return sum(
            all(any((name in world) == sign for name, sign in clause) for clause in clauses)
            << place
            for place, world in enumerate(self.worlds)
        )
