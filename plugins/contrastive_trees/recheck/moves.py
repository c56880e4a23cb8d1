"""The values that one number of a row may take, and how far a move to each may overshoot.

This reads the user's `Advice` a second time. The search has `recourse/domains.py`.

A *part* is a number that a derived column or an inequality reads. An *axis* is a feature with the
*cells*, intervals or categories, that the model tells apart.
"""

import math
from fractions import Fraction
from typing import Any

from contrastive.variables import ANYWHERE, Ends
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.features.wording import digits_of, nearest_value
from contrastive_trees.questions.question import Question
from contrastive_trees.recheck.limits import NO_NUMBER, RowLimits, cell_ends, is_missing
from contrastive_trees.recheck.region import permitted_numbers

_ROUNDING = 1e-9
"""A whole number that an overshoot misses by no more than this counts as reached."""
_UNKNOWN_DECIMALS = 6
"""The last digit of a divisor, where no data shows it."""


class Moves:
    """The moves of a numeric feature that is not derived."""

    def __init__(self, question: Question, limits: RowLimits, axis: Axis) -> None:
        plan, feature = question.plan, axis.feature
        self.axis, self._limits, self._advice = axis, limits, plan.request.advice
        self.current = feature.read(question.rows[0])
        self.scale = feature.deviation or 1.0
        """The size of an ordinary move."""
        self.is_missing = is_missing(axis, self.current)
        self._may_stay = limits.breach(axis, self.current) is None
        column = feature.columns[0]
        self._is_divisor = any(column in derived.divisor_columns for derived in plan.links)

        self.step: Fraction | None = None
        """What a changed value is a multiple of."""
        stated_step = plan.step_of(feature)
        if stated_step:
            self.step = Fraction(str(stated_step))
        elif feature.is_integer:
            self.step = Fraction(1)
        elif column in plan.parts and not self.is_missing:
            self.step = Fraction(1, 10 ** digits_of(axis, [self.current]))

        self._permitted = permitted_numbers(limits, feature)
        self._ranges: dict[str, Ends] = {}
        """The further ranges in which a changed value lies, each under the name of its cause."""
        if self._advice and self._advice.familiar:
            self._ranges["`familiar`"] = feature.span
        if column in plan.parts and self.is_missing:
            self._ranges["the rule that a missing part stays missing"] = NO_NUMBER
        elif self._is_divisor:
            self._ranges["the rule that a divisor keeps its sign"] = self._own_side(1 / LARGEST)

    def breach(self, value: float) -> str | None:
        """Returns what is wrong with moving to a value that keeps the limits, or else None."""
        name = self.axis.feature.name
        for cause, (low, high) in self._ranges.items():
            if not low <= value <= high:
                return f"{name!r} breaks {cause}"
        if self.step:
            multiple = round(Fraction(value) / self.step) * self.step
            if not math.isclose(value, multiple, rel_tol=1e-12):
                return f"{name!r} is no multiple of its step"
        return None

    def tightened(self, ends: Ends) -> Ends | None:
        """Returns the least and the greatest value within `ends` at which it may end, if any."""
        ranges = [ends, (-LARGEST, LARGEST), self._permitted, *self._ranges.values()]
        lows, highs = zip(*ranges, strict=True)
        values = list(multiples_within((max(lows), min(highs)), self.step) or ())
        if self._may_stay and not self.is_missing and ends[0] <= self.current <= ends[1]:
            values.append(self.current)
        return (min(values), max(values)) if values else None

    def nearest(self, cell: int, within: Ends = ANYWHERE) -> Any:
        """Returns the nearest value in a cell and an interval at which it may end, or None."""
        if self.is_missing and cell == self.axis.cell_of(self.current):
            return self.current
        if self.axis.missing >> cell & 1:
            return None
        low, high = cell_ends(self.axis, cell)
        ends = self.tightened((max(low, within[0]), min(high, within[1])))
        if ends is None:
            return None
        origin = 0 if self.is_missing else self.current  # Zero is a multiple of every step.
        return min(max(origin, ends[0]), ends[1])

    def advised(self, cell: int) -> Any:
        """Returns the value that a change to a cell names. With no step, it has few digits."""
        value = self.nearest(cell)
        if value is None or self.step or self.is_missing:
            return value
        rounded = nearest_value(self.axis, 1 << cell, self.current)
        return rounded if self.tightened((rounded, rounded)) else value

    def window(self, value: Any) -> Ends:
        """Returns the values from a new one to as far as the move may overshoot."""
        share = self._advice.overshoot if self._advice else 0
        if not share or self.is_missing or value == self.current:
            return value, value
        feature = self.axis.feature
        furthest = value + share * (value - self.current)
        possible = (-LARGEST, LARGEST)
        if self._is_divisor:  # It comes no nearer to 0 than its last digit.
            last_digit = 10.0 ** -(feature.decimals or _UNKNOWN_DECIMALS)
            possible = self._own_side(1 if feature.is_integer else last_digit)
        for low, high in (possible, self._limits.ends(feature, "ranges")):
            furthest = min(max(furthest, low), high)
        if value > self.current:
            furthest = math.floor(furthest + _ROUNDING) if feature.is_integer else furthest
            return value, max(value, furthest)
        furthest = math.ceil(furthest - _ROUNDING) if feature.is_integer else furthest
        return min(value, furthest), value

    def _own_side(self, least_size: float) -> Ends:
        """Returns the numbers of at least this size on the same side of 0 as the current one."""
        return (least_size, LARGEST) if self.current >= 0 else (-LARGEST, -least_size)


def multiples_within(ends: Ends, step: Fraction | None) -> Ends | None:
    """Returns the least and the greatest multiple of a step in a finite interval, if it has any."""
    low, high = ends
    if low > high:
        return None
    if step is None:
        return ends
    # A number counts as it is written, so that 0.3 is a multiple of 0.1.
    least = math.ceil(Fraction(str(low)) / step) * step
    greatest = math.floor(Fraction(str(high)) / step) * step
    if least > greatest:
        return None
    number = int if step.denominator == 1 else float
    return max(number(least), low), min(number(greatest), high)
