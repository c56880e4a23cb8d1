"""The second reading of the limits agrees with the rows, and an unconfirmed claim is withheld."""

from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from contrastive import BackendError, Status
from contrastive_trees import Explainer, Limits
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import is_in
from contrastive_trees.questions.limits import CheckedLimits
from contrastive_trees.recheck import proof
from contrastive_trees.recheck.change import ChangeCheck
from contrastive_trees.recheck.region import permitted_region
from support import seeds
from worlds import World
from zoo import NUMBERS

DATA = pd.DataFrame(product(range(10), range(10)), columns=["pay", "years"])
MODEL = DecisionTreeClassifier(random_state=0).fit(DATA, DATA.pay.between(5, 6) | (DATA.years > 7))
ROW = {"pay": 1, "years": 1}
NO_WAY = Limits(only=["pay"], ranges={"pay": (0, 4)})


@pytest.fixture
def explainer():
    return Explainer(MODEL, DATA, whole=list(DATA))


@pytest.fixture
def slow_verifier(monkeypatch):
    def find_point(*_):
        raise TimeoutError

    monkeypatch.setattr(proof, "find_point", find_point)


def question_of(explainer, row, **keywords):
    request = explainer.request({"kind": "difference", **keywords})
    return explainer.builder.question(explainer.builder.plan(request, has_row=True), row)


def is_inside(point, region):
    in_box = is_in(point, dict(enumerate(region.box)))
    return in_box and not any(is_in(point, sides) for sides in region.forbidden)


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", ["tree, one-hot", "xgboost"])
def test_the_values_that_pass_are_those_that_keep_the_limits(family, seed):
    random, here = Random(seed), World(family, seed, 2)
    explainer = Explainer(here.model, here.data, whole=NUMBERS)
    for _ in range(12):
        start, limits = here.some_row(random), here.some_limits(random)
        question = question_of(explainer, here.frame.iloc[[start]], limits=limits)
        check, region = ChangeCheck(question, Clock()), permitted_region(question)
        tested = [axis.feature.name for axis in question.translation.axes]
        is_comparable = ~here.changes(start).drop(columns=tested).any(axis=1)
        is_permitted = here.permitted(start, limits)
        for index in random.sample(list(np.flatnonzero(is_comparable)), 20):
            row = explainer.schema.row(here.frame.iloc[[index]])
            assert any(check.breaches(row)) != is_permitted[index]
            if is_permitted[index]:
                assert is_inside(question.translation.point_of(row), region)


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("pay > 3 <-> years != 2", lambda pay, years: (pay > 3) == (years != 2)),
        ("pay = 2.5 | years < 4 -> pay >= 7", lambda pay, years: years >= 4 or pay >= 7),
        ("pay < 3 ^ pay < 6 ^ years = 1", lambda pay, years: (3 <= pay < 6) != (years == 1)),
        ("exactly(1, pay > 2, years > 2)", lambda pay, years: (pay > 2) != (years > 2)),
        (
            "atleast(2, pay > 2, years > 2, pay > 8)",
            lambda pay, years: pay > 8 or min(pay, years) > 2,
        ),
        (
            "atmost(1, pay > 2, ~(years > 2)) & pay < 9",
            lambda pay, years: pay <= 2 or (years > 2 and pay < 9),
        ),
    ],
)
def test_a_rule_forbids_just_the_cells_that_break_it(explainer, rule, holds):
    question = question_of(explainer, ROW, limits=Limits(rules=[rule]))
    region = permitted_region(question)
    for row in DATA.to_numpy().tolist():
        assert is_inside(question.translation.point_of(row), region) == holds(*row)


def test_no_way_names_the_verifier(explainer):
    answer = explainer.explain(ROW, kind="difference", limits=NO_WAY)
    assert answer.checked_by == answer.to_dict()["checked_by"] == ["boxes", "verifier"]
    assert "Checked by: boxes, verifier." in answer.details()


def test_no_way_is_unknown_if_its_second_proof_runs_out_of_time(explainer, slow_verifier):
    reported = []
    answer = explainer.explain(ROW, kind="difference", limits=NO_WAY, on_progress=reported.append)
    assert (answer.status, answer.checked_by) == (Status.UNKNOWN, [])
    assert "There is no way" not in str(answer)
    assert "before the verifier confirmed" in answer.notes[0]
    assert Status.UNSOLVABLE not in [result.status for result in reported]


def test_a_list_is_not_complete_without_a_second_proof(explainer, slow_verifier):
    answers = explainer.alternatives(ROW, 5, kind="difference")
    assert [answer.status for answer in answers] == ["optimal", "optimal", "unknown"]


def test_advice_is_unknown_if_its_overshoot_is_not_confirmed_in_time(explainer, monkeypatch):
    def overshoot_failure(*_):
        raise TimeoutError

    monkeypatch.setattr(ChangeCheck, "overshoot_failure", overshoot_failure)
    answer = explainer.advise(ROW)
    assert (answer.status, answer.example, answer.checked_by) == (Status.UNKNOWN, None, [])


def test_a_false_claim_that_no_bare_change_exists_is_found_out(explainer, monkeypatch):
    asked = {"limits": Limits(only=["pay"]), "steps": {"pay": 4}}
    assert explainer.advise(ROW, **asked).obstacles == ["steps"]
    allowed = CheckedLimits.allowed

    def permits_no_move(limits, axes, row, point):
        return allowed(limits, axes, row, point)._replace(box=[1 << cell for cell in point])

    monkeypatch.setattr(CheckedLimits, "allowed", permits_no_move)
    with pytest.raises(BackendError, match="the verifier has one: pay = 5"):
        explainer.advise(ROW, **asked)


def test_an_understated_cost_is_found_out(explainer):
    answer = explainer.advise(ROW)
    with pytest.raises(BackendError, match="costs"):
        proof.confirm_best(answer.question, answer.example_values, answer.cost - 0.01, Clock())


def test_a_derived_column_that_stays_behind_is_found_out():
    data = DATA.assign(total=DATA.pay + DATA.years)
    model = DecisionTreeClassifier(random_state=0).fit(data, data.total > 9)
    question = question_of(Explainer(model, data, derived={"total": "pay + years"}), 11)
    check = ChangeCheck(replace(question, allowed=None), Clock())
    assert list(check.breaches([9, 1, 10])) == []
    assert list(check.breaches([9, 1, 2])) == ["'total' is not pay + years"]


def test_dummies_do_not_move_to_an_unlisted_other_category():
    data = pd.DataFrame({"home_own": [1, 0, 0] * 9, "home_rent": [0, 1, 0] * 9})
    model = DecisionTreeClassifier(random_state=0).fit(data, [0, 0, 1] * 9)
    explainer = Explainer(model, data, dummies={"home": list(data)})
    statuses = [
        explainer.explain(0, kind="difference", limits=Limits(move_within={"home": targets})).status
        for targets in (["rent"], ["rent", "(other)"])
    ]
    assert statuses == ["unsolvable", "optimal"]
