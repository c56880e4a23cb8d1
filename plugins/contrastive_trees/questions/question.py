"""One question about a model: a checked request together with its row, its fact and its foil.

The *fact* is what the model predicts for the row, and the *foil* what it is contrasted with.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. A *region* is a box without some
forbidden boxes. *Advice* is a change of a row that gives the wanted outcome and meets further
conditions, such as round numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from contrastive import InputError, Kind, Literal, Objective, Problem, atom
from contrastive_trees.backends.encoder import Encoder
from contrastive_trees.backends.languages import Language
from contrastive_trees.backends.opaque import CellCosts, RowProblem
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.features.feature import Row
from contrastive_trees.questions.advice import AUTO
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class SameClassError(InputError):
    """Raised when the row already has the foil, so that there is nothing to explain."""

    def __init__(self, message: str, reversed_question: "Question | None" = None) -> None:
        super().__init__(message)
        self.reversed_question = reversed_question
        """With the foil as its fact, so that the model can confirm it and give the row's score."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SameClassError, self.args


class Case(NamedTuple):
    """The fact or the foil: an outcome of the model, with the words for it."""

    outcome: Outcome
    words: str
    label: Any
    """The class that goes with it, if one does."""


@dataclass(frozen=True)
class Question:
    """A request about one row, or about none, ready to be searched. `QuestionBuilder` makes it."""

    plan: CheckedRequest
    """The user's request, checked against the model."""
    encoder: Encoder
    """The model, over cells that are cut at this question's limits too."""
    language: Language
    """The atoms of the explanation: cells, or the model's tests."""
    fact: Case
    foil: Case
    rows: list[Row]
    """No row, the row, or the row and the other row."""
    points: list[Point]
    """The cells that each of `rows` lies in."""
    allowed: Region | None
    """Where the changed row may lie. None if the kind of question has no changed row."""
    costs: CellCosts | None
    """The price of moving the row to each cell, if changes are priced."""
    scored: int
    """The index of the class whose score the answer shows."""
    notes: Sequence[str] = ()
    """What the user should check."""
    earlier_changes: tuple[tuple[int, ...], ...] = ()
    """For each alternative that came before, the axes that it changed. They may not all change."""
    changed_row: Row | None = None
    """The changed row, if the search chose its values and not only its cells, as for advice."""
    clock: Clock = field(default_factory=Clock)
    """Counts the search's work."""

    def __repr__(self) -> str:
        return f"<Question, {self.kind}: {self.fact.words}, not {self.foil.words}>"

    @property
    def translation(self) -> Translation:
        """The model as sums of trees over this question's cells."""
        return self.encoder.translation

    @property
    def earlier(self) -> int:
        """How many alternatives came before, and are ruled out."""
        return len(self.earlier_changes)

    @property
    def kind(self) -> Kind:
        """Which of the five definitions the explanation must meet."""
        return self.plan.kind

    @property
    def counts_features(self) -> bool:
        """Whether an explanation's size counts features, and not the model's tests."""
        return self.plan.counts_features

    @property
    def outcomes(self) -> tuple[Outcome, Outcome]:
        """What each side of the explanation guarantees. A reason only rules out the foil."""
        foil = self.foil.outcome
        fact = ~foil if self.plan.is_reason else self.fact.outcome
        return fact, foil

    @property
    def targets(self) -> list[Target]:
        """The two `outcomes`, as the searches take them."""
        return list(map(self.translation.target, self.outcomes))

    @property
    def outcome_boundaries(self) -> list[float]:
        """The scores at which the outcome turns. A printed score is never rounded across one."""
        return self.translation.model.outcome_boundaries(self.plan.ends)

    @property
    def max_width(self) -> int | None:
        """The most literals that a clause may have. For a row, the default is one."""
        width = self.plan.request.max_width
        return 1 if width is None and self.rows else width

    @property
    def aim(self) -> Outcome | None:
        """The score that advice must reach beyond the foil, or None if it need reach none.

        Raises InputError if the user gave an aim that does not fit the question.
        """
        advice, model = self.plan.request.advice, self.translation.model
        if advice is None or advice.aim is None:
            return None
        is_score_range = self.plan.ends or not model.classes
        if advice.aim == AUTO:
            return None if is_score_range or model.family.has_raw_scores else self._default_aim()
        if is_score_range:
            raise InputError("the foil is a range of scores already, so leave out `aim`")
        if not (model.family.has_raw_scores or 0 <= advice.aim <= 1):
            raise InputError(f"aim is a probability from 0 to 1, and {advice.aim:g} is not")
        return self._score_beyond(advice.aim)

    def _default_aim(self) -> Outcome:
        """Returns the aim that lies past the cut-off by odds that are taken from the data."""
        model = self.translation.model
        foil = model.classes.index(self.foil.label)
        odds = self.plan.statistics.odds(self.translation, foil)
        if len(model.classes) > 2:
            return Outcome(foil, lead=odds)
        cut_off = model.turning_score or 0.5
        factor = odds if foil else 1 / odds
        score = cut_off * factor / (1 - cut_off + cut_off * factor)
        return self._score_beyond(float(f"{score:.12g}"))

    def _score_beyond(self, score: float) -> Outcome:
        """Returns the outcome that the score is this one, or further on the foil's side."""
        classes = self.translation.model.classes
        foil = classes.index(self.foil.label)
        if len(classes) == 2 and foil == 0:  # The score is always that of the second class.
            return Outcome(1, (-math.inf, score))
        return Outcome(foil, (score, math.inf))

    def without(self, changed: Sequence[int]) -> "Question":
        """Returns the question for the next alternative, which may not change all these axes."""
        assert self.allowed
        everything, point = self.translation.grid.everything, self.points[0]
        all_changed = {axis: everything[axis] & ~(1 << point[axis]) for axis in changed}
        allowed = Region(self.allowed.box, (*self.allowed.forbidden, all_changed))
        earlier_changes = (*self.earlier_changes, tuple(changed))
        return replace(self, allowed=allowed, earlier_changes=earlier_changes)

    def row_problem(self) -> RowProblem:
        """Returns the problem as `boxes` and `milp` take it. The question must count features."""
        keys = self._shared_keys()
        fact, foil = self.targets
        task = RowTask(
            row=self.points[0],
            fact=fact,
            foil=foil,
            allowed=self.allowed or Region(self.translation.grid.everything),
            prices=keys["costs"].prices if keys["costs"] else None,
            price_first=keys["objective"] is Objective.COST,
            other=self.points[1] if len(self.points) > 1 else None,
        )
        names = self.encoder.cells.names
        return RowProblem.of(
            row_task=task, names=names, outcomes=self.outcomes, clock=self.clock, **keys
        )

    def plain_problem(self, deadline: float = math.inf) -> Problem:
        """Returns the problem with the model written out. Raises TimeoutError at the deadline."""
        language = self.language
        keys = self._shared_keys()
        keys |= self.encoder.plain_formulas(language, *self.outcomes, self.allowed, deadline)
        row_keys = ("fact",) if self.plan.is_reason else ("instance", "other")
        for key, point in zip(row_keys, self.points, strict=False):
            keys[key] = language.instance(point)
        return Problem(**keys, vocabulary=language.vocabulary, max_width=self.max_width)

    def _shared_keys(self) -> dict[str, Any]:
        """Returns the keys of the problem that do not depend on how the model is written."""
        is_priced = self.kind is Kind.DIFFERENCE and self.counts_features
        return {
            "kind": self.kind,
            "objective": Objective(self.plan.request.objective),
            "costs": self.costs if is_priced else None,
            "fact_label": self.fact.words,
            "foil_label": self.foil.words,
        }

    def outline(self) -> Problem:
        """Returns a problem with only the kind and the labels, for a result that has no model."""
        fact, foil = atom("fact"), atom("foil")
        return Problem(
            self.kind,
            fact,
            foil,
            instance=fact if self.kind.has_instance else None,
            other=foil if self.kind is Kind.CONTRASTIVE else None,
            fact_label=self.fact.words,
            foil_label=self.foil.words,
        )

    def labelled_problem(self) -> Problem:
        """Returns the plain problem with words for every literal, for the user to save or solve."""
        if self.plan.searches_values:
            raise InputError(
                "a question with derived columns, or rules between columns, has no plain form"
            )
        problem = self.plain_problem()
        signs = (True,) if self.counts_features else (True, False)
        literals = (Literal(name, sign) for name in problem.atoms for sign in signs)
        return replace(problem, labels=self.language.labels(literals))
