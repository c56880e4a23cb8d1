"""One question about a model, checked, and turned into a problem."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from contrastive import InputError, Kind, Literal, Objective, Problem, atom
from contrastive_trees.backends.encoder import Encoder
from contrastive_trees.backends.languages import Language
from contrastive_trees.backends.opaque import CellCosts
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.features.feature import Row
from contrastive_trees.questions.advice import AUTO
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class SameClassError(InputError):
    """The row already has the foil."""

    def __init__(self, message: str, reversed_question: "Question | None" = None) -> None:
        super().__init__(message)
        self.reversed_question = reversed_question
        """With the foil as its fact, so that the model can confirm it and give the row's score."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SameClassError, self.args


class Case(NamedTuple):
    """The fact or the foil."""

    outcome: Outcome
    words: str
    label: Any
    """The class that goes with it, if one does."""


@dataclass(frozen=True)
class Question:
    """A request about one row, or none, on the cells that it needs."""

    plan: CheckedRequest
    encoder: Encoder
    language: Language
    fact: Case
    foil: Case
    rows: list[Row]
    """None, the row, or the row and the other row."""
    points: list[Point]
    allowed: Region | None
    costs: CellCosts | None
    scored: int
    """The class whose score the answer shows."""
    notes: Sequence[str] = ()
    earlier: int = 0
    """How many alternatives came before, and are ruled out."""
    changed_row: Row | None = None
    """The changed row, if it was found in values."""
    clock: Clock = field(default_factory=Clock)
    """It counts the work of the search."""

    def __repr__(self) -> str:
        return f"<Question, {self.kind}: {self.fact.words}, not {self.foil.words}>"

    @property
    def translation(self) -> Translation:
        return self.encoder.translation

    @property
    def kind(self) -> Kind:
        return self.plan.kind

    @property
    def counts_features(self) -> bool:
        return self.plan.counts_features

    @property
    def outcomes(self) -> tuple[Outcome, Outcome]:
        """What each side guarantees. A reason only rules out the foil."""
        foil = self.foil.outcome
        return ~foil if self.plan.is_reason else self.fact.outcome, foil

    @property
    def targets(self) -> list[Target]:
        return list(map(self.translation.target, self.outcomes))

    @property
    def edges(self) -> list[float]:
        return self.translation.model.edges(self.plan.ends)

    @property
    def max_width(self) -> int | None:
        width = self.plan.request.max_width
        return 1 if width is None and self.rows else width

    def without(self, changed: Sequence[int]) -> "Question":
        """The same, but not changing all of these axes."""
        assert self.allowed
        axes, (box, forbidden) = self.translation.axes, self.allowed
        sides = {axis: axes[axis].everything & ~(1 << self.points[0][axis]) for axis in changed}
        return replace(self, allowed=Region(box, (*forbidden, sides)), earlier=self.earlier + 1)

    def problem(self, opaque: bool, deadline: float = math.inf) -> Problem:
        """TimeoutError if writing the model as plain formulas takes past the deadline."""
        encoder, language = self.encoder, self.language
        keys: dict[str, Any] = (
            encoder.opaque_formulas(self.kind, *self.outcomes, self.allowed, self.clock)
            if opaque
            else encoder.plain_formulas(language, *self.outcomes, self.allowed, deadline)
        )
        cases = ("fact",) if self.plan.is_reason else ("instance", "other")
        for key, point in zip(cases, self.points, strict=False):
            keys[key] = language.instance(point)
        keys |= {"vocabulary": language.vocabulary, "max_width": self.max_width}
        keys["objective"] = Objective.named(self.plan.request.objective)
        keys["costs"] = (
            self.costs if self.kind is Kind.DIFFERENCE and self.counts_features else None
        )
        return Problem(self.kind, **keys, fact_label=self.fact.words, foil_label=self.foil.words)

    @property
    def aim(self) -> Outcome | None:
        """The score that advice must reach, beyond the foil."""
        advice, model = self.plan.request.advice, self.translation.model
        if advice is None or advice.aim is None:
            return None
        is_auto = advice.aim == AUTO
        if self.plan.ends or not model.classes or (is_auto and model.family.has_raw_scores):
            if is_auto:
                return None
            raise InputError("the foil is a range of scores already, so leave out `aim`")
        if not (is_auto or model.family.has_raw_scores or 0 <= advice.aim <= 1):
            raise InputError(f"aim is a probability from 0 to 1, and {advice.aim:g} is not")
        foil = model.classes.index(self.foil.label)
        odds = self.plan.statistics.odds(self.translation, foil) if is_auto else 1
        if model.classes[2:]:
            return Outcome(foil, lead=odds) if is_auto else Outcome(foil, (advice.aim, math.inf))
        score = advice.aim
        if is_auto:
            cut_off = model.turning_score or 0.5
            factor = odds if foil else 1 / odds
            score = float(f"{cut_off * factor / (1 - cut_off + cut_off * factor):.12g}")
        return Outcome(1, (score, math.inf) if foil else (-math.inf, score))

    def outline(self) -> Problem:
        """The kind and the classes alone, for a result that comes before any formula."""
        fact, foil = (atom(name) for name in ("fact", "foil"))
        cases: dict[str, Any] = {
            "instance": fact if self.kind.has_instance else None,
            "other": foil if self.kind is Kind.CONTRASTIVE else None,
        }
        return Problem(
            self.kind, fact, foil, **cases, fact_label=self.fact.words, foil_label=self.foil.words
        )

    def labelled_problem(self) -> Problem:
        """As plain formulas, with words for every literal."""
        if self.plan.is_narrowed:
            raise InputError(
                "a question with derived columns, or rules between columns, has no plain form"
            )
        problem = self.problem(opaque=False)
        signs = (True,) if self.counts_features else (True, False)
        literals = (Literal(name, sign) for name in problem.atoms for sign in signs)
        return replace(problem, labels=self.language.labels(literals))
