"""Small fitted models of every family, on tables with ties, categories and missing values."""

from inspect import signature

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from zoo_lenders import LENDERS
from zoo_readers import READERS
from zoo_steps import STEPS
from zoo_wrappers import WRAPPED

NUMBERS, WORDS = ["size", "count", "load"], ["colour"]
stores_category_names = pytest.mark.skipif(xgboost.__version__ < "3.1", reason="XGBoost is older")
reads_new_files = stores_category_names


def table(seed, classes):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "size": random.integers(-3, 5, 150) / 10,
            "count": random.integers(0, 5, 150),
            "colour": random.choice(["red", "green", "blue", "grey"], 150).astype(object),
            "load": random.integers(0, 4, 150) * 1.1,
        }
    )
    data.loc[random.random(150) < 0.15, "load"] = np.nan
    data.loc[random.random(150) < 0.1, "colour"] = np.nan
    score = 6 * data["size"] + 0.6 * data["count"] + 2 * data["colour"].isin(["red", "blue"])
    score += data["load"].fillna(4) * 0.6 + random.normal(0, 1.2, 150)
    return data, pd.qcut(score, classes, labels=False).to_numpy()


def encoded(estimator, numbers="passthrough", words=None, **options):
    words = words or OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((words, WORDS), (numbers, NUMBERS), **options)
    return make_pipeline(columns, estimator)


def scaled(estimator):
    return encoded(
        estimator,
        make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
        make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(drop="first")),
    )


def fitting(make, prepare=lambda data: data):
    return lambda data, target, seed: (make(seed).fit(prepare(data), target), prepare(data))


def native(data):
    return data.astype({"colour": "category"})


def numbers(data):
    return data[NUMBERS]


def tree(seed):
    return DecisionTreeClassifier(max_depth=4 + seed % 3, random_state=seed)


def xgb(seed, **options):
    settings = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1, "enable_categorical": True}
    return xgboost.XGBClassifier(random_state=seed, **settings | options)


def lgbm(seed, **options):
    settings = {"n_estimators": 4, "num_leaves": 4, "min_child_samples": 3, "learning_rate": 0.5}
    settings |= {"min_data_per_group": 2, "cat_smooth": 1, "verbose": -1, "n_jobs": 1}
    return lightgbm.LGBMClassifier(random_state=seed, **settings | options)


def stopped_xgb(data, target, seed):
    data, model = (
        numbers(data),
        xgb(seed, n_estimators=40, early_stopping_rounds=3, learning_rate=1),
    )
    model.fit(data[:100], target[:100], eval_set=[(data[100:], target[100:])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    return model, data


def stopped_lgbm(data, target, seed):
    data = numbers(data)
    held_out = lightgbm.Dataset(data[100:], target[100:])
    count = len(set(target))
    objective = (
        {"objective": "binary"} if count == 2 else {"objective": "multiclass", "num_class": count}
    )
    settings = {"num_leaves": 4, "learning_rate": 1, "verbose": -1, "num_threads": 1, **objective}
    model = lightgbm.train(
        settings,
        lightgbm.Dataset(data[:100], target[:100]),
        valid_sets=[held_out],
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    assert model.best_iteration < model.current_iteration()
    return model, data


def booster_of(fit):
    def fit_booster(data, target, seed):
        model, data = fit(data, target, seed)
        return (model.booster_ if hasattr(model, "booster_") else model.get_booster()), data

    return fit_booster


ZOO = {
    "tree": fitting(tree, numbers),
    "tree on float32": fitting(
        lambda seed: make_pipeline(StandardScaler(), tree(seed)),
        lambda data: numbers(data).astype(np.float32),
    ),
    "tree, one-hot": fitting(lambda seed: encoded(tree(seed), sparse_threshold=0)),
    "tree, scaled": fitting(lambda seed: scaled(tree(seed))),
    "tree, ordinal": fitting(lambda seed: encoded(tree(seed), MinMaxScaler(), OrdinalEncoder())),
    "tree, dummies": fitting(tree, pd.get_dummies),
    "forest with ties": fitting(lambda seed: RandomForestClassifier(4, random_state=seed), numbers),
    "forest": fitting(
        lambda seed: scaled(RandomForestClassifier(4, max_depth=3, random_state=seed))
    ),
    "extra trees": fitting(
        lambda seed: ExtraTreesClassifier(3, max_depth=3, random_state=seed), numbers
    ),
    "gradient boosting": fitting(
        lambda seed: scaled(
            GradientBoostingClassifier(n_estimators=4, learning_rate=0.6, max_depth=2)
        )
    ),
    "gradient boosting from zero": fitting(
        lambda seed: scaled(GradientBoostingClassifier(n_estimators=2, init="zero", max_depth=3))
    ),
    "histogram boosting": fitting(
        lambda seed: HistGradientBoostingClassifier(
            max_iter=9,
            max_depth=2,
            learning_rate=0.7,
            min_samples_leaf=3,
            early_stopping=True,
            n_iter_no_change=1,
            random_state=seed,
        ),
        native,
    ),
    "xgboost": fitting(xgb, native),
    "xgboost, base_score": fitting(lambda seed: xgb(seed, base_score=0.3), numbers),
    "xgboost, scaled": fitting(lambda seed: scaled(xgb(seed))),
    "xgboost, sparse": fitting(lambda seed: encoded(xgb(seed), sparse_threshold=1)),
    "xgboost, missing=1": fitting(
        lambda seed: xgb(seed, missing=1), lambda data: numbers(data).fillna(1)
    ),
    "xgboost, dart": fitting(lambda seed: xgb(seed, booster="dart", rate_drop=0.5), numbers),
    "xgboost, stopped": stopped_xgb,
    "xgboost booster, stopped": booster_of(stopped_xgb),
    "xgboost booster": booster_of(fitting(xgb, native)),
    "lightgbm": fitting(lgbm, native),
    "lightgbm, one-hot": fitting(lambda seed: encoded(lgbm(seed))),
    "lightgbm, zero as missing": fitting(lambda seed: lgbm(seed, zero_as_missing=True), numbers),
    "lightgbm, no missing": fitting(lambda seed: lgbm(seed, use_missing=False), numbers),
    "lightgbm, forest": fitting(
        lambda seed: lgbm(seed, boosting_type="rf", subsample=0.7, subsample_freq=1), numbers
    ),
    "lightgbm booster": booster_of(fitting(lgbm, native)),
    "lightgbm booster, stopped": stopped_lgbm,
    **WRAPPED,
}
ZOO |= STEPS
ZOO |= READERS
ZOO |= LENDERS
if "categorical_features" in signature(DecisionTreeClassifier).parameters:
    ZOO["tree, native"] = lambda data, target, seed: (
        tree(seed).set_params(categorical_features=[2]).fit(native(data), target % 2),
        native(data),
    )


def predict(model, rows, like):
    """The library's own answer for rows (dicts), typed as the training data `like` is."""
    frame = (
        pd.DataFrame(list(rows), columns=like.columns).replace({None: np.nan}).astype(like.dtypes)
    )
    if isinstance(model, xgboost.Booster):
        output = model.predict(xgboost.DMatrix(frame, enable_categorical=True))
    else:
        output = model.predict(frame)
    if output.dtype.kind != "f":
        return output.ravel()
    return output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(int)
