"""The reports of rule sets, read back from their HTML, against evaluating the tables by hand."""

import csv
import io
import re
from html import escape, unescape
from itertools import product
from random import Random
from typing import NamedTuple

import pytest

from contrastive import read_rules
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.rulesets.ruleset import RuleSet
from support import ROOT, seeds

CASES = [{"n": n, "r": r} for n, r in product(range(7), "XYZ")]
FORMS = ["csv", "rules", "FIRST", "UNIQUE", "ANY", "PRIORITY"]
"""A file's suffix, or the hit policy of a DMN file."""
HOSTILE = "<img src=x onerror=alert(1)>"


class Check(NamedTuple):
    """A cell's test: as a table has it, as a file of rules has it, and the values that pass."""

    cell: str
    formula: str
    passing: set


def random_row(random):
    low, high = sorted(random.sample(range(7), 2))
    letter = random.choice("XYZ")
    numbers = [
        Check("-", "", set(range(7))),
        Check(f"< {high}", f"n < {high}", set(range(high))),
        Check(f"[{low}..{high}]", f"n >= {low} & n <= {high}", set(range(low, high + 1))),
    ]
    letters = [
        Check("-", "", set("XYZ")),
        Check(f'"{letter}"', f"r = {letter}", {letter}),
        Check(f'not("{letter}")', f"r != {letter}", set("XYZ") - {letter}),
    ]
    return random.choice(numbers), random.choice(letters), random.choice("AB")


def csv_text(lines):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def dmn_text(policy, inputs, rules, output="<output/>"):
    """A decision whose first rule is on line 2."""
    lines = [
        "<rule>"
        + "".join(f"<inputEntry><text>{escape(test)}</text></inputEntry>" for test in tests)
        + f"<outputEntry><text>{escape(outcome)}</text></outputEntry></rule>\n"
        for *tests, outcome in rules
    ]
    return (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">'
        f'<decision id="d" name="d"><decisionTable hitPolicy="{policy}">{inputs}{output}\n'
        f"{''.join(lines)}</decisionTable></decision></definitions>"
    )


def table_file(write, name, form, rows):
    """Writes the rows, and returns the path and the line of the first."""
    if form == "csv":
        lines = [[n.cell, r.cell, outcome] for n, r, outcome in rows]
        header = ["n: integer 0..6", "r: X | Y | Z", "out: d"]
        return write(f"{name}.csv", csv_text([header, *lines])), 2
    if form == "rules":
        text = "var n: integer 0..6\nvar r: X | Y | Z\ndecide d:\n"
        for n, r, outcome in rows:
            text += f"  {' & '.join(filter(None, [n.formula, r.formula])) or 'true'} => {outcome}\n"
        return write(f"{name}.rules", text), 4
    inputs = (
        '<input><inputExpression typeRef="integer"><text>n</text></inputExpression>'
        "<inputValues><text>[0..6]</text></inputValues></input>"
        "<input><inputExpression><text>r</text></inputExpression>"
        '<inputValues><text>"X","Y","Z"</text></inputValues></input>'
    )
    output = '<output><outputValues><text>"B","A"</text></outputValues></output>'
    rules = [(n.cell, r.cell, f'"{outcome}"') for n, r, outcome in rows]
    return write(f"{name}.dmn", dmn_text(form, inputs, rules, output)), 2


def matching(rows, case):
    return [
        index
        for index, (n, r, _) in enumerate(rows)
        if case["n"] in n.passing and case["r"] in r.passing
    ]


def deciding(form, rows, case):
    """The index of the row that decides, or None."""
    matches = matching(rows, case)
    if form == "PRIORITY":
        matches.sort(key=lambda index: rows[index][2] != "B")
    outcomes = {rows[index][2] for index in matches}
    if (form == "UNIQUE" and len(matches) > 1) or (form == "ANY" and len(outcomes) > 1):
        return None
    return matches[0] if matches else None


class Drawn(NamedTuple):
    label: str
    marks: list
    cells: dict
    """The text under each heading."""
    failed: set
    """The headings of the cells that are marked as failed."""


def tables_in(answer):
    """The lines of each table in the answer's HTML."""
    tables = []
    for table in re.findall(r"<table>.*?</table>", answer.card(), re.DOTALL):
        headings = list(map(unescape, re.findall(r'<th scope="col">(.*?)</th>', table)))[1:]
        lines = []
        for head, body in re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', table, re.DOTALL):
            cells = dict(zip(headings, re.findall(r"<td(.*?)>(.*?)</td>", body), strict=False))
            label = re.sub(r"<.*?>", "", head.split("</span>")[0])
            texts = {heading: unescape(text) for heading, (_, text) in cells.items()}
            failed = {heading for heading, (style, _) in cells.items() if "failed" in style}
            lines.append(Drawn(label, re.findall(r'class="tag .*?>(.*?)<', head), texts, failed))
        tables.append(lines)
    return tables


def marked(lines, mark):
    return [int(line.label) for line in lines if mark in line.marks]


def assert_links_lead_somewhere(answer):
    html = answer.card()
    ids = re.findall(r' id="(.*?)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'href="#(.*?)"', html)) <= set(ids)


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("form", FORMS)
def test_the_marks_of_why_agree_with_evaluating_the_table(form, seed, write):
    random = Random(f"{form}{seed}")
    rows = [random_row(random) for _ in range(5)]
    path, first_line = table_file(write, "t", form, rows)
    case = random.choice(CASES)
    answer = read_rules(path).why(case)
    (lines,) = tables_in(answer)
    drawn_rows = lines[-len(rows) :]

    assert [int(line.label) - first_line for line in drawn_rows] == list(range(len(rows)))
    assert lines[0].label == "This case"
    for heading, value in lines[0].cells.items():
        assert heading == "rule" or heading[0] not in case or value == str(case[heading[0]])
    for line, (n, r, _) in zip(drawn_rows, rows, strict=True):
        failing = {name for name, test in (("n", n), ("r", r)) if case[name] not in test.passing}
        assert {heading[0] for heading in line.failed} == failing
        assert form == "rules" or {n.cell, r.cell} <= set(line.cells.values())
    changed = case | {name: new for name, (_, new) in (answer.changes or {}).items()}
    before = deciding(form, rows, case)
    after = deciding(form, rows, changed) if answer.changes else None
    for mark, index in (("▶ decides", before), ("◆ decides after the change", after)):
        assert marked(lines, mark) == ([] if index is None else [first_line + index])
    others = [first_line + index for index in matching(rows, case) if index != before]
    assert marked(lines, "! overlaps" if before is None else "✓ matches too") == others


def is_in(case, region):
    ends = region.get("n", {"low": None, "high": None})
    is_above = ends["low"] is None or case["n"] >= ends["low"] + (not ends["low_included"])
    is_below = ends["high"] is None or case["n"] <= ends["high"] - (not ends["high_included"])
    return is_above and is_below and case["r"] in region.get("r", "XYZ")


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.parametrize("form", FORMS)
def test_the_rows_that_diff_names_agree_with_exhaustive_search(form, seed, write):
    random = Random(f"{form}{seed}")
    old = [random_row(random) for _ in range(5)]
    new = [random_row(random), *random.sample(old, 3)]
    old_path, first_line = table_file(write, "old", form, old)
    answer = read_rules(old_path).diff(table_file(write, "new", form, new)[0])
    tables = tables_in(answer)
    for number, move in enumerate(answer.to_dict()["moved"], start=1):
        cases = [case for case in CASES if is_in(case, move["region"])]
        for key, rows, lines in zip(("old", "new"), (old, new), tables, strict=True):
            indices = {deciding(form, rows, case) for case in cases} - {None}
            expected = sorted(first_line + index for index in indices)
            assert sorted(rule["line"] for rule in move[f"{key}_rules"]) == expected
            if move[key] is not None:
                # A row shows six marks, and only counts the others.
                crowded = {int(line.label) for line in lines if len(line.marks) == 6}
                assert set(marked(lines, f"group {number}")) ^ set(expected) <= crowded
    assert_links_lead_somewhere(answer)


def test_a_region_names_all_its_rows_but_none_that_only_invalid_cases_reach(write):
    text = "var n: integer 0..9\nn != 2\ndecide d:\n{}  n < 2 => A\n  n = 2 => A\n  otherwise => A"
    old = read_rules(write("old.rules", text.format("")))
    answer = old.diff(write("new.rules", text.format("  n < 5 => B\n")))
    assert str(answer).splitlines() == [
        "n ≤ 4: A → B",
        '  was decided by line 4 and "otherwise" (line 6); is now decided by line 4',
    ]


def test_each_table_on_the_way_has_its_value():
    rules = read_rules(ROOT / "configs/examples/insurance.dmn")
    risk, offer = tables_in(rules.why({"Age": 70}, decision="Offer"))
    assert [line.cells["Risk"] for line in risk] == ["high", "low", '"low"', '"high"']
    assert [line.cells["Risk"] for line in offer] == ["high", "low", '"low"', '"high"']
    assert [line.failed for line in offer[2:]] == [{"Risk"}, set()]


def test_a_row_of_rules_is_split_only_where_that_keeps_its_meaning(write):
    text = """var n: integer
var k: "a & b" | c
decide first:
  n > 5 => high
  otherwise => low
decide d:
  a & n > 1 | b => A
  1 <= n < 4 and k = "a & b" & (a | b) & ~a => B
  first = high & n != 7 => C
"""
    _, lines = tables_in(read_rules(write("t.rules", text)).why({"n": 6, "k": "c"}))
    assert lines[0].cells["first"] == "high"
    tests = [{key: cell for key, cell in line.cells.items() if cell != "-"} for line in lines[-3:]]
    assert tests == [
        {"other conditions": "a & n > 1 | b", "d": "A"},
        {"n": "1 <= n < 4", "k": '= "a & b"', "other conditions": "(a | b)", "a": "~a", "d": "B"},
        {"first": "= high", "n": "!= 7", "d": "C"},
    ]
    assert lines[-2].failed == {"n", "k", "other conditions"}


def test_a_reader_may_leave_out_the_cells(tmp_path):
    book = Rulebook(tmp_path / "t.own")
    rows = [
        Row(Rule(book.parse(formula), book.file, None, text), (text,))
        for formula, text in (("a", "IF <a> THEN"), ("~a", "IF NOT <a> THEN"))
    ]
    book.decide(Decision("d", ("d",), rows))
    (lines,) = tables_in(RuleSet(book).why({"a": False}))
    assert (lines[-2].cells["condition"], lines[-2].failed) == ("IF <a> THEN", {"condition"})


@pytest.mark.parametrize(
    "lines",
    [
        [["[1..5)", "EU"], ["> 7", "US"], ["7", '"x, y"'], ["(5..6]", "-"]],
        [["<= 1", "true"], [">= 3", "false"]],
    ],
)
def test_the_rows_that_lint_offers_close_the_gaps(lines, write):
    header = ["n", "k", "out: d"]
    lines = [[*line, "A"] for line in lines]
    review = read_rules(write("t.csv", csv_text([header, *lines]))).lint()
    (drawn,) = tables_in(review)
    offered = [[line.cells["n"], line.cells["k"], "B"] for line in drawn[len(lines) :]]
    assert len(offered) == len(review.findings) > 0
    assert_links_lead_somewhere(review)
    assert read_rules(write("t.csv", csv_text([header, *lines, *offered]))).lint().findings == []
    # Above the file's rows, they would show if they took a case from one of those.
    below = read_rules(write("below.csv", csv_text([header, *lines, *offered])))
    assert below.diff(write("above.csv", csv_text([header, *offered, *lines]))).same


def test_lint_marks_a_finding_and_its_causes_with_errors_first(write):
    text = "var n: integer 0..9\na -> b\na -> b | c\ndecide d:\n  n < 5 => A\n  n >= 5 => B\n"
    review = read_rules(write("t.rules", text + "  n = 4 | n = 5 => C")).lint()
    (lines,) = tables_in(review)
    assert (marked(lines, "unreachable 1"), marked(lines, "cause of unreachable 1")) == (
        [7],
        [5, 6],
    )
    headings = re.findall("<h2>(.*?)</h2>", review.card())
    assert headings[:2] == ["Error: 1 unreachable rule", "Warning: 1 redundant rule"]
    assert_links_lead_somewhere(review)


@pytest.mark.parametrize(("width", "words"), [(1, "folded away"), (40, "left out of this page")])
def test_a_long_table_keeps_the_marked_rows_and_says_what_it_hides(width, words, write):
    header = ["n", *(f"note: {column}" for column in range(width)), "out: d"]
    lines = [[f"< {row + 1}", *["x"] * width, "A"] for row in range(800)]
    answer = read_rules(write("t.csv", csv_text([header, *lines]))).check({"n": 400})
    (drawn,) = tables_in(answer)
    assert marked(drawn, "▶ decides") == [402]
    assert words in answer.card()
    assert len(drawn) == 801 if width == 1 else len(drawn) < 40


def test_users_text_stays_text(write):
    header = ["n & <b>m</b>", f"note: {HOSTILE}", "out: <b>d</b>"]
    lines = [["< 1", HOSTILE, f"{HOSTILE}1"], ["< 0", "</td><script>", "b"], ["> 5", "", "b"]]
    old = read_rules(write("<i>.csv", csv_text([header, *lines])))
    new = write("new.csv", csv_text([header, *lines[1:]]))
    for answer in (old.why({header[0]: 0}), old.lint(), old.diff(new)):
        html = answer._repr_html_()
        assert not re.search("<(img|script|b|i)[ >]", html)
        assert tables_in(answer)[0][-1].cells.keys() == set(header)
        assert escape("</td><script>") in html
