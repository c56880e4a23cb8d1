"""How a kernel is compiled: once, into Numba's cache, with a word to whoever is waiting.

Kernels do without `:=`, which Numba sometimes fails to type.
"""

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
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
"""No kernel allocates, so none need count references."""
plain_int = cast(Callable[[Any], int], np.int64)
"""Numba would compile a kernel again for each constant, or type of integer, that it is given."""


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own looks only at the entry's file, and fails the call if it cannot be saved."""

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), _digest_of_sources()

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (OSError, EOFError, UnpicklingError, ImportError, AttributeError):
            # A full disk has cut the index short, or it names a class of an earlier release.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*arguments)


@cache
def _digest_of_sources() -> str:
    """Of all that is compiled into an entry: the kernels, and the constants that they import."""
    home = Path(__file__).parent
    folders = (home / "ensemble", home / "search" / "kernels", home / "check")
    files = [Path(__file__), *(file for folder in folders for file in sorted(folder.glob("*.py")))]
    return sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(_context: Any, _word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.int64), emit


lowest_bit = cast(Callable[[int], int], _trailing_zeros)
"""The place of a word's lowest bit that is set."""


def entry(function: F) -> F:
    """A kernel that Python calls. Its cache holds all that it calls in turn."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder can be written, not even the user's own cache.
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """One that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A small kernel, which becomes part of those that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, _: object) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            logging.getLogger("contrastive").warning(
                "Compiling the search for ensembles. This takes some seconds, and is done once."
            )

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def announced() -> Iterator[None]:
    """Say so if a kernel has to be compiled, and cannot be loaded from the cache."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
