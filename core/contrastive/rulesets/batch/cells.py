"""Puts a row's *record*, the JSON form of its answer, into a table's cells or a printed line."""

from typing import Any

from contrastive.ir.result import Status
from contrastive.prose import joined
from contrastive.rulesets.batch.questions import SKIPPED, Record, RowQuestion, WhyQuestion
from contrastive.rulesets.batch.summary import ERROR, FAILED
from contrastive.rulesets.words import MOST_LISTED, moves_text, outcome_text
from contrastive.textfiles import printable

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
    if len(question.decision.outputs) > 1:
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
        "no_outcome": "; ".join(map(_no_outcome_text, record.get("no_outcome", ()))),
        "notes": "; ".join(record.get("notes", ())),
        "assumptions": "; ".join(record["assumptions"]),
        "checked_by": ", ".join(record["checked_by"]),
    }
    if record.get("decided_by"):
        texts["decided_by"] = record["decided_by"]["name"]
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


def _no_outcome_text(undecided: dict[str, Any]) -> str:
    """Returns a decision that gives no outcome, with the cause and the rules to blame."""
    text = f"{undecided['decision']}: {undecided['cause'] or 'none'}"
    names = [rule["name"] for rule in undecided["rules"]]
    return f"{text} ({joined(names)})" if names else text


def line(record: Record) -> str:
    """Returns the row's line on the terminal."""
    name = f"row {record['row']}"
    if record.get("id") is not None:
        name = f"{record['id']} ({name})"
    if record["status"] in (ERROR, FAILED):
        trouble = "bad input" if record["status"] == ERROR else "the search failed"
        return printable(f"{name}: {trouble}: {record['cause']}")
    sentences = [_verdict(record), _change(record), *(f"note: {note}" for note in record["notes"])]
    return printable(f"{name}: {'; '.join(filter(None, sentences))}")


def _verdict(record: Record) -> str:
    """Returns the case's outcome and reason, or whether it is valid, and what it breaks."""
    parts = []
    if "valid" in record:
        verdicts = {True: "valid", False: "not valid", None: "the time ran out"}
        parts.append(
            "can be completed" if record.get("forced") is not None else verdicts[record["valid"]]
        )
    elif record["decided_by"]:
        decided = f"{outcome_text(record['outcome'])} by {record['decided_by']['name']}"
        conditions = record.get("conditions")
        parts.append(f"{decided}; reason: {joined(conditions)}" if conditions else decided)
    parts += [f"no outcome of {_no_outcome_text(entry)}" for entry in record.get("no_outcome", ())]
    if record.get("broken"):
        parts.append(
            f"it breaks {joined([rule['name'] for rule in record['broken']], MOST_LISTED)}"
        )
    return "; ".join(parts)


def _change(record: Record) -> str:
    """Returns the best change and its alternatives, or why there is none."""
    within = " within the limits" if record["assumptions"] else ""
    if record["status"] == SKIPPED:
        return "it has the foil already"
    if record["status"] == Status.UNSOLVABLE:
        return f"no change{within} will do (proved)"
    if not record["changes"]:
        return "the time ran out before a change was found" if record["changes"] is None else ""
    text = moves_text(record["changes"], record["open_ends"])
    if "new_outcome" in record:
        text = f"for {outcome_text(record['new_outcome'])}, {text}"
    is_proved = record["status"] == Status.OPTIMAL
    text += f" (least change{within}, proved)" if is_proved else " (the time ran out on a proof)"
    others = [f"; or {moves_text(moves, {})}" for moves in record["alternatives"][1:]]
    return text + "".join(others)
