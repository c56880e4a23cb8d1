"""Steps that are known only by probing, against every row of a grid."""

from itertools import product
from random import Random

import category_encoders as encoders
import numpy as np
import pandas as pd
import pytest
from category_encoders.wrapper import PolynomialWrapper
from feature_engine import discretisation, encoding, outliers, transformation
from optbinning import BinningProcess
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from contrastive import InputError
from contrastive_trees import Audit, Explainer, Limits, check_reader
from judge import assert_fewest, fitted
from support import sweep
from worlds import World
from zoo import NUMBERS, lgbm, xgb

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = ["WOE", "Target", "Ordinal", "OneHot", "Binary", "Count", "CatBoost", "Helmert"]
DTYPES = ["float32", "int64", "int16", "float64"]
LIMIT = 6


def forest():
    return RandomForestClassifier(5, max_depth=5, random_state=0)


def in_words(grid):
    return grid.assign(home=grid.home.map({0: "own", 1: "rent", 2: "free"}))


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


STEPS = {
    "capper": lambda: outliers.ArbitraryOutlierCapper({"years": 7.5}, {"income": 2}),
    "bins with gaps": lambda: discretisation.ArbitraryDiscretiser({"years": [-1, 2, 5.1, 8, 11]}),
    "bins by a tree": lambda: discretisation.DecisionTreeDiscretiser(
        ["years", "debts"], regression=False, scoring="accuracy", param_grid={"max_depth": [2]}
    ),
    "a domain": lambda: transformation.LogCpTransformer(["years"], C=1),
    "optbinning": lambda: BinningProcess(["years", "income", "debts", "home"]),
    "a window": lambda: FunctionTransformer(lambda t: t.assign(years=t.years.between(4, LIMIT))),
    "a square": lambda: FunctionTransformer(lambda rows: (rows - 3) ** 2),
    "one value": lambda: FunctionTransformer(lambda rows: rows.replace(7, 1)),
    "steps of three": lambda: FunctionTransformer(lambda rows: rows // 3),
}


@pytest.mark.parametrize(("name", "dtype"), sweep(product(STEPS, DTYPES), 3))
def test_a_step_on_numbers(name, dtype):
    scale = 0.1 if name == "optbinning" and "float" in dtype else 1
    pipeline = make_pipeline(STEPS[name](), forest())
    model, data, grid = fitted(pipeline, lambda grid: (grid * scale).astype(dtype))
    assert_fewest(Explainer(model, data), model, data, grid, range(5))
    check_reader(model, data, rows=300)


@pytest.mark.parametrize(
    "step",
    [
        encoders.TargetEncoder(cols=["home"]),
        BinningProcess(["years", "income", "debts", "home"], categorical_variables=["home"]),
        encoding.MeanEncoder(["home"], ignore_format=True, unseen="raise"),
    ],
    ids=lambda step: type(step).__name__,
)
def test_numbers_that_are_categories_stay_categories(step):
    model, data, _ = fitted(make_pipeline(step, forest()), lambda x: x.assign(home=x.home * 10.0))
    answers = Explainer(model, data).explain_rows(range(40), limits=Limits(only=["home"]))
    assert set() < {x["example"]["home"] for x in answers if x["example"]} <= {0, 10, 20}


def test_a_category_that_was_lumped_with_rare_ones_is_not_called_new():
    steps = encoding.RareLabelEncoder(0, 1, 2, variables=["home"]), encoding.WoEEncoder(["home"])
    model, data, grid = fitted(make_pipeline(*steps, forest()), in_words)
    explainer = Explainer(model, data)
    assert_fewest(explainer, model, data, grid, range(6))
    assert not any(explainer.explain(row).notes for row in range(6))


@pytest.mark.parametrize(
    "steps",
    [
        [BinningProcess(["risk"], special_codes=[-9, -8]), LogisticRegression()],
        [FunctionTransformer(lambda rows: rows.replace([-9, -8], np.nan)), xgb(0, max_depth=4)],
    ],
)
def test_a_special_code_is_kept_but_never_taken(steps):
    data = pd.DataFrame({"risk": [-9, -8, 1, 2, 3, 40, 41] * 30})
    is_good = data.risk.isin([-9, -8, 40, 41]) ^ (data.index % 31 == 0)
    explainer = Explainer(model := make_pipeline(*steps).fit(data, is_good), data)
    assert model.predict(data[:3]).tolist() == [True, True, False]
    assert explainer.explain(2).example["risk"] > 3
    assert explainer.explain(2, limits=Limits(fall_only=["risk"])).status == "unsolvable"
    assert explainer.explain(0).status == "optimal"


def test_an_audit_covers_the_codes_that_meet_its_rule():
    data = pd.DataFrame({"risk": [-9, -8, 1, 2, 3, 40, 41] * 30})
    is_good = data.risk.isin([-9, -8, 40, 41]) ^ (data.index % 31 == 0)
    model = make_pipeline(BinningProcess(["risk"], special_codes=[-9, -8]), LogisticRegression())
    explainer = Explainer(model.fit(data, is_good), data)
    assert Audit(explainer).always(False, where="risk <= 3").affected == 60
    assert Audit(explainer).always(True, where="risk = -9").holds
    assert "risk ≤ 21 (but not -9, -8)" in str(explainer.explain(5))


ON_WORDS = {
    "a part": lambda: [FunctionTransformer(lambda t: t.assign(home=t.home.str.contains("ow")))],
    "a prefix": lambda: [
        FunctionTransformer(lambda t: t.assign(home=t.home.str[:2])),
        encoders.WOEEncoder(cols=["home"]),
    ],
    "capitals": lambda: [
        FunctionTransformer(lambda t: t.assign(home=t.home.str.upper())),
        encoders.OneHotEncoder(cols=["home"]),
    ],
    "codes in other columns": lambda: [
        FunctionTransformer(lambda t: t.replace({7: 1, -9: np.nan})),
        encoders.WOEEncoder(cols=["home"]),
    ],
    "a word for missing": lambda: [
        FunctionTransformer(lambda t: t.replace("?", np.nan)),
        encoders.WOEEncoder(cols=["home"]),
    ],
    "words to numbers": lambda: [
        FunctionTransformer(lambda t: t.replace({"own": 2, "rent": 1, "free": 0}))
    ],
    "rare bins": lambda: [
        discretisation.EqualWidthDiscretiser(["years", "income"], 5, return_object=True),
        encoding.RareLabelEncoder(0, 2, 3),
        encoding.MeanEncoder(),
    ],
}


@pytest.mark.parametrize("name", ON_WORDS)
def test_a_step_on_words_adds_no_category(name):
    model, data, grid = fitted(make_pipeline(*ON_WORDS[name](), forest()), in_words)
    explainer = Explainer(model, data)
    assert_fewest(explainer, model, data, grid, range(4))
    assert explainer.builder.names.feature("home").categories == ("free", "own", "rent")
    assert not explainer.explain(0).notes
    assert explainer.builder.names.feature("debts").categories is None


def test_no_change_leads_to_a_word_that_a_step_takes_for_missing():
    pipeline = make_pipeline(*ON_WORDS["a word for missing"](), forest())
    model, data, _ = fitted(pipeline, lambda grid: in_words(grid).replace("own", "?"))
    answers = Explainer(model, data).explain_rows(range(40), limits=Limits(only=["home"]))
    assert set() < {x["example"]["home"] for x in answers if x["example"]} <= {"free", "rent"}


def test_an_answer_names_what_it_knows_only_by_probing():
    model, data, _ = fitted(make_pipeline(outliers.Winsorizer(), forest()))
    assert "probing showed of Winsorizer" in str(Explainer(model, data).explain(0))


def test_a_hashed_column_has_the_categories_of_the_data():
    encoder = encoders.HashingEncoder(cols=["home"], max_process=1)
    model, data, grid = fitted(make_pipeline(encoder, forest()), in_words)
    assert_fewest(Explainer(model, data), model, data, grid, range(3))


def test_hashing_two_columns_together_is_refused():
    encoder = encoders.HashingEncoder(cols=["home", "debts"], max_process=1)
    model, data, _ = fitted(make_pipeline(encoder, forest()), in_words)
    with pytest.raises(InputError, match=r"HashingEncoder.*mixes columns"):
        Explainer(model, data)


@pytest.mark.parametrize("name", ["Ordinal", "Count"])
def test_an_encoder_that_raises_on_a_new_category(name):
    encoder = getattr(encoders, f"{name}Encoder")(handle_unknown="error")
    model, data, grid = fitted(make_pipeline(encoder, forest()), in_words)
    assert_fewest(Explainer(model, data), model, data, grid, range(2))
    assert Explainer(model).builder.names.feature("home").categories == ("free", "own", "rent")


def test_an_encoder_on_dates():
    def with_dates(grid):
        return grid.assign(home=pd.Timestamp("2020-01-01") + pd.to_timedelta(grid.home, "D"))

    pipeline = make_pipeline(encoders.TargetEncoder(cols=["home"]), forest())
    model, data, grid = fitted(pipeline, with_dates)
    assert_fewest(Explainer(model, data), model, data, grid, range(3))


def test_an_encoder_for_each_of_three_classes():
    _, data, grid = fitted(forest())
    data, grid = in_words(data), in_words(grid)
    grade = np.digitize(data.years + 4 * (data.home == "own"), [4, 9])
    encoder = PolynomialWrapper(encoders.TargetEncoder(cols=["home"]))
    model = make_pipeline(encoder, forest()).fit(data, pd.Series(grade))
    answer = Explainer(model, data).explain(0)
    assert model.predict(pd.DataFrame([dict(answer.example)]))[0] == answer.foil


@pytest.mark.parametrize(
    "steps",
    [
        [encoders.CountEncoder(min_group_size=0.4)],
        [encoders.CountEncoder(min_group_size=0.4, min_group_name="rest")],
        [FunctionTransformer(lambda t: t.fillna({"home": "none"})), encoders.OneHotEncoder()],
    ],
)
def test_a_label_that_a_step_invents_is_no_category(steps):
    def with_blanks(grid):
        return in_words(grid).assign(home=lambda t: t.home.where(t.index % 7 > 0))

    model, data, _ = fitted(make_pipeline(*steps, forest()), with_blanks)
    assert Explainer(model, data).builder.names.feature("home").categories == (
        "free",
        "own",
        "rent",
    )
