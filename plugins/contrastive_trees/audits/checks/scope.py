"""Checks that a space holds just the rows that the user asked about, and that examples are in it.

An *axis* is a feature with the *cells*, intervals or categories, that the model tells apart. A
*box* has a set of cells of each axis, and a *region* is a box without some forbidden boxes. Each
axis on which two rows may differ has a *twin* for the second row (see `space.py`).

Every function here raises BackendError if its check fails.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from contrastive import BackendError, InputError
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.check.verifier import find_outside
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Region, Sides, members, point_in, within
from contrastive_trees.recheck.formulas import truth_values
from contrastive_trees.recheck.rules import broken_boxes, holds_in_row
from contrastive_trees.values import is_number, native


def check_region(space: Space, clock: Clock) -> None:
    """Builds the region of `where` again, by testing values, and compares it with the space's."""
    defined = [axis.everything & ~axis.undefined for axis in space.axes]
    of_one_row = list(space.clashes)
    for rule in space.rules:
        of_one_row += broken_boxes(rule, space.rule_axes, defined, clock)
    forbidden = [
        {places[axis]: cells for axis, cells in sides.items()}
        for places in space.places
        for sides in of_one_row
    ]
    rebuilt = Region(defined, tuple(forbidden))
    for inner, outer in ((rebuilt, space.region), (space.region, rebuilt)):
        for sides in _boxes_outside(outer, space.grid.everything):
            if find_outside(Region(within(inner.box, sides), inner.forbidden), point_in, clock):
                raise BackendError("the search and the verifier disagree on the rows to audit")


def _boxes_outside(region: Region, everything: Box) -> Iterator[Sides]:
    """Yields boxes that together hold all points outside a region."""
    for axis, cells in enumerate(region.box):
        if cells != everything[axis]:
            yield {axis: everything[axis] & ~cells}
    yield from region.forbidden


def check_twins(space: Space, features: Collection[str]) -> None:
    """Checks that two rows can differ in the features and in what is derived from them, alone."""
    if not features:
        return
    view, named = space.views[0], _named_axes(space, features)
    trees = view.scoring.trees
    mattering = set(np.delete(trees.nodes["axis"], trees.roots).tolist())
    following = set()
    for _, derived in space.formulas():
        parts = {view.axis_of[column] for column in derived.expression.columns}
        mattering |= parts
        if parts & named:
            following.add(view.axis_of[derived.column])
    # If the model reads none of the features, both rows get one outcome, whatever `where` says.
    is_unread = not space.twins and not named & mattering
    if not is_unread and space.twins.keys() != named | following:
        raise BackendError("the search and the verifier disagree on how two rows may differ")


def _named_axes(space: Space, features: Collection[str]) -> set[int]:
    """Returns the axes of the named columns and groups, as far as they have any."""
    names, axis_of = space.builders[0].names, space.views[0].axis_of
    columns = (column for name in features if name in names.all for column in names.columns(name))
    return {axis_of[column] for column in columns if column in axis_of}


def check_order(space: Space, order: Sequence[int]) -> None:
    """Checks that an order has each cell of the first doubled axis that holds a permitted value."""
    index = next(iter(space.twins))
    axis = space.axes[index]
    cells = list(members(space.region.box[index] & ~axis.missing))
    if (list(order) if axis.ordered else sorted(order)) != cells:
        raise BackendError(f"the search has not put the values of {axis.feature.name!r} in order")


def check_rows(space: Space, rows: Sequence[Values], data_row: Values | None) -> None:
    """Checks by their values that an example's rows meet `where`, and differ only as they may.

    Derived columns must follow their parts, except in the `data_row`, which is as the user gave it.
    """
    for values in rows:
        if not _meets_where(space, values):
            raise BackendError(f"the search's example does not meet `where`: {values}")
        if values != data_row and not _follows_formulas(space, values):
            raise BackendError(f"the search's example does not follow its formulas: {values}")
    free_names = {name for axis in space.twins for name in space.names[axis]}
    free_names.update(
        view.names[derived.column] for view in space.views for derived in view.derived
    )
    for name in rows[0].keys() - free_names:
        if native(rows[0][name]) != native(rows[-1][name]):
            raise BackendError(f"the two rows of the search's example differ in {name!r}")


def _meets_where(space: Space, values: Values) -> bool:
    """Returns whether a row's values satisfy all rules and inequalities of `where`."""
    row = space.views[0].row(values)
    numbers = {column: (value, value) for column, value in enumerate(row) if is_number(value)}
    keeps_rules = all(holds_in_row(rule, space.rule_axes, row) for rule in space.rules)
    return keeps_rules and all(True in truth_values(rule, numbers) for rule in space.inequalities)


def _follows_formulas(space: Space, values: Values) -> bool:
    """Returns whether each derived column that has an axis is what its parts give."""
    try:
        for view, derived in space.formulas():
            derived.check(view.row(values))
    except InputError:
        return False
    return True
