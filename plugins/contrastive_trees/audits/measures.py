"""The questions of an audit that ask for a maximum: `effect`, `monotone`, `highest` and `lowest`.

All measure the *raw sum* behind a class's score. That is a booster's log-odds, the share of a
forest's votes, a regressor's sum of leaves, or the score of a mean of models.

A claim about two rows is searched in a *doubled* space, which has a second axis for each feature
that may differ (see `space.py`).

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells.
"""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from contrastive import BackendError, InputError
from contrastive_trees.audits import examples
from contrastive_trees.audits.finding import Exhibit, Finding
from contrastive_trees.audits.pairs import Pairs
from contrastive_trees.audits.question import AuditQuestion
from contrastive_trees.audits.search import Objective, Witness
from contrastive_trees.audits.space import Space
from contrastive_trees.ensemble.boxes import members
from contrastive_trees.ensemble.quantities import Quantity, resolution_of
from contrastive_trees.features.feature import FLAG, Feature
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.limits import order_of
from contrastive_trees.search.maximum import Candidate, Maximum, repeating
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.scoring import Outcome, Scoring

_SCORE_ROUNDING = 1e-6
"""What working out a score in float32 can change it by, as a share."""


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


def greatest_effect(question: AuditQuestion, pairs: Pairs, raw_sums: list[RawSum]) -> Finding:
    """Returns the finding on the greatest difference of any of these sums between two rows."""
    finding = question.finding
    objectives = [Objective(pairs.rise(raw_sum.quantity)) for raw_sum in raw_sums]
    best = question.maximum_of(objectives, floor=0.0)
    finding.value, finding.bound = best.value, best.bound
    for raw_sum, objective in zip(raw_sums, objectives, strict=True):
        if best.witness and best.witness.objective is objective:
            finding.later["exhibit"] = partial(question.exhibit_of, best, raw_sum.scored)
    return question.finish()


def monotonicity(
    question: AuditQuestion, pairs: Pairs, raw_sum: RawSum, feature: Feature, sign: int
) -> Finding:
    """Returns the finding on whether the raw sum, times `sign`, never falls as a feature rises."""
    finding, scored = question.finding, raw_sum.scored
    order = _ascending_cells(question.space, feature)
    question.add_notes(*_notes_on_order(question.space))
    quantity = raw_sum.quantity * sign
    best = question.maximum_of(map(partial(pairs.loss, quantity), pairs.steps(order)), floor=0.0)
    finding.value, finding.bound = best.value, best.bound
    movement = "fall" if sign > 0 else "rise"
    finding.unit = f"greatest {movement} in {raw_sum.words} from one cell to the next"
    is_fall = best.value > raw_sum.rounding
    if not is_fall:  # One within the library's rounding counts only if `predict` shows it.
        worst = question.exhibit_of(best, scored)
        is_fall = worst is not None and len(set(worst.scores)) > 1
    if not is_fall:
        finding.holds = finding.proved or None
        is_testable = finding.holds and raw_sum.moves_the_score and question.covers_the_data()
        if is_testable and (fall := pairs.fall_by_predictions(order, scored, sign)):
            raise BackendError(f"row {fall.row} of the data has a fall that the search missed")
        return question.finish()
    scan = partial(pairs.falls_in_data, quantity, order, raw_sum.rounding)

    def exhibit() -> Exhibit | None:
        """Returns a fall from the data if there is one, or else the greatest fall."""
        if in_data := question.first_in_data(scan):
            return question.exhibit_near_the_data(in_data, scored)
        return question.exhibit_of(best, scored)

    finding.holds = False
    finding.later = {"exhibit": exhibit, "affected": partial(question.count, scan)}
    return question.finish()


def _ascending_cells(space: Space, feature: Feature) -> list[int]:
    """Returns the cells that rows can have on the first doubled axis, from the lowest value up."""
    index = next(iter(space.twins))
    axis = space.axes[index]
    cells = list(members(space.region.box[index] & ~axis.missing))
    if axis.ordered:
        return cells
    order = order_of(space.views[0].translation.schema, feature)
    if axis.feature.is_dummies or not (order or feature.categories in (None, FLAG)):
        raise InputError(f"{feature.name!r} has categories, not an order")
    values = {cell: feature.read(axis.feature.row_with(axis.sample(cell))) for cell in cells}
    return sorted(cells, key=lambda cell: order.index(values[cell]) if order else values[cell])


def _notes_on_order(space: Space) -> list[str]:
    """Returns notes on the values of the feature that `monotone` leaves out."""
    feature = space.axes[next(iter(space.twins))].feature
    codes = ", ".join(map(value_text, feature.markers))
    left_out = {
        f"the codes {codes}": feature.markers,
        "the values that a step turns into missing ones": feature.masked,
    }
    return [f"{words} have no place in the order" for words, values in left_out.items() if values]


def extreme_score(question: AuditQuestion, raw_sum: RawSum, sign: int) -> Finding:
    """Returns the finding on the highest score or, with the sign −1, the lowest."""
    finding = question.finding
    if raw_sum.decides_the_score:
        best = question.maximum_of([Objective(raw_sum.quantity * sign)])
        finding.bound = raw_sum.score_at(sign * best.bound)
        finding.exhibit = question.exhibit_of(best, raw_sum.scored)
    else:
        _extreme_probability(question, raw_sum.scored, sign)
    if finding.exhibit is None and finding.proved:
        raise question.space.no_row()
    if finding.exhibit:
        finding.value = finding.exhibit.scores[0]
    if finding.proved and question.covers_the_data():
        _prefer_the_data(question, raw_sum, sign)
        finding.bound = finding.value
    return question.finish()


def _extreme_probability(question: AuditQuestion, scored: int, sign: int) -> None:
    """Fills in the finding for one class among many, whose probability is no single sum."""
    space, finding = question.space, question.finding

    def find_above(level: float) -> Candidate[Witness] | None:
        """Returns a row whose probability, times the sign, is above the level, or None."""
        no_better = (-math.inf, level) if sign > 0 else (-level, math.inf)
        witness = question.search.find(space.target(~Outcome(scored, no_better)))
        if witness is None:
            return None
        score = space.views[0].predict(witness.rows).scores[0, scored]
        return Candidate(sign * float(score), witness)

    # The probability times the sign lies between 0 and the sign, so any row beats -2.
    best = Maximum[Witness](value=-2.0, bound=max(sign, 0))
    with suppress(TimeoutError):
        best.improve(repeating(find_above))
        finding.proved = True
    finding.bound = float(sign * best.bound)
    finding.exhibit = best.witness and examples.exhibit(space, best.witness, [scored])


def _prefer_the_data(question: AuditQuestion, raw_sum: RawSum, sign: int) -> None:
    """Shows the data's most extreme row, if rounding takes its score past the finding's value.

    Raises BackendError if it is further off than rounding can explain.
    """
    sample, finding = question.search.sample, question.finding
    rows = sample.predicted_rows
    scores = sample.prediction(rows).scores[:, raw_sum.scored].astype(float)
    leads = sign * (scores - (finding.value or 0))
    if not len(rows) or leads.max() <= 0:
        return
    row, finding.value = int(rows[leads.argmax()]), float(scores[leads.argmax()])
    if leads.max() > raw_sum.rounding + _SCORE_ROUNDING * (1 + abs(finding.value)):
        raise BackendError(f"row {row} of the data passes the score that the search proved")
    witness = Witness(sample.point(row), [sample.values(row)], row, is_in_data=True)
    finding.exhibit = examples.exhibit(question.space, witness, [raw_sum.scored])
