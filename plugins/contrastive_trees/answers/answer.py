"""The answer that a user gets: a reading that can be printed, drawn and stored."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from inspect import getmembers_static
from textwrap import shorten
from typing import Any

from contrastive import LiteralCosts, Result, Status, report
from contrastive_trees.answers import narration
from contrastive_trees.answers.picture import Card, card_of, drawn
from contrastive_trees.answers.reading import Reading
from contrastive_trees.answers.rendering import Passage, RenderedAnswer
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.wording import value_text

_MOST_PRINTED = 10
_LONGEST_REPR = 160


class Answer(Reading):
    """A pickled one holds all that can be asked of it, and neither the model nor the data."""

    def details(self) -> str:
        """The whole answer in words, and then θ, θ′, χ, their sizes and the backend."""
        return self._story.text(self._details)

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(vars(self)["_record"]) if "_record" in vars(self) else super().to_dict()

    def __str__(self) -> str:
        return self._story.text(most=_MOST_PRINTED)

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        return report.for_notebook(drawn([self.card]))

    def __getstate__(self) -> dict[str, Any]:
        if "question" not in vars(self):
            return vars(self)
        derived = getmembers_static(type(self), lambda each: isinstance(each, cached_property))
        state = vars(self) | {name: getattr(self, name) for name, _ in derived}
        del state["question"]
        for key in ("stated", "conditions"):  # A feature lists all categories of the data.
            state[key] = state[key] and [
                each._replace(feature=Feature(each.feature.name, each.feature.columns))
                for each in state[key]
            ]
        return state | {"result": self._bare_result(), "_record": self.to_dict()}

    @cached_property
    def card(self) -> Card:
        return card_of(self)

    @cached_property
    def _story(self) -> RenderedAnswer:
        return narration.story(self)

    @cached_property
    def _details(self) -> list[Passage]:
        return narration.details(self)

    @cached_property
    def _summary(self) -> str:
        fact, foil, example = self.question.fact.words, self.question.foil.words, self.example or {}
        moves = [
            f"{name} {value_text(old)} → {value_text(example[name])}"
            for name, old in (self.before or {}).items()
        ]
        if self.question.plan.is_reason:
            moves = [each.text for each in self.conditions or ()]
        if self.obstacles:
            moves = [f"obstacles: {', '.join(self.obstacles)}"]
        listed = shorten(", ".join(moves), _LONGEST_REPR, placeholder=" …")
        return f"<Answer, {self.status}: {fact}, not {foil}{'; ' * bool(listed)}{listed}>"

    def _bare_result(self) -> Result:
        """With the outline of its problem, whose formulas are the model."""
        problem, found = self.result.problem, self.result.explanation
        own = [literal for clause in found.theta_prime for literal in clause] if found else []
        costs = problem.costs and LiteralCosts({each: problem.costs.of(each) for each in own})
        keys: dict[str, Any] = {"objective": problem.objective, "max_width": problem.max_width}
        outline = replace(self.question.outline(), **keys, costs=costs, labels=self.labels())
        return replace(self.result, problem=outline)


class Alternatives(list[Answer]):
    """A list that prints its answers in turn, and that a notebook shows side by side."""

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        """If there is no way at all, the list is empty, and shows the proof of that."""
        every = list(answers)
        super().__init__(each for each in every if each.status is not Status.UNSOLVABLE)
        self._refusal = [] if self else every

    def __str__(self) -> str:
        numbered = (f"Alternative {n} of {len(self)}\n{each}" for n, each in enumerate(self, 1))
        return "\n\n".join([*numbered, *map(str, self._refusal)])

    def _repr_html_(self) -> str:
        return report.for_notebook(drawn([each.card for each in self or self._refusal]))
