"""Certificates of random questions are accepted, and forgeries that are false are rejected."""

import json
from functools import cache
from random import Random

import numpy as np
import pytest

import contrastive_checker as checker
from contrastive_trees import Audit, Explainer
from forging import FORGERIES, forged, is_refuted
from support import seeds, sweep
from worlds import RULES, World, some_explainer, some_question
from zoo import NUMBERS, ZOO
from zoo_lenders import LENDERS, MEANS

USUAL = ["tree, dummies", "forest with ties", "xgboost", "xgboost, missing=1", "lightgbm"]
SUMS = [name for name in ZOO if name not in MEANS and "a whole" not in name]
FAMILIES = list(dict.fromkeys([*USUAL, *sweep(SUMS, 9)]))


def world_of(family, seed):
    return World(family, seed, 2 + (family in USUAL and (seed + len(family)) % 2))


def accepted(certificate):
    certificate = json.loads(json.dumps(certificate, allow_nan=False))
    assert len(checker.check(certificate)) == len(certificate["claims"])
    assert not any(is_refuted(certificate, claim) for claim in certificate["claims"])
    return certificate


def answers_of(here, random, count):
    explainer, classes = some_explainer(here, random)
    for _ in range(count):
        row, asked, _, _, _ = some_question(here, classes, random)
        if "foil" in asked and "score" not in asked and asked["foil"] not in classes:
            continue
        kind = random.choice(["difference"] * 3 + ["separator", "counterfactual"])
        if kind != "separator":
            asked["limits"] = here.some_limits(random)
            if not here.permitted(row, asked["limits"]).any():
                continue
        if kind == "difference":
            asked |= {
                "costs": here.some_costs(random),
                "objective": random.choice(["size", "cost"]),
            }
        yield explainer.explain(here.frame.iloc[[row]], kind=kind, time_limit=None, **asked), asked


def findings_of(here, random):
    audit = Audit(Explainer(here.model, here.data, whole=NUMBERS))
    rules = [rule for rule in RULES if "colour" in here.names or "colour" not in rule]
    of = random.randrange(here.scores.shape[1])
    for where in (None, random.choice(rules), "size >= 4", "size <= -2 & count <= 1"):
        yield audit.ignores([random.choice(here.names)], where=where)
        yield audit.ignores([random.choice(here.names)], (0.2, 0.8), of=of, where=where)
        yield audit.always(of, where=where)
        yield audit.effect(random.sample(here.names, 1), of=of, where=where)
        yield audit.monotone(random.choice(NUMBERS), random.random() < 0.5, of=of, where=where)
        yield random.choice([audit.highest, audit.lowest])(of=of, where=where)


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", FAMILIES)
def test_the_best_change_and_the_conditions_are_certified(family, seed):
    random, here = Random(f"{family}{seed}"), world_of(family, seed)
    for answer, asked in answers_of(here, random, 10):
        certificate = accepted(answer.certificate())
        if "score" in asked and here.scores.shape[1] > 2 and not certificate["claims"]:
            assert "one probability among many classes" in certificate["uncovered"][-1]
            continue
        if answer.cost is not None:
            assert certificate["claims"][0]["cost"] == answer.cost
            assert certificate["claims"][0]["count"] == len(answer.changed_features)
        expected = ("rounding of the cut-off", "no other explanation is smaller")
        assert all(any(map(text.__contains__, expected)) for text in certificate["uncovered"])


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", FAMILIES)
def test_every_proof_and_bound_of_an_audit_is_certified(family, seed):
    random, here = Random(f"{family}{seed}"), world_of(family, seed)
    for finding in findings_of(here, random):
        certificate = accepted(finding.certificate())
        excuses = ("among many classes", "which value comes next")
        is_excused = any(excuse in text for excuse in excuses for text in certificate["uncovered"])
        has_claim = finding.holds or finding.bound is not None
        assert is_excused or len(certificate["claims"]) == has_claim, certificate["uncovered"]


@cache
def genuine_certificates(seed):
    certificates = []
    for family in USUAL:
        random, here = Random(f"{family}{seed}"), world_of(family, seed)
        sources = [answer for answer, _ in answers_of(here, random, 8)]
        sources += random.sample(list(findings_of(here, random)), 8)
        certificates += [source.certificate() for source in sources]
    return [certificate for certificate in certificates if certificate["claims"]]


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_false_forgery_is_rejected(forgery, seed):
    random, false_claims = Random(seed), 0
    for certificate in genuine_certificates(seed) * 4:
        forged_certificate, claim = forged(certificate, forgery, random)
        if is_refuted(forged_certificate, claim):
            false_claims += 1
            with pytest.raises(checker.Rejected):
                checker.check(forged_certificate)
    assert false_claims


@pytest.mark.parametrize("family", list(dict.fromkeys([*FAMILIES, *sweep(LENDERS, 3)])))
def test_the_trees_give_the_scores_of_the_model(family, tmp_path):
    here = world_of(family, 0)
    certificate = (
        Audit(Explainer(here.model, here.data, whole=NUMBERS)).effect(["size"]).certificate()
    )
    if not certificate["claims"]:
        assert "a mean of models" in certificate["uncovered"][0]
        return
    rows = Random(0).sample(range(len(here.frame)), 40)
    here.frame.iloc[rows].to_csv(tmp_path / "rows.csv", index=False)
    *lines, _link = checker.scores(certificate, tmp_path / "rows.csv")
    printed = [float(line.split()[-1]) for line in lines]
    if certificate["models"][0]["link"] == "raw":  # A calibrator follows, which is monotone.
        in_order = here.scores[rows, -1][np.argsort(printed)]
        assert (np.diff(in_order) > -1e-5).all() or (np.diff(in_order) < 1e-5).all()
    else:
        np.testing.assert_allclose(printed, here.scores[rows, -1], atol=1e-5)
