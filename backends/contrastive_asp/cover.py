"""The facts of cover.lp, which grow with each counterexample, and its answers."""

from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

from contrastive import Explanation, LowerBound
from contrastive_asp.facts import PARTS, Fact, each_of, name_facts, program, world_facts
from contrastive_asp.gates import Literals
from contrastive_asp.question import Question
from contrastive_asp.solving import Optimiser, Readings, ground, symbols

Sides = tuple[set[Literals], set[Literals]]
"""The clauses of θ ∧ χ and of θ′ ∧ χ."""


class Choice(NamedTuple):
    sides: Sides
    case: Literals
    """The would-be case, or nothing if none is asked for."""


def parts_of(sides: Sides) -> tuple[set[Literals], ...]:
    chi = set(filter(None, sides[0] & sides[1]))
    return sides[0] - chi, sides[1] - chi, chi


class Cover:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._numbers: dict[Literals, int] = {}
        self._candidates: dict[str, set[Literals]] = {part: set() for part in PARTS}
        self._facts: list[Fact] = [*each_of("criterion", last=question.weights.levels)]
        self._facts += each_of("would_be", last=question.would_be)
        self._rows: set[tuple[int, frozenset[int]]] = set()
        self._leaks = self._earlier = 0
        self.has_pairs = False

    def offer(self, part: str, clauses: Iterable[Literals]) -> None:
        question = self._question
        for clause in clauses:
            if clause in self._candidates[part]:
                continue
            self._candidates[part].add(clause)
            if clause not in self._numbers:
                self._numbers[clause] = len(self._numbers) + 1
                self._facts += each_of("member", self._numbers[clause], last=clause)
            number = self._numbers[clause]
            self._facts.append(("candidate", part, number))
            key = question.task.criteria.of_clause(part, (*map(question.circuit.literal, clause),))
            for level, weight in question.weights.by_level(key):
                self._facts.append(("weight", level, part, number, weight))

    def require(self, side: int, clauses: Iterable[Literals]) -> None:
        """The side needs one of these candidates."""
        options = frozenset(self._numbers[clause] for clause in clauses)
        if (side, options) not in self._rows:
            self._rows.add((side, options))
            self._facts.append(("row", len(self._rows), side + 1))
            self._facts += each_of("option", len(self._rows), last=options)

    def allow_pairs(self, entailed: Literals) -> None:
        """Call this once the least size is proved. Then all halves of an optimum are known."""
        width, numbers = self._question.task.max_width, self._numbers
        joinable = (numbers[each] for each in self._candidates["theta"] if len(each) < width)
        novel = (numbers[each] for each in self._candidates["theta_prime"] if not each <= entailed)
        self._facts += (*each_of("joinable", last=joinable), *each_of("novel", last=novel))
        self.has_pairs = True

    def exclude(self, side: int, world: Literals) -> None:
        """The side, with its pairs joined, must be false in this world."""
        self._leaks += 1
        self._facts.append(("leak", self._leaks, side + 1))
        false = (number for clause, number in self._numbers.items() if clause.isdisjoint(world))
        self._facts += each_of("false", self._leaks, last=false)

    def differ_from(self, sides: Sides) -> None:
        self._earlier += 1
        self._facts.append(("earlier", self._earlier))
        for side, clauses in enumerate(sides, start=1):
            for index, clause in enumerate(clauses):
                self._facts.append(("had", self._earlier, side, index))
                self._facts += each_of("had", self._earlier, side, index, last=clause)

    def cheapest(self) -> Generator[LowerBound, None, Choice | None]:
        optimiser, readings = self._grounded()
        found = yield from optimiser.best(readings, self._question.weights.steps[0])
        return None if found is None else _choice(found)

    def as_cheap_as(self, optimum: Explanation) -> Choice | None:
        optimiser, readings = self._grounded()
        bound = self._question.weights.scaled(self._question.task.criteria.of(optimum))
        return next(map(_choice, optimiser.models(readings, bound)), None)

    def whole_program(self) -> str:
        """With saturation in place of the counterexamples that are not known."""
        question = self._question
        wires = [*question.would_be, *question.uppers]
        facts: list[Fact] = [
            *world_facts(question.circuit, question.background, wires),
            *(("upper", *pair) for pair in enumerate(question.uppers, start=1)),
            *self._facts,
            *name_facts(question.circuit),
        ]
        return program(["worlds", "cover", "criteria", "saturation", "names"], facts)

    def _grounded(self) -> tuple[Optimiser, Readings]:
        question, optimiser = self._question, Optimiser(self._question.task)
        encodings, facts = ["cover", "criteria"], list(self._facts)
        if question.would_be or self._earlier:
            encodings += "worlds", "distinct"
            facts += world_facts(question.circuit, question.background, question.would_be)
        ground(optimiser.control, program(encodings, facts))
        return optimiser, dict(self._readings(optimiser))

    def _readings(self, optimiser: Optimiser) -> Iterator[tuple[int, tuple[str, Literals]]]:
        clauses = dict(enumerate(self._numbers, start=1))
        for literal, (part, number) in symbols(optimiser.control, "alone", 2):
            yield literal, (part.name, clauses[number.number])
        for literal, (first, second) in symbols(optimiser.control, "pair", 2):
            yield literal, ("chi", clauses[first.number] | clauses[second.number])
        for literal, (world, wire) in symbols(optimiser.control, "holds", 2):
            if abs(number := wire.number) < self._question.circuit.true and world.name == "case":
                yield literal, ("case", frozenset([number]))


def _choice(found: list[Any]) -> Choice:
    theta, theta_prime, chi, case = (
        {literals for name, literals in found if name == wanted} for wanted in (*PARTS, "case")
    )
    return Choice((theta | chi, theta_prime | chi), frozenset().union(*case))
