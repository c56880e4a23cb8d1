"""Valid answers ahead of the general search, which takes long to start on thousands of atoms.

Idea. The whole instance and any whole would-be case are an explanation. The nearest such case
gives a better one, and then literals are dropped for as long as both sides keep their bounds.

Nothing here is claimed to be least, and no bound is given.
"""

from collections.abc import Iterator

from pysat.solvers import Solver

from contrastive import Event, Found, Task
from contrastive_sat.flips import nearest_cases
from contrastive_sat.terms import Term, refuted

_REPORTS = 8
"""How often to report while literals are dropped one by one. Each report is verified."""


def search(task: Task, term: Term) -> Iterator[Event]:
    best = None
    for sides in _answers(task, term):
        key = task.criteria.of(explanation := term.explanation(*sides))
        if best is None or key < best:
            best = key
            yield Found(explanation)


def _answers(task: Task, term: Term) -> Iterator[tuple[list[int], list[int]]]:
    circuit, name = term.circuit, task.options["solver"]
    background = circuit.as_clauses(task.background)
    wanted = circuit.as_clauses(task.sides[1].upper & task.sides[1].possible)
    with Solver(name, bootstrap_with=[*background, *wanted, *circuit.clauses()]) as solver:
        solver.set_phases(term.literals)
        if not solver.solve():
            return
        case = _usable(term, solver.get_model())
    # A whole case settles every formula, so it needs no check.
    if len(term.usable) == len(case) == len(circuit.atoms):
        yield term.usable, case
    if (model := nearest_cases(task, term).solve()) is not None:
        case = _usable(term, model)
    if len(term.usable) == len(case) == len(circuit.atoms):
        yield term.usable, case
    leaks = [-circuit.wire(side.upper) for side in task.sides]
    with Solver(name, bootstrap_with=[*background, *circuit.clauses()]) as solver:
        yield from _shrunk(solver, leaks, term.usable, case)


def _usable(term: Term, model: list[int]) -> list[int]:
    return [each for each in model if abs(each) < term.circuit.true and each in term.vocabulary]


def _shrunk(
    solver: Solver, leaks: list[int], instance: list[int], case: list[int]
) -> Iterator[tuple[list[int], list[int]]]:
    """Ever fewer literals, such that neither side has a model with its wire in `leaks`."""
    # What is assumed early tends to stay, and a chosen feature settles more than one left out.
    first = refuted(solver, sorted(instance, key=lambda each: each < 0), leaks[0])
    if first is None:
        return
    shared = set(first)
    second = refuted(solver, sorted(case, key=lambda each: each not in shared), leaks[1])
    if second is None:
        return
    sides, true = [first, second], set(case)

    def answers() -> Iterator[tuple[list[int], list[int]]]:
        """Sharing all that can be shared adds no size, but counts under the objective `sides`."""
        yield sides[0], sides[1] + [each for each in sides[0] if each in true]
        yield sides[0], sides[1]

    yield from answers()
    for index in (1, 0):
        candidates = sides[index][::-1]
        for tried, literal in enumerate(candidates, start=1):
            rest = [each for each in sides[index] if each != literal]
            if len(rest) < len(sides[index]):
                fewer = refuted(solver, rest, leaks[index])
                sides[index] = sides[index] if fewer is None else fewer
            if tried % (len(candidates) // _REPORTS + 1) == 0 or tried == len(candidates):
                yield from answers()
