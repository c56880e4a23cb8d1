"""With any one kernel or narrowing step broken, no invalid answer or false "no way" gets out.

Each is broken once to accept too much, and once to prune too much. Answers are judged on a grid of
all rows, by the model's own `predict`. No false `optimal` may get a certificate either.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import contrastive_checker
from contrastive import BackendError, Status
from contrastive_trees import Costs, Explainer, Limits
from contrastive_trees.answers import advising, building, widening
from contrastive_trees.ensemble.boxes import Region, box_at
from contrastive_trees.features.expressions import ColumnExpression, Inequality
from contrastive_trees.questions import limits as limits_in_cells
from contrastive_trees.questions.limits import CheckedLimits
from contrastive_trees.questions.question import Question
from contrastive_trees.recourse.action_set import ActionSet
from contrastive_trees.recourse.overshoot import Overshoot
from contrastive_trees.search import covering, driver, tree_searcher
from contrastive_trees.search.kernels.records import DONE, FOUND
from contrastive_trees.search.tree_searcher import TreeSearcher

SPANS = {"pay": (0, 12), "years": (1, 6), "loans": (0, 3)}
FLAGS = ["owns", "insured"]
VALUES = [range(low, high + 1) for low, high in SPANS.values()] + [[False, True]] * 2
GRID = pd.DataFrame(product(*VALUES), columns=[*SPANS, *FLAGS])
COLUMNS = {name: GRID[name].to_numpy().astype(int) for name in GRID}
IS_UNSEEN = (GRID.owns & GRID.insured).to_numpy()
RULES = {
    "owns -> years >= 6": (~GRID.owns | (GRID.years >= 6)).to_numpy(),
    "pay <= 2 * years": (GRID.pay <= 2 * GRID.years).to_numpy(),
}
NO_ADVICE = {"aim": None, "overshoot": 0, "steps": None, "familiar": False}


class World(NamedTuple):
    explainer: Explainer
    table: pd.DataFrame
    is_granted: np.ndarray
    scores: np.ndarray


@cache
def world(name):
    """A model that grants for a pay of 5 or 6, and again from 10, if the rest is good enough."""
    table = GRID.assign(rate=GRID.pay / GRID.years) if name == "derived" else GRID
    merit = 3 * (GRID.pay.between(5, 6) | (GRID.pay >= 10)) + 2 * GRID.owns + GRID.insured
    merit += (GRID.years >= 4).astype(int) + (GRID.loans == 0)
    if name == "derived":
        merit = 3 * (table.rate.between(1.2, 2) | (table.rate >= 4)) + 2 * GRID.owns
    model = RandomForestClassifier(7, max_depth=6, max_features=3, random_state=0)
    if name == "tree":
        model = DecisionTreeClassifier(random_state=0)
    data = table[~IS_UNSEEN]
    model.fit(data, merit[~IS_UNSEEN] >= 3)
    derived = {"rate": "pay / years"} if name == "derived" else None
    explainer = Explainer(model, data, whole=list(SPANS), derived=derived)
    return World(explainer, table, model.predict(table), model.predict_proba(table)[:, 1])


def index_of(values):
    return int(np.logical_and.reduce([COLUMNS[name] == values[name] for name in GRID]).argmax())


class Case(NamedTuple):
    """A request about one declined row, with the right answers to it."""

    world: str = "forest"
    limits: Limits = Limits()
    advice: dict | None = None
    kind: str = "difference"
    count: int = 1
    """How many alternatives are asked for."""
    row: tuple = (1, 2, 2, False, False)

    @property
    def start(self):
        return dict(zip(GRID, self.row, strict=True))

    def answers(self, time_limit):
        explainer, table = world(self.world)[:2]
        row = table.iloc[[index_of(self.start)]]
        keywords = {"time_limit": time_limit}
        if self.kind != "separator":
            keywords["limits"] = self.limits
        if self.kind == "difference":
            keywords["costs"] = Costs(scales=dict.fromkeys(SPANS, 1))
        if self.advice is not None:
            return [explainer.advise(row, **keywords, **NO_ADVICE | self.advice)]
        if self.count > 1:
            return explainer.alternatives(row, self.count, kind=self.kind, **keywords)
        return [explainer.explain(row, kind=self.kind, **keywords)]

    def moves(self):
        return {name: COLUMNS[name] != value for name, value in self.start.items()}

    def keeps_limits(self):
        limits, moves = self.limits, self.moves()
        tests = [np.ones(len(GRID), dtype=bool), *(RULES[rule] for rule in limits.rules)]
        tests += [~moves[name] for name in GRID if name not in (limits.only or GRID)]
        tests += [GRID[name].between(*ends).to_numpy() for name, ends in limits.ranges.items()]
        return np.logical_and.reduce(tests)

    def is_valid(self):
        """For each row of the grid, whether it meets all that is asked."""
        advice, moves, here = self.advice or {}, self.moves(), world(self.world)
        is_valid = self.keeps_limits() & here.is_granted & (here.scores >= advice.get("aim", 0))
        for name, step in advice.get("steps", {}).items():
            is_valid &= ~moves[name] | (COLUMNS[name] % step == 0)
        if advice.get("familiar"):
            is_valid &= ~IS_UNSEEN
        if "overshoot" in advice:
            for index in np.flatnonzero(is_valid):
                is_valid[index] = here.is_granted[self.window(index, advice["overshoot"])].all()
        return is_valid

    def key_of(self, answer):
        return len(answer.changed), answer.cost

    def best_key(self, among):
        counts = sum(self.moves().values())
        costs = counts + sum(abs(COLUMNS[name] - value) for name, value in self.start.items())
        return min(zip(counts[among], costs[among], strict=True))

    def window(self, index, share):
        tests = [COLUMNS[name] == COLUMNS[name][index] for name in FLAGS]
        for name in SPANS:
            new = COLUMNS[name][index]
            low, high = sorted([new, new + share * (new - self.start[name])])
            tests.append((low <= COLUMNS[name]) & (COLUMNS[name] <= high))
        return np.logical_and.reduce(tests)


def meeting(answer, part):
    """The rows of the grid that meet the printed conditions of one side."""
    meets = np.ones(len(GRID), dtype=bool)
    for condition in answer.conditions:
        if condition.part in (part, "chi"):
            column, phrase = COLUMNS[condition.feature.name], condition.phrase
            numbers = [n for n in range(13) if any(n in interval for interval in phrase.intervals)]
            meets &= np.isin(column, [*numbers, *phrase.categories])
    return meets


def judge(case, answers):
    """Asserts that every answer is valid, and that no valid change is denied."""
    is_granted, is_open, moves = world(case.world).is_granted, case.is_valid(), case.moves()
    for answer in answers:
        if answer.status is Status.UNSOLVABLE:
            assert not is_open.any()
            assert "verifier" in answer.checked_by
        if answer.conditions is not None:
            assert not is_granted[meeting(answer, "theta")].any()
        if answer.example is not None:
            assert is_open[index_of(answer.example)]
            meets = meeting(answer, "theta_prime")
            if case.kind == "difference":
                meets &= ~np.logical_or.reduce([moves[n] for n in GRID if n not in answer.changed])
                assert case.keeps_limits()[meets].all()
            assert is_granted[meets].all()
            is_open = is_open & ~np.logical_and.reduce([moves[name] for name in answer.changed])
    if len(answers) < case.count and all(answer.status is Status.OPTIMAL for answer in answers):
        assert not is_open.any()


@cache
def least_size(name, kind):
    """By `sat` on the model as formulas, which runs none of the code that is broken here."""
    row = world(name).table.iloc[[index_of(Case().start)]]
    return world(name).explainer.explain(row, kind=kind, backend="sat", time_limit=None).size


def judge_certified(case, answers):
    """Asserts that each answer called optimal is so, once it has a certificate."""
    is_open, moves = case.is_valid(), case.moves()
    for answer in answers:
        certificate = answer.certificate(time_limit=None)
        contrastive_checker.check(certificate)
        if answer.status is Status.OPTIMAL and case.kind == "difference":
            assert case.key_of(answer) == case.best_key(is_open)
            is_open = is_open & ~np.logical_and.reduce([moves[name] for name in answer.changed])
        elif answer.status is Status.OPTIMAL:
            assert answer.size == least_size(case.world, case.kind)


def pay_only(low=0, high=12):
    return Limits(only=["pay"], ranges={"pay": (low, high)})


PLAIN = [Case(), Case(limits=pay_only()), Case(limits=pay_only(0, 4))]
CONDITIONS = [Case(kind="separator"), Case(kind="counterfactual")]
TWO_MOVES = [Case(limits=Limits(only=["years", "loans", "owns", "insured"]))]
ON_A_TREE = [case._replace(world="tree") for case in [*PLAIN, *CONDITIONS]]
RANGES = [Case(limits=pay_only(low, high)) for low, high in [(0, 4), (0, 5), (6, 8), (11, 11)]]
WITH_A_RULE = [Case(limits=Limits(only=["owns", "years", "loans"], rules=["owns -> years >= 6"]))]
STEPS = [Case(limits=pay_only(), advice={"steps": {"pay": step}}) for step in (3, 7)]
AIM = [Case(limits=limits, advice={"aim": 1}) for limits in (Limits(), pay_only())]
UNSEEN = [
    Case(limits=Limits(only=only), advice={"familiar": True}, row=(1, 2, 2, False, True))
    for only in (["owns"], ["owns", "insured", "loans"])
]
DERIVED = [
    Case(
        "derived",
        Limits(only=["pay", "years"], ranges=SPANS, rules=rules),
        row=(5, 6, 2, False, False),
    )
    for rules in ([], ["pay <= 2 * years"])
]
DERIVED += [
    DERIVED[1]._replace(
        row=(3, 1, 2, False, False),
        limits=Limits(only=["pay"], ranges={"pay": (3, 12)}, rules=["pay <= 2 * years"]),
    )
]
OVERSHOOT = [
    Case(name, pay_only(0, high), {"overshoot": share})
    for name in ("forest", "derived")
    for high, share in [(9, 0.25), (9, 1), (12, 1)]
]
ALTERNATIVES = [Case(limits=Limits(only=["years", "loans", "owns"]), count=4)]
CASES = [*PLAIN, *CONDITIONS, *TWO_MOVES, *ON_A_TREE, *RANGES, *WITH_A_RULE, *STEPS, *AIM]
CASES += [*UNSEEN, *DERIVED, *OVERSHOOT, *ALTERNATIVES]


# Each of these takes the sound function, and returns a broken one.


def returning(value):
    return lambda _: lambda *_, **__: value


def with_result(change):
    return lambda sound: lambda *arguments: change(sound(*arguments), *arguments)


def finds_the_start(_):
    def search(_goal, stack, _room, near, permitted, _prices):
        stack.state[0]["found"], stack.boxes[0, : len(near)]["cell"] = 0, near
        return FOUND if len(permitted) else DONE

    return search


def with_gains_off_by(error):
    def shift(work, _goal, _point, _is_free, gains, _path):
        gains[:-1, :-1] += error
        return work

    return with_result(shift)


def misses_a_pay_of_5(work, _goal, _point, _is_free, gains, _path):
    pay = world("forest").explainer.builder.plain.translation.axes[0]
    gains[:-1, 1 : pay.cell_of(9)] -= 100
    return work


def forgets_conflicts(cover):
    def broken(frames, work):
        frames.state[0]["count"] = min(frames.state[0]["count"], 1)
        return cover(frames, work)

    return broken


def with_all_leaves(sign):
    return with_result(lambda sound, _: (sound[0], np.full_like(sound[1], sign)))


def with_each_literal(sign):
    return with_result(lambda model, *_: [sign * abs(literal) for literal in model])


def with_ranges_wider_by(amount):
    return lambda sound: lambda feature, ends: sound(feature, (ends[0] - amount, ends[1] + amount))


def with_domain(**fields):
    def change(domain, *_, **__):
        vars(domain).update(fields)
        return domain

    return lambda sound: lambda *arguments, **keywords: change(sound(*arguments, **keywords))


def with_share(share):
    return with_result(lambda _, overshoot, _actions: setattr(overshoot, "_share", share))


def permits_all(_region, _limits, axes, _row, _point):
    return Region([axis.everything for axis in axes])


def permits_no_move(_region, _limits, _axes, _row, point):
    return Region(box_at(point))


def forbids_each_side(boxes, *_):
    return tuple({axis: cells} for sides in boxes for axis, cells in sides.items())


def forbids_each_category(_pairs, actions, point):
    return [
        {index: 1 << point[index]}
        for index, axis in enumerate(actions.axes)
        if not axis.ordered and point[index] != actions.point[index]
    ]


def takes_all_room(_):
    def widen(widener, job):
        for side in job.sides:
            widener.boxes[side][job.axis] |= job.room

    return widen


def ignores_the_limits(sound):
    def widen(question, boxes, jobs, deadline):
        everything = question.translation.grid.everything
        jobs = [job._replace(room=everything[job.axis]) for job in jobs]
        return sound(question, boxes, jobs, deadline)

    return widen


def forgets_the_earlier(later, question, _changed):
    return replace(later, allowed=question.allowed)


def freezes_the_earlier(later, *_):
    box, forbidden = later.allowed
    return replace(later, allowed=Region(box, forbids_each_side(forbidden)))


class Fault(NamedTuple):
    owner: object
    name: str
    broken: object
    cases: list
    time_limit: float | None = None
    """For a fault under which the search never ends."""


FAULTS = {
    "reach accepts": Fault(driver, "reach", finds_the_start, CONDITIONS, 0.1),
    "reach prunes": Fault(driver, "reach", returning(DONE), CONDITIONS),
    "cheapest accepts": Fault(driver, "cheapest", finds_the_start, [*TWO_MOVES, *DERIVED], 0.1),
    "cheapest prunes": Fault(driver, "cheapest", returning(DONE), [*TWO_MOVES, *AIM, *DERIVED]),
    "profile skips cells": Fault(driver, "profile", with_result(misses_a_pay_of_5), PLAIN),
    "climb accepts": Fault(driver, "climb", returning(1), CONDITIONS, 0.1),
    "profile accepts": Fault(driver, "profile", with_gains_off_by(100), [*PLAIN, *STEPS]),
    "profile prunes": Fault(driver, "profile", with_gains_off_by(-100), [*PLAIN, *STEPS]),
    "cover accepts": Fault(covering, "cover", forgets_conflicts, CONDITIONS, 0.1),
    "cover prunes": Fault(covering, "cover", returning(DONE), CONDITIONS, 0.1),
    "a tree's changes accept": Fault(
        tree_searcher, "_tree_and_signs", with_all_leaves(1), ON_A_TREE, 0.1
    ),
    "a tree's changes prune": Fault(
        tree_searcher, "_tree_and_signs", with_all_leaves(-1), ON_A_TREE
    ),
    "a tree's reasons accept": Fault(
        tree_searcher, "cheapest_model", with_each_literal(-1), ON_A_TREE
    ),
    "a tree's reasons prune": Fault(
        tree_searcher, "cheapest_model", with_each_literal(1), ON_A_TREE
    ),
    "a tree's intervals accept": Fault(
        TreeSearcher, "where", with_result(lambda *args: args[-1]), ON_A_TREE[:3]
    ),
    "a tree's intervals prune": Fault(TreeSearcher, "where", returning(0), ON_A_TREE),
    "limits accept": Fault(
        CheckedLimits, "allowed", with_result(permits_all), [*RANGES, *TWO_MOVES]
    ),
    "limits prune": Fault(
        CheckedLimits, "allowed", with_result(permits_no_move), [*PLAIN, *ON_A_TREE, *STEPS]
    ),
    "rules accept": Fault(CheckedLimits, "forbidden", returning(()), WITH_A_RULE),
    "rules prune": Fault(CheckedLimits, "forbidden", with_result(forbids_each_side), WITH_A_RULE),
    "cuts accept": Fault(limits_in_cells, "_cuts_at", with_ranges_wider_by(1), RANGES),
    "cuts prune": Fault(limits_in_cells, "_cuts_at", with_ranges_wider_by(-1), RANGES),
    "cuts are left out": Fault(CheckedLimits, "_cuts_of", returning(()), [*RANGES, *WITH_A_RULE]),
    "steps accept": Fault(ActionSet, "_domain", with_domain(step=1), STEPS),
    "steps prune": Fault(ActionSet, "_domain", with_domain(step=100), [*STEPS, *DERIVED]),
    "inequalities accept": Fault(Inequality, "_at_extremes", returning([True]), DERIVED),
    "inequalities prune": Fault(Inequality, "_at_extremes", returning([False]), DERIVED),
    "derived intervals prune": Fault(
        ColumnExpression, "over", with_result(lambda ends, *_: (ends[0], ends[0])), DERIVED
    ),
    "derived intervals accept": Fault(
        ActionSet, "derived_cells", returning({}), [*DERIVED, *OVERSHOOT]
    ),
    "overshoot accepts": Fault(Overshoot, "failing_changes", returning(None), OVERSHOOT),
    "overshoot prunes": Fault(Overshoot, "__init__", with_share(5), OVERSHOOT),
    "aim accepts": Fault(
        advising, "_target_of", with_result(lambda _, question: question.targets[1]), AIM
    ),
    "aim prunes": Fault(advising, "_target_of", with_result(lambda aim, _: aim & ~aim), AIM),
    "unseen combinations accept": Fault(ActionSet, "unseen_combinations", returning([]), UNSEEN),
    "unseen combinations prune": Fault(
        ActionSet, "unseen_combinations", with_result(forbids_each_category), UNSEEN
    ),
    "widening accepts": Fault(widening._Widener, "_widen", takes_all_room, [*PLAIN, *CONDITIONS]),
    "widening passes the limits": Fault(building, "widen", ignores_the_limits, RANGES),
    "widening prunes": Fault(widening._Widener, "_widen", returning(None), [*PLAIN, *CONDITIONS]),
    "alternatives accept": Fault(
        Question, "without", with_result(forgets_the_earlier), ALTERNATIVES
    ),
    "alternatives prune": Fault(
        Question, "without", with_result(freezes_the_earlier), ALTERNATIVES
    ),
}


ONLY_WORSEN = {"reach accepts", "climb accepts", "cover accepts", "cover prunes"}
ONLY_WORSEN |= {"a tree's reasons prune", "a tree's intervals prune", "widening prunes"}
"""These make conditions longer or narrower, but not false, so no check has cause to object."""


def summary(answers):
    return [(answer.status, answer.size, str(answer.conditions)) for answer in answers]


@pytest.fixture(scope="module", autouse=True)
def before_any_break():
    """The first question of each kind tries out its kernels, and they must still be sound then."""
    for case in [PLAIN[0], *CONDITIONS]:
        case.answers(None)
    for name, case in product(["forest", "tree"], CONDITIONS):
        least_size(name, case.kind)


def break_it(monkeypatch, fault):
    monkeypatch.setattr(fault.owner, fault.name, fault.broken(getattr(fault.owner, fault.name)))


@pytest.mark.parametrize("case", CASES)
def test_a_sound_search_passes_every_check(case):
    answers = case.answers(None)
    assert all(answer.result.proved for answer in answers)
    judge(case, answers)
    judge_certified(case, answers)


@pytest.mark.parametrize("name", FAULTS)
def test_an_answer_is_true_or_withheld(monkeypatch, name):
    fault = FAULTS[name]
    sound = [summary(case.answers(None)) for case in fault.cases if name in ONLY_WORSEN]
    break_it(monkeypatch, fault)
    released = []
    for case in fault.cases:
        with suppress(BackendError):
            answers = case.answers(fault.time_limit)
            judge(case, answers)
            judge_certified(case, answers)
            released.append(summary(answers))
    if name in ONLY_WORSEN:
        assert released != sound
    else:
        assert len(released) < len(fault.cases)


def test_a_climb_that_never_succeeds_leaves_the_work_to_the_exact_search(monkeypatch):
    sound = [case.answers(None)[0] for case in CONDITIONS]
    break_it(monkeypatch, Fault(driver, "climb", returning(0), CONDITIONS))
    for case, expected in zip(CONDITIONS, sound, strict=True):
        (answer,) = case.answers(None)
        judge(case, [answer])
        assert (answer.status, answer.size) == (Status.OPTIMAL, expected.size)
        assert answer.question.clock.work != expected.question.clock.work


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("profile skips cells", PLAIN[1]),
        ("cuts prune", Case(limits=pay_only(5, 12))),
        ("steps prune", Case(advice={"steps": {"pay": 5}})),
        ("overshoot prunes", OVERSHOOT[3]),
    ],
)
def test_a_false_optimum_gets_no_certificate(monkeypatch, name, case):
    break_it(monkeypatch, FAULTS[name])
    (answer,) = case.answers(None)
    assert answer.status is Status.OPTIMAL
    assert case.key_of(answer) > case.best_key(case.is_valid())
    with pytest.raises(BackendError):
        answer.certificate()


@pytest.mark.parametrize("kind", ["separator", "counterfactual"])
def test_an_explanation_that_is_not_the_smallest_gets_no_certificate(monkeypatch, kind):
    break_it(monkeypatch, FAULTS["cover prunes"])
    (answer,) = Case(kind=kind).answers(None)
    assert answer.status is Status.OPTIMAL and answer.size > least_size("forest", kind)
    with pytest.raises(BackendError, match="the answer is wrong"):
        answer.certificate()


@pytest.mark.parametrize("name", ["limits accept", "limits prune"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"backend": "milp"},
        {"backend": "sat"},
        {"backend": ["boxes", "milp"]},
        {"crosscheck": True},
        {"kind": "counterfactual"},
        {"count": "tests"},
    ],
    ids=str,
)
def test_no_route_lets_a_fault_of_the_limits_out(monkeypatch, name, keywords):
    break_it(monkeypatch, FAULTS[name])
    explainer, table = world("tree")[:2]
    row = table.iloc[[index_of(Case().start)]]
    limits = pay_only(0, 4) if name == "limits accept" else pay_only()
    with pytest.raises(BackendError, match=r"invalid change|the verifier has one"):
        explainer.explain(row, limits=limits, time_limit=None, **{"kind": "difference"} | keywords)


@pytest.mark.parametrize("name", ["limits accept", "limits prune"])
def test_a_table_fails_the_row(monkeypatch, name):
    break_it(monkeypatch, FAULTS[name])
    explainer, table = world("forest")[:2]
    limits = pay_only(0, 4) if name == "limits accept" else pay_only()
    (record,) = explainer.explain_rows(table.iloc[[index_of(Case().start)]], limits=limits)
    assert (record["status"], record["changes"], record["checked_by"]) == ("failed", None, [])


@pytest.mark.parametrize(
    "name", ["limits accept", "limits prune", "profile accepts", "profile prunes"]
)
def test_a_factor_is_not_wrong_about_whether_it_suffices(monkeypatch, name):
    break_it(monkeypatch, FAULTS[name])
    explainer, table = world("forest")[:2]
    row, limits = table.iloc[[index_of(Case().start)]], Limits(ranges={"pay": (0, 10)})
    groups = {} if name.startswith("limits") else {"all": list(GRID)}
    if name == "profile prunes":
        break_it(monkeypatch, FAULTS["cheapest prunes"])
    with pytest.raises(BackendError):
        explainer.factors(row, groups=groups, limits=limits, time_limit=None)
