"""What the benchmarks share: timing, printing, and running a *peer*, a tool to compare with."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, TypeVar

from contrastive.console import console, table

T = TypeVar("T")
ROOT = Path(__file__).parent.parent


def use_one_core() -> None:
    """Keeps this process on one core. Its workers and peers inherit that."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def timed(function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    """Returns what the function returns, and the seconds that it took."""
    started = perf_counter()
    return function(*arguments, **options), perf_counter() - started


def split(name: str) -> Any:
    """Returns training rows, test rows and their classes, for one of scikit-learn's data sets."""
    from sklearn import datasets
    from sklearn.model_selection import train_test_split

    rows, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    return train_test_split(rows, classes, test_size=0.2, random_state=0)


def show(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table."""
    console().print(table(headings, rows))


def ms(seconds: float) -> str:
    """Returns a duration in milliseconds, as text."""
    return f"{seconds * 1000:.1f}"


def installed_peer(name: str, requirements: list[str], python: str = sys.executable) -> Path:
    """Returns the interpreter of a peer's environment under .peers, which is made if need be."""
    home = ROOT / ".peers" / name
    if not home.exists():
        subprocess.run([python, "-m", "venv", home], check=True)
    subprocess.run([home / "bin/pip", "install", "--quiet", *requirements], check=True)
    return home / "bin/python"


def run_peer(name: str, requirements: list[str], jobs: object, python: str = sys.executable) -> Any:
    """Returns the result of each job from `run` in `peers/NAME.py`, in the peer's environment."""
    interpreter = installed_peer(name, requirements, python)
    with TemporaryDirectory() as scratch:
        exchange = Path(scratch, "exchange.pickle")
        exchange.write_bytes(pickle.dumps(jobs))
        subprocess.run(
            [interpreter, "-m", "benchmarks.peers", name, exchange],
            check=True,
            cwd=scratch,
            env={**os.environ, "PYTHONPATH": str(ROOT)},
            stdout=subprocess.DEVNULL,
        )
        return pickle.loads(exchange.read_bytes())
