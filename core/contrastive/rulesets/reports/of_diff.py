"""Lists the regions whose outcome changed, and draws both versions' tables with their rows."""

from collections.abc import Sequence

from contrastive.prose import counted
from contrastive.rules import Decision, Rule, Rulebook
from contrastive.rulesets.changed_regions import Move
from contrastive.rulesets.outcomes import NoOutcome, outcome_for_answer, outcome_key
from contrastive.rulesets.reports.contents import (
    MOST_ITEMS,
    Item,
    Link,
    Listing,
    Report,
    marked_links,
)
from contrastive.rulesets.reports.drawing import Drawing, Mark, Style
from contrastive.rulesets.words import values_text

_MOST_SUMMARISED = 6
"""How many pairs of an old and a new outcome the summary lists."""


def add_moves(report: Report, old: Rulebook, new: Rulebook, moves: Sequence[Move]) -> None:
    """Adds the list of moves, and then the old and the new table of each decision."""
    old_tables = {name: report.drawing(old, table, "old") for name, table in old.decisions.items()}
    new_tables = {name: report.drawing(new, table, "new") for name, table in new.decisions.items()}
    if len(old_tables) == len(new_tables) == 1:  # They match, whatever their names.
        old_tables = dict(zip(new_tables, old_tables.values(), strict=True))
    names_decision = len(new_tables) > 1

    items = []
    for number, move in enumerate(moves[:MOST_ITEMS], start=1):
        anchor = report.anchor(f"move{number}")
        old_mark = Mark(f"group {number}", Style.BEFORE, anchor)
        new_mark = Mark(f"group {number}", Style.AFTER, anchor)
        old_rules = _deciding_or_blamed(move.old_rules, move.no_old_outcome)
        new_rules = _deciding_or_blamed(move.new_rules, move.no_new_outcome)
        details = [
            ("Old rows", marked_links(old_tables.values(), old_rules, old_mark)),
            ("New rows", marked_links(new_tables.values(), new_rules, new_mark)),
            ("Example", [Link(values_text(move.example))] if move.example else []),
        ]
        items.append(Item(move.text(names_decision), details, new_mark))
    if items:
        note = "Each group of cases has its old outcome → its new one. Groups may overlap."
        report.parts.append(Listing("Changed outcomes", items, len(moves) - len(items), note))
        report.counts += _outcome_counts(report, moves, names_decision)

    for name in old_tables | new_tables:
        pair = [tables[name] for tables in (old_tables, new_tables) if name in tables]
        for drawing in pair:
            if drawing.marks:
                drawing.legend.append("A row is marked with each changed group that it applies to.")
        # Two formats spell the same row differently.
        if len(pair) == 2 and old.path.suffix == new.path.suffix:
            _mark_edits(pair[0], pair[1].decision, "edited or gone")
            _mark_edits(pair[1], pair[0].decision, "edited or new")
        report.parts += pair


def _outcome_counts(report: Report, moves: Sequence[Move], names_decision: bool) -> list[Link]:
    """Returns how many moves there are from each outcome to each other, linked to the first."""
    numbers_by_text: dict[str, list[int]] = {}
    for number, move in enumerate(moves, start=1):
        text = move.outcomes_text()
        text = f"{move.decision}: {text}" if names_decision else text
        numbers_by_text.setdefault(text, []).append(number)
    links = []
    for text, numbers in list(numbers_by_text.items())[:_MOST_SUMMARISED]:
        anchor = report.anchor(f"move{numbers[0]}") if numbers[0] <= MOST_ITEMS else ""
        links.append(Link(f"{text} ({counted(len(numbers), 'group')})", anchor))
    if len(links) < len(numbers_by_text):
        others = counted(len(numbers_by_text) - len(links), "other pair")
        links.append(Link(f"and {others} of outcomes"))
    return links


def _deciding_or_blamed(deciding: Sequence[Rule], no_outcome: NoOutcome | None) -> Sequence[Rule]:
    """Returns the rows that give an outcome, or else those that are to blame for having none."""
    return deciding if no_outcome is None else no_outcome.rules


def _mark_edits(drawing: Drawing, other_version: Decision, text: str) -> None:
    """Marks the rows whose tests and outcome no row of the other version has."""

    def contents(decision: Decision) -> list[object]:
        return [
            (row.rule.text, outcome_key(outcome_for_answer(decision, row.outcome)))
            for row in decision.rows_with_default()
        ]

    other_rows = set(contents(other_version))
    for position, row in enumerate(contents(drawing.decision)):
        if row not in other_rows:
            drawing.marks[position].insert(0, Mark(text, Style.ASIDE))
