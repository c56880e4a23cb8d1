"""Checks what a user asks against the model, and fills in the defaults."""

from __future__ import annotations

from typing import Any

from contrastive import (
    InputError,
    Kind,
    installed,
    unknown,
)
from contrastive_trees.compiled import Compiled
from contrastive_trees.compiler import ExtraCuts, compile_model
from contrastive_trees.features import Feature
from contrastive_trees.foils import runner_up
from contrastive_trees.languages import Language
from contrastive_trees.limits import Limits, Rules, index_of
from contrastive_trees.question import Question, SameClassError
from contrastive_trees.schema import Row, Schema

_KEPT_COMPILATIONS = 4


class Poser:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.classes = schema, schema.model.classes
        self._compilations: dict[tuple[tuple[Feature, ...], ExtraCuts], Compiled] = {}
        self._plain = self._compiled(schema.features, ())

    def question(
        self,
        row: Any = None,
        foil: Any = None,
        kind: Kind | str | None = None,
        *,
        other_row: Any = None,
        fact: Any = None,
        count: str | None = None,
        max_width: int | None = None,
        limits: Limits | None = None,
        deadline: float = float("inf"),
    ) -> Question:
        kind = self._kind(kind, other_row, fact)
        _check_use(kind, row=row, other_row=other_row, fact=fact, limits=limits or None)
        counts_features = _counts_features(kind, count, max_width)
        rows = [self.schema.row(each) for each in (row, other_row) if each is not None]
        rules = Rules(limits or Limits(), self.schema.features, self.schema.names)
        compiled = self._compiled(self._admitting(rows), rules.extra_cuts())
        ensemble = compiled.ensemble
        points = [ensemble.point_of(each) for each in rows]
        allowed = rules.allowed(ensemble.axes, points[0]) if kind.is_counterfactual else None
        classes = [ensemble.class_at(point) for point in points] or [self._class(fact)]
        if foil is not None:
            if classes[1:] and classes[1] != self._class(foil):
                raise InputError(
                    f"the other row is predicted {self.classes[classes[1]]!r}, not {foil!r}"
                )
            classes[1:] = [self._class(foil)]
        elif allowed is not None:
            reach = compiled.reach()
            reach.deadline = deadline
            classes.append(runner_up(reach, points[0], classes[0], allowed))
        elif not rows:
            raise InputError(f"the kind '{kind}' needs a foil class")
        if classes[0] == classes[1]:
            subject = ("the fact is", "the row is predicted", "both rows are predicted")[len(rows)]
            raise SameClassError(f"{subject} {self.classes[classes[0]]!r}, which is the foil too")
        language: Language = compiled.cells
        if not counts_features:
            language = compiled.tests(tuple(enumerate(map(rules.permitted, ensemble.axes))))
        width = 1 if max_width is None and rows else max_width
        return Question(compiled, language, kind, classes[0], classes[1], rows, allowed, width)

    def _kind(self, kind: Kind | str | None, other_row: Any = None, fact: Any = None) -> Kind:
        if kind is not None:
            return Kind.named(kind)
        if other_row is not None or fact is not None:
            return Kind.CONTRASTIVE if fact is None else Kind.GLOBAL
        return Kind.COUNTERFACTUAL if self._plain.ensemble.is_one_tree else Kind.DIFFERENCE

    def _class(self, label: Any) -> int:
        index, ensemble = index_of(label, self.classes, "class"), self._plain.ensemble
        if ensemble.is_one_tree and not ensemble.values[:, index].any():
            raise InputError(
                f"no leaf of the tree predicts {self.classes[index]!r}, so no row gets it"
            )
        return index

    def check_for_all_rows(self, **question: Any) -> None:
        """Report once what would be wrong for every row, and compile once what all will need."""
        kind = self._kind(question.get("kind"), question.get("other_row"))
        limits = question.get("limits") or None
        _check_use(
            kind,
            row=0,
            other_row=question.get("other_row"),
            fact=question.get("fact"),
            limits=limits,
        )
        _counts_features(kind, question.get("count"), question.get("max_width"))
        if question.get("foil") is not None:
            self._class(question["foil"])
        if question.get("backend", "auto") != "auto":
            installed().backend(question["backend"])
        rules = Rules(limits or Limits(), self.schema.features, self.schema.names)
        self._compiled(self.schema.features, rules.extra_cuts())

    def _admitting(self, rows: list[Row]) -> tuple[Feature, ...]:
        """The features, widened if a row has a value of a sort that the data has not."""
        features = self.schema.features
        for row in rows:
            features = tuple(feature.admitting(feature.read(row)) for feature in features)
        return features

    def _compiled(self, features: tuple[Feature, ...], extra: ExtraCuts) -> Compiled:
        if (compiled := self._compilations.get((features, extra))) is None:
            compiled = Compiled(compile_model(self.schema, features, extra))
            kept = list(self._compilations.items())
            self._compilations = dict([*kept[:1], *kept[1:][2 - _KEPT_COMPILATIONS :]])
            self._compilations[features, extra] = compiled
        return compiled


def _check_use(kind: Kind, **given: Any) -> None:
    used = {
        "row": kind.has_instance,
        "other_row": kind is Kind.CONTRASTIVE,
        "fact": not kind.has_instance,
        "limits": kind.is_counterfactual,
    }
    words = {
        "row": "a row",
        "other_row": "an other row",
        "fact": "a fact class",
        "limits": "limits",
    }
    for key, value in given.items():
        if value is not None and not used[key]:
            raise InputError(f"the kind '{kind}' does not use {words[key]}")
        if value is None and used[key] and key != "limits":
            raise InputError(f"the kind '{kind}' needs {words[key]}")


def _counts_features(kind: Kind, count: str | None, max_width: int | None) -> bool:
    if count not in (None, "features", "tests"):
        raise unknown("count", count, ("features", "tests"))
    if count == "features" and not kind.is_counterfactual:
        raise InputError(f"the kind '{kind}' always counts tests")
    counts_features = kind.is_counterfactual and count != "tests"
    if counts_features and max_width not in (None, 1):
        raise InputError("features are counted with max_width 1; count tests for wider clauses")
    return counts_features
