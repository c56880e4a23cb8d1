"""The search for a `difference` from a complete instance, with no background.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A `difference` asks what must change in the *instance*, the
given case, to get the foil. Flips of a, b and c are *chained* as θ = a, θ′ = ¬c and χ = (¬a ∨ b) ∧
(¬b ∨ c).

Idea. The first side must state the complete instance. So the second may as well share each literal
that it does not change, and the best answer is the cheapest change: one plain optimisation. Where
clauses may be wide, chaining the changes leaves one literal each to θ and θ′, which is the least.

Bound. The one that clingo draws from unsatisfiable cores. It is sound because the weights in
nearest.lp add up to the criteria of the answer.
"""

from collections.abc import Iterator, Set
from itertools import pairwise

from contrastive import Circuit, Event, Explanation, Found, Kind, Objective, Optimal, Unsolvable
from contrastive_asp.gates import negated
from contrastive_asp.question import Question
from contrastive_asp.solving import (
    Fact,
    GroundCircuit,
    Optimiser,
    circuit_facts,
    ground,
    name_facts,
    pooled_fact,
    program,
    symbols,
)


class NearestSearch:
    """Finds the nearest counterfactual: the cheapest change that meets the second upper bound."""

    def __init__(self, question: Question) -> None:
        self.question, self.task, self.circuit = question, question.task, question.circuit
        self.instance = frozenset(self.circuit.split(question.lowers))
        self.is_chained = self.task.max_width > 1
        """Whether χ may link the changes by implications. See `term_explanation`."""

    def applies(self) -> bool:
        """Returns whether this search can solve the question."""
        return (
            self.task.problem.kind is Kind.DIFFERENCE
            and bool(self.question.counterfactual)
            and self.question.background == self.circuit.true
            and self.task.criteria.objective is not Objective.SIDES  # There, sharing is not free.
            and self.instance <= self.question.usable
            and len(self.instance) == len(self.task.atoms)
            and not (self.is_chained and self.task.all_optima)
            and not (self.is_chained and self.task.criteria.costs is not None)
        )

    def run(self) -> Iterator[Event]:
        """Yields a first answer and bounds, then the optimum, or all optima if asked for."""
        facts = list(self._facts())
        self.question.write(lambda: self._whole_program(facts))
        optimiser = Optimiser(self.task)
        GroundCircuit(optimiser.control, self.circuit, self.question.counterfactual)
        ground(optimiser.control, program(["nearest", "criteria"], facts))
        changes = {
            atom: literal.number for atom, (literal,) in symbols(optimiser.control, "changed", 1)
        }
        if (first := next(optimiser.models(changes), None)) is None:
            yield Unsolvable()
            return
        yield Found(self._explanation(first))
        best = yield from optimiser.best(changes, self.question.weights.steps[0])
        assert best is not None
        optimum = self._explanation(best)
        yield Optimal(optimum)
        if self.task.all_optima:
            bound = self.question.weights.scaled(self.task.criteria.of(optimum))
            yield from (
                Optimal(self._explanation(changed)) for changed in optimiser.models(changes, bound)
            )

    def _facts(self) -> Iterator[Fact]:
        """Yields the input of nearest.lp."""
        yield from pooled_fact("criterion", last=self.question.weights.levels)
        yield from pooled_fact("instance", last=self.instance)
        yield from pooled_fact(
            "frozen",
            last=(literal for literal in self.instance if -literal not in self.question.usable),
        )
        # A change turns one shared literal into two, which only a chain shares again.
        shared_gain = 1 if self.is_chained else -1
        count = len(self.instance)
        base = self.task.criteria.of_totals(count, count - 2 if self.is_chained else count)
        yield from (("base", *pair) for pair in self.question.weights.by_level(base))
        by_cost: dict[int, list[int]] = {}
        for literal in self.instance:
            cost = 0
            if self.task.criteria.costs is not None and -literal in self.question.usable:
                cost = self.task.criteria.costs.of(self.circuit.literal(-literal))
            by_cost.setdefault(cost, []).append(literal)
        for cost, literals in by_cost.items():
            for level, weight in self.question.weights.by_level(
                self.task.criteria.of_totals(1, shared_gain, cost)
            ):
                yield from pooled_fact("weight", level, weight, last=literals)

    def _whole_program(self, facts: list[Fact]) -> str:
        """Returns the program for the option `program`, which plain clingo can run."""
        gates = circuit_facts(self.circuit, self.circuit.all_of(self.question.counterfactual))
        chained: list[Fact] = [("chained",)] if self.is_chained else []
        encodings = ["assignments", "nearest", "criteria", "changes", "names"]
        return program(encodings, [*gates, *facts, *chained, *name_facts(self.circuit)])

    def _explanation(self, changed: list[int]) -> Explanation:
        """Returns the explanation in which these literals of the instance are flipped."""
        counterfactual = self.instance.difference(changed) | negated(changed)
        return term_explanation(self.circuit, self.instance, counterfactual, self.is_chained)


def term_explanation(
    circuit: Circuit, first: Set[int], second: Set[int], is_chained: bool
) -> Explanation:
    """Returns the explanation whose two sides are equivalent to these sets of literals.

    If `is_chained`, χ links the literals that flip by implications, so that of those θ has only
    the first and θ′ only the last.
    """
    chain = sorted(first & negated(second), key=abs) if is_chained else []
    theta = first - second - set(chain[1:])
    theta_prime = second - first - negated(chain[:-1])
    links = ((-earlier, later) for earlier, later in pairwise(chain))
    # `zip` of one set makes a unit clause of each literal.
    return circuit.explanation(zip(theta), zip(theta_prime), [*zip(first & second), *links])
