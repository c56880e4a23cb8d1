"""Reads XGBoost's classifier, regressor and booster.

XGBoost rounds a value to float32, and sends it left if it is strictly below the threshold. It adds
in float32 too. NaN, the model's `missing` marker and an entry that a sparse matrix omits are
missing, and each split says which way those go. Listed categories go right.

A `Family` is the adapter that presents one fitted model as sums of trees. A *link* function turns a
sum of trees into a score.
"""

import json
import re
from collections.abc import Mapping
from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy import sparse, special

from contrastive import InputError
from contrastive.textfiles import decoded
from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import (
    Family,
    Tree,
    base_scores,
    both_classes,
    scores_for,
    several_targets,
    untranslatable,
)
from contrastive_trees.readers.integrity import check_xgboost, is_ubjson, xgboost_forest
from contrastive_trees.readers.links import Link, regression, softmax, step

_LOGISTIC = ("binary:logistic", "reg:logistic")
_LOGARITHMIC = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:aft", "survival:cox")
_RAW = ("binary:logitraw", "rank:", "reg:")
_WRITTEN_BY = "contrastive_written_by"
"""An attribute for the version that wrote a file. A loaded booster knows only the installed one."""
_VERSION = re.compile(
    rb'version"\s*:\s*\[\s*([0-9]+)\s*,\s*([0-9]+)|version\[#L\0{7}\x03i(.)i(.)', re.DOTALL
)
"""The major and minor version of a file's writer: two groups for JSON, and two for UBJSON."""
_LISTED_BASE = re.compile(rb'base_score(?:"\s*:\s*"|SL.{8})\[', re.DOTALL)
"""A base score that is written as a list, in JSON or in UBJSON."""
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_INDEX_TYPES = dict(
    enumerate(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"], start=9)
)
"""The dtype of whole-number categories, by XGBoost's number for their type."""


class XGBoost(Family):
    """An XGBoost model, read from its JSON. It may be wrapped as a scikit-learn model."""

    float_type = np.float32
    rounding = 2.0**-23
    takes_bare_floats = True
    listed_go_left = False
    sparse_zero_is_absent = True
    needs_category_dtype = True
    refuses_unseen = True
    whole_cut_step = 1.0

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._is_wrapped = not isinstance(estimator, xgboost.Booster)
        self._booster = estimator.get_booster() if self._is_wrapped else estimator
        try:
            document = json.loads(self._booster.save_raw("json"))
        except ValueError as error:  # It cannot write categories of some unsigned types.
            raise untranslatable("a model that XGBoost cannot write as JSON") from error
        self._learner = learner = document["learner"]
        parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
        if learner["gradient_booster"]["name"] == "gblinear":
            raise untranslatable("the booster gblinear")
        if int(parameters["num_target"]) != 1:
            raise several_targets()
        self.column_count = int(parameters["num_feature"])
        self.column_names = self._booster.feature_names
        base = self.cast(np.ravel(json.loads(parameters["base_score"])))
        self._read_objective(objective, int(parameters["num_class"]), base)
        missing = estimator.missing if self._is_wrapped else None
        if missing is not None and not np.isnan(missing):
            self.absent = float(np.float32(missing))
        written_by = (
            json.loads(learner["attributes"].get(_WRITTEN_BY, "null")) or document["version"]
        )
        self._stored_categories = (
            xgboost_forest(learner).get("cats", {}).get("enc") or [{}] * self.column_count
        )
        split_by_category = {
            tree["split_indices"][node]
            for tree in xgboost_forest(learner)["trees"]
            for node in tree["categories_nodes"]
        }
        self._types = learner["feature_types"] or [
            "c" if column in split_by_category else "q" for column in range(self.column_count)
        ]
        self.categorical = {
            column: _categories(
                self._stored_categories[column], min(written_by, document["version"])
            )
            for column, kind in enumerate(self._types)
            if kind == "c"
        }
        self._forgets_names = written_by < [3, 1] and self.column_names is not None
        self.forgets_marker = not self._is_wrapped or _WRITTEN_BY in learner["attributes"]

    def _read_objective(self, objective: str, class_count: int, base: Array) -> None:
        """Sets `classes`, `link` and `base` from the objective and the stored base score.

        A booster with a custom objective has the default one's name, and gives its raw score.
        """
        is_classifier = isinstance(self.estimator, xgboost.XGBClassifier)
        is_named_binary = objective in ("binary:logistic", "binary:hinge") and not self._is_wrapped
        self._is_binary = class_count < 2 and (is_classifier or is_named_binary)
        class_count = 2 if self._is_binary else class_count
        self.classes = list(range(class_count)) if class_count > 1 else []
        curve: Any = None
        if objective in _LOGISTIC:
            base, curve = special.logit(base), special.expit
        elif objective in _LOGARITHMIC:
            base, curve = np.log(base), np.exp
        elif objective == "binary:hinge":
            curve = step
        elif not objective.startswith((*_RAW, "multi:")):
            raise untranslatable(f"the objective {objective}")
        if not self.classes:
            self.link = regression(self.rounding, curve)
        elif objective in _LOGISTIC or objective.startswith("multi:"):
            self.link = softmax(self.rounding)
        elif curve is step:
            self.link = Link(is_softmax=True, curve=step)
        elif self._is_wrapped or curve is not None:
            raise InputError(
                f"with the objective {objective}, a classifier gives no probabilities; "
                "explain its get_booster(), and ask for a range of the score"
            )
        else:
            self.link, self.has_raw_scores = Link(), True
        base_per_class = np.broadcast_to(base, max(len(self.classes), 1))
        self.base = base_scores(base, 2) if self._is_binary else base_per_class

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:
        """Takes the categories that the model does not store from the data's pandas dtype."""
        for column in [column for column, stored in self.categorical.items() if stored is None]:
            series: Any = (columns or {}).get(column)
            is_typed = series is not None and series.dtype == "category"
            categories = series.cat.categories.tolist() if is_typed else None
            if categories:
                is_usable = len(categories) > max(self.known_codes(column), default=-1)
            else:  # The values must then be the codes themselves.
                is_usable = not self._forgets_names and (
                    series is None or series.dtype.kind in "iuf"
                )
            if not is_usable:
                raise InputError(
                    "the model has only numbers for the categories of "
                    f"{self.column_name(column)!r}; give a DataFrame whose dtype lists them all "
                    "as in training, or train with XGBoost 3.1 or later"
                )
            self.categorical[column] = categories

    def category_dtype(self, column: int) -> Any:
        """Returns the dtype with the same type of integer as in training, as `predict` needs."""
        index_type = _INDEX_TYPES.get(self._stored_categories[column].get("type"))
        return pd.CategoricalDtype(pd.Index(self.categorical[column], dtype=index_type))

    def check_data(self, data: Any) -> None:
        """Raises InputError for a sparse matrix that stores some of its zeros."""
        if sparse.issparse(data) and not data.data.all():
            raise InputError(
                "the sparse matrix stores some zeros, which XGBoost reads as numbers, and omits "
                "others, which it reads as missing; call eliminate_zeros(), or give it dense"
            )

    def predict(self, fitted: Any, rows: Any) -> Array:
        """Returns the labels. A bare booster may give only scores, and then those decide."""
        if self._is_wrapped:
            labels = super().predict(fitted, rows)
            return labels if labels.ndim == 1 else labels.argmax(axis=1)
        output = self._output(rows)
        if self._is_binary:
            return (output > 0.5).astype(int)
        return output.argmax(axis=1) if output.ndim == 2 else output.astype(int)

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Returns the scores, which a bare booster gives through `predict`."""
        if self._is_wrapped:
            return super().scores(fitted, rows)
        if not self.classes:
            return self._output(rows).reshape(-1, 1)
        if self._learner["objective"]["name"] == "multi:softmax":
            return self.link.scores(self._output(rows, output_margin=True))
        return both_classes(self._output(rows))

    def _output(self, rows: Any, output_margin: bool = False) -> Array:
        """Returns what the bare booster predicts for the rows."""
        types = None if isinstance(rows, pd.DataFrame) else self._types
        missing = np.nan if self.absent is None else self.absent
        matrix = xgboost.DMatrix(
            rows, missing=missing, feature_types=types, enable_categorical=True
        )
        return np.asarray(self._booster.predict(matrix, output_margin, validate_features=False))

    def trees(self) -> list[Tree]:
        """Returns the trees that `predict` uses."""
        learner = self._learner
        forest = xgboost_forest(learner)
        count = len(forest["trees"])
        # After early stopping the wrapper predicts with fewer trees than the booster does.
        if self._is_wrapped and "best_iteration" in learner["attributes"]:
            count = forest["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]
        weights = learner["gradient_booster"].get("weight_drop") or forest.get("weight_drop")
        return [
            self._tree(
                forest["trees"][index],
                1 if self._is_binary else forest["tree_info"][index],
                weights[index] if weights else 1.0,
            )
            for index in range(count)
        ]

    def _tree(self, nodes: dict[str, Any], class_index: int, weight: float) -> Tree:
        """Returns one tree, scaled by its DART weight. A leaf's value is in `split_conditions`."""
        if int(nodes["tree_param"]["size_leaf_vector"]) > 1:
            raise untranslatable("multi_strategy='multi_output_tree'")
        numbers = np.array(nodes["split_conditions"], dtype=np.float32)
        segments = zip(
            nodes["categories_nodes"],
            nodes["categories_segments"],
            nodes["categories_sizes"],
            strict=True,
        )
        return Tree(
            np.array(nodes["left_children"]),
            np.array(nodes["right_children"]),
            np.array(nodes["split_indices"]),
            np.nextafter(numbers, np.float32(-np.inf)).astype(float),  # It tests `<`, not `<=`.
            np.array(nodes["default_left"], dtype=bool),
            scores_for(class_index, len(self.classes), numbers.astype(float) * weight),
            {
                node: frozenset(nodes["categories"][start : start + size])
                for node, start, size in segments
            },
        )


def read(fitted: Any) -> Family | None:
    """Returns the family of an XGBoost model, and None for anything else."""
    return XGBoost(fitted) if isinstance(fitted, xgboost.Booster | xgboost.XGBModel) else None


def with_missing(estimator: Any, missing: float) -> Any:
    """Returns a copy of a model with the `missing` marker that it lost in a file."""
    if isinstance(estimator, xgboost.Booster):
        return estimator
    marked = copy(estimator)
    marked.missing = missing
    return marked


def load(path: Path) -> Any:
    """Returns the estimator or booster, whichever was saved: they differ after early stopping."""
    content = bytearray(_as_xgboost_writes(path))
    check_file(content)
    model = booster = xgboost.Booster(model_file=content)
    kinds = {
        "classifier": xgboost.XGBClassifier,
        "regressor": xgboost.XGBRegressor,
        "ranker": xgboost.XGBRanker,
    }
    for name, wrapper in kinds.items():
        if name in (booster.attr("scikit_learn") or ""):
            model = wrapper(enable_categorical="c" in (booster.feature_types or ()))
            model.load_model(content)
            booster = model.get_booster()
    version = None
    if matches := _VERSION.findall(content):
        text, binary = matches[-1][:2], matches[-1][2:]
        version = list(map(int, text)) if text[0] else list(map(ord, binary))
    booster.set_attr(**{_WRITTEN_BY: json.dumps(version)})
    return model


def check_file(content: bytes | bytearray) -> None:
    """Raises if a saved model is damaged, or if the installed XGBoost would misread it."""
    check_xgboost(content)
    # XGBoost 3.1 made the base score a list. An older one takes that for 0.5, without a word.
    installed = tuple(map(int, xgboost.__version__.split(".")[:2]))
    if installed < (3, 1) and _LISTED_BASE.search(content):
        raise ValueError(
            f"XGBoost 3.1 or later wrote it, and the installed {xgboost.__version__} would give "
            "other predictions; upgrade XGBoost"
        )


def _as_xgboost_writes(path: Path) -> bytes:
    """Returns a file's bytes without JSON's escapes for letters, which XGBoost does not decode."""
    content = path.read_bytes()
    if is_ubjson(content):
        return content

    def unescaped(match: re.Match[str]) -> str:
        return json.dumps(json.loads(match[0], strict=False), ensure_ascii=False)

    return _STRING.sub(unescaped, (decoded(content, path) or "").lstrip()).encode()


def _categories(stored: dict[str, Any], version: list[int]) -> list[Any] | None:
    """Returns the categories that the model stores for one column, or None if it has none."""
    if not stored.get("offsets"):
        return stored.get("values") or None
    text = bytes(byte & 0xFF for byte in stored.get("utf8_bytes") or stored["values"])
    if not text.isascii() and version < [3, 4]:
        raise untranslatable("a category name beyond ASCII, which XGBoost before 3.4 cuts short,")
    return [text[start:end].decode() for start, end in pairwise(stored["offsets"])]
