"""Frames and models that their own library takes."""

import re

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import StandardScaler

from contrastive import InputError
from contrastive_trees import Explainer, load_model
from zoo import lgbm, stores_category_names, tree, xgb

DATA = pd.DataFrame(np.random.default_rng(0).integers(18, 80, (200, 2)), columns=["age", "pay"])
TARGET = (DATA.age + DATA.pay > 100).astype(int)
CAT = {"iterations": 6, "depth": 2, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
LEVELS = pd.MultiIndex.from_tuples([("age", "max"), ("pay", "mean")])
FORMS = {
    "digits as text": (tree(0), DATA.astype({"age": str})),
    "an array of text": (tree(0), DATA.to_numpy().astype(str)),
    "sparse columns": (tree(0), DATA.astype(pd.SparseDtype(float, 0))),
    "two levels": (xgb(0), DATA.set_axis(LEVELS, axis=1)),
    "two levels, no names": (tree(0), DATA.set_axis(LEVELS, axis=1)),
    "an empty float32 column": (
        make_pipeline(SimpleImputer(strategy="median"), tree(0)),
        DATA.assign(empty=np.nan).astype("float32"),
    ),
    "a dropped first part": (
        make_pipeline(FeatureUnion([("a", "drop"), ("b", StandardScaler())]), tree(0)),
        DATA,
    ),
    "a backslash": (lgbm(0), DATA.rename(columns={"age": "debt\\income"})),
}


def assert_scores(model, data, own, **question):
    explainer = Explainer(model, data)
    scores = [explainer.explain(row, kind="difference", **question).score for row in range(3)]
    assert scores == pytest.approx(own[:3], abs=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", FORMS)
def test_a_frame_that_predict_takes(form):
    model, data = FORMS[form]
    assert_scores(model.fit(data, TARGET), data, model.predict_proba(data)[:, 1])


def test_skops_files_with_nothing_of_the_users_own(tmp_path):
    scaled = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include=np.number))
    )
    for model in (BalancedRandomForestClassifier(3, max_depth=2), make_pipeline(scaled, tree(0))):
        skops.io.dump(model.fit(DATA, TARGET), tmp_path / "m.skops")
        assert_scores(load_model(tmp_path / "m.skops"), DATA, model.predict_proba(DATA)[:, 1])


def test_a_ranker_stops_at_its_best_iteration(tmp_path):
    queries = np.arange(200) // 10
    model = xgboost.XGBRanker(n_estimators=30, max_depth=2, n_jobs=1, early_stopping_rounds=3)
    model.fit(
        DATA, TARGET, qid=queries, eval_set=[(DATA, 1 - TARGET)], eval_qid=[queries], verbose=0
    )
    model.save_model(tmp_path / "m.json")
    assert_scores(load_model(tmp_path / "m.json"), DATA, model.predict(DATA), score=(99, None))


@stores_category_names
def test_category_splits_with_no_feature_types():
    data = DATA.assign(pay=DATA.pay % 3)
    types = {"feature_types": ["q", "c"], "enable_categorical": True, "feature_names": list(data)}
    matrix = xgboost.DMatrix(data.to_numpy(), data.pay == 1, **types)
    booster = xgboost.train({"objective": "binary:logistic", "nthread": 1}, matrix, 3)
    own, booster.feature_types = booster.predict(matrix), None
    assert_scores(booster, data, own)


def test_lightgbm_text_of_version_2_and_of_any_depth(write):
    text = lgbm(0).fit(DATA, TARGET).booster_.model_to_string().partition("end of trees")[0]
    old = re.sub(r"(?m)^(tree_sizes|is_linear)=.*\n", "", text.replace("version=v4", "version=v2"))
    splits = range(1100)
    fields = {
        "num_leaves": [1101], "num_cat": [0], "split_feature": [0] * 1100, "shrinkage": [1],
        "threshold": [n / 10 for n in splits], "decision_type": [2] * 1100,
        "left_child": [~n for n in splits], "right_child": [*splits[1:], ~1100],
        "leaf_value": [n / 100 - 5.005 for n in range(1101)],
    }  # fmt: skip
    chain = "".join(f"{key}={' '.join(map(str, values))}\n" for key, values in fields.items())
    head = old.partition("Tree=0")[0]
    for content in (
        f"{old}\nfeature importances:\nage=9\n",
        f"{head}Tree=0\n{chain}\n\nend of trees\n",
    ):
        path = write("m.txt", content)
        assert_scores(load_model(path), DATA, lightgbm.Booster(model_file=path).predict(DATA))


@pytest.mark.filterwarnings("ignore")
def test_what_gives_no_single_probability_is_refused_by_name():
    settings = {"objective": "binary", "num_threads": 1, "verbose": -1}
    folds = lightgbm.cv(settings, lightgbm.Dataset(DATA, TARGET), 2, nfold=2, return_cvbooster=True)
    with pytest.raises(InputError, match="CVBooster holds a model for each fold"):
        Explainer(folds["cvbooster"], DATA)
    own = lgbm(0, objective=lambda truth, margin: (margin - truth, np.ones(len(truth))))
    try:
        model = CalibratedClassifierCV(own, ensemble=False, cv=2).fit(DATA, TARGET)
    except IndexError:
        pytest.skip("these releases cannot calibrate such a booster")
    with pytest.raises(InputError, match="its own objective"):
        Explainer(model, DATA)


def test_sums_of_catboost_models():
    regressors = [
        catboost.CatBoostRegressor(**CAT, random_seed=n).fit(DATA, TARGET) for n in (0, 1)
    ]
    model = catboost.sum_models(regressors, weights=[0.5, 0.5])
    assert_scores(model, DATA, model.predict(DATA), score=(9, None))
    parts = [catboost.CatBoostClassifier(**CAT, random_seed=n).fit(DATA, TARGET) for n in (0, 1)]
    model = catboost.sum_models(parts)
    assert_scores(model, DATA, model.predict(DATA, "Probability")[:, 1])


def test_catboost_with_a_class_that_training_never_met():
    model = catboost.CatBoostClassifier(**CAT, loss_function="MultiClass", classes_count=4)
    model.fit(DATA, np.array([0, 1, 3])[(DATA.age - 18) // 21])
    answer = Explainer(model, DATA).explain(int(DATA.age.argmin()), foil=3)
    assert model.predict(pd.DataFrame([answer.row, answer.example])).ravel().tolist() == [0, 3]


def test_catboost_finds_numbered_columns_by_their_labels():
    data = DATA.set_axis([0, 1], axis=1)
    model = catboost.CatBoostClassifier(**CAT).fit(data, data[0] > 50)
    assert_scores(model, data[[1, 0]], model.predict_proba(data[[1, 0]])[:, 1])
