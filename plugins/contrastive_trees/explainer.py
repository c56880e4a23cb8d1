"""The Python API: a fitted model in, answers out."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from contrastive import (
    DEFAULT_TIME_LIMIT,
    Backend,
    Interrupted,
    Kind,
    Problem,
    Result,
    deadline_after,
    installed,
    solve,
)
from contrastive_trees import batch
from contrastive_trees.answer import Answer, answer_to
from contrastive_trees.boxes import BoxesBackend
from contrastive_trees.boxes import search as _preloaded  # noqa: F401 (workers inherit the import)
from contrastive_trees.models import Model
from contrastive_trees.posing import Poser
from contrastive_trees.schema import Schema

_SEARCH_SHARE = 0.85
"""The rest of the time limit is left for widening the conditions."""


class Explainer:
    def __init__(self, model: Any, data: Any = None, *, dummies: bool = True) -> None:
        """`data` tells which values exist: integers, categories, dummies and missing values."""
        self.schema = Schema(Model(model), data, dummies)
        self._poser = Poser(self.schema)

    def explain(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        *,
        backend: str | Backend = "auto",
        options: Mapping[str, Any] | None = None,
        on_progress: Callable[[Result], None] | None = None,
        **details: Any,
    ) -> Answer:
        """Why does `row` get its class, and not `foil`?

        The `details` are `limits`, `other_row`, `fact`, `count` and `max_width`.
        """
        started, deadline = time.monotonic(), deadline_after(time_limit)
        question = self._poser.question(
            row, foil, kind, deadline=(started + deadline) / 2, **details
        )
        forms = (
            BoxesBackend.formulas if backend == "auto" else installed().backend(backend).formulas
        )
        problem = question.problem(opaque=question.counts_features and forms != {"plain"})
        left = max((deadline - time.monotonic()) * _SEARCH_SHARE, 1e-3)
        result = Result(problem, str(backend))
        try:
            result = solve(problem, backend, left, options=options, on_progress=on_progress)
            answer = answer_to(question, result, deadline)
        except KeyboardInterrupt as interrupt:
            result = interrupt.result if isinstance(interrupt, Interrupted) else result
            raise InterruptedAnswer(answer_to(question, result, time.monotonic())) from None
        return replace(answer, result=replace(answer.result, seconds=time.monotonic() - started))

    def explain_rows(
        self, rows: Iterable[Any] | None = None, *, jobs: int | None = None, **question: Any
    ) -> Iterator[dict[str, Any]]:
        """One record for each row, in order, as they finish. By default, all rows of the data.

        It runs on joblib's current backend. A row that cannot be explained gets an error record.
        """
        self._poser.check_for_all_rows(**question)
        return batch.explain_rows(self, rows, jobs, question)

    def problem(self, *arguments: Any, **details: Any) -> Problem:
        """The question in plain, labelled formulas, for `save`, `solve` and `race`."""
        return self._poser.question(*arguments, **details).labelled_problem()


class InterruptedAnswer(Interrupted):
    """Ctrl-C during `explain`. `answer` is the best that was known."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.result)
        self.answer = answer
