"""Runs `contrastive explain` and `advise`: it prints the answer, and picks the exit code.

`command` declares the options. A question about one row, or about two classes, is answered here,
and `--rows` goes on to `whole_table`.

*Advice* is a change of a row that gives the wanted outcome and meets further conditions, such as
round numbers.
"""

from dataclasses import replace
from functools import cache, partial

from contrastive import InputError, Kind, Status, is_unchecked, report, save
from contrastive.certificates import Certificate
from contrastive.cli.certificates import certified
from contrastive.cli.common import Exit, is_worth_keeping, print_json, warn
from contrastive.cli.limits import costs_from, intersection, limits_from, range_in
from contrastive.console import console, live_progress, plain
from contrastive.request import keywords_of
from contrastive.textfiles import write_file
from contrastive_trees.answers import narration
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.answering import InterruptedAnswer
from contrastive_trees.answers.factors import Factor
from contrastive_trees.answers.picture import card_of, cards_html
from contrastive_trees.app.cli.inputs import explainer_for
from contrastive_trees.app.cli.whole_table import explain_table
from contrastive_trees.app.reports.provenance import (
    CHECKED_BY,
    Arguments,
    Provenance,
    TableExplainer,
    basis_html,
)
from contrastive_trees.questions.request import Request


def run(arguments: Arguments) -> int:
    """Runs the command with these options, and returns its exit code."""
    _check_combination(arguments)
    explainer = explainer_for(arguments)
    request = _request_from(arguments, explainer)
    if arguments["rows"]:
        return explain_table(explainer, request, arguments)
    if not arguments["export"]:
        return _explain_row(explainer, request, arguments)
    for assumption in explainer.assumptions:
        warn(f"Assumed from the data: {assumption}.")
    save(explainer.exported(request, arguments["row"]), arguments["export"])
    warn(f"Wrote {arguments['export']}.")
    return Exit.OK


def _request_from(arguments: Arguments, explainer: TableExplainer) -> Request:
    """Returns the request that the options state, with the policy's defaults for the rest."""
    names = set(map(str, explainer.schema.names))
    categories = {
        part.name: {category for category in part.categories or () if isinstance(category, str)}
        for feature in explainer.builder.features
        for part in feature.parts()
    }
    scores = [range_in("--score", text) for text in arguments["score"]]
    keywords = {name: arguments.get(name) for name in keywords_of(Request)}
    keywords.update(
        score=intersection(scores) if scores else None,
        limits=limits_from(arguments, names, categories),
        costs=costs_from(arguments, names),
    )
    has_row = arguments["row"] is not None or arguments["rows"] is not None
    return explainer.request(keywords, has_row, arguments["advises"])


def _explain_row(explainer: TableExplainer, request: Request, arguments: Arguments) -> Exit:
    """Answers a single question, shows the answer, and writes the files that are asked for."""
    row = arguments["row"]
    answers: list[Answer] = []
    try:
        with live_progress() as progress:
            for answer in explainer.answers(replace(request, on_progress=progress), row):
                answers.append(answer)  # One by one, so that Ctrl-C keeps those before it.
        code = Exit.of(answers[-1].result)
        if any(is_unchecked(answer.notes) for answer in answers):
            code = Exit.TIME_RAN_OUT
    except InterruptedAnswer as interrupt:
        answers.append(interrupt.answer)
        code = Exit.INTERRUPTED

    is_whole_advice = request.advice and code is not Exit.INTERRUPTED
    factors = explainer.factors_for(request, row) if is_whole_advice else []
    certificate_path = None if code is Exit.INTERRUPTED else arguments["certificate"]
    make_certificate = cache(partial(answers[0].certificate, request.time_limit))
    with certified(certificate_path, make_certificate, arguments["as_json"]):
        if certificate_path:
            _record_certificate(answers[0], make_certificate())
        if arguments["as_json"]:
            _print_records(answers, factors, arguments)
        else:
            _print_answers(answers, arguments)
            _print_factors(factors)
    if arguments["notice"] and is_whole_advice:
        notice = explainer.notice_for(answers, factors)
        is_html = arguments["notice"].suffix.lower() in (".html", ".htm")
        write_file(arguments["notice"], notice.html if is_html else f"{notice}\n")
    was_searched = "referee" not in answers[0].checked_by
    if request.crosscheck and was_searched and code in (Exit.OK, Exit.UNSOLVABLE):
        warn("Cross-checked: the backends agree.")
    if code is Exit.OK and len(answers) < (request.alternatives or 1):
        shown = "these" if len(answers) > 1 else "this one"
        warn(f"There is no other alternative beside {shown}{_scope(request, answers[-1])}.")
    if arguments["report"] and is_worth_keeping(answers[0].result, arguments["report"]):
        write_file(arguments["report"], _report_page(explainer, request, answers, arguments))
    return code


def _record_certificate(answer: Answer, certificate: Certificate) -> None:
    """Adds an accepted certificate to the answer's `checked_by`, if it proves the main claim."""
    claims = certificate["claims"]
    if answer.question.kind is Kind.DIFFERENCE and answer.status is Status.OPTIMAL:
        claims = [claim for claim in claims if "change" in claim]  # That no change is better.
    if claims:
        # The answer is frozen, and its claim is a cached property.
        vars(answer)["claim"] = replace(
            answer.claim, checked_by=[*answer.checked_by, "certificate"]
        )


def _report_page(
    explainer: TableExplainer, request: Request, answers: list[Answer], arguments: Arguments
) -> str:
    """Returns the HTML page of `--report`: the answers, and what they rest on."""
    best = answers[0]
    provenance = Provenance(explainer, request, arguments)
    basis = provenance.basis(best.question.kind, bool(best.question.costs), best.claim)
    labels = [f"Alternative {rank}" for rank in range(1, len(answers) + 1)]
    basis[CHECKED_BY] = [
        (label if len(answers) > 1 else "The answer", ", ".join(answer.checked_by))
        for label, answer in zip(labels, answers, strict=True)
    ]
    cards = cards_html([card_of(answer, arguments["row"]) for answer in answers])
    return report.page(narration.heading(best, arguments["row"]), [cards, basis_html(basis)])


def _scope(request: Request, answer: Answer) -> str:
    """Returns the words that confine a claim to the limits and assumptions that were printed."""
    if request.advice:
        return " that meets the conditions of advice"
    is_confined = answer.limits or answer.assumptions
    return ", as far as the limits and assumptions hold" if is_confined else ""


def _print_records(answers: list[Answer], factors: list[Factor], arguments: Arguments) -> None:
    """Prints one line of JSON for each answer."""
    for rank, answer in enumerate(answers, start=1):
        heading = {
            "row": arguments["row"],
            "alternative": rank if arguments["alternatives"] else None,
            "factors": [factor._asdict() for factor in factors] if arguments["advises"] else None,
        }
        heading = {key: value for key, value in heading.items() if value is not None}
        print_json(heading | answer.to_dict())


def _print_answers(answers: list[Answer], arguments: Arguments) -> None:
    """Prints each answer in words, under a heading if there are several."""
    for rank, answer in enumerate(answers, start=1):
        if rank > 1:
            print()
        if len(answers) > 1:
            console().print(plain(f"Alternative {rank} of {len(answers)}", "bold underline"))
        details = narration.details(answer) if arguments["details"] else ()
        for line, style in narration.render(answer, arguments["row"]).lines(details):
            console().print(plain(line, style))


def _print_factors(factors: list[Factor]) -> None:
    """Prints the features that can move the row's score most, which are advice's main reasons."""
    if factors:
        console().print(plain("\nMain factors", "bold"))
    for rank, factor in enumerate(factors, start=1):
        line = f"  {rank}. {factor.name}: alone it can move the score by {factor.gain:.3g}"
        if factor.suffices:
            line += ", which is enough"
        if factor.frozen:
            line += "; it is frozen"
        if not factor.proved:
            line += "; the time ran out, so it may be more"
        console().print(plain(line))


def _check_combination(arguments: Arguments) -> None:
    """Raises InputError for options that do not go together, before any file is read."""
    has_row = arguments["row"] is not None
    has_rows = arguments["rows"] is not None
    has_fact = arguments["fact"] is not None
    exports, certifies = arguments["export"], arguments["certificate"]
    refusals = {
        "--rows does not go with --row or --export": has_rows and (has_row or exports),
        "--export solves nothing, so it does not go with --report": exports and arguments["report"],
        "--export solves nothing, so it does not go with --crosscheck": (
            exports and arguments["crosscheck"]
        ),
        "--output and --jobs are for --rows": (
            not has_rows and (arguments["output"] or arguments["jobs"] is not None)
        ),
        "--resume is for --rows": not has_rows and arguments["resume"],
        "--group-by is for --rows": not has_rows and arguments["group_by"],
        "--notice is for one --row": has_rows and arguments["notice"],
        "--certificate is for one --row": certifies and not has_row,
        "--certificate is for one answer, so it does not go with -n": (
            certifies and (arguments["alternatives"] or 1) > 1
        ),
        "--export solves nothing, so it does not go with --certificate": exports and certifies,
        "give --row N, or --rows all": arguments["advises"] and not (has_row or has_rows),
        "--rows does not go with --fact": has_rows and has_fact,
        "--export writes one question, so it does not go with -n": (
            exports and arguments["alternatives"]
        ),
        "give --row N, or --rows all, or --fact and --foil classes": (
            not (has_row or has_rows or has_fact or arguments["score"])
        ),
        "--jobs cannot be 0": arguments["jobs"] == 0,
    }
    for message, applies in refusals.items():
        if applies:
            raise InputError(message)
