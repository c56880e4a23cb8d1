"""Tells without a solver which rows of a table can match one case together.

The comparisons of all rules cut a variable's values into *cells*. A row's *box* has, for each
variable, the cells that pass the row's tests of that variable alone. Rows whose boxes do not meet
never match together. The others may, and a solver has to tell. A sum counts as one more variable.

Sets of cells and sets of rows are the bits of integers. A *wire* is a literal of a `Circuit`.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from math import prod
from typing import NamedTuple

from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.rules import Rulebook
from contrastive.variables.axis import Numbers

Box = dict[str, int]
"""The cells of each variable that a row tests."""


class _Test(NamedTuple):
    """A wire that depends on one variable, with the cells in which it is true."""

    variable: str
    cells: int


def members(bits: int) -> Iterator[int]:
    """Yields the positions of an integer's ones, in rising order."""
    digits = f"{bits:b}"[::-1]
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)


class Boxes:
    """The boxes of a table's rows. Each row is given as the wires whose conjunction it is."""

    def __init__(self, book: Rulebook, circuit: Circuit, rows: Sequence[Sequence[int]]) -> None:
        self._all_cells: dict[str, int] = {}
        self._tests: dict[int, _Test] = {}
        self._add_atoms(book, circuit)
        self._add_gates(circuit)
        self._boxes = list(map(self._box, rows))
        self._all_rows = (1 << len(rows)) - 1
        self._meeting: dict[str, dict[int, int]] = {}
        """For each variable and each set of its cells in a box, the rows that share one of them."""
        axes = book.all_axes()
        for variable, rows_by_cells in self._rows_by_cells().items():
            is_number = isinstance(axes.get(variable), Numbers)
            meeting = _meeting_intervals if is_number else _meeting_sets
            self._meeting[variable] = meeting(rows_by_cells, self._all_cells[variable].bit_length())

    def neighbours(self, row: int) -> int:
        """Returns the other rows whose boxes may meet this row's."""
        rows = self._all_rows & ~(1 << row)
        for variable, cells in self._boxes[row].items():
            rows &= self._meeting[variable][cells]
        return rows

    def share(self, row: int) -> float:
        """Returns the share of all combinations of cells that lie in a row's box."""
        box = self._boxes[row].items()
        return prod(cells.bit_count() / self._all_cells[name].bit_count() for name, cells in box)

    def _add_atoms(self, book: Rulebook, circuit: Circuit) -> None:
        """Records the cells of each flag, of each cut of a number, and of each category."""
        for name in book.flags:
            self._all_cells[name] = 0b11
            self._add_test(circuit.number(Literal(name)), name, 0b10)
        for name, axis in book.all_axes().items():
            if isinstance(axis, Numbers):
                self._all_cells[name] = (2 << len(axis.cuts)) - 1
                for cell, cut in enumerate(sorted(axis.cuts)):
                    self._add_test(circuit.wire(axis.cuts[cut]), name, (2 << cell) - 1)
            else:
                self._all_cells[name] = (1 << len(axis.atoms())) - 1
                for cell, category in enumerate(axis.atoms()):
                    self._add_test(circuit.number(Literal(category)), name, 1 << cell)

    def _add_gates(self, circuit: Circuit) -> None:
        """Records the cells of each gate that depends on a single variable."""
        for wire, gate in circuit.gates.items():
            inputs = [self._tests[operand] for operand in gate.inputs if operand in self._tests]
            variables = {test.variable for test in inputs}
            if len(inputs) == len(gate.inputs) and len(variables) == 1:
                combine = operator.xor if gate.is_xor else operator.and_
                cells = reduce(combine, (test.cells for test in inputs))
                self._add_test(wire, variables.pop(), cells)

    def _add_test(self, wire: int, variable: str, cells: int) -> None:
        self._tests[wire] = _Test(variable, cells)
        self._tests[-wire] = _Test(variable, self._all_cells[variable] & ~cells)

    def _box(self, wires: Sequence[int]) -> Box:
        """Returns the box of a conjunction. Tests of several variables at once are left out."""
        box: Box = {}
        for wire in wires:
            if wire in self._tests:
                variable, cells = self._tests[wire]
                box[variable] = box.get(variable, cells) & cells
        return box

    def _rows_by_cells(self) -> dict[str, dict[int, int]]:
        """Returns for each tested variable the rows, grouped by their cells of it."""
        groups: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for row, box in enumerate(self._boxes):
            for variable, cells in box.items():
                groups[variable][cells] |= 1 << row
        for variable, rows_by_cells in groups.items():
            testing_rows = reduce(operator.or_, rows_by_cells.values())
            rows_by_cells[self._all_cells[variable]] |= self._all_rows & ~testing_rows
        return groups


def _meeting_sets(rows_by_cells: dict[int, int], cell_count: int) -> dict[int, int]:
    """Returns for each set of cells the rows that have one of those."""
    rows_with = [0] * cell_count
    for cells, rows in rows_by_cells.items():
        for cell in members(cells):
            rows_with[cell] |= rows
    return {
        cells: reduce(operator.or_, (rows_with[cell] for cell in members(cells)), 0)
        for cells in rows_by_cells
    }


def _meeting_intervals(rows_by_cells: dict[int, int], cell_count: int) -> dict[int, int]:
    """Returns for each set of a number's cells the rows whose first and last cells enclose any.

    Holes are ignored, so that the time is linear although a number may have thousands of cells.
    """
    ends = {
        cells: ((cells & -cells).bit_length() - 1, cells.bit_length() - 1)
        for cells in rows_by_cells
        if cells
    }
    starting_at = [0] * cell_count
    ending_at = [0] * cell_count
    for cells, (first, last) in ends.items():
        starting_at[first] |= rows_by_cells[cells]
        ending_at[last] |= rows_by_cells[cells]
    starting_by = list(accumulate(starting_at, operator.or_))
    ending_from = list(accumulate(reversed(ending_at), operator.or_))[::-1]
    meeting = {
        cells: starting_by[last] & ending_from[first] for cells, (first, last) in ends.items()
    }
    return meeting | {0: 0}
