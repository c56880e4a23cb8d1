"""`contrastive verify`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from contrastive import prose
from contrastive.checks import verifier
from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.formats.problem_files import load, load_answer
from contrastive.runtime.runs import call_within
from contrastive.textfiles import printable


@click.command()
@click.argument("file", type=common.PATH)
@click.argument("answer", type=common.PATH)
@common.time_limit_option
@common.json_option
def verify(file: Path, answer: Path, time_limit: float, as_json: bool) -> int:
    """Check that the triple in ANSWER (JSON) is a valid explanation for FILE.

    This does not check that it is the smallest.
    """
    problem, explanation = load(file), load_answer(answer)
    try:
        violation = call_within(time_limit, partial(verifier.verify, problem, explanation))
    except TimeoutError:
        common.warn("The time ran out before the check was done.")
        return Exit.TIME_RAN_OUT
    cost = problem.criteria.cost(explanation)
    if as_json:
        sizes = {"size": explanation.size, "shared_size": explanation.shared_size, "cost": cost}
        verdict = {"valid": not violation, **sizes, **(asdict(violation) if violation else {})}
        common.print_json({**verdict, "notes": list(problem.notes)})
    elif violation:
        print(printable(f"Invalid: {violation.cause}."))
        if violation.assignment is not None:
            print(printable(prose.shown_by(violation.assignment)))
    else:
        priced = "" if cost is None else f"; cost {cost}"
        print(f"Valid: size {explanation.size}, of which {explanation.shared_size} shared{priced}.")
    for note in () if as_json else problem.notes:
        print(printable(f"Note: {note}."))
    return Exit.FAILED if violation else Exit.OK
