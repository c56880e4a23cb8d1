"""Backends that misbehave, each in one way."""

import os
import signal
import subprocess
import time
from dataclasses import replace

from contrastive import Backend, Explanation, Found, LowerBound, Optimal, Unsolvable
from contrastive_sat import SatBackend


def optimum(task):
    return next(
        event
        for event in SatBackend().solve(replace(task, options={"solver": "glucose4", "tables": 0}))
        if isinstance(event, Optimal | Unsolvable)
    )


def backend(search):
    return type(
        search.__name__, (Backend,), {"name": search.__name__, "solve": staticmethod(search)}
    )()


@backend
def raises(task):
    raise RuntimeError("out of cheese")


@backend
def crashes(task):
    os.kill(os.getpid(), signal.SIGSEGV)


@backend
def exits(task):
    os._exit(0)


@backend
def hangs(task):
    time.sleep(3600)


@backend
def spawns(task):
    print(subprocess.Popen(["sleep", "3600"]).pid)
    yield optimum(task)


@backend
def prints(task):
    print("hello" * 100_000)
    os.write(1, b"from C")
    yield optimum(task)


@backend
def invalid(task):
    yield Optimal(Explanation())


@backend
def gibberish(task):
    yield "done"


@backend
def overbounds(task):
    yield LowerBound(99)


@backend
def defeatist(task):
    time.sleep(0.5)
    yield Unsolvable()


@backend
def unproved(task):
    yield Found(optimum(task).explanation)
    time.sleep(3600)


@backend
def wasteful(task):
    """Valid but not minimal: it repeats χ in θ."""
    if isinstance(event := optimum(task), Optimal):
        best = event.explanation
        event = Optimal(Explanation(best.theta + best.chi, best.theta_prime, best.chi))
    yield event


@backend
def unsharing(task):
    """Of least size, but it never joins two literals to share them."""
    narrow = optimum(replace(task, problem=replace(task.problem, max_width=1)))
    best = optimum(task)
    tied = isinstance(narrow, Optimal) and narrow.explanation.size == best.explanation.size
    yield narrow if tied else best
