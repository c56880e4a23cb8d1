"""The answer that a user gets. It prints, draws and pickles the data that `reading.py` holds.

The *foil* is the outcome that is wanted in place of the row's. The conditions θ hold only for the
row, θ′ only for the changed or other row, and χ for both.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from inspect import getmembers_static
from textwrap import shorten
from typing import Any

from contrastive import (
    DEFAULT_TIME_LIMIT,
    InputError,
    LiteralCosts,
    Result,
    Status,
    deadline_after,
    report,
)
from contrastive.certificates import Certificate
from contrastive.prose import Section
from contrastive_trees.answers import narration
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.answers.picture import Card, card_of, cards_html
from contrastive_trees.answers.reading import Reading
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.wording import value_text

_MOST_PRINTED = 10
"""How many conditions of a list `str` shows."""
_LONGEST_REPR = 160


class Answer(Reading):
    """Says why a model gives a row its prediction, and not the foil.

    A pickled answer holds all that can be asked of it, but neither the model nor the data.
    """

    def details(self) -> str:
        """Returns the full answer in words, and then θ, θ′, χ, their sizes and the backend."""
        return self._rendered.text(self._details)

    def certificate(self, time_limit: float | None = DEFAULT_TIME_LIMIT) -> Certificate:
        """Returns the answer's claims with proofs for `contrastive_checker`, ready for JSON.

        Raises BackendError if the search for the proofs shows that the answer is false.
        """
        from contrastive_trees.answers.certifying import certificate_of  # It loads Numba.

        if "question" not in vars(self):
            raise InputError("a pickled answer has no model, so make its certificate beforehand")
        return certificate_of(self, deadline_after(time_limit))

    def to_dict(self) -> dict[str, Any]:
        """Returns the answer's JSON. An unpickled answer has brought it along."""
        return deepcopy(vars(self)["_record"]) if "_record" in vars(self) else super().to_dict()

    def __str__(self) -> str:
        return self._rendered.text(most=_MOST_PRINTED)

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        return report.for_notebook(cards_html([self.card]))

    def __getstate__(self) -> dict[str, Any]:
        """Returns the fields with all cached properties, in place of the question behind them."""
        if "question" not in vars(self):  # It has been pickled before.
            return vars(self)
        cached = getmembers_static(type(self), lambda member: isinstance(member, cached_property))
        state = vars(self) | {name: getattr(self, name) for name, _ in cached}
        del state["question"]
        for key in ("stated", "conditions"):
            state[key] = state[key] and list(map(_without_data, state[key]))
        return state | {"result": self._result_without_model(), "_record": self.to_dict()}

    @cached_property
    def card(self) -> Card:
        """What a notebook or a report needs to draw the answer."""
        return card_of(self)

    @cached_property
    def _rendered(self) -> narration.RenderedAnswer:
        """The answer in words, as sections."""
        return narration.render(self)

    @cached_property
    def _details(self) -> list[Section]:
        """The sections that only `details` shows."""
        return narration.details(self)

    @cached_property
    def _summary(self) -> str:
        """The answer in one line, for `repr`."""
        if self.obstacles:
            items = [f"obstacles: {', '.join(self.obstacles)}"]
        elif self.question.plan.is_reason:
            items = [condition.text for condition in self.conditions or ()]
        else:
            example = self.example or {}
            items = [
                f"{name} {value_text(old)} → {value_text(example[name])}"
                for name, old in (self.before or {}).items()
            ]
        heading = f"{self.status}: {self.question.fact.words}, not {self.question.foil.words}"
        listed = shorten(", ".join(items), _LONGEST_REPR, placeholder=" …")
        return f"<Answer, {heading}; {listed}>" if listed else f"<Answer, {heading}>"

    def _result_without_model(self) -> Result:
        """Returns the result with only the outline of its problem, whose formulas are the model."""
        problem, explanation = self.result.problem, self.result.explanation
        clauses = explanation.theta_prime if explanation else ()
        costs = problem.costs and LiteralCosts(
            {literal: problem.costs.of(literal) for clause in clauses for literal in clause}
        )
        outline = replace(
            self.question.outline(),
            objective=problem.objective,
            max_width=problem.max_width,
            costs=costs,
            labels=self.labels(),
        )
        return replace(self.result, problem=outline)


def _without_data(condition: Condition) -> Condition:
    """Returns the condition with a bare feature, as a whole one lists the data's categories."""
    return condition._replace(feature=Feature(condition.feature.name, condition.feature.columns))


class Alternatives(list[Answer]):
    """A list that prints its answers in turn, and that a notebook shows side by side.

    If there is no way at all, the list is empty, and shows the proof of that.
    """

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        answers = list(answers)
        super().__init__(answer for answer in answers if answer.status is not Status.UNSOLVABLE)
        self._refusal = [] if self else answers

    def __str__(self) -> str:
        numbered = (
            f"Alternative {number} of {len(self)}\n{answer}"
            for number, answer in enumerate(self, start=1)
        )
        return "\n\n".join([*numbered, *map(str, self._refusal)])

    def _repr_html_(self) -> str:
        return report.for_notebook(cards_html([answer.card for answer in self or self._refusal]))
