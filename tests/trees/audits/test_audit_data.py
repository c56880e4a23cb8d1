"""An audit never claims what a row of the user's data refutes, judged by the model's `predict`."""

import json
import pickle
import tracemalloc
from random import Random

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from contrastive import BackendError, InputError
from contrastive_trees import Audit, Explainer, Limits
from contrastive_trees.audits import examples
from contrastive_trees.search.ensemble_searcher import EnsembleSearcher
from support import seeds


def booster(**options):
    return XGBClassifier(**{"n_estimators": 12, "max_depth": 3, "n_jobs": 1} | options)


def loans(seed=0, size=600):
    random = np.random.default_rng(seed)
    spans = {"debt": (1, 50), "income": (30, 90), "rent": (0, 15)}
    return pd.DataFrame({name: random.integers(*span, size) * 100 for name, span in spans.items()})


def with_ratio(formula):
    return FunctionTransformer(lambda rows: rows.assign(dti=formula(rows)))


def on_debt(function):
    return lambda rows: rows.assign(debt=function(rows.debt))


STEPS = {
    "masked above": on_debt(lambda debt: debt.where(debt <= 4000)),
    "masked between": on_debt(lambda debt: debt.mask(debt.between(1500, 2200))),
    "a computed window": on_debt(lambda debt: (debt // 100 * 7 == 161) * 1),
    "a remainder": on_debt(lambda debt: debt % 700),
    "a logarithm": on_debt(lambda debt: np.log(debt - 950)),
    "a ratio": lambda rows: rows.assign(dti=rows.debt / rows.income),
    "a rounded ratio": lambda rows: rows.assign(dti=(rows.debt / rows.income).round(1)),
    "a filled ratio": lambda rows: rows.assign(dti=(rows.debt / rows.income).fillna(0)),
    "a ratio of filled parts": lambda rows: rows.assign(dti=rows.debt.fillna(9) / rows.income),
    "a product": lambda rows: rows.assign(load=rows.debt * rows.rent),
}
FLAWS = {
    "none": lambda data, rows: data,
    "missing": lambda data, rows: data.assign(debt=data.debt.mask(rows)),
    "a code": lambda data, rows: data.assign(debt=data.debt.mask(rows, -999)),
    "a loss": lambda data, rows: data.assign(income=data.income.mask(rows, -500)),
}
LEARNERS = [
    booster,
    lambda: HistGradientBoostingClassifier(max_iter=12, max_depth=3, learning_rate=0.5),
    lambda: DecisionTreeClassifier(max_depth=4, random_state=0),
]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("step", STEPS)
def test_no_proof_is_refuted_by_a_row_of_the_data(step, seed):
    random = Random(f"{step}{seed}")
    for flaw in random.sample(sorted(FLAWS), 2):
        is_flawed = np.arange(600) % 15 == 7
        data = FLAWS[flaw](loans(seed), is_flawed)
        made = STEPS[step](data)
        signal = made[random.choice([made.columns[-1], "debt"])]
        target = (signal.fillna(np.inf) > signal.median()) ^ is_flawed
        model = make_pipeline(FunctionTransformer(STEPS[step]), random.choice(LEARNERS)())
        model.fit(data, target * 1)
        try:
            check_claims(Audit(Explainer(model, data)), model, data, random)
        except InputError as error:
            causes = ("formula", "where a part is missing", "has both signs")
            is_explained = any(cause in str(error) for cause in causes)
            assert flaw != "none" and is_explained


def check_claims(audit, model, data, random):
    classes, scores = model.predict(data), model.predict_proba(data)[:, 1]
    for where in (None, f"rent <= {random.randrange(200, 1400)}", "debt < 1500", "debt > 3500"):
        inside = data.eval(where).to_numpy() if where else np.ones(len(data), bool)
        for outcome in (0, 1):
            count = (classes[inside] != outcome).sum()
            finding = audit.always(outcome, where=where)
            assert finding.affected == count and not (count and finding.holds is not False)
        assert audit.highest(where=where).value >= scores[inside].max()
        assert audit.lowest(where=where).value <= scores[inside].min()
    for name in data:
        swapped = data.assign(**{name: np.roll(data[name], 1)})
        if (model.predict(swapped) != classes).any():
            assert audit.ignores([name], time_limit=5).holds is not True


def test_a_filled_ratio_is_part_of_the_audited_rows():
    data = loans().astype(float)
    data.loc[::10, "debt"] = np.nan
    data["dti"] = (data.debt / data.income).fillna(9)
    model = booster().fit(data, data.dti > 5)
    explainer = Explainer(model, data)
    assert "dti = debt / income, or 9 where a part is missing" in " ".join(explainer.assumptions)
    assert Audit(explainer).highest(where="income > 99999").value > 0.9
    finding = Audit(explainer).always(False, where="income > 99999")
    assert finding.holds is False and model.predict(finding.rows)[0]


def test_a_step_fills_the_ratio_of_a_row_that_is_asked_about():
    data = loans().astype(float)
    step = with_ratio(lambda rows: (rows.debt / rows.income).fillna(5))
    model = make_pipeline(step, booster()).fit(data, data.debt / data.income > 0.4)
    row = pd.DataFrame({"debt": [100.0], "income": [np.nan], "rent": [0.0]})
    assert Explainer(model, data).explain(row).predicted == model.predict(row)[0]


def test_a_misread_row_is_refused_wherever_it_is(monkeypatch):
    data = loans(size=2000)
    model = booster().fit(data, data.debt > 2500)
    audit, true_scores = Audit(Explainer(model, data)), XGBClassifier.predict_proba

    def odd_in_one_row(self, rows, **options):
        scores = true_scores(self, rows, **options)
        is_odd = (np.asarray(rows) == data.iloc[1234].to_numpy()).all(axis=1)
        return np.where(is_odd[:, None], scores[:, ::-1], scores)

    monkeypatch.setattr(XGBClassifier, "predict_proba", odd_in_one_row)
    with pytest.raises(InputError, match="own predict gives row 1234"):
        audit.ignores(["rent"])


def test_the_data_refutes_what_a_broken_search_would_prove(monkeypatch):
    data = pd.DataFrame({"debt": np.arange(1000), "sex": 0})
    data.loc[1] = 0, 1
    model = booster(min_child_weight=0, reg_lambda=0, n_estimators=30).fit(data, data.sex)
    audit = Audit(Explainer(model, data))
    monkeypatch.setattr(EnsembleSearcher, "find", lambda *arguments: None)
    assert audit.always(0).holds is False
    assert audit.ignores(["sex"], where="debt <= 0").holds is False
    monkeypatch.setattr("contrastive_trees.audits.search.points_above", lambda *arguments: iter(()))
    with pytest.raises(BackendError, match="has a fall"):
        audit.monotone("sex", rising=False)


def test_a_misspelt_category_of_the_data_is_audited_too():
    data = pd.DataFrame({"region": ["EU", "US"] * 50, "debt": range(100)})
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["region"]), remainder="passthrough"
    )
    model = make_pipeline(columns, booster()).fit(data, data.region == "EU")
    data.loc[0, "region"] = "eu"
    finding = Audit(Explainer(model, data)).always(True, where="region != US")
    assert (finding.holds, finding.affected) == (False, 1)


def test_rows_that_the_model_refuses_are_named():
    data = loans().astype(float)
    model = GradientBoostingClassifier(n_estimators=5).fit(data, data.debt > 2500)
    data.loc[[5, 9], "debt"] = np.nan
    data.loc[20, "rent"] = np.nan
    finding = Audit(Explainer(model, data)).ignores(["income"])
    assert finding.holds and "no prediction for 3 rows of the data, such as row 5" in str(finding)


def test_the_sign_of_a_divisor_is_listed():
    data = loans()
    data["dti"] = data.debt / data.income
    model = booster().fit(data, data.dti < 0.4)
    audit = Audit(Explainer(model, data, derived={"dti": "debt / income"}))
    finding = audit.always(False, where="debt >= 2000 & income <= 1000")
    assert finding.holds and "income is positive, as dti divides by it" in finding.assumptions
    with pytest.raises(InputError, match=r"no row can meet.*income is positive"):
        audit.always(False, where="income < 0")


@pytest.mark.parametrize("is_added", [True, False])
def test_two_formulas_with_one_name_are_two_columns(is_added):
    data, explainers, classes = loans(), [], []
    for formula in ("debt / income", "(debt + rent) / income"):
        step = with_ratio(lambda rows, formula=formula: rows.eval(formula).round(2))
        wider = step.fit_transform(data)
        learner, target = booster(max_depth=1), wider.dti < 0.425
        model, table = (make_pipeline(step, learner), data) if is_added else (learner, wider)
        classes.append(model.fit(table, target).predict(table))
        explainers.append(Explainer(model, table, derived={"dti": formula}))
    finding = Audit(explainers[0]).agrees(explainers[1])
    assert finding.holds is False and finding.affected == (classes[0] != classes[1]).sum()
    assert "dti (challenger)" in str(finding)
    if is_added:
        with pytest.raises(InputError, match="computes 'dti' by another formula"):
            explainers[0].advise(0, also=[model])
    else:
        with pytest.raises(InputError, match="'dti' differs"):
            Audit(explainers[0]).agrees(Explainer(model, wider, derived=False))


def test_each_model_is_audited_on_the_values_of_both_tables():
    whole = pd.DataFrame({"debt": np.arange(600) % 10})
    fractional = pd.DataFrame({"debt": np.append(np.arange(300) % 10, [4.5, np.nan] * 50)})
    models = [booster().fit(table, table.debt.fillna(9) > 4.2) for table in (whole, fractional)]
    assert (models[0].predict(fractional) != models[1].predict(fractional)).any()
    explainers = [Explainer(models[0], whole), Explainer(models[1], fractional)]
    for first, second in (explainers, explainers[::-1]):
        finding = Audit(first).agrees(second)
        assert finding.holds is False
        assert models[0].predict(finding.rows) != models[1].predict(finding.rows)


@pytest.mark.parametrize("order", [["total", "price", "count"], ["total", "count", "price"]])
@pytest.mark.parametrize("unit", [1, 0.25])
def test_a_product_is_derived_from_its_factors(order, unit):
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"price": random.integers(5, 50, 300), "count": random.integers(1, 12, 300)}
    )
    data["price"] *= unit
    data = data.assign(total=data.price * data["count"])[order]
    model = booster().fit(data, (data["count"] > 5) & (data.total > 150 * unit))
    explainer = Explainer(model, data)
    assert f"total = {order[1]} * {order[2]}, so it follows its parts" in explainer.assumptions
    for row in range(5):
        example = explainer.explain(row).example
        assert example["count"] % 1 == 0
        assert example["total"] == pytest.approx(example["price"] * example["count"])


def test_a_quotient_that_is_whole_in_the_data_may_get_a_fraction():
    data = loans().assign(total=lambda rows: rows.debt * rows.income)
    model = booster().fit(data, data.debt > 2500)
    explainer = Explainer(model, data, derived={"debt": "total / income"})
    answer = explainer.explain(0, limits=Limits(frozen=["income"]))
    assert model.predict(pd.DataFrame([answer.example]))[0] == answer.foil


def test_with_many_classes_monotone_speaks_of_the_raw_sum():
    data = loans()
    model = booster(monotone_constraints=(1, 0, 0)).fit(data, data.debt // 1700)
    audit = Audit(Explainer(model, data))
    finding = audit.monotone("debt", of=0)
    assert finding.holds and finding.claim == "a higher debt never lowers the raw sum of class 0"
    assert audit.highest(of=2).claim == "the highest score of class 2"


@pytest.mark.parametrize("where", ["debt == 2500", "debt > 99999", "debt == 2500 & rent == 0"])
def test_a_feature_with_one_value_is_monotone(where):
    data = loans()
    audit = Audit(Explainer(booster().fit(data, data.debt < 2500), data))
    assert audit.monotone("debt", where=where).holds


@pytest.mark.parametrize("dtype", ["category", object])
@pytest.mark.parametrize("where", ["debt > 9000", "debt < 1000"])
def test_a_finding_has_nothing_of_a_dropped_column(dtype, where):
    data = loans().assign(name=[f"Person{row}" for row in range(600)], number=987654321)
    data["name"] = data.name.astype(dtype)
    columns = make_column_transformer(("passthrough", ["debt", "income"]))
    model = make_pipeline(columns, booster()).fit(data, (data.debt < 2000) | (data.income > 8000))
    audit = Audit(Explainer(model, data))
    for finding in (audit.always(False, where=where), audit.ignores(["income"]), audit.highest()):
        shown = json.dumps(finding.to_dict()) + finding._repr_html_() + str(pickle.dumps(finding))
        assert "Person" not in shown and "987654321" not in shown
        assert model.predict_proba(finding.rows)[0, 1] == pytest.approx(finding.exhibit.scores[0])


def test_a_region_that_is_not_verified_in_time_is_left_out(monkeypatch):
    data = loans()
    audit = Audit(Explainer(booster().fit(data, data.debt + data.rent > 3000), data))
    deadlines = []

    def too_slow(target, box, clock):
        deadlines.append(clock.deadline)
        raise TimeoutError

    monkeypatch.setattr(examples, "counterexample", too_slow)
    assert audit.always(False).region is None and np.isfinite(deadlines).all()


def test_an_audit_needs_less_memory_than_the_table():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.standard_normal((40_000, 100), dtype="float32")).add_prefix("x")
    model = LGBMClassifier(n_estimators=60, colsample_bytree=0.05, max_bin=16, verbose=-1, n_jobs=1)
    model.fit(data[:1000], random.integers(0, 2, 1000))
    Audit(Explainer(model, data[:50])).always(0)  # Loads the compiled code.
    audit = Audit(Explainer(model, data))
    tracemalloc.start()
    try:
        assert audit.always(0).holds is False
        assert tracemalloc.get_traced_memory()[1] < 1.5 * data.memory_usage().sum()
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("fault", ["gaps", "rounded with gaps", "both signs", "zero over zero"])
def test_an_irregular_ratio_is_not_read_backwards(fault):
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"debt": random.integers(1, 5000, 300), "income": random.integers(500, 9000, 300)}
    )
    if fault == "both signs":
        data.loc[:9, "income"] *= -1
    if fault == "zero over zero":
        data.loc[:9, ["debt", "income"]] = 0
    data["dti"] = (data.debt / data.income).fillna(0)
    if fault == "rounded with gaps":
        data["dti"] = data.dti.round(4)
    if fault.endswith("gaps"):
        data.loc[:9, "dti"] = np.nan
    explainer = Explainer(booster().fit(data, data.dti > 0.5), data)
    assert not any("follows its parts" in assumption for assumption in explainer.assumptions)
    example = explainer.explain(20).example
    assert example["debt"] % 1 == example["income"] % 1 == 0


def test_a_step_that_guards_its_divisor_is_refused_for_that():

    data = loans()[["debt", "income"]].copy()
    data.loc[:9, "income"] = 0
    data["has_card"] = np.arange(len(data)) % 2

    def explainer(column):
        step = FunctionTransformer(lambda rows: rows.assign(added=column(rows)))
        return Explainer(make_pipeline(step, booster()).fit(data, data.debt > 2500), data)

    with pytest.raises(InputError, match="added = debt / income, but the divisor is 0"):
        explainer(lambda rows: rows.debt / rows.income.replace(0, np.nan))
    product = explainer(lambda rows: rows.debt * rows.has_card)
    assert "added = debt * has_card, so it follows its parts" in product.assumptions


@pytest.mark.parametrize("order", [["amount", "years", "yearly"], ["amount", "yearly", "years"]])
def test_a_quotient_that_comes_out_even_stays_a_quotient(order):
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "amount": random.integers(5, 60, 300) * 1000,
            "years": random.choice([1, 2, 4, 5, 8, 10], 300),
        }
    )
    data = data.assign(yearly=data.amount / data.years)[order]
    model = booster().fit(data, data.yearly > 8000)
    explainer = Explainer(model, data)
    assert "yearly = amount / years, so it follows its parts" in explainer.assumptions
    answer = explainer.explain(0, limits=Limits(only=["amount"]))
    assert model.predict(pd.DataFrame([answer.example]))[0] == answer.foil


@pytest.mark.parametrize("source", ["inferred", "denied", "a step"])
@pytest.mark.parametrize("blank_count", [1, 20])
def test_agreement_covers_the_filled_ratios_of_either_table(source, blank_count):
    complete, gappy = loans().astype(float), loans(1, 300).astype(float)
    gappy.loc[: blank_count - 1, "income"] = np.nan
    plain = with_ratio(lambda rows: rows.debt / rows.income)
    filled = with_ratio(lambda rows: (rows.debt / rows.income).fillna(50))
    tables = plain.fit_transform(complete), filled.fit_transform(gappy)
    first = DecisionTreeClassifier(max_depth=1).fit(tables[0], tables[0].dti > 0.4)
    second = DecisionTreeClassifier().fit(tables[1], tables[1].dti.between(0.4, 10))
    where = "dti > 2"
    if source == "a step":
        first, second = make_pipeline(plain, first), make_pipeline(filled, second)
        tables, where = (complete, gappy), None
    assert (first.predict(tables[1]) != second.predict(tables[1]))[:blank_count].all()
    explainers = (
        Explainer(first, tables[0]),
        Explainer(second, tables[1], derived=source != "denied"),
    )
    for one, other in (explainers, explainers[::-1]):
        finding = Audit(one).agrees(other, where=where)
        assert finding.holds is False and "only away from the data" not in str(finding)
        assert first.predict(finding.rows[list(tables[0])]) != second.predict(
            finding.rows[list(tables[1])]
        )


def test_agreement_takes_the_same_table_in_float32():
    data = loans().assign(debt=lambda rows: rows.debt / 7)
    coarse = data.astype({"debt": "float32"})
    first, second = booster().fit(data, data.debt > 300), booster().fit(coarse, data.debt > 400)
    finding = Audit(Explainer(first, data)).agrees(Explainer(second, coarse))
    assert finding.affected == (first.predict(data) != second.predict(coarse)).sum() > 0


@pytest.mark.parametrize("has_names", [True, False])
def test_a_finding_hides_the_columns_that_a_step_drops(has_names):
    data = loans().assign(ssn=np.random.default_rng(1).permutation(600) + 777_000_000)
    step = SelectKBest(k=1)
    if has_names:
        data["name"] = [f"Person {number}" for number in range(600)]
        step = FunctionTransformer(lambda rows: rows.drop(columns=["name", "ssn"]))
    model = make_pipeline(step, booster()).fit(data, (data.debt > 2500) * 1)
    audit = Audit(Explainer(model, data))
    for finding in (audit.always(1), audit.ignores(["debt"]), audit.highest()):
        shown = finding.rows.to_csv() + json.dumps(finding.to_dict()["rows"])
        assert "777000" not in shown and "Person" not in shown
    assert model.predict(audit.always(1).rows)[0] == 0


def test_a_missing_value_that_stays_is_no_change():
    homes = pd.Series(["own", "rent", None, np.nan] * 50, dtype=object)
    data = pd.DataFrame({"home": homes, "debt": np.arange(200) % 7})
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    is_risky = (data.index % 4 == 3) & (data.debt > 3)
    model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(data, is_risky)
    audit = Audit(Explainer(model, data))
    assert list(audit.ignores(["debt"]).changes) == ["debt"]
    assert audit.highest().changes is None


def with_a_special_code(rows):
    return rows.assign(debt=rows.debt.where(rows.debt // 7 != 11_111, 100))


def test_a_row_that_only_the_challenger_has_is_put_to_both_models():
    old = loans()
    new = loans(1, 500)
    new.loc[7, "debt"] = 77_777
    tree = DecisionTreeClassifier().fit(old, old.debt > 2000)
    first = make_pipeline(FunctionTransformer(with_a_special_code), tree)
    assert np.flatnonzero(first.predict(new) != tree.predict(new)).tolist() == [7]
    audit, challenger = Audit(Explainer(first, old)), Explainer(tree, new)
    with pytest.raises(InputError, match="disagree on row 7 of the challenger's data"):
        audit.agrees(challenger)
    assert audit.agrees(challenger, where="debt <= 5000").holds
    with pytest.raises(InputError, match="disagree on row 7 of the first model's data"):
        Audit(challenger).agrees(Explainer(first, old))


def test_a_finding_says_when_a_ratio_does_not_follow_its_parts():
    data = loans()
    data["dti"] = (data.debt / data.income).clip(upper=1)
    model = DecisionTreeClassifier().fit(data, data.dti > 0.5)
    finding = Audit(Explainer(model, data)).ignores("income")
    assert any("dti looks like debt / income" in note for note in finding.notes)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_category_that_one_model_refuses_does_not_stop_a_comparison(is_swapped):
    explainers = []
    for regions in (["north", "south"], ["north", "south", "west"]):
        data = loans(0, 60 * len(regions))
        data["region"] = np.resize(regions, len(data))
        encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
        data["debt"] = np.resize([1000, 2000, 3000, 4000, 5000], len(data))
        model = make_pipeline(encoder, DecisionTreeClassifier()).fit(data, data.debt > 2000)
        explainers.append(Explainer(model, data))
    first, challenger = reversed(explainers) if is_swapped else explainers
    assert Audit(first).agrees(challenger).holds
