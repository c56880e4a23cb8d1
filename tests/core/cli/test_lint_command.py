"""The command `lint`: its text, its files, its exit codes and bad input."""

import json
from xml.etree import ElementTree

import pytest

from support import CONFIGS, command, pigeonhole

FEES = CONFIGS / "examples" / "fees.rules"
LOAN = CONFIGS / "examples" / "loan.rules"
BIKE = """features
    Bike
        optional
            Light
            Rack
            Bell
constraints
    Light
    Rack => !Light
    Bell => Light
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_text_opens_with_counts_and_puts_errors_first(cli, write):
    write("bike.uvl", BIKE)
    outcome = cli("lint", "bike.uvl", "--assert", "Bell -> ~Rack")
    assert outcome.code == 1
    assert outcome.out.splitlines() == [
        "bike.uvl: 1 dead feature, 1 false-optional feature and 1 redundant rule",
        "bike.uvl:5  dead: no valid case has Rack on",
        "    because bike.uvl:8  Light",
        "    because bike.uvl:9  Rack => !Light",
        "bike.uvl:4  false optional: Light is on whenever Bike is",
        "bike.uvl:10  redundant: the other rules imply Bell => Light",
        "Proved: Bell -> ~Rack",
        "1 error, 2 warnings",
    ]


def test_the_json_has_the_claim_and_gives_warnings_a_cause_with_details(cli, write):
    path = write("bike.uvl", BIKE)
    answer = cli("lint", path, "--json").json
    assert (answer["format"], answer["status"], answer["assumptions"]) == (1, "optimal", [])
    assert answer["checked_by"] == ["glucose", "cadical"]
    dead, _, redundant = answer["findings"]
    assert (dead["kind"], dead["level"], dead["variable"]) == ("dead", "error", "Rack")
    assert dead["because"][0] == {"name": "line 8", "file": str(path), "line": 8, "text": "Light"}
    assert (redundant["level"], redundant["because"]) == ("warning", None)
    detailed = cli("lint", path, "--json", "--details", "--crosscheck").json
    assert [rule["line"] for rule in detailed["findings"][2]["because"]] == [8]
    assert "minisat" in detailed["checked_by"]


def test_warnings_and_old_errors_do_not_fail(cli, write):
    assert cli("lint", write("m.rules", "a\na | b")).code == 0
    outcome = cli("lint", write("new.uvl", "\n\n" + BIKE), "--since", write("old.uvl", BIKE))
    assert (outcome.code, outcome.out.splitlines()[-1]) == (0, "No new errors")


def test_a_long_list_says_what_it_leaves_out(cli, write):
    path = write("m.rules", "\n".join(f"~flag{number}" for number in range(25)))
    text = cli("lint", path).out
    assert text.count("dead: ") == 20
    assert "5 more dead values, too many to list" in text
    assert cli("lint", path, "--details").out.count("dead: ") == 25


def hard_rules(first_lines):
    """Whether `hard` is dead is a question that takes a solver hours."""
    clauses = pigeonhole().fact.conjuncts()
    return "\n".join([*first_lines, *(f"hard -> ({clause})" for clause in clauses)])


@pytest.mark.parametrize(
    ("first_lines", "code", "status"), [([], 3, "unknown"), (["~old"], 1, "feasible")]
)
def test_the_time_limit_keeps_what_was_found(cli, write, first_lines, code, status):
    path = write("m.rules", hard_rules(first_lines))
    options = ["--assert", "~hard", "--json", "--junit", "j"]
    for seconds in (0.5, 4, 32):  # A slow machine needs longer to reach the hard question.
        outcome = cli("lint", path, *options, "--time-limit", seconds)
        answer = outcome.json
        is_at_dead = answer["undecided"][0] == "which flags and values are dead"
        if is_at_dead and len(answer["findings"]) == len(first_lines):
            break
    assert is_at_dead
    assert (outcome.code, answer["status"]) == (code, status)
    assert answer["assertions"][0]["verdict"] == "unknown"
    assert "The time ran out" in ElementTree.parse("j").find(".//error").get("message")


def test_several_files_are_all_reviewed_though_one_is_bad(cli, write):
    bad = write("bad.rules", "a &")
    outcome = cli("lint", bad, FEES, LOAN, "--json", "--junit", "j.xml", "--report", "r.html")
    assert outcome.code == 2
    assert "bad.rules:1" in outcome.err
    assert [answer["errors"] for answer in outcome.lines] == [2, 0]
    suites = ElementTree.parse("j.xml").getroot()
    totals = [(suite.get("failures"), suite.get("errors")) for suite in suites]
    assert totals == [("2", "0"), ("0", "0"), ("0", "1")]
    assert cli("lint", LOAN, FEES).code == 1


def test_sarif_has_places_that_code_review_can_follow(cli, write, tmp_path):
    def results(text):
        cli("lint", write("my bike.uvl", text.replace("Rack", '"R[a]{0}"')), "--sarif", "s.json")
        log = json.loads((tmp_path / "s.json").read_text())
        (run,) = log["runs"]
        assert (log["version"], run["invocations"][0]["executionSuccessful"]) == ("2.1.0", True)
        for result in run["results"]:
            assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        return run["results"]

    dead, *warnings = first_results = results(BIKE)
    assert dead["message"]["text"] == r"dead: no valid case has R\[a\]{{0}} on"
    assert dead["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20bike.uvl"},
        "region": {"startLine": 5},
    }
    assert len(dead["relatedLocations"]) == 2
    assert [result["level"] for result in warnings] == ["warning", "warning"]
    fingerprints = [result["partialFingerprints"] for result in first_results]
    assert [result["partialFingerprints"] for result in results("\n" + BIKE)] == fingerprints


def test_the_certificate_covers_the_assertions_and_lists_the_rest(cli, tmp_path):
    outcome = cli("lint", FEES, "--assert", "age < 16 -> fee = 0", "--certificate", "c.json")
    assert outcome.code == 1
    assert "Uncovered: the gaps" in outcome.out
    assert cli("verify", "c.json", "--json").json["claims"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.rules"], "missing.rules"),
        ([LOAN, "--assert", "agee < 18"], "agee"),
        ([LOAN, "--decision", "lone"], "lone"),
        ([LOAN, "--since", "missing.rules"], "missing.rules"),
        ([LOAN, FEES, "--since", LOAN], "--since is about one file"),
        ([LOAN, FEES, "--certificate", "c.json"], "--certificate is about one file"),
        ([LOAN, "--junit", "out", "--sarif", "out"], "out"),
    ],
)
def test_bad_input_gets_its_cause(cli, arguments, cause):
    outcome = cli("lint", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_it_loads_no_library_of_models():
    done = command("lint", FEES, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 1
    assert not any(name in done.stderr for name in ("sklearn", "numba", "pandas"))
