"""`check` and `why` on large rule sets, on one core: `python -m benchmarks.rules --help`."""

import json
import subprocess
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.common import ROOT, installed_peer, ms, show, timed, use_one_core
from contrastive import read_rules

_RUNS = 5


@click.group()
def main() -> None:
    """Times the commands for rule sets."""
    use_one_core()


@main.command()
@click.argument("models", type=Path)
@click.argument("cases", type=Path)
def check(models: Path, cases: Path) -> None:
    """Whole commands, against reading with uvllang and one call of RC2.

    For each CASES/NAME.json there is a MODELS/NAME.uvl.
    """
    python, table = installed_peer("uvllang", ["uvllang", "python-sat"]), []
    for case in sorted(cases.glob("*.json")):
        model = models / f"{case.stem}.uvl"
        if model.exists():
            command = [sys.executable, "-m", "contrastive", "check", model, case, "--json"]
            answer, seconds = _best_of(command)
            fewest, peer_seconds = _best_of(
                [python, ROOT / "benchmarks/peers/bare_repair.py", model, case]
            )
            counts = len(json.loads(answer)["changes"]), int(fewest)
            ratio = f"{seconds / peer_seconds:.1f}"
            table.append((case.stem, ms(seconds), ms(peer_seconds), ratio, *counts))
    show(("model", "ms", "uvllang and RC2", "times as long", "changes", "its"), table)


def _best_of(command: Sequence[object]) -> tuple[str, float]:
    """Returns a command's output, and the least seconds of several runs."""
    runs = [
        timed(subprocess.run, list(map(str, command)), stdout=subprocess.PIPE) for _ in range(_RUNS)
    ]
    return runs[0][0].stdout, min(seconds for _, seconds in runs)


@main.command()
@click.option("--backend", "-b", "backends", multiple=True, default=("sat", "asp"))
@click.option("--rows", "sizes", multiple=True, default=(20, 1000, 5000))
def why(backends: tuple[str, ...], sizes: tuple[int, ...]) -> None:
    """Reading a made-up table of 20 inputs and answering, for five cases of each."""
    table = []
    with TemporaryDirectory() as scratch:
        for rows, tested in product(sizes, (4, 8, 14)):
            random, path = Random(0), Path(scratch, "table.csv")
            path.write_text(_table(random, rows, tested))
            cases = [
                {f"x{column}": _value(random, column) for column in range(20)} for _ in range(5)
            ]
            for backend in backends:
                read_rules(path).why(cases[0], backend=backend, time_limit=0.01)  # Starts a worker.
                runs = [timed(_is_proved, path, case, backend) for case in cases]
                times = [seconds for _, seconds in runs]
                proved = sum(is_proved for is_proved, _ in runs)
                table.append((rows, tested, backend, ms(median(times)), ms(max(times)), proved))
    show(("rows", "inputs a row tests", "backend", "median ms", "worst", "proved"), table)


def _is_proved(path: Path, case: dict[str, object], backend: str) -> bool:
    """Reads the table and asks `why`, and returns whether the answer has a proof."""
    answer = read_rules(path).why(case, backend=backend, time_limit=20)
    return answer.status in ("optimal", "unsolvable")


def _value(random: Random, column: int) -> object:
    """Returns a value of an input. Half are numbers, a quarter enumerations, the others flags."""
    if column < 10:
        return random.randrange(100)
    return random.choice("ABCDE") if column < 15 else random.random() < 0.5


def _table(random: Random, rows: int, tested: int) -> str:
    """Returns a decision table as CSV, each of whose rows tests `tested` of its 20 inputs."""

    def cell(column: int) -> str:
        if column >= 15:
            return str(_value(random, column))
        if column >= 10:
            return f'"{", ".join(random.sample("ABCDE", 2))}"'
        low, high = sorted(random.sample(range(0, 101, 2), 2))
        return random.choice([f">= {low}", f"< {high}", f"[{low}..{high})"])

    lines = [",".join([*(f"x{column}" for column in range(20)), "outcome"])]
    for _ in range(rows):
        columns = random.sample(range(20), tested)
        cells = (cell(column) if column in columns else "-" for column in range(20))
        lines.append(",".join([*cells, random.choice(["Approved", "Declined", "Refer"])]))
    return "\n".join([*lines, ",".join([*"-" * 20, "Declined"])])


if __name__ == "__main__":
    main()
