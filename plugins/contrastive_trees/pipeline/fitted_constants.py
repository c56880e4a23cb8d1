"""Collects the fitted constants of a step: the numbers and strings in its attributes and code.

A step that is not monotone usually turns at one of these, such as the edge of a bin, a cap or a
category. So they are the values at which `custom_steps.py` probes it.

An input's *place* is its position among the columns that the step takes.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive_trees.values import is_number, native

_PLAIN_PACKAGES = ("abc", "builtins", "numpy", "pandas", "scipy", "sklearn")
"""The packages whose classes and functions are not searched for constants."""
_DEEPEST = 30
"""How many levels of nested objects are searched."""
_SPECIAL = "special_codes"
"""The attribute in which OptBinning stores its codes for missing values."""


class Constants(NamedTuple):
    """Constants that a step stores together, such as the keys of one mapping."""

    values: list[Any]
    owner: int | None
    """The place of the input that the constants are stored for, or None if they may concern any."""
    is_special: bool
    """Whether the constants are stored as codes for missing values."""


def constants_of(step: Any, names: Sequence[Any] | None) -> list[Constants]:
    """Returns all groups of constants that can be reached from a step whose inputs have `names`."""
    places = {name: place for place, name in enumerate(names or ())}
    visited: dict[tuple[int, int | None], Any] = {}

    def owner_of(name: Any) -> int | None:
        """Returns the place of the input with this name, or None if there is none."""
        return places.get(name) if isinstance(name, str | int) else None

    def visit(thing: Any, owner: int | None, is_special: bool, depth: int) -> Iterator[Constants]:
        """Yields the constants within an object. They inherit its `owner` and `is_special`."""
        if isinstance(thing, np.generic):
            thing = native(thing)
        if _is_constant(thing):
            yield Constants([thing], owner, is_special)
            return
        if (id(thing), owner) in visited or depth > _DEEPEST:
            return
        visited[id(thing), owner] = thing  # Kept alive, so that no later object gets its id.
        items, named_parts = _contents(thing)
        scalars = map(native, filter(_is_scalar, items))
        if values := list(filter(_is_constant, scalars)):
            yield Constants(values, owner, is_special)
        if isinstance(thing, Mapping) and owner is None:  # A record, such as {"col": "age", ...}.
            owner = owner_of(thing.get("col"))
        for item in filterfalse(_is_scalar, items):
            yield from visit(item, owner, is_special, depth + 1)
        for name, part in named_parts:
            part_owner = owner_of(name) if owner is None and isinstance(thing, Mapping) else owner
            yield from visit(part, part_owner, is_special or _SPECIAL in str(name), depth + 1)

    return list(visit(step, owner=None, is_special=False, depth=0))


def _is_scalar(thing: Any) -> bool:
    return thing is None or isinstance(thing, str | int | float | np.number | np.bool_)


def _is_constant(thing: Any) -> bool:
    """Whether this is a string, a flag or a number that is not as good as infinite."""
    return isinstance(thing, str | bool) or (is_number(thing) and abs(thing) < 1e299)


def _contents(thing: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """Returns the items of a collection, and whatever else an object holds as (name, part)."""
    if isinstance(thing, Mapping | pd.DataFrame):
        return list(thing), list(thing.items())
    if isinstance(thing, pd.Series):
        return list(thing.index), [("", thing.tolist())]
    if isinstance(thing, np.ndarray) and thing.dtype.names:
        return [], [(name, thing[name]) for name in thing.dtype.names]
    if isinstance(thing, np.ndarray):
        return thing.ravel().tolist(), []
    if isinstance(
        thing, list | tuple | set | frozenset | pd.Index | pd.api.extensions.ExtensionArray
    ):
        return list(thing), []
    return [], list(_parts(thing))


def _parts(thing: Any) -> Iterator[tuple[str, Any]]:
    """Yields the (name, part) pairs of an object that is no collection. Most names are empty."""
    parts: list[Any] = []
    if isinstance(thing, pd.Interval):
        parts = [thing.left, thing.right]
    elif isinstance(thing, partial):
        parts = [thing.func, *thing.args, *thing.keywords.values()]
    elif isinstance(thing, MethodType):
        parts = [thing.__func__, thing.__self__]
    elif isinstance(thing, CodeType):
        parts = list(thing.co_consts)
    elif isinstance(thing, FunctionType):
        parts = _function_parts(thing)
    elif isinstance(thing, type):
        bases = (base for base in thing.__mro__ if _package(base) not in _PLAIN_PACKAGES)
        parts = [part for base in bases for name, part in vars(base).items() if name[:2] != "__"]
    elif not isinstance(thing, ModuleType):
        parts = [type(thing)]
        with suppress(Exception):  # Anyone's class. One written in C shows its state only here.
            state = getattr(thing, "__dict__", None) or thing.__getstate__()
            yield from state.items() if isinstance(state, dict) else [("", state)]
    yield from (("", part) for part in parts)


def _function_parts(function: FunctionType) -> list[Any]:
    """Returns a function's code, defaults, closure and globals, but no other module's functions."""
    code = function.__code__
    parts = [code, *(function.__defaults__ or ())]
    with suppress(ValueError):  # A cell may be empty.
        parts += [cell.cell_contents for cell in function.__closure__ or ()]
    blocks = [code, *(inner for inner in code.co_consts if isinstance(inner, CodeType))]
    used = (function.__globals__.get(name) for block in blocks for name in block.co_names)
    parts += [
        value for value in used if not callable(value) or _module(value) == function.__module__
    ]
    return [] if _package(function) in _PLAIN_PACKAGES else parts


def _module(thing: Any) -> str:
    return str(getattr(thing, "__module__", ""))


def _package(thing: Any) -> str:
    return _module(thing).partition(".")[0]
