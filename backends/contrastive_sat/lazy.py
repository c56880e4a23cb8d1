"""Rows of the cover on demand.

Idea. A counterexample to the cheapest cover so far gives one row: all primes that it falsifies.

Bound. Each cheapest cover is one, and the first that has no counterexample is optimal.

It is sound because more rows can only make a cover dearer.
"""

from collections import Counter
from collections.abc import Generator, Iterator

from contrastive import Criterion, Event, Found, LowerBound
from contrastive_sat.background import Background
from contrastive_sat.literals import Mask, bit, bits, negated
from contrastive_sat.matrix import SHARED, Matrix, NoClauseError, choice_of, sides_of
from contrastive_sat.oracle import Choice, Oracle
from contrastive_sat.primes import Primes
from contrastive_sat.region import Region
from contrastive_sat.transversals import TooManyError

_FIRST_CAP = 16
_CUBES_PER_ROUND = 300
_QUICK_CLAUSES = 200


class LazyRows:
    def __init__(self, oracle: Oracle, matrix: Matrix, estimates: Iterator[Event]) -> None:
        self.estimates = estimates
        """To be given once the formula or the answer turns out to be long."""
        self.oracle, self.matrix, self.task = oracle, matrix, oracle.task
        task = oracle.task
        background = Background(oracle, usable=negated(oracle.vocabulary))
        self.regions = [Region(oracle, background, side.lower or 0) for side in oracle.sides]
        # A dominated prime is never needed for one optimum, but can be part of another, and can
        # be the cheaper one.
        needs_all = task.all_optima or Criterion.COST in task.criteria.order
        weaker = {} if needs_all else background.weaker()
        self.primes = [Primes([region], task.max_width, weaker) for region in self.regions]
        if len(self.regions) == 2:
            self.primes.append(Primes(self.regions, task.max_width, weaker))
        self.cap = _FIRST_CAP
        """Counterexamples that falsify more primes are put off: most get covered in passing."""

    def optimum(self) -> Generator[Event, None, Choice]:
        cover: set[int] = set()
        best: Choice | None = None
        rank = self.oracle.rank
        while best is None or rank(best) != rank(choice_of(cover)):
            known = len(self.matrix.rows)
            columns = yield from self._completed(cover)
            valid = choice_of(self._without_redundant(columns))
            if best is None or rank(valid) < rank(best):
                best = valid
                yield Found(self.oracle.explanation(best))
            if len(self.matrix.rows) == known:
                self.cap *= 2
            else:
                cover = self.matrix.cheapest(rank(best)[0])
                yield LowerBound(rank(choice_of(cover))[0])
        return best

    def _completed(self, cover: set[int]) -> Generator[Event, None, set[int]]:
        """Add clauses to `cover` until it is valid, and a row for each counterexample met."""
        columns = set(cover)
        for region in self.regions:
            region.explore(_CUBES_PER_ROUND)
            if not region.complete:
                yield from self.estimates
        for side in range(len(self.regions)):
            wishes = self._wishes(side)
            clauses = list(choice_of(columns)[side])
            while (model := self.oracle.leak(side, clauses, wishes)) is not None:
                column = self._exclude(side, self.oracle.true_literals(model))
                if column is None:
                    raise NoClauseError(model)
                columns.add(column)
                clauses.append(column >> 2)
                if len(clauses) > _QUICK_CLAUSES:
                    yield from self.estimates
        return columns

    def _wishes(self, side: int) -> list[int]:
        """An assignment near the lower bound falsifies few primes, and so gives a short row."""
        blocks: Counter[Mask] = Counter()
        for index, region in enumerate(self.regions):
            for barrier in region.barriers:
                for member in bits(barrier):
                    blocks[member] += 2 if index == side else 1
        leaning = {
            atom: blocks[bit(-atom)] - blocks[bit(atom)]
            for atom in range(1, len(self.task.atoms) + 1)
        }
        ranked = sorted(leaning, key=lambda atom: -abs(leaning[atom]))
        return [atom if leaning[atom] > 0 else -atom for atom in ranked if leaning[atom]]

    def _exclude(self, side: int, true: Mask) -> int | None:
        """A column that excludes the counterexample. Its row is added unless it is too long."""
        try:
            row = [clause << 2 | side for clause in self.primes[side].falsified(true, self.cap)]
            if len(self.regions) == 2:
                shared = self.primes[SHARED].falsified(true, self.cap)
                row += [clause << 2 | SHARED for clause in shared if clause]
        except TooManyError:
            clause = self.primes[side].one(true)
            return None if clause is None else clause << 2 | side
        self.matrix.add(side, row)
        return min(row, key=self.matrix.price, default=None)

    def _without_redundant(self, columns: set[int]) -> set[int]:
        needed = set().union(*(hit for row in self.matrix.rows if len(hit := row & columns) == 1))
        for column in sorted(columns - needed, key=lambda c: -(c >> 2).bit_count()):
            rest = choice_of(columns - {column})
            sides = sides_of(column)
            if not any(self.oracle.leaks(side, rest[side], column >> 2) for side in sides):
                columns.remove(column)
        return columns
