"""Times backends on problems, and plots how many each proves in a given time.

Every answer is verified, as in any other run. The plot needs the extra `plot`.

A *backend* is a solver that searches for the smallest explanation.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

from contrastive.errors import InputError, unknown
from contrastive.formats.problem_files import SUITE_SUFFIX, load_all
from contrastive.ir.problem import Problem
from contrastive.runtime.race import capable, disagreements
from contrastive.runtime.runs import Run, advance
from contrastive.runtime.solve import Options, job_for
from contrastive.textfiles import load_toml, write_file

_PLOT_FORMATS = (".svg", ".png", ".pdf")
_SUITE_KEYS: dict[str, Callable[[object], bool]] = {
    "problems": lambda value: isinstance(value, list),
    "backends": lambda value: isinstance(value, list) and all(type(name) is str for name in value),
    "time_limit": lambda value: isinstance(value, int | float) and value > 0,
    "repeats": lambda value: isinstance(value, int) and value > 0,
}
"""The keys of a suite file, each with a test of its value."""


@dataclass
class Suite:
    """The named problems to time, and the settings that suite files give."""

    problems: list[tuple[str, Problem]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    disputed: set[str] = field(default_factory=set)
    """The settings to which two suite files give different values."""

    def add(self, path: Path) -> None:
        """Adds the problems of a file or a folder, or those and the settings of a suite file."""
        if not path.name.lower().endswith(SUITE_SUFFIX):
            self.problems += load_all(path)
            return
        keys = load_toml(path)
        for key, value in keys.items():
            if key not in _SUITE_KEYS:
                raise InputError(f"{path}: {unknown('key', key, _SUITE_KEYS)}")
            if not _SUITE_KEYS[key](value):
                raise InputError(f"{path}: {key} cannot be {value!r}")
        for listed in keys.pop("problems", []):
            self.problems += load_all(path.parent / str(listed))
        self.disputed |= {key for key in keys if self.settings.get(key, keys[key]) != keys[key]}
        self.settings |= keys


@dataclass
class Timing:
    """The repeated runs of one backend on the problem called `name`."""

    name: str
    backend: str
    runs: list[Run] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    """A sentence for each fault or refuted claim."""

    @property
    def proved(self) -> bool:
        """Whether every run ended in a proof that nothing contradicts."""
        return not self.wrong and all(run.result.proved for run in self.runs)

    @property
    def seconds(self) -> float:
        """The median time of the runs."""
        return median(run.result.seconds for run in self.runs)

    @property
    def peak_mib(self) -> float:
        """The most memory that a run used."""
        return max(run.peak_bytes for run in self.runs) / 2**20

    def to_dict(self) -> dict[str, Any]:
        """Returns the timing's entry in the JSON of `bench`."""
        figures = {"proved": self.proved, "seconds": self.seconds, "peak_mib": self.peak_mib}
        return {"name": self.name, **self.runs[-1].to_dict(), **figures, "wrong": self.wrong}


def measure(
    name: str,
    problem: Problem,
    backends: Sequence[str],
    time_limit: float,
    repeats: int,
    options: Options,
) -> list[Timing]:
    """Returns a timing for each backend that takes the problem.

    They run one at a time, so that none slows another. A time-out is not repeated.
    """
    timings = [
        Timing(name, backend)
        for backend in backends
        if backend == "auto" or capable(problem, [backend])
    ]
    for timing in timings:
        while len(timing.runs) < repeats and timing.proved:
            run = Run.of(job_for(problem, timing.backend, options))
            timing.runs.append(run)
            for _ in advance([run], time_limit, isolate=True, fresh=True):
                pass
            timing.wrong = [run.fault] if run.fault else disagreements([run], problem.expect)
    conflicts = disagreements([timing.runs[-1] for timing in timings])
    for timing in timings:
        claimant = timing.runs[-1].name  # A conflict's sentence starts with whom it refutes.
        timing.wrong += [conflict for conflict in conflicts if conflict.startswith(f"{claimant} ")]
    return timings


def totals(timings: Sequence[Timing]) -> dict[str, dict[str, Any]]:
    """Returns each backend's figures. An unproved problem counts with the time that it took."""
    return {
        backend: {
            "problems": len(group),
            "proved": sum(timing.proved for timing in group),
            "median_seconds": median(timing.seconds for timing in group),
            "total_seconds": sum(timing.seconds for timing in group),
            "peak_mib": max(timing.peak_mib for timing in group),
        }
        for backend, group in _by_backend(timings).items()
    }


def _by_backend(timings: Sequence[Timing]) -> dict[str, list[Timing]]:
    """Returns the timings of each backend."""
    backends = dict.fromkeys(timing.backend for timing in timings)
    return {name: [timing for timing in timings if timing.backend == name] for name in backends}


def check_plot(path: Path) -> None:
    """Raises InputError if the file's format is unknown, or matplotlib is not installed."""
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise unknown("plot format", path.suffix, _PLOT_FORMATS)
    if not find_spec("matplotlib"):
        raise InputError('--plot needs the extra `plot`; in a clone, run: pip install ".[plot]"')


def write_plot(timings: Sequence[Timing], time_limit: float, path: Path) -> None:
    """Writes the plot, with a line for each backend, in the format of the path's suffix."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        axes = figure.subplots()
        end = min(time_limit, 2 * max(timing.seconds for timing in timings))
        for backend, group in _by_backend(timings).items():
            times = sorted(timing.seconds for timing in group if timing.proved)
            counts = [*range(1, len(times) + 1), len(times)]
            axes.step([*times, end], counts, where="post", label=backend)
        axes.set(xscale="log", xlabel="seconds for each problem", ylabel="problems proved", ylim=0)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        picture = io.BytesIO()
        figure.savefig(picture, format=path.suffix.lower()[1:])
    write_file(path, picture.getvalue())
