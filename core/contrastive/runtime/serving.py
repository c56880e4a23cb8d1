"""The main loop of a worker process: it takes one piece of work after another from its caller.

Requests come on standard input and replies go to standard output. `wire.Reply` lists the steps, and
`worker.py` is the caller's side.

A *worker* is a child process that runs a search, so that it can be killed at the time limit. The
*lifeline* is a pipe whose closing tells it that the caller is gone.
"""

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
from functools import partial
from typing import NamedTuple, NoReturn

from contrastive.errors import BackendError, is_out_of_memory, reportable
from contrastive.runtime import process_groups, wire
from contrastive.runtime.wire import Reply

_ALLOCATIONS_PER_COLLECTION = 50_000
"""Python's own 700 has it spend half of its time on going over the clauses of a large problem."""
kept_objects: dict[int, object] = {}
"""What this worker keeps from one piece of work to the next, by key. See `kept.py`."""


@dataclass(frozen=True)
class Work:
    """Something for a worker to do, which yields messages for the caller."""

    produce: Callable[[float], Iterable[object]]
    """Takes the deadline, and yields the messages."""
    prepare: Callable[[], object] | None = None
    """Imports what `produce` needs, before the clock starts."""
    module: str = "contrastive"
    """Where the code comes from. A worker that has imported it already is preferred."""
    key: int | None = None
    """The key of what `produce` leaves in `kept_objects`. A worker that has it is preferred."""
    resume: Callable[[float], Iterable[object]] | None = None
    """Takes the place of `produce` in a worker that has the `key`."""


class Surroundings(NamedTuple):
    """The state of the caller's process that a worker takes over for each piece of work."""

    folder: str | None
    environment: dict[str, str]
    path: list[str]
    recursion_limit: int

    @classmethod
    def here(cls) -> "Surroundings":
        """Returns the state of this process."""
        folder = None
        with suppress(OSError):  # It may have been deleted.
            folder = os.getcwd()
        path = [os.path.join(folder or "", entry) for entry in sys.path if isinstance(entry, str)]
        return cls(folder, dict(os.environ), path, sys.getrecursionlimit())

    def enter(self) -> None:
        """Puts this process into that state."""
        if self.folder:
            os.chdir(self.folder)
        if dict(os.environ) != self.environment:
            os.environ.clear()
            os.environ.update(self.environment)
        sys.path[:] = self.path
        sys.setrecursionlimit(self.recursion_limit)


def serve(lifeline: int, output: str, inherited: Work | None = None) -> NoReturn:
    """Runs the worker until its caller is gone, and then exits the process.

    What the work prints goes to the file `output`. A fork has `inherited` its first work, which
    then need not be pickled.
    """
    try:
        gc.freeze()  # In a fork, collecting the caller's objects would copy all of its memory.
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        server = _Server(output)
        process_groups.die_with_caller(lifeline)
        while True:
            server.do_next(inherited)
            inherited = None
    finally:
        os._exit(1)


class _Server:
    """The worker's ends of the pipes. It moves them away from where a solver might print."""

    def __init__(self, output: str) -> None:
        self._requests, self._replies = os.dup(0), os.dup(1)
        for number, path in enumerate((os.devnull, output)):
            opened = os.open(path, os.O_RDWR | os.O_APPEND)
            os.dup2(opened, number)
            os.close(opened)
        self._stdout = open(1, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
        if process_groups.IS_UNIX:
            os.unlink(output)
            # Or a backend's fork would hide the worker's death.
            os.register_at_fork(after_in_child=partial(os.dup2, 0, self._replies, False))
        self._is_clean = False
        """Whether the last work ran to its end, and left no thread or process behind."""

    def do_next(self, inherited: Work | None) -> None:
        """Waits for the next request, and serves it. Raises EOFError if the caller is gone.

        A request opens a piece of work, or is the key of a kept object to drop.
        """
        request = pickle.loads(wire.receive(self._requests))
        if isinstance(request, int):
            kept_objects.pop(request, None)
            return
        surroundings, pickled_prepare = request
        sys.stdout = self._stdout
        self._reply(Reply.ACCEPTED, os.getpid())
        self._is_clean = False
        for message in self._messages(surroundings, pickled_prepare, inherited):
            self._reply(Reply.MESSAGE, message)
        process_groups.end_after(math.inf)
        os.chdir(os.path.abspath(os.sep))  # A folder in use cannot be unmounted or deleted.
        process_groups.flush_c_output()  # Or the next backend would be blamed for it.
        self._reply(Reply.DONE, (self._is_clean, process_groups.own_peak_bytes()))

    def _messages(
        self, surroundings: Surroundings, pickled_prepare: bytes, inherited: Work | None
    ) -> Iterator[object]:
        """Yields the messages of one piece of work until its deadline. An error is the last one."""
        try:
            surroundings.enter()
            prepare = inherited.prepare if inherited else _unpickled(pickled_prepare)
            if prepare:
                prepare()
            children = process_groups.traces_of_children()
            threads = threading.active_count()
            self._reply(Reply.READY, None)
            deadline = pickle.loads(wire.receive(self._requests))
            process_groups.end_after(deadline - time.monotonic())
            produce = inherited.produce if inherited else _unpickled(wire.receive(self._requests))
            message = None
            for message in produce(deadline):
                if time.monotonic() > deadline:
                    return
                yield message
            if isinstance(message, BackendError):  # It failed, and may have left anything behind.
                return
            is_alone = threading.active_count() <= threads
            self._is_clean = is_alone and process_groups.traces_of_children() == children
            return
        except (Exception, SystemExit) as error:
            fault = reportable(error)
        yield fault  # Only here has the error let go of the memory that it held.

    def _reply(self, reply: Reply, value: object) -> None:
        """Sends a reply to the caller, after all that the work has printed so far."""
        self._stdout.flush()
        wire.send(self._replies, wire.dumps((reply.value, value)))


def _unpickled(payload: bytes) -> Callable[..., Iterable[object]]:
    """Returns the function in a pickle. Raises BackendError if it cannot be loaded."""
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
