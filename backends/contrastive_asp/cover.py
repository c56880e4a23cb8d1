"""The set cover of the general search: builds the facts of cover.lp, and reads its answers.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ and θ′ ∧ χ. A *counterexample*
satisfies a side, but not the formula that the side must entail. The *instance* is the given case,
and the *counterfactual* the changed one. A *pair* is a clause of θ and a literal of θ′, joined into
one clause of χ. The *criteria* are what is minimised, in order.

A *candidate* is a clause that may go into θ, θ′ or χ. A *row* requires of a side one of some
candidates, and each counterexample adds one. Sides count from 0 here, and from 1 in cover.lp.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from contrastive import Explanation, LowerBound
from contrastive_asp.gates import Literals
from contrastive_asp.question import Question
from contrastive_asp.solving import (
    PARTS,
    Fact,
    GroundCircuit,
    Optimiser,
    Readings,
    circuit_facts,
    ground,
    name_facts,
    pooled_fact,
    program,
    symbols,
)

Sides = tuple[set[Literals], set[Literals]]
"""The clauses of θ ∧ χ and of θ′ ∧ χ."""
Key = tuple[int, ...]
"""What something adds to each criterion."""
Candidate = tuple[str, Literals, Key]
"""A part's name, a clause, and what the clause adds to the criteria in that part."""


class Choice(NamedTuple):
    """A solution of the cover. It may still have counterexamples."""

    sides: Sides
    """The chosen clauses of each side."""
    counterfactual: Literals
    """A model of the second side. Empty if that side has a lower bound."""


def parts_of(sides: Sides) -> tuple[set[Literals], ...]:
    """Returns the clauses of θ, θ′ and χ. The empty clause is never put into χ."""
    chi = set(filter(None, sides[0] & sides[1]))
    return sides[0] - chi, sides[1] - chi, chi


class Cover:
    """The candidates and rows found so far, from which a program is grounded for each solve."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._numbers: dict[Literals, int] = {}
        self._keys: dict[str, dict[Literals, Key]] = {part: {} for part in PARTS}
        """The candidates of each part, and what they add to the criteria."""
        self._facts: list[Fact] = [*pooled_fact("criterion", last=question.weights.levels)]
        self._facts += pooled_fact("counterfactual", last=question.counterfactual)
        self._rows: dict[tuple[int, frozenset[Literals]], None] = {}
        self._counterexample_count = self._earlier_count = 0
        self.has_pairs = False
        """Whether `allow_pairs` was called."""

    def offer(self, part: str, clauses: Iterable[Literals]) -> None:
        """Makes the clauses candidates for a part."""
        keys = self._keys[part]
        for clause in clauses:
            if clause not in keys:
                self._numbers.setdefault(clause, len(self._numbers) + 1)
                literals = tuple(map(self._question.circuit.literal, clause))
                keys[clause] = self._question.task.criteria.of_clause(part, literals)

    def require(self, side: int, clauses: Iterable[Literals]) -> None:
        """Adds the row that the side needs one of these candidates."""
        self._rows.setdefault((side, frozenset(clauses)))

    def allow_pairs(self, entailed: Literals) -> None:
        """Lets a clause of θ and a literal of θ′ be joined into one clause of χ.

        `entailed` has the literals that the instance entails. Call this once the least size is
        proved, because then both halves of every pair in an optimum are candidates.
        """
        width = self._question.task.max_width
        joinable = (self._numbers[clause] for clause in self._keys["theta"] if len(clause) < width)
        novel = (
            self._numbers[clause] for clause in self._keys["theta_prime"] if not clause <= entailed
        )
        self._facts += (*pooled_fact("joinable", last=joinable), *pooled_fact("novel", last=novel))
        self.has_pairs = True

    def exclude(self, side: int, assignment: Literals) -> None:
        """Requires the side, with its pairs joined, to be false in this assignment."""
        self._counterexample_count += 1
        self._facts.append(("counterexample", self._counterexample_count, side + 1))
        false = (
            number for clause, number in self._numbers.items() if clause.isdisjoint(assignment)
        )
        self._facts += pooled_fact("false", self._counterexample_count, last=false)

    def differ_from(self, sides: Sides) -> None:
        """Requires later solutions to differ in meaning from these sides."""
        self._earlier_count += 1
        self._facts.append(("earlier", self._earlier_count))
        for side, clauses in enumerate(sides, start=1):
            for index, clause in enumerate(clauses):
                self._facts.append(("had", self._earlier_count, side, index))
                self._facts += pooled_fact("had", self._earlier_count, side, index, last=clause)

    def cheapest(self, depth: int) -> Generator[LowerBound, None, Choice | None]:
        """Returns the best choice by the first `depth` criteria, or None. Yields lower bounds."""
        candidates = self._candidates(depth)
        # With a counterfactual to satisfy, a clause is more than the rows that it meets.
        if not self._question.counterfactual:
            candidates = self._undominated(candidates)
        optimiser, readings = self._ground(candidates)
        model = yield from optimiser.best(readings, self._question.weights.steps[0])
        return None if model is None else _read_choice(model)

    def as_cheap_as(self, optimum: Explanation) -> Choice | None:
        """Returns a choice that is no worse than `optimum`, or None if none is left."""
        optimiser, readings = self._ground(self._candidates())
        bound = self._question.weights.scaled(self._question.task.criteria.of(optimum))
        return next(map(_read_choice, optimiser.models(readings, bound)), None)

    def whole_program(self) -> str:
        """Returns a program that needs no more counterexamples, since it checks by saturation."""
        question = self._question
        wires = [*question.counterfactual, *question.uppers]
        facts: list[Fact] = [
            *circuit_facts(question.circuit, question.background, wires),
            *(("upper", *pair) for pair in enumerate(question.uppers, start=1)),
            *self._facts_of(self._candidates()),
            *name_facts(question.circuit),
        ]
        return program(["assignments", "cover", "criteria", "saturation", "names"], facts)

    def _candidates(self, depth: int | None = None) -> list[Candidate]:
        """Returns all candidates, with their keys cut to the first `depth` criteria."""
        return [
            (part, clause, key[:depth])
            for part in PARTS
            for clause, key in self._keys[part].items()
        ]

    def _undominated(self, candidates: list[Candidate]) -> list[Candidate]:
        """Returns the candidates without those whose rows one other covers at no more cost."""
        rows_of: dict[tuple[str, Literals], int] = defaultdict(int)  # As bit masks.
        for index, (side, clauses) in enumerate(self._rows):
            for part, clause in product((PARTS[side], "chi"), clauses):
                rows_of[part, clause] |= 1 << index
        # Cheap candidates come first, and among equals those with most rows.
        ranked = sorted(
            candidates, key=lambda candidate: (candidate[2], -rows_of[candidate[:2]].bit_count())
        )
        kept: dict[int, Candidate] = {}
        for part, clause, key in ranked:
            rows = rows_of[part, clause]
            if rows and not any(rows & kept_rows == rows for kept_rows in kept):
                kept[rows] = part, clause, key
        return list(kept.values())

    def _facts_of(self, candidates: list[Candidate]) -> Iterator[Fact]:
        """Yields the input of cover.lp for these candidates."""
        yield from self._facts
        numbers = {clause: self._numbers[clause] for _, clause, _ in candidates}
        for clause, number in numbers.items():
            yield from pooled_fact("member", number, last=clause)
        for part, clause, key in candidates:
            yield "candidate", part, numbers[clause]
            for level, weight in self._question.weights.by_level(key):
                yield "weight", level, part, numbers[clause], weight
        for row, (side, clauses) in enumerate(self._rows, start=1):
            yield "row", row, side + 1
            yield from pooled_fact(
                "option", row, last=(numbers[clause] for clause in clauses if clause in numbers)
            )

    def _ground(self, candidates: list[Candidate]) -> tuple[Optimiser, Readings]:
        """Returns the grounded program for these candidates, and how to read its models."""
        question = self._question
        optimiser = Optimiser(question.task)
        encodings = ["cover", "criteria"]
        facts = list(self._facts_of(candidates))
        if self._earlier_count:
            encodings += "assignments", "distinct"
            facts += circuit_facts(question.circuit, question.background, question.counterfactual)
        elif question.counterfactual:
            GroundCircuit(
                optimiser.control, question.circuit, [question.background, *question.counterfactual]
            )
            encodings.append("counterfactual")
            facts.append(("atom", f"1..{len(question.circuit.atoms)}"))
        ground(optimiser.control, program(encodings, facts))
        return optimiser, dict(self._readings(optimiser))

    def _readings(self, optimiser: Optimiser) -> Iterator[tuple[int, tuple[str, Literals]]]:
        """Yields program literals with what they stand for: a part's clause, or a "case" literal.

        The latter are the literals of the counterfactual.
        """
        clauses = dict(enumerate(self._numbers, start=1))
        for literal, (part, number) in symbols(optimiser.control, "alone", 2):
            yield literal, (part.name, clauses[number.number])
        for literal, (first, second) in symbols(optimiser.control, "pair", 2):
            yield literal, ("chi", clauses[first.number] | clauses[second.number])
        for literal, (assignment, wire) in symbols(optimiser.control, "holds", 2):
            if assignment.name == "case" and abs(wire.number) < self._question.circuit.true:
                yield literal, ("case", frozenset([wire.number]))


def _read_choice(model: list[Any]) -> Choice:
    """Returns the choice that the readings of a model stand for."""
    theta, theta_prime, chi, counterfactual = (
        {literals for name, literals in model if name == wanted} for wanted in (*PARTS, "case")
    )
    return Choice((theta | chi, theta_prime | chi), frozenset().union(*counterfactual))
