"""Counts the answers for many rows: how the searches ended, and how much the answers ask for.

Each answer comes as a *record*, which is its JSON form. Its *amount* is its cost if it has one, or
else its number of changes or its size. *Advice* is a change of a row that gives the wanted outcome
and meets further conditions, such as round numbers.
"""

import math
from collections import Counter
from decimal import Decimal

import numpy as np

from contrastive import Kind, prose
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.words import NO_ADVICE, counted_status

EFFORT = "effort"
"""What a report calls a cost, which its readers would take for money."""
_MOST_BARS = 12


def share(part: int, whole: int) -> str:
    """Returns a percentage, or a dash if the whole is 0."""
    return prose.share(part / whole) if whole else "–"


def figure(number: float) -> str:
    """Returns a number with commas between its thousands."""
    return f"{number:,.10g}"


def rounded(amount: float) -> float:
    """Returns a count as it is, and an effort to three digits."""
    return amount if isinstance(amount, int) else float(f"{amount:.3g}")


def measure_of(record: Record) -> tuple[str, float] | None:
    """Returns an answer's measure and amount, such as ("effort", 1.5), or None with no answer.

    The *size* is the explanation's number of literals.
    """
    if record.get("size") is None:
        return None
    if record.get("cost") is not None:
        return EFFORT, record["cost"]
    if Kind(record["kind"]).is_counterfactual:
        return "number of changes", len(record["changed_features"])
    return "size", record["size"]


class Summary:
    """Counts over each row's best answer, in memory that does not grow with the rows."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        """How many rows have each `counted_status`."""
        self.bare_changes = 0
        """How many rows have a change to the wanted outcome, but none that is safe advice."""
        self.obstacles: Counter[str] = Counter()
        """For each condition of advice, how many of the rows in `bare_changes` it blocks."""
        self.features: Counter[str] = Counter()
        """How often each feature changes or, where nothing is changed, is a reason."""
        self.kind: Kind | None = None
        """The kind of explanation that the answers are. None until a record shows it."""
        self.measure = EFFORT
        """What the amounts are: efforts, numbers of changes, or sizes."""
        self.amounts: Counter[float] = Counter()
        """How many answers have each amount. They are rounded, so that there are only so many."""

    def add(self, record: Record) -> None:
        """Counts a record, unless it is a row's second or later alternative."""
        if record.get("alternative", 1) > 1:
            return
        self.statuses[counted_status(record)] += 1
        if record.get("bare"):
            self.bare_changes += 1
            self.obstacles.update(record["obstacles"])
        if "kind" in record:
            self.kind = Kind(record["kind"])
        if measured := measure_of(record):
            self.measure, amount = measured
            self.amounts[rounded(amount)] += 1
            names = record.get("changed_features") or [
                condition["feature"]
                for condition in record.get("conditions") or ()
                if condition["part"] != "chi"  # Skips what both outcomes share.
            ]
            self.features.update(dict.fromkeys(names, 1))

    @property
    def is_about_changes(self) -> bool:
        """Whether the answers are changes, and not reasons or contrasts."""
        return self.kind is None or self.kind.is_counterfactual

    @property
    def explained(self) -> int:
        """How many rows have an answer."""
        return self.amounts.total()

    @property
    def asked(self) -> int:
        """How many rows were searched: those that lack the wanted outcome, and had no error."""
        unanswered = sum(self.statuses[key] for key in ("unsolvable", NO_ADVICE, "unknown"))
        return self.explained + unanswered

    def ranking(self) -> list[tuple[str, int, str]]:
        """Returns each feature, with the number and the share of the best answers that have it."""
        counts = self.features.most_common()
        return [(name, count, share(count, self.explained)) for name, count in counts]

    def quartiles(self) -> list[float]:
        """Returns the least amount, the three quartiles and the greatest. Each is some row's."""
        amounts = sorted(self.amounts)
        rows_so_far = np.cumsum([self.amounts[amount] for amount in amounts])
        places = np.searchsorted(rows_so_far, np.linspace(0, self.explained, 5))
        return [amounts[place] for place in places] if amounts else []

    def histogram(self) -> list[tuple[str, int]]:
        """Returns labels and counts for bars of one round width. Outliers share an open bar."""
        if len(self.amounts) <= _MOST_BARS and all(amount % 1 == 0 for amount in self.amounts):
            return [(figure(amount), count) for amount, count in sorted(self.amounts.items())]
        least, lower, _, upper, greatest = self.quartiles()
        # An outlier lies more than three interquartile ranges above the upper quartile.
        end = min(greatest, upper + 3 * (upper - lower)) if upper > lower else greatest
        if end == least:
            return [(figure(least), self.explained)]
        least_width = (end - least) / _MOST_BARS
        # In binary floats, an amount such as 0.3 would fall just short of its own bar.
        unit = Decimal(10) ** math.floor(math.log10(least_width))
        width = next(unit * step for step in (1, 2, 5, 10) if unit * step >= least_width)
        first, last = (int(Decimal(str(amount)) // width) for amount in (least, end))
        counts: Counter[int] = Counter()
        for amount, number in self.amounts.items():
            counts[min(int(Decimal(str(amount)) // width), last + 1)] += number
        edges = {bar: figure(float(bar * width)) for bar in range(first, last + 2)}
        bars = [
            (f"{edges[bar]} to under {edges[bar + 1]}", counts[bar])
            for bar in range(first, last + 1)
        ]
        outliers = counts[last + 1]
        return [*bars, (f"{edges[last + 1]} or more", outliers)] if outliers else bars

    def sentence(self) -> str:
        """Returns the number of rows with each status."""
        tally = ", ".join(
            f"{number} with {status}" if status == NO_ADVICE else f"{number} {status}"
            for status, number in self.statuses.most_common()
        )
        total = self.statuses.total()
        return f"{total} {'row' if total == 1 else 'rows'}: {tally or 'none'}."
