"""Many rows, on joblib: in this process, in several, or on a Dask cluster."""

import os
import pickle
import time
from collections.abc import Generator, Iterable, Iterator
from threading import Thread
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from contrastive import FORMAT, InputError
from contrastive_trees.answering import Answering
from contrastive_trees.columns.labels import headed
from contrastive_trees.models.calling import without_warnings
from contrastive_trees.models.family import Array
from contrastive_trees.questions.question import SameClassError

Record = dict[str, Any]
_unpacked: dict[str, Answering] = {}
"""In a worker, the explainer of the current run, so that it is unpickled once."""


def explain_rows(
    answering: Answering, rows: Iterable[Any] | None, jobs: int | None
) -> Iterator[Record]:
    numbered = headed(answering.poser.schema, rows)
    if effective_n_jobs(jobs) == 1 and not hasattr(get_active_backend()[0], "client"):
        return (each for head, row in numbered for each in _records(answering, head, row))
    # As an array, joblib shares it between processes, and Dask sends it to each worker once.
    packed, key = np.frombuffer(cloudpickle.dumps(answering), dtype=np.uint8), uuid4().hex
    tasks = (delayed(_in_worker)(key, packed, head, row) for head, row in numbered)
    is_local = isinstance(get_active_backend()[0], LokyBackend)
    setup = {"initializer": _end_with_parent, "initargs": (os.getpid(),)} if is_local else {}
    return _quietly(Parallel(n_jobs=jobs, return_as="generator", **setup)(tasks))


def _quietly(records: Generator[list[Record], None, None]) -> Iterator[Record]:
    """joblib warns of cancelled tasks when its reader stops early, which is no fault."""
    try:
        for of_one_row in records:
            yield from of_one_row
    finally:
        with without_warnings():
            records.close()


def _end_with_parent(parent: int) -> None:
    """joblib's workers would idle on for minutes after their parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _in_worker(key: str, packed: Array, head: Record, row: Any) -> list[Record]:
    if (answering := _unpacked.get(key)) is None:
        _unpacked.clear()
        _unpacked[key] = answering = pickle.loads(packed.tobytes())
    return _records(answering, head, row)


def _records(answering: Answering, head: Record, row: Any) -> list[Record]:
    is_ranked = answering.plan.request.alternatives is not None
    try:
        return [
            {**head, **({"alternative": rank} if is_ranked else {}), **answer.to_dict()}
            for rank, answer in enumerate(answering.answers(row), start=1)
        ]
    except InputError as error:
        status, cause = "skipped" if isinstance(error, SameClassError) else "error", str(error)
    except Exception as error:  # Whatever it is, the other rows go on.
        status, cause = "failed", f"{type(error).__name__}: {error}"
    return [{**head, "format": FORMAT, "status": status, "cause": cause}]
