"""Sound model files load with no trust. Damaged ones are refused before they can crash."""

import json
import os
import re
from functools import partial

import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from scipy import stats
from sklearn import ensemble, metrics
from sklearn import feature_selection as selection
from sklearn import model_selection as searching
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees.readers.files import load_model

X = np.random.default_rng(0).integers(0, 6, (200, 3)).astype(float)
Y = ((X[:, 0] % 2 + (X[:, 1] > 2)) % 2).astype(int)
SCORES = "chi2 f_classif f_regression r_regression mutual_info_classif mutual_info_regression"


def tree():
    return DecisionTreeClassifier(max_depth=3, random_state=0)


def grid(**keys):
    return searching.GridSearchCV(tree(), {"max_depth": range(2, 4)}, **{"cv": 2, **keys})


SOUND = {
    **{
        name: make_pipeline(selection.SelectKBest(getattr(selection, name), k=2), tree())
        for name in SCORES.split()
    },
    "percentile": make_pipeline(
        selection.SelectPercentile(partial(selection.mutual_info_classif), percentile=70), tree()
    ),
    "grid": grid(),
    "scorer": grid(scoring="roc_auc", cv=searching.StratifiedShuffleSplit(2)),
    "scorers": grid(
        scoring={"f": metrics.make_scorer(metrics.fbeta_score, beta=2), "l": "neg_log_loss"},
        refit="f",
        cv=searching.RepeatedKFold(n_splits=2, n_repeats=1),
    ),
    "randomized": searching.RandomizedSearchCV(
        tree(),
        {"ccp_alpha": stats.loguniform(1e-3, 1e-2), "min_impurity_decrease": stats.uniform(0, 0.1)},
        n_iter=2,
        cv=2,
    ),
    "xgboost forest": xgboost.XGBRFClassifier(n_estimators=2),
    "xgboost pruned": xgboost.XGBClassifier(n_estimators=3, tree_method="exact", gamma=5),
    "xgboost callback": xgboost.XGBClassifier(
        n_estimators=2, callbacks=[xgboost.callback.EvaluationMonitor()]
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_supported_models_need_no_trust(write, name):
    model = SOUND[name].fit(X, Y)
    loaded = load_model(write("m.skops", skops.io.dumps(model)))
    assert (loaded.predict(X) == model.predict(X)).all()


def test_code_in_a_distribution_is_not_run(write, tmp_path):
    model = tree().fit(X, Y)
    model.prior = stats.uniform()
    model.prior.dist._parse_arg_template += f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()"
    assert load_model(write("m.skops", skops.io.dumps(model))).prior is None
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("function", [os.getcwd, np.save, xgboost.Booster, lightgbm.Booster])
def test_other_callables_need_trust(write, function):
    with pytest.raises(InputError, match="could run code"):
        load_model(write("m.skops", skops.io.dumps(selection.SelectKBest(function))))


def assert_refused(path):
    with pytest.raises(InputError, match="is damaged"):
        load_model(path)


@pytest.mark.parametrize(
    ("field", "value"), [("left_child", 10**8), ("right_child", 0), ("feature", 10**8)]
)
@pytest.mark.parametrize("place", ["selector", "search", "attribute"])
def test_a_damaged_tree_anywhere(write, place, field, value):
    if place == "selector":
        forest = ensemble.GradientBoostingClassifier(n_estimators=2)
        model = make_pipeline(selection.SelectFromModel(forest), tree()).fit(X, Y)
        victim = model[0].estimator_.estimators_[1, 0]
    elif place == "search":
        victim = (model := grid().fit(X, Y)).best_estimator_
    else:
        model, victim = tree().fit(X, Y), tree().fit(X, Y)
        model.notes = {"earlier": [(victim,)]}
    state = victim.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][0] = value
    victim.tree_.__setstate__(state)
    assert_refused(write("m.skops", skops.io.dumps(model)))


@pytest.mark.parametrize("field", ["left", "right", "feature_idx", "bitset_idx"])
def test_a_damaged_histogram_tree(write, field):
    model = ensemble.HistGradientBoostingClassifier(max_iter=2, categorical_features=[0]).fit(X, Y)
    load_model(write("m.skops", skops.io.dumps(model)))
    nodes = model._predictors[0][0].nodes
    nodes[field][nodes["is_categorical"].argmax()] = 10**8
    assert_refused(write("m.skops", skops.io.dumps(model)))


@pytest.mark.parametrize("key", ["left_children", "right_children", "parents", "split_indices"])
def test_a_damaged_xgboost_tree(write, monkeypatch, key):
    booster = xgboost.XGBClassifier(n_estimators=2).fit(X, Y).get_booster()
    node = int(key == "parents")
    document = json.loads(booster.save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0][key][node] = 10**8
    assert_refused(write("m.json", json.dumps(document)))

    def damaged(content):
        at = content.index(key.encode()) + len(key) + len(b"[$l#L") + 8 + 4 * node
        return content[:at] + (10**8).to_bytes(4) + content[at + 4 :]

    assert_refused(write("m.ubj", damaged(booster.save_raw("ubj"))))
    state = booster.__getstate__()
    state["handle"] = damaged(state["handle"])
    monkeypatch.setattr(xgboost.Booster, "__getstate__", lambda _: state)
    assert_refused(write("m.skops", skops.io.dumps(booster)))


def test_an_xgboost_tree_of_no_class(write):
    content = xgboost.XGBClassifier(n_estimators=2).fit(X, Y).get_booster().save_raw("ubj")
    first = re.search(rb"(?s)tree_info\[(#L.{8}.|\$.#L.{8})", content).end()
    content[first] = 99
    assert_refused(write("m.ubj", content))


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"left_child=\d", "left_child=0"),
        (r"split_feature=\d", "split_feature=9"),
        (r"num_leaves=\d", "num_leaves=99"),
        (r"(?s)Tree=1.*", ""),
    ],
)
def test_a_damaged_lightgbm_tree(write, monkeypatch, pattern, replacement):
    booster = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(X, Y).booster_
    text = re.sub(pattern, replacement, booster.model_to_string(), count=1)
    assert_refused(write("m.txt", text))
    monkeypatch.setattr(booster, "__getstate__", lambda: {"_handle": text}, raising=False)
    assert_refused(write("m.skops", skops.io.dumps(booster)))


def test_onnx_and_mlflow_get_what_to_pass_instead(write, tmp_path):
    with pytest.raises(InputError, match="the model that it was converted from"):
        load_model(write("m.onnx", "x"))
    write("MLmodel", "flavors:")
    write("model.ubj", "x")
    with pytest.raises(InputError, match=r"MLflow model; pass the file in it, .*model\.ubj"):
        load_model(tmp_path)
