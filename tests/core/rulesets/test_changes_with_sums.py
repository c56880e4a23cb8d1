"""Least changes and smallest reasons on rule sets with sums."""

import json
import operator
import random
from fractions import Fraction
from itertools import combinations, product

import pytest

import contrastive_checker as checker
from contrastive import Costs, InputError, Limits, read_rules

NAMES = ("a", "b", "c")
TOP = 5
CASES = [
    dict(zip((*NAMES, "vip"), values, strict=True))
    for values in product(*[range(TOP + 1)] * len(NAMES), (False, True))
]
TESTS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">": operator.gt}
BACKENDS = ["auto", "sat", "asp", "bdd"]
REALS = "var x: number 0..\nvar y: number 0..\n"
LOAN = """var income: number 0..
var debt: number 0..
var rent: number 0..
let disposable = income - rent - 0.1 * debt
affordable: debt <= 3 * income
decide loan:
  disposable >= 500 => Approved
  otherwise => Declined
"""
APPLICANT = {"income": 1000, "debt": 2500, "rent": 600}


@pytest.fixture
def rules_of(tmp_path):
    def read(text):
        path = tmp_path / "sums.rules"
        path.write_text(text)
        return read_rules(path)

    return read


def random_test(rng):
    """Returns a comparison's text, and the same test in Python."""
    if rng.random() < 0.15:
        return "vip", lambda case: case["vip"]
    names = rng.sample(NAMES, rng.choice([1, 2, 2, 3]))
    factors = {name: rng.choice([-2, -1, 1, 2, 3]) for name in names}
    sign = rng.choice(list(TESTS))
    bound = sum(factor * rng.randint(0, TOP) for factor in factors.values())
    total = "".join(
        f" {'-+'[factor > 0]} {abs(factor)} * {name}" for name, factor in factors.items()
    )

    def passes(case):
        return TESTS[sign](sum(factor * case[name] for name, factor in factors.items()), bound)

    return f"0{total} {sign} {bound}", passes


class RandomTable:
    """A table with one rule beside it, as text and in Python."""

    def __init__(self, rng):
        self.rows = [
            ([random_test(rng) for _ in range(rng.randint(1, 2))], rng.choice(["Yes", "No"]))
            for _ in range(4)
        ]
        self.rule = [random_test(rng), random_test(rng)]
        lines = [f"var {name}: integer 0..{TOP}" for name in NAMES]
        lines += ["var vip: flag", " | ".join(text for text, _ in self.rule), "decide verdict:"]
        for tests, outcome in self.rows:
            lines.append(f"  {' & '.join(text for text, _ in tests)} => {outcome}")
        self.text = "\n".join([*lines, "  otherwise => No"])

    def is_valid(self, case):
        return any(passes(case) for _, passes in self.rule)

    def outcome(self, case):
        for tests, outcome in self.rows:
            if all(passes(case) for _, passes in tests):
                return outcome
        return "No"


def moved(case, other):
    return {name for name in case if case[name] != other[name]}


def distance(case, other):
    steps = sum(abs(case[name] - other[name]) for name in NAMES)
    return Fraction(steps, TOP) + (case["vip"] != other["vip"])


def changed(case, change):
    return case | {name: new for name, (_, new) in change.moves.items()}


def assert_best_alternatives(answer, case, targets, measure):
    for change in answer.alternatives:
        if not targets:
            assert change.status == "unsolvable"
            return
        new_case = changed(case, change)
        assert change.status == "optimal"
        assert new_case in targets
        assert measure(new_case) == min(map(measure, targets))
        targets = [other for other in targets if not moved(case, other) >= change.moves.keys()]
    assert len(answer.alternatives) == 2 or not targets


@pytest.mark.parametrize("seed", range(16))
def test_why_agrees_with_exhaustive_search(rules_of, seed):
    rng = random.Random(seed)
    table = RandomTable(rng)
    case = rng.choice(CASES)
    limits = Limits(frozen=["a"], rules=["b + c <= 7"]) if seed % 3 == 0 else None
    backend = BACKENDS[seed % 4]
    answer = rules_of(table.text).why(case, n=2, limits=limits, backend=backend)

    assert answer.outcome == table.outcome(case)
    others = [other for other in CASES if table.outcome(other) != answer.outcome]
    valid_others = list(filter(table.is_valid, others))
    targets = [
        other
        for other in valid_others
        if not limits or (other["a"] == case["a"] and other["b"] + other["c"] <= 7)
    ]
    assert_best_alternatives(
        answer, case, targets, lambda other: (len(moved(case, other)), distance(case, other))
    )
    exceptions = valid_others if table.is_valid(case) else others
    reasons = [
        set(names)
        for size in range(len(case) + 1)
        for names in combinations(case, size)
        if all(moved(case, other) & set(names) for other in exceptions)
    ]
    assert answer.is_reason_proved
    assert set(answer.reason) in reasons
    assert len(answer.reason) == len(reasons[0])
    assert answer.backend == ("z3" if backend == "auto" else backend)


@pytest.mark.parametrize("seed", range(8))
def test_the_cheapest_repair_agrees_with_exhaustive_search(rules_of, seed):
    rng = random.Random(seed)
    table = RandomTable(rng)
    case = min(rng.sample(CASES, len(CASES)), key=table.is_valid)
    answer = rules_of(table.text).check(
        case, n=2, objective="cost", costs=Costs(fee=0.125), backend=BACKENDS[seed % 4]
    )
    assert answer.valid == table.is_valid(case)
    if not answer.valid:
        targets = list(filter(table.is_valid, CASES))
        assert_best_alternatives(
            answer,
            case,
            targets,
            lambda other: Fraction(len(moved(case, other)), 8) + distance(case, other),
        )


def test_decimals_add_up_exactly(rules_of):
    rules = rules_of(REALS + "x + y = 0.3")
    assert rules.check({"x": 0.1, "y": 0.2}).valid
    assert rules.check({"x": 0.1, "y": 0.5}).changes == {"y": (0.5, 0.2)}


def test_a_change_names_an_input_and_a_reason_has_true_bounds(rules_of):
    answer = rules_of(LOAN).why(APPLICANT, "Approved", limits=Limits(frozen=["rent"]))
    assert answer.changes == {"income": (1000, 1350)}
    assert answer.conditions == ["income ≤ 1000", "rent ≥ 600"]


def test_a_strict_bound_is_an_open_end(rules_of):
    limits = Limits(ranges={"x": (0, 4)})
    answer = rules_of(REALS + "2 * x + y > 10\ny <= 5").check({"x": 1, "y": 1}, limits=limits)
    assert answer.changes == {"x": (1, 2.51), "y": (1, 5)}
    assert answer.open_ends == {"x": 2.5}


def test_an_optimum_that_is_no_decimal_gets_one_that_works(rules_of):
    answer = rules_of(LOAN).check({"income": 100, "debt": 1000, "rent": 0})
    assert "change income from 100 to more than 1000/3, such as 333.34" in str(answer)
    assert json.loads(json.dumps(answer.to_dict()))["changes"] == {"income": [100, 333.34]}


def test_a_value_that_must_be_a_fraction_is_printed_as_one(rules_of):
    answer = rules_of(REALS + "3 * x = y").check({"x": 0, "y": 1}, limits=Limits(frozen=["y"]))
    assert "change x from 0 to 1/3" in str(answer)


def test_integers_and_real_numbers_mix(rules_of):
    rules = rules_of("var n: integer 0..\nvar x: number 0..1\n2 * n + x = 7.5 | 2 * n + x = 10.25")
    assert rules.check({"n": 0, "x": 0}).changes == {"n": (0, 5), "x": (0, 0.25)}


def test_no_way_is_proved_twice_and_certified(rules_of):
    limits = Limits(only=["debt"])
    answer = rules_of(LOAN).why(APPLICANT, "Approved", limits=limits, backend="sat")
    assert answer.status == "unsolvable"
    assert {"z3", "cadical"} <= set(answer.checked_by)
    certificate = answer.certificate()
    assert len(checker.check(certificate)) == 2
    assert certificate["rules"]["arithmetic"][0]["text"].startswith("no values have ")
    assert any("arithmetic" in text for text in certificate["trusted"])


def test_a_computed_value_and_its_inputs_are_held_still(rules_of):
    rules = rules_of(
        REALS + "var z: number 0..\ndecide d:\n  x * y + 0.001 * z > 10 => Yes\n  otherwise => No"
    )
    assert rules.why({"x": 1, "y": 1 / 3, "z": 0}).changes["z"][1] == 9666.67
    answer = rules.why({"x": 2, "y": 3, "z": 0})
    assert answer.open_ends == {"z": 4000}
    assert answer.reason == {"z": 0}
    assert answer.assumptions == [
        "the value of x * y is computed for the case, so x and y are held still"
    ]


def test_choices_that_do_not_settle_a_computed_value_may_move(rules_of):
    answer = rules_of(REALS + "x * y > 10\nx <= 5").check({"x": 8}, partial=True)
    assert answer.changes == {"x": (8, 5)}
    assert "x * y is taken as free" in answer.assumptions[0]


def test_a_limit_that_is_not_linear_is_refused(rules_of):
    with pytest.raises(InputError, match=r"debt \* rent.* is not linear"):
        rules_of(LOAN).why(APPLICANT, limits=Limits(rules=["debt * rent <= 5"]))


def test_a_limit_may_bring_the_only_sum(rules_of):
    rules = rules_of(REALS + "decide d:\n  x >= 5 => Yes\n  otherwise => No")
    limits = Limits(rules=["x <= 2 * y"])
    expected = {"x": [1, 5], "y": [1, 2.5]}
    assert rules.why({"x": 1, "y": 1}, limits=limits).to_dict()["changes"] == expected
    assert next(rules.why_rows([{"x": 1, "y": 1}], limits=limits))["changes"] == expected


def test_a_table_of_cases_gets_the_single_answers(rules_of):
    rules = rules_of(LOAN)
    rows = [APPLICANT, APPLICANT | {"income": 5000}]
    first, second = rules.why_rows(rows, "Approved")
    assert first["changes"] == rules.why(APPLICANT, "Approved").to_dict()["changes"]
    assert second["status"] == "skipped"
    assert [record["valid"] for record in rules.check_rows(rows)] == [True, True]


def test_choices_are_repaired_with_the_others_open(rules_of):
    answer = rules_of(REALS + "x + y <= 10\ny >= 4").check({"x": 8}, partial=True)
    assert answer.conflict == {"x": 8}
    assert answer.changes == {"x": (8, 6)}


def test_null_and_dates_stand_in_sums(rules_of):
    rules = rules_of("var x: number 0..10 or null\nvar y: number 0..10\nx + y >= 12")
    assert rules.check({"x": 5, "y": 1}).changes == {"y": (1, 7)}
    assert rules.check({"x": None, "y": 5}).changes["x"][1] >= 7
    rules = rules_of("var start: date\nvar end: date\nend - start >= 30")
    answer = rules.check({"start": "2026-01-01", "end": "2026-01-10"}, limits=Limits(only=["end"]))
    assert "change end from 2026-01-10 to 2026-01-31" in str(answer)


def test_no_problem_is_exported_that_lacks_the_arithmetic(rules_of):
    answer = rules_of(LOAN).why(APPLICANT)
    with pytest.raises(InputError, match="a problem file cannot state"):
        _ = answer.alternatives[0].result.problem
    with pytest.raises(InputError, match="a problem file cannot state"):
        rules_of(LOAN).book.whole("Approved")
