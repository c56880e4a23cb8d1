"""A first answer and a lower bound from truth tables, where the primes are too many to list.

Seen from one assignment, another is the set of atoms on which the two differ. Such a set is
*free* if changing any part of it never reaches the lower bound. Then the atoms outside the set
make an implicate that excludes both assignments, and the largest free sets give the shortest.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import ceil, comb

from contrastive import Event, Found, LowerBound
from contrastive_sat.literals import Mask, bit, mask
from contrastive_sat.matrix import NoClauseError
from contrastive_sat.oracle import Choice, Oracle
from contrastive_sat.tables import Table, Tables

_BITS_PER_BATCH = 2**25
_SHARES_PER_CLAUSE = 16
"""These keep the work in proportion to the answer. Leaving assignments out only weakens a bound."""
_RIVAL_CLAUSES = 8


def estimates(oracle: Oracle) -> Iterator[Event]:
    tables = Tables(oracle.circuit)
    sides = [_Side(oracle, tables, index) for index in range(len(oracle.sides))]
    choice: Choice = (set(), set())
    for side, clauses in zip(sides, choice, strict=False):
        clauses.update(side.greedy())
    yield Found(oracle.explanation(choice))
    # The sides may share their clauses, so their bounds do not add up.
    batch = _BITS_PER_BATCH >> tables.atom_count
    yield LowerBound(max(sum(islice(side.separate_widths(), batch)) for side in sides))
    for side, clauses in zip(sides, choice, strict=False):
        shares, total = islice(side.shares(), batch + _SHARES_PER_CLAUSE * len(clauses)), Fraction()
        while more := list(islice(shares, batch)):
            yield LowerBound(ceil(total := total + sum(more)))


class _Side:
    def __init__(self, oracle: Oracle, tables: Tables, index: int) -> None:
        self.oracle, self.tables = oracle, tables
        background, wires = tables[oracle.background], oracle.sides[index]
        self.lower = background & tables[wires.lower or 0]
        self.outside = background & tables[-wires.upper]
        self.layers = [1]
        """The sets of atoms, by their size."""
        for place in range(tables.atom_count):
            pairs = zip([*self.layers, 0], [0, *self.layers], strict=True)
            self.layers = [without | smaller << (1 << place) for without, smaller in pairs]

    def greedy(self) -> Iterator[Mask]:
        """Implicates that exclude everything outside the upper bound."""
        tables, left = self.tables, self.outside
        while left:
            origin = tables.assignment(left)
            _, largest, _ = self._free_sets(origin)
            reaching = largest & self._seen_from(origin, left) or largest
            clauses = [
                mask(-own for own, change in zip(origin, changes, strict=True) if change < 0)
                for changes in islice(self._members(reaching), _RIVAL_CLAUSES)
            ]
            best = max(clauses, key=lambda clause: (tables.falsifying(clause) & left).bit_count())
            yield best
            left &= ~tables.falsifying(best)

    def separate_widths(self) -> Iterator[int]:
        """The least widths for assignments of which no clause excludes two."""
        left = self.outside
        while left:
            origin = self.tables.assignment(left)
            free, _, size = self._free_sets(origin)
            yield len(origin) - size
            left &= ~self._seen_from(origin, free)

    def shares(self) -> Iterator[Fraction]:
        """For each assignment, the least width over the most assignments that share its clause."""
        for origin in self._members(self.outside):
            free, _, size = self._free_sets(origin)
            others = free & self._seen_from(origin, self.outside)
            sharing = sum(
                min(comb(size, distance), (others & self.layers[distance]).bit_count())
                for distance in range(size + 1)
            )
            yield Fraction(len(origin) - size, sharing)

    def _free_sets(self, origin: list[int]) -> tuple[Table, Table, int]:
        """The free sets, the largest of those that leave a permitted clause, and their size."""
        tables = self.tables
        reached, permitted = self._seen_from(origin, self.lower), tables.everything
        for atom, literal in enumerate(origin, start=1):
            reached |= (reached & tables[-atom]) << (1 << atom - 1)
            if not bit(-literal) & self.oracle.vocabulary:
                permitted &= tables[atom]
        free = tables.everything ^ reached
        permitted &= free
        for width in range(self.oracle.task.max_width + 1):
            if largest := permitted & self.layers[len(origin) - width]:
                return free, largest, len(origin) - width
        raise NoClauseError(origin)

    def _seen_from(self, origin: list[int], table: Table) -> Table:
        """Assignments as their differences from `origin`, or the other way round."""
        for atom in origin:
            if atom > 0:
                step, true = 1 << atom - 1, table & self.tables[atom]
                table = true >> step | (table ^ true) << step
        return table

    def _members(self, table: Table) -> Iterator[list[int]]:
        while table:
            yield self.tables.assignment(table)
            table ^= 1 << table.bit_length() - 1
