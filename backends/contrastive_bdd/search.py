"""The general search: lists every candidate clause, then covers the counterexamples.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A *row* requires of a side one of some candidates.

Idea. The candidates are the prime implicates ("primes") of the lower bounds, read off their BDDs. A
second side with no lower bound needs just one model, the *counterfactual*. For that side, single
literals are candidates too, and so are primes with one literal more. Any other clause could be
shortened, so no optimum has it. That holds with costs too, since they outrank the size only where
every clause is one literal. The counterexamples to a choice of clauses are a BDD too, and each part
of it gives a row of the candidates that exclude that part.

Bound. The cheapest choice that meets the rows so far. One with no counterexample is optimal.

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
from contrastive_bdd.diagrams import ONE, ZERO, Clause, Diagrams, Node, variable_order


class Search:
    """The state of one search: the bounds of the sides as BDDs, each within the background."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.circuit = Circuit(variable_order(task))
        self.bdd = bdd = Diagrams(len(task.atoms))
        self.clause_node = cache(bdd.clause)
        self.usable = set(map(self.circuit.number, task.vocabulary))
        lowers = [side.lower for side in task.sides if side.lower is not None]
        uppers = [side.upper for side in task.sides]
        formulas = [task.background, task.sides[-1].possible, *lowers, *uppers]
        wires = list(map(self.circuit.wire, formulas))
        self.background, self.possible, *bounds = bdd.of_wires(self.circuit, wires)
        bounds = [bdd.all_of(self.background, bound) for bound in bounds]
        self.lowers, self.uppers = bounds[: len(lowers)], bounds[len(lowers) :]
        self.outside = [bdd.ite(upper, ZERO, self.background) for upper in self.uppers]
        """For each side, the assignments that it must exclude."""
        self.has_counterfactual = len(lowers) < len(uppers)

    def run(self) -> Iterator[Event]:
        """Yields lower bounds, then the optimum, or all optima if they are asked for."""
        criteria = self.task.criteria
        cover = Cover(
            combined_weights(
                {candidate: self._weights(candidate) for candidate in self._candidates()}
            )
        )
        if self.has_counterfactual:
            counterfactuals = self.bdd.all_of(self.uppers[1], self.possible)
            cover.require([], [cover.model_within(1, counterfactuals)])
        optimum = None
        while (taken := cover.cheapest()) is not None:
            explanation = self._explanation(taken)
            if optimum and criteria.of(explanation) > criteria.of(optimum):
                return
            yield LowerBound(criteria.of(explanation)[0])
            sides = [self._side_node(taken, side) for side in range(len(self.uppers))]
            new_rows = sum(self._add_rows(cover, side, node) for side, node in enumerate(sides))
            if not new_rows:
                optimum = explanation
                yield Optimal(optimum)
                if not self.task.all_optima:
                    return
                self._exclude_equivalents(cover, sides)
            self.bdd.clear_cache()
        if optimum is None:
            yield Unsolvable()

    def _weights(self, candidate: Candidate) -> tuple[int, ...]:
        """Returns what a candidate adds to each criterion."""
        clause = tuple(map(self.circuit.literal, candidate.clause))
        return self.task.criteria.of_clause(PARTS[candidate.sides], clause)

    def _primes(self, function: Node) -> list[Clause]:
        """Returns the primes of a BDD that the background does not entail, short ones first."""
        primes = self.bdd.primes(function, self.usable, self.task.max_width)
        useful = (prime for prime in primes if not self._entails(self.background, prime))
        return sorted(useful, key=lambda clause: (len(clause), sorted(clause)))

    def _entails(self, function: Node, clause: Clause) -> bool:
        return self.bdd.ite(function, self.clause_node(clause), ONE) is ONE

    def _candidates(self) -> Iterator[Candidate]:
        """Yields every clause that an optimum can have, with its part: θ, θ′ or χ."""
        primes = self._primes(self.lowers[0])
        yield from (Candidate(THETA, prime) for prime in primes)
        if len(self.lowers) == 2:
            either = self.bdd.ite(self.lowers[0], ONE, self.lowers[1])
            yield from (Candidate(THETA_PRIME, prime) for prime in self._primes(self.lowers[1]))
            yield from (Candidate(CHI, prime) for prime in self._primes(either) if prime)
        elif self.has_counterfactual:
            # That side needs one model only, and one literal makes a clause true in it.
            yield from (Candidate(CHI, prime) for prime in primes)
            for literal in sorted(self.usable):
                yield Candidate(THETA_PRIME, frozenset([literal]))
                for prime in primes:
                    if len(prime) < self.task.max_width and -literal not in prime:
                        yield Candidate(CHI, prime | {literal})

    def _side_node(self, taken: list[Candidate], side: int) -> Node:
        """Returns the BDD of the background and the clauses taken for a side."""
        clauses = (
            self.clause_node(candidate.clause) for candidate in taken if side in candidate.sides
        )
        return self.bdd.all_of(self.background, *clauses)

    def _add_rows(self, cover: Cover, side: int, formula: Node) -> int:
        """Adds rows against all counterexamples to a side's `formula`, and returns how many."""
        candidates = [candidate for candidate in cover.variables if side in candidate.sides]
        counterexamples = self.bdd.all_of(formula, self.outside[side])
        rows = 0
        while counterexamples is not ZERO:
            # Narrow them by every candidate that leaves some. The other candidates exclude those.
            hardest = counterexamples
            row = []
            for candidate in candidates:
                narrowed = self.bdd.ite(hardest, self.clause_node(candidate.clause), ZERO)
                if narrowed is ZERO:
                    row.append(candidate)
                else:
                    hardest = narrowed
            cover.require(row)
            rows += 1
            if not row:
                break
            shortest = min((candidate.clause for candidate in row), key=len)
            counterexamples = self.bdd.all_of(counterexamples, self.clause_node(shortest))
        return rows

    def _exclude_equivalents(self, cover: Cover, sides: list[Node]) -> None:
        """Requires of later choices that some side be stronger or weaker somewhere than `sides`."""
        stronger = [
            candidate
            for candidate in cover.variables
            if not all(self._entails(sides[side], candidate.clause) for side in candidate.sides)
        ]
        weaker = [
            cover.model_within(side, self.bdd.ite(node, ZERO, self.uppers[side]))
            for side, node in enumerate(sides)
        ]
        cover.require(stronger, weaker)

    def _explanation(self, taken: list[Candidate]) -> Explanation:
        parts = (
            [candidate.clause for candidate in taken if candidate.sides == part] for part in PARTS
        )
        return self.circuit.explanation(*parts)
