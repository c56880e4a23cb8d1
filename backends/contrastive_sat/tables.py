"""For few atoms, the whole cover at once: truth tables as big integers replace the SAT calls.

Bit i of a table is the value at the assignment whose atom n is bit n - 1 of i.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

from contrastive import Circuit
from contrastive_sat.literals import Mask, bit, literals, mask
from contrastive_sat.transversals import TooManyError

Table = int
_MOST_PRIMES = 20_000
_MOST_PAIRS = 20_000_000
"""Of a row and a clause. Past these limits, counterexamples are the better way."""


class Tables:
    def __init__(self, circuit: Circuit) -> None:
        self.atom_count = count = len(circuit.atoms)
        self.everything = everything = (1 << (1 << count)) - 1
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
        return reduce(and_, [self._wires[-each] for each in literals(clause)], self.everything)

    def assignment(self, table: Table) -> list[int]:
        """The literals of one assignment in a table."""
        index = table.bit_length() - 1
        return [n if index >> n - 1 & 1 else -n for n in range(1, self.atom_count + 1)]

    def primes(self, function: Table, usable: Mask, width: int) -> list[Mask]:
        """The prime implicates, by splitting on the last atom."""
        known: dict[tuple[Table, int], set[Mask]] = {}

        def of(table: Table, atom: int) -> set[Mask]:
            if not table or table.bit_count() == 1 << atom:
                return set() if table else {0}
            if (table, atom) not in known:
                half = 1 << atom - 1
                low, high = table & (1 << half) - 1, table >> half
                found = without = of(low | high, atom - 1)
                for literal, cofactor in ((bit(atom), low), (bit(-atom), high)):
                    if literal & usable and low != high:
                        rests = of(cofactor, atom - 1) - without
                        found = found | {
                            rest | literal for rest in rests if rest.bit_count() < width
                        }
                if len(found) > _MOST_PRIMES:
                    raise TooManyError
                known[table, atom] = found
            return known[table, atom]

        return sorted(of(function, self.atom_count))

    def rows(
        self, outside: Table, clauses: Sequence[Mask]
    ) -> Iterator[tuple[list[int], list[int]]]:
        """Assignments outside a bound, each with the indices of the clauses that it falsifies.

        Those that falsify few come first, and one whose row includes an earlier row is skipped.
        """
        excluded = [self.falsifying(clause) & outside for clause in clauses]
        digits: list[Table] = [0] * len(clauses).bit_length()  # Of each assignment's count.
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
                if (work := work + len(clauses)) > _MOST_PAIRS:
                    raise TooManyError
                true = mask(assignment := self.assignment(fewest))
                row = [index for index, clause in enumerate(clauses) if not clause & true]
                yield assignment, row
                outside ^= reduce(and_, [excluded[index] for index in row], outside)
