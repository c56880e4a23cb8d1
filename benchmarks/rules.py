"""`check` and `why` on large rule sets, on one core: `python -m benchmarks.rules --help`."""

import json
import subprocess
import sys
from collections.abc import Sequence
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
        if (model := models / f"{case.stem}.uvl").exists():
            ours = [sys.executable, "-m", "contrastive", "check", model, case, "--json"]
            theirs = [python, ROOT / "benchmarks/peers/bare_repair.py", model, case]
            (answer, own), (fewest, its) = _best_of(ours), _best_of(theirs)
            counts = len(json.loads(answer)["changes"]), int(fewest)
            table.append((case.stem, ms(own), ms(its), f"{own / its:.1f}", *counts))
    show(("model", "ms", "uvllang and RC2", "times as long", "changes", "its"), table)


def _best_of(command: Sequence[object]) -> tuple[str, float]:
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
        for rows, tested in ((rows, tested) for rows in sizes for tested in (4, 8, 14)):
            random, path = Random(0), Path(scratch, "table.csv")
            path.write_text(_table(random, rows, tested))
            cases = [{f"x{n}": _value(random, n) for n in range(20)} for _ in range(5)]
            for backend in backends:
                read_rules(path).why(cases[0], backend=backend, time_limit=0.01)  # Starts a worker.
                runs = [timed(_answer, path, case, backend) for case in cases]
                times = [seconds for _, seconds in runs]
                proved = sum(is_proved for is_proved, _ in runs)
                table.append((rows, tested, backend, ms(median(times)), ms(max(times)), proved))
    show(("rows", "inputs a row tests", "backend", "median ms", "worst", "proved"), table)


def _answer(path: Path, case: dict[str, object], backend: str) -> bool:
    return read_rules(path).why(case, backend=backend, time_limit=20).status in (
        "optimal",
        "unsolvable",
    )


def _value(random: Random, column: int) -> object:
    """Half of the inputs are numbers, a quarter enumerations, and the others flags."""
    if column < 10:
        return random.randrange(100)
    return random.choice("ABCDE") if column < 15 else random.random() < 0.5


def _table(random: Random, rows: int, tested: int) -> str:
    def cell(column: int) -> str:
        if column >= 15:
            return str(_value(random, column))
        if column >= 10:
            return f'"{", ".join(random.sample("ABCDE", 2))}"'
        low, high = sorted(random.sample(range(0, 101, 2), 2))
        return random.choice([f">= {low}", f"< {high}", f"[{low}..{high})"])

    lines = [",".join([*(f"x{n}" for n in range(20)), "outcome"])]
    for _ in range(rows):
        own = random.sample(range(20), tested)
        cells = (cell(n) if n in own else "-" for n in range(20))
        lines.append(",".join([*cells, random.choice(["Approved", "Declined", "Refer"])]))
    return "\n".join([*lines, ",".join([*"-" * 20, "Declined"])])


if __name__ == "__main__":
    main()
