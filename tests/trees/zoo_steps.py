"""A small model behind each kind of pipeline step. Each takes every number."""

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as sampling_pipeline
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

NUMBERS = ["size", "count", "load"]


def tree(seed):
    return DecisionTreeClassifier(max_depth=4, random_state=seed)


def forest(seed):
    return RandomForestClassifier(3, max_depth=3, random_state=seed)


def xgb(seed):
    return XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1, random_state=seed)


def on(step, *columns, **options):
    return make_column_transformer((step, list(columns)), remainder="passthrough", **options)


def bins(encode):
    return pre.KBinsDiscretizer(4, encode=encode, strategy="uniform")


def behind(make_steps, make_model, prepare=lambda data: data[NUMBERS]):
    def fit(data, target, seed):
        data = prepare(data)
        return make_pipeline(*make_steps(), make_model(seed)).fit(data, target), data

    return fit


def frozen(data, target, seed):
    data = data[NUMBERS]
    step = FrozenEstimator(on(bins("onehot-dense"), "size").fit(data))
    return make_pipeline(step, tree(seed)).fit(data, target), data


def sampled(data, target, seed):
    data, sampler = data[NUMBERS], SMOTE(sampling_strategy={0: 150}, random_state=seed)
    return sampling_pipeline(SimpleImputer(), sampler, forest(seed)).fit(data, target), data


# Older releases of scikit-learn take no splitter, and newer ones no `shuffle`.
UNSHUFFLED = (
    {"cv": 2, "shuffle": False} if pre.TargetEncoder().shuffle is True else {"cv": KFold(2)}
)
STEPS = {
    "steps, target encoder": behind(
        lambda: [on(pre.TargetEncoder(**UNSHUFFLED), "colour")], forest, lambda data: data
    ),
    "steps, one-hot bins": behind(lambda: [on(bins("onehot"), "size", "count")], forest),
    "steps, bins as categories": behind(
        lambda: [on(bins("ordinal"), "size")],
        lambda seed: HistGradientBoostingClassifier(
            max_iter=4, max_depth=2, learning_rate=0.7, categorical_features=[0]
        ),
    ),
    "steps, binarizer and encoder": behind(
        lambda: [on(make_pipeline(pre.Binarizer(threshold=2), pre.OneHotEncoder()), "count")], tree
    ),
    "steps, falling": behind(
        lambda: [on(pre.FunctionTransformer(np.negative), "size", "count")], tree
    ),
    "steps, clipped logarithm": behind(
        lambda: [pre.MinMaxScaler(clip=True), pre.FunctionTransformer(np.log1p)], forest
    ),
    "steps, power": behind(lambda: [pre.PowerTransformer().set_output(transform="pandas")], forest),
    "steps, quantiles": behind(lambda: [pre.QuantileTransformer(n_quantiles=20)], forest),
    "steps, normal quantiles": behind(
        lambda: [pre.QuantileTransformer(n_quantiles=20, output_distribution="normal")], xgb
    ),
    "steps, marker": behind(
        lambda: [SimpleImputer(missing_values=1, add_indicator=True)],
        forest,
        lambda data: data[NUMBERS].fillna(1),
    ),
    "steps, union and selector": behind(
        lambda: [
            make_union(SimpleImputer(), MissingIndicator()),
            RFE(tree(0), n_features_to_select=3),
        ],
        tree,
    ),
    "steps, negative weight": behind(
        lambda: [FeatureUnion([("own", pre.StandardScaler())], transformer_weights={"own": -2})],
        forest,
    ),
    "steps, frozen": frozen,
    "steps, sampler": sampled,
}
