"""What a `Model` keeps of its steps and of the data."""

import pickle

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from contrastive_trees import Explainer
from contrastive_trees.pipeline import custom_steps
from contrastive_trees.pipeline.model import Model

DATA = pd.DataFrame({"age": np.arange(20, 80, 2), "debt": np.arange(30) % 7})


def capped(table):
    return table.clip(upper=60)


def capped_without_debt(table):
    return capped(table).assign(debt=0)


def fitted(function):
    pipeline = make_pipeline(FunctionTransformer(function), DecisionTreeClassifier(random_state=0))
    return pipeline.fit(DATA, DATA.age > 40)


def test_a_model_made_afresh_does_not_probe_again(monkeypatch):
    model = Model(fitted(capped))
    monkeypatch.delattr(custom_steps, "_Probing")
    assert model.afresh().probed_steps == ["FunctionTransformer of capped"]


def test_a_model_does_not_keep_the_rows_that_it_was_tested_on():
    sizes = []
    for data in (DATA, pd.concat([DATA] * 100)):
        model = Model(fitted(capped))
        model.adapt_to(lambda column, data=data: data.iloc[:, column])
        sizes.append(len(pickle.dumps(model.lineage)))
    assert sizes[1] < sizes[0] + 1000


def test_a_step_may_have_an_output_that_never_changes():
    pipeline = fitted(capped_without_debt)
    answer = Explainer(pipeline, DATA).explain(0, kind="difference")
    example = DATA.iloc[[0]].assign(**answer.example)
    assert pipeline.predict(example)[0] != pipeline.predict(DATA)[0]
