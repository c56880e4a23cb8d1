"""A record as a line of the report's table."""

from typing import Any

from contrastive.textfiles import printable
from contrastive_trees.answers.recording import Record
from contrastive_trees.answers.scores import score_text
from contrastive_trees.app.outputs.words import NO_ADVICE, changes, conditions, tally_key
from contrastive_trees.app.reports.summary import figure, measure_of, rounded
from contrastive_trees.features.wording import value_text

OUTCOMES = {
    "optimal": ("proved best", "Within the limits and assumptions, no answer is better."),
    "feasible": ("not proved best", "The answer is correct, but time ran out on a better one."),
    NO_ADVICE: (NO_ADVICE, "No change meets all conditions of advice. The row's line says more."),
    "unsolvable": ("no way", "Within the limits and assumptions, the row provably has no answer."),
    "unknown": ("time ran out", "No answer was found in time. One may still exist."),
    "skipped": ("already there", "The row already has the outcome that was asked for."),
    "error": ("bad input", "The row could not be explained as it is. Its line says why."),
    "failed": ("failed", "The search broke down on this row. Its line says how."),
}
Cell = str | tuple[str, float]
"""A text, or one with the number by which it is sorted."""


def cells_of(record: Record, edges: list[float]) -> dict[str, Cell]:
    """Scores get the digits that keep them on their own side of the `edges`."""
    cells: dict[str, Cell] = {"row": (str(record["row"]), record["row"])}
    if "id" in record:
        cells["id"] = printable(value_text(record["id"]))
    if rank := record.get("alternative"):
        cells["alternative"] = (str(rank), rank)
    cells["outcome"] = OUTCOMES[tally_key(record)][0]
    if classes := _classes(record):
        cells["class"] = printable(classes)
    cells["answer"] = printable(_answer(record))
    for column, key in (("before", "score"), ("after", "example_score")):
        if isinstance(score := record.get(key), int | float):
            cells[column] = (score_text(score, edges), float(f"{score:.9g}"))
    if measured := measure_of(record):
        amount = measured[1]
        cells["amount"] = (
            str(amount) if isinstance(amount, int) else figure(rounded(amount)),
            amount,
        )
    return cells


def _classes(record: Record) -> str:
    if record.get("score_range"):
        return ""
    names = (record.get(f"{key}_name") or record.get(key) for key in ("predicted", "foil"))
    link = " → " if "example" in record else ", not "
    return link.join(str(name) for name in names if name is not None)


def _answer(record: Record) -> str:
    """The first line is the answer itself, and the others are its grounds."""
    if record.get("bare"):
        return f"{record['cause']}\nThe bare change, not safe to send: {changes(record['bare'])}"
    if record.get("size") is None:
        return str(record.get("cause") or "")
    if record.get("conditions") is None:
        return "Its clauses are too wide for a table. Ask about this row alone."
    theta, theta_prime, chi = (conditions(record, name) for name in ("theta", "theta_prime", "chi"))
    if example := record.get("example"):
        moves = (_move(name, old, example[name]) for name, old in record["before"].items())
        lines = [("", "; ".join(moves)), ("Now: ", theta), ("Enough: ", theta_prime)]
        lines += [] if record["kind"] == "difference" else [("Given: ", chi)]
    else:
        lines = [("", theta), ("The other row: ", theta_prime), ("Both: ", chi)]
    return "\n".join(lead + text for lead, text in lines if text) or "No condition is needed."


def _move(name: str, old: Any, new: Any) -> str:
    return f"{name}: {value_text(old)} → {value_text(new)}"
