"""What illustrates a finding: its rows, the score along a feature, and the region of the fault."""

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
_REASON_SHARE, _WIDENING_SHARE = 0.1, 0.5
"""The shares of the time limit by which a region's reason, and then its widening, must end."""


def exhibit(space: Space, witness: Witness, scored: Sequence[int]) -> Exhibit:
    """`scored` has the class whose score is shown, for each model."""
    unread = _unread_names(space)
    witness = witness._replace(rows=_anonymous(space, witness.rows, unread))
    scores: list[float] = []
    rows, frames = [dict[object, object]() for _ in witness.rows], []
    for view, index in zip(space.views, scored, strict=True):
        own, schema = list(map(view.row, witness.rows)), view.translation.schema
        scores += view.predict(witness.rows, True).scores[:, index].tolist()
        joint_name = dict(zip(schema.names, view.names, strict=True))
        for row, values in zip(rows, own, strict=True):
            for name, value in schema.labelled(values).items():
                row.setdefault(joint_name[name], value)
        table = schema.layout.table(list(zip(*own, strict=True)), view.translation.dtypes)
        if isinstance(table, pd.DataFrame):
            # The dtype of a dropped column may list its values, such as people's names.
            is_used = [name not in unread for name in view.names]
            frames.append(table.set_axis(view.names, axis=1).loc[:, is_used])
    frame = pd.DataFrame(rows)
    for name, column in chain.from_iterable(each.items() for each in reversed(frames)):
        if name in frame:  # With the dtypes that the models get.
            frame[name] = column
    line = _line(space, witness.rows[0], scored[0]) if space.twins else None
    return Exhibit(rows, frame, scores, witness.row, witness.is_in_data, line)


def _unread_names(space: Space) -> set[Any]:
    """The columns that reach no model, no formula and no `where`."""
    read = set(chain.from_iterable(space.names))
    for view in space.views:
        columns = set(view.translation.model.sources)
        for derived in view.derived:
            if derived.is_added or derived.column in columns:
                columns.update(derived.expression.columns)
        read.update(view.names[column] for column in columns)
    return {name for view in space.views for name in view.names} - read


def _anonymous(space: Space, rows: list[Values], unread: Collection[Any]) -> list[Values]:
    """The rows without their values in the unread columns, which may identify a person.

    A step may check a column before it drops it. So numbers become 0 if the pipeline takes no
    blank, and a category stays if it takes no other.
    """
    present = [name for name in unread if name in space.used_names]
    if not present:
        return rows
    blanks = dict.fromkeys(present, Blank.NAN)
    zeros = {name: 0 for name in present if is_number(rows[0][name])}
    for replacements in (blanks, blanks | zeros, zeros):
        replaced = [row | replacements for row in rows]
        with suppress(InputError, TypeError, ValueError):
            for view in space.views:
                view.predict(replaced, True)
            return replaced
    return rows


def _line(space: Space, row: Values, scored: int) -> Line | None:
    view, index = space.views[0], next(iter(space.twins))
    axis, own, rows = space.axes[index], view.row(row), []
    cells = members(space.region.box[index] & ~axis.missing)
    values = [nearest_value(axis, 1 << cell, axis.feature.read(own)) for cell in cells]
    if any(each.expression.divisors for each in view.derived) and axis.ordered:
        values = [value for value in values if value]
    for value in values:
        axis.feature.write(value, moved := list(own))
        rows.append(followed(view.derived, moved, own))
    scores = view.translation.predict(rows).scores[:, scored].tolist() if rows else []
    return Line(axis.feature.name, values, scores) if rows else None


def region(
    search: AuditSearch, witness: Witness, fault: Target, seconds: float
) -> list[Condition] | None:
    """Conditions around the witness under which every row has the fault, found in `seconds`.

    They are its smallest reason as far as time allows, widened, and with the cells that `where`
    needs. None if the time runs out before the verifier has confirmed them.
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
    """The fewest axes found in time whose cells at the point are enough for the fault."""
    task = RowTask(point, fault, ~fault, Region(search.space.grid.everything))
    reason = task.whole(point)
    with suppress(TimeoutError):
        for progress in search.searcher.reasons(task, all_optima=False):
            reason = progress.terms.actual if progress.terms else reason
    return reason


def _widened(search: AuditSearch, box: Box, index: int, point: Point, fault: Target) -> Box:
    """The box with more cells on one axis, as far as a short search shows the fault throughout."""
    axis, cell = search.space.axes[index], point[index]
    room = search.space.region.room(box, index)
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
