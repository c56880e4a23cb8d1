"""Reasons, contrasts and counterfactuals on every family, against exhaustive search and `sat`."""

from itertools import combinations, product
from random import Random

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBRegressor

from contrastive import InputError
from contrastive_trees import Explainer
from contrastive_trees.answers import widening
from support import seeds, sweep, wide
from worlds import World, side, some_explainer, some_question
from zoo import ZOO

CASES = [(family, seed) for seed in seeds() for family in ZOO]
HOLED = ("probed, feature-engine", 1)
"""Widening one of its reasons searches a stretch from which a cell is struck out."""


class Grid:
    """The world's rows as an array with an axis for each feature."""

    def __init__(self, here):
        self.names, self.axes = here.names, range(len(here.names))
        self.shape = [here.values[name].nunique(dropna=False) for name in here.names]
        self.subsets = [
            set(c) for n in range(len(self.shape) + 1) for c in combinations(self.axes, n)
        ]

    def place(self, row):
        return np.unravel_index(row, self.shape)

    def reasons(self, row, holds):
        holds, place = np.reshape(holds, self.shape), self.place(row)
        return [
            fixed
            for fixed in self.subsets
            if holds[tuple(place[a] if a in fixed else slice(None) for a in self.axes)].all()
        ]

    def would_bes(self, row, foil, permitted):
        """The axes that each valid term keeps, and how many it changes."""
        found, place = set(), self.place(row)
        for fixed in self.subsets:
            free = tuple(a for a in self.axes if a not in fixed)
            valid = np.reshape(foil, self.shape).all(free) & np.reshape(permitted, self.shape).any(
                free
            )
            own = sorted(fixed)
            for is_kept in np.unique(np.argwhere(valid) == [place[a] for a in own], axis=0):
                found.add((frozenset(np.compress(is_kept, own).tolist()), int((~is_kept).sum())))
        return found


def posed(family, seed):
    here, random = World(family, seed, 2 + (seed + len(family)) % 2), Random(f"{family} {seed}")
    return here, Grid(here), random, *some_explainer(here, random)


@pytest.mark.parametrize(("family", "seed"), [*sweep(CASES, 4, 1), HOLED])
def test_all_three_kinds(family, seed):
    here, grid, random, explainer, classes = posed(family, seed)
    for turn in range(3):
        row, asked, fact, foil, _ = some_question(here, classes, random)
        frame, asked = here.frame.iloc[[row]], asked | {"time_limit": None}
        is_against_all = turn == 0 and "score" not in asked
        holds = fact if is_against_all else ~foil
        answers = explainer.alternatives(
            frame, 20, kind="separator", **({"time_limit": None} if is_against_all else asked)
        )
        reasons = grid.reasons(row, holds)
        smallest = [
            sorted(grid.names[a] for a in each) for each in reasons if len(each) == len(reasons[0])
        ]
        assert sorted(sorted(c.feature.name for c in a.conditions) for a in answers) == sorted(
            smallest
        )
        for answer in answers:
            assert answer.status == "optimal" and answer.widest
            met = here.meeting(answer.conditions)
            assert met[row] and holds[met].all()

        limits = here.some_limits(random)
        permitted, reasons = here.permitted(row, limits), grid.reasons(row, fact)
        answer = explainer.explain(frame, kind="counterfactual", limits=limits, **asked)
        costs = [
            (len(reason | kept) + changes, -len(reason & kept))
            for reason, (kept, changes) in product(reasons, grid.would_bes(row, foil, permitted))
        ]
        assert answer.status == ("optimal" if costs else "unsolvable")
        assert not costs or (answer.size, -answer.result.shared_size) == min(costs)

        others = [each for each in (here.some_row(random) for _ in range(30)) if foil[each]]
        if others:
            other = {"other_row": here.frame.iloc[others[:1]], "count": "features"}
            answer = explainer.explain(frame, **other, **asked)
            assert answer.status == "optimal"
            assert fact[here.meeting(side(answer, "theta"))].all()
            assert foil[here.meeting(side(answer, "theta_prime"))].all()
            same = {
                at
                for at, name in enumerate(grid.names)
                if is_one_cell(explainer, here, name, row, others[0])
            }
            assert (answer.size, -answer.result.shared_size) == min(
                (len(own) + len(its) - len(own & its & same), -len(own & its & same))
                for own, its in product(reasons, grid.reasons(others[0], foil))
            )


def is_one_cell(explainer, here, name, *rows):
    """Which values share a cell is the one thing that `predict` cannot tell."""
    translation = explainer.builder.plain.translation
    points = [translation.point_of(explainer.schema.row(here.frame.iloc[[row]])) for row in rows]
    return all(
        first == second
        for axis, first, second in zip(translation.axes, *points, strict=True)
        if axis.feature.name == name
    )


@pytest.mark.parametrize("seed", range(4))
def test_more_features_against_sat(seed):
    random = np.random.default_rng(seed)
    data = random.integers(0, 3, (300, 8))
    target = ((data[:, 0] == 1) + data[:, 1:] @ random.normal(0, 0.3, 7)).round(1)
    model = RandomForestClassifier(3, max_depth=3, random_state=seed)
    classes = model.fit(data, target > np.median(target)).predict(data)
    explainer, other = Explainer(model, data), int(np.argmax(classes != classes[0]))
    for asked in ({"kind": "separator"}, {"kind": "counterfactual"}, {"other_row": other}):
        first, second = (
            explainer.explain(0, **asked, backend=each, time_limit=None).result
            for each in ("boxes", "sat")
        )
        assert (first.status, first.size, first.shared_size) == (
            "optimal",
            second.size,
            second.shared_size,
        )


@wide
def test_a_reason_among_200_features():
    """The prediction is a sum, in which four features weigh much."""
    data = np.random.default_rng(0).integers(0, 2, (1000, 200))
    weights = np.where(np.arange(200) % 50 == 49, 40, 1)
    model = XGBRegressor(max_depth=1, n_estimators=900, learning_rate=1, n_jobs=1)
    model.fit(data, data @ weights)
    row = np.ones((1, 200), dtype=int)
    losses = np.sort(model.predict(row) - model.predict(1 - np.eye(200, dtype=int)))
    assert (losses > 0).sum() > 150
    lowest = model.predict(row)[0] - losses[:-4].clip(0).sum() - 5
    answer = Explainer(model, data).explain(row, None, "separator", None, score=(None, lowest))
    assert answer.status == "optimal"
    assert [each.feature.name for each in answer.conditions] == ["x49", "x99", "x149", "x199"]


def test_reasons_for_a_whole_table():
    data, species = load_iris(return_X_y=True)
    model = RandomForestClassifier(9, random_state=0).fit(data, species)
    explainer, rows = Explainer(model, data), [0, 60, 120]
    records = list(explainer.explain_rows(rows, kind="separator", alternatives=2))
    assert [each["row"] for each in records if each["alternative"] == 1] == rows
    for record in records:
        assert (record["status"], record["foil"]) == ("optimal", None)
        others, row = data.copy(), record["row"]
        fixed = [int(each["feature"][1:]) for each in record["conditions"]]
        others[:, fixed] = data[row, fixed]
        assert set(model.predict(others)) == {record["predicted"]}


def test_a_question_about_two_classes_names_those_that_work():
    data, species = load_iris(return_X_y=True)
    noisy = data + np.random.default_rng(0).normal(0, 1, data.shape)
    explainer = Explainer(RandomForestClassifier(random_state=0).fit(noisy, species))
    for kind in ("global", "separator"):
        with pytest.raises(InputError, match=r"smallest reason.*difference.*contrastive"):
            explainer.explain(fact=0, foil=1, kind=kind)


@pytest.mark.parametrize("family", ["forest with ties", "lightgbm", "xgboost, scaled"])
def test_conditions_are_as_wide_where_no_search_is_quick(family, monkeypatch):
    here, _, random, explainer, _ = posed(family, 0)
    rows = [here.frame.iloc[[here.some_row(random)]] for _ in range(8)]

    def texts():
        answers = (explainer.explain(row, None, "separator", None) for row in rows)
        return [[each.text for each in answer.conditions] for answer in answers]

    usual = texts()
    monkeypatch.setattr(widening, "_QUICK_BOXES", 0)
    assert texts() == usual
