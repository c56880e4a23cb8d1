"""Certificates of repairs, on one core: `python -m benchmarks.rule_certificates --help`."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import TypeVar

import click
import psutil

import contrastive_checker
from benchmarks.common import ms, show, use_one_core
from contrastive import read_rules

T = TypeVar("T")
_HEADINGS = ("model", "changes", "answer ms", "making", "times as long", "checking", "kB")


@click.command()
@click.argument("models", type=Path)
@click.argument("cases", type=Path)
@click.option("--flips", "flip_counts", multiple=True, default=(0, 45, 170), show_default=True)
def main(models: Path, cases: Path, flip_counts: tuple[int, ...]) -> None:
    """The CPU time to repair a case, to make its certificate, and to check that.

    For each CASES/NAME.json there is a MODELS/NAME.uvl. Each case is also broken further, by
    flipping features at random. The answer's time leaves out the reading of the model.
    """
    use_one_core()
    table = []
    for case_path in sorted(cases.glob("*.json")):
        model = models / f"{case_path.stem}.uvl"
        if not model.exists():
            continue
        rules = read_rules(model)
        first_answer = rules.check(case_path)
        first_answer.certificate()  # This starts the worker, and loads the checker.
        for flip_count in flip_counts:
            case = first_answer.case
            if flip_count > len(case):
                continue
            flipped = {name: not case[name] for name in Random(1).sample(sorted(case), flip_count)}
            answer, answering = _cpu_timed(partial(rules.check, case | flipped))
            certificate, making = _cpu_timed(answer.certificate)
            if not any(claim["kind"] == "best" for claim in certificate["claims"]):
                raise click.ClickException(f"{model}: uncovered: {certificate['uncovered']}")
            text = json.dumps(certificate, separators=(",", ":"))
            _, checking = _cpu_timed(partial(_check_text, text))
            times = ms(answering), ms(making), f"{making / answering:.1f}", ms(checking)
            table.append((model.stem, len(answer.changes or ()), *times, len(text) // 1000))
    show(_HEADINGS, table)


def _check_text(text: str) -> None:
    """Parses a certificate, and checks it."""
    contrastive_checker.check(json.loads(text))


def _cpu_timed(function: Callable[[], T]) -> tuple[T, float]:
    """Returns what the function returns, and the CPU seconds of this process and its workers."""
    started = _cpu_seconds()
    return function(), _cpu_seconds() - started


def _cpu_seconds() -> float:
    """Returns the CPU seconds so far of this process, and of its running and ended workers."""
    process = psutil.Process()
    ended = process.cpu_times()
    running = [child.cpu_times() for child in process.children(recursive=True)]
    of_running = sum(times.user + times.system for times in running)
    return float(time.process_time() + ended.children_user + ended.children_system + of_running)


if __name__ == "__main__":
    main()
