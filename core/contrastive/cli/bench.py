"""`contrastive bench`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.console import console, progress_bar, table
from contrastive.errors import InputError
from contrastive.extension.registry import installed
from contrastive.ir.result import FORMAT


@click.command()
@click.argument("paths", nargs=-1, required=True, type=common.PATH, metavar="DIR|FILE|SUITE...")
@common.encoding_option
@common.backends_option
@common.options_option
@common.time_limit_option
@click.option(
    "--repeats", type=click.IntRange(1), default=3, show_default=True, help="Runs of each."
)
@common.json_option
@common.output_option("--plot", help="Draw problems proved against time: .svg, .png or .pdf.")
def bench(
    paths: tuple[Path, ...], options: dict[str, str], as_json: bool, plot: Path | None, **given: Any
) -> int:
    """Time the backends on problem files, or on a suite (NAME.suite.toml)."""
    from contrastive.harness.bench import Bench, Suite, totals
    from contrastive.harness.plot import check_plot, write_plot

    if plot:
        check_plot(plot)
    suite, source = Suite(), click.get_current_context().get_parameter_source
    for path in paths:
        suite.add(path)
    if not suite.problems:
        raise InputError("there is nothing to time: these paths hold no problem")
    typed = {
        key: value for key, value in given.items() if source(key) is not ParameterSource.DEFAULT
    }
    if disputed := suite.disputed - typed.keys():
        raise InputError(f"the suites differ in {min(disputed)}; set it on the command line")
    for name, problem in suite.problems:
        for note in problem.notes:
            common.warn(f"{name}: note: {note}")
    settings = given | suite.settings | typed
    backends = settings.pop("backends") or installed().ranked_names()
    measuring, timings, code = Bench(backends, options=options, **settings), [], Exit.OK
    try:
        with progress_bar("Timing", len(suite.problems)) as step:
            for name, problem in suite.problems:
                timings += measuring.measure(name, problem)
                step()
    except KeyboardInterrupt:
        code = Exit.INTERRUPTED
    if not timings and not code:
        raise InputError("there is nothing to time: no backend takes any of these problems")
    summary = totals(timings)
    if as_json:
        runs = [each.to_dict() for each in timings]
        common.print_json({"format": FORMAT, "backends": summary, "runs": runs})
    else:
        rows = (
            (
                name,
                f"{t['proved']}/{t['problems']}",
                f"{t['median_seconds']:.3f}",
                f"{t['total_seconds']:.1f}",
                f"{t['peak_mib']:.0f}",
            )
            for name, t in summary.items()
        )
        console().print(table(("backend", "proved", "median s", "total s", "peak MiB"), rows))
    if plot and not code:
        write_plot(timings, measuring.time_limit, plot)
    for timing in timings:
        for cause in timing.wrong:
            common.warn(f"error: {timing.name}: {cause}")
    return code or (Exit.FAILED if any(each.wrong for each in timings) else Exit.OK)
