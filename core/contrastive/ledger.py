"""Which files are inputs and which are outputs, so that no file is ever both."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from contrastive.errors import InputError


class Ledger:
    def __init__(self, keeps_outputs: bool) -> None:
        self._keeps_outputs = keeps_outputs
        self._inputs: dict[object, Path] = {}
        self._outputs: dict[object, tuple[Path, str]] = {}

    def add_input(self, path: Path) -> None:
        for key in _identities(path):
            if key in self._outputs:
                raise _is_an_input(self._outputs[key][0])
            self._inputs[key] = Path(os.path.realpath(path))

    def add_output(self, path: Path, purpose: str) -> None:
        for key in _identities(path):
            # An input may be gone by now, and its number given to another file.
            if key in self._inputs and path.exists() and key in _identities(self._inputs[key]):
                raise _is_an_input(path)
            if (earlier := self._outputs.get(key, (path, purpose))[1]) != purpose:
                raise InputError(f"cannot write {path}: both {earlier} and {purpose} name it")
        if self._keeps_outputs:
            self._outputs.update(dict.fromkeys(_identities(path), (path, purpose)))

    def is_output(self, path: Path) -> bool:
        return any(key in self._outputs for key in _identities(path))


_OF_THE_PROCESS = Ledger(keeps_outputs=False)
_current = ContextVar("ledger", default=_OF_THE_PROCESS)


def ledger() -> Ledger:
    """That of the running command or, in a user's program, that of all it has had us read."""
    return _current.get()


@contextmanager
def command_ledger() -> Iterator[None]:
    token = _current.set(Ledger(keeps_outputs=True))
    try:
        yield
    finally:
        _current.reset(token)


def _identities(path: Path) -> list[object]:
    """What all names of one file have in common. Devices and pipes have no content to lose."""
    found: list[object] = [os.path.realpath(path)]
    with suppress(OSError):
        status = path.stat()
        return [*found, (status.st_dev, status.st_ino)] if path.is_file() else []
    return found


def _is_an_input(output: Path) -> InputError:
    return InputError(f"cannot write {output}: it is one of the inputs")
