"""Dates and null in `why`, `check`, `diff` and `lint`, against a search of all cases."""

import json
import operator
from datetime import date, datetime, timedelta
from itertools import product
from random import Random

import pytest

from contrastive import Costs, Limits, read_rules
from contrastive.errors import InputError

DAYS = [date(2024, 2, 27) + timedelta(days=count) for count in range(5)]
DOMAINS = {
    "start": [None, *DAYS],
    "end": DAYS,
    "score": [None, *range(4)],
    "region": [None, "EU", "US"],
}
DECLARATIONS = """\
var start: date 2024-02-27..2024-03-02 or null
var end: date 2024-02-27..2024-03-02
var score: integer 0..3 or null
var region: EU | US or null
"""
CASES = [dict(zip(DOMAINS, values, strict=True)) for values in product(*DOMAINS.values())]
TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS |= {"=": operator.eq, "!=": operator.ne}
SEEDS = [0, 1, 2, 3, 30, 40]


def passes(sign, value, bound):
    if sign not in ("=", "!=") and (value is None or bound is None):
        return False
    return TESTS[sign](value, bound)


def random_test(random):
    """Returns a comparison as a text, and as a function of a case."""
    sign = random.choice(list(TESTS))
    if random.random() < 0.25:
        days = random.randint(-1, 2)
        return f"end - start {sign} {days}", lambda case: passes(
            sign, case["start"] and (case["end"] - case["start"]).days, days
        )
    name = random.choice(list(DOMAINS))
    bound = random.choice(DOMAINS[name])
    if bound is None or name == "region":
        sign = random.choice(["=", "!="])
    text = f"{name} {sign} {'null' if bound is None else bound}"
    return text, lambda case: passes(sign, case[name], bound)


class Table:
    def __init__(self, random, path, has_default=True):
        self.rows = [([random_test(random), random_test(random)], outcome) for outcome in "ABA"]
        self.default = "B" if has_default else None
        lines = [f"  {first[0]} & {second[0]} => {result}" for (first, second), result in self.rows]
        if has_default:
            lines.append("  otherwise => B")
        path.write_text(DECLARATIONS + "decide plan:\n" + "\n".join(lines) + "\n")
        self.rules = read_rules(path)

    def outcome(self, case):
        for tests, outcome in self.rows:
            if all(holds(case) for _, holds in tests):
                return outcome
        return self.default


def from_json(name, value):
    """Returns a value of the JSON as `DOMAINS` has it. Fails for a date that is no text."""
    return date.fromisoformat(value) if name in ("start", "end") and value is not None else value


def case_from_json(values):
    return {name: from_json(name, value) for name, value in values.items()}


def is_within(case, conditions):
    """Whether a case meets the conditions of a region or a reason, as JSON has them."""
    for name, extent in conditions.items():
        value = case.get(name)
        if name == "(end - start)" and case["start"] is not None:
            value = (case["end"] - case["start"]).days
        if not isinstance(extent, dict):
            is_met = value in (extent or [None])
        elif value is None:
            is_met = extent.get("null", False)
        else:
            low, high = from_json(name, extent["low"]), from_json(name, extent["high"])
            is_met = (low is None or low <= value) and (high is None or value <= high)
        if not is_met:
            return False
    return True


def json_of(answer):
    return json.loads(json.dumps(answer.to_dict(), allow_nan=False))


def distance(first, second):
    return sum(first[name] != second[name] for name in DOMAINS)


@pytest.mark.parametrize("seed", SEEDS)
def test_why_gives_the_fewest_changes_and_a_sufficient_reason(seed, tmp_path):
    random = Random(seed)
    table = Table(random, tmp_path / "plan.rules")
    for case in random.sample(CASES, 3):
        outcome = table.outcome(case)
        foil = "A" if outcome == "B" else "B"
        answer = json_of(table.rules.why(case, foil))
        assert answer["outcome"] == outcome
        others = [other for other in CASES if table.outcome(other) == foil]
        if not others:
            assert answer["status"] == "unsolvable"
            continue
        moves = {name: new for name, (_, new) in answer["changes"].items()}
        assert case | case_from_json(moves) in others
        assert len(moves) == min(distance(case, other) for other in others)
        reason = case_from_json(answer["reason"])
        assert reason.items() <= case.items()
        assert not any(reason.items() <= other.items() for other in others)


def cost(case, changed):
    """The fee of 1 and the distance for each change. A move from or to null is the whole span."""
    total = 0
    for name, old in case.items():
        new = changed[name]
        if old == new:
            continue
        if name == "region" or old is None or new is None:
            total += 2
        else:
            total += 1 + (abs(new - old) / 3 if name == "score" else abs((new - old).days) / 4)
    return total


@pytest.mark.parametrize("seed", SEEDS)
def test_why_gives_the_cheapest_change(seed, tmp_path):
    random = Random(seed)
    table = Table(random, tmp_path / "plan.rules")
    case = random.choice(CASES)
    foil = "A" if table.outcome(case) == "B" else "B"
    costs = [cost(case, other) for other in CASES if table.outcome(other) == foil]
    answer = table.rules.why(case, foil, objective="cost")
    assert answer.cost == (pytest.approx(min(costs), abs=1e-4) if costs else None)


@pytest.mark.parametrize("seed", SEEDS)
def test_check_repairs_with_the_fewest_changes(seed, tmp_path):
    random = Random(seed)
    tests = [random_test(random) for _ in range(3)]
    path = tmp_path / "valid.rules"
    path.write_text(DECLARATIONS + "".join(f"{text}\n" for text, _ in tests))
    valid = [case for case in CASES if all(holds(case) for _, holds in tests)]
    case = random.choice(CASES)
    answer = json_of(read_rules(path).check(case))
    assert answer["valid"] == (case in valid)
    if valid and case not in valid:
        moves = {name: new for name, (_, new) in answer["changes"].items()}
        assert case | case_from_json(moves) in valid
        assert len(moves) == min(distance(case, other) for other in valid)


@pytest.mark.parametrize("seed", SEEDS)
def test_diff_has_just_the_cases_that_change(seed, tmp_path):
    random = Random(seed)
    old, new = (Table(random, tmp_path / name) for name in ("old.rules", "new.rules"))
    moves = json_of(old.rules.diff(new.rules))["moved"]
    for case in CASES:
        before, after = old.outcome(case), new.outcome(case)
        claimed = {(move["old"], move["new"]) for move in moves if is_within(case, move["region"])}
        assert claimed == (set() if before == after else {(before, after)}), case
    for move in moves:
        assert new.outcome(case_from_json(move["example"])) == move["new"]


@pytest.mark.parametrize("seed", SEEDS)
def test_lint_has_just_the_gaps(seed, tmp_path):
    table = Table(Random(seed), tmp_path / "plan.rules", has_default=False)
    findings = json_of(table.rules.lint(details=True))["findings"]
    gaps = [finding for finding in findings if finding["kind"] == "gap"]
    for case in CASES:
        is_claimed = any(is_within(case, gap["conditions"]) for gap in gaps)
        assert is_claimed == (table.outcome(case) is None), case
    for gap in gaps:
        assert table.outcome(CASES[-1] | case_from_json(gap["example"])) is None


PLAN = """\
var start: date
var score: number 0..100 or null
decide plan:
  score = null => Manual
  start >= 2026-01-01 & score >= 50 => Approved
  otherwise => Declined
"""


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "plan.rules"
    path.write_text(PLAN)
    return read_rules(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("case.json", '{"start": "2025-12-30", "score": null}'),
        ("case.toml", 'start = 2025-12-30\nscore = "null"'),
    ],
)
def test_a_file_gives_a_date_and_null(plan, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    changes = json_of(plan.why(tmp_path / name, "Approved"))["changes"]
    assert changes == {"start": ["2025-12-30", "2026-01-01"], "score": [None, 50]}


@pytest.mark.parametrize("form", ["frame", "csv", "xlsx"])
def test_a_table_gives_dates_and_an_empty_cell_is_null(plan, tmp_path, form):
    pandas = pytest.importorskip("pandas")
    starts = pandas.to_datetime(["2025-12-30", "2026-01-01"])
    rows = frame = pandas.DataFrame({"start": starts, "score": [60.5, None]})
    if form != "frame":
        rows = tmp_path / f"cases.{form}"
        (frame.to_csv if form == "csv" else frame.to_excel)(rows, index=False)
    assert [record["changes"] for record in plan.why_rows(rows, "Approved")] == [
        {"start": ["2025-12-30", "2026-01-01"]},
        {"score": [None, 50]},
    ]


def test_a_date_takes_limits_and_costs_in_days(plan):
    case = {"start": date(2025, 12, 30), "score": 60}
    limits = Limits(ranges={"start": (date(2026, 1, 9), None)})
    costs = Costs(scales={"start": 5}, fee=0)
    answer = plan.why(case, "Approved", limits=limits, objective="cost", costs=costs)
    assert (answer.changes["start"][1].date, answer.cost) == (date(2026, 1, 9), 2)
    assert plan.why(case, "Approved", limits=Limits(move_by={"start": (0, 1)})).changes is None


@pytest.mark.parametrize(
    ("start", "limits", "cause"),
    [
        ("2025-02-29", None, "the date 2025-02-29 does not exist"),
        ("01/02/2025", None, "year-month-day"),
        (20250102, None, "year-month-day"),
        (datetime(2025, 1, 2, 9, 30), None, "time of day"),
        (None, None, "needs a single value"),
        ("2025-01-02", Limits(ranges={"start": (2026, None)}), "is given in dates"),
        ("2025-01-02", Limits(ranges={"score": ("2026-01-01", None)}), "is given in numbers"),
        ("2025-01-02", Limits(move_by={"start": (0, "10%")}), "a number of days"),
    ],
)
def test_a_bad_date_gets_its_cause(plan, start, limits, cause):
    with pytest.raises(InputError, match=cause):
        plan.why({"start": start, "score": 1}, "Approved", limits=limits)
