"""Checks a model reader: its trees must predict what the model does, even on boundary values.

A *blank* is a missing value, such as NaN or None.
"""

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
    columns = [column for column in range(len(schema.names)) if column not in schema.model.dropped]
    compiler = Compiler(schema)  # It finds the look-up tables, which decide the features.
    features = [feature_of(schema, column) for column in columns]
    widest = compiler.compile(
        [feature if feature.blanks else feature.with_blank(Blank.NAN) for feature in features]
    )
    # A blank widens the dtype, so it is added only where the model takes one.
    with_blanks = {
        axis.feature.columns: axis.feature for axis in widest.axes if axis.feature.blanks
    }
    translation = compiler.compile(
        [with_blanks.get(feature.columns, feature) for feature in features]
    )
    test_rows = _test_rows(translation, rows, np.random.default_rng(seed))
    table = schema.layout.table(list(zip(*test_rows, strict=True)), translation.dtypes)
    try:
        predictions = schema.model.predict(table, is_thorough=True)
    except (ValueError, TypeError) as error:
        raise AssertionError(
            f"the model refuses a row that the Family allows (see takes_blanks): {error}"
        ) from error
    if disagreement := first_disagreement(
        translation, list(map(translation.point_of, test_rows)), predictions
    ):
        index, by_model, by_trees = disagreement
        raise AssertionError(
            f"the model gives {by_model}, but the trees that were read give {by_trees}, "
            f"for {schema.labelled(test_rows[index])}"
        )


def _test_rows(translation: Translation, count: int, random: np.random.Generator) -> list[Row]:
    """Returns `count` rows of the data, each with some values moved to boundary values.

    Each boundary value is used in turn, and each other column is moved half of the time.
    """
    options = [(axis, _boundary_values(axis)) for axis in translation.axes]
    boundaries = [(axis, value) for axis, values in options for value in values]
    rows = []
    for index in np.resize(random.permutation(len(boundaries)), count).tolist():
        row = translation.schema.row(random.integers(translation.schema.size))
        for axis, values in options:
            if values and random.random() < 0.5:
                axis.feature.write(values[random.integers(len(values))], row)
        axis, value = boundaries[index]
        axis.feature.write(value, row)
        rows.append(row)
    return rows


def _boundary_values(axis: Axis) -> list[Any]:
    """Returns a feature's categories and blanks, its thresholds, and the float after each."""
    dtype = number_type(axis.feature.dtype)
    float_type = dtype.type if dtype.kind == "f" else np.float64
    edges = [
        np.nextafter(float_type(cut), float_type(toward))
        for cut in axis.cuts
        for toward in (cut, np.inf)
    ]
    return [
        *axis.unordered,
        *(float(edge) for edge in edges if np.isfinite(edge) and not axis.feature.gap_at(edge)),
    ]
