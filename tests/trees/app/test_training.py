"""What is trained on, and how the depth is chosen."""

import numpy as np
import pandas as pd
import pytest

from contrastive import InputError
from contrastive_trees.app import training

ROWS = np.arange(20_000)


@pytest.mark.parametrize("target", [ROWS % 3625 * 100, ROWS % 3625 * 1.0, ROWS % 101, ROWS % 7 / 2])
def test_a_quantity_gets_a_regression_tree(target):
    features = pd.DataFrame({"x": target * 3, **{f"noise{n}": ROWS % n for n in range(2, 15)}})
    trained = training.train(features, pd.Series(target, name="price"))
    assert trained.is_regression and trained.accuracy > 0.999


def test_text_that_names_each_row_is_refused_before_any_tree_is_grown(monkeypatch):
    monkeypatch.delattr(training, "DecisionTreeClassifier")
    with pytest.raises(InputError, match="'id' does not hold classes"):
        training.train(pd.DataFrame({"x": ROWS}), pd.Series((ROWS % 1500).astype(str), name="id"))


def test_many_named_classes_are_learnt():
    codes = pd.Series(ROWS[:2000] % 120)
    assert training.train(codes.to_frame("x"), codes.astype(str), depth=200).accuracy == 1


def test_a_large_table_says_so_and_grows_two_trees(monkeypatch):
    random, said, grown = np.random.default_rng(0), [], []
    features = pd.DataFrame(random.integers(0, 2, (len(ROWS), 13))).add_prefix("x")
    target = (features.x0 & features.x1 & features.x2) ^ (random.random(len(ROWS)) < 0.05)
    tree = training.DecisionTreeClassifier
    monkeypatch.setattr(training._log, "warning", lambda text, *parts: said.append(text % parts))
    monkeypatch.setattr(
        training, "DecisionTreeClassifier", lambda **keys: grown.append(keys) or tree(**keys)
    )
    assert training.train(features, target.astype(int)).depth == 3
    assert (len(grown), said) == (2, ["Training a tree on 20000 rows and 13 inputs..."])
