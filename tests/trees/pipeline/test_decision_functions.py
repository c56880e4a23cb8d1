"""A calibrator or a threshold may take `decision_function`, which in a bag is a mean of margins."""

import pytest
from imblearn.ensemble import EasyEnsembleClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, GradientBoostingClassifier
from sklearn.model_selection import FixedThresholdClassifier

from contrastive import InputError
from contrastive_trees import Explainer, check_reader
from judge import assert_fewest, fitted
from zoo_lenders import voting
from zoo_wrappers import calibrated, forest, xgb

pytestmark = pytest.mark.filterwarnings("ignore")


def booster():
    return GradientBoostingClassifier(n_estimators=4, max_depth=2, random_state=0)


def bag(member, **options):
    return BaggingClassifier(member, 2, random_state=0, **options)


def on_the_margin(model):
    return FixedThresholdClassifier(model, threshold=0.2, response_method="decision_function")


MODELS = {
    "some columns each": calibrated(bag(booster(), max_features=3), "isotonic"),
    "a bag of bags": calibrated(bag(bag(booster())), "sigmoid"),
    "several calibrators": CalibratedClassifierCV(bag(booster()), cv=2),
    "AdaBoost": calibrated(
        EasyEnsembleClassifier(2, AdaBoostClassifier(n_estimators=4), random_state=0), "sigmoid"
    ),
    "no decision function": calibrated(bag(xgb(0)), "sigmoid"),
    "a threshold in a vote": voting(on_the_margin(bag(booster())), forest(0)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_wrapped_bag_is_read_as_its_wrapper_calls_it(name):
    model, data, grid = fitted(MODELS[name])
    check_reader(model, data, rows=200)
    assert_fewest(Explainer(model, data), model, data, grid, range(3))


def test_a_threshold_on_the_margin_of_a_bag_is_refused_even_without_data():
    model, data, _ = fitted(on_the_margin(bag(booster())))
    with pytest.raises(InputError, match="mean of a bag's margins"):
        Explainer(model)
    answer = Explainer(model, data, threshold=0.3).explain(0)
    assert answer.predicted == (model.predict_proba(data[:1])[0, 1] >= 0.3)
