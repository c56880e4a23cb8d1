"""What `contrastive explain` does."""

from typing import Any

from contrastive import InputError, report, save
from contrastive.cli.common import Exit, is_worth_keeping, print_json, warn
from contrastive.console import live_progress, print_result
from contrastive.textfiles import write_file
from contrastive_trees.answers import narration, picture
from contrastive_trees.cli.inputs import Arguments, explainer_for, limits_from
from contrastive_trees.cli.whole_table import explain_table
from contrastive_trees.explainer import InterruptedAnswer


def run(arguments: Arguments) -> int:
    _check_combination(arguments)
    keys = ("foil", "kind", "other_row", "fact", "count", "max_width")
    question: dict[str, Any] = {key: arguments[key] for key in keys}
    explainer, row = explainer_for(arguments), arguments["row"]
    question["limits"] = limits_from(arguments, set(map(str, explainer.schema.names)))
    for assumption in explainer.assumptions if arguments["export"] or arguments["rows"] else ():
        warn(f"Assumed from the data: {assumption}.")
    if arguments["export"]:
        save(explainer.problem(row, **question), arguments["export"])
        warn(f"Wrote {arguments['export']}.")
        return Exit.OK
    question |= {key: arguments[key] for key in ("backend", "options", "time_limit")}
    if arguments["rows"]:
        if question.pop("fact") is not None:
            raise InputError("--rows does not go with --fact")
        return explain_table(explainer, question, arguments)
    try:
        with live_progress() as progress:
            answer = explainer.explain(row, on_progress=progress, **question)
        code = Exit.of(answer.result)
    except InterruptedAnswer as interrupt:
        answer, code = interrupt.answer, Exit.INTERRUPTED
    account = narration.account(answer, row)
    if arguments["as_json"]:
        print_json(answer.to_dict() if row is None else {"row": row, **answer.to_dict()})
    else:
        print_result(answer.result, account)
    if arguments["report"] and is_worth_keeping(answer.result, arguments["report"]):
        write_file(arguments["report"], report.page(account.question, [picture.card(answer, row)]))
    return code


def _check_combination(arguments: Arguments) -> None:
    many = arguments["rows"] is not None
    if many and (arguments["row"] is not None or arguments["export"]):
        raise InputError("--rows does not go with --row or --export")
    if arguments["export"] and arguments["report"]:
        raise InputError("--export solves nothing, so it does not go with --report")
    if not many and (arguments["output"] or arguments["jobs"] is not None):
        raise InputError("--output and --jobs are for --rows")
    if not many and arguments["row"] is None and arguments["fact"] is None:
        raise InputError("give --row N, or --rows all, or --fact and --foil classes")
    if arguments["jobs"] == 0:
        raise InputError("--jobs cannot be 0")
