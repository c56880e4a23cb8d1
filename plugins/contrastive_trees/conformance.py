"""The check that the author of a model reader runs."""

import math
import pickle
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Row
from contrastive_trees.features.profile import feature_of
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.model import Model
from contrastive_trees.translation.agreement import first_disagreement
from contrastive_trees.translation.compiler import Compiler
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank, number_type


def check_reader(model: Any, data: Any, rows: int = 5000, seed: int = 0) -> None:
    """Raise AssertionError unless the trees that were read give what the model itself gives.

    The data's rows are tried with their values moved onto thresholds, one float past them, to
    other categories, and to missing.
    """
    schema = Schema(Model(model), data)
    if not schema.size:
        raise InputError("checking a reader needs some rows of data")
    try:
        pickle.loads(pickle.dumps(schema.model.family))
    except Exception as error:
        raise AssertionError(f"a search's process needs to unpickle the Family: {error}") from error
    columns = [c for c in range(len(schema.names)) if c not in schema.model.dropped]
    compiler = Compiler(schema)  # It finds the look-up tables, which decide the features.
    features = [feature_of(schema, column) for column in columns]
    widest = compiler.compile([f if f.blanks else f.with_blank(Blank.NAN) for f in features])
    # A blank widens the dtype, so it is added only where the model takes one.
    blank = {axis.feature.columns: axis.feature for axis in widest.axes if axis.feature.blanks}
    translation = compiler.compile([blank.get(each.columns, each) for each in features])
    tried = _rows(translation, rows, np.random.default_rng(seed))
    table = schema.layout.table(list(zip(*tried, strict=True)), translation.dtypes)
    try:
        theirs = schema.model.predict(table, is_thorough=True)
    except (ValueError, TypeError) as error:
        raise AssertionError(
            f"the model refuses a row that the Family allows (see takes_blanks): {error}"
        ) from error
    if found := first_disagreement(translation, list(map(translation.point_of, tried)), theirs):
        at, by_model, by_trees = found
        raise AssertionError(
            f"the model gives {by_model}, but the trees that were read give {by_trees}, "
            f"for {schema.labelled(tried[at])}"
        )


def _rows(translation: Translation, count: int, random: np.random.Generator) -> list[Row]:
    """Each delicate value has its turn, and each other column is moved half of the time."""
    options = [(axis, _delicate(axis)) for axis in translation.axes]
    turns = [(axis, value) for axis, values in options for value in values]
    rows = []
    for turn in np.resize(random.permutation(len(turns)), count).tolist():
        row = translation.schema.row(random.integers(translation.schema.size))
        for axis, values in options:
            if values and random.random() < 0.5:
                axis.feature.write(values[random.integers(len(values))], row)
        axis, value = turns[turn]
        axis.feature.write(value, row)
        rows.append(row)
    return rows


def _delicate(axis: Axis) -> list[Any]:
    own = number_type(axis.feature.dtype)
    kind = own.type if own.kind == "f" else np.float64
    edges = [np.nextafter(kind(cut), kind(way)) for cut in axis.cuts for way in (cut, math.inf)]
    return [
        *axis.unordered,
        *(float(each) for each in edges if np.isfinite(each) and not axis.feature.gap_at(each)),
    ]
