"""The HTML report on one question: its answers, and what they rest on."""

from collections.abc import Sequence

from contrastive import report
from contrastive_trees.answers import narration
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.picture import card_of, drawn
from contrastive_trees.app.reports.provenance import (
    Arguments,
    Provenance,
    TableExplainer,
    drawn_basis,
)
from contrastive_trees.questions.request import Request


def answers_page(
    explainer: TableExplainer, request: Request, answers: Sequence[Answer], arguments: Arguments
) -> str:
    """Returns the page for one row and its alternatives, or for a question about two classes."""
    row = arguments.get("row")
    question = answers[0].question
    basis = Provenance(explainer, request, arguments).basis(
        question.kind, bool(question.costs), answers[0].claim
    )
    return report.page(
        narration.heading(answers[0], row),
        [drawn([card_of(answer, row) for answer in answers]), drawn_basis(basis)],
    )
