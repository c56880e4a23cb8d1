"""The `difference` of some choices from a list of clauses: one MaxSAT call.

Idea. With no background, the first side is the choices themselves. A consistent term entails a
clause only if it has one of its literals. So the second side is the lightest set of literals that
hits every clause, where a choice that it keeps is shared, and one that it drops is not.

Wider clauses save no size, but chain the choices that are reversed, as in `flips.py`.
"""

from collections.abc import Iterator

from pysat.examples.rc2 import RC2Stratified
from pysat.formula import WCNF

from contrastive import TRUE, Event, Kind, Objective, Optimal, Task, Unsolvable, combined_weights
from contrastive_sat.terms import Term


def clauses_to_hit(task: Task, term: Term) -> list[list[int]] | None:
    """None unless this search applies."""
    is_plain = task.background == TRUE and not task.all_optima
    is_plain &= task.max_width == 1 or task.criteria.costs is None
    if not is_plain or task.problem.kind is not Kind.DIFFERENCE or term.usable != term.literals:
        return None
    clauses = term.circuit.as_clauses(task.sides[1].upper)
    has_gates = any(abs(each) >= term.circuit.true for clause in clauses for each in clause)
    if has_gates or task.criteria.objective is Objective.SIDES:
        return None
    return [each for each in clauses if {-x for x in each}.isdisjoint(each)]


def search(task: Task, term: Term, clauses: list[list[int]]) -> Iterator[Event]:
    criteria, chosen = task.criteria, set(term.literals)
    usable = {x for clause in clauses for x in clause if x in term.vocabulary} | chosen
    numbers = {literal: number for number, literal in enumerate(usable, start=1)}
    formula = WCNF()
    formula.hard = [[numbers[x] for x in clause if x in numbers] for clause in clauses]
    formula.hard += [[-numbers[x], -numbers[-x]] for x in numbers if x > 0 and -x in numbers]
    formula.nv = len(numbers)
    dropping = tuple(
        a - b for a, b in zip(criteria.of_totals(1, 0), criteria.of_totals(1, 1), strict=True)
    )
    weights = {
        x: dropping
        if x in chosen
        else criteria.of_clause("theta_prime", (term.circuit.literal(x),))
        for x in numbers
    }
    if task.max_width > 1:
        weights |= {x: (1, 0 if -x in chosen else 2) for x in numbers if x not in chosen}
    for literal, weight in combined_weights(weights).items():
        formula.append([numbers[literal] * (1 if literal in chosen else -1)], weight=weight)
    model = None
    if all(formula.hard):
        with RC2Stratified(
            formula, task.options["solver"], adapt=True, exhaust=True, minz=True
        ) as solver:
            model = solver.compute()
    if model is None:
        yield Unsolvable()
    else:
        true = set(model)
        yield Optimal(term.chained([x for x in numbers if numbers[x] in true], task.max_width > 1))
