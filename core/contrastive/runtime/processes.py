"""Starts worker processes, and keeps the idle ones for the next call.

A worker is a new interpreter: a fork can hang for good beside a thread in BLAS, and
`multiprocessing` would run the caller's script again.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from tempfile import mkstemp

from contrastive.runtime import process_groups
from contrastive.runtime.serving import Order, serve

_KEPT_OUTPUT_BYTES = 2000
_MOST_IDLE = max(os.cpu_count() or 1, 8)
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[3:]; from contrastive.runtime.serving import serve; "
    "serve(int(sys.argv[1]), sys.argv[2])"
)


class Process:
    def __init__(self, path: list[str], inherited: Order | None) -> None:
        """With an order to inherit it is a fork, which is safe only if there is one thread."""
        self.path, self.inherited = path, inherited
        self.module: str | None = None
        """That of its last order."""
        self.exit_code: int | None = None
        self.group = (
            process_groups.ProcessGroup() if process_groups.IS_UNIX else process_groups.JobObject()
        )
        self._output, self._output_name = mkstemp(prefix="contrastive-")
        (orders, self.orders), (self.replies, replies) = os.pipe(), os.pipe()
        self._child: subprocess.Popen[bytes] | None = None
        self._pid = 0
        try:
            self._pid = self._fork(orders, replies) if inherited else self._spawn(orders, replies)
        except BaseException:
            self.close()
            raise
        finally:
            os.close(orders)
            os.close(replies)
            self.group.started(self._pid)

    def _spawn(self, orders: int, replies: int) -> int:
        arguments = [str(self.group.lifeline), self._output_name, *self.path]
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *arguments],
            stdin=orders,
            stdout=replies,
            env={"PYTHONHASHSEED": "0", **os.environ},  # All workers break ties alike.
            **self.group.options,
        )
        return self._child.pid

    def _fork(self, orders: int, replies: int) -> int:
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            self.disown()
            os.dup2(orders, 0)
            os.dup2(replies, 1)
            os.close(orders)
            os.close(replies)
            serve(self.group.lifeline, self._output_name, self.inherited)
        finally:
            os._exit(1)

    def printed(self, keep: bool = False) -> bytes:
        """The start of what it wrote to standard output. The rest is dropped."""
        if not os.fstat(self._output).st_size:
            return b""
        os.lseek(self._output, 0, os.SEEK_SET)
        start = os.read(self._output, _KEPT_OUTPUT_BYTES)
        os.ftruncate(self._output, len(start) if keep else 0)
        return start

    def kill(self) -> int:
        """Kill it and whatever it started, and return its exit code."""
        if self.exit_code is None:
            self.group.kill()
            if self._child:
                self._child.kill()
                self.exit_code = self._child.wait()
            else:
                self.exit_code = -signal.SIGKILL
                with suppress(ChildProcessError, ProcessLookupError):
                    os.kill(self._pid, signal.SIGKILL)
                    self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self.exit_code

    def close(self) -> None:
        self.disown()
        with suppress(OSError):
            os.unlink(self._output_name)

    def disown(self) -> None:
        """Let go of it, without touching it."""
        self.group.close()
        for end in (self.orders, self.replies, self._output):
            os.close(end)
        if self._child and self._child.returncode is None:
            self._child.returncode = 0


class Pool:
    def __init__(self) -> None:
        self.may_fork = False
        """Set by the command line, where one short job should not pay for a second start."""
        self._lock = threading.RLock()
        self._all: set[Process] = set()
        self._idle: list[Process] = []

    def take(self, order: Order, path: list[str], fresh: bool) -> Process:
        with self._lock:
            for process in [each for each in self._idle if each.path != path]:
                self.discard(process)
            if self._idle and not fresh:
                process = max(reversed(self._idle), key=lambda each: each.module == order.module)
                self._idle.remove(process)
                return process
            forks = self.may_fork and process_groups.has_one_thread()
            self._all.add(process := Process(path, order if forks else None))
            return process

    def keep(self, process: Process) -> None:
        with self._lock:
            self._idle.append(process)
            if len(self._idle) > _MOST_IDLE:
                self.discard(self._idle[0])

    def discard(self, process: Process) -> None:
        with self._lock:
            if process in self._idle:
                self._idle.remove(process)
            if process in self._all:
                process.kill()
                self._all.remove(process)
                process.close()

    def owns(self, process: Process) -> bool:
        return process in self._all

    def empty(self) -> None:
        """End the idle workers."""
        with self._lock:
            while self._idle:
                self.discard(self._idle[0])

    def _leave_to_parent(self) -> None:
        while self._all:
            self._all.pop().disown()
        self._idle, self.may_fork = [], False
        self._lock = threading.RLock()


pool = Pool()
atexit.register(pool.empty)
if process_groups.IS_UNIX:
    os.register_at_fork(
        before=lambda: pool._lock.acquire(),
        after_in_parent=lambda: pool._lock.release(),
        after_in_child=pool._leave_to_parent,
    )
