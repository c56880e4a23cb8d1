"""Many rows, on joblib: in this process, in several, or on a Dask cluster."""

import os
import pickle
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from threading import Thread
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from contrastive_trees.answers.answering import Answering
from contrastive_trees.answers.labels import Headed, headed
from contrastive_trees.answers.recording import LONGEST_SECONDS, MOST_ROWS, Batch, Record, batches
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import without_warnings

_CHUNK_SECONDS = LONGEST_SECONDS / 2
"""So that a chunk is seldom more than one batch."""
_ROWS_AHEAD = 8 * MOST_ROWS
"""For each job, how far the workers may get ahead of a slow row or a slow reader."""
_unpacked: dict[str, Answering] = {}
"""In a worker, the explainer of the current run, so that it is unpickled once."""


def explain_rows(
    answering: Answering, rows: Iterable[Any] | None, jobs: int | None
) -> Iterator[Record]:
    source, backend = headed(answering.builder.schema, rows), get_active_backend()[0]
    if effective_n_jobs(jobs) == 1 and not hasattr(backend, "client"):
        return (each for batch in batches(answering, source) for each in chain(*batch))
    is_local = isinstance(backend, LokyBackend)
    setup = {"initializer": _end_with_parent, "initargs": (os.getpid(),)} if is_local else {}
    parallel = Parallel(n_jobs=jobs, return_as="generator_unordered", batch_size=1, **setup)
    return _Dealer(answering, source, max(effective_n_jobs(jobs), 1)).records(parallel)


class _Done(NamedTuple):
    first: int
    """The place of the chunk's first row among all."""
    batch: Batch
    rest: list[Headed]
    """The rows that a slow one kept out of the batch."""
    seconds: float


class _Dealer:
    """Deals out chunks that take about equally long, and puts their records back in order."""

    def __init__(self, answering: Answering, rows: Iterator[Headed], jobs: int) -> None:
        # As an array, joblib shares it between processes, and Dask sends it to each worker once.
        self._packed = np.frombuffer(cloudpickle.dumps(answering), dtype=np.uint8)
        self._key, self._rows, self._most_ahead = uuid4().hex, rows, jobs * _ROWS_AHEAD
        self._size, self._read, self._given, self._has_more = 1, 0, 0, True
        self._returned: deque[tuple[int, list[Headed]]] = deque()
        self._finished: dict[int, Batch] = {}
        self._fault: Exception | None = None

    def records(self, parallel: Parallel) -> Iterator[Record]:
        while self._has_more or self._returned:
            work = delayed(_in_worker)
            results = parallel(work(self._key, self._packed, *each) for each in self._chunks())
            try:
                for done in results:
                    self._take(done)
                    while batch := self._finished.pop(self._given, None):
                        self._given += len(batch)
                        yield from chain(*batch)
            finally:
                with without_warnings():  # joblib warns when its reader stops early.
                    results.close()
        if self._fault:
            raise self._fault

    def _chunks(self) -> Iterator[tuple[int, list[Headed]]]:
        """joblib draws on this from a thread of its own, whether or not records are read."""
        while True:
            if self._returned:
                yield self._returned.popleft()
            elif not self._has_more or self._read - self._given >= self._most_ahead:
                return
            elif chunk := self._next_rows():
                self._read += len(chunk)
                yield self._read - len(chunk), chunk

    def _next_rows(self) -> list[Headed]:
        chunk, size, due = [], self._size, time.monotonic() + _CHUNK_SECONDS
        try:
            for row in islice(self._rows, size):
                chunk.append(row)
                if time.monotonic() >= due:
                    return chunk
        except Exception as error:  # It waits until the rows before it have their records.
            self._fault = error
        self._has_more = len(chunk) == size
        return chunk

    def _take(self, done: _Done) -> None:
        self._finished[done.first], count = done.batch, len(done.batch)
        fitting = int(_CHUNK_SECONDS * count / max(done.seconds, 1e-6))
        self._size = size = max(min(fitting, 4 * count, MOST_ROWS), 1)
        for at in range(0, len(done.rest), size):
            self._returned.append((done.first + count + at, done.rest[at : at + size]))


def _end_with_parent(parent: int) -> None:
    """joblib's workers would idle on for minutes after their parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _in_worker(key: str, packed: Array, first: int, chunk: list[Headed]) -> _Done:
    if (answering := _unpacked.get(key)) is None:
        _unpacked.clear()
        _unpacked[key] = answering = pickle.loads(packed.tobytes())
        answering.builder.prepare(answering.plan)
    started = time.monotonic()
    batch = next(batches(answering, iter(chunk), len(chunk)))
    return _Done(first, batch, chunk[len(batch) :], time.monotonic() - started)
