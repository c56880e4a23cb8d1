"""With any one kernel of the search broken, no invalid answer reaches the user."""

from itertools import product

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from contrastive import BackendError
from contrastive_trees import Explainer
from contrastive_trees.search import covering, driver
from contrastive_trees.search.kernels.records import DONE, FOUND

GRID = np.array(list(product(range(3), repeat=6)))
MODEL = RandomForestClassifier(9, max_depth=5, random_state=0).fit(GRID, GRID.sum(axis=1) > 6)
CLASSES = MODEL.predict(GRID)
ROWS = [0, 40, 364, 500, 728]


def finds_nothing(_):
    return lambda *_: DONE


def finds_the_start(_):
    def search(_goal, stack, _room, near, permitted, _prices):
        stack.state[0]["found"], stack.boxes[0, : len(near)]["cell"] = 0, near
        return FOUND if len(permitted) else DONE

    return search


def is_sure_of_all(_):
    return lambda *_: 1


def gains_too_much(profile):
    def broken(goal, point, is_free, gains, path):
        work = profile(goal, point, is_free, gains, path)
        gains[:-1, :-1] += 100
        return work

    return broken


def forgets_conflicts(cover):
    def broken(frames, work):
        frames.state[0]["count"] = min(frames.state[0]["count"], 1)
        return cover(frames, work)

    return broken


FAULTS = [
    (driver, "reach", finds_nothing),
    (driver, "reach", finds_the_start),
    (driver, "cheapest", finds_nothing),
    (driver, "cheapest", finds_the_start),
    (driver, "climb", is_sure_of_all),
    (driver, "profile", gains_too_much),
    (covering, "cover", finds_nothing),
    (covering, "cover", forgets_conflicts),
]


def classes_under(answer, part):
    meets = np.ones(len(GRID), dtype=bool)
    for condition in (each for each in answer.conditions if each.part in (part, "chi")):
        values = [n for n in range(3) if any(n in each for each in condition.phrase.intervals)]
        meets &= np.isin(GRID[:, condition.feature.columns[0]], values)
    return set(CLASSES[meets].tolist())


@pytest.mark.parametrize("kind", ["separator", "difference", "counterfactual"])
@pytest.mark.parametrize(("module", "name", "fault"), FAULTS)
def test_an_answer_is_valid_or_withheld(monkeypatch, kind, module, name, fault):
    explainer = Explainer(MODEL, GRID)
    monkeypatch.setattr(module, name, fault(getattr(module, name)))
    for row in ROWS:
        try:
            answer = explainer.explain(row, kind=kind, time_limit=0.03)
        except BackendError:
            continue
        if answer.conditions is not None:
            assert classes_under(answer, "theta") == {CLASSES[row]}
            assert kind == "separator" or classes_under(answer, "theta_prime") == {not CLASSES[row]}


def test_a_search_that_sees_no_counterexample_is_found_out(monkeypatch):
    monkeypatch.setattr(driver, "reach", finds_nothing(None))
    for row in ROWS:
        with pytest.raises(BackendError, match="invalid answer"):
            Explainer(MODEL, GRID).explain(row, kind="separator", time_limit=None)
