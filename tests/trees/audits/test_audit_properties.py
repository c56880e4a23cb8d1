"""Audits against every row of a grid, judged by the models' own `predict`."""

import json
from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from contrastive_trees import Audit, Explainer, load_model
from support import ROOT, seeds, sweep
from test_advice_properties import FAMILIES, FORMULAS, MAKERS, is_plain_forest
from worlds import RULES, World, probabilities
from zoo import NUMBERS, ZOO, lgbm, reads_new_files, table, xgb
from zoo_lenders import LENDERS, MEANS

OTHERS = sweep([name for name in ZOO if name not in [*FAMILIES, *LENDERS]], 12)
CHECKED = ("xgboost", "mean, bagged")


def spread(values, frame, free):
    """For each row, the least and the greatest value among those that differ only in `free`."""
    groups = values.groupby([frame[x] for x in frame if x not in free], dropna=False, observed=True)
    return groups.transform("min"), groups.transform("max")


def places(here, finding):
    return [here.index_of(row) for row in finding.rows.to_dict("records")]


def data_places(here):
    return [here.index_of(row) for row in here.data.to_dict("records")]


def some_where(here, random):
    rule = random.choice([None, *(x for x in RULES if "colour" in here.names or "colour" not in x)])
    return rule, RULES[rule](here.values) if rule else pd.Series(True, here.grid.index)


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", [*FAMILIES, *LENDERS, *OTHERS])
def test_claims_about_decisions(family, seed):
    random, count = Random(f"{family}{seed}"), 2 + (family in FAMILIES and (seed + len(family)) % 2)
    here = World(family, seed, count)
    audit = Audit(Explainer(here.model, here.data, whole=NUMBERS), crosscheck=family in CHECKED)
    if (
        family == "gradient boosting from zero"
    ):  # At a tie, `predict` is not the best score's class.
        here.classes = here.model.predict(here.frame)
    own, classes, of = data_places(here), pd.Series(here.classes), random.randrange(count)
    scores = pd.Series(here.scores[:, of].astype(float))
    for size in (1, 1, 2):
        free, (where, inside) = random.sample(here.names, size), some_where(here, random)
        low, high = spread(classes[inside], here.values[inside], free)
        found = audit.ignores(free, where=where)
        assert found.holds == (low == high).all() and found.proved
        assert found.affected == (low != high).reindex(own, fill_value=False).sum()
        if not found.holds:
            first, second = places(here, found)
            assert classes[first] != classes[second] and inside[first] and inside[second]
            assert set(here.changes(first).iloc[second].loc[lambda x: x].index) <= set(free)
            assert (first in own or second in own) == bool(found.affected)
        low, high = spread(scores[inside], here.values[inside], free)
        a, b = sorted(random.uniform(0.1, 0.9) for _ in "ab")
        assert (
            audit.ignores(free, (a, b), of=of, where=where).holds != ((low < a) & (high > b)).any()
        )
        for found, best in (
            (audit.highest(of=of, where=where), scores[inside].max()),
            (audit.lowest(of=of, where=where), scores[inside].min()),
        ):
            assert found.proved and found.value == pytest.approx(best, abs=1e-6)
        for found, is_wrong in (
            (audit.always(of, where=where), classes != of),
            (audit.always(score=(None, b), of=of, where=where), scores > b),
        ):
            check_fault(here, found, is_wrong & inside, own)


def check_fault(here, found, is_wrong, own):
    assert found.holds != is_wrong.any() and found.affected == is_wrong[own].sum()
    if not found.holds:
        assert is_wrong[places(here, found)].all() and is_wrong[here.meeting(found.region)].all()


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", [*FAMILIES, *(x for x in LENDERS if "a whole" not in x)])
def test_effects_and_falls(family, seed):
    random, here = Random(f"{family}{seed}"), World(family, seed, 2)
    audit = Audit(Explainer(here.model, here.data, whole=NUMBERS), crosscheck=family in CHECKED)
    raw = pd.Series(here.scores[:, 1].astype(float))
    raw = raw if is_plain_forest(family) or family in MEANS else logit(raw)
    for name in NUMBERS:
        (where, inside), sign = some_where(here, random), random.choice([1, -1])
        free = list({name, random.choice(here.names)})
        low, high = spread(raw[inside], here.values[inside], free)
        found = audit.effect(free, where=where)
        assert found.proved and found.value == pytest.approx((high - low).max(), abs=1e-4)
        if found.value:
            first, second = places(here, found)
            assert raw[second] - raw[first] == pytest.approx(found.value, abs=1e-4)
        known = inside & here.values[name].notna()
        lines = (sign * raw[known]).groupby(
            [here.values[x] for x in here.names if x != name], dropna=False
        )
        found, falls = audit.monotone(name, sign > 0, where=where), -lines.diff()
        assert found.holds == (falls.max() < 1e-5) and found.proved
        assert found.value == pytest.approx(max(falls.max(), 0), abs=1e-4)
        later = lines.transform(lambda line: line[::-1].cummin()[::-1])
        assert (
            found.affected
            == (sign * raw[known] - later > 1e-5).reindex(data_places(here), fill_value=False).sum()
        )
        if not found.holds:
            first, second = places(here, found)
            assert sign * raw[first] > sign * raw[second]
            assert here.values[name][first] < here.values[name][second]


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize(
    ("family", "rival"), list(zip(FAMILIES, FAMILIES[3:] + FAMILIES[:3], strict=True))
)
def test_two_models_of_any_libraries_and_columns(family, rival, seed):
    random, count = Random(seed), 2 + (seed + len(family)) % 2
    first, second = World(family, seed, count), World(rival, seed, count)
    here = max(first, second, key=lambda each: len(each.names))
    explainers = [Explainer(x.model, x.data, whole=NUMBERS) for x in (first, second)]
    frames = [here.values[x.names].astype(x.data.dtypes) for x in (first, second)]
    one, other = (probabilities(x.model, y) for x, y in zip((first, second), frames, strict=True))
    audit, own = Audit(explainers[0], crosscheck=family in CHECKED), data_places(here)
    for where, inside in (some_where(first, random) for _ in range(2)):
        inside = RULES[where](here.grid) if where else pd.Series(True, here.grid.index)
        found = audit.agrees(explainers[1], where=where)
        check_fault(here, found, inside & (one.argmax(axis=1) != other.argmax(axis=1)), own)
        low, high = np.sort([one[:, 1], other[:, 1]], axis=0)
        found = audit.agrees(explainers[1], (0.31, 0.62), of=1, where=where)
        check_fault(here, found, inside & (low < 0.31) & (high > 0.62), own)
    assert audit.agrees(explainers[0]).holds


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize(("family", "formula"), sweep(product(MAKERS, FORMULAS), 5))
def test_derived_columns_are_true_in_every_witness(family, formula, seed):
    spans = {"a": (0, 9), "b": (1, 6), "c": (0, 2)}
    grid = pd.DataFrame(product(*(range(a, b + 1) for a, b in spans.values())), columns=list(spans))
    data = grid.sample(150, random_state=seed).reset_index(drop=True)
    merit = FORMULAS[formula](data).rank(pct=True) + data.c / 10 + np.sin(data.a * data.b) / 6
    step = FunctionTransformer(lambda table: table.assign(d=FORMULAS[formula](table)))
    model = make_pipeline(step, MAKERS[family](seed)).fit(data, merit > 0.7)
    audit = Audit(Explainer(model, data, derived={"d": formula}))
    where = [f"{low} <= {name} <= {high}" for name, (low, high) in spans.items()]
    scores, classes = pd.Series(model.predict_proba(grid)[:, 1]), pd.Series(model.predict(grid))
    assert audit.lowest(where=where).value == pytest.approx(scores.min(), abs=1e-6)
    highest = audit.highest(where=[*where, "a <= b + c"])
    assert highest.value == pytest.approx(scores[grid.a <= grid.b + grid.c].max(), abs=1e-6)
    for name in spans:
        low, high = spread(classes, grid, [name])
        found, shown = audit.ignores([name], where=where), grid[low != high].merge(data)
        assert found.holds == (low == high).all() and found.affected == len(shown)
        assert found.holds or len(set(model.predict(found.rows))) == 2
        falls = -scores.groupby([grid[x] for x in spans if x != name]).diff()
        assert audit.monotone(name, where=where).holds == (falls.max() < 1e-7)


@pytest.mark.parametrize("make", [xgb, lgbm])
def test_a_model_with_monotone_constraints_is_proved_monotone(make):
    data, target = table(0, 2)
    signs = (1, -1, 0) if make is xgb else [1, -1, 0]
    model = make(0, n_estimators=60, monotone_constraints=signs).fit(data[NUMBERS], target)
    audit = Audit(Explainer(model, data[NUMBERS]))
    assert audit.monotone("size").holds and audit.monotone("count", rising=False).holds
    assert audit.monotone("size", rising=False).holds is False


@reads_new_files
@pytest.mark.parametrize("path", sweep(sorted(ROOT.glob("configs/ensembles/*.ubj")), 3))
def test_the_known_values(path):
    audit = Audit(Explainer(load_model(path)))
    for name, known in json.loads(path.with_suffix(".json").read_text())["audit"].items():
        assert audit.ignores([name], (0.2, 0.8)).holds != known["flips"]
        assert audit.monotone(name).value == pytest.approx(known["fall"], abs=1e-4)
        if known.get("effect") is not None:
            assert audit.effect([name]).value == pytest.approx(known["effect"], abs=1e-4)
