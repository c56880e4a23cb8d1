"""optbinning's special codes and unknown categories keep the meaning that the card gives them."""

import numpy as np
import pandas as pd
import pytest
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from contrastive_trees import Explainer

pytestmark = pytest.mark.filterwarnings("ignore")


def applicants(seed=0):
    random = np.random.default_rng(seed)
    months = np.where(random.random(400) < 0.1, -9, random.integers(0, 90, 400))
    home = random.choice(["own", "rent", "unsaid"], 400, p=[0.45, 0.45, 0.1])
    margin = months / 30 - 2.5 + 2 * (home == "own") + 5 * (home == "unsaid")
    target = (margin + random.logistic(size=400) > 0).astype(int)
    return pd.DataFrame({"months": months, "home": home}), target


def card_of(data, target, **options):
    card = Scorecard(BinningProcess(list(data), **options), LogisticRegression())
    return card.fit(data, target, metric_special="empirical")


def in_a_pipeline(data, target, **options):
    process = BinningProcess(list(data), **options)
    return make_pipeline(process, LogisticRegression()).fit(data, target)


@pytest.mark.parametrize("fit", [card_of, in_a_pipeline])
@pytest.mark.parametrize("codes", [[-9, "unsaid"], {"none": -9, "refused": ["unsaid", -8]}])
def test_no_change_takes_a_special_code(fit, codes):
    data, target = applicants()
    model = fit(data, target, special_codes=codes)
    explainer = Explainer(model, data)
    answers = [explainer.explain(row) for row in range(15)]
    assert [answer.predicted for answer in answers] == model.predict(data[:15]).tolist()
    new_homes = {answer.example["home"] for answer in answers if "home" in answer.changed}
    assert new_homes == {"own", "rent"}


@pytest.mark.parametrize(("usual", "rare"), [("no", "yes"), (1.5, 2.5)])
def test_a_variable_with_one_bin_keeps_its_type(usual, rare):
    data, target = applicants()
    data["weak"] = [rare] * 5 + [usual] * 395
    if not isinstance(usual, str):
        data.loc[5:40, "weak"] = -9
    card = card_of(data, target, special_codes=[-9])
    explainer = Explainer(card, data)
    for row in (0, 10, 50):
        answer = explainer.explain(row)
        assert answer.predicted == card.predict(data[row : row + 1])[0]
        assert "not trained on" not in str(answer)


@pytest.mark.parametrize("cat_unknown", [-0.5, 9])
def test_cat_unknown_is_a_weight_of_evidence(cat_unknown):
    data, target = applicants()
    card = card_of(data, target, binning_fit_params={"home": {"cat_unknown": cat_unknown}})
    explainer = Explainer(card, data)

    points = explainer.explain(0).points
    table = card.table().set_index("Variable")
    bins = table.loc["home"]
    is_own_bin = [data.home[0] in list(categories) for categories in bins.Bin]
    assert points.row["home"] == bins.Points[is_own_bin].item()

    stranger = data[:1].assign(home="boat")
    points = explainer.explain(stranger).points
    assert points.unit.startswith("log-odds")
    total = points.base + sum(points.row.values())
    assert total == pytest.approx(card.decision_function(stranger)[0])


def test_points_that_the_model_does_not_follow_are_not_shown():
    data, target = applicants()
    card = card_of(data, target, binning_transform_params={"months": {"metric": "event_rate"}})
    points = Explainer(card, data).explain(0).points
    total = points.base + sum(points.row.values())
    assert total == pytest.approx(card.decision_function(data[:1])[0])
