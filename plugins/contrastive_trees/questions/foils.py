"""The foil for a row whose user names none."""

from contextlib import suppress
from math import inf

import numpy as np

from contrastive_trees.cells.space import Point, Region
from contrastive_trees.engine.searcher import Bound, Change, Searcher, changed


def runner_up(searcher: Searcher, row: Point, predicted: int, allowed: Region) -> int:
    """The class with the second-best score. Of tied ones, the nearest, and then the first."""
    scoring = searcher.ensemble.scoring
    if len(scoring.base) == 2:
        return 1 - predicted
    scores = scoring.base + searcher.totals_at(row)[0][0]
    scores[predicted] = -inf
    if len(occurring := scoring.occurring_classes) > 1:
        scores[[index not in occurring for index in range(len(scores))]] = -inf
    tied: list[int] = np.flatnonzero(scores >= scores.max() - 1e-12).tolist()
    best, fewest = tied[0], inf
    with suppress(TimeoutError):
        for foil in tied if len(tied) > 1 and all(allowed.box) else ():
            for step in searcher.best_change(Change(scoring.outcome_of(foil), row, allowed)):
                if isinstance(step, Bound):
                    if step.least >= fewest:
                        break
                elif step and len(changed(step, row)) < fewest:
                    best, fewest = foil, len(changed(step, row))
    return best
