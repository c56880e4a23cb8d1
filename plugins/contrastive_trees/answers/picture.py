"""An answer as HTML: its words, and a plot of the score along each changed feature.

In a plot, all other features are as in the changed row. A number gets a line of steps, one for each
*cell* between the model's thresholds, and categories get bars. Places are percentages of the plot,
from its left and from its top. The template `answer.html` draws them.

The *foil* is the outcome that is wanted. A *window* is a stretch of values that gives it. An *axis*
is a feature with its cells.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from contrastive import report
from contrastive.prose import Section
from contrastive_trees.answers.narration import (
    RenderedAnswer,
    cut_off,
    details,
    render,
    score_name,
    score_text,
)
from contrastive_trees.answers.reading import Reading
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, members
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import Blank

_MOST_BARS = 10
_LABEL_HEIGHT = 13
"""The height of a tick's label, in percent of the plot."""
_LEAST_WINDOW = 0.02
"""The share of the plot below which a window is hard to see."""
_Scale = Callable[[float], float]
"""From a value or a score to its place in the plot."""


class Mark(NamedTuple):
    """The old or the new value, as a point on the line."""

    text: str
    x: float
    """The distance from the plot's left, in percent."""
    y: float
    """The distance from the plot's top, in percent."""


class Bar(NamedTuple):
    """The score of a category, or of a missing value."""

    text: str
    owner: str
    """Whose value the bar shows: "now" for the row, "new" for the changed row, or else empty."""
    score: str
    length: float
    rival: float | None
    """With several classes, the length for the highest score of the others."""
    gives_foil: bool
    is_allowed: bool


@dataclass
class Curve:
    """The plot for one feature. It has a line, bars, or both if a missing number is filled in."""

    name: str
    path: str = ""
    """The line, as an SVG path."""
    rival_path: str = ""
    """With several classes, the highest score of the others, which the foil's has to beat."""
    windows: list[tuple[float, float]] = field(default_factory=list)
    """The start and the width of each stretch that gives the foil."""
    barred: list[tuple[float, float]] = field(default_factory=list)
    """The start and the width of each stretch that the limits rule out."""
    levels: list[float] = field(default_factory=list)
    """The cut-off, or the ends of the wanted range."""
    score_ticks: list[tuple[str, float]] = field(default_factory=list)
    value_ticks: list[tuple[str, float]] = field(default_factory=list)
    old: Mark | None = None
    new: Mark | None = None
    bars: list[Bar] = field(default_factory=list)
    bars_left_out: int = 0
    """How many categories have no bar, because there are too many to draw."""


class _Sweep(NamedTuple):
    """What the model gives in each cell of an axis."""

    axis: Axis
    scores: Array
    rivals: Array | None
    """With several classes, the highest score of the others."""
    giving: Cells
    """The cells that give the foil."""
    allowed: Cells
    old: Any
    new: Any


def curves(answer: Reading) -> list[Curve]:
    """Returns a plot for each changed feature, all on one scale of scores."""
    question = answer.question
    # Along a column that a derived one depends on, the score does not follow from the cells.
    sweeps = [
        _sweep(answer, index)
        for index in answer.changed_axes
        if question.translation.axes[index].feature.columns[0] not in question.plan.parts
    ]
    if not sweeps:
        return []
    cut = cut_off(question)
    levels = [cut] if cut is not None else list(filter(math.isfinite, question.plan.ends or ()))
    model = question.translation.model
    if model.classes and not model.family.has_raw_scores:
        low, high = 0.0, 1.0
    else:
        lines = [sweep.scores for sweep in sweeps]
        lines += [sweep.rivals for sweep in sweeps if sweep.rivals is not None]
        low, high = _extent([*np.concatenate(lines), *levels])
    height = _scale(high, low)
    ticks = [(score_text(level, (), 4), height(level)) for level in levels]
    ticks += [(score_text(end, levels), height(end)) for end in (low, high)]
    plots = []
    for sweep in sweeps:
        curve = Curve(
            sweep.axis.feature.name, levels=list(map(height, levels)), score_ticks=_apart(ticks)
        )
        if sweep.axis.ordered:
            _draw_line(curve, sweep, height)
        if not sweep.axis.ordered or type(sweep.old) is Blank:
            _draw_bars(curve, sweep, height, question.outcome_boundaries)
        plots.append(curve)
    return plots


def _sweep(answer: Reading, index: int) -> _Sweep:
    """Returns the scores of the changed row, as the axis at `index` goes through its cells."""
    question, example = answer.question, answer.example_values or []
    translation = question.translation
    axis, point = translation.axes[index], translation.point_of(example)
    searcher = translation.searcher()
    totals = searcher.totals_along(translation.totals, point, index)
    scores = translation.scoring.estimate(totals.T).scores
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
    """Gives the curve the line, the stretches and the marks of a number."""
    axis = sweep.axis
    values = [value for value in (sweep.old, sweep.new) if type(value) is not Blank]
    low, high = _zoomed(sweep, values, *_shown_values(axis, values))
    margin = (high - low) * 0.03
    place = _scale(low - margin, high + margin)
    # A whole number stands in the middle of its step.
    shift = 0.5 if axis.feature.is_integer else 0.0
    edges = [0, *(place(cut + shift) for cut in axis.cuts), 100]

    def steps(scores: Array) -> str:
        shown = [cell for cell in range(axis.ordered) if edges[cell] < 100 and edges[cell + 1] > 0]
        start = f"M0 {height(scores[shown[0]])}"
        return start + "".join(f"V{height(scores[cell])}H{edges[cell + 1]}" for cell in shown)

    def stretches(cells: Cells) -> list[tuple[float, float]]:
        runs = [(first, last) for first, last in axis.runs(cells) if first < axis.ordered]
        ends = [(edges[first], edges[last + 1]) for first, last in runs]
        return [(left, round(right - left, 2)) for left, right in ends if left < 100 and right > 0]

    def mark(value: Any) -> Mark | None:
        if type(value) is Blank:
            return None
        return Mark(value_text(value), place(value), height(sweep.scores[axis.cell_of(value)]))

    curve.path = steps(sweep.scores)
    curve.rival_path = "" if sweep.rivals is None else steps(sweep.rivals)
    curve.windows = stretches(sweep.giving)
    curve.barred = stretches(axis.everything & ~sweep.allowed & ~axis.missing)
    curve.value_ticks = [(score_text(end, (), 4), place(end)) for end in (low, high)]
    curve.old, curve.new = mark(sweep.old), mark(sweep.new)


def _shown_values(axis: Axis, values: Sequence[float]) -> tuple[float, float]:
    """Returns the data's span, without a long tail in which the model tells nothing apart."""
    first, last = _extent([*(cut for cut in axis.cuts if abs(cut) < LARGEST), *values])
    room = max((last - first) / 2, axis.feature.deviation)
    least, greatest = axis.feature.span
    low = least if least >= first - 4 * room else first - room
    high = greatest if greatest <= last + 4 * room else last + room
    return _extent([low, high, *values])


def _zoomed(sweep: _Sweep, values: Sequence[float], low: float, high: float) -> tuple[float, float]:
    """Returns a narrower span, if the window that the change leads into is too thin to see."""
    axis = sweep.axis
    cell = axis.cell_of(sweep.new)
    run = next((run for run in axis.runs(sweep.giving) if run[0] <= cell <= run[1]), None)
    if run is None or cell >= axis.ordered:
        return low, high
    start, end = axis.limits(*run)
    room = max(max(values) - min(values), (end - start) / _LEAST_WINDOW / 2)
    return max(low, min(values) - room), min(high, max(values) + room)


def _draw_bars(curve: Curve, sweep: _Sweep, height: _Scale, edges: Sequence[float]) -> None:
    """Gives the curve its bars. Of many, it keeps the old, the new and those nearest the foil."""
    axis = sweep.axis
    old_cell, new_cell = axis.cell_of(sweep.old), axis.cell_of(sweep.new)
    owners = {old_cell: "now", new_cell: "new"}
    cells = [
        cell
        for cell in members(axis.everything)
        if cell >= axis.ordered and (cell in owners or not axis.missing >> cell & 1)
    ]
    gains = np.sign(sweep.scores[new_cell] - sweep.scores[old_cell]) * sweep.scores
    cells.sort(key=lambda cell: (cell not in owners, not sweep.giving >> cell & 1, -gains[cell]))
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
    """Returns the least and the greatest finite number, moved apart if they are equal."""
    finite = [float(number) for number in numbers if math.isfinite(number)] or [0.0]
    low, high = min(finite), max(finite)
    room = max(abs(low), 1.0) if low == high else 0.0
    return low - room, high + room


def _scale(start: float, end: float) -> _Scale:
    """Returns the scale that puts `start` at 0 and `end` at 100, and nothing beyond them."""
    return lambda number: round(min(max(100 * (float(number) - start) / (end - start), 0), 100), 2)


def _apart(ticks: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
    """Returns the ticks without those whose label would cover an earlier one."""
    kept: list[tuple[str, float]] = []
    for text, place in ticks:
        if all(abs(place - other) >= _LABEL_HEIGHT for _, other in kept):
            kept.append((text, place))
    return kept


class Card(NamedTuple):
    """All that is drawn of one answer. It holds neither the model nor the data."""

    words: RenderedAnswer
    curves: list[Curve]
    columns: list[tuple[str, str, str]]
    """Each column's name, the row's value, and the new value or an empty string."""
    details: list[Section]
    score_name: str
    foil: str
    has_range: bool
    """Whether the foil is a range of scores."""
    has_rivals: bool
    """Whether the model has more than two classes."""


def card_of(answer: Reading, row: int | None = None) -> Card:
    """Returns what is drawn of an answer. `row` is the row's position in its table."""
    question = answer.question
    example = answer.example or {}
    new_values = {name: value_text(example[name]) for name in answer.changed or ()}
    columns = [
        (name, value_text(value), new_values.get(name, ""))
        for name, value in (answer.row or {}).items()
    ]
    return Card(
        render(answer, row),
        curves(answer),
        columns,
        details(answer),
        score_name(question),
        question.foil.words,
        has_range=bool(question.plan.ends),
        has_rivals=len(question.translation.model.classes) > 2,
    )


def cards_html(cards: Sequence[Card]) -> Markup:
    """Returns the HTML of one row's alternatives, side by side under their question."""
    if not cards:
        return Markup()
    return report.render(
        "answer.html",
        "contrastive_trees",
        first=cards[0],
        cards=cards,
        notes=dict.fromkeys(note for card in cards for note in card.words.notes),
        assumptions=dict.fromkeys(text for card in cards for text in card.words.assumptions),
    )
