"""A forked process that streams messages to its parent and never outlives it.

Solvers hold the interpreter while they run in C, so only killing them keeps a time limit.
Forking takes milliseconds and, unlike spawning, never imports the user's script again.
"""

import fcntl
import gc
import math
import os
import pickle
import resource
import selectors
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NoReturn

_LENGTH_BYTES = 8
_KEPT_OUTPUT_BYTES = 2000
_LONGEST_WAIT = 3600.0
_forking = threading.Lock()
_parent_ends: set[int] = set()


class Worker:
    def __init__(self, produce: Callable[[], Iterable[object]], deadline: float) -> None:
        self.printed = b""
        """The start of what the worker wrote to standard output."""
        self.exit_code: int | None = None
        self.peak_bytes = 0
        self._unread = bytearray()
        with _forking:
            self._messages, messages = os.pipe()
            self._output, output = os.pipe()
            lifeline, self._lifeline = os.pipe()
            _parent_ends.update((self._messages, self._output, self._lifeline))
            self._pid = os.fork()
            if self._pid == 0:
                _serve(produce, deadline, messages, output, lifeline)
            for end in (messages, output, lifeline):
                os.close(end)
        os.set_blocking(self._output, False)

    def close(self) -> None:
        """Kill the worker and whatever it started."""
        if self.exit_code is not None:
            return
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(self._pid, signal.SIGKILL)
        self.exit_code = -signal.SIGKILL
        with suppress(ChildProcessError):  # The host program may reap children itself.
            _, status, usage = os.wait4(self._pid, 0)
            self.exit_code = os.waitstatus_to_exitcode(status)
            self.peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        self._read_output()
        with _forking:
            for end in (self._messages, self._output, self._lifeline):
                _parent_ends.discard(end)
                os.close(end)

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            self.printed = (self.printed + os.read(self._output, 1 << 16))[:_KEPT_OUTPUT_BYTES]

    def _read_messages(self) -> Iterator[object]:
        chunk = os.read(self._messages, 1 << 20)
        self._unread += chunk
        while len(self._unread) >= _LENGTH_BYTES:
            end = _LENGTH_BYTES + int.from_bytes(self._unread[:_LENGTH_BYTES])
            if len(self._unread) < end:
                break
            message = pickle.loads(self._unread[_LENGTH_BYTES:end])
            del self._unread[:end]
            yield message
        if not chunk:
            self.close()
            yield None


def listen(workers: Iterable[Worker], deadline: float) -> Iterator[tuple[Worker, object]]:
    """Each message as it comes, and None when a worker dies, until all are stopped or time is up.

    Messages that were sent in time are delivered even if the listener is late.
    """
    workers = list(workers)
    while running := [worker for worker in workers if worker.exit_code is None]:
        left = deadline - time.monotonic()
        with selectors.PollSelector() as selector:
            for worker in running:
                selector.register(worker._messages, selectors.EVENT_READ, worker)
                if left > 0:
                    selector.register(worker._output, selectors.EVENT_READ, worker)
                else:
                    with suppress(ProcessLookupError):
                        os.kill(worker._pid, signal.SIGSTOP)
            ready = selector.select(min(max(left, 0), _LONGEST_WAIT))
        if not ready and left <= 0:
            return
        for key, _ in ready:
            if key.data.exit_code is not None:
                continue
            if key.fd == key.data._output:
                key.data._read_output()
            else:
                yield from ((key.data, message) for message in key.data._read_messages())


def _serve(
    produce: Callable[[], Iterable[object]], deadline: float, messages: int, output: int, life: int
) -> NoReturn:
    code = 1
    try:
        gc.freeze()  # Collecting the parent's objects would copy all of its memory.
        _forking.release()
        while _parent_ends:
            os.close(_parent_ends.pop())
        _detach(deadline, life)
        os.dup2(output, 1)
        sys.stdout = open(1, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        with open(messages, "wb", closefd=False) as pipe:
            for message in produce():
                payload = pickle.dumps(message)
                sys.stdout.flush()
                pipe.write(len(payload).to_bytes(_LENGTH_BYTES) + payload)
                pipe.flush()
        code = 0
    finally:
        os._exit(code)


def _detach(deadline: float, lifeline: int) -> None:
    """Leave Ctrl-C to the parent, and arrange to die with it even while stuck in C."""
    os.setsid()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    if (left := deadline - time.monotonic()) < 2**30:
        signal.alarm(max(math.ceil(left), 0) + 2)
    if sys.platform == "linux":
        # When the parent's end of this pipe closes, the kernel kills our process group.
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(lifeline, 1)
            os._exit(1)  # The read returned, so the parent was already gone.
