"""Columns that are worked out from others, such as a ratio: declared, or found in the data."""

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from shlex import quote
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive import InputError, unknown
from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.features.expressions import Expression, expression_of
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.schema import Schema
from contrastive_trees.values import Blank, is_number

Formulas = bool | Mapping[str, str | bool]
"""By column, its formula, or False to deny that it has one. False alone infers none."""
MAX_SEARCHED = 200
"""Among more columns of numbers than this, formulas are not looked for."""
_SIGNS = {"/": operator.truediv, "*": operator.mul, "+": operator.add, "-": operator.sub}
_LEAST_ROWS, _LEAST_VALUES, _MOST_DECIMALS = 20, 6, 8
_NOISE = 2e-7
"""What storing a value in float32 can change it by."""


class Derived(NamedTuple):
    name: str
    column: int
    text: str
    expression: Expression
    decimals: int | None = None
    """To how many it is rounded, if it is."""
    rounding: Any = np.round
    is_declared: bool = False

    def rounded(self, value: Any) -> Any:
        if self.decimals is None:
            return value
        return self.rounding(value * 10.0**self.decimals) / 10.0**self.decimals

    def of(self, row: Sequence[Any]) -> Any:
        """Its value, by the row's parts."""
        if not all(is_number(row[column]) for column in self.expression.columns):
            return Blank.NAN
        try:
            value = self.rounded(self.expression.at(row))
        except ZeroDivisionError:
            raise InputError(
                f"{self.name} = {self.text}, and in this row the divisor is 0"
            ) from None
        return value if isinstance(value, int) else float(value)

    def over(self, spans: Mapping[int, Ends]) -> Ends:
        low, high = map(self.rounded, self.expression.over(spans))
        return low, high

    @property
    def assumption(self) -> str:
        return f"{self.name} = {self.text}, so it follows its parts"

    def check(self, row: Row) -> None:
        own, due = row[self.column], self.of(row)
        if is_number(due) and not (is_number(own) and _is_near(own, due, self.decimals)):
            denial = f"derived={{{self.name!r}: False}} or --not-derived {quote(self.name)}"
            raise InputError(
                f"{self.name} = {self.text} gives {due:.8g} for this row, and not {own}; correct it"
                + f", or deny the formula with {denial}" * (not self.is_declared)
            )


def followed(derived: Sequence[Derived], row: Row, original: Row) -> Row:
    """The row, after each derived column has followed the parts that changed."""
    row = list(row)
    for each in derived:
        has_moved = any(row[column] != original[column] for column in each.expression.columns)
        row[each.column] = each.of(row) if has_moved else original[each.column]
    return row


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
    return found


def _numbers(schema: Schema, feature: Feature) -> Array:
    if not schema.size:
        return np.zeros(0)
    values = schema.column(feature.columns[0])
    if values.dtype != np.float64:
        values = pd.to_numeric(values, errors="coerce")
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.asarray(np.where(np.isin(numbers, feature.markers), np.nan, numbers))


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


def _is_near(own: Any, due: Any, decimals: int | None) -> Any:
    """A value that lies half-way may have been rounded either way."""
    step = 0 if decimals is None else 1.001 * 10.0**-decimals
    return abs(own - due) <= step + _NOISE * abs(due) + 1e-12


def _decimals(values: Array) -> int | None:
    fits = (
        d
        for d in range(_MOST_DECIMALS)
        if (abs(values.round(d) - values) <= _NOISE * abs(values)).all()
    )
    return next(fits, None)


def _fitted(derived: Derived, numbers: Mapping[int, Array]) -> Derived | None:
    """With the rounding under which it holds in every row, if there is one."""
    due = derived.expression.at(numbers)
    own, due = (each[~np.isnan(due)] for each in (numbers[derived.column], due))
    if _is_near(own, due, None).all():
        return derived
    if (decimals := _decimals(own)) is None:
        return None
    gaps = (own - due) * 10.0**decimals
    for rounding, low, high in ((np.round, -0.5, 0.5), (np.floor, -1, 0), (np.ceil, 0, 1)):
        slack = _NOISE * abs(own) * 10.0**decimals + 1e-9
        if ((low - slack <= gaps) & (gaps <= high + slack)).all():
            return derived._replace(decimals=decimals, rounding=rounding)
    return None


def _inferred(
    names: list[str], numbers: dict[int, Array], known: list[Derived], added: Collection[int]
) -> Iterator[Derived]:
    """Any of three such columns follows from the other two.

    The one that a step adds is taken for derived, then the least round one, and then the last.
    """
    if len(numbers) > MAX_SEARCHED and not added:
        return
    varied = {c: x for c, x in numbers.items() if len(np.unique(x[~np.isnan(x)])) > 1}
    decimals = {c: _decimals(x[~np.isnan(x)]) for c, x in varied.items()}
    taken = {column for each in known for column in (each.column, *each.expression.columns)}
    free = {c: x for c, x in varied.items() if c not in {*added, *(each.column for each in known)}}

    def rank(column: int) -> tuple[bool, float, int]:
        return column in added, _MOST_DECIMALS if (d := decimals[column]) is None else d, column

    for column in sorted(varied, key=rank, reverse=True):
        is_telling = column in added or len(np.unique(varied[column])) >= _LEAST_VALUES
        if column in taken or not is_telling:
            continue
        others = {c: x for c, x in free.items() if c != column}
        for first, sign, second in _candidates(varied[column], decimals[column], others):
            parts = (Expression(column=first), Expression(column=second))
            text = f"{names[first]} {sign} {names[second]}"
            derived = Derived(names[column], column, text, Expression(_SIGNS[sign], parts))
            if _divides_safely(derived.expression, numbers) and (
                found := _fitted(derived, numbers)
            ):
                taken |= {first, second}
                free.pop(column, None)
                yield found
                break


def _candidates(
    own: Array, decimals: int | None, others: dict[int, Array]
) -> Iterator[tuple[int, str, int]]:
    """The formulas that fit some rows. A part that is nearly the column itself is no evidence."""
    columns = [c for c, x in others.items() if not _is_near(own[:50], x[:50], decimals).all()]
    rows = np.flatnonzero(~np.isnan(own))
    rows = rows[np.argsort(-abs(own[rows]))[:: max(len(rows) // 12, 1)]]
    table = (
        np.array([others[column][rows] for column in columns]).reshape(len(columns), len(rows)).T
    )
    for sign, operation in _SIGNS.items():
        first, second = np.triu_indices(len(columns), 1)
        if sign in "/-":
            first, second = np.append(first, second), np.append(second, first)
        for value, row in zip(own[rows], table, strict=True):
            with np.errstate(all="ignore"):
                is_left = _is_near(value, operation(row[first], row[second]), decimals)
            first, second = first[is_left], second[is_left]
        yield from ((columns[a], sign, columns[b]) for a, b in zip(first, second, strict=True))
