"""From an explanation's literals to what people read: conditions on features, and an example."""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import Any, NamedTuple

from contrastive import TRUE, Explanation, Kind, Problem, cnf_formula, satisfy
from contrastive.variables import Phrase
from contrastive_trees.backends.languages import Language
from contrastive_trees.ensemble.boxes import Box, Cells, Region, overlap, within
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.wording import describe, describe_own, exactly, nearest_value
from contrastive_trees.questions.question import Question
from contrastive_trees.values import for_json

SIDES = {"theta": (0,), "theta_prime": (1,), "chi": (0, 1)}


class Condition(NamedTuple):
    part: str
    """"theta" for this row, "theta_prime" for the other one, "chi" for both."""
    feature: Feature
    cells: Cells
    phrase: Phrase
    value: Any
    """The row's."""
    other_value: Any
    """The example's, or the other row's."""

    @property
    def text(self) -> str:
        return self.phrase.text

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Condition, {self.part}: {shorten(self.text, 160, placeholder=' …')}>"

    def to_dict(self) -> dict[str, Any]:
        text, intervals, categories, missing = self.phrase
        return {
            "part": self.part,
            "feature": self.feature.name,
            "text": text,
            "intervals": [{"low": a, "low_included": b, "high": c} for a, b, c, _ in intervals],
            "categories": list(map(for_json, categories)),
            "missing": missing,
        }


def boxes_of(problem: Problem, explanation: Explanation, language: Language) -> list[Box]:
    """A box within each side. Of a wide clause, it takes a literal that the side's case has."""
    boxes = []
    for side, case in enumerate((problem.instance, problem.other or problem.allowed)):
        clauses = explanation.side(side)
        if any(len(clause) > 1 for clause in clauses):
            true = satisfy(problem, cnf_formula(clauses) & (case or TRUE)) or frozenset()
            clauses = tuple(tuple(x for x in c if (x.atom in true) == x.positive) for c in clauses)
        boxes.append(language.box_of(clause[0] for clause in clauses))
    return boxes


def parts_of(axes: Sequence[Axis], boxes: Sequence[Box]) -> Iterator[tuple[int, str]]:
    """The axis and the part of each condition, in column order."""
    for index, (axis, actual, other) in enumerate(zip(axes, *boxes, strict=True)):
        for part, cells in (
            (("chi", actual),) if actual == other else (("theta", actual), ("theta_prime", other))
        ):
            if cells != axis.everything:
                yield index, part


def example_in(question: Question, allowed: Region, found: Box, widened: Box) -> Row:
    """The row, moved as little as it can be. A `difference` keeps to the cells that were priced."""
    axes, row, point = question.translation.axes, question.rows[0], question.points[0]
    box = overlap(widened, allowed.box)
    if question.kind is Kind.DIFFERENCE:
        # Any value costs the same in place of a missing one.
        box = [
            wide if a.missing >> c & 1 else own
            for a, c, wide, own in zip(axes, point, box, found, strict=True)
        ]
    if allowed.forbidden and any(all(within(box, sides)) for sides in allowed.forbidden):
        box = [1 << cell for cell in next(Region(box, allowed.forbidden).points(point))]
    example = list(row)
    for axis, cells, cell in zip(axes, box, point, strict=True):
        if not cells >> cell & 1:
            axis.feature.write(nearest_value(axis, cells, axis.feature.read(row)), example)
    return example


def unchanged_conditions(question: Question, stated: Sequence[Condition]) -> Iterator[Condition]:
    """χ of a `difference`: the row's own cells or, where a limit is about it, its very value."""
    if question.kind is not Kind.DIFFERENCE or not question.counts_features:
        return
    known = {condition.feature.columns for condition in stated}
    for axis, cell in zip(question.translation.axes, question.points[0], strict=True):
        is_derived = any(each.column in axis.feature.columns for each in question.plan.links)
        if axis.feature.columns not in known and axis.size > 1 and not is_derived:
            value = axis.feature.read(question.rows[0])
            is_part = axis.feature.columns[0] in question.plan.parts
            is_fixed = cell < axis.ordered and (
                is_part or question.plan.permissions.depends_on_value(axis.feature)
            )
            phrase = exactly(axis, value) if is_fixed else describe_own(axis, cell, value)
            yield Condition("chi", axis.feature, 1 << cell, phrase, value, value)


def conditions_of(
    axes: Sequence[Axis],
    boxes: Sequence[Box],
    parts: Sequence[tuple[int, str]],
    rows: Sequence[Row],
) -> list[Condition]:
    conditions = []
    for index, part in parts:
        axis = axes[index]
        values = [axis.feature.read(row) for row in rows]
        cells = boxes[SIDES[part][0]][index]
        # Widening can show that an unproved answer has no need of it.
        if cells | axis.undefined != axis.everything:
            phrase = describe(axis, cells, values)
            conditions.append(Condition(part, axis.feature, cells, phrase, *values))
    return conditions


def corners(conditions: Sequence[Condition], side: int, row: Row) -> list[Row]:
    """The row with every condition of a side at its printed lower bound, and at its upper one."""
    lowest, highest = list(row), list(row)
    for condition in conditions:
        if side in SIDES[condition.part]:
            ends = sorted(end for each in condition.phrase.intervals for end in each.ends())
            if ends:
                condition.feature.write(ends[0], lowest)
                condition.feature.write(ends[-1], highest)
    return [lowest, highest]
