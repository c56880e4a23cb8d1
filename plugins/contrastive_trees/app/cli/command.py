"""The commands `contrastive explain`, `advise` and `audit`, and their options.

`--help` imports this file, so each command imports the code that runs it only when it is called.

*Advice* is a change of a row that gives the wanted outcome and meets further conditions, such as
round numbers.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import click

from contrastive import InputError, Kind
from contrastive.cli import common
from contrastive.cli.certificates import certificate_option
from contrastive.cli.limits import change_options, repeated, stacked

_REQUIRED_PACKAGES = (
    "numpy",
    "pandas",
    "sklearn",
    "joblib",
    "numba",
    "openpyxl",
    "pyarrow",
    "pydantic",
)
"""The packages of the extra `trees`."""
_Options = list[Callable[[Any], Any]]
_MODEL_OPTIONS: _Options = [
    click.argument("data"),
    click.option(
        "--model", type=common.PATH, metavar="FILE", help="By default, a tree is trained."
    ),
    click.option(
        "--trust", is_flag=True, help="Load a model file that can run code, such as a pickle."
    ),
    click.option(
        "--target", metavar="COLUMN", help="The column to train on. By default, the last column."
    ),
    click.option(
        "--depth", type=click.IntRange(1), metavar="N", help="The depth of the tree to train."
    ),
    common.encoding_option,
    click.option("--sheet", metavar="NAME", help="The sheet to read, if a workbook has several."),
    click.option("--id", "id_column", metavar="COLUMN", help="This names each row in the output."),
    repeated("--class-name", "CLASS=NAME", "What to call a class, as in 0=declined."),
    repeated("--drop", "COLUMN", "Leave this column out."),
    repeated("--categorical", "COLUMN", "Read this column as categories."),
    repeated("--missing", "TEXT", "A further spelling of a missing value."),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal sign, if it is ambiguous."
    ),
    repeated("--whole", "COLUMN", "This holds only whole numbers."),
    repeated("--not-whole", "COLUMN", "This may hold fractions, whatever the data suggests."),
    repeated("--dummies", "NAME[=A,B]", "The columns NAME_..., or those listed, are one feature."),
    repeated("--not-dummies", "NAME", "This column, or the columns NAME_..., stand alone."),
    click.option(
        "--no-dummies", is_flag=True, help="Take no group of 0/1 columns for one feature."
    ),
    repeated("--link", "A,B", "These columns go together only as they do in the data."),
    repeated("--unlink", "COLUMN", "This changes alone, even if another column repeats it."),
    click.option(
        "--no-links", is_flag=True, help="Take no columns that repeat each other for one."
    ),
    repeated("--derived", "NAME=FORMULA", "This follows other columns, as in dti=debt/income."),
    repeated("--not-derived", "COLUMN", "This follows no others, whatever the data suggests."),
    click.option(
        "--policy", type=common.PATH, metavar="FILE", help="Declarations, limits and more, in TOML."
    ),
    click.option(
        "--threshold", type=float, metavar="P", help="The second class needs this probability."
    ),
    common.time_limit_option,
    common.json_option,
    common.report_option,
    certificate_option,
]
_QUESTION_OPTIONS: _Options = [
    click.option("--row", type=int, metavar="N", help="The row to explain, counted from 0."),
    click.option(
        "--rows", metavar="all|A:B", help="Explain all rows, or those from A up to B, without B."
    ),
    click.option("--foil", metavar="CLASS", help="By default, the row's runner-up class."),
    repeated("--score", "LOW:HIGH", "The foil is a score in this range. An end may be left out."),
    change_options,
    common.racing_options,
    click.option("--jobs", type=int, metavar="N", help="Processes for --rows; -1 for one a core."),
    click.option("--resume", is_flag=True, help="Go on with an interrupted run of --rows."),
    click.option(
        "--group-by", metavar="COLUMN", help="For --rows: compare the groups of this column."
    ),
    click.option("--details", is_flag=True, help="Also show θ, θ′, χ, the sizes and the backend."),
    common.output_option(
        "--output", "-o", help="For --rows: a .csv, .tsv, .xlsx or .parquet file, or JSON Lines."
    ),
]


@click.command()
@stacked(_MODEL_OPTIONS + _QUESTION_OPTIONS)
@click.option(
    "--other-row", type=int, metavar="N", help="The row to compare with, for `contrastive`."
)
@click.option("--fact", metavar="CLASS", help="For `global` and `separator`.")
@click.option("--kind", metavar="KIND", help=", ".join(Kind) + ".")
@click.option("--count", metavar="features|tests", help="What the size counts.")
@click.option(
    "--max-width", type=click.IntRange(1), metavar="N", help="The most tests in a clause."
)
@common.options_option
@common.output_option("--export", help="Write the question as a problem file, and stop.")
def explain(**_: Any) -> int:
    """Explain why a tree model gives a row one class, and not another.

    DATA is a CSV, TSV, Excel or Parquet file, or one of iris, wine, breast_cancer and digits.
    Options that name a column can be repeated.
    """
    return _run({"notice": None, "advises": False})


@click.command()
@stacked(_MODEL_OPTIONS + _QUESTION_OPTIONS)
@common.output_option("--notice", help="Write a notice for the applicant, as .html or as text.")
def advise(**_: Any) -> int:
    """Give advice that still works when it is followed, and the main reasons.

    DATA is as for `explain`. The conditions of advice have safe defaults; --policy changes them.
    """
    return _run({"fact": None, "export": None, "advises": True})


@click.command()
@stacked(_MODEL_OPTIONS)
@click.option("--crosscheck", is_flag=True, help="Have `milp` confirm each proof.")
@common.output_option("--junit", help="Also write the findings as JUnit XML.")
def audit(**_: Any) -> int:
    """Prove what a tree model can never do, or show the rows where it does.

    It runs the [[check]] tables of --policy, each within the time limit. It exits with 0 if all are
    proved, with 1 if one fails, and with 3 if one is undecided.
    """
    context = _checked_context()
    if not context.params["policy"]:
        raise InputError("give the checks in --policy FILE")
    from contrastive_trees.app.cli.auditing import run

    return run({"rows": None, "group_by": None, "score": ()} | context.params)


def _run(fixed_arguments: dict[str, Any]) -> int:
    """Runs `explain` or `advise`. `fixed_arguments` stand for the options that it does not have."""
    context = _checked_context()
    from contrastive_trees.app.cli.run import run

    arguments = fixed_arguments | context.params
    if context.get_parameter_source("objective") is click.core.ParameterSource.DEFAULT:
        arguments["objective"] = None  # So that a policy's objective counts.
    return run(arguments)


def _checked_context() -> click.Context:
    """Returns the running command's context. Raises InputError if `trees` is not installed."""
    context = click.get_current_context()
    if not all(map(find_spec, _REQUIRED_PACKAGES)):
        cure = 'in a clone, run: pip install ".[trees]"'
        raise InputError(f"{context.command.name} needs the extra `trees`; {cure}")
    return context
