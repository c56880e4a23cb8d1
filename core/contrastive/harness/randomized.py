"""Seeded random problems, for cross-checks and tests.

The *fact* is what is the case, and the *foil* the alternative that is asked about. The *instance*
is the case that is asked about. The *background* is a formula that holds in every case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from random import Random
from typing import Any

from contrastive.extension.backend import Backend, why_unfit
from contrastive.ir.costs import both_signs
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.formula import TRUE, Formula, all_of, any_of, atom, exactly, implies
from contrastive.logic.notation import COUNTING, Op

_OPERATORS = [Op.AND, Op.OR] * 4 + [Op.XOR, Op.XOR, Op.IMPLIES, Op.IFF, *sorted(COUNTING)]
_AMOUNTS: list[tuple[float, ...]] = [
    (0, 1),
    (0, 1, 2, 3, 7),
    (0.1, 0.2, 0.3, 1, 2.5),
    (0, 0.0001, 0.9999, 1, 1.0001, 5000),
    (0, 10**12, 2 * 10**12, 3 * 10**12),
    (0.0001, 1, 2**32, 2**32 + 1, 10**17, 10**17 + 1),
]
"""Costs to draw from: ties, zeros, sums that floats get wrong, and numbers past 32 and 64 bits."""
_Term = list[Formula]
"""A conjunction of literals."""
_DRAWS_PER_PROBLEM = 100
"""How many problems are drawn, at most, to find one that the backends take."""


def random_problems(
    count: int, seed: int = 0, max_atoms: int = 6, additions: bool = True, objectives: bool = True
) -> Iterator[Problem]:
    """Yields problems of every kind. Most are solvable; some are not, and some are degenerate.

    With `additions`, some have a background, a vocabulary and the like. With `objectives` too,
    about half have costs or another objective.
    """
    for index in range(count):
        generator = _Generator(f"{seed}/{index}", max_atoms)
        problem = generator.problem(list(Kind)[index % len(Kind)], additions)
        if additions and objectives and generator.chance(0.55):
            others = [Objective.COST] * 2 if problem.kind.is_counterfactual else []
            objective = generator.random.choice([Objective.SIZE, Objective.SIDES, *others])
            priced = objective is not Objective.SIDES or generator.chance(0.2)
            problem = with_objective(problem, objective, generator.random if priced else None)
        yield problem


def problems_for(
    backends: Sequence[Backend], count: int, seed: int
) -> Iterator[tuple[int, Problem]]:
    """Returns numbered problems that all these backends take or, if there are too few, any."""
    widths = [backend.max_width for backend in backends if backend.max_width]
    atoms = min([6, *(backend.max_atoms for backend in backends if backend.max_atoms)])
    drawn: Iterator[tuple[int, Problem]] = enumerate(
        random_problems(_DRAWS_PER_PROBLEM * count, seed, atoms)
    )
    if widths:
        drawn = (
            (number, replace(problem, max_width=min(problem.max_width or 6, *widths)))
            for number, problem in drawn
        )
    fitting = (
        (number, problem)
        for number, problem in drawn
        if not any(why_unfit(backend, problem) for backend in backends)
    )
    return islice(chain(fitting, enumerate(random_problems(count, seed))), count)


def with_objective(problem: Problem, objective: Objective, dice: Random | None) -> Problem:
    """Returns the problem under this objective and, given `dice`, with random costs."""
    costs = None
    if dice:
        amounts = dice.choice(_AMOUNTS)
        costs = {literal: dice.choice(amounts) for literal in both_signs(problem.atoms)}
    width = 1 if objective is Objective.COST else problem.max_width
    keys: dict[str, Any] = {"objective": objective, "costs": costs, "max_width": width}
    return replace(problem, **keys)


class _Generator:
    """Draws one problem, and its parts, over a few atoms."""

    def __init__(self, seed: str, max_atoms: int) -> None:
        self.random = Random(seed)
        count = max(self.random.randint(min(2, max_atoms), max_atoms) for _ in range(2))
        self.atoms = [atom(f"x{number}") for number in range(1, count + 1)]

    def chance(self, probability: float) -> bool:
        """Returns True with this probability."""
        return self.random.random() < probability

    def problem(self, kind: Kind, additions: bool) -> Problem:
        """Returns a problem. Usually both the fact and the foil can hold without the other."""
        keys = self.additions(kind) if additions else {}
        for _ in range(1 if self.chance(0.15) else 20):
            fact, foil = self.formula(2), self.formula(2)
            if self.chance(0.85 if kind is Kind.SEPARATOR else 0.2):
                foil = ~fact if self.chance(0.3) else foil & ~fact
            background = keys.get("background", TRUE)
            fact_cases = self.models(background & fact & ~foil)
            foil_cases = self.models(background & foil & ~fact)
            if fact_cases and foil_cases:
                break
        if kind.has_instance:
            keys["instance"] = self.instance(fact_cases, fact & ~foil)
        if kind is Kind.CONTRASTIVE:
            keys["other"] = self.instance(foil_cases, foil & ~fact)
        cases = [keys[key] for key in ("instance", "other") if key in keys]
        asked = set(all_of([fact, foil, *cases]).atoms())
        for key in ("background", "allowed"):
            if key in keys and asked.isdisjoint(keys[key].atoms()):
                del keys[key]  # Saved as a file, the problem would be refused.
        return Problem(kind, fact, foil, **keys)

    def additions(self, kind: Kind) -> dict[str, Any]:
        """Returns some of the keys `background`, `allowed`, `max_width` and `vocabulary`."""
        keys: dict[str, Any] = {}
        background = self.background() if self.chance(0.4) else None
        if background is not None and self.models(background):
            keys["background"] = background
        if kind.is_counterfactual and self.chance(0.3):
            keys["allowed"] = self.formula(self.random.randint(0, 1))
        if self.chance(0.3):
            keys["max_width"] = self.random.randint(1, 2)
        if self.chance(0.3):
            signs = ("",) if self.chance(0.3) else ("", "~")
            literals = [sign + variable.name for variable in self.atoms for sign in signs]
            keys["vocabulary"] = [literal for literal in literals if self.chance(0.9)]
        return keys

    def background(self) -> Formula:
        """Returns a background: exactly one of some atoms, a few implications, or anything."""
        atoms = self.random.sample(self.atoms, self.random.randint(1, len(self.atoms)))
        if self.chance(0.3):
            return exactly(1, atoms)
        if self.chance(0.6):
            return all_of(implies(self.literal(), self.literal()) for _ in atoms[:3])
        return self.formula(1)

    def instance(self, models: list[_Term], side: Formula) -> Formula:
        """Returns an instance that usually entails `side`, which has these `models`."""
        if not models or self.chance(0.05):
            return self.formula(1)
        if self.chance(0.2):
            return any_of(map(all_of, self.random.choices(models, k=self.random.randint(2, 3))))
        if self.chance(0.2):
            return side & self.formula(1)
        term = self.random.choice(models)
        if self.chance(0.4):
            for literal in term:
                shorter = [other for other in term if other is not literal]
                if not self.models(all_of(shorter) & ~side):
                    term = shorter
        return all_of(term)

    def literal(self) -> Formula:
        """Returns an atom or its negation."""
        chosen = self.random.choice(self.atoms)
        return chosen if self.chance(0.5) else ~chosen

    def formula(self, depth: int) -> Formula:
        """Returns a formula with at most `depth` levels of operators."""
        if depth == 0:
            return self.literal()
        op = self.random.choice(_OPERATORS)
        width = 2 if op in (Op.IMPLIES, Op.IFF) else self.random.randint(2, 3)
        operands = tuple(self.formula(depth - 1 if self.chance(0.8) else 0) for _ in range(width))
        formula = Formula(op, operands, bound=self.random.randint(0, 3) if op in COUNTING else 0)
        return ~formula if self.chance(0.2) else formula

    def models(self, formula: Formula) -> list[_Term]:
        """Returns every model of the formula, as a list of literals."""
        terms = (
            list(term) for term in product(*((variable, ~variable) for variable in self.atoms))
        )
        return [term for term in terms if formula.value({literal.name for literal in term})]
