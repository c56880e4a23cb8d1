"""The compiled step of the prover: it closes a box, or chooses where to split it.

Thresholds cut each feature into *cells*, which are numbered here in one sequence for all features.
A *box* has a set of cells of each feature, and a leaf's *side* is its cells of one feature.

Each tree offers its best affordable leaf. The *anchor* is the row of the box that is cheapest, and
among those, in most of these leaves. If it is in all, the box cannot be closed. Otherwise the box
is split on the feature where the anchor misses most. Any other split would be as sound.
"""

from typing import NamedTuple

import numpy as np

from contrastive_checker import NEVER, Leaves
from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.compiled import entry, kernel

CLOSED, OPEN = -1, -2
"""What `examine` returns in place of a feature: no row of the box meets the goal, or the anchor."""
_FEATURE = np.dtype([(name, np.int64) for name in ("first", "first_label", "stop", "anchor")])
"""A feature has the cells from `first` up to `stop`. Its intervals come before its labels."""
_SIDE = np.dtype([(name, np.int64) for name in ("feature", "first", "last", "labels")])
"""A side has the intervals from `first` to `last`. Its flags for the labels begin at `labels`."""
_MISS = np.dtype([("higher", float), ("lower", float)])
"""What a cell misses, as leaves need a higher one, and a lower one. A label has just the first."""


class LeafTable(NamedTuple):
    """A model's leaves as compiled code takes them."""

    tree_of: Array
    """The tree of each leaf."""
    side_starts: Array
    """Where each leaf's sides begin in `sides`. A side with all cells is left out."""
    sides: Array
    label_flags: Array
    features: Array

    @classmethod
    def of(cls, leaves: Leaves) -> "LeafTable":
        """Returns the table of the leaves that the checker has read."""
        offsets = offsets_of([feature.size for feature in leaves.features.values()])
        features = np.zeros(len(leaves.features), _FEATURE)
        features["first"], features["stop"] = offsets[:-1], offsets[1:]
        features["first_label"] = offsets[:-1] + [sides.ordered for sides in leaves.sides.values()]
        label_starts = offsets_of([sides.labels.size for sides in leaves.sides.values()])
        owners, records = [], []
        for index, sides in enumerate(leaves.sides.values()):
            distinct = np.zeros(len(sides.first), _SIDE)
            distinct["feature"] = index
            distinct["first"] = offsets[index] + sides.first
            distinct["last"] = offsets[index] + sides.last
            label_rows = np.arange(len(distinct)) * sides.labels.shape[1]
            distinct["labels"] = label_starts[index] + label_rows
            has_all_intervals = (sides.first == 0) & (sides.last == max(sides.ordered - 1, 0))
            is_restricted = ~(has_all_intervals & sides.labels.all(axis=1))
            owners.append(np.flatnonzero(is_restricted[sides.of_leaf]))
            records.append(distinct[sides.of_leaf[owners[-1]]])
        owner = np.concatenate(owners)
        return cls(
            tree_of=np.repeat(np.arange(len(leaves.starts) - 1), np.diff(leaves.starts)),
            side_starts=offsets_of(np.bincount(owner, minlength=len(leaves.values))),
            sides=np.concatenate(records)[np.argsort(owner, kind="stable")],
            label_flags=np.concatenate([sides.labels.ravel() for sides in leaves.sides.values()]),
            features=features,
        )


class Scratch(NamedTuple):
    """The working space of `examine`."""

    best: Array
    """For each tree, its best affordable leaf."""
    gains: Array
    """For each tree, about how much is lost by missing that leaf."""
    misses: Array
    """A _MISS for each cell."""
    features: Array
    """A _FEATURE for each feature, with the anchor's cell after a call."""

    @classmethod
    def for_table(cls, table: LeafTable) -> "Scratch":
        """Returns a working space of the size that these leaves need."""
        tree_count, cell_count = table.tree_of[-1] + 1, table.features["stop"][-1]
        best, gains = np.empty(tree_count, np.int64), np.empty(tree_count)
        return cls(best, gains, np.empty(cell_count, _MISS), table.features.copy())


@entry
def examine(
    table: LeafTable,
    scratch: Scratch,
    adds: Array,
    levels: Array,
    leaves: Array,
    costs: Array,
    prices: Array,
) -> tuple[int, int, int]:
    """Returns CLOSED, OPEN, or a feature with the first and last cell to split off.

    For each condition of the goal, `adds` has what each leaf adds, and `levels` what to reach.
    `leaves` are the affordable ones, with their `costs`. A cell outside the box costs NEVER.
    """
    misses = scratch.misses
    for cell in range(len(misses)):
        misses[cell].higher = misses[cell].lower = 0.0
    for condition in range(len(levels)):
        tree_count, bound = _find_best(table, scratch, adds[condition], leaves, costs)
        if tree_count < len(scratch.best) or bound < levels[condition]:
            return CLOSED, 0, 0
        # A condition counts the more, the nearer it is to failing.
        _charge_misses(table, scratch, 1 / (bound - levels[condition] + 1))
    chosen, greatest_miss = OPEN, 0.0
    for index in range(len(scratch.features)):
        miss = _place_anchor(scratch, index, prices)
        if miss > greatest_miss:
            chosen, greatest_miss = index, miss
    if chosen == OPEN:
        return OPEN, 0, 0
    first, last = _part_around_anchor(scratch, chosen, prices)
    return chosen, first, last


@kernel
def _find_best(
    table: LeafTable, scratch: Scratch, adds: Array, leaves: Array, costs: Array
) -> tuple[int, int]:
    """Notes each tree's best leaf and its gain. Returns how many trees have one, and the total."""
    tree_count = bound = place = 0
    while place < len(leaves):
        tree = table.tree_of[leaves[place]]
        best = cheapest = place
        runner_up = -NEVER
        place += 1
        while place < len(leaves) and table.tree_of[leaves[place]] == tree:
            value, cost = adds[leaves[place]], costs[place]
            best_value = adds[leaves[best]]
            runner_up = max(runner_up, min(value, best_value))
            if value > best_value or (value == best_value and cost < costs[best]):
                best = place
            if cost < costs[cheapest] or (
                cost == costs[cheapest] and value > adds[leaves[cheapest]]
            ):
                cheapest = place
            place += 1
        # A leaf that costs extra is compared with staying, and any other with the next best.
        rival = adds[leaves[cheapest]] if costs[best] > costs[cheapest] else runner_up
        scratch.best[tree] = leaves[best]
        scratch.gains[tree] = adds[leaves[best]] - rival + 1.0 if rival > -NEVER else 1.0
        bound += adds[leaves[best]]
        tree_count += 1
    return tree_count, bound


@kernel
def _charge_misses(table: LeafTable, scratch: Scratch, weight: float) -> None:
    """Charges each best leaf's gain to the labels that miss it, and to the intervals beside it."""
    misses = scratch.misses
    for tree in range(len(scratch.best)):
        leaf, gain = scratch.best[tree], scratch.gains[tree] * weight
        for place in range(table.side_starts[leaf], table.side_starts[leaf + 1]):
            side = table.sides[place]
            feature = table.features[side.feature]
            if side.first > feature.first:
                misses[side.first - 1].higher += gain
            if side.last + 1 < feature.first_label:
                misses[side.last + 1].lower += gain
            for label in range(feature.stop - feature.first_label):
                if not table.label_flags[side.labels + label]:
                    misses[feature.first_label + label].higher += gain


@kernel
def _place_anchor(scratch: Scratch, index: int, prices: Array) -> float:
    """Chooses the anchor's cell of one feature, and returns what it misses there."""
    feature, misses = scratch.features[index], scratch.misses
    # So far, an interval has only what it misses beyond its neighbour.
    for step in range(1, feature.first_label - feature.first):
        misses[feature.first + step].lower += misses[feature.first + step - 1].lower
        misses[feature.first_label - step - 1].higher += misses[feature.first_label - step].higher
    least_price, least_miss = NEVER, 0.0
    for cell in range(feature.first, feature.stop):
        miss = misses[cell].higher + misses[cell].lower
        if prices[cell] < least_price or (prices[cell] == least_price and miss < least_miss):
            feature.anchor, least_price, least_miss = cell, prices[cell], miss
    return least_miss


@kernel
def _part_around_anchor(scratch: Scratch, index: int, prices: Array) -> tuple[int, int]:
    """Returns the first and last cell of a part that has the anchor, and lacks much that it misses.

    Whether a feature moves at all is decided first, since that has a price of its own.
    """
    feature, misses = scratch.features[index], scratch.misses
    anchor = first = last = feature.anchor
    may_stay = False
    for cell in range(feature.first, feature.stop):
        may_stay |= prices[anchor] == 0 and 0 < prices[cell] < NEVER
    if may_stay or anchor >= feature.first_label:
        return anchor, anchor
    if misses[anchor].higher >= misses[anchor].lower:
        while (
            last + 1 < feature.first_label and 2 * misses[last + 1].higher > misses[anchor].higher
        ):
            last += 1
        return feature.first, last
    while first > feature.first and 2 * misses[first - 1].lower > misses[anchor].lower:
        first -= 1
    return first, feature.first_label - 1
