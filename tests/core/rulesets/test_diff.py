"""`diff` against every case of small rule sets, and on two releases of real models."""

import json
from itertools import combinations, product
from random import Random

import pytest

from contrastive import read_rules
from support import SHARED, needs_shared, seeds, sweep

VALUES = {"n": range(7), "r": "XYZ", "a": (False, True), "b": (False, True)}
CASES = [dict(zip(VALUES, each, strict=True)) for each in product(*VALUES.values())]
HEAD = "var n: integer 0..6\nvar r: X | Y | Z\nvar a: flag\nvar b: flag\n"


def some_test(random):
    """As a rule's text, and as Python."""
    number, letter, flag = random.randrange(7), random.choice("XYZ"), random.choice("ab")
    sign = random.choice(["<", "<=", ">", ">=", "==", "!="])
    own = [(f"n {sign} {number}",) * 2, (f"r = {letter}", f"r == {letter!r}"), (flag, flag)]
    return random.choice([*own, (f"~{flag}", f"not {flag}")])


def some_formula(random):
    (first, one), (second, other) = some_test(random), some_test(random)
    sign, word = random.choice([("|", "or"), ("&", "and"), ("|", "or")])
    return f"{first} {sign} {second}", f"({one}) {word} ({other})"


def holds(formula, case):
    return eval(formula[1], {}, case)


@pytest.mark.parametrize("seed", seeds(12))
def test_rules(seed, write):
    random = Random(seed)
    old = [some_formula(random) for _ in range(3)]
    new = [*random.sample(old, 2), *(some_formula(random) for _ in range(seed % 3))]
    paths = [
        write(f"{n}.rules", HEAD + "\n".join(x for x, _ in own)) for n, own in enumerate((old, new))
    ]
    found = read_rules(paths[0]).diff(read_rules(paths[1]))
    valid = [[x for x in CASES if all(holds(each, x) for each in own)] for own in (old, new)]
    assert found.same == (valid[0] == valid[1])
    assert found.dead == [
        x for x in "ab" if [any(c[x] for c in own) for own in valid] == [True, False]
    ]
    for changed, rules, cases in ((found.forbidden, new, valid[0]), (found.allowed, old, valid[1])):
        broken = [n + 5 for n, x in enumerate(rules) if not all(holds(x, case) for case in cases)]
        assert [each.line for each in changed] == broken
        for each in changed:
            keeping = [case for case in CASES if holds(rules[each.line - 5], case)]
            enough = [
                set(names)
                for size in range(5)
                for names in combinations(VALUES, size)
                if not any(all(case[x] == each.example[x] for x in names) for case in keeping)
            ]
            assert each.example in cases and set(each.because) in enough
            assert len(each.because) == len(enough[0])


def is_in(case, region):
    def fits(value, own):
        if not isinstance(own, dict):
            return value in own if isinstance(own, list) else value == own
        return (own["low"] is None or own["low"] <= value) and (
            own["high"] is None or value <= own["high"]
        )

    return all(fits(case[name], own) for name, own in region.items())


@pytest.mark.parametrize("seed", seeds(8))
def test_decisions(seed, write):
    random = Random(seed)
    old = [(some_formula(random), random.choice("ABC")) for _ in range(4)]
    new = [*old[:1], (some_formula(random), "C"), *random.sample(old[1:], 2)]
    texts = (
        HEAD + "decide d:\n" + "".join(f"  {x} => {y}\n" for (x, _), y in own) for own in (old, new)
    )
    paths = [write(f"{n}.rules", text) for n, text in enumerate(texts)]
    moved = read_rules(paths[0]).diff(paths[1]).moved
    for case in CASES:
        pair = tuple(next((y for x, y in own if holds(x, case)), None) for own in (old, new))
        assert {(x.old, x.new) for x in moved if is_in(case, x.region)} == {pair} - {pair[:1] * 2}


def test_across_formats(cli, write, tmp_path):
    head = "var age: integer 0..\nvar region: EU | US\ndecide loan:\n"
    old = write("old.rules", head + "  age < 18 => Declined\n  otherwise => Approved")
    table = "age: integer 0..,region: EU | US,loan\n<=17,-,Declined\n{}-,-,Approved"
    assert cli("diff", old, write("same.csv", table.format(""))).code == 0
    run = cli(
        "diff",
        old,
        write("new.csv", table.format("<21,EU,Refer\n")),
        "--report",
        tmp_path / "r.html",
    )
    move, rows, layout = run.out.splitlines()
    assert (run.code, move) == (1, "18 ≤ age ≤ 20 and region is EU: Approved → Refer")
    assert rows == '  was decided by "otherwise" (line 5); is now decided by line 3'
    assert "new.csv with the inputs age, region and the outcome loan" in layout


def test_options_and_bounds_that_came_and_went(write):
    old = read_rules(write("old.rules", "var n: integer 0..9\ngone -> a\na -> n > 3"))
    found = old.diff(write("new.rules", "var n: integer 0..5\nfresh -> n > 1\na -> n > 5"))
    assert (found.added, found.removed, found.dead) == (["fresh"], ["gone"], ["a"])
    assert [each.name for each in found.forbidden] == ["var n", "line 3"]
    assert (
        read_rules(write("a.rules", "a | b")).diff(write("b.rules", "a | b\nc -> a")).same is False
    )


@needs_shared
@pytest.mark.parametrize("number", sweep(range(2), 2))
def test_releases_of_real_models(number):
    key = json.loads((SHARED / "cases/rule-sets/keys.json").read_text())["diff"][number]
    paths = [SHARED / f"data/uvl/{key[x]}.uvl" for x in ("old", "new")]
    found = read_rules(paths[0]).diff(paths[1])
    for path, changed, name in zip(
        paths, (found.allowed, found.forbidden), ("dropped", "forbidding"), strict=True
    ):
        first = path.read_text().split("\n").index("constraints")
        assert [x.line for x in changed if x.line > first] == key[f"{name}_constraints"]
