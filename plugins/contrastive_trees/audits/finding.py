"""The answer to one question of an audit, as data, text and HTML.

A question either states something of all rows, which holds or fails, or asks for a greatest value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from contrastive import DEFAULT_TIME_LIMIT, FORMAT, Claim, InputError, Status, proofs, report
from contrastive.certificates import Certificate
from contrastive.prose import counted
from contrastive.textfiles import printable
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.audits.statements import Statement
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import for_json, native

_VERDICTS = {True: "proved", False: "fails", None: "undecided"}


class Line(NamedTuple):
    """The first row's score along one feature, to be plotted."""

    feature: str
    values: list[Any]
    scores: list[float]


class Exhibit(NamedTuple):
    """One or two rows that show a finding, and that the models' own `predict` has confirmed."""

    rows: list[dict[Any, Any]]
    frame: Any
    """The same rows as a DataFrame."""
    scores: list[float]
    """One for each row or, where two models are compared, for each model."""
    row: int | None
    """The position in the data of the row that one of them is, or is near to."""
    is_in_data: bool
    line: Line | None


@dataclass(kw_only=True, repr=False)
class Finding:
    """What an audit found out. Its examples and counts are worked out when they are first read."""

    claim: str
    """The question, in words."""
    holds: bool | None = None
    """None if the time ran out, or if the question asks for a value."""
    proved: bool = False
    """Whether the search came to its end."""
    value: float | None = None
    """The greatest value that was found."""
    bound: float | None = None
    """No value is greater than this."""
    unit: str = ""
    """What the value measures."""
    is_of_value: bool = False
    """Whether the question asks for a value, so that it neither holds nor fails."""
    has_other_data: bool = False
    """Whether a challenger has rows of its own, which `affected` does not count."""
    assumptions: Sequence[str] = ()
    """What was inferred from the data, and narrows the rows that are covered."""
    limits: Sequence[str] = ()
    """All else that narrows them. The claim or the notes say it too, so it is not printed."""
    checked_by: Sequence[str] = ()
    """The searches and checks that confirmed the finding."""
    notes: Sequence[str] = ()
    seconds: float = 0.0
    statement: Statement | None = None
    """The question as data. It holds the model, so it is None once the finding is pickled."""
    later: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """The functions that work out `exhibit`, `affected` and `region`, under those names."""

    def _work_out(self, name: str) -> Any:
        """Returns the result of one of the `later` functions, or None if there is no such."""
        return self.later.pop(name)() if name in self.later else None

    @cached_property
    def exhibit(self) -> Exhibit | None:
        """The rows that show the fault or the greatest value."""
        return self._work_out("exhibit")  # type: ignore[no-any-return]

    @cached_property
    def affected(self) -> int | None:
        """How many rows of the data show the fault. None with no data, or if time ran out."""
        return self._work_out("affected")  # type: ignore[no-any-return]

    @cached_property
    def region(self) -> list[Condition] | None:
        """Conditions under which every row has the fault."""
        return self._work_out("region")  # type: ignore[no-any-return]

    @property
    def rows(self) -> pd.DataFrame | None:
        """The rows of the exhibit."""
        return self.exhibit and self.exhibit.frame

    @property
    def verdict(self) -> str:
        """One of "proved", "fails" and "undecided"."""
        return _VERDICTS[(self.proved or None) if self.is_of_value else self.holds]

    @property
    def status(self) -> Status:
        """`optimal` if all is proved, be it that the claim fails, and `feasible` if a part is."""
        if self.proved and self.verdict != "undecided":
            return Status.OPTIMAL
        answer = self.value if self.is_of_value else self.holds
        return Status.UNKNOWN if answer is None else Status.FEASIBLE

    @property
    def changes(self) -> dict[Any, tuple[Any, Any]] | None:
        """The columns in which the exhibit's two rows differ, each with both values."""
        if self.exhibit is None:
            return None
        first, last = self.exhibit.rows[0], self.exhibit.rows[-1]
        # NaN differs from itself, and pd.NA cannot be compared, but their `native` forms can.
        changes = {
            name: (old, last[name])
            for name, old in first.items()
            if native(old) != native(last[name])
        }
        return changes or None

    def _record(self) -> Claim:
        """Returns the record that both the JSON and the sentences are made from."""
        inferred = self.assumptions
        return Claim(self.status, self.checked_by, self.changes, self.limits, inferred, inferred)

    def __getstate__(self) -> dict[str, Any]:
        self.to_dict()  # This uses up `later`, whose functions cannot be pickled.
        return vars(self) | {"statement": None}

    def certificate(self, time_limit: float | None = DEFAULT_TIME_LIMIT) -> Certificate:
        """Returns a certificate of the finding, which `contrastive_checker` can check.

        Raises InputError for a finding that has been pickled.
        """
        if self.statement is None:
            raise InputError(
                "a pickled finding has no model to make a certificate from; ask the audit again"
            )
        from contrastive_trees.audits.certifying import certificate_of  # It loads the checker.

        return certificate_of([self], time_limit)

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        keys = ("claim", "verdict", "holds", "proved", "value", "bound", "affected", "seconds")
        exhibit, region = self.exhibit, self.region
        return {
            "format": FORMAT,
            **for_json({key: getattr(self, key) for key in keys}),
            **for_json(self._record().to_dict()),
            "rows": exhibit and list(map(for_json, exhibit.rows)),
            "scores": exhibit and exhibit.scores,
            "row": exhibit and exhibit.row,
            "is_in_data": exhibit and exhibit.is_in_data,
            "region": None if region is None else [condition.to_dict() for condition in region],
            "notes": list(self.notes),
        }

    def sentences(self) -> list[str]:
        """Returns all that is said below the verdict."""
        affected = self.affected if self.holds is False else None
        record = self._record()
        lines = []
        if self.holds is None or (self.holds is False and self.value is not None):
            value = None if record.status is Status.UNKNOWN else self.value
            lines.append(proofs.of_value(record, self.unit, value, self.bound))
        if affected is not None:
            lines.append(self._affected_sentence(affected))
        if self.exhibit:
            lines.append(self._exhibit_sentence(self.exhibit))
        if self.region is not None:
            texts = (condition.text for condition in self.region)
            conditions = " and ".join(f"({text})" if " or " in text else text for text in texts)
            lines.append(f"It fails for every row{f' with {conditions}' if conditions else ''}.")
        lines += [f"Note: {note}." for note in self.notes]
        if self.verdict == "proved":  # A counterexample rests on no assumption.
            lines += proofs.assumption_lines(record)[len(self.limits) :]
        return lines

    def _affected_sentence(self, count: int) -> str:
        """Returns the sentence on how many rows of the data show the fault."""
        if self.has_other_data:
            return (
                f"It affects {counted(count, 'row')} of the first model's data; "
                "the challenger's own rows were not counted."
            )
        if count:
            return f"It affects {counted(count, 'row')} of the data."
        return "No row of the data shows it: the fault exists only away from the data."

    def _exhibit_sentence(self, exhibit: Exhibit) -> str:
        """Returns the sentence on the example rows and their scores."""
        subject = "A made-up row"
        if exhibit.row is not None:
            subject = f"{'Row' if exhibit.is_in_data else 'A made-up row near row'} {exhibit.row}"
        scores = [f"{score:.6g}" for score in exhibit.scores]
        if not self.changes:
            return f"{subject} scores {', and with the other model '.join(scores)}."
        moves = ", ".join(
            f"{name} from {value_text(old)} to {value_text(new)}"
            for name, (old, new) in self.changes.items()
        )
        return f"{subject}: changing {moves} takes the score from {' to '.join(scores)}."

    def __str__(self) -> str:
        verdict = f"{self.verdict.capitalize()}: {self.claim}"
        return printable("\n  ".join([verdict, *self.sentences()]))

    def __repr__(self) -> str:
        return f"<Finding, {self.verdict}: {self.claim}>"

    def card(self) -> Markup:
        """Returns the finding as HTML."""
        return report.render("finding.html", "contrastive_trees", finding=self, text=value_text)

    def _repr_html_(self) -> str:
        return report.for_notebook(self.card())
