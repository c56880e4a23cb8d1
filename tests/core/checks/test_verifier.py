from random import Random

import pytest

from contrastive import Explanation, Literal, Problem, solve, verify
from contrastive.harness.randomized import random_problems
from contrastive.testing import Reference

CHANGE = {"kind": "difference", "fact": "a", "instance": "a & b"}


def triple(theta=(), theta_prime=(), chi=()):
    parts = (theta, theta_prime, chi)
    return Explanation(*([map(Literal.parse, clause.split()) for clause in part] for part in parts))


@pytest.mark.parametrize(
    ("keys", "explanation", "cause", "assignment"),
    [
        ({}, triple(["a"], ["~a"], ["~b"]), "instance does not entail ~b", {"a": True, "b": True}),
        ({}, triple(["a"], ["~a"]), "θ ∧ χ does not entail", {"a": True, "b": False}),
        ({}, triple(["a"], [], ["b"]), "θ′ ∧ χ does not entail", {"a": True, "b": True}),
        ({}, triple(["a"], ["~a", "~b"], ["b"]), "not satisfiable", None),
        ({"allowed": "~b"}, triple(["a"], ["~a"], ["b"]), "'allowed'", {"a": False, "b": True}),
        ({"max_width": 1}, triple(["a b"]), "wider than max_width", None),
        ({"vocabulary": ["a", "b"]}, triple(["a"], ["~a"]), "not in the vocabulary", None),
        ({}, triple(["aa"]), "did you mean 'a'", None),
        ({}, triple(chi=[""]), "empty clause", None),
    ],
)
def test_names_the_condition_that_fails(keys, explanation, cause, assignment):
    violation = verify(Problem(**CHANGE, **keys), explanation)
    assert cause in violation.cause
    assert violation.assignment == assignment


def test_an_optimum_with_a_literal_less_is_invalid():
    random, tried = Random(0), 0
    for problem in random_problems(150, max_atoms=3):
        if not (result := solve(problem)).size:
            continue
        assert result.size == Reference(problem).optimum().size
        parts = [[list(clause) for clause in cnf] for cnf in result.explanation.parts.values()]
        random.choice([clause for part in parts for clause in part if clause]).pop()
        assert verify(problem, Explanation(*parts))
        tried += 1
    assert tried > 50
