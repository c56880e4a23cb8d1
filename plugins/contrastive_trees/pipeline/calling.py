"""Calls into a model's library without disturbing the program that we run in."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from joblib import parallel_config

# The libraries use `warnings.catch_warnings`, which two threads at once leave in disorder.
_library_lock = threading.RLock()
_quiet = threading.local()
"""Thread-local state, whose `depth` counts the `without_warnings` blocks that the thread is in."""


class _MatchesIfQuiet(type):
    """A metaclass whose classes count every warning as a subclass, but only in a quiet thread."""

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or getattr(_quiet, "depth", 0) > 0


class _WarningInQuietThread(Warning, metaclass=_MatchesIfQuiet):
    """The category of a filter that ignores warnings only in threads that asked for quiet."""


@contextmanager
def without_warnings() -> Iterator[None]:
    """Ignores this thread's warnings within the block. Those of other threads still show."""
    ignoring = ("ignore", None, _WarningInQuietThread, None, 0)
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
    """Guards a call into a model's library: one thread at a time, no warnings and no job pool.

    Probing meets odd values on purpose, and a pool of jobs costs more than a few rows do.
    """
    with _library_lock, without_warnings(), parallel_config(backend="sequential"):
        yield
