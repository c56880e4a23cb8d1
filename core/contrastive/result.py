"""The result that `solve` and `race` return. It adds printing to the data of `BareResult`."""

from contrastive import prose
from contrastive.ir.result import BareResult


class Result(BareResult):
    """What is known about a problem. It prints in words, and a notebook draws it."""

    def __str__(self) -> str:
        return prose.summary(self)

    def _repr_html_(self) -> str:
        """Returns the HTML that a notebook shows."""
        from contrastive import report  # Importing Jinja takes a while.

        return report.for_notebook(report.card(self))
