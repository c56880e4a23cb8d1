"""A whole table in `explain_rows`: `python -m benchmarks.tables ADULT_CSV`."""

import resource
import sys
from collections import Counter, deque
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import click
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.common import show, timed, use_one_core
from contrastive_trees import Explainer

_TREES, _ROUNDS, _CALLS, _WARMING_ROWS = 500, 10, 40, 200


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", "count", default=3000, show_default=True, help="0 is all of them.")
def main(path: Path, count: int) -> None:
    """The census table, with its class in the last column, on 500 LightGBM trees."""
    model, data = fitted(path)
    explainer, setup = timed(Explainer, model, data)
    rows = range(max(min(count or len(data), len(data)), _ROUNDS))
    two_jobs = _in_two_jobs(explainer, rows)
    use_one_core()
    _exhaust(explainer.explain_rows(rows[:_WARMING_ROWS]))
    records, statuses = explainer.explain_rows(rows), Counter[str]()
    one_job = cpu_seconds = predict_seconds = 0.0
    peaks = []
    # In turns, so that both meet the machine in the same state.
    for part in np.array_split(rows, _ROUNDS):
        started, used = perf_counter(), process_time()
        statuses.update(record["status"] for record in islice(records, len(part)))
        one_job += perf_counter() - started
        cpu_seconds += process_time() - used
        predict_seconds += _predict_seconds(model, data) / _ROUNDS
        peaks.append((part[-1] + 1, _peak_megabytes()))
    figures = [
        ("set-up, s", setup),
        ("a single-row predict, CPU ms", 1000 * predict_seconds),
        ("a row of explain_rows, CPU ms", 1000 * cpu_seconds / len(rows)),
        ("calls of predict that a row costs", cpu_seconds / len(rows) / predict_seconds),
        ("rows a second, one job", len(rows) / one_job),
        ("rows a second, two jobs that have started", len(rows) / two_jobs),
        ("gain of two jobs", one_job / two_jobs),
        *((f"peak MB after {done:,} rows", peak) for done, peak in (peaks[0], peaks[-1])),
    ]
    show(("figure", "value"), [(name, f"{value:.2f}") for name, value in figures])
    print(", ".join(f"{number:,} {status}" for status, number in statuses.items()))


def fitted(path: Path) -> tuple[Any, pd.DataFrame]:
    """Returns the model, and the table's features with text as categories."""
    table = pd.read_csv(path)
    data, classes = table.iloc[:, :-1], table.iloc[:, -1]
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    model = LGBMClassifier(n_estimators=_TREES, n_jobs=1, random_state=0, verbose=-1)
    return model.fit(data, classes), data


def _predict_seconds(model: Any, data: pd.DataFrame) -> float:
    """Returns the CPU time of the model's own `predict` on one row."""
    rows = [data.iloc[[number]] for number in range(_CALLS)]
    started = process_time()
    for row in rows:
        model.predict(row)
    return (process_time() - started) / len(rows)


def _in_two_jobs(explainer: Explainer, rows: range) -> float:
    """Returns the seconds for the rows in two jobs, after a first run has started the workers."""
    _exhaust(explainer.explain_rows(rows[:_WARMING_ROWS], jobs=2))
    return timed(lambda: _exhaust(explainer.explain_rows(rows, jobs=2)))[1]


def _exhaust(records: Iterable[object]) -> None:
    deque(records, maxlen=0)


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


if __name__ == "__main__":
    main()
