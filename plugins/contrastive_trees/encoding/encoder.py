"""Writes a compiled model as formulas, and keeps what its questions share."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from contrastive import Formula
from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.space import Box, Cells
from contrastive_trees.encoding.expansion import Region, expand, until
from contrastive_trees.encoding.languages import CellLanguage, Language, TestLanguage
from contrastive_trees.encoding.opaque import BoxFormula, CellNames, ClassFormula


class Encoder:
    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.cells = CellLanguage(CellNames(ensemble.axes))
        self._regions: list[Region] = []
        self.tests: Callable[[tuple[tuple[int, Cells], ...]], TestLanguage]
        self.tests = lru_cache(2)(partial(TestLanguage, ensemble))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.ensemble,)

    def opaque_formulas(self, fact: int, foil: int, allowed: Box) -> dict[str, Formula]:
        names = self.cells.names
        return {
            "fact": ClassFormula(names, self.ensemble, fact),
            "foil": ClassFormula(names, self.ensemble, foil),
            "background": BoxFormula(names, [axis.everything for axis in names.axes]),
            "allowed": BoxFormula(names, allowed),
        }

    def plain_formulas(
        self, language: Language, fact: int, foil: int, allowed: Box | None, deadline: float
    ) -> dict[str, Formula]:
        regions = self._regions = self._regions or list(until(deadline, expand(self.ensemble)))
        language.prepare(deadline)
        formulas = {
            "fact": language.class_formula(until(deadline, regions), fact),
            "foil": language.class_formula(until(deadline, regions), foil),
            "background": language.background(deadline),
        }
        if allowed is not None and allowed != [axis.everything for axis in language.axes]:
            formulas["allowed"] = language.box(dict(enumerate(allowed)))
        return formulas
