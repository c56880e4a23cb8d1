"""The user's conditions for *advice*: a change of a row that is robust and plausible enough to
recommend to the person concerned.

The *foil* is the outcome that the change must give, and the *cut-off* is the score at which the
model's class turns.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AfterValidator

from contrastive import InputError
from contrastive.request import keyword
from contrastive_trees.questions.keywords import (
    OR_AUTO,
    ByName,
    Flag,
    Number,
    expected,
    instance_of,
)

AUTO: Any = "auto"
"""The default of a condition that is worked out from the data."""
OFF: dict[str, Any] = {"aim": None, "overshoot": 0, "steps": None, "also": (), "familiar": False}
"""For each condition, the value that turns it off."""

_Aim = Annotated[Number, OR_AUTO, expected("a score")]
_Steps = Annotated[ByName[Number | None], OR_AUTO, expected("a mapping such as {'debt': 100}")]
_Models = Annotated[
    Sequence[Any], instance_of(list, tuple), AfterValidator(tuple), expected("a list of models")
]


@dataclass(frozen=True, repr=False)
class Advice:
    """The conditions of advice. Making one raises InputError for a number that is out of range."""

    aim: _Aim | None = keyword(
        AUTO, "The score to reach or, if the foil lies below the cut-off, to stay under."
    )
    overshoot: Number = keyword(
        0.25, "The foil must still hold if each number overshoots by up to this share of its move."
    )
    steps: _Steps | None = keyword(AUTO, "What each changed number must be a multiple of.")
    also: _Models = keyword((), "Further models that must give the foil.")
    familiar: Flag = keyword(True, "Keep to the ranges and the pairs of categories in the data.")
    has_default_steps: bool = True
    """Whether the numeric columns that `steps` omits get a step from the data."""

    def __post_init__(self) -> None:
        if self.aim not in (AUTO, None) and not math.isfinite(self.aim or 0):
            raise InputError(f"aim must be a score, not {self.aim!r}")
        if not self.overshoot >= 0:
            raise InputError(f"overshoot must be a share from 0 up, not {self.overshoot!r}")
        for name, step in self.given_steps.items():
            if step is not None and not 0 < step < math.inf:
                raise InputError(f"the step of {name!r} must be a number above 0, not {step!r}")

    def __repr__(self) -> str:
        """Shows further models by identity, since their own text is slow and leaves much out."""
        return f"Advice({vars(self) | {'also': list(map(id, self.also))}})"

    @property
    def given_steps(self) -> Mapping[str, float | None]:
        """The steps that the user states, by column."""
        steps: Any = self.steps
        return {} if steps is None or isinstance(steps, str) else steps

    @property
    def in_force(self) -> list[str]:
        """The names of the conditions that are not turned off."""
        return [key for key, off in OFF.items() if getattr(self, key) not in (off, [])]

    def without(self, *keys: str) -> "Advice":
        """Returns the same advice with these conditions turned off."""
        return replace(self, **{key: OFF[key] for key in keys})
