"""Paths, problems and process helpers that many tests use."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from contrastive import Problem

ROOT = Path(__file__).parent.parent
CONFIGS = ROOT / "configs"
SHARED = ROOT.parent / "shared"
BIRD = CONFIGS / "paper" / "example-3.10-difference.toml"
COMMAND = [sys.executable, "-m", "contrastive"]
PATIENCE = 600
"""Seconds after which a wait counts as a hang. No passing test waits them out."""

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data is not here")
SEEDS = int(os.environ.get("SEEDS", 0))
"""Set by `make test-wide`. Without it, a sweep takes only a sample of its cases."""
wide = pytest.mark.skipif(not SEEDS, reason="it is left to make test-wide")


def seeds(quick=1):
    return range(quick * (SEEDS or 1))


def sweep(cases, step, first=0):
    """All cases in a wide run, and otherwise one in each `step`."""
    return list(cases)[slice(None) if SEEDS else slice(first, None, step)]


def hard_problem():
    """A valid answer comes at once, but the proof is a covering design that is out of reach."""
    atoms = ", ".join(f"x{number}" for number in range(13))
    return Problem("separator", f"atmost(3, {atoms}) | atleast(9, {atoms})", f"exactly(6, {atoms})")


def pigeonhole(holes=14):
    """A contradiction that keeps a SAT solver inside one call for hours."""
    pigeons = range(holes + 1)
    housed = [" | ".join(f"p{pigeon}_{hole}" for hole in range(holes)) for pigeon in pigeons]
    apart = [
        f"~p{first}_{hole} | ~p{second}_{hole}"
        for hole in range(holes)
        for first in pigeons
        for second in range(first)
    ]
    return Problem("separator", housed + apart)


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        **options,
    )


def eventually(condition):
    give_up = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_expected(result):
    found = result.to_dict()
    assert result.proved
    assert {key: found[key] for key in result.problem.expect} == result.problem.expect
