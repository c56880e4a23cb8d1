"""Finds damaged trees in model files, before the library's own C code follows their indices.

Each `check_*` function raises DamageError for a damaged model, or ValueError for a file that is no
model at all.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble._forest import BaseForest
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import Tree

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import are_below, check_nodes, require

_BITSET_WORDS = 8
"""scikit-learn stores a set of categories in so many words of 32 bits."""
_UBJSON_TYPES = {b"l": ">i4", b"L": ">i8", b"I": ">i2", b"i": "i1", b"U": "u1"}
"""NumPy's type for each letter that marks an integer in UBJSON, which is binary JSON."""
_UBJSON_INTEGER = rb"[iU].|I..|l.{4}|L.{8}"
"""One of those letters, and the bytes of its integer."""
_UBJSON_TYPED_ARRAY = rb"\[\$(?P<type>[lLIiU])#L(?P<length>.{8})"
"""The head of an array that states one type for all its integers, which follow."""
_UBJSON_MIXED_ARRAY = rb"\[#L.{8}(?P<members>(?:%b)*)" % _UBJSON_INTEGER
"""An array in which each integer has a letter of its own."""
_UBJSON_DIGITS = rb"SL.{8}(?P<digits>[0-9]+)"
"""A string that spells a whole number."""
_XGBOOST_ARRAYS = (
    "left_children",
    "right_children",
    "parents",
    "split_indices",
    "categories_nodes",
    "categories_segments",
    "categories_sizes",
    "categories",
)
_LIGHTGBM_CATEGORICAL = 1
"""The bit of `decision_type` that marks a split on categories."""


def check_objects(root: object) -> None:
    """Checks each of scikit-learn's trees that can be reached from `root`."""
    for part in _reachable(root):
        if isinstance(part, Tree):
            _check_tree(part)
        elif isinstance(part, BaseDecisionTree) and hasattr(part, "tree_"):
            require(part.tree_.n_features == part.n_features_in_, "a tree has other columns")
        elif isinstance(part, BaseForest | BaseGradientBoosting) and hasattr(part, "estimators_"):
            members = np.array(part.estimators_, dtype=object)
            widths = {member.tree_.n_features for member in members.flat}
            require(widths == {part.n_features_in_}, "a tree has other columns")
            if isinstance(part, BaseGradientBoosting):
                class_count = len(getattr(part, "classes_", ()))
                trees_per_round = class_count if class_count > 2 else 1
                require(
                    members.shape[1:] == (trees_per_round,), "the trees do not match the classes"
                )
        elif isinstance(part, BaseHistGradientBoosting) and hasattr(part, "_predictors"):
            _check_predictors(part)


def is_ubjson(content: bytes | bytearray) -> bool:
    """Whether an XGBoost file is in binary JSON."""
    return content.startswith(b"{L")


def xgboost_forest(learner: dict[str, Any]) -> Any:
    """Returns the part of XGBoost's JSON that holds the trees, which DART nests one deeper."""
    booster = learner["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def check_xgboost(content: bytes | bytearray) -> None:
    """Checks an XGBoost model in JSON or UBJSON."""
    parse = _parse_xgboost_ubjson if is_ubjson(content) else _parse_xgboost_json
    trees, groups, parameters = parse(bytes(content))
    require(are_below(groups, max(parameters["num_class"], parameters["num_target"], 1)))
    for tree in trees:
        left, right, parents, columns, nodes, starts, sizes, codes = (
            np.array(tree.get(key, ()), dtype=np.int64) for key in _XGBOOST_ARRAYS
        )
        require(are_below(parents[1:], len(left)) and len(left) == len(right) == len(columns))
        check_nodes(left != -1, left, right, columns, parameters["num_feature"], in_order=False)
        require(are_below(nodes, len(left)) and len(nodes) == len(starts) == len(sizes))
        require(are_below(np.r_[starts, sizes, starts + sizes], len(codes) + 1))
        require(are_below(codes, 2**24))


def check_lightgbm(text: str) -> None:
    """Checks a model in LightGBM's text format."""
    header, trees, sizes, rest = lightgbm_parts(text)
    if "max_feature_idx" not in header:
        raise ValueError("it is not what LightGBM's save_model writes")
    # Half a list of parameters crashes LightGBM, and the names of categories come only after it.
    after_trees = rest.removeprefix("end of trees").strip()
    has_parameters = "\nparameters:" in rest or (after_trees and "pandas_categorical:" not in rest)
    is_old_format = rest.startswith("feature importances:") and "tree_sizes" not in header
    is_whole = rest and (not has_parameters or "\nend of parameters" in rest)
    require(is_old_format or is_whole, "it is cut short")
    for tree in trees:
        _check_lightgbm_tree(tree, int(header["max_feature_idx"]) + 1)
    if "tree_sizes" in header:
        stated = list(map(int, header["tree_sizes"].split()))
        require(stated == sizes, "its trees or line ends have been changed")
    trees_per_round = int(header.get("num_tree_per_iteration", header["num_class"]))
    matches = trees_per_round == int(header["num_class"]) > 0 and not len(trees) % trees_per_round
    require(matches, "the trees do not match the classes")


class LightGBMText(NamedTuple):
    """A LightGBM model's text, split into the `key=value` fields of its parts."""

    header: dict[str, str]
    trees: list[dict[str, str]]
    tree_sizes: list[int]
    """The length of each tree's text."""
    rest: str
    """What follows the trees."""


def lightgbm_parts(text: str) -> LightGBMText:
    """Splits a model in LightGBM's text format."""
    end = re.search(r"(?m)^(end of trees|feature importances:)", text)
    head, *blocks = re.split(r"(?m)^(?=Tree=)", text[: end.start() if end else None])
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in (head, *blocks)
    )
    return LightGBMText(header, trees, list(map(len, blocks)), text[end.start() :] if end else "")


def check_catboost(document: Mapping[str, Any]) -> None:
    """Checks a model in CatBoost's JSON, already parsed."""
    info, outputs = document["features_info"], len(document["scale_and_bias"][1])
    floats, categoricals, counters = (
        info.get(key, []) for key in ("float_features", "categorical_features", "ctrs")
    )
    for features in (floats, categoricals):
        require([feature["feature_index"] for feature in features] == list(range(len(features))))
    columns = [feature["flat_feature_index"] for feature in (*floats, *categoricals)]
    require(len(set(columns)) == len(columns) and min(columns, default=0) >= 0)
    for element in (element for counter in counters for element in counter["elements"]):
        is_float = "float_feature_index" in element
        index = element["float_feature_index" if is_float else "cat_feature_index"]
        require(0 <= index < len(floats if is_float else categoricals))
    split_count = sum(
        len(feature.get("borders") or feature.get("values") or ())
        for feature in floats + categoricals + counters
    )
    splits: list[dict[str, Any]] = []
    for tree in document.get("oblivious_trees", ()):
        levels = tree["splits"] or []
        splits += levels
        require(len(tree["leaf_values"]) == outputs << len(levels), "a tree is incomplete")
    nodes = list(document.get("trees", ()))
    for node in nodes:
        if "split" in node:
            splits.append(node["split"])
            nodes += node["left"], node["right"]
        else:
            require(np.size(node["value"]) == outputs, "a tree is incomplete")
    require(all(0 <= split["split_index"] < split_count for split in splits))


def _reachable(root: object) -> Iterator[Any]:
    """Yields each object that `root` holds, directly or not, once."""
    seen: dict[int, object] = {}  # Holding them keeps their ids from being used again.
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type) or type(item) in (str, int, float):
            continue
        seen[id(item)] = item
        yield item
        if isinstance(item, Mapping):
            pending += [*item, *item.values()]
        elif isinstance(item, list | tuple | set | frozenset):
            pending += item
        elif isinstance(item, np.ndarray) and item.dtype.hasobject:
            pending.append(np.asarray(item).tolist())
        elif isinstance(item, partial):
            pending += [item.func, item.args, item.keywords]
        pending += getattr(item, "__dict__", {}).values()


def _check_tree(tree: Any) -> None:
    """Checks one of scikit-learn's `Tree` objects."""
    require(0 < tree.node_count <= tree.capacity)
    inner = tree.children_left != -1
    check_nodes(inner, tree.children_left, tree.children_right, tree.feature, tree.n_features)
    require((tree.children_right[~inner] == -1).all())


def _check_predictors(booster: Any) -> None:
    """Checks the trees of scikit-learn's histogram gradient boosting."""
    mapper = booster._bin_mapper
    is_categorical = mapper.is_categorical_.astype(bool)
    require(len(is_categorical) == booster.n_features_in_, "a tree has other columns")
    for column in np.flatnonzero(is_categorical):
        require(are_below(mapper.bin_thresholds_[column], 32 * _BITSET_WORDS))
    for stage in booster._predictors:
        require(len(stage) == booster.n_trees_per_iteration_, "the trees do not match the classes")
        for predictor in stage:
            nodes = predictor.nodes
            inner = nodes["is_leaf"] == 0
            check_nodes(
                inner, nodes["left"], nodes["right"], nodes["feature_idx"], len(is_categorical)
            )
            category_splits = nodes[inner & (nodes["is_categorical"] != 0)]
            require(is_categorical[category_splits["feature_idx"]].all())
            for bitsets in (predictor.raw_left_cat_bitsets, predictor.binned_left_cat_bitsets):
                require(are_below(category_splits["bitset_idx"], len(bitsets)))
                require(not len(category_splits) or bitsets.shape[1:] == (_BITSET_WORDS,))


_XGBoostModel = tuple[list[dict[str, Any]], Array, dict[str, int]]
"""The trees, the output that each adds to, and the numbers of columns and outputs."""
_XGBOOST_COUNTS = ("num_feature", "num_class", "num_target")


def _parse_xgboost_json(content: bytes) -> _XGBoostModel:
    """Returns the parts to check. Raises ValueError if the JSON is no model."""
    document = json.loads(content, strict=False)
    try:
        learner = document.get("Model", document)["learner"]
        forest, counts = xgboost_forest(learner), learner["learner_model_param"]
    except (AttributeError, KeyError):  # A dump or a configuration, most often.
        raise ValueError("it is not what XGBoost's or CatBoost's save_model writes") from None
    return (
        forest.get("trees", []),
        np.array(forest.get("tree_info", ())),
        {key: int(counts.get(key, 0)) for key in _XGBOOST_COUNTS},
    )


def _parse_xgboost_ubjson(content: bytes) -> _XGBoostModel:
    """Returns the parts to check. Each is found by searching for its key, without a parser."""
    arrays_by_key = {key: _typed_arrays(content, key) for key in _XGBOOST_ARRAYS}
    tree_count = len(arrays_by_key["left_children"])
    require(
        all(len(arrays) == tree_count for arrays in arrays_by_key.values()), "a tree is incomplete"
    )
    trees = [
        {key: arrays[index] for key, arrays in arrays_by_key.items()} for index in range(tree_count)
    ]
    # `tree_info`, the output of each tree, may be in either form of array.
    outputs = [output for array in _typed_arrays(content, "tree_info") for output in array.tolist()]
    if mixed := next(_values_of(content, "tree_info", _UBJSON_MIXED_ARRAY), None):
        members = re.findall(_UBJSON_INTEGER, mixed["members"], re.DOTALL)[:tree_count]
        outputs += [int.from_bytes(member[1:], signed=member[:1] != b"U") for member in members]
    counts = {}
    for key in _XGBOOST_COUNTS:  # Each tree repeats some of them, and the least must hold.
        matches = _values_of(content, key, _UBJSON_DIGITS)
        counts[key] = min((int(match["digits"]) for match in matches), default=0)
    return trees, np.array(outputs), counts


def _values_of(content: bytes, key: str, pattern: bytes) -> Iterator[re.Match[bytes]]:
    """Returns each match of the pattern that follows the key in a UBJSON file.

    XGBoost writes a key as `L`, its length in eight bytes, and its letters.
    """
    written_key = b"L" + len(key).to_bytes(8) + key.encode()
    return re.finditer(re.escape(written_key) + pattern, content, re.DOTALL)


def _typed_arrays(content: bytes, key: str) -> list[Array]:
    """Returns each array of one type of integer that stands under the key in a UBJSON file."""
    return [
        np.frombuffer(
            content, _UBJSON_TYPES[head["type"]], int.from_bytes(head["length"]), head.end()
        )
        for head in _values_of(content, key, _UBJSON_TYPED_ARRAY)
    ]


def _check_lightgbm_tree(fields: dict[str, str], column_count: int) -> None:
    """Checks one tree of a LightGBM model, given its fields."""

    def numbers(key: str, count: int) -> Array:
        """Returns the numbers of a field, which must be `count` in all."""
        values = np.array(fields.get(key, "").split(), dtype=float)
        require(len(values) == count, "a tree is incomplete")
        return values

    leaves = int(fields["num_leaves"])
    numbers("leaf_value", leaves)
    if (splits := leaves - 1) == 0:
        return
    left, right, columns, thresholds, kinds = (
        numbers(key, splits)
        for key in ("left_child", "right_child", "split_feature", "threshold", "decision_type")
    )
    # A leaf is written as the complement of its number. Here the leaves follow the splits.
    require(are_below(np.r_[left, right] + leaves, leaves + splits))
    left, right = (
        np.r_[np.where(side < 0, splits - 1 - side, side), np.zeros(leaves)]
        for side in (left, right)
    )
    inner = np.arange(splits + leaves) < splits
    check_nodes(inner, left, right, np.pad(columns, (0, leaves)), column_count)
    category_set_count = int(fields["num_cat"])
    require(
        are_below(thresholds[kinds.astype(int) & _LIGHTGBM_CATEGORICAL != 0], category_set_count)
    )
    if category_set_count:
        bounds = numbers("cat_boundaries", category_set_count + 1)
        require(bounds[0] == 0 and (np.diff(bounds) >= 0).all())
        numbers("cat_threshold", int(bounds[-1]))
