"""Picks the searcher for a model."""

import math

from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.engine.one_tree import OneTree
from contrastive_trees.engine.searcher import Searcher


def searcher_for(ensemble: Ensemble, deadline: float = math.inf) -> Searcher:
    if ensemble.is_one_tree:
        return OneTree(ensemble, deadline)
    from contrastive_trees.engine.many_trees import ManyTrees  # Importing Numba takes a while.

    return ManyTrees(ensemble, deadline)


def prepare(ensemble: Ensemble) -> None:
    """Do now what is done only once, before any clock runs."""
    if not ensemble.is_one_tree:
        from contrastive_trees.engine.many_trees import load_kernels

        load_kernels(ensemble)
