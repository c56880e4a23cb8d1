"""Regressors and boosters' other objectives, against exhaustive search through `predict`."""

from random import Random

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn import ensemble
from sklearn.tree import DecisionTreeRegressor

from contrastive import InputError, Kind
from contrastive_trees import Explainer, Limits, load_model
from support import seeds, sweep
from worlds import World, inside, side
from zoo import NUMBERS, lgbm, native, numbers, scaled, xgb


def priced(make, prepare=numbers, unit=123_456.7):
    def fit(data, target, seed):
        return make(seed).fit(prepare(data), (target + 1) * unit), prepare(data)

    return fit


def xgbr(objective="reg:squarederror", **options):
    return lambda seed: xgboost.XGBRegressor(
        **xgb(seed, **options).get_params() | {"objective": objective}
    )


def lgbmr(**options):
    return lambda seed: lightgbm.LGBMRegressor(**lgbm(seed, **options).get_params())


def histogram(loss):
    options = {"max_iter": 4, "max_depth": 2, "learning_rate": 0.7, "min_samples_leaf": 3}
    return lambda seed: ensemble.HistGradientBoostingRegressor(loss, **options)


def squared(predicted, data):
    return predicted - data.get_label(), np.ones(len(predicted))


def custom_xgb(data, target, seed):
    matrix = xgboost.DMatrix(numbers(data), target)
    return xgboost.train({"max_depth": 2, "nthread": 1}, matrix, 4, obj=squared), numbers(data)


def custom_lgbm(data, target, seed):
    settings = {"objective": squared, "num_leaves": 4, "verbose": -1, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(numbers(data), target), 4), numbers(data)


def forest(seed):
    return ensemble.RandomForestRegressor(4, max_depth=3, random_state=seed)


REGRESSORS = {
    "tree": priced(lambda seed: DecisionTreeRegressor(max_depth=5, random_state=seed)),
    "forest": priced(lambda seed: scaled(forest(seed)), lambda data: data),
    "forest with ties": priced(
        lambda seed: ensemble.ExtraTreesRegressor(3, bootstrap=True, random_state=seed), unit=1
    ),
    "forest, vast": priced(forest, unit=2.0**60),
    "forest, tiny": priced(forest, unit=1e-7),
    "gradient boosting": priced(
        lambda seed: scaled(ensemble.GradientBoostingRegressor(loss="huber", n_estimators=4)),
        lambda data: data,
    ),
    "histogram boosting": priced(histogram("absolute_error"), native),
    "histogram boosting, poisson": priced(histogram("poisson"), native),
    "xgboost": priced(xgbr(), native),
    "xgboost, negative": priced(xgbr("reg:absoluteerror"), unit=-3.3),
    "xgboost, gamma": priced(xgbr("reg:gamma")),
    "xgboost, poisson": priced(xgbr("count:poisson"), unit=1),
    "xgboost, logistic": priced(xgbr("reg:logistic"), unit=0.1),
    "xgboost, custom": custom_xgb,
    "lightgbm": priced(lgbmr(), native),
    "lightgbm, tweedie": priced(lgbmr(objective="tweedie")),
    "lightgbm, square root": priced(lgbmr(reg_sqrt=True)),
    "lightgbm, cross-entropy": priced(lgbmr(objective="cross_entropy"), unit=0.1),
    "lightgbm, forest": priced(lgbmr(boosting_type="rf", subsample=0.7, subsample_freq=1)),
    "lightgbm, custom": custom_lgbm,
}
CLASSIFIERS = {
    "xgboost, hinge": lambda seed: xgb(seed, objective="binary:hinge"),
    "lightgbm, cross-entropy": lambda seed: lgbm(seed, objective="cross_entropy"),
}
SEEDS = seeds()


def world(family, seed=0):
    here = World(family, seed, 6, REGRESSORS[family])
    is_booster = isinstance(here.model, xgboost.Booster)
    return here, here.model.predict(xgboost.DMatrix(here.frame) if is_booster else here.frame)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", REGRESSORS)
def test_the_cheapest_way_into_a_range(family, seed):
    (here, scores), random = world(family, seed), Random(f"{family} {seed}")
    explainer = Explainer(here.model, here.data, whole=NUMBERS)
    for _ in range(8):
        # An end is some row's very prediction, or one float step from it.
        low, high = (
            float(np.nextafter(each, each + random.choice([-np.inf, 0, np.inf])))
            for each in sorted(random.choices(scores, k=2))
        )
        ends = random.choice([(min(low, high), high), (high, None), (None, low)])
        row, costs, limits = (
            here.some_row(random),
            here.some_costs(random),
            here.some_limits(random),
        )
        if (foil := inside(scores, ends))[row]:
            continue
        answer = explainer.explain(
            here.frame.iloc[[row]], kind="difference", score=ends, costs=costs, limits=limits,
            objective="cost", time_limit=None,
        )  # fmt: skip
        good = foil & here.permitted(row, limits)
        assert answer.status == ("optimal" if good.any() else "unsolvable")
        assert answer.predicted == answer.score == scores[row]
        if good.any():
            assert answer.cost == pytest.approx(here.prices(row, costs)[good].min(), abs=3e-4)
            example = here.index_of(answer.example)
            assert good[example] and answer.example_score == scores[example]
            assert foil[here.meeting(side(answer, "theta_prime"))].all()
            assert not foil[here.meeting(side(answer, "theta"))].any()


@pytest.mark.parametrize("kind", list(Kind))
@pytest.mark.parametrize("family", ["tree", "xgboost, gamma"])
def test_every_kind_and_a_second_backend(family, kind):
    here, scores = world(family)
    foil = scores >= (least := float(np.median(np.unique(scores))))
    given = {"row": here.frame.iloc[[np.argmin(foil)]]} if kind.has_instance else {}
    if kind is Kind.CONTRASTIVE:
        given["other_row"] = here.frame.iloc[[np.argmax(foil)]]
    explainer = Explainer(here.model, here.data, whole=NUMBERS)
    first, second = (
        explainer.explain(kind=kind, score=(least, None), **given, backend=each, time_limit=None)
        for each in ("auto", "milp" if kind is Kind.DIFFERENCE else "sat")
    )
    assert (first.status, second.status, first.size) == ("optimal", "optimal", second.size)
    if kind.has_instance:
        assert not foil[here.meeting(side(first, "theta"))].any()
        assert foil[here.meeting(side(first, "theta_prime"))].all()


@pytest.mark.parametrize("family", ["tree", "lightgbm, tweedie"])
def test_the_smallest_reason_for_a_low_prediction(family):
    here, scores = world(family)
    least, row = float(np.median(np.unique(scores))), here.frame.iloc[[scores.argmin()]]
    answer = Explainer(here.model, here.data).explain(row, kind="separator", score=(least, None))
    assert answer.status == "optimal" and answer.size < len(here.names)
    assert (scores[here.meeting(answer.conditions)] < least).all()


@pytest.mark.parametrize("family", CLASSIFIERS)
def test_other_objectives_of_classifiers(family):
    def fit(data, target, seed):
        return CLASSIFIERS[family](seed).fit(numbers(data), target), numbers(data)

    here, random = World(family, 0, 2, fit), Random(family)
    classes, explainer = here.model.predict(here.frame), Explainer(here.model, here.data)
    for row in (here.some_row(random) for _ in range(8)):
        answer = explainer.explain(here.frame.iloc[[row]])
        good = (classes != classes[row]) & here.permitted(row, Limits())
        assert len(answer.changed) == here.changes(row).sum(axis=1)[good].min()
        assert here.model.predict(pd.DataFrame([answer.example]).astype(float))[0] != classes[row]


@pytest.mark.parametrize("family", sweep(REGRESSORS, 3))
def test_a_saved_regressor_needs_no_trust(family, tmp_path):
    here, scores = world(family)
    if family.startswith("xgboost"):
        here.model.save_model(path := tmp_path / "model.json")
    elif family.startswith("lightgbm"):
        getattr(here.model, "booster_", here.model).save_model(path := tmp_path / "model.txt")
    else:
        skops.io.dump(here.model, path := tmp_path / "model.skops")
    explainer = Explainer(load_model(path), here.data)
    answer = explainer.explain(here.frame.iloc[[scores.argmin()]], score=(scores.max(), None))
    assert answer.score == scores.min()


@pytest.mark.parametrize("asked", [{}, {"foil": 1}, {"score": (None, None)}])
def test_a_regressor_is_asked_by_a_range(asked):
    here, _ = world("tree")
    with pytest.raises(InputError, match="range"):
        Explainer(here.model, here.data).explain(0, **asked)
    with pytest.raises(InputError, match="range of its score"):
        Explainer(here.model, here.data, threshold=0.5)
