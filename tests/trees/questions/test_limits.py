"""Limits on what may change, and mistakes that would fail every row."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from contrastive_trees import Explainer, Limits
from contrastive_trees.backends.languages import Language

FLOWER = ["explain", "iris", "--row", 60, "--foil", "virginica", "--json"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float64"])
@pytest.mark.parametrize("ends", [(0, 0.1), (0.1, 1), (0.1, 0.1)])
def test_a_value_on_a_bound_is_within_the_range(dtype, ends):
    data = pd.DataFrame({"rate": pd.Series([0.1] * 2, dtype=dtype), "income": [10, 50]})
    explainer = Explainer(DecisionTreeClassifier().fit(data, [0, 1]), data)
    assert explainer.explain(0, limits=Limits(ranges={"rate": ends})).changed == ["income"]


def test_repeated_ranges_intersect(cli):
    def ranges(*texts):
        return cli(*FLOWER, *(x for text in texts for x in ("--range", f"petal width (cm)={text}")))

    assert ranges(":1.5", "0.5:").json["status"] == "unsolvable"
    assert ranges("2.03:", "0.5:3").json["example"]["petal width (cm)"] == 2.1
    assert "is empty" in ranges(":1", "2:").err


def test_repeated_categories_add_up(cli, write):
    path = write("t.csv", "x,y\n" + "a,no\nb,yes\nc,no\n" * 5)
    found = cli("explain", path, "--row", 0, "--categories", "x=b", "--categories", "x=c", "--json")
    assert found.json["example"] == {"x": "b"}


@pytest.mark.parametrize(
    "mistake",
    [
        ["--backend", "asp", "-O", "asp.thread=2"],
        ["--backend", "boxes", "--count", "tests"],
        ["--other-row", 999],
        ["--other-row", 60, "--foil", "setosa"],
        ["--time-limit", "nan"],
        ["--fact", "setosa"],
    ],
)
def test_a_mistake_for_every_row_is_refused_before_anything_is_written(cli, write, mistake):
    old = write("out.csv", "earlier results")
    outcome = cli("explain", "iris", "--rows", "0:3", "--output", old, *mistake)
    assert (outcome.code, outcome.err.count("error:")) == (2, 1)
    assert [each.read_text() for each in old.parent.iterdir()] == ["earlier results"]


def test_the_time_limit_covers_writing_the_formulas(monkeypatch):
    random = np.random.default_rng(0)
    model = DecisionTreeClassifier().fit(random.random((3000, 4)), random.integers(0, 2, 3000))
    explainer, written = Explainer(model), []
    monkeypatch.setattr(Language, "box", lambda _, sides: written.append(sides))
    answer = explainer.explain(fact=0, foil=1, kind="separator", time_limit=1e-9)
    assert (answer.status, written) == ("unknown", [])
    assert answer.to_dict()["kind"] == "separator"
