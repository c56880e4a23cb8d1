"""Calls into a model's library without disturbing the program that we run in."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from joblib import parallel_config

# The libraries use `warnings.catch_warnings`, which two threads at once leave in disorder.
_turn = threading.RLock()
_quiet = threading.local()


class _IfQuiet(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or getattr(_quiet, "depth", 0) > 0


class _AnyWarningOfOurs(Warning, metaclass=_IfQuiet):
    """Matches in the threads that asked for quiet, so that other threads' warnings still show."""


@contextmanager
def without_warnings() -> Iterator[None]:
    ignoring = ("ignore", None, _AnyWarningOfOurs, None, 0)
    filters: Any = warnings.filters
    filters.insert(0, ignoring)
    _quiet.depth = getattr(_quiet, "depth", 0) + 1
    try:
        yield
    finally:
        _quiet.depth -= 1
        with suppress(ValueError):
            filters.remove(ignoring)


@contextmanager
def undisturbed() -> Iterator[None]:
    """No warnings, as probing meets odd values on purpose, and no pool of jobs for a few rows."""
    with _turn, without_warnings(), parallel_config(backend="sequential"):
        yield
