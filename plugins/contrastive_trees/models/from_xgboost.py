"""XGBoost's classifier and booster."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from contrastive import InputError
from contrastive_trees.models.family import (
    Array,
    Family,
    Tree,
    as_float32,
    base_scores,
    scores_for,
    untranslatable,
)

_OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax")


class XGBoost(Family):
    rounding = 2.0**-23
    listed_go_left = False
    sparse_zero_is_absent = True
    needs_category_dtype = True
    refuses_unseen = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._is_wrapped = not isinstance(estimator, xgboost.Booster)
        self._booster = estimator.get_booster() if self._is_wrapped else estimator
        document = json.loads(self._booster.save_raw("json"))
        learner = document["learner"]
        parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
        if objective.startswith("reg:"):
            raise InputError(f"the model is a regressor ({objective}); only classes are explained")
        if objective not in _OBJECTIVES:
            raise untranslatable(f"the objective {objective}")
        if learner["gradient_booster"]["name"] == "gblinear":
            raise untranslatable("the booster gblinear")
        if int(parameters["num_target"]) != 1:
            raise InputError("the model predicts several targets at once; explain one of them")
        self._is_binary = objective == "binary:logistic"
        self.classes = list(range(max(int(parameters["num_class"]), 2)))
        self.column_count, self.column_names = (
            int(parameters["num_feature"]),
            self._booster.feature_names,
        )
        base = as_float32(np.ravel(json.loads(parameters["base_score"])))
        self.base = (
            base_scores(np.log(base / (1 - base)))
            if self._is_binary
            else np.broadcast_to(base, len(self.classes))
        )
        if self._is_wrapped and not np.isnan(estimator.missing):
            self.absent = float(np.float32(estimator.missing))
        stored = _forest(learner).get("cats", {}).get("enc") or [{}] * self.column_count
        self.categorical = {
            column: _categories(stored[column], document["version"])
            for column, kind in enumerate(learner["feature_types"])
            if kind == "c"
        }

    def cast(self, values: Array) -> Array:
        return as_float32(values)

    def predict(self, inputs: Any) -> Array:
        if self._is_wrapped:
            labels = np.asarray(self.estimator.predict(inputs))
            return labels if labels.ndim == 1 else labels.argmax(axis=1)
        types = self._booster.feature_types if isinstance(inputs, np.ndarray) else None
        matrix = xgboost.DMatrix(inputs, feature_types=types, enable_categorical=True)
        output: Array = self._booster.predict(matrix, validate_features=False)
        if self._is_binary:
            return (output > 0.5).astype(int)
        return output.argmax(axis=1) if output.ndim == 2 else output.astype(int)

    def trees(self) -> list[Tree]:
        learner = json.loads(self._booster.save_raw("json"))["learner"]
        forest = _forest(learner)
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
            {node: frozenset(nodes["categories"][at : at + size]) for node, at, size in segments},
        )


def load(path: Path) -> Any:
    """The classifier or the booster, whichever was saved: they differ after early stopping."""
    booster = xgboost.Booster(model_file=path)
    if "classifier" not in (booster.attr("scikit_learn") or ""):
        return booster
    classifier = xgboost.XGBClassifier(enable_categorical="c" in (booster.feature_types or ()))
    classifier.load_model(path)
    return classifier


def _forest(learner: dict[str, Any]) -> Any:
    booster = learner["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def _categories(stored: dict[str, Any], version: list[int]) -> list[Any] | None:
    if not stored.get("offsets"):
        return stored.get("values") or None
    text = bytes(byte & 0xFF for byte in stored["values"])
    if not text.isascii() and version < [3, 4]:
        raise untranslatable("a category name beyond ASCII, which XGBoost before 3.4 cuts short,")
    return [text[start:end].decode() for start, end in pairwise(stored["offsets"])]
