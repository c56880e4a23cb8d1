"""Cross-checks as JUnit XML, which CI servers display."""

from collections.abc import Sequence
from xml.etree import ElementTree

from contrastive.harness.crosscheck import Check, Verdict
from contrastive.textfiles import printable

_ELEMENTS = {Verdict.DISAGREED: "failure", Verdict.FAILED: "error", Verdict.INCONCLUSIVE: "skipped"}


def junit_xml(checks: Sequence[Check]) -> bytes:
    """Returns a JUnit file with a test case for each cross-check."""
    verdicts = [check.verdict for check in checks]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="contrastive crosscheck",
        tests=str(len(checks)),
        failures=str(verdicts.count(Verdict.DISAGREED)),
        errors=str(verdicts.count(Verdict.FAILED)),
        skipped=str(verdicts.count(Verdict.INCONCLUSIVE)),
    )
    for check, verdict in zip(checks, verdicts, strict=True):
        seconds = max((run.result.seconds for run in check.runs), default=0)
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname="crosscheck",
            name=printable(check.name),
            time=f"{seconds:.3f}",
        )
        remarks = list(map(printable, check.remarks))
        if verdict in _ELEMENTS:
            ElementTree.SubElement(case, _ELEMENTS[verdict], message=remarks[0])
        if remarks:
            ElementTree.SubElement(case, "system-out").text = "\n".join(remarks)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
