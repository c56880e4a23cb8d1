"""Limits bind, comparisons keep their meaning, and each sentence claims only what was proved."""

import pytest

from contrastive import Costs, InputError, Limits, Problem, read_formula, read_rules, solve
from contrastive.checks.probe import Probe
from contrastive.rules import Rulebook
from contrastive.rulesets.comparing import compare
from rule_worlds import dmn, table

CHAIN = """
var age: integer 0..120
var income: number 0..
var city: "Washington, DC" | Paris
decide risk:
  age < 25 => level = high, points = 3
  age < 60 => level = low, points = 1
decide loan:
  risk.level = low | city = "Washington, DC" | income > 90000 => Approved
  otherwise => Declined
"""
YOUNG = {"age": 24, "income": 100, "city": "Paris"}
SET_YOUNG = [part for name, value in YOUNG.items() for part in ("--set", f"{name}={value}")]
HIRE = "var age: integer 0..99\ndecide d:\n  {} <= age <= 70 & licence => Hire\n  otherwise => No"


def bands(write, name, light, heavy):
    rows = [[light, '"light"'], [heavy, '"heavy"']]
    return write(name, dmn(table("Band", [("weight", "integer", "")], rows, "UNIQUE")))


@pytest.mark.parametrize(
    ("limits", "changed"),
    [
        (Limits(frozen=["risk", "city"]), "income"),
        (Limits(frozen=["risk.level", "income"]), "city"),
        (Limits(rise_only=["risk.points"], frozen=["city"]), "income"),
        (Limits(move_by={"risk.points": (-1, 0)}, frozen=["income"]), "city"),
        (Limits(ranges={"risk.points": (None, 2)}), "age"),
        (Limits(only=["risk"]), "age"),
    ],
)
def test_a_limit_on_a_decision_binds(limits, changed, write):
    assert list(read_rules(write("t.rules", CHAIN)).why(YOUNG, limits=limits).changes) == [changed]


def test_a_cost_that_cannot_be_honoured_is_refused(write):
    rules = read_rules(write("t.rules", CHAIN))
    with pytest.raises(InputError, match="give a cost to its inputs"):
        rules.why(YOUNG, costs=Costs(weights={"risk.level": 2}))
    with pytest.raises(InputError, match="at most 1e18"):
        Costs(fee=1e308)


def test_a_scale_counts_for_a_category(write):
    answer = read_rules(write("t.rules", CHAIN)).why(YOUNG, costs=Costs(scales={"city": 1000}))
    assert list(answer.changes) == ["city"]


def test_a_category_with_a_comma_stays_whole(cli, write):
    limits = ("--categories", "city=Paris,Washington, DC", "--only", "city")
    answer = cli("why", write("t.rules", CHAIN), *SET_YOUNG, *limits, "--json").json
    assert answer["changes"] == {"city": ["Paris", "Washington, DC"]}


def test_a_limit_may_list_a_value_that_no_rule_names(write):
    rules = read_rules(write("t.csv", "region,age,d\nEU,-,A\n-,>= 18,A\n-,-,B\n"))
    answer = rules.why({"region": "DE", "age": 10}, limits=Limits(categories={"region": ["FR"]}))
    assert answer.changes == {"region": ("DE", "FR"), "age": (10, 18)}
    assert "No fewer than 2 changes within the limits" in str(answer)


def test_a_valid_case_outside_the_limits_is_told_so(write):
    rules = read_rules(write("t.rules", CHAIN))
    assert rules.check(YOUNG, limits=Limits(ranges={"age": (0, 30)})).notes == []
    assert "outside the limits" in str(rules.check(YOUNG, limits=Limits(ranges={"age": (0, 9)})))


def test_no_value_past_an_open_end_is_called_the_nearest(write):
    answer = read_rules(write("t.rules", CHAIN)).why(YOUNG, limits=Limits(only=["income"]))
    assert "to more than 90000, such as 90001" in str(answer)
    assert "none" not in str(answer)
    assert answer.to_dict()["open_ends"] == {"income": 90000}


def test_what_only_the_rules_make_true_is_said_with_them(write):
    text = "var x: integer 0..9\nx < 5\ndecide d:\n  x > 6 => A\n  otherwise => B"
    assert str(read_rules(write("t.rules", text)).why({"x": 1})).splitlines()[1:] == [
        "No change keeps the rules and gives another outcome (proved).",
        "Every case that keeps the rules gets this outcome (proved).",
    ]


@pytest.mark.parametrize(
    ("text", "case", "conditions"),
    [
        ("x,y,d\n<= 50,<= 5,A\n-,-,B\n<= 30,<= 4,A", {"x": 1, "y": 1}, ["x ≤ 50", "y ≤ 5"]),
        ("x,y,d\n<= 30,<= 9,A\n<= 50,<= 5,A\n-,-,B", {"x": 1, "y": 1}, ["x ≤ 30", "y ≤ 9"]),
        (
            "region,age,d\nEU,-,A\nUS,< 5,A\n-,>= 18,B\n-,-,C",
            {"region": "DE", "age": 20},
            ["region is anything but EU", "age ≥ 18"],
        ),
    ],
)
def test_a_reason_has_no_bounds_of_unrelated_rows(text, case, conditions, write):
    assert read_rules(write("t.csv", text)).why(case).conditions == conditions


def test_a_reason_does_not_reach_over_what_the_rules_forbid(write):
    text = "var x: integer\n~(10 <= x <= 20)\ndecide d:\n  x < 10 => A\n  otherwise => B"
    assert read_rules(write("t.rules", text)).why({"x": 1}).conditions == ["x ≤ 9"]


def test_the_report_has_the_case_and_the_limits(cli, write, tmp_path):
    page = tmp_path / "page.html"
    cli("why", write("t.rules", CHAIN), *SET_YOUNG, "--freeze", "income", "--report", page)
    assert "<li>income is 100</li>" in page.read_text()
    assert "<li>income may not change</li>" in page.read_text()


def test_check_fails_on_an_overlap_and_on_a_gap(cli, write):
    path = bands(write, "t.dmn", "[1..5]", "[5..9]")
    overlap, gap = (cli("check", path, "--set", f"weight={weight}") for weight in (5, 12))
    assert (overlap.code, gap.code) == (1, 1)
    assert "2 rules match" in overlap.out and "no rule of Band matches" in gap.out
    answer = read_rules(path).check({"weight": 12}, partial=True)
    assert (answer.valid, answer.conflict, answer.broken) == (False, {"weight": 12}, [])


def test_diff_names_the_rows_that_overlap(write):
    old = read_rules(bands(write, "old.dmn", "<= 5", "> 5"))
    overlap = old.diff(bands(write, "new.dmn", "<= 5", ">= 5"))
    assert "new.dmn:3 and" in str(overlap) and "new.dmn:4 overlap)" in str(overlap)
    assert overlap.to_dict()["moved"][0]["no_new_outcome"]["cause"] == "overlap"
    gap = old.diff(bands(write, "gap.dmn", "< 5", "> 5"))
    assert str(gap).splitlines() == [
        "weight = 5: light → no outcome (no rule matches)",
        '  was decided by "rule 1" (line 3)',
    ]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("k: 1 | 2,d\n1,A\n2,B", "k: 1 | 2 | X,d\n1,C\n2,B", "k is 1: A → C"),
        ("k: 1 | 2,d\n1,A\n2,B", "k,d\n1,C\n2,B", "k = 1: A → C"),
        ("k: 01 | 1,d\n01,A\n1,B", "k: 01 | 1,d\n01,B\n1,B", "k is 01: A → B"),
        ("x,d\n< 1,1\n-,0", "x,d\n< 1,true\n-,false", "x < 1: 1 → true"),
        ("x,k,d\n-,EU,A\n-,-,B", "x,k,d\n>= 9,EU,A\n-,-,B", "x < 9 and k is EU: A → B"),
        ("x,k,d\n-,EU,A\n-,-,B", "x,k,d\ntrue,EU,A\n-,-,B", "x is off and k is EU: A → B"),
    ],
)
def test_diff_matches_values_by_what_they_are(old, new, line, write):
    answer = read_rules(write("old.csv", old)).diff(write("new.csv", new))
    assert line in str(answer).splitlines()


def test_diff_blames_bounds_and_wholeness_and_not_an_unchanged_rule(write):
    def rules(kind):
        return read_rules(write("r.rules", f"var age: {kind}\nr: senior -> age >= 65"))

    narrower = rules("integer 0..120").diff(rules("integer 0..60"))
    assert [rule.name for rule in narrower.forbidden] == ["var age"]
    (whole,) = rules("number 0..120.5").diff(rules("integer 0..120")).forbidden
    assert (whole.text, whole.because["age"] % 1) == ("age is a whole number", 0.5)


def test_one_edit_among_many_outcomes_takes_few_solver_calls(write, monkeypatch):
    def prices(edited):
        rows = (f"[{row}..{row + 1}),{-1 if row == edited else row}\n" for row in range(200))
        return read_rules(write("t.csv", "x,price\n" + "".join(rows))).book

    calls = []
    solve_wires = Probe._solve
    monkeypatch.setattr(Probe, "_solve", lambda *given: calls.append(1) or solve_wires(*given))
    (move,) = compare(prices(None), prices(77))["moved"]
    assert move.text() == "77 ≤ x < 78: 77 → -1"
    assert len(calls) < 20


def test_many_values_are_widened_exactly(write):
    def zones(is_cheap):
        rows = (f"Z{row},{'A' if is_cheap(row) else 'B'}\n" for row in range(100))
        return read_rules(write("t.csv", "zip,d\n" + "".join(rows)))

    (move,) = zones(lambda row: False).diff(zones(lambda row: row > 60 or row % 7 == 0)).moved
    assert move.region == {"zip": [f"Z{row}" for row in range(100) if row > 60 or row % 7 == 0]}


def test_broken_rules_are_described_in_one_pass(write, monkeypatch):
    text = "".join(f"var x{index}: integer 0..9\nx{index} >= 5\n" for index in range(100))
    rules = read_rules(write("t.rules", text))
    calls = []
    formulas = Rulebook.formulas
    monkeypatch.setattr(Rulebook, "formulas", lambda *given: calls.append(1) or formulas(*given))
    answer = rules.check({f"x{index}": 1 for index in range(100)})
    assert answer.culprits == [{f"x{index}": 1} for index in range(100)]
    assert len(calls) < 10


@pytest.mark.parametrize("listed", ["key(ann,lab),Smith, John", 'key(ann, lab) "Smith, John"'])
def test_only_keeps_a_name_with_a_comma_whole(listed, cli):
    fact = '"key(ann,lab)" & "Smith, John"'
    answer = cli("solve", "--kind", "difference", "--fact", fact, "--only", listed, "--json").json
    assert (answer["status"], len(answer["changed"]), answer["notes"]) == ("optimal", 1, [])


def test_the_comparisons_of_two_files_are_related(write):
    strict = read_formula(write("strict.rules", HIRE.format(25)), outcome="Hire")
    lenient = read_formula(write("lenient.rules", HIRE.format(21)), outcome="Hire")
    assert solve(Problem("separator", strict, ~lenient)).status == "optimal"
    assert solve(Problem("separator", lenient, ~strict)).status == "unsolvable"
    other = read_formula(write("other.rules", "var age: number\nage > 3"))
    with pytest.raises(InputError, match="'age' has other values in"):
        Problem("separator", strict, other)


def test_the_negation_of_a_file_has_no_impossible_case(write):
    always = read_formula(write("r.rules", "var age: integer\nage > 5 | age < 9"))
    possible = Probe(always.atoms(), Problem("separator", always).background)
    assert not possible.is_possible([~always])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"foil": '"age < young"'}, "can be compared only with a number"),
        ({"foil": "age"}, "'age' is no flag"),
        ({"vocabulary": ['"age < 21"']}, "'age < 21' is no atom of"),
    ],
)
def test_a_comparison_that_cannot_be_restated_is_refused(keys, message, write):
    hire = read_formula(write("r.rules", HIRE.format(21)), outcome="Hire")
    with pytest.raises(InputError, match=message):
        Problem("separator", hire, **keys)


def test_equal_distances_that_are_rounded_are_not_tried_one_by_one(write):
    lines = [f"var x{index}: number 0..100" for index in range(24)]
    lines += [f"x{index} >= 50 | x{index + 1} >= 50" for index in range(0, 24, 2)]
    rules = read_rules(write("r.rules", "\n".join(lines)))
    answer = rules.check({f"x{index}": 1 / 3 for index in range(24)})
    assert (answer.status, len(answer.changes)) == ("optimal", 12)
