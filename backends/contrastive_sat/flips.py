"""The `difference` of a complete instance with no background: the fewest flips, by one MaxSAT call.

Idea. The first side must mean the instance, so it has all n of its literals. If the nearest model
of the second side is k flips away, that side has the k flipped literals, or a flip could be undone.
So the size is at least n + k, and the two whole cases meet that, with n − k literals shared.

With wider clauses, the flips of a, b and c are chained, at the same size: θ = a, θ′ = ¬c and
χ = (¬a ∨ b) ∧ (¬b ∨ c). No less can be left unshared, since the sides exclude each other.
"""

from collections.abc import Iterator
from itertools import count

from contrastive import (
    TRUE,
    Criterion,
    Event,
    Explanation,
    Kind,
    Objective,
    Optimal,
    Task,
    Unsolvable,
)
from contrastive_sat.stages import StagedMaxSat
from contrastive_sat.terms import Term


def applies(task: Task, term: Term) -> bool:
    criteria = task.criteria
    return (
        task.problem.kind is Kind.DIFFERENCE
        and task.background == TRUE
        and criteria.objective is not Objective.SIDES
        and (task.max_width == 1 or not (task.all_optima or criteria.costs is not None))
        and term.is_complete
        and len(term.usable) == len(term.literals)
    )


def search(task: Task, term: Term) -> Iterator[Event]:
    solver = nearest_cases(task, term)
    model = solver.solve()
    if model is None:
        yield Unsolvable()
        return
    flipped = _flipped(term, model)
    yield Optimal(_explanation(task, term, flipped))
    if task.all_optima:
        solver.freeze()
        while True:
            solver.add(flipped)
            if (model := solver.solve()) is None:
                return
            flipped = _flipped(term, model)
            yield Optimal(_explanation(task, term, flipped))


def nearest_cases(task: Task, term: Term) -> StagedMaxSat:
    """A solver for the would-be cases, ranked by the number and the costs of their flips."""
    circuit, side, costs = term.circuit, task.sides[1], task.criteria.costs
    hard = circuit.as_clauses(task.background & side.upper & side.possible)
    hard += circuit.clauses()
    hard += [[literal] for literal in term.literals if -literal not in term.vocabulary]
    flips = [-literal for literal in term.literals]

    def weights(criterion: Criterion) -> list[int]:
        if costs is None or criterion is not Criterion.COST:
            return [1] * len(flips)
        return [costs.of(circuit.literal(flip)) for flip in flips]

    first, *later = (each for each in task.criteria.order if each is not Criterion.UNSHARED)
    charges = zip(flips, weights(first), strict=True)
    solver = StagedMaxSat(hard, circuit.size, task.options["solver"], charges)
    variables = count(circuit.size + 1)
    for criterion in later:
        solver.freeze()
        for flip, weight in zip(flips, weights(criterion), strict=True):
            solver.add([-flip, copy := next(variables)])  # A variable is charged only once.
            solver.charge(copy, weight)
    return solver


def _flipped(term: Term, model: list[int]) -> list[int]:
    true = set(model)
    return [literal for literal in term.literals if -literal in true]


def _explanation(task: Task, term: Term, flipped: list[int]) -> Explanation:
    own = set(flipped)
    return term.chained((-x if x in own else x for x in term.literals), task.max_width > 1)
