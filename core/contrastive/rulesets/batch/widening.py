"""Widens a reason's cells to conditions, as `rulesets/regions.py` does, but on boxes.

The *exceptions* are the cases that lack the outcome. A reason's *region* is a box that holds none.
"""

from typing import Any, NamedTuple

from contrastive.rulesets.batch.boxes import Box, Field, Point
from contrastive.rulesets.batch.targets import Target
from contrastive.rulesets.words import values_text
from contrastive.variables import OTHER
from contrastive.variables.axis import Numbers
from contrastive.variables.wording import Interval


class Condition(NamedTuple):
    """What a reason says about one variable."""

    name: str
    text: str
    extent: Interval | tuple[Any, ...]
    """The numbers or the categories that meet it. `OTHER` stands for all that no rule names."""


def widened(exceptions: Target, region: Box, row_boxes: list[Box], valid: Target | None) -> Box:
    """Returns a region in which each number, and each value that no rule names, has grown.

    It first grows within the deciding row's box, so that the row's own bounds are the ones to stay.
    `valid` has the cases that keep the rules, if the reason is only about those.
    """
    space = exceptions.space
    point = space.first_point(region)
    fields = [
        field
        for field in reversed(space.fields_in(space.everything ^ region))
        if not field.categories or field.categories[field.position(point & field.cells)] == OTHER
    ]
    row_box = next((box for box in row_boxes if region & box == region), space.everything)
    for field in fields:
        region = _grown(exceptions, region, point, field, row_box & field.cells, valid)
    for field in fields:
        cells = region & field.cells
        neighbours = field.cells if field.categories else (cells << 1 | cells >> 1) & field.cells
        if neighbours & ~row_box:
            region = _grown(exceptions, region, point, field, field.cells, valid)
    return region


def _grown(
    exceptions: Target, region: Box, point: Point, field: Field, limit: int, valid: Target | None
) -> Box:
    """Returns the region with as many of a variable's cells in `limit` as keep exceptions out."""
    safe = region & field.cells
    others = region ^ safe
    cells = limit if field.categories else _run_around(safe, limit, field)
    while cells != safe:
        exception = exceptions.point_in(others | (cells ^ safe), point)
        if exception is None:
            break
        cells ^= exception & field.cells
        if not field.categories:
            cells = _run_around(safe, cells, field)
    if valid is not None and not field.categories:
        cells = _without_invalid_ends(valid, others, point, field, cells)
    return others | cells


def _run_around(inner: int, cells: int, field: Field) -> int:
    """Returns the unbroken run of a number's `cells` that holds the `inner` ones."""
    gaps = field.cells ^ cells
    lowest_inner = inner & -inner
    gaps_above = gaps & -lowest_inner
    gaps_below = gaps ^ gaps_above
    before_next_gap = (gaps_above & -gaps_above) - 1
    after_previous_gap = -(1 << gaps_below.bit_length())
    return cells & before_next_gap & after_previous_gap


def _without_invalid_ends(
    valid: Target, others: Box, point: Point, field: Field, cells: int
) -> int:
    """Returns a run of cells without those at a bound in which the rules forbid every case.

    A bound beyond such cells would suggest that they give the outcome.
    """
    while cells >> 1 & field.cells & ~cells:
        lowest = cells & -cells
        if valid.point_in(others | lowest, point) is not None:
            break
        cells ^= lowest
    while cells << 1 & field.cells & ~cells:
        highest = 1 << (cells.bit_length() - 1)
        if valid.point_in(others | highest, point) is not None:
            break
        cells ^= highest
    return cells


def condition_of(field: Field, cells: int) -> Condition:
    """Returns the condition that a variable is in some cells. Those of a number are one run."""
    atoms = field.atoms()
    truths = {name: False for name, true_cells in atoms.items() if not true_cells & cells}
    if isinstance(field.axis, Numbers):
        truths |= {name: True for name, true_cells in atoms.items() if not cells & ~true_cells}
        return Condition(field.name, field.axis.text(truths), field.axis.interval(truths))
    values = tuple(value for value in field.categories if field.cell_of(value) & cells)
    if field.axis is not None and OTHER in values:
        return Condition(field.name, field.axis.text(truths), values)
    return Condition(field.name, values_text({field.name: values[0]}), values)
