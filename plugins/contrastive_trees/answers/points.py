"""A scorecard's points: what each feature, or each pair, adds for a row."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.pipeline.inputs import tables_of
from contrastive_trees.questions.question import Question
from contrastive_trees.translation.translation import Translation


class Points(NamedTuple):
    """With the base, they add up to the total that the `unit` names."""

    unit: str
    base: float
    row: dict[str, float]
    example: dict[str, float] | None
    """Those of the changed row, or of the other row."""


def points_of(question: Question, example: Row | None) -> Points | None:
    """Returns the points of the question's rows and the example, or None without a scorecard.

    They are the card's own where it has some for every value, and else the terms of its sum.
    """
    translation = question.translation
    if translation.model.family.terms is None or not question.rows:
        return None
    if translation not in _cards:
        _cards[translation] = _Card(translation)
    card = _cards[translation]
    rows = [*question.rows, example] if example else question.rows
    points = list(map(translation.point_of, rows))
    if card.has_points_for(points):
        unit = "score on the card"
        base, by_row = card.on_its_own_scale(points)
    else:
        unit = _unit(question)
        base, by_row = card.in_the_sum(points, question.scored)
    return Points(unit, base, by_row[0], by_row[1] if len(by_row) > 1 else None)


def _unit(question: Question) -> str:
    model = question.translation.model
    if not model.classes:
        return "raw sum" if model.link.curve else "prediction"
    whose = question.plan.words_for(model.classes[question.scored])
    is_plain = len(model.classes) == 2 and not model.calibration
    return f"{'log-odds' if is_plain else 'raw sum'} of {whose}"


class _Card:
    def __init__(self, translation: Translation) -> None:
        schema, model, axes = translation.schema, translation.model, translation.axes
        self._scoring = translation.scoring
        trees, terms = translation.scoring.trees, model.family.terms or ()
        names = [" & ".join(str(schema.names[model.sources[n]]) for n in own) for own in terms]
        for root in trees.roots[len(names) :].tolist():  # One that tests nothing is in the base.
            is_split = trees.nodes["leaf"][root] < 0
            names.append(axes[trees.nodes["axis"][root + 1]].feature.name if is_split else "")
        self._names = list(dict.fromkeys(["", *names]))
        self._places = np.array(list(map(self._names.index, names)))
        self.own = _own_points(translation)

    def has_points_for(self, points: list[Point]) -> bool:
        """Whether the card has a table of its own that covers these rows."""
        if self.own is None:
            return False
        _, by_row = self.on_its_own_scale(points)
        return not np.isnan([list(by_variable.values()) for by_variable in by_row]).any()

    def in_the_sum(self, points: list[Point], index: int) -> tuple[float, list[dict[str, float]]]:
        scoring = self._scoring
        leaves = scoring.values[scoring.trees.leaves_at(points), index]
        sums = [np.bincount(self._places, own).tolist() for own in leaves]
        named = [dict(zip(self._names[1:], own[1:], strict=True)) for own in sums]
        return float(scoring.base[index] + sums[0][0]), named

    def on_its_own_scale(self, points: list[Point]) -> tuple[float, list[dict[str, float]]]:
        assert self.own
        base, tables = self.own
        return base, [
            {name: own[0 if axis is None else point[axis]] for name, (axis, own) in tables.items()}
            for point in points
        ]


def _own_points(
    translation: Translation,
) -> tuple[float, dict[str, tuple[int | None, list[float]]]] | None:
    """The base and, for each variable, its axis and the points of each cell."""
    model, schema, axes = translation.model, translation.schema, translation.axes
    if not model.family.has_own_points:
        return None
    cells = range(max(axis.size for axis in axes))
    rows = [translation.row_at(tuple(min(n, axis.size - 1) for axis in axes)) for n in cells]
    table = schema.layout.table(list(zip(*rows, strict=True)), translation.dtypes)
    with undisturbed():
        (table,) = tables_of(model.steps[: -len(model.family.steps)], table)
        points, base = model.family.own_points(table)
    places = {column: n for n, axis in enumerate(axes) for column in axis.feature.columns}
    pairs = zip(points.items(), model.sources, strict=True)
    return base, {str(name): (places.get(column), own.tolist()) for (name, own), column in pairs}


_cards: WeakKeyDictionary[Translation, _Card] = WeakKeyDictionary()
