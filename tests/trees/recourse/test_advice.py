"""Advice as a lender uses it: a policy, the command, factors, the notice, and what is refused."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError, Status
from contrastive_trees import Explainer, Limits, to_frame

POLICY = """
threshold = 0.6
class_names = ["declined", "approved"]
aim = 0.8
steps = { amount = 250 }
[limits]
frozen = ["age"]
move_by = { amount = ["-60%", 0], income = [0, inf] }
rise_only = ["housing"]
[groups]
Loan = ["amount", "duration"]
[labels]
amount = "Amount <borrowed>"
income = "Yearly income"
[units]
amount = "€{}"
income = "euros"
"""


def booster(**options):
    return LGBMClassifier(n_estimators=30, num_leaves=8, n_jobs=1, verbose=-1, **options)


def with_monthly(table):
    return table.assign(monthly=(table.amount / table.duration).round(2))


@pytest.fixture(scope="module")
def loans():
    random, kinds = np.random.default_rng(0), ["free", "rent", "own"]
    ends = {
        "amount": (500, 20_000),
        "duration": (6, 60),
        "income": (9_000, 90_000),
        "age": (18, 70),
    }
    data = pd.DataFrame({name: random.integers(*own, 800) for name, own in ends.items()})
    data["housing"] = pd.Categorical(random.choice(kinds, 800), kinds, ordered=True)
    merit = data.income / 100 - data.amount / data.duration + 6 * data.age
    merit += 90 * data.housing.cat.codes + random.normal(0, 60, 800)
    data, classes = with_monthly(data), (merit > merit.median()).astype(int)
    model = booster().fit(data, classes)
    return model, data, classes, np.flatnonzero(model.predict(data) == 0)[:12].tolist()


def followed(examples, data):
    return with_monthly(pd.DataFrame(examples).astype(data.dtypes))


def test_advice_under_a_policy_works_in_the_real_pipeline(loans, write):
    model, data, _, rows = loans
    explainer = Explainer(model, data, policy=write("policy.toml", POLICY))
    assert "monthly = amount / duration, so it follows its parts" in explainer.assumptions
    records = list(explainer.advise_rows(rows))
    assert {each["status"] for each in records} == {"optimal"} and len(to_frame(records)) == 12
    new, old = followed([x["example"] for x in records], data), data.iloc[rows].reset_index()
    assert (model.predict_proba(new)[:, 1] >= 0.8).all()
    assert (new.age == old.age).all() and (new.housing >= old.housing).all()
    assert new.amount.between(0.4 * old.amount, old.amount).all()
    assert ((new.amount == old.amount) | (new.amount % 250 == 0)).all()
    assert not any("monthly" in each["changed"] for each in records)


def test_what_is_given_beside_the_policy_wins(loans, write):
    model, data, _, (row, *_) = loans
    explainer = Explainer(model, data, threshold=0.5, policy=write("policy.toml", POLICY))
    answer = explainer.advise(row, aim=0.9, limits=Limits(frozen=["income"]))
    assert answer.to_dict()["threshold"] == 0.5 and answer.example_score >= 0.9
    assert {"age", "income"}.isdisjoint(answer.changed)
    assert explainer.explain(row, kind="separator").status is Status.OPTIMAL


def test_alternatives_differ_and_milp_agrees(loans):
    model, data, _, (row, *_) = loans
    answers = Explainer(model, data).advice_alternatives(row, 2, crosscheck=True)
    assert not set(answers[0].changed) <= set(answers[1].changed)
    assert model.predict(followed([each.example for each in answers], data)).all()


def test_no_advice_names_the_obstacle_and_gives_the_bare_change(loans):
    model, data, _, (row, *_) = loans
    answer = pickle.loads(pickle.dumps(Explainer(model, data).advise(row, aim=0.99999)))
    assert answer.status is Status.UNSOLVABLE and answer.obstacles == ["aim"]
    assert model.predict(followed([answer.bare.example], data)) == 1
    assert "not safe to send" in str(answer)


def test_no_strange_pair_of_categories_is_gained():
    rows = [("single", "alone"), ("single", "child"), ("married", "husband")] * 40
    data = pd.DataFrame(rows, columns=["state", "role"]).astype("category")
    model = booster().fit(data[["state", "role"]], data.state == "married")
    explainer = Explainer(model, data, linked=False)
    assert len(explainer.advise(0, familiar=False).changed) == 1
    assert explainer.advise(0).example == {"state": "married", "role": "husband"}


def test_a_narrow_window_is_passed_over_and_an_open_end_is_said():
    data = pd.DataFrame({"x": range(1000)})
    model = DecisionTreeClassifier().fit(data, data.x.between(297, 304) | (data.x > 512))
    explainer = Explainer(model, data)
    assert explainer.explain(100, kind="difference").example == {"x": 297}
    assert "Change x from 100 to 520 or more." in str(explainer.advise(100))


def test_a_category_may_stay_or_move_into_some(loans):
    model, data, _, rows = loans
    limits = Limits(move_within={"housing": ["rent"]})
    for record in Explainer(model, data).advise_rows(rows, limits=limits):
        assert record["example"]["housing"] in ("rent", data.housing[record["row"]])


def test_the_command_gives_advice_factors_and_a_notice(loans, cli, write, tmp_path):
    _, data, classes, (row, *_) = loans
    data = data.drop(columns=["monthly", "housing"])
    model = make_pipeline(FunctionTransformer(with_monthly), booster()).fit(data, classes)
    joblib.dump(model, saved := tmp_path / "model.joblib")
    policy = write("policy.toml", POLICY.replace('rise_only = ["housing"]', ""))
    given = ["advise", write("loans.csv", data.to_csv(index=False)), "--policy", policy]
    given += ["--model", saved, "--trust"]
    run = cli(*given, "--row", row, "--json", "--notice", page := tmp_path / "notice.html")
    record = json.loads(run.out)
    assert run.code == 0 and model.predict_proba(pd.DataFrame([record["example"]]))[0, 1] >= 0.8
    assert {("Loan", False), ("age", True)} <= {(x["name"], x["frozen"]) for x in record["factors"]}
    assert "<li>Loan</li>" in page.read_text() and "<borrowed>" not in page.read_text()
    run = cli(*given, "--row", row, "--notice", text := tmp_path / "notice.txt", "--report", page)
    assert "it is frozen" in run.out and "-60%" in page.read_text()
    assert "Outcome: declined" in text.read_text() and "score" not in text.read_text()
    assert (
        cli(*given, "--rows", "0:9", "--foil", "approved", "-o", out := tmp_path / "o.csv").code
        == 0
    )
    assert pd.read_csv(out).factors.notna().any()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"derived": {"monthly": "amount ** 2"}}, "not supported"),
        ({"derived": {"monthly": "amount / (duration - 12)"}}, "can be 0"),
        ({"derived": {"monthly": "amount / age"}}, "the data contradicts"),
        ({"derived": {"monthly": "amont / age"}}, "did you mean 'amount'"),
        ({"policy": "overshot = 1"}, "policy.toml: unknown key 'overshot'; did you mean"),
        ({"policy": "[limits]\nfreeze = ['age']"}, "did you mean 'frozen'|choose from"),
        ({"policy": "[labels]\nagee = 'Age'"}, "did you mean 'age'"),
        ({"policy": "aim = 'high'"}, "'aim' cannot be 'high'"),
    ],
)
def test_bad_declarations_get_their_cause(keys, cause, loans, write):
    if "policy" in keys:
        keys = {"policy": write("policy.toml", keys["policy"])}
    with pytest.raises(InputError, match=cause):
        Explainer(*loans[:2], **keys)


def test_a_further_model_needs_the_same_columns(loans):
    model, data, classes, rows = loans
    other = booster().fit(data.drop(columns="age"), classes)
    with pytest.raises(InputError, match="they differ in age"):
        Explainer(model, data).advise(rows[0], also=[other])


@pytest.mark.parametrize(
    "asked", [{"kind": "counterfactual"}, {"kind": "difference", "count": "tests"}]
)
def test_every_kind_of_change_has_a_row_whose_ratio_is_true(asked, loans):
    _, data, classes, _ = loans
    data = data.drop(columns="housing")
    model = DecisionTreeClassifier(max_depth=4, random_state=0).fit(data, classes)
    explainer = Explainer(model, data)
    for row in range(12):
        answer = explainer.explain(row, **asked)
        assert answer.result.lower_bound <= answer.size and "monthly" not in answer.changed
        assert model.predict(followed([answer.example], data)) == answer.foil


def test_a_table_keeps_the_rows_own_ratio(loans):
    model, data, _, rows = loans
    frame = to_frame(Explainer(model, data).advise_rows(rows, limits=Limits(only=["amount"])))
    assert frame["before: monthly"].tolist() == data.monthly[rows].tolist()


def test_a_ratio_in_a_group_stands_for_its_parts(loans):
    explainer, row = Explainer(*loans[:2]), loans[3][0]
    by_ratio = explainer.factors(row, groups={"Burden": ["monthly"]})
    assert by_ratio == explainer.factors(row, groups={"Burden": ["amount", "duration"]})


def test_no_notice_tells_how_to_be_declined(loans):
    model, data, *_ = loans
    with pytest.raises(InputError, match="name it as the foil"):
        Explainer(model, data).notice(int(model.predict(data).argmax()))


@pytest.mark.parametrize("formula", ["a / (a + b)", "a * (60 - a)", "a / b"])
def test_a_condition_on_a_part_is_as_wide_as_the_outcome_holds(formula):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"a": random.integers(1, 60, 400), "b": random.integers(1, 20, 400)})
    data["d"] = data.eval(formula)
    model = booster().fit(data, data.d.rank(pct=True) + random.normal(size=400) / 10 > 0.5)
    explainer = Explainer(model, data, derived={"d": formula})
    for row in range(6):
        answer = explainer.explain(row, limits=Limits(only=["a"], ranges={"a": (1, 59)}))
        line = pd.DataFrame({"a": range(1, 60), "b": data.b[row]})
        has_foil = model.predict(line.assign(d=line.eval(formula))) == answer.foil
        stretches = np.cumsum(np.diff(has_foil, prepend=has_foil[0]))
        stretch = line.a[stretches == stretches[answer.example["a"] - 1]]
        assert f"{stretch.min()} ≤ a ≤ {stretch.max()}" in str(answer) or len(stretch) == 1
