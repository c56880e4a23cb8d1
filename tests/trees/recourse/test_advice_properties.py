"""Advice, factors and derived columns against every row of a grid, judged by the model itself."""

import math
from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from contrastive import Status
from contrastive_trees import Costs, Explainer, Limits
from contrastive_trees.clock import Clock
from contrastive_trees.recheck.proof import confirm_best
from support import seeds, sweep
from worlds import COLOURS, World, probabilities
from zoo import NUMBERS, lgbm, tree, xgb
from zoo_lenders import LENDERS

EVERY_NUMBER = {
    "size": range(-9, 11),
    "count": range(-3, 11),
    "colour": [*COLOURS, np.nan],
    "load": [*range(-3, 10), np.nan],
}
FAMILIES = ["tree", "tree, one-hot", "forest", "forest with ties", "gradient boosting"]
FAMILIES += ["histogram boosting", "xgboost", "lightgbm", "catboost"]
OFF = {"aim": None, "overshoot": 0, "steps": None, "familiar": False}
MAKERS = {
    "tree": tree,
    "forest": lambda seed: RandomForestClassifier(5, max_depth=4, random_state=seed),
    "gradient boosting": lambda _: GradientBoostingClassifier(n_estimators=6, learning_rate=0.6),
    "histogram boosting": lambda _: HistGradientBoostingClassifier(max_iter=6, learning_rate=0.6),
    "xgboost": lambda seed: xgb(seed, n_estimators=6, max_depth=3),
    "lightgbm": lambda seed: lgbm(seed, n_estimators=6),
}
FORMULAS = {
    "a / b": lambda t: t.a / t.b,
    "a * b": lambda t: t.a * t.b,
    "a - b": lambda t: t.a - t.b,
    "(2 * a + c) / b": lambda t: (2 * t.a + t.c) / t.b,
}


def is_plain_forest(family):
    return family.startswith(("tree", "forest")) or family == "probed, feature-engine"


def survives(values, has_foil, row, at, share, ranges):
    """Whether each row between a change and its overshoot has the foil."""
    window = np.ones(len(has_foil), dtype=bool)
    for name, column in values.items():
        old, new = column[row], column[at]
        far = new + share * (new - old) if column.dtype != object and abs(new - old) > 0 else new
        if far is new:
            window &= (column == new) if new == new else (column != column)
        else:
            low, high = (
                x if x is not None else y
                for x, y in zip(ranges.get(name, (None, None)), (-99, 99), strict=True)
            )
            window &= (column >= max(min(new, far), low)) & (column <= min(max(new, far), high))
    return has_foil[window].all()


def best_of(candidates, counts, prices, objective, is_good):
    keys = (prices, counts) if objective == "cost" else (counts, prices)
    order = sorted(np.flatnonzero(candidates), key=lambda at: (keys[0][at], keys[1][at]))
    return next(filter(is_good, order), None)


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", [*FAMILIES, *LENDERS])
def test_advice_is_the_best_under_each_condition_and_all(family, seed):
    random, classes = Random(f"{family}{seed}"), 2 + (seed + len(family)) % 3 // 2
    here, again = (World(family, seed + n, classes, values=EVERY_NUMBER) for n in (0, 50))
    explainer, classes = Explainer(here.model, here.data, whole=NUMBERS), here.scores.shape[1]
    values = {name: here.values[name].to_numpy() for name in here.names}
    conditions = {"aim": "auto", "overshoot": 0.5, "steps": {}, "familiar": True, "also": []}
    for keys in [*([key] for key in conditions), list(conditions)] * 2:
        row, costs, limits = (
            here.some_row(random),
            here.some_costs(random),
            here.some_limits(random),
        )
        foil = random.choice([c for c in range(classes) if c != here.classes[row]])
        changes, has_foil = here.changes(row), here.classes == foil
        asked, good = (
            OFF | {key: conditions[key] for key in keys},
            has_foil & here.permitted(row, limits),
        )
        if "aim" in keys:
            own, rival = here.scores[:, foil], np.delete(here.scores, foil, axis=1).max(axis=1)
            odds = 1.5
            if not is_plain_forest(family):
                scores = probabilities(here.model, here.data)
                leads = np.diff(np.log(np.sort(scores.astype(float))[:, -2:]))[:, 0]
                medians = np.median(leads) / 2, np.median(leads[scores.argmax(axis=1) == foil])
                odds = max(round(math.exp(min(medians)), 1), odds)
            good &= own >= odds * rival - 1e-12
        if "overshoot" in keys:
            asked["overshoot"] = random.choice([0.25, 1, math.inf])
        if "steps" in keys:
            asked["steps"] = {name: random.choice([1, 2, 3]) for name in NUMBERS}
            for name, step in asked["steps"].items():
                good &= ~changes[name] | (values[name] % step == 0)
        for name in NUMBERS if "familiar" in keys else ():
            span = here.data[name].min(), here.data[name].max()
            good &= ~changes[name] | here.values[name].between(*span)
        if "also" in keys:
            asked["also"] = [again.model]
            good &= again.classes == foil
        objective, prices = random.choice(["size", "cost"]), here.prices(row, costs)
        counts, share = changes.sum(axis=1).to_numpy(), asked["overshoot"]

        def is_safe(at):
            return survives(values, has_foil, row, at, share, limits.ranges)  # noqa: B023

        best = best_of(good, counts, prices, objective, is_safe)
        answer = explainer.advise(
            here.frame.iloc[[row]], foil, limits=limits, costs=costs, objective=objective, **asked
        )
        assert answer.status is (Status.UNSOLVABLE if best is None else Status.OPTIMAL), asked
        if best is not None:
            at = here.index_of(answer.example)
            assert good[at] and is_safe(at)
            assert prices[at] == pytest.approx(prices[best]) == answer.cost
            assert counts[at] == counts[best]
            confirm_best(answer.question, answer.example_values, answer.cost, Clock())


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", FAMILIES)
def test_a_factor_gains_the_most_that_it_can_alone(family, seed):
    random, here = Random(seed), World(family, seed, 2 + seed % 2)
    explainer, row = Explainer(here.model, here.data, whole=NUMBERS), here.some_row(random)
    foil = random.choice([c for c in range(2 + seed % 2) if c != here.classes[row]])
    groups, limits = {"both": ["size", "count"]}, Limits(frozen=["size"], rise_only=["load"])
    found = explainer.factors(here.frame.iloc[[row]], None, groups, foil=foil, limits=limits)
    expected = {}
    for name, own in (groups | {x: [x] for x in here.names[2:]}).items():
        free = here.permitted(row, Limits(only=own, rise_only=["load"]))
        if (gain := here.scores[free, foil].max() - here.scores[row, foil]) > 1e-7:
            suffices = (here.classes[free] == foil).any()
            expected[name] = (pytest.approx(gain, abs=1e-6), suffices, True, name == "both")
    assert {each.name: each[1:] for each in found if each.gain > 1e-7} == expected
    assert [each.gain for each in found] == sorted((each.gain for each in found), reverse=True)


def test_an_isolation_forest_must_find_the_advice_an_inlier():
    here = World("forest with ties", 1, 2, values=EVERY_NUMBER)
    forest = IsolationForest(n_estimators=10, contamination=0.4, random_state=0).fit(here.data)
    explainer, random = Explainer(here.model, here.data, whole=NUMBERS), Random(0)
    for row in (here.some_row(random) for _ in range(8)):
        costs, foil = here.some_costs(random), 1 - here.classes[row]
        good = (here.classes == foil) & (forest.predict(here.frame) == 1)
        good &= here.permitted(row, Limits())
        asked = OFF | {"also": [forest], "costs": costs, "objective": "cost"}
        answer = explainer.advise(here.frame.iloc[[row]], **asked)
        assert good[here.index_of(answer.example)]
        assert answer.cost == pytest.approx(here.prices(row, costs)[good].min())


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize(("family", "formula"), sweep(product(MAKERS, FORMULAS), 3))
def test_a_derived_column_follows_its_parts(family, formula, seed):
    random, spans = Random(seed), {"a": (0, 14), "b": (1, 9), "c": (0, 4)}
    grid = pd.DataFrame(product(*(range(a, b + 1) for a, b in spans.values())), columns=list(spans))
    data = grid.sample(300, random_state=seed).reset_index(drop=True)
    merit = FORMULAS[formula](data).rank(pct=True) + data.c / 10 + np.sin(data.a * data.b) / 6
    step = FunctionTransformer(lambda table: table.assign(d=FORMULAS[formula](table)))
    model = make_pipeline(step, MAKERS[family](seed)).fit(data, merit > 0.7)
    explainer = Explainer(model, data, derived={"d": formula} if "c" in formula else True)
    scores, values = probabilities(model, grid)[:, 1], {x: grid[x].to_numpy() for x in spans}
    classes, costs = model.predict(grid), Costs(scales={"a": 4, "b": 2, "c": 1}, fee=0.5)
    for number in range(8):
        row, objective = random.randrange(len(grid)), random.choice(["size", "cost"])
        moves, has_foil = (grid - grid.iloc[row]).abs(), classes != classes[row]
        counts = (moves > 0).sum(axis=1).to_numpy()
        prices = (moves / pd.Series(costs.scales)).sum(axis=1).to_numpy() + counts / 2
        rules, share = ["a <= 2 * b + c"] * (number % 3 == 0), number % 2 / 2
        good = has_foil & ((grid.a <= 2 * grid.b + grid.c).to_numpy() | (not rules))
        limits = Limits(ranges=spans, rules=rules)
        asked = {"limits": limits, "costs": costs, "objective": objective}
        if share:
            answer = explainer.advise(grid.iloc[[row]], **asked, **OFF | {"overshoot": share})
        else:
            answer = explainer.explain(grid.iloc[[row]], **asked)

        def is_safe(at):
            return survives(values, has_foil, row, at, share, spans)  # noqa: B023

        if (best := best_of(good, counts, prices, objective, is_safe)) is None:
            assert answer.status is Status.UNSOLVABLE
            continue
        at = (grid == pd.Series(answer.example)).all(axis=1).argmax()
        assert answer.status is Status.OPTIMAL and good[at] and is_safe(at)
        assert (counts[at], prices[at]) == (counts[best], pytest.approx(prices[best]))
        confirm_best(answer.question, answer.example_values, answer.cost, Clock())
        gains = (scores - scores[row]) * (-1 if classes[row] else 1)
        for factor in explainer.factors(grid.iloc[[row]], limits=Limits(ranges=spans)):
            alone = (moves.drop(columns=factor.name) == 0).all(axis=1)
            assert factor.gain == pytest.approx(gains[alone].max(), abs=1e-6)
