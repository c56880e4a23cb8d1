"""A result, read back in the user's own columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from contrastive import Kind, Result, Status
from contrastive_trees.answers.conditions import Condition, unchanged_conditions
from contrastive_trees.answers.points import Points, points_of
from contrastive_trees.features.feature import FARTHEST, Row
from contrastive_trees.questions.question import Question
from contrastive_trees.translation.strangers import treatment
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
    """Then, the change without any of the conditions. It is no advice."""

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

    @cached_property
    def points(self) -> Points | None:
        """Those of a scorecard or an EBM. Other models have none."""
        return points_of(self.question, self.example_values)

    @cached_property
    def assumptions(self) -> list[str]:
        """What was inferred from the data. The answer is proved only as far as these hold."""
        on_changes, on_other_rows = self.question.encoder.assumptions
        is_about_one_row = self.question.kind is Kind.DIFFERENCE or self.status is Status.UNSOLVABLE
        plan = self.question.plan
        derived = [
            x.assumption for x in plan.derived if not x.is_declared and plan.kind.is_counterfactual
        ]
        return [*on_changes, *derived, *(() if is_about_one_row else on_other_rows)]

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
            own["bare"] = self.bare and {"example": self.bare.example, "changed": self.bare.changed}
        record = self.result.to_dict()
        record |= for_json(own)
        if self.question.rows:
            listed = self.conditions
            record["conditions"] = None if listed is None else [each.to_dict() for each in listed]
        record |= {"assumptions": self.assumptions, "notes": self.notes, "labels": self.labels()}
        return record

    def labels(self) -> dict[str, str]:
        """Words for the literals of θ, θ′ and χ."""
        explanation = self.result.explanation
        if explanation is None:
            return {}
        literals = {each for cnf in explanation.parts.values() for clause in cnf for each in clause}
        return self.question.language.labels(sorted(literals))
