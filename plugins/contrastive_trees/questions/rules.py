"""Rules that a changed row must satisfy, such as `housing = own -> age >= 25`.

A `Rule` is a formula whose atoms compare a feature with a value. For the searches it becomes a list
of forbidden *boxes*, each of which has some cells of some axes. An `Inequality` compares columns
with each other, which no boxes can express.

An *axis* is a feature that the model tests, and its *cells* are the intervals or categories that
the model tells apart. A *cut* is the number between two intervals.
A *wire* is the number of an input or a gate of a circuit.
"""

import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from contrastive import Circuit, Formula, InputError, atom, unknown
from contrastive.variables import MIRRORED, TESTS, Comparisons, Test, number_of
from contrastive_trees.ensemble.boxes import Cells, Sides, span
from contrastive_trees.features.axis import Axis, cut_above, cut_below
from contrastive_trees.features.expressions import Inequality, expression_of
from contrastive_trees.features.feature import FLAG, Feature
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.values import Blank

MAX_BOXES = 10_000
"""A rule that takes more forbidden boxes is refused."""
_ORDER_SIGN = re.compile(r"(<=|>=|≤|≥|<(?![-=]>)|(?<![-=])>)")
"""A sign such as < or ≥, but not the angle of an arrow such as -> or <=>."""


class Comparison(NamedTuple):
    """One atom of a rule, such as `age >= 25`. It is false where the value is missing."""

    feature: Feature
    test: Test
    value: Any

    def cuts(self, feature: Feature) -> list[float]:
        """Returns the cuts that a number's axis needs for this comparison."""
        below, above = cut_below(feature, self.value), cut_above(feature, self.value)
        if self.test not in MIRRORED:  # It is = or !=.
            return [below, above]
        return [above] if self.test in (operator.le, operator.gt) else [below]

    def cells(self, axis: Axis) -> Cells:
        """Returns the cells of the axis in which the comparison is true."""
        feature = axis.feature
        if feature.categories is not None:
            values = (self.feature.read(feature.row_with(value)) for value in feature.categories)
            return sum(
                1 << cell
                for cell, value in enumerate(values)
                if type(value) is not Blank and self.test(value, self.value)
            )
        less = span(0, axis.cell_of(cut_below(feature, self.value)))
        at_most = span(0, axis.cell_of(cut_above(feature, self.value)))
        # The cells of lesser, equal and greater numbers, by the sign of their difference.
        by_sign = {-1: less, 0: at_most & ~less, 1: span(0, axis.ordered - 1) & ~at_most}
        return sum(cells for sign, cells in by_sign.items() if self.test(sign, 0)) & ~axis.missing


class Rule(Comparisons):
    """One rule, as a circuit whose inputs are its `comparisons`."""

    def __init__(self, text: str, names: FeatureNames) -> None:
        """Parses the text. The parser calls `subject`, `is_flag`, `compared` and `meet`."""
        super().__init__(names.all)
        self.text, self._features = text, names
        self.comparisons: list[Comparison] = []
        try:
            self.formula = self.parse(text)
        except InputError as error:
            cause = re.sub(r" \((line|column) .*", "", str(error), flags=re.DOTALL)
            raise InputError(f"the rule {text!r}: {cause}") from None
        self.atoms = {f"_{number}": compared for number, compared in enumerate(self.comparisons)}
        """The comparison that each atom of the `formula` stands for."""
        self._circuit = Circuit(list(self.atoms))
        self._broken = -self._circuit.wire(self.formula)
        """The wire that is true where the rule is broken. A negative wire is a negation."""

    def subject(self, name: str) -> Feature:
        """Returns the feature that has this name."""
        return self._features.feature(name)

    def is_flag(self, subject: Feature) -> bool:
        """Returns whether the feature holds only true and false, or lies within 0 and 1."""
        return subject.categories == FLAG or 0 <= subject.span[0] <= subject.span[1] <= 1

    def compared(self, subject: Feature, test: Test, value: Any) -> Formula:
        """Notes a comparison, and returns a new atom for it."""
        self.comparisons.append(Comparison(subject, test, value))
        return atom(f"_{len(self.comparisons) - 1}")

    def meet(self, name: str, is_compared: bool) -> None:
        """Raises InputError for a name that is none of the model's columns.

        `is_compared` is not used here.
        """
        raise unknown("column", name, self._features.all)

    def forbidden(self, axes: Sequence[Axis]) -> list[Sides]:
        """Returns the boxes in which the rule is broken."""
        indices = {
            column: index for index, axis in enumerate(axes) for column in axis.feature.columns
        }
        # For each wire, from the inputs up, the boxes in which it is true.
        boxes: dict[int, list[Sides]] = {}
        for wire in sorted(self._needed_wires(), key=abs):
            if abs(wire) < self._circuit.true:
                comparison = self.comparisons[abs(wire) - 1]
                index = indices[comparison.feature.columns[0]]
                cells = comparison.cells(axes[index])
                if wire < 0:
                    cells ^= axes[index].everything
                boxes[wire] = [{index: cells}] if cells else []
            else:
                boxes[wire] = _merged(
                    box
                    for case in self._cases(wire)
                    for box in self._intersections(boxes[operand] for operand in case)
                )
        return boxes[self._broken]

    def _cases(self, wire: int) -> Sequence[Sequence[int]]:
        """Returns the ways in which a gate's wire is true, each as some wires that all are."""
        is_xor, inputs = self._circuit.gates[abs(wire)]
        if is_xor:
            second = inputs[1] if wire < 0 else -inputs[1]
            return [(inputs[0], second), (-inputs[0], -second)]
        return [inputs] if wire > 0 else [[-operand] for operand in inputs]

    def _needed_wires(self) -> set[int]:
        """Returns the wires, with their signs, on which a breach of the rule depends."""
        needed = {self._broken}
        for output in reversed(self._circuit.gates):
            for wire in needed & {output, -output}:
                needed.update(*self._cases(wire))
        return needed

    def _intersections(self, unions: Iterable[list[Sides]]) -> list[Sides]:
        """Returns the boxes that make up the intersection of several unions of boxes."""
        common: list[Sides] = [{}]
        for boxes in unions:
            if len(common) * len(boxes) > MAX_BOXES:
                raise InputError(f"the rule {self.text!r} has over {MAX_BOXES:,} cases; split it")
            candidates = (_intersection(first, second) for first in common for second in boxes)
            common = [box for box in candidates if all(box.values())]
        return common


def _intersection(first: Sides, second: Sides) -> Sides:
    return first | {index: cells & first.get(index, cells) for index, cells in second.items()}


def _merged(boxes: Iterable[Sides]) -> list[Sides]:
    """Returns the same union of boxes, in which those that bound the same one axis are joined."""
    cells_by_axis: dict[int, Cells] = {}
    other_boxes = []
    for box in boxes:
        if len(box) == 1:
            ((index, cells),) = box.items()
            cells_by_axis[index] = cells_by_axis.get(index, 0) | cells
        else:
            other_boxes.append(box)
    return [*({index: cells} for index, cells in cells_by_axis.items()), *other_boxes]


def inequality_of(text: str, names: FeatureNames, columns: Sequence[str]) -> Inequality | None:
    """Returns the rule as an inequality, if it is one comparison with arithmetic or two columns."""
    parts = _ORDER_SIGN.split(text)
    if len(parts) != 3:
        return None
    left_text, sign, right_text = parts
    # A column's own name may look like arithmetic.
    if left_text.strip() in columns and number_of(right_text.strip()) is not None:
        return None
    try:
        left, right = expression_of(left_text, columns), expression_of(right_text, columns)
    except InputError:
        return None
    has_arithmetic = any(side.operation and side.columns for side in (left, right))
    if not (has_arithmetic or (left.columns and right.columns)):
        return None
    for column in (*left.columns, *right.columns):
        if names.whole_feature(columns[column]).categories is not None:
            raise InputError(f"the rule {text!r}: {columns[column]!r} is no number of its own")
    return Inequality(left, TESTS[sign], right)
