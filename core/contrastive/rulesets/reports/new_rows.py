"""Writes a region of cases as a row that could be added to a table, in the table's own notation.

A *region* has by variable a flag's value, a list of categories, or the ends of an interval.
"""

import json
from typing import Any

from contrastive.prose import joined
from contrastive.rules import ColumnRole, Heading, Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.reports.drawing import Cell, Drawing, Line, Mark
from contrastive.rulesets.words import outcome_text
from contrastive.variables import OTHER, Interval, number_text


def add_row(drawing: Drawing, book: Rulebook, region: Values, mark: Mark, anchor: str) -> None:
    """Adds a row that matches the region, and whose outcome is left open.

    If the region is about a variable that has no column, the row is one cell with all conditions.
    """
    remaining = dict(region)
    cells = []
    for column, heading in enumerate(drawing.headings):
        name = _variable_under(book, heading)
        if heading.role is not ColumnRole.INPUT:
            text = "?" if heading.role is ColumnRole.OUTPUT else ""
        elif name not in remaining:
            text = "-"
        elif drawing.decision.headings:
            has_quotes = any('"' in row.entries[column].text for row in drawing.rows)
            text = _cell_text(book, name, remaining.pop(name), has_quotes)
        else:
            text = _formula_text(book, name, remaining.pop(name)).removeprefix(f"{name} ")
        cells.append(Cell(text))
    if remaining:
        tests = [_formula_text(book, name, condition) for name, condition in region.items()]
        text = f"{' & '.join(tests)} (the table has no column for {joined(list(remaining))})"
        cells = [Cell(text, span=len(cells))]
    drawing.additions.append(Line("", cells, [mark], anchor))


def _variable_under(book: Rulebook, heading: Heading) -> str:
    """Returns the name by which a region refers to what a column tests, or "" if it has none."""
    if len(heading.sources) != 1:
        return heading.name
    source, place = heading.sources[0]
    for name, (decision, output_place) in book.outputs.items():
        if (decision.name, output_place) == (source, place):
            return name
    return f"{source}.{book.decisions[source].outputs[place]}"


def _cell_text(book: Rulebook, name: str, condition: Any, has_quotes: bool) -> str:
    """Returns a condition as a cell of CSV, Excel or DMN has it, such as `[18..65)`."""
    if isinstance(condition, bool):
        return outcome_text(condition)
    if isinstance(condition, list):
        is_negated, values = _listed_values(book, name, condition, has_quotes)
        return f"not({values})" if is_negated else values
    if condition is None:
        return "null"
    if "null" in condition:
        numbers = _cell_text(book, name, _without_null(condition), has_quotes)
        if condition["null"]:
            return "-" if numbers == "-" else f"{numbers}, null"
        return "not(null)" if numbers == "-" else numbers
    interval = Interval(**condition)
    low, high = number_text(interval.low), number_text(interval.high)
    if interval.low is None and interval.high is None:
        return "-"
    if interval.low is None:
        return f"{'<=' if interval.high_included else '<'} {high}"
    if interval.high is None:
        return f"{'>=' if interval.low_included else '>'} {low}"
    if interval.low == interval.high:
        return low
    opening = "[" if interval.low_included else "("
    closing = "]" if interval.high_included else ")"
    return f"{opening}{low}..{high}{closing}"


def _formula_text(book: Rulebook, name: str, condition: Any) -> str:
    """Returns a condition as a file of rules has it, such as `18 ≤ age < 65`."""
    if isinstance(condition, bool):
        return name if condition else f"~{name}"
    if isinstance(condition, list):
        is_negated, values = _listed_values(book, name, condition, has_quotes=False)
        return f"{name} {'not in' if is_negated else 'in'} ({values})"
    if condition is None:
        return f"{name} = null"
    interval = Interval(**_without_null(condition))
    if "null" in condition and interval.low is None and interval.high is None:
        return "true" if condition["null"] else f"{name} != null"
    text = interval.text(name)
    return f"({text} | {name} = null)" if condition.get("null") else text


def _without_null(condition: dict[str, Any]) -> dict[str, Any]:
    """Returns the ends of a number's condition, without whether null meets it."""
    return {key: value for key, value in condition.items() if key != "null"}


def _listed_values(
    book: Rulebook, name: str, values: list[Any], has_quotes: bool
) -> tuple[bool, str]:
    """Returns whether a list must be negated to stand for the values, and the list as text.

    Values that no rule names can only be written as "none of the others".
    """
    is_negated = OTHER in values
    if is_negated:
        values = [value for value in book.variable(name).categories or () if value not in values]
    texts = []
    for value in values:
        is_bare_word = isinstance(value, str) and value.isidentifier() and not has_quotes
        texts.append(value if is_bare_word else json.dumps(value, ensure_ascii=False))
    return is_negated, ", ".join(texts)
