"""Thresholds, calibrators and searches, beyond what the zoo's property tests ask of them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from contrastive import InputError
from contrastive_trees import Explainer
from contrastive_trees.pipeline import calibration
from contrastive_trees.readers import from_skops
from zoo import ZOO, numbers, table
from zoo_wrappers import HAS_TEMPERATURE, WRAPPED, calibrated, forest, lgbm, xgb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATA, TARGET = numbers(table(0, 2)[0]), table(0, 2)[1]


def undecided(explainer, outcome):
    """The rows of the data for which the search would have to ask the model."""
    translation = explainer.builder.plain.translation
    points = [translation.point_of(explainer.schema.row(n)) for n in range(len(DATA))]
    surely, maybe = translation.target(outcome).verdicts_at(points)
    return maybe & ~surely


@pytest.mark.parametrize("name", WRAPPED)
def test_a_skops_file_needs_no_trust(name, tmp_path):
    model, data = ZOO[name](*table(0, 2), 0)
    skops.io.dump(model, tmp_path / "model.skops")
    answer = Explainer(from_skops.load(tmp_path / "model.skops", trust=False), data).explain(0)
    assert (answer.predicted, answer.status) == (model.predict(data)[0], "optimal")


@pytest.mark.parametrize(
    "scoring",
    ["f1", "accuracy", make_scorer(f1_score, pos_label=2), make_scorer(f1_score, pos_label=1)],
)
def test_a_tuned_threshold_keeps_its_positive_class_in_a_file(scoring, tmp_path):
    model = TunedThresholdClassifierCV(forest(0), scoring=scoring, cv=2).fit(DATA, TARGET + 1)
    skops.io.dump(model, tmp_path / "model.skops")
    loaded = from_skops.load(tmp_path / "model.skops", trust=False)
    assert (loaded.predict(DATA) == model.predict(DATA)).all()
    assert loaded._curve_scorer._get_pos_label() == model._curve_scorer._get_pos_label()
    assert loaded._curve_scorer._score_func is loaded._curve_scorer._response_method is None
    assert Explainer(loaded, DATA).explain(0).predicted == model.predict(DATA)[0]


@pytest.mark.parametrize("make", [forest, xgb, lgbm])
def test_a_plateau_at_the_threshold_is_no_tie(make):
    inner = calibrated(make(0), "isotonic").fit(DATA, TARGET)
    (fitted,) = inner.calibrated_classifiers_[0].calibrators
    if not calibration._keeps_plateaus(fitted.X_thresholds_.dtype):
        pytest.skip("this SciPy rounds along a plateau, so there it is a real tie")
    raw = inner.calibrated_classifiers_[0].estimator.predict_proba(DATA)[:, 1]
    at_knots = np.isclose(raw[:, None], fitted.X_thresholds_, atol=1e-4).any(axis=1)
    for level in set(fitted.y_thresholds_.tolist()):
        explainer = Explainer(FixedThresholdClassifier(inner, threshold=level), DATA)
        outcome = explainer.builder.plain.translation.scoring.outcome_of(1)
        assert not undecided(explainer, outcome)[~at_knots].any()


def test_a_constant_calibrator_leaves_no_way_out():
    model = calibrated(xgb(0), "sigmoid").fit(DATA, TARGET)
    (fitted,) = model.calibrated_classifiers_[0].calibrators
    fitted.a_ = fitted.b_ = np.float64(0)
    explainer = Explainer(model, DATA)
    assert explainer.explain(0, 1).status == "unsolvable"
    assert not undecided(explainer, explainer.builder.plain.translation.scoring.outcome_of(1)).any()


def test_the_users_threshold_replaces_the_wrappers():
    model = FixedThresholdClassifier(xgb(0), threshold=0.65).fit(DATA, TARGET)
    scores = model.predict_proba(DATA)[:, 1]
    row = int(np.flatnonzero((scores > 0.4) & (scores < 0.65))[0])
    own, users = (Explainer(model, DATA, threshold=each).explain(row) for each in (None, 0.4))
    assert (own.predicted, users.predicted) == (0, 1)
    assert "the cut-off is 0.65" in own._repr_html_()
    assert "the cut-off is 0.4" in users._repr_html_()


@pytest.mark.parametrize("method", ["sigmoid", *["temperature"] * HAS_TEMPERATURE])
def test_classes_keep_their_names(method):
    words = np.array(["no", "yes"])[TARGET]
    model = FixedThresholdClassifier(calibrated(forest(0), method), threshold=0.8, pos_label="no")
    explainer = Explainer(model.fit(DATA, words), DATA)
    assert [explainer.explain(n).predicted for n in range(8)] == model.predict(DATA[:8]).tolist()


@pytest.mark.parametrize(
    "regressor",
    [
        DecisionTreeRegressor(max_depth=4, random_state=0),
        GridSearchCV(RandomForestRegressor(4, random_state=0), {"max_depth": [3, 9]}, cv=2),
        XGBRegressor(n_estimators=5, max_depth=3, n_jobs=1),
    ],
    ids=["tree", "search", "xgboost"],
)
@pytest.mark.parametrize(
    "way",
    [
        {"func": np.log, "inverse_func": np.exp},
        {"func": np.log1p, "inverse_func": np.expm1},
        {"transformer": StandardScaler()},
    ],
    ids=["log", "log1p", "scaled"],
)
def test_a_transformed_target_against_exhaustive_search(regressor, way, tmp_path):
    grid = pd.DataFrame(product(range(5), repeat=3), columns=["rooms", "floor", "age"])
    random = np.random.default_rng(0)
    price = 1000 * np.exp(grid @ [0.5, 0.2, -0.3] + random.normal(0, 0.2, len(grid)))
    model = FrozenEstimator(TransformedTargetRegressor(regressor, **way).fit(grid, price))
    skops.io.dump(model, tmp_path / "model.skops")
    explainer = Explainer(from_skops.load(tmp_path / "model.skops", trust=False), grid)
    prices = model.predict(grid)
    for row, other in random.choice(len(grid), (8, 2)).tolist():
        if (wanted := float(prices[other])) == prices[row]:
            continue
        ends = (wanted, None) if wanted > prices[row] else (None, wanted)
        good = prices >= wanted if wanted > prices[row] else prices <= wanted
        answer = explainer.explain(row, score=ends, kind="difference")
        assert (answer.status, answer.score) == ("optimal", prices[row])
        assert len(answer.changed) == (grid != grid.iloc[row]).sum(axis=1)[good].min()
        assert good[(grid == pd.Series(answer.example)).all(axis=1)].item()


class Moody(FixedThresholdClassifier):
    def predict(self, rows):
        return 1 - super().predict(rows)


@pytest.mark.parametrize(
    ("model", "classes", "message"),
    [
        (CalibratedClassifierCV(forest(0), cv=2), 3, "more than two classes"),
        (calibrated(forest(0), "sigmoid"), 3, "more than two classes .* against the rest"),
        (GridSearchCV(forest(0), {"max_depth": [2]}, cv=2, refit=False), 2, "refit=True"),
        (
            TransformedTargetRegressor(DecisionTreeRegressor(), transformer=QuantileTransformer()),
            3,
            "explain its regressor_",
        ),
        (Moody(forest(0)), 2, "the predict that Moody defines"),
        (TunedThresholdClassifierCV(forest(0)), None, "not fitted"),
        (CalibratedClassifierCV(forest(0)), None, "not fitted"),
        (FrozenEstimator(forest(0)), None, "not fitted"),
    ],
)
def test_a_refusal_says_what_to_do(model, classes, message):
    if classes:
        model.fit(DATA, table(0, classes)[1])
    with pytest.raises(InputError, match=message):
        Explainer(model, DATA)
