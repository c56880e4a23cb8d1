"""The search when every side has a lower bound: `contrastive`, `global` and `separator`.

An optimum has only prime implicates: of the first lower bound in θ, of the second in θ′, and of
their disjunction in χ. Each assignment outside an upper bound must falsify a chosen one, which
is a weighted set cover. Its rows are made on demand: a counterexample to the cheapest cover so
far gives one row, with all primes that it falsifies. Each cover is a lower bound, and the first
that has no counterexample is optimal.
"""

from collections import Counter
from collections.abc import Iterator

from contrastive import Event, Found, LowerBound, Optimal, Task, Unsolvable
from contrastive_sat.background import Background
from contrastive_sat.cover import Row, cheapest_cover
from contrastive_sat.literals import Mask, bit, bits, negated
from contrastive_sat.master import Master
from contrastive_sat.optima import further_optima
from contrastive_sat.oracle import Choice, Oracle, cost
from contrastive_sat.primes import Primes
from contrastive_sat.region import Region
from contrastive_sat.transversals import TooManyError

SHARED = 2
"""A column is a clause and, in the two lowest bits, its part: a side's index, or SHARED."""
_FIRST_CAP = 16
_CUBES_PER_ROUND = 300


class _NoClauseError(Exception):
    """No permitted clause excludes the assignment in `args[0]`."""


class Search:
    def __init__(self, task: Task) -> None:
        self.task, self.oracle = task, Oracle(task)
        oracle = self.oracle
        background = Background(oracle, usable=negated(oracle.vocabulary))
        self.regions = [Region(oracle, background, side.lower or 0) for side in oracle.sides]
        # A dominated prime is never needed for one optimum, but can be part of another.
        weaker = {} if task.all_optima else background.weaker()
        self.primes = [Primes([region], task.max_width, weaker) for region in self.regions]
        if len(self.regions) == 2:
            self.primes.append(Primes(self.regions, task.max_width, weaker))
        self.rows: dict[Row, int] = {}
        """Each row, with its side."""
        self.popularity: Counter[int] = Counter()
        self.cap = _FIRST_CAP
        """Counterexamples that falsify more primes are put off: most get covered in passing."""

    def run(self) -> Iterator[Event]:
        cover: set[int] = set()
        best: Choice | None = None
        while best is None or cost(best) != cost(_choice(cover)):
            known = len(self.rows)
            try:
                valid = _choice(self._without_redundant(self._completed(cover)))
            except _NoClauseError as error:
                yield Unsolvable(assignment=self.oracle.circuit.assignment(error.args[0]))
                return
            if best is None or cost(valid) < cost(best):
                best = valid
                yield Found(self.oracle.explanation(best))
            if len(self.rows) == known:
                self.cap *= 2
            else:
                cover = cheapest_cover(self.rows, self._weights(cost(best)[0]))
                yield LowerBound(cost(_choice(cover))[0])
        yield Optimal(self.oracle.explanation(best))
        if self.task.all_optima:
            yield from further_optima(self._master(), best)

    def _weights(self, size: int) -> dict[int, int]:
        """A literal outweighs all that can be gained by sharing, in covers up to `size`."""
        scale = size + 1 if len(self.regions) == 2 else 1
        return {
            column: (column >> 2).bit_count() * (scale - (column & 3 == SHARED))
            for column in self.popularity
        }

    def _completed(self, cover: set[int]) -> set[int]:
        """Add clauses to `cover` until it is valid, and a row for each counterexample met."""
        columns = set(cover)
        for region in self.regions:
            region.explore(_CUBES_PER_ROUND)
        for side in range(len(self.regions)):
            wishes = self._wishes(side)
            clauses = list(_choice(columns)[side])
            while (model := self.oracle.leak(side, clauses, wishes)) is not None:
                column = self._exclude(side, self.oracle.true_literals(model))
                if column is None:
                    raise _NoClauseError(model)
                columns.add(column)
                clauses.append(column >> 2)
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
        self.rows[frozenset(row)] = side
        self.popularity.update(row)
        return min(row, key=lambda c: ((c >> 2).bit_count() / self.popularity[c], -c), default=None)

    def _without_redundant(self, columns: set[int]) -> set[int]:
        needed = set().union(*(hit for row in self.rows if len(hit := row & columns) == 1))
        for column in sorted(columns - needed, key=lambda c: -(c >> 2).bit_count()):
            rest = _choice(columns - {column})
            sides = (0, 1) if column & 3 == SHARED else (column & 3,)
            if not any(self.oracle.leaks(side, rest[side], column >> 2) for side in sides):
                columns.remove(column)
        return columns

    def _master(self) -> Master:
        """The rows bound the cost exactly by now, so every optimum has only their columns."""
        master = Master(self.oracle)
        for column in self.popularity:
            for side in (0, 1) if column & 3 == SHARED else (column & 3,):
                master.offer(side, column >> 2)
        for row, side in self.rows.items():
            master.require(side, [column >> 2 for column in row])
        for side, region in enumerate(self.regions):
            if not self.oracle.satisfiable([region.wire]):
                master.offer(side, 0)
        master.fix_cost()
        master.prefer_sharing()
        return master


def _choice(columns: set[int]) -> Choice:
    return (
        {column >> 2 for column in columns if column & 3 != 1},
        {column >> 2 for column in columns if column & 3 != 0},
    )
