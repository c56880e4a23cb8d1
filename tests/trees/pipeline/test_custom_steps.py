"""Steps with windows, masks and periods, judged by the model's own `predict` on every value."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees import Audit, Explainer, Limits

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 2000
MEASURED = np.random.default_rng(0).uniform(0, 500, ROWS)


def whole(low, high):
    return np.random.default_rng(0).integers(low, high, ROWS)


def with_rare(values, *rare):
    """Only four rows have one of the rare values."""
    values = values.copy()
    values[1:5] = np.resize(rare, 4)
    return values


def on_code(function):
    return FunctionTransformer(lambda rows: rows.assign(code=function(rows["code"])))


def beside(*steps):
    return make_column_transformer((make_pipeline(*steps), ["code"]), remainder="passthrough")


def fit(steps, codes, is_flagged, estimator=None):
    """A model that gives class 1 to the flagged codes, and to anyone with over six debts."""
    data = pd.DataFrame({"debts": np.arange(ROWS) % 9, "code": codes})
    target = (is_flagged(data.code) | (data.debts > 6)).astype(int)
    if estimator is None:
        estimator = DecisionTreeClassifier(random_state=0)
    return make_pipeline(*steps, estimator).fit(data, target), data


def window(code):
    return code // 2 == 291


CASES = {
    "modulo": ([on_code(lambda code: code % 7)], whole(0, 300), lambda code: code % 7 == 3),
    "sine of fractions": ([on_code(np.sin)], whole(1, 30) / 4, lambda code: np.sin(code) > 0.9),
    "bits": ([on_code(lambda code: code & 4)], whole(0, 16), lambda code: code & 4 > 0),
    "overflow": (
        [on_code(lambda code: code * code)],
        whole(0, 300).astype("int16"),
        lambda code: code * code < 0,
    ),
    "isin": (
        [on_code(lambda code: code.isin([0, 999]))],
        with_rare(MEASURED, 0, 999),
        lambda code: code.isin([0, 999]),
    ),
    "window on codes": ([on_code(window)], with_rare(whole(0, 500), 582), window),
    "window in a long range": ([on_code(window)], with_rare(whole(600, 10**6), 582), window),
    "window on floats": ([on_code(window)], with_rare(MEASURED, 582.1, 583.9), window),
    "window in a slope": (
        [on_code(lambda code: code.mask(window(code), -1))],
        with_rare(MEASURED, 582.1, 583.9),
        window,
    ),
    "window in a new column": (
        [FunctionTransformer(lambda rows: rows.assign(flag=window(rows["code"])))],
        with_rare(whole(0, 500), 582),
        window,
    ),
    "window after a scaler": (
        [beside(StandardScaler(with_std=False), FunctionTransformer(lambda a: a // 3 == 111))],
        with_rare(MEASURED, 584),
        lambda code: (code - code.mean()) // 3 == 111,
    ),
    "mask at the end": (
        [on_code(lambda code: code.where(code <= 100))],
        with_rare(whole(18, 90), 120, 999),
        lambda code: code > 100,
    ),
    "mask in the middle": (
        [on_code(lambda code: code.mask(code.between(40, 50))), SimpleImputer(add_indicator=True)],
        MEASURED,
        lambda code: code.between(40, 50),
    ),
    "log of a negative": ([beside(FunctionTransformer(np.log))], MEASURED - 50, lambda x: x < 0),
    "encoder on changed numbers": (
        [beside(FunctionTransformer(lambda code: code // 10), OneHotEncoder(sparse_output=False))],
        whole(0, 60),
        lambda code: code // 10 == 3,
    ),
    "length of a word": (
        [on_code(lambda code: code.str.len() % 2)],
        np.resize(["a", "bb", "ccc", "dddd"], ROWS),
        lambda code: code.str.len() % 2 == 1,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_no_row_of_the_data_is_left_out(name):
    model, data = fit(*CASES[name])
    explainer, classes = Explainer(model, data), model.predict(data)
    by_code = np.flatnonzero((classes == 1) & (data.debts <= 6))
    assert Audit(explainer).always(0, where="debts <= 6").affected == len(by_code) > 0
    for row in (by_code[0], classes.argmin()):
        answer = explainer.explain(row, kind="difference", limits=Limits(frozen=["debts"]))
        changed = pd.DataFrame([dict(answer.example)]).astype(data.dtypes)
        assert answer.predicted == classes[row] != model.predict(changed)[0]


def test_a_table_has_the_whole_numbers_that_the_data_lacks():
    model, data = fit(*CASES["window on codes"])
    explainer = Explainer(model, data)
    assert explainer.builder.names.feature("code").categories == tuple(range(583))
    assert "code is 0 to 581" in str(explainer.explain(0, limits=Limits(frozen=["debts"])))
    assert any("code" in assumption for assumption in explainer.assumptions)


def test_a_table_keeps_its_order_and_admits_a_new_value():
    model, data = fit(*CASES["modulo"])
    explainer, row = Explainer(model, data), {"debts": 0, "code": 15}
    assert explainer.explain(row, limits=Limits(frozen=["debts"])).example["code"] == 17
    falling = Limits(frozen=["debts"], fall_only=["code"])
    assert explainer.explain(row, limits=falling).example["code"] == 10
    assert explainer.explain({"debts": 0, "code": 703}).predicted == 1


def test_a_linear_model_on_tables_is_a_scorecard():
    step = FunctionTransformer(lambda rows: rows % 5)
    model, data = fit([step], whole(0, 20), lambda code: code % 5 > 2, LogisticRegression())
    grid = pd.DataFrame([(debts, code) for debts in range(9) for code in range(20)])
    highest = model.predict_proba(grid.set_axis(data.columns, axis=1))[:, 1].max()
    assert Audit(Explainer(model, data)).highest().value == pytest.approx(highest)


def test_masked_values_that_the_data_lacks_are_audited_but_never_advised():
    model, data = fit(*CASES["log of a negative"])
    explainer = Explainer(model, data[data.code > 0])
    assert Audit(explainer).always(0, where="debts <= 6 & code <= 100").holds is False
    assert explainer.explain({"debts": 0, "code": -3.0}).predicted == 1
    answer = explainer.explain({"debts": 0, "code": 3.0}, limits=Limits(frozen=["debts"]))
    assert answer.status == "unsolvable"
    assert "NaN" in str(answer)


def test_a_model_that_takes_no_nan_keeps_to_the_domain():
    steps, boosting = CASES["log of a negative"][0], GradientBoostingClassifier(n_estimators=3)
    model, data = fit(steps, MEASURED, lambda code: code < 50, boosting)
    with pytest.raises(InputError, match=r"'code' holds -3.*not defined"):
        Explainer(model, data).explain({"debts": 0, "code": -3.0})


def test_a_look_at_another_column_for_a_few_rows_is_refused():
    step = FunctionTransformer(
        lambda rows: rows.assign(debts=rows.debts.mask(window(rows.code), 9))
    )
    model, data = fit([step], with_rare(whole(600, 10**6), 582), window)
    with pytest.raises(InputError, match="mixes columns"):
        Explainer(model, data)


def test_a_periodic_step_on_measurements_is_refused():
    model, data = fit([on_code(np.sin)], MEASURED, lambda code: np.sin(code) > 0)
    with pytest.raises(InputError, match=r"'code'.*rises and falls.*too many values"):
        Explainer(model, data)
    with pytest.raises(InputError, match=r"'code'.*give data"):
        Explainer(model)
