"""`milp` agrees with `boxes`, shares no search with it, and `explain` can compare the two."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from contrastive import BackendError, Driver, LowerBound, Unsolvable, solve
from contrastive_trees import Costs, Explainer, Limits
from contrastive_trees.backends.declarations import BoxesBackend, MilpBackend
from support import sweep
from zoo import ZOO, lgbm, table, xgb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BOTH = ("boxes", "milp")
FLOWERS = ["explain", "iris", "--kind", "difference"]
MID_SIZED = {
    "xgboost": lambda: xgb(0, n_estimators=40, max_depth=3),
    "lightgbm": lambda: lgbm(0, n_estimators=30, num_leaves=8, learning_rate=0.2),
    "forest": lambda: RandomForestClassifier(15, max_depth=4, random_state=0),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=25, max_depth=3, random_state=0),
}


class Denier(MilpBackend):
    name = "denier"

    def solve(self, task):
        yield Unsolvable()


class Idler(MilpBackend):
    name = "idler"

    def solve(self, task):
        yield LowerBound(1)
        raise TimeoutError


def key(answer):
    return answer.status, answer.size, answer.cost


@pytest.fixture(scope="module")
def forest():
    return Explainer(*ZOO["forest"](*table(0, 2), 0))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "name", sweep(["tree, one-hot", "forest with ties", "forest", "xgboost, sparse", "lightgbm"], 2)
)
def test_it_agrees_on_every_sort_of_question(name, classes):
    model, data = ZOO[name](*table(1, classes), 1)
    explainer = Explainer(model, data, threshold=0.25 if (classes, name) == (2, "forest") else None)
    questions = [
        {},
        {"objective": "cost", "costs": Costs(fee=0)},
        {"objective": "cost", "costs": Costs({"size": 1e8, "count": 1e-3})},
        {"costs": Costs({"load": 1e7})},
        {"limits": Limits(frozen=["size"], rules=["count >= 2 -> load <= 2"])},
        {"limits": Limits(only=["load"])},
    ]
    for row, asked in enumerate(questions):
        first, second = (
            explainer.explain(row, kind="difference", time_limit=None, backend=backend, **asked)
            for backend in BOTH
        )
        assert key(first) == key(second)
    problem = first.result.problem
    for changes in ({"costs": None}, {"allowed": None}):
        results = [solve(replace(problem, **changes), b, None) for b in BOTH]
        assert key(results[0]) == key(results[1])


@pytest.mark.parametrize("name", ["forest with ties", "lightgbm"])
def test_the_model_settles_a_score_on_the_end_of_a_range(name):
    model, data = ZOO[name](*table(2, 2), 2)
    explainer, scores = Explainer(model, data), model.predict_proba(data)[:, 1]
    row = int(scores.argmin())
    for end in np.unique(scores)[[1, -2]].tolist():
        for ends in ((end, end), (float(np.nextafter(end, 1)), None)):
            first, second = (
                explainer.explain(row, score=ends, time_limit=None, backend=backend)
                for backend in BOTH
            )
            assert key(first) == key(second)


@pytest.mark.parametrize("name", sweep(MID_SIZED, 4, 2))
def test_mid_sized_models_pass_a_crosscheck(name):
    data, target = make_classification(600, 12, n_informative=7, random_state=0)
    explainer = Explainer(MID_SIZED[name]().fit(data, target), data)
    for row, objective in enumerate(["size", "cost"]):
        answer = explainer.explain(row, objective=objective, time_limit=None, crosscheck=True)
        assert answer.status == "optimal"


def test_it_reports_answers_and_bounds_before_its_proof(forest):
    seen = []
    answer = forest.explain(0, backend="milp", time_limit=None, on_progress=seen.append)
    assert answer.status == "optimal"
    assert any(each.status == "feasible" and each.lower_bound for each in seen)


@pytest.mark.parametrize(
    ("name", "classes"), [("lightgbm", 3), ("mean, default calibrator", 2), ("mean, bagged", 2)]
)
def test_it_crosschecks_a_score_that_is_no_function_of_one_sum(name, classes):
    model, data = ZOO[name](*table(0, classes), 0)
    explainer, scores = Explainer(model, data), model.predict_proba(data)[:, 1]
    low, high = np.quantile(scores, [0.3, 0.8]).tolist()
    for row, ends in ((scores.argmin(), (high, None)), (scores.argmax(), (None, low))):
        asked = {"foil": 1 if classes > 2 else None, "score": ends}
        first, second = (explainer.explain(int(row), backend=b, **asked) for b in BOTH)
        assert key(first) == key(second) and second.status == "optimal"


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", sweep(["forest with ties", "tree, one-hot", "lightgbm"], 3))
def test_it_crosschecks_reasons(name, classes):
    explainer = Explainer(*ZOO[name](*table(1, classes), 1))
    for row in range(3):
        first, second = (explainer.explain(row, None, "separator", backend=b) for b in BOTH)
        assert key(first) == key(second)
    answer = explainer.explain(0, kind="separator", time_limit=None, crosscheck=True)
    assert (answer.status, answer.notes) == ("optimal", [])


def test_a_disagreement_is_an_error(forest):
    asked = {"backend": ["boxes", Denier()], "crosscheck": True, "time_limit": None}
    with pytest.raises(BackendError, match="denier calls the problem unsolvable, but boxes"):
        forest.explain(0, **asked)
    assert [each["status"] for each in forest.explain_rows([0], **asked)] == ["failed"]


def test_an_incomplete_crosscheck_says_so(forest):
    answer = forest.explain(0, backend=["boxes", Idler()], crosscheck=True, time_limit=None)
    assert "the cross-check is not complete: 'idler' ran out of time" in answer.notes


def test_workers_are_not_sent_the_data():
    model, data = ZOO["forest"](*table(0, 2), 0)
    explainer = Explainer(model, data.sample(50_000, replace=True, random_state=0))
    answer = explainer.explain(0, backend="milp", time_limit=None)
    assert len(pickle.dumps(answer.result.problem)) < 100_000


def test_the_command_races_and_crosschecks(cli):
    assert cli(*FLOWERS, "--row", 60, "-b", "boxes", "-b", "milp").code == 0
    assert cli(*FLOWERS, "--rows", "60:62", "--crosscheck").code == 0
    assert "the backends agree" in cli(*FLOWERS, "--row", 60, "-n", 2, "--crosscheck").err
    assert cli(*FLOWERS, "--row", 60, "--crosscheck", "-b", "milp").code == 2
    assert cli(*FLOWERS, "--row", 60, "-b", "boxes", "-b", "sat").code == 2


@pytest.mark.parametrize(("rival", "code"), [(Denier(), 4), (Idler(), 3)])
@pytest.mark.parametrize("rows", [("--row", 60), ("--rows", "60:61")])
def test_the_exit_code_tells_how_a_crosscheck_went(cli, monkeypatch, rival, code, rows):
    monkeypatch.setattr(Driver, "entrants", lambda *_: [BoxesBackend(), rival])
    assert cli(*FLOWERS, *rows, "--crosscheck").code == code
