"""Writes a model as formulas, and keeps what its questions share."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any

from contrastive import Formula, Kind, all_of
from contrastive_trees.backends.expansion import expand
from contrastive_trees.backends.languages import CellLanguage, Language, TestLanguage
from contrastive_trees.backends.opaque import CellNames, OutcomeFormula, RegionFormula
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Cells, Region
from contrastive_trees.features import assumptions
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation


class Encoder:
    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self.tests: Callable[[tuple[tuple[int, Cells], ...]], TestLanguage]
        self.tests = lru_cache(2)(partial(TestLanguage, translation))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.translation,)

    @cached_property
    def cells(self) -> CellLanguage:
        return CellLanguage(CellNames(self.translation.axes))

    @cached_property
    def assumptions(self) -> tuple[list[str], list[str]]:
        """Those on changes, and those that only a claim about all rows rests on."""
        tested = [axis.feature for axis in self.translation.axes]
        return assumptions.on_changes(self.translation.features, tested), assumptions.on_other_rows(
            tested
        )

    def opaque_formulas(
        self, kind: Kind, fact: Outcome, foil: Outcome, allowed: Region | None, clock: Clock
    ) -> dict[str, Formula]:
        names, target = self.cells.names, self.translation.target
        return {
            "fact": OutcomeFormula(names, fact, target(fact), kind, clock),
            "foil": OutcomeFormula(names, foil, target(foil), kind, clock),
            "background": self._background,
            **({} if allowed is None else {"allowed": RegionFormula(names, allowed)}),
        }

    @cached_property
    def _background(self) -> Formula:
        return RegionFormula(self.cells.names, Region(self.translation.grid.everything))

    def plain_formulas(
        self,
        language: Language,
        fact: Outcome,
        foil: Outcome,
        allowed: Region | None,
        deadline: float,
    ) -> dict[str, Formula]:
        language.prepare(clock := Clock(deadline))
        formulas = {
            key: language.outcome_formula(
                outcome, clock.during(expand(self.translation.target(outcome)))
            )
            for key, outcome in (("fact", fact), ("foil", foil))
        }
        formulas["background"] = language.background(clock)
        if allowed is not None and allowed != Region([axis.everything for axis in language.axes]):
            outside = (~language.box(sides) for sides in allowed.forbidden)
            formulas["allowed"] = all_of([language.box(dict(enumerate(allowed.box))), *outside])
        return formulas
