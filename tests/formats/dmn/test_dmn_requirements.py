"""A DMN decision sees what it requires, and a question reads only the decisions that it needs."""

from itertools import permutations

import pytest

from contrastive import InputError, Limits, read_formula, read_rules
from dmn_files import CAMUNDA, column, decision, input_data, literal, model, output, structure

AGE, LEVEL = [column("age", "number")], [column("level", "string")]
CAR = decision("car", AGE, [("< 25", '"high"'), ("-", '"low"')], outputs=[output("level")])
LIFE = decision("life", AGE, [("< 60", '"low"'), ("-", '"high"')], outputs=[output("level")])
OFFERS = [('"low"', '"accept"'), ('"high"', '"decline"')]
UNREADABLE = {
    "hit policy": decision("other", AGE, [("-", "1")], policy="LAST"),
    "is not FEEL": literal("other", "age * * price"),
    "division by zero": decision("other", [column("age / 0")], [("1", "1")]),
    "does not exist": decision("other", [column("day")], [('> date("2021-02-29")', "1")]),
    "not in this file": decision("other", AGE, [("-", "1")], ["imported"]),
    "need each other": decision("other", AGE, [("-", "1")], ["other"]),
}


@pytest.fixture
def rules(write):
    def read(*elements, **keys):
        return read_rules(write("m.dmn", model(*elements, **keys)))

    return read


@pytest.mark.parametrize("namespace", ["shop", CAMUNDA])
def test_a_column_reads_the_required_decision_in_any_order(namespace, rules):
    offer = decision("offer", LEVEL, OFFERS, ["life"])
    for elements in permutations([CAR, LIFE, offer]):
        answer = rules(*elements, namespace=namespace).why({"age": 70}, decision="offer")
        assert (answer.outcome, answer.changes["age"][1] < 60) == ("decline", True)


def test_without_a_requirement_the_case_gives_the_value(rules):
    case = {"age": 30, "level": "high"}
    answer = rules(LIFE, decision("offer", LEVEL, OFFERS)).why(case, "accept", decision="offer")
    assert answer.changes == {"level": ("high", "low")}


def test_an_input_may_have_the_name_of_a_decision(rules):
    level = decision("level", LEVEL, OFFERS)
    assert rules(level).why({"level": "low"}).outcome == "accept"
    both = rules(level, decision("fee", LEVEL, [('"low"', "1"), ("-", "2")]), namespace=CAMUNDA)
    assert both.why({"level": "low"}, decision="fee").outcome == 1
    assert both.diff(both).same


def test_only_camunda_passes_on_the_outputs_of_indirect_feeders(rules):
    middle = decision("middle", LEVEL, [("-", "1")], ["life"])
    elements = LIFE, middle, decision("offer", LEVEL, OFFERS, ["middle"])
    assert rules(*elements, namespace=CAMUNDA).why({"age": 70}).outcome == "decline"
    assert rules(*elements).why({"age": 70, "level": "low"}).outcome == "accept"


def test_of_two_outputs_with_one_name_camunda_takes_the_last_that_has_a_value(rules):
    young = decision("young", AGE, [("< 25", '"high"')], outputs=[output("level")])
    elements = LIFE, young, decision("offer", LEVEL, OFFERS, ["life", "young"])
    camunda = rules(*elements, namespace=CAMUNDA)
    outcomes = [camunda.why({"age": age}).outcome for age in (20, 30, 70)]
    assert outcomes == ["decline", "accept", "decline"]
    with pytest.raises(InputError, match=r"write life\.level or young\.level"):
        rules(*elements).why({"age": 20})


@pytest.mark.parametrize(
    ("test", "outcomes"),
    [
        ("2", "no no"),
        ("1, 2", "yes no"),
        ("not(2)", "yes yes"),
        ("!= 2", "yes yes"),
        ("not(> 5)", "yes no"),
        ("true", "no no"),
        ('"1"', "no no"),
    ],
)
def test_a_feeder_gives_its_values_or_null(test, outcomes, rules):
    points = decision("points", AGE, [("< 25", "1")])
    band = decision("band", [column("points")], [(test, '"yes"'), ("-", '"no"')], ["points"])
    ruleset = rules(points, band)
    assert [ruleset.why({"age": age}).outcome for age in (20, 30)] == outcomes.split()


def test_a_field_that_a_feeder_lacks_is_refused(rules):
    offer = decision("offer", [column("life.levl")], OFFERS, ["life"])
    with pytest.raises(InputError, match=r"no output of 'life'; choose from life\.level"):
        rules(LIFE, offer).why({"age": 20})


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_decision_blocks_only_what_depends_on_it(cause, rules):
    offer = decision("offer", AGE, [("-", "1")], ["other"])
    ruleset = rules(LIFE, UNREADABLE[cause], offer)
    assert ruleset.why({"age": 70}, decision="life").outcome == "high"
    assert ruleset.diff(ruleset, decision="life").same
    for ask in (
        lambda: ruleset.why({"age": 70}, decision="other"),
        lambda: ruleset.why({"age": 70}, decision="offer"),
        lambda: ruleset.check({"age": 70}),
        lambda: ruleset.diff(ruleset),
        lambda: rules(LIFE).diff(ruleset),
    ):
        with pytest.raises(InputError, match=rf"m\.dmn:\d+: .*{cause}"):
            ask()


def test_an_unreadable_decision_is_not_passed_over_for_the_default(rules):
    with pytest.raises(InputError, match="the decisions life, other; name one"):
        rules(LIFE, literal("other", "1")).why({"age": 70})


def test_a_formula_has_only_the_inputs_of_its_decision(write):
    heat = decision("heat", [column("degrees")], [("< 15", "true")])
    path = write("m.dmn", model(LIFE, heat, literal("other", "1")))
    assert list(read_formula(path, outcome="low", decision="life").atoms()) == ["age < 60"]


def test_a_case_may_give_the_inputs_of_other_decisions(rules):
    ruleset = rules(
        structure("tClient", {"vip": "boolean", "born": "date"}),
        input_data("Client", "tClient"),
        input_data("Order"),
        decision("fee", [column("Client.vip")], [("true", "0"), ("-", "5")]),
        literal("other", "price * 2"),
    )
    case = {"Client": {"vip": True, "born": "2001-02-03"}, "Order": {"size": 1}, "price": 3}
    assert ruleset.why(case, decision="fee").changes == {"Client.vip": (True, False)}
    with pytest.raises(InputError, match=r"unknown variable 'Client\.vipp'"):
        ruleset.why({"Client": {"vipp": True}}, decision="fee")


@pytest.mark.parametrize(
    "limits",
    [Limits(frozen=["fee"]), Limits(only=["amount"]), Limits(ranges={"fee.amount": (5, None)})],
)
def test_a_limit_on_a_decision_that_is_not_read_is_refused(limits, rules):
    fee = decision("fee", AGE, [("< 25", "9"), ("-", "1")], outputs=[output("amount")])
    columns = [column("fee"), column("amount"), column("fee.amount")]
    bill = decision("bill", columns, [("9", "9", "9", "true")], ["fee"])
    ruleset = rules(CAR, fee, bill)
    with pytest.raises(InputError, match="a decision that is not read"):
        ruleset.why({"age": 20}, decision="car", limits=limits)


def test_diff_names_the_one_decision_of_several_that_moved(rules):
    old = rules(CAR, LIFE)
    new = rules(CAR.replace("25", "30"), LIFE)
    assert str(old.diff(new)).startswith("car, 25 ≤ age < 30: low → high")


@pytest.mark.parametrize("policy", ["FIRST", "ANY"])
def test_a_row_with_no_test_does_not_deny_another_match(policy, rules):
    ruleset = rules(decision("fee", AGE, [("-", "1"), ("< 25", "1")], policy=policy))
    assert "it matches every case" in str(ruleset.why({"age": 20}))
    assert "no other rule matches" in str(ruleset.why({"age": 30}))


@pytest.mark.parametrize("rule", ["degrees < 20", "degrees"])
def test_a_rule_on_an_input_that_is_not_read_is_refused_as_such(rule, rules):
    heat = decision("heat", [column("degrees")], [("< 15", "true")])
    with pytest.raises(InputError, match="no decision that is asked about reads 'degrees'"):
        rules(CAR, heat).why({"age": 20}, decision="car", limits=Limits(rules=[rule]))


def test_decisions_with_one_name_go_by_their_ids(rules):
    ruleset = rules(CAR.replace('name="car"', 'name="risk"'), LIFE.replace('e="life"', 'e="risk"'))
    assert ruleset.why({"age": 20}, decision="car").outcome == "high"
    with pytest.raises(InputError, match="choose from car, life"):
        ruleset.why({"age": 20}, decision="risk")
