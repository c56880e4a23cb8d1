"""The short ways for large rule sets give what the general searches give on small ones."""

from itertools import pairwise
from random import Random

import pytest

from contrastive import Problem, Status, all_of, any_of, atom, solve
from support import seeds

SPARE = [atom(f"spare{number}") for number in range(70)]
CHAIN = [~first | second for first, second in pairwise(SPARE)]


def some_clauses(random, atoms, count):
    def literal(each):
        return random.choice([each, ~each])

    return [any_of(map(literal, random.sample(atoms, random.randint(2, 3)))) for _ in range(count)]


@pytest.mark.parametrize("seed", seeds(12))
@pytest.mark.parametrize("backend", ["sat", "asp"])
def test_choices_under_allowed(backend, seed):
    random, atoms = Random(seed), [atom(name) for name in "abcdefg"]
    keys = {"max_width": [1, None][seed % 2]}
    if seed % 4 == 0:
        keys |= {"costs": {x.name: random.randrange(4) for x in atoms}, "objective": "cost"}
    choices = all_of([~atoms[0], *(random.choice([x, ~x]) for x in atoms[1:5])])
    rules = some_clauses(random, atoms, 9)
    small, large = (
        solve(Problem("difference", ~atoms[0], instance=choices, allowed=own, **keys), backend)
        for own in (rules, [*rules, *(x | ~x for x in SPARE)])
    )
    figures = [(x.status, x.size, x.shared_size, x.cost) for x in (small, large)]
    assert figures[0] == figures[1] and large.proved


@pytest.mark.parametrize("backend", ["sat", "asp"])
def test_two_versions_share_their_rules_from_the_start(backend):
    shared, (a, b, c, d) = CHAIN, map(atom, "abcd")
    problem, seen = Problem("global", [*shared, a | b], [*shared, c | ~d]), []

    def stop(result):
        if result.explanation:
            seen.append(result)
            raise StopIteration

    with pytest.raises((StopIteration, RuntimeError)):
        solve(problem, backend, on_progress=stop)
    assert seen[0].size - seen[0].shared_size == 8


@pytest.mark.parametrize("backend", ["sat", "asp"])
def test_an_answer_of_size_two_is_the_least(backend):
    problem = Problem("counterfactual", ~SPARE[9], instance={"only": []}, background=CHAIN)
    result = solve(problem, backend)
    assert (result.status, result.size, result.lower_bound) == (Status.OPTIMAL, 2, 2)
