"""FEEL that is easy to misread: what a name means where, and which free inputs are the same."""

import pytest

from contrastive import InputError, read_rules
from dmn_files import (
    CAMUNDA,
    boxed,
    column,
    context,
    decision,
    feel,
    input_data,
    knowledge_model,
    literal,
    model,
    output,
    table,
)

CASE = {"a": 6, "b": 2}
NUMBERS = [input_data(name, "number") for name in CASE]
SAME = knowledge_model("Same", ["x"], feel("x"))
COLLECTING = table([column("a")], [("> 1", '"p"'), ("> 2", '"q"')], policy="COLLECT")


@pytest.fixture
def outcome(write):
    def of(case, *elements, decision="D", **keys):
        rules = read_rules(write("m.dmn", model(*elements, **keys)))
        return rules.why(case, decision=decision).outcome

    return of


def test_calls_with_other_arguments_are_other_free_inputs(outcome):
    logarithm = knowledge_model("Log", ["x"], feel("log(x)"))
    case = {"D.Log": 5, "D.Log (2)": 1}
    assert outcome(case, *NUMBERS, logarithm, literal("D", "Log(a) - Log(b) + Log(a)")) == 9


def test_one_text_on_other_decisions_is_another_free_input(outcome):
    elements = []
    for name, source in (("A", "a"), ("B", "b")):
        elements += [
            decision(name, [column(source)], [("-", "1")], outputs=[output("level")]),
            decision(f"Of{name}", [column("log(level)")], [("> 0", "1"), ("-", "0")], [name]),
        ]
    case = {**CASE, "log(level)": 1, "log(level) (2)": -1}
    assert outcome(case, *NUMBERS, *elements, literal("D", "OfA - OfB", ["OfA", "OfB"])) == 1


def test_a_label_does_not_take_the_name_of_an_undeclared_input(outcome):
    columns = [column("log(age)", attributes='label="age"'), column("10")]
    rules = decision("D", columns, [("< 5", "< age", "1"), ("-", "-", "0")])
    assert outcome({"age": 20, "age (2)": 3}, rules, namespace=CAMUNDA) == 1


def test_a_decision_or_an_entry_may_be_named_after_its_formula(outcome):
    quotient = literal("a/b", "a/b")
    assert outcome(CASE, *NUMBERS, quotient, decision="a/b") == 3
    entries = context({"a-b": feel("a-b + 10")}, feel("a-b"))
    assert outcome(CASE, *NUMBERS, boxed("D", entries)) == 14


def test_a_name_in_sight_hides_the_formula_that_it_spells(outcome):
    assert outcome(CASE, *NUMBERS, literal("a/b", "7"), literal("D", "a/b + 1", ["a/b"])) == 8
    entries = context({"inner": context({"a/b": feel("7")})}, feel("inner.a/b"))
    assert outcome(CASE, *NUMBERS, boxed("D", entries)) == 7


def test_the_placeholder_after_in_is_the_value_before_it(outcome):
    assert outcome(CASE, *NUMBERS, literal("D", "a in (? > 5, 0)")) is True
    rules = decision("D", [column("a")], [("(? - 5) in (? < 2)", "1"), ("-", "0")])
    assert outcome(CASE, *NUMBERS, rules) == 1


@pytest.mark.parametrize("expression", ["a not in (1, 2)", "not a > b"])
def test_not_is_no_word_of_an_undeclared_name(outcome, expression):
    with pytest.raises(InputError, match=r"m.dmn:4: .* a negation is written not\(...\)"):
        outcome(CASE, *NUMBERS, literal("D", expression))


def test_a_declared_name_may_hold_not(outcome):
    owed = input_data("Sum not paid", "number")
    assert outcome({"Sum not paid": 1}, owed, literal("D", "Sum not paid + 1")) == 2


def test_in_does_not_take_an_untyped_list_for_a_single_value(outcome):
    columns = [column('"new" in tags', "boolean"), column('"vip" in tags', "boolean")]
    rules = decision("D", columns, [("true", "true", "1"), ("-", "-", "0")])
    case = {'"new" in tags': True, '"vip" in tags': True}
    assert outcome(case, rules, namespace=CAMUNDA) == 1


@pytest.mark.parametrize(
    "allowed",
    [literal("L", "for x in 1..9 return x"), decision("L", [], [("[6, 2]",)])],
    ids=["free", "output entry"],
)
def test_a_cell_does_not_take_a_list_for_a_single_value(outcome, allowed):
    rules = decision("D", [column("a"), column("b")], [("L", "L", "1"), ("-", "-", "0")], ["L"])
    assert outcome({"a = L": True, "b = L": True}, *NUMBERS, allowed, rules) == 1


def test_a_decision_may_hand_on_the_list_within_another(outcome):
    owner = boxed("C", context({"items": COLLECTING, "one": feel("1")}))
    assert outcome(CASE, *NUMBERS, owner, literal("D", "C.items", ["C"])) == ["p", "q"]


def test_a_structure_is_not_counted_as_its_first_field(outcome):
    owner = boxed("C", context({"items": COLLECTING, "one": feel("1")}))
    with pytest.raises(InputError, match=r"count\(C\), which cannot be computed"):
        outcome(CASE, *NUMBERS, owner, literal("D", "count(C)", ["C"]))


def test_a_call_without_its_arguments_is_refused(outcome):
    with pytest.raises(InputError, match=r"'Same' takes the arguments \(x\)"):
        outcome({}, SAME, literal("D", "Same()"))


def test_an_if_guards_a_division_in_an_argument(outcome):
    guarded = literal("D", "if a * b = 0 then 0 else Same(24 / (a * b))")
    assert outcome({"a": 0, "b": 0}, *NUMBERS, SAME, guarded) == 0
    assert outcome(CASE, *NUMBERS, SAME, guarded) == 2


def test_a_count_is_refused_only_where_drools_would_count_fewer(outcome):
    def counting(*entries):
        rules = decision(
            "D", [column("a")], [("> 1", entry) for entry in entries], policy="COLLECT"
        )
        return rules.replace("hitPolicy", 'aggregation="COUNT" hitPolicy')

    drools = "https://kiegroup.org/dmn/shop"
    assert outcome({"a": 6}, counting("1", "1"), namespace=CAMUNDA) == 2
    assert outcome({"a": 6}, counting("1", "2"), namespace=drools) == 2
    for second in ("1.0", "a - 5"):
        with pytest.raises(InputError, match="Drools counts the distinct outcomes of 'D'"):
            outcome({"a": 6}, counting("1", second), namespace=drools)


VERSIONS = {
    "argument": lambda number: [
        knowledge_model("Log", ["x"], feel("log(x)")),
        literal("D", f"Log(a + {number}) > 1"),
    ],
    "entry": lambda number: [
        boxed("D", context({"x": feel(f"a + {number}"), "y": feel("log(x)")}, feel("y > 1")))
    ],
    "function": lambda number: [
        knowledge_model("Inner", ["x"], feel(f"x + {number}")),
        knowledge_model("Outer", ["x"], feel("Inner(x)")),
        literal("D", "log(Outer(a))"),
    ],
    "decision": lambda number: [literal("Up", f"a + {number}"), literal("D", "log(Up)", ["Up"])],
    "relation": lambda number: [boxed("D", f"<relation><row>{feel(number)}</row></relation>")],
}


@pytest.mark.parametrize("elements", VERSIONS.values(), ids=VERSIONS)
def test_diff_refuses_a_change_in_what_feeds_a_free_input(write, elements):
    old, new = (read_rules(write(f"{n}.dmn", model(*NUMBERS, *elements(n)))) for n in "12")
    assert "mean the same" in str(old.diff(old, decision="D"))
    with pytest.raises(InputError, match="the logic that feeds it has changed"):
        old.diff(new, decision="D")


def test_diff_compares_the_rules_beside_a_free_column(write):
    old, new = (
        read_rules(write(f"{n}.dmn", model(decision("D", [column("log(a)")], [("> 0", n)]))))
        for n in "12"
    )
    assert "mean the same" not in str(old.diff(new))
