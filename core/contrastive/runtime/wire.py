"""How values travel between a caller and its worker: pickles, each after its length.

A *worker* is a child process that runs a search, so that it can be killed at the time limit.
"""

import io
import os
import pickle
from enum import Enum, auto
from types import FunctionType
from typing import Any

from contrastive.ir.problem import Problem
from contrastive.logic.formula import Formula, Packed, pack, unpack

_LENGTH_BYTES = 8
_PIECE_BYTES = 2**20


class Reply(Enum):
    """What a worker says about a job, in this order. Each comes with a value."""

    ACCEPTED = auto()
    """The worker is alive. The value is its process id."""
    READY = auto()
    """The worker has done its imports, and waits for the deadline."""
    MESSAGE = auto()
    """The value is one that the work has yielded."""
    DONE = auto()
    """The value is whether the process can be used again, and its peak memory."""


def send(pipe: int, payload: bytes) -> None:
    """Writes a payload to a pipe, after its length."""
    unsent = memoryview(len(payload).to_bytes(_LENGTH_BYTES) + payload)
    while unsent:
        unsent = unsent[os.write(pipe, unsent) :]


def receive(pipe: int) -> bytes:
    """Returns the next payload from a pipe. Raises EOFError if the other side is gone."""
    return _read(pipe, int.from_bytes(_read(pipe, _LENGTH_BYTES)))


def dumps(value: object) -> bytes:
    """Returns a pickle. Classes and functions go by name or, if a worker lacks them, as code."""
    file = io.BytesIO()
    try:
        _ByName(file, pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        from cloudpickle import Pickler

        class AsCode(Pickler):  # type: ignore[misc]
            def reducer_override(self, item: object) -> Any:
                return _reduced(item) if type(item) is Problem else super().reducer_override(item)

        file = io.BytesIO()
        AsCode(file).dump(value)
    return file.getvalue()


class _ByName(pickle.Pickler):
    """The standard pickler, except that it refuses what the caller's script defines."""

    def reducer_override(self, item: object) -> Any:
        """Returns how to pickle a problem, and leaves all else to the standard rules."""
        if isinstance(item, type | FunctionType) and item.__module__ == "__main__":
            raise pickle.PicklingError("a worker does not run the caller's script")
        return _reduced(item) if type(item) is Problem else NotImplemented


def _reduced(problem: Problem) -> tuple[Any, ...]:
    """Tells pickle to send a problem's formulas in one piece, so that shared nodes stay shared."""
    fields = dict(vars(problem))
    keys = [key for key, value in fields.items() if isinstance(value, Formula)]
    return _problem, (keys, pack([fields.pop(key) for key in keys])), fields


def _problem(keys: list[str], formulas: Packed) -> Problem:
    """Returns a problem with just these formulas. Pickle then adds its other fields."""
    problem = object.__new__(Problem)
    vars(problem).update(zip(keys, unpack(formulas), strict=True))
    return problem


def _read(pipe: int, count: int) -> bytes:
    """Returns exactly `count` bytes from a pipe."""
    pieces = []
    while count:
        piece = os.read(pipe, min(count, _PIECE_BYTES))
        if not piece:
            raise EOFError
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)
