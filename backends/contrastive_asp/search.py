"""Finds a smallest explanation by a set cover that grows with each counterexample.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. A
*counterexample* is a model of a side outside its upper bound. The *criteria* are what is minimised,
in order, such as the number of literals. `Question` holds all this for one task.

Idea. An optimum has only prime implicates ("primes") of the lower bounds, since any other clause
could be shortened. That holds with costs too, since they outrank the size only where every clause
is one literal. A second side with no lower bound needs just one model, the *counterfactual*. For
that side, single literals are candidates too, and so are *pairs*: a prime and a literal joined into
one clause of χ. A counterexample to the cheapest choice of candidates gives a *row* of the set
cover (`cover.py`): all candidates that exclude it. Taking one from each new row leads to a valid
answer.

Bound. No answer is better than the cheapest choice that meets the rows that are known. The first
criterion is settled before the others are looked at.

It is sound because an optimum excludes every counterexample, and so has a candidate from every row.
That stays true without its clauses that are not candidates yet.
"""

from collections.abc import Iterator
from functools import cached_property

from contrastive import Event, Explanation, Found, LowerBound, Objective, Optimal, Unsolvable
from contrastive_asp.assignments import AssignmentFinder
from contrastive_asp.cover import Choice, Cover, Sides, parts_of
from contrastive_asp.gates import Justifier, Literals, negated
from contrastive_asp.primes import Primes
from contrastive_asp.question import Question
from contrastive_asp.solving import PARTS


class Search:
    """The search for one question's optimal explanations, which `run` carries out."""

    def __init__(self, question: Question) -> None:
        self.question, self.task, self.circuit = question, question.task, question.circuit
        self.primes = [Primes(question, lower) for lower in question.lowers]
        """The primes of each side that has a lower bound. Side `len(primes)` has none."""
        self.counterexamples = [
            AssignmentFinder(self.circuit, question.background, -upper) for upper in question.uppers
        ]
        """For each side, the finder of assignments outside its upper bound."""
        self.cover = Cover(question)
        """The candidates and the rows that are known so far."""
        for part, primes in zip(PARTS, self.primes, strict=False):
            if primes.is_contradictory:
                # The empty clause has size 0, so it may be in an optimum and yet in no row.
                self.cover.offer(part, [frozenset()])
        self.best: Sides | None = None
        """The clauses of the best valid answer so far."""

    def run(self) -> Iterator[Event]:
        """Yields answers and bounds, then the optimum, or all optima if they are asked for."""
        first = self._first_choice()
        if first and self._make_valid(first, learn=False):
            self.best = first.sides
        self.question.write(self._draft, draft=True)
        if self.best:
            yield Found(self._explanation(self.best))
        yield from self._optimise(depth=1)
        # Under the objective `sides` a clause of χ counts twice, so a pair would add to the total.
        pairs_are_free = self.task.criteria.objective is Objective.SIZE and self.task.max_width > 1
        if self.best and self.question.counterfactual and pairs_are_free:
            self.cover.allow_pairs(self.primes[0].entailed)
        if self.best:
            yield from self._optimise(depth=len(self.task.criteria.order))
        self.question.write(self.cover.whole_program)
        if self.best is None:
            yield Unsolvable()
            return
        optimum = self._explanation(self.best)
        yield Optimal(optimum)
        if self.question.lists_optima:
            self.cover.differ_from(self.best)
            while choice := self.cover.as_cheap_as(optimum):
                explanation = self._explanation(choice.sides)
                # The choice is an optimum only if it was valid with no clause added.
                if self._make_valid(choice) and self._explanation(choice.sides) == explanation:
                    yield Optimal(explanation)
                    self.cover.differ_from(choice.sides)

    def _optimise(self, depth: int) -> Iterator[Event]:
        """Improves the answer until it is the best by the first `depth` criteria."""
        while choice := (yield from self.cover.cheapest(depth)):
            bound = self._rank(choice.sides)[:depth]
            yield LowerBound(bound[0])
            if self.best and self._rank(self.best)[:depth] <= bound:
                return
            if self._make_valid(choice) and (
                self.best is None or self._rank(choice.sides) < self._rank(self.best)
            ):
                self.best = choice.sides
                yield Found(self._explanation(self.best))
                if self._rank(self.best)[:depth] <= bound:
                    return

    def _first_choice(self) -> Choice | None:
        """Returns the literals that each side is known to allow, or None if there is no answer."""
        terms = [primes.units for primes in self.primes]
        counterfactual: Literals | None = frozenset()
        if self.question.counterfactual:
            finder = AssignmentFinder(
                self.circuit, self.question.background, *self.question.counterfactual
            )
            counterfactual = finder.find(near=self.primes[0].entailed)
        if counterfactual is None:
            return None
        second = terms[1] if len(terms) == 2 else counterfactual & self.question.usable
        return Choice((set(_unit_clauses(terms[0])), set(_unit_clauses(second))), counterfactual)

    def _make_valid(self, choice: Choice, *, learn: bool = True) -> bool:
        """Adds clauses to the choice until it is valid, and returns whether that could be done.

        With `learn`, each counterexample also becomes a row of the cover.
        """
        is_valid = True
        for side in range(len(self.counterexamples)):
            clauses, other_side = choice.sides[side], choice.sides[1 - side]
            while (assignment := self._counterexample(side, choice)) is not None:
                options = (
                    self._learn(side, assignment) if learn else self._few_options(side, assignment)
                )
                if side == len(self.primes):  # This side must stay true of the counterfactual.
                    options = [
                        clause for clause in options if not clause.isdisjoint(choice.counterfactual)
                    ]
                if not options:
                    is_valid = False
                    break
                clauses.add(
                    min(options, key=lambda clause: (clause not in other_side, len(clause)))
                )
        return is_valid

    def _counterexample(self, side: int, choice: Choice) -> Literals | None:
        """Returns a model of the side's clauses outside its upper bound, or None.

        It is close to a model of the side's lower bound, since few clauses exclude such a one.
        """
        outside = self.counterexamples[side]
        if side == len(self.primes):
            return outside.find(choice.sides[side], near=choice.counterfactual)
        primes = self.primes[side]
        assignment = outside.find(choice.sides[side], near=primes.entailed)
        if assignment is None or not primes.wide_literals:
            return assignment
        return outside.find(choice.sides[side], near=primes.models.find(near=assignment) or ())

    def _few_options(self, side: int, assignment: Literals) -> list[Literals]:
        """Returns some primes of the side that exclude an assignment, without listing all."""
        if side == len(self.primes):  # The side has no lower bound.
            return []
        return self.primes[side].excluding(assignment, every=False)

    def _learn(self, side: int, assignment: Literals) -> list[Literals]:
        """Adds a counterexample's row to the cover, and returns the candidates that exclude it."""
        if side == len(self.primes):
            instance = self.primes[0]
            atoms = instance.wide_literals | negated(instance.wide_literals)
            reason = self._justifier.within(assignment, kept=assignment & atoms)
            unshared = _unit_clauses(negated(reason) & self.question.usable)
            shared = instance.excluding(reason)
        else:
            unshared = self.primes[side].excluding(assignment)
            shared = (
                unshared if self.question.counterfactual else self._shared_excluding(assignment)
            )
        self.cover.offer(PARTS[side], unshared)
        self.cover.offer("chi", shared)
        if self.question.counterfactual:
            self.cover.offer("theta", shared)
        self.cover.require(side, unshared + shared)
        if self.cover.has_pairs:
            self.cover.exclude(side, assignment)
        return unshared + shared

    def _shared_excluding(self, assignment: Literals) -> list[Literals]:
        """Returns the candidates for χ that exclude an assignment.

        There are none if the question has only one side, as a `separator` does.
        """
        if len(self.primes) == 1:
            return []
        return list(filter(None, self._shared_primes.excluding(assignment)))

    @cached_property
    def _shared_primes(self) -> Primes:
        """The primes that both lower bounds entail."""
        return Primes(self.question, self.circuit.any_of(self.question.lowers))

    @cached_property
    def _justifier(self) -> Justifier:
        """Shrinks the counterexamples of a second side that has no lower bound."""
        return Justifier(self.circuit, -self.question.uppers[1], self.question.background)

    def _draft(self) -> str:
        """Returns a program for the first answer, to be written in case the search is stopped."""
        cover = Cover(self.question)
        for part, clauses in zip(PARTS, parts_of(self.best or (set(), set())), strict=True):
            cover.offer(part, clauses)
        return (
            "% The search did not finish. Only its first answer's clauses are here, if any.\n\n"
            + cover.whole_program()
        )

    def _explanation(self, sides: Sides) -> Explanation:
        return self.circuit.explanation(*parts_of(sides))

    def _rank(self, sides: Sides) -> tuple[int, ...]:
        """Returns the values of the task's criteria for these sides. Less is better."""
        return self.task.criteria.of(self._explanation(sides))


def _unit_clauses(literals: Literals) -> list[Literals]:
    return [frozenset([literal]) for literal in literals]
