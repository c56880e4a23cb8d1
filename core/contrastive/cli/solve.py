"""`contrastive solve`."""

from contextlib import ExitStack

import click

from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.console import live_progress
from contrastive.problem import Problem
from contrastive.result import Status
from contrastive.solving import Interrupted, solve_all


@click.command()
@common.problem_argument
@common.backend_option
@common.options_option
@common.time_limit_option
@common.json_option
@click.option("-n", "limit", type=click.IntRange(1), metavar="N", help="List N distinct optima.")
@click.option("--all", "every", is_flag=True, help="List all distinct optima.")
def solve(
    problem: Problem,
    backend: str,
    options: dict[str, str],
    time_limit: float,
    as_json: bool,
    limit: int | None,
    every: bool,
) -> int:
    """Find the smallest explanation for a problem file.

    Each key of the file is also an option, and an option replaces the file's key.
    """
    if every and limit:
        raise click.UsageError("give -n or --all, not both")
    limit = None if every else limit or 1
    shown = 0
    try:
        with ExitStack() as searching:
            progress = searching.enter_context(live_progress())
            optima = solve_all(
                problem, backend, time_limit, limit=limit, options=options, on_progress=progress
            )
            for result in optima:
                searching.close()
                if shown and not as_json:
                    print()
                common.show(result, as_json)
                shown += 1
    except Interrupted as interrupt:
        if not shown:
            common.show(interrupt.result, as_json)
        return Exit.INTERRUPTED
    if result.status is Status.OPTIMAL and not optima.complete:
        common.warn(f"The time ran out: there may be more optima than these {shown}.")
        return Exit.TIME_RAN_OUT
    return Exit.of(result)
