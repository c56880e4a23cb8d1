"""Chooses the foil for a row of a model with more than two classes, when the user names none.

The *foil* is the class that the row did not get, and that its explanation is set against.
"""

from contextlib import suppress
from math import inf

import numpy as np

from contrastive_trees.ensemble.boxes import Point, Region, changed
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.translation.translation import Translation


def runner_up(
    translation: Translation, searcher: Searcher, row: Point, predicted: int, allowed: Region | None
) -> int:
    """Returns the index of the class with the second-best score.

    Of tied classes it is the one that the fewest `allowed` changes give, and then the first. If
    the searcher's time runs out, it is the best so far.
    """
    scoring = translation.scoring
    scores = scoring.base + searcher.totals_at(translation.totals, row)
    scores[predicted] = -inf
    if len(scoring.occurring_classes) > 1:
        scores[[index not in scoring.occurring_classes for index in range(len(scores))]] = -inf
    tied: list[int] = np.flatnonzero(scores >= scores.max() - 1e-12).tolist()
    allowed = allowed or Region(translation.grid.everything)
    best, fewest_changes = tied[0], inf
    if len(tied) == 1 or not all(allowed.box):
        return best
    with suppress(TimeoutError):
        for foil in tied:
            target = translation.target(scoring.outcome_of(foil))
            for point, bound, _ in searcher.changes(RowTask(row, ~target, target, allowed)):
                if point and len(changed(point, row)) < fewest_changes:
                    best, fewest_changes = foil, len(changed(point, row))
                if bound >= fewest_changes:
                    break
    return best
