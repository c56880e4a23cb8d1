"""Lists the findings of `lint`, and marks them in the decision tables."""

from collections.abc import Mapping, Sequence

from contrastive.rules import Rulebook
from contrastive.rulesets.lint.findings import MEANINGS, Finding, Kind, Level
from contrastive.rulesets.reports.contents import (
    MOST_ITEMS,
    Item,
    Link,
    Listing,
    Report,
    marked_links,
)
from contrastive.rulesets.reports.drawing import Drawing, Mark, Style
from contrastive.rulesets.reports.new_rows import add_row
from contrastive.rulesets.words import MOST_LISTED, values_text


def add_findings(
    report: Report, book: Rulebook, findings: Sequence[Finding], counts: Mapping[Kind, str]
) -> list[Drawing]:
    """Adds a list for each kind of finding, errors first, and returns the marked tables.

    `counts` has the number of each kind in words, such as "2 gaps".
    """
    drawings = {name: report.drawing(book, table) for name, table in book.decisions.items()}
    for kind in sorted(counts, key=lambda kind: kind.level is Level.WARNING):
        of_kind = [finding for finding in findings if finding.kind is kind]
        items = [
            _item(report, book, drawings, finding, number)
            for number, finding in enumerate(of_kind[:MOST_ITEMS], start=1)
        ]
        heading = f"{kind.level.capitalize()}: {counts[kind]}"
        anchor = report.anchor(kind)
        report.counts.append(Link(heading, anchor))
        left_out = len(of_kind) - len(items)
        report.parts.append(Listing(heading, items, left_out, MEANINGS[kind], anchor))
    for drawing in drawings.values():
        if len(drawing.additions) > 1:
            drawing.legend.append("The rows for the gaps may overlap each other.")
    return list(drawings.values())


def _item(
    report: Report, book: Rulebook, drawings: dict[str, Drawing], finding: Finding, number: int
) -> Item:
    """Returns a finding as an item of its kind's list, and marks its rows."""
    anchor = report.anchor(f"{finding.kind}{number}")
    style = Style.FAULT if finding.level is Level.ERROR else Style.AFTER
    mark = Mark(f"{finding.kind} {number}", style, anchor)
    cause_mark = Mark(f"cause of {mark.text}", Style.ASIDE, anchor)
    # An assertion or a redundant rule is no row, and the message mostly quotes it already.
    is_about_formula = finding.kind in (Kind.ASSERTION, Kind.VACUOUS, Kind.REDUNDANT)
    is_quoted = is_about_formula and any(rule.text in finding.message for rule in finding.rules[:1])
    rules = marked_links(drawings.values(), finding.rules[1:] if is_quoted else finding.rules, mark)
    has_own_line = finding.line is not None and (is_quoted or not rules)
    details = [
        ("Line", [Link(str(finding.line))] if has_own_line else []),
        ("Rules" if len(rules) > 1 else "Rule", rules),
        ("Because of", marked_links(drawings.values(), finding.because or (), cause_mark)),
    ]
    if finding.kind is Kind.GAP and finding.decision:
        add_row(drawings[finding.decision], book, finding.conditions or {}, mark, f"{anchor}-row")
        details.append(("Drawn as", [Link("a row below the table", f"{anchor}-row")]))
    if finding.example:
        details.append(("Example", [Link(values_text(finding.example, 2 * MOST_LISTED))]))
    message = finding.message.removeprefix(f"{finding.kind}: ")
    return Item(message, details, Mark(str(number), style, anchor))
