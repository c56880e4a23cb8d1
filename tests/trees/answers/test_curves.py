"""The picture shows the model's own scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from contrastive_trees import Explainer, Limits
from contrastive_trees.answers.picture import curves
from zoo import ZOO, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_narrow_window_is_drawn_narrow_and_the_limits_are_shown():
    data = pd.DataFrame({"gain": range(1000)})
    model = DecisionTreeClassifier().fit(data, data.gain.between(700, 709))
    answer = Explainer(model, data).explain(100, limits=Limits(ranges={"gain": (100, None)}))
    (curve,) = curves(answer)
    ((start, width),), ((_, barred),) = curve.windows, curve.barred
    assert width == pytest.approx(1, abs=0.1)
    assert start < curve.new.x < start + width
    assert (curve.old.y, *curve.levels, curve.new.y) == (100, 50, 0)
    assert barred == pytest.approx(curve.old.x, abs=0.1)


def test_categories_have_bars_and_alternatives_share_a_card():
    data = pd.get_dummies(pd.DataFrame({"job": list("abc") * 4, "age": [1] * 6 + [2] * 6}))
    model = DecisionTreeClassifier().fit(data, data.job_c | (data.age > 1))
    found = Explainer(model, data, dummies={"job": True}).alternatives(0)
    (bars,) = (curve.bars for answer in found for curve in curves(answer) if curve.bars)
    assert {(bar.text, bar.owner, bar.score, bar.gives_foil) for bar in bars} == {
        ("a", "now", "0", False),
        ("b", "", "0", False),
        ("c", "new", "1", True),
    }
    html = found._repr_html_()
    assert (html.count("<h1>"), html.count("<h2>Alternative")) == (1, 2)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["tree", "histogram boosting", "lightgbm, one-hot"])
def test_the_new_value_is_drawn_at_the_models_own_score(name, classes):
    explainer = Explainer(*ZOO[name](*table(0, classes), 0))
    answers = [explainer.explain(row, kind="difference") for row in range(12)]
    drawn = [(answer, curve) for answer in answers for curve in curves(answer)]
    assert drawn
    for answer, curve in drawn:
        heights = [100 - curve.new.y] if curve.new else []
        heights += [bar.length for bar in curve.bars if bar.owner == "new"]
        assert heights
        assert np.allclose(heights, 100 * answer.example_score, atol=0.01)
        assert "nan" not in curve.path
        assert "<svg" in answer._repr_html_()


def test_the_plot_closes_in_on_a_window_that_would_be_lost():
    gains = [*range(1000), *range(1000, 100_000, 100)]
    data = pd.DataFrame({"gain": gains})
    works = data.gain.between(300, 309) | data.gain.between(500, 520) | (data.gain > 60_000)
    answer = Explainer(DecisionTreeClassifier().fit(data, works), data).explain(
        0, kind="difference"
    )
    (curve,) = curves(answer)
    start, width = curve.windows[0]
    assert width > 1.5 and start < curve.new.x < start + width
    assert curve.new.x - curve.old.x > 40
    assert "    300 ≤ gain ≤ 309\n      or 500 ≤ gain ≤ 520\n      or gain ≥ 60051" in str(answer)
