"""A row's record in plain words."""

from collections.abc import Sequence
from typing import Any

from contrastive.textfiles import printable
from contrastive_trees.answers.recording import Record
from contrastive_trees.answers.scores import score_text
from contrastive_trees.features.wording import value_text

_UNANSWERED = {
    "skipped": "already has the wanted outcome",
    "error": "not explained: bad input",
    "failed": "not explained: the search failed",
    "unknown": "no answer in time",
}
_SOUGHT = {"separator": "reason", "contrastive": "contrast"}
NO_ADVICE = "no safe advice"
"""The tally's key for a row whose status is `unsolvable` only under the conditions of advice."""


def tally_key(record: Record) -> str:
    """Returns the status under which a row is counted."""
    return NO_ADVICE if record.get("obstacles") else str(record["status"])


def outcome(record: Record) -> str:
    """Returns how the search for a row ended, and what that proves."""
    status = record["status"]
    if status in _UNANSWERED:
        return _UNANSWERED[status]
    if record.get("bare"):
        return f"{NO_ADVICE} because of {obstacles(record)}, but a bare change exists"
    if record.get("obstacles"):
        return f"{NO_ADVICE}; time ran out on whether a bare change exists"
    sought = _SOUGHT.get(record["kind"], "change")
    if status == "unsolvable":
        return f"no {'permitted change' if sought == 'change' else sought} exists"
    best = "cheapest" if record["objective"] == "cost" else "smallest"
    if record["kind"] == "counterfactual":  # It is the explanation that is smallest.
        if status == "optimal":
            return "smallest explanation, proved; a smaller change may exist"
        return f"an explanation, not proved the {best}"
    if status != "optimal":
        return f"a {sought}, not proved the {best}"
    if record.get("alternative", 1) > 1 and sought == "change":
        best = f"next {best}"
    if "obstacles" in record:  # Only advice has this key. A bare change may be smaller.
        return f"{best} change that meets the conditions of advice, proved"
    return f"{best} {sought}, proved"


def obstacles(record: Record) -> str:
    """Returns the conditions of advice that stand in a row's way."""
    return ", ".join(record.get("obstacles", ()))


def changes(record: Record) -> str:
    """Returns the change of a record, or of its `bare`."""
    return "; ".join(
        f"{name} from {value_text(old)} to {value_text(record['example'][name])}"
        for name, old in (record.get("before") or {}).items()
    )


def conditions(record: Record, part: str) -> str:
    every = record.get("conditions") or ()
    return "; ".join(each["text"] for each in every if each["part"] == part)


def line(record: Record, edges: Sequence[float]) -> str:
    """Scores get the digits that keep them on their own side of the `edges`."""
    name = f"row {record['row']}"
    if record.get("id") is not None:
        name = f"{record['id']} ({name})"
    if record.get("alternative", 1) > 1:
        name += f", alternative {record['alternative']}"
    if record["status"] in ("optimal", "feasible"):
        return printable(f"{name}: {_answer(record, edges)} ({outcome(record)})")
    if record.get("bare"):
        return printable(f"{name}: {outcome(record)}: {changes(record['bare'])}")
    cause = record.get("cause") if record["status"] in ("error", "failed") else None
    return printable(": ".join(filter(None, (name, outcome(record), cause))))


def _answer(record: Record, edges: Sequence[float]) -> str:
    def score(key: str) -> str:
        return score_text(record[key], edges)

    def named(key: str) -> Any:
        return record.get(f"{key}_name") or record[key]

    is_number = isinstance(record["predicted"], float) and record["predicted"] == record["score"]
    own = score("score") if is_number else named("predicted")
    foil = "a score in the range" if record["score_range"] else named("foil")
    because = conditions(record, "theta") or "of the model alone"
    if record["kind"] == "separator":
        return f"{own} because {because}"
    if record["kind"] == "contrastive":
        instead = conditions(record, "theta_prime")
        return f"{own} because {because}, while the other row gets {foil} because {instead}"
    return (
        f"{own} now; for {foil}, change {changes(record) or 'nothing'}, "
        f"which takes the score from {score('score')} to {score('example_score')}"
    )
