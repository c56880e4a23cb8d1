"""Records which files are inputs and which are outputs, so that no input is overwritten."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from contrastive.errors import InputError


class Ledger:
    """The files that were read and, with `keeps_outputs`, those that are to be written."""

    def __init__(self, keeps_outputs: bool) -> None:
        self._keeps_outputs = keeps_outputs
        self._inputs: dict[object, Path] = {}
        self._outputs: dict[object, tuple[Path, str]] = {}

    def add_input(self, path: Path) -> None:
        """Records a file that is read. Raises InputError if it is an output."""
        for key in _identities(path):
            if key in self._outputs:
                raise _is_an_input(self._outputs[key][0])
            self._inputs[key] = Path(os.path.realpath(path))

    def add_output(self, path: Path, purpose: str) -> None:
        """Records a file to write. Raises InputError if it is an input, or has another purpose."""
        for key in _identities(path):
            # An input may be gone by now, and its number given to another file.
            if key in self._inputs and path.exists() and key in _identities(self._inputs[key]):
                raise _is_an_input(path)
            _, earlier = self._outputs.get(key, (path, purpose))
            if earlier != purpose:
                raise InputError(f"cannot write {path}: both {earlier} and {purpose} name it")
        if self._keeps_outputs:
            self._outputs.update(dict.fromkeys(_identities(path), (path, purpose)))

    def is_output(self, path: Path) -> bool:
        """Returns whether the file is recorded as an output, under any name."""
        return any(key in self._outputs for key in _identities(path))


_OF_THE_PROCESS = Ledger(keeps_outputs=False)
_current = ContextVar("ledger", default=_OF_THE_PROCESS)


def ledger() -> Ledger:
    """Returns the ledger of the running command or, in a user's program, that of the process."""
    return _current.get()


@contextmanager
def command_ledger() -> Iterator[None]:
    """Gives one command a ledger of its own."""
    token = _current.set(Ledger(keeps_outputs=True))
    try:
        yield
    finally:
        _current.reset(token)


def _identities(path: Path) -> list[object]:
    """Returns the keys that all names of one file share. Devices and pipes have none."""
    real_path = os.path.realpath(path)
    with suppress(OSError):
        status = path.stat()
        return [real_path, (status.st_dev, status.st_ino)] if path.is_file() else []
    return [real_path]


def _is_an_input(output: Path) -> InputError:
    """Returns the error for an output that would overwrite an input."""
    return InputError(f"cannot write {output}: it is one of the inputs")
