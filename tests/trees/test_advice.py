"""Advice by example: bad input, rules as they are typed, linked columns and the command line."""

import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError, Interrupted
from contrastive_trees import Costs, Explainer, Limits, load_model
from contrastive_trees.answers import answering
from contrastive_trees.questions.poser import Poser
from contrastive_trees.translation.compiler import Compiler
from support import CONFIGS, SHARED, needs_shared
from zoo import lgbm, table

DEGREES = {"HS-grad": 9, "Some-college": 10, "Bachelors": 13, "Masters": 14}
STATUSES = ["<0", "0<=X<200", ">=200", "no checking"]
HOMES = ["own", "for free", "rent (shared)", "radio/tv", "not known"]


@pytest.fixture(scope="module")
def loans():
    """Approved with a bachelor's degree and an age of 30, or with 50 hours."""
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "age": random.integers(18, 60, 900),
            "hours-per-week": random.integers(20, 60, 900),
            "degree": random.choice(list(DEGREES), 900),
            "checking status": random.choice(STATUSES, 900),
            "housing": random.choice(HOMES, 900),
            "debt (k€)": random.integers(-5, 5, 900),
        }
    )
    data["years"] = data.degree.map(DEGREES)
    data.loc[0] = [40, 25, "HS-grad", "<0", "own", 0, 9]
    return data, ((data.years >= 13) & (data.age >= 30) | (data["hours-per-week"] >= 50)).astype(
        int
    )


@pytest.fixture(scope="module")
def model(loans):
    words = make_column_transformer(
        (OneHotEncoder(), ["degree", "checking status", "housing"]), remainder="passthrough"
    )
    return make_pipeline(words, DecisionTreeClassifier(random_state=0)).fit(*loans)


@pytest.fixture(scope="module")
def explainer(model, loans):
    return Explainer(model, loans[0])


def advice(explainer, **limits):
    return explainer.explain(0, kind="difference", limits=Limits(**limits))


@pytest.mark.parametrize("threshold", [0, 1, -0.1, 30, float("nan"), "0.3"])
def test_a_threshold_is_a_probability(model, threshold):
    with pytest.raises(InputError, match="between 0 and 1"):
        Explainer(model, threshold=threshold)


def test_a_threshold_needs_two_classes():
    with pytest.raises(InputError, match="needs two classes, and the model has 3"):
        Explainer(DecisionTreeClassifier().fit([[0], [1], [2]], [0, 1, 2]), threshold=0.3)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"weights": {"age": -1}}, "weight of 'age' must be a number from 0 up"),
        ({"scales": {"age": 0}}, "scale of 'age' must be a number above 0"),
        ({"fee": -1}, "fee must be a number from 0 up"),
        ({"weights": {"agee": 1}}, "unknown column 'agee'"),
        ({"weights": {"degree": 1, "years": 2}}, "two weights"),
    ],
)
def test_bad_costs(explainer, costs, message):
    with pytest.raises(InputError, match=message):
        explainer.explain(0, costs=Costs(**costs))


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"rules": ["agee > 3"]}, "unknown column 'agee'"),
        ({"rules": ["housing = owned"]}, "unknown category of housing"),
        ({"rules": ["housing > own"]}, "not an order"),
        ({"rules": ["age >"]}, "expected a value"),
        ({"rules": ["age > years"]}, "not with a value"),
        ({"rules": ["(age > 3"]}, r"the rule '\(age > 3'"),
        ({"rules": ["age > 30", "age < 20"]}, "contradict"),
        ({"rules": ["age > 30"], "ranges": {"age": (0, 20)}}, "contradict"),
        ({"only": ["age"], "frozen": ["age"]}, "contradict"),
        ({"move_by": {"age": (1, 5)}, "frozen": ["age"]}, "contradict"),
        ({"move_by": {"age": (1, 5)}, "fall_only": ["age"]}, "contradict"),
        ({"move_within": {"age": (5, 1)}}, "is empty"),
        ({"move_by": {"housing": (0, 1)}}, "not an order"),
    ],
    ids=str,
)
def test_bad_limits(explainer, limits, message):
    with pytest.raises(InputError, match=message):
        advice(explainer, **limits)


@pytest.mark.parametrize(
    ("rule", "column", "value"),
    [
        ("hours-per-week>=55", "hours-per-week", 55),
        ("housing = own->hours-per-week ≥ 55 & housing == own", "housing", None),
        ("checking status = >=200", "checking status", ">=200"),
        ("checking status=>=200", "checking status", ">=200"),
        ("checking status = 0<=X<200", "checking status", "0<=X<200"),
        ("'checking status' = \"no checking\"", "checking status", "no checking"),
        ("checking status = <0 -> age >= 45 and checking status = <0", "age", None),
        ("housing = for free and age > 1", "housing", "for free"),
        ("(housing = rent (shared))", "housing", "rent (shared)"),
        ("housing = radio/tv", "housing", "radio/tv"),
        ("housing = not known", "housing", "not known"),
        ("degree = Some-college", "years", 10),
        ("years > 13", "degree", "Masters"),
        ("debt (k€) <-2", "debt (k€)", -3),
        ("-4 <= debt (k€) < −3", "debt (k€)", -4),
        ("NOT age < 45", "age", 45),
        ("atleast(2, age >= 45, age >= 47, age >= 50)", "age", 47),
    ],
)
def test_rules_as_people_type_them(explainer, model, rule, column, value):
    example = advice(explainer, rules=[rule]).example
    assert value is None or example[column] == value
    assert model.predict(pd.DataFrame([example]))[0] == 1


def test_columns_that_repeat_each_other_are_one_feature(explainer):
    answer = advice(explainer, frozen=["hours-per-week"])
    assert answer.changed_features == ["degree / years"]
    assert DEGREES[answer.example["degree"]] == answer.example["years"]
    assert any("degree" in each and "years" in each for each in answer.assumptions)


def test_a_limit_on_one_linked_column_binds_the_other(explainer):
    schema = explainer.schema
    explainer = Explainer(schema.model.fitted, schema.data, linked=[["degree", "years"]])
    apart = {"ranges": {"years": (13, 14)}, "categories": {"degree": ["HS-grad"]}}
    assert advice(explainer, **apart).status == "unsolvable"
    assert advice(explainer, only=["age", "degree"], frozen=["years"]).status == "unsolvable"
    assert advice(explainer, only=["years"], move_by={"years": (0, 3)}).status == "unsolvable"
    assert (
        advice(explainer, only=["years"], move_by={"years": (0, 4)}).example["degree"]
        == "Bachelors"
    )
    assert (
        advice(explainer, only=["degree"], categories={"degree": ["Masters"]}).example["years"]
        == 14
    )


def test_linked_columns_move_to_the_nearest_combination_that_works():
    steps = {"A-level": 5, "Doctor": 9, "Master": 7, "none": 1, "school": 3}
    data = pd.DataFrame({"degree": list(steps) * 40, "age": range(200)})
    data["years"] = data.degree.map(steps)
    encoder = make_column_transformer((OneHotEncoder(), ["degree"]), remainder="passthrough")
    model = make_pipeline(encoder, DecisionTreeClassifier()).fit(data, data.years > 6)
    explainer = Explainer(model, data)
    assert explainer.explain(3, kind="difference").example["degree"] == "Master"
    assert explainer.explain(1, kind="difference").example["degree"] == "A-level"
    assert (
        explainer.explain(1, kind="difference", limits=Limits(ranges={"years": (0, 4)})).example[
            "degree"
        ]
        == "school"
    )


@pytest.mark.parametrize("denial", [{"linked": False}, {"unlinked": ["years"]}])
def test_a_link_can_be_denied(model, loans, denial):
    assert advice(Explainer(model, loans[0], **denial), only=["years"]).changed == ["years"]


def test_a_few_rows_link_nothing_unless_it_is_declared(model, loans):
    few = loans[0].drop_duplicates("degree")
    assert advice(Explainer(model, few), only=["years"]).changed == ["years"]
    declared = Explainer(model, few, linked=[["degree", "years"]])
    assert advice(declared, only=["years"]).changed == ["degree", "years"]


def test_dummies_are_linked_with_a_number(loans):
    data = pd.get_dummies(loans[0][["age", "hours-per-week", "degree", "years"]])
    explainer = Explainer(lgbm(0, n_estimators=20).fit(data, loans[1]), data)
    example = advice(explainer, frozen=["hours-per-week"]).example
    assert [years for name, years in DEGREES.items() if example[f"degree_{name}"]] == [
        example["years"]
    ]


@needs_shared
def test_adults_education_stays_as_real_rows_have_it():
    data = pd.read_csv(SHARED / "data" / "tables" / "adult.csv", nrows=8000)
    target = data.pop("income")
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    model = lgbm(0, n_estimators=30, num_leaves=12).fit(data, target)
    explainer, pairs = (
        Explainer(model, data, threshold=0.3),
        set(zip(data.education, data.education_num, strict=True)),
    )
    answers = [a for row in range(6) for a in explainer.alternatives(row, 4, time_limit=None)]
    assert any("education" in answer.changed for answer in answers)
    for answer in answers:
        assert (answer.example["education"], answer.example["education_num"]) in pairs
        score = model.predict_proba(pd.DataFrame([answer.example]).astype(data.dtypes))[0, 1]
        assert answer.example_score == score
        assert (score >= 0.3) != (answer.score >= 0.3)


def test_more_categories_than_a_word_has_bits():
    random = np.random.default_rng(0)
    towns, effects = [f"town {n}" for n in range(150)], random.normal(0, 2, 150)
    grid = pd.MultiIndex.from_product([towns, range(4)], names=["town", "rooms"]).to_frame(False)
    grid = grid.astype({"town": "category"})
    model = lgbm(0, n_estimators=12).fit(grid, np.repeat(effects, 4) + grid.rooms > 2)
    explainer, classes = Explainer(model, grid, whole=["rooms"]), model.predict(grid)
    for row in range(0, 600, 61):
        limits = Limits(only=["town"], rules=["town != town 99"])
        answer = explainer.explain(row, limits=limits, time_limit=None)
        works = (grid.rooms == grid.rooms[row]) & (classes != classes[row])
        (offered,) = (c.phrase.categories for c in answer.conditions if c.part == "theta_prime")
        assert set(offered) == set(grid.town[works]) - {"town 99"}


def test_limits_that_differ_for_each_row_do_not_compile_the_model_again(monkeypatch):
    data, target = table(0, 2)
    data = data.drop(columns="colour")
    explainer = Explainer(lgbm(0).fit(data, target), data)
    monkeypatch.setattr(Compiler, "compile", lambda *_: pytest.fail("compiled again"))
    for row in range(12):
        limits = Limits(move_by={"size": (-0.25, 0.25)}, ranges={"count": (0, 2 + row)})
        assert explainer.explain(row, limits=limits, time_limit=None).result.proved


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, **options
    )


def test_a_single_tree_does_not_import_numba():
    code = """
import sys
from sklearn.tree import DecisionTreeClassifier
from contrastive_trees import Explainer
explainer = Explainer(DecisionTreeClassifier().fit([[0], [1]], [0, 1]), threshold=0.3)
print(explainer.explain([0]).status, len(explainer.alternatives([0])), "numba" in sys.modules)
"""
    assert python(code).stdout.split() == ["optimal", "1", "False"]


def test_compiling_is_announced_once(caplog):
    import numba

    from contrastive_trees.compiled import announced

    double = numba.njit(lambda number: 2 * number)
    for _ in range(2):
        with announced():
            double(1)
    assert caplog.text.count("Compiling the search") == 1


def test_compiling_is_outside_the_time_limit(explainer, monkeypatch):
    events = []
    clock = SimpleNamespace(monotonic=lambda: events.append("clock") or time.monotonic())
    monkeypatch.setattr(answering, "time", clock)
    monkeypatch.setattr(Poser, "prepare", lambda *_: events.append("compile"))
    advice(explainer)
    assert events[:2] == ["compile", "clock"]


def test_a_stopped_search_has_a_valid_answer_and_a_bound():
    model = load_model(CONFIGS / "ensembles" / "cancer-100x4.ubj")
    explainer, row = Explainer(model), np.zeros(30)

    def stop(result):
        if result.explanation is not None:
            raise KeyboardInterrupt

    best = explainer.explain(row, time_limit=None)
    with pytest.raises(Interrupted) as stopped:
        explainer.explain(row, time_limit=None, on_progress=stop)
    answer = stopped.value.answer
    assert answer.result.lower_bound <= best.size <= answer.size
    assert (answer.example_score > 0.5) != (answer.score > 0.5)


@pytest.fixture
def ask(cli, loans, tmp_path):
    loans[0].assign(approved=loans[1]).to_csv(path := tmp_path / "loans.csv", index=False)
    return lambda *arguments: cli("explain", path, "--depth", 5, *arguments)


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        (["--threshold", 0.3, "--only", "hours-per-week"], ["hours-per-week"]),
        (["--score", "0.6:", "--move-by", "hours-per-week=-5:5"], ["degree", "years"]),
        (["--move-within", "years=:10"], ["hours-per-week"]),
        (["--rule", "years > 9 -> age > 90", "--freeze", "age"], ["hours-per-week"]),
        (["--objective", "cost", "--weight", "degree=9", "--fee", 0], ["hours-per-week"]),
        (["--scale", "hours-per-week=1000"], ["hours-per-week"]),
        (["--unlink", "years", "--only", "years"], ["years"]),
        (["--no-links", "--only", "years"], ["years"]),
        (["--link", "degree,years", "--only", "years"], ["degree", "years"]),
    ],
    ids=str,
)
def test_the_options_for_a_row_and_for_a_table(ask, options, changed):
    options = ["--kind", "difference", "--json", *options]
    outcome = ask("--row", 0, *options)
    assert outcome.code == 0, outcome.err
    assert outcome.json["changed"] == changed
    assert ask("--rows", "0:1", *options).lines[0]["changed"] == changed


def test_alternatives_on_the_command_line(ask):
    for rows in (["--row", 0], ["--rows", "0:1"]):
        found = ask(*rows, "-n", 5, "--json").lines
        assert [each["changed"] for each in found] == [["degree", "years"], ["hours-per-week"]]
    assert "hours-per-week ≥ 50" in ask("--row", 0, "-n", 5).out


def test_a_score_is_asked_for_in_plain_words(ask):
    outcome = ask("--row", 0, "--kind", "difference", "--score", "0.6:")
    assert "What would give row 0 a score of at least 0.6" in outcome.out
