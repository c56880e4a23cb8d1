"""The paper's theorems, checked on truth tables."""

import pytest

from contrastive import Literal, Role, solve_all
from contrastive.harness.randomized import random_problems
from contrastive.logic.explanation import cnf_formula


def models(formula, atoms):
    worlds = (
        frozenset(name for place, name in enumerate(atoms) if number >> place & 1)
        for number in range(2 ** len(atoms))
    )
    return {world for world in worlds if formula.value(world)}


def optima(kind):
    problems = [p for p in random_problems(250, 7, 5, additions=False) if p.kind == kind]
    results = [result for problem in problems for result in solve_all(problem, limit=4)]
    return [result for result in results if result.explanation and not result.degenerate]


@pytest.mark.parametrize("kind", ["global", "contrastive"], ids=["4.2", "4.4"])
def test_own_clauses_are_contrasts_and_shared_ones_likenesses(kind):
    results = optima(kind)
    assert len(results) > 20
    for result in results:
        problem = result.problem
        this = models(problem.instance or problem.fact & ~problem.foil, problem.atoms)
        that = models(problem.other or problem.foil & ~problem.fact, problem.atoms)
        for part, own, opposite in (
            ("theta", this, that),
            ("theta_prime", that, this),
            ("chi", this, that),
        ):
            for clause, role in zip(
                result.explanation.parts[part], result.roles[part], strict=True
            ):
                true = models(cnf_formula([clause]), problem.atoms)
                assert own <= true
                assert (opposite <= true) == (part == "chi") == (role is Role.LIKENESS)
                assert opposite.isdisjoint(true) == (role is Role.STRONG_CONTRAST)


def test_4_6_and_4_7_the_difference_is_one_nearest_assignment():
    tried = 0
    for result in optima("difference"):
        problem, atoms = result.problem, result.problem.atoms
        if len(actual := models(problem.instance, atoms)) != 1:
            continue
        (world,) = actual
        assert models(cnf_formula(result.explanation.side(0)), atoms) == actual
        (would_be,) = models(cnf_formula(result.explanation.side(1)), atoms)
        rivals = models(problem.foil & ~problem.fact, atoms)
        assert len(world ^ would_be) == min(len(world ^ rival) for rival in rivals)
        assert all(isinstance(each, Literal) for (each,) in result.explanation.theta_prime)
        tried += 1
    assert tried > 15
