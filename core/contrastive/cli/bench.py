"""The command `contrastive bench`, which times backends on problem files.

A *backend* is a solver that searches for the smallest explanation.
"""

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
    paths: tuple[Path, ...], options: dict[str, str], as_json: bool, plot: Path | None, **flags: Any
) -> int:
    """Time the backends on problem files, or on a suite (NAME.suite.toml)."""
    from contrastive.harness.bench import Suite, check_plot, measure, totals, write_plot

    if plot:
        check_plot(plot)
    suite = Suite()
    for path in paths:
        suite.add(path)
    if not suite.problems:
        raise InputError("there is nothing to time: these paths hold no problem")
    # What the user typed outweighs a suite's settings, and those outweigh the defaults.
    source_of = click.get_current_context().get_parameter_source
    typed = {key: flags[key] for key in flags if source_of(key) is not ParameterSource.DEFAULT}
    if disputed := suite.disputed - typed.keys():
        raise InputError(f"the suites differ in {min(disputed)}; set it on the command line")
    for name, problem in suite.problems:
        for note in problem.notes:
            common.warn(f"{name}: note: {note}")
    settings = flags | suite.settings | typed
    backends = settings.pop("backends") or installed().ranked_names()

    timings = []
    is_interrupted = False
    try:
        with progress_bar("Timing", len(suite.problems)) as step:
            for name, problem in suite.problems:
                timings += measure(name, problem, backends, options=options, **settings)
                step()
    except KeyboardInterrupt:
        is_interrupted = True
    if not timings and not is_interrupted:
        raise InputError("there is nothing to time: no backend takes any of these problems")

    if as_json:
        runs = [timing.to_dict() for timing in timings]
        common.print_json({"format": FORMAT, "backends": totals(timings), "runs": runs})
    else:
        _print_totals(totals(timings))
    if plot and not is_interrupted:
        write_plot(timings, settings["time_limit"], plot)
    for timing in timings:
        for cause in timing.wrong:
            common.warn(f"error: {timing.name}: {cause}")
    if is_interrupted:
        return Exit.INTERRUPTED
    return Exit.FAILED if any(timing.wrong for timing in timings) else Exit.OK


def _print_totals(totals: dict[str, dict[str, Any]]) -> None:
    """Prints a table with the figures of each backend."""
    rows = (
        (
            name,
            f"{figures['proved']}/{figures['problems']}",
            f"{figures['median_seconds']:.3f}",
            f"{figures['total_seconds']:.1f}",
            f"{figures['peak_mib']:.0f}",
        )
        for name, figures in totals.items()
    )
    console().print(table(("backend", "proved", "median s", "total s", "peak MiB"), rows))
