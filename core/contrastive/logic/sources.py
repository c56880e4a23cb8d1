"""Formulas that remember their file, so that a problem can check its names against the file's."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from contrastive.logic.formula import Formula, Opaque, walk


@dataclass(frozen=True)
class Source:
    """The file that a formula was read from, and the atoms that it declares."""

    path: Path
    names: frozenset[str]
    """The atoms that the file knows, whether or not a rule mentions them."""
    helpers: frozenset[str] = frozenset()
    """Auxiliary atoms. The file means that its formula holds for some values of these."""
    helper_names: frozenset[str] = frozenset()
    """What the file calls its helpers. No question may use these names."""
    notes: tuple[str, ...] = ()
    """Remarks from the file's reader, for the user."""


class Loaded(Formula):
    """The root of a file's formula. It equals the same formula from anywhere else."""

    def __init__(self, formula: Formula, source: Source) -> None:
        super().__init__(formula.op, formula.operands, formula.name, formula.bound)
        self.source = source

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        """The pickled formula. Both ways are cached, since one large file gets many questions."""
        return pickle.dumps((Formula(self.op, self.operands, self.name, self.bound), self.source))


@lru_cache(2)
def _unpickled(pickled: bytes) -> Loaded:
    return Loaded(*pickle.loads(pickled))


def loaded(formula: Formula, path: Path) -> Formula:
    """Returns the formula as a `Loaded` of this file, unless a part of it is one or is opaque."""
    if any(isinstance(node, Loaded | Opaque) for node in outline(formula)):
        return formula
    return Loaded(formula, Source(path, frozenset(formula.atoms())))


def file_formula(formula: Formula, path: Path, atoms: Iterable[str]) -> Formula:
    """Returns `formula` marked with a file that declares `atoms`, whether it uses them or not."""
    return Loaded(formula, Source(path, frozenset(atoms).union(formula.atoms())))


def outline(formula: Formula) -> list[Formula]:
    """Returns the nodes of a formula, operands first, with each file as a single node."""
    return list(walk(formula, enter=lambda node: not isinstance(node, Loaded)))
