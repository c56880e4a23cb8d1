"""Beyond brute force: on trees with ordered thresholds, `sat`'s shortcuts against all primes."""

from itertools import pairwise
from random import Random

import pytest

from contrastive import Kind, Problem, all_of, any_of, atom, implies, solve
from support import seeds


def tree_problem(seed):
    random = Random(seed)
    features = [[atom(f"f{f}_{t}") for t in range(random.randint(1, 4))] for f in range(4)]
    paths = [[]]
    for _ in range(random.randint(6, 16)):
        path, test = paths.pop(random.randrange(len(paths))), random.choice(random.choice(features))
        paths += [*path, test], [*path, ~test]
    classes = [random.randrange(3) for _ in paths]
    fact, foil = (
        any_of(all_of(path) for path, own in zip(paths, classes, strict=True) if own == wanted)
        for wanted in (0, 1)
    )
    kind = list(Kind)[seed % len(Kind)]
    keys = {"background": [implies(*step) for tests in features for step in pairwise(tests)]}
    if kind.has_instance:
        keys["instance"] = all_of(paths[classes.index(0)]) if 0 in classes else fact
    if kind is Kind.CONTRASTIVE:
        keys["other"] = foil
    return Problem(kind, fact, foil, **keys)


@pytest.mark.parametrize("block", seeds())
def test_sat_agrees_with_bdd(block):
    for problem in map(tree_problem, range(25 * block, 25 * block + 25)):
        results = (
            solve(problem, "sat", options={"tables": 0}),
            solve(problem, "sat"),
            solve(problem, "bdd"),
        )
        assert len({(result.status, result.size, result.shared_size) for result in results}) == 1
