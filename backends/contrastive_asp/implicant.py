"""The search for a `difference` of some choices from a list of clauses.

Idea. With no background, the first side must state the choices. The second needs a literal of each
clause, and never an atom with its negation. That is one plain optimisation. Where clauses may be
wide, the choices that are reversed are chained, so only the other new literals stay unshared.

Bound. None is reported before the optimum.
"""

from collections.abc import Iterator
from itertools import pairwise

from contrastive import TRUE, Circuit, Event, Kind, Objective, Optimal, Task, Unsolvable
from contrastive_asp.solving import Optimiser
from contrastive_asp.weights import Weights

_FEW_ATOMS = 64
"""Up to here the general search is quick."""


class Implicant:
    def __init__(self, task: Task) -> None:
        self.task, self.circuit = task, Circuit(task.atoms)

    def applies(self) -> bool:
        task, circuit = self.task, self.circuit
        if not (
            task.problem.kind is Kind.DIFFERENCE
            and (task.background, task.all_optima) == (TRUE, False)
            and (task.max_width == 1 or task.criteria.costs is None)
            and task.criteria.objective is not Objective.SIDES
            and task.sides[1].lower is None
            and len(task.atoms) > _FEW_ATOMS
            and not task.options["program"]
        ):
            return False
        self.choices, files, others = circuit.conjuncts(task.sides[0].lower or TRUE)
        self.clauses = circuit.as_clauses(task.sides[1].upper)
        self.usable = set(map(circuit.number, task.vocabulary))
        is_term = not (files or others) and self.usable.issuperset(self.choices)
        is_partial = len(set(self.choices)) < len(task.atoms)
        return (
            is_term
            and is_partial
            and all(abs(x) < circuit.true for each in self.clauses for x in each)
        )

    def run(self) -> Iterator[Event]:
        scaled = Weights(self.task.problem).scaled
        optimiser, criteria, choices = (
            Optimiser(self.task, False),
            self.task.criteria,
            set(self.choices),
        )
        with optimiser.control.backend() as backend:
            has = {literal: backend.add_atom() for literal in self.usable}
            backend.add_rule(list(has.values()), choice=True)
            for clause in (each for each in self.clauses if not any(-x in each for x in each)):
                backend.add_rule([], [-has[each] for each in clause if each in has])
            for literal in (each for each in has if each > 0 and -each in has):
                backend.add_rule([], [has[literal], has[-literal]])
            new = {
                x: scaled(criteria.of_clause("theta_prime", (self.circuit.literal(x),)))
                for x in has.keys() - choices
            }
            if self.task.max_width > 1:
                new = {x: [1, 0 if -x in choices else 2] for x in new}
            apart, shared = criteria.of_totals(1, 0), criteria.of_totals(1, 1)
            for level in range(len(criteria.order)):
                weights = [(has[x], own[level]) for x, own in new.items()]
                weights += [(-has[x], apart[level] - shared[level]) for x in choices]
                backend.add_minimize(-level, weights)
        search = optimiser.best({own: literal for literal, own in has.items()}, 0)
        if (best := (yield from search)) is None:
            yield Unsolvable()
        else:
            kept = set(best)
            chain = sorted(x for x in choices if -x in kept and self.task.max_width > 1)
            theta = choices - kept - set(chain[1:])
            theta_prime = kept - choices - {-each for each in chain[:-1]}
            chi = [*zip(kept & choices), *((-a, b) for a, b in pairwise(chain))]
            yield Optimal(self.circuit.explanation(zip(theta), zip(theta_prime), chi))
