"""A scorecard's points: what each feature, or each pair of features, adds for a row.

An additive model is a sum of *terms*. A term is the trees that test one feature, or one pair. Some
libraries also put their scorecards on a scale of their own, such as 300 to 850 points.

A `Point` is something else: a row as the model sees it, with one *cell* (an interval or a category)
for each feature. Here it is called the row's cells.
"""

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
    """The points of each term. With the base, they add up to the total that `unit` names."""

    unit: str
    base: float
    row: dict[str, float]
    """The points of the row that is explained, by the name of the term."""
    example: dict[str, float] | None = None
    """The points of the counterfactual or, if two rows are compared, of the second."""


def points_of(question: Question, example: Row | None) -> Points:
    """Returns an additive model's points for the question's rows and the counterfactual `example`.

    They are on the scorecard's own scale if that covers every value in these rows. Otherwise they
    are what each term adds to the model's raw sum.
    """
    translation = question.translation
    if translation not in _cards:
        _cards[translation] = _Card(translation)
    card = _cards[translation]
    rows = [*question.rows, example] if example else question.rows
    cells = list(map(translation.point_of, rows))
    return card.scaled_points(cells) or card.raw_points(cells, question.scored, _unit(question))


def _unit(question: Question) -> str:
    """Returns what the sum of the model's terms measures."""
    model = question.translation.model
    if not model.classes:
        return "raw sum" if model.link.curve else "prediction"
    class_name = question.plan.words_for(model.classes[question.scored])
    is_log_odds = len(model.classes) == 2 and not model.calibration
    return f"{'log-odds' if is_log_odds else 'raw sum'} of {class_name}"


class _Scale(NamedTuple):
    """A scorecard's own points."""

    base: float
    tables: dict[str, tuple[int | None, list[float]]]
    """For each variable, its axis if the model tests it, and the points of each cell."""


class _Card:
    """Looks up the points of rows. It is made once for a model."""

    def __init__(self, translation: Translation) -> None:
        self._scoring = translation.scoring
        self._scale = _scale_of(translation)
        model = translation.model
        trees = translation.scoring.trees
        tree_names = [
            " & ".join(str(translation.schema.names[model.sources[column]]) for column in term)
            for term in model.family.terms or ()
        ]
        # The remaining trees test at most one feature, and are named after it.
        for root in trees.roots[len(tree_names) :].tolist():
            if trees.nodes["leaf"][root] < 0:
                tree_names.append(translation.axes[trees.nodes["axis"][root + 1]].feature.name)
            else:
                tree_names.append("")
        # The first term, "", has the trees that test nothing. They count toward the base.
        self._terms = list(dict.fromkeys(["", *tree_names]))
        self._term_of_tree = np.array(list(map(self._terms.index, tree_names)))

    def raw_points(self, row_cells: list[Point], class_index: int, unit: str) -> Points:
        """Returns what each term adds to the model's sum for one class."""
        scoring = self._scoring
        leaf_values = scoring.values[scoring.trees.leaves_at(row_cells), class_index]
        term_sums = [np.bincount(self._term_of_tree, values).tolist() for values in leaf_values]
        by_row = [dict(zip(self._terms[1:], sums[1:], strict=True)) for sums in term_sums]
        return Points(unit, float(scoring.base[class_index] + term_sums[0][0]), *by_row)

    def scaled_points(self, row_cells: list[Point]) -> Points | None:
        """Returns the points on the card's own scale, or None if it has none for some value."""
        if self._scale is None:
            return None
        by_row = [
            {
                name: table[0 if axis is None else cells[axis]]
                for name, (axis, table) in self._scale.tables.items()
            }
            for cells in row_cells
        ]
        if np.isnan([list(by_variable.values()) for by_variable in by_row]).any():
            return None
        return Points("score on the card", self._scale.base, *by_row)


def _scale_of(translation: Translation) -> _Scale | None:
    """Returns the card's own points, if it has any, by asking it about a row for each cell."""
    model, axes = translation.model, translation.axes
    if not model.family.has_own_points:
        return None
    rows = [
        translation.row_at(tuple(min(cell, axis.size - 1) for axis in axes))
        for cell in range(max(axis.size for axis in axes))
    ]
    table = translation.schema.layout.table(list(zip(*rows, strict=True)), translation.dtypes)
    with undisturbed():
        (table,) = tables_of(model.steps[: -len(model.family.steps)], table)
        points, base = model.family.own_points(table)
    axis_of = {column: index for index, axis in enumerate(axes) for column in axis.feature.columns}
    tables = {
        str(name): (axis_of.get(column), by_cell.tolist())
        for (name, by_cell), column in zip(points.items(), model.sources, strict=True)
    }
    return _Scale(base, tables)


_cards: WeakKeyDictionary[Translation, _Card] = WeakKeyDictionary()
"""The card of each translated model, for as long as that lives."""
