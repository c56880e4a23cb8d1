"""Every JSON answer of every command has `status`, `assumptions`, `checked_by` and `changes`."""

import csv
import json

import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier

from contrastive import read_rules
from contrastive_trees import Explainer, Finding
from support import CONFIGS

LOAN = CONFIGS / "examples/loan.rules"
TEEN = ("--set", "age=15", "--set", "income=30000", "--set", "region=EU")
PROBLEM = 'kind = "difference"\nfact = "~(a & b)"\ninstance = "a & ~b"\n'
DATA = pd.DataFrame(
    [(income, age) for income in range(10, 100, 10) for age in (20, 40, 60)],
    columns=["income", "age"],
)
FOREST = RandomForestClassifier(3, bootstrap=False, max_features=None, random_state=0).fit(
    DATA, ["yes" if income > 50 else "no" for income in DATA.income]
)
WHOLE = "only whole numbers occur in income"


def claim(answer):
    return tuple(answer[key] for key in ("status", "assumptions", "checked_by", "changes"))


@pytest.fixture
def model(write):
    """The arguments that name the data and the model."""
    data = write("data.csv", DATA.to_csv(index=False))
    return data, "--model", write("model.skops", skops.io.dumps(FOREST))


def test_solve_names_its_backend_and_the_keys_that_narrow_the_problem(cli, write):
    problem = write("problem.toml", PROBLEM)
    answer = cli("solve", problem, "--backend", "sat", "--json").json
    assert claim(answer) == ("optimal", [], ["sat", "verifier"], {"b": [False, True]})
    narrowed = cli("solve", problem, "--background", "a | b", "--max-width", 1, "--json").json
    assert [text.split(":")[0] for text in narrowed["assumptions"]] == ["background", "max_width"]


def test_a_proof_of_no_way_names_no_check_that_did_not_run(cli, write):
    problem = write("problem.toml", f'{PROBLEM}allowed = "~b"\n')
    status, assumptions, checked_by, changes = claim(cli("solve", problem, "--json").json)
    assert (status, len(assumptions), changes) == ("unsolvable", 1, None)
    assert len(checked_by) == 1 and "verifier" not in checked_by


def test_a_race_names_all_backends_that_finished(cli, write):
    problem = write("problem.toml", PROBLEM)
    answer = cli("race", problem, "--backend", "sat", "--backend", "asp", "--wait", "--json").json
    assert sorted(answer["checked_by"]) == ["asp", "sat", "verifier"]
    assert answer["changes"] == {"b": [False, True]}


def test_results_verify_with_and_without_the_keys(cli, write):
    problem = write("problem.toml", PROBLEM)
    answer = cli("solve", problem, "--json").json
    older = {key: answer[key] for key in answer.keys() - {"assumptions", "checked_by", "changes"}}
    for stored in (answer, older):
        assert cli("verify", problem, write("answer.json", json.dumps(stored))).code == 0


def test_why(cli):
    asked = ("why", LOAN, *TEEN, "--foil", "Approved", "--backend", "sat", "--json")
    assert claim(cli(*asked, "--freeze", "region").json) == (
        "optimal",
        ["region may not change"],
        ["sat", "verifier", "rules"],
        {"age": [15, 18]},
    )
    status, assumptions, checked_by, changes = claim(cli(*asked, "--freeze", "age").json)
    assert (status, assumptions, changes) == ("unsolvable", ["age may not change"], None)
    assert not {"verifier", "rules"} & set(checked_by)
    assert {"sat", "asp"} < set(cli(*asked, "--backend", "asp", "--crosscheck").json["checked_by"])


def test_check(cli):
    asked = ("check", LOAN, *TEEN, "--freeze", "age", "--backend", "sat", "--json")
    assert claim(cli(*asked, "--set", "card=false").json) == ("optimal", [], ["rules"], {})
    assert claim(cli(*asked, "--set", "card=true").json) == (
        "optimal",
        ["age may not change"],
        ["sat", "verifier", "rules"],
        {"card": [True, False]},
    )


def test_a_diff_of_one_decision_says_that_it_covers_no_other(cli):
    same = cli("diff", LOAN, LOAN, "--json").json
    assert claim(same) == ("optimal", [], ["glucose", "cadical"], None)
    diff = read_rules(LOAN).diff(LOAN, decision="loan")
    assert diff.assumptions == ["of the decisions, only loan and its sources were compared"]
    assert "only loan and its sources" in str(diff)


def test_explain(cli, model):
    asked = ("explain", *model, "--row", 0, "--json")
    assert claim(cli(*asked, "--freeze", "age").json) == (
        "optimal",
        ["May not change: age", WHOLE],
        ["boxes", "verifier", "predict"],
        {"income": [10, 56]},
    )
    status, assumptions, checked_by, changes = claim(cli(*asked, "--freeze", "income").json)
    assert (status, assumptions[0], changes) == ("unsolvable", "May not change: income", None)
    assert checked_by == ["boxes", "verifier"]
    assert {"boxes", "milp"} < set(cli(*asked, "--crosscheck").json["checked_by"])


def test_advise(cli, model):
    asked = ("advise", *model, "--row", 0, "--json")
    answer = cli(*asked).json
    assert (answer["status"], answer["checked_by"]) == ("optimal", ["boxes", "verifier", "predict"])
    assert answer["changes"] == {"income": [10, answer["example"]["income"]]}
    assert any(text.startswith("overshoot:") for text in answer["assumptions"])
    assert {"boxes", "milp"} < set(cli(*asked, "--crosscheck").json["checked_by"])


def test_each_line_of_a_table(cli, model, tmp_path):
    asked = ("explain", *model, "--rows", "all", "--foil", "yes", "--freeze", "age")
    lines = cli(*asked, "--json").lines
    assert claim(lines[0]) == claim(cli(*asked[:4], "--row", 0, *asked[6:], "--json").json)
    assert lines[0]["changes_text"] == "income from 10 to 56"
    assert claim(lines[-1]) == ("skipped", [], ["predict"], None)
    cli(*asked, "--output", tmp_path / "out.csv")
    first = next(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert first["changes"] == "income from 10 to 56"
    assert first["assumptions"] == f"May not change: age; {WHOLE}"


def test_an_alternative_says_which_changes_it_leaves_out():
    data = pd.DataFrame({"a": [1.0, 8.0, 1.0, 8.0, None], "b": [1.0, 1.0, 8.0, 8.0, 1.0]})
    forest = RandomForestClassifier(3, bootstrap=False, max_features=None, random_state=0)
    explainer = Explainer(forest.fit(data, [0, 1, 1, 1, 0]), data)
    first, second = explainer.explain_rows([0], alternatives=2)
    extra = [text for text in second["assumptions"] if text not in first["assumptions"]]
    assert extra == ["an alternative does not change all the features of an earlier one"]


def test_audit(cli, model, write):
    policy = '[[check]]\nignores = ["age"]\n[[check]]\nignores = ["income"]\n'
    holds, fails = cli("audit", *model, "--policy", write("policy.toml", policy), "--json").lines
    assert (holds["status"], holds["changes"]) == ("optimal", None)
    assert f"{WHOLE}, age" in holds["assumptions"] and "boxes" in holds["checked_by"]
    assert fails["status"] == "optimal" and "predict" in fails["checked_by"]
    assert fails["changes"] == {"income": [row["income"] for row in fails["rows"]]}


@pytest.mark.parametrize(
    ("fields", "status", "sentence"),
    [
        ({}, "unknown", "The time ran out before it was proved or refuted."),
        ({"value": 1, "bound": 2}, "feasible", "The gap is 1 (the time ran out; the limit is 2)."),
        ({"value": 1, "bound": 1, "proved": True}, "optimal", "The gap is 1 (proved)."),
    ],
)
def test_a_findings_sentence_follows_its_status(fields, status, sentence):
    finding = Finding(claim="the greatest gap", unit="gap", is_of_value=True, **fields)
    assert (finding.to_dict()["status"], finding.sentences()) == (status, [sentence])


def test_a_limit_on_the_width_of_clauses_is_an_assumption():
    answer = Explainer(FOREST, DATA).explain(kind="global", fact="yes", foil="no", max_width=2)
    assert "max_width: no condition has more than 2 tests" in answer.assumptions


def test_no_cross_check_is_claimed_where_nothing_was_searched(cli):
    frozen = ("--set", "card=on", "--freeze", "age", "--freeze", "card")
    run = cli("check", LOAN, *TEEN, *frozen, "--crosscheck", "--json")
    assert run.json["checked_by"] == ["referee", "cadical", "rules"]
    assert "Cross-checked" not in run.err


def test_a_diff_has_each_key_as_an_attribute():
    same = read_rules(LOAN).diff(LOAN)
    assert (same.status, same.assumptions, same.changes) == ("optimal", [], None)
