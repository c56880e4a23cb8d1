"""Rows turned into records, in batches that share one call of the model's own `predict`."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from contrastive import FORMAT, InputError
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.answering import Answering
from contrastive_trees.answers.building import confirmed
from contrastive_trees.answers.factors import USUAL_COUNT, factors_of
from contrastive_trees.answers.labels import Headed
from contrastive_trees.backends.declarations import BoxesBackend
from contrastive_trees.clock import Overdue, due_within
from contrastive_trees.questions.question import SameClassError

Record = dict[str, Any]
Batch = list[list[Record]]
"""The records of each of some rows."""
MOST_ROWS, LONGEST_SECONDS = 256, 1.0
"""A batch ends at either. A row that alone takes that long starts anew, at the head of the next."""
_ABOUT_THE_ROW = (
    "predicted",
    "predicted_name",
    "threshold",
    "score_range",
    "score",
    "points",
    "values",
)


@dataclass
class _Drafted:
    head: Record
    answers: list[Answer]
    fault: Record | None = None
    """Beside a fault, an answer is there only for the row's own class and score."""


def batches(answering: Answering, rows: Iterator[Headed], size: int = 1) -> Iterator[Batch]:
    """They start at `size` rows, and grow while rows come quickly."""
    held: list[_Drafted] = []
    try:
        due = time.monotonic() + LONGEST_SECONDS
        for head, row in rows:
            try:
                with due_within(LONGEST_SECONDS if held else math.inf):
                    held.append(_drafted(answering, head, row))
            except Overdue:
                yield _released(answering, held)
                held.append(_drafted(answering, head, row))
            is_late = time.monotonic() >= due
            if is_late or len(held) >= size or not _may_wait(answering, held[-1]):
                size = max(len(held) // 2, 1) if is_late else min(4 * size, MOST_ROWS)
                yield _released(answering, held)
                due = time.monotonic() + LONGEST_SECONDS
        if held:
            yield _released(answering, held)
    except (Exception, KeyboardInterrupt):
        if held:  # Neither Ctrl-C nor a fault in the source of the rows undoes those that are done.
            yield _released(answering, held)
        raise


def _drafted(answering: Answering, head: Record, row: Any) -> _Drafted:
    try:
        return _Drafted(head, list(answering.drafts(row)))
    except Exception as error:  # Whatever it is, the other rows go on.
        question = error.reversed_question if isinstance(error, SameClassError) else None
        scored = [Answer(question, answering.nothing(question))] if question else []
        return _Drafted(head, scored, _fault(error))


def _may_wait(answering: Answering, drafted: _Drafted) -> bool:
    """Only `boxes` can be called off, if the next row turns out to be slow."""
    request = answering.plan.request
    if request.crosscheck or not answering.plan.counts_features:
        return False
    searched = () if drafted.fault else drafted.answers
    used = [*request.named_backends, *(each.result.backend for each in searched)]
    return all(each == BoxesBackend.name for each in used)


def _released(answering: Answering, held: list[_Drafted]) -> Batch:
    """Empties `held`, but only once nothing is left to interrupt."""
    ready = _confirmed_together([answer for each in held for answer in each.answers])
    batch = [_records(answering, each, ready) for each in held]
    held.clear()
    return batch


def _confirmed_together(drafts: Sequence[Answer]) -> dict[int, Answer]:
    """By the `id` of their drafts. A group with a fault is left out, to be asked row by row."""
    groups: dict[int, list[Answer]] = {}
    for each in drafts:
        groups.setdefault(id(each.question.translation.dtypes), []).append(each)
    ready: dict[int, Answer] = {}
    for group in groups.values():
        with suppress(Exception):
            ready.update(zip(map(id, group), confirmed(group), strict=True))
    return ready


def _records(answering: Answering, drafted: _Drafted, ready: dict[int, Answer]) -> list[Record]:
    is_ranked = answering.plan.request.alternatives is not None
    try:
        answers = (ready.get(id(each)) or confirmed([each])[0] for each in drafted.answers)
        if drafted.fault:
            return [{**drafted.head, **drafted.fault, **next(map(_of_the_row, answers), {})}]
        records = [
            {**drafted.head, **({"alternative": rank} if is_ranked else {}), **answer.to_dict()}
            for rank, answer in enumerate(answers, start=1)
        ]
        if (request := answering.plan.request).advice:
            row = drafted.answers[0].question.rows[0]
            factors = factors_of(answering.builder, request, row, answering.groups or {})
            records[0]["factors"] = [each._asdict() for each in factors[:USUAL_COUNT]]
        return records
    except Exception as error:
        return [{**drafted.head, **_fault(error)}]


def _of_the_row(answer: Answer) -> Record:
    record = answer.to_dict()
    return {key: record[key] for key in _ABOUT_THE_ROW if key in record}


def _fault(error: Exception) -> Record:
    if isinstance(error, InputError):
        status, cause = "skipped" if isinstance(error, SameClassError) else "error", str(error)
    else:
        status, cause = "failed", f"{type(error).__name__}: {error}"
    return {"format": FORMAT, "status": status, "cause": cause}
