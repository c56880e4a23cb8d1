"""Pipeline steps with a domain or a marker, their files, and those that are refused."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import skops.io
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy.sparse import csr_matrix
from sklearn import preprocessing as pre
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.pipeline import make_union
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees import Explainer, Limits
from contrastive_trees.readers import from_skops
from contrastive_trees.translation import walk
from judge import assert_fewest, fitted
from support import sweep
from zoo import table
from zoo_steps import STEPS, bins, forest, xgb

DOMAINS = {
    "log": lambda: pre.FunctionTransformer(np.log),
    "log1p": lambda: pre.FunctionTransformer(np.log1p),
    "sqrt": lambda: pre.FunctionTransformer(np.sqrt),
    "box-cox": lambda: pre.PowerTransformer("box-cox"),
}


@pytest.mark.parametrize(
    ("dtype", "name"), sweep(product(["int64", "float32", "float64"], DOMAINS), 3)
)
def test_no_answer_leaves_the_domain(name, dtype):
    pipeline = make_pipeline(DOMAINS[name](), forest(0))
    model, data, grid = fitted(pipeline, lambda grid: (grid + 1).astype(dtype))
    explainer = Explainer(model, data)
    assert_fewest(explainer, model, data, grid, range(4))
    outside = Limits(ranges={"income": (None, -2)})
    assert explainer.explain(0, limits=outside).status == "unsolvable"
    row = pd.DataFrame([{**data.iloc[0], "income": -3}]).astype(data.dtypes)
    if name == "box-cox":
        with pytest.raises(InputError, match=r"'income' holds -3.*not defined"):
            explainer.explain(row)
    else:  # The forest takes the NaN.
        with np.errstate(invalid="ignore"):
            assert explainer.explain(row).predicted == model.predict(row)[0]


def test_a_marker_outside_the_domain_is_kept_but_never_taken():
    data = pd.DataFrame({"debts": [-8, 0, 1, 2, 7] * 6, "age": [1] * 15 + [2] * 15})
    steps = SimpleImputer(missing_values=-8, add_indicator=True), DOMAINS["log1p"]()
    model = make_pipeline(*steps, DecisionTreeClassifier())
    explainer = Explainer(model.fit(data, data.debts.isin([-8, 7])), data)
    assert explainer.explain(1, kind="difference").example["debts"] == 3  # Above the mean.
    assert explainer.explain(1, limits=Limits(fall_only=["debts"])).status == "unsolvable"
    assert explainer.explain(0, kind="difference").example["debts"] in (0, 1, 2)


def test_an_indicator_that_refuses_a_new_marker():
    union = make_union(SimpleImputer(missing_values=-8), MissingIndicator(missing_values=-8))
    model, data, grid = fitted(
        make_pipeline(union, xgb(0)), lambda grid: grid.assign(debts=grid.debts.replace(4, -8))
    )
    assert_fewest(Explainer(model, data), model, data, grid[grid.debts >= 0], range(6))


def test_quantiles_of_a_sparse_table():
    pipeline = make_pipeline(pre.QuantileTransformer(n_quantiles=20), xgb(0))
    model, data, grid = fitted(pipeline, lambda grid: csr_matrix(grid.to_numpy(float)))
    assert_fewest(Explainer(model, data), model, data, grid, range(6))


def test_a_model_in_too_many_pieces_is_refused(monkeypatch):
    monkeypatch.setattr(walk, "_MOST_EXTRA_NODES", 0)
    model, data, _ = fitted(make_pipeline(bins("onehot"), DecisionTreeClassifier(random_state=0)))
    with pytest.raises(InputError, match="use ordinal bins"):
        Explainer(model, data)


def test_made_up_rows_leave_a_column_whole():
    sampler = SMOTE(sampling_strategy={0: 900, 1: 900}, random_state=0)
    steps = pre.StandardScaler(), sampler, DecisionTreeClassifier(random_state=0)
    model, data, _ = fitted(make_pipeline(*steps))
    assert Explainer(model, data).assumptions == [
        "only whole numbers occur in years, income, debts, home"
    ]


@pytest.mark.parametrize(
    "step",
    [
        PCA(2),
        pre.Normalizer(),
        pre.FunctionTransformer(lambda rows: rows.rank()),
        pre.FunctionTransformer(lambda rows: rows - rows.mean()),
        pre.FunctionTransformer(lambda rows: rows.assign(debts=rows.debts * (rows.home != 77))),
        KNNImputer(),
    ],
)
def test_a_refusal_says_what_to_do(step):
    model, data, _ = fitted(make_pipeline(step, forest(0)))
    with pytest.raises(InputError, match="must treat each column alone"):
        Explainer(model, data)


@pytest.mark.parametrize("name", STEPS)
def test_each_step_loads_without_trust(name, tmp_path):
    model, data = STEPS[name](*table(0, 2), 0)
    skops.io.dump(model, tmp_path / "model.skops")
    loaded = from_skops.load(tmp_path / "model.skops", trust=False)
    assert (loaded.predict_proba(data) == model.predict_proba(data)).all()
