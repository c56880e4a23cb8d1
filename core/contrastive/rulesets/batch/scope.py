"""Tells which questions the direct searches can take. Unlike them, it does not import NumPy."""

from contrastive.rules import Rulebook
from contrastive.variables import Limits, as_list


def fits_boxes(book: Rulebook, limits: Limits | None) -> bool:
    """Returns whether the rules and limits test single variables, and one row gives each outcome.

    Boxes know no sums, computed values, dates or null.
    """
    if limits and limits.rules:
        book = book.apart()
        for text in as_list(limits.rules):
            book.parse(text, adds_flags=False)  # The copy gains the rule's sums.
    if book.helpers or book.sums or book.computed or book.free:
        return False
    if any(axis.variable.is_nullable or axis.variable.is_date for axis in book.axes.values()):
        return False
    return not any(
        decision.policy.collects or decision.is_computed or decision.is_expression
        for decision in book.decisions.values()
    )
