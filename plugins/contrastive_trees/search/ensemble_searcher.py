"""The searcher for a sum of several trees: which search answers which kind of question.

`searcher.py` explains the kinds, and `ensemble/tasks.py` what a search gets and reports.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. The *foil* is the outcome that is
wanted in place of the row's.
"""

from collections.abc import Iterator

import numpy as np

from contrastive_trees.ensemble.boxes import Box, Point
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.tasks import Progress, RowTask
from contrastive_trees.search.counterfactual import CounterfactualSearch
from contrastive_trees.search.deepening import Deepening
from contrastive_trees.search.driver import Caps, Driver
from contrastive_trees.search.kernels.records import UNLIMITED
from contrastive_trees.search.pairs import ContrastiveSearch
from contrastive_trees.search.reasons import separator
from contrastive_trees.search.searcher import Change


class EnsembleSearcher(Driver):
    """Answers every kind of question about an ensemble. `Searcher` describes the methods."""

    def changes(self, task: RowTask) -> Iterator[Change]:
        """Yields ever better changes of the row, by iterative deepening."""
        deepening = Deepening(self, task)
        return deepening.by_price() if task.price_first else deepening.by_count()

    def reasons(self, task: RowTask, all_optima: bool) -> Iterator[Progress]:
        """Yields the progress on a `separator` or, if the task has another row, a `contrastive`.

        With `all_optima`, a `separator` goes on to list the other smallest reasons.
        """
        if task.other:
            return ContrastiveSearch(self, task, task.other).search()
        return separator(task, self, all_optima)

    def _counterfactual(self, task: RowTask, nearest: Point) -> Iterator[Progress]:
        """Yields the progress on a `counterfactual`, given a point with the foil."""
        return CounterfactualSearch(task, self, nearest).search()


class ChangeSearcher(EnsembleSearcher):
    """The searcher for a `difference`, which has fewer kernels to compile.

    It looks for any point with the kernel that finds the cheapest, and never climbs.
    """

    def _caps_for_any_point(self, grid: Grid) -> Caps:
        """Returns caps that every point satisfies."""
        return Caps(np.zeros(grid.size, np.int64), UNLIMITED, UNLIMITED)

    def worst_point(self, target: Target, box: Box) -> Point | None:
        """Returns any point of the box without the outcome, or None if there is none."""
        return self.counterexample(target, box)
