"""The algebra of sums of trees, and the verifier's search, against every point of a small grid."""

from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Region, members, point_in
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target, linked_sum, opposite
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.link_tables import LinkedTerm, exponential
from contrastive_trees.ensemble.quantities import reaching
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Branch, Trees
from contrastive_trees.search.ensemble_searcher import ChangeSearcher, EnsembleSearcher
from support import seeds

GRID = Grid([5, 3, 0, 4], [0, 1, 35, 0])
POINTS = list(product(*map(range, GRID.sizes)))


def some_sum(random):
    branches, values = [], []

    def grow(axis, cells, box, depth):
        place, box = len(branches), {**box, axis: cells}
        branches.append(Branch(axis, cells, 1, len(values)))
        tested = random.randrange(len(GRID))
        own, count = box.get(tested, GRID.everything[tested]), GRID.ordered[tested]
        left = own & ((1 << random.randint(0, count)) - 1 | random.getrandbits(35) << count)
        if depth and left not in (0, own):
            grow(tested, left, box, depth - 1)
            grow(tested, own - left, box, depth - 1)
            branches[place] = Branch(axis, cells, len(branches) - place, -1)
        else:
            values.append(random.randint(-4, 4))

    for _ in range(8):
        grow(0, GRID.everything[0], {}, 4)
    return Sum(Trees.of_branches(GRID, branches, 5), np.array(values, float), random.random())


def joined(*sums):
    values = np.concatenate([total.values for total in sums])
    base = sum(total.base for total in sums)
    return Sum(Trees.joined([total.trees for total in sums]), values, base)


def some_box(random):
    return [random.randint(1, cells) for cells in GRID.everything]


@pytest.mark.parametrize("seed", seeds(5))
def test_sums_negate_join_restrict_and_move(seed):
    first, second, box = some_sum(random := Random(seed)), some_sum(random), some_box(random)
    assert (-second * 2).at(POINTS) == pytest.approx(-2 * second.at(POINTS))
    assert joined(first, second).at(POINTS) == pytest.approx(first.at(POINTS) + second.at(POINTS))
    inside = list(product(*map(members, box)))
    restricted = replace(first, trees=first.trees.restricted(box))
    assert restricted.at(inside) == pytest.approx(first.at(inside))
    other = Grid(GRID.ordered[::-1], (GRID.sizes - GRID.ordered)[::-1])
    firsts = np.concatenate([np.arange(*other.offsets[n : n + 2]) for n in (3, 2, 1, 0)])
    moved = replace(first, trees=first.trees.moved(other, np.array([3, 2, 1, 0]), firsts))
    assert moved.at([point[::-1] for point in POINTS]) == pytest.approx(first.at(POINTS))


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("seed", seeds(20))
def test_the_verifier_finds_a_counterexample_if_there_is_one(seed, is_linked):
    random = Random(seed)
    margins = [Margin(some_sum(random), Levels.at(random.randint(-9, 9))) for _ in range(2)]
    if is_linked:
        share = LinkedTerm(exponential(), sign=-1)
        margins = linked_sum([each._replace(linked_term=share) for each in margins], -0.99, -0.99)
    others = opposite(margins)
    ways = [Goal(others)] if is_linked else [Goal([each]) for each in others]
    whole = Target((Goal(margins),), tuple(ways), np.array)
    for target in (whole, ~whole):
        boxes = [some_box(random) for _ in range(5)]
        single_points = [[1 << cell for cell in point] for point in random.sample(POINTS, 5)]
        for box in boxes + single_points:
            inside = list(product(*map(members, box)))
            is_met = dict(zip(inside, (~target).verdicts_at(inside)[0], strict=True))
            found = counterexample(target, box, Clock())
            assert is_met[found] if found else not any(is_met.values())


@pytest.mark.parametrize("seed", seeds(20))
def test_the_search_finds_a_point_if_there_is_one(seed):
    """Also where an axis has only unordered cells left, or its stretch has holes."""
    random = Random(seed)
    total = joined(some_sum(random), some_sum(random), some_sum(random))
    for box in [GRID.everything, *(some_box(random) for _ in range(30))]:
        most = total.at(list(product(*map(members, box)))).max()
        for kind, level in product((EnsembleSearcher, ChangeSearcher), (most - 1e-9, most + 0.5)):
            found = kind(Clock()).find(reaching(total, level), Region(box), point_in(box), 10**4)
            assert bool(found) == (level < most)
