"""Codes such as 1, "1", 01 and 1.10 keep their spelling, in rules, tables and cases."""

import pickle

import pytest

from contrastive import InputError, read_rules
from contrastive.variables import OTHER, Variable, declared, index_of


def decide(kind, *rows):
    return "\n  ".join([f"var x: {kind}\ndecide d:", *rows])


@pytest.mark.parametrize(
    ("name", "text", "outcomes"),
    [
        ("r.rules", decide("01 | 1", "x = 01 => A", "x = 1 => B"), {"01": "A", "1": "B", 1: "B"}),
        ("r.rules", decide("1.1 | 1.10", "x = 1.10 => A", "true => B"), {"1.10": "A", "1.1": "B"}),
        (
            "r.rules",
            decide("1.10 | 1.20", "x = 1.10 => A", "x > 1.1 => B"),
            {"1.10": "A", 1.2: "B"},
        ),
        ("r.rules", decide("1 | X", "x = 1 => 007", "x = X => 7"), {1: "007", "X": 7}),
        ("r.rules", decide("true | false", "x = true => A", "true => B"), {True: "A"}),
        ("t.csv", "x,d\n01234,A\n1234,007\n-,C", {"1234": "007", "01234": "A", 1234: "007"}),
        ("t.csv", "x,d\n1.0,A\n1,B\nX,C", {"1.0": "A", "1": "B", 1: "B"}),
        ("t.csv", 'x,d\n"""1.1""",A\n"""1.10""",B', {"1.1": "A", "1.10": "B"}),
        ("t.csv", "x: 01 | 02 | 10,d\n01,A\n10,B", {"01": "A", 10: "B"}),
        ("t.csv", "x: integer,d\n01,A\n-,B", {1: "A"}),
        ("r.rules", decide("flag", "x => 2.5", "~x => 2.50"), {True: 2.5, False: 2.5}),
        ("t.csv", "x,d\n1,A\n1.0,B\n2.5,C", {1: "A", "2.50": "C"}),
    ],
)
def test_each_code_finds_its_own_rule(name, text, outcomes, write):
    rules = read_rules(write(name, text))
    assert {value: rules.why({"x": value}).outcome for value in outcomes} == outcomes


@pytest.mark.parametrize(
    ("name", "text", "value", "message"),
    [
        ("r.rules", decide("01 | 02", "x = 1 => A"), "01", "unknown category of x: '1'"),
        ("r.rules", decide("01 | 02", "x = 01 => A"), 1, "unknown value of x: '1'"),
        ("r.rules", decide("1.1 | 1.2", "x = 1.1 => A"), "1.10", "unknown value of x: '1.10'"),
        ("r.rules", decide("1.1 | 1.10", "x = 1.1 => A"), 1.10, "could be '1.1' or '1.10'"),
        ("r.rules", decide('1 | "1"', "x = 1 => A"), 1, "listed twice"),
        ("r.rules", decide("flag", "x => 1", '~x => "1"'), 1, "quote both or neither"),
        ("r.rules", decide("flag", "x => 1", "~x => true"), 1, "would be the same value"),
        ("r.rules", decide("flag", "x => A", "Otherwise => B"), 1, "write 'otherwise'"),
        ("r.rules", decide("number", "x in [1, 5] => A"), 1, "a range or two values"),
        ("t.csv", "x,d\n1.1,A\n1.10,B", 1, "1.1 and 1.10 would be the same value"),
        ("t.csv", "x,d\nA,1\nB,TRUE", "A", "1 and true would be the same value"),
        ("t.csv", "x,d\n01,A\n-,B", 1, "01"),
        ("t.csv", "x,d\nYes,A\n-,B", True, "Yes"),
    ],
)
def test_what_could_be_another_code_is_refused(name, text, value, message, write):
    with pytest.raises(InputError, match=message):
        read_rules(write(name, text)).why({"x": value})


def test_a_number_keeps_its_spelling_on_the_way_to_a_worker():
    variable = pickle.loads(pickle.dumps(declared("x", "1.10 | 1.20")))
    assert str(variable.read("1.10")) == "1.10"


def test_a_float32_category_is_found_by_its_short_spelling():
    known = [0.5, 0.10000000149011612]
    assert index_of("0.1", known, "category") == 1
    with pytest.raises(InputError):
        index_of("0.50000001", known, "category")


def test_an_exact_text_is_taken_as_it_is():
    variable = Variable("x", ("yes", "1", OTHER), is_exact=True)
    assert [variable.read(given) for given in ("YES", "", 1)] == ["YES", "", "1"]


def test_long_lines_are_read_or_refused(write):
    """Each of these would take minutes if a pattern backtracked."""
    for outcome in ("very long text " * 20_000 + "= x = y", " " * 300_000 + "a = b = c"):
        with pytest.raises(InputError, match="expected an outcome"):
            read_rules(write("r.rules", f"decide d:\n  a => {outcome}"))
    assert read_rules(write("r.rules", "a" + " " * 300_000 + "& b")).book.names == ["a", "b"]
    with pytest.raises(InputError, match="expected a kind"):
        read_rules(write("r.rules", f"var x: number {'.' * 100_000} a\ntrue"))
    with pytest.raises(InputError, match="no plain value"):
        read_rules(write("t.csv", f"x,d\n[{'.' * 100_000},A"))
    digits = "1" * 100_000 + "x"
    rules = read_rules(write("t.csv", f"x,d\n{digits},A"))
    assert rules.book.variable("x").categories == (digits, OTHER)
