"""The rows of the user's data, as points of an audit's space and with the models' predictions.

A *point* has one *cell* for each *axis*: the stretch between two of a model's thresholds, or the
category, that the row's value of that feature is in. Rows are named by their position in the data.

In a question about two rows, an axis on which they may differ is *doubled*: it has a *twin* for the
second row.

The *space* is all rows that the claim speaks of, and a *view* is one model on it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.arrays import Array, flags_of
from contrastive_trees.audits.matching import are_equal
from contrastive_trees.audits.predictions import DataPredictions, blocks_of
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Sides
from contrastive_trees.features.derived import Derived, floats_of
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.translation.joining import NO_CELL

_MOST_COMPARED = 5000
"""Among more rows than this, the nearest is looked for in an even sample."""
PredictionTest = Callable[[list[Prediction]], Array]
"""From each model's prediction for some rows, which of those rows pass."""


class Sample:
    """The data of one audit question. Its `size` is 0 if there is none that all models can take.

    Of two models, the rows are the leading one's, with the further columns of the other.
    """

    def __init__(self, space: Space, data: Sequence[DataPredictions], leading: int = 0) -> None:
        """`data` has the table and the predictions of each model of the space."""
        self._space, self._data, self._leading = space, data, leading
        self._tables = list(zip(space.views, data, strict=True))
        """Each model with its table, the leading one first."""
        self._tables.insert(0, self._tables.pop(leading))
        self._sources: dict[Any, tuple[DataPredictions, int]] = {}
        """For each name, the first table that has it, and its column there."""
        for view, table in self._tables:
            for column, name in enumerate(view.names):
                self._sources.setdefault(name, (table, column))
        self.has_own_rows = list(map(self._shares_rows, range(len(data))))
        """For each model, whether these are the rows of its own data."""
        needs_second_table = len(self._sources) > len(space.views[leading].names)
        is_whole = all(self.has_own_rows) or not needs_second_table
        self.size = data[leading].schema.size if is_whole else 0

    def of_challenger(self) -> "Sample":
        """Returns the sample with the rows of the second model's data."""
        return Sample(self._space, self._data, leading=1)

    @property
    def has_other_data(self) -> bool:
        """Whether a model has data with other rows than these."""
        tables = zip(self._data, self.has_own_rows, strict=True)
        return any(table.schema.size and not has_own_rows for table, has_own_rows in tables)

    def _shares_rows(self, model: int) -> bool:
        """Whether a model's table has the leading one's values, in the columns that it uses."""
        if model == self._leading:
            return True
        schema = self._data[model].schema
        if not 0 < schema.size == self._data[self._leading].schema.size:
            return False
        names = enumerate(self._space.views[model].names)
        used = [(column, name) for column, name in names if column not in schema.model.dropped]
        return all(are_equal(schema.column(column), self._column(name)) for column, name in used)

    def _column(self, name: Any) -> Any:
        """Returns a named column, from the first table that has it."""
        table, column = self._sources[name]
        return table.schema.column(column)

    def values(self, row: int) -> Values:
        """Returns one row, by the names of its columns."""
        rows = {table: table.schema.row(row) for table in self._data if row < table.schema.size}
        return {name: rows[table][column] for name, (table, column) in self._sources.items()}

    @cached_property
    def cells(self) -> list[Array]:
        """For each axis, the cell of every row."""
        return list(map(self._cells_on, range(len(self._space.axes))))

    def _cells_on(self, axis: int) -> Array:
        """Returns each row's cell on one axis. A twin axis has the same as its original."""
        if not self.size:
            return np.zeros(0, int)
        names = self._space.names[axis]
        view, table = next(pair for pair in self._tables if set(names) <= set(pair[0].names))
        return table.cells(self._space.axes[axis], list(map(view.names.index, names)))

    def points(self, rows: Array) -> Iterator[tuple[int, Point]]:
        """Yields each of these rows with its point."""
        for block in blocks_of(rows, len(self._space.axes)):
            points = np.column_stack([cells[block] for cells in self.cells])
            for row, point in zip(block.tolist(), points, strict=True):
                yield row, tuple(point.tolist())

    def point(self, row: int) -> Point:
        """Returns a row's point. A value that has no cell is given the first."""
        return tuple(max(int(cells[row]), 0) for cells in self.cells)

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
        """Returns for each row whether it has one of the permitted cells on each of some axes."""
        is_in = np.ones(self.size, bool)
        for axis, permitted in sides.items():
            cells = self.cells[axis]
            is_in &= flags_of(permitted, self._space.axes[axis].size)[cells] & (cells != NO_CELL)
        return is_in

    def nearest(self, point: Point) -> int | None:
        """Returns a row that differs from the point on few axes, and by few cells."""
        if not self.size:
            return None
        stride = ceil(self.size / _MOST_COMPARED)
        distances = np.zeros(len(range(0, self.size, stride)))
        for axis, cells, cell in zip(self._space.axes, self.cells, point, strict=True):
            gaps = np.abs(cells[::stride].astype(int) - cell)
            distances += (gaps > 0) + (gaps / axis.size if axis.ordered else 0)
        return int(distances.argmin()) * stride

    def predict_all(self, clock: Clock) -> None:
        """Puts every row of each model's data to that model. See `DataPredictions.complete`."""
        for table in self._data:
            table.complete(clock)

    @property
    def notes(self) -> list[str]:
        """What to tell the user of rows that a model itself refuses."""
        return [table.refusal_note for table in self._data if table.refusal_note]

    @property
    def predicted_rows(self) -> Array:
        """The rows that meet `where`, and that the models have predicted so far."""
        rows = self.inside
        for table, has_own_rows in zip(self._data, self.has_own_rows, strict=True):
            if has_own_rows:
                rows = rows[table.is_predicted[rows]]
        return rows

    def prediction(self, rows: Array, model: int = 0) -> Prediction:
        """Returns a model's own prediction for some of the `predicted_rows`."""
        if len(rows) and not self.has_own_rows[model]:
            return self._space.views[model].predict(map(self.values, rows.tolist()))
        classes, scores = self._data[model].prediction
        return Prediction(classes[rows], scores[rows])

    def rows_passing(self, test: PredictionTest, clock: Clock) -> Iterator[tuple[int, Point]]:
        """Yields each of the `predicted_rows` whose predictions pass a test, with its point."""
        for rows in clock.during(blocks_of(self.predicted_rows, len(self._sources))):
            predictions = [self.prediction(rows, model) for model in range(len(self._data))]
            yield from clock.during(self.points(rows[test(predictions)]))

    def first_row_passing(self, test: PredictionTest, clock: Clock) -> int | None:
        """Returns the first of the `predicted_rows` that all models take and that passes a test."""
        blocks = list(blocks_of(self.predicted_rows, len(self._sources)))
        while blocks:
            clock.check()
            rows = blocks.pop(0)
            try:
                predictions = [self.prediction(rows, model) for model in range(len(self._data))]
            except InputError:  # A model may refuse a row of the other's table.
                if len(rows) > 1:
                    blocks[:0] = np.array_split(rows, 2)
                continue
            passing_rows = rows[test(predictions)]
            if len(passing_rows):
                return int(passing_rows[0])
        return None

    def twin_groups(self, rows: Array, exact_axes: set[int]) -> Array:
        """Returns a number for each row, equal for those that differ only on the doubled axes.

        On the `exact_axes` they must have the same value, and on the others the same cell.
        """
        groups = np.zeros(len(rows), int)
        for axis in self._space.places[0]:
            if axis in self._space.twins:
                continue
            if groups.max(initial=-1) + 1 == len(rows):
                break
            codes = self.cells[axis][rows].astype(int)
            if axis in exact_axes:
                codes = pd.factorize(self._column(self._space.names[axis][0]))[0][rows] + 1
            groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
        return groups

    def rows_off_their_formula(self) -> Iterator[tuple[int, Derived]]:
        """Yields each row with a derived column that is not in the cell that its parts give it.

        That happens when it was rounded the other way, or computed in another precision.
        """
        if not self.size:
            return
        for view, derived in self._space.formulas():
            axis, parts = view.axis_of[derived.column], derived.expression.columns
            numbers = {part: floats_of(self._column(view.names[part])) for part in parts}
            for part, code in derived.codes:
                numbers[part] = np.where(numbers[part] == code, np.nan, numbers[part])
            with np.errstate(all="ignore"):
                computed = derived.rounded(derived.expression.at(numbers))[self.inside]
            cells = np.searchsorted(np.array(self._space.axes[axis].cuts, float), computed)
            is_off = ~np.isnan(computed) & (cells != self.cells[axis][self.inside])
            yield from ((row, derived) for row in self.inside[is_off].tolist())
