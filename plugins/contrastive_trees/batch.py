"""Many rows, on joblib: in this process, in several, or on a Dask cluster."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from contrastive import FORMAT, ContrastiveError, InputError
from contrastive_trees.models.family import Array

if TYPE_CHECKING:
    from contrastive_trees.explainer import Explainer

Record = dict[str, Any]
_unpacked: dict[str, Explainer] = {}
"""In a worker, the explainer of the current run, so that it is unpickled once."""


class SameClassError(InputError):
    """The foil is the class that the row already has."""


def explain_rows(
    explainer: Explainer, rows: Iterable[Any] | None, jobs: int | None, question: Mapping[str, Any]
) -> Iterator[Record]:
    if rows is None:
        if explainer.schema.data is None:
            raise InputError("there is no data; give the rows to explain")
        rows = range(len(explainer.schema.data))
    if isinstance(rows, pd.DataFrame):
        columns = list(rows.columns)
        rows = (dict(zip(columns, row, strict=True)) for row in rows.itertuples(index=False))
    numbered = ((int(r) if isinstance(r, int | np.integer) else n, r) for n, r in enumerate(rows))
    if effective_n_jobs(jobs) == 1 and not hasattr(get_active_backend()[0], "client"):
        return (_record(explainer, number, row, question) for number, row in numbered)
    # As an array, joblib shares it between processes, and Dask sends it to each worker once.
    packed, key = np.frombuffer(pickle.dumps(explainer), dtype=np.uint8), uuid4().hex
    tasks = (delayed(_in_worker)(key, packed, number, row, question) for number, row in numbered)
    records: Iterator[Record] = Parallel(n_jobs=jobs, return_as="generator")(tasks)
    return records


def _in_worker(
    key: str, packed: Array, number: int, row: Any, question: Mapping[str, Any]
) -> Record:
    if (explainer := _unpacked.get(key)) is None:
        _unpacked.clear()
        _unpacked[key] = explainer = pickle.loads(packed.tobytes())
    return _record(explainer, number, row, question)


def _record(explainer: Explainer, number: int, row: Any, question: Mapping[str, Any]) -> Record:
    try:
        return {"row": number, **explainer.explain(row, **question).to_dict()}
    except ContrastiveError as error:
        status = "error" if isinstance(error, InputError) else "failed"
        status = "skipped" if isinstance(error, SameClassError) else status
        return {"row": number, "format": FORMAT, "status": status, "cause": str(error)}


class Summary:
    """Counts over many rows, in constant memory."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.changes: Counter[str] = Counter()
        """How often each feature changes."""
        self.explained = 0

    def add(self, record: Record) -> None:
        self.statuses[record["status"]] += 1
        self.changes.update(record.get("changed_features") or ())
        self.explained += record.get("size") is not None

    def ranking(self) -> list[tuple[str, int, str]]:
        """Each feature that changes, how often, and in what share of the answers."""
        return [(name, n, f"{n / self.explained:.0%}") for name, n in self.changes.most_common()]

    def sentence(self) -> str:
        tally = ", ".join(f"{number} {status}" for status, number in self.statuses.most_common())
        return f"{self.statuses.total()} rows: {tally or 'none'}."
