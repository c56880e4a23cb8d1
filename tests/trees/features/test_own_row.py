"""An answer is about the user's own row and model, and claims no more than holds."""

import pickle
import unicodedata

import catboost
import joblib
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees import Explainer, Limits, load_model
from zoo import lgbm, xgb

CITIES = ["Łódź", "New York", "Radom"]


def cities(count=300):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"city": CITIES * (count // 3), "income": random.integers(10, 90, count)})
    return data, ((data.city == "Łódź") | (data.income > 70)).astype(int)


def one_hot(**options):
    encoder = OneHotEncoder(handle_unknown="ignore", **options)
    columns = make_column_transformer((encoder, ["city"]), remainder="passthrough")
    return make_pipeline(columns, DecisionTreeClassifier(random_state=0))


def cat(**options):
    settings = {"verbose": 0, "thread_count": 1, "allow_writing_files": False, "depth": 3}
    return catboost.CatBoostClassifier(20, cat_features=["city"], **settings, **options)


@pytest.fixture(scope="module", params=["encoder", "lightgbm", "counters", "one-hot catboost"])
def by_city(request):
    data, target = cities()
    if request.param == "lightgbm":
        data = data.astype({"city": "category"})
    makers = {"encoder": one_hot, "lightgbm": lambda: lgbm(0), "counters": cat}
    return makers.get(request.param, lambda: cat(one_hot_max_size=5))().fit(data, target), data


@pytest.mark.parametrize(
    "spelt",
    [
        "łódź",
        "Łódź ",
        unicodedata.normalize("NFD", "Łódź"),
        "Łódź".encode("cp1250").decode("cp1252"),
        "Łódź".encode("iso8859-2").decode("latin-1"),
    ],
    ids=ascii,
)
def test_a_known_category_in_another_spelling_is_refused(by_city, spelt):
    model, data = by_city
    misspelt = data.astype({"city": object}).replace({"Łódź": spelt})
    for table, row in ((data, {"city": spelt, "income": 30}), (misspelt, 0)):
        with pytest.raises(InputError) as refusal:
            Explainer(model, table).explain(row)
        assert repr(spelt) in str(refusal.value)
        assert "'Łódź'" in str(refusal.value)


def test_a_file_in_another_code_page_is_refused_until_that_is_named(cli, tmp_path, by_city):
    model, data = by_city
    joblib.dump(model, tmp_path / "m.joblib")
    data.to_csv(path := tmp_path / "t.csv", index=False, encoding="cp1250")
    line = ("explain", path, "--model", tmp_path / "m.joblib", "--trust", "--row", 0, "--json")
    refusal = cli(*line)
    assert (refusal.code, "'Łódź'" in refusal.err, "--encoding" in refusal.err) == (2, True, True)
    score = cli(*line, "--encoding", "cp1250").json["score"]
    assert score == pytest.approx(model.predict_proba(data)[0, 1])


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    ("make", "how"),
    [
        (one_hot, "as none of those that it knows"),
        (lambda: one_hot(drop="first"), "as it treats 'New York'"),
        (lambda: lgbm(0), "as it treats a missing value"),
        (cat, "as none of those that it knows"),
    ],
)
def test_the_answer_opens_with_how_a_new_category_is_treated(make, how):
    data, target = cities()
    model = make().fit(data.astype({"city": "category"}), target)
    data.loc[0] = ["Oslo", 30]
    explainer = Explainer(model, data)
    answer = explainer.explain(0, kind="difference")
    said = f"not trained on the category 'Oslo' of city, and treats it {how}"
    assert said in str(answer).split("\n")[2]
    assert said in answer.to_dict()["notes"][0]
    assert explainer.explain(1, kind="difference").notes == []


def test_a_spelling_can_be_declared_a_category_of_its_own():
    data, target = cities()
    explainer = Explainer(one_hot().fit(data, target), data, categorical=["city"])
    answer = explainer.explain({"city": "ŁÓDŹ", "income": 30})
    assert (answer.predicted, "'ŁÓDŹ'" in answer.notes[0]) == (0, True)


def test_a_reason_says_that_it_leaves_out_missing_values():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.integers(0, 10, (600, 2)) * 1.0, columns=["a", "b"])
    data.loc[::5, "b"] = np.nan
    model = ExtraTreesClassifier(5, random_state=0).fit(data, (data.a >= 5) & data.b.notna())
    explainer = Explainer(model, data.dropna())
    answer = explainer.explain({"a": 7, "b": 3}, kind="separator")
    assert answer.assumptions == ["no value is missing in a, b"]
    assert "as far as the assumptions below hold" in str(answer)
    assert explainer.explain({"a": 7, "b": 3}, kind="difference").assumptions == []


def declined_flags():
    data = pd.DataFrame(
        np.random.default_rng(0).integers(0, 2, (900, 2)), columns=["has_a", "has_b"]
    )
    model = xgb(0, n_estimators=30, max_depth=1).fit(data, data.has_a & data.has_b)
    return model, data[model.predict(data) == 0]


def test_no_way_that_rests_on_an_inferred_group_is_ambiguous():
    model, declined = declined_flags()
    with pytest.raises(
        InputError, match=r"at most one of has_a, has_b.* = 1 does.*--not-dummies has"
    ):
        Explainer(model, declined).explain(0)
    assert {each["status"] for each in Explainer(model, declined).explain_rows(range(3))} == {
        "error"
    }
    assert Explainer(model, declined, dummies={"has": True}).explain(0).status == "unsolvable"
    assert Explainer(model, declined, dummies={"has": False}).explain(0).status == "optimal"


def test_no_way_that_rests_on_whole_numbers_or_a_link_is_ambiguous():
    data = pd.DataFrame({"years": np.arange(200) % 5})
    data = data.assign(months=12 * data.years)
    model = DecisionTreeClassifier().fit(data[["years"]], data.years > 2)
    limits = Limits(ranges={"years": (None, 2.9)})
    with pytest.raises(
        InputError, match=r"whole numbers occur in years.*years = 2\.6.*--whole years"
    ):
        Explainer(model, data[["years"]]).explain(0, kind="difference", limits=limits)
    declared = Explainer(model, data[["years"]], whole=["years"])
    assert declared.explain(0, limits=limits).status == "unsolvable"
    model = DecisionTreeClassifier(random_state=0).fit(data, data.years > 2)
    idle = data.columns[model.feature_importances_.argmin()]
    with pytest.raises(InputError, match=r"go together only as in the data.*--link years,months"):
        Explainer(model, data).explain(0, limits=Limits(frozen=[idle]))


@pytest.mark.parametrize("options", [{}, {"one_hot_max_size": 5}])
def test_no_way_is_not_claimed_where_the_data_lacks_a_category_of_catboost(options):
    data, _ = cities()
    model = cat(**options).fit(data, data.city == "Łódź")
    explainer = Explainer(model, data[data.city != "Łódź"])
    assert "only the categories that the data has occur in city" in explainer.assumptions
    with pytest.raises(InputError, match="'city' has only the data's categories"):
        explainer.explain(0)
    assert explainer.explain(0, limits=Limits(frozen=["city"])).status == "unsolvable"
    assert Explainer(model, data).explain(1, limits=Limits(only=["income"])).status == "unsolvable"


def test_a_far_off_value_beside_a_file_with_no_marker_is_ambiguous(tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    target = data.a > 0
    data.loc[target & (data.b > 0.3), "a"] = -999
    fitted = xgboost.XGBClassifier(n_estimators=5, missing=-999, n_jobs=1).fit(data, target)
    fitted.save_model(tmp_path / "m.json")
    loaded, row = load_model(tmp_path / "m.json"), int(data.a.argmin())
    for model in (loaded, fitted.get_booster()):
        with pytest.raises(InputError, match=r"'a' holds -999 in .* --missing=-999"):
            Explainer(model, data)
    for model, marker, predicted in ((loaded, -999, 1), (fitted, None, 1), (loaded, np.nan, 0)):
        assert Explainer(model, data, missing=marker).explain(row).predicted == predicted


@pytest.mark.parametrize("kind", ["difference", "counterfactual", "separator"])
def test_a_pickled_answer_is_whole_and_holds_no_other_row(kind):
    def stored(count):
        data, target = cities(count)
        data = data.assign(name=[f"SECRET{number}." for number in range(count)])
        columns = make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["income"]))
        model = make_pipeline(columns, DecisionTreeClassifier(random_state=0)).fit(data, target)
        answer = Explainer(model, data).explain(2, kind=kind)
        return answer, pickle.dumps(answer)

    (answer, small), (_, large) = stored(300), stored(6000)
    assert (small.count(b"SECRET"), small.count(b"SECRET2.")) == (1, 1)
    assert len(large) < 1.2 * len(small)
    for copy in (pickle.loads(small), pickle.loads(pickle.dumps(pickle.loads(small)))):
        for view in (str, repr, lambda x: (x.details(), x.to_dict(), x._repr_html_(), x.cost)):
            assert view(copy) == view(answer)
        assert [each.text for each in copy.conditions] == [each.text for each in answer.conditions]
