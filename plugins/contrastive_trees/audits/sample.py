"""The user's rows, as points of a space."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from contrastive_trees.arrays import Array, flags_of
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.ensemble.boxes import Point, Sides
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.schema import Schema
from contrastive_trees.values import native

_MOST_COMPARED = 5000


class Sample:
    def __init__(self, space: Space, known: dict[tuple[int, Axis], Array]) -> None:
        """`known` keeps the cells of the first model's axes from one question to the next."""
        self._space, self._known = space, known
        self._schemas = [view.translation.schema for view in space.views]
        sizes = {each.size for each in self._schemas}
        self.size = sizes.pop() if len(sizes) == 1 else 0

    def values(self, row: int) -> Values:
        pairs = (zip(x.names, x.row(row), strict=True) for x in reversed(self._schemas))
        return dict(pair for own in pairs for pair in own)

    @cached_property
    def points(self) -> Array:
        """Of a pair, both rows are the data's."""
        space = self._space
        if not self.size:
            return np.zeros((0, len(space.axes)), int)
        columns = []
        for axis, names in zip(space.axes, space.names, strict=True):
            own = next(x for x in self._schemas if all(name in x.names for name in names))
            places = list(map(own.names.index, names))
            if own is not self._schemas[0]:
                columns.append(_cells(axis, own, places))
            else:
                if (key := (places[0], axis)) not in self._known:
                    self._known[key] = _cells(axis, own, places)
                columns.append(self._known[key])
        return np.column_stack(columns)

    @cached_property
    def inside(self) -> list[int]:
        """The rows whose cells meet `where`."""
        box, forbidden = self._space.region
        is_kept = self._are_in(dict(enumerate(box))) & (self.points >= 0).all(axis=1)
        for sides in forbidden:
            is_kept &= ~self._are_in(sides)
        return list(np.flatnonzero(is_kept).tolist())

    def _are_in(self, sides: Sides) -> Array:
        sizes = self._space.grid.sizes
        flags = [flags_of(cells, sizes[n])[self.points[:, n]] for n, cells in sides.items()]
        return np.asarray(np.all(flags, axis=0))

    def nearest(self, point: Point) -> int | None:
        """A row that differs on few axes, and by few cells."""
        if not self.size:
            return None
        grid, stride = self._space.grid, -(-self.size // _MOST_COMPARED)
        points = self.points[::stride]
        gaps = np.abs(points - point) / grid.sizes * (np.array(grid.ordered) > 0)
        return int(((points != point) + gaps).sum(axis=1).argmin()) * stride


def _cells(axis: Axis, schema: Schema, columns: Sequence[int]) -> Array:
    """For each row. −1 is for a value that the axis does not have."""
    series = [schema.column(column) for column in columns]
    if axis.ordered and series[0].dtype.kind in "iuf" and not series[0].hasnans:
        return np.asarray(np.searchsorted(np.array(axis.cuts, float), series[0].to_numpy(float)))
    codes = np.zeros(schema.size, int)
    for each in series:
        own = pd.factorize(
            each.map(type).astype(str) + each.map(str)
            if each.dtype == object and each.hasnans
            else each
        )[0]
        codes = pd.factorize(codes * (own.max() + 2) + own + 1)[0]
    cells = []
    for first in np.unique(codes, return_index=True)[1].tolist():
        values = (native(each.iloc[first]) for each in series)
        row = dict(zip(axis.feature.columns, values, strict=True))
        try:
            cells.append(axis.cell_of(axis.feature.read(row)))  # type: ignore[arg-type]
        except KeyError:
            cells.append(-1)
    return np.array(cells)[codes]
