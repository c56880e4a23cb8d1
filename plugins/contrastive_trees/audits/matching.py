"""Fits the models of an audit to their data and to each other, so that no known row is left out.

A model comes as its `QuestionBuilder`, which has its data, features and formulas. Columns are
matched by name. Each model's features are widened to the values that either table has, and a name
that stands for two things is split in two or refused.

The *challenger* is the second model. The *parts* of a derived column are the columns in its
formula. Wherever a function takes `columns`, that maps one model's columns to their positions in
the other table. A *blank* is a missing value, such as NaN or None.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.derived import Derived, floats_of, is_near
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.formula_search import rounding_decimals
from contrastive_trees.features.formulas import filler_of
from contrastive_trees.features.schema import Schema
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.values import Blank, native


def covering_its_data(builder: QuestionBuilder) -> QuestionBuilder:
    """Returns the model over features with every category of its data, even a misspelt one."""
    schema = builder.schema
    categorical = [feature for feature in builder.features if feature.categories is not None]
    columns = {column: column for feature in categorical for column in feature.columns}
    return _with_features(builder, _admitting(builder.features, schema, columns))


def challenger_names(first: QuestionBuilder, challenger: QuestionBuilder) -> list[Any]:
    """Returns the name of each of the challenger's columns in a row that serves both models.

    A column that the two compute by different formulas gets a name of its own.
    """
    names = list(challenger.schema.names)
    formulas = {derived.name: derived for derived in first.derived}
    for derived in challenger.derived:
        namesake = formulas.get(derived.name)
        if namesake is None:
            continue
        has_step = derived.is_added or namesake.is_added
        identity = _identity(derived, challenger.schema, has_step)
        if _identity(namesake, first.schema, has_step) != identity:
            names[derived.column] = f"{derived.name} (challenger)"
    return names


def matched(
    first: QuestionBuilder, challenger: QuestionBuilder
) -> tuple[QuestionBuilder, QuestionBuilder]:
    """Returns both models, each over features that have the values of the other's data too.

    Raises InputError if the tables show that one name means different things to them.
    """
    challenger = covering_its_data(challenger)
    places = {name: column for column, name in enumerate(first.schema.names)}
    names = enumerate(challenger_names(first, challenger))
    to_first = {column: places[name] for column, name in names if name in places}
    to_challenger = {place: column for column, place in to_first.items()}
    _refuse_other_values(first.schema, challenger.schema, to_challenger)
    _refuse_broken_formulas(first, challenger, to_challenger, "the challenger's data")
    _refuse_broken_formulas(challenger, first, to_first, "the first model's data")
    first_features = _admitting(first.features, challenger.schema, to_challenger)
    fractional = {
        to_challenger.get(feature.columns[0])
        for feature in first_features
        if feature.categories is None and not feature.is_integer
    }
    # A whole column is cut only at whole numbers, which is wrong for the first model's fractions.
    challenger_features = [
        challenger.schema.layout.with_fractions(feature)
        if feature.columns[0] in fractional
        else feature
        for feature in challenger.features
    ]
    challenger_features = _admitting(challenger_features, first.schema, to_first)
    first = _with_features(first, first_features)
    challenger = _with_features(challenger, challenger_features)
    return (
        _covering_missing_parts(first, challenger.schema, to_challenger),
        _covering_missing_parts(challenger, first.schema, to_first),
    )


def are_equal(first: Any, second: Any) -> bool:
    """Whether two columns have the same values in the same rows, whatever their dtypes."""
    return first is second or not _differences(first, second).any()


def _differences(first: Any, second: Any) -> Any:
    """Returns for each row whether two columns differ there. Two blanks are equal."""
    is_missing = [np.asarray(column.isna()) for column in (first, second)]
    are_present = ~is_missing[0] & ~is_missing[1]
    differs = is_missing[0] != is_missing[1]
    differs[are_present] = first.to_numpy()[are_present] != second.to_numpy()[are_present]
    return differs


def _identity(derived: Derived, schema: Schema, has_step: bool) -> tuple[Any, ...]:
    """Returns what two formulas must share to be one column.

    Only a step fixes what happens where a part is missing. A table may just have no such row.
    """
    formula = derived.expression.by_names(schema.names), derived.decimals, derived.rounding
    codes = {(schema.names[column], code) for column, code in derived.codes}
    return (*formula, derived.filler, codes) if has_step else formula


def _covering_missing_parts(
    builder: QuestionBuilder, table: Schema, columns: dict[int, int]
) -> QuestionBuilder:
    """Returns the model with formulas that cover another table's rows with a missing part too."""
    formulas, features = [], list(builder.features)
    for derived in builder.derived:
        shared = set(derived.columns) & columns.keys()
        numbers = {
            column: floats_of(table.column(columns[column])) for column in shared if table.size
        }
        parts = numbers.keys() - {derived.column}
        is_lacking = np.any([np.isnan(numbers[part]) for part in parts], axis=0)
        if is_lacking.any() and derived.column in numbers:
            derived = _with_fillers(derived, builder.schema, numbers[derived.column][is_lacking])
        elif is_lacking.any() and derived.filler is Blank.NAN:
            features = _admitting_blank(features, derived.column)
        formulas.append(derived)
    covering = _with_features(builder, features)
    if formulas != list(builder.derived):
        covering = copy(covering)
        covering.derived = formulas
    return covering


def _with_fillers(derived: Derived, schema: Schema, fillers: Array) -> Derived:
    """Returns the formula, widened to the values that another table has for a missing part."""
    expected = np.nan if derived.filler is Blank.NAN else derived.filler
    if expected is None or np.allclose(fillers, expected, rtol=0, atol=0, equal_nan=True):
        return derived
    parts = derived.expression.columns
    has_blanks = schema.size and any(schema.column(part).hasnans for part in parts)
    has_filler = has_blanks or derived.codes or derived.is_added
    return derived._replace(filler=None if has_filler else filler_of(fillers))


def _admitting_blank(features: Sequence[Feature], column: int) -> list[Feature]:
    """Returns the features, of which the one for this column may now be missing."""
    widened: list[Feature] = []
    for feature in features:
        if feature.columns == (column,):
            widened += _admitting_row(feature, {column: Blank.NAN})
        else:
            widened.append(feature)
    return widened


def _with_features(builder: QuestionBuilder, features: Sequence[Feature]) -> QuestionBuilder:
    """Returns the model over these features, which is the same object if they are its own."""
    return builder if tuple(features) == builder.features else builder.with_features(features)


def _admitting(
    features: Sequence[Feature], table: Schema, columns: dict[int, int]
) -> list[Feature]:
    """Returns the features, widened to a table's values. `columns` has their places in that."""
    widened = []
    for feature in features:
        pieces = [feature]
        is_in_table = all(column in columns for column in feature.columns)
        if table.size and is_in_table and columns[feature.columns[0]] not in table.model.dropped:
            for row in _representative_rows(feature, table, columns):
                pieces = [wider for piece in pieces for wider in _admitting_row(piece, row)]
        widened += pieces
    return widened


def _representative_rows(feature: Feature, table: Schema, columns: dict[int, int]) -> Iterator[Any]:
    """Yields a row for each category or, of numbers, for a blank, a fraction and both ends."""
    places = [columns[column] for column in feature.columns]
    if feature.categories is not None:
        rows = np.unique(table.combination_codes(places), return_index=True)[1].tolist()
    else:
        numbers = floats_of(table.column(places[0]))
        finite = np.nan_to_num(numbers, nan=0, posinf=0, neginf=0)
        rows = [np.isnan(numbers).argmax(), (finite % 1).argmax(), finite.argmin(), finite.argmax()]
    series = list(map(table.column, places))
    for row in rows:
        values = (native(column.iloc[row]) for column in series)
        yield dict(zip(feature.columns, values, strict=True))


def _admitting_row(feature: Feature, row: Any) -> Sequence[Feature]:
    """Returns the feature, or wider ones to replace it, so that it has a row's value."""
    if not feature.members:
        try:
            feature.read(row)
        except InputError:  # A word among numbers, say. The model's `predict` judges that row.
            return [feature]
    return feature.admitting(row)


def _share_of_other_values(first: Any, second: Any) -> float:
    """Returns the share of rows in which two columns differ by more than rounding explains."""
    differs = _differences(first, second)
    if differs.any() and first.dtype.kind in "iuf" and second.dtype.kind in "iuf":
        numbers = floats_of(first), floats_of(second)
        differs &= ~is_near(*numbers, None)
        for coarse, fine in (numbers, numbers[::-1]):
            decimals = rounding_decimals(coarse[~np.isnan(coarse)])
            if decimals is not None:
                differs &= ~is_near(coarse, fine.round(decimals), None)
    return float(differs.mean())


def _refuse_other_values(first: Schema, second: Schema, columns: dict[int, int]) -> None:
    """Raises InputError if two tables have the same rows, but a shared column mostly differs."""
    if not 0 < first.size == second.size:
        return
    shares = {
        column: _share_of_other_values(first.column(column), second.column(place))
        for column, place in columns.items()
        if column not in first.model.dropped and place not in second.model.dropped
    }
    equal = (first.column(column) for column, share in shares.items() if share == 0)
    if not any(series.nunique() > 1 for series in equal):
        return
    for column, share in shares.items():
        if share > 0.5:
            raise InputError(
                f"the two tables have the same rows, but {first.names[column]!r} differs in "
                f"{share:.0%} of them; if it means something else to the challenger, rename it, "
                "or declare both formulas with `derived`; if the values were only updated, give "
                "both models the same table"
            )


def _refuse_broken_formulas(
    builder: QuestionBuilder, other: QuestionBuilder, columns: dict[int, int], data: str
) -> None:
    """Raises InputError if a row of the other model's data breaks a formula of this one.

    One model's formulas narrow the rows of both. `data` is what the message calls that table.
    """
    if not other.schema.size:
        return
    signs = {feature.columns[0]: 1 if feature.median >= 0 else -1 for feature in builder.features}
    for derived in builder.derived:
        needed = set(derived.columns) & columns.keys()
        numbers = {column: floats_of(other.schema.column(columns[column])) for column in needed}
        for column in needed.intersection(derived.divisor_columns):
            markers = builder.schema.model.markers.get(column, ())
            is_across = (numbers[column] * signs[column] <= 0) & ~np.isin(numbers[column], markers)
            if is_across.any():
                raise InputError(
                    f"{derived.name} = {derived.text}, whose divisor is 0 or has the other sign "
                    f"in row {is_across.argmax()} of {data}"
                )
        if needed == set(derived.columns):
            is_broken = derived.is_broken_in(numbers)
            if is_broken.any():
                raise InputError(
                    f"{derived.name} = {derived.text} for one model, but not in row "
                    f"{is_broken.argmax()} of {data}; declare the formula that it has there"
                )
