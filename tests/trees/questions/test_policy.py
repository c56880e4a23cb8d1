"""Values of the wrong type in policies and keywords, and options that override a policy."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees import Costs, Explainer, Limits

_RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame({name: _RANDOM.integers(1, 50, 400) * 100.0 for name in ("debt", "income")})
APPROVED = ((DATA.debt < 2000) & (DATA.income > 2250)).astype(int)
MODEL = DecisionTreeClassifier(random_state=0).fit(DATA, APPROVED)
DECLINED = {"debt": 4000.0, "income": 1000.0}


@pytest.fixture
def under(write):
    """Makes an explainer under a policy with the given text."""
    return lambda text, **options: Explainer(MODEL, DATA, policy=write("p.toml", text), **options)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("whole = [[1]]", "'whole'"),
        ("whole = {debt = 'no'}", "'whole'"),
        ("linked = [1]", "'linked'"),
        ("unlinked = [true]", "'unlinked'"),
        ("categorical = [{}]", "'categorical'"),
        ("dummies = {a = 1}", "'dummies'"),
        ("derived = {debt = 3}", "'derived'"),
        ("class_names = [[1], [2]]", "'class_names'"),
        ("threshold = '0.5'", "'threshold'"),
        ("foil = [1]", "'foil'"),
        ("score = [0.5]", "'score'"),
        ("score = ['high', inf]", "'score'"),
        ("aim = true", "'aim'"),
        ("steps = {debt = 'x'}", "'steps'"),
        ("also = [3]", "'also'"),
        ("familiar = 1", "'familiar'"),
        ("limits = 3", "'limits'"),
        ("[limits]\nfrozen = [1]", "'limits.frozen'"),
        ("[limits]\nrules = [1]", "'limits.rules'"),
        ("[limits]\nranges = [1, 2]", "'limits.ranges'"),
        ("[limits]\nranges = {debt = ['10%', 5]}", "'limits.ranges.debt'"),
        ("[limits]\nmove_by = {debt = ['much', 0]}", "'limits.move_by.debt'"),
        ("[limits]\nmove_within = {debt = 1}", "'limits.move_within.debt'"),
        ("[limits]\ncategories = {debt = 1}", "'limits.categories.debt'"),
        ("[costs]\nweights = {debt = '2'}", "'costs.weights.debt'"),
        ("[groups]\nMoney = [['debt']]", "'groups.Money'"),
        ("[units]\ndebt = 1", "'units.debt'"),
        ("check = [1]", "'check'"),
        ("[check]\nhighest = true", "'check'"),
        ("[[check]]\nhighest = true\n[[check]]\nignores = false", "check 2: 'ignores'"),
        ("[[check]]\nalways = 1\nwhere = 3", "check 1: 'where'"),
        ("[[check]]\nmonotone = ['debt']", "check 1: 'monotone'"),
        ("[[check]]\nagrees = true", "check 1: 'agrees'"),
        ("[[check]]\nlowest = true\ntime_limit = '5'", "check 1: 'time_limit'"),
    ],
)
def test_a_wrong_type_in_a_policy_names_the_file_and_the_key(text, key, under):
    with pytest.raises(InputError, match=re.escape(f"p.toml: {key} cannot be")):
        under(text)


def test_a_value_that_does_not_fit_its_column_names_the_file(under):
    with pytest.raises(InputError, match=r"p\.toml: move_within of 'debt' must be"):
        under("[limits]\nmove_within = {debt = ['low', 'high']}").explain(DECLINED)
    with pytest.raises(InputError, match=r"^unknown column 'dept'"):
        under("overshoot = 0").explain(DECLINED, limits=Limits(frozen=["dept"]))


def test_the_command_exits_with_2_for_a_wrong_type(cli, write):
    run = cli("audit", "iris", "--policy", write("p.toml", "[[check]]\nignores = 3"))
    assert run.code == 2 and "p.toml: check 1: 'ignores' cannot be 3" in run.err


@pytest.mark.parametrize(
    ("method", "keywords", "key"),
    [
        ("explain", {"limits": {"frozen": ["debt"]}}, "limits"),
        ("explain", {"limits": Limits(frozen=3)}, "limits.frozen"),
        ("explain", {"limits": Limits(categories={"debt": 1})}, "limits.categories.debt"),
        ("explain", {"costs": 3}, "costs"),
        ("explain", {"foil": [1]}, "foil"),
        ("explain", {"max_width": "2"}, "max_width"),
        ("explain", {"backend": [3]}, "backend"),
        ("explain", {"on_progress": 3}, "on_progress"),
        ("alternatives", {"n": 1.5}, "n"),
        ("advise", {"steps": [100]}, "steps"),
        ("advise", {"aim": [0.5]}, "aim"),
        ("advise", {"also": MODEL}, "also"),
        ("factors", {"groups": {"Money": 3}}, "groups.Money"),
        ("explain_rows", {"jobs": "2"}, "jobs"),
    ],
)
def test_a_wrong_type_in_a_keyword_names_it(method, keywords, key):
    with pytest.raises(InputError, match=re.escape(f"{key!r} cannot be")):
        getattr(Explainer(MODEL, DATA), method)(DECLINED, **keywords)


@pytest.mark.parametrize("key", ["whole", "dummies", "linked", "unlinked", "categorical", "policy"])
def test_a_wrong_type_in_a_declaration_names_it(key):
    with pytest.raises(InputError, match=f"'{key}' cannot be 3"):
        Explainer(MODEL, DATA, **{key: 3})


def test_the_types_of_numpy_and_pandas_are_taken():
    explainer = Explainer(MODEL, DATA, whole=DATA.columns, threshold=np.float32(0.5))
    limits = Limits(rise_only={"income"}, ranges={"debt": np.array([500, 9000])})
    costs = Costs(weights=pd.Series({"debt": 2}))
    answer = explainer.advise(
        DECLINED, np.int64(1), limits=limits, costs=costs, steps=pd.Series({"debt": 700})
    )
    assert answer.example["debt"] == 1400


def test_loose_forms_with_one_meaning_still_open(under):
    text = "whole = {debt = 1}\n[limits]\nrise_only = 'income'\nranges = {debt = ['0', '900']}"
    assert under(text).explain(DECLINED, kind="difference").example["debt"] == 900


def test_steps_are_overridden_column_by_column(under):
    explainer = under("steps = { debt = 700, income = 1000 }")
    assert explainer.advise(DECLINED, steps={"income": 400}).example == {
        "debt": 1400,
        "income": 2400,
    }
    without_defaults = under("steps = false").advise(DECLINED, steps={"income": 400})
    assert "(400 for income)" in str(without_defaults)


def test_declarations_are_overridden_column_by_column(under):
    explainer = under("whole = ['debt', 'income']", whole={"income": False})
    assert explainer.explain({"debt": 4000, "income": 1000.5}).example
    with pytest.raises(InputError, match="'debt' is declared whole"):
        explainer.explain({"debt": 4000.5, "income": 1000})
    names = under("class_names = ['declined', 'approved']", class_names={1: "granted"}).class_names
    assert names == {0: "declined", 1: "granted"}


def test_a_declared_formula_does_not_undo_the_denial_of_all_others(write):
    data = DATA.assign(total=DATA.debt + DATA.income, rest=DATA.income - DATA.debt)
    model = DecisionTreeClassifier(random_state=0).fit(data, APPROVED)
    policy = write("p.toml", "derived = false")
    explainer = Explainer(model, data, policy=policy, derived={"total": "debt + income"})
    assert [derived.name for derived in explainer.builder.derived] == ["total"]


def test_a_declared_group_does_not_undo_the_denial_of_all_others(write):
    kinds = pd.DataFrame({"job": ["a", "b", "c"] * 40, "home": ["x", "x", "y", "z"] * 30})
    data = pd.get_dummies(kinds, dtype=int)
    model = DecisionTreeClassifier(random_state=0).fit(data, data.job_a & data.home_x)
    policy = write("p.toml", "dummies = false")
    explainer = Explainer(model, data, policy=policy, dummies={"job": True})
    assert [feature.name for feature in explainer.builder.features if feature.members] == ["job"]


def test_groups_are_overridden_column_by_column(under):
    explainer = under("[groups]\nMoney = ['debt', 'income']")
    row = {"debt": 1000.0, "income": 1000.0}
    factors = explainer.factors(row, groups={"Owed": ["debt"]})
    assert [factor.name for factor in factors] == ["Money"]


def test_options_of_the_command_leave_the_rest_of_the_policy(cli, write):
    policy = write("p.toml", "class_names = ['no', 'yes']\n[costs]\nfee = 100")
    table = write("t.csv", DATA.assign(approved=APPROVED).to_csv(index=False))
    options = ["--weight", "debt=2", "--class-name", "1=granted", "--json"]
    run = cli("explain", table, "--row", int(APPROVED.argmin()), "--policy", policy, *options)
    record = json.loads(run.out)
    assert record["cost"] > 100
    assert (record["predicted_name"], record["foil_name"]) == ("no", "granted")


def test_a_range_of_scores_replaces_the_policys_aim(under):
    assert under("aim = 0.8").advise(DECLINED, score=(0.9, None)).example_score == 1
