"""Puts cells of an axis into words, and picks round numbers that lie in them.

A model's thresholds, or *cuts*, part a feature into *cells*, and a feature with its cells is an
*axis*. A set of cells is a bit mask.

A cut is an exact float such as 1.6500000357627869. Printed bounds are rounded inwards, so a
condition holds for every number that meets it as printed.
"""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache, partial
from itertools import count
from typing import Any

import numpy as np

from contrastive.variables import Interval, Phrase, categories_text, number_text
from contrastive_trees.ensemble.boxes import Cells, members
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature
from contrastive_trees.values import Blank, is_number, is_whole

_NOISE = 1e-6
"""A round number this close to a cut is the threshold that float32 blurred."""
_CONTEXT = Context(prec=400)
"""Enough digits to round any float."""


def describe(axis: Axis, cells: Cells, anchors: Sequence[Any] = ()) -> Phrase:
    """Returns the condition that a value is in these cells.

    `anchors` are the values of the rows that the condition is about. Those that lie in the cells
    also meet the printed bounds. Intervals are listed from the nearest to the first anchor. The
    axis's `masked` cells, which a step of the pipeline turns into NaN or infinity, are left out,
    unless an anchor lies in one.
    """
    name = axis.feature.name
    numbers = [anchor for anchor in anchors if axis.ordered and type(anchor) is not Blank]
    if numbers and not any(axis.masked >> axis.cell_of(number) & 1 for number in numbers):
        cells = (cells & ~axis.masked) or cells
    runs = list(axis.runs((cells & ~axis.undefined) or cells))
    intervals = shown = _intervals(axis, runs, numbers)
    holes = _holes(axis, cells)
    if holes:
        filled = (cells & ~axis.undefined) | sum(1 << axis.cell_of(hole) for hole in holes)
        shown = _intervals(axis, list(axis.runs(filled)), numbers)
    unordered = [axis.sample(first) for first, _ in runs if first >= axis.ordered]
    categories = [value for value in unordered if type(value) is not Blank]
    blanks = [value for value in unordered if type(value) is Blank]
    parts = [interval.text(name) for interval in shown]
    if holes:
        parts[-1] += f" (but not {', '.join(value_text(float(hole)) for hole in holes)})"
    parts += _categories_text(axis.feature, categories)
    if blanks:
        sorts = " or ".join(blank.value for blank in blanks)
        missing = "missing" if len(blanks) == len(axis.feature.blanks) else f"missing as {sorts}"
        parts.append(missing if categories and len(categories) <= 3 else f"{name} is {missing}")
    return Phrase(" or ".join(parts), intervals, categories, bool(blanks))


def _categories_text(feature: Feature, chosen: list[Any]) -> list[str]:
    """Returns the words for some categories. A look-up table lists its whole numbers in runs."""
    if not is_lookup_table(feature):
        return categories_text(feature.name, chosen, feature.categories or (), value_text)
    runs: list[list[Any]] = []
    for number in sorted(chosen):
        if runs and is_whole(number) and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    texts = []
    for run in runs:
        if len(run) > 2:
            texts.append(f"{value_text(run[0])} to {value_text(run[-1])}")
        else:
            texts += map(value_text, run)
    return [f"{feature.name} is {' or '.join(texts)}"] if texts else []


def is_lookup_table(feature: Feature) -> bool:
    """Returns whether a feature's categories are numbers, as behind a step such as `month % 12`."""
    return feature.categories is not None and math.isfinite(feature.span[0])


def _intervals(axis: Axis, runs: list[tuple[int, int]], numbers: list[float]) -> list[Interval]:
    """Returns an interval for each run of numeric cells, the nearest to the first number first."""
    intervals = [
        _interval(axis, *axis.limits(*run), numbers) for run in runs if run[0] < axis.ordered
    ]
    if len(intervals) > 1:
        real_numbers = (
            number for number in numbers if not axis.missing >> axis.cell_of(number) & 1
        )
        origin = next(real_numbers, axis.feature.median)
        intervals.sort(key=lambda interval: min(abs(end - origin) for end in interval.ends()))
    return intervals


def _holes(axis: Axis, cells: Cells) -> list[float]:
    """Returns the markers of missing values, such as -1, that alone part two intervals."""
    if not (axis.cuts and axis.feature.markers):
        return []
    marked = {axis.cell_of(marker): marker for marker in sorted(axis.feature.markers)}
    cells &= (1 << axis.ordered) - 1
    return [
        marked[cell]
        for first, last in axis.runs(sum(1 << cell for cell in marked) & ~cells)
        if first and cells & (1 << (first - 1)) and cells & (1 << (last + 1))
        for cell in range(first, last + 1)
    ]


def describe_own(axis: Axis, cell: int, value: Any) -> Phrase:
    """Returns the condition for the one cell that a value is in, as `describe` does.

    A table meets each cell again and again, so its usual words are cached on the axis.
    """
    is_rounded = cell < axis.ordered and not axis.feature.is_integer
    digits = digits_of(axis, [value]) if is_rounded else 0
    phrase: Phrase | None = axis.phrases.get((cell, digits))
    if phrase is not None and (not is_rounded or _is_well_inside(phrase.intervals[0], value)):
        return phrase
    phrase = describe(axis, 1 << cell, [value])
    if not is_rounded or phrase.intervals == [_inwards(*axis.limits(cell, cell), digits)]:
        axis.phrases[cell, digits] = phrase
    return phrase


def _is_well_inside(interval: Interval, value: float) -> bool:
    """Returns whether the usual rounding suits a value: it lies inside, off the lower bound."""
    return value in interval and value != interval.low


def exactly(axis: Axis, value: float) -> Phrase:
    """Returns the condition that a number has just this value."""
    text = f"{axis.feature.name} = {value_text(value)}"
    interval = Interval(low=value, low_included=True, high=value)
    return Phrase(text, intervals=[interval], categories=[], missing=False)


def nearest_value(axis: Axis, cells: Cells, value: Any) -> Any:
    """Returns `value` if it is in the cells, or else the nearest that looks like the data's."""
    if cells >> axis.cell_of(value) & 1:
        return value
    runs = list(axis.runs(cells))
    if runs[0][0] >= axis.ordered:
        options = list(map(axis.sample, members((cells & ~axis.missing) or cells)))
        if is_lookup_table(axis.feature) and all(map(is_number, [value, *options])):
            return min(options, key=lambda number: abs(number - value))
        return min(options, key=partial(axis.feature.distance, value))
    is_missing = axis.missing >> axis.cell_of(value) & 1
    digits = digits_of(axis, [] if is_missing else [value])
    goal = round(axis.feature.median, digits) if is_missing else value
    bounds = [axis.limits(*run) for run in runs if run[0] < axis.ordered]
    if axis.feature.is_integer:
        numbers = [min(max(round(goal), low + 1), high) for low, high in bounds]
    else:
        numbers = [_nearest(low, high, goal, digits) for low, high in bounds]
    return min(numbers, key=lambda number: abs(number - goal))


def value_text(value: Any) -> str:
    """Returns one value as it is printed. A float32 gets only the digits that it really has."""
    if value is None or type(value) is Blank:
        return "missing"
    if isinstance(value, float):
        is_float32 = (
            len(repr(value)) > 12 and abs(value) < 1e38 and float(np.float32(value)) == value
        )
        return number_text(float(str(np.float32(value))) if is_float32 else value)
    # A category must not read as one of our own words, or as nothing.
    is_reserved = isinstance(value, str) and value.strip().lower() in ("missing", "known", "")
    return f'"{value}"' if is_reserved else str(value)


def digits_of(axis: Axis, values: Sequence[float]) -> int:
    """Returns how many decimals the feature has in the data or, with no data, seems to have.

    With no data, it is judged by the cuts and by `values`, which are some rows' numbers.
    """
    if axis.feature.decimals is not None:
        return axis.feature.decimals
    # With no data, thresholds tell: they lie half-way between values, and so have a digit more.
    return max(axis.cut_decimals - 1, *map(_decimals, values), 0)


@lru_cache(4096)
def _decimals(value: float) -> int:
    """Returns how many decimals a number has, to six significant digits."""
    return -int(Decimal(f"{value:.6g}").as_tuple().exponent)


def _rounded(number: float, digits: int, rounding: str) -> Decimal:
    """Returns a number rounded to so many decimals, in the direction of `rounding`."""
    return Decimal(repr(number)).quantize(Decimal(1).scaleb(-digits), rounding, _CONTEXT)


def _nearest(low: float, high: float, goal: float, digits: int) -> float:
    """Returns the number in (low, high] nearest to `goal`, with `digits` decimals if any has."""
    if low < goal <= high:
        return float(goal)
    for places in range(digits, digits + 20):
        below = _rounded(low if goal <= low else high, places, ROUND_FLOOR)
        value = float(below + Decimal(1).scaleb(-places) if goal <= low else below)
        if low < value <= high:
            return value + 0.0
    return high if math.isfinite(high) else math.nextafter(low, math.inf)


def _interval(axis: Axis, low: float, high: float, anchors: list[float]) -> Interval:
    """Returns (low, high] with the roundest bounds that keep in the anchors that lie in it."""
    if axis.feature.is_integer:
        has_low, has_high = math.isfinite(low), math.isfinite(high)
        return Interval(
            low=low + 1 if has_low else None, low_included=True, high=high if has_high else None
        )
    digits = digits_of(axis, anchors)
    inside = [anchor for anchor in anchors if low < anchor <= high]
    for extra_digits in count(1):
        interval = _inwards(low, high, digits, extra_digits, inside)
        if all(number in interval for number in [*inside, *interval.ends()]):
            break
    return interval


def _inwards(
    low: float, high: float, digits: int, extra: int = 1, inside: Sequence[float] = ()
) -> Interval:
    """Returns (low, high], rounded inwards to `extra` more decimals than the feature's `digits`."""
    floor = _bound(low, digits + extra, ROUND_CEILING) if math.isfinite(low) else None
    ceiling = _bound(high, digits + extra, ROUND_FLOOR) if math.isfinite(high) else None
    # "2.45 < x" reads as the threshold that it is, but a value of the column needs "≤".
    is_open = (
        floor is None
        or floor == low
        or (_is_noise(floor, low) and round(floor, digits) != floor and floor not in inside)
    )
    return Interval(floor, not is_open, ceiling)


@lru_cache(4096)
def _bound(cut: float, digits: int, rounding: str) -> float:
    """Returns the cut's round form if that lies inside, or else one more digit, rounded inwards."""
    places = next((fewer for fewer in range(digits) if _is_noise(round(cut, fewer), cut)), digits)
    short = float(_rounded(cut, digits, rounding))
    if not _is_noise(short, cut):
        short = float(_rounded(cut, max(places + 1, digits - 1), rounding))
    return short + 0.0


def _is_noise(rounded: float, cut: float) -> bool:
    """Returns whether a round number differs from a cut by no more than float32's error."""
    return math.isclose(rounded, cut, rel_tol=_NOISE, abs_tol=1e-30)
