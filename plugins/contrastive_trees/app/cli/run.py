"""What `contrastive explain` and `advise` do."""

from contrastive import InputError, save
from contrastive.cli.common import Exit, is_worth_keeping, print_json, warn
from contrastive.console import console, live_progress, plain
from contrastive.textfiles import write_file
from contrastive_trees.answers import narration
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.answering import InterruptedAnswer
from contrastive_trees.answers.factors import Factor
from contrastive_trees.answers.notice import notice_of
from contrastive_trees.app.cli.inputs import explainer_for
from contrastive_trees.app.cli.settings import request_from
from contrastive_trees.app.cli.whole_table import explain_table
from contrastive_trees.app.reports.pages import answers_page
from contrastive_trees.app.reports.provenance import Arguments
from contrastive_trees.questions.running import is_unchecked


def run(arguments: Arguments) -> int:
    _check_combination(arguments)
    explainer, row = explainer_for(arguments), arguments["row"]
    request = request_from(arguments, set(map(str, explainer.schema.names)), explainer.policy)
    for assumption in explainer.assumptions if arguments["export"] else ():
        warn(f"Assumed from the data: {assumption}.")
    if arguments["export"]:
        save(explainer.exported(request, row), arguments["export"])
        warn(f"Wrote {arguments['export']}.")
        return Exit.OK
    if arguments["rows"]:
        return explain_table(explainer, request, arguments)
    answers: list[Answer] = []
    try:
        with live_progress() as progress:
            for answer in explainer.answers(request, row, progress):
                answers.append(answer)  # One by one, so that Ctrl-C keeps those before it.
        code = Exit.of(answers[-1].result)
        if any(is_unchecked(answer.notes) for answer in answers):
            code = Exit.TIME_RAN_OUT
    except InterruptedAnswer as interrupt:
        answers.append(interrupt.answer)
        code = Exit.INTERRUPTED
    factors = []
    if request.advice and code is not Exit.INTERRUPTED:
        factors = explainer.factors_for(request, row)
    _show(answers, factors, arguments)
    if (path := arguments["notice"]) and code is not Exit.INTERRUPTED:
        notice = notice_of(answers, factors, *map(explainer.policy.section, ("labels", "units")))
        write_file(path, notice.html if path.suffix.lower() in (".html", ".htm") else f"{notice}\n")
    if request.crosscheck and code in (Exit.OK, Exit.UNSOLVABLE):
        warn("Cross-checked: the backends agree.")
    if code is Exit.OK and len(answers) < (request.alternatives or 1):
        shown = "these" if answers[1:] else "this one"
        warn(f"There is no other alternative beside {shown}{_scope(answers[-1])}.")
    if arguments["report"] and is_worth_keeping(answers[0].result, arguments["report"]):
        write_file(arguments["report"], answers_page(explainer, request, answers, arguments))
    return code


def _scope(answer: Answer) -> str:
    """Returns the words that confine a claim to the limits and assumptions that were printed."""
    if answer.question.plan.request.advice:
        return " that meets the conditions of advice"
    return (
        ", as far as the limits and assumptions hold" if answer.limits or answer.assumptions else ""
    )


def _show(answers: list[Answer], factors: list[Factor], arguments: Arguments) -> None:
    row = arguments["row"]
    for rank, answer in enumerate(answers, start=1):
        if arguments["as_json"]:
            own = {"row": row, "alternative": rank if arguments["alternatives"] else None}
            own["factors"] = [x._asdict() for x in factors] if arguments["advises"] else None
            print_json(
                {key: each for key, each in own.items() if each is not None} | answer.to_dict()
            )
        else:
            print(end="\n" * (rank > 1))
            if len(answers) > 1:
                console().print(plain(f"Alternative {rank} of {len(answers)}", "bold underline"))
            details = narration.details(answer) if arguments["details"] else ()
            for line, style in narration.story(answer, row).lines(details):
                console().print(plain(line, style))
    if factors and not arguments["as_json"]:
        console().print(plain("\nMain factors", "bold"))
        for rank, factor in enumerate(factors, start=1):
            remarks = ", which is enough" * factor.suffices + "; it is frozen" * factor.frozen
            remarks += "; the time ran out, so it may be more" * (not factor.proved)
            said = f"{factor.name}: alone it can move the score by {factor.gain:.3g}{remarks}"
            console().print(plain(f"  {rank}. {said}"))


def _check_combination(arguments: Arguments) -> None:
    many = arguments["rows"] is not None
    if many and (arguments["row"] is not None or arguments["export"]):
        raise InputError("--rows does not go with --row or --export")
    for key in ("report", "crosscheck"):
        if arguments["export"] and arguments[key]:
            raise InputError(f"--export solves nothing, so it does not go with --{key}")
    if not many and (arguments["output"] or arguments["jobs"] is not None):
        raise InputError("--output and --jobs are for --rows")
    for key in ("resume", "group_by"):
        if arguments[key] and not many:
            raise InputError(f"--{key.replace('_', '-')} is for --rows")
    if arguments["row"] is None and (arguments["notice"] or (arguments["advises"] and not many)):
        raise InputError("--notice is for one --row" if many else "give --row N, or --rows all")
    if many and arguments["fact"] is not None:
        raise InputError("--rows does not go with --fact")
    if arguments["export"] and arguments["alternatives"]:
        raise InputError("--export writes one question, so it does not go with -n")
    if (
        not many
        and arguments["row"] is None
        and arguments["fact"] is None
        and not arguments["score"]
    ):
        raise InputError("give --row N, or --rows all, or --fact and --foil classes")
    if arguments["jobs"] == 0:
        raise InputError("--jobs cannot be 0")
