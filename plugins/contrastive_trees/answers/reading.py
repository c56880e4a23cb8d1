"""The data of an answer: a verified result, read back in the user's own columns and values.

θ holds for the row, θ′ for the *example* (the changed row) or the other row, and χ for both.
`answer.py` adds the means to print, draw and pickle it.

The *fact* is the row's outcome, and the *foil* the outcome that it is contrasted with. *Advice* is
a change of a row that gives the wanted outcome and meets further conditions, such as round numbers.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from contrastive import Claim, Result, Status
from contrastive_trees.answers.claims import claim_of
from contrastive_trees.answers.conditions import Condition, unchanged_conditions
from contrastive_trees.answers.points import Points, points_of
from contrastive_trees.features.feature import FARTHEST, Row
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.question import Question
from contrastive_trees.translation.unknown_categories import describe_unknown_category
from contrastive_trees.values import for_json, is_number


@dataclass(frozen=True, repr=False)
class Reading:
    """What was found for one question. All that follows from the fields is worked out on demand."""

    question: Question = field(repr=False, compare=False)
    result: Result
    stated: Sequence[Condition] | None = field(default=None, repr=False)
    """The conditions, without those of a `difference` that only repeat the row."""
    example_values: Row | None = field(default=None, repr=False)
    """The changed row, as a value for each column."""
    widest: bool = True
    """False if widening the conditions was cut short. They hold all the same."""
    score: float | None = None
    """The model's own score for the row."""
    example_score: float | None = None
    """The model's own score for the example, or for the other row."""
    id: Any = None
    """The row's label in the user's frame, if it has one."""
    obstacles: Sequence[str] = ()
    """If no change meets all conditions of advice, the conditions that stand in the way."""
    each_suffices: bool = False
    """Whether giving up any one of the obstacles would be enough."""
    bare: "Reading | None" = None
    """If there are obstacles, the answer with all conditions of advice left out. It is no advice.

    It is None if there are none, or if time ran out before that answer was found or ruled out.
    """

    @property
    def status(self) -> Status:
        """Whether the answer is optimal, only feasible, proved not to exist, or unknown."""
        return self.result.status

    @property
    def size(self) -> int | None:
        """The number of literals in the explanation, if there is one."""
        return self.result.size

    @property
    def cost(self) -> float | None:
        """What the change costs, if it was priced."""
        return self.result.cost

    @cached_property
    def predicted(self) -> Any:
        """The row's class or, where there is no row, the fact. A regressor's is its score."""
        return self.question.fact.label if self.question.translation.model.classes else self.score

    @cached_property
    def foil(self) -> Any:
        """The class that the prediction is contrasted with, if the foil is one class."""
        return self.question.foil.label

    @cached_property
    def row(self) -> dict[Any, Any] | None:
        """The row that was asked about, by column name."""
        rows = self.question.rows
        return self.question.translation.schema.labelled(rows[0]) if rows else None

    @cached_property
    def example(self) -> dict[Any, Any] | None:
        """A complete row to which the model gives the foil, by column name."""
        schema = self.question.translation.schema
        return None if self.example_values is None else schema.labelled(self.example_values)

    @cached_property
    def conditions(self) -> list[Condition] | None:
        """All conditions of θ, θ′ and χ, in the order of the columns."""
        if self.stated is None:
            return None
        conditions = [*self.stated, *unchanged_conditions(self.question, self.stated)]
        return sorted(conditions, key=lambda condition: condition.feature.columns)

    @cached_property
    def _changed_columns(self) -> list[int]:
        """The positions in which the example differs from the row, without the derived columns."""
        if self.example_values is None:
            return []
        pairs = enumerate(zip(self.question.rows[0], self.example_values, strict=True))
        columns = {column for column, (old, new) in pairs if old is not new and old != new}
        return sorted(columns.difference(derived.column for derived in self.question.plan.derived))

    @cached_property
    def changed(self) -> list[Any] | None:
        """The names of the columns in which the example differs from the row."""
        if self.example_values is None:
            return None
        return [self.question.translation.schema.names[column] for column in self._changed_columns]

    @cached_property
    def before(self) -> dict[Any, Any] | None:
        """The row's own values in the changed columns."""
        row = self.row or {}
        return None if self.changed is None else {name: row[name] for name in self.changed}

    @cached_property
    def changed_axes(self) -> list[int]:
        """The indices of the changed features among the model's axes, in column order."""
        axes, changed = self.question.translation.axes, set(self._changed_columns)
        indices = [
            index for index, axis in enumerate(axes) if not changed.isdisjoint(axis.feature.columns)
        ]
        return sorted(indices, key=lambda index: axes[index].feature.columns)

    @cached_property
    def changed_features(self) -> list[str] | None:
        """The names of the changed features. A group of columns, such as dummies, counts once."""
        if self.example_values is None:
            return None
        return [self.question.translation.axes[index].feature.name for index in self.changed_axes]

    @cached_property
    def open_ended(self) -> list[str]:
        """The changed numbers for which any further move works too, as far as the data goes."""
        return [stated.feature.name for stated in self.stated or () if _is_open_ended(stated)]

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
        """What each feature adds to the score of a scorecard or an EBM. None for other models."""
        if self.question.translation.model.family.terms is None or not self.question.rows:
            return None
        return points_of(self.question, self.example_values)

    @cached_property
    def claim(self) -> Claim:
        """What the answer claims, what narrows that claim, and what confirmed it."""
        return claim_of(self.question, self.result, self.changed_axes, self.example_values)

    @property
    def assumptions(self) -> list[str]:
        """All that narrows the proof, the limits included. It holds only as far as these do."""
        return self.claim.assumptions

    @property
    def inferred(self) -> list[str]:
        """The assumptions that were inferred from the data."""
        return list(self.claim.inferred)

    @property
    def limits(self) -> list[str]:
        """The limits of the options and of the policy, in words."""
        return list(self.claim.limits)

    @property
    def checked_by(self) -> list[str]:
        """The names of the searches and checks that confirmed the answer."""
        return list(self.claim.checked_by)

    @property
    def changes(self) -> Mapping[str, tuple[Any, Any]] | None:
        """The old and the new value of each changed feature."""
        return self.claim.changes

    @cached_property
    def surprises(self) -> list[str]:
        """A note for each category in the rows that the model was not trained on."""
        translation = self.question.translation
        if not translation.model.categories:
            return []
        notes = (
            describe_unknown_category(translation, column, row[column])
            for row in filter(None, [*self.question.rows, self.example_values])
            for column in translation.schema.categories.new_in(row)
        )
        return list(dict.fromkeys(filter(None, notes)))

    @cached_property
    def notes(self) -> list[str]:
        """What the user should check."""
        return [*self.surprises, *self.result.notes, *self.question.notes]

    def to_dict(self) -> dict[str, Any]:
        """Returns the answer's JSON: the result's, with further keys in the user's own terms."""
        record = self.result.to_dict(self.claim)
        record |= for_json({**self._values(), "changes": record["changes"]})
        if self.question.rows:
            listed = self.conditions
            record["conditions"] = None if listed is None else list(map(Condition.to_dict, listed))
        return record | {
            "inferred": self.inferred,
            "limits": self.limits,
            "notes": self.notes,
            "labels": self.labels(),
        }

    def _values(self) -> dict[str, Any]:
        """Returns those keys of the JSON that hold the user's values, which JSON may lack."""
        question, plan = self.question, self.question.plan
        values = {"predicted" if question.rows else "fact": self.predicted, "foil": self.foil}
        if plan.class_names:
            values |= {f"{key}_name": plan.class_names.get(label) for key, label in values.items()}
        if self.id is not None:
            values["id"] = self.id
        values.update(
            threshold=question.translation.model.threshold, score_range=plan.request.score
        )
        if question.rows:
            values.update(widest=self.widest, score=self.score, example_score=self.example_score)
        if self.points:
            values["points"] = self.points._asdict()
        if question.kind.is_counterfactual:
            values |= self._attributes("example", "changed", "before", "changed_features")
            if self.example is None or plan.derived:
                values["values"] = self.row
        if plan.request.advice:
            bare = self.bare and self.bare._attributes(
                "example", "changed", "before", "example_score"
            )
            values.update(obstacles=list(self.obstacles), open_ended=self.open_ended, bare=bare)
        return values

    def _attributes(self, *names: str) -> dict[str, Any]:
        """Returns the attributes with these names, by name."""
        return {name: getattr(self, name) for name in names}

    def labels(self) -> dict[str, str]:
        """Returns words for the literals of θ, θ′ and χ."""
        explanation = self.result.explanation
        if explanation is None:
            return {}
        clauses = (*explanation.theta, *explanation.theta_prime, *explanation.chi)
        literals = {literal for clause in clauses for literal in clause}
        return self.question.language.labels(sorted(literals))


def _is_open_ended(condition: Condition) -> bool:
    """Returns whether it is a change of a number that may go on to the end of the data's range."""
    old, new = condition.value, condition.other_value
    if condition.part != "theta_prime" or not (is_number(old) and is_number(new)):
        return False
    least, greatest = condition.feature.span
    end = greatest if new > old else least
    end = math.copysign(min(abs(end), FARTHEST), end)
    end = max(end, new) if new > old else min(end, new)
    return any(new in interval and end in interval for interval in condition.phrase.intervals)
