"""Rules between features: formulas whose atoms are comparisons, such as `age >= 25`."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from contrastive import Circuit, InputError, parse, unknown
from contrastive_trees.ensemble.boxes import Cells, Sides
from contrastive_trees.features.axis import Axis, cut_above, cut_below
from contrastive_trees.features.feature import Feature
from contrastive_trees.questions.names import FeatureNames, index_of
from contrastive_trees.values import Blank, is_number

MAX_BOXES = 10_000
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("==", "="), operator.eq),
    **dict.fromkeys(("!=", "≠"), operator.ne),
    **dict.fromkeys(("<=", "≤"), operator.le),
    **dict.fromkeys((">=", "≥"), operator.ge),
    "<": operator.lt,
    ">": operator.gt,
}
_MIRRORED = {
    operator.le: operator.ge,
    operator.ge: operator.le,
    operator.lt: operator.gt,
    operator.gt: operator.lt,
}
_SIGN = r"\s*(==|=(?!>)|!=|≠|<=(?!>)|≤|>=|≥|<(?![-=]>|=)|>)\s*"
_NUMBER = r"[-+−]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_WORD = r"\w+(?:[-./+]\w+)*"
_SYNTAX = re.compile(
    r"(?i:(?:atleast|atmost|exactly)\s*\(\s*[0-9]+|(?:and|or|not|xor|true|false)(?![\w-]))|.",
    re.DOTALL,
)


class Comparison(NamedTuple):
    """False where the value is missing."""

    feature: Feature
    test: Callable[[Any, Any], bool]
    value: Any

    def cuts(self, feature: Feature) -> list[float]:
        if feature.categories is not None:
            return []
        below, top = cut_below(feature, self.value), cut_above(feature, self.value)
        is_at_top = self.test in (operator.le, operator.gt)
        return [top] if is_at_top else [below] if self.test in _MIRRORED else [below, top]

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


class Rule:
    def __init__(self, text: str, names: FeatureNames) -> None:
        if not isinstance(text, str):
            raise InputError(f"a rule is text, such as 'age >= 25', not {text!r}")
        self.text, self._names = text, names
        self._name = f"{_QUOTED}|{_any_of(names.all)}"
        self.comparisons: list[Comparison] = []
        try:
            formula = parse(self._with_atoms())
        except InputError as error:
            cause = re.sub(r" \((line|column) .*", "", str(error), flags=re.DOTALL)
            raise InputError(f"the rule {text!r}: {cause}") from None
        self._circuit = Circuit([f"_{number}" for number in range(len(self.comparisons))])
        self._broken = -self._circuit.wire(formula)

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

    def _with_atoms(self) -> str:
        """The text with an atom in place of each comparison."""
        start = re.compile(rf"(?:(?P<low>{_NUMBER}){_SIGN})?(?P<name>{self._name})")
        stranger = re.compile(rf"(?:{_NUMBER}{_SIGN})?({_WORD})")
        text, at, pieces = self.text, 0, []
        while at < len(text):
            if found := start.match(text, at):
                known = len(self.comparisons)
                at = self._compare(found)
                pieces.append(
                    f" ({' & '.join(f'_{n}' for n in range(known, len(self.comparisons)))}) "
                )
                continue
            syntax = _SYNTAX.match(text, at)
            assert syntax
            if len(syntax[0]) == 1 and (word := stranger.match(text, at)):
                raise unknown("column", word[2], self._names.all)
            pieces.append(syntax[0])
            at = syntax.end()
        return "".join(pieces)

    def _compare(self, found: re.Match[str]) -> int:
        """Note what is said of one column, and return where that ends."""
        feature, end = self._names.feature(_unquoted(found["name"])), found.end()
        if found["low"]:
            test = _TESTS[found[2]]
            self._add(feature, _MIRRORED.get(test, test), found["low"])
        category = _any_of(map(str, feature.categories or ()))
        # The first is for `income=>50K`, which holds no arrow.
        patterns = (rf"\s*(=)({category})", f"{_SIGN}({_QUOTED}|{category}|{_NUMBER}|{_WORD})?")
        if after := next(
            filter(None, (re.compile(p).match(self.text, end) for p in patterns)), None
        ):
            if not after[2]:
                raise InputError(f"expected a value after '{feature.name} {after[1]}'")
            self._add(feature, _TESTS[after[1]], _unquoted(after[2]))
            return after.end()
        if not found["low"]:
            if (
                feature.categories != (False, True)
                and not 0 <= feature.span[0] <= feature.span[1] <= 1
            ):
                raise InputError(f"{feature.name!r} is no flag; compare it with a value")
            self._add(feature, operator.eq, "1")
        return end

    def _add(self, feature: Feature, test: Callable[[Any, Any], bool], word: str) -> None:
        known, value = feature.categories, None
        if known is not None and test not in _MIRRORED:
            value = known[index_of(word, known, f"category of {feature.name}:")]
        elif known is not None and not all(map(is_number, known)):
            raise InputError(f"{feature.name!r} has categories, not an order; use = or !=")
        elif re.fullmatch(_NUMBER, word):
            word = word.replace("−", "-")
            value = int(word) if word.lstrip("+-").isdecimal() else float(word)
        if value is None or (known is None and not math.isfinite(value)):
            raise InputError(f"{feature.name!r} can be compared only with a number, not {word!r}")
        self.comparisons.append(Comparison(feature, test, value))


def _any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these words that stands there whole."""
    choices = "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True)))
    return rf"(?:{choices})(?!\w|(?<=\w)[-./+]\w)" if choices else "(?!)"


def _unquoted(word: str) -> str:
    if not re.fullmatch(_QUOTED, word):
        return word
    try:
        return str(json.loads(word, strict=False)) if word[0] == '"' else word[1:-1]
    except ValueError:
        raise InputError(r"bad escape in a quoted name; write a backslash as \\") from None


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
