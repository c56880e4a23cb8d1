"""Each format of rules: what it means, and what is refused with its place."""

import json
import re
from itertools import product
from xml.etree import ElementTree

import openpyxl
import pytest

from contrastive import InputError, read_formula, read_rules
from rule_worlds import dmn, table
from support import SHARED, needs_shared, sweep

TREE = "features\n\tR\n\t\toptional\n\t\t\ta\n\t\t\tb\n\t\t\tc\n"
XML = '<featureModel><struct><and name="R"><feature name="a"/></and></struct>\n{}</featureModel>'
AGE = [("Age", "number", "")]


def models(path, names):
    formula = read_formula(path)
    worlds = (set(filter(None, each)) for each in product(*(("", name) for name in names)))
    return {"".join(sorted(world - {"R"})) for world in worlds if formula.value(world)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TREE.replace("optional", "alternative"), "a b c"),
        (TREE.replace("optional", "mandatory"), "abc"),
        (TREE.replace("optional", "[2..*]"), "ab ac bc abc"),
        (TREE.replace("optional", "[2]"), "ab ac bc"),
        (TREE + "constraints\n\ta => b => c", "a c ac bc abc"),
        (TREE + "constraints\n\ta & b | c & !a <=> !(b | c)\n\ta | b", "b ac"),
        (TREE + 'constraints\n\t(a | // either\n "b") /* both */ & c', "ac bc abc"),
        (
            "namespace N\ninclude\n\tBoolean.*\n"
            + TREE.replace("\ta\n", "\tBoolean a {x 'y//', z {\n}}\n")
            + "constraints\n\ta&b",
            "ab abc",
        ),
    ],
)
def test_uvl(text, expected, write):
    assert models(write("m.uvl", text), "Rabc") == set(expected.split())


def test_featureide(write):
    inner = '<or name="b"><description>x</description><feature name="c"/><feature name="d"/></or>'
    tree = f'<alt name="R"><feature name="a" mandatory="true"/>{inner}</alt>'
    rule = (
        "<rule><description>x</description><not><conj><var>c</var><var>d</var></conj></not></rule>"
    )
    text = f"<featureModel><struct>{tree}</struct><constraints>{rule}</constraints></featureModel>"
    assert models(write("m.xml", text), "Rabcd") == {"a", "bc", "bd"}


def test_a_file_without_declarations_means_what_its_lines_do(write):
    text = 'var | decide\notherwise => "a: b"  # in: a comment\n-x -> in'
    assert (
        str(read_formula(write("r.rules", text)))
        == '(var | decide) & (otherwise -> "a: b") & (~x -> in)'
    )


def test_decisions_feed_decisions_and_have_several_outputs(write):
    rules = read_rules(
        write(
            "r.rules",
            """
var debt: number
decide risk:
  debt > 0.5 => level = 3, band = High
  otherwise => level = 1, band = Low
decide loan:
  risk.level >= 2 & ~pledge => Declined
  risk.band in (Low, High) => Approved
""",
        )
    )
    assert rules.why({"debt": 0.7}).changes == {"debt": (0.7, 0.5)}
    answer = rules.why({"debt": 0.2}, "band=High", decision="risk")
    assert (answer.outcome, answer.changes) == ({"level": 1, "band": "Low"}, {"debt": (0.2, 0.501)})


def test_tables_feed_tables_in_any_order(write):
    risk = table(
        "Risk", [("Applicant.Age", "number", "")], [["<25", '"High"'], [">=25", '"Low"']], "UNIQUE"
    )
    loan = table("Loan", [("Risk", "string", "")], [['"Low"', "true"], ["-", "false"]])
    answer = read_rules(write("m.dmn", dmn(loan, risk))).why({"Applicant": {"Age": 20}}, True)
    assert (answer.outcome, answer.changes) == (False, {"Applicant.Age": (20, 25)})


def test_no_match_and_two_matches_are_said(cli, write):
    path = write("m.dmn", dmn(table("D", AGE, [["<=18", '"A"'], ["[18..30]", '"B"']], "UNIQUE")))
    both, none = (cli("why", path, "--set", f"Age={age}") for age in (18, 40))
    assert both.code == none.code == 1
    assert "2 rules match" in both.out and f'{path}:4  "rule 2": Age in [18..30]' in both.out
    assert "no rule of D matches" in none.out and "Age from 40 to 30, which gives B" in none.out


def test_a_table_knows_only_some_values_of_a_text(write):
    rules = read_rules(write("t.csv", "Fees, 2020\n\nRule;region;fee\nhome;EU;0\naway;not(EU);5\n"))
    answer = rules.why({"region": "Mars"})
    assert (answer.decided_by.name, answer.changes) == ("away", {"region": ("Mars", "EU")})
    assert answer.conditions == ["region is anything but EU"] and "'Mars'" in answer.notes[0]
    assert "from EU to a value that no rule names" in str(rules.why({"region": "EU"}))
    with pytest.raises(InputError, match="did you mean 'EU'"):
        rules.why({"region": "eu "})


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (
        [],
        [None, "vip", "age", "fee"],
        [None, True, "< 18", 0],
        [None, None, "-", 1.5],
        [None, "-", "-", 9],
    ):
        sheet.append(row)
    sheet.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    rules = read_rules(tmp_path / "t.xlsx")
    assert [rules.why({"age": 30, "vip": vip}).outcome for vip in (True, False)] == [1.5, 9]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.rules", "a\nage >= 18", "2: 'age' is compared, but is not a declared variable"),
        ("r.rules", "var a: integer\na", "2: 'a' is no flag"),
        ("r.rules", "var a: X | Y\na = Z", "2: unknown category of a: 'Z'"),
        ("r.rules", "var a: X | Y\na < X", "2: 'a' has categories, not an order"),
        ("r.rules", "var a: intger\nb", "1: expected a kind"),
        ("r.rules", "var a: integer 5..1\nb", "1: 'a' can have no value"),
        ("r.rules", "var a: number\nvar a: flag\nb", "2: 'a' is declared twice"),
        ("r.rules", "decide d:\n  a => X\nb => X", "3: this looks like a decision's rule"),
        ("r.rules", "decide d:\n  otherwise => X\n  a => Y", "3: this rule comes after"),
        ("r.rules", "decide d:\n  a", "2: expected CONDITION => OUTCOME"),
        ("r.rules", "decide d:\na => X", "1: the decision has no rule"),
        ("m.uvl", TREE + "constraints\n\ta.cost + 1 > 3", "8: arithmetic"),
        ("m.uvl", TREE + "constraints\n\ta => bb", "8: unknown feature 'bb'"),
        ("m.uvl", TREE + "constraints\n\t(a | b\n\tc", "8: expected an operator"),
        ("m.uvl", TREE + "\t\t\tInteger n", "7: only Boolean features"),
        ("m.uvl", TREE + "\t\t\td cardinality [1..3]", "7: only Boolean features"),
        ("m.uvl", TREE + "\t\t\td {constraint a => b}", "7: move this constraint"),
        ("m.uvl", TREE + "\t\t\ta", "7: there are two features named 'a'"),
        ("m.uvl", TREE.replace("optional", "optinal"), "3: unknown group"),
        ("m.uvl", "imports\n\tx as y\n" + TREE, "2: imports are not supported"),
        ("m.xml", '<!DOCTYPE a [\n<!ENTITY e "x">]><featureModel/>', "2: XML entities"),
        (
            "m.xml",
            XML.format("<constraints><rule><var>b</var></rule></constraints>"),
            "2: unknown feature",
        ),
        (
            "m.xml",
            XML.format("<constraints><rule><sum/></rule></constraints>"),
            "2: unknown operator",
        ),
        ("m.xml", XML.format("<a>"), "2: broken XML"),
        ("m.xml", "<html/>", "1: expected FeatureIDE's"),
        ("m.dmn", dmn(table("D", AGE, [["> 1 +", "1"]])), "3: column 'Age': .* is not FEEL"),
        (
            "m.dmn",
            dmn(table("D", AGE, [["1", "1"]], "PRIORITY")),
            "2: the hit policy PRIORITY needs",
        ),
        (
            "m.dmn",
            dmn('<decision name="D"><literalExpression/></decision>'),
            "2: the expression of 'D' is empty",
        ),
    ],
)
def test_what_is_not_understood_is_refused_with_its_place(name, text, message, write):
    with pytest.raises(InputError, match=f"{name}:{message}"):
        read_rules(write(name, text))


@needs_shared
@pytest.mark.parametrize(
    "name", sweep(["berkeleydb", "linux", "automotive01", "busybox-2010-05"], 2)
)
def test_public_feature_models(name):
    path, cases = SHARED / f"data/uvl/{name}.uvl", SHARED / "cases/rule-sets"
    key = json.loads((cases / "keys.json").read_text())["check"][name]
    first = path.read_text().split("\n").index("constraints")
    answer = (rules := read_rules(path)).check(cases / f"{name}.json", time_limit=None)
    assert [rule.line for rule in answer.broken if rule.line > first] == key["broken_constraints"]
    assert (answer.status, len(answer.changes)) == ("optimal", key["fewest_changes"])
    new = {name: value for name, (_, value) in answer.changes.items()}
    assert rules.check(cases / f"{name}.json", values=new).valid


@needs_shared
@pytest.mark.parametrize("path", sorted(SHARED.glob("data/dmn/*-test-*.xml")), ids=lambda x: x.name)
def test_the_cases_of_the_dmn_kit(path):
    root = ElementTree.parse(path).getroot()
    rules = read_rules(path.with_name(root.findtext("{*}modelName")))
    for case in root.iterfind("{*}testCase"):
        values = {x.get("name"): x.findtext("{*}value") for x in case.iterfind("{*}inputNode")}
        expected = case.find("{*}resultNode/{*}expected")
        parts = {x.get("name"): x.findtext("{*}value") for x in expected.iterfind("{*}component")}
        assert rules.why(values).outcome == (parts or expected.findtext("{*}value"))


@pytest.mark.parametrize(
    ("name", "text", "case", "outcome"),
    [
        ("m.dmn", dmn(table("D", AGE, [["? > 40", '"A"'], ["-", '"B"']])), {"Age": 41}, "A"),
    ],
)
def test_tables_as_people_save_them(name, text, case, outcome, write):
    answer = read_rules(write(name, text)).why(case)
    assert answer.outcome == outcome
    assert all(hasattr(answer, key) for key in answer.to_dict().keys() - {"format"})


@pytest.mark.parametrize(
    ("name", "text", "case", "cause"),
    [
        ("r.rules", "var region: EU | US\nEU -> gdpr", {}, "region = EU"),
        ("r.rules", "decide d:\n  a => A\n  else => B", {}, "r.rules:3: write 'otherwise'"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(name, text, case, cause, write):
    with pytest.raises(InputError, match=cause):
        read_rules(write(name, text)).why(case)


def test_a_table_may_call_another_by_its_id(write):
    risk = table("Risk level", AGE, [["<18", '"High"'], [">=18", '"Low"']])
    risk = re.sub(r"<decision( id=\"[^\"]*\")?", '<decision id="risk"', risk, count=1)
    loan = table("Loan", [("risk", "string", "")], [['"Low"', "true"], ["-", "false"]])
    assert read_rules(write("m.dmn", dmn(risk, loan))).why({"Age": 15}).changes == {"Age": (15, 18)}
