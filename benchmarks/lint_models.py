"""A whole `contrastive lint` against flamapy: `python -m benchmarks.lint_models MODEL.uvl...`.

Our time is that of the process, with its start, the causes of dead features and the redundant
rules. flamapy's is only that of reading and of finding dead and false-optional features.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.common import run_peer, show, timed, use_one_core

_FLAMAPY = ["flamapy-fm==2.6.0", "flamapy-sat==2.6.0"]
_KINDS = ("dead", "false_optional", "redundant")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path)
@click.option("--rounds", default=5, show_default=True, help="Our time is the median of these.")
@click.option("--peer/--no-peer", default=True, help="flamapy takes minutes on a large model.")
def main(paths: list[Path], rounds: int, peer: bool) -> None:
    """Prints the counts and times for each model, and fails if flamapy finds other features."""
    use_one_core()
    lines = []
    for path in paths:
        runs = [timed(_lint, path) for _ in range(rounds)]
        answer = runs[0][0]
        seconds = median(run_seconds for _, run_seconds in runs)
        line = [path.name, *(answer["counts"].get(kind, 0) for kind in _KINDS), f"{seconds:.2f}"]
        if peer:
            (theirs,) = run_peer("flamapy", _FLAMAPY, [{"path": str(path.resolve())}])
            _compare(answer, theirs)
            line += [f"{theirs['seconds']:.2f}", f"{theirs['seconds'] / seconds:.1f}"]
        lines.append(line)
    show(["model", *_KINDS, "lint, s", *(["flamapy, s", "ratio"] if peer else [])], lines)


def _lint(path: Path) -> dict[str, Any]:
    """Runs the command in a new process, and returns its JSON."""
    program = Path(sys.executable).with_name("contrastive")
    command = [os.fspath(program), "lint", os.fspath(path), "--json", "--time-limit", "inf"]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout))


def _compare(answer: dict[str, Any], theirs: dict[str, Any]) -> None:
    """Fails unless both name the same features. flamapy calls some dead ones false-optional."""
    expected = {"dead": theirs["dead"], "false_optional": theirs["false_optional"] - theirs["dead"]}
    for kind, names in expected.items():
        ours = {finding["variable"] for finding in answer["findings"] if finding["kind"] == kind}
        if ours != names:
            raise click.ClickException(f"only one tool finds {sorted(ours ^ names)} to be {kind}")


if __name__ == "__main__":
    main()
