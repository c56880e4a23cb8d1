"""Clicks in a configurator, on one core: `python -m benchmarks.configurator MODEL...`.

A click is one call of `check(choices, partial=True)`. It makes one more choice, takes one back or
flips one. The clicks are seeded, and depend only on what is forced, so every version gets the same.
"""

import os
import pickle
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, NamedTuple

import click
import psutil

from benchmarks.common import ms, show, use_one_core
from benchmarks.rules import _table, _value
from contrastive import RuleSet, read_rules

FIRST, VALID, CONFLICT = "first call", "click", "conflict"
_SOURCE_FOLDERS = ("core", "backends", "plugins", "checker")
_TABLE_ROWS = (100, 1000)


class Timing(NamedTuple):
    """The seconds that each of some calls took, on the clock and of CPU with workers included."""

    wall: list[float]
    cpu: list[float]


@click.command()
@click.argument("models", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--clicks", default=60, show_default=True, help="For each model.")
@click.option("--conflicts", default=3, show_default=True, help="For each model.")
@click.option("--tables/--no-tables", default=True, help="Also time two made-up decision tables.")
@click.option(
    "--against",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The source tree of another version, to time on the same clicks.",
)
@click.option("--save", type=Path, hidden=True)
def main(
    models: tuple[Path, ...],
    clicks: int,
    conflicts: int,
    tables: bool,
    against: Path | None,
    save: Path | None,
) -> None:
    """Times the first call, the clicks after it, and clicks that lead to a conflict."""
    use_one_core()
    if save is not None:
        timings = _timings(read_rules(models[0]), clicks, conflicts)
        save.write_bytes(pickle.dumps({kind: tuple(timing) for kind, timing in timings.items()}))
        return
    headings = ["model", "call", "median ms", "mean", "worst", "mean CPU"]
    if against is not None:
        headings += ["other's mean", "its CPU", "ratio", "of CPU"]
    rows = []
    with TemporaryDirectory() as scratch:
        paths = list(models)
        for row_count in _TABLE_ROWS if tables else ():
            paths.append(Path(scratch, f"table-{row_count}.csv"))
            paths[-1].write_text(_table(Random(0), row_count, tested=6), encoding="utf-8")
        for path in paths:
            arguments = [str(path), f"--clicks={clicks}", f"--conflicts={conflicts}"]
            ours = _in_new_process(arguments, None)
            others = _in_new_process(arguments, against) if against else {}
            for kind, timing in ours.items():
                rows.append([path.stem, kind, *_figures(timing, others.get(kind))])
    show(headings, rows)


def _in_new_process(arguments: list[str], source: Path | None) -> dict[str, Timing]:
    """Returns the timings of one model, with the version in `source` or else the installed one."""
    environment = dict(os.environ)
    if source is not None:
        environment["PYTHONPATH"] = os.pathsep.join(str(source / name) for name in _SOURCE_FOLDERS)
    with TemporaryDirectory() as scratch:
        saved = Path(scratch, "timings.pickle")
        command = [sys.executable, "-m", "benchmarks.configurator", *arguments, f"--save={saved}"]
        subprocess.run(command, check=True, env=environment)
        return {kind: Timing(*lists) for kind, lists in pickle.loads(saved.read_bytes()).items()}


def _figures(timing: Timing, other: Timing | None) -> list[str]:
    """Returns the cells of one line of the table."""
    wall, cpu = mean(timing.wall), mean(timing.cpu)
    cells = [ms(median(timing.wall)), ms(wall), ms(max(timing.wall)), ms(cpu)]
    if other is None:
        return cells
    other_wall, other_cpu = mean(other.wall), mean(other.cpu)
    ratios = [f"{other_wall / wall:.1f}", f"{other_cpu / cpu:.1f}"]
    return [*cells, ms(other_wall), ms(other_cpu), *ratios]


def _timings(rules: RuleSet, clicks: int, conflicts: int) -> dict[str, Timing]:
    """Clicks through a rule set, and returns the timings of each kind of call."""
    random = Random(0)
    timings: dict[str, Timing] = defaultdict(lambda: Timing([], []))

    def check(choices: dict[str, Any]) -> Any:
        cpu_before, started = _cpu_seconds(), perf_counter()
        answer = rules.check(choices, partial=True)
        wall = perf_counter() - started
        assert answer.status == "optimal"
        kind = VALID if answer.valid else CONFLICT
        timing = timings[kind if timings else FIRST]
        timing.wall.append(wall)
        timing.cpu.append(_cpu_seconds() - cpu_before)
        return answer

    choices: dict[str, Any] = {}
    always_forced = forced = check(choices).forced
    for _ in range(clicks):
        clicked = _clicked(rules, choices, forced, random)
        answer = check(clicked)
        if answer.valid:
            choices, forced = clicked, answer.forced
    forced_flags = forced.keys() & rules.book.flags.keys()
    forced_by_choices = sorted(forced_flags - always_forced.keys())
    for name in random.sample(forced_by_choices, min(conflicts, len(forced_by_choices))):
        check(choices | {name: not forced[name]})
    return timings


def _clicked(
    rules: RuleSet, choices: dict[str, Any], forced: dict[str, Any], random: Random
) -> dict[str, Any]:
    """Returns the choices after a click. Of five clicks, one takes a choice back, one flips one."""
    open_names = [name for name in rules.book.names if name not in choices and name not in forced]
    action = random.choice(["add", "add", "add", "take back", "flip"]) if choices else "add"
    if action == "add" and open_names:
        name = random.choice(open_names)
        return choices | {name: _some_value(rules, name, random)}
    name = random.choice(list(choices))
    if action != "flip":
        return {other: value for other, value in choices.items() if other != name}
    is_flag = name in rules.book.flags
    return choices | {name: not choices[name] if is_flag else _some_value(rules, name, random)}


def _some_value(rules: RuleSet, name: str, random: Random) -> object:
    """Returns a value for a feature, or for an input of a made-up table."""
    if name in rules.book.flags:
        return random.random() < 0.5
    return _value(random, int(name.removeprefix("x")))


def _cpu_seconds() -> float:
    """Returns the CPU time of this process and of its workers, living or ended."""
    process = psutil.Process()
    times = process.cpu_times()
    ended = times.children_user + times.children_system
    living = sum(sum(child.cpu_times()[:2]) for child in process.children())
    return float(process_time() + ended + living)


if __name__ == "__main__":
    main()
