"""Tables of cases as people save them, the commands' outputs, and bad input."""

import csv
import json
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

from contrastive import Costs, InputError, read_rules
from contrastive.rulesets.batch.lines import line
from support import ROOT

LOAN = ROOT / "configs/examples/loan.rules"
HEADER = ["name", "age", "income", "region", "card"]
ROWS = [
    ["007", 15, 30000.5, "EU", True],
    ["Zoë", 30, 1250.25, "APAC", False],
    ["=1+1", 40, 95000, "US", True],
]
CLEAN = """\
name,age,income,region,card
007,15,30000.5,EU,true
Zoë,30,1250.25,APAC,false
=1+1,40,95000,US,true
"""
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
    "thousands": CLEAN.replace(",", ";")
    .replace("30000.5", "30\xa0000,5")
    .replace("1250.25", "1.250,25")
    .replace("95000", "95.000"),
    "title and gaps": "Applicants\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "headers": CLEAN.replace("name,age,income", " Name, AGE ,In_come"),
    "extra columns": CLEAN.replace("\n", ",loan,\n"),
    "padding": CLEAN.replace(",", " , ").replace("true", "YES").replace("false", "0"),
}


def answers(rows, **keywords):
    records = read_rules(LOAN).why_rows(rows, **keywords)
    return [{key: value for key, value in record.items() if key != "line"} for record in records]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in sheet["A"]:
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
    book.save(path)
    return path


@pytest.fixture(scope="module")
def expected():
    return answers([dict(zip(HEADER, row, strict=True)) for row in ROWS], id="name")


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_a_clean_one(write, expected, form):
    assert answers(write("cases.csv", SAVED[form]), id="name") == expected


def test_a_workbook_and_a_frame_read_as_a_clean_file(tmp_path, expected):
    path = workbook(
        tmp_path / "cases.xlsx", old=[HEADER, ROWS[0]], new=[["Cases"], [], HEADER, *ROWS]
    )
    assert answers(path, id="name", sheet="new") == expected
    with pytest.raises(InputError, match="--sheet"):
        answers(path)
    frame = pd.DataFrame(ROWS, columns=HEADER).astype(
        {"age": "Int64", "card": float, "region": "category"}
    )
    assert answers(frame, id="name") == answers(frame.set_index("name")) == expected


def test_a_bad_row_gets_its_cause_and_place_and_the_run_goes_on(write, tmp_path):
    bad = [
        "a,old,1,EU,no",
        "b,20,,EU,no",
        "c,20,1,EU",
        "d,200,1,EU,no",
        'e,20,"1,5",EU,no',
        CLEAN.split()[0],
    ]
    path = write("cases.csv", CLEAN + "\n".join([*bad, "z,20,1.5,EU,no"]))
    records = answers(path, id="name")
    assert [record["cause"].removeprefix(f"{path}:") for record in records[3:-1]] == [
        "5: 'age' needs a number, not 'old'",
        "6: the case has no value for 'income'",
        "7: 4 fields, but the header has 5",
        "8: age = 200 is outside its bounds, 0..120",
        "9: in 'income', 1,5 does not have the file's decimal sign, '.'",
        "10: the header is repeated here; remove this line",
    ]
    assert (records[-1]["id"], records[-1]["status"]) == ("z", "optimal")

    rows = [HEADER, ["a", 20, "#N/A", "EU", True], ["b", "=1+19", 1, "EU", True], ROWS[0]]
    error, formula, good = answers(workbook(tmp_path / "cases.xlsx", cases=rows))
    assert "cell C2 holds the error #N/A" in error["cause"]
    assert "B3 was never calculated" in formula["cause"]
    assert good["outcome"] == "Declined"

    frame = pd.DataFrame([["a", None, 1, "EU", True], ["b", 20, [1], "EU", True]], columns=HEADER)
    assert [record["status"] for record in answers(frame)] == ["error", "error"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "age;income;region\n20;1.234;EU",
            [],
            "cases.csv:2: in 'income', 1.234 could be a fraction",
        ),
        ("age,region\n20,EU", [], "cases.csv:1: there is no column for 'income'"),
        ("age,income,region,cards\n20,1,EU,1", [], "if 'cards' is meant"),
        ("age,Age,income,region\n20,20,1,EU", [], "two columns for 'age'"),
        ("a,b\n1,2", [], "no column is named after a variable"),
        ("age,income,region\n", [], "no case below the header"),
        (CLEAN + '"x,20,1,EU,no', [], "cases.csv:5: broken CSV"),
        (CLEAN, ["--id", "nam"], "did you mean 'name'"),
        (CLEAN, ["--sheet", "one"], "--sheet is for Excel"),
        (CLEAN, ["--certificate", "proof.json"], "--certificate is for one case"),
        (CLEAN, ["--export", "problem.toml"], "--export is for one case"),
        (CLEAN, ["--output", "out.xls"], "end the name in .xlsx"),
        (CLEAN, ["--output", "out.csv", "--json"], "--json or --output"),
        (CLEAN, ["--output", "cases.csv"], "cases.csv"),
        (CLEAN, ["--output", "same", "--report", "same"], "same"),
    ],
)
def test_what_would_fail_every_row_is_refused_before_any_work(
    cli, write, tmp_path, monkeypatch, text, options, message
):
    monkeypatch.chdir(tmp_path)
    path = write("cases.csv", text)
    outcome = cli("why", LOAN, path.name, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == text.encode()


def test_the_options_of_a_table_are_refused_for_one_case(cli):
    outcome = cli("check", LOAN, "--set", "age=3", "--id", "name")
    assert outcome.code == 2
    assert "--id is for a table" in outcome.err


def test_options_settle_a_doubtful_number_and_a_missing_column(cli, write):
    path = write("cases.csv", "age;income\n20;30.000")
    outcome = cli("why", LOAN, path, "--decimal", ",", "--set", "region=EU", "--json")
    assert json.loads(outcome.out)["reason"] == {"age": 20, "income": 30000, "region": "EU"}
    assert "these flags have no column, and keep their default: 'card'" in outcome.err


def test_the_summary_counts_outcomes_and_rules(cli, write, tmp_path):
    report = tmp_path / "summary.html"
    outcome = cli("why", LOAN, write("cases.csv", CLEAN), "--foil", "Approved", "--report", report)
    assert outcome.code == 0
    assert outcome.out.splitlines()[2] == "row 2: Approved by local; it has the foil already"
    summary = outcome.err.replace(str(LOAN), "")
    assert "3 cases: 2 answered with proof and 1 with the foil already." in summary
    assert "Outcomes:\n  2 cases: Declined\n  1 case: Approved\n" in summary
    assert '  1 case: :8  "minor": age < 18\n' in summary
    assert 'reached:\n  :10  "wealthy"' in summary
    assert "income &gt; 90000 &amp; card" in report.read_text()


@pytest.mark.parametrize(
    ("command", "row", "options", "code"),
    [
        ("check", "5,on", [], 0),
        ("check", "3,on", [], 1),
        ("check", ",on", [], 2),
        ("check", ",on", ["--partial"], 0),
        ("why", "5,on", ["--freeze", "age"], 0),
        ("why", "3,on", [], 1),
        ("why", "5,on", ["--backend", "sat", "--time-limit", "1e-9"], 3),
    ],
)
def test_exit_codes(cli, write, command, row, options, code):
    rules = write("gap.rules", "var age: integer\ndecide d:\n  age > 4 & card => A\n  age < 2 => B")
    assert cli(command, rules, write("cases.csv", f"age,card\n{row}"), *options).code == code


def test_each_format_has_the_same_answers_and_text_stays_text(cli, write, tmp_path):
    cases = write("cases.csv", CLEAN)
    for suffix in ("csv", "xlsx", "parquet", "jsonl"):
        outcome = cli("why", LOAN, cases, "--id", "name", "--output", tmp_path / f"out.{suffix}")
        assert (outcome.code, outcome.out) == (0, "")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == ["007", "Zoë", "'=1+1"]
    assert [rows[0][name] for name in ("outcome", "decided_by", "reason", "changes", "broken")] == [
        "Declined", "minor", "age ≤ 17", "change age from 15 to 18", "adult_card",
    ]  # fmt: skip
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["answers"]
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [
        (row[0], "s") for row in ROWS
    ]
    assert list(pd.read_parquet(tmp_path / "out.parquet")["changes"]) == [
        row["changes"] for row in rows
    ]
    assert (tmp_path / "out.jsonl").read_text() == cli(
        "why", LOAN, cases, "--id", "name", "--json"
    ).out


def test_a_feature_model_takes_a_table_of_configurations(write):
    rules = read_rules(ROOT / "configs/examples/player.uvl")
    valid = rules.check({}).changes.keys()
    cases = [
        {name: (name in valid) != (name == flipped) for name in rules.book.names}
        for flipped in rules.book.names
    ]
    path = write("cases.csv", pd.DataFrame(cases).add_prefix("CONFIG_").to_csv(index=False))
    for case, record in zip(cases, rules.check_rows(path), strict=True):
        single = rules.check(case).to_dict()
        assert (record["valid"], record["broken"]) == (single["valid"], single["broken"])
        assert len(record["changes"]) == len(single["changes"])


def test_a_table_of_cases_needs_neither_pandas_nor_numba(write, tmp_path):
    arguments = [
        "why",
        str(LOAN),
        str(write("cases.csv", CLEAN)),
        "--output",
        str(tmp_path / "out.xlsx"),
    ]
    program = (
        f"import sys; from contrastive.cli import run; assert run({arguments!r}) == 0; "
        "assert not {'pandas', 'numba', 'sklearn'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.parametrize("keywords", [{}, {"backend": "sat"}])
def test_a_case_that_has_the_foil_still_counts_for_the_rules_that_it_breaks(keywords):
    rules = read_rules(LOAN)
    case = {"age": 15, "income": 30000, "region": "EU", "card": True}
    records = rules.why_rows([case], "Declined", **keywords)
    (record,) = records
    assert record["status"] == "skipped"
    assert record["broken"] == rules.check(case).to_dict()["broken"]
    counts = [(rule.name, count) for rule, count in records.summary.broken_rules]
    assert counts == [("adult_card", 1)]


def test_the_cheapest_change_is_not_called_the_least(tmp_path):
    path = tmp_path / "either.rules"
    path.write_text("decide d:\n  a | (b & c) => Yes\n  otherwise => No\n")
    records = read_rules(path).why_rows([{}], objective="cost", costs=Costs({"a": 10}))
    assert line(next(records)).endswith("(cheapest change, proved; it costs 4)")
