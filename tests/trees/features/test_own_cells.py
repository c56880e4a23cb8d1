import math
from random import Random

import numpy as np

from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.wording import describe, describe_own


def test_a_cell_reads_the_same_whichever_values_came_before():
    random = Random(0)
    for decimals in (None, 0, 1, 2) * 5:
        rounds = [round(random.uniform(-3, 3), random.randint(1, 3)) for _ in range(4)]
        cuts = tuple(sorted({float(np.float32(each)) for each in rounds}))
        axis = Axis(Feature("x", (0,), decimals=decimals), cuts)
        values = [*rounds, *cuts, *(math.nextafter(each, math.inf) for each in cuts)]
        values += [each + step for each in rounds for step in (-0.1, -1e-4, 1e-4, 0.1)]
        for value in random.choices(values, k=80):
            cell = axis.cell_of(value)
            assert describe_own(axis, cell, value) == describe(axis, 1 << cell, [value])
