"""What `sat` relies on in RC2, against brute force. A PySAT that changes it must fail here."""

from itertools import product
from random import Random

import pytest

from contrastive_sat.cover import cheapest_cover
from contrastive_sat.stages import StagedMaxSat

COUNT = 9
VARIABLES = range(1, COUNT + 1)


def weight(weights, model):
    return sum(weights.get(literal, 0) for literal in model)


@pytest.mark.parametrize("seed", range(60))
def test_freezing_keeps_exactly_the_cheapest_solutions(seed):
    dice = Random(seed)
    solver = StagedMaxSat([[each, -each] for each in VARIABLES], COUNT, "glucose4")
    models = set(product(*((each, -each) for each in VARIABLES)))
    for stage in (VARIABLES[:6], VARIABLES[6:]):
        weights = {each: dice.choice([0, 1, 1, 1, 2, 10**20]) for each in stage}
        for variable in stage:
            solver.charge(variable, weights[variable])
        for _ in range(7):  # Clauses arrive between calls, and some solution meets each.
            clause = [*dice.sample(stage, 2), dice.choice(dice.choice(sorted(models)))]
            solver.add(clause)
            models = {model for model in models if set(clause) & set(model)}
            least = min(weight(weights, model) for model in models)
            assert weight(weights, solver.solve()) == solver.cost == least
        solver.freeze()
        models = {model for model in models if weight(weights, model) == least}
    for variable in VARIABLES:
        true = solver.true_with(variable, VARIABLES)
        possible = [{each for each in model if each > 0} for model in models if variable in model]
        assert true in (possible or [None])
    listed = set()
    while (model := solver.solve()) is not None:
        listed.add(tuple(model))
        solver.add([-literal for literal in model])
    assert listed == models


@pytest.mark.parametrize("seed", range(20))
def test_a_cover_is_exact_with_weights_that_floats_cannot_tell_apart(seed):
    dice = Random(seed)
    rows = {frozenset(dice.sample(range(12), 3)) for _ in range(40)}
    weights = {column: dice.choice([1, 2, 3]) * 10**18 + dice.randrange(9) for column in range(12)}
    subsets = ({c for c in range(12) if bits >> c & 1} for bits in range(2**12))
    least = min(weight(weights, each) for each in subsets if all(row & each for row in rows))
    assert weight(weights, cheapest_cover(rows, weights)) == least
