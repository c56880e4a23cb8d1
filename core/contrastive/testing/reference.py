"""A brute-force solver for up to three atoms, written straight from the definitions.

It shares nothing with the backends or the verifier. A formula is its truth table over the
assignments that the background permits, as a bit mask.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product

from contrastive.ir.costs import LiteralCosts
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Clause, Explanation, Literal
from contrastive.logic.formula import TRUE, Formula

MAX_ATOMS = 3
Table = int
Part = tuple[int, int]
"""The size and the cost of one CNF."""
Condition = Callable[[Table], bool]


@dataclass(frozen=True)
class Optimum:
    size: int
    shared_size: int
    meanings: frozenset[tuple[Table, Table]]
    """The tables of θ ∧ χ and θ′ ∧ χ, for each distinct optimal explanation."""
    cost: float | None = None
    """None unless the objective minimises it."""


class Reference:
    def __init__(self, problem: Problem) -> None:
        if len(problem.atoms) > MAX_ATOMS:
            raise ValueError(f"brute force takes at most {MAX_ATOMS} atoms")
        self.problem = problem
        values = product((False, True), repeat=len(problem.atoms))
        every = [{a for a, true in zip(problem.atoms, row, strict=True) if true} for row in values]
        self.worlds = [world for world in every if problem.background.value(world)]
        self.top = self.table(TRUE)
        self._minimises_cost = problem.costs is not None and problem.objective != Objective.SIDES

    def table(self, formula: Formula) -> Table:
        return sum(formula.value(world) << place for place, world in enumerate(self.worlds))

    def meaning(self, explanation: Explanation) -> tuple[Table, Table]:
        return self._cnf(explanation.side(0)), self._cnf(explanation.side(1))

    def optimum(self) -> Optimum | None:
        """None if the problem is unsolvable."""
        first, second = (set(filter(each, range(self.top + 1))) for each in self._conditions())
        shared_parts = self._best_parts(priced=False)
        # The empty clause may stand in θ and θ′, not in χ.
        first_parts = {**shared_parts, 0: (0, 0)}
        second_parts = first_parts
        if self._minimises_cost:
            second_parts = {**self._best_parts(priced=True), 0: (0, 0)}
        toll = cache(self._toll)
        if self.problem.kind is Kind.SEPARATOR:
            shared_parts = second_parts = {self.top: (0, 0)}
        found: dict[tuple[int, int, int], set[tuple[Table, Table]]] = {}
        for chi, (shared, _) in shared_parts.items():
            size, cost, sides = shared, 0, []
            for permitted, parts in ((first, first_parts), (second, second_parts)):
                valid = [(parts[own], own & chi) for own in parts if own & chi in permitted]
                if permitted is second:
                    valid = [((own, price + toll(side)), side) for (own, price), side in valid]
                best = min({part for part, _ in valid}, key=self._part_rank, default=(0, 0))
                size, cost = size + best[0], cost + best[1]
                sides.append([side for part, side in valid if part == best])
            if all(sides):
                found.setdefault((size, shared, cost), set()).update(product(sides[0], sides[1]))
        if not found:
            return None
        size, shared, cost = totals = min(found, key=lambda each: self._rank(*each))
        shown = cost / LiteralCosts.UNIT if cost % LiteralCosts.UNIT else cost // LiteralCosts.UNIT
        meanings = frozenset(found[totals])
        return Optimum(size, shared, meanings, shown if self._minimises_cost else None)

    @cached_property
    def _tolls(self) -> dict[Literal, int]:
        """The listed costs of what the instance contradicts, which the would-be case pays."""
        problem = self.problem
        instance = self.table(problem.instance or TRUE)
        if not (self._minimises_cost and problem.kind.is_counterfactual and instance):
            return {}
        listed = problem.costs.listed if problem.costs else {}
        return {each: listed[each] for each in listed if not instance & self._cnf([(each,)])}

    def _toll(self, side: Table) -> int:
        """That of the cheapest would-be case."""
        cases = side & self.table(self.problem.allowed or TRUE)
        return min(
            (
                sum(price for (name, sign), price in self._tolls.items() if (name in world) == sign)
                for place, world in enumerate(self.worlds)
                if cases >> place & 1
            ),
            default=0,
        )

    def _rank(self, size: int, shared: int, cost: int) -> tuple[int, ...]:
        match self.problem.objective:
            case Objective.SIZE:
                return size, -shared, cost
            case Objective.SIDES:
                return size + shared, -shared
            case Objective.COST:
                return cost, size, -shared

    def _part_rank(self, part: Part) -> tuple[int, ...]:
        return self._rank(part[0], 0, part[1])

    def _conditions(self) -> tuple[Condition, Condition]:
        problem = self.problem
        fact, foil = self.table(problem.fact), self.table(problem.foil)
        this, that = fact & ~foil, foil & ~fact
        instance, other, allowed = (
            self.table(each or TRUE) for each in (problem.instance, problem.other, problem.allowed)
        )

        def entails(*chain: Table) -> bool:
            return all(not chain[link] & ~chain[link + 1] for link in range(len(chain) - 1))

        match problem.kind:
            case Kind.CONTRASTIVE:
                return lambda f: entails(instance, f, this), lambda f: entails(other, f, that)
            case Kind.GLOBAL:
                return lambda f: f == this, lambda f: f == that
            case Kind.SEPARATOR:
                return lambda f: entails(fact, f, ~foil), lambda _: True
            case Kind.COUNTERFACTUAL:
                return (
                    lambda f: entails(instance, f, this),
                    lambda f: entails(f, that) and bool(f & allowed if instance else not f),
                )
            case Kind.DIFFERENCE:
                return (
                    lambda f: f == instance and entails(f, this),
                    lambda f: entails(f, that & allowed) and bool(f) == bool(instance),
                )

    def _best_parts(self, priced: bool) -> dict[Table, Part]:
        """For each function that non-empty permitted clauses can express, the best way to."""
        problem = self.problem
        costs = problem.costs if priced else None
        literals = [Literal(name, sign) for name in problem.atoms for sign in (True, False)]
        if problem.vocabulary is not None:
            literals = [literal for literal in literals if literal in problem.vocabulary]
        parts, rank = {self.top: (0, 0)}, cache(self._part_rank)
        for width in range(1, (problem.max_width or len(literals)) + 1):
            for clause in combinations(literals, width):
                table, stated = self._cnf([clause]), set(clause) - self._tolls.keys()
                price = sum(map(costs.of, stated)) if costs else 0
                for known, (size, cost) in list(parts.items()):
                    new = size + width, cost + price
                    if rank(new) < rank(parts.setdefault(known & table, new)):
                        parts[known & table] = new
        return parts

    def _cnf(self, clauses: Iterable[Clause]) -> Table:
        return sum(
            all(any((name in world) == sign for name, sign in clause) for clause in clauses)
            << place
            for place, world in enumerate(self.worlds)
        )
