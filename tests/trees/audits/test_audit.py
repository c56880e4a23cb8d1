"""Audits as a validator runs them: the gate in CI, what findings say, and what is refused."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from contrastive import InputError
from contrastive_trees import Audit, Explainer, load_model
from support import ROOT
from zoo import reads_new_files

COLUMNS = ["income", "defaults", "home"]
SMALL = {"n_estimators": 10, "num_leaves": 6, "n_jobs": 1, "verbose": -1}


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"income": random.integers(0, 90, 400), "defaults": random.integers(0, 5, 400)}
    )
    data["home"] = pd.Categorical(random.choice(["own", "<rent>"], 400))
    data["sex"] = random.choice(["f", "m"], 400)
    merit = data.income - 25 * data.defaults + 20 * (data.home == "own")
    return LGBMClassifier(**SMALL).fit(data[COLUMNS], merit > 0), data, merit


def test_a_fault_away_from_the_data_is_called_so():
    data = pd.DataFrame([(0, 0), (1, 9), (9, 0), (2, 1), (8, 2)] * 9, columns=["x", "y"])
    model = DecisionTreeClassifier().fit(data, (data.x > 5) | (data.y > 5))
    audit = Audit(Explainer(model, data, linked=False))
    found = pickle.loads(pickle.dumps(audit.always(False, where="x >= 4 & x <= 7 & y <= 3")))
    assert (found.holds, found.affected) == (False, 0) and "only away from the data" in str(found)
    assert found.rows.x[0] == 7 and found.rows.y[0] in (0, 2) and model.predict(found.rows).all()


def test_an_unused_column_is_no_proof_against_a_proxy(people):
    found = Audit(Explainer(*people[:2])).ignores(["sex"])
    assert found.holds and "no proof that it has no proxy" in str(found)


def test_a_regressor(people):
    _, data, merit = people
    model = LGBMRegressor(**SMALL).fit(data[COLUMNS], merit)
    audit, scores = Audit(Explainer(model, data)), model.predict(data[COLUMNS])
    top, effect = audit.highest(), audit.effect(["defaults"])
    assert top.value == model.predict(top.rows)[0] >= scores.max()
    assert effect.value == pytest.approx(np.diff(model.predict(effect.rows))[0])
    assert audit.always(score=(None, top.value)).holds
    assert audit.always(score=(None, 10)).affected == (scores > 10).sum()


def test_a_challenger_may_take_the_dummies_of_a_column_and_others(people):
    model, data, merit = people
    data = data.join(pd.get_dummies(data.sex, prefix="sex"))
    own = ["sex_f", "sex_m", "income"]
    challenger = XGBClassifier(n_estimators=5, n_jobs=1).fit(data[own], merit > 0)
    found = Audit(Explainer(model, data)).agrees(challenger)
    assert found.affected == (model.predict(data[COLUMNS]) != challenger.predict(data[own])).sum()
    assert model.predict(found.rows[COLUMNS]) != challenger.predict(found.rows[own])


@reads_new_files
def test_out_of_time_there_is_a_bound_and_no_proof():
    audit = Audit(Explainer(load_model(ROOT / "configs/ensembles/made20-200x5.ubj")))
    found = audit.effect(["f3"], time_limit=1e-6)
    assert not found.proved and found.value <= 15.5906 <= found.bound
    assert audit.ignores(["f6"], (0.2, 0.8), time_limit=1e-6).holds is None


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda audit: audit.ignores(["incom"]), "did you mean 'income'"),
        (lambda audit: audit.monotone("home"), "categories, not an order"),
        (lambda audit: audit.always(True, where="income > 5 & income < 3"), "no row can meet"),
        (
            lambda audit: audit.highest(where=["income < defaults", "defaults < 0 & income > 0"]),
            "no row",
        ),
        (lambda audit: audit.always("granted"), "unknown class"),
        (lambda audit: audit.ignores(["home"], between=(20, 80)), "a probability"),
    ],
)
def test_bad_questions_get_their_cause(ask, cause, people):
    with pytest.raises(InputError, match=cause):
        ask(Audit(Explainer(*people[:2])))


def test_models_with_other_classes_cannot_be_compared(people):
    model, data, _ = people
    with pytest.raises(InputError, match="different classes"):
        Audit(Explainer(model, data)).agrees(LGBMClassifier(**SMALL).fit(data[COLUMNS], data.sex))


def test_the_gate(people, cli, write, tmp_path):
    model, data, _ = people
    model.booster_.save_model(saved := tmp_path / "model.txt")
    line = ["audit", write("people.csv", data.to_csv(index=False)), "--model", saved, "--policy"]
    sound = (
        '[[check]]\nignores = ["sex"]\n[[check]]\nagrees = "model.txt"\n[[check]]\nhighest = true\n'
    )
    assert cli(*line, write("policy.toml", sound)).code == 0
    policy = write("policy.toml", sound + '[[check]]\nname = "a & b"\nignores = ["home"]')
    junit, page = tmp_path / "junit.xml", tmp_path / "audit.html"
    run = cli(*line, policy, "--json", "--junit", junit, "--report", page)
    *_, last = map(json.loads, run.out.splitlines())
    assert (run.code, last["name"], last["holds"], last["is_in_data"]) == (1, "a & b", False, True)
    suite = ElementTree.parse(junit).getroot()
    assert (suite.get("tests"), suite.get("failures"), suite[3][0].tag) == ("4", "1", "failure")
    assert "&lt;rent&gt;" in page.read_text() and "<svg" in page.read_text()
    run = cli(*line, write("policy.toml", '[[check]]\nmonotone = "income"\nrisng = true'))
    assert run.code == 2 and "check 1: unknown key 'risng'; did you mean 'rising'" in run.err


def test_a_fall_across_what_where_leaves_out():
    data = pd.DataFrame([(x, y) for x in range(9) for y in range(3)], columns=["x", "y"])
    audit = Audit(Explainer(DecisionTreeClassifier().fit(data, data.x < 4), data))
    found = audit.monotone("x", where=["y >= 1", "y >= 1 -> x < 3 | x > 5"])
    assert found.holds is False and found.rows.x[0] < 3 and found.rows.x[1] > 5
