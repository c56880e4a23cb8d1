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

_CONDITIONS = {
    "aim": "It must pass with a safe margin.",
    "overshoot": "It must still work if you go somewhat further.",
    "steps": "Its amounts must be round.",
    "also": "Our other checks must agree.",
    "familiar": "Its values must be like those that we have seen before.",
}
"""The conditions of advice, in words for an applicant."""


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
    """Returns the notice for a row's advice and its alternatives."""
    first, question = answers[0], answers[0].question
    is_named, classes = not question.plan.ends, question.translation.model.classes
    if is_named and question.plan.foil is None and classes[1:] != [question.foil.label]:
        raise InputError(
            f"the notice would tell how to get {question.foil.words}; if that is what the "
            "applicant wants, name it as the foil"
        )
    outcome = question.foil.words if is_named else "the one you asked for"
    sections: list[tuple[str, Sequence[str]]] = []
    if factors:
        reasons = [labels.get(factor.name, factor.name) for factor in factors]
        sections.append(("The main reasons, with the weightiest first:", reasons))
    ways = [answer for answer in answers if answer.example_values]
    for number, answer in enumerate([first.bare] if first.bare else ways):
        moves = list(_moves(answer, labels, units))
        these = "all of these changes" if moves[1:] else "this change"
        lead = f"With {these}, and all else as it is, the outcome would be {outcome}:"
        sections.append((f"Or with {these}:" if number else lead, moves))
    if first.bare:
        lead = (
            "We cannot recommend this, since no change meets all that we ask of a recommendation. "
            "What stands in the way:"
        )
        sections.append((lead, [_CONDITIONS[key] for key in first.obstacles]))
    elif not ways:
        sections.append(("We have no change to recommend.", []))
    return Notice(f"Outcome: {question.fact.words}" if is_named else "About your outcome", sections)


def _moves(answer: Reading, labels: Mapping[str, str], units: Mapping[str, str]) -> Iterator[str]:
    question = answer.question
    for feature in (question.translation.axes[index].feature for index in answer.changed_axes):
        for part in feature.members if feature.is_linked else [feature]:
            old, new = (part.read(row) for row in (question.rows[0], answer.example_values or []))
            label, unit = labels.get(part.name, part.name), units.get(part.name, "")
            move = f"{label} from {_amount(_rounded(old), unit)} to {_amount(new, unit)}"
            if part.categories is None and is_number(old) and is_number(new):
                verb = "Raise" if new > old else "Lower"
                yield f"{verb} {move}{answer.further_words(part.name)}"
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
