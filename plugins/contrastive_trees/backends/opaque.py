"""A question about one row of a model, as a `Problem` of the core.

An *axis* is a feature that the model tests, and its *cells* are the intervals or categories that
the model tells apart. A *point* has one cell of each axis, and a *box* has some. A *region* is a
box without some forbidden ones. In code, a box is one bit mask of cells for each axis.

Each cell of each axis is an atom, and the atoms of a row's cells are true. The model is not
written out: its outcomes are *opaque* formulas, which answer queries by calling the verifier.

The *fact* is the row's outcome, and the *foil* the outcome asked about. The *background* is what
every assignment must satisfy. A `RowTask` is the same question as the tree searches take it.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from math import inf
from typing import Any, NamedTuple, Self

from contrastive import (
    Assignment,
    Criteria,
    Explanation,
    Formula,
    Kind,
    Literal,
    LiteralCosts,
    Opaque,
    Problem,
    Vocabulary,
    all_of,
    atom,
)
from contrastive_trees.arrays import Array
from contrastive_trees.backends.loading import load_kernels
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, Region, narrowed, overlap, point_in, within
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.features.axis import Axis
from contrastive_trees.translation.scoring import Outcome


class _AxisAtoms(NamedTuple):
    """The atoms of one axis, in each of the forms that `CellNames` needs."""

    literals: list[Literal]
    formulas: list[Formula]
    places: dict[str, tuple[int, int]]
    vocabulary: frozenset[Literal]


@lru_cache(4096)
def _axis_atoms(name: str, axis: int, size: int) -> _AxisAtoms:
    """Returns an axis's atoms. They are cached, as most axes have the same cells for all rows."""
    literals = [Literal(f"{name}#{cell}") for cell in range(size)]
    places = {literal.atom: (axis, cell) for cell, literal in enumerate(literals)}
    return _AxisAtoms(literals, list(map(atom, places)), places, frozenset(literals))


class CellNames:
    """Gives each cell an atom, such as `age#3`, and converts between atoms and cells."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        names = [axis.feature.name for axis in axes]
        if len(set(names)) < len(names):  # A group of dummies may be named like a column.
            names = [f"{name}#{index}" for index, name in enumerate(names)]
        by_axis = [_axis_atoms(names[index], index, axis.size) for index, axis in enumerate(axes)]
        self.literals = [atoms.literals for atoms in by_axis]
        """`literals[axis][cell]` is that cell's literal. `formulas` is indexed alike."""
        self.formulas = [atoms.formulas for atoms in by_axis]
        self.places: dict[str, tuple[int, int]] = {}
        """The axis and the cell of each atom."""
        for atoms in by_axis:
            self.places |= atoms.places
        self.vocabulary = Vocabulary(frozenset().union(*(atoms.vocabulary for atoms in by_axis)))
        self.everything = [axis.everything for axis in axes]
        """The box of all rows."""

    def box_of(self, term: Mapping[str, bool]) -> Box:
        """Returns the box of the rows in which these atoms have these truth values."""
        box = list(self.everything)
        for name, is_true in term.items():
            axis, cell = self.places[name]
            box[axis] &= 1 << cell if is_true else ~(1 << cell)
        return box

    def point_of(self, assignment: Assignment) -> Point | None:
        """Returns the point whose atoms are true, or None unless each axis has exactly one."""
        places = sorted(self.places[name] for name in assignment)
        is_point = [axis for axis, _ in places] == list(range(len(self.axes)))
        return tuple(cell for _, cell in places) if is_point else None

    def assignment(self, point: Point) -> frozenset[str]:
        """Returns the atoms that are true at a point."""
        return frozenset([self.literals[axis][cell].atom for axis, cell in enumerate(point)])

    def formula(self, point: Point) -> Formula:
        """Returns the conjunction of a point's cells."""
        return all_of(self.formulas[axis][cell] for axis, cell in enumerate(point))

    def explanation(self, terms: Terms) -> Explanation:
        """Returns the `Explanation` for a search's two terms, which are conjunctions of cells.

        Its parts are the cells only in the row's term (θ), only in the foil's (θ′), and in both
        (χ).
        """
        actual, changed_case = terms.actual.items(), terms.changed_case.items()
        parts = actual - changed_case, changed_case - actual, actual & changed_case
        return Explanation(
            *([[self.literals[axis][cell]] for axis, cell in part] for part in parts)
        )


class CellCosts(LiteralCosts):
    """What it costs to move one row to each cell."""

    def __init__(self, names: CellNames, offsets: Array, row: Point, prices: Array) -> None:
        """`prices` has the cells of all axes in turn, and `offsets` says where each axis begins."""
        self.names, self.row, self.prices, self._offsets = names, row, prices, offsets

    def of(self, literal: Literal) -> int:
        """Returns the cost of moving to the literal's cell, in ten-thousandths.

        A negative literal costs `UNIT`.
        """
        axis, cell = self.names.places[literal.atom]
        return int(self.prices[self._offsets[axis] + cell]) if literal.positive else self.UNIT


class _OverCells(Opaque):
    """An opaque formula over the atoms of cells. A subclass only has to search a box."""

    def __init__(self, name: str, names: CellNames) -> None:
        super().__init__(name)
        self.names = names

    def atoms(self) -> tuple[str, ...]:
        """Returns the atoms of all cells."""
        return tuple(self.names.places)

    def value(self, assignment: Assignment) -> bool:
        """Returns whether the assignment is a row at which the formula holds."""
        point = self.names.point_of(assignment)
        return point is not None and bool(self._point_in([1 << cell for cell in point], True, inf))

    def witness(self, term: Mapping[str, bool], value: bool) -> Assignment | None:
        """Returns a row that extends `term` and gives the formula `value`, if there is one."""
        return self.witness_before(inf, term, value)

    def witness_before(
        self, deadline: float, term: Mapping[str, bool], value: bool
    ) -> Assignment | None:
        """Returns what `witness` does, but raises TimeoutError at the deadline."""
        box = self.names.box_of(term)
        point = self._point_in(box, value, deadline) if all(box) else None
        return None if point is None else self.names.assignment(point)

    @abstractmethod
    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        """Returns a point of the box at which the formula has this value, if there is one."""


class RegionFormula(_OverCells):
    """Says that the row lies in a region. For the region of all rows, it is the background."""

    def __init__(self, names: CellNames, region: Region) -> None:
        super().__init__("a region of cells", names)
        self.region = region

    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        return point_inside(self.region, box) if value else point_outside(self.region, box)


def point_inside(region: Region, box: Box) -> Point | None:
    """Returns a point of the box that lies in the region, if there is one."""
    return next(Region(overlap(box, region.box), region.forbidden).points(), None)


def point_outside(region: Region, box: Box) -> Point | None:
    """Returns a point of the box that does not lie in the region, if there is one."""
    for axis, cells in enumerate(region.box):
        if box[axis] & ~cells:
            return point_in(narrowed(box, axis, box[axis] & ~cells))
    forbidden_parts = (within(box, sides) for sides in region.forbidden)
    return next((point_in(part) for part in forbidden_parts if all(part)), None)


class OutcomeFormula(_OverCells):
    """Says that the model gives the row an outcome: a class, or a score in some range."""

    def __init__(
        self, names: CellNames, outcome: Outcome, target: Target, kind: Kind, clock: Clock
    ) -> None:
        """`kind` is that of the problem, and `clock` counts the work of its search."""
        super().__init__("an outcome of a model", names)
        self.outcome, self.target, self.kind, self.clock = outcome, target, kind, clock

    def __invert__(self) -> "OutcomeFormula":
        """Returns the formula of the opposite outcome.

        That is the negation only under the background, where each axis has exactly one cell.
        """
        return OutcomeFormula(self.names, ~self.outcome, ~self.target, self.kind, self.clock)

    def prepare(self) -> None:
        """Loads the compiled searches in a worker, before its time starts to count."""
        if not isinstance(self.target, LeafTarget):
            load_kernels(self.kind)

    def excludes(self, other: Formula) -> bool:
        """Returns whether `other` is an outcome of the same model, and no row can have both."""
        if not isinstance(other, OutcomeFormula):
            return False
        return other.names is self.names and self.outcome.excludes(other.outcome)

    def _point_in(self, box: Box, value: bool, deadline: float) -> Point | None:
        return counterexample(~self.target if value else self.target, box, Clock(deadline))


class RowProblem(Problem):
    """A `RowTask` as a `Problem`, whose opaque formulas are built only if someone reads them.

    Every result holds its problem, but the tree search never reads the formulas. A copy that
    `dataclasses.replace` makes has ordinary formulas, and none of the four attributes below.
    """

    row_task: RowTask
    """The question as the tree searches take it."""
    names: CellNames
    """The atom of each cell."""
    outcomes: tuple[Outcome, Outcome]
    """The outcomes of the fact and of the foil."""
    clock: Clock
    """Counts the search's work."""

    @classmethod
    def of(cls, **attributes: Any) -> Self:
        """Builds the problem from the four attributes above and `Problem`'s fields.

        `attributes` also has `kind`, `objective`, `costs`, `fact_label` and `foil_label`. They come
        from a request that is checked already, so `Problem.__init__` is not called.
        """
        problem = cls.__new__(cls)
        vars(problem).update(
            attributes,
            criteria=Criteria(attributes["objective"], attributes["costs"]),
            vocabulary=attributes["names"].vocabulary,
            is_opaque=True,
            max_width=1,
            labels={},
            expect={},
        )
        return problem

    @cached_property
    def fact(self) -> Formula:
        """The row's outcome. For a `separator`, which asks why the row has it, the row itself."""
        if self.kind is Kind.SEPARATOR:
            return self.names.formula(self.row_task.row)
        return OutcomeFormula(
            self.names, self.outcomes[0], self.row_task.fact, self.kind, self.clock
        )

    @cached_property
    def foil(self) -> Formula:
        """The outcome that the row does not have."""
        return OutcomeFormula(
            self.names, self.outcomes[1], self.row_task.foil, self.kind, self.clock
        )

    @cached_property
    def instance(self) -> Formula | None:
        """The row as a conjunction of cells. None for a `separator`, where it is the `fact`."""
        return self.names.formula(self.row_task.row) if self.kind.has_instance else None

    @cached_property
    def other(self) -> Formula | None:
        """The row that it is compared with, if there is one."""
        return self.names.formula(self.row_task.other) if self.row_task.other else None

    @cached_property
    def background(self) -> Formula:
        """Says that each axis has exactly one cell."""
        return RegionFormula(self.names, Region(self.names.everything))

    @cached_property
    def allowed(self) -> Formula | None:
        """The region that the changed row must lie in. None if the kind changes no row."""
        region = self.row_task.allowed
        return RegionFormula(self.names, region) if self.kind.is_counterfactual else None
