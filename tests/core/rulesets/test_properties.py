"""`check` and `why` against exhaustive search, in each format and on each backend."""

import csv

import openpyxl
import pytest

from contrastive import Costs, Limits, read_rules
from rule_worlds import CASES, DOMAINS, World, agrees, distance, fewest_that_rule_out, moved
from support import seeds

BACKENDS = ["sat", "asp", "bdd"]
FORMS = ["rules", "csv", "xlsx", "FIRST", "UNIQUE", "ANY", "PRIORITY"]


def some_limits(random, case):
    """As the user states them, and as a test of a changed case."""
    return random.choice(
        [
            (None, lambda _: True),
            (None, lambda _: True),
            (Limits(frozen=["age", "vip"]), lambda x: moved(case, x).isdisjoint({"age", "vip"})),
            (Limits(only=["load", "region"]), lambda x: moved(case, x) <= {"load", "region"}),
            (Limits(ranges={"age": (2, 4)}), lambda x: 2 <= x["age"] <= 4),
            (
                Limits(rise_only="age", fall_only="card"),
                lambda x: x["age"] >= case["age"] and x["card"] <= case["card"],
            ),
            (Limits(move_by={"age": (-1, 2)}), lambda x: -1 <= x["age"] - case["age"] <= 2),
            (Limits(move_within={"age": (5, None)}), lambda x: x["age"] in (case["age"], 5, 6)),
            (
                Limits(categories={"region": ["US"]}, rules="vip -> age > 3"),
                lambda x: x["region"] == "US" and (x["age"] > 3 or not x["vip"]),
            ),
        ]
    )


def assert_best(world, case, is_good, good, ask):
    """Each alternative is the best that does not change all variables of an earlier one."""
    limits, is_permitted = some_limits(world.random, case)
    weights, objective = (
        world.random.choice([{}, {"age": 3, "vip": 0}]),
        world.random.choice(["size", "size", "cost"]),
    )
    answer = ask(n=2, limits=limits, costs=Costs(weights), objective=objective)

    def key(other):
        count, way = len(moved(case, other)), distance(case, other, weights)
        return (count, way) if objective == "size" else count + way

    left = list(filter(is_permitted, good))
    assert answer.status == ("optimal" if left else "unsolvable")
    for changes in [*answer.to_dict()["alternatives"], None, None][:2]:
        assert (changes is not None) == bool(left)
        if changes:
            new = case | {name: value for name, (_, value) in changes.items()}
            assert is_good(new) and is_permitted(new)
            assert key(new) == min(map(key, left))
            left = [each for each in left if not moved(case, each) >= changes.keys()]
    return answer


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", seeds(8))
def test_check(seed, backend, write):
    world = World(f"{seed} {backend}")
    rules = read_rules(write("w.rules", world.as_rules(decides=False)))
    valid = [case for case in CASES if not world.broken(case)]
    for case in world.random.sample(CASES, 3):
        answer = rules.check(case, backend=backend)
        assert [rule.name for rule in answer.broken] == world.broken(case)
        assert answer.valid == (case in valid) == (answer.changes == {})
        if not answer.valid:
            ask = lambda **keys: rules.check(case, backend=backend, **keys)  # noqa: B023, E731
            assert_best(world, case, lambda new: not world.broken(new), valid, ask)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", seeds(8))
def test_check_of_some_choices(seed, backend, write):
    world = World(f"partial {seed} {backend}")
    rules = read_rules(write("w.rules", world.as_rules(decides=False)))
    valid = [case for case in CASES if not world.broken(case)]
    for case in world.random.sample(CASES, 4):
        chosen = {
            x: case[x] for x in world.random.sample(list(DOMAINS), world.random.randint(1, 4))
        }
        answer = rules.check(chosen, partial=True, backend=backend)
        completions = [each for each in valid if agrees(each, chosen)]
        assert answer.valid == bool(completions)
        if completions:
            columns = {x: {each[x] for each in completions} for x in DOMAINS if x not in chosen}
            assert answer.forced == {x: min(own) for x, own in columns.items() if len(own) == 1}
            continue
        assert len(answer.conflict) == fewest_that_rule_out(chosen, valid)
        names = {rule.name for rule in answer.broken}
        kept = [names.intersection(world.broken(x)) for x in CASES if agrees(x, answer.conflict)]
        assert all(kept) and all({name} in kept for name in names)
        if valid:
            best = min((len(moved(chosen, each)), distance(chosen, each)) for each in valid)
            new = chosen | {name: value for name, (_, value) in answer.changes.items()}
            assert (len(answer.changes), distance(chosen, new)) == best
            assert rules.check(new, partial=True).valid


def written(world, form, path):
    if form == "csv":
        with (path := path / "w.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=world.random.choice(",;\t")).writerows(world.as_table())
    elif form == "xlsx":
        list(
            map(
                (book := openpyxl.Workbook()).active.append,
                (
                    [f" {cell}" if cell.startswith("=") else cell for cell in row]
                    for row in world.as_table()
                ),
            )
        )
        book.save(path := path / "w.xlsx")
    else:
        path = path / ("w.rules" if form == "rules" else "w.dmn")
        path.write_text(world.as_rules() if form == "rules" else world.as_dmn(form))
    return read_rules(path)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", seeds(2))
def test_why(seed, form, backend, tmp_path):
    world = World(f"{seed} {form} {backend}")
    world.rules = world.rules[: form == "rules"]
    rules, valid = written(world, form, tmp_path), [x for x in CASES if not world.broken(x)]
    for case in world.random.sample(CASES, 3):
        own = world.outcome(case, form)
        foil = world.random.choice([None, "A" if own != "A" else "B"])

        def is_good(new, own=own, foil=foil):
            outcome = world.outcome(new, form)
            return outcome not in (own, None) and foil in (None, outcome) and not world.broken(new)

        ask = lambda **keys: rules.why(case, foil, backend=backend, **keys)  # noqa: B023, E731
        answer = assert_best(world, case, is_good, list(filter(is_good, CASES)), ask)
        assert answer.outcome == own
        if own:
            others = [
                x for x in (valid if case in valid else CASES) if world.outcome(x, form) != own
            ]
            assert not any(agrees(other, answer.reason) for other in others)
            assert len(answer.reason) == fewest_that_rule_out(case, others)
