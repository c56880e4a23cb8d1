"""`boxes` takes what it understands, and says why it does not take the rest."""

import pickle
from dataclasses import replace

import pytest

from contrastive import Explanation, InputError, all_of, atom, solve, verify
from contrastive_trees import Explainer
from contrastive_trees.search.searcher import OverBudgetError
from zoo import ZOO, table


@pytest.fixture(scope="module")
def result():
    return Explainer(*ZOO["forest with ties"](*table(0, 2), 0)).explain(0).result


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: {"instance": all_of(p.instance.conjuncts()[1:])}, "a whole row"),
        (lambda p: {"instance": p.instance & atom("stranger")}, "a whole row"),
        (lambda p: {"vocabulary": list(p.vocabulary)[1:]}, "vocabulary of all cells"),
        (lambda p: {"vocabulary": None}, "vocabulary of all cells"),
        (lambda p: {"background": None}, "own background"),
        (lambda p: {"allowed": p.instance.conjuncts()[0]}, "only limits"),
        (lambda p: {"foil": p.fact}, "two outcomes"),
    ],
)
def test_it_says_why_a_problem_does_not_fit(result, change, cause):
    with pytest.raises(InputError, match=f"'boxes' takes .*{cause}"):
        solve(replace(result.problem, **change(result.problem)), "boxes")


def test_it_reads_the_task(result):
    problem = result.problem
    assert solve(replace(problem, allowed=None), "boxes").size <= result.size
    swapped = replace(problem, fact=problem.foil, foil=problem.fact)
    assert solve(swapped, "boxes").status == "unsolvable"


def test_a_search_leaves_nothing_in_the_formulas(result):
    problem = replace(result.problem, kind="counterfactual", costs=None)
    before = dict(vars(problem.fact))
    found = solve(problem, "boxes").explanation
    assert vars(problem.fact) == before
    copy = pickle.loads(pickle.dumps(problem))
    assert verify(copy, found) is None
    assert verify(copy, Explanation((), found.theta_prime, found.chi))


def test_a_budget_with_a_fraction_runs_out():
    translation = Explainer(*ZOO["xgboost"](*table(0, 2), 0)).builder.plain.translation
    target, grid = translation.target(translation.scoring.outcome_of(1)), translation.grid
    searching = translation.searcher().find_in_steps(target, grid.anywhere, (0,) * len(grid), 0.5)
    with pytest.raises(OverBudgetError):
        next(searching)
