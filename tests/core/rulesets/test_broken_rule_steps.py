"""Each step of `check`, `why` and `diff` is broken in turn, and nothing false gets out."""

import operator
from dataclasses import replace

import pytest

from contrastive import FALSE, BackendError, Limits, Status, Unsolvable, read_rules
from contrastive.rulesets import changes, comparing, moves, permissions, regions
from contrastive.rulesets.backbone import Backbone
from contrastive.rulesets.consequences import Domains
from contrastive.rulesets.evidence import questions
from contrastive.rulesets.permissions import LimitFormulas
from contrastive.runtime.driver import Driver
from contrastive.variables.axis import Numbers
from faulty import backend
from support import CONFIGS

LOAN = CONFIGS / "examples" / "loan.rules"
LOAN_V2 = CONFIGS / "examples" / "loan-v2.rules"
MINOR = {"age": 15, "income": 30000, "region": "EU", "card": True}
ABROAD = {"age": 30, "income": 50000, "region": "APAC", "card": True}
BINDING_LIMITS = [
    Limits(frozen=["age"]),
    Limits(only=["card"]),
    Limits(fall_only=["age"]),
    Limits(ranges={"age": (None, 17)}),
    Limits(move_by={"age": (0, "10%")}),
    Limits(move_within={"age": (40, 50)}),
    Limits(categories={"region": ["US"]}),
    Limits(rules=["~card"]),
]
"""The least repair of `MINOR`, which raises the age to 18, breaks each of these."""


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    """A worker would not see what a test has broken."""
    monkeypatch.setattr(Driver, "call", lambda _, function, share=1: function())
    monkeypatch.setattr(Driver, "call_kept", lambda _, kept, build, function: function(build()))


@pytest.fixture
def rules():
    return read_rules(LOAN)


def gives_up(task):
    yield Unsolvable()


@pytest.mark.parametrize("command", ["check", "why"])
def test_a_false_no_way_is_refuted(command, rules, monkeypatch):
    def solve(driver, problem, share=1):
        result = true_solve(driver, problem, share)
        if problem.kind == "difference":
            return replace(result, status=Status.UNSOLVABLE, explanation=None)
        return result

    true_solve = Driver.solve
    monkeypatch.setattr(Driver, "solve", solve)
    with pytest.raises(BackendError, match="no such change"):
        getattr(rules, command)(MINOR)


def test_a_backend_that_gives_up_is_refuted(write):
    rules = read_rules(write("flags.rules", "a -> b\ndecide d:\n  a => A\n  otherwise => B"))
    with pytest.raises(BackendError, match="no such change"):
        rules.check({"a": True}, backend=backend(gives_up))
    with pytest.raises(BackendError, match="no reason"):
        rules.why({"a": False}, backend=backend(gives_up))


def test_a_no_way_without_its_second_proof_is_not_called_proved(rules, monkeypatch):
    def too_late(*_):
        raise TimeoutError

    limits = Limits(frozen=["age", "card"])
    assert "cadical" in rules.check(MINOR, limits=limits).checked_by
    monkeypatch.setattr(questions, "prove_empty", too_late)
    answer = rules.check(MINOR, limits=limits)
    assert answer.status == "unknown" and "proved" not in str(answer)
    assert answer.checked_by == ["rules"]


@pytest.mark.parametrize("limits", BINDING_LIMITS)
def test_limits_that_accept_too_much(limits, rules, monkeypatch):
    assert rules.check(MINOR, limits=limits).changes != {"age": (15, 18)}
    monkeypatch.setattr(LimitFormulas, "of", lambda *_: [])
    with pytest.raises(BackendError, match="breaks a limit"):
        rules.check(MINOR, limits=limits)


@pytest.mark.parametrize("limits", BINDING_LIMITS)
def test_limits_that_prune_everything(limits, rules, monkeypatch):
    monkeypatch.setattr(LimitFormulas, "of", lambda *_: [FALSE])
    with pytest.raises(BackendError, match="no such change"):
        rules.check(MINOR, limits=limits)


def test_a_move_that_reaches_too_far(rules, monkeypatch):
    monkeypatch.setattr(permissions, "shifted", lambda ends, value: (0, 120))
    with pytest.raises(BackendError, match="age moves by"):
        rules.why(MINOR, limits=Limits(move_by={"age": (0, 2)}))


def test_limits_that_prune_the_best_change(rules, monkeypatch, cli, tmp_path):
    def too_narrow(formulas, _):
        return [formulas._book.compared("age", operator.le, 17)]

    monkeypatch.setattr(LimitFormulas, "of", too_narrow)
    with pytest.raises(BackendError, match="no other alternative"):
        rules.check(MINOR, limits=Limits(frozen=["region"]), n=2)
    values = [f"--set={name}={value}" for name, value in MINOR.items()]
    outcome = cli("check", LOAN, *values, "--freeze=region", "--certificate", tmp_path / "c.json")
    assert (outcome.code, outcome.out) == (4, "") and "nearest" in outcome.err
    assert not (tmp_path / "c.json").exists()


@pytest.mark.parametrize("objective", ["size", "cost"])
def test_wrong_prices_are_not_certified(objective, rules, monkeypatch):
    monkeypatch.setattr(changes, "rates_of", lambda *_: {"age": 100})
    with pytest.raises(BackendError):
        rules.check(MINOR, objective=objective).certificate()


@pytest.mark.parametrize("age", [18.5, 19, 121])
def test_a_value_that_is_not_the_nearest(age, rules, monkeypatch):
    def nearest(axis, _, value):
        return age if axis.variable.name == "age" else value

    monkeypatch.setattr(Numbers, "nearest", nearest)
    with pytest.raises(BackendError):
        rules.check(MINOR).certificate()


def test_a_reason_that_is_widened_too_far(rules, monkeypatch):
    monkeypatch.setattr(regions._Interval, "_furthest", lambda _, cells, *others: cells[-1])
    with pytest.raises(BackendError, match="the reason suffices"):
        rules.why(ABROAD)


@pytest.mark.parametrize(
    "wrong", [{"forced": {"region": "EU"}}, {"forced": {"income": 5}}, {"outcomes": {"loan": "x"}}]
)
def test_a_value_that_is_not_forced(wrong, rules, monkeypatch):
    true_consequences = Domains.consequences
    monkeypatch.setattr(
        Domains, "consequences", lambda *asked: true_consequences(*asked)._replace(**wrong)
    )
    with pytest.raises(BackendError, match="forced"):
        rules.check({"age": 15}, partial=True)


def test_choices_that_are_wrongly_said_to_conflict(rules, monkeypatch):
    monkeypatch.setattr(Backbone, "model", lambda *_: None)
    with pytest.raises(BackendError, match="cannot be completed"):
        rules.check({"age": 15}, partial=True)


def test_choices_that_are_wrongly_said_to_be_completable(rules, monkeypatch):
    true_model = Backbone.model
    monkeypatch.setattr(Backbone, "model", lambda backbone, _: true_model(backbone, []))
    with pytest.raises(BackendError, match="completed case breaks"):
        rules.check({"age": 15, "card": True}, partial=True)


@pytest.mark.parametrize("edit", [("age >= 18", "age >= 19"), ("age >= 18", "age >= 17")])
def test_a_diff_that_misses_a_rule(edit, rules, monkeypatch, write):
    monkeypatch.setattr(comparing._ValidCases, "broken_rules_of", lambda *_: [])
    with pytest.raises(BackendError, match="no case is newly"):
        rules.diff(write("new.rules", LOAN.read_text().replace(*edit)))


def test_a_diff_that_misses_a_move(rules, monkeypatch, write):
    monkeypatch.setattr(moves, "_meets_an_edit", lambda *_: FALSE)
    with pytest.raises(BackendError, match="no outcome changed"):
        rules.diff(write("new.rules", LOAN.read_text().replace("90000", "90001")))


def test_a_diff_that_calls_a_live_option_dead(rules, monkeypatch):
    def never_on(cases, names):
        return list(names) if cases._version == comparing.NEW else []

    monkeypatch.setattr(comparing._ValidCases, "never_on", never_on)
    with pytest.raises(BackendError, match="no longer be chosen"):
        rules.diff(LOAN_V2)


def test_a_wrong_example_of_a_rule(rules, monkeypatch):
    monkeypatch.setattr(comparing._ValidCases, "_example", lambda *_: MINOR)
    with pytest.raises(BackendError, match="example for the rule 'adult_card'"):
        rules.diff(LOAN_V2)


def test_a_wrong_example_of_a_move(rules, monkeypatch):
    def moved_outcomes(versions):
        return [move._replace(example=ABROAD) for move in moves.moved_outcomes(versions)]

    monkeypatch.setattr(comparing, "moved_outcomes", moved_outcomes)
    with pytest.raises(BackendError, match="example for a move"):
        rules.diff(LOAN_V2)


def test_an_input_is_frozen_although_the_table_has_its_name(write):
    table = read_rules(write("age.csv", "age,vip,fee\n< 18,false,low\n-,-,high\n"))
    answer = table.why({"age": 17, "vip": False}, limits=Limits(frozen=["age"]))
    assert answer.changes == {"vip": (False, True)}
