"""How a kernel is compiled: once, into Numba's cache, with a word to whoever is waiting."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy"}
plain_int = cast(Callable[[Any], int], np.int64)
"""Numba would compile a kernel again for each constant, or type of integer, that it is given."""


def entry(function: F) -> F:
    """A kernel that Python calls. Its cache holds all that it calls in turn."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder can be written, not even the user's own cache.
        return cast(F, numba.njit(**_OPTIONS)(function))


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
