"""Scorecards and means of models, beyond what the zoo's property tests ask of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from interpret.glassbox import ExplainableBoostingRegressor
from lightgbm import LGBMRegressor
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from contrastive import InputError
from contrastive_trees import Audit, Explainer, check_reader
from judge import as_data, assert_fewest, fitted
from zoo import ZOO, table
from zoo_lenders import LENDERS, ebm, one_hot, voting
from zoo_wrappers import forest, lgbm, xgb

pytestmark = pytest.mark.filterwarnings("ignore")


def changed(name, classes=2):
    model, data = ZOO[name](*table(0, classes), 0)
    answer = Explainer(model, data).explain(0)
    return model, answer, pd.concat([data[:1], as_data(data, 0, answer)])


@pytest.mark.parametrize("name", LENDERS)
def test_the_reading_is_exact_on_every_edge(name):
    check_reader(*LENDERS[name](*table(1, 2), 1), rows=500)


def test_a_scorecard_shows_its_own_points():
    card, answer, rows = changed("scorecard")
    _, base, *sides = pickle.loads(pickle.dumps(answer)).points
    assert [base + sum(each.values()) for each in sides] == card.score(rows).tolist()
    assert [x for x in sides[0] if sides[0][x] != sides[1][x]] == answer.changed
    assert "{:g} → {:g} as the score on the card".format(*card.score(rows)) in str(answer)
    assert answer.to_dict()["points"]["row"] == sides[0]


@pytest.mark.parametrize("classes", [2, 3])
def test_an_ebm_shows_each_of_its_terms(classes):
    model, answer, rows = changed("ebm", classes)
    terms = model.eval_terms(rows)
    terms = terms if classes == 2 else terms[..., answer.foil]
    assert list(answer.points.row) == model.term_names_
    assert np.array([list(x.values()) for x in answer.points[2:]]) == pytest.approx(terms)


def test_the_points_of_a_linear_model_add_up_to_its_log_odds():
    model, answer, rows = changed("scorecard, one-hot")
    totals = [answer.points.base + sum(each.values()) for each in answer.points[2:]]
    assert totals == pytest.approx(model.decision_function(rows))
    assert changed("xgboost")[1].points is None


def test_a_linear_model_takes_dummies_and_flags():
    def dummies(grid):
        return pd.get_dummies(
            grid.assign(debts=grid.debts // 3), columns=["years", "income", "home"], dtype=int
        )

    model, data, grid = fitted(linear_model.LogisticRegression(), dummies)
    explainer = Explainer(model, data)
    assert_fewest(explainer, model, data, grid)
    assert list(explainer.explain(0).points.row) == ["debts", "years", "income", "home"]


def test_columns_that_were_encoded_beforehand_can_be_declared():
    model, data, grid = fitted(linear_model.LogisticRegression(), lambda grid: np.sin(grid / 8))
    explainer = Explainer(model, data, categorical=list(data))
    assert_fewest(explainer, model, data, grid)
    assert "only the categories that the data has" in explainer.assumptions[0]


@pytest.mark.parametrize("dtype", ["category", "int64", "float64", "str", "bool"])
def test_an_ebm_keeps_the_type_of_its_categories(dtype):
    types = ["continuous"] * 3 + ["nominal"]
    model, data, grid = fitted(ebm(0, feature_types=types), lambda x: x.astype({"home": dtype}))
    assert_fewest(Explainer(model, data), model, data, grid, range(6))


@pytest.mark.parametrize(
    "model",
    [
        one_hot(linear_model.Ridge()),
        one_hot(linear_model.PoissonRegressor(alpha=0.01)),
        ExplainableBoostingRegressor(**ebm(0).get_params() | {"objective": "poisson_deviance"}),
        VotingRegressor(
            [
                ("a", one_hot(LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1))),
                ("b", one_hot(linear_model.Ridge())),
            ],
            weights=[3, -1],
        ),
    ],
    ids=["ridge", "poisson", "ebm", "mean"],
)
def test_regressors(model):
    data, target = table(0, classes=9)
    check_reader(model.fit(data, target), data, rows=300)
    scores, explainer = model.predict(data), Explainer(model, data)
    row, wanted = int(scores.argmin()), float(np.quantile(scores, 0.8))
    answer = explainer.explain(row, score=(wanted, None))
    assert answer.status == "optimal" and model.predict(as_data(data, row, answer))[0] >= wanted
    highest = Audit(explainer).highest()
    assert highest.proved and highest.value >= scores.max() - 1e-9


def test_the_top_of_isotonic_calibrators_is_no_tie():
    model, data, _ = fitted(
        CalibratedClassifierCV(lgbm(0).set_params(n_estimators=60), method="isotonic")
    )
    assert model.predict_proba(data)[:, 1].max() == 1
    assert Audit(Explainer(model, data)).always(score=(None, 1)).holds
    explainer = Explainer(FixedThresholdClassifier(model, threshold=1.0), data)
    translation = explainer.builder.plain.translation
    points = [translation.point_of(explainer.schema.row(n)) for n in range(len(data))]
    surely, maybe = translation.target(translation.scoring.outcome_of(1)).verdicts_at(points)
    assert surely.sum() > 10 * (maybe & ~surely).sum()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(StandardScaler(), linear_model.LogisticRegression()), "'years' as a number"),
        (linear_model.LogisticRegression(), "'years' as a number.*categorical"),
        (linear_model.RidgeClassifier(), "no logistic probabilities"),
        (CalibratedClassifierCV(voting(xgb(0), forest(0)), cv=2), "ensemble=False"),
    ],
)
def test_a_refusal_says_what_to_do(model, message):
    model, data, _ = fitted(model)
    with pytest.raises(InputError, match=message):
        Explainer(model, data)
