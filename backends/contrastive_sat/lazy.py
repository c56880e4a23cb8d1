"""Chooses an explanation's clauses by a set cover whose rows come from counterexamples.

A *column* is a prime implicate in one part of the explanation (`matrix.py`). An explanation of why
the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the fact, θ′ for the foil,
and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must follow from one
formula, its *lower bound*, and entail another, its *upper bound*. The *background* is a formula
that holds in every case.

Idea. A counterexample to the cheapest cover so far gives one row: all prime implicates ("primes")
that it falsifies.

Bound. The weight of each cheapest cover. The first that has no counterexample is optimal.

It is sound because more rows can only make a cover dearer.
"""

from collections import Counter
from collections.abc import Generator, Iterator

from contrastive import Criterion, Event, Found, LowerBound
from contrastive_sat.background import Background
from contrastive_sat.corrections import Corrections, Primes
from contrastive_sat.literals import Mask, bit, bits, negated
from contrastive_sat.matrix import (
    SHARED,
    CoverMatrix,
    NoClauseError,
    clause_of,
    clauses_by_side,
    column_of,
    sides_of,
)
from contrastive_sat.oracle import Oracle, Sides
from contrastive_sat.transversals import TooManyError

_FIRST_CAP = 16
"""At first, a row may have this many primes of one part."""
_CUBES_PER_ROUND = 300
"""How many cubes (conjunctions that imply it) of each lower bound a round lists in advance."""
_QUICK_CLAUSES = 200
"""An answer with more clauses takes a while to complete, so the estimates come first."""


class LazyRows:
    """Adds rows to a cover matrix until its cheapest cover is a valid explanation."""

    def __init__(self, oracle: Oracle, matrix: CoverMatrix, estimates: Iterator[Event]) -> None:
        self.estimates = estimates
        """Events to yield once the formula or the answer turns out to be long."""
        self.oracle, self.matrix = oracle, matrix
        task = oracle.task
        background = Background(oracle, usable=negated(oracle.vocabulary))
        self.lowers = [Corrections(oracle, background, lower) for lower in oracle.lowers]
        """For each side, what is known of its lower bound, from which its primes are found."""
        # A dominated prime is never needed for one optimum, but can be part of another, and can
        # be the cheaper one.
        needs_all = task.all_optima or Criterion.COST in task.criteria.order
        weaker = {} if needs_all else background.weaker()
        self.primes = [Primes([lower], task.max_width, weaker) for lower in self.lowers]
        """By part: the candidates for θ, for θ′ and for χ."""
        if len(self.lowers) == 2:
            self.primes.append(Primes(self.lowers, task.max_width, weaker))
        self.cap = _FIRST_CAP
        """Counterexamples that falsify more primes are put off: most get covered in passing."""

    def optimum(self) -> Generator[Event, None, Sides]:
        """Returns an optimum, and yields answers and bounds on the way.

        Raises NoClauseError if there is no explanation.
        """
        cover: set[int] = set()
        best: Sides | None = None
        while best is None or self.oracle.rank(best) != self.oracle.rank(clauses_by_side(cover)):
            rows_before = len(self.matrix.rows)
            columns = yield from self._extend_until_valid(cover)
            valid = clauses_by_side(self._without_redundant(columns))
            if best is None or self.oracle.rank(valid) < self.oracle.rank(best):
                best = valid
                yield Found(self.oracle.explanation(best))
            if len(self.matrix.rows) == rows_before:
                self.cap *= 2
            else:
                cover = self.matrix.cheapest(self.oracle.rank(best)[0])
                yield LowerBound(self.oracle.rank(clauses_by_side(cover))[0])
        return best

    def _extend_until_valid(self, cover: set[int]) -> Generator[Event, None, set[int]]:
        """Returns `cover` with columns added until it is valid. Counterexamples add rows."""
        columns = set(cover)
        for lower in self.lowers:
            lower.explore(_CUBES_PER_ROUND)
            if not lower.complete:
                yield from self.estimates
        for side in range(len(self.lowers)):
            preferred = self._preferred_literals(side)
            clauses = list(clauses_by_side(columns)[side])
            while (model := self.oracle.counterexample(side, clauses, preferred)) is not None:
                column = self._exclude(side, self.oracle.true_literals(model))
                if column is None:
                    raise NoClauseError(model)
                columns.add(column)
                clauses.append(clause_of(column))
                if len(clauses) > _QUICK_CLAUSES:
                    yield from self.estimates
        return columns

    def _preferred_literals(self, side: int) -> list[int]:
        """Returns literals that steer a counterexample towards the side's lower bound.

        An assignment near it falsifies few primes, and so gives a short row.
        """
        occurrences: Counter[Mask] = Counter()
        for index, lower in enumerate(self.lowers):
            for correction in lower.sets:
                for member in bits(correction):
                    occurrences[member] += 2 if index == side else 1
        leaning = {
            atom: occurrences[bit(-atom)] - occurrences[bit(atom)]
            for atom in range(1, self.oracle.circuit.true)
        }
        ranked = sorted(leaning, key=lambda atom: -abs(leaning[atom]))
        return [atom if leaning[atom] > 0 else -atom for atom in ranked if leaning[atom]]

    def _exclude(self, side: int, true: Mask) -> int | None:
        """Returns a column that excludes the counterexample `true`, or None if there is none.

        The counterexample's row is added, unless it is too long.
        """
        try:
            row = [
                column_of(clause, side) for clause in self.primes[side].falsified(true, self.cap)
            ]
            if len(self.lowers) == 2:
                shared = self.primes[SHARED].falsified(true, self.cap)
                row += [column_of(clause, SHARED) for clause in shared if clause]
        except TooManyError:
            clause = self.primes[side].one_falsified(true)
            return None if clause is None else column_of(clause, side)
        self.matrix.add(side, row)
        return min(row, key=self.matrix.price, default=None)

    def _without_redundant(self, columns: set[int]) -> set[int]:
        """Drops from a valid cover the columns that it can do without, widest first. Returns it."""
        covering = (row & columns for row in self.matrix.rows)
        needed = set().union(*(members for members in covering if len(members) == 1))
        for column in sorted(columns - needed, key=lambda column: -clause_of(column).bit_count()):
            rest = clauses_by_side(columns - {column})
            if not any(
                self.oracle.is_needed(side, rest[side], clause_of(column))
                for side in sides_of(column)
            ):
                columns.remove(column)
        return columns
