"""A first answer and lower bounds from truth tables, where prime implicates are too many to list.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A clause's *width* is its number of literals, and it
*excludes* the assignments that falsify it.

Idea. Relative to one assignment, the *origin*, another is the set of atoms on which the two differ.
Such a set is *free* if changing any part of it never reaches the side's lower bound. Then the atoms
outside the set make an implicate that excludes both assignments, and the largest free sets give the
shortest. Taking such clauses greedily gives the answer.

Bounds. Assignments of which no clause excludes two need a clause each, so the widths of their
shortest clauses add up to a bound on the size. For a second bound, split each clause's width evenly
among the assignments that it excludes. An assignment's *share* is then at least the width of its
shortest clause, divided by the most assignments that one clause can exclude along with it, itself
included. Both are sound because a side must exclude every assignment outside its upper bound.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import ceil, comb

from contrastive import Event, Found, LowerBound
from contrastive_sat.literals import Mask, bit, mask
from contrastive_sat.matrix import NoClauseError
from contrastive_sat.oracle import Oracle, Sides
from contrastive_sat.tables import Table, Tables

_BITS_PER_BATCH = 2**25
"""The assignments that are looked at for one bound, times the bits of a truth table."""
_SHARES_PER_CLAUSE = 16
"""How many more are looked at per clause of the answer. Leaving some out only weakens a bound."""
_COMPARED_CLAUSES = 8
"""How many of the shortest clauses the greedy answer compares at each step."""


def estimates(oracle: Oracle) -> Iterator[Event]:
    """Yields a greedy answer to the task that `oracle` holds, and then lower bounds on the size."""
    tables = Tables(oracle.circuit)
    sides = [_SideEstimator(oracle, tables, index) for index in range(len(oracle.sides))]
    choice: Sides = (set(sides[0].greedy()), set(sides[1].greedy() if len(sides) == 2 else ()))
    yield Found(oracle.explanation(choice))
    # The sides may share their clauses, so their bounds do not add up.
    batch = _BITS_PER_BATCH >> tables.atom_count
    yield LowerBound(max(sum(islice(side.separate_widths(), batch)) for side in sides))
    for side, clauses in zip(sides, choice, strict=False):
        shares = islice(side.shares(), batch + _SHARES_PER_CLAUSE * len(clauses))
        total = Fraction()
        while next_shares := list(islice(shares, batch)):
            total += sum(next_shares)
            yield LowerBound(ceil(total))


class _SideEstimator:
    """Computes the greedy clauses and the terms of both bounds for one side."""

    def __init__(self, oracle: Oracle, tables: Tables, index: int) -> None:
        self.oracle, self.tables = oracle, tables
        self.lower = tables[oracle.background] & tables[oracle.lowers[index]]
        self.outside = tables[oracle.background] & tables[-oracle.sides[index].upper]
        """The assignments that the side must exclude."""
        self.layers = [1]
        """At index k, the table of all sets of k atoms."""
        for place in range(tables.atom_count):
            pairs = zip([*self.layers, 0], [0, *self.layers], strict=True)
            self.layers = [without | smaller << (1 << place) for without, smaller in pairs]

    def greedy(self) -> Iterator[Mask]:
        """Yields implicates that together exclude everything outside the upper bound."""
        remaining = self.outside
        while remaining:
            origin = self.tables.assignment(remaining)
            _, largest, _ = self._free_sets(origin)
            reaching = largest & self._relative_to(origin, remaining) or largest
            clauses = [
                mask(
                    -literal for literal, change in zip(origin, changes, strict=True) if change < 0
                )
                for changes in islice(self._members(reaching), _COMPARED_CLAUSES)
            ]
            best = max(
                clauses, key=lambda clause: (self.tables.falsifying(clause) & remaining).bit_count()
            )
            yield best
            remaining &= ~self.tables.falsifying(best)

    def separate_widths(self) -> Iterator[int]:
        """Yields the least clause width for assignments of which no clause excludes two."""
        remaining = self.outside
        while remaining:
            origin = self.tables.assignment(remaining)
            free, _, size = self._free_sets(origin)
            yield len(origin) - size
            remaining &= ~self._relative_to(origin, free)

    def shares(self) -> Iterator[Fraction]:
        """Yields the least share of each assignment that the side must exclude."""
        for origin in self._members(self.outside):
            free, _, size = self._free_sets(origin)
            others = free & self._relative_to(origin, self.outside)
            sharing = sum(
                min(comb(size, distance), (others & self.layers[distance]).bit_count())
                for distance in range(size + 1)
            )
            yield Fraction(len(origin) - size, sharing)

    def _free_sets(self, origin: list[int]) -> tuple[Table, Table, int]:
        """Returns the free sets, the largest that leave a permitted clause, and their size.

        Raises NoClauseError if no permitted clause excludes `origin`.
        """
        reached = self._relative_to(origin, self.lower)
        permitted = self.tables.everything
        for atom, literal in enumerate(origin, start=1):
            # A superset of a set that reaches the lower bound is not free either.
            reached |= (reached & self.tables[-atom]) << (1 << atom - 1)
            if not bit(-literal) & self.oracle.vocabulary:
                permitted &= self.tables[atom]
        free = self.tables.everything ^ reached
        for width in range(self.oracle.task.max_width + 1):
            if largest := permitted & free & self.layers[len(origin) - width]:
                return free, largest, len(origin) - width
        raise NoClauseError(origin)

    def _relative_to(self, origin: list[int], table: Table) -> Table:
        """Returns a table's assignments as their differences from `origin`, or the reverse."""
        for atom in origin:
            if atom > 0:
                step = 1 << atom - 1
                true = table & self.tables[atom]
                table = true >> step | (table ^ true) << step
        return table

    def _members(self, table: Table) -> Iterator[list[int]]:
        """Yields each assignment of a table, as its literals."""
        while table:
            yield self.tables.assignment(table)
            table ^= 1 << table.bit_length() - 1
