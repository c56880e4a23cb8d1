"""What commands share, those of plugins too: exit codes, options and output."""

import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal, InvalidOperation
from enum import IntEnum
from functools import wraps
from pathlib import Path
from typing import Any

import click

from contrastive.cli.formulas import formula_argument
from contrastive.cli.limits import stacked
from contrastive.console import print_result
from contrastive.errors import InputError
from contrastive.extension.backend import option_values
from contrastive.extension.registry import installed
from contrastive.formats.problem_files import load
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Status
from contrastive.ir.shorthands import split_names
from contrastive.ledger import ledger
from contrastive.result import Result
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT, limited_reading
from contrastive.textfiles import check_writable, printable, text_encoding

__all__ = [
    "PATH",
    "Exit",
    "assignments",
    "backend_option",
    "backends_option",
    "encoding_option",
    "is_worth_keeping",
    "json_option",
    "options_option",
    "output_option",
    "print_json",
    "problem_argument",
    "racing_options",
    "report_option",
    "show",
    "time_limit_option",
    "warn",
]

PATH = click.Path(path_type=Path, readable=False)
"""The click type of a file argument. Whoever reads the file reports its errors."""
_OUTPUT = click.Path(path_type=Path, readable=False)
"""The same as `PATH`, but its identity marks an option as an output."""


class Exit(IntEnum):
    """The exit codes of all commands."""

    OK = 0
    """The answer is proved, or the check passed."""
    UNSOLVABLE = 1
    """The answer is no: there is no explanation, the case is invalid, or the versions differ."""
    BAD_INPUT = 2
    TIME_RAN_OUT = 3
    FAILED = 4
    """A backend or the program failed, or a claim was refuted."""
    INTERRUPTED = 130

    @classmethod
    def of(cls, result: Result) -> "Exit":
        """Returns the exit code for a result's status."""
        proved = {Status.OPTIMAL: cls.OK, Status.UNSOLVABLE: cls.UNSOLVABLE}
        return proved.get(result.status, cls.TIME_RAN_OUT)


def warn(message: str) -> None:
    """Prints a line on standard error, with control characters spelt out."""
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """Prints a value as one line of JSON."""
    print(json.dumps(value, allow_nan=False), flush=True)


_ATOM_BEFORE_EQUALS = re.compile(r'-?\w+\((?:[^"=]|"(?:[^"\\]|\\.)*")*\)(?==)')
"""A name such as `tag("a=b")`, whose strings may have a "=" of their own."""


def assignments(
    _: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    """Returns the values of a repeated option NAME=VALUE, by name. It is a callback for click."""
    values: dict[str, str] = {}
    for text in texts:
        atom = _ATOM_BEFORE_EQUALS.match(text)
        name = atom[0] if atom else text.partition("=")[0]
        value = text[len(name) + 1 :]
        if name == text:
            raise click.BadParameter(f"expected {option.metavar}, found {text!r}")
        if values.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given both {values[name]!r} and {value!r}")
    return values


def _costs(
    _context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Decimal]:
    """Returns the values of `--cost LITERAL=NUMBER`, by literal. It is a callback for click."""
    costs: dict[str, Decimal] = {}
    for text in texts:
        literal, _, number = text.rpartition("=")  # A name may have a "=" of its own.
        try:
            cost = Decimal(number if literal else "")
        except InvalidOperation:
            raise click.BadParameter(f"expected {option.metavar}, found {text!r}") from None
        if literal in costs and costs[literal] != cost:
            raise click.BadParameter(f"{literal!r} is given both {costs[literal]} and {cost}")
        costs[literal] = cost
    return costs


def _backend_options(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    """Returns the values of `-O`, by name. It is a callback for click.

    They are checked at once, so that a file which one of them writes is known before any is read.
    """
    options = assignments(context, option, texts)
    for key, value in options.items():
        owner, _, name = key.rpartition(".")
        chosen = owner or context.params.get("backend") or ()
        backends = {chosen} if isinstance(chosen, str) else set(chosen)
        for backend in backends - {"auto"}:
            option_values(installed().backend(backend), {name: value})
    return options


def output_option(*names: str, help: str, metavar: str = "FILE") -> Callable[[Any], Any]:
    """Returns an option for a file to write, which is checked before any work is done."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @wraps(command)
        def checked(*arguments: Any, **params: Any) -> int:
            context = click.get_current_context()
            if path := context.params[names[0].removeprefix("--").replace("-", "_")]:
                check_writable(path, names[0])
            _add_named_inputs(context)
            return command(*arguments, **params)

        return click.option(*names, type=_OUTPUT, metavar=metavar, help=help)(checked)

    return decorate


def _add_named_inputs(context: click.Context) -> None:
    """Records every file on the command line that is no output as an input, however it is read."""
    for parameter in context.command.params:
        value = None if parameter.type is _OUTPUT else context.params.get(str(parameter.name))
        arguments = value if isinstance(value, tuple) else (value,)
        for argument in arguments:
            name = str(argument).removeprefix("@")
            if isinstance(argument, str | Path) and os.path.isfile(name):
                ledger().add_input(Path(name))


def encoding_option(command: Callable[..., int]) -> Callable[..., int]:
    """Adds `--encoding`, which applies to all text files that the command reads."""

    @wraps(command)
    def reading(*arguments: Any, encoding: str | None, **params: Any) -> int:
        with text_encoding(encoding):
            return command(*arguments, **params)

    help = "That of the text files, such as cp1250. By default, Unicode or else Windows-1252."
    return click.option("--encoding", metavar="NAME", help=help)(reading)


report_option = output_option("--report", metavar="FILE.html", help="Write a page to hand on.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
backend_option = click.option(
    "--backend",
    "-b",
    default="auto",
    is_eager=True,
    metavar="NAME",
    help="See `contrastive backends`.",
)
backends_option = click.option(
    "--backend",
    "-b",
    "backends",
    multiple=True,
    metavar="NAME",
    help="Use only these backends (repeat it). By default, all that can take the problem.",
)


def racing_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds `--backend`, which may be repeated, and `--crosscheck` to a command."""
    backend = click.option(
        "--backend",
        "-b",
        multiple=True,
        is_eager=True,
        metavar="NAME",
        help="See `contrastive backends`. Several race.",
    )
    crosscheck = click.option(
        "--crosscheck",
        is_flag=True,
        help="Let the backends finish, and exit with 4 if they disagree.",
    )
    return backend(crosscheck(command))


def _limit_reading(context: click.Context, _option: click.Parameter, seconds: float) -> float:
    """Applies `--time-limit` to the reading of the command's files too, and returns it."""
    context.find_root().with_resource(limited_reading(seconds))
    return seconds


time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIME_LIMIT,
    callback=_limit_reading,
    show_default=True,
    metavar="SECONDS",
    help="When to stop and give the best so far; inf for never.",
)
options_option = click.option(
    "--option",
    "-O",
    "options",
    multiple=True,
    metavar="BACKEND.NAME=VALUE",
    callback=_backend_options,
    help="A backend's option (repeat it).",
)

_FORMULA_HELP = {
    "fact": "What is the case.",
    "foil": "What is not. By default, the negation of the fact.",
    "instance": "This case.",
    "other": "That case, for `contrastive`.",
    "background": "What always holds.",
    "allowed": "What the changed case may look like.",
}
_KEY_OPTIONS = [
    click.option("--kind", metavar="KIND", help=", ".join(Kind) + "."),
    *(
        click.option(f"--{key}", multiple=True, metavar="FORMULA", help=text)
        for key, text in _FORMULA_HELP.items()
    ),
    click.option(
        "--only",
        "only_true",
        multiple=True,
        metavar="A,B",
        help="This case, by its true atoms. All others are false.",
    ),
    click.option(
        "--define",
        multiple=True,
        metavar="NAME=FORMULA",
        callback=assignments,
        help="A name for a formula (repeat it).",
    ),
    click.option("--vocabulary", multiple=True, metavar="A,~A,B", help="The literals to use."),
    click.option("--max-width", type=int, metavar="N", help="The most literals in a clause."),
    click.option("--objective", metavar="NAME", help=f"What to minimise: {', '.join(Objective)}."),
    click.option(
        "--cost",
        "--costs",
        "costs",
        multiple=True,
        metavar="LITERAL=NUMBER",
        callback=_costs,
        help="What a literal costs in the second case (repeat it). The others cost 1.",
    ),
    click.option("--fact-label", metavar="WORDS", help="What to call the fact."),
    click.option("--foil-label", metavar="WORDS", help="What to call the foil."),
    click.option(
        "--label",
        "--labels",
        "labels",
        multiple=True,
        metavar="ATOM=WORDS",
        callback=assignments,
        help="What to call an atom.",
    ),
]


def problem_argument(command: Callable[..., int]) -> Callable[..., int]:
    """Gives a command its `problem`: from FILE, from an option for each key, or from both."""

    @wraps(command)
    def with_problem(file: Path | None, **params: Any) -> int:
        keys = _pop_problem_keys(params)
        if not file and not keys:
            raise InputError("give a problem file, or --kind and --fact; see --help")
        return command(load(file, **keys) if file else Problem.from_dict(keys), **params)

    file_argument = click.argument("file", type=PATH, required=False)
    return file_argument(encoding_option(stacked(_KEY_OPTIONS)(with_problem)))


def _pop_problem_keys(params: dict[str, Any]) -> dict[str, Any]:
    """Takes the options of `_KEY_OPTIONS` out of `params`, and returns them as a problem's keys."""
    keys = {key.name: params.pop(key.name) for key in fields(Problem) if key.name != "expect"}
    keys = {name: value for name, value in keys.items() if value not in (None, (), {})}
    if true_atoms := params.pop("only_true"):
        if "instance" in keys:
            raise InputError("--only states the whole instance, so leave out --instance")
        keys["instance"] = {"only": split_names(",".join(true_atoms))}
    for name in _FORMULA_HELP:
        if isinstance(keys.get(name), tuple):
            formulas = list(map(formula_argument, keys[name]))
            keys[name] = formulas[0] if len(formulas) == 1 else formulas
    if definitions := params.pop("define"):
        keys["define"] = {
            name.strip(): formula_argument(text.strip()) for name, text in definitions.items()
        }
    if "vocabulary" in keys:
        keys["vocabulary"] = split_names(",".join(keys["vocabulary"]))
    return keys


def show(result: Result, as_json: bool) -> None:
    """Prints a result in words or, with `as_json`, as JSON."""
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(result)


def is_worth_keeping(result: Result, report: Path) -> bool:
    """Returns whether to write the report. A run that found nothing does not replace one."""
    if result.status is Status.UNKNOWN and report.exists():
        warn(f"There is no answer, so {report} is left as it was.")
        return False
    return True
