"""The conditions that make a change safe to send as advice, as the user states them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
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

    def __post_init__(self) -> None:
        if self.aim not in (AUTO, None) and not (
            _is_number(self.aim) and math.isfinite(self.aim or 0)
        ):
            raise InputError(f"aim must be a score, not {self.aim!r}")
        if not (_is_number(self.overshoot) and self.overshoot >= 0):
            raise InputError(f"overshoot must be a share from 0 up, not {self.overshoot!r}")
        if not (self.steps in (AUTO, None) or hasattr(self.steps, "items")):
            raise InputError(f"steps must be a mapping such as {{'debt': 100}}, not {self.steps!r}")
        for name, step in self.given_steps.items():
            if step is not None and not (_is_number(step) and 0 < step < math.inf):
                raise InputError(f"the step of {name!r} must be a number above 0, not {step!r}")
        if not isinstance(self.also, list | tuple):
            raise InputError("also must be a list of fitted models")
        if not isinstance(self.familiar, bool):
            raise InputError(f"familiar is true or false, not {self.familiar!r}")

    @property
    def given_steps(self) -> Mapping[str, float | None]:
        return {} if self.steps is None or isinstance(self.steps, str) else self.steps

    @property
    def in_force(self) -> list[str]:
        return [key for key, off in OFF.items() if getattr(self, key) not in (off, [])]

    def without(self, *keys: str) -> "Advice":
        return replace(self, **{key: OFF[key] for key in keys})


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
