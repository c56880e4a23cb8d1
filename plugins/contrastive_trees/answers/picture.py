"""The picture of an answer: one bar a feature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from markupsafe import Markup

from contrastive import report
from contrastive_trees.answers import narration
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.cells.bounds import value_text
from contrastive_trees.data.values import Blank

_COLOURS = {"theta": "this", "theta_prime": "that", "chi": "both"}
_MOST_CHIPS = 12


@dataclass
class Bar:
    """Places are percentages of the track, which spans the data and all that is drawn."""

    name: str
    conditions: list[tuple[str, str]]
    has_track: bool
    ranges: list[tuple[str, float, float]] = field(default_factory=list)
    marks: list[tuple[bool, float, str]] = field(default_factory=list)
    chips: list[tuple[str, str, str]] = field(default_factory=list)


def card(answer: Answer, row: int | None = None) -> Markup:
    grouped = groupby(answer.conditions or (), key=lambda condition: condition.feature)
    bars = [_bar(list(own), narration.other_case(answer)) for _, own in grouped]
    changed, example = answer.changed or (), answer.example or {}
    counts_features = answer.question.counts_features
    return report.render(
        "answer.html",
        "contrastive_trees",
        **report.card_values(answer.result, narration.account(answer, row)),
        answer=answer,
        differing=[bar for bar in bars if bar.conditions[0][0] != "both"],
        shared=[bar for bar in bars if bar.conditions[0][0] == "both"],
        unit="conditions on features" if counts_features else "the model's tests that it mentions",
        columns=[
            (name, value_text(value), value_text(example[name]) if name in changed else "")
            for name, value in (answer.row or {}).items()
        ],
    )


def cards(answers: Sequence[Answer], row: int | None = None) -> Markup:
    return Markup("").join(card(answer, row) for answer in answers)


def _bar(conditions: Sequence[Condition], other: str) -> Bar:
    first = conditions[0]
    feature, values = first.feature, {"row": first.value}
    if first.other_value != first.value:
        values[other] = first.other_value
    texts = [(_COLOURS[each.part], each.text) for each in conditions]
    bar = Bar(feature.name, texts, has_track=feature.categories is None)
    if bar.has_track:
        _draw_track(bar, conditions, values)
    loose = feature.loose
    for place, value in enumerate(loose):
        owners = ", ".join(name for name, own in values.items() if own == value)
        colours = [
            _COLOURS[each.part]
            for each in conditions
            if (each.phrase.missing if type(value) is Blank else value in each.phrase.categories)
        ]
        if owners or place < _MOST_CHIPS:
            bar.chips.append(
                ("both" if colours[1:] else "".join(colours), value_text(value), owners)
            )
    if len(bar.chips) < len(loose):
        bar.chips.append(("", f"and {len(loose) - len(bar.chips)} more", ""))
    return bar


def _draw_track(bar: Bar, conditions: Sequence[Condition], values: dict[str, Any]) -> None:
    intervals = [(_COLOURS[c.part], each) for c in conditions for each in c.phrase.intervals]
    ends = [end for _, interval in intervals for end in interval.ends()]
    drawn = [*conditions[0].feature.span, *ends, *values.values()]
    numbers = [each for each in drawn if type(each) is not Blank and math.isfinite(each)] or [0.0]
    margin = (max(numbers) - min(numbers)) * 0.08 or 1.0
    start, width = min(numbers) - margin, max(numbers) - min(numbers) + 2 * margin

    def place(number: float | None, otherwise: float = 0) -> float:
        return otherwise if number is None else round(100 * (number - start) / width, 2)

    bar.ranges = [(colour, place(each.low), place(each.high, 100)) for colour, each in intervals]
    bar.marks = [
        (name != "row", place(value), f"{name}: {value_text(value)}")
        for name, value in values.items()
        if type(value) is not Blank
    ]
