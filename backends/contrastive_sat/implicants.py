"""The `difference` of a partial instance from a list of clauses: one MaxSAT call.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A `difference` asks what must change in the *instance*, the
given case, to get the foil.

Idea. With no background, the first side is the instance's literals themselves. The second side is
the lightest consistent set of literals that hits every clause. A literal of the instance that it
keeps is shared, and one that it drops is not.

Bound. None before the optimum, which is exact because a consistent term entails a clause only if it
has one of its literals. Wider clauses save no size, but chain the flipped literals, so that flips
of a and b give θ = a, θ′ = ¬b and χ = ¬a ∨ b.
"""

from collections.abc import Iterator

from pysat.examples.rc2 import RC2Stratified
from pysat.formula import WCNF

from contrastive import TRUE, Event, Kind, Objective, Optimal, Task, Unsolvable, combined_weights
from contrastive_sat.terms import Term


def clauses_to_hit(task: Task, term: Term) -> list[list[int]] | None:
    """Returns the clauses that the second side must entail, or None unless this search applies."""
    if not (
        task.problem.kind is Kind.DIFFERENCE
        and task.background == TRUE
        and not task.all_optima
        and (task.max_width == 1 or task.criteria.costs is None)
        and term.usable == term.literals
    ):
        return None
    clauses = term.circuit.as_clauses(task.sides[1].upper)
    has_gates = any(abs(wire) >= term.circuit.true for clause in clauses for wire in clause)
    if has_gates or task.criteria.objective is Objective.SIDES:
        return None
    # A clause with a literal and its negation always holds.
    return [clause for clause in clauses if {-literal for literal in clause}.isdisjoint(clause)]


def search(task: Task, term: Term, clauses: list[list[int]]) -> Iterator[Event]:
    """Yields the optimum, or that there is none."""
    instance = set(term.literals)
    usable = {
        literal for clause in clauses for literal in clause if literal in term.vocabulary
    } | instance
    numbers = {literal: number for number, literal in enumerate(usable, start=1)}
    formula = WCNF()
    formula.hard = [
        [numbers[literal] for literal in clause if literal in numbers] for clause in clauses
    ]
    formula.hard += [
        [-numbers[literal], -numbers[-literal]]
        for literal in numbers
        if literal > 0 and -literal in numbers
    ]
    formula.nv = len(numbers)
    dropping_weight = tuple(
        unshared - shared
        for unshared, shared in zip(
            task.criteria.of_totals(1, 0), task.criteria.of_totals(1, 1), strict=True
        )
    )
    weights = {
        literal: dropping_weight
        if literal in instance
        else task.criteria.of_clause("theta_prime", (term.circuit.literal(literal),))
        for literal in numbers
    }
    if task.max_width > 1:
        # A flip joins the chain in χ. Any other new literal stays unshared.
        weights |= {
            literal: (1, 0 if -literal in instance else 2)
            for literal in numbers
            if literal not in instance
        }
    for literal, weight in combined_weights(weights).items():
        formula.append(
            [numbers[literal] if literal in instance else -numbers[literal]], weight=weight
        )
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
        second = [literal for literal, number in numbers.items() if number in true]
        yield Optimal(term.explanation(term.literals, second, chained=task.max_width > 1))
