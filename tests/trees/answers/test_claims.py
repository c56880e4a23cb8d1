"""No answer, table or report claims more than was proved."""

import itertools
import json

import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from contrastive import Status
from contrastive_trees import Audit, Explainer, Limits, to_frame
from contrastive_trees.answers import answering

# Below a debt of 5000 the score is 0.18, which passes a cut-off of 0.2 and misses the default aim.
DEBTS = pd.DataFrame({"debt": np.repeat(np.arange(0, 10_000, 1000), 100)})
DEFAULTS = (np.tile(np.arange(100), 10) < np.where(DEBTS.debt < 5000, 18, 50)).astype(int)
NARROW_PASS = DecisionTreeClassifier(max_depth=1).fit(DEBTS, DEFAULTS)


def denies_a_change(text):
    claims = ("is no way", "provably no way", "no permitted change", "possible change was ruled")
    return any(claim in text for claim in claims)


@pytest.mark.parametrize(
    ("obstacle", "conditions"),
    [
        ("aim", {"aim": 1.5e-3, "overshoot": 0, "steps": None}),
        ("steps", {"aim": None, "overshoot": 0, "steps": {"x": 100}}),
        ("overshoot", {"aim": None, "steps": None}),
    ],
)
def test_a_condition_of_advice_is_never_called_no_way(obstacle, conditions):
    data = pd.DataFrame({"x": range(1000)})
    is_declined = ~data.x.between(510, 530) | (data.x == 520)
    model = DecisionTreeClassifier(max_depth=2).fit(data, is_declined.astype(int))
    explainer = Explainer(model, data)
    answer = explainer.advise(100, 0, **conditions)
    notice = str(explainer.notice(100, 0, **conditions))
    assert answer.obstacles == [obstacle]
    assert model.predict(pd.DataFrame([answer.bare.example])) == 0
    for text in (str(answer), answer._repr_html_(), json.dumps(answer.to_dict())):
        assert not denies_a_change(text) and f"without {obstacle}" in text
    assert "Raise x from 100 to 510\n" in notice and "What stands in the way" in notice


def test_tables_and_reports_show_the_obstacle_and_the_bare_change(cli, write, tmp_path):
    joblib.dump(NARROW_PASS, model := tmp_path / "model.joblib")
    command = ["advise", write("debts.csv", DEBTS.to_csv(index=False)), "--model", model, "--trust"]
    command += ["--threshold", 0.2, "--foil", 0, "--rows", "900:902", "--group-by", "debt"]
    run = cli(*command, "--report", page := tmp_path / "report.html")
    assert "debt from 9000 to 4500" in run.out and "aim for 2" in " ".join(run.err.split())
    assert "debt from 9000 to 4500" in page.read_text()
    assert not denies_a_change(run.out + run.err + page.read_text())
    cli(*command, "--output", table := tmp_path / "out.csv")
    first = pd.read_csv(table).iloc[0]
    assert (first.obstacles, first.bare_changes) == ("aim", "debt from 9000 to 4500")
    assert first.bare_score == 0.18 and not denies_a_change(table.read_text())
    cli(*command, "--output", workbook := tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(workbook)["answers"]
    hidden = {letter for letter, column in sheet.column_dimensions.items() if column.hidden}
    shown = [cell.value for cell in sheet[2] if cell.column_letter not in hidden]
    assert {"aim", "debt from 9000 to 4500"} <= set(shown)


def test_no_way_is_not_said_if_the_time_runs_out_on_the_bare_change(monkeypatch):
    narrowed = answering.narrowed

    def slow_without_the_aim(question, deadline):
        if question.aim is None:
            raise TimeoutError
        return narrowed(question, deadline)

    monkeypatch.setattr(answering, "narrowed", slow_without_the_aim)
    explainer = Explainer(NARROW_PASS, DEBTS, threshold=0.2)
    text = str(explainer.advise(900)) + to_frame(explainer.advise_rows([900])).outcome.iloc[0]
    assert text.count("time ran out") == 2 and not denies_a_change(text)


def test_no_way_is_said_if_the_limits_leave_none():
    answer = Explainer(NARROW_PASS, DEBTS, threshold=0.2).advise(900, limits=Limits(frozen="debt"))
    assert answer.status is Status.UNSOLVABLE and not answer.obstacles
    assert denies_a_change(str(answer)) and "May not change: debt." in str(answer)


@pytest.mark.parametrize("kind", ["difference", "counterfactual"])
def test_a_marker_that_is_passed_over_is_an_assumption(kind):
    data = pd.DataFrame({"late": [-1, 0, 1, 2, 3, 4] * 20})
    imputer = SimpleImputer(missing_values=-1, strategy="constant", fill_value=0)
    model = make_pipeline(imputer, DecisionTreeClassifier()).fit(data, data.late < 1)
    explainer = Explainer(model, data)
    for limits in (None, Limits(ranges={"late": (2, None)})):
        answer = explainer.explain(5, kind=kind, limits=limits)
        table = to_frame(explainer.explain_rows([5], kind=kind, limits=limits))
        for text in (str(answer), str(answer.to_dict()["assumptions"]), table.assumptions.iloc[0]):
            assert "marker of missing values, does not count (-1 in late)" in text


def test_a_divisor_that_keeps_its_sign_is_an_assumption():
    random = np.random.default_rng(0)
    data = pd.DataFrame({name: random.integers(10, 90, 200) for name in ("debt", "income")})
    data["ratio"] = data.debt / data.income
    model = DecisionTreeClassifier(random_state=0).fit(data, data.ratio < 1)
    answer = Explainer(model, data, derived={"ratio": "debt / income"}).explain(0)
    assert "a divisor stays on its side of 0 (income)" in answer.assumptions
    assert "As declared, ratio = debt / income" in str(answer)


def test_or_more_says_where_it_ends():
    trained_on = pd.DataFrame({"x": range(1000)})
    model = DecisionTreeClassifier().fit(trained_on, trained_on.x.between(300, 800))
    explainer = Explainer(model, trained_on[:600])
    for text in (explainer.advise(100), explainer.notice(100, True)):
        assert "from 100 to 300 or more, up to 599" in str(text)


GRID = pd.DataFrame(itertools.product(range(4), repeat=3), columns=list("abc"))
MERIT = GRID.a + GRID.b - GRID.c


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=3, random_state=0),
        RandomForestRegressor(3, max_depth=3, random_state=0),
        # These two are so sure that their scores are within rounding of 0 and 1.
        GradientBoostingClassifier(n_estimators=10, learning_rate=20, random_state=0),
        XGBClassifier(n_estimators=6, learning_rate=9, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_range_or_a_cut_off_may_end_exactly_on_a_score(model):
    data = pd.concat([GRID] * 3, ignore_index=True)
    model.fit(data, np.tile(MERIT > 1, 3).astype(int))
    is_classifier = hasattr(model, "predict_proba")
    scores = model.predict_proba(GRID)[:, 1] if is_classifier else model.predict(GRID)
    explainer, distinct = Explainer(model, data), np.unique(scores).tolist()
    row = int(scores.argmin())
    for end in (distinct[1], distinct[len(distinct) // 2], distinct[-1]):
        answer = explainer.explain(row, kind="difference", score=(end, None))
        assert len(answer.changed) == (GRID[scores >= end] != GRID.iloc[row]).sum(axis=1).min()
        by_a = scores.reshape(4, 16)
        is_crossed = ((by_a < end).any(axis=0) & (by_a > end).any(axis=0)).any()
        assert Audit(explainer).ignores(["a"], between=(end, end)).holds == (not is_crossed)
        if is_classifier and end < 1:
            advice = Explainer(model, data, threshold=end).advise(row, 1)
            example = pd.DataFrame([(advice.bare or advice).example])
            assert model.predict_proba(example)[0, 1] >= end


def test_several_obstacles_are_listed_with_commas():
    data = pd.DataFrame({"x": range(1000)})
    is_declined = ~data.x.between(510, 530) | (data.x == 520)
    model = DecisionTreeClassifier(max_depth=2).fit(data, is_declined.astype(int))
    answer = Explainer(model, data).advise(100, 0, aim=1.5e-3, steps={"x": 100})
    assert "without aim, overshoot, steps and familiar a change" in str(answer)


@pytest.mark.parametrize("flags", [[], ["owns"], ["owns", "works"]])
def test_pairs_of_categories_are_mentioned_only_if_there_are_two(flags):
    rng = np.random.default_rng(0)
    data = DEBTS.assign(**{name: rng.random(len(DEBTS)) < 0.8 for name in flags})
    is_granted = (data.debt < 5000) & data[flags].all(axis=1)
    model = DecisionTreeClassifier(random_state=0).fit(data, is_granted)
    text = str(Explainer(model, data).advise(900))
    assert "numbers stay in the data's range" in text
    assert ("pair of categories that the data lacks" in text) == (len(flags) == 2)


def test_the_numbers_of_a_look_up_table_are_not_called_categories():
    data = pd.DataFrame({"day": range(60)})
    model = make_pipeline(FunctionTransformer(lambda rows: rows % 7), DecisionTreeClassifier())
    text = str(Explainer(model.fit(data, data.day % 7 == 6), data).explain(10))
    assert "only the data's values" in text and "category" not in text
