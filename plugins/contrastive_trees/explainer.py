"""The Python API: a fitted model in, answers out."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive import (
    DEFAULT_TIME_LIMIT,
    Backend,
    InputError,
    Interrupted,
    Kind,
    Problem,
    Result,
    deadline_after,
    installed,
    solve,
    solve_all,
    why_unfit,
)
from contrastive_trees import batch
from contrastive_trees.answers.answer import Answer, answer_to
from contrastive_trees.cells.inference import Declarations, Dummies, Whole, assumptions_of
from contrastive_trees.columns.schema import Schema
from contrastive_trees.models.model import Model
from contrastive_trees.questions.limits import Limits
from contrastive_trees.questions.poser import Plan, Poser
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.request import Request

_SEARCH_SHARE = 0.85
"""The rest of the time limit is left for widening the conditions."""


class Explainer:
    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        whole: Whole = (),
        dummies: Dummies = True,
        missing: float | None = None,
    ) -> None:
        """`data` gives the model's input its dtypes, and suggests which values exist.

        `whole` and `dummies` declare or deny what would be inferred from it. `missing` is the
        marker of an XGBoost model that was loaded from a file.
        """
        self.schema = Schema(Model(model, missing), data)
        self._declared, self._missing = Declarations(whole, dummies), missing
        self._poser = Poser(self.schema, self._declared)
        self._by_dtypes: dict[str, Poser] = {}

    @property
    def assumptions(self) -> list[str]:
        """What was inferred about the columns that the model tests, and can decide an answer."""
        return assumptions_of([axis.feature for axis in self._poser.plain.ensemble.axes])

    def explain(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        *,
        limits: Limits | None = None,
        other_row: Any = None,
        fact: Any = None,
        count: str | None = None,
        max_width: int | None = None,
        backend: str | Backend = "auto",
        options: Mapping[str, Any] | None = None,
        on_progress: Callable[[Result], None] | None = None,
    ) -> Answer:
        """Why does `row` get its class, and not `foil`?"""
        started = time.monotonic()
        request = Request(
            foil, kind, other_row, fact, count, max_width, limits, backend, options, time_limit
        )
        poser = self._poser_for(row)
        return answer(poser, poser.plan(request, row is not None), row, started, on_progress)

    def explain_rows(
        self,
        rows: Iterable[Any] | None = None,
        *,
        jobs: int | None = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        limits: Limits | None = None,
        other_row: Any = None,
        count: str | None = None,
        max_width: int | None = None,
        backend: str | Backend = "auto",
        options: Mapping[str, Any] | None = None,
        on_progress: Callable[[Result], None] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """One record for each row, in order, as they finish. By default, all rows of the data.

        It runs on joblib's current backend. A row that cannot be explained gets an error record,
        but a mistake that would fail every row raises at once.
        """
        request = Request(
            foil, kind, other_row, None, count, max_width, limits, backend, options, time_limit
        )
        poser = self._poser_for(rows)
        plan = poser.plan(request, has_row=True)
        with suppress(TimeoutError):  # `solve_all` checks backend and options, and starts nothing.
            problem = _problem(poser.trial(plan), request, deadline_after(time_limit))
            solve_all(problem, backend, limit=1, options=options)
        if jobs == 0:
            raise InputError("jobs cannot be 0")
        return batch.explain_rows(_RowExplainer(poser, plan, on_progress), poser.schema, rows, jobs)

    def problem(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        *,
        limits: Limits | None = None,
        other_row: Any = None,
        fact: Any = None,
        count: str | None = None,
        max_width: int | None = None,
    ) -> Problem:
        """The question in plain, labelled formulas, for `save`, `solve` and `race`."""
        poser = self._poser_for(row)
        request = Request(foil, kind, other_row, fact, count, max_width, limits)
        return poser.question(poser.plan(request, row is not None), row).labelled_problem()

    def _poser_for(self, rows: Any) -> Poser:
        """With no data, the rows say in which container and dtypes the model gets them."""
        if self.schema.data is not None or (empty := _without_rows(rows)) is None:
            return self._poser
        key = repr(
            (type(empty), dict(empty.dtypes) if isinstance(empty, pd.DataFrame) else empty.dtype)
        )
        if (poser := self._by_dtypes.get(key)) is None:
            schema = Schema(Model(self.schema.model.fitted, self._missing), empty)
            poser = Poser(schema, self._declared)
            self._by_dtypes = {key: poser}
        return poser


def _without_rows(rows: Any) -> Any:
    """An empty table of the same form, unless that is the form that needs no data: plain floats."""
    if isinstance(rows, pd.Series) and rows.dtype == np.float32:
        rows = rows.to_frame().T
    if isinstance(rows, pd.DataFrame):
        return None if all(dtype == np.float64 for dtype in rows.dtypes) else rows.iloc[:0]
    if sparse.issparse(rows):
        return sparse.csr_matrix((0, rows.shape[-1]), dtype=rows.dtype)
    if (
        isinstance(rows, np.ndarray)
        and rows.ndim
        and rows.dtype.kind in "iuf"
        and rows.dtype != float
    ):
        return np.zeros((0, rows.shape[-1]), dtype=rows.dtype)
    return None


class _RowExplainer:
    def __init__(
        self, poser: Poser, plan: Plan, on_progress: Callable[[Result], None] | None
    ) -> None:
        self._poser, self._plan, self._on_progress = poser, plan, on_progress

    def __call__(self, row: Any) -> Answer:
        return answer(self._poser, self._plan, row, time.monotonic(), self._on_progress)


def answer(
    poser: Poser, plan: Plan, row: Any, started: float, on_progress: Callable[[Result], None] | None
) -> Answer:
    request = plan.request
    deadline = started + (request.time_limit or float("inf"))
    question = poser.question(plan, row, (started + deadline) / 2)
    result = Result(question.outline(), getattr(request.backend, "name", str(request.backend)))
    try:
        with suppress(TimeoutError):
            # Handing a formula to a backend takes about as long again as writing it.
            problem = _problem(question, request, (started + deadline) / 2)
            left = max((deadline - time.monotonic()) * _SEARCH_SHARE, 1e-3)
            result = solve(
                problem, request.backend, left, options=request.options, on_progress=on_progress
            )
        found = answer_to(question, result, deadline)
    except KeyboardInterrupt as interrupt:
        result = interrupt.result if isinstance(interrupt, Interrupted) else result
        raise InterruptedAnswer(answer_to(question, result, time.monotonic())) from None
    return replace(found, result=replace(found.result, seconds=time.monotonic() - started))


def _problem(question: Question, request: Request, deadline: float) -> Problem:
    """Over opaque formulas if a backend that may run takes those, and otherwise over plain ones."""
    if question.counts_features:
        problem, registry = question.problem(opaque=True), installed()
        wanted = registry.ranked_names() if request.backend == "auto" else [request.backend]
        backends = list(map(registry.backend, wanted))
        if any(why_unfit(each, problem) is None for each in backends) or not any(
            "plain" in each.formulas for each in backends
        ):
            return problem
    return question.problem(False, deadline)


class InterruptedAnswer(Interrupted):
    """Ctrl-C during `explain`. `answer` is the best that was known."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.result)
        self.answer = answer
