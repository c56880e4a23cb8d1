"""Puts a row's *record*, the JSON form of its answer, into words for a table's cell or a line.

The *foil* is the outcome that the row should get instead. Advice must meet conditions that make it
safe to follow. If no change does, the record lists those in the way as `obstacles`, and has under
`bare` the best change that ignores them.
"""

from collections.abc import Sequence
from typing import Any

from contrastive import Claim, Kind, Objective, Status, proofs
from contrastive.textfiles import printable
from contrastive_trees.answers.narration import score_text
from contrastive_trees.answers.recording import Record
from contrastive_trees.features.wording import value_text

_NOT_SEARCHED = {
    "skipped": "already has the wanted outcome",
    "error": "not explained: bad input",
    "failed": "not explained: the search failed",
}
NO_ADVICE = "no safe advice"
"""Stands for the status `unsolvable` where that holds only under the conditions of advice."""


def counted_status(record: Record) -> str:
    """Returns the status under which a row is counted."""
    return NO_ADVICE if record.get("obstacles") else str(record["status"])


def outcome(record: Record) -> str:
    """Returns how the search for a row ended, and what that proves."""
    if record["status"] in _NOT_SEARCHED:
        return _NOT_SEARCHED[record["status"]]
    if record.get("bare"):
        return f"{NO_ADVICE} because of {', '.join(record['obstacles'])}, but a bare change exists"
    if record.get("obstacles"):
        return f"{NO_ADVICE}; time ran out on whether a bare change exists"
    claim = Claim(
        Status(record["status"]),
        is_advice="obstacles" in record,
        is_alternative=record.get("alternative", 1) > 1,
    )
    return proofs.in_brief(claim, Kind(record["kind"]), Objective(record["objective"]))


def changes(record: Record) -> str:
    """Returns the changed columns of a record, or of its `bare`, with their old and new values."""
    return "; ".join(
        f"{name} from {value_text(old)} to {value_text(record['example'][name])}"
        for name, old in (record.get("before") or {}).items()
    )


def conditions(record: Record, part: str) -> str:
    """Returns the conditions in one part of an explanation.

    "theta" has those that give the row its outcome, "theta_prime" those that give the foil, and
    "chi" those that both share.
    """
    listed = record.get("conditions") or ()
    return "; ".join(condition["text"] for condition in listed if condition["part"] == part)


def class_name(record: Record, key: str) -> Any:
    """Returns a class's name, or its label if it has none. `key` is "predicted" or "foil"."""
    return record.get(f"{key}_name") or record.get(key)


def line(record: Record, edges: Sequence[float]) -> str:
    """Returns the row's line on the terminal.

    `edges` are the scores at which the outcome changes. No score is rounded across one.
    """
    name = f"row {record['row']}"
    if record.get("id") is not None:
        name = f"{record['id']} ({name})"
    if record.get("alternative", 1) > 1:
        name += f", alternative {record['alternative']}"
    text = outcome(record)
    if record["status"] in ("optimal", "feasible"):
        text = f"{_answer(record, edges)} ({text})"
    elif record.get("bare"):
        text += f": {changes(record['bare'])}"
    elif record["status"] in ("error", "failed"):
        text += f": {record['cause']}"
    return printable(f"{name}: {text}")


def _answer(record: Record, edges: Sequence[float]) -> str:
    """Returns the row's outcome with its reason, or with the change that gives the foil."""
    score = score_text(record["score"], edges)
    is_number = isinstance(record["predicted"], float) and record["predicted"] == record["score"]
    fact = score if is_number else class_name(record, "predicted")
    foil = "a score in the range" if record["score_range"] else class_name(record, "foil")
    because = conditions(record, "theta") or "of the model alone"
    if record["kind"] == "separator":
        return f"{fact} because {because}"
    if record["kind"] == "contrastive":
        instead = conditions(record, "theta_prime")
        return f"{fact} because {because}, while the other row gets {foil} because {instead}"
    return (
        f"{fact} now; for {foil}, change {changes(record) or 'nothing'}, "
        f"which takes the score from {score} to {score_text(record['example_score'], edges)}"
    )
