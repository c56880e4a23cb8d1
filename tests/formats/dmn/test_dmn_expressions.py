"""FEEL in a DMN file's columns, cells, outputs and boxed expressions."""

import random
import subprocess
import sys
from itertools import product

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
    invocation,
    item,
    knowledge_model,
    literal,
    model,
    output,
    structure,
    table,
)

NUMBERS = [input_data(name, "number") for name in ("a", "b")]
FEE = knowledge_model(
    "Fee for age",
    ["Age in years"],
    table([column("Age in years", values=">= 0")], [("< 18", "5"), (">= 18", "10")]),
)


@pytest.fixture
def rules(write):
    def read(*elements, **keys):
        return read_rules(write("m.dmn", model(*elements, **keys)))

    return read


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2 = 0.3", True),
        ("1 / 3 * 3 = 1", True),
        ("a - b - 1", 4),
        ("-2 ** 2", 4),
        ("2 ** 3 ** 2", 64),
        ("2 ** -1 + .5", 1),
        ("a + b * 2 /* twice */", 11),
        ("if a > b then a else b + 1", 7),
        ("if null then 1 else 2", 2),
        ("a between 1 and 7 and b between 3 and 4", False),
        ("a > 1 or b > 5 and false", True),
        ("a in [1..7[", False),
        ("a in ]1..7] and b in (1..3)", True),
        ("a in (1, < b, 7)", True),
        ("a in [1, b]", False),
        ("a in > b", True),
        ("a in []", False),
        ("not(a = b)", True),
        ("max(a, b, 3) + min([a, b]) + abs(b - a) + sum([a, b, 1])", 24),
        ("{x: a + 1, y z: x * 2}.y z", 16),
        ("(if a > b then {x: 1} else null).x", 1),
        ("null = null and (null + 1) = null", True),
        ("a / (b - 2) = null", True),
        ("decimal(a / 3, 2)", 2.33),
        ('upper case("a" + "b")', "AB"),
        ('date("2024-02-28") + duration("P2D") = @"2024-03-01"', True),
        ('(date("2024-03-01") - date("2024-02-01")).days', 29),
        ("Fee for age(a) + Fee for age(Age in years: a * 3)", 15),
        ("if a < 0 then Fee for age(-a) else 0", 0),
    ],
)
def test_an_expression_has_the_value_that_feel_gives_it(expression, value, rules):
    ruleset = rules(*NUMBERS, FEE, literal("d", expression))
    assert ruleset.why({"a": 7, "b": 2}).outcome == value


@pytest.mark.parametrize(
    ("test", "passing"),
    [
        ("b", [2]),
        ("< b, > b + 1", [0, 1, 4]),
        ("[b..b * 2)", [2, 3]),
        ("]b - 2..b[", [1]),
        ("not(b, 0)", [1, 3, 4]),
        ("not(? > b)", [0, 1, 2]),
        ("? > 0 and ? < b", [1]),
        ("? * 2 > b + 3, 0", [0, 3, 4]),
        ("[1, b]", [1, 2]),
        ("abs(? - b) = 1", [1, 3]),
    ],
)
def test_a_cell_may_test_with_expressions(test, passing, rules):
    ruleset = rules(*NUMBERS, decision("d", [column("a")], [(test, "true"), ("-", "false")]))
    assert [a for a in range(5) if ruleset.why({"a": a, "b": 2}).outcome] == passing


def test_a_change_names_the_inputs_of_a_column_s_sum(rules):
    client = structure("tClient", {"Debt-to-date": "integer", "Pay in cash": "integer"})
    head = column("Client.Debt-to-date - 3*Client.Pay in cash")
    loan = decision("loan", [head], [("<= 0", '"yes"'), ("-", '"no"')])
    case = {"Client": {"Debt-to-date": 31, "Pay in cash": 10}}
    answer = rules(client, input_data("Client", "tClient"), loan).why(case)
    assert answer.changes in ({"Client.Debt-to-date": (31, 30)}, {"Client.Pay in cash": (10, 11)})


def test_types_and_strings_are_inferred_from_expressions(rules):
    price = literal("price", 'if member and region in ("EU", "US") then amount - 1 else amount')
    ruleset = rules(price, literal("cheap", "price < 10", ["price"]), namespace=CAMUNDA)
    answer = ruleset.why({"member": True, "region": "CH", "amount": 10})
    assert answer.outcome is False
    assert ruleset.why({"member": True, "region": "US", "amount": 10}).outcome is True


def test_an_output_entry_may_have_branches(rules):
    fee = decision("fee", [column("a")], [("> 0", "max(a, b)")], outputs=[output(default="abs(b)")])
    ruleset = rules(*NUMBERS, fee)
    cases = [(1, 5), (6, 5), (0, -3), (0, 4)]
    assert [ruleset.why({"a": a, "b": b}).outcome for a, b in cases] == [5, 6, 3, 4]


def test_a_context_without_a_result_has_an_output_for_each_entry(rules):
    inner = context({"fee": invocation("Fee for age", {"Age in years": "a"})})
    offer = boxed("offer", context({"costs": inner, "total": feel("costs.fee + b")}))
    ruleset = rules(*NUMBERS, FEE, offer, literal("dear", "offer.costs.fee > 5", ["offer"]))
    case = {"a": 20, "b": 1}
    assert ruleset.why(case, decision="offer").outcome == {"costs.fee": 10, "total": 11}
    assert list(ruleset.why(case).changes) == ["a"]
    assert ruleset.why(case, decision="offer.costs.fee").outcome == 10


def test_a_table_in_a_branch_that_is_not_taken_cannot_fail(rules):
    clash = table([column("x")], [("> 0", "1"), ("> 5", "2")], policy="UNIQUE")
    elements = knowledge_model("f", ["x"], clash), literal("d", "if b > 0 then f(a) else 0")
    ruleset = rules(*NUMBERS, *elements)
    assert ruleset.why({"a": 9, "b": 0}).outcome == 0
    assert ruleset.why({"a": 9, "b": 1}).outcome is None


def test_a_table_has_no_gap_where_it_is_not_called(rules):
    positive = knowledge_model("f", ["x"], table([column("x")], [("> 0", "1")], policy="UNIQUE"))
    assert not rules(*NUMBERS, positive, literal("d", "if a > 0 then f(a) else 0")).lint().findings


@pytest.mark.parametrize(
    ("expression", "value"),
    [("count(risks)", 2), ("sum(risks)", 30), ("20 in risks", True), ("max(risks) > 25", False)],
)
def test_a_collected_list_feeds_functions_of_lists(expression, value, rules):
    rows = [("> 0", "10"), ("> 1", "20"), ("> 2", "30")]
    risks = decision("risks", [column("a")], rows, policy="COLLECT")
    assert rules(risks, literal("d", expression, ["risks"])).why({"a": 2}).outcome == value


def test_output_order_sorts_by_the_listed_values(rules):
    rows = [("> 0", '"low"'), ("> 1", '"high"')]
    levels = [output(values='"high", "low"')]
    ruleset = rules(decision("d", [column("a")], rows, policy="OUTPUT ORDER", outputs=levels))
    assert ruleset.why({"a": 2}).outcome == ["high", "low"]


def test_an_input_may_be_null_where_a_table_tests_for_that(rules):
    rows = [("not(< 5)", '"large"'), ("null", '"unknown"'), ("-", '"small"')]
    ruleset = rules(decision("d", [column("a", values="[0..9]")], rows))
    assert [ruleset.why({"a": a}).outcome for a in (None, 1, 5)] == ["unknown", "small", "large"]


def test_dates_are_ordered_days(rules):
    rows = [('< date("2024-03-01")', '"early"'), ("-", '"late"')]
    answer = rules(decision("d", [column("start")], rows)).why({"start": "2024-03-05"})
    assert str(answer.changes["start"][1]) == "2024-02-29"


def test_a_decision_may_hand_on_any_string(rules):
    greeting = literal("d", 'if name = "Ann" then "friend" else name')
    ruleset = rules(input_data("name", "string"), greeting)
    assert [ruleset.why({"name": name}).outcome for name in ("Ann", "Bo")] == ["friend", "Bo"]


@pytest.mark.parametrize(
    "logic",
    [
        feel("__import__('os').getpid() > 0", 'expressionLanguage="python"'),
        feel("some x in items satisfies x > 1"),
        feel("count(items[price > 1]) > 2"),
        feel('today() > date("2020-01-01")'),
    ],
)
def test_what_we_cannot_compute_is_an_input_under_its_label(logic, rules):
    offer = decision("offer", [column("risky")], [("true", '"no"'), ("-", '"yes"')], ["risky"])
    ruleset = rules(boxed("risky", logic), offer)
    assert [ruleset.why({"risky": risky}).outcome for risky in (True, False)] == ["no", "yes"]


def test_a_case_must_give_a_free_input(rules):
    cell = decision("d", [column("code")], [('matches(?, "^A")', "1"), ("-", "0")])
    with pytest.raises(InputError, match=r"no value for .*matches.* cannot be computed"):
        rules(cell).why({"code": "A1"})


def test_a_free_decision_needs_nothing_that_it_requires(rules):
    doubled = literal("doubled", "for x in items return 2 * x")
    many = literal("many", "count(doubled) > 2", ["doubled"])
    ruleset = rules(doubled, many, literal("d", "if many then 1 else 0", ["many"]))
    assert ruleset.why({"many": True, "items": [1, 2]}).outcome == 1


def test_a_scripted_column_or_cell_is_an_input_too(rules):
    same = column("a.region == b.region", "boolean", attributes='label="Same region"')
    score = decision("score", [same], [("true", "1"), ("-", "0")])
    assert rules(score, namespace=CAMUNDA).why({"Same region": True}).outcome == 1
    cell = decision("d", [column("code")], [('matches(?, "^A")', "1"), ("-", "0")])
    assert rules(cell).why({'matches(code, "^A")': False}).outcome == 0


def doubling(count):
    """Knowledge models of which each calls the next twice."""
    models = [
        knowledge_model(f"f{number}", ["x"], feel(f"f{number + 1}(x) + f{number + 1}(x)"))
        for number in range(count)
    ]
    return [*models, knowledge_model(f"f{count}", ["x"], feel("x"))]


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        ([literal("d", "1 +")], "2: '1 \\+' is not FEEL: it ends too soon"),
        ([literal("d", "a / (2 - 2)")], "2: .*division by zero"),
        ([literal("d", 'date("2023-02-29")')], "2: the date 2023-02-29 does not exist"),
        ([*NUMBERS, literal("d", 'a + "x"')], "4: '\\+' does not fit"),
        ([literal("d", "-" * 200 + "1")], "2: .* the limit of 150 levels"),
        ([literal("d", "1e999999999")], "2: a number is past the limit"),
        ([literal("d", "{a: 1}.b")], "2: there is no field 'b'"),
        ([decision("d", [column("x")], [("Gold", "1")])], "3: .* a text goes in quotes"),
        ([decision("d", [column("x")], [("1", "Not OK")])], "3: .* a text goes in quotes"),
        ([decision("d", [column("x")], [("? + 1", "1")])], "3: .* neither true nor false"),
        ([literal("d", "Fee for age(1, 2)"), FEE], "2: 'Fee for age' takes the arguments"),
        ([literal("d", "Fee for age(age: 1)"), FEE], "2: .*parameter of Fee for age"),
        ([literal("d", "f(1)"), knowledge_model("f", ["x"], feel("y"))], "3: 'y' is no parameter"),
        (
            [
                literal("d", "f(1)"),
                knowledge_model("f", ["x"], feel("g(x)")),
                knowledge_model("g", ["x"], feel("f(x)")),
            ],
            "4: the knowledge models call each other: f -> g -> f",
        ),
        ([literal("d", "f0(1)"), *doubling(30)], r"\d+: .* the limit of 2,000 calls"),
    ],
)
def test_bad_input_gets_its_cause_and_place(elements, message, rules):
    with pytest.raises(InputError, match=f"m.dmn:{message}"):
        rules(*elements)


def test_a_plain_table_is_read_without_the_parser(write):
    path = write("m.dmn", model(decision("d", [column("Years of age")], [("[1..2]", '"a"')])))
    program = (
        "import sys, contrastive as c; c.read_rules(sys.argv[1]); print('lark' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, str(path)], text=True)
    assert printed.strip() == "False"


def test_a_cell_of_camunda_may_name_its_input_variable(rules):
    columns = [column("a"), column("b", attributes='camunda:inputVariable="cell"')]
    both = decision("d", columns, [("cellInput > 1", "cell * 2 > a", "1"), ("-", "-", "0")])
    ruleset = rules(both, namespace=CAMUNDA)
    assert [ruleset.why({"a": 3, "b": b}).outcome for b in (1, 2)] == [0, 1]


def random_sum(chance, names, depth=2):
    """An expression that means the same in FEEL and in Python."""
    if depth == 0:
        return chance.choice([*names, str(chance.randint(0, 3))])
    left, right = (random_sum(chance, names, depth - 1) for _ in range(2))
    forms = ["({} + {})", "({} - {})", "(2 * {} - {})", "max({}, {})", "abs({} - {})"]
    return chance.choice(forms).format(left, right)


@pytest.mark.parametrize("seed", range(6))
def test_outcomes_and_least_changes_agree_with_exhaustive_search(seed, rules):
    chance = random.Random(seed)
    body = random_sum(chance, "xy")
    head, bound = random_sum(chance, "abc", 1), random_sum(chance, "abc", 1)
    ruleset = rules(
        item("tSmall", "integer", "[0..3]"),
        *(input_data(name, "tSmall") for name in "abc"),
        knowledge_model("f", ["x", "y"], feel(body)),
        literal("score", f"f(a + c, {head}) + b"),
        decision("d", [column("score")], [(f"> {bound}", "true"), ("-", "false")], ["score"]),
    )

    def outcome(case):
        arguments = {"x": case["a"] + case["c"], "y": eval(head, dict(case))}
        return eval(body, arguments) + case["b"] > eval(bound, dict(case))

    cases = [dict(zip("abc", values, strict=True)) for values in product(range(4), repeat=3)]
    for case in chance.sample(cases, 3):
        answer = ruleset.why(case)
        others = [other for other in cases if outcome(other) != outcome(case)]
        distances = [sum(other[name] != case[name] for name in case) for other in others]
        assert answer.outcome == outcome(case)
        assert len(answer.changes or ()) == min(distances, default=0)
