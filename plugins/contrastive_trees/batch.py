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
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from contrastive import FORMAT, InputError
from contrastive_trees.answering import Answering
from contrastive_trees.models.calling import without_warnings
from contrastive_trees.models.family import Array
from contrastive_trees.questions.question import SameClassError

Record = dict[str, Any]
_unpacked: dict[str, Answering] = {}
"""In a worker, the explainer of the current run, so that it is unpickled once."""


def explain_rows(
    answering: Answering, rows: Iterable[Any] | None, jobs: int | None
) -> Iterator[Record]:
    schema = answering.poser.schema
    if rows is None:
        if schema.data is None:
            raise InputError("there is no data; give the rows to explain")
        rows = range(schema.size)
    if not isinstance(rows, Iterable):
        raise InputError(f"expected rows, such as range(3) or a DataFrame, not {rows!r}")
    if isinstance(rows, pd.DataFrame):
        rows = schema.aligned(rows).itertuples(index=False, name=None)
    elif len(getattr(rows, "shape", ())) == 2:
        rows = iter(schema.aligned(rows))
    numbered = ((int(r) if isinstance(r, int | np.integer) else n, r) for n, r in enumerate(rows))
    if effective_n_jobs(jobs) == 1 and not hasattr(get_active_backend()[0], "client"):
        return (each for number, row in numbered for each in _records(answering, number, row))
    # As an array, joblib shares it between processes, and Dask sends it to each worker once.
    packed, key = np.frombuffer(cloudpickle.dumps(answering), dtype=np.uint8), uuid4().hex
    tasks = (delayed(_in_worker)(key, packed, number, row) for number, row in numbered)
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


def _in_worker(key: str, packed: Array, number: int, row: Any) -> list[Record]:
    if (answering := _unpacked.get(key)) is None:
        _unpacked.clear()
        _unpacked[key] = answering = pickle.loads(packed.tobytes())
    return _records(answering, number, row)


def _records(answering: Answering, number: int, row: Any) -> list[Record]:
    is_ranked = answering.plan.request.alternatives is not None
    try:
        return [
            {"row": number, **({"alternative": rank} if is_ranked else {}), **answer.to_dict()}
            for rank, answer in enumerate(answering.answers(row), start=1)
        ]
    except InputError as error:
        status, cause = "skipped" if isinstance(error, SameClassError) else "error", str(error)
    except Exception as error:  # Whatever it is, the other rows go on.
        status, cause = "failed", f"{type(error).__name__}: {error}"
    return [{"row": number, "format": FORMAT, "status": status, "cause": cause}]
