"""One question about a model, checked, and turned into a problem."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from contrastive import InputError, Kind, Literal, Problem, atom
from contrastive_trees.cells.space import Box
from contrastive_trees.data.features import Row
from contrastive_trees.encoding.encoder import Encoder
from contrastive_trees.encoding.languages import Language


class SameClassError(InputError):
    """The foil is the class that the row already has."""


@dataclass(frozen=True)
class Question:
    encoder: Encoder
    language: Language
    kind: Kind
    fact: int
    foil: int
    rows: list[Row]
    """None, the row, or the row and the other row."""
    allowed: Box | None
    max_width: int | None
    notes: Sequence[str]

    @property
    def counts_features(self) -> bool:
        return self.language is self.encoder.cells

    @property
    def class_labels(self) -> list[Any]:
        classes = self.encoder.ensemble.schema.model.classes
        return [classes[self.fact], classes[self.foil]]

    def problem(self, opaque: bool, deadline: float = math.inf) -> Problem:
        """TimeoutError if writing the model as plain formulas takes past the deadline."""
        encoder, language = self.encoder, self.language
        keys: dict[str, Any] = (
            encoder.opaque_formulas(self.fact, self.foil, self.allowed)
            if opaque and self.allowed is not None
            else encoder.plain_formulas(language, self.fact, self.foil, self.allowed, deadline)
        )
        for key, row in zip(("instance", "other"), self.rows, strict=False):
            keys[key] = language.instance(encoder.ensemble.point_of(row))
        keys |= {"vocabulary": language.vocabulary, "max_width": self.max_width}
        return Problem(self.kind, **keys, **self._labels())

    def outline(self) -> Problem:
        """The kind and the classes alone, for a result that comes before any formula."""
        fact, foil = (atom(name) for name in ("fact", "foil"))
        cases: dict[str, Any] = dict(
            zip(("instance", "other"), (fact, foil)[: len(self.rows)], strict=False)
        )
        return Problem(self.kind, fact, foil, **cases, **self._labels())

    def _labels(self) -> dict[str, Any]:
        labels = (each if isinstance(each, str) else f"class {each}" for each in self.class_labels)
        return dict(zip(("fact_label", "foil_label"), labels, strict=True))

    def labelled_problem(self) -> Problem:
        """As plain formulas, with words for every literal."""
        problem = self.problem(opaque=False)
        signs = (True,) if self.counts_features else (True, False)
        literals = (Literal(name, sign) for name in problem.atoms for sign in signs)
        return replace(problem, labels=self.language.labels(literals))
