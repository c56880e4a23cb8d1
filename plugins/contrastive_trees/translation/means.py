"""The scoring of a mean of models that each have a link function or calibrator of their own.

Such a mean is no single sum over trees. It has a sum for each member, and its score is a *linked
sum*: the total of those sums, each through its member's link function. The family's `member_links`
are bounds on those functions.

See `scoring.py` for sums, margins and demands. A *link table* bounds a link function (see
`ensemble/link_tables.py`).

A `Family` is the adapter that presents one fitted model as sums of trees.
"""

from functools import partial

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.goals import Demand, Levels, Margin, linked_sum, opposite
from contrastive_trees.ensemble.link_tables import LinkedTerm, LinkTable
from contrastive_trees.ensemble.quantities import LinkedSum
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Trees
from contrastive_trees.pipeline.model import Model
from contrastive_trees.translation.scoring import Scoring


class MeanScoring(Scoring):
    """Scores a mean of linked sums, for a regressor or for two classes.

    The linked sum takes the place of the last class's sum. The first of two classes gets the rest
    of the total weight, which is the link's divisor.
    """

    def __init__(self, model: Model, trees: Trees, values: Array) -> None:
        super().__init__(model, trees, values)
        columns = [slice(member, member + 1) for member in range(len(self.base))]
        self.tolerances = [self._rounding(column, self._magnitude(column)) for column in columns]
        """For each member, the most that rounding can move its sum."""
        # The link tables allow for those tolerances, and add up as the library does.
        self.tolerance = 0.0
        self._terms: list[LinkedTerm] = []
        is_used = np.logical_or.reduceat(values != 0, trees.leaves()[1])
        for member, total in enumerate(self.sums()):
            least, greatest = (leaves.sum() + total.base for leaves in total.extremes())
            used_trees = np.flatnonzero(is_used[:, member]).tolist() or [0]
            table = LinkTable.of(partial(self._bounds, member), least, greatest)
            self._terms.append(LinkedTerm(table, range(used_trees[0], used_trees[-1] + 1)))

    def _bounds(self, member: int, low: Array, high: Array) -> tuple[Array, Array]:
        """Returns bounds on what a member adds to the mean, for sums from `low` to `high`."""
        tolerance = self.tolerances[member]
        return self.model.family.member_links[member](low - tolerance, high + tolerance)

    def sums(self) -> list[Sum]:
        """Returns each member's sum over its trees."""
        return list(map(self.sum, np.eye(len(self.base))))

    def parts(self) -> list[Margin]:
        """Returns each member's sum with its link table, as a part of the linked sum."""
        pairs = zip(self.sums(), self._terms, strict=True)
        return [Margin(total, Levels.at(0), linked_term=term) for total, term in pairs]

    def mean(self) -> LinkedSum:
        """Returns the mean of the members' scores for the last class."""
        return LinkedSum(self.parts(), self.model.family.member_links, self.model.link.divisor)

    def with_first_class(self, linked_sums: Array) -> Array:
        """Returns a row of class sums for each linked sum. A regressor has only that one."""
        both = np.column_stack([self.model.link.divisor - linked_sums, linked_sums])
        return both[:, -len(self.units) :]

    def class_sums(self, totals: Array) -> Array:
        """Returns the class sums, for rows that have each member's total of leaf values."""
        members = zip(self.model.family.member_links, (totals + self.base).T, strict=True)
        low_and_high = np.sum([bounds(sums, sums) for bounds, sums in members], axis=0)
        return self.with_first_class(low_and_high.mean(axis=0))

    def may_give(self, totals: Array, scores: Array) -> Array:
        """Returns for each row whether the members' totals give these scores, up to rounding."""
        link, score = self.model.link, scores[:, -1]
        members = enumerate((totals + self.base).T)
        low, high = np.sum([self._bounds(member, sums, sums) for member, sums in members], axis=0)
        if self.model.calibration:
            low, high = self.model.calibration.bounds(low, high)
        else:
            low, high = (link.scores(self.with_first_class(bound))[:, -1] for bound in (low, high))
        slack = link.slack(score) + 1e-12 * np.abs(score)
        return np.asarray((low - slack <= score) & (score <= high + slack))

    def _reaching(self, weights: Array, levels: Levels, is_exact: Array | bool) -> Demand:
        """Returns the same demand as the base class, restated as a level for the linked sum."""
        # The weighted class sums come to `offset + slope * linked sum`.
        first_weight = weights[0] if len(weights) == 2 else 0.0
        offset = first_weight * self.model.link.divisor
        slope = weights[-1] - first_weight
        doubt = abs(offset) * 2.0**-52 * (len(self.base) + 16)  # The library adds that class apart.
        parts = self.parts() if slope > 0 else opposite(self.parts())
        maybe, certain = levels.maybe - offset - doubt, levels.certain - offset + doubt
        return linked_sum(parts, maybe / abs(slope), certain / abs(slope))
