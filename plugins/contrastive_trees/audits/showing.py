"""What illustrates a finding: its rows, the score along a feature, and the region of the fault."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import pandas as pd

from contrastive import BackendError
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.audits.finding import Exhibit, Line
from contrastive_trees.audits.hunt import Hunt, Witness
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Region, members, narrowed
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.features.derived import followed
from contrastive_trees.features.wording import describe, nearest_value
from contrastive_trees.search.searcher import OverBudgetError

_WIDENING_BOXES = 200


def exhibit(space: Space, witness: Witness, scored: Sequence[int]) -> Exhibit:
    """`scored` has the class whose score is shown, for each model."""
    scores: list[float] = []
    rows, frames = [dict[object, object]() for _ in witness.rows], []
    for view, index in zip(space.views, scored, strict=True):
        own, schema = list(map(view.row, witness.rows)), view.translation.schema
        scores += view.predict(witness.rows, True).scores[:, index].tolist()
        for row, values in zip(rows, own, strict=True):
            row |= schema.labelled(values) | row
        table = schema.layout.table(list(zip(*own, strict=True)), view.translation.dtypes)
        frames += [table] * isinstance(table, pd.DataFrame)
    frame = pd.DataFrame(rows)
    for name, column in chain.from_iterable(each.items() for each in reversed(frames)):
        if name in frame:  # With the dtypes that the models get.
            frame[name] = column
    line = _line(space, witness.rows[0], scored[0]) if space.twins else None
    return Exhibit(rows, frame, scores, witness.row, witness.is_in_data, line)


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


def region(hunt: Hunt, witness: Witness, fault: Target) -> list[Condition]:
    """The witness's smallest reason, as far as time allows, with the cells that `where` needs."""
    space, searcher, point = hunt.space, hunt.searcher, witness.point
    task = RowTask(point, fault, ~fault, Region(space.grid.everything))
    kept = task.whole(point)
    with suppress(TimeoutError):
        for progress in searcher.reasons(task, all_optima=False):
            kept = progress.terms.actual if progress.terms else kept
    hunt.clock.deadline = float("inf")
    ruled = {axis for sides in space.region.forbidden for axis in sides}
    box = [1 << point[n] if n in kept or n in ruled else x for n, x in enumerate(space.region.box)]
    for index in sorted({*kept, *ruled}):
        room, axis, cell = space.region.room(box, index), space.axes[index], point[index]
        ordered = (1 << axis.ordered) - 1
        sides = [ordered & (1 << cell) - 1, ordered >> cell << cell] * (cell < axis.ordered)
        for more in (room, *sides, *(1 << n for n in range(axis.ordered, axis.size))):
            wider = narrowed(box, index, box[index] | more & room)
            with suppress(OverBudgetError):
                if wider != box and not searcher.counterexample(
                    fault, wider, point, _WIDENING_BOXES
                ):
                    box = wider
    if counterexample(fault, box, Clock()):
        raise BackendError("the region of the fault has a row without it")
    values = [
        witness.rows[0][names[0]] if axis.ordered else axis.sample(cell)
        for axis, names, cell in zip(space.axes, space.names, point, strict=True)
    ]
    return [
        Condition("theta", axis.feature, cells, describe(axis, cells, [value]), value, value)
        for axis, cells, value in zip(space.axes, box, values, strict=True)
        if cells | axis.undefined != axis.everything
    ]
