"""Builds the region to which a row may move a second time, from the values that limits permit.

An *axis* is a feature with the *cells*, intervals or categories, that the model tells apart. A
*box* has a set of cells of each axis, and a *region* is a box without some forbidden boxes.
"""

import math

from contrastive.variables import Ends
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Cells, Region, Sides, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.questions.question import Question
from contrastive_trees.recheck.limits import RowLimits, stored
from contrastive_trees.recheck.rules import broken_boxes


def permitted_region(question: Question, clock: Clock | None = None) -> Region:
    """Returns the cells that the limits, the rules and the earlier alternatives leave open.

    It does not read `question.allowed`. The conditions of advice, the formulas of derived columns
    and the inequalities are not in it, since cells cannot express them.
    """
    axes, point = question.translation.axes, question.points[0]
    limits = RowLimits(question)
    box = [permitted_cells(limits, axis, question.rows[0]) for axis in axes]
    forbidden: list[Sides] = []
    for rule in question.plan.permissions.rules:
        forbidden += broken_boxes(
            rule, axes, question.translation.grid.everything, clock or Clock()
        )
    for changed in question.earlier_changes:
        forbidden.append({index: axes[index].everything ^ (1 << point[index]) for index in changed})
    return Region(box, tuple(forbidden))


def permitted_cells(limits: RowLimits, axis: Axis, row: Row) -> Cells:
    """Returns the cells that hold a value at which the row's feature may end."""
    cells = 0
    for value in (axis.feature.read(row), *axis.unordered):
        if limits.breach(axis, value) is None:
            cells |= 1 << axis.cell_of(value)
    low, high = permitted_numbers(limits, axis.feature)
    if axis.ordered and low <= high:
        cells |= span(axis.cell_of(low), axis.cell_of(high)) & ~axis.missing
    return cells


def permitted_numbers(limits: RowLimits, feature: Feature) -> Ends:
    """Returns the least and the greatest number that the feature may move to."""
    low, high = limits.ends(feature)
    if feature.is_integer:
        least = math.ceil(low) if math.isfinite(low) else low
        greatest = math.floor(high) if math.isfinite(high) else high
        return least, greatest
    return min(low, stored(feature, low)), max(high, stored(feature, high))
