"""List every candidate clause, then cover whatever the cheapest choice still lets through.

Idea. The candidates are the prime implicates of the lower bounds, read off their BDDs. A would-be
side adds literals, and primes with one literal more. Any other clause could be shortened, so no
optimum has it: costs come before the size only where every clause is one literal. What a choice
lets through is a BDD too, and each part of it gives a row of candidates that exclude that part.

Bound. The cheapest choice that meets the rows so far. One that lets nothing through is optimal.

It is sound because a row has all candidates that exclude some assignment outside an upper bound.
"""

from collections.abc import Iterator
from functools import cache

from contrastive import (
    Circuit,
    Event,
    Explanation,
    LowerBound,
    Optimal,
    Task,
    Unsolvable,
    combined_weights,
)
from contrastive_bdd.cover import CHI, PARTS, THETA, THETA_PRIME, Candidate, Cover
from contrastive_bdd.diagrams import ONE, ZERO, Clause, Diagrams, Node
from contrastive_bdd.order import variable_order


class Search:
    def __init__(self, task: Task) -> None:
        self.task, self.circuit = task, Circuit(variable_order(task))
        self.bdd = bdd = Diagrams(len(task.atoms))
        self.node_of = cache(bdd.clause)
        self.usable = set(map(self.circuit.number, task.vocabulary))
        lowers = [side.lower for side in task.sides if side.lower is not None]
        uppers = [side.upper for side in task.sides]
        formulas = [task.background, task.sides[-1].possible, *lowers, *uppers]
        wires = list(map(self.circuit.wire, formulas))
        self.background, self.possible, *bounds = bdd.of_wires(self.circuit, wires)
        bounds = [bdd.all_of(self.background, bound) for bound in bounds]
        self.lowers, self.uppers = bounds[: len(lowers)], bounds[len(lowers) :]
        self.outside = [bdd.ite(upper, ZERO, self.background) for upper in self.uppers]
        self.has_would_be_side = len(lowers) < len(uppers)

    def run(self) -> Iterator[Event]:
        criteria = self.task.criteria
        cover = Cover(combined_weights({each: self._weights(each) for each in self._candidates()}))
        if self.has_would_be_side:
            cases = self.bdd.all_of(self.uppers[1], self.possible)
            cover.require([], [cover.model_within(1, cases)])
        optimum = None
        while (taken := cover.cheapest()) is not None:
            explanation = self._explanation(taken)
            if optimum and criteria.of(explanation) > criteria.of(optimum):
                return
            yield LowerBound(criteria.of(explanation)[0])
            sides = [self._side(taken, side) for side in range(len(self.uppers))]
            if not sum(self._add_rows(cover, side, node) for side, node in enumerate(sides)):
                yield Optimal(optimum := explanation)
                if not self.task.all_optima:
                    return
                self._exclude_equivalents(cover, sides)
            self.bdd.forget()
        if optimum is None:
            yield Unsolvable()

    def _weights(self, candidate: Candidate) -> tuple[int, ...]:
        clause = tuple(map(self.circuit.literal, candidate.clause))
        return self.task.criteria.of_clause(PARTS[candidate.sides], clause)

    def _primes(self, function: Node) -> list[Clause]:
        primes = self.bdd.primes(function, self.usable, self.task.max_width)
        useful = (each for each in primes if not self._entails(self.background, each))
        return sorted(useful, key=lambda clause: (len(clause), sorted(clause)))

    def _entails(self, function: Node, clause: Clause) -> bool:
        return self.bdd.ite(function, self.node_of(clause), ONE) is ONE

    def _candidates(self) -> Iterator[Candidate]:
        primes = self._primes(self.lowers[0])
        yield from (Candidate(THETA, prime) for prime in primes)
        if len(self.lowers) == 2:
            either = self.bdd.ite(self.lowers[0], ONE, self.lowers[1])
            yield from (Candidate(THETA_PRIME, prime) for prime in self._primes(self.lowers[1]))
            yield from (Candidate(CHI, prime) for prime in self._primes(either) if prime)
        elif self.has_would_be_side:
            # That side needs one model only, and one literal makes a clause true in it.
            yield from (Candidate(CHI, prime) for prime in primes)
            for literal in sorted(self.usable):
                yield Candidate(THETA_PRIME, frozenset([literal]))
                for prime in primes:
                    if len(prime) < self.task.max_width and -literal not in prime:
                        yield Candidate(CHI, prime | {literal})

    def _side(self, taken: list[Candidate], side: int) -> Node:
        clauses = (self.node_of(each.clause) for each in taken if side in each.sides)
        return self.bdd.all_of(self.background, *clauses)

    def _add_rows(self, cover: Cover, side: int, formula: Node) -> int:
        """Require something against each part of what `formula` lets through. Count the rows."""
        candidates = [each for each in cover.variables if side in each.sides]
        leak, rows = self.bdd.all_of(formula, self.outside[side]), 0
        while leak is not ZERO:
            # Narrow the leak by every candidate that leaves some of it. The rest exclude that.
            hardest, row = leak, []
            for candidate in candidates:
                narrowed = self.bdd.ite(hardest, self.node_of(candidate.clause), ZERO)
                if narrowed is ZERO:
                    row.append(candidate)
                else:
                    hardest = narrowed
            cover.require(row)
            rows += 1
            if not row:
                break
            leak = self.bdd.all_of(leak, self.node_of(min(row, key=lambda c: len(c.clause)).clause))
        return rows

    def _exclude_equivalents(self, cover: Cover, sides: list[Node]) -> None:
        """From now on, some side must be stronger or weaker than this one somewhere."""
        stronger = [
            each
            for each in cover.variables
            if not all(self._entails(sides[side], each.clause) for side in each.sides)
        ]
        weaker = [
            cover.model_within(side, self.bdd.ite(node, ZERO, self.uppers[side]))
            for side, node in enumerate(sides)
        ]
        cover.require(stronger, weaker)

    def _explanation(self, taken: list[Candidate]) -> Explanation:
        parts = ([c.clause for c in taken if c.sides == part] for part in PARTS)
        return self.circuit.explanation(*parts)
