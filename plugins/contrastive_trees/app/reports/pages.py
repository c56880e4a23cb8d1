"""The page for one question."""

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
    """For one row and its alternatives, or for a question about two classes."""
    row, question = arguments.get("row"), answers[0].question
    basis = Provenance(explainer, request, arguments).basis(
        question.kind, bool(question.costs), answers[0].assumptions, answers[0].inferred
    )
    return report.page(
        narration.heading(answers[0], row),
        [drawn([card_of(each, row) for each in answers]), drawn_basis(basis)],
    )
