"""What the report of a rule set holds: a summary, then lists and decision tables.

Each kind of answer fills a `Report`, and `templates/rules.html` draws it.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from markupsafe import Markup

from contrastive.extension.registry import DISTRIBUTION
from contrastive.prose import Section, joined
from contrastive.report import render
from contrastive.rules import Decision, Rule, Rulebook
from contrastive.rulesets.reports.drawing import Drawing, Mark
from contrastive.rulesets.words import row_name, rule_text

MOST_ITEMS = 500
"""The most items of one list. The page says how many more there are."""
_MOST_LINKS = 20
"""The most rules that one item names. All are marked in the tables."""
_CHECKS = {
    "referee": "checks that need no search",
    "verifier": "a separate check of the search's answer",
    "rules": "evaluating the rules themselves",
    "glucose": "a SAT solver",
    "cadical": "a second proof by another SAT solver",
    "minisat": "a second review by a third SAT solver",
    "certificate": "a stand-alone checker of the proofs",
}
"""What each name in `checked_by` did. Any other is a backend."""


class Link(NamedTuple):
    """A text, and the id of the place in the page that it leads to, if any."""

    text: str
    anchor: str = ""


class Item(NamedTuple):
    """An entry of a list, such as a finding."""

    text: str
    details: Sequence[tuple[str, Sequence[Link]]] = ()
    """Further lines, each with a label."""
    number: Mark | None = None
    """The number by which marks in the tables refer to the item, and the item's own anchor."""


class Listing(NamedTuple):
    """A list under a heading."""

    heading: str
    items: Sequence[Item]
    left_out: int = 0
    """How many more items there are."""
    note: str = ""
    anchor: str = ""


class Report:
    """The contents of one report, in the order in which they are added."""

    def __init__(self, title: str, files: dict[str, str], checked_by: Sequence[str]) -> None:
        """`files` has the path of each file, by a label such as "Old version"."""
        self.title = title
        self.summary: list[str] = []
        """The opening sentences, the verdict first."""
        self.counts: list[Link] = []
        """How many items each list has, for the summary."""
        self.parts: list[Listing | Drawing] = []
        self._files = files
        self._checked_by = checked_by
        self._prefix = f"r{uuid4().hex[:6]}"  # A notebook shows several reports in one page.

    def anchor(self, name: object) -> str:
        """Returns an id for a place in this report."""
        return f"{self._prefix}-{name}"

    def add_sections(self, sections: Iterable[Section]) -> None:
        """Adds each section as a list or, if it has no heading, to the summary."""
        for section in sections:
            if not section.heading:
                self.summary += section.lines
            elif section.lines:
                items = [Item(line) for line in section.lines[:MOST_ITEMS]]
                self.parts.append(Listing(section.heading, items, len(section.lines) - len(items)))

    def drawing(self, book: Rulebook, decision: Decision, version_name: str = "") -> Drawing:
        """Returns a decision's table with no marks, to be added to `parts`."""
        number = list(book.decisions).index(decision.name)
        title = f"The {version_name} table" if version_name else "The table"
        anchor = self.anchor(f"{version_name}table{number}")
        return Drawing(book, decision, f"{title} for {decision.name}", anchor)

    def html(self, notes: Sequence[str]) -> Markup:
        """Returns the report as a card, with these notes on what the reader should check."""
        checks = [f"{_CHECKS.get(name, 'a search')} ({name})" for name in self._checked_by]
        facts = {
            **{label: self._shortened(path) for label, path in self._files.items()},
            "Made": f"{date.today().isoformat()}, by contrastive {version(DISTRIBUTION)}",
            "Checked by": joined(checks) or "nothing, since there is no answer",
        }
        return render("rules.html", report=self, facts=facts, notes=notes, short=self._shortened)

    def _shortened(self, sentence: str) -> str:
        """Returns a sentence without the files' folders, unless only those tell them apart."""
        names = {path: Path(path).name for path in self._files.values()}
        if len(set(names.values())) == len(names):
            for path in sorted(names, key=len, reverse=True):
                sentence = sentence.replace(path, names[path])
        return sentence


def marked_links(drawings: Iterable[Drawing], rules: Iterable[Rule], mark: Mark) -> list[Link]:
    """Marks the rows with these rules, and returns links to them. Other rules are spelt out."""
    drawings = list(drawings)
    links = []
    for rule in rules:
        anchors = [drawing.mark(rule, mark) for drawing in drawings]
        anchor = next(filter(None, anchors), "")
        links.append(Link(row_name(rule) if anchor else rule_text(rule), anchor))
    if len(links) > _MOST_LINKS:
        links[_MOST_LINKS:] = [Link(f"and {len(links) - _MOST_LINKS:,} more")]
    return links
