"""The prime implicates of a lower bound, found as counterexamples call for them."""

from functools import cached_property

import clingo

from contrastive_asp.facts import each_of, program, world_facts
from contrastive_asp.gates import Literals, conjuncts, negated, stronger_literals, support
from contrastive_asp.question import Question
from contrastive_asp.solving import ground, new_control, symbols
from contrastive_asp.worlds import Worlds


class Primes:
    def __init__(self, question: Question, lower: int) -> None:
        self._question, self._lower = question, lower
        circuit, background = question.circuit, question.background
        stated = frozenset(conjuncts(circuit, [lower]))
        is_term = stated.isdisjoint(negated(stated)) and all(abs(x) < circuit.true for x in stated)
        entailed = stated if is_term and background == circuit.true else self.worlds.common
        self.is_contradictory = entailed is None
        self.entailed = entailed or frozenset()
        self.units = self.entailed & question.usable
        self.open: Literals = frozenset()
        """The literals that can occur in a prime of several."""
        if question.task.max_width > 1 and not self.is_contradictory:
            atoms = set(support(circuit, [lower, background])) - set(map(abs, self.entailed))
            self.open = question.usable & (atoms | negated(atoms))
        self._wide: list[Literals] = []
        self._stronger: dict[int, int] = {}
        if question.strongest_clauses_suffice:
            self._stronger = stronger_literals(circuit, background, self.open)

    @cached_property
    def worlds(self) -> Worlds:
        return Worlds(self._question.circuit, self._question.background, self._lower)

    def excluding(self, world: Literals, *, every: bool = True) -> list[Literals]:
        """The primes that are false in a world: all, or at least one if there is any."""
        if self.is_contradictory:
            return [frozenset()]
        false = negated(world)
        primes = [frozenset([each]) for each in self.units & false]
        primes += filter(false.issuperset, self._wide)
        if not self.open.isdisjoint(false) and (every or not primes):
            primes += self._new_within(false, every)
        return primes

    def _new_within(self, false: Literals, every: bool) -> list[Literals]:
        control, chosen = self._program
        free = [(each, literal) for each, literal in chosen.items() if each in false]
        barred = [-literal for each, literal in chosen.items() if each not in false]
        found = []
        with control.solve(barred, yield_=True) as models:
            for model in models:
                members = frozenset(each for each, literal in free if model.is_true(literal))
                found.append(prime := members - {self._stronger.get(each) for each in members})
                if not every:
                    break
                model.context.add_clause([-chosen[each] for each in prime])
        with control.backend() as backend:  # A model's clauses last for one call only.
            for prime in found:
                backend.add_rule([], [chosen[each] for each in prime])
        self._wide += found
        return found

    @cached_property
    def _program(self) -> tuple[clingo.Control, dict[int, int]]:
        question = self._question
        facts = [
            *world_facts(question.circuit, question.background, [self._lower]),
            *each_of("usable", last=self.open),
            *(("stronger", *pair) for pair in self._stronger.items()),
            ("premise", self._lower),
        ]
        if question.task.max_width < len(question.task.atoms):
            facts.append(("max_width", question.task.max_width))
        control = new_control(["0", "--heuristic=Domain", "--enum-mode=record"])
        ground(control, program(["worlds", "primes"], facts))
        return control, {each.number: literal for literal, (each,) in symbols(control, "in", 1)}
