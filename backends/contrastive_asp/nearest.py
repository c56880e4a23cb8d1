"""The search for a `difference` from a complete instance, with no background.

Idea. The first side must state the whole instance. So the second may as well share each literal
that it does not change, and the best answer is the cheapest change: one plain optimisation. Where
clauses may be wide, chaining the changes leaves one literal each to θ and θ′, which is the least.

Bound. The one that clingo draws from unsatisfiable cores.
"""

from collections.abc import Iterator
from itertools import pairwise

from contrastive import Event, Explanation, Found, Kind, Objective, Optimal, Unsolvable
from contrastive_asp.facts import Fact, each_of, name_facts, program, world_facts
from contrastive_asp.gates import conjuncts
from contrastive_asp.question import Question
from contrastive_asp.solving import Case, Optimiser, ground, symbols


class Nearest:
    def __init__(self, question: Question) -> None:
        self.question, self.task, self.circuit = question, question.task, question.circuit
        self.instance = frozenset(conjuncts(self.circuit, question.lowers))
        self.is_chained = self.task.max_width > 1

    def applies(self) -> bool:
        question, criteria = self.question, self.task.criteria
        return (
            self.task.problem.kind is Kind.DIFFERENCE
            and bool(question.would_be)
            and question.background == self.circuit.true
            and criteria.objective is not Objective.SIDES  # There, sharing is not free.
            and self.instance <= question.usable
            and len(self.instance) == len(self.task.atoms)
            and not (self.is_chained and (self.task.all_optima or criteria.costs is not None))
        )

    def run(self) -> Iterator[Event]:
        question, facts = self.question, list(self._facts())
        question.write(lambda: self._whole_program(facts))
        optimiser = Optimiser(self.task)
        Case(optimiser.control, self.circuit, question.would_be)
        ground(optimiser.control, program(["nearest", "criteria"], facts))
        changes = {x: old.number for x, (old,) in symbols(optimiser.control, "changed", 1)}
        if (first := next(optimiser.models(changes), None)) is None:
            yield Unsolvable()
            return
        yield Found(self._explanation(first))
        best = yield from optimiser.best(changes, question.weights.steps[0])
        assert best is not None
        yield Optimal(optimum := self._explanation(best))
        if self.task.all_optima:
            bound = question.weights.scaled(self.task.criteria.of(optimum))
            yield from (Optimal(self._explanation(x)) for x in optimiser.models(changes, bound))

    def _facts(self) -> Iterator[Fact]:
        weights, criteria = self.question.weights, self.task.criteria
        yield from each_of("criterion", last=weights.levels)
        yield from each_of("instance", last=self.instance)
        usable = self.question.usable
        yield from each_of("frozen", last=(x for x in self.instance if -x not in usable))
        # A change turns one shared literal into two, which only a chain shares again.
        shared = 1 if self.is_chained else -1
        count = len(self.instance)
        base = criteria.of_totals(count, count - 2 if self.is_chained else count)
        yield from (("base", *pair) for pair in weights.by_level(base))
        costs = criteria.costs
        by_cost: dict[int, list[int]] = {}
        for old in self.instance:
            cost = (
                costs.of(self.circuit.literal(-old)) if costs is not None and -old in usable else 0
            )
            by_cost.setdefault(cost, []).append(old)
        for cost, literals in by_cost.items():
            for level, weight in weights.by_level(criteria.of_totals(1, shared, cost)):
                yield from each_of("weight", level, weight, last=literals)

    def _whole_program(self, facts: list[Fact]) -> str:
        world = world_facts(self.circuit, self.circuit.all_of(self.question.would_be))
        chained: list[Fact] = [("chained",)] if self.is_chained else []
        encodings = ["worlds", "nearest", "criteria", "changes", "names"]
        return program(encodings, [*world, *facts, *chained, *name_facts(self.circuit)])

    def _explanation(self, changed: list[int]) -> Explanation:
        chi = [[each] for each in self.instance.difference(changed)]
        old = new = sorted(changed, key=abs)
        if self.is_chained:
            chi += ([-first, second] for first, second in pairwise(old))
            old, new = old[:1], old[-1:]
        return self.circuit.explanation([[x] for x in old], [[-x] for x in new], chi)
