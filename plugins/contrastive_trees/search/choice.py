"""The one place where the search for a single tree is chosen."""

from contrastive import Kind
from contrastive_trees.clock import Clock
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.search.tree_searcher import TreeSearcher


def searcher_for(is_one_tree: bool, kind: Kind, clock: Clock) -> Searcher:
    if is_one_tree:
        return TreeSearcher(clock)
    from contrastive_trees.search import ensemble_searcher  # Importing Numba takes a while.

    if kind is Kind.DIFFERENCE:
        return ensemble_searcher.ChangeSearcher(clock)
    return ensemble_searcher.EnsembleSearcher(clock)
