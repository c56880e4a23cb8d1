"""Writes a model as plain formulas, which general backends such as `sat` can take.

A *language* (`languages.py`) is a choice of atoms: one for each test of the model, or one for each
*cell*, an interval or a category that the model tells apart. The *fact* is a row's outcome, and the
*foil* the wanted one.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from contrastive import Formula, all_of
from contrastive_trees.backends.expansion import expand
from contrastive_trees.backends.languages import CellLanguage, Language, TestLanguage
from contrastive_trees.backends.opaque import CellNames
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Cells, Region
from contrastive_trees.features import assumptions
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class InferredAssumptions(NamedTuple):
    """What was inferred about the features that the model tests, in words."""

    on_changes: list[str]
    """The assumptions that can rule out a change."""
    on_other_rows: list[str]
    """The assumptions that only a claim about all rows rests on."""


class Encoder:
    """A translated model, with the atoms and formulas that all questions about it share."""

    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self.tests: Callable[[tuple[tuple[int, Cells], ...]], TestLanguage]
        """Returns the language of the model's tests, and of some further tests."""
        self.tests = lru_cache(2)(partial(TestLanguage, translation))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.translation,)

    @cached_property
    def cells(self) -> CellLanguage:
        """The language with an atom for each cell."""
        return CellLanguage(CellNames(self.translation.axes))

    @cached_property
    def assumptions(self) -> InferredAssumptions:
        """The assumptions that a proof about this model can rest on."""
        tested = [axis.feature for axis in self.translation.axes]
        return InferredAssumptions(
            assumptions.on_changes(self.translation.features, tested),
            assumptions.on_other_rows(tested),
        )

    def plain_formulas(
        self,
        language: Language,
        fact: Outcome,
        foil: Outcome,
        allowed: Region | None,
        deadline: float,
    ) -> dict[str, Formula]:
        """Returns a problem's fact, foil, background and any limits, by their keys in `Problem`.

        Raises TimeoutError at the deadline, and InputError if the model is too large.
        """
        clock = Clock(deadline)
        language.prepare(clock)
        formulas = {}
        for key, outcome in (("fact", fact), ("foil", foil)):
            pieces = clock.during(expand(self.translation.target(outcome)))
            formulas[key] = language.outcome_formula(outcome, pieces)
        formulas["background"] = language.background(clock)
        if allowed is not None and allowed != Region([axis.everything for axis in language.axes]):
            outside = (~language.box(sides) for sides in allowed.forbidden)
            formulas["allowed"] = all_of([language.box(dict(enumerate(allowed.box))), *outside])
        return formulas
