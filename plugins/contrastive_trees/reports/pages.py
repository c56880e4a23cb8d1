"""The page for one question."""

from collections.abc import Sequence

from contrastive import report
from contrastive_trees.answers import narration, picture
from contrastive_trees.answers.answer import Answer
from contrastive_trees.explainer import Explainer
from contrastive_trees.questions.request import Request
from contrastive_trees.reports.provenance import Arguments, Provenance


def answers_page(
    explainer: Explainer, request: Request, answers: Sequence[Answer], arguments: Arguments
) -> str:
    """For one row and its alternatives, or for a question about two classes."""
    row, question = arguments.get("row"), answers[0].question
    basis = Provenance(explainer, request, arguments).card(question.kind, bool(question.costs))
    return report.page(narration.heading(answers[0], row), [picture.cards(answers, row), basis])
