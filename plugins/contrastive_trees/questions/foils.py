"""The foil for a row whose user names none."""

from contextlib import suppress
from math import inf

import numpy as np

from contrastive_trees.ensemble.boxes import Point, Region, changed
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.translation.translation import Translation


def runner_up(
    translation: Translation, searcher: Searcher, row: Point, predicted: int, allowed: Region
) -> int:
    """The class with the second-best score. Of tied ones, the nearest, and then the first."""
    scoring = translation.scoring
    if len(scoring.units) == 2:
        return 1 - predicted
    scores = scoring.base + searcher.totals_at(translation.totals, row)
    scores[predicted] = -inf
    if len(occurring := scoring.occurring_classes) > 1:
        scores[[index not in occurring for index in range(len(scores))]] = -inf
    tied: list[int] = np.flatnonzero(scores >= scores.max() - 1e-12).tolist()
    best, fewest = tied[0], inf
    with suppress(TimeoutError):
        for foil in tied if len(tied) > 1 and all(allowed.box) else ():
            target = translation.target(scoring.outcome_of(foil))
            for point, bound, _ in searcher.changes(RowTask(row, ~target, target, allowed)):
                if point and len(changed(point, row)) < fewest:
                    best, fewest = foil, len(changed(point, row))
                if bound >= fewest:
                    break
    return best
