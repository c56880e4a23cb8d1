"""The rows of the user's data, as points of an audit's space and with the models' predictions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contrastive_trees.arrays import Array, flags_of
from contrastive_trees.audits.matching import are_equal
from contrastive_trees.audits.predictions import NO_CELL, DataPredictions, blocks_of
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Sides
from contrastive_trees.features.derived import Derived, floats_of
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.values import Blank

_MOST_COMPARED = 5000
PredictionTest = Callable[[list[Prediction]], Array]
"""From each model's prediction for some rows, which of those rows pass."""


class Sample:
    """Of two models, the rows are the first one's, with the further columns of the second."""

    def __init__(self, space: Space, data: Sequence[DataPredictions]) -> None:
        """`data` is that of each model of the space."""
        self._space, self._data = space, data
        self._sources: dict[Any, tuple[DataPredictions, int]] = {}
        """For each name, the first table that has it, and its column there."""
        for view, table in zip(space.views, data, strict=True):
            for column, name in enumerate(view.names):
                self._sources.setdefault(name, (table, column))
        self._has_own_rows = [True, *(self._shares_rows(n) for n in range(1, len(data)))]
        """For each model, whether these are the rows of its own data."""
        needs_second_table = len(self._sources) > len(space.views[0].names)
        is_whole = all(self._has_own_rows) or not needs_second_table
        self.size = data[0].schema.size if is_whole else 0

    @property
    def has_other_data(self) -> bool:
        """Whether a model has data with other rows than these."""
        tables = zip(self._data, self._has_own_rows, strict=True)
        return any(table.schema.size and not has_own_rows for table, has_own_rows in tables)

    def _shares_rows(self, model: int) -> bool:
        schema = self._data[model].schema
        if not 0 < schema.size == self._data[0].schema.size:
            return False
        names = enumerate(self._space.views[model].names)
        used = [(column, name) for column, name in names if column not in schema.model.dropped]
        return all(are_equal(schema.column(column), self._column(name)) for column, name in used)

    def _column(self, name: Any) -> Any:
        table, column = self._sources[name]
        return table.schema.column(column)

    def values(self, row: int) -> Values:
        """One row. A column that no model looks at is left blank, as it may identify a person."""
        rows = {table: table.schema.row(row) for table in self._data if row < table.schema.size}
        return {
            name: rows[table][column] if name in self._space.used_names else Blank.NAN
            for name, (table, column) in self._sources.items()
        }

    def cells(self, axis: int) -> Array:
        """Each row's cell on one axis. Of a pair, both rows are the data's."""
        if not self.size:
            return np.zeros(0, int)
        names = self._space.names[axis]
        for view, table in zip(self._space.views, self._data, strict=True):
            if all(name in view.names for name in names):
                return table.cells(self._space.axes[axis], list(map(view.names.index, names)))
        raise AssertionError("every axis comes from one of the models")

    @cached_property
    def _columns_of_cells(self) -> list[Array]:
        return list(map(self.cells, range(len(self._space.axes))))

    def points(self, rows: Array) -> Iterator[tuple[int, Point]]:
        """Each of these rows with its point."""
        for block in blocks_of(rows, len(self._space.axes)):
            points = np.column_stack([cells[block] for cells in self._columns_of_cells])
            for row, point in zip(block.tolist(), points, strict=True):
                yield row, tuple(point.tolist())

    def point(self, row: int) -> Point:
        """A value with no cell is given the first."""
        return tuple(max(int(cells[row]), 0) for cells in self._columns_of_cells)

    @cached_property
    def inside(self) -> Array:
        """The rows that meet `where`."""
        if not self.size:
            return np.zeros(0, int)
        box, forbidden = self._space.region
        is_kept = self._are_in(dict(enumerate(box)))
        for sides in forbidden:
            is_kept &= ~self._are_in(sides)
        names = self._space.views[0].names
        for rule in self._space.inequalities:
            numbers = {column: floats_of(self._column(names[column])) for column in rule.columns}
            with np.errstate(all="ignore"):
                is_kept &= rule.test(rule.left.at(numbers), rule.right.at(numbers))
        return np.flatnonzero(is_kept)

    def _are_in(self, sides: Sides) -> Array:
        is_in = np.ones(self.size, bool)
        for axis, permitted in sides.items():
            cells = self._columns_of_cells[axis]
            is_in &= flags_of(permitted, self._space.axes[axis].size)[cells] & (cells != NO_CELL)
        return is_in

    def nearest(self, point: Point) -> int | None:
        """A row that differs from the point on few axes, and by few cells."""
        if not self.size:
            return None
        stride = -(-self.size // _MOST_COMPARED)
        distances = np.zeros(len(range(0, self.size, stride)))
        for axis, cells, cell in zip(self._space.axes, self._columns_of_cells, point, strict=True):
            gaps = np.abs(cells[::stride].astype(int) - cell)
            distances += (gaps > 0) + (gaps / axis.size if axis.ordered else 0)
        return int(distances.argmin()) * stride

    def predict_all(self, clock: Clock) -> None:
        """Put every row of each model's data to that model. See `DataPredictions.complete`."""
        for table in self._data:
            table.complete(clock)

    @property
    def notes(self) -> list[str]:
        return [table.refusal_note for table in self._data if table.refusal_note]

    @property
    def predicted_rows(self) -> Array:
        """The rows that meet `where`, and that the models have predicted so far."""
        rows = self.inside
        for table, has_own_rows in zip(self._data, self._has_own_rows, strict=True):
            if has_own_rows:
                rows = rows[table.is_predicted[rows]]
        return rows

    def prediction(self, rows: Array, model: int = 0) -> Prediction:
        """A model's own, for some of the `predicted_rows`."""
        if len(rows) and not self._has_own_rows[model]:
            return self._space.views[model].predict(map(self.values, rows.tolist()))
        classes, scores = self._data[model].prediction
        return Prediction(classes[rows], scores[rows])

    def rows_passing(self, test: PredictionTest, clock: Clock) -> Iterator[Array]:
        """Blocks of the `predicted_rows` whose predictions pass a test."""
        for rows in clock.during(blocks_of(self.predicted_rows, len(self._sources))):
            yield rows[test([self.prediction(rows, model) for model in range(len(self._data))])]

    def twin_groups(self, rows: Array, exact_axes: set[int]) -> Array:
        """A number for each row, which is equal for rows that differ only on the doubled axes.

        On the `exact_axes` they must have the same value, and on the others the same cell.
        """
        groups = np.zeros(len(rows), int)
        for axis in self._space.places[0]:
            if axis in self._space.twins:
                continue
            if groups.max(initial=-1) + 1 == len(rows):
                break
            codes = self._columns_of_cells[axis][rows].astype(int)
            if axis in exact_axes:
                codes = pd.factorize(self._column(self._space.names[axis][0]))[0][rows] + 1
            groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
        return groups

    def rows_off_their_formula(self) -> Iterator[tuple[int, Derived]]:
        """The rows in which a derived column is not in the cell that its parts give it.

        That happens when it was rounded the other way, or computed in another precision.
        """
        for view in self._space.views if self.size else ():
            for derived in view.derived:
                if derived.column not in view.axis_of:
                    continue
                axis = view.axis_of[derived.column]
                parts = derived.expression.columns
                numbers = {part: floats_of(self._column(view.names[part])) for part in parts}
                for part, code in derived.codes:
                    numbers[part] = np.where(numbers[part] == code, np.nan, numbers[part])
                with np.errstate(all="ignore"):
                    computed = derived.rounded(derived.expression.at(numbers))[self.inside]
                cells = np.searchsorted(np.array(self._space.axes[axis].cuts, float), computed)
                is_off = ~np.isnan(computed) & (cells != self._columns_of_cells[axis][self.inside])
                yield from ((row, derived) for row in self.inside[is_off].tolist())
