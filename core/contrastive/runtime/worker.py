"""Runs one piece of work in a worker process, and passes on its messages.

Solvers hold the GIL while they run in C, so only killing their process enforces a time limit. A
thread does all the blocking I/O, so the caller can watch the deadline and get Ctrl-C. `serving.py`
is the worker's side.
"""

import pickle
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from contrastive.errors import BackendError, is_out_of_memory, reportable
from contrastive.runtime import wire
from contrastive.runtime.processes import pool
from contrastive.runtime.serving import Surroundings, Work
from contrastive.runtime.wire import Reply

_LONGEST_FREE_START = 10.0
"""Seconds of starting and importing that do not count against the time limit."""
_MOST_UNREAD = 1000
"""The worker blocks once this many of its messages are unread."""
_TICK = 0.1
"""The seconds between two looks at the clock and at what the workers have printed."""
_END = object()
"""The last item that a worker's thread puts into the inbox."""

Inbox = SimpleQueue[tuple["Worker", object]]
"""The messages of all workers, each with its sender."""


class Worker:
    """One piece of work in a process from the pool. `listen` starts it, and `close` ends it.

    `deadline` is on the clock of `time.monotonic`. With `fresh`, a new process does the work, and
    is not reused.
    """

    def __init__(self, work: Work, deadline: float, fresh: bool = False) -> None:
        self.printed = b""
        """The start of what the worker wrote to standard output."""
        self.peak_bytes = 0
        """The process's peak memory, known once the work has ended."""
        self._work, self._deadline, self._fresh = work, deadline, fresh
        self._created = time.monotonic()
        self._ready_after: float | None = None
        self._surroundings = Surroundings.here()
        self._unread_slots = threading.Semaphore(_MOST_UNREAD)
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._is_talking = False
        """Whether the thread is using the process's pipes, which must then stay open."""
        self._is_stopped = False
        """Whether the work is over. Messages that came in time may still wait for the listener."""
        self._is_closed = False
        """Whether the listener wants no more messages."""
        self._is_clean = False
        """Whether the process has reported that it is fit for more work."""
        self._process = pool.take(work, self._surroundings.path, fresh)

    @property
    def delay(self) -> float:
        """The seconds that the process took to start, at most 10. They extend the deadline."""
        if self._ready_after is not None:
            return self._ready_after
        return min(time.monotonic() - self._created, _LONGEST_FREE_START)

    def close(self, is_ending: bool = False) -> None:
        """Gives the process back if its work ended cleanly, and else kills it and all it started.

        `is_ending` says that the last message has come, so the process gets a moment to report that
        it can be reused.
        """
        if self._is_closed or not pool.owns(self._process):
            return
        try:
            if is_ending and self._thread:
                self._thread.join(_TICK)  # Waiting is quicker than starting a new process.
        finally:
            with self._lock:
                self._is_closed = True
                self._stop()
                self.printed = self._process.printed()
                if not self._is_talking:
                    self._release()

    def _stop(self) -> None:
        """Records the peak memory, and kills the process unless it is fit for more work."""
        with self._lock:
            if self._is_stopped:
                return
            self._is_stopped = True
            group = self._process.group
            if self._process.exit_code is None:
                self.peak_bytes = max(self.peak_bytes, group.peak_bytes())
            self._process.peak_bytes = self.peak_bytes
            is_spent = self._fresh or self._process.is_too_large or group.has_others()
            if is_spent or not self._is_clean:
                self._process.kill()
            self._unread_slots.release(_MOST_UNREAD)

    def _release(self) -> None:
        """Gives the process back to the pool, alive or dead."""
        if self._process.exit_code is None:
            pool.keep(self._process)
        else:
            pool.discard(self._process)

    def _start(self, inbox: Inbox) -> None:
        """Starts the thread that talks to the process."""
        self._thread = threading.Thread(target=self._talk, args=(inbox,), daemon=True)
        self._thread.start()

    def _talk(self, inbox: Inbox) -> None:
        """Puts each message into the inbox, then any fault, then `_END`. The thread runs it."""
        with self._lock:
            if self._is_closed:
                return
            self._is_talking = True
        try:
            for message in self._messages():
                if not self._is_stopped:
                    self._unread_slots.acquire()
                inbox.put((self, message))
        except (EOFError, OSError):
            with self._lock:
                death = None if self._is_stopped else _crash_error(self._process.kill())
                if death:
                    inbox.put((self, death))
        except Exception as error:
            inbox.put((self, reportable(error)))
        finally:
            with self._lock:
                self._is_talking = False
                if self._is_closed:
                    self._release()
            inbox.put((self, _END))

    def _messages(self) -> Iterator[object]:
        """Sends the work to the process, and yields its messages."""
        self._hand_over()
        process = self._process
        while True:
            reply, value = pickle.loads(wire.receive(process.replies))
            if Reply(reply) is Reply.READY:
                self._ready_after = self.delay
                wire.send(process.requests, pickle.dumps(self._deadline + self.delay))
                is_resumed = pool.assign(process, self._work.key)
                # A forked process has the work already.
                if not process.inherited:
                    produce = self._work.resume if is_resumed else self._work.produce
                    wire.send(process.requests, _pickled(produce))
                process.inherited = None
            elif Reply(reply) is Reply.MESSAGE:
                yield value
            else:
                self._is_clean, self.peak_bytes = value
                return

    def _hand_over(self) -> None:
        """Sends the first request. If a reused process has died, a new one gets it."""
        # A forked process has the work already, so nothing is pickled for it.
        prepare = b"" if self._process.inherited else _pickled(self._work.prepare)
        opening = pickle.dumps((self._surroundings, prepare))
        while True:
            is_new = self._process.module is None
            self._process.module = self._work.module
            try:
                wire.send(self._process.requests, opening)
                _, pid = pickle.loads(wire.receive(self._process.replies))
            except (EOFError, OSError):
                with self._lock:
                    if is_new or self._is_stopped:
                        raise
                    dead = self._process
                    self._process = pool.take(self._work, self._surroundings.path, fresh=True)
                    pool.discard(dead)
            else:
                if is_new:
                    self._process.group.adopt(pid)
                return


def listen(workers: Iterable[Worker]) -> Iterator[tuple[Worker, object]]:
    """Starts the workers, and yields each message with its sender until all end or time is up.

    A crash comes as a BackendError. Messages that were sent in time are delivered even if the
    listener is late.
    """
    inbox = Inbox()
    running = list(workers)
    for worker in running:
        worker._start(inbox)
    while running := [worker for worker in running if not worker._is_closed]:
        wait = _TICK
        for worker in running:
            with worker._lock:
                # Truncates the output file to its start, so that a solver cannot fill the disk.
                worker._process.printed(keep=True)
            seconds_left = worker._deadline + worker.delay - time.monotonic()
            if seconds_left <= 0:
                worker._stop()
            else:
                wait = min(wait, seconds_left)
        try:
            worker, message = inbox.get(timeout=wait)
        except Empty:
            if wait == _TICK:  # The thread of a stopped worker may still be pickling.
                running = [worker for worker in running if not worker._is_stopped]
            continue
        worker._unread_slots.release()
        if message is _END:
            worker.close()
        elif not worker._is_closed:
            yield worker, message


def _pickled(value: object) -> bytes:
    """Returns the value as bytes for a worker. Raises BackendError if it cannot be pickled."""
    try:
        return wire.dumps(value)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise BackendError(
            f"cannot be sent to a worker process ({error}); the backend, its options and the "
            "problem must be picklable, so open files, locks and solvers inside `solve`"
        ) from None


def _crash_error(code: int) -> BackendError | None:
    """Returns the error for a worker's exit code, or None if its own alarm ended it."""
    if -code == getattr(signal, "SIGALRM", None):
        return None
    cause = f"exit code {code}"
    with suppress(ValueError):
        cause = signal.strsignal(-code) or cause
    # C solvers abort or follow a null pointer when they get no memory, and the kernel kills.
    return BackendError(f"crashed ({cause})" + ("; it may have run out of memory" if code else ""))
