"""What illustrates a finding: its example rows, and the region in which every row fails.

A *witness* is the row, or the two, that the search found. A *box* has some cells of each feature.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis. The *fault* is the set of points at which the claim fails.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import pandas as pd

from contrastive import BackendError, InputError
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.audits.finding import Exhibit, Line
from contrastive_trees.audits.search import AuditSearch, Witness
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, Region, members, narrowed, span, within
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.features.derived import followed
from contrastive_trees.features.wording import describe, nearest_value
from contrastive_trees.search.searcher import OverBudgetError
from contrastive_trees.values import Blank, is_number

_WIDENING_BOXES = 200
"""The work that one try at a wider region may take."""
_REASON_SHARE, _WIDENING_SHARE = 0.1, 0.5
"""The shares of the time limit by which a region's reason, and then its widening, must end."""


def exhibit(space: Space, witness: Witness, scored: Sequence[int]) -> Exhibit:
    """Returns a witness as a finding shows it: its rows, with the models' own scores for them.

    `scored` has, for each model, the class whose score is shown.
    """
    unread = _unread_names(space)
    rows = _anonymous(space, witness.rows, unread)
    scores: list[float] = []
    labelled: list[dict[Any, Any]] = [{} for _ in rows]
    typed_columns: dict[Any, Any] = {}
    for view, index in zip(space.views, scored, strict=True):
        scores += view.predict(rows, True).scores[:, index].tolist()
        schema, model_rows = view.translation.schema, list(map(view.row, rows))
        joint_name = dict(zip(schema.names, view.names, strict=True))
        for shown, row in zip(labelled, model_rows, strict=True):
            for name, value in schema.labelled(row).items():
                shown.setdefault(joint_name[name], value)
        table = schema.layout.table(list(zip(*model_rows, strict=True)), view.translation.dtypes)
        if isinstance(table, pd.DataFrame):
            typed_columns = dict(table.set_axis(view.names, axis=1).items()) | typed_columns
    frame = pd.DataFrame(labelled)
    # It gets the models' dtypes, but not that of an unread column, which may list people's names.
    for name in typed_columns.keys() & set(frame) - unread:
        frame[name] = typed_columns[name]
    line = _line(space, rows[0], scored[0]) if space.twins else None
    return Exhibit(labelled, frame, scores, witness.row, witness.is_in_data, line)


def _unread_names(space: Space) -> set[Any]:
    """Returns the columns that reach no model, no formula and no `where`."""
    read = set(chain.from_iterable(space.names))
    for view in space.views:
        columns = set(view.translation.model.sources)
        for derived in view.derived:
            if derived.is_added or derived.column in columns:
                columns.update(derived.expression.columns)
        read.update(view.names[column] for column in columns)
    return {name for view in space.views for name in view.names} - read


def _anonymous(space: Space, rows: list[Values], unread: set[Any]) -> list[Values]:
    """Returns the rows without their values in the unread columns, which may identify a person.

    A step may check a column before it drops it. So numbers become 0 if the pipeline takes no
    blank, and an encoded category stays if it takes no other.
    """
    encoded = {
        view.names[column] for view in space.views for column in view.translation.model.categories
    }
    blanks = dict.fromkeys(unread, Blank.NAN)
    zeros = {name: 0 for name in unread if is_number(rows[0][name])}
    unencoded = dict.fromkeys(unread - encoded, Blank.NAN)
    for replacements in (blanks, blanks | zeros, unencoded | zeros, zeros):
        replaced = [row | replacements for row in rows]
        with suppress(InputError, TypeError, ValueError):
            for view in space.views:
                view.predict(replaced, True)
            return replaced
    return rows


def _line(space: Space, values: Values, scored: int) -> Line | None:
    """Returns a row's score in each cell of the first doubled axis. None if that has no cell."""
    view, index = space.views[0], next(iter(space.twins))
    axis, row = space.axes[index], view.row(values)
    cells = members(space.region.box[index] & ~axis.missing)
    stops = [nearest_value(axis, 1 << cell, axis.feature.read(row)) for cell in cells]
    if axis.ordered and any(derived.expression.divisors for derived in view.derived):
        stops = [value for value in stops if value != 0]
    if not stops:
        return None
    moved_rows = []
    for value in stops:
        moved = list(row)
        axis.feature.write(value, moved)
        moved_rows.append(followed(view.derived, moved, row))
    scores = view.translation.predict(moved_rows).scores[:, scored]
    return Line(axis.feature.name, stops, scores.tolist())


def region(
    search: AuditSearch, witness: Witness, fault: Target, seconds: float
) -> list[Condition] | None:
    """Returns conditions around the witness under which every row has the fault.

    They are its smallest reason as far as time allows, widened, and with the cells that `where`
    needs. None if `seconds` run out before the verifier has confirmed them.
    """
    space, point, started = search.space, witness.point, time.monotonic()
    search.clock.deadline = started + _REASON_SHARE * seconds
    reason = _reason(search, point, fault)
    ruled = {axis for sides in space.region.forbidden for axis in sides}
    fixed = sorted({*reason, *ruled})
    box = within(space.region.box, {axis: 1 << point[axis] for axis in fixed})
    search.clock.deadline = started + _WIDENING_SHARE * seconds
    with suppress(TimeoutError):
        for axis in fixed:
            box = _widened(search, box, axis, point, fault)
    try:
        if counterexample(fault, box, Clock(started + seconds)):
            raise BackendError("the region of the fault has a row without it")
    except TimeoutError:
        return None
    values = [
        witness.rows[0][names[0]] if axis.ordered else axis.sample(cell)
        for axis, names, cell in zip(space.axes, space.names, point, strict=True)
    ]
    return [
        Condition("theta", axis.feature, cells, describe(axis, cells, [value]), value, value)
        for axis, cells, value in zip(space.axes, box, values, strict=True)
        if cells | axis.undefined != axis.everything
    ]


def _reason(search: AuditSearch, point: Point, fault: Target) -> Collection[int]:
    """Returns the fewest axes found in time whose cells at the point are enough for the fault."""
    task = RowTask(point, fault, ~fault, Region(search.space.grid.everything))
    reason = task.whole(point)
    with suppress(TimeoutError):
        for progress in search.searcher.reasons(task, all_optima=False):
            reason = progress.terms.actual if progress.terms else reason
    return reason


def _widened(search: AuditSearch, box: Box, index: int, point: Point, fault: Target) -> Box:
    """Returns the box with more cells on one axis, where a short search shows the fault in all."""
    axis, cell = search.space.axes[index], point[index]
    room = search.space.region.free_cells(box, index)
    candidates = [room]
    if cell < axis.ordered:
        candidates += [span(0, cell), span(cell, axis.ordered - 1)]
    candidates += [1 << unordered for unordered in range(axis.ordered, axis.size)]
    for cells in search.clock.during(candidates):
        wider = narrowed(box, index, box[index] | cells & room)
        with suppress(OverBudgetError):
            if wider != box and not search.searcher.counterexample(
                fault, wider, point, _WIDENING_BOXES
            ):
                box = wider
    return box
