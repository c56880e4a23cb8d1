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


def outcome(record: Record) -> str:
    status, sought = record["status"], _SOUGHT.get(record.get("kind", ""), "change")
    is_further = record.get("alternative", 1) > 1
    if status in _UNANSWERED:
        return _UNANSWERED[status]
    if status == "unsolvable":
        return "no permitted change exists" if sought == "change" else f"no {sought} exists"
    if record["kind"] == "counterfactual":  # It is the explanation that is smallest.
        sought = "explanation"
        if status == "optimal":
            return "smallest explanation, proved; a smaller change may exist"
    best = "cheapest" if record["objective"] == "cost" else "smallest"
    if status == "optimal":
        return f"{'next ' * (is_further and sought == 'change')}{best} {sought}, proved"
    return f"{'an' if sought == 'explanation' else 'a'} {sought}, not proved the {best}"


def changes(record: Record) -> str:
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
