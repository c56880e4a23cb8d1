"""The score along a changed feature, with all others as in the example.

Places are percentages of the plot, from its left and from its top.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.answers.reading import Reading
from contrastive_trees.answers.scores import cut_off, score_text
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, members
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import Blank

_MOST_BARS = 10
_LABEL_HEIGHT = 13
_LEAST_WINDOW = 0.02
"""The share of the plot below which a window is hard to see."""
_Scale = Callable[[float], float]


class Mark(NamedTuple):
    text: str
    x: float
    y: float


class Bar(NamedTuple):
    """A category or a missing value."""

    text: str
    owner: str
    score: str
    length: float
    rival: float | None
    gives_foil: bool
    is_allowed: bool


@dataclass
class Curve:
    name: str
    path: str = ""
    rival_path: str = ""
    """With several classes, the highest score of the others, which the foil's has to beat."""
    windows: list[tuple[float, float]] = field(default_factory=list)
    """The start and the width of each stretch that gives the foil."""
    barred: list[tuple[float, float]] = field(default_factory=list)
    """Likewise, of those that the limits rule out."""
    levels: list[float] = field(default_factory=list)
    """The cut-off, or the ends of the wanted range."""
    score_ticks: list[tuple[str, float]] = field(default_factory=list)
    value_ticks: list[tuple[str, float]] = field(default_factory=list)
    old: Mark | None = None
    new: Mark | None = None
    bars: list[Bar] = field(default_factory=list)
    bars_left_out: int = 0


class _Sweep(NamedTuple):
    """What the model gives in each cell of an axis."""

    axis: Axis
    scores: Array
    rivals: Array | None
    giving: Cells
    allowed: Cells
    old: Any
    new: Any


def curves(answer: Reading) -> list[Curve]:
    """One for each changed feature, all on one scale of scores."""
    axes, parts = answer.question.translation.axes, answer.question.plan.parts
    # Along a part, the score does not follow from the cells.
    sweeps = [
        _sweep(answer, n) for n in answer.changed_axes if axes[n].feature.columns[0] not in parts
    ]
    if not sweeps:
        return []
    question, cut = answer.question, cut_off(answer.question)
    levels = [cut] if cut is not None else list(filter(math.isfinite, question.plan.ends or ()))
    model = question.translation.model
    if model.classes and not model.family.has_raw_scores:
        low, high = 0.0, 1.0
    else:
        drawn = [x for s in sweeps for own in (s.scores, s.rivals) if own is not None for x in own]
        low, high = _extent([*drawn, *levels])
    height = _scale(high, low)
    ticks = [(score_text(each, (), 4), height(each)) for each in levels]
    ticks += [(score_text(each, levels), height(each)) for each in (low, high)]
    made = []
    for sweep in sweeps:
        curve = Curve(sweep.axis.feature.name, levels=list(map(height, levels)))
        curve.score_ticks = _apart(ticks)
        if sweep.axis.ordered:
            _draw_line(curve, sweep, height)
        if not sweep.axis.ordered or type(sweep.old) is Blank:
            _draw_bars(curve, sweep, height, question.edges)
        made.append(curve)
    return made


def _sweep(answer: Reading, index: int) -> _Sweep:
    question, example = answer.question, answer.example_values or []
    translation = question.translation
    axis, point, searcher = (
        translation.axes[index],
        translation.point_of(example),
        translation.searcher(),
    )
    scores = translation.scoring.estimate(
        searcher.totals_along(translation.totals, point, index).T
    ).scores
    has_rivals = len(translation.model.classes) > 2 and not question.plan.ends
    return _Sweep(
        axis,
        scores[:, question.scored],
        np.delete(scores, question.scored, axis=1).max(axis=1) if has_rivals else None,
        searcher.where(question.targets[1], point, index, axis.everything & ~axis.undefined),
        question.allowed.box[index] if question.allowed else axis.everything,
        axis.feature.read(question.rows[0]),
        axis.feature.read(example),
    )


def _draw_line(curve: Curve, sweep: _Sweep, height: _Scale) -> None:
    axis = sweep.axis
    values = [each for each in (sweep.old, sweep.new) if type(each) is not Blank]
    low, high = _zoomed(sweep, values, *_shown_values(axis, values))
    margin = (high - low) * 0.03
    place = _scale(low - margin, high + margin)
    # A whole number stands in the middle of its step.
    edges = [0, *(place(cut + 0.5 * axis.feature.is_integer) for cut in axis.cuts), 100]

    def steps(scores: Array) -> str:
        shown = [cell for cell in range(axis.ordered) if edges[cell] < 100 and edges[cell + 1] > 0]
        start = f"M0 {height(scores[shown[0]])}"
        return start + "".join(f"V{height(scores[cell])}H{edges[cell + 1]}" for cell in shown)

    def stretches(cells: Cells) -> list[tuple[float, float]]:
        ends = [(edges[a], edges[b + 1]) for a, b in axis.runs(cells) if a < axis.ordered]
        return [(a, round(b - a, 2)) for a, b in ends if a < 100 and b > 0]

    def mark(value: Any) -> Mark | None:
        if type(value) is Blank:
            return None
        return Mark(value_text(value), place(value), height(sweep.scores[axis.cell_of(value)]))

    curve.path = steps(sweep.scores)
    curve.rival_path = "" if sweep.rivals is None else steps(sweep.rivals)
    curve.windows = stretches(sweep.giving)
    curve.barred = stretches(axis.everything & ~sweep.allowed & ~axis.missing)
    curve.value_ticks = [(score_text(each, (), 4), place(each)) for each in (low, high)]
    curve.old, curve.new = mark(sweep.old), mark(sweep.new)


def _shown_values(axis: Axis, values: Sequence[float]) -> tuple[float, float]:
    """The data's span, without a long tail in which the model tells nothing apart."""
    first, last = _extent([*(cut for cut in axis.cuts if abs(cut) < LARGEST), *values])
    room, (least, greatest) = max((last - first) / 2, axis.feature.deviation), axis.feature.span
    low = least if least >= first - 4 * room else first - room
    high = greatest if greatest <= last + 4 * room else last + room
    return _extent([low, high, *values])


def _zoomed(sweep: _Sweep, values: Sequence[float], low: float, high: float) -> tuple[float, float]:
    """Closer in on the change, if the window that it leads into would be lost among the others."""
    axis, cell = sweep.axis, sweep.axis.cell_of(sweep.new)
    run = next((run for run in axis.runs(sweep.giving) if run[0] <= cell <= run[1]), None)
    if run is None or cell >= axis.ordered:
        return low, high
    start, end = axis.limits(*run)
    room = max(max(values) - min(values), (end - start) / _LEAST_WINDOW / 2)
    return max(low, min(values) - room), min(high, max(values) + room)


def _draw_bars(curve: Curve, sweep: _Sweep, height: _Scale, edges: Sequence[float]) -> None:
    axis = sweep.axis
    owners = {axis.cell_of(sweep.old): "now", axis.cell_of(sweep.new): "new"}
    cells = [
        cell
        for cell in members(axis.everything)
        if cell >= axis.ordered and (cell in owners or not axis.missing >> cell & 1)
    ]
    toward = np.sign(sweep.scores[axis.cell_of(sweep.new)] - sweep.scores[axis.cell_of(sweep.old)])
    cells.sort(
        key=lambda c: (c not in owners, not sweep.giving >> c & 1, -toward * sweep.scores[c])
    )
    curve.bars_left_out = max(len(cells) - _MOST_BARS, 0)
    curve.bars = [
        Bar(
            value_text(axis.sample(cell)),
            owners.get(cell, ""),
            score_text(float(sweep.scores[cell]), edges),
            round(100 - height(sweep.scores[cell]), 2),
            None if sweep.rivals is None else round(100 - height(sweep.rivals[cell]), 2),
            bool(sweep.giving >> cell & 1),
            bool(sweep.allowed >> cell & 1),
        )
        for cell in sorted(cells[:_MOST_BARS], key=lambda cell: -sweep.scores[cell])
    ]


def _extent(numbers: Iterable[float]) -> tuple[float, float]:
    """The least and the greatest, kept apart."""
    finite = [float(each) for each in numbers if math.isfinite(each)] or [0.0]
    low, high = min(finite), max(finite)
    room = max(abs(low), 1.0) * (low == high)
    return low - room, high + room


def _scale(start: float, end: float) -> _Scale:
    return lambda number: round(min(max(100 * (float(number) - start) / (end - start), 0), 100), 2)


def _apart(ticks: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
    """Without those that would cover an earlier one."""
    kept: list[tuple[str, float]] = []
    for text, place in ticks:
        if all(abs(place - other) >= _LABEL_HEIGHT for _, other in kept):
            kept.append((text, place))
    return kept
