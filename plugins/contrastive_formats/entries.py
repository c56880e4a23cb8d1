"""Keeps the cells of a decision table's column as they are written, for reports."""

from collections.abc import Mapping, Sequence

from contrastive import Formula
from contrastive.rules import Entry


def column_entries(texts: Sequence[str], tests: Mapping[str, Formula]) -> list[Entry]:
    """Returns an entry for each text, given the formula of each text that tests something.

    Cells with the same text share one entry, which keeps a long table quick to read.
    """
    entries = {text: Entry(text, tests.get(text)) for text in set(texts)}
    return [entries[text] for text in texts]
