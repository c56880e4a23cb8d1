"""What a finding states, as data. The second proof and the certificate are both made from it.

The *space* is all rows that a statement speaks of, and a *point* of it stands for one row or for a
pair (see `space.py`). The *raw sum* is the sum of trees behind a class's score (see `raw_sums.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import ClassVar, NamedTuple

from contrastive_trees.audits.raw_sums import RawSum
from contrastive_trees.audits.space import Space
from contrastive_trees.translation.scoring import Outcome


class RowOutcome(NamedTuple):
    """That one of the models gives an outcome to one of a point's rows. Both count from 0."""

    outcome: Outcome
    model: int = 0
    row: int = 0


Failure = Sequence[RowOutcome]
"""Outcomes that refute a statement if they all occur at one point."""


@dataclass(frozen=True)
class Never:
    """The statement of `ignores`, `always` and `agrees`: no point has any of the failures."""

    space: Space
    failures: Sequence[Failure]
    features: Sequence[str] = ()
    """The names in which two rows may differ. If the space has no twins, the model takes none."""
    is_rising: ClassVar[bool] = False


class Measure(Enum):
    """What an `AtMost` bounds. Each is multiplied by the statement's sign."""

    ROW = auto()
    """The raw sum of one row."""
    SCORE = auto()
    """The probability of one row for one class among many, which is no function of one sum."""
    PAIR = auto()
    """The raw sum of the second row, less that of the first."""
    STEP = auto()
    """The raw sum of the first row, less that of a second in the next cell of the order."""


@dataclass(frozen=True)
class AtMost:
    """The statement of `highest`, `lowest`, `effect` and `monotone`: no point passes the bound."""

    space: Space
    measure: Measure
    raw_sums: Sequence[RawSum]
    """The bound holds for each of these. Only the `effect` on any class has several."""
    sign: int = 1
    features: Sequence[str] = ()
    """As for `Never`."""
    order: Sequence[int] = ()
    """For `Measure.STEP`, the cells of the first doubled axis, from the lowest value up."""
    bound: float = inf

    @property
    def is_rising(self) -> bool:
        """Whether the second row has the greater value on the first doubled axis."""
        return self.measure is Measure.STEP


Statement = Never | AtMost
