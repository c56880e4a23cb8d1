"""The conditions that make a change safe to send as advice, as the user states them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from contrastive import InputError

AUTO: Any = "auto"
OFF: dict[str, Any] = {"aim": None, "overshoot": 0, "steps": None, "also": (), "familiar": False}


@dataclass(frozen=True)
class Advice:
    aim: float | None = AUTO
    """The score to reach or, if the foil lies below the cut-off, to stay under."""
    overshoot: float = 0.25
    """By what share of its move each number may go too far."""
    steps: Mapping[str, float | None] | None = AUTO
    """What each changed number must be a multiple of. The others have their default."""
    also: Sequence[Any] = ()
    """Further models that must give the foil."""
    familiar: bool = True
    has_default_steps: bool = True
    """False if a number that `steps` does not name has no step."""

    def __post_init__(self) -> None:
        if self.aim not in (AUTO, None) and not math.isfinite(self.aim or 0):
            raise InputError(f"aim must be a score, not {self.aim!r}")
        if not self.overshoot >= 0:
            raise InputError(f"overshoot must be a share from 0 up, not {self.overshoot!r}")
        for name, step in self.given_steps.items():
            if step is not None and not 0 < step < math.inf:
                raise InputError(f"the step of {name!r} must be a number above 0, not {step!r}")

    @property
    def given_steps(self) -> Mapping[str, float | None]:
        return {} if self.steps is None or isinstance(self.steps, str) else self.steps

    @property
    def in_force(self) -> list[str]:
        return [key for key, off in OFF.items() if getattr(self, key) not in (off, [])]

    def without(self, *keys: str) -> "Advice":
        return replace(self, **{key: OFF[key] for key in keys})
