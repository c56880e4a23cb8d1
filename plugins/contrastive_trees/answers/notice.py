"""A notice for the applicant: the main reasons and the advice, with no score, size or solver.

The main reasons are the row's factors. The *foil* is the outcome that is wanted.
If no change meets all conditions of advice, the notice gives the *bare* change, which only reaches
the foil.

*Advice* is a change of a row that gives the wanted outcome and meets further conditions, such as
round numbers. A *factor*, or reason code, is a feature that alone moves the score toward the wanted
outcome.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from contrastive import InputError, report
from contrastive.prose import Section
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
    """What an applicant is told. It prints as text, and a notebook draws it."""

    title: str
    sections: Sequence[Section]

    def __str__(self) -> str:
        paragraphs = ["\n- ".join([section.heading, *section.lines]) for section in self.sections]
        return printable("\n\n".join([self.title, *paragraphs]))

    @property
    def html(self) -> str:
        """The notice as a complete HTML page."""
        return str(report.render("notice.html", "contrastive_trees", notice=self, is_page=True))

    def _repr_html_(self) -> str:
        return str(report.render("notice.html", "contrastive_trees", notice=self, is_page=False))


def notice_of(
    answers: Sequence[Reading],
    factors: Sequence[Factor],
    labels: Mapping[str, str],
    units: Mapping[str, str],
) -> Notice:
    """Returns the notice for a row's advice and its alternatives.

    `labels` and `units` have the applicant's words for features. Raises InputError if the foil was
    not named, and may be an outcome that nobody wants.
    """
    best = answers[0]
    question = best.question
    is_about_class = not question.plan.ends
    is_second_class = question.translation.model.classes[1:] == [question.foil.label]
    if is_about_class and question.plan.foil is None and not is_second_class:
        raise InputError(
            f"the notice would tell how to get {question.foil.words}; if that is what the "
            "applicant wants, name it as the foil"
        )
    outcome = question.foil.words if is_about_class else "the one you asked for"
    sections = []
    if factors:
        reasons = [labels.get(factor.name, factor.name) for factor in factors]
        sections.append(Section("The main reasons, with the weightiest first:", reasons))
    ways = [best.bare] if best.bare else [answer for answer in answers if answer.example_values]
    for rank, way in enumerate(ways):
        moves = list(_moves(way, labels, units))
        these = "all of these changes" if len(moves) > 1 else "this change"
        opening = f"With {these}, and all else as it is, the outcome would be {outcome}:"
        sections.append(Section(f"Or with {these}:" if rank else opening, moves))
    if best.bare:
        opening = (
            "We cannot recommend this, since no change meets all that we ask of a recommendation. "
            "What stands in the way:"
        )
        sections.append(Section(opening, [_CONDITIONS[key] for key in best.obstacles]))
    elif not ways:
        sections.append(Section("We have no change to recommend."))
    title = f"Outcome: {question.fact.words}" if is_about_class else "About your outcome"
    return Notice(title, sections)


def _moves(answer: Reading, labels: Mapping[str, str], units: Mapping[str, str]) -> Iterator[str]:
    """Yields an instruction for each changed feature. Linked columns get one each."""
    question = answer.question
    for axis in answer.changed_axes:
        feature = question.translation.axes[axis].feature
        for part in feature.members if feature.is_linked else [feature]:
            old, new = part.read(question.rows[0]), part.read(answer.example_values or [])
            label = labels.get(part.name, part.name)
            unit = units.get(part.name, "")
            move = f"{label} from {_amount(_rounded(old), unit)} to {_amount(new, unit)}"
            if part.categories is None and is_number(old) and is_number(new):
                verb = "Raise" if new > old else "Lower"
                yield f"{verb} {move}{answer.further_words(part.name)}"
            elif old != new:
                yield f"Change {move}"


def _rounded(value: Any) -> Any:
    """Returns a value with no more decimals than a person reads. A computed one may have many."""
    if isinstance(value, float) and abs(value) > 0.01:
        return round(value, 2 if abs(value) >= 100 else 4)
    return value


def _amount(value: Any, unit: str) -> str:
    """Returns a value with its unit, which follows a number unless `{}` in it marks the place."""
    text = value_text(value)
    if not unit or not is_number(value):
        return text
    return unit.replace("{}", text) if "{}" in unit else f"{text} {unit}"
