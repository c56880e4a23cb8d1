"""The keywords of a question: who takes which, and that asking again gives no stale answer."""

import inspect
import pickle

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError, RuleSet, read_rules
from contrastive.variables import Share
from contrastive_trees import Costs, Explainer, Limits

DATA = pd.DataFrame(
    [(debt, income) for debt in range(0, 1000, 100) for income in range(0, 1000, 100)],
    columns=["debt", "income"],
)
MODEL = DecisionTreeClassifier(random_state=0).fit(DATA, (DATA.debt < 450) | (DATA.income > 750))
DECLINED = {"debt": 600, "income": 100}
SHARED = ["limits", "costs", "objective", "backend", "crosscheck", "time_limit", "on_progress"]
METHODS = ["explain", "alternatives", "explain_rows", "advise", "advise_rows", "notice"]


@pytest.fixture
def rules(write):
    text = "var debt: integer\nvar income: integer\ndebt < 450 | income > 750\n"
    return read_rules(write("t.rules", text))


@pytest.mark.parametrize(
    "method", [RuleSet.check, RuleSet.why, *(getattr(Explainer, name) for name in METHODS)]
)
def test_help_tells_the_shared_keywords(method):
    assert set(SHARED) <= inspect.signature(method).parameters.keys()
    assert "limits: What may change." in method.__doc__


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"limit": Limits()}, "unknown keyword 'limit'; did you mean 'limits'"),
        ({"alternatives": 2}, "does not take the keyword 'alternatives'"),
        ({"limits": {"frozen": ["debt"]}}, "'limits' cannot be"),
        ({"backend": 3}, "'backend' cannot be 3"),
        ({"backend": "sat", "crosscheck": True}, "needs two backends"),
        ({"limits": Limits(only=["debt"], frozen=["debt"])}, "all that may change is frozen"),
        ({"limits": Limits(rise_only="debt", move_by={"debt": (-9, -1)})}, "makes 'debt' move"),
        ({"limits": Limits(only="income", move_by={"debt": (1, 9)})}, "makes 'debt' move"),
    ],
)
def test_rule_sets_and_models_refuse_alike(keywords, message, rules):
    for ask in (rules.check, Explainer(MODEL, DATA).explain):
        with pytest.raises(InputError, match=message):
            ask(DECLINED, **keywords)


def test_the_same_keywords_are_checked_once():
    explainer = Explainer(MODEL, DATA)
    first, second = (explainer.explain(row, limits=Limits(frozen=["debt"])) for row in (50, 60))
    assert first.question.plan is second.question.plan


def test_limits_that_were_changed_in_place_are_read_again():
    explainer = Explainer(MODEL, DATA)
    frozen = ["debt"]
    limits = Limits(frozen=frozen)
    assert explainer.explain(DECLINED, kind="difference", limits=limits).example["debt"] == 600
    frozen[0] = "income"
    assert explainer.explain(DECLINED, kind="difference", limits=limits).example["income"] == 100


def test_a_share_is_not_taken_for_the_equal_number():
    explainer = Explainer(MODEL, DATA)
    statuses = [
        explainer.explain(DECLINED, limits=Limits(only="debt", move_by={"debt": (end, 0)})).status
        for end in (-30.0, Share(-30))
    ]
    assert statuses == ["unsolvable", "optimal"]


def test_a_stated_fee_of_1_is_not_taken_for_the_default(write):
    explainer = Explainer(MODEL, DATA, policy=write("p.toml", "[costs]\nfee = 100"))
    assert explainer.explain(DECLINED, costs=Costs()).cost > 100
    assert explainer.explain(DECLINED, costs=Costs(fee=1.0)).cost < 100


def test_a_callback_is_not_kept():
    explainer = Explainer(MODEL, DATA)
    results = []
    answer = explainer.explain(DECLINED, on_progress=lambda result: results.append(result))
    assert results
    assert pickle.loads(pickle.dumps(answer)).status == "optimal"
    assert pickle.loads(pickle.dumps(explainer)).explain(DECLINED).status == "optimal"


def test_a_listed_category_may_hold_a_comma(cli, write):
    cities = ["Paris", "Rome", "Washington, DC"] * 20
    table = pd.DataFrame({"city": cities, "approved": [city != "Paris" for city in cities]})
    limit = ("--categories", "city=Paris,Washington, DC")
    run = cli("explain", write("t.csv", table.to_csv(index=False)), "--row", 0, *limit, "--json")
    assert run.json["example"] == {"city": "Washington, DC"}


def test_check_tells_of_its_cross_check_and_its_last_alternative(cli, rules):
    case = ("--set", "debt=600", "--set", "income=100", "--freeze", "debt")
    run = cli("check", rules.book.file, *case, "-n", 3, "--crosscheck")
    assert "Cross-checked: the backends agree." in run.err
    assert "no other alternative beside this one within the limits" in run.err


def test_an_inequality_may_name_a_column_that_the_model_drops():
    data = DATA.assign(assets=DATA.index % 7 * 100)
    dropping = make_column_transformer(("drop", ["assets"]), remainder="passthrough")
    model = make_pipeline(dropping, clone(MODEL)).fit(data, MODEL.predict(DATA))
    limits = Limits(frozen=["debt"], rules="income <= 2 * assets")
    example = Explainer(model, data).explain(DECLINED | {"assets": 100}, limits=limits).example
    assert example["income"] <= 2 * example["assets"]
    assert model.predict(pd.DataFrame([example]))[0]
