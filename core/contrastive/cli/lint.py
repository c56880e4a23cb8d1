"""The command `contrastive lint`, which reviews files of rules."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from contrastive.cli import common
from contrastive.cli.certificates import certificate_option
from contrastive.cli.common import Exit
from contrastive.cli.rules import rules_in, show_answer
from contrastive.errors import InputError
from contrastive.textfiles import write_file

if TYPE_CHECKING:
    from contrastive.rulesets.lint.answer import Lint

_LEAST_SECONDS = 1e-3
"""The time limit of a file whose turn comes after the deadline. A limit must be above 0."""


@click.command()
@click.argument("files", metavar="RULES...", nargs=-1, required=True)
@click.option(
    "--assert",
    "assertions",
    multiple=True,
    metavar="FORMULA",
    help="A claim to prove of every valid case (repeat it).",
)
@click.option("--since", metavar="OLD", help="Report only what this old version did not have.")
@click.option("--details", is_flag=True, help="List every finding, and the causes of warnings too.")
@click.option("--decision", metavar="NAME", help="Review no decision but this and its feeders.")
@click.option(
    "--crosscheck",
    is_flag=True,
    help="Repeat the review by other means, and exit with 4 if they disagree.",
)
@common.encoding_option
@common.time_limit_option
@common.json_option
@common.output_option("--junit", help="Write the findings as JUnit XML.")
@common.output_option("--sarif", help="Write the findings as SARIF, for code review.")
@common.report_option
@certificate_option
def lint(files: tuple[str, ...], since: str | None, **arguments: Any) -> int:
    """Review rule sets for gaps, overlaps and dead rules, and prove assertions.

    RULES are files of rules, decision tables or feature models. The exit code is 0 if there is no
    error, 1 if there is one, and 3 if the time ran out before one was found.
    """
    for option, value in {"--since": since, "--certificate": arguments["certificate"]}.items():
        if value and len(files) > 1:
            raise InputError(f"{option} is about one file, but {len(files)} are given")
    keywords = {name: arguments[name] for name in ("details", "decision", "crosscheck")}
    keywords["since"] = None if since is None else rules_in(since)
    answers: list[Lint] = []
    refusals = {}
    seconds_left = arguments["time_limit"]
    for file in dict.fromkeys(files):
        try:
            rules = rules_in(file)
            started = time.monotonic()
            answer = rules.lint(arguments["assertions"], time_limit=seconds_left, **keywords)
        except InputError as error:
            if len(files) == 1:
                raise
            # One bad file must not hide the findings of the others.
            refusals[file] = str(error) if file in str(error) else f"{file}: {error}"
            common.warn(f"error: {refusals[file]}")
            continue
        seconds_left = max(seconds_left - (time.monotonic() - started), _LEAST_SECONDS)
        if answers and not arguments["as_json"]:
            print()
        show_answer(answer, arguments | {"report": None})  # All files share one report.
        answers.append(answer)
        if answer.crosschecked_by:
            common.warn("Cross-checked: the second review agrees.")
    _write_files(answers, refusals, arguments)
    if refusals:
        return Exit.BAD_INPUT
    if any(answer.errors for answer in answers):
        return Exit.UNSOLVABLE
    return Exit.TIME_RAN_OUT if any(answer.undecided for answer in answers) else Exit.OK


def _write_files(
    answers: Sequence["Lint"], refusals: Mapping[str, str], arguments: dict[str, Any]
) -> None:
    """Writes the JUnit file, the SARIF file and the report. Each is imported only if asked for."""
    if arguments["junit"]:
        from contrastive.harness.junit import reviews_xml

        write_file(arguments["junit"], reviews_xml(answers, refusals))
    if arguments["sarif"]:
        from contrastive.rulesets.lint.sarif import sarif_log

        write_file(arguments["sarif"], json.dumps(sarif_log(answers, refusals), indent=2) + "\n")
    if arguments["report"] and answers:
        from contrastive.report import page

        title = answers[0].title if len(answers) == 1 else f"Review of {len(answers)} files"
        write_file(arguments["report"], page(title, [answer.card() for answer in answers]))
