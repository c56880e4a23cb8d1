"""The commands on rule sets: `contrastive check`, `why` and `diff`.

A *case* gives values to the variables of the rules. A *foil* is the outcome that is wanted instead.

A `Rulebook` has the variables, rules and decision tables of a file. In the commands, `**arguments`
has the values of the remaining click options, by name.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import click

from contrastive.cli import common
from contrastive.cli.certificates import certificate_option, certified
from contrastive.cli.common import Exit
from contrastive.cli.formulas import file_and_keys
from contrastive.cli.limits import change_options, costs_from, limits_from, stacked
from contrastive.console import live_progress
from contrastive.errors import InputError
from contrastive.formats.problem_files import save
from contrastive.ir.result import Status
from contrastive.proofs import scope
from contrastive.request import ChangeRequest, keywords_of
from contrastive.rules import Rulebook
from contrastive.rulesets.answers import Check, RulesAnswer, Why
from contrastive.rulesets.evidence.certifying import has_all_proofs
from contrastive.rulesets.ruleset import RuleSet, read_rules
from contrastive.runtime.driver import is_unchecked
from contrastive.textfiles import write_file

_Answer = TypeVar("_Answer", Check, Why)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers")
"""Those of a table of cases. The last ones get the advice to save it in another format."""
_ONLY_FOR_TABLES = {
    "id_column": "--id",
    "sheet": "--sheet",
    "decimal": "--decimal",
    "output": "--output",
}
_NOT_FOR_TABLES = {"certificate": "--certificate", "export": "--export"}
_CASE_OPTIONS: list[Callable[[Any], Any]] = [
    click.argument("rules"),
    click.argument("case", type=common.PATH, required=False),
    click.option(
        "--set",
        "values",
        multiple=True,
        metavar="NAME=VALUE",
        callback=common.assignments,
        help="A value of the case (repeat it). It replaces that of CASE.",
    ),
    click.option("--id", "id_column", metavar="COLUMN", help="This names each row of a table."),
    click.option("--sheet", metavar="NAME", help="The sheet of cases, if a workbook has several."),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="A table's decimal sign, if it is ambiguous.",
    ),
    common.output_option(
        "--output", help="Write a table's answers: .csv, .xlsx, .parquet or .jsonl."
    ),
    common.encoding_option,
    change_options,
    common.racing_options,
    common.options_option,
    common.time_limit_option,
    common.json_option,
    common.report_option,
    certificate_option,
    common.output_option("--export", help="Write the problem whose answer is the change."),
]


@click.command()
@click.option("--partial", is_flag=True, help="What the case leaves out is still open.")
@click.option("--decision", metavar="NAME", help="By default, each that feeds no other.")
@stacked(_CASE_OPTIONS)
def check(partial: bool, decision: str | None, **arguments: Any) -> int:
    """Name the rules that a case breaks, and find its least repair.

    RULES is a file of rules or a feature model. CASE is a JSON, TOML or .config file, or a table of
    cases in CSV or Excel. The exit code is 0 if every case is valid, and 1 if one is not.
    """
    is_table = _is_table(arguments)
    rules = rules_in(arguments["rules"])
    if is_table:
        ask_rows = functools.partial(rules.check_rows, partial=partial, decision=decision)
        return _ask_rows_and_show(ask_rows, rules.book.part(decision), arguments)
    if rules.needs_case and not partial:
        _require_case(arguments)
    case = arguments["case"]
    if case is None and (partial or arguments["values"]):
        case = arguments["values"]
    ask = functools.partial(rules.check, partial=partial, decision=decision)
    answer = _ask_and_show(ask, rules.book_for(case).part(decision), arguments)
    if answer.valid is None or is_unchecked(answer.notes):
        return Exit.TIME_RAN_OUT
    return Exit.OK if answer.valid else Exit.UNSOLVABLE


@click.command()
@click.option("--foil", multiple=True, metavar="OUTCOME", help="By default, any other outcome.")
@click.option("--decision", metavar="NAME", help="By default, the one that feeds no other.")
@stacked(_CASE_OPTIONS)
def why(foil: tuple[str, ...], decision: str | None, **arguments: Any) -> int:
    """Tell which rule decides a case, and the least change to another outcome.

    RULES is a file of rules or a decision table, in CSV, Excel or DMN. CASE is a JSON or TOML file,
    or a table of cases in CSV or Excel. They may also be a logic program and a file of facts. With
    several outputs, a foil may be OUTPUT=VALUE, and may be repeated.
    """
    is_table = _is_table(arguments)
    rules = rules_in(arguments["rules"])
    if is_table:
        ask_rows = functools.partial(rules.why_rows, foil=foil or None, decision=decision)
        return _ask_rows_and_show(ask_rows, rules.book.asked(decision)[0], arguments)
    if rules.needs_case:
        _require_case(arguments)
    book = rules.book_for(arguments["case"])
    if book.final_decisions():
        book, _ = book.asked(decision)
    ask = functools.partial(rules.why, foil=foil or None, decision=decision)
    answer = _ask_and_show(ask, book, arguments)
    if answer.status in (Status.FEASIBLE, Status.UNKNOWN) or is_unchecked(answer.notes):
        return Exit.TIME_RAN_OUT
    return Exit.OK if answer.has_outcome and answer.changes else Exit.UNSOLVABLE


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--decision", metavar="NAME", help="Compare no decision but this and its feeders.")
@common.encoding_option
@common.time_limit_option
@common.json_option
@common.report_option
@certificate_option
def diff(old: str, new: str, decision: str | None, **arguments: Any) -> int:
    """Tell what changed in meaning between two versions of a rule set.

    OLD and NEW may have different formats. The exit code is 0 if they mean the same, and 1 if not.
    """
    answer = rules_in(old).diff(
        rules_in(new), decision=decision, time_limit=arguments["time_limit"]
    )
    show_answer(answer, arguments)
    if answer.same is None:
        return Exit.TIME_RAN_OUT
    return Exit.OK if answer.same else Exit.UNSOLVABLE


def rules_in(argument: str) -> RuleSet:
    """Returns the rules of a file, whose name may be followed by keys for its reader."""
    name, keys = file_and_keys(argument.removeprefix("@"))
    return read_rules(name, **keys)


def _require_case(arguments: dict[str, Any]) -> None:
    """Raises InputError if the command line gives no case."""
    if arguments["case"] is None and not arguments["values"]:
        raise InputError("give a case: a file, or values with --set NAME=VALUE")


def _is_table(arguments: dict[str, Any]) -> bool:
    """Returns whether CASE is a table. Raises InputError for an option that does not fit."""
    path = arguments["case"]
    is_table = path is not None and path.suffix.lower() in _TABLE_SUFFIXES
    for key, option in (_NOT_FOR_TABLES if is_table else _ONLY_FOR_TABLES).items():
        if arguments[key] is not None:
            purpose = (
                "one case, and not a table" if is_table else "a table of cases, in CSV or Excel"
            )
            raise InputError(f"{option} is for {purpose}")
    if arguments["output"] and arguments["as_json"]:
        raise InputError("give --json or --output; a file that ends in .jsonl gets the same lines")
    return is_table


def _keywords(book: Rulebook, arguments: dict[str, Any]) -> dict[str, Any]:
    """Returns the options that `check` and `why` share, as keywords of the methods."""
    names = {*book.names, *book.outputs, *book.decisions}
    keywords = {name: arguments[name] for name in keywords_of(ChangeRequest) if name in arguments}
    keywords.update(
        values={name: value.strip() for name, value in arguments["values"].items()},
        n=keywords.pop("alternatives") or 1,
        limits=limits_from(arguments, names, _known_categories(book)),
        costs=costs_from(arguments, names),
    )
    return keywords


def _ask_rows_and_show(ask: Callable[..., Any], book: Rulebook, arguments: dict[str, Any]) -> int:
    """Calls `ask` for a table of cases, shows its records, and returns the exit code."""
    from contrastive.cli.case_tables import show_records  # It imports NumPy.

    records = ask(
        arguments["case"],
        id=arguments["id_column"],
        sheet=arguments["sheet"],
        decimal=arguments["decimal"],
        **_keywords(book, arguments),
    )
    return show_records(records, arguments)


def _ask_and_show(
    ask: Callable[..., _Answer], book: Rulebook, arguments: dict[str, Any]
) -> _Answer:
    """Calls `ask` for one case, and shows its answer."""
    keywords = _keywords(book, arguments)
    with live_progress() as progress:
        answer = ask(arguments["case"], on_progress=progress, **keywords)
    show_answer(answer, arguments)
    if answer.alternatives and answer.status in (Status.OPTIMAL, Status.UNSOLVABLE):
        _print_remarks(answer, arguments)
    if arguments["export"] and not answer.alternatives:
        common.warn(f"Nothing had to be solved, so {arguments['export']} is not written.")
    elif arguments["export"]:
        save(answer.alternatives[0].result.problem, arguments["export"])
    return answer


def _print_remarks(answer: Check | Why, arguments: dict[str, Any]) -> None:
    """Tells how the cross-check of a proved answer went, and if the alternatives ran out."""
    was_searched = "referee" not in answer.checked_by
    if arguments["crosscheck"] and was_searched and not is_unchecked(answer.notes):
        common.warn("Cross-checked: the backends agree.")
    count = len(answer.alternatives)
    if answer.changes and count < (arguments["alternatives"] or 1):
        shown = "these" if count > 1 else "this one"
        held = f", with {answer.held_text} held still" if answer.held_text else ""
        common.warn(f"There is no other alternative beside {shown}{scope(answer.claim)}{held}.")


def _known_categories(book: Rulebook) -> dict[str, set[str]]:
    """Returns the named values of each variable and each output, as a user types them."""
    variables = [book.variable(name) for name in (*book.axes, *book.outputs)]
    return {
        variable.name: {str(value) for value in variable.categories or () if value is not None}
        for variable in variables
    }


def show_answer(answer: RulesAnswer, arguments: dict[str, Any]) -> None:
    """Prints the answer as text or as JSON, and writes its certificate and report if asked to."""
    make_certificate = functools.cache(
        functools.partial(answer.certificate, arguments["time_limit"])
    )
    with certified(arguments["certificate"], make_certificate, arguments["as_json"]):
        if arguments["certificate"]:
            answer = replace(answer, is_certified=has_all_proofs(make_certificate()))
        if arguments["as_json"]:
            common.print_json(answer.to_dict())
        else:
            print(answer, flush=True)
    if arguments["report"]:
        from contrastive.report import page  # Only a report needs Jinja.

        write_file(arguments["report"], page(answer.title, [answer.card()]))
