"""Starts worker processes, and reuses the idle ones for later calls.

A worker is a new interpreter: a fork can hang for good beside a thread in BLAS, and
`multiprocessing` would run the caller's script again.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from tempfile import mkstemp

from contrastive.runtime import process_groups, wire
from contrastive.runtime.serving import Work, serve

_KEPT_OUTPUT_BYTES = 2000
_MOST_IDLE = max(os.cpu_count() or 1, 8)
_MOST_KEPT_BYTES = 512 * 2**20
"""A process that has used more memory than this is not reused, unless it keeps an object."""
_MOST_KEPT_OBJECTS = 4
"""A process that keeps more objects than this drops the one that was used longest ago."""
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[3:]; from contrastive.runtime.serving import serve; "
    "serve(int(sys.argv[1]), sys.argv[2])"
)


class Process:
    """A worker process, with its pipes and the file that takes what it prints."""

    def __init__(self, path: list[str], inherited: Work | None) -> None:
        """Starts a process with `path` as its `sys.path`.

        Given `inherited` work, it is a fork that has that work already. A fork is safe only if the
        caller has one thread.
        """
        self.path, self.inherited = path, inherited
        self.module: str | None = None
        """The module of its last work, or None if it has had none."""
        self.exit_code: int | None = None
        self.peak_bytes = 0
        """The most memory that it had used when its last work ended."""
        self.kept_keys: list[int] = []
        """The keys of the objects that it keeps for later work, with the last used at the end."""
        self.stale_keys: list[int] = []
        """The keys of the objects that it is to drop as soon as it is idle."""
        self.group = (
            process_groups.ProcessGroup() if process_groups.IS_UNIX else process_groups.JobObject()
        )
        self._output, self._output_name = mkstemp(prefix="contrastive-")
        requests, self.requests = os.pipe()
        self.replies, replies = os.pipe()
        self._child: subprocess.Popen[bytes] | None = None
        self._pid = 0
        start = self._fork if inherited else self._spawn
        try:
            self._pid = start(requests, replies)
        except BaseException:
            self.close()
            raise
        finally:
            os.close(requests)
            os.close(replies)
            self.group.started(self._pid)

    @property
    def is_too_large(self) -> bool:
        """Whether it should end, to give back memory that no later work needs."""
        return self.peak_bytes > _MOST_KEPT_BYTES and not self.kept_keys

    def _spawn(self, requests: int, replies: int) -> int:
        """Starts a new interpreter on these ends of the pipes, and returns its process id."""
        arguments = [str(self.group.lifeline), self._output_name, *self.path]
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *arguments],
            stdin=requests,
            stdout=replies,
            env={"PYTHONHASHSEED": "0", **os.environ},  # All workers break ties alike.
            **self.group.options,
        )
        return self._child.pid

    def _fork(self, requests: int, replies: int) -> int:
        """Forks a worker on these ends of the pipes, and returns its process id."""
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            self.disown()
            os.dup2(requests, 0)
            os.dup2(replies, 1)
            os.close(requests)
            os.close(replies)
            serve(self.group.lifeline, self._output_name, self.inherited)
        finally:
            os._exit(1)

    def printed(self, keep: bool = False) -> bytes:
        """Returns the start of what the process printed, and truncates its output file.

        With `keep`, that start stays in the file. Otherwise the file is emptied.
        """
        if not os.fstat(self._output).st_size:
            return b""
        os.lseek(self._output, 0, os.SEEK_SET)
        start = os.read(self._output, _KEPT_OUTPUT_BYTES)
        os.ftruncate(self._output, len(start) if keep else 0)
        return start

    def kill(self) -> int:
        """Kills the process and whatever it started, and returns its exit code."""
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
        """Closes the process's pipes, and deletes the file of its output."""
        self.disown()
        with suppress(OSError):
            os.unlink(self._output_name)

    def disown(self) -> None:
        """Closes this process's handles to the worker, without killing it or waiting for it."""
        self.group.close()
        for end in (self.requests, self.replies, self._output):
            os.close(end)
        if self._child and self._child.returncode is None:
            self._child.returncode = 0


class Pool:
    """All worker processes of this program. Any thread may use it."""

    def __init__(self) -> None:
        self.may_fork = False
        """Whether a worker may be a fork. The command line sets it, to save a second start-up."""
        self._lock = threading.RLock()
        self._all: set[Process] = set()
        self._idle: list[Process] = []

    def take(self, work: Work, path: list[str], fresh: bool) -> Process:
        """Returns a worker with this `sys.path`: an idle one, unless `fresh`, or else a new one."""
        with self._lock:
            for process in [idle for idle in self._idle if idle.path != path]:
                self.discard(process)
            ranked = [] if fresh else sorted(self._idle, key=lambda idle: _fitness(idle, work))
            for process in reversed(ranked):  # Of equals, the latest comes first.
                if process in self._idle:  # Garbage collection may have called `forget` since.
                    self._idle.remove(process)
                    return process
            can_fork = self.may_fork and process_groups.has_one_thread()
            process = Process(path, work if can_fork else None)
            self._all.add(process)
            return process

    def keep(self, process: Process) -> None:
        """Takes back a worker that is fit for more work."""
        with self._lock:
            self._idle.append(process)
            self._drop_stale_objects(process)
            if len(self._idle) > _MOST_IDLE:
                self.discard(self._idle[0])

    def assign(self, process: Process, key: int | None) -> bool:
        """Records that a busy worker is to keep an object. Returns whether it has it already."""
        if key is None:
            return False
        with self._lock:
            was_kept = key in process.kept_keys
            if was_kept:
                process.kept_keys.remove(key)
            process.kept_keys.append(key)
            if len(process.kept_keys) > _MOST_KEPT_OBJECTS:
                process.stale_keys.append(process.kept_keys.pop(0))
            return was_kept

    def forget(self, key: int) -> None:
        """Has all workers drop an object: the idle ones now, and the others after their work."""
        with self._lock:
            for process in list(self._all):
                if key in process.kept_keys:
                    process.kept_keys.remove(key)
                    process.stale_keys.append(key)
                    if process in self._idle:
                        self._drop_stale_objects(process)

    def _drop_stale_objects(self, process: Process) -> None:
        """Tells an idle worker which objects to drop, and ends it if it is then too large."""
        with suppress(OSError):  # If it has died, its next work goes to a new one.
            while process.stale_keys:
                wire.send(process.requests, pickle.dumps(process.stale_keys.pop()))
        if process.is_too_large:
            self.discard(process)

    def discard(self, process: Process) -> None:
        """Kills a worker, and frees what it held."""
        with self._lock:
            if process in self._idle:
                self._idle.remove(process)
            if process in self._all:
                process.kill()
                self._all.remove(process)
                process.close()

    def owns(self, process: Process) -> bool:
        """Returns whether the worker is still ours. After a fork, all belong to the parent."""
        return process in self._all

    def empty(self) -> None:
        """Ends the idle workers."""
        with self._lock:
            while self._idle:
                self.discard(self._idle[0])

    def _leave_to_parent(self) -> None:
        """Forgets all workers, in the child of a fork."""
        while self._all:
            self._all.pop().disown()
        self._idle = []
        self.may_fork = False
        self._lock = threading.RLock()


def _fitness(process: Process, work: Work) -> tuple[bool, bool, bool]:
    """Ranks an idle worker for some work. Best is one that has its object, then its imports.

    Among equals it is one that keeps nothing, since work that is stopped takes its worker with it.
    """
    return work.key in process.kept_keys, process.module == work.module, not process.kept_keys


pool = Pool()
"""The one pool of this program."""
atexit.register(pool.empty)
if process_groups.IS_UNIX:
    os.register_at_fork(
        before=lambda: pool._lock.acquire(),
        after_in_parent=lambda: pool._lock.release(),
        after_in_child=pool._leave_to_parent,
    )
