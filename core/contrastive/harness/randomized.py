"""Seeded random problems, for cross-checks and tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from random import Random
from typing import Any

from contrastive.extension.backend import Backend, why_unfit
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula, all_of, any_of, atom, exactly, implies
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
"""Ties, free literals, sums that floats get wrong, and numbers past 32 and 64 bits."""
_Term = list[Formula]
_DRAWS_FOR_EACH = 100


def random_problems(
    count: int, seed: int = 0, max_atoms: int = 6, additions: bool = True, objectives: bool = True
) -> Iterator[Problem]:
    """Problems of every kind. Most are solvable; some are not, and some are degenerate.

    With `additions` and `objectives`, about half have costs or another objective.
    """
    for index in range(count):
        dice = _Dice(f"{seed}/{index}", max_atoms)
        problem = dice.problem(list(Kind)[index % len(Kind)], additions)
        if additions and objectives and dice.chance(0.55):
            others = [Objective.COST] * 2 if problem.kind.is_counterfactual else []
            objective = dice.random.choice([Objective.SIZE, Objective.SIDES, *others])
            priced = objective is not Objective.SIDES or dice.chance(0.2)
            problem = with_objective(problem, objective, dice.random if priced else None)
        yield problem


def problems_for(
    backends: Sequence[Backend], count: int, seed: int
) -> Iterator[tuple[int, Problem]]:
    """Numbered problems that all these backends take or, if there are none such, any."""
    widths = [each.max_width for each in backends if each.max_width]
    atoms = min([6, *(each.max_atoms for each in backends if each.max_atoms)])
    drawn: Iterator[tuple[int, Problem]] = enumerate(
        random_problems(_DRAWS_FOR_EACH * count, seed, atoms)
    )
    if widths:
        drawn = ((n, replace(x, max_width=min(x.max_width or 6, *widths))) for n, x in drawn)
    fitting = ((n, x) for n, x in drawn if not any(why_unfit(each, x) for each in backends))
    return islice(chain(fitting, enumerate(random_problems(count, seed))), count)


def with_objective(problem: Problem, objective: Objective, dice: Random | None) -> Problem:
    """The problem under this objective and, given `dice`, with random costs."""
    costs = None
    if dice:
        amounts = dice.choice(_AMOUNTS)
        literals = [Literal(name, sign) for name in problem.atoms for sign in (True, False)]
        costs = {literal: dice.choice(amounts) for literal in literals}
    width = 1 if objective is Objective.COST else problem.max_width
    keys: dict[str, Any] = {"objective": objective, "costs": costs, "max_width": width}
    return replace(problem, **keys)


class _Dice:
    def __init__(self, seed: str, max_atoms: int) -> None:
        self.random = Random(seed)
        count = max(self.random.randint(min(2, max_atoms), max_atoms) for _ in range(2))
        self.atoms = [atom(f"x{number}") for number in range(1, count + 1)]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def problem(self, kind: Kind, additions: bool) -> Problem:
        keys = self.additions(kind) if additions else {}
        for _ in range(1 if self.chance(0.15) else 20):
            fact, foil = self.formula(2), self.formula(2)
            if self.chance(0.85 if kind is Kind.SEPARATOR else 0.2):
                foil = ~fact if self.chance(0.3) else foil & ~fact
            given = all_of([keys["background"]] if "background" in keys else [])
            this, that = self.models(given & fact & ~foil), self.models(given & foil & ~fact)
            if this and that:
                break
        if kind.has_instance:
            keys["instance"] = self.instance(this, fact & ~foil)
        if kind is Kind.CONTRASTIVE:
            keys["other"] = self.instance(that, foil & ~fact)
        cases = [keys[key] for key in ("instance", "other") if key in keys]
        asked = set(all_of([fact, foil, *cases]).atoms())
        for key in ("background", "allowed"):
            if key in keys and asked.isdisjoint(keys[key].atoms()):
                del keys[key]  # Saved as a file, the problem would be refused.
        return Problem(kind, fact, foil, **keys)

    def additions(self, kind: Kind) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        if self.chance(0.4) and self.models(background := self.background()):
            keys["background"] = background
        if kind.is_counterfactual and self.chance(0.3):
            keys["allowed"] = self.formula(self.random.randint(0, 1))
        if self.chance(0.3):
            keys["max_width"] = self.random.randint(1, 2)
        if self.chance(0.3):
            signs = ("",) if self.chance(0.3) else ("", "~")
            literals = [sign + each.name for each in self.atoms for sign in signs]
            keys["vocabulary"] = [literal for literal in literals if self.chance(0.9)]
        return keys

    def background(self) -> Formula:
        some = self.random.sample(self.atoms, self.random.randint(1, len(self.atoms)))
        if self.chance(0.3):
            return exactly(1, some)
        if self.chance(0.6):
            return all_of(implies(self.literal(), self.literal()) for _ in some[:3])
        return self.formula(1)

    def instance(self, models: list[_Term], side: Formula) -> Formula:
        if not models or self.chance(0.05):
            return self.formula(1)
        if self.chance(0.2):
            return any_of(map(all_of, self.random.choices(models, k=self.random.randint(2, 3))))
        if self.chance(0.2):
            return side & self.formula(1)
        term = self.random.choice(models)
        for literal in term if self.chance(0.4) else ():
            shorter = [each for each in term if each is not literal]
            if not self.models(all_of(shorter) & ~side):
                term = shorter
        return all_of(term)

    def literal(self) -> Formula:
        chosen = self.random.choice(self.atoms)
        return chosen if self.chance(0.5) else ~chosen

    def formula(self, depth: int) -> Formula:
        if depth == 0:
            return self.literal()
        op = self.random.choice(_OPERATORS)
        width = 2 if op in (Op.IMPLIES, Op.IFF) else self.random.randint(2, 3)
        operands = tuple(self.formula(depth - 1 if self.chance(0.8) else 0) for _ in range(width))
        formula = Formula(op, operands, bound=self.random.randint(0, 3) if op in COUNTING else 0)
        return ~formula if self.chance(0.2) else formula

    def models(self, formula: Formula) -> list[_Term]:
        terms = (list(term) for term in product(*((each, ~each) for each in self.atoms)))
        return [term for term in terms if formula.value({each.name for each in term})]
