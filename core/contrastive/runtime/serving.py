"""The worker's side: takes one order after another, and starts each as a new process would."""

import gc
import math
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from contrastive.errors import BackendError, InputError, described, is_out_of_memory
from contrastive.extension.registry import installed
from contrastive.runtime import process_groups, wire
from contrastive.runtime.wire import Reply

_ALLOCATIONS_PER_COLLECTION = 50_000
"""Python's own 700 has it spend half of its time on going over the clauses of a large problem."""


@dataclass(frozen=True)
class Order:
    produce: Callable[[float], Iterable[object]]
    """Takes the deadline, and yields the messages."""
    prepare: Callable[[], object] | None = None
    """Imports what `produce` needs, before the clock starts."""
    module: str = "contrastive"
    """Where the code comes from."""


class Surroundings(NamedTuple):
    """What a job takes over from its caller."""

    folder: str | None
    environment: dict[str, str]
    path: list[str]
    recursion_limit: int
    own_packages: set[str]

    @classmethod
    def here(cls) -> "Surroundings":
        folder = None
        with suppress(OSError):  # It may have been deleted.
            folder = os.getcwd()
        path = [os.path.join(folder or "", each) for each in sys.path if isinstance(each, str)]
        return cls(
            folder, dict(os.environ), path, sys.getrecursionlimit(), installed().own_packages
        )

    def enter(self) -> None:
        if self.folder:
            os.chdir(self.folder)
        if dict(os.environ) != self.environment:
            os.environ.clear()
            os.environ.update(self.environment)
        sys.path[:] = self.path
        sys.setrecursionlimit(self.recursion_limit)


def sendable(error: BaseException) -> InputError | BackendError:
    if is_out_of_memory(error):
        return BackendError("ran out of memory")
    if isinstance(error, InputError):
        return InputError(str(error))
    own = isinstance(error, BackendError)
    return BackendError(str(error) if own else f"raised {described(error)}")


def serve(lifeline: int, output: str, inherited: Order | None = None) -> NoReturn:
    """Orders come on standard input and replies go to standard output, until the caller is gone."""
    code = 1
    try:
        gc.freeze()  # In a fork, collecting the caller's objects would copy all of its memory.
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        server = _Server(output)
        process_groups.hold_on(lifeline)
        while server.take(inherited):
            inherited = None
        code = 0
    finally:
        os._exit(code)


class _Server:
    def __init__(self, output: str) -> None:
        self._orders, self._replies = os.dup(0), os.dup(1)
        for number, path in enumerate((os.devnull, output)):
            os.dup2(opened := os.open(path, os.O_RDWR | os.O_APPEND), number)
            os.close(opened)
        self._stdout = open(1, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
        if process_groups.IS_UNIX:
            os.unlink(output)
            # Or a backend's fork would hide the worker's death.
            os.register_at_fork(after_in_child=lambda: os.dup2(0, self._replies, False) and None)
        self._seen = set(sys.modules)
        self._editable: dict[str, float] = {}
        """The files of the user's own modules, with when they were last changed."""

    def take(self, inherited: Order | None) -> bool:
        """Carry out one order. False if a new worker must take it instead."""
        surroundings, module, prepare = pickle.loads(wire.receive(self._orders))
        if any(_changed_at(file) != then for file, then in self._editable.items()):
            return False
        sys.stdout = self._stdout
        self._reply(Reply.ACCEPTED, os.getpid())
        self._is_clean = False
        for message in self._messages(surroundings, prepare, inherited):
            self._reply(Reply.MESSAGE, message)
        process_groups.end_after(math.inf)
        os.chdir(os.path.abspath(os.sep))  # A folder in use cannot be unmounted or deleted.
        self._note_imports(own := surroundings.own_packages)
        package = module.partition(".")[0]
        if package not in own:
            process_groups.flush_c_output()  # Or it would be laid to the next job.
        is_clean = self._is_clean and (package in own or self._forget(package))
        self._reply(Reply.DONE, (is_clean, process_groups.own_peak_bytes()))
        return True

    def _messages(
        self, surroundings: Surroundings, prepare: bytes, inherited: Order | None
    ) -> Iterator[object]:
        try:
            surroundings.enter()
            if step := inherited.prepare if inherited else _arrived(prepare):
                step()
            children, threads = process_groups.traces_of_children(), threading.active_count()
            self._reply(Reply.READY, None)
            deadline = pickle.loads(wire.receive(self._orders))
            process_groups.end_after(deadline - time.monotonic())
            produce = inherited.produce if inherited else _arrived(wire.receive(self._orders))
            for message in produce(deadline):
                if time.monotonic() > deadline:
                    return
                yield message
            is_alone = threading.active_count() <= threads
            self._is_clean = is_alone and process_groups.traces_of_children() == children
            return
        except (Exception, SystemExit) as error:
            fault = sendable(error)
        yield fault  # Only here has the error let go of the memory that it held.

    def _reply(self, reply: Reply, value: object) -> None:
        self._stdout.flush()
        wire.send(self._replies, wire.dumps((reply.value, value)))

    def _note_imports(self, own: set[str]) -> None:
        if len(sys.modules) == len(self._seen):
            return
        for name in sys.modules.keys() - self._seen:
            if name.partition(".")[0] not in own and (file := _editable_file(name)):
                self._editable[file] = _changed_at(file)
        self._seen = set(sys.modules)

    def _forget(self, package: str) -> bool:
        """Have the next job import a user's package anew. False if that takes a new process."""
        if package != "__main__" and _editable_file(package):
            names = [name for name in sys.modules if name.partition(".")[0] == package]
            if not all((_editable_file(name) or ".py").endswith(".py") for name in names):
                return False
            for name in names:
                del sys.modules[name]
            self._seen = set(sys.modules)
        gc.collect()  # A class that came as code is used again for as long as it lives.
        return True


def _arrived(payload: bytes) -> Callable[..., Iterable[object]]:
    gc.disable()  # It would go over a large formula many times while that is built.
    try:
        return pickle.loads(payload)  # type: ignore[no-any-return]
    except Exception as error:
        if is_out_of_memory(error):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise BackendError(f"could not be loaded in a worker process ({cause})") from None
    finally:
        gc.enable()


def _editable_file(module: str) -> str | None:
    """The file of a module that is not an installed library's."""
    if module.partition(".")[0] in sys.stdlib_module_names:
        return None
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    is_editable = isinstance(file, str) and f"-packages{os.sep}" not in file
    return file if is_editable else None


def _changed_at(file: str) -> float:
    with suppress(OSError):
        return os.stat(file).st_mtime
    return 0
