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
    path: Path
    names: frozenset[str]
    """The atoms that the file knows, whether or not a rule mentions them."""
    helpers: frozenset[str] = frozenset()
    """Atoms of its own. The file means that its formula holds for some values of these."""
    helper_names: frozenset[str] = frozenset()
    """What the file calls its helpers. No question may use these names."""
    notes: tuple[str, ...] = ()


class Loaded(Formula):
    """The root of a file's formula. It equals the same formula from anywhere else."""

    def __init__(self, formula: Formula, source: Source) -> None:
        super().__init__(formula.op, formula.operands, formula.name, formula.bound)
        self.source = source

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        """Kept, as its reverse is, because many questions are asked about one large file."""
        return pickle.dumps((Formula(self.op, self.operands, self.name, self.bound), self.source))


@lru_cache(2)
def _unpickled(pickled: bytes) -> Loaded:
    return Loaded(*pickle.loads(pickled))


def loaded(formula: Formula, path: Path) -> Formula:
    """What a reader returned, marked with its file."""
    nodes = outline(formula)
    if any(isinstance(node, Loaded | Opaque) for node in nodes):
        return formula
    return Loaded(formula, Source(path, frozenset(formula.atoms())))


def file_formula(formula: Formula, path: Path, atoms: Iterable[str]) -> Formula:
    """For a reader whose file declares `atoms`, whether or not the formula mentions them."""
    return Loaded(formula, Source(path, frozenset(atoms).union(formula.atoms())))


def outline(formula: Formula) -> list[Formula]:
    """The nodes of a formula, operands first, with each file as a single node."""
    return list(walk(formula, enter=lambda node: not isinstance(node, Loaded)))
