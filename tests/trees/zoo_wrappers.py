"""Thresholds, calibrators and searches around small models. They take two classes."""

import lightgbm
import sklearn
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    HalvingGridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.fixes import parse_version

HAS_TEMPERATURE = parse_version(sklearn.__version__) >= parse_version("1.8")


def calibrated(model, method):
    return CalibratedClassifierCV(model, method=method, cv=2, ensemble=False)


def forest(seed, **options):
    return RandomForestClassifier(4, random_state=seed, **options)


def xgb(seed):
    return xgboost.XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1, random_state=seed)


def lgbm(seed):
    settings = {"num_leaves": 4, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
    return lightgbm.LGBMClassifier(n_estimators=4, sigmoid=0.7, random_state=seed, **settings)


def histogram():
    return HistGradientBoostingClassifier(max_iter=4, max_depth=2, learning_rate=0.7)


def boosting(seed):
    trees = GradientBoostingClassifier(
        loss="exponential", n_estimators=4, learning_rate=0.6, max_depth=2, random_state=seed
    )
    return make_pipeline(SimpleImputer(), trees)


def on_numbers(fit):
    def fitted(data, target, seed):
        data = data.drop(columns="colour")
        return fit(data, (target == target.max()).astype(int), seed), data

    return fitted


def fitting(make):
    return on_numbers(lambda data, target, seed: make(seed).fit(data, target))


@on_numbers
def threshold_on_a_plateau(data, target, seed):
    frozen = FrozenEstimator(xgb(seed).fit(data[:75], target[:75]))
    model = CalibratedClassifierCV(frozen, method="isotonic").fit(data[75:], target[75:])
    levels = sorted(set(model.predict_proba(data[75:])[:, 1].tolist()))
    return FixedThresholdClassifier(model, threshold=levels[len(levels) // 2])


@on_numbers
def falling_calibrator(data, target, seed):
    frozen = FrozenEstimator(forest(seed).fit(data, 1 - target))
    return CalibratedClassifierCV(frozen).fit(data, target)


WRAPPED = {
    "threshold for the first class": fitting(
        lambda seed: FixedThresholdClassifier(forest(seed), threshold=0.25, pos_label=0)
    ),
    "threshold on a decision function": fitting(
        lambda seed: FixedThresholdClassifier(
            boosting(seed), threshold=-0.3, pos_label=seed % 2, response_method="decision_function"
        )
    ),
    "threshold on a plateau": threshold_on_a_plateau,
    "tuned and isotonic": fitting(
        lambda seed: TunedThresholdClassifierCV(calibrated(lgbm(seed), "isotonic"), cv=2)
    ),
    "isotonic tree in a pipeline": fitting(
        lambda seed: make_pipeline(
            SimpleImputer(),
            calibrated(DecisionTreeClassifier(min_samples_leaf=8, random_state=seed), "isotonic"),
        )
    ),
    "falling calibrator": falling_calibrator,
    "calibrated twice, around a threshold": fitting(
        lambda seed: calibrated(
            calibrated(FixedThresholdClassifier(boosting(seed), threshold=0.9), "sigmoid"),
            "isotonic",
        )
    ),
    "halving search of calibrators": fitting(
        lambda seed: HalvingGridSearchCV(
            calibrated(forest(seed), "isotonic"), {"cv": [2, 3]}, cv=2, random_state=seed
        )
    ),
}
if HAS_TEMPERATURE:
    WRAPPED["temperature"] = fitting(
        lambda seed: calibrated(
            histogram() if seed % 2 else xgb(seed),
            "temperature",
        )
    )
