"""Reads CatBoost's classifier, regressor and files.

CatBoost rounds a number to float32, and tests whether it is above a border. A missing number is
below all borders or, with `nan_mode="Max"`, above them. A category cannot be missing. Sums are in
float64.

A split on categories tests one value, or a *counter* (CatBoost's CTR): a target statistic that is
looked up by a hash of one or more columns. We copy neither the hash nor the arithmetic. Instead a
probe, which is a model made of that split alone, is run on every combination of the data's
categories.

A `Family` is the adapter that presents one fitted model as sums of trees.
"""

import json
import math
import sys
from bisect import insort
from collections.abc import Collection, Iterator, Mapping
from itertools import compress, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np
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
from contrastive_trees.readers.family import (
    Family,
    Tree,
    base_scores,
    classes_of,
    column_of,
    not_fitted,
)
from contrastive_trees.readers.integrity import check_catboost
from contrastive_trees.readers.links import Link, regression, softmax
from contrastive_trees.spelling import hashed_text
from contrastive_trees.values import native

MAX_COMBINED_LEAVES = 1_000_000
"""The most leaves, in all trees, after splits on several columns are expanded into plain ones."""
MAX_COMBINATIONS = 2_000_000
"""The most combinations of several columns' values on which one probe is run."""
_EXP_ROUNDING = 2.0**-40
"""The rounding error allowed for CatBoost's own approximation of `exp`."""
_LARGEST = float(np.nextafter(np.finfo(np.float32).max, np.float32(0)))
"""The float32 just below the maximum. Borders beyond it only split off missing values."""

_EMPTY_SLOT = str(2**64 - 1)
"""What stands for the hash in an unused slot of a counter's table."""

Json = dict[str, Any]
"""An object in the JSON that CatBoost exports."""


class CatBoost(Family):
    """A CatBoost model, read from the JSON that it exports."""

    forgets_categories = True  # It stores only their hashes.
    numbers_columns = True  # It reads the column names 0, 1, ... as positions.
    float_type = np.float32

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
        self._categoricals: list[Json] = info.get("categorical_features", [])
        self._counters: list[Json] = info.get("ctrs", [])
        self.column_count = len(names)
        self.column_names = None if names == list(map(str, range(len(names)))) else names
        self.categorical = {feature["flat_feature_index"]: [] for feature in self._categoricals}
        if self.categorical:
            self.integer_arrays_as = object  # It takes no float for a category.
        self._is_bare = type(estimator) is catboost.CatBoost
        self._scale, bias = self._document["scale_and_bias"]
        self.classes = classes_of(estimator)
        self._model_info = self._document["model_info"]
        self._trained: Any = slice(None)
        """The classes that training met. `classes_count` may add more, which no row gets."""
        trained = self._model_info.get("class_params", {}).get("class_to_label", ())
        if 0 < len(trained) < len(self.classes):
            self._trained = list(map(int, trained))
            self.classes = [self.classes[index] for index in self._trained]
        self._incomplete_columns: set[int] = set()
        """The columns that may lack a category in the data: no known one reaches a trained leaf."""
        self.link = self._link(len(bias))
        self.base = base_scores(bias, len(self.classes))

    def _link(self, outputs: int) -> Link:
        """Returns the link function, from sums to scores, for the model's loss.

        If the model's threshold is not 0.5, it sets `turning_margin`: the log-odds at which the
        class changes.
        """
        stated = self._model_info.get("params", self._model_info).get("loss_function") or {}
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
            threshold = float(self._model_info.get("binclass_probability_threshold", 0.5))
            if outputs == 1 and threshold != 0.5:
                self.turning_margin = float(np.clip(logit(threshold), -_LARGEST, _LARGEST))
            return softmax(_EXP_ROUNDING)
        # Whether `predict` undoes the logarithm depends on the class, and on how it was made.
        row = [["" if column in self.categorical else 0.0 for column in range(self.column_count)]]
        is_raw = self.estimator.predict(row) == catboost.CatBoost.predict(self.estimator, row)
        return Link() if is_raw.all() else regression(_EXP_ROUNDING, np.exp)

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:
        """Takes the categories from the data, since the model stores only their hashes.

        `columns` has the data's values by column position, or is None if there is no data.
        """
        for column in self.categorical:
            name = self.column_name(column)
            if columns is None or column not in columns:
                remedy = "give it data" if columns is None else "train it on the column as it is"
                raise InputError(f"CatBoost does not keep the categories of {name!r}; {remedy}")
            values = columns[column]
            present = values.cat.categories if values.dtype == "category" else values.dropna()
            categories = list(dict.fromkeys(map(native, present.tolist())))
            if invalid := [value for value in categories if not isinstance(value, str | int)]:
                raise InputError(
                    f"column {name!r} holds {invalid[0]!r}, but CatBoost takes only text "
                    "and integers for categories; give the data as the model was trained on it"
                )
            if not categories:
                raise InputError(f"the data has no category of {name!r}; give more")
            self.categorical[column] = categories

    def cast(self, values: Array) -> Array:
        """Returns the values in float32, clipped so that no split takes one for a missing value."""
        return super().cast(values).clip(-_LARGEST, _LARGEST)

    def converted(self, inputs: Any) -> Any:
        """Returns `inputs` after the library's conversion of the table.

        Raises ValueError for a missing or an unknown category.
        """
        inputs = super().converted(inputs)
        for column in self.categorical:
            if np.isnan(self.codes(column, column_of(inputs, column))).any():
                raise ValueError(f"{self.column_name(column)!r} has a blank or an unknown category")
        return inputs

    def predict(self, fitted: Any, rows: Any) -> Array:
        """Returns labels or predictions.

        The base class `catboost.CatBoost` gives raw scores unless it is asked for classes.
        """
        kind = {"prediction_type": "Class"} if self._is_bare and self.classes else {}
        return np.ravel(_call(fitted.predict, rows, **kind))

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Returns the probabilities of the classes that training met, or the prediction."""
        if not self.classes:
            return super().scores(fitted, rows)
        if self._is_bare:
            return _call(fitted.predict, rows, prediction_type="Probability")[:, self._trained]
        return _call(fitted.predict_proba, rows)[:, self._trained]

    def known_among(self, column: int, texts: Collection[str]) -> list[str]:
        """Returns those of `texts` that the model knows as categories of the column.

        It knows the ones that a split names, or that a counter of this column alone has seen.
        """
        elements = self._one_hot_elements(self._categorical_index(column))
        counters, tables = [], {}
        if counter := self._lone_counter(column):
            table = self._document["ctr_data"][counter["identifier"]]
            counts = [entry if isinstance(entry, str) else 1 for entry in table["hash_map"]]
            tables = {counter["identifier"]: table | {"hash_map": counts, "counter_denominator": 1}}
            # With no prior, only a category that was counted gets above 0.
            counters = [counter | {"prior_numerator": 0, "shift": 0, "scale": 1, "borders": [1e-9]}]
            elements = counter["elements"]
        if not elements or not texts:
            return []
        rows = self._grid([], [len(texts)])
        rows[:, column] = list(texts)
        leaves = self._probe(elements, counters, tables).calc_leaf_indexes(rows, thread_count=1)
        return list(compress(texts, leaves.any(axis=1)))

    def recognises_all(self, column: int) -> bool:
        """Whether `known_among` recognises every category from training.

        That needs a counter on this column alone.
        """
        return self._lone_counter(column) is not None

    def lacks_categories(self, column: int) -> bool:
        """Whether the model may have been trained on a category that the data does not have."""
        if counter := self._lone_counter(column):
            hashes = self._document["ctr_data"][counter["identifier"]]["hash_map"]
            count = sum(isinstance(entry, str) and entry != _EMPTY_SLOT for entry in hashes)
            texts = set(map(hashed_text, self.categorical[column] or []))
            return len(self.known_among(column, texts)) < count
        index = self._categorical_index(column)
        elements = (element for counter in self._counters for element in counter["elements"])
        is_counted = any(
            element.get("cat_feature_index") == index and "value" not in element
            for element in elements
        )
        # A column that is counted only together with others may lack any category.
        return is_counted or column in self._incomplete_columns

    def _categorical_index(self, column: int) -> int:
        """Returns a column's position among the categorical features."""
        return [feature["flat_feature_index"] for feature in self._categoricals].index(column)

    def _lone_counter(self, column: int) -> Json | None:
        """Returns a counter that reads this column and no other, if there is one."""
        alone = {
            "cat_feature_index": self._categorical_index(column),
            "combination_element": "cat_feature_value",
        }
        return next((counter for counter in self._counters if counter["elements"] == [alone]), None)

    def _one_hot_elements(self, index: int) -> list[Json]:
        """Returns CatBoost's JSON for each test of a categorical feature against one value."""
        values = self._categoricals[index].get("values", ())
        return [{"cat_feature_index": index, "value": value} for value in values]

    def trees(self) -> list[Tree]:
        """Returns the trees with plain splits. Raises InputError if they would be too large."""
        conditions = list(self._conditions())
        is_combined = any(len(condition.variables) > 1 for condition in conditions)
        trees = []
        nodes_left = 2 * MAX_COMBINED_LEAVES if is_combined else math.inf
        for root, values, is_reached in self._roots(conditions):
            values = self._scale * values
            if values.shape[1] < len(self.classes):
                values = np.column_stack([np.zeros(len(values)), values])
            if (tree := plain_tree(root, values, is_reached, nodes_left)) is None:
                raise _too_combined(f"over {MAX_COMBINED_LEAVES:,} leaves")
            if self._categoricals and not _has_leaves(tree, values[is_reached]):
                self._incomplete_columns |= {
                    variable.column for variable in variables_of(root) if variable.border is None
                }
            trees.append(tree)
            nodes_left -= len(tree.left)
        return trees

    def _roots(self, conditions: list[Condition]) -> Iterator[tuple[Node, Array, Array]]:
        """Yields each tree's root, its leaves' values, and which leaves training reached.

        Counters have other values in training than in prediction. So below a split on a counter,
        a leaf's weight does not show that the leaf is reachable.
        """
        first_counter = len(conditions) - sum(len(counter["borders"]) for counter in self._counters)
        for tree in self._document.get("oblivious_trees", ()):
            splits = [split["split_index"] for split in tree["splits"] or ()]
            values = np.array(tree["leaf_values"], dtype=float).reshape(2 ** len(splits), -1)
            weights = np.array(tree.get("leaf_weights") or [0] * len(values))
            is_reached = (weights > 0) & all(index < first_counter for index in splits)
            yield (
                _symmetric_tree([conditions[index] for index in splits], values, is_reached),
                values,
                is_reached,
            )

        def read_node(node: Json, leaves: list[tuple[Array, bool]], has_no_counter: bool) -> Node:
            """Returns a node of an asymmetric tree, and appends its leaves to `leaves`."""
            if "split" not in node:
                leaves.append(
                    (np.ravel(node["value"]), has_no_counter and node.get("weight", 0) > 0)
                )
                return len(leaves) - 1
            index = node["split"]["split_index"]
            has_no_counter = has_no_counter and index < first_counter
            no, yes = (read_node(node[side], leaves, has_no_counter) for side in ("left", "right"))
            return conditions[index], no, yes

        for tree in self._document.get("trees", ()):
            leaves: list[tuple[Array, bool]] = []
            root = read_node(tree, leaves, has_no_counter=True)
            values, is_reached = map(np.array, zip(*leaves, strict=True))
            yield root, values, is_reached

    def _conditions(self) -> Iterator[Condition]:
        """Yields the conditions by `split_index`: borders, single categories, then counters."""
        for feature in self._floats:
            for border in feature.get("borders") or ():
                yield Condition([_border_variable(feature, border)], np.array([False, True]))
        for index in range(len(self._categoricals)):
            if elements := self._one_hot_elements(index):
                yield from self._tabulate(elements, [])
        # Counters over the same columns share one probe.
        groups: dict[str, list[Json]] = {}
        for counter in self._counters:
            groups.setdefault(str(counter["elements"]), []).append(counter)
        tables = {key: self._tabulate(group[0]["elements"], group) for key, group in groups.items()}
        for counter in self._counters:
            yield from islice(tables[str(counter["elements"])], len(counter["borders"]))

    def _tabulate(self, elements: list[Json], counters: list[Json]) -> Iterator[Condition]:
        """Returns a condition for each border of the counters or, with none, for each element.

        An element is CatBoost's JSON for one input of a counter, or for a test of one category.
        """
        variables = list(dict.fromkeys(map(self._variable, elements)))
        shape = [
            len(self.categorical[variable.column] or []) if variable.border is None else 2
            for variable in variables
        ]
        if len(variables) > 1 and math.prod(shape) > MAX_COMBINATIONS:
            raise _too_combined(f"over {MAX_COMBINATIONS:,} combinations")
        probe = self._probe(elements, counters, self._document.get("ctr_data", {}))
        answers = probe.calc_leaf_indexes(self._grid(variables, shape), thread_count=1)
        return (Condition(variables, leaves.reshape(shape) > 0) for leaves in answers.T)

    def _variable(self, element: Json) -> Variable:
        """Returns the variable that an element of a counter reads."""
        if "border" in element:
            return _border_variable(self._floats[element["float_feature_index"]], element["border"])
        return Variable(self._categoricals[element["cat_feature_index"]]["flat_feature_index"])

    def _grid(self, variables: list[Variable], shape: list[int]) -> Array:
        """Returns a row for each combination of the variables' values.

        If a combination contradicts itself on one column's borders, its row is never used.
        """
        codes = np.indices(shape).reshape(len(shape), -1)
        rows = np.full((codes.shape[1], self.column_count), -math.inf, dtype=object)
        rows[:, list(self.categorical)] = ""
        for (column, border, _), variable_codes in zip(variables, codes, strict=False):
            if border is None:
                categories = np.array(self.categorical[column] or [], dtype=object)
                rows[:, column] = categories[variable_codes]
            else:
                with np.errstate(over="ignore"):
                    above = float(np.nextafter(np.float32(border), np.float32(np.inf)))
                is_above = variable_codes > 0
                rows[is_above, column] = np.maximum(rows[is_above, column], above)
        return rows

    def _probe(self, elements: list[Json], counters: list[Json], tables: Json) -> Any:
        """Returns a CatBoost model with a one-split tree for each border of the counters.

        With no counters, it has one for each element. `tables` has the counters' statistics.
        """
        features = self._features_tested_by(elements)
        document = {
            "features_info": features,
            "model_info": {},
            "scale_and_bias": [1, [0]],
        }
        # CatBoost numbers the tests of borders and of single categories first, then the counters'.
        plain_count = sum("border" in element or "value" in element for element in elements)
        splits = range(plain_count)
        if counters:
            border_count = sum(len(counter["borders"]) for counter in counters)
            splits = range(plain_count, plain_count + border_count)
            features["ctrs"] = counters
            names = [counter["identifier"] for counter in counters]
            document["ctr_data"] = {name: tables[name] for name in names}
        document["oblivious_trees"] = [
            {"leaf_values": [0, 1], "leaf_weights": [1, 1], "splits": [{"split_index": index}]}
            for index in splits
        ]
        with TemporaryDirectory() as folder:
            return catboost.CatBoost().load_model(_write_json(folder, json.dumps(document)), "json")

    def _features_tested_by(self, elements: list[Json]) -> Json:
        """Returns `features_info` with only the borders and categories that the elements test."""
        floats: list[Json] = [feature | {"borders": []} for feature in self._floats]
        categoricals = [
            {key: value for key, value in feature.items() if key != "values"}
            for feature in self._categoricals
        ]
        for element in elements:
            if "border" in element:
                insort(floats[element["float_feature_index"]]["borders"], element["border"])
            elif "value" in element:
                feature = categoricals[element["cat_feature_index"]]
                feature.setdefault("values", []).append(element["value"])
        return {"float_features": floats, "categorical_features": categoricals}


def read(fitted: Any) -> Family | None:
    """Returns the adapter for a fitted CatBoost model, or None for any other object."""
    return CatBoost(fitted) if isinstance(fitted, catboost.CatBoost) else None


def load(path: Path) -> Any:
    """Returns the model in a .cbm or JSON file."""
    if path.read_bytes().startswith(b"CBM1") or path.suffix.lower() == ".cbm":
        return _load_as(str(path), "cbm")
    text = read_text(path, sys.maxsize)
    check_catboost(json.loads(text))
    with TemporaryDirectory() as folder:
        return _load_as(_write_json(folder, text), "json")


def _write_json(folder: str, text: str) -> str:
    """Writes a file and returns its path. CatBoost takes JSON only from a file with no BOM."""
    path = Path(folder, "model.json")
    path.write_bytes(text.encode())
    return str(path)


def _load_as(path: str, kind: str) -> Any:
    """Loads a file as a classifier or a regressor, whose `predict` gives more than the raw sum."""
    bare = catboost.CatBoost().load_model(path, kind)
    model = catboost.CatBoostClassifier() if len(bare.classes_) else catboost.CatBoostRegressor()
    model.load_model(path, kind)
    check_catboost(_exported(model))
    return model


def _exported(estimator: Any) -> Json:
    """Returns the model as CatBoost's JSON."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        estimator.save_model(str(path), "json")
        return dict(json.loads(path.read_bytes()))


def _call(method: Any, rows: Any, **options: Any) -> Array:
    """Calls a method that predicts, and turns CatBoost's own error into a ValueError."""
    try:
        return np.asarray(method(rows, **options))
    except catboost.CatBoostError as error:
        raise ValueError(str(error)) from None


def _border_variable(feature: Json, border: float) -> Variable:
    """Returns the variable for whether a numeric feature is above a border."""
    is_above = feature["has_nans"] and feature["nan_value_treatment"] == "AsTrue"
    return Variable(feature["flat_feature_index"], float(np.float32(border)), is_above)


def _symmetric_tree(levels: list[Condition], values: Array, is_reached: Array) -> Node:
    """Returns the root of an oblivious tree, in which level n sets bit n of the leaf's number.

    Levels with few variables go first, since they narrow the others.
    """
    order = sorted(range(len(levels)), key=lambda level: len(levels[level].variables))
    numbers = [0]
    for level in order:
        numbers = [number | bit << level for number in numbers for bit in (0, 1)]
    # Empty leaves are all zero, and need no split between them.
    alike: dict[bytes, int] = {}
    nodes: list[Node] = [
        leaf if is_reached[leaf] else alike.setdefault(values[leaf].tobytes(), leaf)
        for leaf in numbers
    ]
    for level in reversed(order):
        pairs = zip(nodes[::2], nodes[1::2], strict=True)
        nodes = [no if no == yes else (levels[level], no, yes) for no, yes in pairs]
    return nodes[0]


def _has_leaves(tree: Tree, values: Array) -> bool:
    """Whether the data's categories lead to a leaf with each of these values."""
    leaf_values = {row.tobytes() for row in tree.values[tree.left < 0]}
    return all(row.tobytes() in leaf_values for row in values)


def _too_combined(size: str) -> InputError:
    """Returns the error for a model whose counters are too large to turn into plain splits."""
    return InputError(
        f"the model's counters of combined categories make {size}, too many to explain; "
        "train it with max_ctr_complexity=1, which counts each column alone"
    )
