"""A cell of a file means the category that the model was trained on, however the model keeps it."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from contrastive_trees import Explainer
from contrastive_trees.app.tables.reading import TableFormat
from contrastive_trees.pipeline.model import Model
from contrastive_trees.values import NumericCategories
from files import read_table

pytestmark = pytest.mark.filterwarnings("ignore")

COLUMNS = {
    "flags": pd.Series([False, True, False]),
    "flags with nulls": pd.Series([False, True, None], dtype="boolean"),
    "flags as objects": pd.Series([False, True, np.nan], dtype=object),
    "flags as text": pd.Series(["False", "True", "False"]),
    "digits": pd.Series(["1", "2", "3"]),
    "versions": pd.Series(["1.0", "2.0", "3.0"]),
    "float32": pd.Series([0.1, 0.2, 0.7], dtype="float32"),
    "float32 with nulls": pd.Series([0.1, 0.2, None], dtype="float32"),
    "float16": pd.Series([0.1, 0.2, 0.7], dtype="float16"),
    "17 digits": pd.Series([1 / 3, 0.1 + 0.2, 0.7]),
}


def ebm():
    return ExplainableBoostingClassifier(
        feature_types=["continuous", "nominal"],
        interactions=0,
        outer_bags=1,
        max_rounds=10,
        n_jobs=1,
    )


def encoder(*steps):
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(*steps, one_hot, DecisionTreeClassifier(max_depth=3, random_state=0))


def imputer():
    return encoder(SimpleImputer())


def histogram():
    return HistGradientBoostingClassifier(max_iter=3, categorical_features=["kind"])


def catboost():
    return CatBoostClassifier(
        4, cat_features=["kind"], verbose=0, thread_count=1, allow_writing_files=False
    )


def counters():
    return catboost().set_params(one_hot_max_size=1)


def trained(make, column):
    """The first three rows have one category each."""
    kinds = np.arange(120) % 3
    ages = np.random.default_rng(0).integers(0, 4, 120)
    data = pd.DataFrame({"age": ages, "kind": COLUMNS[column][kinds].reset_index(drop=True)})
    return make().fit(data, (ages + 3 * (kinds == 1) > 2).astype(int)), data


def assert_scored_as(answer, probabilities):
    assert answer.score == pytest.approx(probabilities[1])
    assert "not trained on" not in str(answer)


@pytest.mark.parametrize(
    ("make", "column"),
    [
        (ebm, "flags"),
        (ebm, "flags with nulls"),
        (ebm, "digits"),
        (ebm, "versions"),
        (ebm, "float32"),
        (encoder, "float32"),
        (encoder, "flags with nulls"),
        (encoder, "17 digits"),
        (imputer, "flags"),
        (imputer, "float32 with nulls"),
        (histogram, "flags as objects"),
        (histogram, "float16"),
        (catboost, "flags"),
        (catboost, "flags as text"),
        (counters, "flags"),
    ],
)
def test_each_format_gives_the_scores_of_the_frame(tmp_path, make, column):
    model, data = trained(make, column)
    data.to_csv(tmp_path / "rows.csv", index=False)
    data.to_excel(tmp_path / "rows.xlsx", index=False)
    data.to_parquet(tmp_path / "rows.parquet")
    form = TableFormat(expected=Model(model).expected())
    for table in [data, *(read_table(path, form) for path in tmp_path.iterdir())]:
        explainer = Explainer(model, table)
        for row, probabilities in enumerate(model.predict_proba(data[:3])):
            assert_scored_as(explainer.explain(row), probabilities)


def test_a_typed_row_is_stored_as_the_data_is():
    model, data = trained(encoder, "float32")
    answer = Explainer(model, data).explain({"age": int(data.age[1]), "kind": 0.2})
    assert_scored_as(answer, model.predict_proba(data[:2])[1])


@pytest.mark.parametrize(
    ("categories", "number"),
    [([0.5, 1.0], 0.50000001), ([0.1, 0.2], 0.10000001), ([16777216, 3], 16777217)],
)
def test_a_new_number_beside_a_category_stays_new(categories, number):
    assert NumericCategories(categories).meant_by(number) == number
