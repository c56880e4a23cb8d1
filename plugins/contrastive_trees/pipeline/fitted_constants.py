"""The numbers and words that a fitted step keeps, in its attributes or its code.

Where a step changes course, it does so at one of these: the edge of a bin, a cap, a category.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive_trees.values import is_number, native

_PLAIN_PACKAGES = ("abc", "builtins", "numpy", "pandas", "scipy", "sklearn")
_DEEPEST = 30
_SPECIAL = "special_codes"


class Store(NamedTuple):
    """Values that are kept together, as the keys of a mapping are."""

    values: list[Any]
    owner: int | None
    """The input that they are kept for, if that shows."""
    is_special: bool
    """Whether they are kept as codes for missing values."""


def stores_of(step: Any, names: Sequence[Any] | None) -> list[Store]:
    places, seen = {name: place for place, name in enumerate(names or ())}, dict[Any, Any]()

    def owner_of(name: Any) -> int | None:
        return places.get(name) if isinstance(name, str | int) else None

    def visit(thing: Any, owner: int | None, is_special: bool, depth: int) -> Iterator[Store]:
        if _is_plain(thing := native(thing) if isinstance(thing, np.generic) else thing):
            yield Store([thing], owner, is_special)
            return
        if (key := (id(thing), owner)) in seen or depth > _DEEPEST:
            return
        seen[key] = thing  # So that no later thing has its identity.
        items, named = _contents(thing)
        if values := [each for each in map(native, filter(_is_scalar, items)) if _is_plain(each)]:
            yield Store(values, owner, is_special)
        if isinstance(thing, Mapping) and owner is None:  # A record, such as {"col": "age", ...}.
            owner = owner_of(thing.get("col"))
        for item in (each for each in items if not _is_scalar(each)):
            yield from visit(item, owner, is_special, depth + 1)
        for name, item in named:
            own = owner_of(name) if owner is None and isinstance(thing, Mapping) else owner
            yield from visit(item, own, is_special or _SPECIAL in str(name), depth + 1)

    return list(visit(step, None, False, 0))


def _is_scalar(thing: Any) -> bool:
    return thing is None or isinstance(thing, str | int | float | np.number | np.bool_)


def _is_plain(thing: Any) -> bool:
    return isinstance(thing, str | bool) or (is_number(thing) and abs(thing) < 1e299)


def _contents(thing: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """The items of a collection, and whatever else a thing holds, each with its name."""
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
        parts = _of_function(thing)
    elif isinstance(thing, type):
        own = (each for each in thing.__mro__ if _package(each) not in _PLAIN_PACKAGES)
        parts = [part for each in own for name, part in vars(each).items() if name[:2] != "__"]
    elif not isinstance(thing, ModuleType):
        parts = [type(thing)]
        with suppress(Exception):  # Anyone's class. One written in C shows its state only here.
            state = getattr(thing, "__dict__", None) or thing.__getstate__()
            yield from state.items() if isinstance(state, dict) else [("", state)]
    yield from (("", part) for part in parts)


def _of_function(function: FunctionType) -> list[Any]:
    """Its constants, and what it takes from around it, but for functions of other modules."""
    code, parts = function.__code__, [*(function.__defaults__ or ())]
    with suppress(ValueError):  # A cell may be empty.
        parts += [cell.cell_contents for cell in function.__closure__ or ()]
    codes = [code, *(each for each in code.co_consts if isinstance(each, CodeType))]
    used = (function.__globals__.get(name) for each in codes for name in each.co_names)
    parts += [x for x in used if not callable(x) or _module(x) == function.__module__]
    return [code, *parts] if _package(function) not in _PLAIN_PACKAGES else []


def _module(thing: Any) -> str:
    return str(getattr(thing, "__module__", ""))


def _package(thing: Any) -> str:
    return _module(thing).partition(".")[0]
