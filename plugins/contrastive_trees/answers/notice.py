"""Words for the applicant: the main reasons and the advice, with no score, size or solver."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from contrastive import InputError, report
from contrastive.textfiles import printable
from contrastive_trees.answers.factors import Factor
from contrastive_trees.answers.reading import Reading
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import is_number


@dataclass(frozen=True)
class Notice:
    """It prints as text."""

    title: str
    sections: Sequence[tuple[str, Sequence[str]]]
    """Each sentence, with the items below it."""

    def __str__(self) -> str:
        parts = ("\n".join([lead, *(f"- {x}" for x in items)]) for lead, items in self.sections)
        return printable("\n\n".join([self.title, *parts]))

    @property
    def html(self) -> str:
        """A whole page."""
        return str(report.render("notice.html", "contrastive_trees", notice=self, is_page=True))

    def _repr_html_(self) -> str:
        return str(report.render("notice.html", "contrastive_trees", notice=self, is_page=False))


def notice_of(
    answers: Sequence[Reading],
    factors: Sequence[Factor],
    labels: Mapping[str, str],
    units: Mapping[str, str],
) -> Notice:
    question, reasons = answers[0].question, [labels.get(x.name, x.name) for x in factors]
    is_named, classes = not question.plan.ends, question.translation.model.classes
    if is_named and question.plan.foil is None and classes[1:] != [question.foil.label]:
        raise InputError(
            f"the notice would tell how to get {question.foil.words}; if that is what the "
            "applicant wants, name it as the foil"
        )
    fact, foil = (each.words for each in (question.fact, question.foil))
    sections = [("The main reasons, with the weightiest first:", reasons)] * bool(reasons)
    ways = [each for each in answers if each.example_values]
    for number, answer in enumerate(ways):
        moves = list(_moves(answer, labels, units))
        these = "all of these changes" if moves[1:] else "this change"
        outcome = foil if is_named else "the one you asked for"
        lead = f"With {these}, and all else as it is, the outcome would be {outcome}:"
        sections.append((f"Or with {these}:" if number else lead, moves))
    if not ways:
        sections.append(("We have no change to recommend.", []))
    return Notice(f"Outcome: {fact}" if is_named else "About your outcome", sections)


def _moves(answer: Reading, labels: Mapping[str, str], units: Mapping[str, str]) -> Iterator[str]:
    question = answer.question
    for feature in (question.translation.axes[index].feature for index in answer.changed_axes):
        for part in feature.members if feature.is_linked else [feature]:
            old, new = (part.read(row) for row in (question.rows[0], answer.example_values or []))
            label, unit = labels.get(part.name, part.name), units.get(part.name, "")
            move = f"{label} from {_amount(_rounded(old), unit)} to {_amount(new, unit)}"
            if part.categories is None and is_number(old) and is_number(new):
                verb, further = ("Raise", " or more") if new > old else ("Lower", " or less")
                yield f"{verb} {move}{further * (part.name in answer.open_ended)}"
            elif old != new:
                yield f"Change {move}"


def _rounded(value: Any) -> Any:
    """A value that was computed has more digits than a person reads."""
    return (
        round(value, 2 if abs(value) >= 100 else 4)
        if isinstance(value, float) and abs(value) > 0.01
        else value
    )


def _amount(value: Any, unit: str) -> str:
    """A unit follows the number, unless `{}` in it says where that goes."""
    text = value_text(value)
    if not unit or not is_number(value):
        return text
    return unit.replace("{}", text) if "{}" in unit else f"{text} {unit}"
