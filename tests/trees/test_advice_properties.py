"""Advice on every family of models, against exhaustive search."""

from random import Random

import numpy as np
import pytest

from contrastive import Kind
from contrastive_trees import Explainer
from support import seeds, sweep
from worlds import World, inside, side, some_explainer, some_question
from zoo import NUMBERS, ZOO

CASES = [(family, seed) for seed in seeds() for family in ZOO]
ROUNDING = 3e-4
"""Each feature's cost is held in ten-thousandths."""


def assert_sound(here, answer, row, fact, good, scores):
    example = here.index_of(answer.example)
    before, after = (here.meeting(side(answer, part)) for part in ("theta", "theta_prime"))
    assert before[row] and fact[before].all()
    assert after[example] and good[example]
    assert (answer.score, answer.example_score) == pytest.approx(scores[[row, example]], abs=1e-12)
    return example, after


def assert_widest(here, answer, row, part, good):
    """θ′ has every value that works, and θ every one next to its own that θ′ has not."""
    conditions = side(answer, part)
    for condition in (each for each in conditions if each.part == part):
        name, own = condition.feature.name, here.meeting([condition])
        others = here.meeting([each for each in conditions if each is not condition])
        column = here.grid[name]
        offered = here.meeting(side(answer, "theta_prime"))
        taken = set(column[offered]) if part == "theta" else set()
        assert taken.isdisjoint(column[own].dropna())
        for value in set(column[~own].dropna()) - taken:
            is_next = name not in NUMBERS or ((column[own] - value).abs() == 1).any()
            if value != column[row] and (is_next or part == "theta_prime"):
                assert not good[others & (column == value)].all(), (condition.text, value)
        if name in NUMBERS and not here.blank[name][row]:
            gaps = [
                min(abs(e - column[row]) for e in i.ends())
                for i in condition.phrase.intervals
                if i.ends()
            ]
            assert gaps == sorted(gaps)


@pytest.mark.parametrize(("family", "seed"), sweep(CASES, 3))
def test_the_list_of_alternatives(family, seed):
    here, random = World(family, seed, 2 + (seed + len(family)) % 2), Random(f"{family} {seed}")
    explainer, classes = some_explainer(here, random)
    for _ in range(4):
        row, asked, fact, foil, scores = some_question(here, classes, random)
        costs, limits = here.some_costs(random), here.some_limits(random)
        objective = random.choice(["size", "cost"])
        print(row, dict(here.values.iloc[row]), asked, objective, costs, limits)
        answers = explainer.alternatives(
            here.frame.iloc[[row]], 20, **asked, costs=costs, limits=limits, objective=objective,
            time_limit=None,
        )  # fmt: skip
        changes, prices = here.changes(row), here.prices(row, costs)
        good, sizes = foil & here.permitted(row, limits), changes.sum(axis=1).to_numpy()
        left = good.copy()
        for answer in answers:
            assert answer.status == "optimal"
            example, after = assert_sound(here, answer, row, fact, left, scores)
            assert good[after].all()
            rivals = left & (sizes == sizes[left].min()) if objective == "size" else left
            assert rivals[example]
            assert answer.cost == pytest.approx(prices[rivals].min(), abs=ROUNDING)
            assert answer.cost == pytest.approx(prices[example], abs=ROUNDING)
            assert_widest(here, answer, row, "theta_prime", good)
            assert_widest(here, answer, row, "theta", fact)
            left &= ~changes[answer.changed_features].all(axis=1).to_numpy()
        assert not left.any()


@pytest.mark.parametrize(("family", "seed"), sweep(CASES[::4], 4))
def test_counterfactuals_and_sat_keep_the_limits_and_rules(family, seed):
    here, random = World(family, seed, 2 + (seed + len(family)) % 2), Random(f"{family} {seed}")
    explainer, classes = some_explainer(here, random)
    row, asked, fact, foil, scores = some_question(here, classes, random)
    limits = here.some_limits(random)
    permitted = here.permitted(row, limits)
    for kind in ("counterfactual", "difference"):
        first, second = (
            explainer.explain(
                here.frame.iloc[[row]], kind=kind, **asked, limits=limits, backend=backend,
                time_limit=None,
            )
            for backend in ("auto", "sat")
        )  # fmt: skip
        assert first.size == second.size
        for answer in (first, second):
            assert answer.status == ("optimal" if (foil & permitted).any() else "unsolvable")
            if answer.status == "optimal":
                after = assert_sound(here, answer, row, fact, foil & permitted, scores)[1]
                assert foil[after & permitted].all()


@pytest.mark.parametrize("asked", [{"foil": 1}, {"score": (0.3, 0.7)}], ids=["threshold", "score"])
@pytest.mark.parametrize("kind", list(Kind))
@pytest.mark.parametrize("family", ["tree", "xgboost, base_score"])
def test_thresholds_and_scores_for_every_kind(family, kind, asked):
    here = World(family, 0, 2)
    scores = here.scores[:, 1]
    foil = inside(scores, asked["score"]) if "score" in asked else scores >= 0.3
    row, other = np.flatnonzero(~foil)[0], np.flatnonzero(foil)[0]
    given = {"row": here.frame.iloc[[row]]} if kind.has_instance else {}
    if kind is Kind.CONTRASTIVE:
        given["other_row"] = here.frame.iloc[[other]]
    if not kind.has_instance and "foil" in asked:
        given["fact"] = 0
    explainer = Explainer(here.model, here.data, threshold=0.3, whole=NUMBERS)
    answer = explainer.explain(kind=kind, **asked, **given, time_limit=None)
    assert answer.status == "optimal"
    if kind.has_instance:
        assert answer.score == scores[row]
        assert not foil[here.meeting(side(answer, "theta"))].any()
    if kind.is_counterfactual or kind is Kind.CONTRASTIVE:
        assert foil[here.meeting(side(answer, "theta_prime"))].all()
