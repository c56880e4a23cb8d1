"""Rules between features: formulas whose atoms are comparisons, such as `age >= 25`."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from contrastive import Circuit, Formula, InputError, atom, unknown
from contrastive.variables import MIRRORED, TESTS, Comparisons, Ends, Test, number_of
from contrastive_trees.ensemble.boxes import Cells, Sides
from contrastive_trees.features.axis import Axis, cut_above, cut_below
from contrastive_trees.features.expressions import Expression, expression_of
from contrastive_trees.features.feature import FLAG, Feature
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.values import Blank

MAX_BOXES = 10_000


class Comparison(NamedTuple):
    """False where the value is missing."""

    feature: Feature
    test: Test
    value: Any

    def cuts(self, feature: Feature) -> list[float]:
        if feature.categories is not None:
            return []
        below, top = cut_below(feature, self.value), cut_above(feature, self.value)
        is_at_top = self.test in (operator.le, operator.gt)
        return [top] if is_at_top else [below] if self.test in MIRRORED else [below, top]

    def cells(self, axis: Axis) -> Cells:
        feature = axis.feature
        if feature.categories is None:
            below, top = cut_below(feature, self.value), cut_above(feature, self.value)
            under, through = ((1 << axis.cell_of(cut) + 1) - 1 for cut in (below, top))
            parts = (under, through & ~under, (1 << axis.ordered) - 1 & ~through)
            cells = sum(
                part for sign, part in zip((-1, 0, 1), parts, strict=True) if self.test(sign, 0)
            )
            return cells & ~axis.missing
        values = (self.feature.read(feature.row_with(each)) for each in feature.categories)
        return sum(
            (type(v) is not Blank and self.test(v, self.value)) << n for n, v in enumerate(values)
        )


class Rule(Comparisons):
    """One rule, in which each comparison is an atom."""

    def __init__(self, text: str, names: FeatureNames) -> None:
        if not isinstance(text, str):
            raise InputError(f"a rule is text, such as 'age >= 25', not {text!r}")
        super().__init__(names.all)
        self.text, self._features = text, names
        self.comparisons: list[Comparison] = []
        try:
            formula = self.parse(text)
        except InputError as error:
            cause = re.sub(r" \((line|column) .*", "", str(error), flags=re.DOTALL)
            raise InputError(f"the rule {text!r}: {cause}") from None
        self._circuit = Circuit([f"_{number}" for number in range(len(self.comparisons))])
        self._broken = -self._circuit.wire(formula)

    def subject(self, name: str) -> Feature:
        return self._features.feature(name)

    def is_flag(self, subject: Feature) -> bool:
        return subject.categories == FLAG or 0 <= subject.span[0] <= subject.span[1] <= 1

    def compared(self, subject: Feature, test: Test, value: Any) -> Formula:
        self.comparisons.append(Comparison(subject, test, value))
        return atom(f"_{len(self.comparisons) - 1}")

    def meet(self, name: str, is_compared: bool) -> None:
        raise unknown("column", name, self._features.all)

    def forbidden(self, axes: Sequence[Axis]) -> list[Sides]:
        """The boxes in which the rule is broken."""
        circuit, wanted = self._circuit, {self._broken}
        places = {column: n for n, axis in enumerate(axes) for column in axis.feature.columns}
        for output, (is_xor, inputs) in reversed(circuit.gates.items()):
            for sign in (sign for sign in (1, -1) if sign * output in wanted):
                wanted.update(
                    way * wire for wire in inputs for way in ((1, -1) if is_xor else (sign,))
                )
        boxes: dict[int, list[Sides]] = {}
        for wire in sorted(wanted, key=abs):
            if abs(wire) < circuit.true:
                comparison = self.comparisons[abs(wire) - 1]
                axis = axes[index := places[comparison.feature.columns[0]]]
                cells = comparison.cells(axis) ^ (0 if wire > 0 else axis.everything)
                boxes[wire] = [{index: cells}] * bool(cells)
                continue
            is_xor, inputs = circuit.gates[abs(wire)]
            ways: Iterable[Sequence[int]] = [inputs] if wire > 0 else ([-each] for each in inputs)
            if is_xor:
                second = inputs[1] if wire < 0 else -inputs[1]
                ways = ((inputs[0], second), (-inputs[0], -second))
            boxes[wire] = _merged(box for way in ways for box in self._met([boxes[w] for w in way]))
        return boxes[self._broken]

    def _met(self, lists: Iterable[list[Sides]]) -> list[Sides]:
        met: list[Sides] = [{}]
        for boxes in lists:
            if len(met) * len(boxes) > MAX_BOXES:
                raise InputError(f"the rule {self.text!r} has over {MAX_BOXES:,} cases; split it")
            pairs = (a | {n: c & a.get(n, c) for n, c in b.items()} for a in met for b in boxes)
            met = [box for box in pairs if all(box.values())]
        return met


class Inequality(NamedTuple):
    """A rule that compares columns, such as `debt <= 3 * income`. False if one is missing."""

    left: Expression
    test: Test
    right: Expression

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.left.columns + self.right.columns))

    def may_hold(self, spans: Mapping[int, Ends]) -> bool:
        (low, high), (least, most) = self.left.over(spans), self.right.over(spans)
        return bool(self.test(low, most) or self.test(high, least))


def inequality_of(text: object, names: FeatureNames, columns: Sequence[str]) -> Inequality | None:
    """None unless the whole rule is one comparison with arithmetic, or of two columns."""
    parts = re.split(r"(<=|>=|≤|≥|<(?![-=]>)|(?<![-=])>)", text) if isinstance(text, str) else []
    if len(parts) != 3 or (parts[0].strip() in columns and number_of(parts[2].strip()) is not None):
        return None
    try:
        left, right = (expression_of(part, columns) for part in parts[::2])
    except InputError:
        return None
    if not (left.columns and right.columns) and not any(
        x.operation and x.columns for x in (left, right)
    ):
        return None
    for name in (columns[column] for column in (*left.columns, *right.columns)):
        if names.whole_feature(name).categories is not None:
            raise InputError(f"the rule {text!r}: {name!r} is no number of its own")
    return Inequality(left, TESTS[parts[1]], right)


def _merged(boxes: Iterable[Sides]) -> list[Sides]:
    """Boxes that speak of the same one axis are one box."""
    single: dict[int, Cells] = {}
    wider = []
    for box in boxes:
        if len(box) == 1:
            ((index, cells),) = box.items()
            single[index] = single.get(index, 0) | cells
        else:
            wider.append(box)
    return [*({index: cells} for index, cells in single.items()), *wider]
