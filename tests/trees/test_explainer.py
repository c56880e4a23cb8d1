"""The Python API on known models."""

import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from contrastive import Explanation, InputError, Interrupted, Task, verify
from contrastive.ir.task import sides_of
from contrastive_trees import Explainer, Limits
from contrastive_trees.app.training import train
from contrastive_trees.backends.tasks import row_task
from contrastive_trees.case_studies import rerun
from contrastive_trees.ensemble.tasks import Terms
from contrastive_trees.search import improving
from contrastive_trees.search.counterfactual_side import CounterfactualSide
from contrastive_trees.search.interleaving import Best
from contrastive_trees.search.reasons import Reason
from support import SHARED, needs_shared
from zoo import ZOO, lgbm, table, xgb

IRIS, SPECIES = datasets.load_iris(return_X_y=True, as_frame=True)
LENGTH, WIDTH = "petal length (cm)", "petal width (cm)"


@pytest.fixture(scope="module")
def iris():
    return Explainer(train(IRIS, SPECIES).model, IRIS)


def forest(name, trees, depth):
    rows, held_out, classes, _ = train_test_split(
        *getattr(datasets, f"load_{name}")(return_X_y=True), test_size=0.2, random_state=0
    )
    model = RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(rows, classes)
    return model, Explainer(model, rows), held_out


def test_the_papers_flower(iris):
    answer = iris.explain(60, foil=2).to_dict()
    assert [(each["part"], each["text"]) for each in answer["conditions"]] == [
        ("chi", f"2.45 < {LENGTH} ≤ 4.75"),
        ("theta", f"{WIDTH} ≤ 1.65"),
        ("theta_prime", f"{WIDTH} ≥ 1.651"),  # 1.65000001 is still versicolor.
    ]
    assert (answer["predicted"], answer["foil"], answer["changed"]) == (1, 2, [WIDTH])
    assert answer["example"] == {**IRIS.iloc[60], WIDTH: 1.7}


def test_a_row_in_any_form_and_with_no_data(iris):
    row = IRIS.iloc[60]
    bare = Explainer(iris.schema.model.family.estimator)
    for form in (row, row[::-1], row.to_dict(), row.to_numpy(), list(row), IRIS.iloc[[60], ::-1]):
        assert bare.explain(form, foil="2").example == {**row, WIDTH: 1.7}


def test_the_default_foil_is_the_nearest_of_the_tied_classes(iris):
    assert iris.explain(60, limits=Limits(frozen=[LENGTH])).foil == 2
    assert iris.explain(60).foil == 0


@pytest.mark.parametrize("count", ["features", "tests"])
def test_limits(iris, count):
    def change(**limits):
        answer = iris.explain(60, 2, "difference", count=count, limits=Limits(**limits))
        return answer.changed and {name: answer.example[name] for name in answer.changed}

    assert change(ranges={WIDTH: (2.03, None)}) == {WIDTH: 2.1}
    assert change(ranges={"sepal width (cm)": (3, 4)}) == {"sepal width (cm)": 3, WIDTH: 1.7}
    assert change(ranges={WIDTH: (None, 1.6)}) is None
    assert change(frozen=[WIDTH]) is None
    assert change(rise_only=["sepal width (cm)"], ranges={"sepal width (cm)": (0, 1)}) is None
    assert change(fall_only=[WIDTH]) is None
    assert change(frozen=[WIDTH], ranges={WIDTH: (2, 3)}) is None


def test_permitted_categories_and_dummies():
    data = pd.DataFrame(
        {"home_type": ["own", "rent", "for_free"] * 9, "is_old": [0, 0, 1, 1] * 6 + [1] * 3}
    )
    target = data["home_type"] != "for_free"
    for drop_first in (False, True):
        dummies = pd.get_dummies(data, drop_first=drop_first)
        explainer = Explainer(DecisionTreeClassifier(random_state=0).fit(dummies, target), dummies)
        assert explainer.explain(2).conditions[-1].text == "home_type is own or rent"
        answer = explainer.explain(2, limits=Limits(categories={"home_type": ["rent"]}))
        assert answer.changed_features == ["home_type"]
        assert (answer.example["home_type_rent"], answer.example["home_type_own"]) == (True, False)


def test_a_missing_value_is_filled_in_unless_that_is_ruled_out():
    data = pd.DataFrame({"age": [np.nan, np.nan, 20, 30, 40]})
    explainer = Explainer(DecisionTreeClassifier().fit(data, [0, 0, 1, 1, 1]), data)
    assert explainer.explain(0).example == {"age": 30}
    assert explainer.explain(0, limits=Limits(rise_only=["age"])).status == "unsolvable"
    assert explainer.explain(2).status == "unsolvable"


def test_the_other_kinds(iris):
    assert iris.explain(60, other_row=120).size == 3
    assert iris.explain(fact=1, foil=2).size == 7
    assert iris.explain(fact=0, foil=1, kind="separator").labels() == {"p1": f"{LENGTH} ≤ 2.449"}
    wide = iris.explain(0, 2, "difference", count="tests", max_width=2)
    assert (wide.status, wide.changed) == ("optimal", [LENGTH, WIDTH])


def test_the_case_studies_have_the_sizes_of_the_ordered_problems():
    wine = datasets.load_wine(return_X_y=True, as_frame=True)
    assert [row[3] for row in rerun("Iris", IRIS, SPECIES)] == ["7 (1)", "3 (1)", "4 (2)"]
    assert [row[3] for row in rerun("Wine", *wine)] == ["9 (2)", "5 (2)", "6 (2)"]


@needs_shared
def test_glass_never_gets_the_papers_impossible_answer():
    glass = pd.read_csv(SHARED / "data/tables/glass.csv")
    target = glass.pop("Type")
    assert [row[3] for row in rerun("Glass", glass, target)] == ["13 (3)", "5 (1)", "7 (3)"]
    model = train(glass, target, depth=3).model
    explainer = Explainer(model, glass)
    for row in np.flatnonzero(model.predict(glass) == 1)[::6]:
        example = explainer.explain(row, 5, count="tests").example
        assert model.predict(pd.DataFrame([example])) == [5]


@pytest.mark.parametrize(
    ("name", "fewest"),
    [
        ("wine", ["12312", "22222", "23222"]),  # The third has a change of two that only ties.
        ("breast_cancer", ["23323", "22423", "22433"]),
        ("digits", ["22243", "23366", "23254"]),
    ],
)
def test_forests_with_known_answers(name, fewest):
    for shape, expected in zip([(10, 4), (50, 6), (100, 8)], fewest, strict=True):
        model, explainer, rows = forest(name, *shape)
        for row, changes in zip(rows, expected, strict=False):
            foil = (model.predict([row])[0] + 1) % len(model.classes_)
            answer = explainer.explain(row, foil)
            assert (answer.status, len(answer.changed)) == ("optimal", int(changes))
            assert model.predict([list(answer.example.values())]) == [foil]


def stopped_when(is_enough, explainer, row):
    def watch(result):
        if result.size and is_enough(result):
            raise KeyboardInterrupt

    try:
        return explainer.explain(row, kind="counterfactual", time_limit=None, on_progress=watch)
    except Interrupted as interrupt:
        return interrupt.answer


def test_counterfactual_on_a_large_forest_is_valid_when_it_is_stopped():
    model, explainer, rows = forest("breast_cancer", 100, 8)
    answer = stopped_when(lambda result: result.size < 30, explainer, rows[0])
    assert answer.status == "feasible"
    assert answer.result.lower_bound < answer.size < 30
    assert model.predict([list(answer.example.values())]) == [answer.foil]
    with pytest.raises(InputError, match="too large"):
        explainer.explain(fact=0, foil=1)


@pytest.mark.parametrize("number", range(4))
def test_one_attempt_leaves_a_counterfactual_no_condition_to_spare(number, monkeypatch):
    monkeypatch.setattr(improving, "FIRST_BUDGET", 1)  # As on a model that is far larger.
    _, explainer, rows = forest("breast_cancer", 15, 4)
    nearest = explainer.explain(rows[number], kind="difference")
    problem = replace(nearest.result.problem, kind="counterfactual", costs=None)
    asked = row_task(Task(problem, sides_of(problem, True)))
    translation = nearest.question.translation
    point, searcher = (
        translation.point_of(nearest.example_values),
        translation.searcher(kind=problem.kind),
    )
    best = Best(Terms(asked.whole(asked.row), asked.whole(point)))
    reason = Reason(searcher, asked.fact, asked.row)
    changed_case = CounterfactualSide(asked, searcher, point, reason.conflicts.weights)
    list(improving.Improver(asked, best, reason, changed_case).attempt(is_fresh=True))
    parts = problem.foil.names.explanation(best.terms).parts
    assert verify(problem, Explanation(**parts)) is None
    for part, clauses in parts.items():
        for clause in clauses:
            assert verify(problem, Explanation(**{**parts, part: set(clauses) - {clause}}))


def test_the_way_to_a_counterfactual_is_sound_and_ends_the_same_each_time():
    _, explainer, rows = forest("breast_cancer", 15, 4)
    steps = []
    first, second = (
        explainer.explain(rows[0], None, "counterfactual", None, on_progress=each)
        for each in (steps.append, None)
    )
    assert first.status == "optimal" and first.result.explanation == second.result.explanation
    for step in (each for each in steps if each.explanation):
        assert step.lower_bound <= first.size <= step.size
        assert verify(step.problem, step.explanation) is None


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DecisionTreeClassifier(), "not fitted"),
        (xgb(0), "not fitted"),
        (GaussianNB().fit(IRIS, SPECIES), "GaussianNB is not"),
        (make_pipeline(PCA(2), DecisionTreeClassifier()).fit(IRIS, SPECIES), "step PCA cannot"),
        (lgbm(0, linear_tree=True).fit(IRIS, SPECIES), "linear_tree"),
        (xgb(0, multi_strategy="multi_output_tree").fit(IRIS, SPECIES), "multi_output_tree"),
        (
            DecisionTreeClassifier().fit(IRIS.rename(columns={WIDTH: "petal widht"}), SPECIES),
            "did you mean",
        ),
        (DecisionTreeClassifier().fit(IRIS.to_numpy()[:, :3], SPECIES), "takes 3 columns, not 4"),
    ],
)
def test_what_cannot_be_explained_is_refused_by_name(model, message):
    with pytest.raises(InputError, match=message):
        Explainer(model, IRIS)


def test_bad_questions(iris):
    stump = Explainer(DecisionTreeClassifier(max_depth=1).fit(IRIS, SPECIES), IRIS)
    for ask, message in [
        (lambda: stump.explain(0, foil=2), "no leaf of the tree predicts 2"),
        (lambda: iris.explain(150), "the rows are 0 to 149"),
        (lambda: iris.explain(0, foil=7), "unknown class '7'"),
        (lambda: iris.explain(0, other_row=1), "both rows are predicted 0"),
        (lambda: iris.explain(0, kind="global", fact=0), "does not use a row"),
        (lambda: iris.explain([1, 2, 3, "x"]), "needs a finite number"),
        (
            lambda: iris.explain(0, limits=Limits(frozen=["petal width"])),
            "did you mean 'petal width",
        ),
    ]:
        with pytest.raises(InputError, match=message):
            ask()


def test_a_category_that_the_encoder_refuses_spoils_only_its_row():
    data = pd.DataFrame({"colour": ["red", "blue", "red", "blue", "pink"]})
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(data[:4], [0, 1, 0, 1])
    records = list(Explainer(model, data).explain_rows())
    assert [record["status"] for record in records] == ["optimal"] * 4 + ["error"]
    assert "the category 'pink'" in records[4]["cause"]


def test_a_damaged_tree_is_refused_before_it_can_crash():
    model = DecisionTreeClassifier().fit(IRIS, SPECIES)
    model.tree_.children_left[0] = 10**6
    with pytest.raises(InputError, match="damaged"):
        Explainer(model, IRIS)


def test_boosting_libraries_are_imported_only_for_their_models():
    code = (
        "import sys; from sklearn.tree import DecisionTreeClassifier as T; "
        "from contrastive_trees import Explainer; "
        "Explainer(T().fit([[0], [1]], [0, 1])).explain([0]); "
        "print({'xgboost', 'lightgbm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


def test_many_rows_in_processes_and_on_dask():
    from distributed import Client
    from joblib import parallel_config

    explainer = Explainer(*ZOO["xgboost"](*table(0, 2), 0))

    def outline(records):
        return [(record["row"], record["status"], record.get("example")) for record in records]

    rows = [0, 1, 999, *range(2, 12)]
    expected = outline(explainer.explain_rows(rows))
    assert expected[2] == (999, "error", None)
    assert outline(explainer.explain_rows(rows, jobs=2)) == expected
    with Client(
        n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"
    ) as client:
        with parallel_config(backend="dask"):
            assert outline(explainer.explain_rows(rows)) == expected
        assert any(
            client.run(
                lambda: bool(sys.modules["contrastive_trees.answers.batch"]._unpacked)
            ).values()
        )


@pytest.mark.parametrize("make", [lambda: lgbm(0, n_jobs=2), lambda: xgb(0, n_jobs=2)])
def test_a_threaded_model_is_asked_about_ties(make):
    explainer = Explainer(make().fit(IRIS, (SPECIES == 1).astype(int)), IRIS)
    expected = explainer.explain(60, kind="counterfactual").size
    explainer = Explainer(explainer.schema.model.fitted, IRIS)
    translation = explainer.builder.plain.translation
    translation.scoring.tolerance = 100.0  # Every margin is now a near tie.
    translation._targets.clear()
    answer = explainer.explain(60, kind="counterfactual", time_limit=None)
    assert (answer.status, answer.size) == ("optimal", expected)


def test_no_marker_makes_a_known_value_missing():
    target = [0, 0, 1] * 9
    words = pd.DataFrame({"home": ["own", "rent", "?"] * 9})
    imputed = make_pipeline(
        SimpleImputer(missing_values="?", strategy="constant"),
        OneHotEncoder(),
        DecisionTreeClassifier(),
    )
    for model, data in [
        (xgb(0, missing=-999), pd.DataFrame({"age": [20, 30, -999] * 9})),
        (imputed, words),
        (DecisionTreeClassifier(), pd.get_dummies(words.replace("?", np.nan), dummy_na=True)),
    ]:
        groups = {"home": True} if "home_nan" in data else True
        explainer = Explainer(model.fit(data, target), data, dummies=groups)
        example = explainer.explain(0, kind="difference").example
        assert example is None or example.get("age", -999) > 30  # XGBoost's last threshold.
        assert explainer.explain(2, kind="difference").status == "optimal"


def test_a_misspelt_name_is_not_read_by_position():
    explainer = Explainer(DecisionTreeClassifier().fit(IRIS.to_numpy(), SPECIES), IRIS)
    with pytest.raises(InputError, match="did you mean 'petal widht'"):
        explainer.explain(IRIS.iloc[0].rename({WIDTH: "petal widht"}))


def test_wide_clauses_give_true_examples():
    model, data = ZOO["tree"](*table(1, 3), 1)
    explainer = Explainer(model, data := data.dropna())
    for row, kind in product(range(25), ["difference", "counterfactual"]):
        answer = explainer.explain(row, kind=kind, count="tests", max_width=3)
        assert model.predict(pd.DataFrame([answer.example])) == [answer.foil]
