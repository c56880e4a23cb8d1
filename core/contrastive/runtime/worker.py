"""One order in a worker process, as its caller sees it: messages, until it ends or is killed.

Solvers hold the interpreter while they run in C, so only killing them keeps a time limit.
A thread does all that can block, which leaves the caller free for the clock and for Ctrl-C.
"""

import pickle
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from contrastive.errors import BackendError, is_out_of_memory
from contrastive.runtime import wire
from contrastive.runtime.processes import pool
from contrastive.runtime.serving import Order, Surroundings, sendable
from contrastive.runtime.wire import Reply

_LONGEST_FREE_START = 10.0
"""Seconds of starting and importing that do not count against the time limit."""
_MOST_KEPT_BYTES = 512 * 2**20
_MOST_UNREAD = 1000
_TICK = 0.1
_END = object()

Inbox = SimpleQueue[tuple["Worker", object]]


class Worker:
    def __init__(self, order: Order, deadline: float, fresh: bool = False) -> None:
        self.printed = b""
        """The start of what the worker wrote to standard output."""
        self.peak_bytes = 0
        self._order, self._deadline, self._fresh = order, deadline, fresh
        self._created = time.monotonic()
        self._ready_after: float | None = None
        self._surroundings = Surroundings.here()
        self._room = threading.Semaphore(_MOST_UNREAD)
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._is_talking = self._is_stopped = self._is_closed = self._is_clean = False
        self._process = pool.take(order, self._surroundings.path, fresh)

    @property
    def delay(self) -> float:
        """How long it took to get ready, by which its deadline is put off."""
        waited = self._ready_after
        return min(
            time.monotonic() - self._created if waited is None else waited, _LONGEST_FREE_START
        )

    def close(self, is_ending: bool = False) -> None:
        """Keep the process if its order ended cleanly. Else kill it and whatever it started."""
        if self._is_closed or not pool.owns(self._process):
            return
        try:
            if is_ending and self._thread:
                self._thread.join(_TICK)  # That is quicker than to start another.
        finally:
            with self._lock:
                self._is_closed = True
                self._stop()
                self.printed = self._process.printed()
                if not self._is_talking:
                    self._release()

    def _stop(self) -> None:
        with self._lock:
            if self._is_stopped:
                return
            self._is_stopped = True
            group = self._process.group
            if self._process.exit_code is None:
                self.peak_bytes = max(self.peak_bytes, group.peak_bytes())
            is_spent = self._fresh or self.peak_bytes > _MOST_KEPT_BYTES or group.has_others()
            if is_spent or not self._is_clean:
                self._process.kill()
            self._room.release(_MOST_UNREAD)

    def _release(self) -> None:
        (pool.keep if self._process.exit_code is None else pool.discard)(self._process)

    def _start(self, inbox: Inbox) -> None:
        self._thread = threading.Thread(target=self._talk, args=(inbox,), daemon=True)
        self._thread.start()

    def _talk(self, inbox: Inbox) -> None:
        with self._lock:
            if self._is_closed:
                return
            self._is_talking = True
        try:
            for message in self._messages():
                if not self._is_stopped:
                    self._room.acquire()
                inbox.put((self, message))
        except (EOFError, OSError):
            with self._lock:
                if not self._is_stopped and (death := _death(self._process.kill())):
                    inbox.put((self, death))
        except Exception as error:
            inbox.put((self, sendable(error)))
        finally:
            with self._lock:
                self._is_talking = False
                if self._is_closed:
                    self._release()
            inbox.put((self, _END))

    def _messages(self) -> Iterator[object]:
        self._hand_over()
        process = self._process
        while True:
            reply, value = pickle.loads(wire.receive(process.replies))
            if Reply(reply) is Reply.READY:
                self._ready_after = self.delay
                wire.send(process.orders, pickle.dumps(self._deadline + self.delay))
                if not process.inherited:
                    wire.send(process.orders, _pickled(self._order.produce))
                process.inherited = None
            elif Reply(reply) is Reply.MESSAGE:
                yield value
            else:
                self._is_clean, self.peak_bytes = value
                return

    def _hand_over(self) -> None:
        """A kept process may have died, or hold code that has changed. A new one replaces it."""
        order = self._order
        prepare = b"" if self._process.inherited else _pickled(order.prepare)
        opening = pickle.dumps((self._surroundings, order.module, prepare))
        while True:
            is_new, self._process.module = self._process.module is None, order.module
            try:
                wire.send(self._process.orders, opening)
                _, pid = pickle.loads(wire.receive(self._process.replies))
            except (EOFError, OSError):
                with self._lock:
                    if is_new or self._is_stopped:
                        raise
                    dead = self._process
                    self._process = pool.take(order, self._surroundings.path, fresh=True)
                    pool.discard(dead)
            else:
                if is_new:
                    self._process.group.adopt(pid)
                return


def listen(workers: Iterable[Worker]) -> Iterator[tuple[Worker, object]]:
    """Each message as it comes, and a BackendError for a crash, until all end or time is up.

    Messages that were sent in time are delivered even if the listener is late.
    """
    inbox = Inbox()
    running = list(workers)
    for worker in running:
        worker._start(inbox)
    while running := [worker for worker in running if not worker._is_closed]:
        wait = _TICK
        for worker in running:
            with worker._lock:
                worker._process.printed(keep=True)
            if (left := worker._deadline + worker.delay - time.monotonic()) <= 0:
                worker._stop()
            else:
                wait = min(wait, left)
        try:
            worker, message = inbox.get(timeout=wait)
        except Empty:
            if wait == _TICK:  # The thread of a stopped worker may still be pickling.
                running = [worker for worker in running if not worker._is_stopped]
            continue
        worker._room.release()
        if message is _END:
            worker.close()
        elif not worker._is_closed:
            yield worker, message


def _pickled(value: object) -> bytes:
    try:
        return wire.dumps(value)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise BackendError(
            f"cannot be sent to a worker process ({error}); the backend, its options and the "
            "problem must be picklable, so open files, locks and solvers inside `solve`"
        ) from None


def _death(code: int) -> BackendError | None:
    """None if its own alarm ended it, after the deadline."""
    if -code == getattr(signal, "SIGALRM", None):
        return None
    cause = f"exit code {code}"
    with suppress(ValueError):
        cause = signal.strsignal(-code) or cause
    # C solvers abort or follow a null pointer when they get no memory, and the kernel kills.
    return BackendError(f"crashed ({cause})" + ("; it may have run out of memory" if code else ""))
