"""How values travel between a caller and its worker: pickles, each after its length."""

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
    READY = auto()
    MESSAGE = auto()
    DONE = auto()


def send(pipe: int, payload: bytes) -> None:
    left = memoryview(len(payload).to_bytes(_LENGTH_BYTES) + payload)
    while left:
        left = left[os.write(pipe, left) :]


def receive(pipe: int) -> bytes:
    """The next payload. EOFError if the other side is gone."""
    return _read(pipe, int.from_bytes(_read(pipe, _LENGTH_BYTES)))


def dumps(value: object) -> bytes:
    """Classes and functions go by name or, if a worker could not import them, as code."""
    try:
        _ByName(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        from cloudpickle import Pickler

        class AsCode(Pickler):  # type: ignore[misc]
            def reducer_override(self, item: object) -> Any:
                return _reduced(item) if type(item) is Problem else super().reducer_override(item)

        AsCode(file := io.BytesIO()).dump(value)
    return file.getvalue()


class _ByName(pickle.Pickler):
    def reducer_override(self, item: object) -> Any:
        if isinstance(item, type | FunctionType) and item.__module__ == "__main__":
            raise pickle.PicklingError("a worker does not run the caller's script")
        return _reduced(item) if type(item) is Problem else NotImplemented


def _reduced(problem: Problem) -> tuple[Any, ...]:
    """All of its formulas in one piece, so that what they share stays shared."""
    rest = dict(vars(problem))
    keys = [key for key, value in rest.items() if isinstance(value, Formula)]
    return _problem, (keys, pack([rest.pop(key) for key in keys])), rest


def _problem(keys: list[str], formulas: Packed) -> Problem:
    problem = object.__new__(Problem)
    vars(problem).update(zip(keys, unpack(formulas), strict=True))
    return problem


def _read(pipe: int, count: int) -> bytes:
    pieces = []
    while count:
        if not (piece := os.read(pipe, min(count, _PIECE_BYTES))):
            raise EOFError
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)
