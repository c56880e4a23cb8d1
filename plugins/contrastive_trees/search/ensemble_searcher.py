"""The searcher for a sum of several trees: which search answers which kind of question."""

from collections.abc import Iterator

from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.ensemble.tasks import Progress, RowTask
from contrastive_trees.search.contrast import Contrast
from contrastive_trees.search.counterfactual import Counterfactual
from contrastive_trees.search.deepening import Deepening
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.reasons import separator
from contrastive_trees.search.searcher import Change


class EnsembleSearcher(Driver):
    def changes(self, task: RowTask) -> Iterator[Change]:
        deepening = Deepening(self, task)
        return deepening.by_price() if task.price_first else deepening.by_count()

    def reasons(self, task: RowTask, all_optima: bool) -> Iterator[Progress]:
        return Contrast(task, self).search() if task.other else separator(task, self, all_optima)

    def _counterfactual(self, task: RowTask, nearest: Point) -> Iterator[Progress]:
        return Counterfactual(task, self, nearest).search()
