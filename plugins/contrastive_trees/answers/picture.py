"""An answer as HTML: its words, and the score along each changed feature."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from contrastive import report
from contrastive_trees.answers import narration
from contrastive_trees.answers.curves import Curve, curves
from contrastive_trees.answers.reading import Reading
from contrastive_trees.answers.rendering import Passage, RenderedAnswer
from contrastive_trees.answers.scores import score_name
from contrastive_trees.features.wording import value_text


class Card(NamedTuple):
    """All that is drawn of one answer."""

    story: RenderedAnswer
    curves: list[Curve]
    columns: list[tuple[str, str, str]]
    """Each with the row's value and, if it changes, the new one."""
    details: list[Passage]
    score_name: str
    foil: str
    has_range: bool
    """Whether the foil is a range of scores."""
    has_rivals: bool


def card_of(answer: Reading, row: int | None = None) -> Card:
    question, changed, example = answer.question, answer.changed or (), answer.example or {}
    columns = [
        (name, value_text(value), value_text(example[name]) if name in changed else "")
        for name, value in (answer.row or {}).items()
    ]
    return Card(
        narration.story(answer, row),
        curves(answer),
        columns,
        narration.details(answer),
        score_name(question),
        question.foil.words,
        bool(question.plan.ends),
        len(question.translation.model.classes) > 2,
    )


def drawn(cards: Sequence[Card]) -> Markup:
    """Alternatives for one row, side by side under their question."""
    if not cards:
        return Markup()
    notes = list(dict.fromkeys(note for card in cards for note in card.story.notes))
    assumptions = list(dict.fromkeys(text for card in cards for text in card.story.assumptions))
    return report.render(
        "answer.html",
        "contrastive_trees",
        first=cards[0],
        cards=cards,
        notes=notes,
        assumptions=assumptions,
    )
