"""What lenders run: scorecards, means of models, and the steps of other libraries."""

import category_encoders as ce
from feature_engine import discretisation, encoding, imputation, outliers
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from zoo_readers import cat, numbers, words
from zoo_steps import NUMBERS, bins
from zoo_wrappers import boosting, forest, histogram, lgbm, xgb


def on(make, prepare=lambda data: data, is_binary=False):
    def fit(data, target, seed):
        data, target = prepare(data), target == target.max() if is_binary else target
        return make(seed).fit(data, target.astype(int)), data

    return fit


def binary(make, prepare=lambda data: data):
    return on(make, prepare, is_binary=True)


def native(data):
    return data.astype({"colour": "category"})


def complete(data):
    return data.fillna({"load": 4, "colour": "grey"})


def binning(**options):
    names = ["size", "count", "colour", "load"]
    settings = {"monotonic_trend": None, "solver": "mip"}
    return BinningProcess(names, binning_fit_params=dict.fromkeys(names, settings), **options)


def scorecard(data, target, seed, **options):
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(binning(**options), LogisticRegression(), "pdo_odds", scale, rounding=True)
    return card.fit(data, (target == target.max()).astype(int), metric_missing="empirical"), data


def one_hot(model):
    binned = make_pipeline(SimpleImputer(), bins("onehot"))
    steps = (OneHotEncoder(handle_unknown="ignore"), ["colour"]), (binned, NUMBERS)
    return make_pipeline(make_column_transformer(*steps), model)


def ebm(seed, **options):
    settings = {"interactions": 2, "outer_bags": 1, "max_rounds": 30, "learning_rate": 0.2}
    settings |= {"smoothing_rounds": 0, "interaction_smoothing_rounds": 0, "n_jobs": 1}
    return ExplainableBoostingClassifier(random_state=seed, **settings | options)


def voting(*members, **options):
    return VotingClassifier([(f"m{n}", x) for n, x in enumerate(members)], voting="soft", **options)


class Distance(TransformerMixin, BaseEstimator):
    """A user's own step, which turns at a number that it has learnt."""

    def fit(self, rows, target=None):
        self.middles_ = rows.median()
        return self

    def transform(self, rows):
        return (rows - self.middles_).abs()


SCORECARDS = {
    "scorecard": scorecard,
    "scorecard, one-hot": on(lambda _: one_hot(LogisticRegression())),
    "scorecard, feature-engine": binary(
        lambda _: make_pipeline(
            discretisation.EqualWidthDiscretiser(NUMBERS, 3, return_object=True),
            encoding.MeanEncoder([*NUMBERS, "colour"]),
            StandardScaler(),
            LogisticRegression(),
        ),
        complete,
    ),
    "ebm": on(ebm),
}
MEANS = {
    "mean, default calibrator": binary(lambda seed: CalibratedClassifierCV(xgb(seed)), numbers),
    "mean, isotonic forests": binary(
        lambda seed: CalibratedClassifierCV(forest(seed), method="isotonic", cv=3), numbers
    ),
    "mean, calibrated pipelines": binary(
        lambda seed: CalibratedClassifierCV(one_hot(boosting(seed)[-1]), cv=2)
    ),
    "mean, calibrated scorecards": binary(
        lambda _: CalibratedClassifierCV(make_pipeline(binning(), LogisticRegression()), cv=2)
    ),
    "mean, own categories": binary(
        lambda seed: voting(lgbm(seed), histogram(), xgb(seed).set_params(enable_categorical=True)),
        native,
    ),
    "mean, of all sorts": binary(
        lambda seed: voting(
            CalibratedClassifierCV(cat(seed, cat_features=("colour",)), cv=2),
            one_hot(forest(seed)),
            ebm(seed),
            weights=[3, 1, 0.5],
        ),
        words,
    ),
    "mean, calibrated as a whole": binary(
        lambda seed: CalibratedClassifierCV(
            voting(xgb(seed), boosting(seed)), cv=2, ensemble=False
        ),
        numbers,
    ),
    "mean, bagged": binary(
        lambda seed: BaggingClassifier(histogram(), 3, max_features=2, random_state=seed), numbers
    ),
}
PROBED = {
    "probed, optbinning": binary(lambda seed: make_pipeline(binning(), xgb(seed))),
    "probed, weight of evidence": binary(
        lambda seed: make_pipeline(ce.WOEEncoder(cols=["colour"]), histogram())
    ),
    "probed, feature-engine": on(
        lambda seed: make_pipeline(
            imputation.AddMissingIndicator(variables=["load"]),
            imputation.MeanMedianImputer(variables=["load"]),
            imputation.CategoricalImputer(variables=["colour"]),
            outliers.Winsorizer("quantiles", "both", 0.2, variables=["size", "load"]),
            discretisation.EqualFrequencyDiscretiser(["count"], 3),
            encoding.OrdinalEncoder("arbitrary", ["colour"]),
            forest(seed),
        )
    ),
    "probed, the user's own": on(lambda seed: make_pipeline(Distance(), xgb(seed)), numbers),
}
LENDERS = SCORECARDS | MEANS | PROBED
