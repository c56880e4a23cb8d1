"""The facts of cover.lp, which grow with each counterexample, and its answers."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from contrastive import Explanation, LowerBound
from contrastive_asp.facts import PARTS, Fact, each_of, name_facts, program, world_facts
from contrastive_asp.gates import Literals
from contrastive_asp.question import Question
from contrastive_asp.solving import Case, Optimiser, Readings, ground, symbols

Sides = tuple[set[Literals], set[Literals]]
"""The clauses of θ ∧ χ and of θ′ ∧ χ."""
Key = tuple[int, ...]
Candidate = tuple[str, Literals, Key]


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
        self._keys: dict[str, dict[Literals, Key]] = {part: {} for part in PARTS}
        """The candidates of each part, and what they add to the criteria."""
        self._facts: list[Fact] = [*each_of("criterion", last=question.weights.levels)]
        self._facts += each_of("would_be", last=question.would_be)
        self._rows: dict[tuple[int, frozenset[Literals]], None] = {}
        self._leaks = self._earlier = 0
        self.has_pairs = False

    def offer(self, part: str, clauses: Iterable[Literals]) -> None:
        question, keys = self._question, self._keys[part]
        for clause in clauses:
            if clause not in keys:
                self._numbers.setdefault(clause, len(self._numbers) + 1)
                literals = tuple(map(question.circuit.literal, clause))
                keys[clause] = question.task.criteria.of_clause(part, literals)

    def require(self, side: int, clauses: Iterable[Literals]) -> None:
        """The side needs one of these candidates."""
        self._rows.setdefault((side, frozenset(clauses)))

    def allow_pairs(self, entailed: Literals) -> None:
        """Call this once the least size is proved. Then all halves of an optimum are known."""
        width, numbers = self._question.task.max_width, self._numbers
        joinable = (numbers[each] for each in self._keys["theta"] if len(each) < width)
        novel = (numbers[each] for each in self._keys["theta_prime"] if not each <= entailed)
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

    def cheapest(self, depth: int) -> Generator[LowerBound, None, Choice | None]:
        """The best choice by the first `depth` criteria."""
        candidates = self._candidates(depth)
        if not self._question.would_be:  # With one, a clause is more than the rows that it meets.
            candidates = self._undominated(candidates)
        optimiser, readings = self._grounded(candidates)
        found = yield from optimiser.best(readings, self._question.weights.steps[0])
        return None if found is None else _choice(found)

    def as_cheap_as(self, optimum: Explanation) -> Choice | None:
        optimiser, readings = self._grounded(self._candidates())
        bound = self._question.weights.scaled(self._question.task.criteria.of(optimum))
        return next(map(_choice, optimiser.models(readings, bound)), None)

    def whole_program(self) -> str:
        """With saturation in place of the counterexamples that are not known."""
        question = self._question
        wires = [*question.would_be, *question.uppers]
        facts: list[Fact] = [
            *world_facts(question.circuit, question.background, wires),
            *(("upper", *pair) for pair in enumerate(question.uppers, start=1)),
            *self._facts_of(self._candidates()),
            *name_facts(question.circuit),
        ]
        return program(["worlds", "cover", "criteria", "saturation", "names"], facts)

    def _candidates(self, depth: int | None = None) -> list[Candidate]:
        return [(part, x, key[:depth]) for part in PARTS for x, key in self._keys[part].items()]

    def _undominated(self, candidates: list[Candidate]) -> list[Candidate]:
        """Leave out each whose rows are all met by one other that costs no more."""
        met: dict[tuple[str, Literals], int] = defaultdict(int)
        for index, (side, clauses) in enumerate(self._rows):
            for pick in product((PARTS[side], "chi"), clauses):
                met[pick] |= 1 << index
        kept: dict[int, Candidate] = {}
        for each in sorted(candidates, key=lambda each: (each[2], -met[each[:2]].bit_count())):
            rows = met[each[:2]]
            if rows and not any(rows & others == rows for others in kept):
                kept[rows] = each
        return list(kept.values())

    def _facts_of(self, candidates: list[Candidate]) -> Iterator[Fact]:
        yield from self._facts
        numbers = {clause: self._numbers[clause] for _, clause, _ in candidates}
        for clause, number in numbers.items():
            yield from each_of("member", number, last=clause)
        for part, clause, key in candidates:
            yield "candidate", part, numbers[clause]
            for level, weight in self._question.weights.by_level(key):
                yield "weight", level, part, numbers[clause], weight
        for row, (side, clauses) in enumerate(self._rows, start=1):
            yield "row", row, side + 1
            yield from each_of("option", row, last=(numbers[x] for x in clauses if x in numbers))

    def _grounded(self, candidates: list[Candidate]) -> tuple[Optimiser, Readings]:
        question, optimiser = self._question, Optimiser(self._question.task)
        encodings, facts = ["cover", "criteria"], list(self._facts_of(candidates))
        if question.would_be and not self._earlier:
            Case(optimiser.control, question.circuit, [question.background, *question.would_be])
            encodings.append("case")
            facts.append(("atom", f"1..{len(question.circuit.atoms)}"))
        elif self._earlier:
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
