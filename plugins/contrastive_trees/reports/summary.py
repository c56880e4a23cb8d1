"""The figures of a whole table."""

from collections import Counter

from contrastive_trees.batch import Record


class Summary:
    """Counts over many rows, in constant memory."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.changes: Counter[str] = Counter()
        """How often each feature changes."""
        self.explained = 0

    def add(self, record: Record) -> None:
        if record.get("alternative", 1) > 1:
            return
        self.statuses[record["status"]] += 1
        self.changes.update(record.get("changed_features") or ())
        self.explained += record.get("size") is not None

    def ranking(self) -> list[tuple[str, int, str]]:
        """Each feature that changes, how often, and in what share of the answers."""
        return [(name, n, f"{n / self.explained:.0%}") for name, n in self.changes.most_common()]

    def sentence(self) -> str:
        tally = ", ".join(f"{number} {status}" for status, number in self.statuses.most_common())
        return f"{self.statuses.total()} rows: {tally or 'none'}."
