"""Gaps, overlaps, unreachable rules and assertions, against exhaustive search."""

import csv
from itertools import combinations
from random import Random

import pytest

from contrastive import read_rules
from contrastive.errors import BackendError
from contrastive.rulesets.lint import decisions
from contrastive.rulesets.lint.assertion_syntax import with_assertions
from contrastive.rulesets.lint.covers import Covers
from contrastive.rulesets.lint.findings import Assertion, Finding, Unlisted
from contrastive.variables.wording import Interval
from rule_worlds import CASES, World, dmn, table
from support import ROOT

POLICIES = ["FIRST", "UNIQUE", "ANY", "PRIORITY"]
INPUTS = [
    ("age", "integer", "[0..6]"),
    ("load", "number", "[0..4]"),
    ("region", "string", '"EU","US","APAC"'),
    ("card", "boolean", ""),
    ("vip", "boolean", ""),
]


def review(path, assertions=(), old=None):
    book = with_assertions(read_rules(path).book.part(None), assertions)
    return list(decisions.review_decisions(book, old=old and read_rules(old).book, crosscheck=True))


def of_kind(events, kind, decision="d"):
    findings = [event for event in events if isinstance(event, Finding)]
    return [found for found in findings if (found.kind, found.decision) == (kind, decision)]


def meets(case, conditions):
    def passes(value, condition):
        if isinstance(condition, dict):
            return value in Interval(**condition)
        return value in condition if isinstance(condition, list) else value == condition

    return all(passes(case[name], condition) for name, condition in conditions.items())


def random_world(seed):
    world = World(seed)
    random = world.random
    for _ in range(random.randint(0, 4)):
        names = random.sample(list(CASES[0]), random.randint(1, 3))
        world.rows.append(({name: world.some_cell(name) for name in names}, random.choice("ABC")))
    return world


def matches(world, case):
    return [
        index
        for index, (cells, _) in enumerate(world.rows)
        if all(passes(case[name]) for name, (_, _, passes) in cells.items())
    ]


def clashes(world, policy, rows):
    pairs = combinations(rows, 2)
    if policy == "ANY":
        return [(one, other) for one, other in pairs if world.rows[one][1] != world.rows[other][1]]
    return list(pairs) if policy == "UNIQUE" else []


def deciding(world, policy, rows):
    if not rows or clashes(world, policy, rows):
        return None
    return max(rows, key=lambda row: world.rows[row][1]) if policy == "PRIORITY" else rows[0]


def compare(events, world, policy, cases, first_line, decision="d", gap_cases=None):
    """Checks a table's findings. Its rows are on the lines from `first_line` on."""
    matched = [(case, matches(world, case)) for case in cases]
    gaps = of_kind(events, "gap", decision)
    for case, rows in matched:
        is_gap = not rows and not world.default and (gap_cases is None or case in gap_cases)
        assert any(meets(case, gap.conditions) for gap in gaps) == is_gap

    overlaps = {
        tuple(rule.line - first_line for rule in overlap.rules): overlap
        for overlap in of_kind(events, "overlap", decision)
    }
    assert set(overlaps) == {pair for _, rows in matched for pair in clashes(world, policy, rows)}
    for pair, overlap in overlaps.items():
        within = [rows for case, rows in matched if meets(case, overlap.conditions)]
        assert within
        assert all(set(pair) <= set(rows) for rows in within)

    unreachable = {
        finding.line - first_line: finding for finding in of_kind(events, "unreachable", decision)
    }
    reached = {deciding(world, policy, rows) for _, rows in matched}
    assert set(unreachable) - {len(world.rows)} == set(range(len(world.rows))) - reached
    return unreachable


def compare_causes(unreachable, world, policy, first_line):
    matched = [(set(world.broken(case)), matches(world, case)) for case in CASES]

    def can_decide(index, rules):
        names = {rule.name for rule in rules}
        present = {index} | {rule.line - first_line for rule in rules}
        return any(
            deciding(world, policy, [row for row in rows if row in present]) == index
            for broken, rows in matched
            if not broken & names
        )

    for index, finding in unreachable.items():
        if index < len(world.rows):
            assert not can_decide(index, finding.because)
            for spare in finding.because:
                assert can_decide(index, [rule for rule in finding.because if rule != spare])


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("seed", range(15))
def test_rules_files_agree_with_exhaustive_search(tmp_path, seed):
    world = random_world(seed)
    valid = [case for case in CASES if not world.broken(case)]
    events = review(written(tmp_path / "a.rules", world.as_rules()))
    first_line = 7 + len(world.rules)
    unreachable = compare(events, world, "FIRST", valid, first_line)
    compare_causes(unreachable, world, "FIRST", first_line)
    if world.default:
        assert (len(world.rows) in unreachable) == all(matches(world, case) for case in valid)


@pytest.mark.parametrize("seed", range(8))
def test_csv_tables_agree_with_exhaustive_search(tmp_path, seed):
    world = random_world(seed)
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows(world.as_table())
    compare(review(tmp_path / "a.csv"), world, "FIRST", CASES, 2)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", range(8))
def test_each_hit_policy_agrees_with_exhaustive_search(tmp_path, seed, policy):
    world = random_world(seed)
    world.rules = []
    events = review(written(tmp_path / "a.dmn", world.as_dmn(policy)))
    compare_causes(compare(events, world, policy, CASES, 3), world, policy, 3)


def chained_worlds(seed):
    """A table `d`, and a table `e` whose rows may test its outcome."""
    feeding, fed = World(seed), random_world(seed + 100)
    for cells, _ in fed.rows[:1] + fed.random.sample(fed.rows, 2):
        value = fed.random.choice("AB")
        cells["d"] = f"d = {value}", f'"{value}"', value.__eq__
        if fed.random.random() < 0.3:
            cells["d"] = f"d != {value}", f'not("{value}")', value.__ne__
    fed.default = None
    return feeding, fed


def compare_chain(events, feeding, fed, policies, valid, first_line):
    compare(events, feeding, policies[0], valid, first_line[0])
    cases = [
        case | {"d": feeding.outcome(case, policies[0]) or "no outcome"}
        for case in valid
        if not clashes(feeding, policies[0], matches(feeding, case))
    ]
    decided = [case for case in cases if case["d"] != "no outcome"]
    for finding in events:
        if isinstance(finding, Finding) and None in (finding.conditions or {}).get("d", ()):
            finding.conditions["d"].append("no outcome")
    compare(events, fed, policies[1], cases, first_line[1], "e", decided)


@pytest.mark.parametrize("seed", range(12))
def test_chained_rules_agree_with_exhaustive_search(tmp_path, seed):
    feeding, fed = chained_worlds(seed)
    head = feeding.as_rules()
    rows = [f"  {' & '.join(cell[0] for cell in cells.values())} => X" for cells, _ in fed.rows]
    events = review(written(tmp_path / "a.rules", "\n".join([head, "decide e:", *rows])))
    valid = [case for case in CASES if not feeding.broken(case)]
    first_lines = 7 + len(feeding.rules), head.count("\n") + 3
    compare_chain(events, feeding, fed, ["FIRST"] * 2, valid, first_lines)


@pytest.mark.parametrize("seed", range(16))
def test_chained_dmn_agrees_with_exhaustive_search(tmp_path, seed):
    feeding, fed = chained_worlds(seed)
    policies = POLICIES[seed % 4], POLICIES[seed % 3]
    rows = [
        [*fed._cells(cells), cells["d"][1] if "d" in cells else "-", f'"{outcome}"']
        for cells, outcome in fed.rows
    ]
    text = chained_dmn(
        feeding.as_dmn(policies[0]), table("e", [*INPUTS, ("d", "string", "")], rows, policies[1])
    )
    events = review(written(tmp_path / "a.dmn", text))
    compare_chain(events, feeding, fed, policies, CASES, (3, len(feeding.rows) + 5))


def chained_dmn(feeding_file, fed_table):
    requirement = '<informationRequirement><requiredDecision href="#d"/></informationRequirement>'
    fed_table = fed_table.replace("<decisionTable", requirement + "<decisionTable")
    text = feeding_file.replace('name="d"', 'id="d" name="d"')
    return text.replace("</definitions>", fed_table + "\n</definitions>")


@pytest.mark.parametrize("seed", range(24))
def test_assertions_agree_with_exhaustive_search(tmp_path, seed):
    world, policy = World(seed), POLICIES[seed % 4]
    if seed % 8:
        world.rules = []
        path = written(tmp_path / "a.dmn", world.as_dmn(policy))
    else:
        path = written(tmp_path / "a.rules", world.as_rules())
    cells, value = world.rows[0]
    cells = cells | {"age": world.some_cell("age")}
    premise = " & ".join(cell[0] for cell in cells.values())
    valid = [case for case in CASES if not world.broken(case)]
    met = [case for case in valid if all(cell[2](case[name]) for name, cell in cells.items())]
    for sign in ("=", "!="):
        breaking = [case for case in met if (world.outcome(case, policy) == value) != (sign == "=")]
        events = review(path, [f"{premise} -> d {sign} {value}"])
        (assertion,) = [event for event in events if isinstance(event, Assertion)]
        assert assertion.verdict == ("broken" if breaking else "proved" if met else "vacuous")
        has_undecided = any(world.outcome(case, policy) is None for case in met)
        assert bool(assertion.note) == (has_undecided and not breaking)
        assert len(of_kind(events, "assertion")) == bool(breaking)
        for finding in of_kind(events, "assertion"):
            assert all(case in breaking for case in valid if meets(case, finding.conditions))


@pytest.mark.parametrize("seed", range(12))
def test_since_lists_just_the_cases_that_newly_have_a_fault(tmp_path, seed):
    old, new = random_world(seed), random_world(seed)
    old.default = new.default = None
    new.rows[Random(seed).randrange(len(new.rows))] = World(seed + 50).rows[0]
    old_path = written(tmp_path / "old.dmn", old.as_dmn("UNIQUE"))
    events = review(written(tmp_path / "new.dmn", new.as_dmn("UNIQUE")), old=old_path)
    pairs = set()
    for case in CASES:
        is_listed = any(meets(case, gap.conditions) for gap in of_kind(events, "gap"))
        assert is_listed == (bool(matches(old, case)) and not matches(new, case))
        if len(matches(old, case)) < 2:
            pairs.update(combinations(matches(new, case), 2))
    overlaps = of_kind(events, "overlap")
    assert {tuple(rule.line - 3 for rule in overlap.rules) for overlap in overlaps} == pairs
    assert messages(review(old_path, old=old_path)) == []


@pytest.mark.parametrize("seed", range(20))
def test_since_reports_an_assertion_just_if_a_case_newly_breaks_it(tmp_path, seed):
    old, new = random_world(seed), random_world(seed)
    new.rows[Random(seed).randrange(len(new.rows))] = World(seed + 50).rows[0]
    outcome = old.rows[0][1]

    def breaks(world, case):
        rows = matches(world, case)
        given = world.rows[rows[0]][1] if rows else world.default
        return not world.broken(case) and case["age"] < 4 and given == outcome

    old_path = written(tmp_path / "old.rules", old.as_rules())
    new_path = written(tmp_path / "new.rules", new.as_rules())
    findings = of_kind(review(new_path, [f'age < 4 -> d != "{outcome}"'], old_path), "assertion")
    assert bool(findings) == any(breaks(new, case) and not breaks(old, case) for case in CASES)
    for finding in findings:
        assert breaks(new, finding.example)
        assert not breaks(old, finding.example)


def messages(events):
    return [event.message for event in events if isinstance(event, Finding)]


def test_a_value_that_only_the_old_version_names_is_a_new_gap(tmp_path):
    old = written(tmp_path / "old.csv", "region,fee\nEU,1\nUS,2\nAPAC,3\n")
    new = written(tmp_path / "new.csv", "region,fee\nEU,1\nAPAC,3\n")
    assert messages(review(new, old=old)) == ["gap: no rule decides region is US"]
    assert messages(review(new)) == ["gap: no rule decides region is anything but EU or APAC"]


def test_a_gap_beside_many_named_values_does_not_list_them(tmp_path):
    text = "code,fee\n" + "".join(f"k{number},1\n" for number in range(40))
    events = review(written(tmp_path / "a.csv", text))
    assert messages(events) == ["gap: no rule decides code is a value that no rule names"]


@pytest.mark.parametrize(("kind", "gaps"), [("integer", []), ("number", ["17 < age < 18"])])
def test_only_real_numbers_have_a_gap_between_whole_ones(tmp_path, kind, gaps):
    text = f"var age: {kind}\ndecide d:\n  age <= 17 => A\n  age >= 18 => B"
    events = review(written(tmp_path / "a.rules", text))
    assert messages(events) == [f"gap: no rule decides {gap}" for gap in gaps]


def test_a_fed_table_is_reviewed_in_terms_of_the_outputs_that_it_tests(tmp_path):
    text = """var age: integer 0..120
decide risk:
  young: age < 25 => level = High, rate = 9
  age < 65 => level = Low, rate = 3
  age > 65 => level = Mid, rate = 5
decide loan:
  never: risk.level = Low & age < 20 => Declined
  risk.rate < 6 => Approved
  dear: risk.rate > 10 => Declined"""
    assert messages(review(written(tmp_path / "a.rules", text))) == [
        "gap: no rule of risk decides age = 65",
        "gap: no rule of loan decides risk.rate is 9",
        'rule "never" of loan never decides: where its other conditions hold, risk never gives '
        'what it needs, because of rule "young" of risk',
        'rule "dear" of loan never decides: risk.rate never has the value that it tests for',
    ]


def test_an_output_that_the_fed_table_does_not_take_is_a_gap(tmp_path):
    feeding = dmn(table("d", INPUTS[:1], [["< 3", '"A"'], ["-", '"B"']]))
    text = chained_dmn(feeding, table("e", [("d", "string", '"A"')], [["-", "1"]]))
    (gap,) = of_kind(review(written(tmp_path / "a.dmn", text)), "gap", "e")
    assert gap.conditions == {"d": ["B"]}


def test_too_many_faults_are_said_to_be_unlisted(tmp_path, monkeypatch):
    monkeypatch.setattr(decisions, "MOST_PER_TABLE", 2)
    rows = [[str(age), "1"] for age in (1, 1, 1, 3, 5)]
    events = review(written(tmp_path / "a.dmn", dmn(table("d", INPUTS[:1], rows, "UNIQUE"))))
    assert len(of_kind(events, "gap")) == len(of_kind(events, "overlap")) == 2
    assert [event.kind for event in events if isinstance(event, Unlisted)] == ["gap", "overlap"]


@pytest.mark.parametrize("can_decide", [True, False])
def test_the_second_solver_refutes_a_faulty_search(tmp_path, monkeypatch, can_decide):
    monkeypatch.setattr(Covers, "can_decide", lambda *_: can_decide)
    monkeypatch.setattr(Covers, "causes", lambda *_: [])
    with pytest.raises(BackendError, match="refutes"):
        review(written(tmp_path / "a.rules", "decide d:\n  a => A\n  a & b => B"))


@pytest.mark.parametrize("path", sorted((ROOT.parent / "shared/data/dmn").glob("*.dmn")))
def test_public_examples_of_faults_get_no_outcome(path):
    rules = read_rules(path)
    for event in review(path):
        if isinstance(event, Finding) and event.example:
            assert rules.check(event.example).no_outcome[0].cause == event.kind
