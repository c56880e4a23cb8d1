"""The result that `solve` and `race` return. It adds printing to the data of `BareResult`."""

from contrastive import prose
from contrastive.ir.result import BareResult


class Result(BareResult):
    """The outcome of a search, with the fields of `BareResult`. It prints as text or HTML."""

    def __str__(self) -> str:
        return prose.summary(self)

    def _repr_html_(self) -> str:
        """Returns the HTML that a notebook shows."""
        from contrastive import report  # Importing Jinja takes a while.

        return report.for_notebook(report.card(self))
