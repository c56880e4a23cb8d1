"""Models behind category_encoders, against every row of a grid; and files that are no models."""

from random import Random

import pytest
from sklearn.pipeline import make_pipeline

from contrastive import InputError
from contrastive_trees import Audit, Explainer, Limits, load_model
from worlds import World
from zoo import NUMBERS, lgbm, table

encoders = pytest.importorskip("category_encoders")
NAMES = ["WOE", "Target", "Ordinal", "OneHot", "Binary", "Count", "CatBoost", "Helmert"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_answers_are_in_the_users_categories(name):
    def fit(data, target, seed):
        encoder = getattr(encoders, f"{name}Encoder")(cols=["colour"])
        return make_pipeline(encoder, lgbm(seed, n_estimators=8)).fit(data, target), data

    here, random = World(name, 0, 2, fit), Random(0)
    explainer = Explainer(here.model, here.data, whole=NUMBERS)
    for row in (here.some_row(random) for _ in range(6)):
        costs = here.some_costs(random)
        answer = explainer.explain(here.frame.iloc[[row]], costs=costs, objective="cost")
        good = (here.classes != here.classes[row]) & here.permitted(row, Limits())
        assert good[here.index_of(answer.example)]
        assert answer.cost == pytest.approx(here.prices(row, costs)[good].min())
    assert Audit(explainer).highest().value == pytest.approx(here.scores[:, 1].max())


def test_hashing_is_refused():
    data, target = table(0, 2)
    encoder = encoders.HashingEncoder(cols=["colour"], max_process=1)
    with pytest.raises(InputError, match="HashingEncoder"):
        Explainer(make_pipeline(encoder, lgbm(0)).fit(data, target), data)


def test_onnx_and_mlflow_get_what_to_pass_instead(write, tmp_path):
    with pytest.raises(InputError, match="the model that it was converted from"):
        load_model(write("m.onnx", "x"))
    write("MLmodel", "flavors:")
    write("model.ubj", "x")
    with pytest.raises(InputError, match=r"MLflow model; pass the file in it, .*model\.ubj"):
        load_model(tmp_path)
