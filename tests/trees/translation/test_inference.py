"""A sample is not the whole world: what is inferred from it, listed, declared and denied."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees import Explainer, Limits
from judge import assert_fewest, take
from support import seeds
from zoo import lgbm, xgb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDS = seeds(20)
MODELS = [
    lambda seed: DecisionTreeClassifier(max_depth=5, random_state=seed),
    lambda seed: RandomForestClassifier(5, max_depth=4, random_state=seed),
    lambda seed: make_pipeline(MaxAbsScaler(), xgb(seed, n_estimators=8, max_depth=1 + seed % 3)),
    lambda seed: xgb(seed, n_estimators=8, max_depth=3),
    lambda seed: lgbm(seed, n_estimators=8),
    lambda seed: HistGradientBoostingClassifier(max_iter=8, max_depth=3, learning_rate=0.6),
]


def drawn(**tops):
    random = np.random.default_rng(0)
    return pd.DataFrame({name: random.integers(0, top, 400) for name, top in tops.items()})


def tree(data, target):
    return DecisionTreeClassifier(random_state=0).fit(data, target)


@pytest.mark.parametrize("seed", SEEDS)
def test_small_biased_samples_in_any_form(seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    names = ["dose", "age", "has_job", "has_car"]
    grid = pd.DataFrame(product(np.arange(13) / 4, range(5), (0, 1), (0, 1)), columns=names)
    score = (
        2 * grid.dose.between(1.2, 1.8) + grid.age / 3 + pick(0, 2) * (grid.has_job & grid.has_car)
    )
    noisy = np.tile(score, 2) + random.normal(0, 0.3, 2 * len(grid)) > 1.7
    dtypes = {"dose": pick("float64", "float32"), "age": pick("int64", "int8", "uint16", "Int32")}
    dtypes |= dict.fromkeys(names[2:], pick("bool", "int64", "uint8", "float32"))
    make = MODELS[seed % len(MODELS)]
    forms = [lambda t: t, lambda t: t, lambda t: t.to_numpy(dtypes["dose"])]
    form = pick(*forms, *[lambda t: csr_matrix(t.to_numpy(float))] * (make is not MODELS[-1]))
    grid = grid.astype(dtypes)
    model = make(seed).fit(form(pd.concat([grid, grid])), noisy.astype(int))
    is_whole, is_apart = grid.dose % 1 == 0, grid.has_job + 0 != grid.has_car + 0
    declined = model.predict(form(grid)) == 0
    pool = np.flatnonzero(pick(declined, is_whole, is_apart, is_whole & is_apart))
    sample = take(grid, random.choice(pool, size := pick(3, 10, 40)))
    if (sample.dose % 1 == 0).all() and dtypes["dose"] == "float64":
        sample = sample.astype({"dose": int})  # As `pd.read_csv` would give it.
    explainer = Explainer(model, form(sample))
    assumed, possible = " ".join(explainer.assumptions), np.ones(len(grid), dtype=bool)
    assert size > 10 or not ("dose" in assumed or "one feature" in assumed)
    if "dose" in assumed:
        possible &= is_whole
    if "one of" in assumed:
        possible &= is_apart if "exactly" in assumed else grid.has_job * 1 + grid.has_car < 2
    assert_fewest(explainer, model, form(sample), form(grid[possible]), range(min(size, 6)))


@pytest.mark.parametrize("size", [3, 300])
def test_a_leaf_with_no_whole_number_shows_that_there_are_fractions(size):
    data = drawn(dose=300, age=60).assign(dose=lambda table: table.dose / 100)
    explainer = Explainer(tree(data, data.dose.between(1.2, 1.8)), data[:size].round().astype(int))
    assert (explainer.explain(0).changed, explainer.assumptions) == (["dose"], [])


def test_an_imputed_mean_is_no_fraction():
    data = pd.DataFrame({"age": pd.array([20, 21, None] * 12, dtype="Int64")})
    model = make_pipeline(SimpleImputer(), DecisionTreeClassifier()).fit(data, [0, 0, 1] * 12)
    explainer = Explainer(model, data.dropna())
    assert explainer.assumptions == ["only whole numbers occur in age"]
    assert Explainer(model, data, whole=["age"]).explain(0).status == "unsolvable"
    assert Explainer(model, data, whole={"age": False}).explain(0).example == {"age": 20.3}


def test_whole_numbers_are_listed_declared_and_denied():
    data = drawn(age=60)
    model, limits = tree(data, data.age > 30), Limits(ranges={"age": (None, 30.9)})
    with pytest.raises(InputError, match=r"whole numbers occur in age.*age = 30\.6 does"):
        Explainer(model, data).explain({"age": 20}, limits=limits)
    answer = Explainer(model, data).explain({"age": 20}, limits=Limits(ranges={"age": (0, 30)}))
    assert answer.status == "unsolvable"
    assert answer.to_dict()["inferred"] == answer.inferred == ["only whole numbers occur in age"]
    for explainer in (Explainer(model, data, whole={"age": False}), Explainer(model, data[:9])):
        answer = explainer.explain({"age": 20}, kind="difference", limits=limits)
        assert answer.example == {"age": 30.6}
        assert answer.assumptions == answer.limits == ["Must end: age: at most 30.9"]
    assert Explainer(model, data).explain({"age": 20.5}, kind="difference").assumptions == []
    declared = Explainer(model, whole=["age"])
    assert (declared.explain({"age": 20}, limits=limits).status, declared.assumptions) == (
        "unsolvable",
        [],
    )
    with pytest.raises(InputError, match="declared whole, but holds 20"):
        declared.explain({"age": 20.5})
    with pytest.raises(InputError, match="did you mean 'age'"):
        Explainer(model, whole=["aeg"])


def test_the_console_lists_assumptions_and_takes_declarations(cli, write):
    path = write("t.csv", "age,y\n" + "".join(f"{n},{n > 20}\n" for n in range(40)))
    assert (
        "Assumed from the data: only whole numbers occur in age."
        in cli("explain", path, "--row", 0).out
    )
    assert "Assumed" in cli("explain", path, "--rows", "0:2").err
    for option in ("--whole", "--not-whole"):
        assert "whole numbers" not in cli("explain", path, "--row", 0, option, "age").out


@pytest.mark.parametrize("prefix", ["has", "owns"])
def test_flags_that_a_leaf_sets_together_are_no_group(prefix):
    data = drawn(job=2, house=2).add_prefix(f"{prefix}_")
    job, house = data.to_numpy().T
    answer = Explainer(tree(data, job & house), data[job != house]).explain(0)
    assert (answer.status, len(answer.changed)) == ("optimal", 1)


def test_a_category_that_only_the_model_knows():
    data = drawn(plan=4, age=60)
    coded = xgb(0, feature_types=["c", "q"]).fit(data.to_numpy(), data.plan == 2)
    for model, sample in [
        (lgbm(0).fit(data, data.plan == 2, categorical_feature=["plan"]), data[data.plan != 2]),
        (coded, data[data.plan != 2].to_numpy()),
    ]:
        assert next(iter(Explainer(model, sample).explain(0).example.values())) == 2


def test_a_dropped_dummy_that_only_the_model_knows():
    raw = drawn(home=3).replace({0: "free", 1: "own", 2: "rent"})
    data, free = pd.get_dummies(raw, drop_first=True), raw.home == "free"
    answer = Explainer(tree(data, free), data[~free]).explain(0)
    assert answer.example == {"home_own": False, "home_rent": False}
    assert answer.assumptions == ["home is one feature: at most one of home_own, home_rent is set"]


@pytest.fixture
def homes():
    raw = drawn(home=3).replace({0: "free", 1: "own", 2: "rent"}).sort_values("home")
    data = pd.get_dummies(raw, dtype=int)
    return tree(data, raw.home != "free"), data


@pytest.mark.parametrize(
    "limits",
    [
        Limits(frozen=["home_own"]),
        Limits(fall_only=["home_own"]),
        Limits(ranges={"home_own": (0, 0)}),
        Limits(categories={"home_rent": [1]}),
    ],
)
def test_a_limit_on_one_dummy_binds_that_column(homes, limits):
    assert Explainer(*homes).explain(0, limits=limits).changed == ["home_free", "home_rent"]


def test_groups_are_declared_and_denied(homes):
    model, data = homes
    few = data[::50]
    assert Explainer(model, few).explain(0).changed_features == ["home_free"]
    assert "declare them" in Explainer(model, few).explain(0).to_dict()["notes"][0]
    for said in (True, list(data)):
        assert Explainer(model, few, dummies={"home": said}).explain(0).changed_features == ["home"]
    for said in (False, {"home": False}, {"home_free": False}):
        assert Explainer(model, data, dummies=said).explain(0).changed == ["home_free"]
    both = {"home_free": 1, "home_own": 1, "home_rent": 0}
    assert Explainer(model, data).explain(both).changed == ["home_free"]
    with pytest.raises(InputError, match="0 but for one 1"):
        Explainer(model, data, dummies={"home": True}).explain(both)


def groups(data):
    model = tree(data, np.arange(len(data)) % 2)
    return [each.split()[0] for each in Explainer(model, data).assumptions if "one feature" in each]


def test_which_columns_are_dummies():
    random = np.random.default_rng(0)
    names = ["job", "job_type", "other_parties", "other_plans", "has"]
    data = pd.DataFrame({name: random.choice(["a", "b_1", "b_2", "c"], 80) for name in names})
    assert groups(pd.get_dummies(data)) == names
    assert groups(pd.get_dummies(data, drop_first=True, dtype=int)) == names
    rare = pd.DataFrame({"symptom_rash": [1] + [0] * 199, "symptom_fever": [0] * 190 + [1] * 10})
    assert groups(rare) == groups(datasets.load_digits(as_frame=True).data) == []


@pytest.mark.parametrize("flaw", ["clipped", "gaps", "both signs", "zero", None])
def test_advice_says_when_a_ratio_does_not_follow_its_parts(flaw):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.integers(10, 90, (200, 2)) * 100, columns=["debt", "income"])
    data.loc[5::9, "income"] *= {"both signs": -1, "zero": 0}.get(flaw, 1)
    data["dti"] = (data.debt / data.income).replace(np.inf, np.nan).round(3)
    if flaw == "clipped":
        data["dti"] = data.dti.clip(0.3, 2)
    if flaw == "gaps":
        data.loc[5::9, "dti"] = np.nan
    model = DecisionTreeClassifier(random_state=0).fit(data, data.dti < 0.6)
    advice = Explainer(model, data).advise(data[data.dti > 1].iloc[0])
    is_noted = any("dti looks like debt / income" in note for note in advice.notes)
    assert is_noted == (flaw is not None)
