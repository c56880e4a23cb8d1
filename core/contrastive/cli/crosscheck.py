"""The command `contrastive crosscheck`, which compares the backends on many problems.

A *backend* is a solver that searches for the smallest explanation.
"""

from collections import Counter
from itertools import chain, count
from pathlib import Path

import click

from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.console import progress_bar
from contrastive.errors import InputError
from contrastive.extension.registry import installed
from contrastive.formats.problem_files import load_all, to_toml
from contrastive.harness.crosscheck import Check, Checker, Verdict
from contrastive.harness.randomized import problems_for
from contrastive.ir.result import FORMAT
from contrastive.ledger import ledger
from contrastive.runtime.runs import State
from contrastive.textfiles import file_errors, printable, write_file

_MOST_SHRUNK = 3
"""A wrong backend is wrong on many problems, and a few small ones show why."""


@click.command()
@click.argument("paths", nargs=-1, type=common.PATH, metavar="[FILE|DIR]...")
@click.option(
    "--random", type=click.IntRange(0), default=0, metavar="N", help="Add N random problems."
)
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of those.")
@common.encoding_option
@common.backends_option
@common.options_option
@common.time_limit_option
@common.json_option
@common.output_option("--junit", help="Write JUnit XML.")
@click.option(
    "--save-to", type=common.PATH, default=".", metavar="DIR", help="Where shrunk problems go."
)
def crosscheck(
    paths: tuple[Path, ...],
    random: int,
    seed: int,
    backends: tuple[str, ...],
    options: dict[str, str],
    time_limit: float,
    as_json: bool,
    junit: Path | None,
    save_to: Path,
) -> int:
    """Check that all backends, and [expect], agree on problem files and random problems."""
    problems = [named for path in paths for named in load_all(path)]
    fitting = problems_for(list(map(installed().backend, backends)), random, seed)
    drawn = ((f"random {seed}/{number}", problem) for number, problem in fitting)
    if not problems and not random:
        raise InputError("there is nothing to compare; give problem files, or --random N")
    checker = Checker(backends, time_limit, options)
    checks = []
    shrunk = 0
    try:
        with progress_bar("Cross-checking", len(problems) + random) as step:
            for name, problem in chain(problems, drawn):
                check = checker.check(name, problem)
                checks.append(check)
                if check.verdict is Verdict.DISAGREED and shrunk < _MOST_SHRUNK:
                    shrunk += 1
                    _save_reproducer(checker, check, save_to)
                if not as_json:
                    for remark in check.remarks:
                        print(printable(f"{name}: {remark}"), flush=True)
                step()
    except KeyboardInterrupt:
        _summarise(checks, as_json)
        return Exit.INTERRUPTED
    if junit:
        from contrastive.harness.junit import junit_xml

        write_file(junit, junit_xml(checks))
    return _summarise(checks, as_json)


def _save_reproducer(checker: Checker, check: Check, folder: Path) -> None:
    """Shrinks the problem of a disagreement, and writes it to a new file in `folder`."""
    text = to_toml(checker.smallest_disagreement(check))
    names = (folder / f"disagreement-{number}.toml" for number in count(1))
    try:
        with file_errors("write to", folder):
            folder.mkdir(parents=True, exist_ok=True)
        free = (name for name in names if not name.exists() and not ledger().is_output(name))
        path = next(free)
        write_file(path, text)
        check.reproducer = path
    except InputError as error:  # The disagreement matters more than the file.
        common.warn(f"warning: {error}; the problem is:\n{text}")


def _summarise(checks: list[Check], as_json: bool) -> Exit:
    """Prints the totals of the verdicts, and returns the exit code."""
    verdicts = Counter(check.verdict for check in checks)
    late = sum(run.state is State.TIMED_OUT for check in checks for run in check.runs)
    counts = {str(verdict): verdicts[verdict] for verdict in Verdict}
    if as_json:
        summary = {"format": FORMAT, **counts, "timeouts": late, "faults": installed().faults}
        common.print_json({**summary, "problems": [check.to_dict() for check in checks]})
    else:
        names = ", ".join(dict.fromkeys(run.name for check in checks for run in check.runs))
        tally = ", ".join(f"{number} {verdict}" for verdict, number in counts.items())
        print(printable(f"Checked {len(checks)} on {names}: {tally}; time-outs: {late}."))
    if verdicts[Verdict.DISAGREED] or verdicts[Verdict.FAILED]:
        return Exit.FAILED
    if not verdicts[Verdict.AGREED]:
        common.warn("error: nothing was compared")
        return Exit.TIME_RAN_OUT if late else Exit.BAD_INPUT
    return Exit.OK
