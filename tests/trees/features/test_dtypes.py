"""A model is given rows in the user's own container and dtypes, and checked on the user's data."""

import datetime
import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csr_matrix
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import zoo
from contrastive import InputError
from contrastive_trees import Explainer, Limits, load_model
from contrastive_trees.readers.from_sklearn import Forest
from judge import assert_fewest, fitted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ORDERED = pd.CategoricalDtype(["rent", "free", "own"], ordered=True)


def forest():
    return RandomForestClassifier(7, max_depth=4, random_state=0)


def xgb(**options):
    return zoo.xgb(0, n_estimators=10, max_depth=3, **options)


def lgbm(**options):
    return zoo.lgbm(0, n_estimators=10, num_leaves=8, **options)


def on(step, *columns, **options):
    return make_column_transformer((step, list(columns)), **{"remainder": "passthrough"} | options)


def homes(*names, dtype="category"):
    return lambda grid: grid.assign(home=pd.Series(np.array(names, object)[grid.home], dtype=dtype))


def tenths_beside(dtype):
    return lambda grid: (grid / 10 + 0.7).astype("float32").assign(home=grid.home.astype(dtype))


def sparse_then_imputed():
    columns = on(OneHotEncoder(), "home", sparse_threshold=1)
    model = make_pipeline(columns, SimpleImputer(strategy="constant"), xgb())
    return fitted(model, lambda grid: grid.assign(debts=grid.debts.replace(4, np.nan)))


CASES = {
    "float32 beside bool": lambda: fitted(
        make_pipeline(StandardScaler(), xgb()), tenths_beside(bool)
    ),
    "float32 beside int8": lambda: fitted(
        make_pipeline(StandardScaler(), xgb()), tenths_beside("int8")
    ),
    "float16": lambda: fitted(
        make_pipeline(MaxAbsScaler(), xgb()), lambda g: (g / 7).astype("float16")
    ),
    "nullable": lambda: fitted(
        xgb(), lambda g: g.astype("Int16").mask((g == 4) & (g.columns == "debts"))
    ),
    "unsigned": lambda: fitted(xgb(), lambda g: g.astype("uint8")),
    "None and NaN": lambda: fitted(
        make_pipeline(on(OneHotEncoder(), "home"), forest()),
        homes(None, np.nan, "own", dtype=object),
    ),
    "integers as objects": lambda: fitted(
        make_pipeline(on(OneHotEncoder(), "home"), forest()), homes(0, 1, 2, dtype=object)
    ),
    "array of objects": lambda: fitted(
        make_pipeline(on(OneHotEncoder(), 3), forest()), lambda g: homes(*"abc")(g).to_numpy(object)
    ),
    "numbers of dtype category": lambda: fitted(
        forest(), lambda g: g.astype({"debts": "category"})
    ),
    "intervals": lambda: fitted(
        make_pipeline(on(OneHotEncoder(), "years"), forest()),
        lambda g: g.assign(years=pd.cut(g.years, 4)),
    ),
    "bool passed through": lambda: fitted(
        make_pipeline(
            on(OrdinalEncoder(), "home"),
            HistGradientBoostingClassifier(max_iter=9, categorical_features=[0]),
        ),
        lambda g: homes(*"abc", dtype=object)(g).assign(debts=g.debts > 1),
    ),
    "nanoseconds": lambda: fitted(
        forest(), lambda g: g.assign(years=g.years * 10**14 + 17 * 10**17 + 1)
    ),
    "nanoseconds in float64": lambda: fitted(
        lgbm(), lambda g: g.assign(years=g.years * 999 + 17 * 10**17)
    ),
    "past 1e30": lambda: fitted(forest(), lambda g: g.assign(years=g.years * 1e36)),
    "past float32": lambda: fitted(lgbm(), lambda g: g.assign(years=g.years * 1e60)),
    "lightgbm, zero as missing": lambda: fitted(lgbm(zero_as_missing=True), homes(*"abc")),
    "lightgbm, ordered": lambda: fitted(lgbm(), homes("rent", "free", "own", dtype=ORDERED)),
    "lightgbm, ordered and declared": lambda: fitted(
        lgbm(),
        lambda g: g.assign(debts=pd.Categorical(g.debts + 1, ordered=True), home=g.home + 1),
        categorical_feature=["home"],
    ),
    "lightgbm, integer array": lambda: fitted(
        lgbm(), lambda g: g.to_numpy() * [100_003, 1, 1, 1] + [17 * 10**8, 0, 0, 0]
    ),
    "lightgbm, sparse": lambda: fitted(lgbm(), lambda g: csr_matrix(g.to_numpy(float))),
    "xgboost, text categories": lambda: fitted(xgb(), homes(*"abc")),
    "xgboost, int32 categories": lambda: fitted(
        xgb(), lambda g: g.assign(home=g.home.astype("int32").astype("category"))
    ),
    "xgboost, sparse": lambda: fitted(xgb(), lambda g: csr_matrix(g.to_numpy())),
    "xgboost, sparse and scaled": lambda: fitted(
        make_pipeline(MaxAbsScaler(), xgb()), lambda g: csr_matrix(g.to_numpy(float))
    ),
    "xgboost, sparse and imputed": sparse_then_imputed,
}


@pytest.mark.parametrize("name", CASES)
def test_answers_agree_with_exhaustive_search(name):
    model, data, grid = CASES[name]()
    explainer = Explainer(model, data)
    assert_fewest(explainer, model, data, grid)
    json.dumps(explainer.explain(0).to_dict(), allow_nan=False)


def test_with_no_data_the_rows_give_the_dtypes():
    model, data, _ = CASES["float32 beside bool"]()
    records = Explainer(model).explain_rows(data[:40])
    assert [record["predicted"] for record in records] == model.predict(data[:40]).tolist()


def test_a_mismatch_with_predict_is_refused(monkeypatch):
    model, data, _ = fitted(forest())
    monkeypatch.setattr(Forest, "cast", lambda _, values: values + 1.0)
    with pytest.raises(InputError, match="own predict gives row"):
        Explainer(model, data)


def test_a_predict_of_its_own_is_refused():
    class Cautious(Pipeline):
        def predict(self, rows):
            return self.predict_proba(rows)[:, 1] > 0.1

    with pytest.raises(InputError, match="predict that Cautious defines"):
        Explainer(fitted(Cautious([("trees", forest())]))[0])


def test_stored_zeros_are_refused_for_xgboost():
    model, data, _ = CASES["xgboost, sparse"]()
    data.data[0] = 0
    with pytest.raises(InputError, match="eliminate_zeros"):
        Explainer(model, data)


def test_a_marker_that_the_file_lost(cli, tmp_path):
    model, data, _ = fitted(xgb(missing=-999), lambda g: g.replace({"income": {9: -999}}))
    model.save_model(path := tmp_path / "m.json")
    expected = model.predict(data).tolist()
    assert load_model(path).predict(data).tolist() != expected
    rows = np.flatnonzero(load_model(path).predict(data) != expected)[:5].tolist()
    for loaded in (load_model(path), xgboost.Booster(model_file=path)):
        records = Explainer(loaded, data, missing=-999).explain_rows(rows)
        assert [record["predicted"] for record in records] == [expected[row] for row in rows]
    data.astype(float).to_csv(table := tmp_path / "t.csv")
    outcome = cli("explain", table, "--model", path, "--missing=-999", "--row", rows[0], "--json")
    assert outcome.json["predicted"] == expected[rows[0]]


def saved_as(model, version, path):
    """As that version writes it, which before 3.1 is without the names of categories."""
    document = json.loads(model.get_booster().save_raw("json"))
    if version < [3, 1]:
        document["learner"]["gradient_booster"]["model"].pop("cats", None)
    path.write_text(json.dumps(document | {"version": version}))
    return load_model(path)


def test_a_file_without_names_needs_the_categories_dtype(tmp_path):
    model, data, _ = fitted(xgb(), lambda g: g.assign(home=(g.home + 1).astype("category")))
    old = saved_as(model, [3, 0, 5], tmp_path / "m.json")
    records = Explainer(old, data).explain_rows(range(30))
    assert [record["predicted"] for record in records] == model.predict(data[:30]).tolist()
    with pytest.raises(InputError, match="only numbers for the categories of 'home'"):
        Explainer(old, data.astype(int))


@zoo.stores_category_names
def test_names_beyond_ascii_are_judged_by_the_version_that_wrote_them(tmp_path):
    model, data, _ = fitted(xgb(), homes("Köln", "Bern", "Zug"))
    with pytest.raises(InputError, match="beyond ASCII"):
        Explainer(saved_as(model, [3, 2, 0], tmp_path / "m.json"), data)


def test_a_dropped_column_never_matters():
    odd = [["a", "list"], {"a": 1}, np.inf, "text", None, datetime.date(2024, 1, 1), b"x", 7]
    plain, bare, _ = fitted(forest())
    data = bare.assign(
        odd=(odd * len(bare))[: len(bare)],
        when=pd.date_range("2024-01-01", periods=len(bare), tz="UTC"),
        band=pd.cut(bare.years, 3),
        flag_a=bare.home == 0,
        flag_b=bare.home == 1,
    )
    model = make_pipeline(on("passthrough", *bare, remainder="drop"), forest())
    model.fit(data, plain.predict(bare))
    explainer, without = Explainer(model, data), Explainer(model, bare)
    assert explainer.assumptions == without.assumptions
    for row, value in enumerate(odd):
        answer = explainer.explain(row, limits=Limits(frozen=["odd"]))
        assert {name: answer.example[name] for name in bare} == without.explain(row).example
        assert (answer.example["odd"], answer.example["when"]) == (value, data.when[row])
        record = json.loads(json.dumps(answer.to_dict(), allow_nan=False))
        assert record["example"]["when"] == data.when[row].isoformat()


def test_a_category_named_missing_is_not_a_missing_value():
    data = pd.DataFrame({"note": ["missing", np.nan, "ok"] * 3})
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(data, [0, 1, 2] * 3)
    texts = [Explainer(model, data).explain(row, 2).conditions[0].text for row in (0, 1)]
    assert texts == ['note is "missing"', "note is missing"]


def test_threads_leave_the_hosts_warnings_as_they_were():
    explainer = Explainer(*fitted(make_pipeline(StandardScaler(), forest()))[:2])
    before = list(warnings.filters)
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda row: explainer.explain(row).example, range(60)))
    assert warnings.filters == before
