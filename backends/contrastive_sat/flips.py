"""The `difference` of a complete instance with no background: the fewest flips, by one MaxSAT call.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A `difference` asks what must change in the *instance*, the
given case, to get the foil.

Idea. The first side must be equivalent to the instance, so it has all n of its literals. The second
is the nearest counterfactual: a model of its upper bound that flips the fewest literals, say k.

Bound. The size is at least n + k. That is sound because the second side has k flipped literals, or
a flip could be undone. The two complete assignments meet the bound, with n − k literals shared.

With wider clauses, the flips of a, b and c are chained, at the same size: θ = a, θ′ = ¬c and χ =
(¬a ∨ b) ∧ (¬b ∨ c). No less can be left unshared, since the sides exclude each other.
"""

from collections.abc import Iterator
from itertools import count

from contrastive import (
    TRUE,
    Criterion,
    Event,
    Kind,
    Objective,
    Optimal,
    Task,
    Unsolvable,
)
from contrastive_sat.stages import StagedMaxSat
from contrastive_sat.terms import Term


def applies(task: Task, term: Term) -> bool:
    """Returns whether this search can solve the task, whose instance is `term`."""
    return (
        task.problem.kind is Kind.DIFFERENCE
        and task.background == TRUE
        and task.criteria.objective is not Objective.SIDES
        and (task.max_width == 1 or not (task.all_optima or task.criteria.costs is not None))
        and len(term.usable) == len(task.atoms)
    )


def search(task: Task, term: Term) -> Iterator[Event]:
    """Yields the optimum, or all optima if they are asked for, or that there is none."""
    solver = nearest_counterfactuals(task, term)
    model = solver.solve()
    if model is None:
        yield Unsolvable()
    elif task.all_optima:
        solver.freeze()
    while model is not None:
        true = set(model)
        counterfactual = [-literal if -literal in true else literal for literal in term.literals]
        yield Optimal(term.explanation(term.literals, counterfactual, chained=task.max_width > 1))
        if not task.all_optima:
            return
        solver.add([literal for literal in term.literals if -literal in true])  # Undo some flip.
        model = solver.solve()


def nearest_counterfactuals(task: Task, term: Term) -> StagedMaxSat:
    """Returns a solver for the counterfactuals, ranked by the number and costs of their flips."""
    costs = task.criteria.costs
    hard = term.circuit.as_clauses(task.background & task.sides[1].upper & task.sides[1].possible)
    hard += term.circuit.clauses()
    hard += [[literal] for literal in term.literals if -literal not in term.vocabulary]
    flips = [-literal for literal in term.literals]

    def weights(criterion: Criterion) -> list[int]:
        """Returns what each flip adds to a criterion."""
        if costs is None or criterion is not Criterion.COST:
            return [1] * len(flips)
        return [costs.of(term.circuit.literal(flip)) for flip in flips]

    first, *later = (
        criterion for criterion in task.criteria.order if criterion is not Criterion.UNSHARED
    )
    charges = zip(flips, weights(first), strict=True)
    solver = StagedMaxSat(hard, term.circuit.size, task.options["solver"], charges)
    variables = count(term.circuit.size + 1)
    for criterion in later:
        solver.freeze()
        for flip, weight in zip(flips, weights(criterion), strict=True):
            copy = next(variables)  # A variable can be charged only once.
            solver.add([-flip, copy])
            solver.charge(copy, weight)
    return solver
