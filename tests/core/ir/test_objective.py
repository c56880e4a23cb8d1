"""Objectives and costs, from the problem file to the page."""

import json
from dataclasses import replace
from itertools import combinations
from random import Random

import pytest

import contrastive as c
from contrastive import prose, report
from contrastive.harness.crosscheck import Checker, Verdict
from contrastive.harness.randomized import random_problems
from contrastive_sat import SatBackend
from support import BIRD, command

BACKENDS = ["sat", "asp", "bdd"]
LOAN = c.Problem("difference", "~(a | b & c)", instance="~a & ~b & ~c", max_width=1)


def loan(**costs):
    return replace(LOAN, objective="cost", costs=costs)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("costs", "changes", "cost"),
    [
        ({}, "a", 1),
        ({"a": 5, "c": 0.5}, "bc", 1.5),
        ({"a": 0.3, "b": 0.1, "c": 0.2}, "a", 0.3),
        ({"a": 0.3001, "b": 0.1, "c": 0.2}, "bc", 0.3),
        ({"a": 0, "b": 0, "c": 0}, "a", 0),
    ],
)
def test_the_cheapest_change_and_of_those_the_smallest(backend, costs, changes, cost):
    result = c.solve(loan(**costs), backend)
    assert "".join(literal.atom for (literal,) in result.explanation.theta_prime) == changes
    assert (result.status, result.cost, result.lower_bound) == ("optimal", cost, cost)


def test_costs_past_32_bits_are_exact_or_declined():
    problem = loan(a=2**32 + 1, b=2**32 - 1, c=1)
    assert [c.solve(problem, backend).cost for backend in ("sat", "bdd")] == [2**32] * 2
    with pytest.raises(c.InputError, match=r"'asp' does not take costs .* their common divisor"):
        c.solve(problem, "asp")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_total_may_pass_32_bits_where_no_clause_does(backend):
    problem = c.Problem("global", "~(a | b) | ~(a | c) | ~(a | d)", costs={"a": 2**30 + 1})
    assert [result.cost for result in c.solve_all(problem, backend)] == [3 * 2**30 + 6]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_bound_on_a_later_criterion_is_not_taken_for_the_first(backend):
    free = {"~a": 0, "~b": 0}
    problem = c.Problem("difference", "a | b", instance="a & b", max_width=1, costs=free)
    bounds = []
    c.solve(replace(problem, objective="cost"), backend, on_progress=bounds.append)
    assert {result.lower_bound for result in bounds} == {0}


@pytest.mark.parametrize("backend", BACKENDS)
def test_under_sides_a_shared_literal_counts_twice(backend):
    result = c.solve(c.load(BIRD, objective="sides"), backend)
    assert (result.size, result.shared_size, result.lower_bound, result.cost) == (8, 0, 8, None)


def test_combined_weights_order_all_choices_as_the_criteria_do():
    dice = Random(0)
    for _ in range(50):
        options = {n: tuple(dice.choice([0, 2, 4, 10**20]) for _ in range(3)) for n in range(5)}
        weights = c.combined_weights(options)
        choices = [each for count in range(6) for each in combinations(options, count)]
        by_criteria = sorted(
            choices, key=lambda x: [sum(options[n][i] for n in x) for i in (0, 1, 2)]
        )
        assert sorted(choices, key=lambda each: sum(map(weights.get, each))) == by_criteria


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"objective": "side"}, "sides"),
        ({"objective": "cost", "max_width": None}, "needs max_width = 1"),
        ({"objective": "cost", "kind": "global", "instance": None}, "needs the kind"),
        ({"costs": {"a": -1}}, "costs: a: expected a number from 0"),
        ({"costs": {"a": float("nan")}}, "expected a number from 0"),
        ({"costs": {"a": float("inf")}}, "expected a number from 0"),
        ({"costs": {"a": "2"}}, "expected a number"),
        ({"costs": {"a": True}}, "expected a number"),
        ({"costs": {"a": 0.00001}}, "more than four decimals"),
        ({"costs": {"aa": 1}}, "atom 'aa'"),
        ({"costs": {"~a": 1, "!a": 2}}, "given both 1 and 2"),
        ({"costs": {"max_width": 1}}, "move that key above"),
        ({"costs": [1]}, "expected a table"),
        ({"expect": {"cost": 1}}, r"no \[costs\]"),
    ],
)
def test_bad_input_is_named(keys, message):
    with pytest.raises(c.InputError, match=message):
        replace(LOAN, **keys)


def test_costs_survive_a_file(tmp_path):
    spaced = c.Problem("global", '"x y" | z', costs={"~x y": 0.1, '"x y"': 10**17 + 1})
    for problem in (spaced, loan(), replace(LOAN, costs={}), replace(LOAN, objective="sides")):
        c.save(problem, tmp_path / "saved.toml")
        assert c.load(tmp_path / "saved.toml").criteria == problem.criteria
    assert spaced.costs.of(c.Literal("x y", False)) == 1000


def test_the_commands_take_and_show_costs(tmp_path):
    c.save(LOAN, file := tmp_path / "loan.toml")
    assert json.loads(command("solve", file, "--json").stdout)["cost"] is None
    priced = "--objective", "cost", "--cost", "a=5", "--cost", "c=0.5"
    (answer := tmp_path / "answer.json").write_text(
        command("solve", file, *priced, "--json").stdout
    )
    fields = json.loads(answer.read_text())
    assert (fields["objective"], fields["cost"], fields["lower_bound"]) == ("cost", 1.5, 1.5)
    assert "Cost 1.5; size 5, of which 1 shared: proved" in command("race", file, *priced).stdout
    c.save(loan(b=2), file)
    assert json.loads(command("verify", file, answer, "--json").stdout)["cost"] == 3
    for bad in ("a", "a=x", "a=nan", "a=1e-999999999"):
        assert command("solve", file, "--cost", bad).returncode == 2


def test_words_claim_only_what_the_objective_proves():
    result = c.solve(loan(a=5))
    assert "No explanation costs less" in report.card(result)
    assert "No explanation is smaller" not in report.card(result)
    unproved = replace(result, status=c.Status.FEASIBLE)
    assert "proved cheapest, but not proved to be smallest" in prose.proof(unproved)
    assert "not proved cheapest" in prose.proof(replace(unproved, lower_bound=0.5))


def test_core_asks_only_for_the_costs_of_the_answer():
    asked = set()

    class Lazy(c.LiteralCosts):
        def of(self, literal):
            asked.add(literal)
            return 25_000

    class Knowing(c.Backend):
        name, takes_costs = "knowing", True
        objectives, punctual = frozenset(c.Objective), frozenset(c.Kind)

        def solve(self, task):
            yield c.LowerBound(25_000)
            yield c.Optimal(answer)

    answer = c.solve(LOAN).explanation
    result = c.solve(replace(LOAN, objective="cost", costs=Lazy()), Knowing())
    assert (result.to_dict()["cost"], result.lower_bound, asked) == (2.5, 2.5, {c.Literal("a")})


class Careless(SatBackend):
    name = "careless"

    def solve(self, task):
        plain = replace(task, problem=replace(task.problem, objective="size", costs=None))
        return (event for event in super().solve(plain) if isinstance(event, c.Optimal))


def test_a_dearer_optimum_is_a_disagreement_that_shrinks():
    problem = replace(loan(a=5), instance="~a & ~b & ~c & d", costs={"a": 5, "d": 3, "~b": 4})
    checker = Checker(["sat", Careless()])
    check = checker.check("loan", problem)
    assert check.verdict is Verdict.DISAGREED
    small = checker.smallest_disagreement(check)
    assert "d" not in small.atoms
    assert small.to_dict()["costs"] == {"a": 5}


@pytest.mark.parametrize(("cost", "verdict"), [(2, "agreed"), (2.0001, "disagreed")])
def test_expect_names_a_cost(cost, verdict):
    problem = replace(loan(a=5), expect={"cost": cost})
    assert Checker(["sat"]).check("loan", problem).verdict == verdict


def test_random_problems_have_every_objective():
    drawn = {(each.objective, each.costs is not None) for each in random_problems(100)}
    assert drawn >= {("size", False), ("size", True), ("sides", False), ("cost", True)}
