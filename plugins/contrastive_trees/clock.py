"""When a search must stop: at a deadline, or after so much work."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from typing import TypeVar

T = TypeVar("T")

_due = ContextVar("due", default=inf)


class Overdue(BaseException):
    """A question was called off. Unlike a time-out, it leaves no answer, and so is no Exception."""


@dataclass(slots=True)
class Clock:
    deadline: float = inf
    """On the clock of `time.monotonic`."""
    most_work: float = inf
    work: int = 0
    """The nodes of trees that have been read. Unlike time, it is the same on every run."""

    def check(self) -> None:
        """TimeoutError if the time or the work is used up."""
        if (now := time.monotonic()) > self.deadline or self.work > self.most_work:
            raise TimeoutError
        if now > _due.get():
            raise Overdue

    def during(self, steps: Iterable[T]) -> Iterator[T]:
        for step in steps:
            self.check()
            yield step


@contextmanager
def due_within(seconds: float) -> Iterator[None]:
    """Raises Overdue from any search that is still running by then."""
    token = _due.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _due.reset(token)
