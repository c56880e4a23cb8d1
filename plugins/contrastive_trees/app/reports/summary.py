"""The figures of a whole table."""

import math
from collections import Counter
from decimal import Decimal

import numpy as np

from contrastive import Kind, prose
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.words import NO_ADVICE, tally_key

EFFORT = "effort"
"""What a report calls a cost, which its readers would take for money."""
_MOST_BARS = 12


def share(part: int, whole: int) -> str:
    return prose.share(part / whole) if whole else "–"


def figure(number: float) -> str:
    return f"{number:,.10g}"


def rounded(amount: float) -> float:
    """A count as it is, and an effort to three digits."""
    return amount if isinstance(amount, int) else float(f"{amount:.3g}")


def measure_of(record: Record) -> tuple[str, float] | None:
    """What says best how much an answer asks for: its name, and the amount."""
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
        self.bare_changes = 0
        """How many rows have no safe advice, but a change that gives the foil."""
        self.obstacles: Counter[str] = Counter()
        """For each condition of advice, in how many of those rows' way it stands."""
        self.features: Counter[str] = Counter()
        """How often each changes or, where nothing is changed, is a reason."""
        self.kind: Kind | None = None
        self.measure = EFFORT
        self.amounts: Counter[float] = Counter()
        """Of the measure, to three digits, so that there are only so many."""

    def add(self, record: Record) -> None:
        if record.get("alternative", 1) > 1:
            return
        self.statuses[tally_key(record)] += 1
        if record.get("bare"):
            self.bare_changes += 1
            self.obstacles.update(record["obstacles"])
        if "kind" in record:
            self.kind = Kind(record["kind"])
        if measured := measure_of(record):
            self.measure, amount = measured
            self.amounts[rounded(amount)] += 1
            stated = (each for each in record.get("conditions") or () if each["part"] != "chi")
            names = record.get("changed_features") or (each["feature"] for each in stated)
            self.features.update(dict.fromkeys(names, 1))

    @property
    def is_about_changes(self) -> bool:
        return self.kind is None or self.kind.is_counterfactual

    @property
    def explained(self) -> int:
        return self.amounts.total()

    @property
    def asked(self) -> int:
        """The rows that were searched: those that lack the foil, and could be read."""
        unanswered = sum(self.statuses[key] for key in ("unsolvable", NO_ADVICE, "unknown"))
        return self.explained + unanswered

    def ranking(self) -> list[tuple[str, int, str]]:
        """Each feature of the best answers, in how many it is, and in what share of them."""
        return [(name, n, share(n, self.explained)) for name, n in self.features.most_common()]

    def quartiles(self) -> list[float]:
        """The least amount, the three quartiles and the greatest. Each is that of some row."""
        amounts = sorted(self.amounts)
        reached = np.cumsum([self.amounts[each] for each in amounts])
        places = np.searchsorted(reached, np.linspace(0, self.explained, 5))
        return [amounts[place] for place in places] if amounts else []

    def histogram(self) -> list[tuple[str, int]]:
        """Bars of one round width. Amounts far above the rest share a last, open one."""
        if len(self.amounts) <= _MOST_BARS and all(x == int(x) for x in self.amounts):
            return [(figure(amount), n) for amount, n in sorted(self.amounts.items())]
        least, lower, _, upper, greatest = self.quartiles()
        end = min(greatest, upper + 3 * (upper - lower)) if upper > lower else greatest
        if end == least:
            return [(figure(least), self.explained)]
        rough = (end - least) / _MOST_BARS
        unit = Decimal(10) ** math.floor(math.log10(rough))
        width = next(unit * step for step in (1, 2, 5, 10) if unit * step >= rough)
        first, last = (int(Decimal(str(each)) // width) for each in (least, end))
        counts: Counter[int] = Counter()
        for amount, number in self.amounts.items():
            counts[min(int(Decimal(str(amount)) // width), last + 1)] += number
        edges = {n: figure(float(n * width)) for n in range(first, last + 2)}
        bars = [(f"{edges[n]} to under {edges[n + 1]}", counts[n]) for n in range(first, last + 1)]
        rest = counts[last + 1]
        return [*bars, (f"{edges[last + 1]} or more", rest)] if rest else bars

    def sentence(self) -> str:
        """Returns the number of rows with each status."""
        tally = ", ".join(
            f"{number} with {status}" if status == NO_ADVICE else f"{number} {status}"
            for status, number in self.statuses.most_common()
        )
        total = self.statuses.total()
        return f"{total} {'row' if total == 1 else 'rows'}: {tally or 'none'}."
