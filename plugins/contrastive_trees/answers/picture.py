"""An answer as HTML: its words, and a plot of the score along each changed feature."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from contrastive import report
from contrastive.prose import Section
from contrastive_trees.answers import narration
from contrastive_trees.answers.curves import Curve, curves
from contrastive_trees.answers.reading import Reading
from contrastive_trees.features.wording import value_text


class Card(NamedTuple):
    """All that is drawn of one answer. It holds neither the model nor the data."""

    story: narration.RenderedAnswer
    curves: list[Curve]
    columns: list[tuple[str, str, str]]
    """Each column's name, the row's value, and the new value or an empty string."""
    details: list[Section]
    score_name: str
    foil: str
    has_range: bool
    """Whether the foil is a range of scores."""
    has_rivals: bool
    """Whether the model has more than two classes."""


def card_of(answer: Reading, row: int | None = None) -> Card:
    """Returns what is drawn of an answer. `row` is the row's position in its table."""
    question = answer.question
    example = answer.example or {}
    new_values = {name: value_text(example[name]) for name in answer.changed or ()}
    columns = [
        (name, value_text(value), new_values.get(name, ""))
        for name, value in (answer.row or {}).items()
    ]
    return Card(
        narration.story(answer, row),
        curves(answer),
        columns,
        narration.details(answer),
        narration.score_name(question),
        question.foil.words,
        has_range=bool(question.plan.ends),
        has_rivals=len(question.translation.model.classes) > 2,
    )


def drawn(cards: Sequence[Card]) -> Markup:
    """Returns the HTML of one row's alternatives, side by side under their question."""
    if not cards:
        return Markup()
    return report.render(
        "answer.html",
        "contrastive_trees",
        first=cards[0],
        cards=cards,
        notes=dict.fromkeys(note for card in cards for note in card.story.notes),
        assumptions=dict.fromkeys(text for card in cards for text in card.story.assumptions),
    )
