"""Answers about arithmetic name sensible values, what they assume, and the place of an error."""

from decimal import Decimal

import pytest

from contrastive import Limits, read_rules
from contrastive.errors import InputError

DUE = """var start: date
var end: date or null
decide due:
  end = null => start + 30
  otherwise => end + 7
"""
LATE = "decide late:\n  due - start > 40 => Late\n  otherwise => Ok\n"
TABLE = """<decisionTable hitPolicy="FIRST"><input><inputExpression><text>x</text></inputExpression>
<inputValues><text>[18..120]</text></inputValues></input><output name="o"/>
<rule><inputEntry><text>-</text></inputEntry><outputEntry><text>1</text></outputEntry></rule>
</decisionTable>"""


def rules_of(tmp_path, text, name="a.rules"):
    (tmp_path / name).write_text(text)
    return read_rules(tmp_path / name)


def dmn_of(tmp_path, logic, others=""):
    text = (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="m" namespace="m">'
        '<inputData id="x" name="x"><variable name="x" typeRef="number"/></inputData>'
        f'{others}<decision id="d" name="d">{logic}</decision></definitions>'
    )
    return rules_of(tmp_path, text, "a.dmn")


def literal(text):
    return f"<literalExpression><text>{text}</text></literalExpression>"


@pytest.mark.parametrize("text", [DUE, DUE + LATE])
def test_a_move_from_null_ends_at_its_bound(tmp_path, text):
    case = {"start": "2026-01-01", "end": None}
    answer = rules_of(tmp_path, text).why(
        case, decision="due", foil="<= 2026-01-15", limits=Limits(frozen=["start"])
    )
    assert str(answer.changes["end"][1]) == "2026-01-08"


def test_a_move_from_null_ends_at_the_bound_of_a_sum(tmp_path):
    text = "var a: number or null\nvar b: number\ndecide d:\n a + b <= 900 => y\n otherwise => n\n"
    assert rules_of(tmp_path, text).why({"a": None, "b": 100}).changes == {"a": (None, 800)}


def test_a_proof_names_what_is_held_still(tmp_path):
    text = "var a: number\nvar b: number\ndecide d:\n a * a > 4 & b > 1 => y\n otherwise => n\n"
    rules = rules_of(tmp_path, text)
    assert "With a held still, no change gives another" in str(rules.why({"a": 1, "b": 0}))
    assert "With a held still, one change is enough, and" in str(rules.why({"a": 3, "b": 0}))


def test_an_earlier_rule_guards_a_division(tmp_path):
    text = "var p: number\nvar q: number\ndecide d:\n q = 0 => no\n p / (q * q) > 2 => hi\n"
    assert rules_of(tmp_path, text).why({"p": 1, "q": 0}).outcome == "no"


def test_bounds_from_a_column_name_their_place(tmp_path):
    with pytest.raises(InputError, match=r"18\.\.120, set at .*a\.dmn:2$"):
        dmn_of(tmp_path, TABLE).why({"x": 17})


def test_an_outcome_with_no_value_names_its_place(tmp_path):
    with pytest.raises(InputError, match=r"a\.dmn:1: 'sqrt' of -1"):
        dmn_of(tmp_path, literal("sqrt(x)")).why({"x": -1})
    with pytest.raises(InputError, match=r"a\.rules:4: the date start \+ 30 .*start = 9999-12-30"):
        rules_of(tmp_path, DUE).why({"start": "9999-12-30", "end": None})


def test_the_max_of_computed_outcomes_names_its_file_once(tmp_path):
    with pytest.raises(InputError, match="the rule on line 3 gives 2") as refusal:
        rules_of(tmp_path, "var x: number\ndecide f: collect max\n x > 1 => 2 * x\n")
    assert str(refusal.value).count("a.rules") == 1


def test_a_table_that_is_not_called_says_so(tmp_path):
    model = (
        '<businessKnowledgeModel id="K" name="K"><encapsulatedLogic><formalParameter name="x"/>'
        f"{TABLE}</encapsulatedLogic></businessKnowledgeModel>"
    )
    rules = dmn_of(tmp_path, literal("if x &lt; 18 then 0 else K(x)"), model)
    assert "d.K is not called for this case" in str(rules.why({"x": 17}))


def test_a_case_may_give_a_decimal(tmp_path):
    rules = rules_of(tmp_path, "var x: number\ndecide d:\n x = 0.1 => y\n otherwise => n\n")
    assert rules.why({"x": Decimal("0.10")}).outcome == "y"
