"""Each row's answer against exhaustive search, and against the single answer."""

import json
import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import contrastive_checker
from contrastive import Costs, InputError, Limits, load, read_rules
from contrastive.rulesets import ruleset
from contrastive.rulesets.batch import hitting, nearest, reason_finder
from rule_worlds import CASES, World, agrees, distance, fewest_that_rule_out, moved
from support import ROOT, seeds

LOAN = ROOT / "configs/examples/loan.rules"
APPLICANT = {"age": 30, "income": 50000, "region": "APAC", "card": True}
# With whole numbers at the start and in the limits, the halves of `CASES` reach every cell.
STARTS = [case for case in CASES if case["load"] % 1 == 0]
LIMITS = [
    (None, lambda old, new: True),
    (Limits(frozen=["age", "card"]), lambda old, new: not moved(old, new) & {"age", "card"}),
    (Limits(only=["load"]), lambda old, new: moved(old, new) <= {"load"}),
    (
        Limits(rise_only=["age", "vip"], fall_only=["load"]),
        lambda old, new: (
            new["age"] >= old["age"] and new["vip"] >= old["vip"] and new["load"] <= old["load"]
        ),
    ),
    (
        Limits(move_by={"age": (-1.5, 1.5), "load": (-1, 2)}),
        lambda old, new: abs(new["age"] - old["age"]) < 2 and -1 <= new["load"] - old["load"] <= 2,
    ),
    (
        Limits(ranges={"age": (2, 5)}, categories={"region": ["EU", "US"]}, rules=["card -> vip"]),
        lambda old, new: (
            2 <= new["age"] <= 5 and new["region"] != "APAC" and new["vip"] >= new["card"]
        ),
    ),
    (
        Limits(move_within={"load": (1, 2), "region": ["US"]}),
        lambda old, new: (
            new["load"] in (old["load"], 1, 1.5, 2) and new["region"] in (old["region"], "US")
        ),
    ),
]


def rules_of(tmp_path, text, suffix=".rules"):
    path = tmp_path / f"world{suffix}"
    path.write_text(text)
    return read_rules(path)


def after(case, changes):
    return case | {name: new for name, (_, new) in changes.items()}


def measure(case, other):
    return len(moved(case, other)), distance(case, other)


def assert_least(record, case, permitted):
    """Each alternative is the best of the permitted cases that include no earlier one."""
    assert record["backend"] == "direct"
    assert record["status"] == ("optimal" if permitted else "unsolvable")
    for changes in record["alternatives"]:
        assert measure(case, after(case, changes)) == min(measure(case, new) for new in permitted)
        permitted = [new for new in permitted if not moved(case, new) >= changes.keys()]
    assert len(record["alternatives"]) == 2 or not permitted


@pytest.mark.parametrize("seed", seeds(14))
def test_why_agrees_with_exhaustive_search(tmp_path, seed):
    world = World(seed)
    limits, keeps_limits = LIMITS[seed % len(LIMITS)]
    cases = Random(seed).sample(STARTS, 12)
    outcomes = [(case, world.outcome(case), not world.broken(case)) for case in CASES]
    records = rules_of(tmp_path, world.as_rules()).why_rows(cases, limits=limits, n=2)
    for case, record in zip(cases, records, strict=True):
        fact = world.outcome(case)
        assert record["outcome"] == fact
        assert [rule["name"] for rule in record["broken"]] == world.broken(case)
        wanted = [new for new, outcome, valid in outcomes if valid and outcome not in (None, fact)]
        assert_least(record, case, [new for new in wanted if keeps_limits(case, new)])
        if fact is not None:
            is_broken = bool(world.broken(case))
            others = [
                new for new, outcome, valid in outcomes if outcome != fact and (valid or is_broken)
            ]
            assert len(record["reason"]) == fewest_that_rule_out(case, others)
            assert not any(agrees(other, record["reason"]) for other in others)


@pytest.mark.parametrize("seed", seeds(7))
def test_check_agrees_with_exhaustive_search(tmp_path, seed):
    world = World(100 + seed)
    limits, keeps_limits = LIMITS[seed % len(LIMITS)]
    cases = Random(seed).sample(STARTS, 20)
    valid = [case for case in CASES if not world.broken(case) and world.outcome(case)]
    records = rules_of(tmp_path, world.as_rules()).check_rows(cases, limits=limits, n=2)
    for case, record in zip(cases, records, strict=True):
        assert record["valid"] == (case in valid)
        if record["valid"]:
            assert bool(record["notes"]) != keeps_limits(case, case)
        else:
            assert_least(record, case, [new for new in valid if keeps_limits(case, new)])
    assert records.summary.valid == sum(case in valid for case in cases)


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("policy", ["UNIQUE", "ANY", "PRIORITY"])
def test_hit_policies_foils_and_costs_agree_with_exhaustive_search(tmp_path, policy, seed):
    world = World(200 + seed)
    cases = Random(seed).sample(STARTS, 15)
    weights = {"age": 7, "card": 3}
    records = rules_of(tmp_path, world.as_dmn(policy), ".dmn").why_rows(
        cases, "A", objective="cost", costs=Costs(weights, fee=0.25)
    )
    wanted = [case for case in CASES if world.outcome(case, policy) == "A"]
    for case, record in zip(cases, records, strict=True):
        assert record["outcome"] == world.outcome(case, policy)
        assert (record["status"] == "skipped") == (case in wanted)
        if wanted and case not in wanted:
            costs = [len(moved(case, new)) / 4 + distance(case, new, weights) for new in wanted]
            assert record["cost"] == pytest.approx(min(costs), abs=1e-4)


CHAINED = """
var age: integer 0..6
var load: number 0..4
var region: EU | US | APAC
counted: atmost(1, card, vip, age > 4) <-> (load != 2.5 ^ region = US ^ card)
some: exactly(2, card, vip, age > 1) -> atleast(1, load > 0.25, region = EU)
decide risk:
  age < 2 | load > 3 => High
  region = EU & ~card => Low
  vip => Medium
decide loan:
  risk = Low & load <= 1.5 => status = Approved, rate = 1
  risk != High & age >= 4 => status = Approved, rate = 2
  risk = High => status = Declined, rate = 0
"""


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("question", ["why", "check"])
def test_a_row_has_the_single_answer_but_for_ties(tmp_path, question, seed):
    rules = rules_of(tmp_path, CHAINED if seed % 2 else World(seed).as_rules())
    cases = Random(seed).sample(CASES, 6)
    records = getattr(rules, f"{question}_rows")(cases, crosscheck=True, backend=["sat", "asp"])
    for case, record in zip(cases, records, strict=True):
        single = getattr(rules, question)(case).to_dict()
        assert record.keys() == {"row", *single}
        for key in ("status", "outcome", "decided_by", "broken", "no_outcome", "valid", "notes"):
            assert record.get(key) == single.get(key)
        if record["backend"]:
            assert record["checked_by"][0] == "direct"
            assert len(record["checked_by"]) > 2
        if record.get("reason") == single.get("reason"):
            assert record.get("conditions") == single.get("conditions")


def test_numbers_and_unnamed_values_read_as_in_a_single_answer(tmp_path):
    rules = rules_of(tmp_path, "amount,region,fee\n> 100.5,EU,high\n< 7,US,high\n-,-,low", ".csv")
    cases = [
        {"amount": amount, "region": region}
        for amount, region in [(50, "EU"), (50.125, "EU"), (8, "US"), (200, "Mars"), (101, "EU")]
    ]
    keys = ("changes", "open_ends", "conditions", "notes", "layout")
    for case, record in zip(cases[:4], rules.why_rows(cases), strict=False):
        single = rules.why(case).to_dict()
        assert [record[key] for key in keys] == [single[key] for key in keys]
    limits = Limits(move_by={"amount": ("-0.6%", 0)}, frozen=["region"])
    (record,) = rules.why_rows([{"amount": 7.04, "region": "US"}], limits=limits)
    assert record["changes"] == {"amount": [7.04, 6.99776]}


@pytest.mark.parametrize(
    "keywords",
    [
        {"limits": Limits(frozen=["risk"])},
        {"limits": Limits(move_by={"age": (1, 2)})},
        {"backend": "sat"},
    ],
)
def test_the_backends_take_what_the_direct_search_does_not(tmp_path, keywords):
    rules = rules_of(tmp_path, CHAINED)
    case = {"age": 3, "load": 1, "region": "EU", "card": False, "vip": False}
    (record,) = rules.why_rows([case], **keywords)
    assert record == {"row": 0, **rules.why(case, **keywords).to_dict()}


def test_a_search_that_gives_up_leaves_its_case_to_the_backends(monkeypatch):
    monkeypatch.setattr(nearest, "MOST_SPLITS", 0)
    (record,) = read_rules(LOAN).why_rows([APPLICANT])
    assert record == {"row": 0, **read_rules(LOAN).why(APPLICANT).to_dict()}


def wrong_changes(**fields):
    search = nearest.ChangeSearch.changes

    def changes(self, target, values):
        for change in search(self, target, values):
            yield replace(change, **fields) if values["age"] == 30 else change

    return changes


@pytest.mark.parametrize(
    ("fields", "keywords", "cause"),
    [
        ({"moves": {"age": (30, 31)}}, {}, "wanted outcome"),
        ({"moves": {"age": (30, 5)}}, {}, "breaks adult_card"),
        ({"moves": {"region": ("APAC", "EU")}}, {"limits": Limits(frozen=["region"])}, "a limit"),
        ({"cost": 0.5}, {"objective": "cost"}, "costs"),
        ({"moves": None}, {}, "no such change"),
        ({"moves": None}, {"limits": Limits(rise_only=["age", "income"])}, "no such change"),
        ({"moves": None}, {"limits": Limits(move_within={"age": (40, 50)})}, "no such change"),
        ({"moves": None}, {"limits": Limits(only=["region"])}, "no such change"),
        ({"moves": {"region": ("APAC", "EU")}}, {"crosscheck": True}, "the backends have"),
    ],
)
def test_a_false_change_fails_only_its_own_row(monkeypatch, fields, keywords, cause):
    monkeypatch.setattr(nearest.ChangeSearch, "changes", wrong_changes(**fields))
    wrong, right = read_rules(LOAN).why_rows([APPLICANT, APPLICANT | {"age": 31}], **keywords)
    assert (wrong["status"], right["status"]) == ("failed", "optimal")
    assert cause in wrong["cause"]


@pytest.mark.parametrize("seed", seeds(7))
def test_the_second_proof_refutes_every_false_no_way(tmp_path, monkeypatch, seed):
    rules = rules_of(tmp_path, World(300 + seed).as_rules())
    limits, _ = LIMITS[seed % len(LIMITS)]
    cases = Random(seed).sample(STARTS, 20)
    statuses = [record["status"] for record in rules.why_rows(cases, limits=limits)]
    monkeypatch.setattr(nearest, "_nearest_point", lambda *_: None)
    expected = ["failed" if status == "optimal" else status for status in statuses]
    assert [record["status"] for record in rules.why_rows(cases, limits=limits)] == expected


def test_a_rule_of_too_many_boxes_counts_once_a_change_breaks_it(tmp_path):
    flags = [f"f{number}" for number in range(30)]
    rules = rules_of(tmp_path, f"few: atmost(10, {', '.join(flags)})\nneeds: f0 -> f29")
    cases = [dict.fromkeys(flags[:count], True) for count in (1, 13)]
    few, many = rules.check_rows(cases)
    assert (few["backend"], len(few["changes"])) == ("direct", 1)
    assert many == {"row": 1, **rules.check(cases[1]).to_dict()}


def test_a_reason_that_is_too_wide_is_refuted(monkeypatch):
    monkeypatch.setattr(
        reason_finder, "widened", lambda exceptions, *_: exceptions.space.everything
    )
    (record,) = read_rules(LOAN).why_rows([APPLICANT])
    assert record["status"] == "failed"
    assert "the reason suffices" in record["cause"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"foil": "Aproved"}, "did you mean 'Approved'"),
        ({"limits": Limits(frozen=["agee"])}, "did you mean 'age'"),
        ({"limits": Limits(rise_only=["region"])}, "not an order"),
        ({"costs": Costs({"loan": 2})}, "decided by the rules"),
        ({"backend": "none"}, "unknown backend"),
        ({"values": {"age": "old"}}, "needs a number"),
        ({"sheet": "first"}, "how to read a file"),
    ],
)
def test_a_mistake_for_every_row_is_refused_at_once(keywords, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_rules(LOAN).why_rows([APPLICANT], **keywords)


@pytest.mark.parametrize("most_words", [2**19, 300])
def test_hitting_sets_are_the_smallest(monkeypatch, most_words):
    monkeypatch.setattr(hitting, "_MOST_WORDS", most_words)
    random = Random(0)
    families = [
        [sum(1 << bit for bit in random.sample(range(9), 4)) for _ in range(count)]
        + [0] * (140 - count)
        for count in (0, 1, 5, 20, 63, 64, 65, 140)
    ]
    results = hitting.smallest_hitting_sets(np.array(families, np.uint64), 9)
    for family, sets in zip(families, results, strict=True):
        hitting_sets = [mask for mask in range(512) if all(mask & one for one in family if one)]
        smallest = min(map(int.bit_count, hitting_sets))
        assert sets
        assert all(mask in hitting_sets and mask.bit_count() == smallest for mask in sets)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_single_direct_answer_has_a_certificate(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(ruleset, "_ROWS_FOR_BOXES", range(2000))
    rules = rules_of(tmp_path, World(400 + seed).as_rules())
    case = Random(seed).choice(STARTS)
    limits, _ = LIMITS[seed % len(LIMITS)]
    answer = rules.why(case, limits=limits)
    by_backend = rules.why(case, limits=limits, backend="sat")
    assert (answer.backend, answer.culprits) == ("direct", by_backend.culprits)
    claims = contrastive_checker.check(answer.certificate())
    assert len(claims) == len(contrastive_checker.check(by_backend.certificate()))


def test_one_case_of_a_long_table_is_searched_directly(cli, write, tmp_path):
    rows = [f"[{low}..{low + 1}),EU,{low % 3}" for low in range(100)]
    table = write("long.csv", "\n".join(["amount,region,fee", *rows, "-,-,9"]))
    files = {name: tmp_path / name for name in ("export.toml", "report.html", "certificate.json")}
    options = [part for path in files.values() for part in (f"--{path.stem}", path)]
    outcome = cli("why", table, "--set", "amount=5.5", "--set", "region=Mars", "--json", *options)
    answer = json.loads(outcome.out)
    assert answer["checked_by"] == ["direct", "rules", "certificate"]
    assert answer["conditions"] == ["region is anything but EU"]
    assert answer["changes"] == {"region": ["Mars", "EU"]}
    assert load(files["export.toml"]).kind == "difference"
    with pytest.raises(InputError, match="has the foil already"):
        read_rules(table).why({"amount": 5.5, "region": "EU"}, foil=2)
