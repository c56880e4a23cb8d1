"""Compiles the searches that a question needs, or reads them from the cache, ahead of time.

This can take seconds, which must not count against a question's time limit.
"""

from functools import cache

import numpy as np

from contrastive import Kind
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Region
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Branch, Trees


@cache
def load_kernels(kind: Kind) -> None:
    """Loads the compiled functions for a kind of question, by calling each on a one-leaf model.

    A single tree needs none, so Numba is imported only here.
    """
    from contrastive_trees.compiled import announced
    from contrastive_trees.search.covering import Covering
    from contrastive_trees.search.driver import Caps
    from contrastive_trees.search.ensemble_searcher import EnsembleSearcher

    grid, point, searcher = Grid([1], [0]), (0,), EnsembleSearcher(Clock())
    stump = Sum(Trees.of_branches(grid, [Branch(0, 1, 1, 0)], 1), np.ones(1))
    goal, cells = Goal([Margin(stump, Levels.at(0))]), grid.numbered(point)
    target = Target((goal,), (goal,), np.array)
    with announced():
        counterexample(target, [1], searcher.clock)
        searcher.holds(target, point)
        if kind.is_counterfactual:
            next(searcher.run(target, goal, grid.anywhere, point, Caps(cells, 0, 0)))
        if kind is not Kind.DIFFERENCE:
            searcher.find(target, Region([1]), point)
            searcher.climb(target, cells, cells, cells)
            next(Covering((1, 0), [0]).candidates(0))
