"""The types that keywords of the Python API and keys of a policy file may have.

Pydantic validates a value against its type, so the code behind can rely on it. Whether the value
makes sense for the model, such as a column's name or the order of a range, is checked where it is
used. `request.py` and `policy.py` declare their keywords with these types.
"""

import inspect
from collections.abc import Callable, Collection, Hashable
from functools import cached_property, wraps
from numbers import Integral, Real
from typing import Annotated, Any, Literal, ParamSpec, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainValidator,
    StrictBool,
    StrictStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    with_config,
)
from pydantic_core import ErrorDetails, PydanticCustomError
from typing_extensions import TypedDict

from contrastive import InputError, unknown
from contrastive.variables import Costs, Limits
from contrastive_trees.questions.classes import CommandLineNames

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")
_Value = TypeVar("_Value")
_WRONG_TYPE = "wrong_type"


def expected(description: str) -> WrapValidator:
    """Returns a validator that replaces pydantic's errors by one in a user's words."""

    def validate(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError(_WRONG_TYPE, "{what}", {"what": description}) from None

    return WrapValidator(validate)


def _passing(test: Callable[[Any], bool]) -> Callable[[Any], Any]:
    """Returns a validating function that passes a value on unchanged if it meets the test."""

    def validate(value: Any) -> Any:
        if not test(value):
            raise ValueError
        return value

    return validate


def instance_of(*types: Any) -> PlainValidator:
    """Returns a validator that takes values of these types as they are, and no others."""
    return PlainValidator(_passing(lambda value: isinstance(value, types)))


def _refusing(*types: type) -> BeforeValidator:
    """Returns a validator against types that would pass for others, as true does for 1."""
    return BeforeValidator(_passing(lambda value: not isinstance(value, types)))


def _as_dict(value: Any) -> dict[Any, Any]:
    """Returns the items of a mapping or of a pandas Series."""
    if not hasattr(value, "items"):
        raise PydanticCustomError(_WRONG_TYPE, "a mapping from names to values")
    return dict(value.items())


def _from_numpy(value: Any) -> Any:
    """Returns a NumPy scalar as Python's, and any other value as it is."""
    return value.item() if isinstance(value, np.generic) else value


def _column_name(name: Hashable, info: ValidationInfo) -> Hashable:
    """Passes a column's name. Once the columns are known, a number must be one of their names."""
    if info.context is not None and not isinstance(name, str) and str(name) not in info.context:
        raise ValueError
    return name


def _or_auto(value: Any, handler: Callable[[Any], Any]) -> Any:
    return value if isinstance(value, str) and value == "auto" else handler(value)


OR_AUTO = WrapValidator(_or_auto)
"""Lets a type take the text "auto" too."""
_FIRST_FIT = Field(union_mode="left_to_right")

# Each type's `expected` says what it takes, in the words of its error message.
Text = Annotated[StrictStr, expected("a text")]
Texts = Annotated[Text | list[Text], expected("a text, or a list of texts")]
Flag = Annotated[StrictBool, BeforeValidator(_from_numpy), expected("true or false")]
# `On` takes only true, and `Off` only false. A `Literal` would take the numbers 1 and 0 too.
On = Annotated[Flag, AfterValidator(_passing(bool)), expected("true")]
Off = Annotated[Flag, AfterValidator(_passing(lambda flag: not flag))]
Number = Annotated[float, instance_of(Real), _refusing(bool), expected("a number")]
Count = Annotated[int, instance_of(Integral), _refusing(bool), expected("a whole number")]
Label = Annotated[Any, instance_of(Hashable), expected("one class or category")]
Labels = Annotated[Text | list[Label], expected("a list of categories")]
Name = Annotated[
    Hashable, _refusing(bool), AfterValidator(_column_name), expected("a column's name")
]
Names = Annotated[Text | list[Name], expected("a list of column names")]
ByName = Annotated[
    dict[Annotated[Hashable, AfterValidator(str)], _Value], BeforeValidator(_as_dict)
]
"""`ByName[X]` is a mapping or a Series from names to values of the type X."""

# `float` takes a number in quotes. `Number` comes first, since it keeps large integers exact.
_End = Annotated[Number | float | None, _FIRST_FIT]
_MoveEnd = _End | Annotated[Text, StringConstraints(pattern=r"^\s*[-+−]?[0-9._eE+-]+\s*%\s*$")]
_ScoreEnd = Annotated[_End, _refusing(bool)]
ScoreRange = Annotated[tuple[_ScoreEnd, _ScoreEnd], expected("two numbers, as (low, high)")]


def table_of(types: dict[str, Any], extra: Literal["allow", "forbid"] = "forbid") -> Any:
    """Returns the type of a table that may have these keys and, if `extra` allows it, others."""
    table = TypedDict("Table", types, total=False)  # type: ignore[misc]
    return with_config(ConfigDict(extra=extra))(table)


TABLE_TYPES = {
    "limits": table_of(
        {
            "frozen": Names,
            "rise_only": Names,
            "fall_only": Names,
            "ranges": ByName[Annotated[tuple[_End, _End], expected("two numbers, as (low, high)")]],
            "categories": ByName[Labels],
            "only": Names | None,
            "move_by": ByName[
                Annotated[
                    tuple[_MoveEnd, _MoveEnd],
                    expected("two numbers or percentages, as (low, high)"),
                ]
            ],
            "move_within": ByName[
                Annotated[Labels, expected("(low, high), or a list of categories")]
            ],
            "rules": Texts,
        }
    ),
    "costs": table_of({"weights": ByName[Number], "scales": ByName[Number], "fee": Number}),
}
"""The fields of `Limits` and `Costs`, which are also the keys of `[limits]` and `[costs]`."""


def _as_table(owner: type) -> WrapValidator:
    """Returns a validator that checks a `Limits` or a `Costs` as a table, and copies it."""

    def validate(value: Any, handler: Callable[[Any], Any]) -> Any:
        if not isinstance(value, owner):
            raise PydanticCustomError(_WRONG_TYPE, "{name}(...)", {"name": owner.__name__})
        return owner(**handler(vars(value)))

    return WrapValidator(validate)


CHANGE_TYPES: dict[str, Any] = {
    name: Annotated[TABLE_TYPES[name], _as_table(owner)]
    for name, owner in (("limits", Limits), ("costs", Costs))
}
"""The keywords of `ChangeRequest` whose contents may come as types of NumPy or pandas."""
MODEL_TYPES: dict[str, Any] = {
    "threshold": Number | None,
    "missing": Number | None,
    "class_names": Annotated[
        InstanceOf[CommandLineNames]
        | Annotated[dict[Label, Label], BeforeValidator(_as_dict)]
        | Annotated[list[Label], _refusing(set, frozenset)]
        | None,
        _FIRST_FIT,
        expected("a dict, or a list in class order"),
    ],
    "categorical": Names | None,
    "whole": Annotated[
        Names | ByName[Annotated[bool, _refusing(str)]] | None,
        _FIRST_FIT,
        expected("a list of column names, or a mapping from each to true or false"),
    ],
    "dummies": Annotated[
        Flag | ByName[Flag | Names] | None,
        expected("true, false, or a mapping from each group to true, false or its columns"),
    ],
    "linked": Annotated[
        Flag | list[list[Name]] | list[Text] | None,
        expected("true, false, or lists of column names"),
    ],
    "unlinked": Names | None,
    "derived": Annotated[
        Flag | ByName[Text | Off] | None,
        expected("true, false, or a mapping from each column to its formula or false"),
    ],
    "groups": ByName[Names] | None,
}
"""What a user declares about a model and its columns, in Python or in a policy."""
AUDIT_TYPES: dict[str, Any] = {
    "features": Names,
    "feature": Name,
    "outcome": Label | None,
    "of": Label | None,
    "rising": Flag,
    "between": ScoreRange | None,
    "score": ScoreRange | None,
    "where": Texts | None,
    "time_limit": Number | None,
}
"""What the questions of an audit take, in Python and in a `[[check]]`."""


class KeywordType:
    """Validates the values of one keyword. Its validator is built when it is first needed."""

    def __init__(self, name: str, annotation: Any) -> None:
        self._name, self._annotation = name, annotation

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._annotation)

    def checked(self, value: Any, columns: Collection[str] | None = None) -> Any:
        """Returns a copy of the value in plain lists and dicts, or raises InputError.

        With the data's `columns`, a number where a name belongs must be one of them.
        """
        try:
            return self._adapter.validate_python(value, context=columns)
        except ValidationError as error:
            raise _input_error(self._name, error.errors()[0]) from None


def keyword_types(annotations: dict[str, Any]) -> dict[str, KeywordType]:
    """Returns a validator for each keyword of a table of types."""
    return {name: KeywordType(name, annotation) for name, annotation in annotations.items()}


# Models, data and rows are left out, since their own readers check them.
_PARAMETER_TYPES = keyword_types(
    MODEL_TYPES
    | AUDIT_TYPES
    | {"n": Count, "top": Count | None, "jobs": Count | None, "crosscheck": Flag}
)


def checked_parameter(name: str, value: Any) -> Any:
    """Returns an argument of `Explainer` or `Audit`. Raises InputError if its type is wrong."""
    return _PARAMETER_TYPES[name].checked(value) if name in _PARAMETER_TYPES else value


def checks_keywords(function: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """Decorates a public method, so that an argument of the wrong type is an InputError."""
    positions = list(inspect.signature(function).parameters)

    @wraps(function)
    def checking(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Returned:
        positional: Any = [*map(checked_parameter, positions, args), *args[len(positions) :]]
        by_name: Any = {name: checked_parameter(name, value) for name, value in kwargs.items()}
        return function(*positional, **by_name)

    return checking


def _input_error(name: str, error: ErrorDetails) -> InputError:
    """Words one of pydantic's errors, with the key's place as a policy file spells it."""
    path, prefix = [name, *error["loc"]], ""
    if error["type"] == "extra_forbidden":
        return unknown(f"key of [{name}]", path[-1], TABLE_TYPES[name].__annotations__)
    # Every value has a description of its own, so any other error is about a table around one.
    description = error["msg"] if error["type"] == _WRONG_TYPE else "a table"
    if name == "check" and len(path) > 2:
        path, prefix = path[2:], f"check {int(path[1]) + 1}: "
    elif name == "check":
        path, description = [name], "[[check]] tables"
    key, value = ".".join(map(str, path)), error["input"]
    return InputError(f"{prefix}{key!r} cannot be {value!r:.60}; it must be {description}")
