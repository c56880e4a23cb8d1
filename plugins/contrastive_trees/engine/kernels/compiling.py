"""How a kernel is compiled: once, into Numba's cache, with a word to whoever is waiting."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy"}
plain_int = cast(Callable[[Any], int], np.int64)
"""Numba would compile a kernel again for each constant, or type of integer, that it is given."""


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own looks only at the entry's file, and fails the call if it cannot be saved."""

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), _digest_of_sources()

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):  # A full disk may have cut it short.
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*arguments)


@cache
def _digest_of_sources() -> str:
    """Of all that is compiled into an entry: the kernels, and the constants that they import."""
    here = Path(__file__).parent
    files = [
        *sorted(here.glob("*.py")),
        here.parent / "arrays.py",
        here.parents[1] / "cells/outcomes.py",
    ]
    return sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def entry(function: F) -> F:
    """A kernel that Python calls. Its cache holds all that it calls in turn."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder can be written, not even the user's own cache.
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """One that only kernels call. It allocates nothing, so it need not count references."""
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, numba.njit(**bare, **_OPTIONS)(function))


def inlined(function: F) -> F:
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, numba.njit(forceinline=True, **bare, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, _: object) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            logging.getLogger("contrastive").warning(
                "Compiling the search for ensembles. This takes up to a minute, and is done once."
            )

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def announced() -> Iterator[None]:
    """Say so if a kernel has to be compiled, and cannot be loaded from the cache."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
