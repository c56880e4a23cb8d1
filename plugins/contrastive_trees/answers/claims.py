"""Builds the `Claim` of an answer about a model: what was proved, and under which assumptions.

The assumptions are the user's limits and declarations, the conditions of advice, and what was
inferred from the data. The printed answer, its JSON, the tables and the reports all take them
from here.

The *foil* is the outcome that is wanted in place of the row's. *Advice* is a change of a row that
gives the wanted outcome and meets further conditions, such as round numbers.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from contrastive import Claim, InputError, Kind, Result, Status
from contrastive.prose import counted
from contrastive.variables import Limits, Range, Share, as_list, ends_of, number_text
from contrastive_trees.features.feature import FLAG, Feature, Row
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.question import Question
from contrastive_trees.translation.translation import Translation

_ByTranslation = WeakKeyDictionary[Translation, dict[tuple[Any, ...], Claim]]
_templates: WeakKeyDictionary[CheckedRequest, _ByTranslation] = WeakKeyDictionary()
"""Claims with their assumptions worded, which all rows of a table share but for a few keys."""


def claim_of(
    question: Question, result: Result, changed_axes: Sequence[int], example: Row | None
) -> Claim:
    """Returns the claim of an answer, whose `example` differs from the row in `changed_axes`."""
    checked_by = result.checked_by
    if result.explanation and question.rows:
        checked_by.append("predict")  # No such answer is released until `predict` agrees.
    changes = None
    if example is not None:
        row = question.rows[0]
        features = [question.translation.axes[axis].feature for axis in changed_axes]
        changes = {feature.name: (feature.read(row), feature.read(example)) for feature in features}
    if question.plan not in _templates:
        _templates[question.plan] = WeakKeyDictionary()
    templates = _templates[question.plan].setdefault(question.translation, {})
    # Of the row itself, only its foil (through the aim of advice) and its missing values matter.
    key = (result.status, question.earlier, question.foil.label, _missing_parts(question))
    if key not in templates:
        templates[key] = _template(question, result.status)
    return replace(templates[key], checked_by=checked_by, changes=changes)


def _template(question: Question, status: Status) -> Claim:
    """Returns a claim with the question's assumptions, and as yet no checks or changes."""
    request, is_unsolvable = question.plan.request, status is Status.UNSOLVABLE
    inferred = _inferred(question, is_unsolvable)
    premises = [*inferred, *_conditions_of_advice(question), *_declarations(question)]
    if question.kind.is_counterfactual:
        premises += [*_excluded_values(question, is_unsolvable), *_rules_for_parts(question)]
    limits = [f"{term}: {text}" for term, text in limits_in_words(request.limits or Limits())]
    if question.max_width and not question.counts_features:
        limits.append(
            f"max_width: no condition has more than {counted(question.max_width, 'test')}"
        )
    return Claim(
        status,
        limits=limits,
        premises=[*premises, *question.translation.model.probing_assumptions],
        inferred=inferred,
        is_advice=bool(request.advice),
        is_alternative=bool(question.earlier),
    )


def _inferred(question: Question, is_unsolvable: bool) -> list[str]:
    """Returns what was inferred from the data, and that the user can declare or deny."""
    on_changes, on_other_rows = question.encoder.assumptions
    assumptions = list(on_changes)
    if question.kind.is_counterfactual:
        assumptions += [
            derived.assumption for derived in question.plan.derived if not derived.is_declared
        ]
    if question.kind is not Kind.DIFFERENCE and not is_unsolvable:
        assumptions += on_other_rows
    return assumptions


def _conditions_of_advice(question: Question) -> Iterator[str]:
    """Yields each condition that advice must meet, under the name of its keyword."""
    advice = question.plan.request.advice
    if advice is None:
        return
    aim = question.aim
    if aim and aim.ends:
        low, high = aim.ends
        wanted = f"at least {low:.12g}" if math.isfinite(low) else f"at most {high:.12g}"
        yield f"aim: the score is {wanted}"
    elif aim:
        yield f"aim: the score is at least {aim.lead:g} times that of any other class"
    if math.isinf(advice.overshoot):
        yield "overshoot: the change still works if each number goes any distance further"
    elif advice.overshoot:
        further = f"up to {100 * advice.overshoot:g}% of its move further"
        yield f"overshoot: the change still works if each number goes {further}"
    numbers = [feature for feature in _changeable(question) if feature.categories is None]
    steps = {feature.name: question.plan.step_of(feature) for feature in numbers}
    rounded = [
        feature.name
        for feature in numbers
        if not (
            steps[feature.name] or feature.is_integer or feature.columns[0] in question.plan.parts
        )
    ]
    if advice.overshoot and rounded:
        yield f"a number with no step overshoots from its rounded value ({', '.join(rounded)})"
    listed = ", ".join(f"{number_text(step)} for {name}" for name, step in steps.items() if step)
    if listed:
        yield f"steps: a changed number is a multiple of its step ({listed})"
    if advice.also:
        yield f"also: {counted(len(advice.also), 'further model')} must agree"
    if advice.familiar and question.translation.schema.size:
        familiar = "familiar: numbers stay in the data's range"
        if sum(not axis.ordered for axis in question.translation.axes) > 1:
            familiar += ", with no new pair of categories that the data lacks"
        yield familiar


def _declarations(question: Question) -> Iterator[str]:
    """Yields what the user has declared, since it may be in a policy that the reader never saw."""
    tested = [part for axis in question.translation.axes for part in axis.feature.parts()]
    declared = [feature for feature in tested if feature.is_declared]
    whole = [feature.name for feature in declared if feature.is_integer]
    if whole:
        yield f"as declared, no fraction occurs in {', '.join(whole)}"
    for feature in declared:
        columns = ", ".join(member.name for member in feature.members)
        if feature.is_linked:
            yield f"as declared, {columns} go together only as in the data"
        elif feature.is_dummies:
            yield f"as declared, no two of {columns} are set together"
    for derived in question.plan.derived:
        if derived.is_declared and question.kind.is_counterfactual:
            yield f"as declared, {derived.assumption}"


def _excluded_values(question: Question, is_unsolvable: bool) -> Iterator[str]:
    """Yields the values that the model takes, and to which no change leads."""
    features = _changeable(question)
    parts = [part for feature in features for part in feature.parts()]  # Groups and their columns.
    if any(part.blanks or (is_unsolvable and part.takes_blank) for part in parts):
        yield "making a known value missing does not count as a way to change the row"
    codes = "; ".join(
        f"{', '.join(map(value_text, part.markers))} in {part.name}"
        for part in parts
        if part.markers
    )
    if codes:
        yield (
            "a change to a special code, or to a marker of missing values, does not count "
            f"({codes})"
        )
    if with_gaps := [part.name for part in parts if part.gaps]:
        yield (
            "a change to a value for which a step of the pipeline is not defined does not count "
            f"(in {', '.join(with_gaps)})"
        )
    if masked := [part.name for part in parts if part.masked]:
        yield (
            "a change to a value that a step of the pipeline turns into NaN, and that the data "
            f"does not show, does not count (in {', '.join(masked)})"
        )
    if any(map(_is_categorical, features)):
        yield "a change to a category that the model does not know does not count"


def _is_categorical(feature: Feature) -> bool:
    """Returns whether it is one column of categories, and no flag or look-up table of numbers.

    Which numbers a look-up table has is stated among the assumptions from the data.
    """
    if feature.categories is None or feature.categories == FLAG or feature.members:
        return False
    return not (feature.is_sampled and math.isfinite(feature.span[0]))


def _rules_for_parts(question: Question) -> list[str]:
    """Returns how a *part* may move: a column in a derived column's formula, or in a rule."""
    plan = question.plan
    parts = [feature for feature in _changeable(question) if feature.columns[0] in plan.parts]
    divisors = {column for derived in plan.derived for column in derived.divisor_columns}
    names_by_rule = {
        "a divisor stays on its side of 0": [
            part.name for part in parts if part.columns[0] in divisors
        ],
        "a number in a formula moves in units of its last digit": [
            part.name for part in parts if not part.is_integer and not plan.step_of(part)
        ],
        "a missing value or a special code in a formula stays": [
            part.name for part in parts if part.name in _missing_parts(question)
        ],
    }
    return [f"{rule} ({', '.join(names)})" for rule, names in names_by_rule.items() if names]


def _missing_parts(question: Question) -> tuple[str, ...]:
    """Returns the names of the parts for which the row has a missing value or a special code."""
    if not (question.plan.parts and question.rows):
        return ()
    return tuple(
        axis.feature.name
        for axis, cell in zip(question.translation.axes, question.points[0], strict=True)
        if axis.feature.columns[0] in question.plan.parts and axis.missing >> cell & 1
    )


def _changeable(question: Question) -> list[Feature]:
    """Returns the features that matter to the question, but for frozen and derived ones."""
    plan = question.plan
    derived_columns = {derived.column for derived in plan.derived}
    features = (axis.feature for axis in question.translation.axes)
    return [
        feature
        for feature in features
        if feature.columns[0] not in derived_columns and not plan.permissions.is_frozen(feature)
    ]


def limits_in_words(limits: Limits) -> list[tuple[str, str]]:
    """Returns each limit as a heading and its text, such as ("May not change", "age, sex")."""
    names = {
        "May not change": _listed(limits.frozen),
        "May only rise": _listed(limits.rise_only),
        "May only fall": _listed(limits.fall_only),
        "All that may change": "" if limits.only is None else _listed(limits.only) or "nothing",
    }
    by_name: list[tuple[str, Mapping[str, Any], Callable[[Any], str]]] = [
        ("Must end", limits.ranges, range_text),
        ("May move by", limits.move_by, range_text),
        ("If it moves, must end", limits.move_within, _targets_text),
        ("Must be one of", limits.categories, partial(_listed, text_of=value_text)),
    ]
    return [
        *((term, text) for term, text in names.items() if text),
        *(
            (term, f"{name}: {text_of(setting)}")
            for term, settings, text_of in by_name
            for name, setting in settings.items()
        ),
        *(("Rule", rule) for rule in as_list(limits.rules)),
    ]


def _listed(values: Any, text_of: Callable[[Any], str] = str) -> str:
    return ", ".join(map(text_of, as_list(values)))


def range_text(ends: Range) -> str:
    """Returns a range in words, such as "at least 5" or "from -30% to 0"."""
    low, high = map(_end_text, ends_of("range", ends, takes_shares=True))
    if low and high:
        return f"from {low} to {high}"
    if low:
        return f"at least {low}"
    return f"at most {high}" if high else "any value"


def _end_text(end: float) -> str:
    """Returns one end of a range in words, or an empty text if it is open."""
    if not math.isfinite(end):
        return ""
    return repr(end) if isinstance(end, Share) else value_text(end)


def _targets_text(targets: Any) -> str:
    """Returns words for an entry of `move_within`: a range, or a list of categories."""
    if not any(isinstance(value, str | bool) for value in as_list(targets)):
        with suppress(InputError):  # Numbers that form no range are categories.
            return range_text(targets)
    return _listed(targets, value_text)
