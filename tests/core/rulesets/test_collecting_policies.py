"""Tables that collect, aggregate or compute, against exhaustive search."""

import json
import operator
from fractions import Fraction
from itertools import combinations, product
from random import Random

import pytest

import contrastive_checker
from contrastive import InputError, read_rules
from contrastive.rules.terms import Terms
from contrastive.rulesets.cases import true_atoms
from contrastive.variables.expressions import Expression, constant, named
from support import seeds

DOMAINS = {"age": range(5), "tier": "ABC", "vip": (False, True), "card": (False, True)}
CASES = [dict(zip(DOMAINS, values, strict=True)) for values in product(*DOMAINS.values())]
HEAD = "var age: integer 0..4\nvar tier: A | B | C\nvar vip: flag\nvar card: flag\n"
FIRST_LINE = 6
TESTS = {
    "age < 2": lambda case: case["age"] < 2,
    "age >= 3": lambda case: case["age"] >= 3,
    "age >= 1": lambda case: case["age"] >= 1,
    "tier = A": lambda case: case["tier"] == "A",
    "tier != B": lambda case: case["tier"] != "B",
    "vip": lambda case: case["vip"],
    "!vip": lambda case: not case["vip"],
    "card": lambda case: case["card"],
}
NUMBERS = ["0.1", "0.2", "0.3", "-0.1", "2"]
ORDER = "output order " + " | ".join(NUMBERS)
LISTS = ["collect", "rule order", ORDER]
AGGREGATES = {"collect sum": sum, "collect min": min, "collect max": max, "collect count": len}
KINDS = [(policy, False) for policy in (*LISTS, *AGGREGATES)]
COMPUTED_KINDS = [("collect sum", True), ("first", True), ("collect", True), ("rule order", True)]
BACKENDS = ["sat", "asp", "bdd"]


class Table:
    """A random table, which evaluates itself without the project's code."""

    def __init__(self, seed, policy, is_computed=False):
        self.random = Random(f"{seed} {policy} {is_computed}")
        self.policy = policy
        self.outputs = [*NUMBERS, "0.1 * age", "0.1 * age"] if is_computed else NUMBERS
        self.rows = [self.new_row() for _ in range(5)]

    def new_row(self):
        tests = self.random.sample(sorted(TESTS), self.random.choice([1, 2]))
        return tests, self.random.choice(self.outputs)

    def text(self):
        rows = "".join(f"  {' & '.join(tests)} => {output}\n" for tests, output in self.rows)
        return f"{HEAD}decide points: {self.policy}\n{rows}"

    def hits(self, case):
        """The line and the value of each row that counts."""
        hits = [
            (line, Fraction(case["age"], 10) if "age" in output else Fraction(output))
            for line, (tests, output) in enumerate(self.rows, start=FIRST_LINE)
            if all(TESTS[test](case) for test in tests)
        ]
        if self.policy == ORDER:
            hits.sort(key=lambda hit: list(map(Fraction, NUMBERS)).index(hit[1]))
        return hits[:1] if self.policy == "first" else hits

    def outcome(self, case):
        values = [value for _, value in self.hits(case)]
        if self.policy in LISTS:
            return list(map(float, values))
        if not values and self.policy != "collect count":
            return None
        return float(AGGREGATES.get(self.policy, sum)(values))

    def meaning(self, outcome):
        """What two outcomes share if they count as the same."""
        return sorted(outcome) if self.policy == "collect" else outcome


def size_of(case, other):
    """How many values differ, and how far the one number moves."""
    return sum(case[name] != other[name] for name in case), abs(case["age"] - other["age"])


def changed(case, answer):
    return case | {name: new for name, (_, new) in answer.changes.items()}


def assert_is_least(answer, case, wanted_cases):
    if not wanted_cases:
        assert answer.status == "unsolvable"
        return
    assert answer.status == "optimal"
    assert changed(case, answer) in wanted_cases
    assert len(answer.changes) == min(size_of(case, other)[0] for other in wanted_cases)
    rivals = [
        other
        for other in wanted_cases
        if {name for name in case if case[name] != other[name]} == set(answer.changes)
    ]
    assert size_of(case, changed(case, answer)) == min(size_of(case, other) for other in rivals)


def is_in(case, region):
    def holds(value, extent):
        if not isinstance(extent, dict):
            return value in extent if isinstance(extent, list) else value == extent
        above = operator.ge if extent["low_included"] else operator.gt
        below = operator.le if extent["high_included"] else operator.lt
        is_above = extent["low"] is None or above(value, extent["low"])
        return is_above and (extent["high"] is None or below(value, extent["high"]))

    return all(holds(case[name], extent) for name, extent in region.items())


@pytest.mark.parametrize(("policy", "is_computed"), [*KINDS, *COMPUTED_KINDS])
@pytest.mark.parametrize("seed", seeds(1))
def test_outcomes_reasons_and_changes(seed, policy, is_computed, write):
    table = Table(seed, policy, is_computed)
    rules = read_rules(write("points.rules", table.text()))
    for case, backend in zip(table.random.sample(CASES, 3), BACKENDS, strict=True):
        outcome = table.outcome(case)
        answer = rules.why(case, backend=backend)
        record = json.loads(json.dumps(answer.to_dict()))
        assert record["outcome"] == outcome
        if outcome is not None and policy != "first":
            lines = [rule["line"] for rule in record["decided_by"]]
            assert lines == [line for line, _ in table.hits(case)]

        alike = [c for c in CASES if table.meaning(table.outcome(c)) == table.meaning(outcome)]
        others = [c for c in CASES if c not in alike and table.outcome(c) is not None]
        assert_is_least(answer, case, others)
        if others:
            assert answer.new_outcome == table.outcome(changed(case, answer))
        if outcome is not None:
            reasons = [
                set(names)
                for size in range(len(case) + 1)
                for names in combinations(case, size)
                if all(c in alike for c in CASES if all(c[name] == case[name] for name in names))
            ]
            assert set(answer.reason) in reasons
            assert len(answer.reason) == len(reasons[0])


@pytest.mark.parametrize(("policy", "is_computed"), [*KINDS, *COMPUTED_KINDS])
@pytest.mark.parametrize("seed", seeds(1))
def test_foils(seed, policy, is_computed, write):
    table = Table(seed, policy, is_computed)
    rules = read_rules(write("points.rules", table.text()))

    def values_of(case):
        outcome = table.outcome(case)
        return outcome if policy in LISTS else [] if outcome is None else [outcome]

    value = table.random.choice([value for case in CASES for value in values_of(case)])
    for sign, test in (("", operator.eq), (">= ", operator.ge), ("< ", operator.lt)):
        wanted = [c for c in CASES if any(test(other, value) for other in values_of(c))]
        case = table.random.choice(CASES)
        if case in wanted:
            with pytest.raises(InputError, match="has the foil already"):
                rules.why(case, f"{sign}{value}")
        for case in [c for c in table.random.sample(CASES, len(CASES)) if c not in wanted][:1]:
            assert_is_least(rules.why(case, f"{sign}{value}"), case, wanted)


@pytest.mark.parametrize(("policy", "is_computed"), KINDS)
@pytest.mark.parametrize("seed", seeds(2))
def test_diff(seed, policy, is_computed, write):
    old, new = Table(seed, policy), Table(seed, policy)
    if new.random.random() < 0.5:
        new.rows[2] = new.new_row()
    else:
        new.random.shuffle(new.rows)
    answer = read_rules(write("old.rules", old.text())).diff(write("new.rules", new.text()))
    for case in CASES:
        before, after = old.meaning(old.outcome(case)), new.meaning(new.outcome(case))
        moves = [move for move in answer.moved if is_in(case, move.region)]
        assert bool(moves) == (before != after)
        for move in moves:
            assert (old.meaning(move.old), new.meaning(move.new)) == (before, after)
            assert {line for line, _ in new.hits(case)} <= {rule.line for rule in move.new_rules}
    assert answer.same == (not answer.moved)
    assert "points" in answer.card()


@pytest.mark.parametrize(("policy", "is_computed"), KINDS)
@pytest.mark.parametrize("seed", seeds(2))
def test_lint(seed, policy, is_computed, write):
    table = Table(seed, policy)
    table.rows.append((["age < 2", "age >= 3"], "2"))
    findings = read_rules(write("points.rules", table.text())).lint(crosscheck=True).findings
    assert {finding.kind for finding in findings} <= {"gap", "unreachable"}
    gaps = [finding.conditions for finding in findings if finding.kind == "gap"]
    for case in CASES:
        assert any(is_in(case, gap) for gap in gaps) == (table.outcome(case) is None)
    reached = {line for case in CASES for line, _ in table.hits(case)}
    unreachable = {finding.line for finding in findings if finding.kind == "unreachable"}
    assert unreachable == set(range(FIRST_LINE, FIRST_LINE + len(table.rows))) - reached


@pytest.mark.parametrize(("policy", "is_computed"), [*KINDS, *COMPUTED_KINDS[:2]])
@pytest.mark.parametrize("seed", seeds(1))
def test_a_table_that_feeds_another(seed, policy, is_computed, write):
    table = Table(seed, policy, is_computed)
    text = f"{table.text()}decide offer:\n  points >= 0.3 => Yes\n  card => No\n"
    rules = read_rules(write("offer.rules", text))

    def offer(case):
        points = table.outcome(case)
        values = points if policy in LISTS else [points]
        is_met = any(value is not None and value >= 0.3 for value in values)
        return "Yes" if is_met else "No" if case["card"] else None

    case = table.random.choice(CASES)
    answer = rules.why(case)
    chain = [(step["decision"], step["outcome"]) for step in answer.to_dict()["chain"]]
    assert chain == [("points", table.outcome(case)), ("offer", offer(case))]
    assert_is_least(answer, case, [c for c in CASES if offer(c) not in (None, offer(case))])
    assert "On the way" in answer.card()

    findings = rules.lint(crosscheck=True).findings
    gaps = [f.conditions for f in findings if f.kind == "gap" and f.decision == "offer"]
    for case in CASES:
        # A gap may name the feeding table's output, or a multiple of age that is compared.
        known = case | {"points": table.outcome(case), "(age)": case["age"]}
        is_listed = any(is_in(known, gap) for gap in gaps)
        if is_listed or table.outcome(case) is not None:
            assert is_listed == (offer(case) is None)


@pytest.mark.parametrize("seed", seeds(2))
def test_functions_of_a_list(seed, write):
    table = Table(seed, "rule order")
    book = read_rules(write("points.rules", table.text())).book
    functions = {
        ("count",): len,
        ("sum",): lambda values: sum(values) if values else None,
        ("max",): lambda values: max(values, default=None),
        ("list contains", 0.2): lambda values: Fraction("0.2") in values,
        ("=", (Fraction(2),)): lambda values: values == [2],
    }
    for (function, *arguments), expected in functions.items():
        term = Terms(book).of(Expression(function, (named("points"), *map(constant, arguments))))
        for case in CASES:
            case_atoms = true_atoms(book, case)
            (piece,) = (piece for piece, formula in term.items() if formula.value(case_atoms))
            assert piece.value == expected([value for _, value in table.hits(case)])


DRINKS = f"""{HEAD}decide drinks: collect
  age >= 3 => Beer
  vip => Wine
  card => Water
"""
CHILD = {"age": 1, "tier": "A", "vip": False, "card": False}


def test_an_empty_list_is_an_outcome(write):
    rules = read_rules(write("drinks.rules", DRINKS))
    answer = rules.why(CHILD, ["Beer", "Wine"])
    assert (answer.outcome, answer.decided_by) == ([], [])
    assert str(answer).startswith("[], as no rule matches\nChange age from 1 to 3; turn on vip, ")
    assert answer.new_outcome == ["Beer", "Wine"]
    assert rules.check(CHILD).valid


def test_a_table_of_cases_counts_each_rule_that_matches(write):
    rules = read_rules(write("drinks.rules", DRINKS))
    records = rules.why_rows([CHILD, CHILD | {"vip": True, "card": True}], "Wine")
    assert [(record["status"], record["outcome"]) for record in records] == [
        ("optimal", []),
        ("skipped", ["Wine", "Water"]),
    ]
    assert [count for _, count in records.summary.deciding_rules] == [0, 1, 1]


def test_a_partial_case_says_nothing_false_of_a_list(write):
    answer = read_rules(write("drinks.rules", DRINKS)).check({"age": 1, "vip": False}, partial=True)
    assert answer.valid
    assert not answer.outcomes


@pytest.mark.parametrize(("policy", "is_computed"), KINDS)
def test_certificates_hold(policy, is_computed, write):
    table = Table(0, policy)
    path = write("points.rules", table.text())
    rules = read_rules(path)
    for answer in (rules.why(CASES[-1]), rules.diff(path)):
        certificate = write("points.cert.json", json.dumps(answer.certificate()))
        assert contrastive_checker.main([str(certificate)]) == 0


def test_a_computed_outcome_is_exact(write):
    text = "var debt: number 0..\ndecide fee:\n  debt > 10 => debt / 3\n  otherwise => 0\n"
    answer = read_rules(write("fee.rules", text)).why({"debt": 100}, "<= 20")
    assert str(answer).startswith("100/3 by ")
    assert (answer.changes, answer.new_outcome) == ({"debt": (100, 60)}, 20)


def test_a_foil_may_compare_a_computed_date(write):
    text = "var start: date\ndecide due:\n  otherwise => start + 10\n"
    answer = read_rules(write("due.rules", text)).why({"start": "2026-01-01"}, ">= 2026-01-20")
    assert answer.to_dict()["changes"] == {"start": ["2026-01-01", "2026-01-10"]}


@pytest.mark.parametrize(
    ("policy", "outcome"), [("collect", [5]), ("collect sum", 5), ("collect count", 5)]
)
def test_a_default_applies_only_if_no_rule_matches(policy, outcome, write):
    rules = read_rules(write("d.rules", f"decide d: {policy}\n  vip => 1\n  otherwise => 5\n"))
    answer = rules.why({"vip": False})
    assert answer.outcome == outcome
    assert answer.new_outcome in (1, [1])


def test_the_bands_of_a_score_are_never_added_up(write):
    rows = "".join(f"  age = {age} => {2**age}\n" for age in range(40))
    text = f"var age: integer 0..39\ndecide score: collect sum\n{rows}"
    answer = read_rules(write("score.rules", text)).why({"age": 3}, "> 100")
    assert (answer.outcome, answer.changes) == (8, {"age": (3, 7)})


def test_a_sum_of_many_rows_stays_small_and_has_a_limit(write, monkeypatch):
    def scorecard(points):
        rows = "".join(f"  f{index} => {value}\n" for index, value in enumerate(points))
        return write("score.rules", f"decide score: collect sum\n{rows}")

    case = {f"f{index}": index == 0 for index in range(30)}
    answer = read_rules(scorecard([1 + index % 3 for index in range(30)])).why(case, ">= 7")
    assert (answer.outcome, len(answer.changes)) == (1, 2)
    monkeypatch.setattr("contrastive.rules.partial_results.MOST_PARTIAL_RESULTS", 1000)
    with pytest.raises(InputError, match="the sum of score has over 1,000 partial results"):
        read_rules(scorecard([2**index for index in range(30)])).why(case)
