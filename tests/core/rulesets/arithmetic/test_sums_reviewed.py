"""`lint`, `diff` and partial checks on rules with arithmetic give what exhaustive search gives."""

import json
from fractions import Fraction
from itertools import combinations, product
from random import Random
from typing import NamedTuple

import pytest

from contrastive import read_rules
from contrastive.logic.explanation import Literal
from contrastive.rulesets.arithmetic.solver import Arithmetic, Conflict
from contrastive.rulesets.cases import literals_in
from contrastive.variables import Interval
from support import seeds

RANGES = {"x": range(5), "y": range(-2, 4), "z": range(4)}
HEAD = [f"var {name}: integer {span[0]}..{span[-1]}" for name, span in RANGES.items()]
CASES = [dict(zip(RANGES, values, strict=True)) for values in product(*RANGES.values())]
SHAPES = [
    "{a}",
    "{a} + {b}",
    "2 * {a} - 3 * {b}",
    "x + y - z",
    "min({a}, {b})",
    "max({a}, 2 * {b})",
    "abs({a} - {b})",
    "if({a} > 1, {b}, {a} + {b})",
    "{a} / {b}",
]
OUTCOMES = ["1", "2", "1 * x", "x + y", "2 * z"]


def value_of(text, case):
    """Evaluates an expression of these tests as Python, in fractions."""
    names = {name: Fraction(value) for name, value in case.items()}
    names["choose"] = lambda condition, first, second: first if condition else second
    return eval(text.replace("if(", "choose(").replace(" = ", " == "), names)


def passes(comparison, case):
    try:
        return value_of(comparison, case)
    except ZeroDivisionError:
        return False


class Condition(NamedTuple):
    """Comparisons that are joined by `&` or by `|`."""

    sign: str
    comparisons: list

    def __str__(self):
        return f" {self.sign} ".join(self.comparisons)

    def holds(self, case):
        combine = all if self.sign == "&" else any
        return combine(passes(comparison, case) for comparison in self.comparisons)


def random_condition(random, sign):
    comparisons = []
    for _ in range(random.randint(1, 2)):
        first, second = random.sample(list(RANGES), 2)
        expression = random.choice(SHAPES).format(a=first, b=second)
        test = random.choice(["<", "<=", ">", ">=", "="])
        comparisons.append(f"{expression} {test} {random.randint(0, 3)}")
    return Condition(sign, comparisons)


class World(NamedTuple):
    """Rules and a table, as a file and as plain Python."""

    rules: list
    rows: list
    policy: str = "first"

    @classmethod
    def random(cls, random, policy="first"):
        rules = [random_condition(random, "|") for _ in range(random.randint(0, 3))]
        rows = [(random_condition(random, "&"), random.choice(OUTCOMES)) for _ in range(4)]
        return cls(rules, rows, policy)

    def read(self, path):
        lines = [*HEAD, *(f"rule{number}: {rule}" for number, rule in enumerate(self.rules))]
        if self.rows:
            lines.append("decide fee:" if self.policy == "first" else f"decide fee: {self.policy}")
        for number, (condition, outcome) in enumerate(self.rows):
            lines.append(f"  row{number}: {condition} => {outcome}")
        path.write_text("\n".join(lines))
        return read_rules(path)

    def is_valid(self, case):
        return all(rule.holds(case) for rule in self.rules)

    def matches(self, case):
        return [number for number, (condition, _) in enumerate(self.rows) if condition.holds(case)]

    def outcome(self, case):
        matches = self.matches(case)
        return value_of(self.rows[matches[0]][1], case) if matches else None


def lies_in(region, case):
    return all(value_of(name, case) in Interval(**ends) for name, ends in region.items())


def numbers_of(findings, kind):
    """Returns for each finding of a kind the numbers of its rules."""
    of_kind = [finding for finding in findings if finding.kind == kind]
    return {tuple(int(rule.name[-1]) for rule in finding.rules) for finding in of_kind}


@pytest.mark.parametrize("seed", seeds(8))
def test_lint_finds_just_the_faults_that_there_are(seed, tmp_path):
    world = World.random(Random(seed), policy="unique" if seed % 2 else "first")
    answer = world.read(tmp_path / "fee.rules").lint(details=True, crosscheck=True)
    findings = answer.findings
    valid = list(filter(world.is_valid, CASES))
    assert answer.status == "optimal"
    assert ("void" in answer.counts) == (not valid)
    if not valid:
        return

    gaps = [finding.conditions for finding in findings if finding.kind == "gap"]
    for case in valid:
        assert any(lies_in(gap, case) for gap in gaps) == (not world.matches(case))
    for finding in findings:
        if finding.example is not None:
            assert finding.example in valid
            assert lies_in(finding.conditions, finding.example)

    matches = list(map(world.matches, valid))
    if world.policy == "unique":
        overlaps = {pair for rows in matches for pair in combinations(rows, 2)}
        assert numbers_of(findings, "overlap") == overlaps
        matches = [rows for rows in matches if len(rows) == 1]
    deciding = {rows[0] for rows in matches if rows}
    unreachable = {(row,) for row in range(len(world.rows)) if row not in deciding}
    assert numbers_of(findings, "unreachable") == unreachable

    broken = [[not rule.holds(case) for rule in world.rules] for case in CASES]
    needed = {verdicts.index(True) for verdicts in broken if sum(verdicts) == 1}
    redundant = {(rule,) for rule in range(len(world.rules)) if rule not in needed}
    assert numbers_of(findings, "redundant") == redundant


def edited(world, random):
    """Returns a world with one row and one outcome replaced, and maybe a rule."""
    rows = list(world.rows)
    rows[random.randrange(4)] = random_condition(random, "&"), random.choice(OUTCOMES)
    rows[0] = rows[0][0], random.choice(OUTCOMES)
    rules = [*world.rules[1:], random_condition(random, "|")]
    return World(random.choice([rules, world.rules]), rows)


@pytest.mark.parametrize("seed", seeds(6))
def test_diff_lists_just_the_cases_that_changed(seed, tmp_path):
    random = Random(seed)
    old = World.random(random)
    new = edited(old, random)
    answer = old.read(tmp_path / "old.rules").diff(new.read(tmp_path / "new.rules"))

    for valid_in, other, changed_rules in (
        (old, new, answer.forbidden),
        (new, old, answer.allowed),
    ):
        valid = list(filter(valid_in.is_valid, CASES))
        rules = {f"rule{number}": rule for number, rule in enumerate(other.rules)}
        broken = {name for name, rule in rules.items() if not all(map(rule.holds, valid))}
        assert {changed.name for changed in changed_rules} == broken
        for changed in changed_rules:
            alike = [case for case in CASES if case.items() >= changed.because.items()]
            assert changed.example in valid
            assert not any(map(rules[changed.name].holds, alike))

    for case in CASES:
        if old.is_valid(case) and new.is_valid(case):
            is_listed = any(lies_in(move.region, case) for move in answer.moved)
            assert is_listed == (old.outcome(case) != new.outcome(case))
    assert all(lies_in(move.region, move.example) for move in answer.moved)


@pytest.mark.parametrize("seed", seeds(4))
def test_lint_since_lists_just_the_new_gaps(seed, tmp_path):
    random = Random(seed)
    old = World.random(random)
    new = edited(old, random)
    answer = new.read(tmp_path / "new.rules").lint(since=old.read(tmp_path / "old.rules"))
    gaps = [finding for finding in answer.findings if finding.kind == "gap"]
    new_gap_cases = [
        case
        for case in filter(new.is_valid, CASES)
        if not new.matches(case) and (old.matches(case) or not old.is_valid(case))
    ]
    assert all(any(lies_in(gap.conditions, case) for gap in gaps) for case in new_gap_cases)
    assert all(gap.example in new_gap_cases for gap in gaps)


@pytest.mark.parametrize("seed", seeds(5))
def test_a_partial_check_finds_what_the_choices_force(seed, tmp_path):
    random = Random(seed)
    world = World.random(random)
    rules = world.read(tmp_path / "fee.rules")
    for count in (1, 2, 2):
        names = random.sample(list(RANGES), count)
        chosen = {name: random.choice(RANGES[name]) for name in names}
        answer = rules.check(chosen, partial=True)
        completions = [
            case
            for case in CASES
            if case.items() >= chosen.items() and world.is_valid(case) and world.matches(case)
        ]
        assert answer.valid == bool(completions)
        if not completions:
            continue
        left = {name: {case[name] for case in completions} for name in RANGES.keys() - chosen}
        forced = {name: min(values) for name, values in left.items() if len(values) == 1}
        assert answer.forced == forced
        outcomes = set(map(world.outcome, completions))
        if answer.outcomes or len(completions) == 1:
            assert outcomes == {answer.outcomes["fee"]}


def rules_of(tmp_path, *lines, name="rules"):
    path = tmp_path / f"{name}.rules"
    path.write_text("\n".join(["var income: number 0..", "var debt: number 0..", *lines]))
    return read_rules(path)


def test_a_gap_between_real_sums_is_worded_as_they_are_written(tmp_path):
    rows = ["  income - 0.1 * debt > 500 => Yes", "  income - 0.1 * debt < 499.5 => No"]
    (gap,) = rules_of(tmp_path, "decide loan:", *rows).lint().findings
    assert gap.message == "gap: no rule decides 499.5 ≤ income - 0.1 * debt ≤ 500"
    assert gap.example == {"income": 500, "debt": 0}


def test_a_sum_that_is_a_date_is_bounded_by_a_date(tmp_path):
    head = ["var start: date", "var term: integer 0..", "decide loan:"]
    (gap,) = rules_of(tmp_path, *head, "  start + term > 2026-01-01 => Yes").lint().findings
    assert gap.message == "gap: no rule decides start + term ≤ 2026-01-01"


def test_an_example_may_need_a_number_that_is_no_decimal(tmp_path):
    answer = rules_of(tmp_path, "decide loan:", "  3 * debt != 1 => Yes").lint()
    (gap,) = answer.findings
    assert repr(gap.example["debt"]) == "1/3"
    assert json.loads(json.dumps(answer.to_dict()))["findings"][0]["example"]["debt"] == 1 / 3


def test_a_sum_that_is_written_in_another_way_means_the_same(tmp_path):
    old = rules_of(tmp_path, "debt <= 3 * income", name="old")
    assert old.diff(rules_of(tmp_path, "0.3 * income - 0.1 * debt >= 0")).same
    (changed,) = old.diff(rules_of(tmp_path, "debt < 3 * income")).forbidden
    assert changed.example["debt"] == 3 * changed.example["income"]


def test_computed_outcomes_are_compared_by_their_values(tmp_path):
    def version(name, fee):
        rows = [f"  debt = 100 => {fee}", "  otherwise => 0"]
        return rules_of(tmp_path, "decide fee:", *rows, name=name)

    old = version("old", "2 * debt")
    assert old.diff(version("same", "debt + 100")).same
    moves = old.diff(version("other", "debt + income")).moved
    assert {move.example["debt"] for move in moves} == {100}
    assert sorted(move.example["income"] > 100 for move in moves) == [False, True]


def test_a_chosen_number_narrows_the_others_in_its_sums(tmp_path):
    rules = rules_of(tmp_path, "3 * debt <= income")
    assert rules.check({"income": 100}, partial=True).narrowed == {"debt": "debt ≤ 100/3"}
    assert rules.check({"income": 0}, partial=True).forced == {"debt": 0}


def test_a_gap_at_null_is_not_taken_for_a_value_of_a_sum(tmp_path):
    lines = ["var rent: number 0.. or null", "decide loan:", "  income - rent > 500 => Yes"]
    gaps = rules_of(tmp_path, *lines).lint(crosscheck=True).findings
    assert {gap.example["rent"] is None for gap in gaps} == {True, False}


def test_an_example_that_rests_on_a_product_may_be_impossible(tmp_path):
    answer = rules_of(tmp_path, "decide loan:", "  income * debt >= 0 => Yes").lint()
    (gap,) = answer.findings
    assert "may be impossible, since income * debt is taken as free" in gap.message
    assert answer.assumptions == gap.assumptions != []


def test_a_gap_of_a_table_that_reads_no_product_is_certain(tmp_path):
    loan = ["decide loan:", "  income * debt > 9 => No", "  otherwise => Yes"]
    (gap,) = (
        rules_of(tmp_path, *loan, "decide rich:", "  income < 5 | debt < 5 => No").lint().findings
    )
    assert gap.example == {"income": 5, "debt": 5, "income * debt": 25}
    assert not gap.assumptions


def test_a_product_is_free_until_the_choices_settle_it(tmp_path):
    rules = rules_of(tmp_path, "income * debt <= 100")
    assert "taken as free" in rules.check({"income": 20}, partial=True).assumptions[0]
    assert not rules.check({"income": 20, "debt": 6}, partial=True).valid


@pytest.mark.parametrize("seed", seeds(3))
def test_a_conflict_is_real_and_minimal(seed, tmp_path):
    random = Random(seed)
    book = (
        World([random_condition(random, "|") for _ in range(8)], []).read(tmp_path / "a.rules").book
    )
    arithmetic = Arithmetic(book)
    cases = [set(literals_in(book, case)) for case in CASES]
    for _ in range(10):
        literals = [Literal(name, random.random() < 0.5) for name in arithmetic.atoms()]
        literals = random.sample(literals, 6)
        solution = arithmetic.solve(literals, near={})
        if not isinstance(solution, Conflict):
            assert set(literals) <= set(literals_in(book, solution))
            continue
        conflict = set(solution.literals)
        assert conflict <= set(literals)
        assert not any(conflict <= case for case in cases)
        assert all(any(conflict - {spare} <= case for case in cases) for spare in conflict)
