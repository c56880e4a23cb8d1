"""Two ways to write sets of cells as plain formulas: an atom for each cell, or for each test.

The choice decides what an explanation's size counts: features, or the model's tests.

An *axis* is a feature that the model tests, and its *cells* are the intervals or categories that
the model tells apart. A *point* has one cell of each axis, and a *box* has some. A set of cells is
a bit mask.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product

from contrastive import Formula, Literal, Vocabulary, all_of, any_of, atom, exactly, implies
from contrastive_trees.backends.expansion import Piece
from contrastive_trees.backends.opaque import CellNames
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, Point, members, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.wording import describe
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class Language(ABC):
    """The atoms in which a question is put, and what they say of the cells."""

    vocabulary: Vocabulary | None = None
    """The literals that an explanation may use. None permits all."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self._cell_formulas: dict[tuple[int, Cells], Formula] = {}
        self._outcome_formulas: dict[Outcome, Formula] = {}
        self._labels: dict[Literal, tuple[str, str]] = {}

    def prepare(self, clock: Clock) -> None:  # noqa: B027
        """Does what must come before any formula is written. It may raise TimeoutError."""

    @abstractmethod
    def background(self, clock: Clock) -> Formula:
        """Returns the formula that says which combinations of atoms are rows."""

    @abstractmethod
    def instance(self, point: Point) -> Formula:
        """Returns the formula of one row."""

    @abstractmethod
    def meaning(self, literal: Literal) -> tuple[int, Cells]:
        """Returns the axis that a literal speaks of, and the cells in which it holds."""

    @abstractmethod
    def _write_cells(self, axis: int, cells: Cells) -> Formula:
        """Returns the formula that says that an axis has one of these cells."""

    @abstractmethod
    def _write_outcome(self, pieces: Iterable[Piece]) -> Formula:
        """Returns the formula that holds in just those pieces that have the outcome."""

    def box(self, sides: Mapping[int, Cells]) -> Formula:
        """Returns the formula of a box, which is given by the cells of some axes."""
        restricted = [side for side in sides.items() if side[1] != self.axes[side[0]].everything]
        for side in restricted:
            if side not in self._cell_formulas:
                self._cell_formulas[side] = self._write_cells(*side)
        return all_of(self._cell_formulas[side] for side in restricted)

    def outcome_formula(self, outcome: Outcome, pieces: Iterable[Piece]) -> Formula:
        """Returns the formula of an outcome. Its `pieces` are read only the first time."""
        if outcome not in self._outcome_formulas:
            self._outcome_formulas[outcome] = self._write_outcome(pieces)
        return self._outcome_formulas[outcome]

    def labels(self, literals: Iterable[Literal]) -> dict[str, str]:
        """Returns words for the literals, as `Problem.labels` takes them."""
        return dict(self._labels.get(literal) or self._label(literal) for literal in literals)

    def _label(self, literal: Literal) -> tuple[str, str]:
        """Returns a literal's key and its words, and caches them."""
        axis, cells = self.meaning(literal)
        key = literal.atom if literal.positive else f"~{literal.atom}"
        return self._labels.setdefault(literal, (key, describe(self.axes[axis], cells).text))

    def box_of(self, literals: Iterable[Literal]) -> Box:
        """Returns the box in which all these literals hold."""
        box = [axis.everything for axis in self.axes]
        for axis, cells in map(self.meaning, literals):
            box[axis] &= cells
        return box


class CellLanguage(Language):
    """An atom for each cell. One literal settles one feature, so the size counts features."""

    def __init__(self, names: CellNames) -> None:
        super().__init__(names.axes)
        self.names, self.vocabulary = names, names.vocabulary

    def background(self, clock: Clock) -> Formula:
        """Returns the formula that gives each axis exactly one cell."""
        return all_of(exactly(1, cells) for cells in self.names.formulas)

    def instance(self, point: Point) -> Formula:
        """Returns the conjunction of the point's cells."""
        return self.names.formula(point)

    def meaning(self, literal: Literal) -> tuple[int, Cells]:
        """Returns the axis and the one cell of a literal. The vocabulary has no negated ones."""
        axis, cell = self.names.places[literal.atom]
        return axis, 1 << cell

    def _write_outcome(self, pieces: Iterable[Piece]) -> Formula:
        # As "none of the other boxes", it shows a solver what a term must contradict.
        return all_of(~self.box(sides) for sides, holds in pieces if not holds)

    def _write_cells(self, axis: int, cells: Cells) -> Formula:
        return any_of(self.names.formulas[axis][cell] for cell in members(cells))


class TestLanguage(Language):
    """An atom p1, p2, ... for each test of the model. The size counts tests, as in the paper."""

    __test__ = False  # Not for pytest, in spite of its name.

    def __init__(self, translation: Translation, further: Iterable[tuple[int, Cells]]) -> None:
        """`further` are tests that the limits need, each as an axis and the cells that pass."""
        super().__init__(translation.axes)
        self._translation, self._further = translation, further
        self._is_prepared = False

    def prepare(self, clock: Clock) -> None:
        """Numbers the tests. It may raise TimeoutError, and then starts anew the next time."""
        if self._is_prepared:
            return
        self._meanings: dict[Literal, tuple[int, Cells]] = {}
        self._tests: list[list[tuple[Formula, Cells]]] = [[] for _ in self.axes]
        """For each axis, the atoms of its tests, with the cells that pass."""
        for number, (index, cells) in clock.during(enumerate(self._distinct_tests(clock), 1)):
            name = f"p{number}"
            self._tests[index].append((atom(name), cells))
            self._meanings[Literal(name)] = index, cells
            self._meanings[Literal(name, False)] = index, self.axes[index].everything - cells
        self._literals: list[dict[Cells, Formula]] = []
        """For each axis, its tests and their negations by their cells, the narrowest first."""
        for axis, tests in clock.during(zip(self.axes, self._tests, strict=True)):
            negations = [(~test, axis.everything - cells) for test, cells in tests]
            by_width = sorted([*tests, *negations], key=lambda literal: literal[1].bit_count())
            self._literals.append({cells: literal for literal, cells in by_width})
        self._is_prepared = True

    def _distinct_tests(self, clock: Clock) -> list[tuple[int, Cells]]:
        """Returns each test that parts an axis. One and its negation count as the same test."""
        tests = set(self._further)
        for index, left in clock.during(self._translation.tests()):
            right = self.axes[index].everything - left
            if self.axes[index].ordered:
                tests.add((index, left if left & 1 else right))  # The side of the low numbers.
            else:
                tests.add((index, min(left, right, key=lambda cells: (cells.bit_count(), cells))))
        return sorted(
            (index, cells) for index, cells in tests if 0 < cells < self.axes[index].everything
        )

    def background(self, clock: Clock) -> Formula:
        """Returns how the tests of each axis depend on each other, as age ≤ 30 implies age ≤ 40."""
        rules = []
        for index, tests in clock.during(enumerate(self._tests)):
            neighbours = list(pairwise(tests))
            if all(not narrow & ~wide for (_, narrow), (_, wide) in neighbours):
                rules += [implies(narrow, wide) for (narrow, _), (wide, _) in neighbours]
            else:
                rules.append(self._any_cell(index, self.axes[index].everything))
        return all_of(rules)

    def instance(self, point: Point) -> Formula:
        """Returns the conjunction of how each test turns out at the point."""
        by_axis = (self._test_results(axis, cell) for axis, cell in enumerate(point))
        return all_of(literal for literals in by_axis for literal in literals)

    def meaning(self, literal: Literal) -> tuple[int, Cells]:
        """Returns the axis of a test, and the cells that pass it or, if it is negated, fail it."""
        return self._meanings[literal]

    def _write_outcome(self, pieces: Iterable[Piece]) -> Formula:
        return any_of(self.box(sides) for sides, holds in pieces if holds)

    def _write_cells(self, axis: int, cells: Cells) -> Formula:
        """Returns the tightest tests that the cells pass or, if that is not exact, lists them."""
        literals, bounds = self._literals[axis], self._bounds(axis, cells)
        if all(bound in literals for bound in bounds):
            return all_of(literals[bound] for bound in bounds)
        chosen, admitted = [], self.axes[axis].everything
        for passing, literal in literals.items():
            if not cells & ~passing and admitted & ~passing:
                chosen.append(literal)
                admitted &= passing
        return all_of(chosen) if admitted == cells else self._any_cell(axis, cells)

    def _test_results(self, axis: int, cell: int) -> list[Formula]:
        """Returns each test of an axis, negated if the cell fails it."""
        return [test if cells >> cell & 1 else ~test for test, cells in self._tests[axis]]

    def _any_cell(self, axis: int, cells: Cells) -> Formula:
        """Returns the formula that the tests of an axis turn out as in one of these cells."""
        conjunctions = (all_of(self._test_results(axis, cell)) for cell in members(cells))
        return any_of(dict.fromkeys(conjunctions))

    def _bounds(self, index: int, cells: Cells) -> list[Cells]:
        """Returns the two tests between which the cells are one interval, or else `[cells]`."""
        axis, literals = self.axes[index], self._literals[index]
        all_unordered = axis.everything >> axis.ordered << axis.ordered
        unordered = cells & all_unordered
        runs = list(axis.runs(cells & ~all_unordered))
        if cells in literals or len(runs) != 1:
            return [cells]
        first, last = runs[0]
        for below, above in product({unordered, all_unordered}, repeat=2):
            pair = [span(0, last) | below, span(first, axis.ordered - 1) | above]
            if below & above == unordered and all(bound in literals for bound in pair):
                return pair
        return [cells]
