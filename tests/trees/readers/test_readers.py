"""The hook for model readers, and CatBoost and the ensembles of other models beyond the zoo."""

import json
import os
import re
import subprocess
import sys

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from imblearn.ensemble import EasyEnsembleClassifier
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

import judge
from contrastive import InputError
from contrastive_trees import Explainer, check_reader, load_model
from contrastive_trees.readers import from_catboost
from support import ROOT
from zoo import table
from zoo_readers import QUIET, READERS, cat, filled, numbers, tree, words

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TUTORIAL = (ROOT / "docs/writing-a-model-reader.md").read_text()
LIBRARY, READER, _ = re.findall(r"^```python\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE)


def run(folder, code, reader=READER):
    """With the tutorial's library and reader installed."""
    (folder / "scorecards.py").write_text(LIBRARY)
    (folder / "my_module.py").write_text(f"from scorecards import *\n{reader}")
    (info := folder / "my_module-1.dist-info").mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: my-module\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[contrastive.models]\nscorecards = my_module:READER\n")
    (folder / "a.scorecard").write_text('{"start": -0.5, "rules": [[0, 3.0, 1], [1, 2.0, 0.1]]}')
    start = "import sys, numpy as np\nfrom contrastive_trees import *\n"
    start += "data = np.arange(12.0).reshape(-1, 2) / 2\n"
    path = os.pathsep.join([str(folder), *sys.path])
    command, env = [sys.executable, "-c", start + code], {**os.environ, "PYTHONPATH": path}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stderr


def test_an_installed_reader_is_imported_only_for_its_own_models(tmp_path):
    code = """
from sklearn.tree import DecisionTreeClassifier
check_reader(DecisionTreeClassifier().fit(data, data[:, 0] > 2), data, rows=20)
assert sys.modules.keys().isdisjoint({"my_module", "catboost", "xgboost", "lightgbm", "imblearn"})
answer = Explainer(load_model("a.scorecard"), data).explain(0, kind="difference")
assert answer.status == "optimal" and answer.example["x0"] >= 3
"""
    assert run(tmp_path, code) == ""


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("np.nextafter(least, -np.inf)", "least", "AssertionError: the model gives"),
        ("[True, False, False]", "[False] * 3", "AssertionError: the model gives"),
        ("READER =", "OTHER =", "the model reader 'scorecards' failed to load"),
    ],
)
def test_a_faulty_reader_is_found_out(tmp_path, right, wrong, said):
    code = "check_reader(load_model('a.scorecard'), data[:1], rows=200)"
    assert said in run(tmp_path, code, READER.replace(right, wrong))


@pytest.mark.parametrize("name", READERS)
def test_the_built_in_readers_conform(name):
    check_reader(*READERS[name](*table(3, classes=3), 3), rows=500)


def cat_regressor(**options):
    return catboost.CatBoostRegressor(8, depth=3, **QUIET, **options)


def boosters():
    return [
        ("forest", ensemble.RandomForestRegressor(3, max_depth=3, random_state=0)),
        ("histogram", ensemble.HistGradientBoostingRegressor(max_iter=3)),
        ("xgboost", xgboost.XGBRegressor(n_estimators=3, n_jobs=1)),
        ("lightgbm", lightgbm.LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1)),
        ("catboost", cat_regressor()),
    ]


REGRESSORS = {
    "catboost": (words, lambda: cat_regressor(cat_features=[1, 2], max_ctr_complexity=2)),
    "poisson": (numbers, lambda: cat_regressor(loss_function="Poisson")),
    "tweedie": (numbers, lambda: cat_regressor(loss_function="Tweedie:variance_power=1.5")),
    "bare": (numbers, lambda: catboost.CatBoost(QUIET | {"iterations": 5, "objective": "Poisson"})),
    "bagging": (
        numbers,
        lambda: ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=3), 3, max_features=2),
    ),
    "voting": (numbers, lambda: ensemble.VotingRegressor(boosters(), weights=[1, 2, 0.5, 1, 3])),
}


@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors(name):
    (prepare, make), (data, target) = REGRESSORS[name], table(0, classes=9)
    model = make().fit(data := prepare(data), target)
    check_reader(model, data, rows=1000)
    predicted = model.predict(data)
    wanted = float(np.quantile(predicted, 0.8))
    answer = Explainer(model, data).explain(
        int(predicted.argmin()), score=(wanted, None), kind="difference"
    )
    assert answer.status == "optimal"
    assert model.predict(judge.as_data(data, int(predicted.argmin()), answer))[0] >= wanted


@pytest.mark.parametrize(
    "recode",
    [
        lambda grid: grid.to_numpy(),
        lambda grid: grid.assign(home=grid.home == 0),
        lambda grid: grid.astype({"home": "category", "debts": str}),
    ],
    ids=["integer array", "flag", "category and text"],
)
def test_catboost_with_combined_categories_against_exhaustive_search(recode):
    model = cat(0, iterations=12, depth=4, cat_features=[2, 3], max_ctr_complexity=4)
    model, data, grid = judge.fitted(model, recode)
    check_reader(model, data, rows=500)
    judge.assert_fewest(Explainer(model, data), model, data, grid, range(5))


@pytest.mark.parametrize(
    "model",
    [
        ensemble.AdaBoostClassifier(tree(), n_estimators=6, random_state=0),
        ensemble.BaggingClassifier(tree(3), 4, random_state=0),
        cat(0),
    ],
    ids=lambda each: type(each).__name__,
)
def test_inside_a_calibrator(model):
    data, target = table(0, classes=2)
    calibrated = CalibratedClassifierCV(model, cv=2, ensemble=False).fit(filled(data), target)
    check_reader(calibrated, filled(data), rows=300)


def test_voting_over_frozen_models_with_named_classes():
    data, target = table(0, classes=3)
    data, target = numbers(data), np.array(["low", "middle", "high"])[target]
    members = [(str(n), FrozenEstimator(tree(n).fit(data, target))) for n in (2, 3)]
    check_reader(ensemble.VotingClassifier(members, voting="soft").fit(data, target), data, 300)


def test_the_empty_leaves_of_symmetric_trees_do_not_break_up_dummies():
    data, target = table(0, classes=2)
    data = pd.get_dummies(words(data))
    assumptions = Explainer(cat(0, iterations=30, depth=6).fit(data, target), data).assumptions
    assert any("colour is one feature: exactly one" in each for each in assumptions)


def test_the_zoo_has_combined_counters():
    model, _ = READERS["catboost, combined"](*table(0, classes=2), 0)
    counters = from_catboost._exported(model)["features_info"]["ctrs"]
    assert any(len(each["elements"]) > 1 for each in counters)


@pytest.mark.parametrize("suffix", ["cbm", "json"])
@pytest.mark.parametrize("kind", ["labels", "three", "poisson"])
def test_catboost_files(tmp_path, suffix, kind):
    data, target = table(0, classes=2 if kind == "labels" else 3)
    model = cat_regressor(loss_function="Poisson") if kind == "poisson" else cat(0)
    target = np.array(["no", "yes"])[target] if kind == "labels" else target
    model.fit(data := words(data), target, cat_features=["colour"])
    model.save_model(str(path := tmp_path / f"model.{suffix}"), suffix)
    loaded = load_model(path)
    check_reader(loaded, data, rows=300)
    expected = pytest.approx(model.predict(data)) if kind == "poisson" else model.predict(data)
    assert np.all(loaded.predict(data) == expected)


def test_damaged_catboost_files(tmp_path):
    model, _ = READERS["catboost"](*table(0, classes=2), 0)
    document = from_catboost._exported(model)
    document["oblivious_trees"][0]["splits"][0]["split_index"] = 10**6
    (path := tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="is damaged"):
        load_model(path)
    model.save_model(str(path := tmp_path / "model.cbm"))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="not a model that can be read"):
        load_model(path)


def test_catboost_takes_its_categories_from_the_data_and_says_so():
    model, data = READERS["catboost, counters"](*table(0, classes=2), 0)
    with pytest.raises(InputError, match="categories of 'colour'; give it data"):
        Explainer(model)
    explainer = Explainer(model, data[data["colour"] != "red"])
    assert any("only the categories that the data has" in each for each in explainer.assumptions)
    with pytest.raises(InputError, match="give data that has it"):
        explainer.explain(data[data["colour"] == "red"].iloc[0])


def test_too_many_combined_categories_are_refused_with_the_setting(monkeypatch):
    monkeypatch.setattr(from_catboost, "MAX_COMBINED_LEAVES", 10)
    with pytest.raises(InputError, match="max_ctr_complexity=1"):
        Explainer(*READERS["catboost, combined"](*table(0, classes=2), 0))


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (ensemble.AdaBoostRegressor(n_estimators=2), "median.*GradientBoostingRegressor"),
        (ensemble.AdaBoostClassifier(ensemble.RandomForestClassifier(2, max_depth=2)), "single"),
        (ensemble.VotingClassifier([("a", tree())]), "voting='soft'"),
        (ensemble.VotingClassifier([("a", cat(0))], voting="soft"), "only for two classes"),
        (ensemble.BaggingClassifier(GaussianNB(), 2), "GaussianNB is not"),
        (ensemble.StackingClassifier([("a", tree())], cv=2), "by soft voting"),
        (EasyEnsembleClassifier(2), "one class against the rest"),
        (cat(0, loss_function="MultiClassOneVsAll"), "loss_function='MultiClass'"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_refusal_says_what_to_do(model, advice):
    data, target = table(0, classes=3)
    with pytest.raises(InputError, match=advice):
        Explainer(model.fit(filled(data), target), filled(data))
