"""What a model's certificate holds, and what the stand-alone checker makes of it."""

import ast
import json
import pickle
import subprocess
import sys
from copy import deepcopy
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import contrastive_checker as checker
from contrastive import InputError
from contrastive_trees import Audit, Costs, Explainer, Limits, load_model
from support import ROOT


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "income": random.uniform(20, 90, 300).round(3),
            "debt": random.uniform(0, 40, 300).round(3),
            "age": random.integers(18, 70, 300),
        }
    )
    worth = data.income - 1.5 * data.debt + data.age / 10 + random.normal(0, 5, 300)
    model = GradientBoostingClassifier(n_estimators=20, random_state=0).fit(data, worth > 30)
    declined = np.flatnonzero(~model.predict(data)).tolist()
    return model, data, declined, worth


@pytest.fixture(scope="module")
def certificate(loans):
    model, data, declined, _ = loans
    answer = Explainer(model, data).explain(declined[0], limits=Limits(frozen=["age"]))
    return answer.certificate()


def run_checker(path, *options):
    """Runs a copy of the file, in an interpreter that cannot import the project."""
    copy = path.with_name("contrastive_checker.py")
    copy.write_bytes(Path(checker.__file__).read_bytes())
    hide = "import runpy, sys; sys.modules['contrastive'] = None; sys.argv = sys.argv[1:]"
    code = f"{hide}; runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", code, copy, path, *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_checker_is_one_short_file_on_the_standard_library_and_numpy():
    source = Path(checker.__file__).read_text()
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    names = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"numpy"}
    assert len(source.splitlines()) < 500


def test_the_checker_words_the_claims_and_scores_the_rows(loans, certificate, tmp_path):
    model, data, _, _ = loans
    path = tmp_path / "loan.cert.json"
    path.write_text(json.dumps(certificate))
    data.to_csv(tmp_path / "loans.csv", index=False)
    done = run_checker(path, "--rows", tmp_path / "loans.csv")
    assert done.returncode == 0 and "Claim 3 is proved" in done.stdout
    assert "where 'age' is (" in done.stdout and "Trusted: " in done.stdout
    scores = [float(line.split()[-1]) for line in done.stdout.splitlines()[: len(data)]]
    np.testing.assert_allclose(scores, model.predict_proba(data)[:, 1], atol=1e-6)


def test_it_holds_the_row_and_no_other(loans, certificate):
    _, data, declined, _ = loans
    row = data.iloc[declined[0]]
    assert certificate["claims"][0]["row"] == row.to_dict() and certificate["uncovered"] == []
    numbers = set()
    json.loads(json.dumps(certificate), parse_float=lambda text: numbers.add(float(text)))
    assert data[data.income.isin(numbers) & data.debt.isin(numbers)].index.tolist() == [declined[0]]


def test_changing_one_certificate_leaves_the_next_alone(loans):
    model, data, declined, _ = loans
    answer = Explainer(model, data).explain(declined[1])
    first = answer.certificate()
    expected = deepcopy(first)
    first["models"][0]["trees"][1]["adds"].clear()
    first["models"][0]["features"]["age"]["cuts"].clear()
    assert answer.certificate() == expected


@pytest.mark.parametrize("step", [-0.0001, 0.0001, 1])
def test_another_cost_is_rejected(certificate, step):
    forged = deepcopy(certificate)
    forged["claims"][0]["cost"] += step
    with pytest.raises(checker.Rejected, match="claim 1"):
        checker.check(forged)


def test_no_way_is_certified(loans):
    model, data, declined, _ = loans
    worst = declined[int(model.predict_proba(data.iloc[declined])[:, 1].argmin())]
    answer = Explainer(model, data).explain(worst, limits=Limits(only=["age"]))
    made = answer.certificate()
    assert answer.status == "unsolvable" and made["uncovered"] == []
    assert "no row has" in checker.check(made)[0]
    del made["claims"][0]["where"]["income"], made["claims"][0]["where"]["debt"]
    with pytest.raises(checker.Rejected, match="open box"):
        checker.check(made)


def test_each_condition_of_a_reason_has_a_row(loans):
    model, data, declined, _ = loans
    answer = Explainer(model, data).explain(declined[0], kind="separator")
    made = answer.certificate()
    (claim,) = made["claims"]
    assert list(claim["needed"]) == [condition.feature.name for condition in answer.conditions]
    assert made["uncovered"] == ["that no other explanation is smaller"] and checker.check(made)
    claim["needed"] = dict.fromkeys(claim["needed"], answer.row)
    with pytest.raises(checker.Rejected, match="not shown needed"):
        checker.check(made)


def test_advice_is_certified_with_its_steps_and_aim_or_has_a_lower_bound(loans):
    model, data, declined, _ = loans
    explainer, exact = Explainer(model, data), 0
    for row in declined[:12]:
        answer = explainer.advise(row, steps={"income": 2.5, "debt": 0.1})
        made = answer.certificate()
        assert checker.check(made)
        best = made["claims"][0]
        key, answers_key = (best["count"], best["cost"]), (len(answer.changed), answer.cost)
        has_only_a_bound = any("only a lower bound" in text for text in made["uncovered"])
        assert key < answers_key if has_only_a_bound else key == answers_key
        exact += "change" in best
    assert exact > 6


def test_a_derived_column_is_taken_to_move_freely(loans):
    _, data, _, worth = loans
    data = data.assign(ratio=data.debt / data.income)
    model = GradientBoostingClassifier(n_estimators=15, random_state=0).fit(data, worth > 30)
    explainer = Explainer(model, data)
    for row in range(4):
        made = explainer.explain(row).certificate()
        assert len(checker.check(made)) == len(made["claims"])
        assert any("formulas" in text for text in made["uncovered"])
        assert all("ratio" not in claim.get("costs", ()) for claim in made["claims"])


def test_a_regressor_and_an_audit_with_several_findings(loans):
    from contrastive_trees.audits.certifying import certificate_of

    _, data, _, worth = loans
    model = GradientBoostingRegressor(n_estimators=10, random_state=0).fit(data, worth)
    explainer = Explainer(model, data)
    low = int(model.predict(data).argmin())
    assert explainer.explain(low, score=(30, None)).certificate()["uncovered"] == []
    audit = Audit(explainer)
    findings = [
        audit.always(score=(10, None), where="income > 80.25 & debt < 3"),
        audit.always(score=(10, None)),
        audit.ignores(["age"], (0, 40), where="age >= 21"),
        audit.highest(where="income <= 33.3"),
        audit.agrees(deepcopy(model).set_params(max_depth=2).fit(data, worth), (0, 40)),
    ]
    made = certificate_of(findings, None)
    assert [claim["finding"] for claim in made["claims"]] == [0, 2, 3, 4]
    assert len(made["models"]) == 2 and len(checker.check(made)) == 4
    assert made["claims"][2]["goals"][0][0]["at_least"] == pytest.approx(findings[3].value)


def test_what_has_no_proof_is_listed(loans):
    model, data, declined, worth = loans
    mean = CalibratedClassifierCV(model, cv=2).fit(data, worth > 30)
    made = Explainer(mean, data).explain(declined[0]).certificate()
    assert made["claims"] == [] and all("a mean of models" in text for text in made["uncovered"])
    late = Explainer(model, data).explain(declined[0]).certificate(time_limit=1e-9)
    assert late["claims"] == [] and all("the time ran out" in text for text in late["uncovered"])


def test_a_claim_beyond_a_limit_of_the_checker_is_uncovered(loans, monkeypatch):
    model, data, declined, _ = loans
    answer = Explainer(model, data).explain(declined[0])
    monkeypatch.setattr(checker.Leaves, "ranks", lambda *_: checker.require(False, "too dear"))
    certificate = answer.certificate()
    assert len(checker.check(certificate)) == 2
    assert certificate["uncovered"] == [
        "that no change is better than the answer's, since the checker refuses it: too dear"
    ]


def test_no_way_of_advice_is_certified_for_bare_changes(loans):
    model, data, declined, _ = loans
    worst = declined[int(model.predict_proba(data.iloc[declined])[:, 1].argmin())]
    explainer, limits = Explainer(model, data), Limits(only=["age"])
    advice = explainer.advise(worst, limits=limits).certificate()
    bare = explainer.explain(worst, limits=limits).certificate()
    assert checker.check(advice) == checker.check(bare)
    assert advice["uncovered"] == ["any factors that are given beside the advice"]


def test_what_is_trusted_names_the_cut_off_the_aim_and_the_bound(loans):
    model, data, declined, _ = loans
    explainer = Explainer(model, data, threshold=0.6)
    trusted = " ".join(explainer.advise(declined[0], aim=0.7).certificate()["trusted"])
    assert "from a score of 0.6 upwards" in trusted and "a score of at least 0.7" in trusted
    finding = Audit(explainer).highest()
    assert f"(highest score: {finding.bound:.6g})" in " ".join(finding.certificate()["trusted"])


@pytest.mark.parametrize("later", ["2021-01-01 00:00", "2021-01-01 08:30"])
def test_dates_are_found_in_rows_and_dropped_columns_stay_out(loans, later, tmp_path):
    _, data, _, worth = loans
    opened = pd.to_datetime(np.where(data.age > 40, "2020-01-01 00:00", later))
    data = data.assign(opened=opened, holder=[f"Person {number}" for number in data.index])
    steps = make_column_transformer((OneHotEncoder(), ["opened"]), ("passthrough", ["income"]))
    model = make_pipeline(steps, GradientBoostingClassifier(n_estimators=5, random_state=0))
    model.fit(data, worth + 30 * (data.age > 40) > 45)
    certificate = Explainer(model, data).explain(0).certificate()
    assert "Person" not in json.dumps(certificate)
    data.to_csv(tmp_path / "rows.csv", index=False)
    *lines, _link = checker.scores(certificate, tmp_path / "rows.csv")
    scores = [float(line.split()[-1]) for line in lines]
    np.testing.assert_allclose(scores, model.predict_proba(data)[:, 1], atol=1e-6)


def test_a_pickled_answer_has_no_certificate(loans):
    model, data, declined, _ = loans
    with pytest.raises(InputError, match="pickled"):
        pickle.loads(pickle.dumps(Explainer(model, data).explain(declined[0]))).certificate()


def test_the_saved_rows_of_an_ensemble_are_certified():
    case = json.loads((ROOT / "configs/ensembles/cancer-100x4.json").read_text())
    explainer = Explainer(load_model(ROOT / "configs/ensembles/cancer-100x4.ubj"))
    for question in case["questions"]:
        answer = explainer.explain(question["row"], costs=Costs(scales=case["scales"]))
        made = answer.certificate()
        best = made["claims"][0]
        assert checker.check(made) and best["count"] == question["fewest"]
        assert best["cost"] == pytest.approx(question["nearest"], abs=0.005)


def places(value):
    """Yields each container of a JSON value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 3)):
            yield value, key
            yield from places(value[key])


def test_no_damage_gives_anything_but_a_verdict(certificate):
    random, rejected = Random(0), 0
    junk = [None, "x", -1, 10**400, 1e308, float("nan"), [], {}, [[]], True, [None, None, None]]
    for _ in range(400):
        damaged = deepcopy(certificate)
        container, key = random.choice(list(places(damaged)))
        container[key] = random.choice(junk)
        try:
            checker.check(damaged)
        except checker.Rejected:
            rejected += 1
    assert rejected > 200


def looping(certificate):
    certificate["models"][0]["trees"][1]["otherwise"][0] = 0


def doubling(certificate):
    """Sixty nodes, of which each leads to the next in two ways, stand for 2**60 leaves."""
    model, names = certificate["models"][0], [f"x{number}" for number in range(60)]
    model["features"] |= {name: {"columns": [], "labels": {}, "cuts": [0]} for name in names}
    tests = {"feature": [*names, None], "at_most": [0] * 61, "labels": [None] * 61}
    model["trees"].append(tests | {"otherwise": list(range(1, 62)), "adds": [None, None]})


@pytest.mark.parametrize("damage", [looping, doubling])
def test_a_tree_that_is_none_is_rejected(certificate, damage):
    damaged = deepcopy(certificate)
    damage(damaged)
    with pytest.raises(checker.Rejected, match="claim 1: a tree's nodes"):
        checker.check(damaged)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe{", b"[" * 100_000, b"[]", b'{"format": 2}'])
def test_a_malformed_file_is_rejected_with_its_cause(content, tmp_path, capsys):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    assert checker.main([str(path)]) == 1
    assert capsys.readouterr().err.startswith("Rejected: ")


def test_rows_are_read_as_people_save_them(loans, certificate, tmp_path):
    data = loans[1].head(5)
    data.to_csv(tmp_path / "clean.csv", index=False)
    expected = list(checker.scores(certificate, tmp_path / "clean.csv"))
    for delimiter in (";", "\t", ", "):
        text = data.to_csv(index=False).replace(",", delimiter).replace("\n", "\r\n\r\n")
        (tmp_path / "saved.csv").write_text(text, "utf-8-sig")
        assert list(checker.scores(certificate, tmp_path / "saved.csv")) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"age\n3\n", "columns ['debt', 'income']"), (b"\xff\xfea" * 999, "utf-8")],
)
def test_a_bad_table_is_no_rejection(certificate, content, cause, tmp_path, capsys):
    (tmp_path / "loan.json").write_text(json.dumps(certificate))
    (tmp_path / "rows.csv").write_bytes(content)
    assert checker.main([str(tmp_path / "loan.json"), "--rows", str(tmp_path / "rows.csv")]) == 2
    message = capsys.readouterr().err
    assert message.startswith("Cannot score") and cause in message and len(message) < 300


def underflowing(model, claim):
    model["bits"] = -1100


def with_twin_sums(model, claim):
    model["sums"] = ["same", "same"]


def with_a_text_for_a_level(model, claim):
    claim["goals"][0][0]["at_least"] = "-1e999999999"


def with_no_goal(model, claim):
    claim.update(goals=[], proof=[])
    del claim["change"]


@pytest.mark.parametrize(
    "trick", [underflowing, with_twin_sums, with_a_text_for_a_level, with_no_goal]
)
def test_a_file_that_would_mislead_is_rejected(certificate, trick):
    forged = deepcopy(certificate)
    trick(forged["models"][0], forged["claims"][0])
    with pytest.raises(checker.Rejected, match="claim 1"):
        checker.check(forged)


def test_a_name_cannot_write_a_line_of_its_own(certificate):
    forged = deepcopy(certificate)
    forged["models"][0]["sums"][0] = "a\nClaim 9 is proved."
    lines = "\n".join(checker.check(forged)).splitlines()
    assert not any(line.startswith("Claim 9") for line in lines)
