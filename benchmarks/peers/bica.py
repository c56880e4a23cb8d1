"""PySAT's Bica, with whichever of several settings is fastest on each problem."""

import multiprocessing
from contextlib import suppress
from statistics import median
from time import perf_counter
from typing import Any

from pysat.examples.bica import Bica
from pysat.formula import CNF

_TIME_LIMIT = 10.0
_TUNED = dict.fromkeys(("padapt", "pexhaust", "pminz", "oadapt", "oexhaust", "ominz"), True)
_SETTINGS: list[dict[str, Any]] = [
    {**tuning, **solvers}
    for tuning in (_TUNED, {})
    for solvers in ({}, {"psolver": "g3", "osolver": "g3"}, {"psolver": "mgh", "osolver": "cd19"})
]


def run(gates: tuple[int, dict[int, tuple[int, ...]]], repeats: int) -> dict[str, Any]:
    """Returns the set-up time, and the median time and the clauses of the fastest setting."""
    started = perf_counter()
    encodings = _encodings(*gates)
    best: dict[str, Any] = {
        "setup": perf_counter() - started,
        "seconds": _TIME_LIMIT,
        "clauses": [],
    }
    for settings in _SETTINGS:
        # In a process, because some settings do not finish.
        with multiprocessing.Pool(1) as pool, suppress(multiprocessing.TimeoutError):
            limit = min(_TIME_LIMIT, 2 * best["seconds"] + 1)
            runs = [
                pool.apply_async(_once, (*encodings, settings)).get(limit) for _ in range(repeats)
            ]
            seconds = median(seconds for seconds, _ in runs)
            if seconds < best["seconds"]:
                best |= {"seconds": seconds, "clauses": runs[0][1]}
    return best


def _once(formula: Any, negation: Any, settings: dict[str, Any]) -> tuple[float, Any]:
    """Returns the seconds of one run, and its smallest CNF."""
    inputs = CNF(from_clauses=formula), CNF(from_clauses=negation)
    started = perf_counter()
    with Bica(*inputs, target="cnf", weighted=True, **settings) as bica:
        clauses = [bica.primes[index - 1] for index in bica.compute()]
    return perf_counter() - started, clauses


def _encodings(root: int, gates: dict[int, tuple[int, ...]]) -> tuple[list[list[int]], ...]:
    """Returns the formula, which must be a CNF, and its negation, with a variable a clause."""
    clauses = [
        [-operand for operand in gates[-wire]] if -wire in gates else [wire] for wire in gates[root]
    ]
    assert not any(abs(literal) in gates for clause in clauses for literal in clause)
    falsified = dict(enumerate(clauses, start=max(gates) + 1))
    negation = [[-number, -literal] for number, clause in falsified.items() for literal in clause]
    return clauses, [*negation, list(falsified)]
