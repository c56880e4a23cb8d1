"""Turns a table's rows into *records*, which are the JSON forms of their answers.

An answer is a *draft* until the model's own `predict` has confirmed it. A call of `predict` costs
about as much for many rows as for one, so drafts are held back and confirmed in batches. The *foil*
is the outcome that is wanted in place of the row's.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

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
"""The JSON form of one answer."""
Batch = list[list[Record]]
"""For each of some rows, its records: one for each alternative."""
MOST_ROWS, LONGEST_SECONDS = 256, 1.0
"""A batch ends after this many rows or seconds. If one row takes that long, it is called off, the
batch is released, and the row is started again."""
_KEYS_OF_SKIPPED_ROW = (
    "predicted",
    "predicted_name",
    "threshold",
    "score_range",
    "score",
    "points",
    "values",
)
"""What the record of a row that already has the foil keeps of an answer."""


class _Drafted(NamedTuple):
    """A row whose answers wait to be confirmed."""

    head: Record
    """The keys that name the row, such as its position and its id."""
    answers: list[Answer]
    fault: Record | None = None
    """Why it was not explained. An answer is then there only for the row's class and score."""


def batches(answering: Answering, rows: Iterator[Headed], size: int = 1) -> Iterator[Batch]:
    """Yields the rows' records in batches, which start at `size` and grow while rows are quick."""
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
    """Returns a row's drafts, or the error that prevented them."""
    try:
        return _Drafted(head, list(answering.drafts(row)))
    except Exception as error:  # Whatever it is, the other rows go on.
        question = error.reversed_question if isinstance(error, SameClassError) else None
        scored = [Answer(question, answering.empty_result(question))] if question else []
        return _Drafted(head, scored, _fault(error))


def _may_wait(answering: Answering, drafted: _Drafted) -> bool:
    """Whether a row may be held back. Only `boxes` can be called off if the next row is slow."""
    request = answering.plan.request
    if request.crosscheck or not answering.plan.counts_features:
        return False
    searched = () if drafted.fault else drafted.answers
    backends = [*request.named_backends, *(answer.result.backend for answer in searched)]
    return all(backend == BoxesBackend.name for backend in backends)


def _released(answering: Answering, held: list[_Drafted]) -> Batch:
    """Returns the records of the held rows. It empties `held` last, so that Ctrl-C loses none."""
    ready = _confirmed_together([answer for drafted in held for answer in drafted.answers])
    batch = [_records(answering, drafted, ready) for drafted in held]
    held.clear()
    return batch


def _confirmed_together(drafts: Sequence[Answer]) -> dict[int, Answer]:
    """Returns confirmed answers by the `id` of their drafts.

    Rows with the same column types share a call. If that fails, they are left out, so that each is
    asked about alone and the fault is put down to the right one.
    """
    groups: dict[int, list[Answer]] = {}
    for draft in drafts:
        groups.setdefault(id(draft.question.translation.dtypes), []).append(draft)
    ready: dict[int, Answer] = {}
    for group in groups.values():
        with suppress(Exception):
            ready.update(zip(map(id, group), confirmed(group), strict=True))
    return ready


def _records(answering: Answering, drafted: _Drafted, ready: dict[int, Answer]) -> list[Record]:
    """Returns a record for each of a row's alternatives, or one that says what went wrong."""
    request = answering.plan.request
    try:
        answers = [ready.get(id(draft)) or confirmed([draft])[0] for draft in drafted.answers]
        if drafted.fault:
            return [drafted.head | drafted.fault | (_of_skipped_row(answers[0]) if answers else {})]
        records = []
        for rank, answer in enumerate(answers, start=1):
            ranking = {} if request.alternatives is None else {"alternative": rank}
            records.append({**drafted.head, **ranking, **answer.to_dict()})
        if request.advice:
            row = answers[0].question.rows[0]
            factors = factors_of(answering.builder, request, row, answering.groups or {})
            records[0]["factors"] = [factor._asdict() for factor in factors[:USUAL_COUNT]]
        return records
    except Exception as error:
        return [drafted.head | _fault(error)]


def _of_skipped_row(answer: Answer) -> Record:
    """Returns the class and the score of a row that has the foil, as the model confirmed them."""
    record = answer.to_dict()
    kept = {key: record[key] for key in _KEYS_OF_SKIPPED_ROW if key in record}
    return kept | {"checked_by": ["predict"]}


def _fault(error: Exception) -> Record:
    """Returns the record of a row that was not explained, and so claims nothing."""
    status, cause = "failed", f"{type(error).__name__}: {error}"
    if isinstance(error, InputError):
        status = "skipped" if isinstance(error, SameClassError) else "error"
        cause = str(error)
    no_claim: Record = {"assumptions": [], "checked_by": [], "changes": None}
    return {"format": FORMAT, "status": status, "cause": cause, **no_claim}
