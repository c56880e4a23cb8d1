"""LightGBM's classifier and booster."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

from contrastive import InputError
from contrastive_trees.models.family import Array, Family, Tree, scores_for, untranslatable

_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as zero."""
_REGRESSION = ("regression", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie")


class LightGBM(Family):
    needs_category_dtype = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._is_wrapped = not isinstance(estimator, lightgbm.Booster)
        self._booster = estimator.booster_ if self._is_wrapped else estimator
        model = self._booster.dump_model()
        objective = model.get("objective", "custom").split()[0]
        if objective.startswith(_REGRESSION):
            raise InputError(f"the model is a regressor ({objective}); only classes are explained")
        if objective not in ("binary", "multiclass"):
            raise untranslatable(f"the objective {objective}")
        count = max(model["num_class"], 2)
        self.classes = estimator.classes_.tolist() if self._is_wrapped else list(range(count))
        self.base = np.zeros(count)  # The first tree holds the initial score.
        names = model["feature_names"]
        self.column_count, self.column_names = len(names), None if names[0] == "Column_0" else names
        splits = [n for t in model["tree_info"] for n in _nodes(t) if "split_feature" in n]
        if any(split["missing_type"] == "Zero" for split in splits):
            self.absent = 0.0
        self.categorical = self._categorical(model)

    def _categorical(self, model: dict[str, Any]) -> dict[int, list[Any] | None]:
        infos = model["feature_infos"]
        declared = self._booster.params.get("categorical_column") or self._booster.params.get(
            "categorical_feature"
        )
        used = [
            c for c, name in enumerate(model["feature_names"]) if infos.get(name, {}).get("values")
        ]
        columns = sorted({*used, *(c for c in declared or () if isinstance(c, int))})
        stored = model["pandas_categorical"] or []
        if not stored:
            return dict.fromkeys(columns)
        # The model lists the categories of pandas' categorical columns, but not which those are.
        if len(stored) != len(columns):
            raise untranslatable(
                "a mix of LightGBM's categorical features with ordered or numeric pandas columns"
            )
        return dict(zip(columns, stored, strict=True))

    def cast(self, values: Array) -> Array:
        values = values.astype(float)
        return np.where(np.abs(values) <= _ZERO, 0.0, values)

    def codes(self, column: int, values: Array) -> Array:
        codes = np.trunc(super().codes(column, values))
        return np.where(codes < 0, np.nan, codes)

    def predict(self, inputs: Any) -> Array:
        if self._is_wrapped:
            return super().predict(inputs)
        output = np.asarray(self._booster.predict(inputs))
        return output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(int)

    def trees(self) -> list[Tree]:
        model = self._booster.dump_model()  # As `predict` does, it stops at the best iteration.
        stage = model["num_tree_per_iteration"]
        return [
            self._tree(_nodes(tree), index % stage if stage > 1 else 1)
            for index, tree in enumerate(model["tree_info"])
        ]

    def _tree(self, nodes: list[dict[str, Any]], class_index: int) -> Tree:
        if any("leaf_coeff" in node for node in nodes):
            raise untranslatable("linear_tree=True")
        place = {id(node): index for index, node in enumerate(nodes)}
        listed = {
            index: frozenset(map(int, node["threshold"].split("||")))
            for index, node in enumerate(nodes)
            if node.get("decision_type") == "=="
        }
        thresholds = [0.0 if i in listed else n.get("threshold", 0.0) for i, n in enumerate(nodes)]
        missing_left = [
            index not in listed
            # With no missing type, NaN is read as zero.
            and (
                threshold >= 0
                if node.get("missing_type", "None") == "None"
                else node["default_left"]
            )
            for index, (node, threshold) in enumerate(zip(nodes, thresholds, strict=True))
        ]
        values = np.array([node.get("leaf_value", 0.0) for node in nodes], dtype=float)
        return Tree(
            np.array([place.get(id(node.get("left_child")), -1) for node in nodes]),
            np.array([place.get(id(node.get("right_child")), -1) for node in nodes]),
            np.array([node.get("split_feature", 0) for node in nodes]),
            np.array(thresholds, dtype=float),
            np.array(missing_left, dtype=bool),
            scores_for(class_index, len(self.classes), values),
            listed,
        )


def load(path: Path) -> Any:
    return lightgbm.Booster(model_file=path)


def _nodes(tree: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = [tree["tree_structure"]]
    for node in nodes:
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    return nodes
