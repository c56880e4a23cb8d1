"""The *raw sum* behind a class's score, which the audits that ask for a maximum measure.

That is a booster's log-odds, the share of a forest's votes, a regressor's sum of leaves, or the
score of a mean of models.
"""

import numpy as np

from contrastive_trees.ensemble.quantities import Quantity, resolution_of
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.scoring import Scoring


class RawSum:
    """The raw sum behind the score of one class, as a quantity that a search can maximise."""

    def __init__(self, scoring: Scoring, scored: int) -> None:
        """`scored` is the index of the class, or 0 for a regressor."""
        self._scoring, self.scored = scoring, scored
        link, calibration, units = scoring.model.link, scoring.model.calibration, scoring.units
        self.decides_the_score = not link.is_softmax or len(units) == 2
        """Whether the score depends on it alone. Among many classes, the rivals' sums count too."""
        self.moves_the_score = self.decides_the_score and not calibration
        """Whether the score rises whenever it does. A calibrator may be flat."""
        self.words = "the raw sum" if link.is_softmax or link.curve or calibration else "the score"
        if calibration:
            self._weights = calibration.direction(scored) * calibration.weights
        elif link.is_softmax and self.decides_the_score:
            self._weights = (units[scored] - units[1 - scored]) / link.divisor
        else:
            self._weights = units[scored] / link.divisor
        self.quantity: Quantity
        if isinstance(scoring, MeanScoring):
            self.quantity = scoring.mean() * int(np.sign(self._weights[-1]))
            self.rounding = resolution_of(self.quantity)
        else:
            self.quantity = scoring.sum(self._weights)
            self.rounding = scoring.tolerance / link.divisor
            """The most by which the library's rounding can move it."""

    def score_at(self, value: float) -> float:
        """Returns the score that goes with a value of a raw sum that decides it."""
        scoring, weights = self._scoring, self._weights
        if isinstance(scoring, MeanScoring):
            last_class = np.sign(weights[-1]) * value * scoring.model.link.divisor
            class_sums = scoring.with_first_class(np.array([last_class]))
        else:
            class_sums = weights[None] * value / (weights @ weights)
        return float(scoring.prediction_of(class_sums).scores[0, self.scored])
