"""The command `contrastive race`, which runs several backends on one problem.

A *backend* is a solver that searches for the smallest explanation.
"""

import time

import click

from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.console import console, live, race_table
from contrastive.ir.problem import Problem
from contrastive.runtime import race as racing
from contrastive.runtime.solve import Interrupted


@click.command()
@common.problem_argument
@common.backends_option
@common.options_option
@common.time_limit_option
@common.json_option
@click.option("--wait", is_flag=True, help="Let all finish, and compare them.")
def race(
    problem: Problem,
    backends: tuple[str, ...],
    options: dict[str, str],
    time_limit: float,
    as_json: bool,
    wait: bool,
) -> int:
    """Run the backends side by side. The first proof wins."""
    state = racing.Race([])
    started = time.monotonic()
    interrupted = False

    def follow(latest: racing.Race) -> None:
        nonlocal state
        state = latest

    try:
        with live(lambda: race_table(state.runs, time.monotonic() - started)):
            racing.race(
                problem, backends, time_limit, wait=wait, options=options, on_progress=follow
            )
    except Interrupted:
        interrupted = True
    if as_json:
        common.print_json(state.to_dict())
    else:
        console().print(race_table(state.runs, 0), "")
        common.show(state.result, as_json=False)
    for remark in [*state.faults, *(run.warning for run in state.runs if run.warning)]:
        common.warn(f"warning: {remark}")
    for disagreement in state.disagreements:
        common.warn(f"disagreement: {disagreement}")
    if interrupted:
        return Exit.INTERRUPTED
    have_all_failed = len(state.faults) == len(state.runs)
    if state.disagreements or have_all_failed or (wait and state.faults):
        return Exit.FAILED
    return Exit.of(state.result)
