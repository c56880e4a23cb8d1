"""The general search: counterexamples bring in the candidate clauses.

Idea. An optimum has only prime implicates of the lower bounds, since any other clause could be
shortened: costs come before the size only where every clause is one literal. A would-be side adds
literals, and pairs of a prime and a literal. A counterexample to the cheapest choice gives a row:
all candidates that exclude it. Taking one from each new row leads to a valid answer.

Bound. The cheapest choice that meets the rows that are known. The first criterion is settled
before the others are looked at.

It is sound because every optimum meets every row, even without its clauses that are in none.
"""

from collections.abc import Iterator
from functools import cached_property

from contrastive import Event, Explanation, Found, LowerBound, Objective, Optimal, Unsolvable
from contrastive_asp.cover import Choice, Cover, Sides, parts_of
from contrastive_asp.facts import PARTS
from contrastive_asp.gates import Literals, Reasons, negated
from contrastive_asp.primes import Primes
from contrastive_asp.question import Question
from contrastive_asp.worlds import Worlds


class Search:
    def __init__(self, question: Question) -> None:
        self.question, self.task, self.circuit = question, question.task, question.circuit
        self.primes = [Primes(question, lower) for lower in question.lowers]
        self.outside = [Worlds(self.circuit, question.background, -x) for x in question.uppers]
        self.cover = Cover(question)
        for part, primes in zip(PARTS, self.primes, strict=False):
            if primes.is_contradictory:  # It is free, so it may be in an optimum and in no row.
                self.cover.offer(part, [frozenset()])
        self.best: Sides | None = None

    def run(self) -> Iterator[Event]:
        question, cover = self.question, self.cover
        if (first := self._first_choice()) and self._complete(first, learn=False):
            self.best = first.sides
        question.write(self._draft, draft=True)
        if self.best:
            yield Found(self._explanation(self.best))
        yield from self._optimise(depth=1)
        # Under `sides` a clause of χ counts twice, so a pair would add to the total.
        pairs_are_free = self.task.criteria.objective is Objective.SIZE and self.task.max_width > 1
        if self.best and question.would_be and pairs_are_free:
            cover.allow_pairs(self.primes[0].entailed)
        if self.best:
            yield from self._optimise(depth=len(self.task.criteria.order))
        question.write(cover.whole_program)
        if self.best is None:
            yield Unsolvable()
            return
        yield Optimal(optimum := self._explanation(self.best))
        if question.lists_optima:
            cover.differ_from(self.best)
            while choice := cover.as_cheap_as(optimum):
                found = self._explanation(choice.sides)
                if self._complete(choice) and self._explanation(choice.sides) == found:
                    yield Optimal(found)
                    cover.differ_from(choice.sides)

    def _optimise(self, depth: int) -> Iterator[Event]:
        """Improve the answer until it is the best by the first `depth` criteria."""
        while choice := (yield from self.cover.cheapest(depth)):
            floor = self._rank(choice.sides)[:depth]
            yield LowerBound(floor[0])
            if self.best and self._rank(self.best)[:depth] <= floor:
                return
            if self._complete(choice) and (
                self.best is None or self._rank(choice.sides) < self._rank(self.best)
            ):
                self.best = choice.sides
                yield Found(self._explanation(self.best))
                if self._rank(self.best)[:depth] <= floor:
                    return

    def _first_choice(self) -> Choice | None:
        """All that is known of each side in single literals."""
        question = self.question
        terms = [primes.units for primes in self.primes]
        case: Literals | None = frozenset()
        if question.would_be:
            cases = Worlds(self.circuit, question.background, *question.would_be)
            case = cases.find(near=self.primes[0].entailed)
        if case is None:
            return None
        first, second, *_ = *terms, case & question.usable
        return Choice((set(_units(first)), set(_units(second))), case)

    def _complete(self, choice: Choice, *, learn: bool = True) -> bool:
        """Add clauses to the choice until it is valid, and say whether that could be done."""
        is_valid = True
        for side in range(len(self.outside)):
            clauses, others = choice.sides[side], choice.sides[1 - side]
            while (world := self._counterexample(side, choice)) is not None:
                options = self._learn(side, world) if learn else self._few_options(side, world)
                if side == len(self.primes):
                    options = [each for each in options if not each.isdisjoint(choice.case)]
                if not options:
                    is_valid = False
                    break
                clauses.add(min(options, key=lambda each: (each not in others, len(each))))
        return is_valid

    def _counterexample(self, side: int, choice: Choice) -> Literals | None:
        """One that is close to a model of the side, since few clauses exclude such a world."""
        outside, clauses = self.outside[side], choice.sides[side]
        if side == len(self.primes):
            return outside.find(clauses, near=choice.case)
        primes = self.primes[side]
        world = outside.find(clauses, near=primes.entailed)
        if world is None or not primes.open:
            return world
        return outside.find(clauses, near=primes.worlds.find(near=world) or ())

    def _few_options(self, side: int, world: Literals) -> list[Literals]:
        return self.primes[side].excluding(world, every=False) if side < len(self.primes) else []

    def _learn(self, side: int, world: Literals) -> list[Literals]:
        """Tell the cover of a counterexample, and give the candidates that exclude it."""
        cover = self.cover
        if side == len(self.primes):
            instance = self.primes[0]
            atoms = instance.open | negated(instance.open)
            reason = self._reasons.within(world, kept=world & atoms)
            own, shared = _units(negated(reason) & self.question.usable), instance.excluding(reason)
        else:
            own = self.primes[side].excluding(world)
            shared = own if self.question.would_be else self._shared_excluding(world)
        cover.offer(PARTS[side], own)
        cover.offer("chi", shared)
        if self.question.would_be:
            cover.offer("theta", shared)
        cover.require(side, options := own + shared)
        if cover.has_pairs:
            cover.exclude(side, world)
        return options

    def _shared_excluding(self, world: Literals) -> list[Literals]:
        if len(self.primes) == 1:
            return []
        return list(filter(None, self._shared_primes.excluding(world)))

    @cached_property
    def _shared_primes(self) -> Primes:
        return Primes(self.question, self.circuit.any_of(self.question.lowers))

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.circuit, -self.question.uppers[1], self.question.background)

    def _draft(self) -> str:
        """A program for the first answer, in case the search is stopped."""
        cover = Cover(self.question)
        for part, clauses in zip(PARTS, parts_of(self.best or (set(), set())), strict=True):
            cover.offer(part, clauses)
        notice = (
            "% The search did not finish. Only its first answer's clauses are here, if any.\n\n"
        )
        return notice + cover.whole_program()

    def _explanation(self, sides: Sides) -> Explanation:
        return self.circuit.explanation(*parts_of(sides))

    def _rank(self, sides: Sides) -> tuple[int, ...]:
        return self.task.criteria.of(self._explanation(sides))


def _units(literals: Literals) -> list[Literals]:
    return [frozenset([each]) for each in literals]
