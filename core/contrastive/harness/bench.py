"""Times backends on problems. Every answer is verified, as in any other run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from contrastive.errors import InputError, unknown
from contrastive.formats.problem_files import SUITE_SUFFIX, load_all
from contrastive.ir.problem import Problem
from contrastive.runtime.disagreement import disagreements
from contrastive.runtime.race import capable
from contrastive.runtime.runs import Run, advance
from contrastive.runtime.solve import Options, job_for
from contrastive.textfiles import load_toml

_SUITE_KEYS: dict[str, Callable[[object], bool]] = {
    "problems": lambda value: isinstance(value, list),
    "backends": lambda value: isinstance(value, list) and all(type(x) is str for x in value),
    "time_limit": lambda value: isinstance(value, int | float) and value > 0,
    "repeats": lambda value: isinstance(value, int) and value > 0,
}


@dataclass
class Suite:
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    disputed: set[str] = field(default_factory=set)
    """The settings to which two suite files give different values."""

    def add(self, path: Path) -> None:
        """Add the problems of a file or a folder, or those and the settings of a suite file."""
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
    """One backend on one problem."""

    name: str
    backend: str
    runs: list[Run] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    @property
    def proved(self) -> bool:
        return not self.wrong and all(run.result.proved for run in self.runs)

    @property
    def seconds(self) -> float:
        return median(run.result.seconds for run in self.runs)

    @property
    def peak_mib(self) -> float:
        return max(run.peak_bytes for run in self.runs) / 2**20

    def to_dict(self) -> dict[str, Any]:
        figures = {"proved": self.proved, "seconds": self.seconds, "peak_mib": self.peak_mib}
        return {"name": self.name, **self.runs[-1].to_dict(), **figures, "wrong": self.wrong}


@dataclass(frozen=True)
class Bench:
    backends: Sequence[str]
    time_limit: float
    repeats: int
    options: Options

    def measure(self, name: str, problem: Problem) -> list[Timing]:
        """One backend at a time, so that none slows another. A time-out is not repeated."""
        entrants = [each for each in self.backends if each == "auto" or capable(problem, [each])]
        timings = [Timing(name, backend) for backend in entrants]
        for timing in timings:
            while len(timing.runs) < self.repeats and timing.proved:
                timing.runs.append(run := Run.of(job_for(problem, timing.backend, self.options)))
                for _ in advance([run], self.time_limit, isolate=True, fresh=True):
                    pass
                timing.wrong = [run.fault] if run.fault else disagreements([run], problem.expect)
        conflicts = disagreements([timing.runs[-1] for timing in timings])
        for timing in timings:
            timing.wrong += [
                each for each in conflicts if each.startswith(f"{timing.runs[-1].name} ")
            ]
        return timings


def totals(timings: Sequence[Timing]) -> dict[str, dict[str, Any]]:
    """For each backend. A problem that it did not prove counts with the time that it took."""
    measures: dict[str, Callable[[list[Timing]], float]] = {
        "problems": len,
        "proved": lambda own: sum(each.proved for each in own),
        "median_seconds": lambda own: median(each.seconds for each in own),
        "total_seconds": lambda own: sum(each.seconds for each in own),
        "peak_mib": lambda own: max(each.peak_mib for each in own),
    }
    return {
        backend: {
            key: measure([each for each in timings if each.backend == backend])
            for key, measure in measures.items()
        }
        for backend in dict.fromkeys(each.backend for each in timings)
    }
