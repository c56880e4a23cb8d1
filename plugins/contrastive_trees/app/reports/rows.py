"""A row's record as a line of the sortable table in the HTML report."""

from contrastive.textfiles import printable
from contrastive_trees.answers.narration import score_text
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.words import (
    NO_ADVICE,
    changes,
    class_name,
    conditions,
    tally_key,
)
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
"""For each status, its name in a report and what it means."""
Cell = str | tuple[str, float]
"""A text, or one with the number by which it is sorted."""


def cells_of(record: Record, edges: list[float]) -> dict[str, Cell]:
    """Returns a record's cells by column. No score is rounded across one of the `edges`."""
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
        text = str(amount) if isinstance(amount, int) else figure(rounded(amount))
        cells["amount"] = (text, amount)
    return cells


def _classes(record: Record) -> str:
    """Returns the row's class and the foil, or "" if the foil is a range of scores."""
    if record.get("score_range"):
        return ""
    names = (class_name(record, key) for key in ("predicted", "foil"))
    link = " → " if "example" in record else ", not "
    return link.join(str(name) for name in names if name is not None)


def _answer(record: Record) -> str:
    """Returns the answer itself in a first line, and its grounds in the others."""
    if record.get("bare"):
        return f"{record['cause']}\nThe bare change, not safe to send: {changes(record['bare'])}"
    if record.get("size") is None:
        return str(record.get("cause") or "")
    if record.get("conditions") is None:
        return "Its clauses are too wide for a table. Ask about this row alone."
    theta, theta_prime, chi = (conditions(record, name) for name in ("theta", "theta_prime", "chi"))
    if example := record.get("example"):
        moves = (
            f"{name}: {value_text(old)} → {value_text(example[name])}"
            for name, old in record["before"].items()
        )
        lines = [("", "; ".join(moves)), ("Now: ", theta), ("Enough: ", theta_prime)]
        if record["kind"] != "difference":
            lines.append(("Given: ", chi))
    else:
        lines = [("", theta), ("The other row: ", theta_prime), ("Both: ", chi)]
    return "\n".join(label + text for label, text in lines if text) or "No condition is needed."
