"""Gaps, overlaps, feeding decisions and widened reasons, against exhaustive search."""

import re
from itertools import product
from random import Random

import pytest

from contrastive import Costs, Limits, Problem, read_formula, read_rules, solve
from rule_worlds import CASES, DOMAINS, World, agrees, distance, moved
from support import seeds

POLICIES = ["FIRST", "UNIQUE", "ANY"]


def matching_lines(world, case):
    """In a world's DMN file, the rows start on the third line."""
    return [
        line
        for line, (cells, _) in enumerate(world.rows, start=3)
        if all(passes(case[name]) for name, (_, _, passes) in cells.items())
    ]


def ending(world, case, policy):
    """The outcome, or else why there is none."""
    return world.outcome(case, policy) or ("overlap" if matching_lines(world, case) else "gap")


def meets(case, condition):
    """Whether a case meets a condition as it is printed."""
    if " is " not in condition:
        python = condition.replace(" = ", " == ").replace("≤", "<=").replace("≥", ">=")
        return eval(python, {}, case)
    name, listed = condition.split(" is ")
    value = {True: "on", False: "off"}.get(case[name], case[name])
    is_listed = value in listed.removeprefix("anything but ").split(" or ")
    return is_listed != listed.startswith("anything but ")


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", seeds(3))
def test_a_valid_case_has_an_outcome(seed, policy, write):
    world = World(f"check {seed} {policy}")
    rules = read_rules(write("w.dmn", world.as_dmn(policy)))
    valid = [case for case in CASES if world.outcome(case, policy)]
    invalid = [case for case in CASES if not world.outcome(case, policy)]
    for case in valid[:1] + world.random.sample(invalid, min(len(invalid), 2)):
        answer = rules.check(case)
        assert answer.valid == (case in valid)
        if answer.valid:
            continue
        (no_outcome,) = answer.no_outcome
        assert no_outcome.cause == ending(world, case, policy)
        assert [rule.line for rule in no_outcome.rules] == matching_lines(world, case)
        if valid:
            repaired = case | {name: new for name, (_, new) in answer.changes.items()}
            best = min((len(moved(case, other)), distance(case, other)) for other in valid)
            assert world.outcome(repaired, policy)
            assert (len(answer.changes), distance(case, repaired)) == best


@pytest.mark.parametrize("seed", seeds(8))
def test_all_that_follows_from_some_choices_is_said(seed, write):
    world = World(f"follows {seed}")
    rules = read_rules(write("w.rules", world.as_rules()))
    valid = [case for case in CASES if world.outcome(case) and not world.broken(case)]
    for case in world.random.sample(CASES, 3):
        chosen = {name: case[name] for name in world.random.sample(list(DOMAINS), 2)}
        answer = rules.check(chosen, partial=True)
        completions = [other for other in valid if agrees(other, chosen)]
        assert answer.valid == bool(completions)
        if not completions:
            continue
        outcomes = {world.outcome(other) for other in completions}
        assert answer.outcomes == ({"d": min(outcomes)} if len(outcomes) == 1 else {})
        for name in DOMAINS.keys() - chosen.keys():
            said = DOMAINS[name]
            if name in answer.forced:
                said = [answer.forced[name]]
            elif name in answer.narrowed:
                said = [value for value in said if meets({name: value}, answer.narrowed[name])]
            assert set(said) == {other[name] for other in completions}


@pytest.mark.parametrize("seed", seeds(10))
def test_a_reason_holds_and_cannot_be_widened(seed, write):
    world = World(f"reason {seed}")
    world.rules = world.rules[: seed % 2]
    rules = read_rules(write("w.rules", world.as_rules()))
    valid = [case for case in CASES if not world.broken(case)]
    decided = [case for case in valid if world.outcome(case)]
    for case in world.random.sample(decided, min(len(decided), 3)):
        answer = rules.why(case)
        conditions = dict(zip(answer.reason, answer.conditions, strict=True))

        def outcomes_in(cases):
            return {world.outcome(other) for other in cases}

        within = [other for other in valid if all(meets(other, x) for x in answer.conditions)]
        assert case in within and outcomes_in(within) == {answer.outcome}
        for name in conditions.keys() & {"age", "load"}:
            rest = [text for variable, text in conditions.items() if variable != name]
            beside = [other for other in valid if all(meets(other, text) for text in rest)]
            outside = {other[name] for other in beside if not meets(other, conditions[name])}
            above = sorted(value for value in outside if value > case[name])
            below = sorted(value for value in outside if value < case[name])
            for value in above[:1] + below[-1:]:
                assert outcomes_in(x for x in beside if x[name] == value) != {answer.outcome}


@pytest.mark.parametrize("seed", seeds(12))
def test_diff_tells_gaps_from_overlaps(seed, write):
    old, new = World(f"old {seed}"), World(f"new {seed}")
    new.rows = [*old.rows[: seed % 3], *new.rows]
    policies = old.random.choices(POLICIES, k=2)
    old_rules = read_rules(write("old.dmn", old.as_dmn(policies[0])))
    moves = old_rules.diff(write("new.dmn", new.as_dmn(policies[1]))).moved
    for case in CASES:
        said = set()
        for move in moves:
            if not all(meets(case, condition) for condition in move.conditions):
                continue
            said.add((move.old or move.no_old_outcome.cause, move.new or move.no_new_outcome.cause))
            if move.no_new_outcome:
                lines = {rule.line for rule in move.no_new_outcome.rules}
                assert lines <= set(matching_lines(new, case))
        before, after = ending(old, case, policies[0]), ending(new, case, policies[1])
        assert said == (set() if before == after else {(before, after)})


@pytest.mark.parametrize("seed", seeds(8))
def test_limits_on_a_feeding_decision(seed, write):
    world = World(f"feeding {seed}")
    world.rules = []
    text, _, passes = world.some_cell("age")
    final = f"\ndecide final:\n  d = A => Yes\n  {text} & vip => Yes\n  otherwise => No"
    rules = read_rules(write("w.rules", world.as_rules() + final))
    case = world.random.choice(CASES)

    def is_yes(other):
        return world.outcome(other) == "A" or (passes(other["age"]) and other["vip"])

    fed = world.outcome(case)
    for limits, permitted in [
        (Limits(frozen=["d"]), [fed]),
        (Limits(categories={"d": ["B"]}), ["B"]),
        (Limits(move_within={"d": ["B"]}), [fed, "B"]),
    ]:
        good = [x for x in CASES if is_yes(x) != is_yes(case) and world.outcome(x) in permitted]
        changes = rules.why(case, limits=limits).changes
        assert (changes is not None) == bool(good)
        if good:
            changed = case | {name: new for name, (_, new) in changes.items()}
            best = min((len(moved(case, other)), distance(case, other)) for other in good)
            assert world.outcome(changed) in permitted
            assert (len(changes), distance(case, changed)) == best


@pytest.mark.parametrize("seed", seeds(10))
def test_a_typed_comparison_means_what_it_means_in_the_file(seed, write):
    world = World(f"typed {seed}")
    outcome = read_formula(write("w.rules", world.as_rules()), outcome="A")
    cases = [case for case in CASES if world.outcome(case) == "A" and not world.broken(case)]
    for name in ("age", "load", "region"):
        text, _, passes = world.some_cell(name)
        result = solve(Problem("separator", outcome, f'"{text}"'))
        assert (result.status == "unsolvable") == any(passes(case[name]) for case in cases)


@pytest.mark.parametrize("seed", seeds(6))
def test_the_nearest_is_exact_beside_a_vast_distance(seed, write):
    random = Random(seed)
    needs = [[random.randint(1, 1000) for _ in range(3)] for _ in range(2)]
    lines = ["var far: integer 0..1", "far >= 1"]
    for group, amounts in zip("ab", needs, strict=True):
        lines += [f"var {group}{index}: integer 0..1009" for index in range(3)]
        lines.append(" | ".join(f"{group}{at} >= {amount}" for at, amount in enumerate(amounts)))
    rules = read_rules(write("r.rules", "\n".join(lines)))
    case = dict.fromkeys(re.findall(r"var (\w+)", "\n".join(lines)), 0)
    answer = rules.check(case, costs=Costs(weights={"far": 10**12}))
    assert answer.status == "optimal"
    assert sum(new for _, new in answer.changes.values()) == 1 + min(map(sum, product(*needs)))


@pytest.mark.parametrize("seed", seeds(6))
def test_the_best_change_is_exact_under_coarse_prices(seed, write, monkeypatch):
    monkeypatch.setattr("contrastive.rulesets.prices._MAX_TOTAL_PRICE", 250)
    world = World(f"coarse {seed}")
    rules = read_rules(write("w.rules", world.as_rules(decides=False)))
    valid = [case for case in CASES if not world.broken(case)]
    invalid = [case for case in CASES if world.broken(case)]
    weights = {name: world.random.randint(1, 9) for name in DOMAINS}
    for case in world.random.sample(invalid, min(len(invalid), len(valid), 3)):
        changes = rules.check(case, costs=Costs(weights, fee=0), objective="cost").changes
        repaired = case | {name: new for name, (_, new) in changes.items()}
        assert distance(case, repaired, weights) == min(distance(case, x, weights) for x in valid)
