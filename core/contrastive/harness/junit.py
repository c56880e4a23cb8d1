"""Cross-checks and reviews of rule sets as JUnit XML, which CI servers display."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple
from xml.etree import ElementTree

from contrastive.harness.crosscheck import Check, Verdict
from contrastive.textfiles import printable

if TYPE_CHECKING:
    from contrastive.rulesets.lint.answer import Lint

_ELEMENTS = {Verdict.DISAGREED: "failure", Verdict.FAILED: "error", Verdict.INCONCLUSIVE: "skipped"}
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
"""For each way in which a test case does not pass, the suite's attribute that counts it."""


class _TestCase(NamedTuple):
    """One test case of a suite."""

    classname: str
    name: str
    element: str | None = None
    """One of `_TOTALS`, or None if it passed."""
    remarks: Sequence[str] = ()
    """Its lines of output. If it did not pass, the first says why."""
    seconds: float = 0


def junit_xml(checks: Sequence[Check]) -> bytes:
    """Returns a JUnit file with a test case for each cross-check."""
    cases = []
    for check in checks:
        seconds = max((run.result.seconds for run in check.runs), default=0)
        element = _ELEMENTS.get(check.verdict)
        cases.append(_TestCase("crosscheck", check.name, element, check.remarks, seconds))
    return _document({"contrastive crosscheck": cases})


def reviews_xml(answers: Sequence["Lint"], refusals: Mapping[str, str]) -> bytes:
    """Returns a JUnit file with a suite for each file. `refusals` says why files were not read."""
    suites = {answer.file: list(_review_cases(answer)) for answer in answers}
    for file, cause in refusals.items():
        suites[file] = [_TestCase(file, "review", "error", [cause])]
    return _document({f"contrastive lint {file}": cases for file, cases in suites.items()})


def _review_cases(answer: "Lint") -> Iterator[_TestCase]:
    """Yields a test case for the review as a whole, each finding and each proved assertion."""
    if answer.undecided:
        yield _TestCase(answer.file, "review", "error", [*answer.caveats[::-1], answer.summary])
    else:
        yield _TestCase(answer.file, "review", None, [answer.summary, *answer.caveats])
    for findings, element in ((answer.errors, "failure"), (answer.warnings, None)):
        for finding in findings:
            remarks = [str(finding), *finding.evidence()]
            yield _TestCase(answer.file, str(finding), element, remarks)
    for assertion in answer.proved:
        yield _TestCase(answer.file, f"assert {assertion}")


def _document(suites: Mapping[str, Sequence[_TestCase]]) -> bytes:
    """Returns the JUnit file of some suites, by their names."""
    root = ElementTree.Element("testsuites")
    for name, cases in suites.items():
        elements = [case.element for case in cases]
        totals = {total: str(elements.count(element)) for element, total in _TOTALS.items()}
        attributes = {"name": printable(name), "tests": str(len(cases)), **totals}
        suite = ElementTree.SubElement(root, "testsuite", attributes)
        suite.extend(map(_case_element, cases))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _case_element(case: _TestCase) -> ElementTree.Element:
    """Returns a test case as XML."""
    element = ElementTree.Element(
        "testcase",
        classname=printable(case.classname),
        name=printable(case.name),
        time=f"{case.seconds:.3f}",
    )
    remarks = list(map(printable, case.remarks))
    if case.element is not None:
        ElementTree.SubElement(element, case.element, message=remarks[0])
    if remarks:
        ElementTree.SubElement(element, "system-out").text = "\n".join(remarks)
    return element
