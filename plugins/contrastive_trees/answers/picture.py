"""An answer as HTML: its words, and the score along each changed feature."""

from collections.abc import Sequence

from markupsafe import Markup

from contrastive import report
from contrastive_trees.answers import narration
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.curves import curves
from contrastive_trees.answers.scores import score_name
from contrastive_trees.cells.bounds import value_text


def card(answer: Answer, row: int | None = None) -> Markup:
    return cards([answer], row)


def cards(answers: Sequence[Answer], row: int | None = None) -> Markup:
    """Alternatives for one row, side by side under their question."""
    if not answers:
        return Markup()
    stories = [narration.story(answer, row) for answer in answers]
    return report.render(
        "answer.html",
        "contrastive_trees",
        question=answers[0].question,
        score_name=score_name(answers[0].question),
        first=stories[0],
        notes=list(dict.fromkeys(note for story in stories for note in story.notes)),
        shown=[
            (story, curves(answer), _columns(answer), narration.details(answer))
            for answer, story in zip(answers, stories, strict=True)
        ],
    )


def _columns(answer: Answer) -> list[tuple[str, str, str]]:
    """Each with the row's value and, if it changes, the new one."""
    changed, example = answer.changed or (), answer.example or {}
    return [
        (name, value_text(value), value_text(example[name]) if name in changed else "")
        for name, value in (answer.row or {}).items()
    ]


class Alternatives(list[Answer]):
    """A list that prints its answers in turn, and that a notebook shows side by side."""

    def __str__(self) -> str:
        numbered = (f"Alternative {n} of {len(self)}\n{each}" for n, each in enumerate(self, 1))
        return "\n\n".join(numbered) or "There is no alternative."

    def _repr_html_(self) -> str | None:
        return report.for_notebook(cards(self)) if self else None
