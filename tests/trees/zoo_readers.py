"""CatBoost, imbalanced-learn, and scikit-learn's ensembles of other models."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from imblearn.ensemble import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    RUSBoostClassifier,
)
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def cat(seed, **options):
    settings = {"iterations": 4, "depth": 3, "learning_rate": 0.7, "random_seed": seed}
    return CatBoostClassifier(**QUIET | settings | options)


def tree(depth=2):
    return DecisionTreeClassifier(max_depth=depth, random_state=0)


def numbers(data):
    return data.drop(columns="colour")


def filled(data):
    return numbers(data).fillna(4)


def words(data):
    return data.fillna({"colour": "grey"})


def on(prepare, make):
    return lambda data, target, seed: (make(seed).fit(prepare(data), target), prepare(data))


def combined(data, target, seed):
    """The class depends on colour and count together, which CatBoost counts as a pair."""
    data = words(data)
    target = np.where(data["count"] > 1, pd.factorize(data["colour"])[0] % 2, 1 - target % 2)
    settings = {"max_ctr_complexity": 3, "model_size_reg": 0, "iterations": 8}
    model = cat(seed, cat_features=["colour"], **settings)
    return model.fit(data, target), data


def cautious(data, target, seed):
    model = cat(seed).fit(numbers(data), target.clip(0, 1))
    model.set_probability_threshold(0.6)
    return model, numbers(data)


def imputing(seed):
    step = SimpleImputer(strategy="constant", fill_value="none")
    columns = make_column_transformer((step, ["colour"]), remainder="passthrough")
    return make_pipeline(columns, cat(seed, cat_features=[0]))


def voting(seed, **options):
    members = [
        ("tree", tree(3)),
        ("forest", RandomForestClassifier(3, max_depth=2, random_state=seed)),
        ("none", "drop"),
        ("extra", ExtraTreesClassifier(2, max_depth=2, random_state=seed)),
    ]
    return VotingClassifier(members, voting="soft", **options)


READERS = {
    "catboost": on(numbers, cat),
    "catboost, missing is greatest": on(numbers, lambda seed: cat(seed, nan_mode="Max")),
    "catboost, counters": on(words, lambda seed: cat(seed, cat_features=["colour"])),
    "catboost, combined": combined,
    "catboost, threshold": cautious,
    "catboost, imputed": on(lambda data: data, imputing),
    "catboost, one-hot, depthwise": on(
        lambda data: words(data).astype({"colour": "category"}),
        lambda seed: cat(
            seed, cat_features=["colour"], one_hot_max_size=9, grow_policy="Depthwise", depth=2
        ),
    ),
    "catboost, lossguide": on(
        words, lambda seed: cat(seed, cat_features=[2], grow_policy="Lossguide", max_leaves=4)
    ),
    "adaboost": on(
        filled, lambda seed: AdaBoostClassifier(tree(), n_estimators=5, random_state=seed)
    ),
    "bagging with ties": on(
        numbers, lambda seed: BaggingClassifier(n_estimators=4, max_samples=12, random_state=seed)
    ),
    "bagging of columns": on(
        numbers,
        lambda seed: BaggingClassifier(
            tree(3), 4, max_features=2, bootstrap_features=True, random_state=seed
        ),
    ),
    "voting": on(numbers, voting),
    "voting with weights": on(numbers, lambda seed: voting(seed, weights=[0.3, 2, 5, 1])),
    "balanced forest": on(
        filled, lambda seed: BalancedRandomForestClassifier(4, max_depth=3, random_state=seed)
    ),
    "balanced bagging": on(
        filled, lambda seed: BalancedBaggingClassifier(tree(3), 3, random_state=seed)
    ),
    "rusboost": on(
        filled, lambda seed: RUSBoostClassifier(tree(), n_estimators=4, random_state=seed)
    ),
}
