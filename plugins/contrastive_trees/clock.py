"""Tells a search when it must stop: at a deadline, or after a given amount of work."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from typing import TypeVar

T = TypeVar("T")

_due = ContextVar("due", default=inf)
"""The time after which `Clock.check` raises Overdue."""


class Overdue(BaseException):
    """Raised to call a question off. It is no Exception, so that no handler of faults stops it."""


@dataclass(slots=True)
class Clock:
    """The time and the work that a search may use, and the work that it has done."""

    deadline: float = inf
    """On the clock of `time.monotonic`."""
    most_work: float = inf
    """The `work` beyond which the search must stop."""
    work: int = 0
    """The nodes of trees that have been read. Unlike time, it is the same on every run."""

    def check(self) -> None:
        """Raises TimeoutError if the time or the work is used up, or Overdue under `due_within`."""
        now = time.monotonic()
        if now > self.deadline or self.work > self.most_work:
            raise TimeoutError
        if now > _due.get():
            raise Overdue

    def during(self, steps: Iterable[T]) -> Iterator[T]:
        """Yields the steps, and checks the clock before each."""
        for step in steps:
            self.check()
            yield step


def seconds_until(deadline: float) -> float:
    """Returns the time that is left, as a time limit, which must be above 0."""
    return max(deadline - time.monotonic(), 1e-3)


@contextmanager
def due_within(seconds: float) -> Iterator[None]:
    """Makes any search in the block raise Overdue if it is still running after so long."""
    token = _due.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _due.reset(token)
