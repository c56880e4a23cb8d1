"""Runs `contrastive audit`: it proves or refutes a policy's checks, and picks the exit code.

Each `[[check]]` table is a call of one of `Audit`'s methods. One key names the method, and its
value is the first argument, or `true` if there is none. The other keys are the method's keywords.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from inspect import signature
from typing import Any, NamedTuple
from xml.etree import ElementTree

from contrastive import InputError, report, unknown
from contrastive.certificates import Certificate
from contrastive.cli.certificates import certified
from contrastive.cli.common import Exit, print_json, warn
from contrastive.console import console, plain, progress_bar
from contrastive.textfiles import printable, write_file
from contrastive_trees.app.cli.inputs import explainer_for
from contrastive_trees.app.reports.provenance import Arguments, Provenance
from contrastive_trees.audits.audit import Audit
from contrastive_trees.audits.finding import Finding
from contrastive_trees.questions.policy import Policy, naming_place
from contrastive_trees.questions.request import Request
from contrastive_trees.readers.files import load_model

_QUESTIONS = ("ignores", "effect", "monotone", "always", "agrees", "highest", "lowest")
_JUNIT_TAGS = {"fails": "failure", "undecided": "error"}


class _Check(NamedTuple):
    """One `[[check]]` table, ready to run."""

    name: str
    place: str
    """Where it stands in the policy, for messages."""
    prove: Callable[[], Finding]


def run(arguments: Arguments) -> Exit:
    """Runs the command with these options, and returns its exit code."""
    explainer = explainer_for(arguments)
    audit = Audit(explainer, crosscheck=arguments["crosscheck"])
    policy = explainer.policy
    if not policy.table.get("check"):
        raise InputError(f"{policy.path} has no [[check]], so there is nothing to prove")
    checks = []
    # A malformed check is refused before any has run.
    for number, table in enumerate(policy.table["check"], start=1):
        place = f"{policy.path}: check {number}"
        with naming_place(place):
            prove = _call_for(audit, policy, {"time_limit": arguments["time_limit"], **table})
        checks.append(_Check(str(table.get("name", "")), place, prove))
    basis = Provenance(explainer, Request(), arguments).audit_html()
    if arguments["certificate"]:
        findings = _certify_and_print(checks, arguments)
    else:
        with closing(_run_checks(checks)) as running:  # An error must end its progress bar too.
            findings = _print_findings(checks, running, arguments["as_json"])
    counts = Counter(finding.verdict for finding in findings)
    summary = (
        f"{counts['proved']} proved, {counts['fails']} failed, {counts['undecided']} undecided"
    )
    warn(f"{summary}.")
    if arguments["junit"]:
        write_file(arguments["junit"], _junit(findings, counts))
    if arguments["report"]:
        cards = [*(finding.card() for finding in findings), basis]
        write_file(arguments["report"], report.page(f"Audit: {summary}", cards))
    if counts["fails"]:
        return Exit.UNSOLVABLE
    return Exit.TIME_RAN_OUT if counts["undecided"] else Exit.OK


def _run_checks(checks: Sequence[_Check]) -> Generator[Finding, None, None]:
    """Yields the finding of each check as soon as it is known, under a progress bar."""
    with progress_bar("Auditing", len(checks)) as step:
        for check in checks:
            with naming_place(check.place):
                finding = check.prove()
            if check.name:
                finding.claim = f"{check.name}: {finding.claim}"
            yield finding
            step()


def _print_findings(
    checks: Sequence[_Check], findings: Iterable[Finding], as_json: bool
) -> list[Finding]:
    """Prints the finding of each check as it comes, and returns them all."""
    printed = []
    for check, finding in zip(checks, findings, strict=True):
        if as_json:
            print_json({"name": check.name or None} | finding.to_dict())
        else:
            console().print(plain(str(finding)))
        printed.append(finding)
    return printed


def _certify_and_print(checks: Sequence[_Check], arguments: Arguments) -> list[Finding]:
    """Returns the checks' findings. None is printed until their certificate has been accepted."""
    findings = list(_run_checks(checks))

    @cache
    def make_certificate() -> Certificate:
        from contrastive_trees.audits.certifying import certificate_of  # It loads the checker.

        return certificate_of(findings, arguments["time_limit"])

    with certified(arguments["certificate"], make_certificate, arguments["as_json"]):
        for position in {claim["finding"] for claim in make_certificate()["claims"]}:
            findings[position].checked_by = [*findings[position].checked_by, "certificate"]
        return _print_findings(checks, findings, arguments["as_json"])


def _call_for(audit: Audit, policy: Policy, table: Mapping[str, Any]) -> Callable[[], Finding]:
    """Returns the audit's method that a table asks for, with its arguments bound."""
    questions = [key for key in _QUESTIONS if key in table]
    if len(questions) != 1:
        raise InputError(f"it needs exactly one of the keys {', '.join(_QUESTIONS)}")
    (question,) = questions
    method = getattr(audit, question)
    subject = table[question]
    keywords = {key: value for key, value in table.items() if key not in (question, "name")}
    # In `always = true` with no score, true is the class that every row must get.
    has_subject = subject is not True or (question == "always" and "score" not in keywords)
    arguments = [subject] if has_subject else []
    parameters = list(signature(method).parameters)[len(arguments) :]
    for key in keywords:
        if key not in parameters:
            raise unknown("key", key, ["name", *parameters])
    try:
        signature(method).bind(*arguments, **keywords)
    except TypeError:
        raise InputError(f"{question!r} cannot be {subject!r}") from None
    if question == "agrees":
        arguments = [load_model(policy.path.parent / str(subject), policy.trust)]
    return partial(method, *arguments, **keywords)


def _junit(findings: Sequence[Finding], counts: Counter[str]) -> bytes:
    """Returns the findings as JUnit XML, with a test case for each. `counts` are by verdict."""
    totals = {f"{tag}s": str(counts[verdict]) for verdict, tag in _JUNIT_TAGS.items()}
    suite = ElementTree.Element("testsuite", totals, name="audit", tests=str(len(findings)))
    for finding in findings:
        attributes = {"name": printable(finding.claim), "time": f"{finding.seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", attributes, classname="audit")
        tag = _JUNIT_TAGS.get(finding.verdict, "system-out")
        ElementTree.SubElement(case, tag).text = str(finding)
        checks = {"name": "checked_by", "value": ", ".join(finding.checked_by)}
        ElementTree.SubElement(ElementTree.SubElement(case, "properties"), "property", checks)
    return bytes(ElementTree.tostring(suite, "utf-8", xml_declaration=True))
