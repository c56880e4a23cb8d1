"""The prime implicates ("primes") of a lower bound, found as counterexamples call for them.

A *lower bound* is a formula that must entail one side of the explanation, so it entails each of
that side's clauses. A prime of one literal is in its backbone. Wider ones come from primes.lp.

The *background* is a formula that holds in every case. The *vocabulary* has the literals that an
explanation may use. A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is
negated.
"""

from functools import cached_property

import clingo

from contrastive_asp.assignments import AssignmentFinder
from contrastive_asp.gates import Literals, negated, stronger_literals
from contrastive_asp.question import Question
from contrastive_asp.solving import (
    circuit_facts,
    ground,
    pooled_fact,
    program,
    quiet_control,
    symbols,
)


class Primes:
    """The primes of the formula on the wire `lower`, within the vocabulary and the width limit."""

    def __init__(self, question: Question, lower: int) -> None:
        self._question, self._lower = question, lower
        circuit, background = question.circuit, question.background
        stated = frozenset(circuit.split([lower]))
        is_term = stated.isdisjoint(negated(stated)) and all(
            abs(wire) < circuit.true for wire in stated
        )
        entailed = stated if is_term and background == circuit.true else self.models.backbone
        self.is_contradictory = entailed is None
        """Whether the lower bound has no model."""
        self.entailed = entailed or frozenset()
        """The backbone: the literals that the lower bound entails."""
        self.units = self.entailed & question.usable
        """The literals that are primes by themselves."""
        self.wide_literals: Literals = frozenset()
        """The literals that can occur in a prime of several."""
        if question.task.max_width > 1 and not self.is_contradictory:
            atoms = circuit.support([lower, background]) - set(map(abs, self.entailed))
            self.wide_literals = question.usable & (atoms | negated(atoms))
        self._wide_primes: list[Literals] = []
        self._stronger: dict[int, int] = {}
        """For some literals, another that implies it under the background."""
        if question.strongest_clauses_suffice:
            self._stronger = stronger_literals(circuit, background, self.wide_literals)

    @cached_property
    def models(self) -> AssignmentFinder:
        """The finder of the lower bound's models."""
        return AssignmentFinder(self._question.circuit, self._question.background, self._lower)

    def excluding(self, assignment: Literals, *, every: bool = True) -> list[Literals]:
        """Returns the primes that are false in an assignment.

        Without `every`, only some are returned, but at least one if there is any.
        """
        if self.is_contradictory:
            return [frozenset()]
        false = negated(assignment)
        primes = [frozenset([literal]) for literal in self.units & false]
        primes += filter(false.issuperset, self._wide_primes)
        if not self.wide_literals.isdisjoint(false) and (every or not primes):
            primes += self._new_within(false, every)
        return primes

    def _new_within(self, false: Literals, every: bool) -> list[Literals]:
        """Returns unseen primes whose literals are all in `false`: `every` one, or just one."""
        control, atoms = self._program
        free = [(member, atom) for member, atom in atoms.items() if member in false]
        barred = [-atom for member, atom in atoms.items() if member not in false]
        primes = []
        with control.solve(barred, yield_=True) as models:
            for model in models:
                members = frozenset(member for member, atom in free if model.is_true(atom))
                prime = members - {self._stronger.get(member) for member in members}
                primes.append(prime)
                if not every:
                    break
                model.context.add_clause([-atoms[member] for member in prime])
        with control.backend() as backend:  # A model's clauses last for one call only.
            for prime in primes:
                backend.add_rule([], [atoms[member] for member in prime])
        self._wide_primes += primes
        return primes

    @cached_property
    def _program(self) -> tuple[clingo.Control, dict[int, int]]:
        """The grounded primes.lp, and the program atom that puts each literal into the clause."""
        question = self._question
        facts = [
            *circuit_facts(question.circuit, question.background, [self._lower]),
            *pooled_fact("usable", last=self.wide_literals),
            *(("stronger", *pair) for pair in self._stronger.items()),
            ("premise", self._lower),
        ]
        if question.task.max_width < len(question.task.atoms):
            facts.append(("max_width", question.task.max_width))
        control = quiet_control(["0", "--heuristic=Domain", "--enum-mode=record"])
        ground(control, program(["assignments", "primes"], facts))
        return control, {member.number: atom for atom, (member,) in symbols(control, "in", 1)}
