"""A result together with what it means for the model's rows."""

from dataclasses import dataclass, field, replace
from typing import Any

from contrastive import BackendError, Result, Status
from contrastive_trees.answers import conditions as reading
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.answers.widening import Widener
from contrastive_trees.cells.inference import assumptions_of
from contrastive_trees.data.features import Row
from contrastive_trees.data.values import for_json
from contrastive_trees.engine.reach import Reach
from contrastive_trees.questions.question import Question


@dataclass(frozen=True)
class Answer:
    question: Question = field(repr=False, compare=False)
    result: Result
    predicted: Any
    """The row's class or, where there is no row, the fact."""
    foil: Any
    row: dict[Any, Any] | None = None
    conditions: list[Condition] | None = None
    example: dict[Any, Any] | None = None
    """A whole row to which the model gives the foil."""
    changed: list[Any] | None = None
    """The columns in which the example differs from the row."""
    changed_features: list[str] | None = None
    example_values: Row | None = field(default=None, repr=False, compare=False)
    widest: bool = True
    """False if time ran out while the conditions were widened. They hold all the same."""

    @property
    def status(self) -> Status:
        return self.result.status

    @property
    def size(self) -> int | None:
        return self.result.size

    @property
    def assumptions(self) -> list[str]:
        """What was inferred from the data. The answer is proved only as far as these hold."""
        return assumptions_of([axis.feature for axis in self.question.encoder.ensemble.axes])

    @property
    def notes(self) -> list[str]:
        """What the user should check."""
        return [*self.result.notes, *self.question.notes]

    def to_dict(self) -> dict[str, Any]:
        kind = self.result.problem.kind
        own = {"predicted" if kind.has_instance else "fact": self.predicted, "foil": self.foil}
        if kind.has_instance:
            own["conditions"] = self.conditions and [each.to_dict() for each in self.conditions]
        if kind.is_counterfactual:
            own |= {"example": self.example, "changed": self.changed}
            own |= {"changed_features": self.changed_features, "widest": self.widest}
        own |= {"assumptions": self.assumptions, "notes": self.notes, "labels": self.labels()}
        return {**self.result.to_dict(), **for_json(own)}

    def _repr_html_(self) -> str:
        from contrastive import report
        from contrastive_trees.answers.picture import card

        return report.for_notebook(card(self))

    def labels(self) -> dict[str, str]:
        """Words for the literals of θ, θ′ and χ."""
        explanation = self.result.explanation
        if explanation is None:
            return {}
        literals = {each for cnf in explanation.parts.values() for clause in cnf for each in clause}
        return self.question.language.labels(sorted(literals))


def answer_to(question: Question, result: Result, deadline: float) -> Answer:
    ensemble, kind = question.encoder.ensemble, question.kind
    axes, schema, rows = ensemble.axes, ensemble.schema, list(question.rows)
    if result.status is Status.UNSOLVABLE and kind.is_counterfactual:
        cause = f"no permitted change gives {result.problem.foil_label}"
        result = replace(result, cause=cause, assignment=None)
    row = schema.labelled(rows[0]) if rows else None
    predicted, foil = question.class_labels
    answer = Answer(question, result, predicted, foil, row)
    is_wide = kind.has_instance and not kind.is_counterfactual and question.max_width != 1
    if result.explanation is None or not rows or is_wide:
        _check(question, rows, [])
        return answer
    boxes = reading.boxes_of(result.problem, result.explanation, question.language)
    parts = list(reading.parts_of(axes, boxes))
    if question.allowed is not None:
        widener = Widener(Reach(ensemble), (question.fact, question.foil), boxes)
        widener.widen(reading.widening_jobs(kind, axes, boxes, parts, question.allowed), deadline)
        rows.append(reading.example_in(axes, boxes[1], question.allowed, rows[0]))
        moved = [a.feature for a in axes if a.feature.read(rows[0]) != a.feature.read(rows[1])]
        columns = sorted(
            c for feature in moved for c in feature.columns if rows[0][c] != rows[1][c]
        )
        answer = replace(
            answer,
            example=schema.labelled(rows[1]),
            example_values=rows[1],
            changed=[schema.names[column] for column in columns],
            changed_features=[feature.name for feature in moved],
            widest=widener.is_widest,
        )
    conditions = reading.conditions_of(axes, boxes, parts, rows)
    _check(question, rows, conditions)
    return replace(answer, conditions=conditions)


def _check(question: Question, rows: list[list[Any]], conditions: list[Condition]) -> None:
    """Ask the model's own `predict` about both rows, and about the printed bounds."""
    trials = [
        (trial, promised)
        for side, (row, promised) in enumerate(
            zip(rows, (question.fact, question.foil), strict=False)
        )
        for trial in (row, *reading.corners(conditions, side, row))
    ]
    ensemble = question.encoder.ensemble
    found = ensemble.predict([trial for trial, _ in trials]) if trials else []
    for (trial, promised), predicted in zip(trials, found, strict=True):
        if predicted != promised:
            classes = ensemble.schema.model.classes
            raise BackendError(
                f"the model's own predict gives {classes[predicted]!r}, not {classes[promised]!r}, "
                f"to {ensemble.schema.labelled(trial)}; the model was not translated exactly"
            )
