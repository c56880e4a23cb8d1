"""The questions of an audit that ask for a maximum: `effect`, `monotone`, `highest` and `lowest`.

All measure the *raw sum* behind a class's score (see `raw_sums.py`).

A claim about two rows is searched in a *doubled* space, which has a second axis for each feature
that may differ (see `space.py`).

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells.
"""

import math
from collections.abc import Sequence
from functools import partial

from contrastive import BackendError, InputError
from contrastive_trees.audits.finding import Exhibit, Finding
from contrastive_trees.audits.pairs import Pairs
from contrastive_trees.audits.question import AuditQuestion
from contrastive_trees.audits.raw_sums import RawSum
from contrastive_trees.audits.search import Objective, Witness
from contrastive_trees.audits.space import Space
from contrastive_trees.ensemble.boxes import members
from contrastive_trees.features.feature import FLAG, Feature
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.limits import order_of
from contrastive_trees.search.maximum import Candidate, Maximum, repeating
from contrastive_trees.translation.scoring import Outcome

_SCORE_ROUNDING = 1e-6
"""What working out a score in float32 can change it by, as a share."""


def greatest_effect(question: AuditQuestion, pairs: Pairs, raw_sums: Sequence[RawSum]) -> Finding:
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
    question: AuditQuestion, pairs: Pairs, raw_sum: RawSum, order: Sequence[int], sign: int
) -> Finding:
    """Returns the finding on whether the raw sum, times `sign`, never falls as a feature rises."""
    finding, scored = question.finding, raw_sum.scored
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
            return question.exhibit_with(raw_sum.rounding, in_data, scored)
        return question.exhibit_of(best, scored)

    finding.holds = False
    finding.later = {"exhibit": exhibit, "affected": partial(question.count, scan)}
    return question.finish()


def ascending_cells(space: Space, feature: Feature) -> list[int]:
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
        if best.bound == -math.inf:
            raise question.space.no_row()
        finding.bound = raw_sum.score_at(sign * best.bound)
        finding.exhibit = question.exhibit_of(best, raw_sum.scored)
    else:
        _extreme_probability(question, raw_sum.scored, sign)
    if finding.exhibit is None and finding.proved:
        raise question.space.no_row()
    if finding.exhibit:
        finding.value = finding.exhibit.scores[0]
        # The library's rounding may take a row's score just past that of the bound.
        finding.bound = sign * max(sign * (finding.bound or 0), sign * finding.value)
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
    question.maximize(best, partial(best.improve, repeating(find_above)))
    finding.bound = float(sign * best.bound)
    finding.exhibit = best.witness and question.exhibit(best.witness, [scored])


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
    finding.exhibit = question.exhibit(witness, [raw_sum.scored])
