"""Collects the formulas of derived columns, such as `dti = debt / income` (see `derived.py`).

The *parts* are the columns in a formula, and a *filler* is its value where one is missing. A
*marker* is a number that stands for a missing value, such as -999.

Formulas that the user declares are checked against the data, and `formula_search.py` infers others.
The data also shows each formula's filler.

A `Schema` holds the user's data by the model's columns. Its `added` columns are not in the user's
rows: the pipeline's first step, its `column_adder`, computes them. Each of them needs a formula.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.derived import Derived, floats_of, is_near
from contrastive_trees.features.expressions import expression_of
from contrastive_trees.features.feature import Feature, column_named
from contrastive_trees.features.formula_search import (
    FormulaSearch,
    Numbers,
    divides_safely,
    with_rounding,
)
from contrastive_trees.features.schema import Schema
from contrastive_trees.values import Blank

Formulas = bool | Mapping[str, str | bool]
"""Whether to infer formulas, or a mapping from a column to its formula or to False for none."""
MAX_SEARCHED = 200
"""With more numeric columns than this, no formula is inferred unless the pipeline adds one."""
_LEAST_ROWS = 20
"""No formula is inferred from fewer rows."""
_PROBED_ROWS = 30
"""How many rows are put through a pipeline's step, to see what it does with missing parts."""
_LEAST_FILLED_ROWS = 3
"""How many rows must share a value before it counts as a formula's filler."""
_Markers = Mapping[int, Sequence[float]]
"""Each column's numbers that stand for a missing value, such as -999."""


class DerivedColumns(NamedTuple):
    """The formulas that answers follow, and notes for the user on those that they cannot."""

    formulas: list[Derived]
    notes: list[str]


def find_derived_columns(
    schema: Schema, features: Sequence[Feature], declared: Formulas
) -> DerivedColumns:
    """Returns the derived columns: the `declared` ones, and then those that the data shows.

    Raises InputError for a faulty declaration, or if a step adds a column with no known formula.
    """
    if not isinstance(declared, bool | Mapping):
        raise InputError(f"expected derived={{'dti': 'debt / income'}}, not {declared!r}")
    names = list(map(str, schema.names))
    markers = {
        feature.columns[0]: feature.markers for feature in features if feature.categories is None
    }
    if declared is True and len(markers) > MAX_SEARCHED and not schema.added:
        return DerivedColumns([], [])
    numbers = {column: _numbers(schema, column, markers) for column in markers}
    texts = {} if isinstance(declared, bool) else declared
    formulas = _declared_formulas(texts, names, numbers)
    denied = {names.index(str(name)) for name, text in texts.items() if text is False}
    searched = {column: values for column, values in numbers.items() if column not in denied}
    is_affordable = len(searched) <= MAX_SEARCHED or schema.added
    notes = []
    if declared is not False and schema.size >= _LEAST_ROWS and is_affordable:
        search = FormulaSearch(names, searched, formulas, schema.added)
        formulas = search.run()
        notes = list(map(_near_miss_note, search.near_misses()))
    if unexplained := schema.added - {formula.column for formula in formulas}:
        name = names[min(unexplained)]
        raise InputError(
            f"a step of the pipeline adds the column {name!r}, whose formula was not "
            f"found; declare it, as in derived={{{name!r}: '12 * debt / income'}}"
        )
    formulas = [_with_missing_parts(formula, schema, markers) for formula in formulas]
    return DerivedColumns(formulas, notes)


def _near_miss_note(formula: Derived) -> str:
    """Returns the warning that a column looks derived, but does not follow its parts."""
    return (
        f"{formula.name} looks like {formula.text}, but is clipped, has gaps, or has a divisor "
        "that is 0 or of both signs, so it is taken to change independently of its parts; "
        f"compute {formula.name} again before you act on a change to any of them"
    )


def _numbers(schema: Schema, column: int, markers: _Markers) -> Array:
    """Returns a column as floats, with NaN for all missing values, markers included."""
    if not schema.size:
        return np.zeros(0)
    numbers = floats_of(schema.column(column))
    return np.asarray(np.where(np.isin(numbers, markers[column]), np.nan, numbers))


def _declared_formulas(
    texts: Mapping[str, str | bool], names: list[str], numbers: Numbers
) -> list[Derived]:
    """Returns the user's formulas. Raises InputError if one is faulty, or builds on another."""
    formulas = []
    for name, text in texts.items():
        column = column_named(name, names)
        if text is not False:
            formulas.append(_declared_formula(column, text, names, numbers))
    for formula in formulas:
        nested = [other.name for other in formulas if other.column in formula.expression.columns]
        if nested:
            raise InputError(
                f"{nested[0]!r} is derived itself; write {formula.name!r} in its parts"
            )
    return formulas


def _declared_formula(column: int, text: Any, names: list[str], numbers: Numbers) -> Derived:
    """Returns one formula of the user's. Raises InputError unless it holds in the data."""
    name = names[column]
    try:
        expression = expression_of(text, names)
    except InputError as error:
        raise InputError(f"the formula of {name!r}: {error}") from None
    if not expression.columns:
        raise InputError(f"the formula of {name!r} has no column")
    for needed in (column, *expression.columns):
        if needed not in numbers:
            raise InputError(
                f"{name} = {text} needs {names[needed]!r} to be a number that the model takes"
            )
    if not divides_safely(expression, numbers):
        raise InputError(f"the divisor of {name} = {text} can be 0")
    if formula := with_rounding(Derived(name, column, text, expression, is_declared=True), numbers):
        return formula
    computed = expression.at(numbers)
    errors = np.nan_to_num(abs(computed - numbers[column]), nan=np.inf)
    worst = int(np.where(np.isnan(computed), -1, errors).argmax())
    raise InputError(
        f"the data contradicts {name} = {text}: row {worst} has {numbers[column][worst]:.8g}, "
        f"where that gives {computed[worst]:.8g}"
    )


def _with_missing_parts(derived: Derived, schema: Schema, markers: _Markers) -> Derived:
    """Returns the formula, along with what it gives where a part is blank or has a marker."""
    derived = derived._replace(is_added=derived.column in schema.added)
    if not schema.size:
        return derived
    parts = derived.expression.columns
    values = {column: floats_of(schema.column(column)) for column in derived.columns}
    if derived.is_added:
        for table in _tables_with_missing_parts(schema, parts, markers):
            for column in values:
                values[column] = np.append(values[column], floats_of(table[schema.names[column]]))
    results = values[derived.column]
    with np.errstate(all="ignore"):
        computed = derived.expression.at(values)
        is_computed = np.isfinite(computed) & is_near(results, computed, derived.decimals)
    has_blank = np.any([np.isnan(values[part]) for part in parts], axis=0)
    lacks_a_part = has_blank.copy()
    codes = set()
    for part in parts:
        for marker in markers[part]:
            has_marker = (values[part] == marker) & ~has_blank
            # A marker is a code for "missing", unless the data shows that it counts as a number.
            if not (has_marker.any() and is_computed[has_marker].all()):
                codes.add((part, marker))
                lacks_a_part |= has_marker
    return derived._replace(codes=frozenset(codes), filler=filler_of(results[lacks_a_part]))


def _tables_with_missing_parts(
    schema: Schema, parts: Sequence[int], markers: _Markers
) -> Iterator[Any]:
    """Yields what the pipeline's first step makes of some rows, with every part missing in turn."""
    assert schema.column_adder
    for part in parts:
        for value in (np.nan, *markers[part]):
            table = schema.data.iloc[:_PROBED_ROWS].copy()
            table[schema.names[part]] = value
            with suppress(Exception):  # The user's own function need not take such rows.
                yield schema.column_adder(table)


def filler_of(results: Array) -> Any:
    """Returns the filler, given a derived column's values in the rows with a missing part.

    It is `Blank.NAN` if all are NaN or there are none. It is None if they differ, are infinite or
    are too few.
    """
    if np.isnan(results).all():
        return Blank.NAN
    is_constant = (results == results[0]).all() and np.isfinite(results[0])
    return float(results[0]) if is_constant and len(results) >= _LEAST_FILLED_ROWS else None
