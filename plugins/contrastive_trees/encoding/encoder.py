"""Writes a compiled model as formulas, and keeps what its questions share."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any

from contrastive import Formula, all_of
from contrastive_trees.cells import assumptions
from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Cells, Region
from contrastive_trees.encoding.expansion import expand, until
from contrastive_trees.encoding.languages import CellLanguage, Language, TestLanguage
from contrastive_trees.encoding.opaque import CellNames, OutcomeFormula, RegionFormula
from contrastive_trees.engine.searcher import Meter


class Encoder:
    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.tests: Callable[[tuple[tuple[int, Cells], ...]], TestLanguage]
        self.tests = lru_cache(2)(partial(TestLanguage, ensemble))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.ensemble,)

    @cached_property
    def cells(self) -> CellLanguage:
        return CellLanguage(CellNames(self.ensemble.axes))

    @cached_property
    def assumptions(self) -> tuple[list[str], list[str]]:
        """Those on changes, and those that only a claim about all rows rests on."""
        tested = [axis.feature for axis in self.ensemble.axes]
        return assumptions.on_changes(self.ensemble.features, tested), assumptions.on_other_rows(
            tested
        )

    def opaque_formulas(
        self, fact: Outcome, foil: Outcome, allowed: Region | None, meter: Meter
    ) -> dict[str, Formula]:
        names = self.cells.names
        return {
            "fact": OutcomeFormula(names, self.ensemble, fact),
            "foil": OutcomeFormula(names, self.ensemble, foil, meter),
            "background": RegionFormula(names, Region(names.everything)),
            **({} if allowed is None else {"allowed": RegionFormula(names, allowed)}),
        }

    def plain_formulas(
        self,
        language: Language,
        fact: Outcome,
        foil: Outcome,
        allowed: Region | None,
        deadline: float,
    ) -> dict[str, Formula]:
        language.prepare(deadline)
        formulas = {
            key: language.outcome_formula(outcome, until(deadline, expand(self.ensemble, outcome)))
            for key, outcome in (("fact", fact), ("foil", foil))
        }
        formulas["background"] = language.background(deadline)
        if allowed is not None and allowed != Region([axis.everything for axis in language.axes]):
            outside = (~language.box(sides) for sides in allowed.forbidden)
            formulas["allowed"] = all_of([language.box(dict(enumerate(allowed.box))), *outside])
        return formulas
