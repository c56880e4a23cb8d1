"""The names, types, lists of values and literals of DMN tables."""

import pytest

from contrastive import InputError, read_rules
from dmn_files import CAMUNDA, column, decision, input_data, item, model, output, structure

YOUTH = decision("youth", [column("age", "number", "[0..25]")], [("< 18", "1"), ("-", "2")])
FARE = decision("fare", [column("age", "number", "[0..120]")], [("< 65", "10"), ("-", "5")])
PLANS = [('"gold"', "10"), ('"trial"', "2"), ("-", "0")]
REBATE = decision("rebate", [column("plan", "string", '"gold","silver"')], PLANS)


@pytest.fixture
def rules(write):
    def read(*elements, **keys):
        return read_rules(write("m.dmn", model(*elements, **keys)))

    return read


def one_test(expression, test, **keys):
    return decision("d", [column(expression, **keys)], [(test, '"yes"'), ("-", '"no"')])


@pytest.mark.parametrize("tables", [(YOUTH, FARE), (FARE, YOUTH)])
def test_input_values_bind_their_own_table(tables, rules):
    ruleset = rules(*tables)
    assert ruleset.why({"age": 20}, decision="fare").changes == {"age": (20, 65)}
    with pytest.raises(InputError, match="outside its bounds"):
        ruleset.why({"age": 30}, decision="youth")


def test_diff_looks_past_the_input_values_of_another_table(rules):
    moved = rules(YOUTH, FARE).diff(rules(YOUTH, FARE.replace("65", "67"))).moved
    assert [(move.decision, move.old, move.new) for move in moved] == [("fare", 5, 10)]
    assert not rules(YOUTH, FARE).diff(rules(YOUTH.replace("25", "26"), FARE)).same


def test_a_whole_number_in_one_table_is_any_number_in_another(rules):
    whole = decision("whole", [column("age", "integer")], [("< 18", "1"), ("-", "2")])
    old, new = (rules(whole, one_test("age", test)) for test in ("< 18", "<= 17"))
    assert old.why({"age": 17.5}, decision="d").outcome == "yes"
    assert not old.diff(new).same


def test_a_table_has_no_outcome_when_its_feeder_leaves_its_input_values(rules):
    pay = decision("pay", [column("fare", values="10")], [("-", '"cash"')], ["fare"])
    answer = rules(FARE, pay).why({"age": 70})
    assert (answer.outcome, answer.new_outcome) == (None, "cash")


def test_allowed_values_bind_through_every_type_and_column(rules):
    ruleset = rules(
        item("tScore", "number", "[300..850]"),
        item("tOwnScore", "tScore", "[0..999]"),
        input_data("score", "tOwnScore"),
        one_test("score", ">= 900", values="< 900, >= 900"),
    )
    assert ruleset.why({"score": 700}, "yes").status == "unsolvable"


def test_a_rule_outside_the_input_values_never_matches(rules):
    assert rules(REBATE).why({"plan": "gold"}, 2).status == "unsolvable"
    with pytest.raises(InputError, match="unknown value of plan"):
        rules(REBATE).why({"plan": "trial"})


def test_camundas_predefined_values_do_not_bind(rules):
    ruleset = rules(REBATE, namespace=CAMUNDA)
    assert ruleset.why({"plan": "gold"}, 2).changes == {"plan": ("gold", "trial")}
    assert ruleset.why({"plan": "gold"}, 0).changes == {"plan": ("gold", "silver")}
    assert ruleset.why({"plan": "other"}).outcome == 0
    assert not ruleset.diff(rules(REBATE.replace(">2<", ">99<"), namespace=CAMUNDA)).same
    listed = decision("d", [], [('"b"',)], outputs=[output(values='"a"')])
    assert rules(listed, namespace=CAMUNDA).why({}).outcome == "b"


@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        ('"Yes", "yes"', "yes", "YES"),
        ('"a b"', "a b", "a  b"),
        ('"a "', "a ", "a"),
        ('""', "", " "),
        ('not("")', "x", ""),
        ('"1"', "1", "01"),
        ('"5%"', "5%", "5"),
        ('"a, b" // "c"', "a, b", "c"),
        ('"http://a" /* "b" */', "http://a", "b"),
        (r'"it\'s \"\u00e9\" \ud83d\ude00\U01F600 \d"', 'it\'s "é" 😀😀 \\d', "x"),
        ("]1 .. 5[", 4.5, 5),
        ("not(< 0, [2..3])", 1, 2),
        ("? >= -.5", -0.5, -0.6),
    ],
)
def test_simple_tests_compare_exactly(test, passing, failing, rules):
    ruleset = rules(one_test("x", test))
    assert [ruleset.why({"x": value}).outcome for value in (passing, failing)] == ["yes", "no"]


def test_outcomes_may_differ_only_in_case(rules):
    table = decision("d", [column("x")], [("1", '"AAA"'), ("2", '"Aaa"')])
    assert rules(table).why({"x": 1}, "Aaa").changes == {"x": (1, 2)}


@pytest.mark.parametrize("name", ["Debt-to-income", "Years in job", "a/b", "Is it?", "No. of cars"])
def test_a_declared_name_may_hold_signs_and_keywords(name, rules):
    types = structure("tLoan", {name: "number"}), structure("tClient", {"Loan": "tLoan"})
    nested = rules(*types, input_data("Client", "tClient"), one_test(f"Client.Loan.{name}", "> 3"))
    assert nested.why({"Client": {"Loan": {name: 5}}}).outcome == "yes"
    assert rules(input_data(name), one_test(name, "> 3")).why({name: 5}).outcome == "yes"
    assert rules(one_test(f"`{name}`", "> 3")).why({name: 5}).outcome == "yes"


def test_camundas_input_variable_names_a_column_without_an_expression(rules):
    variable = 'camunda:inputVariable="channel"'
    unnamed, named = (one_test(text, '"post"', attributes=variable) for text in ("", "way"))
    assert rules(unnamed).why({"channel": "post"}).outcome == "yes"
    assert rules(named).why({"way": "post"}).outcome == "yes"


def test_a_blank_column_is_no_input(rules):
    table = decision("d", [column(""), column("x")], [("", "1", '"yes"')])
    assert rules(table).why({"x": 1}).outcome == "yes"


def test_priority_follows_the_type_of_the_decision_or_ranges(rules):
    rows = [("-", '"low"'), ("> 100", '"high"')]
    risk = decision("risk", [column("debt")], rows, policy="PRIORITY", type_ref="tRisk")
    assert (
        rules(item("tRisk", "string", '"high", "low"'), risk).why({"debt": 200}).outcome == "high"
    )
    ranges = [output(values="> 5, <= 5")]
    fee = decision("fee", [], [("1",), ("9",)], policy="PRIORITY", outputs=ranges)
    assert rules(fee).why({}).outcome == 9


TAGS = '<itemDefinition name="tTags" isCollection="true"><typeRef>string</typeRef></itemDefinition>'


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        ([one_test("", "1")], "2: the column names no input"),
        ([one_test("x", '"a')], "3: .* a quote that is not closed"),
        ([one_test("x", '1, "1"')], "3: 'x' is a number, but .* with a string"),
        ([input_data("x", "boolean"), one_test("x", '"true"')], "4: 'x' is a boolean"),
        ([TAGS, input_data("x", "tTags"), one_test("x", '"a"')], "5: 'x' is a list"),
        ([one_test("x", '"(other)"')], "3: the string .* is reserved"),
        ([decision("d", [], [("2",)], outputs=[output(values="1")])], "3: the outcome 2 is not"),
        ([decision("d", [], [("1",), ("true",)])], "3 and true at"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_line(elements, message, rules):
    with pytest.raises(InputError, match=f"m.dmn:{message}"):
        rules(*elements)
