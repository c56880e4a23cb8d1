"""The Python API: a fitted model in, answers out."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive import (
    DEFAULT_TIME_LIMIT,
    InputError,
    Kind,
    Objective,
    Problem,
    Result,
    unknown,
)
from contrastive.variables import Costs, Limits, Range
from contrastive_trees.answers import batch
from contrastive_trees.answers.answer import Alternatives, Answer
from contrastive_trees.answers.answering import Answering
from contrastive_trees.answers.factors import USUAL_COUNT, Factor, Groups, factors_of
from contrastive_trees.answers.labels import id_of
from contrastive_trees.answers.notice import Notice, notice_of
from contrastive_trees.features.formulas import Formulas
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.adding import without_adding
from contrastive_trees.pipeline.model import Model
from contrastive_trees.questions.advice import OFF
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.classes import ClassNames, named_classes
from contrastive_trees.questions.keywords import checks_keywords
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.policy import Policy, read_policy
from contrastive_trees.questions.request import Backends, Request
from contrastive_trees.translation.inference import Dummies, Linked, Whole

OnProgress = Callable[[Result], None]


class Asked(TypedDict, total=False):
    """The keywords of advice: its conditions, and then those of `explain`."""

    aim: float | None
    overshoot: float
    steps: Mapping[str, float | None] | None
    also: Sequence[Any]
    familiar: bool
    score: Range | None
    limits: Limits | None
    objective: Objective | str | None
    costs: Costs | None
    time_limit: float | None
    backend: Backends
    crosscheck: bool


class Explainer:
    """Answers questions about the rows of one fitted model."""

    @checks_keywords
    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        threshold: float | None = None,
        whole: Whole = (),
        dummies: Dummies | None = None,
        linked: Linked | None = None,
        unlinked: Collection[str] = (),
        categorical: Collection[str] = (),
        missing: float | None = None,
        class_names: ClassNames = None,
        derived: Formulas | None = None,
        policy: str | PathLike[str] | Policy | None = None,
    ) -> None:
        """`data` gives the model's input its dtypes, and suggests which values exist.

        With a `threshold`, a row gets the second class if its probability is at least that.
        `whole`, `dummies`, `linked` and `unlinked` declare or deny what would be inferred from the
        data, which is all that they and the policy leave open.
        In `categorical` columns, a value that is spelt like a known one may be another.
        `missing` is the marker of an XGBoost model that was loaded from a file.
        `class_names` says what to call the classes, by label or as a list in their order.
        `derived` gives columns their formulas, as in `{"dti": "debt / income"}`.
        `policy` is a TOML file with any of these, and with defaults for the questions.
        """
        self.policy = read_policy(policy)
        if isinstance(data, pd.DataFrame):
            self.policy.check_columns(list(map(str, data.columns)))
        self.data = data
        model, data, adding = without_adding(model, data, self.policy.derived(derived))
        missing = self.policy.setting("missing", missing)
        threshold = self.policy.setting("threshold", threshold)
        self._categorical = self.policy.names("categorical", categorical)
        self.schema = Schema(Model(model, missing, threshold), data, self._categorical, adding)
        self._declared = self.policy.declarations(
            list(map(str, self.schema.names)),
            whole=whole, dummies=dummies, linked=linked, unlinked=unlinked, derived=derived,
        )  # fmt: skip
        self.class_names = named_classes(
            class_names, self.schema.model.classes, self.policy.table.get("class_names")
        )
        """From each label to its name. Empty if no names were given."""
        self.builder = QuestionBuilder(self.schema, self._declared, self.class_names)
        self._by_dtypes: dict[str, QuestionBuilder] = {}
        known = [*self.builder.names.all, *self.policy.section("groups")]
        for name in (*self.policy.section("labels"), *self.policy.section("units")):
            if name not in known:
                raise InputError(f"{self.policy.path}: {unknown('column', name, known)}")

    @property
    def assumptions(self) -> list[str]:
        """What was inferred about the columns that the model tests, and can rule out a change.

        An answer that speaks of all rows may list more.
        """
        derived = (each.assumption for each in self.builder.derived if not each.is_declared)
        return [*self.builder.plain.assumptions[0], *derived]

    @checks_keywords
    def explain(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        *,
        score: Range | None = None,
        limits: Limits | None = None,
        objective: Objective | str | None = None,
        costs: Costs | None = None,
        other_row: Any = None,
        fact: Any = None,
        count: str | None = None,
        max_width: int | None = None,
        backend: Backends = "auto",
        crosscheck: bool = False,
        options: Mapping[str, Any] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Answer:
        """Why does `row` get its class, and not `foil`, or not a `score` in that range?

        Several backends race. With `crosscheck` all finish, and a disagreement is a BackendError.
        """
        request = self.policy.request(
            row is not None,
            foil=foil, kind=kind, score=score, limits=limits, objective=objective, costs=costs,
            other_row=other_row, fact=fact, count=count, max_width=max_width,
            backend=backend, crosscheck=crosscheck, options=options, time_limit=time_limit,
        )  # fmt: skip
        return next(self.answers(request, row, on_progress))

    @checks_keywords
    def alternatives(
        self,
        row: Any,
        n: int = 3,
        *,
        kind: Kind | str | None = None,
        foil: Any = None,
        score: Range | None = None,
        limits: Limits | None = None,
        objective: Objective | str | None = None,
        costs: Costs | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        backend: Backends = "auto",
        crosscheck: bool = False,
        options: Mapping[str, Any] | None = None,
        on_progress: OnProgress | None = None,
    ) -> list[Answer]:
        """Up to `n` changes, each the best that does not change all features of an earlier one.

        With the kind `separator`, they are the row's smallest reasons.
        If there are fewer and all are optimal, there are no more. The time limit is for them all.
        """
        request = self.policy.request(
            True,
            alternatives=n, kind=kind, foil=foil, score=score, limits=limits, objective=objective,
            costs=costs, backend=backend, crosscheck=crosscheck, options=options,
            time_limit=time_limit,
        )  # fmt: skip
        return Alternatives(self.answers(request, row, on_progress))

    @checks_keywords
    def explain_rows(
        self,
        rows: Iterable[Any] | None = None,
        *,
        jobs: int | None = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        score: Range | None = None,
        limits: Limits | None = None,
        objective: Objective | str | None = None,
        costs: Costs | None = None,
        alternatives: int | None = None,
        other_row: Any = None,
        count: str | None = None,
        max_width: int | None = None,
        backend: Backends = "auto",
        crosscheck: bool = False,
        options: Mapping[str, Any] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Iterator[dict[str, Any]]:
        """A record for each row, or each of its alternatives, in order. By default, all rows.

        It runs on joblib's current backend. A row that cannot be explained gets an error record,
        but a mistake that would fail every row raises at once.
        """
        request = self.policy.request(
            True,
            foil=foil, kind=kind, score=score, limits=limits, objective=objective, costs=costs,
            alternatives=alternatives, other_row=other_row, count=count, max_width=max_width,
            backend=backend, crosscheck=crosscheck, options=options, time_limit=time_limit,
        )  # fmt: skip
        return self.records(request, rows, jobs, on_progress)

    @checks_keywords
    def advise(
        self,
        row: Any,
        foil: Any = None,
        *,
        on_progress: OnProgress | None = None,
        **asked: Unpack[Asked],
    ) -> Answer:
        """The best change that is safe to send as advice."""
        return next(self.answers(self._advising(asked, foil=foil), row, on_progress))

    @checks_keywords
    def advice_alternatives(
        self, row: Any, n: int = 3, *, foil: Any = None, **asked: Unpack[Asked]
    ) -> list[Answer]:
        """As `alternatives`, under the conditions of advice."""
        return Alternatives(self.answers(self._advising(asked, foil=foil, alternatives=n), row))

    @checks_keywords
    def advise_rows(
        self,
        rows: Iterable[Any] | None = None,
        *,
        jobs: int | None = None,
        foil: Any = None,
        alternatives: int | None = None,
        **asked: Unpack[Asked],
    ) -> Iterator[dict[str, Any]]:
        """As `explain_rows`, under the conditions of advice."""
        request = self._advising(asked, foil=foil, alternatives=alternatives)
        return self.records(request, rows, jobs)

    @checks_keywords
    def factors(
        self,
        row: Any,
        top: int | None = USUAL_COUNT,
        groups: Groups | None = None,
        *,
        foil: Any = None,
        score: Range | None = None,
        limits: Limits | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> list[Factor]:
        """The features or groups that can move the score furthest toward the foil, each alone."""
        if top is not None and top < 1:
            raise InputError(f"top must be 1 or more, or None for all, not {top!r}")
        keys = {"foil": foil, "score": score, "limits": limits, "kind": Kind.DIFFERENCE}
        groups = self.policy.groups(groups)
        request = self.policy.request(True, **keys, time_limit=time_limit)
        return factors_of(self._builder_for(row), request, row, groups)[:top]

    @checks_keywords
    def notice(self, row: Any, foil: Any = None, **asked: Unpack[Asked]) -> Notice:
        """The factors and the advice, in the policy's labels and units, for the applicant."""
        answer = self.advise(row, foil, **asked)
        factors = self.factors_for(answer.question.plan.request, row)
        return notice_of([answer], factors, *map(self.policy.section, ("labels", "units")))

    def _advising(self, asked: Asked, **more: Any) -> Request:
        for key in asked.keys() - Asked.__annotations__.keys():
            raise unknown("keyword", key, Asked.__annotations__)
        conditions = {key: value for key, value in asked.items() if key in OFF}
        others = {key: value for key, value in asked.items() if key not in OFF}
        advice = self.policy.advice(asked.get("score") is not None, **conditions)
        return self.policy.request(True, **others, **more, kind=Kind.DIFFERENCE, advice=advice)

    @checks_keywords
    def problem(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        *,
        score: Range | None = None,
        limits: Limits | None = None,
        objective: Objective | str | None = None,
        costs: Costs | None = None,
        other_row: Any = None,
        fact: Any = None,
        count: str | None = None,
        max_width: int | None = None,
    ) -> Problem:
        """The question in plain, labelled formulas, for `save`, `solve` and `race`."""
        request = self.policy.request(
            row is not None,
            foil=foil, kind=kind, score=score, limits=limits, objective=objective, costs=costs,
            other_row=other_row, fact=fact, count=count, max_width=max_width,
        )  # fmt: skip
        return self.exported(request, row)

    # The same for a request that is already made, as the command line's is.

    def answers(
        self, request: Request, row: Any, on_progress: OnProgress | None = None
    ) -> Iterator[Answer]:
        builder = self._builder_for(row)
        answers = Answering(
            builder, self._plan(builder, request, row is not None), on_progress
        ).answers(row)
        label = id_of(builder.schema, row)
        return (replace(answer, id=label) for answer in answers)

    def factors_for(self, request: Request, row: Any) -> list[Factor]:
        groups = self.policy.groups()
        return factors_of(self._builder_for(row), request, row, groups)[:USUAL_COUNT]

    def records(
        self,
        request: Request,
        rows: Iterable[Any] | None,
        jobs: int | None,
        on_progress: OnProgress | None = None,
    ) -> Iterator[dict[str, Any]]:
        if jobs == 0:
            raise InputError("jobs cannot be 0")
        builder = self._builder_for(rows)
        groups = self.policy.groups()
        answering = Answering(
            builder, self._plan(builder, request, has_row=True), on_progress, groups
        )
        answering.check()
        return batch.explain_rows(answering, rows, jobs)

    def exported(self, request: Request, row: Any) -> Problem:
        builder = self._builder_for(row)
        return builder.question(
            self._plan(builder, request, row is not None), row
        ).labelled_problem()

    def _plan(self, builder: QuestionBuilder, request: Request, has_row: bool) -> CheckedRequest:
        """Checks a request against the model. A fault that comes from the policy names its file."""

        def fault_under(policy: Policy) -> str:
            advice = policy.advice(also=()) if request.advice else None
            try:
                builder.plan(policy.request(True, kind=Kind.DIFFERENCE, advice=advice), True)
            except InputError as error:
                return str(error)
            return ""

        try:
            return builder.plan(request, has_row)
        except InputError as error:
            if str(error) == fault_under(self.policy) != fault_under(Policy()):
                raise InputError(f"{self.policy.path}: {error}") from None
            raise

    def _builder_for(self, rows: Any) -> QuestionBuilder:
        """With no data, the rows say in which container and dtypes the model gets them."""
        if self.schema.data is not None or (empty := _without_rows(rows)) is None:
            return self.builder
        key = repr(
            (type(empty), dict(empty.dtypes) if isinstance(empty, pd.DataFrame) else empty.dtype)
        )
        if (builder := self._by_dtypes.get(key)) is None:
            builder = QuestionBuilder(
                Schema(self.schema.model.afresh(), empty, self._categorical),
                self._declared,
                self.class_names,
            )
            self._by_dtypes = {key: builder}
        return builder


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
