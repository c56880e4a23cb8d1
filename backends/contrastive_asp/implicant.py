"""The search for a `difference` of a partial instance from a list of clauses.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A `difference` asks what must change in the *instance*, the
given case, to get the foil. Flips of a, b and c are *chained* as θ = a, θ′ = ¬c and χ = (¬a ∨ b) ∧
(¬b ∨ c).

Idea. With no background, the first side must state the instance's literals. The second needs a
literal of each clause, and never an atom with its negation. That is one plain optimisation. Where
clauses may be wide, the flipped literals are chained, so only the other new ones stay unshared.

Bound. None before the optimum, which is exact because a consistent term entails a clause only if it
has one of its literals.
"""

from collections.abc import Iterator

from contrastive import TRUE, Circuit, Event, Kind, Objective, Optimal, Task, Unsolvable
from contrastive_asp.nearest import term_explanation
from contrastive_asp.question import Weights
from contrastive_asp.solving import Optimiser

_FEW_ATOMS = 64
"""Up to here the general search is quick."""


def search_if_applicable(task: Task) -> Iterator[Event] | None:
    """Returns the events of this search, or None if it does not apply to the task."""
    if not (
        task.problem.kind is Kind.DIFFERENCE
        and task.background == TRUE
        and not task.all_optima
        and (task.max_width == 1 or task.criteria.costs is None)
        and task.criteria.objective is not Objective.SIDES
        and task.sides[1].lower is None
        and len(task.atoms) > _FEW_ATOMS
        and not task.options["program"]
    ):
        return None
    circuit = Circuit(task.atoms)
    literals, files, others = circuit.conjuncts(task.sides[0].lower or TRUE)
    instance = set(literals)
    usable = set(map(circuit.number, task.vocabulary))
    if files or others or not instance <= usable or len(instance) >= len(task.atoms):
        return None
    clauses = circuit.as_clauses(task.sides[1].upper)
    has_gates = any(abs(wire) >= circuit.true for clause in clauses for wire in clause)
    return None if has_gates else _search(task, circuit, instance, clauses, usable)


def _search(
    task: Task, circuit: Circuit, instance: set[int], clauses: list[list[int]], usable: set[int]
) -> Iterator[Event]:
    """Yields the optimum, or that there is none.

    The second side must entail `clauses`, and may have only `usable` literals.
    """
    is_chained = task.max_width > 1
    optimiser = Optimiser(task, shrinks_cores=False)
    with optimiser.control.backend() as backend:
        # For each literal, the program atom that says whether the second side has it.
        has = {literal: backend.add_atom() for literal in usable}
        backend.add_rule(list(has.values()), choice=True)
        for clause in clauses:
            if not any(-literal in clause for literal in clause):
                backend.add_rule([], [-has[literal] for literal in clause if literal in has])
        for literal in has:
            if literal > 0 and -literal in has:
                backend.add_rule([], [has[literal], has[-literal]])
        if is_chained:  # A flip joins the chain in χ. Any other new literal stays unshared.
            new_weights = {
                literal: [1, 0 if -literal in instance else 2] for literal in has.keys() - instance
            }
        else:
            scaled = Weights(task.problem).scaled
            new_weights = {
                literal: scaled(task.criteria.of_clause("theta_prime", (circuit.literal(literal),)))
                for literal in has.keys() - instance
            }
        unshared, shared = task.criteria.of_totals(1, 0), task.criteria.of_totals(1, 1)
        for level in range(len(task.criteria.order)):
            charges = [(has[literal], weights[level]) for literal, weights in new_weights.items()]
            charges += [(-has[literal], unshared[level] - shared[level]) for literal in instance]
            backend.add_minimize(-level, charges)
    best = yield from optimiser.best({atom: literal for literal, atom in has.items()}, 0)
    if best is None:
        yield Unsolvable()
    else:
        yield Optimal(term_explanation(circuit, instance, set(best), is_chained))
