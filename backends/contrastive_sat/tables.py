"""Truth tables as big integers. With few atoms they give the complete set cover, with no SAT call.

Bit i of a table is the value at the assignment whose atom n is bit n - 1 of i.

A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

from contrastive import Circuit
from contrastive_sat.literals import Mask, bit, literals, mask
from contrastive_sat.transversals import TooManyError

Table = int
"""A truth table, which is also the set of the assignments at which it is true."""
_MOST_PRIMES = 20_000
_MOST_PAIRS = 20_000_000
"""Past this many primes, or pairs of a row and a clause, counterexamples are the better way."""


class Tables:
    """The truth table of every wire of a circuit, as `tables[wire]`."""

    def __init__(self, circuit: Circuit) -> None:
        self.atom_count = count = len(circuit.atoms)
        self.everything = everything = (1 << (1 << count)) - 1
        """The table that is true at every assignment."""
        self._wires: dict[int, Table] = {}
        for atom in range(1, count + 1):
            period = 1 << atom
            table = (1 << period) - (1 << period // 2)
            while period < 1 << count:
                table, period = table | table << period, 2 * period
            self._wires[atom], self._wires[-atom] = table, everything ^ table
        for output, (is_xor, inputs) in circuit.gates.items():
            tables = [self._wires[wire] for wire in inputs]
            table = tables[0] ^ tables[1] if is_xor else reduce(and_, tables, everything)
            self._wires[output], self._wires[-output] = table, everything ^ table

    def __getitem__(self, wire: int) -> Table:
        return self._wires[wire]

    def falsifying(self, clause: Mask) -> Table:
        """Returns the table of the assignments that falsify a clause."""
        return reduce(
            and_, [self._wires[-literal] for literal in literals(clause)], self.everything
        )

    def assignment(self, table: Table) -> list[int]:
        """Returns the literals of the last assignment in a table."""
        index = table.bit_length() - 1
        return [atom if index >> atom - 1 & 1 else -atom for atom in range(1, self.atom_count + 1)]

    def primes(self, function: Table, usable: Mask, width: int) -> list[Mask]:
        """Returns the prime implicates of at most `width` literals, all of them `usable`.

        They are found by splitting on the last atom. Raises TooManyError if there are too many.
        """
        memo: dict[tuple[Table, int], set[Mask]] = {}

        def primes_of(table: Table, atom: int) -> set[Mask]:
            """Returns the primes of a table over the atoms up to `atom`."""
            if not table or table.bit_count() == 1 << atom:
                return set() if table else {0}
            if (table, atom) not in memo:
                half = 1 << atom - 1
                low, high = table & (1 << half) - 1, table >> half
                primes = without = primes_of(low | high, atom - 1)
                for literal, cofactor in ((bit(atom), low), (bit(-atom), high)):
                    if literal & usable and low != high:
                        rests = primes_of(cofactor, atom - 1) - without
                        primes = primes | {
                            rest | literal for rest in rests if rest.bit_count() < width
                        }
                if len(primes) > _MOST_PRIMES:
                    raise TooManyError
                memo[table, atom] = primes
            return memo[table, atom]

        return sorted(primes_of(function, self.atom_count))

    def rows(
        self, outside: Table, clauses: Sequence[Mask]
    ) -> Iterator[tuple[list[int], list[int]]]:
        """Yields assignments in `outside`, each with the indices of the clauses that it falsifies.

        Those that falsify few come first, and one whose row includes an earlier row is skipped.
        Raises TooManyError if that takes too much work.
        """
        excluded = [self.falsifying(clause) & outside for clause in clauses]
        # Count each assignment's falsified clauses in binary, with one table for each digit.
        digits: list[Table] = [0] * len(clauses).bit_length()
        for carry in excluded:
            for place, digit in enumerate(digits):
                digits[place], carry = digit ^ carry, digit & carry
                if not carry:
                    break
        work = 0
        while outside:
            fewest = outside
            for digit in reversed(digits):
                fewest = fewest & ~digit or fewest
            while fewest := fewest & outside:
                work += len(clauses)
                if work > _MOST_PAIRS:
                    raise TooManyError
                assignment = self.assignment(fewest)
                true = mask(assignment)
                row = [index for index, clause in enumerate(clauses) if not clause & true]
                yield assignment, row
                outside ^= reduce(and_, [excluded[index] for index in row], outside)
