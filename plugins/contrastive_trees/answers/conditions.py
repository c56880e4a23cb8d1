"""From an explanation's literals to what people read: conditions on features, and an example."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from contrastive import TRUE, Explanation, Kind, Problem, cnf_formula, satisfy
from contrastive_trees.cells.bounds import Phrase, describe, nearest_value
from contrastive_trees.cells.space import Axis, Box, Cells
from contrastive_trees.data.features import Feature, Row
from contrastive_trees.encoding.languages import Language

SIDES = {"theta": (0,), "theta_prime": (1,), "chi": (0, 1)}


@dataclass(frozen=True)
class Condition:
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

    def to_dict(self) -> dict[str, Any]:
        return {
            "part": self.part,
            "feature": self.feature.name,
            "text": self.text,
            "intervals": [interval._asdict() for interval in self.phrase.intervals],
            "categories": self.phrase.categories,
            "missing": self.phrase.missing,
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


def widening_jobs(
    kind: Kind,
    axes: Sequence[Axis],
    boxes: Sequence[Box],
    parts: Sequence[tuple[int, str]],
    allowed: Box,
) -> list[tuple[int, Sequence[int], Cells]]:
    """Also cuts θ′ down to what is allowed, which a test's literal can exceed."""
    jobs: list[tuple[int, Sequence[int], Cells]] = []
    for axis, part in parts:
        if part == "theta_prime":
            boxes[1][axis] &= allowed[axis]
            jobs.append((axis, SIDES[part], allowed[axis]))
        elif kind is Kind.COUNTERFACTUAL:
            jobs.append((axis, SIDES[part], axes[axis].everything))
    return jobs


def example_in(axes: Sequence[Axis], box: Box, allowed: Box, row: Row) -> Row:
    example = list(row)
    for axis, cells, room in zip(axes, box, allowed, strict=True):
        value = axis.feature.read(row)
        if (nearest := nearest_value(axis, cells & room, value)) is not value:
            axis.feature.write(nearest, example)
    return example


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
        phrase = describe(axis, cells, values)
        conditions.append(Condition(part, axis.feature, cells, phrase, *values))
    return conditions


def corners(conditions: Sequence[Condition], side: int, row: Row) -> list[Row]:
    """The row with every condition of a side at its printed lower bound, and at its upper one."""
    lowest, highest = list(row), list(row)
    for condition in conditions:
        if side in SIDES[condition.part] and condition.phrase.intervals:
            ends = [end for end in condition.phrase.intervals[0].ends() if math.isfinite(end)]
            if ends:
                condition.feature.write(ends[0], lowest)
                condition.feature.write(ends[-1], highest)
    return [lowest, highest]
