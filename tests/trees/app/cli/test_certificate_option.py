"""`--certificate` on a model's commands, and how each output records what checked an answer."""

import json
import pickle
from xml.etree import ElementTree

import pandas as pd
import pytest
from openpyxl import load_workbook
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import contrastive_checker
from contrastive import InputError
from contrastive_trees import Audit, Explainer
from contrastive_trees.answers import certifying as of_answers
from contrastive_trees.audits import certifying as of_findings

ROW = ("iris", "--depth", 3, "--row", 60)
POLICY = """
[[check]]
ignores = ["sepal width (cm)"]
[[check]]
ignores = ["petal width (cm)"]
[[check]]
highest = true
of = "setosa"
"""
CERTIFIED = ["boxes", "verifier", "predict", "certificate"]


@pytest.mark.parametrize("command", [("explain", "--kind", "difference"), ("advise",)])
def test_an_answer_records_its_certificate(cli, tmp_path, command):
    path, page = tmp_path / "row.cert.json", tmp_path / "row.html"
    run = cli(*command, *ROW, "--certificate", path, "--report", page, "--json")
    assert (run.code, run.json["checked_by"]) == (0, CERTIFIED)
    assert contrastive_checker.check(json.loads(path.read_text()))
    assert f"<dd>{', '.join(CERTIFIED)}</dd>" in page.read_text()
    run = cli(*command, *ROW, "--certificate", path, "--details")
    assert f"Checked by: {', '.join(CERTIFIED)}." in run.out and "Trusted: " in run.out


def test_only_the_findings_with_a_proof_record_the_certificate(cli, write, tmp_path):
    path, page, junit = (tmp_path / name for name in ("audit.json", "audit.html", "audit.xml"))
    outputs = ("--certificate", path, "--report", page, "--junit", junit, "--json")
    run = cli("audit", "iris", "--depth", 3, "--policy", write("policy.toml", POLICY), *outputs)
    expected = [CERTIFIED, ["boxes", "predict"], CERTIFIED]
    assert (run.code, [line["checked_by"] for line in run.lines]) == (1, expected)
    assert contrastive_checker.check(json.loads(path.read_text()))
    assert page.read_text().count(f"Checked by: {', '.join(CERTIFIED)}.") == 2
    properties = ElementTree.parse(junit).iter("property")
    assert [element.get("value").split(", ") for element in properties] == expected


@pytest.mark.parametrize("module", [of_answers, of_findings])
def test_nothing_is_printed_if_the_checker_rejects(cli, write, tmp_path, monkeypatch, module):
    certificate_of = module.certificate_of

    def without_proofs(*arguments):
        certificate = certificate_of(*arguments)
        return certificate | {"claims": [claim | {"proof": []} for claim in certificate["claims"]]}

    monkeypatch.setattr(module, "certificate_of", without_proofs)
    command = ("explain", *ROW)
    if module is of_findings:
        command = ("audit", "iris", "--depth", 3, "--policy", write("policy.toml", POLICY))
    run = cli(*command, "--certificate", tmp_path / "cert.json")
    assert (run.code, run.out.strip()) == (4, "") and "rejects" in run.err
    assert not (tmp_path / "cert.json").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--rows", "all"), "is for one --row"),
        (("--fact", 0, "--foil", 1), "is for one --row"),
        (("--row", 0, "-n", 2), "does not go with -n"),
        (("--row", 0, "--export", "problem.toml"), "--export solves nothing"),
    ],
)
def test_what_has_no_certificate_is_refused_before_any_file_is_read(
    cli, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    run = cli("explain", "absent.csv", *options, "--certificate", "cert.json")
    assert run.code == 2 and cause in run.err


def test_a_finding_has_a_certificate_until_it_is_pickled():
    rows, classes = load_iris(return_X_y=True, as_frame=True)
    model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(rows, classes)
    finding = Audit(Explainer(model, rows)).highest(of=1)
    restored = pickle.loads(pickle.dumps(finding))
    assert contrastive_checker.check(finding.certificate())
    with pytest.raises(InputError, match="pickled"):
        restored.certificate()


def test_a_table_records_what_checked_each_row(cli, tmp_path):
    book, page = tmp_path / "rows.xlsx", tmp_path / "rows.html"
    rows = ("iris", "--depth", 3, "--rows", "48:53", "--foil", "setosa", "--kind", "difference")
    assert cli("explain", *rows, "--output", book, "--report", page).code == 0
    searched = "boxes, verifier, predict"
    assert pd.read_excel(book).checked_by.tolist() == ["predict"] * 2 + [searched] * 3
    assert ("Checked by", "3 answers", searched) in load_workbook(book)["basis"].values
    assert f"<dt>3 answers</dt><dd>{searched}</dd>" in page.read_text()
