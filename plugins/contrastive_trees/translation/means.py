"""The scoring of a mean whose members each bend their own sum, as calibrators do."""

from functools import partial

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.goals import Demand, Levels, Margin, linked_sum, opposite
from contrastive_trees.ensemble.link_tables import LinkTable, Share
from contrastive_trees.ensemble.quantities import LinkedSum
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Trees
from contrastive_trees.pipeline.model import Model
from contrastive_trees.translation.scoring import Scoring


class MeanScoring(Scoring):
    """It has a sum for each member. Their linked_sum is what the link takes for the last class's sum.

    The first of two classes has what that leaves of the link's divisor.
    """

    def __init__(self, model: Model, trees: Trees, values: Array) -> None:
        super().__init__(model, trees, values)
        own = [slice(member, member + 1) for member in range(len(self.base))]
        self.tolerances = [self._rounding(each, self._magnitude(each)) for each in own]
        """For each member's sum. The link_tables allow for them, and add up as the library does."""
        self.tolerance, self._shares = 0.0, list[Share]()
        is_used = np.logical_or.reduceat(values != 0, trees.leaves()[1])
        for member, total in enumerate(self.sums()):
            least, greatest = (each.sum() + total.base for each in total.extremes())
            used = np.flatnonzero(is_used[:, member]).tolist() or [0]
            link_table = LinkTable.of(partial(self._bounds, member), least, greatest)
            self._shares.append(Share(link_table, range(used[0], used[-1] + 1)))

    def _bounds(self, member: int, low: Array, high: Array) -> tuple[Array, Array]:
        tolerance = self.tolerances[member]
        return self.model.family.bends[member](low - tolerance, high + tolerance)

    def sums(self) -> list[Sum]:
        return list(map(self.sum, np.eye(len(self.base))))

    def parts(self) -> list[Margin]:
        """What each member adds to the linked_sum."""
        pairs = zip(self.sums(), self._shares, strict=True)
        return [Margin(total, Levels.at(0), share=share) for total, share in pairs]

    def mean(self) -> LinkedSum:
        """Of the members' scores for the last class."""
        return LinkedSum(self.parts(), self.model.family.bends, self.model.link.divisor)

    def with_first_class(self, linked_sums: Array) -> Array:
        return np.column_stack([self.model.link.divisor - linked_sums, linked_sums])[
            :, -len(self.units) :
        ]

    def class_sums(self, totals: Array) -> Array:
        own = zip(self.model.family.bends, (totals + self.base).T, strict=True)
        return self.with_first_class(np.sum([bend(x, x) for bend, x in own], axis=0).mean(axis=0))

    def may_give(self, totals: Array, scores: Array) -> Array:
        link, own = self.model.link, scores[:, -1]
        low, high = np.sum([self._bounds(n, x, x) for n, x in enumerate((totals + self.base).T)], 0)
        if self.model.calibration:
            low, high = self.model.calibration.bounds(low, high)
        else:
            low, high = (link.scores(self.with_first_class(x))[:, -1] for x in (low, high))
        slack = link.slack(own) + 1e-12 * np.abs(own)
        return np.asarray((low - slack <= own) & (own <= high + slack))

    def _reaching(self, weights: Array, levels: Levels, is_exact: Array | bool) -> Demand:
        first = weights[0] * (len(weights) - 1) * self.model.link.divisor
        slope = weights[-1] - weights[0] * (len(weights) - 1)
        doubt = abs(first) * 2.0**-52 * (len(self.base) + 16)  # The library adds that class apart.
        parts = self.parts() if slope > 0 else opposite(self.parts())
        maybe, certain = levels.maybe - first - doubt, levels.certain - first + doubt
        return linked_sum(parts, maybe / abs(slope), certain / abs(slope))
