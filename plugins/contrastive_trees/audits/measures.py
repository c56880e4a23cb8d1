"""What audits measure: the raw sum behind a class's score, and the order of a feature's cells."""

import math
from contextlib import suppress

import numpy as np

from contrastive import BackendError, InputError
from contrastive_trees.audits import examples
from contrastive_trees.audits.finding import Exhibit
from contrastive_trees.audits.question import AuditQuestion
from contrastive_trees.audits.search import Witness
from contrastive_trees.audits.space import Space
from contrastive_trees.ensemble.boxes import members
from contrastive_trees.ensemble.quantities import Quantity, resolution_of
from contrastive_trees.features.feature import FLAG, Feature
from contrastive_trees.questions.limits import order_of
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.scoring import Outcome, Scoring

_SCORE_ROUNDING = 1e-6
"""What working out a score in float32 can change it by, as a share."""


class Measure:
    """A booster's log-odds, the share of a forest's votes, a regressor's sum, or a mean's score."""

    def __init__(self, scoring: Scoring, index: int) -> None:
        model, units = scoring.model, scoring.units
        link, self._scoring, self._index = model.link, scoring, index
        self._is_decisive = not link.is_softmax or len(units) == 2
        """Whether the score is a rising function of it alone."""
        weights = units[index] - (units[1 - index] if link.is_softmax and self._is_decisive else 0)
        if calibration := model.calibration:
            weights = calibration.direction(index) * calibration.weights * link.divisor
        self._weights, self.rounding = weights / link.divisor, scoring.tolerance / link.divisor
        self.sum: Quantity
        if isinstance(scoring, MeanScoring):
            self._way = 1 if weights[-1] > 0 else -1
            self.sum = scoring.mean() * self._way
            self.rounding = resolution_of(self.sum)
        else:
            self.sum = scoring.sum(self._weights)
        is_score = not (link.is_softmax or link.curve or calibration)
        self.words = "the score" if is_score else "the raw sum"
        self.moves_the_score = self._is_decisive and not calibration
        """Whether the score rises whenever this does. A calibrator may be flat."""

    def extreme(self, question: AuditQuestion, sign: int) -> tuple[Exhibit | None, float]:
        """The row with the highest score or, with the sign −1, the lowest; and a bound."""
        if not self._is_decisive:
            return self._by_halving(question, sign)
        maximum, scoring = question.greatest([lambda: (self.sum * sign, None)]), self._scoring
        sums = self._weights[None] * sign * maximum.bound / (self._weights @ self._weights)
        if isinstance(scoring, MeanScoring):
            linked_sum = self._way * sign * maximum.bound * scoring.model.link.divisor
            sums = scoring.with_first_class(np.array([linked_sum]))
        bound = scoring.prediction_of(sums).scores[0, self._index]
        question.confirm(maximum)
        return question.at_the_top(maximum, self._index), float(bound)

    def beaten_by_the_data(
        self, question: AuditQuestion, sign: int, score: float
    ) -> Exhibit | None:
        """The row of the data with the most extreme score, if rounding takes that past `score`.

        Raises BackendError if it is further off than rounding can explain.
        """
        sample = question.search.sample
        rows = sample.predicted_rows
        leads = sign * (sample.prediction(rows).scores[:, self._index].astype(float) - score)
        if not len(rows) or leads.max() <= 0:
            return None
        row = int(rows[leads.argmax()])
        if leads.max() > self.rounding + _SCORE_ROUNDING * (1 + abs(score)):
            raise BackendError(f"row {row} of the data passes the score that the search proved")
        witness = Witness(sample.point(row), [sample.values(row)], row, True)
        return examples.exhibit(question.search.space, witness, [self._index])

    def _by_halving(self, question: AuditQuestion, sign: int) -> tuple[Exhibit | None, float]:
        """A probability among several classes. Every other search asks for any better one."""
        search, space = question.search, question.search.space
        best, bound, witness, is_halving = min(sign, 0) - 1.0, float(max(sign, 0)), None, False
        with suppress(TimeoutError):
            while not question.finding.proved:
                level = (best + bound) / 2 if is_halving else best
                worse = (-math.inf, level) if sign > 0 else (-level, math.inf)
                if found := search.find(space.target(~Outcome(self._index, worse))):
                    score = space.views[0].predict(found.rows).scores[0, self._index]
                    best, witness = sign * float(score), found
                else:
                    bound, question.finding.proved = level, not is_halving
                is_halving = not is_halving
        return witness and examples.exhibit(space, witness, [self._index]), sign * bound


def order_along(space: Space, index: int, feature: Feature) -> list[int]:
    """The cells that rows can have on an axis, from the feature's lowest value up."""
    axis = space.axes[index]
    cells = list(members(space.region.box[index] & ~axis.missing))
    if axis.ordered:
        return cells
    order = order_of(space.views[0].translation.schema, feature)
    if axis.feature.is_dummies or not (order or feature.categories in (None, FLAG)):
        raise InputError(f"{feature.name!r} has categories, not an order")
    values = {cell: feature.read(axis.feature.row_with(axis.sample(cell))) for cell in cells}
    return sorted(cells, key=lambda cell: order.index(values[cell]) if order else values[cell])
