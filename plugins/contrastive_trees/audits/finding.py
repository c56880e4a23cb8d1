"""The answer to one question of an audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from contrastive import FORMAT, report
from contrastive.prose import counted
from contrastive.textfiles import printable
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import for_json

_VERDICTS = {True: "proved", False: "fails", None: "undecided"}


class Line(NamedTuple):
    """The first row's score along one feature."""

    feature: str
    values: list[Any]
    scores: list[float]


class Exhibit(NamedTuple):
    """Rows that the models' own `predict` has confirmed."""

    rows: list[dict[Any, Any]]
    frame: Any
    scores: list[float]
    """For each row or, of two models, for each model."""
    row: int | None
    """The place in the data of the row that one of them is, or is near to."""
    is_in_data: bool
    line: Line | None


@dataclass(kw_only=True, repr=False)
class Finding:
    """What only illustrates it is worked out when it is first read."""

    claim: str
    holds: bool | None = None
    """None if the time ran out, or if the question asks for a value."""
    proved: bool = False
    value: float | None = None
    bound: float | None = None
    unit: str = ""
    """What the value measures."""
    is_of_value: bool = False
    has_other_data: bool = False
    """Whether a challenger has rows of its own, which `affected` does not count."""
    assumptions: Sequence[str] = ()
    notes: Sequence[str] = ()
    seconds: float = 0.0
    later: dict[str, Callable[[], Any]] = field(default_factory=dict)

    def _later(self, name: str) -> Any:
        return self.later.pop(name)() if name in self.later else None

    @cached_property
    def exhibit(self) -> Exhibit | None:
        return self._later("exhibit")  # type: ignore[no-any-return]

    @cached_property
    def affected(self) -> int | None:
        """How many rows of the data show the fault. None with no data, or if time ran out."""
        return self._later("affected")  # type: ignore[no-any-return]

    @cached_property
    def region(self) -> list[Condition] | None:
        """Conditions under which every row has the fault."""
        return self._later("region")  # type: ignore[no-any-return]

    @property
    def rows(self) -> pd.DataFrame | None:
        return self.exhibit and self.exhibit.frame

    @property
    def verdict(self) -> str:
        return _VERDICTS[(self.proved or None) if self.is_of_value else self.holds]

    def __getstate__(self) -> dict[str, Any]:
        self.to_dict()
        return vars(self)

    def to_dict(self) -> dict[str, Any]:
        keys = ("claim", "verdict", "holds", "proved", "value", "bound", "affected", "seconds")
        shown, region = self.exhibit, self.region
        return {
            "format": FORMAT,
            **for_json({key: getattr(self, key) for key in keys}),
            "rows": shown and list(map(for_json, shown.rows)),
            "scores": shown and shown.scores,
            "row": shown and shown.row,
            "is_in_data": shown and shown.is_in_data,
            "region": None if region is None else [each.to_dict() for each in region],
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def _affected_sentence(self, count: int) -> str:
        if self.has_other_data:
            return (
                f"It affects {counted(count, 'row')} of the first model's data; "
                "the challenger's own rows were not counted."
            )
        if count:
            return f"It affects {counted(count, 'row')} of the data."
        return "No row of the data shows it: the fault exists only away from the data."

    def sentences(self) -> list[str]:
        said = []
        if self.value is not None and (self.is_of_value or self.holds is False):
            limit = "proved" if self.proved else f"the time ran out; the limit is {self.bound:.6g}"
            said.append(f"The {self.unit} is {self.value:.6g} ({limit}).")
        elif self.holds is None:
            said.append("The time ran out before it was proved or refuted.")
        if self.holds is False and self.affected is not None:
            said.append(self._affected_sentence(self.affected))
        if shown := self.exhibit:
            first, last = shown.rows[0], shown.rows[-1]
            subject = "A made-up row"
            if shown.row is not None:
                subject = f"{'Row' if shown.is_in_data else 'A made-up row near row'} {shown.row}"
            moves = [
                f"{name} from {value_text(first[name])} to {value_text(last[name])}"
                for name in first
                if first[name] != last[name]
            ]
            scores = [f"{each:.6g}" for each in shown.scores]
            if moves:
                change = f"changing {', '.join(moves)} takes the score from {' to '.join(scores)}"
                said.append(f"{subject}: {change}.")
            else:
                said.append(f"{subject} scores {', and with the other model '.join(scores)}.")
        if self.region is not None:
            texts = (each.text for each in self.region)
            conditions = " and ".join(f"({x})" if " or " in x else x for x in texts)
            said.append(f"It fails for every row{' with ' * bool(conditions)}{conditions}.")
        said += [f"Note: {each}." for each in self.notes]
        is_claim = self.proved and self.holds is not False
        return said + [f"Assumed from the data: {each}." for each in self.assumptions if is_claim]

    def __str__(self) -> str:
        return printable(
            "\n  ".join([f"{self.verdict.capitalize()}: {self.claim}", *self.sentences()])
        )

    def __repr__(self) -> str:
        return f"<Finding, {self.verdict}: {self.claim}>"

    def card(self) -> Markup:
        return report.render("finding.html", "contrastive_trees", finding=self, text=value_text)

    def _repr_html_(self) -> str:
        return report.for_notebook(self.card())
