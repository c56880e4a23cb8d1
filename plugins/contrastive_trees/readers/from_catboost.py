"""CatBoost's classifier, regressor and files.

A split on categories looks up a hash of one or more columns. We copy neither the hash nor the
arithmetic: a model made of that split alone is run on every combination of the data's categories.
"""

import json
import math
import sys
from collections.abc import Collection, Iterator, Mapping
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np
import pandas as pd
from scipy.special import logit

from contrastive import InputError
from contrastive.textfiles import read_text
from contrastive_trees.arrays import Array
from contrastive_trees.readers.catboost_conditions import (
    Condition,
    Node,
    Variable,
    plain_tree,
    variables_of,
)
from contrastive_trees.readers.family import Family, Tree, as_float32, base_scores, not_fitted
from contrastive_trees.readers.integrity import check_catboost
from contrastive_trees.readers.links import Link, regression, softmax
from contrastive_trees.spelling import hashed_text
from contrastive_trees.values import native

MAX_COMBINED_LEAVES = 1_000_000
MAX_COMBINATIONS = 2_000_000
_EXP_ROUNDING = 2.0**-40
"""It has a quick exponential function of its own."""
_LARGEST = float(np.nextafter(np.finfo(np.float32).max, np.float32(0)))
"""The borders beyond this are there to set missing values apart."""

_CATEGORY, _NO_HASH = "cat_feature_value", str(2**64 - 1)

Json = dict[str, Any]


class CatBoost(Family):
    forgets_categories = numbers_columns = True

    def __init__(self, estimator: Any) -> None:
        if not estimator.is_fitted():
            raise not_fitted(estimator)
        if estimator.get_text_feature_indices() or estimator.get_embedding_feature_indices():
            raise InputError(
                "CatBoost's text and embedding features are not columns that trees cut; "
                "train the model without them"
            )
        self.estimator, self._document = estimator, _exported(estimator)
        info, names = self._document["features_info"], estimator.feature_names_
        self._floats: list[Json] = info.get("float_features", [])
        self._words: list[Json] = info.get("categorical_features", [])
        self._counters: list[Json] = info.get("ctrs", [])
        self.column_count = len(names)
        self.column_names = None if names == list(map(str, range(len(names)))) else names
        self.categorical = {each["flat_feature_index"]: [] for each in self._words}
        if self.categorical:
            self.integer_arrays_as = object  # It takes no float for a category.
        self._is_bare = type(estimator) is catboost.CatBoost
        self._scale, bias = self._document["scale_and_bias"]
        self.classes = np.asarray(estimator.classes_).tolist()
        self._about = about = self._document["model_info"]
        self._trained: Any = slice(None)
        """The classes that training met. `classes_count` may add more, which no row gets."""
        if (
            len(self.classes)
            > len(met := about.get("class_params", {}).get("class_to_label", ()))
            > 0
        ):
            self._trained = list(map(int, met))
            self.classes = [self.classes[each] for each in self._trained]
        self._unmet: set[int] = set()
        """The columns in which a training row took a way that no category of the data takes."""
        self.link = self._link(len(bias))
        self.base = base_scores(bias, len(self.classes))

    def _link(self, outputs: int) -> Link:
        stated = self._about.get("params", self._about).get("loss_function") or {}
        loss = stated.get("type", "") if isinstance(stated, dict) else stated
        if loss == "MultiClassOneVsAll":
            raise InputError(
                "the probabilities of MultiClassOneVsAll are not those of one choice among the "
                "classes; train with loss_function='MultiClass'"
            )
        if outputs > 1 and (loss.partition(":")[0] != "MultiClass" or outputs != len(self.classes)):
            raise InputError(
                f"the model predicts several numbers at once ({loss}); train one for each target"
            )
        if self.classes:
            cut = float(self._about.get("binclass_probability_threshold", 0.5))
            if outputs == 1 and cut != 0.5:
                self.turning_margin = float(np.clip(logit(cut), -_LARGEST, _LARGEST))
            return softmax(_EXP_ROUNDING)
        # Whether `predict` undoes the logarithm depends on the class, and on how it was made.
        row = [["" if c in self.categorical else 0.0 for c in range(self.column_count)]]
        is_raw = self.estimator.predict(row) == catboost.CatBoost.predict(self.estimator, row)
        return Link() if is_raw.all() else regression(_EXP_ROUNDING, np.exp)

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:
        for column in self.categorical:
            if columns is None or column not in columns:
                remedy = "give it data" if columns is None else "train it on the column as it is"
                raise InputError(
                    f"CatBoost does not keep the categories of {self._name(column)!r}; {remedy}"
                )
            values = columns[column]
            present = values.cat.categories if values.dtype == "category" else values.dropna()
            known = list(dict.fromkeys(map(native, present.tolist())))
            if odd := [each for each in known if not isinstance(each, str | int)]:
                raise InputError(
                    f"column {self._name(column)!r} holds {odd[0]!r}, but CatBoost takes only text "
                    "and integers for categories; give the data as the model was trained on it"
                )
            if not known:
                raise InputError(f"the data has no category of {self._name(column)!r}; give more")
            self.categorical[column] = known

    def cast(self, values: Array) -> Array:
        return as_float32(values).clip(-_LARGEST, _LARGEST)

    def converted(self, inputs: Any) -> Any:
        inputs = super().converted(inputs)
        for column in self.categorical:
            is_frame = isinstance(inputs, pd.DataFrame)
            values = inputs.iloc[:, column] if is_frame else inputs[:, column]
            if np.isnan(self.codes(column, np.asarray(values))).any():
                raise ValueError(f"{self._name(column)!r} has a blank or an unknown category")
        return inputs

    def predict(self, fitted: Any, rows: Any) -> Array:
        kind = {"prediction_type": "Class"} if self._is_bare and self.classes else {}
        return np.ravel(_called(fitted.predict, rows, **kind))

    def scores(self, fitted: Any, rows: Any) -> Array:
        if not self.classes:
            return super().scores(fitted, rows)
        if self._is_bare:
            return _called(fitted.predict, rows, prediction_type="Probability")[:, self._trained]
        return _called(fitted.predict_proba, rows)[:, self._trained]

    def known_among(self, column: int, texts: Collection[str]) -> list[str]:
        """Those that a split names, or that a counter of this column alone has counted."""
        index = self._word_of(column)
        elements = [
            {"cat_feature_index": index, "value": value}
            for value in self._words[index].get("values", ())
        ]
        counters, tables = [], {}
        if counter := self._lone_counter(column):
            table = self._document["ctr_data"][counter["identifier"]]
            counts = [x if isinstance(x, str) else 1 for x in table["hash_map"]]
            tables = {counter["identifier"]: table | {"hash_map": counts, "counter_denominator": 1}}
            # With no prior, only a category that was counted gets above 0.
            counters = [counter | {"prior_numerator": 0, "shift": 0, "scale": 1, "borders": [1e-9]}]
            elements = counter["elements"]
        if not elements or not texts:
            return []
        rows = self._grid([], [len(texts)])
        rows[:, column] = list(texts)
        is_told = self._probe(elements, counters, tables).calc_leaf_indexes(rows, thread_count=1)
        return list(compress(texts, is_told.any(axis=1)))

    def recognises_all(self, column: int) -> bool:
        return self._lone_counter(column) is not None

    def lacks_categories(self, column: int) -> bool:
        if counter := self._lone_counter(column):
            hashes = self._document["ctr_data"][counter["identifier"]]["hash_map"]
            count = sum(isinstance(each, str) and each != _NO_HASH for each in hashes)
            texts = set(map(hashed_text, self._known(column)))
            return len(self.known_among(column, texts)) < count
        index = self._word_of(column)
        elements = (element for each in self._counters for element in each["elements"])
        is_counted = any(x.get("cat_feature_index") == index and "value" not in x for x in elements)
        return is_counted or column in self._unmet  # Counted only with others, it cannot tell.

    def _word_of(self, column: int) -> int:
        return [each["flat_feature_index"] for each in self._words].index(column)

    def _lone_counter(self, column: int) -> Json | None:
        alone = {"cat_feature_index": self._word_of(column), "combination_element": _CATEGORY}
        return next((each for each in self._counters if each["elements"] == [alone]), None)

    def trees(self) -> list[Tree]:
        conditions = list(self._conditions())
        is_combined = any(len(each.variables) > 1 for each in conditions)
        trees, room = [], 2 * MAX_COMBINED_LEAVES if is_combined else math.inf
        for root, values, is_reached in self._roots(conditions):
            values = self._scale * values
            if values.shape[1] < len(self.classes):
                values = np.column_stack([np.zeros(len(values)), values])
            if (tree := plain_tree(root, values, is_reached, room)) is None:
                raise _too_combined(f"over {MAX_COMBINED_LEAVES:,} leaves")
            if self._words and not _has_leaves(tree, values[is_reached]):
                self._unmet |= {v.column for v in variables_of(root) if v.border is None}
            trees.append(tree)
            room -= len(tree.left)
        return trees

    def _roots(self, conditions: list[Condition]) -> Iterator[tuple[Node, Array, Array]]:
        """With each leaf's values, and whether a training row is known to lie in it.

        A counter had other values during training, so a leaf's weight says nothing behind one.
        """
        first_counter = len(conditions) - sum(len(each["borders"]) for each in self._counters)
        for tree in self._document.get("oblivious_trees", ()):
            splits = [split["split_index"] for split in tree["splits"] or ()]
            values = np.array(tree["leaf_values"], dtype=float).reshape(2 ** len(splits), -1)
            weights = np.array(tree.get("leaf_weights") or [0] * len(values))
            is_reached = (weights > 0) & all(each < first_counter for each in splits)
            yield (
                _symmetric([conditions[n] for n in splits], values, is_reached),
                values,
                is_reached,
            )

        def nested(node: Json, leaves: list[tuple[Array, bool]], is_plain: bool) -> Node:
            if "split" not in node:
                leaves.append((np.ravel(node["value"]), is_plain and node.get("weight", 0) > 0))
                return len(leaves) - 1
            index = node["split"]["split_index"]
            is_plain = is_plain and index < first_counter
            no, yes = (nested(node[side], leaves, is_plain) for side in ("left", "right"))
            return conditions[index], no, yes

        for tree in self._document.get("trees", ()):
            leaves: list[tuple[Array, bool]] = []
            root = nested(tree, leaves, True)
            values, is_reached = map(np.array, zip(*leaves, strict=True))
            yield root, values, is_reached

    def _conditions(self) -> Iterator[Condition]:
        """In the order of `split_index`: borders of numbers, single categories, then counters."""
        for feature in self._floats:
            for border in feature.get("borders") or ():
                yield Condition([_above(feature, border)], np.array([False, True]))
        for index, feature in enumerate(self._words):
            elements = [
                {"cat_feature_index": index, "value": value} for value in feature.get("values", ())
            ]
            yield from self._tabulated(elements, []) if elements else ()
        alike: dict[str, list[Json]] = {}
        for counter in self._counters:
            alike.setdefault(str(counter["elements"]), []).append(counter)
        tables = {key: self._tabulated(own[0]["elements"], own) for key, own in alike.items()}
        for counter in self._counters:
            yield from (next(tables[str(counter["elements"])]) for _ in counter["borders"])

    def _tabulated(self, elements: list[Json], counters: list[Json]) -> Iterator[Condition]:
        """A condition for each border of the counters or, with none, for each element."""
        variables = list(dict.fromkeys(map(self._variable, elements)))
        shape = [len(self._known(v.column)) if v.border is None else 2 for v in variables]
        if len(variables) > 1 and math.prod(shape) > MAX_COMBINATIONS:
            raise _too_combined(f"over {MAX_COMBINATIONS:,} combinations")
        answers = self._probe(
            elements, counters, self._document.get("ctr_data", {})
        ).calc_leaf_indexes(self._grid(variables, shape), thread_count=1)
        return (Condition(variables, each.reshape(shape) > 0) for each in answers.T)

    def _variable(self, element: Json) -> Variable:
        if "border" in element:
            return _above(self._floats[element["float_feature_index"]], element["border"])
        return Variable(self._words[element["cat_feature_index"]]["flat_feature_index"])

    def _grid(self, variables: list[Variable], shape: list[int]) -> Array:
        """A row for each combination. One that no number can give is never reached."""
        codes = np.indices(shape).reshape(len(shape), -1)
        rows = np.full((codes.shape[1], self.column_count), -math.inf, dtype=object)
        rows[:, list(self.categorical)] = ""
        for (column, border, _), own in zip(variables, codes, strict=False):
            if border is None:
                rows[:, column] = np.array(self._known(column), dtype=object)[own]
            else:
                with np.errstate(over="ignore"):
                    above = float(np.nextafter(np.float32(border), np.float32(np.inf)))
                rows[own > 0, column] = np.maximum(rows[own > 0, column], above)
        return rows

    def _probe(self, elements: list[Json], counters: list[Json], tables: Json) -> Any:
        """A model with a tree of one split for each condition."""

        def only(features: list[Json], kind: str, listing: str, key: str) -> list[Json]:
            own = [each for each in elements if key in each]
            return [
                feature | {listing: [each[key] for each in own if each[kind] == index]}
                for index, feature in enumerate(features)
            ]

        floats = only(self._floats, "float_feature_index", "borders", "border")
        words = only(self._words, "cat_feature_index", "values", "value")
        for feature in floats:
            feature["borders"].sort()
        for feature in (each for each in words if not each["values"]):
            del feature["values"]
        first = sum("border" in each or "value" in each for each in elements) if counters else 0
        count = sum(len(each["borders"]) for each in counters) or len(elements)
        document = {
            "features_info": {"float_features": floats, "categorical_features": words},
            "model_info": {},
            "scale_and_bias": [1, [0]],
            "oblivious_trees": [
                {"leaf_values": [0, 1], "leaf_weights": [1, 1], "splits": [{"split_index": index}]}
                for index in range(first, first + count)
            ],
        }
        if counters:
            document["features_info"]["ctrs"] = counters  # type: ignore[index]
            document["ctr_data"] = {c["identifier"]: tables[c["identifier"]] for c in counters}
        with TemporaryDirectory() as folder:
            (path := Path(folder, "probe.json")).write_text(json.dumps(document))
            return catboost.CatBoost().load_model(str(path), "json")

    def _known(self, column: int) -> list[Any]:
        return self.categorical[column] or []

    def _name(self, column: int) -> str:
        return self.column_names[column] if self.column_names else f"x{column}"


def read(fitted: Any) -> Family | None:
    return CatBoost(fitted) if isinstance(fitted, catboost.CatBoost) else None


def load(path: Path) -> Any:
    """As the classifier or the regressor, whose `predict` gives more than the raw sum."""
    content = path.read_bytes()
    if content.startswith(b"CBM1") or path.suffix.lower() == ".cbm":
        return _loaded(path, "cbm")
    check_catboost(json.loads(text := read_text(path, sys.maxsize)))
    with TemporaryDirectory() as folder:  # CatBoost takes JSON only from a file with no BOM.
        (plain := Path(folder, "model.json")).write_bytes(text.encode())
        return _loaded(plain, "json")


def _loaded(path: Path, kind: str) -> Any:
    bare = catboost.CatBoost().load_model(str(path), kind)
    model = catboost.CatBoostClassifier() if len(bare.classes_) else catboost.CatBoostRegressor()
    model.load_model(str(path), kind)
    check_catboost(_exported(model))
    return model


def _exported(estimator: Any) -> Json:
    with TemporaryDirectory() as folder:
        estimator.save_model(str(path := Path(folder, "model.json")), "json")
        return dict(json.loads(path.read_bytes()))


def _called(method: Any, rows: Any, **options: Any) -> Array:
    try:
        return np.asarray(method(rows, **options))
    except catboost.CatBoostError as error:
        raise ValueError(str(error)) from None


def _above(feature: Json, border: float) -> Variable:
    is_above = feature["has_nans"] and feature["nan_value_treatment"] == "AsTrue"
    return Variable(feature["flat_feature_index"], float(np.float32(border)), is_above)


def _symmetric(levels: list[Condition], values: Array, is_reached: Array) -> Node:
    """Level n sets bit n of the leaf's number. Simple levels go first, and narrow the others."""
    order = sorted(range(len(levels)), key=lambda level: len(levels[level].variables))
    numbers = [0]
    for level in order:
        numbers = [number | bit << level for number in numbers for bit in (0, 1)]
    # Empty leaves are all zero, and need no split between them.
    alike: dict[bytes, int] = {}
    nodes: list[Node] = [
        n if is_reached[n] else alike.setdefault(values[n].tobytes(), n) for n in numbers
    ]
    for level in reversed(order):
        pairs = zip(nodes[::2], nodes[1::2], strict=True)
        nodes = [no if no == yes else (levels[level], no, yes) for no, yes in pairs]
    return nodes[0]


def _has_leaves(tree: Tree, values: Array) -> bool:
    """Whether the data's categories lead to a leaf with each of these values."""
    return {each.tobytes() for each in values} <= {x.tobytes() for x in tree.values[tree.left < 0]}


def _too_combined(size: str) -> InputError:
    return InputError(
        f"the model's counters of combined categories make {size}, too many to explain; "
        "train it with max_ctr_complexity=1, which counts each column alone"
    )
