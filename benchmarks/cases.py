"""`why` and `check` on tables of cases, as whole commands: `python -m benchmarks.cases --help`."""

import csv
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter

import click

from benchmarks.common import show, use_one_core
from benchmarks.rules import _table, _value
from contrastive import read_rules

_HEADINGS = ("cases", "seconds", "CPU seconds", "CPU ms a case", "MiB", "exit code")
_OUTCOMES = ("Approved", "Declined", "Refer")
_KINDS = ("4 of 20", "8 of 20", "14 of 20", "tidy 5", "tidy 8", "tidy 8, fees")
"""How many of its inputs each row of a random table tests, or how many a tidy table has.

With fees, nearly every row has an outcome of its own.
"""


@click.group()
def main() -> None:
    """Times the commands for tables of cases, on one core."""
    use_one_core()


@main.command()
@click.option("--rows", "sizes", multiple=True, default=(100,), help="Of the decision table.")
@click.option("--cases", "counts", multiple=True, default=(1000, 100_000))
@click.option("--kind", "kinds", multiple=True, default=_KINDS, type=click.Choice(_KINDS))
@click.option("--suffix", default=".csv", help="That of the output.")
def why(sizes: Sequence[int], counts: Sequence[int], kinds: Sequence[str], suffix: str) -> None:
    """Made-up decision tables, with random cases that nearly all differ."""
    results = []
    with TemporaryDirectory() as scratch:
        rules, cases = Path(scratch, "table.csv"), Path(scratch, "cases.csv")
        for rows, kind, count in product(sizes, kinds, counts):
            write_inputs(rules, cases, rows, kind, count)
            figures = _timed("why", rules, cases, Path(scratch, f"answers{suffix}"), count)
            results.append((kind, rows, *figures))
    show(("table", "rows", *_HEADINGS), results)


@main.command()
@click.argument("model", type=Path)
@click.argument("case", type=Path)
@click.option("--cases", "counts", multiple=True, default=(1000,))
@click.option("--flips", default=3, help="The most features in which a case differs.")
def check(model: Path, case: Path, counts: Sequence[int], flips: int) -> None:
    """A feature model, with cases that differ from the repaired CASE in a few features."""
    answer = read_rules(model).check(case)
    valid = answer.case | {name: new for name, (_, new) in (answer.changes or {}).items()}
    random = Random(0)

    def some_case() -> list[int]:
        flipped = random.sample(list(valid), random.randint(0, flips))
        return [int(is_on != (name in flipped)) for name, is_on in valid.items()]

    results = []
    with TemporaryDirectory() as scratch:
        cases = Path(scratch, "cases.csv")
        for count in counts:
            _write_csv(cases, list(valid), (some_case() for _ in range(count)))
            figures = _timed("check", model, cases, Path(scratch, "answers.csv"), count)
            results.append((model.stem, *figures))
    show(("model", *_HEADINGS), results)


def _timed(command: str, rules: Path, cases: Path, output: Path, count: int) -> tuple[object, ...]:
    """Runs one command, and returns its figures for `_HEADINGS`."""
    arguments = [sys.executable, "-m", "contrastive", command, rules, cases, "--output", output]
    started = perf_counter()
    process = subprocess.Popen(list(map(str, arguments)), stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, cpu = perf_counter() - started, usage.ru_utime + usage.ru_stime
    figures = f"{seconds:.1f}", f"{cpu:.1f}", f"{1000 * cpu / count:.2f}", usage.ru_maxrss // 1024
    return count, *figures, os.waitstatus_to_exitcode(status)


def write_inputs(rules: Path, cases: Path, rows: int, kind: str, count: int) -> None:
    """Writes a decision table of one of the `_KINDS`, and cases for it."""
    random = Random(0)
    if kind.startswith("tidy"):
        inputs = int(kind.split()[1].rstrip(","))
        outcomes = list(map(str, range(10_000))) if kind.endswith("fees") else _OUTCOMES
        names = [f"x{column}" for column in range(inputs)]
        _write_csv(rules, [*names, "outcome"], _tidy_rows(random, rows, inputs, outcomes))
        values = ([random.randrange(10_000) / 100 for _ in names] for _ in range(count))
        _write_csv(cases, names, values)
        return
    rules.write_text(_table(random, rows, int(kind.split()[0])))
    mixed_values = ([_value(random, column) for column in range(20)] for _ in range(count))
    _write_csv(cases, [f"x{column}" for column in range(20)], mixed_values)


def _tidy_rows(random: Random, rows: int, inputs: int, outcomes: Sequence[str]) -> list[list[str]]:
    """Returns rows that neither overlap nor leave a gap, made by splitting boxes of numbers."""
    boxes = [[(0, 100)] * inputs]
    while len(boxes) < rows:
        box, column = random.choice(boxes[:8]), random.randrange(inputs)
        low, high = box[column]
        if high - low > 5:
            cut = random.randrange(low + 5, high, 5)
            boxes.remove(box)
            boxes += [
                [*box[:column], ends, *box[column + 1 :]] for ends in ((low, cut), (cut, high))
            ]

    def cell(low: int, high: int) -> str:
        if low == 0:
            return "-" if high == 100 else f"< {high}"
        return f">= {low}" if high == 100 else f"[{low}..{high})"

    return [[*(cell(*ends) for ends in box), random.choice(outcomes)] for box in boxes]


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes a table."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


if __name__ == "__main__":
    main()
