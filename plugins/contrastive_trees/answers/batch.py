"""Explains many rows on joblib: in this process, in several, or on a Dask cluster.

Workers get the rows in chunks, because the rows of a chunk share one call of the model's `predict`.
joblib returns the chunks' records in order.
"""

import os
import pickle
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from threading import Thread
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from contrastive_trees.answers.answering import Answering
from contrastive_trees.answers.labels import Headed, headed
from contrastive_trees.answers.recording import LONGEST_SECONDS, MOST_ROWS, Record, batches
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import without_warnings

_CHUNK_SECONDS = LONGEST_SECONDS / 2
"""How long a chunk should take, so that records arrive steadily and workers end together."""
_ROWS_AHEAD = 8 * MOST_ROWS
"""For each job, how far the workers may get ahead of a slow row or a slow reader."""
_unpacked: dict[str, Answering] = {}
"""In a worker, the explainer of the current run, so that it is unpickled once."""


def explain_rows(
    answering: Answering, rows: Iterable[Any] | None, jobs: int | None
) -> Iterator[Record]:
    """Returns the records of the rows, in order. Rows are read and explained as it is iterated."""
    source = headed(answering.builder.schema, rows)
    backend, _ = get_active_backend()
    is_dask = hasattr(backend, "client")
    if effective_n_jobs(jobs) == 1 and not is_dask:
        return _records(answering, source)
    setup = {}
    if isinstance(backend, LokyBackend):
        setup = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
    parallel = Parallel(n_jobs=jobs, return_as="generator", batch_size=1, **setup)
    # As an array, joblib shares it between processes, and Dask sends it to each worker once.
    pickled = np.frombuffer(cloudpickle.dumps(answering), dtype=np.uint8)
    return _in_parallel(parallel, pickled, _Chunks(source, max(effective_n_jobs(jobs), 1)))


class _Chunks:
    """Cuts rows into chunks, whose size follows the speed of the rows that are done."""

    def __init__(self, rows: Iterator[Headed], jobs: int) -> None:
        self.is_exhausted = False
        self.fault: Exception | None = None
        """What the source of the rows raised. It waits until the earlier rows have records."""
        self._rows, self._jobs = rows, jobs
        self._size, self._rows_done = 1, 0

    def next_round(self) -> Iterator[list[Headed]]:
        """Yields a limited number of rows, as joblib reads on whether or not records are read."""
        rows_left = self._jobs * _ROWS_AHEAD
        while rows_left and not self.is_exhausted:
            size = min(self._size, rows_left)
            chunk: list[Headed] = []
            try:
                chunk.extend(islice(self._rows, size))
            except Exception as error:
                self.fault = error
            self.is_exhausted = len(chunk) < size
            rows_left -= size
            if chunk:
                yield chunk

    def resize(self, row_count: int, seconds: float) -> None:
        """Sets the size of later chunks from the time that one with so many rows took."""
        self._rows_done += row_count
        fitting = int(_CHUNK_SECONDS * row_count / max(seconds, 1e-6))
        # Chunks grow slowly, so that one worker is not left with most of a short table.
        self._size = max(min(fitting, self._rows_done // (8 * self._jobs), MOST_ROWS), 1)


def _in_parallel(parallel: Parallel, pickled: Array, chunks: _Chunks) -> Iterator[Record]:
    """Yields the records that workers make of the chunks with the `pickled` explainer."""
    run_id = uuid4().hex
    task = delayed(_explain_chunk)
    while not chunks.is_exhausted:
        results = parallel(task(run_id, pickled, chunk) for chunk in chunks.next_round())
        try:
            for records, row_count, seconds in results:
                chunks.resize(row_count, seconds)
                yield from records
        finally:
            with without_warnings():  # joblib warns when its reader stops early.
                results.close()
    if chunks.fault:
        raise chunks.fault


def _records(answering: Answering, rows: Iterator[Headed], size: int = 1) -> Iterator[Record]:
    """Yields the records of the rows in this process. The first batch has `size` rows."""
    for batch in batches(answering, rows, size):
        yield from chain.from_iterable(batch)


def _end_with_parent(parent: int) -> None:
    """Makes a joblib worker exit when its parent dies. It would else idle on for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _explain_chunk(
    run_id: str, pickled: Array, chunk: list[Headed]
) -> tuple[list[Record], int, float]:
    """Returns the records of a chunk, its number of rows and its seconds. It runs in a worker."""
    answering = _unpacked.get(run_id)
    if answering is None:
        answering = pickle.loads(pickled.tobytes())
        answering.builder.prepare(answering.plan)
        _unpacked.clear()
        _unpacked[run_id] = answering
    started = time.monotonic()
    records = list(_records(answering, iter(chunk), len(chunk)))
    return records, len(chunk), time.monotonic() - started
