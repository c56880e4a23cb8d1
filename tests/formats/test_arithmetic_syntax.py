"""Arithmetic in rule files and decision tables: what it means, and what is refused."""

import random
import subprocess
import sys
from datetime import date
from fractions import Fraction
from itertools import product

import pytest

from contrastive import InputError, read_rules
from contrastive.expressions import ExpressionSyntax
from contrastive.rulesets.cases import true_atoms

NUMBERS = "var a: integer -3..3\nvar b: integer -3..3\nvar region: EU | US\n"


@pytest.fixture
def rules(tmp_path):
    def read(text, name="r.rules"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_rules(tmp_path / name)

    return read


def outcome(rule_set, case):
    return rule_set.why(case).outcome


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a < b", lambda a, b: a < b),
        ("a-b >= 1", lambda a, b: a - b >= 1),
        ("2 * a <= b + 1", lambda a, b: 2 * a <= b + 1),
        ("a = -b", lambda a, b: a == -b),
        ("-a + b > 1", lambda a, b: b - a > 1),
        ("-a > 1", lambda a, b: not a > 1),
        ("-(a < b)", lambda a, b: not a < b),
        ("-(a + b) < 1", lambda a, b: -(a + b) < 1),
        ("((a + b) / 2 > 0 | (a > 2)) & b != 1", lambda a, b: (a + b > 0 or a > 2) and b != 1),
        ("-1 <= a - b < 2", lambda a, b: -1 <= a - b < 2),
        ("0 < a < b", lambda a, b: 0 < a < b),
        ("a>b->a*2>3", lambda a, b: a <= b or a * 2 > 3),
        ("a + b in (1, 3)", lambda a, b: a + b in (1, 3)),
        ("a in (-b, 1)", lambda a, b: a in (-b, 1)),
        ("a not in (b, 3)", lambda a, b: a not in (b, 3)),
        ("abs(a - b) <= min(a, 2, b + 1)", lambda a, b: abs(a - b) <= min(a, 2, b + 1)),
        ("a / b > 0.5", lambda a, b: b != 0 and a / b > 0.5),
        ("a < if b > 0 then 1 else b & a < 0", lambda a, b: a < (1 if b > 0 else b) and a < 0),
        ("if(region = US | a > 1, a, b) = 2", lambda a, b: (a if a > 1 else b) == 2),
        ("a > -2 ** 2 + 2 ** 2", lambda a, b: a > 0),
        ("0.1 * a + 0.2 = 0.3", lambda a, b: a == 1),
        ("atleast(2, a < b, a + b > 0, b = 1)", lambda a, b: (a < b) + (a + b > 0) + (b == 1) > 1),
    ],
)
def test_a_rule_holds_just_where_its_arithmetic_does(rules, text, holds):
    rule_set = rules(NUMBERS + f"decide d:\n  {text} => yes\n  otherwise => no")
    for a, b in product(range(-3, 4), repeat=2):
        atoms = true_atoms(rule_set.book, {"a": a, "b": b, "region": "EU"})
        (row,) = rule_set.book.decision().matching(atoms)
        assert row.outcome == ("yes" if holds(a, b) else "no",), (a, b)


def test_the_parser_agrees_with_python_on_precedence():
    choose = random.Random(0).choice

    def text(depth):
        if depth == 0:
            return choose(["a", "b", "-a"])
        left, right = text(depth - 1), text(choose(range(depth)))
        forms = ["{} + {}", "{}-{}", "{} * {}", "({} - {})", "max({}, {})", "{} / b * {}"]
        return choose(forms).format(left, right)

    values = {"a": Fraction(3, 7), "b": Fraction(-5)}
    for source in (text(4) for _ in range(200)):
        assert ExpressionSyntax(values).parse(source).at(values) == eval(source, dict(values))


def test_names_and_values_that_look_like_arithmetic_keep_their_meaning(rules):
    rule_set = rules(
        'var a: number\nvar b: number\nvar a-b: number\nvar "a / b": number\nvar min: number\n'
        "var day: 2026-01-01 | a-b | null\n"
        "decide d:\n"
        "  a-b > 5 & a / b > 5 & min > 5 & day = 2026-01-01 => a-b-c\n"
        "  day in (a-b, null) & -if => 1/2\n"
        "  otherwise => 2026-01-01"
    )
    case = {"a": 0, "b": 1, "a-b": 6, "a / b": 6, "min": 6, "day": "2026-01-01"}
    assert outcome(rule_set, case) == "a-b-c"
    assert outcome(rule_set, case | {"day": "null"}) == "1/2"
    assert outcome(rule_set, case | {"a-b": 0}) == "2026-01-01"


def test_lets_and_outputs_feed_computed_outcomes(rules):
    rule_set = rules(
        "var debt: number 0..\nvar region: EU | US\n"
        "decide rate:\n  region = EU => 0.01\n  otherwise => 0.02\n"
        "let interest = rate * debt\nlet is_large = interest > 50 & region = US\n"
        "decide bill:\n"
        "  is_large => fee = if debt = 5000 then 1 else 2, kind = large\n"
        "  otherwise => fee = max(10, interest), kind = small"
    )
    assert outcome(rule_set, {"debt": 100, "region": "EU"}) == {"fee": 10, "kind": "small"}
    assert outcome(rule_set, {"debt": 5000, "region": "EU"}) == {"fee": 50, "kind": "small"}
    assert outcome(rule_set, {"debt": 5000, "region": "US"}) == {"fee": 1, "kind": "large"}


def test_an_undeclared_name_is_a_number_in_arithmetic_and_a_flag_in_a_test(rules):
    rule_set = rules(
        "var income: number\nlet left = income - rent - if is_parent then 100 else 0\n"
        "decide d:\n  left > 2 * fee & fee > 0 => yes\n  otherwise => no"
    )
    case = {"income": 300, "rent": 150.5, "fee": 50}
    assert outcome(rule_set, case) == "yes"
    assert outcome(rule_set, case | {"is_parent": True}) == "no"


def test_a_choice_in_an_outcome_never_passes_for_a_text(rules):
    start = "var is_member: flag\ndecide d:\n  otherwise => "
    assert outcome(rules(start + "if is_member then 1 else 2"), {"is_member": True}) == 1
    with pytest.raises(InputError, match=r"r.rules:3: .*quotes"):
        rules(start + "if is_member then Gold else Basic")


def test_a_let_goes_above_its_first_use(rules):
    with pytest.raises(InputError, match=r"r.rules:2: `let d` .* goes above its first use"):
        rules("let c = d + 1\nlet d = c + 1\nc > 0")


def test_dates_and_null(rules):
    rule_set = rules(
        "var start: date\nvar end: date\nvar score: number or null\n"
        "decide d:\n  score = null => unknown\n"
        "  start >= 2026-01-01 & end - start > 30 => long\n  otherwise => short"
    )
    case = {"start": "2026-01-01", "end": "2026-02-01", "score": 1}
    assert outcome(rule_set, case) == "long"
    assert outcome(rule_set, case | {"start": "2026-01-02"}) == "short"
    assert outcome(rule_set, case | {"score": None}) == "unknown"


@pytest.mark.parametrize(
    ("policy", "of_both", "of_neither"),
    [
        ("first", 1, 9),
        ("collect", [1, 2], [9]),
        ("collect sum", 3, 9),
        ("collect max", 2, 9),
        ("output order 2 | 1", [2, 1], [9]),
    ],
)
def test_a_decision_states_its_hit_policy(rules, policy, of_both, of_neither):
    rule_set = rules(f"decide d: {policy}\n  a => 1\n  b => 2\n  otherwise => 9")
    assert outcome(rule_set, {"a": True, "b": True}) == of_both
    assert outcome(rule_set, {"a": False, "b": False}) == of_neither


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a / (2 - 2) > 1", "division by zero"),
        ("a > 2026-02-30", "the date 2026-02-30 does not exist"),
        ("a + region > 1", "does not fit"),
        ("a + b", "is not true or false"),
        ("if a then 1 else 2 > 1", "is not true or false"),
        ("a + regio > 1", "did you mean 'region'"),
        ("if(region = UK, 1, 2) > a", "unknown category of region: 'UK'"),
        ("a < sqrt(b)", "unknown function 'sqrt'"),
        ("abs(a, b) > 1", "has 2 operands, but takes 1"),
        ("a < (b + 1", r"expected an operator or '\)' \(column 11"),
        ("let c = c + 1", "`let c` uses itself"),
        ("a + 1 < limit", "'limit' is compared, but is not a declared variable"),
        ("region < region", "texts, which have no order"),
        ("let a = 1", "needs a name of its own"),
        ("let unused = a / 0", "division by zero"),
        ("a < " + "(" * 5000 + "b" + ")" * 5000, "limit of 50 levels"),
        ("a" + " + b" * 300 + " > 0", "limit of 100 operations"),
        ("a" + " + b" * 9000 + " > 0", "limit of 10,000 characters"),
        ("decide d: gather\n  a > b => 1", "expected a hit policy"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_arithmetic_is_refused_with_its_line(rules, text, message):
    with pytest.raises(InputError, match=f"r.rules:4: .*{message}"):
        rules(NUMBERS + text)


def test_expressions_at_the_limits_are_read(rules):
    long_sum = "a" + " + b" * 95
    nested = "max(0, 1 + " * 45 + "a" + ")" * 45
    rule_set = rules(NUMBERS + f"decide d:\n  {long_sum} > {nested} => yes\n  otherwise => no")
    assert outcome(rule_set, {"a": 0, "b": 1, "region": "EU"}) == "yes"


@pytest.mark.parametrize(
    ("table", "case", "expected"),
    [
        ("debt,income,d\n<= 3 * income,-,yes\n-,-,no", {"debt": 30, "income": 10}, "yes"),
        ("debt,d\n<= 3 * income,yes\n-,no", {"debt": 31, "income": 10}, "no"),
        ("a,b,d\n[b - 1..2 * b],-,yes\n-,-,no", {"a": 4, "b": 2}, "yes"),
        ('a,b,d\n"< min(b, 3), > 9",-,yes\n-,-,no', {"a": 3, "b": 5}, "no"),
        ("a,b,d\n2 * b,-,yes\n!= b,-,other\n-,-,no", {"a": 4, "b": 2}, "yes"),
        ("a,b,a / b,d\n-,> 0,<= 0.4,yes\n-,-,-,no", {"a": 2, "b": 5}, "yes"),
        ("let r = a / b,c,d\n<= 0.4,> r,yes\n-,-,no", {"a": 2, "b": 5, "c": 1}, "yes"),
        ("start,d\n[2026-01-01..2026-02-01),yes\n-,no", {"start": "2026-02-01"}, "no"),
        ("a,d\nnull,unknown\n< 3,low\n-,high", {"a": None}, "unknown"),
        ("a,fee\n> 100,0.02 * a\n-,1", {"a": 200}, 4),
        ("a,fee: collect sum\n> 1,10\n> 2,5\n> 9,1\n-,100", {"a": 3}, 115),
        ("a,b,why: collect\n< 3,-,a\n-,< 3,b", {"a": 1, "b": 1}, ["a", "b"]),
        ("fee: collect count,a\n7,> 1\n8,> 2", {"a": 3}, 2),
        # These have no arithmetic, though they look as if they had.
        ("a / b,d\n<= 0.4,yes\n-,no", {"a / b": 0.5}, "no"),
        ("a,b,in: a / b,d\n> 0,> 0,< 1,yes\n-,-,-,no", {"a": 9, "b": 1, "a / b": 0}, "yes"),
        ("a,seat: first | second\n> 1,first\n-,second", {"a": 2}, "first"),
        ("day,d\n2026-01-01,yes\nnull,no", {"day": "null"}, "no"),
        ("a,b,why\n< 3,< 3,a + b\n< 3,-,a\n-,-,fine", {"a": 1, "b": 1}, "a + b"),
    ],
)
def test_a_table_computes(rules, table, case, expected):
    assert outcome(rules(table, "t.csv"), case) == expected


def test_a_workbook_has_dates_in_a_column_of_dates(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["day", "d"], [date(2026, 1, 1), "holiday"], ["> 2026-01-01", "later"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert outcome(read_rules(tmp_path / "t.xlsx"), {"day": "2026-01-01"}) == "holiday"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a,b,d\n< b / 0,-,yes", "2: cell A2 .* division by zero"),
        ("a,d\n< 2026-02-30,yes", "2: cell A2 .*2026-02-30"),
        ("a,d\n< 2026-02-01,yes\n> 5,no", "3: cell A3 .* compares dates"),
        ("a,income,d\n< 3 * incme,-,yes", "2: cell A2 .* did you mean 'income'"),
        ("a,b,d\n< 2 * b,EU,yes", "2: cell A2 .* does not fit"),
        ("let r = r + 1,d\n< 3,yes", "1: cell A1 .* uses itself"),
        ("a,fee\n> 1,2 * a\n-,3 * aa", "3: cell B3 .* 'aa'"),
        ("DEBT,fee\n> 1,2 * debt", "2: cell B2 .* did you mean 'DEBT'"),
        ("a,fee: collect most\n> 1,2", "1: expected a hit policy"),
    ],
)
def test_bad_arithmetic_in_a_table_is_refused_with_its_cell(rules, table, message):
    with pytest.raises(InputError, match=f"t.csv:{message}"):
        rules(table, "t.csv")


def test_plain_rules_do_not_import_the_parser(tmp_path):
    (tmp_path / "r.rules").write_text(NUMBERS + "decide d:\n  -(a > 1) => no-go\n  otherwise => 2")
    program = (
        "import sys, contrastive; contrastive.read_rules(sys.argv[1]);"
        "sys.exit('contrastive.variables.expression_syntax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "r.rules"]).returncode == 0
