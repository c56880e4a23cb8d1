"""The Python API for models: an `Explainer` takes a fitted model, and answers questions on rows.

The keywords of its questions are declared in `questions/request.py`, and those of advice in
`questions/advice.py`. `help()` on a method lists the ones that it takes.

A row's *foil* is the outcome that it did not get. A call turns its keywords into a `Request`, and
checks that against the model. The result, a *plan*, serves any number of rows.

*Advice* is a change of a row that gives the wanted outcome and meets further conditions, such as
round numbers. A *factor*, or reason code, is a feature that alone moves the score toward the wanted
outcome.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive import DEFAULT_TIME_LIMIT, InputError, Kind, Problem, unknown
from contrastive.request import takes_keywords
from contrastive_trees.answers import batch
from contrastive_trees.answers.answer import Alternatives, Answer
from contrastive_trees.answers.answering import Answering
from contrastive_trees.answers.factors import USUAL_COUNT, Factor, Groups, factors_of
from contrastive_trees.answers.labels import id_of
from contrastive_trees.answers.notice import Notice, notice_of
from contrastive_trees.features.formulas import Formulas
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.adding import split_column_adder
from contrastive_trees.pipeline.model import Model
from contrastive_trees.questions.advice import Advice
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.classes import ClassNames, named_classes
from contrastive_trees.questions.keywords import checked_parameter, checks_keywords
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.policy import Policy, read_policy
from contrastive_trees.questions.request import Request
from contrastive_trees.translation.inference import Dummies, Linked, Whole
from contrastive_trees.translation.translation import cache_with

_OF_OTHER_KINDS = ("other_row", "fact", "count", "max_width")
"""The keywords of questions that ask for no change of features."""
_OF_THE_SEARCH = ("backend", "crosscheck", "options", "time_limit", "on_progress")
_NOT_FOR_ADVICE = (*_OF_OTHER_KINDS, "kind", "options")
_KEPT_REQUESTS = 4
"""A loop over rows often takes turns between a few requests, such as one for each foil."""
_OPAQUE_FIELDS = frozenset({"other_row", "options", "on_progress"})
"""Their values are the user's own objects, of which `repr` does not tell if they are the same."""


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
        `whole`, `dummies`, `linked` and `unlinked` declare or deny what would otherwise be inferred
        from the data: whole numbers, one-hot groups, and columns that change together.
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
        model, data, column_adder = split_column_adder(model, data, self.policy.derived(derived))
        missing = self.policy.table.get("missing") if missing is None else missing
        threshold = self.policy.table.get("threshold") if threshold is None else threshold
        self._categorical = self.policy.names("categorical", categorical)
        self.schema = Schema(
            Model(model, missing, threshold), data, self._categorical, column_adder
        )
        self._declared = self.policy.declarations(
            list(map(str, self.schema.names)),
            whole=whole,
            dummies=dummies,
            linked=linked,
            unlinked=unlinked,
            derived=derived,
        )
        self.class_names = named_classes(
            class_names, self.schema.model.classes, self.policy.table.get("class_names")
        )
        """From each label to its name. Empty if no names were given."""
        self.builder = QuestionBuilder(self.schema, self._declared, self.class_names)
        # Each of these three keeps just its latest entry, for a loop that asks the same again.
        self._builder_by_dtypes: dict[str, QuestionBuilder] = {}
        self._request_by_text: dict[str, Request] = {}
        self._plan_by_key: dict[tuple[QuestionBuilder, bool, int], CheckedRequest] = {}
        names = [*self.builder.names.all, *self.policy.section("groups")]
        for name in (*self.policy.section("labels"), *self.policy.section("units")):
            if name not in names:
                raise InputError(f"{self.policy.path}: {unknown('column', name, names)}")

    @property
    def assumptions(self) -> list[str]:
        """What was inferred about the columns that the model tests, and can rule out a change.

        An answer that speaks of all rows may list more.
        """
        formulas = (column.assumption for column in self.builder.derived if not column.is_declared)
        return [*self.builder.plain.assumptions.on_changes, *formulas]

    @takes_keywords(Request, without=["alternatives"])
    def explain(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        **keywords: Any,
    ) -> Answer:
        """Returns why `row` gets its class, and not `foil`, or not a `score` in that range."""
        keywords.update(foil=foil, kind=kind, time_limit=time_limit)
        return next(self.answers(self.request(keywords, has_row=row is not None), row))

    @takes_keywords(Request, without=["alternatives", *_OF_OTHER_KINDS])
    def alternatives(self, row: Any, n: int = 3, **keywords: Any) -> list[Answer]:
        """Returns up to `n` changes, best first. None changes all features of an earlier one.

        With the kind `separator`, they are the row's smallest reasons.
        If there are fewer and all are optimal, there are no more. The time limit is for them all.
        """
        keywords["alternatives"] = checked_parameter("n", n)
        return Alternatives(self.answers(self.request(keywords), row))

    @takes_keywords(Request, without=["fact"])
    def explain_rows(
        self, rows: Iterable[Any] | None = None, *, jobs: int | None = None, **keywords: Any
    ) -> Iterator[dict[str, Any]]:
        """Yields a record for each row, or each of its alternatives. By default, for all rows.

        It runs `jobs` processes on joblib's current backend. A row that cannot be explained gets an
        error record, but a mistake that would fail every row raises at once.
        """
        return self.records(self.request(keywords), rows, jobs)

    @takes_keywords(Advice, Request, without=["alternatives", *_NOT_FOR_ADVICE])
    def advise(self, row: Any, foil: Any = None, **keywords: Any) -> Answer:
        """Returns the best change that is safe to send as advice."""
        return next(self.answers(self.request(keywords | {"foil": foil}, advises=True), row))

    @takes_keywords(Advice, Request, without=["alternatives", *_NOT_FOR_ADVICE])
    def advice_alternatives(self, row: Any, n: int = 3, **keywords: Any) -> list[Answer]:
        """Returns up to `n` changes as `alternatives` does, under the conditions of advice."""
        keywords["alternatives"] = checked_parameter("n", n)
        return Alternatives(self.answers(self.request(keywords, advises=True), row))

    @takes_keywords(Advice, Request, without=_NOT_FOR_ADVICE)
    def advise_rows(
        self, rows: Iterable[Any] | None = None, *, jobs: int | None = None, **keywords: Any
    ) -> Iterator[dict[str, Any]]:
        """Yields records as `explain_rows` does, under the conditions of advice."""
        return self.records(self.request(keywords, advises=True), rows, jobs)

    @takes_keywords(Request, only=["foil", "score", "limits", "time_limit"])
    def factors(
        self, row: Any, top: int | None = USUAL_COUNT, groups: Groups | None = None, **keywords: Any
    ) -> list[Factor]:
        """Returns the `top` features or `groups` that alone move the score furthest to the foil."""
        top = checked_parameter("top", top)
        if top is not None and top < 1:
            raise InputError(f"top must be 1 or more, or None for all, not {top!r}")
        request = self.request({**keywords, "kind": Kind.DIFFERENCE})
        return self.factors_for(request, row, checked_parameter("groups", groups), top)

    @takes_keywords(Advice, Request, without=["alternatives", *_NOT_FOR_ADVICE])
    def notice(self, row: Any, foil: Any = None, **keywords: Any) -> Notice:
        """Returns the factors and the advice, in the policy's words, for the applicant."""
        request = self.request({**keywords, "foil": foil}, advises=True)
        return self.notice_for([next(self.answers(request, row))], self.factors_for(request, row))

    @takes_keywords(Request, without=["alternatives", *_OF_THE_SEARCH])
    def problem(
        self, row: Any = None, foil: Any = None, kind: Kind | str | None = None, **keywords: Any
    ) -> Problem:
        """Returns the question in plain, labelled formulas, for `save`, `solve` and `race`."""
        keywords.update(foil=foil, kind=kind)
        return self.exported(self.request(keywords, has_row=row is not None), row)

    # The methods above are made of those below, which the command line calls too.

    def request(
        self, keywords: Mapping[str, Any], has_row: bool = True, advises: bool = False
    ) -> Request:
        """Returns the request for these keywords, with the policy's defaults for the others.

        Keywords that were given a short while ago give the same object, whose plan is then reused.
        `has_row` is false for a question about the whole model. With `advises`, it is for advice.
        """
        fields = self.policy.request_fields(keywords, has_row, advises)
        if not _OPAQUE_FIELDS.isdisjoint(fields):
            return Request(**fields)
        text = repr(fields)  # Unlike ==, this tells 30 from 30%, and 1 from True.
        request = self._request_by_text.get(text)
        if request is None:
            request = Request(**fields)
            self._request_by_text = cache_with(self._request_by_text, text, request, _KEPT_REQUESTS)
        return request

    def answers(self, request: Request, row: Any) -> Iterator[Answer]:
        """Yields the answer for one row, and then any further alternatives."""
        builder = self._builder_for(row)
        plan = self._plan(builder, request, has_row=row is not None)
        answers = Answering(builder, plan, request.on_progress).answers(row)
        label = id_of(builder.schema, row)
        return (replace(answer, id=label) for answer in answers)

    def factors_for(
        self,
        request: Request,
        row: Any,
        groups: Groups | None = None,
        top: int | None = USUAL_COUNT,
    ) -> list[Factor]:
        """Returns a row's main factors, as `factors` does."""
        return factors_of(self._builder_for(row), request, row, self.policy.groups(groups))[:top]

    def notice_for(self, answers: list[Answer], factors: list[Factor]) -> Notice:
        """Returns the notice for some advice, in the policy's labels and units."""
        return notice_of(
            answers, factors, self.policy.section("labels"), self.policy.section("units")
        )

    def records(
        self, request: Request, rows: Iterable[Any] | None, jobs: int | None
    ) -> Iterator[dict[str, Any]]:
        """Yields the records of many rows, as `explain_rows` does."""
        if checked_parameter("jobs", jobs) == 0:
            raise InputError("jobs cannot be 0")
        builder = self._builder_for(rows)
        plan = self._plan(builder, request, has_row=True)
        answering = Answering(builder, plan, request.on_progress, self.policy.groups())
        answering.check()
        return batch.explain_rows(answering, rows, jobs)

    def exported(self, request: Request, row: Any) -> Problem:
        """Returns the question about one row in plain formulas, as `problem` does."""
        builder = self._builder_for(row)
        plan = self._plan(builder, request, has_row=row is not None)
        return builder.question(plan, row).labelled_problem()

    def _plan(self, builder: QuestionBuilder, request: Request, has_row: bool) -> CheckedRequest:
        """Returns the request, checked against the model. A fault of the policy names its file."""
        key = builder, has_row, id(request)
        plan = self._plan_by_key.get(key)
        if plan and plan.request is request:
            return plan
        if request.on_progress:
            # Plans are cached and pickled, so they hold none of the user's functions.
            request = replace(request, on_progress=None)
        try:
            plan = builder.plan(request, has_row)
        except InputError as error:
            advises = request.advice is not None
            policy_fault = _fault_under(self.policy, builder, advises)
            # The policy is to blame if it causes this error by itself, and an empty one does not.
            if policy_fault == str(error) and _fault_under(Policy(), builder, advises) != str(
                error
            ):
                raise InputError(f"{self.policy.path}: {error}") from None
            raise
        self._plan_by_key = cache_with(self._plan_by_key, key, plan, _KEPT_REQUESTS)
        return plan

    def _builder_for(self, rows: Any) -> QuestionBuilder:
        """Returns the builder for these rows. With no data, their dtypes are the model's."""
        empty = _without_rows(rows) if self.schema.data is None else None
        if empty is None:
            return self.builder
        dtypes = dict(empty.dtypes) if isinstance(empty, pd.DataFrame) else empty.dtype
        key = repr((type(empty), dtypes))
        builder = self._builder_by_dtypes.get(key)
        if builder is None:
            schema = Schema(self.schema.model.afresh(), empty, self._categorical)
            builder = QuestionBuilder(schema, self._declared, self.class_names)
            self._builder_by_dtypes = {key: builder}
        return builder


def _fault_under(policy: Policy, builder: QuestionBuilder, advises: bool) -> str:
    """Returns the error that a policy causes with no options beside it, or an empty text."""
    options = {"also": ()} if advises else {"kind": Kind.DIFFERENCE}
    try:
        builder.plan(Request(**policy.request_fields(options, advises=advises)), True)
    except InputError as error:
        return str(error)
    return ""


def _without_rows(rows: Any) -> Any:
    """Returns an empty table of the rows' type and dtypes, or None if they are plain floats."""
    if isinstance(rows, pd.Series) and rows.dtype == np.float32:
        rows = rows.to_frame().T
    if isinstance(rows, pd.DataFrame):
        return None if all(dtype == np.float64 for dtype in rows.dtypes) else rows.iloc[:0]
    if sparse.issparse(rows):
        return sparse.csr_matrix((0, rows.shape[-1]), dtype=rows.dtype)
    is_numeric = isinstance(rows, np.ndarray) and rows.ndim and rows.dtype.kind in "iuf"
    if is_numeric and rows.dtype != float:
        return np.zeros((0, rows.shape[-1]), dtype=rows.dtype)
    return None
