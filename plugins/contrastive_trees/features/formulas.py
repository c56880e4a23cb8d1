"""Finds the formulas of derived columns: those that the user declares, and those in the data."""

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive_trees.arrays import Array
from contrastive_trees.features.derived import FLOAT32_ERROR, Derived, floats_of, is_near
from contrastive_trees.features.expressions import Expression, expression_of
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.values import Blank

Formulas = bool | Mapping[str, str | bool]
"""By column, its formula, or False to deny that it has one. False alone infers none."""
MAX_SEARCHED = 200
"""Among more columns of numbers than this, formulas are not looked for."""
_SIGNS = {"/": operator.truediv, "*": operator.mul, "+": operator.add, "-": operator.sub}
_LEAST_ROWS, _LEAST_VALUES, _MOST_DECIMALS = 20, 6, 8
_COMPARED_ROWS = 12
"""So many rows sort out the formulas, before the few that are left are tried on all."""
_PROBED_ROWS = 30
_LEAST_FILLED_ROWS = 3
"""So many rows must share a value before it counts as the filler of a precomputed column."""


def derived_in(schema: Schema, features: Sequence[Feature], said: Formulas) -> list[Derived]:
    names = list(map(str, schema.names))
    plain = [each for each in features if each.categories is None and not each.members]
    if said is True and len(plain) > MAX_SEARCHED and not schema.added:
        return []
    numbers = {each.columns[0]: _numbers(schema, each) for each in plain}
    if not isinstance(said, bool | Mapping):
        raise InputError(f"expected derived={{'dti': 'debt / income'}}, not {said!r}")
    found, denied = list[Derived](), set[int]()
    for name, text in said.items() if isinstance(said, Mapping) else ():
        if str(name) not in names:
            raise unknown("column", name, names)
        if text is False:
            denied.add(names.index(str(name)))
        else:
            found.append(_declared(str(name), text, names, numbers))
    for each in found:
        if nested := [x.name for x in found if x.column in each.expression.columns]:
            raise InputError(f"{nested[0]!r} is derived itself; write {each.name!r} in its parts")
    if said is not False and schema.size >= _LEAST_ROWS:
        found += _inferred(
            names, {c: x for c, x in numbers.items() if c not in denied}, found, schema.added
        )
    for column in schema.added.difference(each.column for each in found):
        raise InputError(
            f"a step of the pipeline adds the column {names[column]!r}, whose formula was not "
            f"found; declare it, as in derived={{{names[column]!r}: '12 * debt / income'}}"
        )
    markers = {feature.columns[0]: feature.markers for feature in plain}
    return [_with_missing_parts(formula, schema, markers) for formula in found]


def _numbers(schema: Schema, feature: Feature) -> Array:
    if not schema.size:
        return np.zeros(0)
    numbers = floats_of(schema.column(feature.columns[0]))
    return np.asarray(np.where(np.isin(numbers, feature.markers), np.nan, numbers))


def _with_missing_parts(
    derived: Derived, schema: Schema, markers: Mapping[int, Sequence[float]]
) -> Derived:
    """The formula, with what it gives where a part is missing or has a marker."""
    is_added = derived.column in schema.added
    if not schema.size:
        return derived._replace(is_added=is_added)
    parts = derived.expression.columns
    values = {column: floats_of(schema.column(column)) for column in (derived.column, *parts)}
    if is_added:
        for table in _tables_with_missing_parts(schema, parts, markers):
            for column in values:
                values[column] = np.append(values[column], floats_of(table[schema.names[column]]))
    results = values[derived.column]
    with np.errstate(all="ignore"):
        computed = derived.expression.at(values)
        is_computed = np.isfinite(computed) & is_near(results, computed, derived.decimals)
    has_blank = np.any([np.isnan(values[part]) for part in parts], axis=0)
    lacks_a_part, codes = has_blank.copy(), set()
    for part in parts:
        for marker in markers[part]:
            has_marker = (values[part] == marker) & ~has_blank
            if not (has_marker.any() and is_computed[has_marker].all()):
                codes.add((part, marker))
                lacks_a_part |= has_marker
    filler = filler_of(results[lacks_a_part])
    return derived._replace(is_added=is_added, codes=frozenset(codes), filler=filler)


def _tables_with_missing_parts(
    schema: Schema, parts: Sequence[int], markers: Mapping[int, Sequence[float]]
) -> Iterator[Any]:
    """What the pipeline's first step makes of some rows, with each part missing in turn."""
    assert schema.adding
    for part in parts:
        for value in (np.nan, *markers[part]):
            table = schema.data.iloc[:_PROBED_ROWS].copy()
            table[schema.names[part]] = value
            with suppress(Exception):  # The user's own function need not take such rows.
                yield schema.adding(table)


def filler_of(results: Array) -> Any:
    """The one value that rows with a missing part have. None if they have several."""
    if np.isnan(results).all():
        return Blank.NAN
    is_constant = (results == results[0]).all() and np.isfinite(results[0])
    return float(results[0]) if is_constant and len(results) >= _LEAST_FILLED_ROWS else None


def _declared(name: str, text: Any, names: list[str], numbers: Mapping[int, Array]) -> Derived:
    try:
        expression, column = expression_of(text, names), names.index(name)
    except InputError as error:
        raise InputError(f"the formula of {name!r}: {error}") from None
    if not expression.columns:
        raise InputError(f"the formula of {name!r} has no column")
    for other in (other for other in (column, *expression.columns) if other not in numbers):
        raise InputError(
            f"{name} = {text} needs {names[other]!r} to be a number that the model takes"
        )
    if not _divides_safely(expression, numbers):
        raise InputError(f"the divisor of {name} = {text} can be 0")
    derived = Derived(name, column, text, expression, is_declared=True)
    if fitted := _fitted(derived, numbers):
        return fitted
    due = expression.at(numbers)
    gaps = np.nan_to_num(abs(due - numbers[column]), nan=np.inf)
    row = int(np.where(np.isnan(due), -1, gaps).argmax())
    raise InputError(
        f"the data contradicts {name} = {text}: row {row} has {numbers[column][row]:.8g}, "
        f"where that gives {due[row]:.8g}"
    )


def _divides_safely(expression: Expression, numbers: Mapping[int, Array]) -> bool:
    """Whether each divisor has the same sign in all rows."""
    values = (np.asarray(divisor.at(numbers)) for divisor in expression.divisors)
    return all(not (each >= 0).any() or not (each <= 0).any() for each in values)


def decimals_of(values: Array) -> int | None:
    fits = (
        d
        for d in range(_MOST_DECIMALS)
        if (abs(values.round(d) - values) <= FLOAT32_ERROR * abs(values)).all()
    )
    return next(fits, None)


def _fitted(derived: Derived, numbers: Mapping[int, Array]) -> Derived | None:
    """With the rounding under which it holds in every row, if there is one."""
    due = derived.expression.at(numbers)
    own, due = (each[~np.isnan(due)] for each in (numbers[derived.column], due))
    if is_near(own, due, None).all():
        return derived
    if (decimals := decimals_of(own)) is None:
        return None
    gaps = (own - due) * 10.0**decimals
    for rounding, low, high in ((np.round, -0.5, 0.5), (np.floor, -1, 0), (np.ceil, 0, 1)):
        slack = FLOAT32_ERROR * abs(own) * 10.0**decimals + 1e-9
        if ((low - slack <= gaps) & (gaps <= high + slack)).all():
            return derived._replace(decimals=decimals, rounding=rounding)
    return None


def _inferred(
    names: list[str], numbers: dict[int, Array], known: list[Derived], added: Collection[int]
) -> Iterator[Derived]:
    """The formulas of two columns that a third one follows in every row.

    Any of three such columns follows from the other two. The one that a step adds is taken for
    derived, then the least round one, and then the last. Where a quotient always comes out even,
    roundness tells nothing, and `_likeliest` decides.

    If the least round one cannot be derived, say because it has gaps of its own, none is:
    `debt = income * dti` would hold, but would move `debt` off its whole numbers.
    """
    if len(numbers) > MAX_SEARCHED and not added:
        return
    present = {column: values[~np.isnan(values)] for column, values in numbers.items()}
    varied = [column for column in numbers if len(np.unique(present[column])) > 1]
    decimals = {column: decimals_of(present[column]) for column in varied}
    taken = {
        column for derived in known for column in (derived.column, *derived.expression.columns)
    }
    results = {*added, *(derived.column for derived in known)}
    free = {column: numbers[column] for column in varied if column not in results}
    irregular: dict[frozenset[int], Derived] = {}
    """For three columns, the formula that holds wherever it is defined, but cannot be used."""

    def digits(column: int) -> int:
        count = decimals[column]
        return _MOST_DECIMALS if count is None else count

    def rank(column: int) -> tuple[bool, int, int]:
        return column in added, digits(column), column

    def is_factor(quotient: Derived) -> bool:
        dividend, divisor = quotient.expression.columns
        if quotient.decimals is not None or quotient.column in added or dividend in taken:
            return False
        if any(decimals[column] is None for column in (quotient.column, divisor, dividend)):
            return False
        return digits(quotient.column) + digits(divisor) <= digits(dividend)

    def formula(column: int, first: int, sign: str, second: int) -> Derived:
        parts = (Expression(column=first), Expression(column=second))
        text = f"{names[first]} {sign} {names[second]}"
        return Derived(names[column], column, text, Expression(_SIGNS[sign], parts))

    def accepted(column: int, first: int, sign: str, second: int) -> Derived | None:
        """The formula that these three columns get from this candidate, if any."""
        columns = frozenset((column, first, second))
        if columns in irregular and digits(column) < digits(irregular[columns].column):
            return None
        derived = _fitted_where_defined(formula(column, first, sign, second), numbers)
        if derived is None:
            return None
        if sign == "/" and is_factor(derived):
            product = formula(first, min(column, second), "*", max(column, second))
            quotients = [derived, formula(second, first, "/", column)]
            if fitted := _fitted(_likeliest(product, quotients, numbers), numbers):
                return fitted
        if _divides_safely(derived.expression, numbers) and (fitted := _fitted(derived, numbers)):
            return fitted
        irregular.setdefault(columns, derived)
        return None

    for column in sorted(varied, key=rank, reverse=True):
        is_telling = column in added or len(np.unique(numbers[column])) >= _LEAST_VALUES
        if column in taken or not is_telling:
            continue
        others = {other: values for other, values in free.items() if other != column}
        for first, sign, second in _candidates(numbers[column], decimals[column], others):
            if derived := accepted(column, first, sign, second):
                taken |= {derived.column, *derived.expression.columns}
                free.pop(derived.column, None)
                yield derived
                break
    for derived in irregular.values():
        is_unexplained = derived.column in added and derived.column not in taken
        if is_unexplained and not _divides_safely(derived.expression, numbers):
            raise InputError(
                f"a step of the pipeline adds {derived.name} = {derived.text}, but the divisor is "
                "0 or has both signs in the data; add the column before the pipeline"
            )


def _likeliest(
    product: Derived, quotients: Sequence[Derived], numbers: Mapping[int, Array]
) -> Derived:
    """Of the readings of `a = b * c`, the product, unless a quotient's parts are less correlated.

    A result depends on both of its parts, while they need not depend on each other.
    """

    def dependence(derived: Derived) -> float:
        first, second = (pd.Series(numbers[part]).rank() for part in derived.expression.columns)
        return float(abs(first.corr(second)))

    chance = 2 / np.sqrt(len(numbers[product.column]))  # Two standard errors of a correlation.
    usable = [quotient for quotient in quotients if _divides_safely(quotient.expression, numbers)]
    best = min(usable, key=dependence, default=product)
    return best if dependence(best) + chance < dependence(product) else product


def _fitted_where_defined(derived: Derived, numbers: Mapping[int, Array]) -> Derived | None:
    """Like `_fitted`, but passes over rows that lack the column, or have a filler for x / 0."""
    results = numbers[derived.column]
    with np.errstate(all="ignore"):
        computed = derived.expression.at(numbers)
    parts = derived.expression.columns
    is_complete = np.all(
        [~np.isnan(numbers[column]) for column in (derived.column, *parts)], axis=0
    )
    fillers = results[is_complete & ~np.isfinite(computed)]
    if len(np.unique(fillers[np.isfinite(fillers)])) > 1:
        return None
    is_defined = is_complete & np.isfinite(computed)
    defined = {column: numbers[column][is_defined] for column in (derived.column, *parts)}
    return _fitted(derived, defined)


def _candidates(
    own: Array, decimals: int | None, others: dict[int, Array]
) -> Iterator[tuple[int, str, int]]:
    """The formulas that fit some rows. A part that is nearly the column itself is no evidence."""
    columns = [c for c, x in others.items() if not is_near(own[:50], x[:50], decimals).all()]
    # One row for each value, so that a filler does not crowd out the others.
    values, rows = np.unique(own, return_index=True)
    rows = rows[np.isfinite(values)]
    rows = rows[np.argsort(-abs(own[rows]))[:: max(len(rows) // _COMPARED_ROWS, 1)]]
    table = np.array([others[column][rows] for column in columns])
    table = table.reshape(len(columns), len(rows)).T
    for sign, operation in _SIGNS.items():
        first, second = np.triu_indices(len(columns), 1)
        if sign in "/-":
            first, second = np.append(first, second), np.append(second, first)
        misses = np.zeros(len(first), int)
        for value, row in zip(own[rows], table, strict=True):
            with np.errstate(all="ignore"):
                fits = is_near(value, operation(row[first], row[second]), decimals)
            # A row with a missing part or a divisor of 0 refutes nothing, and is no evidence.
            lacks_a_part = np.isnan(row[first]) | np.isnan(row[second])
            if sign == "/":
                lacks_a_part |= row[second] == 0
            misses += lacks_a_part
            is_left = (fits | lacks_a_part) & (2 * misses <= len(rows))
            first, second, misses = first[is_left], second[is_left], misses[is_left]
        yield from ((columns[a], sign, columns[b]) for a, b in zip(first, second, strict=True))
