"""The command `contrastive solve`, which finds the smallest explanations for one problem."""

from contextlib import ExitStack
from pathlib import Path

import click

from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.console import live_progress
from contrastive.ir.problem import Problem
from contrastive.prose import account
from contrastive.result import Result
from contrastive.runtime.solve import Interrupted, solve_all
from contrastive.textfiles import write_file


@click.command()
@common.problem_argument
@common.backend_option
@common.options_option
@common.time_limit_option
@common.json_option
@common.report_option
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
    report: Path | None,
) -> int:
    """Find the smallest explanation for a problem file.

    Each key of the file is also an option, and an option replaces the file's key. A FORMULA may be
    a file, as in --fact @rules.cnf or --fact @adder.blif:output=carry.
    """
    if every and limit:
        raise click.UsageError("give -n or --all, not both")
    limit = None if every else limit or 1
    shown: list[Result] = []

    def show(result: Result) -> None:
        if shown and not as_json:
            print()
        common.show(result, as_json)
        shown.append(result)

    try:
        with ExitStack() as searching:
            progress = searching.enter_context(live_progress())
            optima = solve_all(
                problem, backend, time_limit, limit=limit, options=options, on_progress=progress
            )
            for result in optima:
                searching.close()  # The progress display ends with the first result.
                show(result)
        code = Exit.of(shown[0])
    except Interrupted as interrupt:
        code = Exit.INTERRUPTED
        if not shown:
            show(interrupt.result)
    if code is Exit.OK and not optima.complete:
        common.warn(f"The time ran out: there may be more optima than these {len(shown)}.")
        code = Exit.TIME_RAN_OUT
    if report and common.is_worth_keeping(shown[0], report):
        from contrastive.report import card, page

        write_file(report, page(account(shown[0]).question, list(map(card, shown))))
    return code
