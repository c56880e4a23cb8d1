"""The foil for a row whose user names none."""

from contextlib import suppress
from math import inf

import numpy as np

from contrastive_trees.cells.space import Box, Point
from contrastive_trees.engine.fewest import Fewest
from contrastive_trees.engine.reach import Reach


def runner_up(reach: Reach, row: Point, predicted: int, allowed: Box) -> int:
    """The class with the second-best score. Of tied ones, the nearest, and then the first."""
    ensemble = reach.ensemble
    scores = ensemble.base + ensemble.scores[ensemble.leaves_at(row)].sum(axis=0)
    scores[predicted] = -inf
    if ensemble.is_one_tree and ensemble.values.any(axis=0).sum() > 1:
        scores[~ensemble.values.any(axis=0)] = -inf
    tied: list[int] = np.flatnonzero(scores >= scores.max() - 1e-12).tolist()
    best, fewest = tied[0], inf
    with suppress(TimeoutError):
        for foil in tied if len(tied) > 1 else ():
            search = Fewest(reach, row, allowed, foil)
            for step in search.search():
                changes = step if isinstance(step, int) else len(search.climber.changed(step))
                if isinstance(step, int) and changes >= fewest:
                    break
                if not isinstance(step, int) and changes < fewest:
                    best, fewest = foil, changes
    return best
