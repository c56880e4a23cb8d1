"""The optima of real-sized XGBoost models, which were found by searches written apart from ours."""

import json

import pytest
import xgboost

from contrastive_trees import Costs, Explainer, load_model
from support import CONFIGS, sweep

pytestmark = pytest.mark.skipif(
    xgboost.__version__.startswith("3.0."), reason="a later XGBoost wrote the models"
)
ASKED = {
    "nearest": ("size", 1, None),
    "cheapest": ("cost", 1, None),
    "cheapest_no_fee": ("cost", 0, None),
    "cheapest_at_0.2": ("cost", 1, 0.2),
}


@pytest.mark.parametrize("key", ASKED)
@pytest.mark.parametrize(
    "path", sweep(sorted(CONFIGS.glob("ensembles/*.json")), 3), ids=lambda p: p.stem
)
def test_every_optimum_is_proved(path, key):
    case, (objective, fee, threshold) = json.loads(path.read_text()), ASKED[key]
    explainer = Explainer(load_model(path.with_suffix(".ubj")), threshold=threshold)
    costs = Costs(scales=case["scales"], fee=fee)
    questions = [question for question in case["questions"] if key in question]
    if not questions:
        pytest.skip("no such optimum is known for this model")
    for question in questions:
        answer = explainer.explain(
            question["row"], objective=objective, costs=costs, time_limit=None
        )
        assert answer.status == "optimal"
        assert answer.cost == pytest.approx(question[key], abs=0.005)
        assert key != "nearest" or len(answer.changed) == question["fewest"]


@pytest.mark.parametrize("name", sweep(["cancer-100x4", "made20-200x5"], 2))
def test_every_smallest_reason_is_proved(name):
    explainer = Explainer(load_model(CONFIGS / f"ensembles/{name}.ubj"))
    questions = json.loads((CONFIGS / f"ensembles/{name}.json").read_text())["questions"]
    for question in (each for each in questions if "reason" in each):
        answer = explainer.explain(question["row"], kind="separator", time_limit=None)
        assert (answer.status, answer.size) == ("optimal", question["reason"])
        assert answer.widest or name != "cancer-100x4"


def test_widening_does_not_depend_on_the_time_limit():
    explainer = Explainer(load_model(CONFIGS / "ensembles/made20-200x5.ubj"))
    row = json.loads((CONFIGS / "ensembles/made20-200x5.json").read_text())["questions"][0]["row"]
    first, second = (explainer.explain(row, kind="separator", time_limit=x) for x in (600, None))
    assert not first.widest
    assert str(first) == str(second)
