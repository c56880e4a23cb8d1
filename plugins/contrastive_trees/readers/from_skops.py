"""Loads `.skops` files. It runs no code from a file unless the user trusts it.

skops builds only the types that it is told to trust. Unless the user trusts the file, those are the
ones in `_HARMLESS`, and objects that only `fit` needs are replaced by None beforehand.
"""

import io
import json
from inspect import signature
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import skops.io
from sklearn import metrics

from contrastive import InputError
from contrastive_trees.readers.integrity import check_lightgbm, check_objects

_BOOSTERS = {"lightgbm.basic.Booster", "xgboost.core.Booster"}
_SCORES = ("chi2", "f_classif", "f_oneway", "f_regression", "r_regression")
"""The functions by which a feature selector ranks columns."""
_LOSSES = (
    "AbsoluteError",
    "ExponentialLoss",
    "HalfBinomialLoss",
    "HalfGammaLoss",
    "HalfMultinomialLoss",
    "HalfPoissonLoss",
    "HalfSquaredError",
    "HalfTweedieLoss",
    "HalfTweedieLossIdentity",
    "HuberLoss",
    "PinballLoss",
)
_LINKS = ("HalfLogitLink", "IdentityLink", "Interval", "LogLink", "LogitLink", "MultinomialLogit")
_SAMPLERS = {
    "combine._smote_enn": ["SMOTEENN"],
    "combine._smote_tomek": ["SMOTETomek"],
    "over_sampling._adasyn": ["ADASYN"],
    "over_sampling._random_over_sampler": ["RandomOverSampler"],
    "over_sampling._smote.base": ["SMOTE", "SMOTEN", "SMOTENC"],
    "over_sampling._smote.cluster": ["KMeansSMOTE"],
    "over_sampling._smote.filter": ["BorderlineSMOTE", "SVMSMOTE"],
    "under_sampling._prototype_generation._cluster_centroids": ["ClusterCentroids"],
    "under_sampling._prototype_selection._edited_nearest_neighbours": [
        "AllKNN",
        "EditedNearestNeighbours",
        "RepeatedEditedNearestNeighbours",
    ],
    "under_sampling._prototype_selection._nearmiss": ["NearMiss"],
    "under_sampling._prototype_selection._random_under_sampler": ["RandomUnderSampler"],
    "under_sampling._prototype_selection._tomek_links": ["TomekLinks"],
}
_CURVE_SCORER = "sklearn.metrics._scorer._CurveScorer"
_HARMLESS = {
    _CURVE_SCORER,  # Only as `_keep_only_label` leaves it.
    *(f"imblearn.{module}.{name}" for module, names in _SAMPLERS.items() for name in names),
    *(f"numpy.{name}" for name in ("around", "clip", "nan_to_num", "round")),
    *(f"numpy.{name}" for name in ("floating", "inexact", "integer", "number", "signedinteger")),
    "imblearn.ensemble._bagging.BalancedBaggingClassifier",
    "imblearn.ensemble._easy_ensemble.EasyEnsembleClassifier",
    "imblearn.ensemble._forest.BalancedRandomForestClassifier",
    "imblearn.ensemble._weight_boosting.RUSBoostClassifier",
    "imblearn.pipeline.Pipeline",
    *_BOOSTERS,
    *(f"{module}.Cy{name}" for module in ("_loss", "sklearn._loss._loss") for name in _LOSSES),
    *(f"sklearn._loss.loss.{name}" for name in _LOSSES),
    *(f"sklearn._loss.link.{name}" for name in _LINKS),
    "builtins.object",
    "collections.OrderedDict",
    "collections.defaultdict",
    "functools.partial",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRanker",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.sklearn.XGBRanker",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._mutual_info.mutual_info_regression",
    *(f"sklearn.feature_selection._univariate_selection.{name}" for name in _SCORES),
    "sklearn.model_selection._search_successive_halving.HalvingGridSearchCV",
    "sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils.validation.check_array",
    *(f"xgboost.sklearn.XGB{rf}{job}" for rf in ("", "RF") for job in ("Classifier", "Regressor")),
}
# From an untrusted file these are not built, except for an emptied `_CURVE_SCORER`. A distribution
# of SciPy's runs its own text as code when it is loaded, a scorer calls any method that it names,
# and a callback can write files.
_ONLY_FOR_FITTING = (
    "builtins.range",  # In a grid. Older releases of skops cannot rebuild it.
    "lightgbm.callback.",
    "scipy.stats.",
    "sklearn.metrics.",
    "sklearn.model_selection._split.",
    "sklearn.neighbors._ball_tree.",  # A sampler's.
    "sklearn.neighbors._kd_tree.",
    "sklearn.utils._metadata_requests.",
    "xgboost.callback.",
)
_NONE = {
    "__class__": "str",
    "__module__": "builtins",
    "__loader__": "JsonNode",
    "content": "null",
    "is_json": True,
}
"""The node of a file's schema that stands for None."""


def load(path: Path, trust: bool) -> Any:
    """Returns the model in a file. Raises InputError if it could run code and is not trusted."""
    content = _inspected(path, trust)
    types = skops.io.get_untrusted_types(data=content)
    unvetted = sorted(set(types) - _HARMLESS)
    if unvetted and not trust:
        raise _untrusted(path, ", ".join(unvetted))
    model = skops.io.loads(content, trusted=types)
    check_objects(model)
    return model


def _untrusted(path: Path, what: str) -> InputError:
    """Returns the error for a file that holds `what`, which needs the user's trust."""
    return InputError(
        f"{path} holds {what}, which could run code; pass --trust if you know its source"
    )


def _inspected(path: Path, trust: bool) -> bytes:
    """Returns the file with its boosters checked. Unless trusted, it loses what only `fit` uses."""
    copy = io.BytesIO()
    with ZipFile(path) as source, ZipFile(copy, "w") as target:

        def inspect(node: dict[str, Any]) -> dict[str, Any]:
            """Returns what to keep of one node of the file's schema."""
            name = f"{node.get('__module__')}.{node.get('__class__')}"
            if name in _BOOSTERS and node.get("__loader__") == "ObjectNode":
                _check_booster(node["content"]["content"], source)
            elif name in _BOOSTERS and not trust:  # Its constructor opens files.
                raise _untrusted(path, f"a call of {name}")
            if trust or not name.startswith(_ONLY_FOR_FITTING):
                return node
            if name == _CURVE_SCORER and node.get("__loader__") == "ObjectNode":
                _keep_only_label(node["content"]["content"], path)
                return node
            return {**_NONE, "stands_for": name}

        schema = json.loads(source.read("schema.json"), object_hook=inspect)
        target.writestr("schema.json", json.dumps(schema))
        for member in set(source.namelist()) - {"schema.json"}:
            target.writestr(member, source.read(member))
    return copy.getvalue()


def _keep_only_label(scorer: dict[str, Any], path: Path) -> None:
    """Empties a scorer but for its positive class, which is all that a tuned threshold asks it."""
    options, function = scorer["_kwargs"], scorer["_score_func"]
    if (label := options["content"].get("pos_label")) is None:
        module, _, name = function.get("stands_for", "").rpartition(".")
        if not module.startswith("sklearn.metrics.") or name not in metrics.__all__:
            raise _untrusted(path, "a scoring function that decides its positive class")
        default = getattr(
            signature(getattr(metrics, name)).parameters.get("pos_label"), "default", None
        )
        label = {**_NONE, "content": json.dumps(default)}
    text = {"__class__": "str", "__module__": "builtins", "__loader__": "TypeNode"}
    scorer.update(dict.fromkeys(scorer, _NONE))
    scorer["_kwargs"] = {
        **options,
        "content": {"pos_label": label},
        "key_types": {**options["key_types"], "content": [text]},
    }


def _check_booster(state: dict[str, Any], archive: ZipFile) -> None:
    """Checks the XGBoost or LightGBM model in a booster's saved state."""
    for handle in filter(None, map(state.get, ("handle", "_handle"))):
        if "file" in handle:
            from contrastive_trees.readers.from_xgboost import check_file

            check_file(archive.read(handle["file"]))
        elif (text := json.loads(handle["content"])) is not None:
            check_lightgbm(text)
