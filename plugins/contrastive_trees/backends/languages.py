"""Two ways to write sets of cells as plain formulas: an atom for each cell, or for each test."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product

from contrastive import Formula, Literal, Vocabulary, all_of, any_of, atom, exactly, implies
from contrastive_trees.backends.expansion import Piece
from contrastive_trees.backends.opaque import CellNames, RowFormula
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, Point, members, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.wording import describe
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class Language(ABC):
    """The atoms in which a question is put, and what they say of the cells."""

    vocabulary: Vocabulary | None = None

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self._sets: dict[tuple[int, Cells], Formula] = {}
        self._outcomes: dict[Outcome, Formula] = {}
        self._labels: dict[Literal, tuple[str, str]] = {}

    def prepare(self, clock: Clock) -> None:  # noqa: B027
        """Do what must come before any formula is written. It may run out of time."""

    @abstractmethod
    def background(self, clock: Clock) -> Formula:
        """Which combinations of atoms are rows."""

    @abstractmethod
    def instance(self, point: Point) -> Formula: ...

    @abstractmethod
    def meaning(self, literal: Literal) -> tuple[int, Cells]:
        """The axis that a literal speaks of, and the cells in which it holds."""

    @abstractmethod
    def _written(self, axis: int, cells: Cells) -> Formula: ...

    @abstractmethod
    def _outcome_written(self, pieces: Iterable[Piece]) -> Formula: ...

    def box(self, sides: Mapping[int, Cells]) -> Formula:
        keys = [key for key in sides.items() if key[1] != self.axes[key[0]].everything]
        for key in keys:
            if key not in self._sets:
                self._sets[key] = self._written(*key)
        return all_of(self._sets[key] for key in keys)

    def outcome_formula(self, outcome: Outcome, pieces: Iterable[Piece]) -> Formula:
        if outcome not in self._outcomes:
            self._outcomes[outcome] = self._outcome_written(pieces)
        return self._outcomes[outcome]

    def labels(self, literals: Iterable[Literal]) -> dict[str, str]:
        return dict(self._labels.get(each) or self._label(each) for each in literals)

    def _label(self, literal: Literal) -> tuple[str, str]:
        axis, cells = self.meaning(literal)
        key, text = (
            "~" * (not literal.positive) + literal.atom,
            describe(self.axes[axis], cells).text,
        )
        return self._labels.setdefault(literal, (key, text))

    def box_of(self, literals: Iterable[Literal]) -> Box:
        box = [axis.everything for axis in self.axes]
        for axis, cells in map(self.meaning, literals):
            box[axis] &= cells
        return box


class CellLanguage(Language):
    """One literal settles one feature, so the size counts features."""

    def __init__(self, names: CellNames) -> None:
        super().__init__(names.axes)
        self.names, self.vocabulary = names, names.vocabulary

    def background(self, clock: Clock) -> Formula:
        return all_of(exactly(1, cells) for cells in self.names.formulas)

    def instance(self, point: Point) -> Formula:
        return RowFormula(self.names, point) if len(point) > 1 else self.names.formulas[0][point[0]]

    def meaning(self, literal: Literal) -> tuple[int, Cells]:
        axis, cell = self.names.places[literal.atom]
        return axis, 1 << cell

    def _outcome_written(self, pieces: Iterable[Piece]) -> Formula:
        # As "none of the other boxes", it shows a solver what a term must contradict.
        return all_of(~self.box(sides) for sides, holds in pieces if not holds)

    def _written(self, axis: int, cells: Cells) -> Formula:
        return any_of(self.names.formulas[axis][cell] for cell in members(cells))


class TestLanguage(Language):
    """The paper's measure: an atom p1, p2, ... for each test."""

    __test__ = False  # Not for pytest, in spite of its name.

    def __init__(self, translation: Translation, further: Iterable[tuple[int, Cells]]) -> None:
        super().__init__(translation.axes)
        self._translation, self._further, self._is_prepared = translation, further, False

    def prepare(self, clock: Clock) -> None:
        if self._is_prepared:
            return
        tests = {*self._further}
        for index, left in clock.during(self._translation.tests()):
            axis = self.axes[index]
            right = axis.everything - left
            shorter = min(left, right, key=lambda cells: (cells.bit_count(), cells))
            tests.add((index, (left if left & 1 else right) if axis.ordered else shorter))
        proper = sorted(test for test in tests if 0 < test[1] < self.axes[test[0]].everything)
        self._meanings: dict[Literal, tuple[int, Cells]] = {}
        self._tests: list[list[tuple[Formula, Cells]]] = [[] for _ in self.axes]
        for number, (index, cells) in clock.during(enumerate(proper, start=1)):
            self._tests[index].append((atom(name := f"p{number}"), cells))
            self._meanings[Literal(name)] = index, cells
            self._meanings[Literal(name, False)] = index, self.axes[index].everything - cells
        self._literals = [
            sorted(
                [*tests, *((~test, axis.everything - own) for test, own in tests)],
                key=lambda each: each[1].bit_count(),
            )
            for axis, tests in clock.during(zip(self.axes, self._tests, strict=True))
        ]
        """For each axis, its tests and their negations, the narrowest first."""
        self._exact = [
            {own: literal for literal, own in each} for each in clock.during(self._literals)
        ]
        self._is_prepared = True

    def background(self, clock: Clock) -> Formula:
        rules = []
        for index, tests in clock.during(enumerate(self._tests)):
            steps = list(pairwise(tests))
            if all(not narrow & ~wide for (_, narrow), (_, wide) in steps):
                rules += [implies(narrow, wide) for (narrow, _), (wide, _) in steps]
            else:
                rules.append(self._patterns(index, self.axes[index].everything))
        return all_of(rules)

    def instance(self, point: Point) -> Formula:
        return all_of(each for axis, cell in enumerate(point) for each in self._pattern(axis, cell))

    def meaning(self, literal: Literal) -> tuple[int, Cells]:
        return self._meanings[literal]

    def _outcome_written(self, pieces: Iterable[Piece]) -> Formula:
        return any_of(self.box(sides) for sides, holds in pieces if holds)

    def _pattern(self, axis: int, cell: int) -> list[Formula]:
        return [test if cells >> cell & 1 else ~test for test, cells in self._tests[axis]]

    def _patterns(self, axis: int, cells: Cells) -> Formula:
        return any_of(dict.fromkeys(all_of(self._pattern(axis, cell)) for cell in members(cells)))

    def _bounds(self, axis: int, cells: Cells) -> list[Cells]:
        """Sets whose intersection is `cells`: for a stretch between two tests, those two."""
        along = self.axes[axis]
        ordered, unordered = (
            cells & (1 << along.ordered) - 1,
            cells >> along.ordered << along.ordered,
        )
        if cells in self._exact[axis] or len(list(along.runs(ordered))) != 1:
            return [cells]
        first, last = next(along.runs(ordered))
        any_unordered = along.everything >> along.ordered << along.ordered
        for below, above in product({unordered, any_unordered}, repeat=2):
            pair = [span(0, last) | below, span(first, along.ordered - 1) | above]
            if below & above == unordered and all(own in self._exact[axis] for own in pair):
                return pair
        return [cells]

    def _written(self, axis: int, cells: Cells) -> Formula:
        """The tightest tests that these cells pass, if that is exact; else each cell's tests."""
        everything, literals = self.axes[axis].everything, self._literals[axis]
        bounds = self._bounds(axis, cells)
        if all(own in self._exact[axis] for own in bounds):
            return all_of(self._exact[axis][own] for own in bounds)
        chosen, reached = [], everything
        for literal, own in literals:
            if not cells & ~own and reached & ~own:
                chosen.append(literal)
                reached &= own
        return all_of(chosen) if reached == cells else self._patterns(axis, cells)
