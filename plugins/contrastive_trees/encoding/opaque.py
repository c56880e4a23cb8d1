"""A model in the IR: an atom for each cell, and formulas that answer for themselves."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from math import inf

from contrastive import Assignment, Formula, Literal, Opaque, Vocabulary, atom
from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.space import Axis, Box, Point, narrowed, overlap, point_in
from contrastive_trees.engine.reach import Reach


class CellNames:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        names = [axis.feature.name for axis in axes]
        if len(set(names)) < len(names):  # A group of dummies may be named like a column.
            names = [f"{name}#{index}" for index, name in enumerate(names)]
        self.literals = [
            [Literal(f"{name}#{cell}") for cell in range(axis.size)]
            for name, axis in zip(names, axes, strict=True)
        ]
        self.formulas = [[atom(each.atom) for each in own] for own in self.literals]
        self.places = {
            each.atom: (axis, cell)
            for axis, own in enumerate(self.literals)
            for cell, each in enumerate(own)
        }
        self.vocabulary = Vocabulary(each for own in self.literals for each in own)

    def box_of(self, term: Mapping[str, bool]) -> Box:
        box = [axis.everything for axis in self.axes]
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
        return frozenset(own[cell].atom for own, cell in zip(self.literals, point, strict=True))


class _OverCells(Opaque):
    def __init__(self, name: str, names: CellNames) -> None:
        super().__init__(name)
        self.names = names

    def atoms(self) -> tuple[str, ...]:
        return tuple(self.names.places)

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


class BoxFormula(_OverCells):
    """The row lies in a box. With the whole space for a box, this is the background."""

    def __init__(self, names: CellNames, box: Box) -> None:
        super().__init__("a box of cells", names)
        self.box = box
        self.is_everything = box == [axis.everything for axis in names.axes]

    def value(self, assignment: Assignment) -> bool:
        point = self.names.point_of(assignment)
        return point is not None and all(s >> c & 1 for s, c in zip(self.box, point, strict=True))

    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        if value:
            both = overlap(box, self.box)
            return point_in(both) if all(both) else None
        for axis, own in enumerate(self.box):
            if beyond := box[axis] & ~own:
                return point_in(narrowed(box, axis, beyond))
        return None


class ClassFormula(_OverCells):
    """The model's own `predict` gives the row this class."""

    def __init__(self, names: CellNames, ensemble: Ensemble, index: int) -> None:
        super().__init__("a model's class formula", names)
        self.ensemble, self.index = ensemble, index

    def value(self, assignment: Assignment) -> bool:
        point = self.names.point_of(assignment)
        return point is not None and self.ensemble.class_at(point) == self.index

    def excludes(self, other: Formula) -> bool:
        return (
            isinstance(other, ClassFormula)
            and other.ensemble is self.ensemble
            and other.index != self.index
        )

    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        reach = Reach(self.ensemble, deadline)
        if not value:
            return reach.outside(box, self.index, point_in(box))
        rivals = [each for each in range(self.ensemble.class_count) if each != self.index]
        return reach.inside(box, self.index, point_in(box), rivals)
