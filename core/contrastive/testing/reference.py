"""A brute-force solver for up to three atoms, written straight from the definitions.

It shares nothing with the backends or the verifier. A formula is its truth table over the
assignments that the background permits, as a bit mask.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations, product

from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Clause, Explanation, Literal
from contrastive.logic.formula import TRUE, Formula

MAX_ATOMS = 3
Table = int
Condition = Callable[[Table], bool]


@dataclass(frozen=True)
class Optimum:
    size: int
    shared_size: int
    meanings: frozenset[tuple[Table, Table]]
    """The tables of θ ∧ χ and θ′ ∧ χ, for each distinct optimal explanation."""


class Reference:
    def __init__(self, problem: Problem) -> None:
        if len(problem.atoms) > MAX_ATOMS:
            raise ValueError(f"brute force takes at most {MAX_ATOMS} atoms")
        self.problem = problem
        values = product((False, True), repeat=len(problem.atoms))
        every = [{a for a, true in zip(problem.atoms, row, strict=True) if true} for row in values]
        self.worlds = [world for world in every if problem.background.value(world)]
        self.top = self.table(TRUE)

    def table(self, formula: Formula) -> Table:
        return sum(formula.value(world) << place for place, world in enumerate(self.worlds))

    def meaning(self, explanation: Explanation) -> tuple[Table, Table]:
        return self._cnf(explanation.side(0)), self._cnf(explanation.side(1))

    def optimum(self) -> Optimum | None:
        """None if the problem is unsolvable."""
        first, second = self._conditions()
        shared_sizes = self._least_sizes()
        own_sizes = {**shared_sizes, 0: 0}  # The empty clause may stand in θ and θ′, not in χ.
        second_sizes = own_sizes
        if self.problem.kind is Kind.SEPARATOR:
            shared_sizes = second_sizes = {self.top: 0}
        found: dict[tuple[int, int], set[tuple[Table, Table]]] = {}
        for chi, shared in shared_sizes.items():
            size, sides = shared, []
            for condition, sizes in ((first, own_sizes), (second, second_sizes)):
                valid = [(sizes[own], own & chi) for own in sizes if condition(own & chi)]
                least = min(valid, default=(0, 0))[0]
                size += least
                sides.append([side for own_size, side in valid if own_size == least])
            if all(sides):
                found.setdefault((size, -shared), set()).update(product(sides[0], sides[1]))
        if not found:
            return None
        best = min(found)
        return Optimum(best[0], -best[1], frozenset(found[best]))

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

    def _least_sizes(self) -> dict[Table, int]:
        """For each function that non-empty permitted clauses can express, the least size."""
        problem = self.problem
        literals = [Literal(name, sign) for name in problem.atoms for sign in (True, False)]
        if problem.vocabulary is not None:
            literals = [literal for literal in literals if literal in problem.vocabulary]
        sizes = {self.top: 0}
        for width in range(1, (problem.max_width or len(literals)) + 1):
            for clause in combinations(literals, width):
                table = self._cnf([clause])
                for known, size in list(sizes.items()):
                    sizes[known & table] = min(size + width, sizes.get(known & table, size + width))
        return sizes

    def _cnf(self, clauses: Iterable[Clause]) -> Table:
        return sum(
            all(any((name in world) == sign for name, sign in clause) for clause in clauses)
            << place
            for place, world in enumerate(self.worlds)
        )
