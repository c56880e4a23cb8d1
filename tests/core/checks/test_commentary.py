"""What changes, the roles, conflicts and witnesses, against truth tables."""

from itertools import combinations, product
from random import Random

import pytest

from contrastive import Literal, Problem, all_of, cnf_formula, load, parse, solve
from contrastive.harness.randomized import random_problems
from support import SHARED, needs_shared


def worlds(problem, formula):
    rows = product((False, True), repeat=len(problem.atoms))
    every = ({name for name, true in zip(problem.atoms, row, strict=True) if true} for row in rows)
    return [world for world in every if (problem.background & formula).value(world)]


def role(clause, opposite):
    values = {cnf_formula([clause]).value(world) for world in opposite}
    return {(True,): "likeness", (False,): "strong contrast"}.get(tuple(values), "weak contrast")


def test_changes_and_roles_are_those_of_the_definitions():
    checked = 0
    for problem in random_problems(300, seed=5):
        result = solve(problem) if problem.kind.is_counterfactual else None
        if result and result.explanation and not result.degenerate:
            found = result.explanation
            this, that = (
                worlds(problem, problem.instance),
                worlds(problem, cnf_formula(found.side(1))),
            )
            assert set(result.changed) == {
                Literal(name, sign)
                for name, sign in product(problem.atoms, (True, False))
                if all((name in w) == sign for w in that) and all((name in w) != sign for w in this)
            }
            assert list(result.roles["theta"]) == [role(each, that) for each in found.theta]
            assert list(result.roles["theta_prime"]) == [role(c, this) for c in found.theta_prime]
            checked += 1
    assert checked > 40


def test_changes_that_hide_in_chained_clauses_lead_the_answer(cli):
    others = [f"x{number}" for number in range(30)]
    instance = " & ".join(["a", "b", "c", *others])
    out = cli("solve", "--kind", "difference", "--fact", "a | b | c", "--instance", instance).out
    assert "What changes (3)\n  not a\n  not b\n  not c\n" in out
    assert "With the changes to “not a”, “not b” and “not c”, it would give the foil" in out
    assert "30 conditions stay as they are, and 2 clauses link the changes" in out
    assert "x17" not in out


def test_a_contradictory_instance_names_a_smallest_conflict():
    random, checked = Random(0), 0
    for _ in range(60):
        names = list("abcdefg")
        literal = lambda name: random.choice(["", "~"]) + name  # noqa: E731
        rules = [
            " | ".join(map(literal, random.sample(names, random.randint(2, 4)))) for _ in range(9)
        ]
        choices = list(map(literal, names))
        problem = Problem("difference", "a", instance=choices, background=rules)
        if worlds(problem, parse("true")) and not worlds(problem, problem.instance):
            result = solve(problem)
            assert result.conflict_is_smallest and set(result.conflict) <= set(choices)
            assert not worlds(problem, all_of(map(parse, result.conflict)))
            fewer = combinations(choices, len(result.conflict) - 1)
            assert all(worlds(problem, all_of(map(parse, each))) for each in fewer)
            checked += 1
    assert checked > 20


def test_the_conflict_is_said_in_the_users_words(cli):
    keys = ["--fact", "a", "--instance", "a & b & c", "--background", "b -> ~c", "--label", "b=big"]
    assert (
        "These 2 choices conflict, and no fewer do: big; c."
        in cli("solve", "--kind", "difference", *keys).out
    )


def test_a_witness_has_only_the_atoms_that_matter():
    names = [f"x{number}" for number in range(50)]
    rules = [
        f"{first} -> {second}" for first, second in zip(names, [*names[1:], "last"], strict=True)
    ]
    assert solve(Problem("difference", rules, instance=names)).assignment == {
        "x49": True,
        "last": False,
    }


@needs_shared
@pytest.mark.parametrize("name", ["berkeleydb", "busybox", "ecos"])
def test_public_configurations(name):
    invalid = load(SHARED / f"cases/configurations/{name}-invalid.toml")
    fact = invalid.fact.conjuncts()[0]
    result = solve(
        Problem("difference", fact, instance=invalid.fact, background=invalid.foil, max_width=1)
    )
    assert len(result.conflict) == invalid.expect["size"]
