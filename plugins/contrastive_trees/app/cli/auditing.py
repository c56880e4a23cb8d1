"""Runs `contrastive audit`: it proves or refutes a policy's checks, and picks the exit code."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from contrastive import report
from contrastive.cli.common import Exit, print_json, warn
from contrastive.console import console, plain, progress_bar
from contrastive.textfiles import printable, write_file
from contrastive_trees.app.cli.inputs import explainer_for
from contrastive_trees.app.reports.provenance import Arguments, Provenance
from contrastive_trees.audits.audit import Audit
from contrastive_trees.audits.checks import checks_of
from contrastive_trees.audits.finding import Finding
from contrastive_trees.questions.request import Request

_JUNIT_TAGS = {"fails": "failure", "undecided": "error"}


def run(arguments: Arguments) -> Exit:
    """Runs the command with these options, and returns its exit code."""
    explainer = explainer_for(arguments)
    audit = Audit(explainer, crosscheck=arguments["crosscheck"])
    checks = checks_of(audit, explainer.policy, arguments["time_limit"])
    basis = Provenance(explainer, Request(), arguments).of_the_model()
    findings = []
    with progress_bar("Auditing", len(checks)) as step:
        for check in checks:
            finding = check.finding()
            findings.append(finding)
            if check.name:
                finding.claim = f"{check.name}: {finding.claim}"
            if arguments["as_json"]:
                print_json({"name": check.name or None} | finding.to_dict())
            else:
                console().print(plain(str(finding)))
            step()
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


def _junit(findings: Sequence[Finding], counts: Counter[str]) -> bytes:
    """Returns the findings as JUnit XML, with a test case for each. `counts` are by verdict."""
    totals = {f"{tag}s": str(counts[verdict]) for verdict, tag in _JUNIT_TAGS.items()}
    suite = ElementTree.Element("testsuite", totals, name="audit", tests=str(len(findings)))
    for finding in findings:
        attributes = {"name": printable(finding.claim), "time": f"{finding.seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", attributes, classname="audit")
        tag = _JUNIT_TAGS.get(finding.verdict, "system-out")
        ElementTree.SubElement(case, tag).text = str(finding)
    return bytes(ElementTree.tostring(suite, "utf-8", xml_declaration=True))
