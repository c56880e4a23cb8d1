"""Turns an explanation into what people read: conditions on features, and an example row.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *box* has a set of cells of each axis. The *foil* is the outcome that is wanted in
place of the row's.

An explanation has three *parts*: θ is true of this row, θ′ of the other one, and χ of both. Side 0
is θ ∧ χ and side 1 is θ′ ∧ χ. Each side is a box of cells, as
"""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import Any, NamedTuple

from contrastive import TRUE, Kind, Result, cnf_formula, satisfy
from contrastive.variables import Phrase
from contrastive_trees.ensemble.boxes import Box, Cells, Region, box_at, overlap, within
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.wording import describe, describe_own, exactly, nearest_value
from contrastive_trees.questions.question import Question
from contrastive_trees.values import for_json

SIDES = {"theta": (0,), "theta_prime": (1,), "chi": (0, 1)}
"""The sides that each part belongs to."""


class Condition(NamedTuple):
    """What an answer says about one feature, such as "30 < age ≤ 40"."""

    part: str
    """"theta" for this row, "theta_prime" for the other one, "chi" for both."""
    feature: Feature
    cells: Cells
    """The cells of the feature in which the condition holds."""
    phrase: Phrase
    """The condition in words, with the intervals and categories that they name."""
    value: Any
    """The feature's value in the row."""
    other_value: Any
    """The feature's value in the example, or in the other row."""

    @property
    def text(self) -> str:
        """The condition in words."""
        return self.phrase.text

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Condition, {self.part}: {shorten(self.text, 160, placeholder=' …')}>"

    def to_dict(self) -> dict[str, Any]:
        """Returns the condition as it stands in an answer's JSON."""
        text, intervals, categories, missing = self.phrase
        return {
            "part": self.part,
            "feature": self.feature.name,
            "text": text,
            "intervals": [
                {"low": low, "low_included": low_included, "high": high}
                for low, low_included, high, _ in intervals
            ],
            "categories": list(map(for_json, categories)),
            "missing": missing,
        }


def boxes_of(question: Question, result: Result) -> list[Box]:
    """Returns a box within each side of the result's explanation.

    Of a clause with several literals, it takes one that is true of the side's row.
    """
    assert result.explanation
    problem = result.problem
    boxes = []
    for side in (0, 1):
        clauses = result.explanation.side(side)
        if question.counts_features:  # Each clause is one cell.
            boxes.append(question.encoder.cells.names.box_of(dict(cell for (cell,) in clauses)))
            continue
        if any(len(clause) > 1 for clause in clauses):
            case = (problem.other or problem.allowed) if side else problem.instance
            true_atoms = satisfy(problem, cnf_formula(clauses) & (case or TRUE)) or frozenset()
            clauses = tuple(
                tuple(test for test in clause if (test.atom in true_atoms) == test.positive)
                for clause in clauses
            )
        boxes.append(question.language.box_of(clause[0] for clause in clauses))
    return boxes


def parts_of(axes: Sequence[Axis], boxes: Sequence[Box]) -> Iterator[tuple[int, str]]:
    """Yields the index of the axis and the part of each condition that the two boxes state."""
    for index, (axis, fact_cells, foil_cells) in enumerate(zip(axes, *boxes, strict=True)):
        if fact_cells != axis.everything:
            yield index, "chi" if fact_cells == foil_cells else "theta"
        if foil_cells not in (axis.everything, fact_cells):
            yield index, "theta_prime"


def example_in(question: Question, allowed: Region, priced: Box, widened: Box) -> Row:
    """Returns the row, moved as little as it takes to get into the foil's widened box.

    A `difference` keeps to the cells that were `priced`, so that the example has the stated cost.
    """
    axes, row, point = question.translation.axes, question.rows[0], question.points[0]
    box = overlap(widened, allowed.box)
    if question.kind is Kind.DIFFERENCE:
        # Any value costs the same in place of a missing one.
        box = [
            wide_cells if axis.missing >> cell & 1 else priced_cells
            for axis, cell, wide_cells, priced_cells in zip(axes, point, box, priced, strict=True)
        ]
    if any(all(within(box, sides)) for sides in allowed.forbidden):
        box = box_at(next(Region(box, allowed.forbidden).points(point)))
    example = list(row)
    for axis, cells, cell in zip(axes, box, point, strict=True):
        if not cells >> cell & 1:
            axis.feature.write(nearest_value(axis, cells, axis.feature.read(row)), example)
    return example


def unchanged_conditions(question: Question, stated: Sequence[Condition]) -> Iterator[Condition]:
    """Yields χ of a `difference`: a condition for each feature that keeps the row's value.

    It names the row's own cell or, where a limit or a formula depends on it, the value itself.
    """
    if question.kind is not Kind.DIFFERENCE or not question.counts_features:
        return
    plan, row = question.plan, question.rows[0]
    stated_columns = {condition.feature.columns for condition in stated}
    derived_columns = {derived.column for derived in plan.links}
    for axis, cell in zip(question.translation.axes, question.points[0], strict=True):
        feature, columns = axis.feature, axis.feature.columns
        if columns not in stated_columns and axis.size > 1 and derived_columns.isdisjoint(columns):
            value = feature.read(row)
            is_exact = cell < axis.ordered and (
                columns[0] in plan.parts or plan.permissions.depends_on_value(feature)
            )
            phrase = exactly(axis, value) if is_exact else describe_own(axis, cell, value)
            yield Condition("chi", feature, 1 << cell, phrase, value, value)


def conditions_of(
    axes: Sequence[Axis],
    boxes: Sequence[Box],
    parts: Sequence[tuple[int, str]],
    rows: Sequence[Row],
) -> list[Condition]:
    """Returns the conditions that `parts` lists, worded so that the two `rows` meet them."""
    conditions = []
    for index, part in parts:
        axis = axes[index]
        values = [axis.feature.read(row) for row in rows]
        cells = boxes[SIDES[part][0]][index]
        # Widening can show that an unproved answer has no need of the condition.
        if cells | axis.undefined != axis.everything:
            phrase = describe(axis, cells, values)
            conditions.append(Condition(part, axis.feature, cells, phrase, *values))
    return conditions


def corners(conditions: Sequence[Condition], side: int, row: Row) -> list[Row]:
    """Returns the row with all conditions of a side at their printed lower, and upper, bounds."""
    lowest, highest = list(row), list(row)
    for condition in conditions:
        if side in SIDES[condition.part]:
            ends = [end for interval in condition.phrase.intervals for end in interval.ends()]
            if ends:
                condition.feature.write(min(ends), lowest)
                condition.feature.write(max(ends), highest)
    return [lowest, highest]
