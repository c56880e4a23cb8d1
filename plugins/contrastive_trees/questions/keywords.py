"""The type of every keyword of the Python API and of every key of a policy file.

Pydantic validates them here, so the code behind can rely on the types. Whether a value makes sense
for the model, such as a column's name or the order of a range, is checked where it is used.
"""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import cache, wraps
from numbers import Integral, Real
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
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

from contrastive import Backend, InputError, unknown
from contrastive.variables import Costs, Limits
from contrastive_trees.questions.classes import TypedNames

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")
_Value = TypeVar("_Value")
_WRONG_TYPE = "wrong_type"


def _expected(description: str) -> WrapValidator:
    """Replaces pydantic's errors, one for each member of a union, by one in a user's words."""

    def validate(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError(_WRONG_TYPE, "{what}", {"what": description}) from None

    return WrapValidator(validate)


def _refusing(*types: type) -> BeforeValidator:
    """Rules out types that would pass for others, as true does for the number 1."""

    def validate(value: Any) -> Any:
        if isinstance(value, types):
            raise ValueError
        return value

    return BeforeValidator(validate)


def _one_of(*values: bool) -> AfterValidator:
    """Permits only true, or only false. `Literal[False]` would take the number 0 too."""

    def validate(value: bool) -> bool:
        if value not in values:
            raise ValueError
        return value

    return AfterValidator(validate)


def _as_dict(value: Any) -> dict[Any, Any]:
    """Returns the items of a mapping or of a pandas Series."""
    if not hasattr(value, "items"):
        raise PydanticCustomError(_WRONG_TYPE, "a mapping from names to values")
    return dict(value.items())


def _from_numpy(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _column_name(name: Hashable, info: ValidationInfo) -> Hashable:
    """A number can name a column, but once the columns are known, only if one has that name."""
    if info.context is not None and not isinstance(name, str) and str(name) not in info.context:
        raise ValueError
    return name


def _fields_of(owner: type) -> BeforeValidator:
    """Lets an instance of a dataclass be validated as the table that a policy has for it."""

    def validate(value: Any) -> dict[str, Any]:
        if not isinstance(value, owner):
            raise PydanticCustomError(_WRONG_TYPE, "{name}(...)", {"name": owner.__name__})
        return vars(value)

    return BeforeValidator(validate)


_FIRST_FIT = Field(union_mode="left_to_right")

Text = Annotated[StrictStr, _expected("a text")]
Texts = Annotated[Text | list[Text], _expected("a text, or a list of texts")]
Flag = Annotated[StrictBool, BeforeValidator(_from_numpy), _expected("true or false")]
On = Annotated[Flag, _one_of(True), _expected("true")]
Off = Annotated[Flag, _one_of(False)]
Number = Annotated[InstanceOf[Real], _refusing(bool), _expected("a number")]
NumberOrOff = Annotated[Number | Off, _expected("a number, or false")]
Count = Annotated[InstanceOf[Integral], _refusing(bool), _expected("a whole number")]
Label = Annotated[Hashable, _expected("one class or category")]
Labels = Annotated[Text | list[Label], _expected("a list of categories")]
Name = Annotated[
    Hashable, _refusing(bool), AfterValidator(_column_name), _expected("a column's name")
]
Names = Annotated[Text | list[Name], _expected("a list of column names")]
ByName = Annotated[
    dict[Annotated[Hashable, AfterValidator(str)], _Value], BeforeValidator(_as_dict)
]

# `float` takes a number in quotes. `Number` comes first, since it keeps large integers exact.
End = Annotated[Number | float | None, _FIRST_FIT]
Percent = Annotated[Text, StringConstraints(pattern=r"^\s*[-+−]?[0-9._eE+-]+\s*%\s*$")]
ScoreEnd = Annotated[End, _refusing(bool)]
ScoreRange = Annotated[tuple[ScoreEnd, ScoreEnd], _expected("two numbers, as (low, high)")]
ValueRange = Annotated[tuple[End, End], _expected("two numbers, as (low, high)")]
MoveRange = Annotated[
    tuple[End | Percent, End | Percent], _expected("two numbers or percentages, as (low, high)")
]

ClassNames = Annotated[
    InstanceOf[TypedNames]
    | Annotated[dict[Label, Label], BeforeValidator(_as_dict)]
    | Annotated[list[Label], _refusing(set, frozenset)],
    _FIRST_FIT,
    _expected("a dict, or a list in class order"),
]
Whole = Annotated[
    Names | ByName[Annotated[bool, _refusing(str)]],
    _FIRST_FIT,
    _expected("a list of column names, or a mapping from each to true or false"),
]
Dummies = Annotated[
    Flag | ByName[Flag | Names],
    _expected("true, false, or a mapping from each group to true, false or its columns"),
]
Linked = Annotated[
    Flag | list[list[Name]] | list[Text], _expected("true, false, or lists of column names")
]
Derived = Annotated[
    Flag | ByName[Text | Off],
    _expected("true, false, or a mapping from each column to its formula or false"),
]


@with_config(ConfigDict(extra="forbid"))
class LimitsTable(TypedDict, total=False):
    """The fields of `Limits`."""

    frozen: Names
    rise_only: Names
    fall_only: Names
    ranges: ByName[ValueRange]
    categories: ByName[Labels]
    only: Names | None
    move_by: ByName[MoveRange]
    move_within: ByName[Annotated[Labels, _expected("(low, high), or a list of categories")]]
    rules: Texts


@with_config(ConfigDict(extra="forbid"))
class CostsTable(TypedDict, total=False):
    """The fields of `Costs`."""

    weights: ByName[Number]
    scales: ByName[Number]
    fee: Number


class AuditKeywords(TypedDict, total=False):
    """What the questions of an audit take, in Python and in a `[[check]]`."""

    features: Names
    feature: Name
    outcome: Label | None
    of: Label | None
    rising: Flag
    between: ScoreRange | None
    score: ScoreRange | None
    where: Texts | None
    time_limit: Number | None


@with_config(ConfigDict(extra="allow"))
class CheckTable(AuditKeywords, total=False):
    """A `[[check]]`. Which keys go together depends on its question, so the audit checks that."""

    name: Annotated[Text | Number, _expected("a text")]
    ignores: Annotated[Names | On, _expected("a list of column names")]
    effect: Annotated[Names | On, _expected("a list of column names")]
    monotone: Annotated[Name | On, _expected("a column's name")]
    always: Label
    agrees: Text
    highest: On
    lowest: On


class SharedKeywords(TypedDict, total=False):
    """What has the same type in Python and in a policy file."""

    threshold: Number | None
    missing: Number | None
    class_names: ClassNames | None
    categorical: Names | None
    whole: Whole | None
    dummies: Dummies | None
    linked: Linked | None
    unlinked: Names | None
    derived: Derived | None
    foil: Label | None
    objective: Text | None
    familiar: Flag
    groups: ByName[Names] | None


@with_config(ConfigDict(extra="forbid"))
class PolicyFile(SharedKeywords, total=False):
    """A policy. TOML has no None, so false turns a condition of advice off."""

    score: ScoreRange
    limits: LimitsTable
    costs: CostsTable
    aim: NumberOrOff
    overshoot: NumberOrOff
    steps: Annotated[
        ByName[NumberOrOff] | Off, _expected("false, or a mapping from each column to its step")
    ]
    also: Annotated[Texts | Off, _expected("a list of model files")]
    labels: ByName[Text]
    units: ByName[Text]
    check: list[CheckTable]


Auto = Annotated[Text, StringConstraints(pattern="^auto$")]
OneBackend = Text | InstanceOf[Backend]


@with_config(ConfigDict(extra="allow"))
class PythonKeywords(SharedKeywords, AuditKeywords, total=False):
    """The parameters of `Explainer` and `Audit`. Models, data and rows have their own readers."""

    kind: Text | None
    fact: Label | None
    count: Text | None
    limits: (
        Annotated[LimitsTable, _fields_of(Limits), AfterValidator(lambda table: Limits(**table))]
        | None
    )
    costs: (
        Annotated[CostsTable, _fields_of(Costs), AfterValidator(lambda table: Costs(**table))]
        | None
    )
    aim: Annotated[Number | Auto, _expected("a score")] | None
    overshoot: Number
    steps: (
        Annotated[ByName[Number | None] | Auto, _expected("a mapping such as {'debt': 100}")] | None
    )
    also: Annotated[InstanceOf[list[Any]] | InstanceOf[tuple[Any]], _expected("a list of models")]
    n: Count
    alternatives: Count | None
    top: Count | None
    jobs: Count | None
    max_width: Count | None
    backend: Annotated[
        OneBackend | list[OneBackend], _expected("a backend's name, or a list of names")
    ]
    crosscheck: Flag
    options: ByName[Any] | None
    on_progress: Annotated[Callable[..., Any], _expected("a function")] | None


def checked_policy(table: Mapping[str, Any], columns: Collection[str] | None = None) -> Any:
    """Returns a policy's table, or raises an InputError that names the first bad key.

    With the data's `columns`, a number where a name belongs must be one of them.
    """
    return _validated(PolicyFile, table, columns)


def checks_keywords(function: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """Decorates a public method, so that an argument of the wrong type is an InputError."""
    positions = list(inspect.signature(function).parameters)

    @wraps(function)
    def checking(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Returned:
        positional = _validated(PythonKeywords, dict(zip(positions, args, strict=False)))
        checked_args: Any = [*map(positional.get, positions[: len(args)]), *args[len(positions) :]]
        return function(*checked_args, **_validated(PythonKeywords, kwargs))

    return checking


@cache
def _adapter(schema: type) -> TypeAdapter[Any]:
    return TypeAdapter(schema)


def _validated(schema: type, values: Mapping[str, Any], context: Any = None) -> Any:
    try:
        return _adapter(schema).validate_python(values, context=context)
    except ValidationError as error:
        raise _input_error(error.errors()[0]) from None


def _input_error(error: ErrorDetails) -> InputError:
    """Words one of pydantic's errors, with the key's place as a policy file spells it."""
    path, prefix = list(error["loc"]), ""
    if error["type"] == "extra_forbidden":
        if len(path) == 1:
            return unknown("key", path[0], get_type_hints(PolicyFile))
        section = LimitsTable if path[0] == "limits" else CostsTable
        return unknown(f"key of [{path[0]}]", path[-1], get_type_hints(section))
    if path[0] == "check" and len(path) > 2:
        prefix = f"check {int(path[1]) + 1}: "
        path = path[2:]
    elif path[0] == "check":
        path = path[:1]
    key = ".".join(map(str, path))
    # Every value has a description of its own, so any other error is about a table around one.
    expected = error["msg"] if error["type"] == _WRONG_TYPE else "a table"
    if key == "check":
        expected = "[[check]] tables"
    return InputError(f"{prefix}{key!r} cannot be {error['input']!r:.60}; it must be {expected}")
