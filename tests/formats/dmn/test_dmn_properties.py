"""Random diagrams of tables give the outcomes that a plain interpreter gives."""

from random import Random
from typing import NamedTuple

import pytest

from contrastive import InputError, read_rules
from dmn_files import column, decision, model
from support import seeds

TESTS = {
    "-": lambda value: True,
    "1": lambda value: value == 1,
    "0, 2": lambda value: value in (0, 2),
    "not(2)": lambda value: value != 2,
    "< 2": lambda value: value is not None and value < 2,
    "[1..3]": lambda value: value is not None and 1 <= value <= 3,
    "not(> 1)": lambda value: value is not None and value <= 1,
}
CASES = [{"x": x, "y": y} for x in range(-1, 5) for y in range(-1, 5)]
FAILED = "failed"
"""An overlap, or a value outside the input values. Unlike null, it stops the tables after it."""


class Table(NamedTuple):
    inputs: list
    input_values: list
    rules: list
    policy: str


def random_table(random, feeders):
    inputs = random.sample(["x", "y", *feeders], 2)
    input_values = random.choices(["-", "-", "-", "[1..3]", "not(2)", "< 2"], k=2)
    rules = [(*random.choices(list(TESTS), k=2), random.choice("012")) for _ in range(3)]
    return Table(inputs, input_values, rules, random.choice(["FIRST", "FIRST", "UNIQUE"]))


def outcome(tables, name, case):
    table = tables[name]
    values = [case[key] if key in case else outcome(tables, key, case) for key in table.inputs]

    def passes(tests):
        return all(TESTS[test](value) for test, value in zip(tests, values, strict=True))

    if FAILED in values or not passes(table.input_values):
        return FAILED
    matches = [int(rule[-1]) for rule in table.rules if passes(rule[:-1])]
    if table.policy == "UNIQUE" and len(matches) > 1:
        return FAILED
    return matches[0] if matches else None


def decided(tables, name, case):
    value = outcome(tables, name, case)
    return None if value == FAILED else value


def ruleset(tables, path):
    decisions = []
    for name, table in tables.items():
        columns = list(map(column, table.inputs, ["integer"] * 2, table.input_values))
        feeders = [key for key in table.inputs if key in tables]
        decisions.append(decision(name, columns, table.rules, feeders, table.policy))
    path.write_text(model(*decisions))
    return read_rules(path)


@pytest.mark.parametrize("seed", seeds(12))
def test_why_and_diff_agree_with_an_interpreter(seed, tmp_path):
    random = Random(seed)
    old = {name: random_table(random, "abc"[:place]) for place, name in enumerate("abc")}
    old_rules = ruleset(old, tmp_path / "old.dmn")
    for name in old:
        decided_cases = [case for case in CASES if decided(old, name, case) is not None]
        for case in [*random.sample(CASES, 2), *decided_cases[:1]]:
            try:
                answer = old_rules.why(case, decision=name)
            except InputError:
                assert outcome(old, name, case) == FAILED
                continue
            assert answer.outcome == decided(old, name, case)
            others = {decided(old, name, other) for other in CASES} - {None, answer.outcome}
            assert bool(answer.changes) == bool(others)
    edited = random.choice("abc")
    part = random.choice(["input_values", "rules"])
    new = old | {edited: old[edited]._replace(**{part: getattr(random_table(random, ""), part)})}
    is_same = all(
        decided(old, name, case) == decided(new, name, case) for name in old for case in CASES
    )
    if not is_same:
        assert not old_rules.diff(ruleset(new, tmp_path / "new.dmn")).same
    assert old_rules.diff(old_rules).same
