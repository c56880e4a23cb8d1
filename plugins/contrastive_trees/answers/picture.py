"""An answer as HTML: its words, and the score along each changed feature."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from contrastive import Status, report
from contrastive_trees.answers import narration
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.curves import curves
from contrastive_trees.answers.scores import score_name
from contrastive_trees.cells.bounds import value_text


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

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        """If there is no way at all, the list is empty, and shows the proof of that."""
        every = list(answers)
        super().__init__(each for each in every if each.status is not Status.UNSOLVABLE)
        self._refusal = [] if self else every

    def __str__(self) -> str:
        numbered = (f"Alternative {n} of {len(self)}\n{each}" for n, each in enumerate(self, 1))
        return "\n\n".join([*numbered, *map(str, self._refusal)])

    def _repr_html_(self) -> str:
        return report.for_notebook(cards(self or self._refusal))
