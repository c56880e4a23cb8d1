import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from contrastive_trees import Explainer, Limits
from contrastive_trees.engine import sieve


def test_sifting_the_leaves_changes_no_answer(monkeypatch):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(600, 4)).round(1), columns=list("abcd"))
    kinds = random.integers(40, size=len(data))
    classes = data.sum(axis=1) + kinds % 3 > 1
    data = data.mask(random.random(data.shape) < 0.05).assign(kind=pd.Categorical(kinds))
    model = LGBMClassifier(n_estimators=20, min_data_per_group=5, verbose=-1).fit(data, classes)
    monkeypatch.setattr(sieve, "_USES_FIRST", 0)
    found = []
    for fewest in (0, 10**9):
        monkeypatch.setattr(sieve, "_FEWEST_LEAVES", fewest)
        explainer = Explainer(model, data)
        records = [
            *explainer.explain_rows(range(20)),
            *explainer.explain_rows(
                range(20), score=(0.85, 1), limits=Limits(ranges={"a": (0, 1)})
            ),
        ]
        found.append([{**each, "seconds": 0} for each in records])
    assert found[0] == found[1]
    assert {len(each.get("changed") or ()) for each in found[0]} >= {1, 2}
