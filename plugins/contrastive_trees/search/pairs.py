"""What `contrastive` and `counterfactual` share: one search over the literals of both sides."""

from collections.abc import Callable, Generator

from contrastive_trees.ensemble.tasks import Terms
from contrastive_trees.search.covering import Candidate, Covering, Items
from contrastive_trees.search.interleaving import Best, Work
from contrastive_trees.search.kernels.records import UNLIMITED
from contrastive_trees.search.reasons import Reason

Judge = Callable[[Candidate], Generator[None, None, Terms | Items]]
"""The terms of a candidate whose second side is valid too, or else a conflict that it misses."""


def prove_pair(best: Best, reason: Reason, covering: Covering, least: int, judge: Judge) -> Work:
    """The first items are the axes of the row's `reason`. The other side needs `least`."""
    for conflict in reason.covering.conflicts():
        covering.add(conflict)
    while True:
        size, unshared = best.terms.cost
        most = unshared - 1 if size == best.bound else UNLIMITED
        for candidate in covering.candidates(best.bound, (reason.bound, least), most):
            yield
            if candidate is None:
                continue
            if candidate.stage == 0:
                missed = yield from reason.conflicts.outside(candidate.chosen, candidate.banned)
                covering.next_stage() if missed is None else covering.add(missed)
            elif isinstance(verdict := (yield from judge(candidate)), Terms):
                best.offer(verdict)
                covering.move_on(best.terms.cost[1] - 1)
            else:
                covering.add(verdict, stage=1)
        if best.bound >= best.terms.cost[0]:
            return
        best.bound += 1
