"""A result, read back in the user's own columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from contrastive import Result, Status
from contrastive_trees.answers.assumptions import (
    inferred_assumptions,
    limits_in_words,
    other_assumptions,
)
from contrastive_trees.answers.conditions import Condition, unchanged_conditions
from contrastive_trees.answers.points import Points, points_of
from contrastive_trees.features.feature import FARTHEST, Row
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.question import Question
from contrastive_trees.translation.unknown_categories import treatment
from contrastive_trees.values import for_json, is_number


@dataclass(frozen=True, repr=False)
class Reading:
    question: Question = field(repr=False, compare=False)
    result: Result
    stated: Sequence[Condition] | None = field(default=None, repr=False)
    """The conditions, but for those of a `difference` that only repeat the row."""
    example_values: Row | None = field(default=None, repr=False)
    widest: bool = True
    """False if widening the conditions was cut short. They hold all the same."""
    score: float | None = None
    """The model's own, for the row."""
    example_score: float | None = None
    """For the example, or for the other row."""
    id: Any = None
    """The row's label in the user's frame, if it has one."""
    obstacles: Sequence[str] = ()
    """If no advice meets all its conditions, those that stand in the way."""
    each_suffices: bool = False
    """Whether giving up any one of them would do."""
    bare: "Reading | None" = None
    """Then, the change without any of the conditions. It is no advice.

    With obstacles, it is None only if the time ran out before it was found or ruled out.
    """

    @property
    def status(self) -> Status:
        return self.result.status

    @property
    def size(self) -> int | None:
        return self.result.size

    @property
    def cost(self) -> float | None:
        return self.result.cost

    @cached_property
    def predicted(self) -> Any:
        """The row's class or, where there is no row, the fact. A regressor's is its score."""
        if not self.question.translation.model.classes:
            return self.score
        return self.question.fact.label

    @cached_property
    def foil(self) -> Any:
        return self.question.foil.label

    @cached_property
    def row(self) -> dict[Any, Any] | None:
        rows = self.question.rows
        return self.question.translation.schema.labelled(rows[0]) if rows else None

    @cached_property
    def example(self) -> dict[Any, Any] | None:
        """A whole row to which the model gives the foil."""
        schema = self.question.translation.schema
        return None if self.example_values is None else schema.labelled(self.example_values)

    @cached_property
    def conditions(self) -> list[Condition] | None:
        if self.stated is None:
            return None
        every = [*self.stated, *unchanged_conditions(self.question, self.stated)]
        return sorted(every, key=lambda condition: condition.feature.columns)

    @cached_property
    def changed(self) -> list[Any] | None:
        """The columns in which the example differs from the row."""
        if (example := self.example_values) is None:
            return None
        names, row = self.question.translation.schema.names, self.question.rows[0]
        return [names[column] for column in sorted(self._moved(row, example))]

    def _moved(self, row: Row, example: Row) -> set[int]:
        """A derived column only follows."""
        moved = {c for c, old in enumerate(row) if old is not example[c] and old != example[c]}
        return moved.difference(each.column for each in self.question.plan.derived)

    @cached_property
    def before(self) -> dict[Any, Any] | None:
        """The row's own values in the changed columns."""
        row = self.row or {}
        return None if self.changed is None else {name: row[name] for name in self.changed}

    @cached_property
    def changed_axes(self) -> list[int]:
        """The places of the changed features among the model's axes, in column order."""
        if (example := self.example_values) is None:
            return []
        row, axes = self.question.rows[0], self.question.translation.axes
        moved = self._moved(row, example)
        places = [at for at, axis in enumerate(axes) if not moved.isdisjoint(axis.feature.columns)]
        return sorted(places, key=lambda at: axes[at].feature.columns)

    @cached_property
    def changed_features(self) -> list[str] | None:
        """As `changed`, but a group of columns counts once."""
        if self.example_values is None:
            return None
        return [self.question.translation.axes[at].feature.name for at in self.changed_axes]

    @cached_property
    def open_ended(self) -> list[str]:
        """The changed numbers for which any move further works too, as far as the data goes."""
        names = []
        for each in (each for each in self.stated or () if each.part == "theta_prime"):
            if is_number(old := each.value) and is_number(new := each.other_value):
                end = each.feature.span[1] if new > old else each.feature.span[0]
                end = math.copysign(min(abs(end), FARTHEST), end)
                end = max(end, new) if new > old else min(end, new)
                names += [each.feature.name for x in each.phrase.intervals if new in x and end in x]
        return names

    def further_words(self, name: str) -> str:
        """Returns what may follow a feature's new value in advice, such as " or more".

        If some value beyond the data's range fails, the words say how far the promise goes.
        """
        if name not in self.open_ended:
            return ""
        condition = next(
            stated
            for stated in self.stated or ()
            if stated.part == "theta_prime" and stated.feature.name == name
        )
        new_value = condition.other_value
        interval = next(part for part in condition.phrase.intervals if new_value in part)
        least, greatest = condition.feature.span
        if new_value > condition.value:
            words, is_endless, bound = " or more", interval.high is None, "up to {}"
            last_value = max(greatest, new_value)
        else:
            words, is_endless, bound = " or less", interval.low is None, "down to {}"
            last_value = min(least, new_value)
        if is_endless:
            return words
        return "" if last_value == new_value else f"{words}, {bound.format(value_text(last_value))}"

    @cached_property
    def points(self) -> Points | None:
        """Those of a scorecard or an EBM. Other models have none."""
        return points_of(self.question, self.example_values)

    @cached_property
    def inferred(self) -> list[str]:
        """Those of the assumptions that were inferred from the data."""
        return inferred_assumptions(self.question, self.status)

    @cached_property
    def assumptions(self) -> list[str]:
        """All that narrows the proof, beside the limits. It holds only as far as these do."""
        return [*self.inferred, *other_assumptions(self.question, self.status)]

    @cached_property
    def limits(self) -> list[str]:
        """The limits of the options and of the policy, in words."""
        limits = self.question.plan.request.limits
        return [f"{term}: {text}" for term, text in limits_in_words(limits)] if limits else []

    @cached_property
    def surprises(self) -> list[str]:
        """How the model treats each category of the rows that it was not trained on."""
        translation, rows = self.question.translation, [*self.question.rows, self.example_values]
        said = (
            treatment(translation, column, row[column])
            for row in filter(None, rows)
            for column in translation.schema.categories.new_in(row)
        )
        return list(dict.fromkeys(filter(None, said)))

    @cached_property
    def notes(self) -> list[str]:
        """What the user should check."""
        return [*self.surprises, *self.result.notes, *self.question.notes]

    def to_dict(self) -> dict[str, Any]:
        kind, plan = self.result.problem.kind, self.question.plan
        own = {"predicted" if self.question.rows else "fact": self.predicted, "foil": self.foil}
        if names := plan.class_names:
            own |= {f"{key}_name": names.get(label) for key, label in own.items()}
        if self.id is not None:
            own["id"] = self.id
        own["threshold"] = self.question.translation.model.threshold
        own["score_range"] = plan.request.score
        if self.question.rows:
            own["widest"] = self.widest
            own |= {"score": self.score, "example_score": self.example_score}
        if self.points:
            own["points"] = self.points._asdict()
        if kind.is_counterfactual:
            own |= {"example": self.example, "changed": self.changed, "before": self.before}
            own |= {"changed_features": self.changed_features}
            if self.example is None or plan.derived:
                own["values"] = self.row
        if plan.request.advice:
            own |= {"obstacles": list(self.obstacles), "open_ended": self.open_ended}
            own["bare"] = self.bare and {
                "example": self.bare.example,
                "changed": self.bare.changed,
                "before": self.bare.before,
                "example_score": self.bare.example_score,
            }
        record = self.result.to_dict()
        record |= for_json(own)
        if self.question.rows:
            listed = self.conditions
            record["conditions"] = None if listed is None else [each.to_dict() for each in listed]
        record |= {"assumptions": self.assumptions, "inferred": self.inferred}
        record |= {"limits": self.limits, "notes": self.notes, "labels": self.labels()}
        return record

    def labels(self) -> dict[str, str]:
        """Words for the literals of θ, θ′ and χ."""
        explanation = self.result.explanation
        if explanation is None:
            return {}
        literals = {each for cnf in explanation.parts.values() for clause in cnf for each in clause}
        return self.question.language.labels(sorted(literals))
