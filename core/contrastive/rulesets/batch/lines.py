"""Words a row's *record*, the JSON form of its answer, as one line for the terminal."""

from typing import Any

from contrastive.ir.result import Status
from contrastive.prose import joined
from contrastive.rulesets.batch.questions import SKIPPED, Record
from contrastive.rulesets.batch.summary import ERROR, FAILED, deciding_rules_in
from contrastive.rulesets.words import MOST_LISTED, moves_text, outcome_text, value_text
from contrastive.textfiles import printable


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
    elif record["decided_by"] is not None:
        names = joined([rule["name"] for rule in deciding_rules_in(record)], MOST_LISTED)
        decided = f"{outcome_text(record['outcome'])} by {names or 'no rule'}"
        conditions = record.get("conditions")
        parts.append(f"{decided}; reason: {joined(conditions)}" if conditions else decided)
    parts += [f"no outcome of {no_outcome_text(entry)}" for entry in record.get("no_outcome", ())]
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
    if record["status"] != Status.OPTIMAL:
        text += " (the time ran out on a proof)"
    elif record.get("cost") is None:
        text += f" (least change{within}, proved)"
    else:
        text += f" (cheapest change{within}, proved; it costs {value_text(record['cost'])})"
    others = [f"; or {moves_text(moves, {})}" for moves in record["alternatives"][1:]]
    return text + "".join(others)


def no_outcome_text(undecided: dict[str, Any]) -> str:
    """Returns a decision that gives no outcome, with the cause and the rules to blame."""
    text = f"{undecided['decision']}: {undecided['cause'] or 'none'}"
    names = [rule["name"] for rule in undecided["rules"]]
    return f"{text} ({joined(names)})" if names else text
