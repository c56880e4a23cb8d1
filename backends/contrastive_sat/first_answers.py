"""Valid answers ahead of the general search, which takes long to start on thousands of atoms.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case.

Idea. The complete instance (the given case) and any complete counterfactual (a model of the second
side) are an explanation. The nearest counterfactual gives a better one, and then literals are
dropped for as long as both sides entail their upper bounds.

Bound. None: nothing here is claimed to be least.
"""

from collections.abc import Iterator

from pysat.solvers import Solver

from contrastive import Event, Found, Task
from contrastive_sat.flips import nearest_counterfactuals
from contrastive_sat.terms import Term, unsat_core

_REPORTS = 8
"""How often to report while literals are dropped one by one. Each report is verified."""


def search(task: Task, term: Term) -> Iterator[Event]:
    """Yields valid explanations, each better than the last."""
    best = None
    for sides in _answers(task, term):
        explanation = term.explanation(*sides)
        key = task.criteria.of(explanation)
        if best is None or key < best:
            best = key
            yield Found(explanation)


def _answers(task: Task, term: Term) -> Iterator[tuple[list[int], list[int]]]:
    """Yields the literals of both sides of valid explanations, which tend to get smaller."""
    background = term.circuit.as_clauses(task.background)
    wanted = term.circuit.as_clauses(task.sides[1].upper & task.sides[1].possible)
    with Solver(
        task.options["solver"], bootstrap_with=[*background, *wanted, *term.circuit.clauses()]
    ) as solver:
        solver.set_phases(term.literals)
        if not solver.solve():
            return
        counterfactual = _usable_literals(term, solver.get_model())
    # A complete assignment settles every formula, so it needs no check.
    if len(term.usable) == len(counterfactual) == len(term.circuit.atoms):
        yield term.usable, counterfactual
    if (model := nearest_counterfactuals(task, term).solve()) is not None:
        counterfactual = _usable_literals(term, model)
    if len(term.usable) == len(counterfactual) == len(term.circuit.atoms):
        yield term.usable, counterfactual
    negated_uppers = [-term.circuit.wire(side.upper) for side in task.sides]
    with Solver(
        task.options["solver"], bootstrap_with=[*background, *term.circuit.clauses()]
    ) as solver:
        yield from _drop_literals(solver, negated_uppers, term.usable, counterfactual)


def _usable_literals(term: Term, model: list[int]) -> list[int]:
    """Returns the literals of a model that an explanation may use."""
    return [
        literal
        for literal in model
        if abs(literal) < term.circuit.true and literal in term.vocabulary
    ]


def _drop_literals(
    solver: Solver, negated_uppers: list[int], instance: list[int], counterfactual: list[int]
) -> Iterator[tuple[list[int], list[int]]]:
    """Yields ever fewer literals of both sides, each still refuting its negated upper bound."""
    # What is assumed early tends to stay, and a chosen feature settles more than one left out.
    first = unsat_core(solver, sorted(instance, key=lambda literal: literal < 0), negated_uppers[0])
    if first is None:
        return
    shared = set(first)
    shared_first = sorted(counterfactual, key=lambda literal: literal not in shared)
    second = unsat_core(solver, shared_first, negated_uppers[1])
    if second is None:
        return
    sides = [first, second]
    true = set(counterfactual)

    def answers() -> Iterator[tuple[list[int], list[int]]]:
        """Yields the sides with all shared that can be, and then as they are.

        Sharing adds no size, but counts under the objective `sides`.
        """
        yield sides[0], sides[1] + [literal for literal in sides[0] if literal in true]
        yield sides[0], sides[1]

    yield from answers()
    for index in (1, 0):
        candidates = sides[index][::-1]
        for tried, literal in enumerate(candidates, start=1):
            rest = [other for other in sides[index] if other != literal]
            if len(rest) < len(sides[index]):
                fewer = unsat_core(solver, rest, negated_uppers[index])
                sides[index] = sides[index] if fewer is None else fewer
            if tried % (len(candidates) // _REPORTS + 1) == 0 or tried == len(candidates):
                yield from answers()
