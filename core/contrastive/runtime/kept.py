"""Lets a worker keep an object between calls, such as a solver with its clauses loaded.

The object is only a cache. Its worker goes back to the pool after each call, and the next call
prefers it. If that worker is busy, or was killed at a time limit or by Ctrl-C, another one builds
the object anew. So threads need no lock, and no call sees what a stopped one left behind.
"""

import weakref
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any, Generic, TypeVar, cast

from contrastive.runtime.processes import pool
from contrastive.runtime.serving import Work, kept_objects

T = TypeVar("T")
_keys = count()


class Kept(Generic[T]):
    """The caller's handle to an object in workers. They drop the object when the handle goes."""

    def __init__(self) -> None:
        self._key = next(_keys)
        finalizer = weakref.finalize(self, pool.forget, self._key)
        finalizer.atexit = False  # The workers end then anyway.

    def __reduce__(self) -> tuple[Any, ...]:
        """Makes a copy or a pickle a new handle, for which nothing is kept yet."""
        return Kept, ()

    def work(self, build: Callable[[], T], function: Callable[[T], object]) -> Work:
        """Returns the work whose one message is `function` of the object.

        `build` makes the object, and is sent only to a worker that lacks it.
        """
        return Work(
            partial(_build_and_call, self._key, build, function),
            key=self._key,
            resume=partial(_call, self._key, function),
        )


def _build_and_call(
    key: int, build: Callable[[], T], function: Callable[[T], object], deadline: float
) -> Iterator[object]:
    """Builds the object in this worker, keeps it, and yields the function's value."""
    kept_objects[key] = build()
    yield from _call(key, function, deadline)


def _call(key: int, function: Callable[[T], object], _deadline: float) -> Iterator[object]:
    """Yields the function's value for the object that this worker keeps."""
    yield function(cast(T, kept_objects[key]))
