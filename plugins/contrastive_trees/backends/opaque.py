"""A model in the IR: an atom for each cell, and formulas that answer for themselves."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

from contrastive import (
    Assignment,
    Explanation,
    Formula,
    Kind,
    Literal,
    LiteralCosts,
    Op,
    Opaque,
    Vocabulary,
    atom,
)
from contrastive_trees.arrays import Array
from contrastive_trees.backends.loading import load_kernels
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, Region, narrowed, overlap, point_in, within
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.ensemble.tasks import Terms
from contrastive_trees.features.axis import Axis
from contrastive_trees.search.choice import searcher_for
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.translation.scoring import Outcome


class _Atoms(NamedTuple):
    literals: list[Literal]
    formulas: list[Formula]
    places: dict[str, tuple[int, int]]
    vocabulary: frozenset[Literal]


@lru_cache(4096)
def _atoms(name: str, axis: int, size: int) -> _Atoms:
    """Limits that differ for each row change few axes, so the others' atoms are kept."""
    literals = [Literal(f"{name}#{cell}") for cell in range(size)]
    places = {each.atom: (axis, cell) for cell, each in enumerate(literals)}
    return _Atoms(literals, [atom(each.atom) for each in literals], places, frozenset(literals))


class CellNames:
    """The atom of each cell."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        names = [axis.feature.name for axis in axes]
        if len(set(names)) < len(names):  # A group of dummies may be named like a column.
            names = [f"{name}#{index}" for index, name in enumerate(names)]
        atoms = [_atoms(names[index], index, axis.size) for index, axis in enumerate(axes)]
        self.literals = [each.literals for each in atoms]
        self.formulas = [each.formulas for each in atoms]
        self.places: dict[str, tuple[int, int]] = {}
        usable: set[Literal] = set()
        for each in atoms:
            self.places |= each.places
            usable |= each.vocabulary
        self.vocabulary = Vocabulary(usable)
        self.everything = [axis.everything for axis in axes]

    def box_of(self, term: Mapping[str, bool]) -> Box:
        box = list(self.everything)
        for name, positive in term.items():
            axis, cell = self.places[name]
            box[axis] &= 1 << cell if positive else ~(1 << cell)
        return box

    def point_of(self, assignment: Assignment) -> Point | None:
        """None unless exactly one cell of each axis is true."""
        places = sorted(self.places[name] for name in assignment)
        is_point = [axis for axis, _ in places] == list(range(len(self.axes)))
        return tuple(cell for _, cell in places) if is_point else None

    def assignment(self, point: Point) -> frozenset[str]:
        return frozenset([own[cell][0] for own, cell in zip(self.literals, point, strict=True)])

    def explanation(self, terms: Terms) -> Explanation:
        this, that, literals = terms.actual.items(), terms.would_be.items(), self.literals
        parts = this - that, that - this, this & that
        return Explanation(*([[literals[axis][cell]] for axis, cell in part] for part in parts))


class RowFormula(Formula):
    """The conjunction of a row's cells, which need not be read again to tell the row."""

    def __init__(self, names: CellNames, point: Point) -> None:
        super().__init__(Op.AND, tuple(map(list.__getitem__, names.formulas, point)))
        self.names, self.point = names, point


class CellCosts(LiteralCosts):
    """What it costs to move one row to each cell."""

    def __init__(self, names: CellNames, offsets: Array, row: Point, prices: Array) -> None:
        self.names, self.row, self.prices, self._offsets = names, row, prices, offsets

    def of(self, literal: Literal) -> int:
        axis, cell = self.names.places[literal.atom]
        return int(self.prices[self._offsets[axis] + cell]) if literal.positive else self.UNIT


class _OverCells(Opaque):
    def __init__(self, name: str, names: CellNames) -> None:
        super().__init__(name)
        self.names = names

    def atoms(self) -> tuple[str, ...]:
        return tuple(self.names.places)

    def value(self, assignment: Assignment) -> bool:
        point = self.names.point_of(assignment)
        return point is not None and self._point_in([1 << c for c in point], True, inf) is not None

    def witness(self, term: Mapping[str, bool], value: bool) -> Assignment | None:
        return self.witness_before(inf, term, value)

    def witness_before(
        self, deadline: float, term: Mapping[str, bool], value: bool
    ) -> Assignment | None:
        box = self.names.box_of(term)
        point = self._point_in(box, value, deadline) if all(box) else None
        return None if point is None else self.names.assignment(point)

    @abstractmethod
    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None: ...


class RegionFormula(_OverCells):
    """The row lies in a region. With the whole space for one, this is the background."""

    def __init__(self, names: CellNames, region: Region) -> None:
        super().__init__("a region of cells", names)
        self.region = region
        self.is_everything = region.box == names.everything and not region.forbidden

    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        own, forbidden = self.region
        if self.is_everything:
            return point_in(box) if value else None
        if value:
            return next(Region(overlap(box, own), forbidden).points(), None)
        beyond = (
            narrowed(box, axis, box[axis] & ~cells)
            for axis, cells in enumerate(own)
            if box[axis] & ~cells
        )
        for outside in (*beyond, *(within(box, sides) for sides in forbidden)):
            if all(outside):
                return point_in(outside)
        return None


class OutcomeFormula(_OverCells):
    """The model gives the row this outcome. The verifier answers each question to it."""

    def __init__(
        self, names: CellNames, outcome: Outcome, target: Target, kind: Kind, clock: Clock
    ) -> None:
        """`kind` is that of the problem, and `clock` notes how much work its search takes."""
        super().__init__("an outcome of a model", names)
        self.outcome, self.target, self.kind, self.clock = outcome, target, kind, clock
        self._holds_in: Box | None = None
        """The latest box throughout which it was found to hold."""

    def __invert__(self) -> "OutcomeFormula":
        """The negation among rows, which are all that the background leaves."""
        return OutcomeFormula(self.names, ~self.outcome, ~self.target, self.kind, self.clock)

    def searcher(self) -> Searcher:
        return searcher_for(isinstance(self.target, LeafTarget), self.kind, self.clock)

    def prepare(self) -> None:
        if not isinstance(self.target, LeafTarget):
            load_kernels(self.kind)

    def excludes(self, other: Formula) -> bool:
        is_alike = isinstance(other, OutcomeFormula) and other.names is self.names
        return is_alike and self.outcome.excludes(other.outcome)  # type: ignore[attr-defined]

    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        if value:
            return counterexample(~self.target, box, Clock(deadline))
        if box != self._holds_in and (point := counterexample(self.target, box, Clock(deadline))):
            return point
        self._holds_in = box
        return None
