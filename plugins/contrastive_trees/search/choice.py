"""The one place where the search for a single tree is chosen."""

from contrastive_trees.clock import Clock
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.search.tree_searcher import TreeSearcher


def searcher_for(is_one_tree: bool, clock: Clock | None = None) -> Searcher:
    if is_one_tree:
        return TreeSearcher(clock or Clock())
    # Importing Numba takes a while.
    from contrastive_trees.search.ensemble_searcher import EnsembleSearcher

    return EnsembleSearcher(clock or Clock())
