"""A model that cannot be read is refused for the real cause."""

import sys
from importlib.metadata import EntryPoint

import pytest
import skops.io
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, TweedieRegressor
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive.extension import registry
from contrastive_trees import Explainer, load_model
from contrastive_trees.readers import registry as model_registry
from judge import fitted
from zoo_wrappers import lgbm, xgb


class Card(BaseEstimator):
    """It keeps what it learns under a name with no closing underscore."""

    def fit(self, rows, target):
        self.model = LogisticRegression().fit(rows, target)
        return self


def test_a_fitted_model_of_another_library_is_not_called_unfitted():
    card, data, _ = fitted(Card())
    with pytest.raises(InputError, match="Card is not a tree"):
        Explainer(card, data)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        lgbm(0),
        xgb(0),
        ExplainableBoostingClassifier(),
        Scorecard(BinningProcess(["age"]), LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_unfitted_model_is_called_so(model):
    with pytest.raises(InputError, match="is not fitted"):
        Explainer(model)


@pytest.fixture
def model_and_file(tmp_path):
    model, _, _ = fitted(lgbm(0))
    model.booster_.save_model(tmp_path / "model.txt")
    return model, tmp_path / "model.txt"


def test_a_failure_of_our_plugin_is_not_blamed_on_the_model(model_and_file, monkeypatch):
    model, path = model_and_file
    broken = EntryPoint("trees", "no_such_module", "contrastive")
    monkeypatch.setattr(registry, "entry_points", lambda group: [broken])
    monkeypatch.setattr(model_registry, "installed", registry.installed.__wrapped__)
    message = "own plugin 'trees'.*failed to load.*no_such_module"
    with pytest.raises(InputError, match=message):
        Explainer(model)
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_a_failure_of_our_reader_is_not_blamed_on_the_file(model_and_file, monkeypatch):
    _, path = model_and_file
    monkeypatch.setitem(sys.modules, "contrastive_trees.readers.from_lightgbm", None)
    with pytest.raises(InputError, match=r"own reader .*from_lightgbm failed to load"):
        load_model(path)


def test_lightgbm_that_stops_predicting_early_is_refused():
    model, _, _ = fitted(lgbm(0).set_params(pred_early_stop=True))
    with pytest.raises(InputError, match="pred_early_stop=False"):
        Explainer(model)


@pytest.mark.parametrize("link", ["log", "identity"])
def test_a_tweedie_regressor_needs_no_trust(tmp_path, link):
    model, data, _ = fitted(TweedieRegressor(link=link))
    skops.io.dump(model, tmp_path / "model.skops")
    assert (load_model(tmp_path / "model.skops").predict(data) == model.predict(data)).all()
