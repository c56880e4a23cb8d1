"""Puts a row's *record*, the JSON form of its answer, into the cells of a table to be saved."""

from typing import Any

from contrastive.rulesets.batch.lines import no_outcome_text
from contrastive.rulesets.batch.questions import Record, RowQuestion
from contrastive.rulesets.batch.summary import deciding_rules_in
from contrastive.rulesets.batch.why_question import WhyQuestion
from contrastive.rulesets.words import moves_text, outcome_text

WIDTHS = {
    "reason": 60, "changes": 60, "alternatives": 60, "broken": 40, "no_outcome": 30, "cause": 40,
    "notes": 40, "assumptions": 60, "checked_by": 28, "outcome": 20, "decided_by": 20,
}  # fmt: skip
"""The widths in a workbook of the columns that hold long texts."""
FOLDED = ("line", "notes", "assumptions", "checked_by")
"""The columns that a workbook folds away."""


def column_types(question: RowQuestion, has_id: bool) -> dict[str, type]:
    """Returns the columns for the answers to a question, in order, each with its type."""
    types: dict[str, type] = {"id": str} if has_id else {}
    types |= {"row": int, "line": int, "status": str}
    if isinstance(question, WhyQuestion):
        outcome_type = _outcome_type(question)
        types |= {"outcome": outcome_type, "decided_by": str, "reason": str}
        types |= {"changes": str, "new_outcome": outcome_type}
    else:
        types |= {"valid": bool, "changes": str}
    if question.is_partial:
        types |= {"conflict": str, "forced": str}
    if question.request.objective == "cost":
        types["cost"] = float
    if question.request.alternatives != 1:
        types["alternatives"] = str
    remarks = ("broken", "no_outcome", "cause", "notes", "assumptions", "checked_by")
    return types | dict.fromkeys(remarks, str)


def _outcome_type(question: WhyQuestion) -> type:
    """Returns the type that holds every outcome of the decision. Several outputs make a text."""
    if len(question.decision.outputs) > 1 or question.decision.is_list:
        return str
    values = [value for (value,) in question.decision.outcomes if value is not None]
    if all(isinstance(value, bool) for value in values):
        return bool
    if all(type(value) in (int, float) and abs(value) < 2**53 for value in values):
        return int if all(isinstance(value, int) for value in values) else float
    return str


def cells(record: Record, types: dict[str, type]) -> list[Any]:
    """Returns a record's cells for these columns. An empty one is None."""
    texts = {
        "reason": "; ".join(record.get("conditions", ())),
        "changes": moves_text(record["changes"] or {}, record.get("open_ends", {})),
        "broken": "; ".join([rule["name"] for rule in record.get("broken", ())]),
        "no_outcome": "; ".join(map(no_outcome_text, record.get("no_outcome", ()))),
        "notes": "; ".join(record.get("notes", ())),
        "assumptions": "; ".join(record["assumptions"]),
        "checked_by": ", ".join(record["checked_by"]),
    }
    if record.get("decided_by") is not None:
        texts["decided_by"] = "; ".join(rule["name"] for rule in deciding_rules_in(record))
    if "alternatives" in types:
        others = record.get("alternatives", ())[1:]
        texts["alternatives"] = " | ".join(moves_text(moves, {}) for moves in others)
    row = []
    for name, column_type in types.items():
        cell = (texts[name] or None) if name in texts else record.get(name)
        if column_type is str and not isinstance(cell, str | None):
            cell = outcome_text(cell) or None
        row.append(cell)
    return row
