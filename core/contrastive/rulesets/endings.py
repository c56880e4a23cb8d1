"""Says when two versions of a decision give a case the same outcome, without listing the cases.

A list is compared entry by entry. The *joint* rulebook (`versions.py`) has the variables and atoms
of both versions.
"""

from collections.abc import Hashable, Iterator

from contrastive.logic.formula import FALSE, TRUE, Formula, any_of
from contrastive.rules import Decision, Policy
from contrastive.rulesets.outcomes import (
    Cause,
    outcome_for_answer,
    outcome_formulas,
    outcome_key,
)
from contrastive.rulesets.versions import NEW, OLD, Versions
from contrastive.rulesets.words import outcome_text


def paired_endings(
    versions: Versions, old: Decision, new: Decision
) -> Iterator[tuple[str, Formula, Formula]]:
    """Yields statements about how a decision ends, each with its joint formula in both versions.

    If the versions agree on all of them for a case, they end alike, also where no row matches.
    """
    is_ordered = Policy.COLLECT not in (old.policy, new.policy)
    old_endings, new_endings = (
        {key: (text, versions.formula(version, formula)) for key, text, formula in endings}
        for version, endings in ((OLD, _endings(old, is_ordered)), (NEW, _endings(new, is_ordered)))
    )
    for key, (text, _) in (old_endings | new_endings).items():
        _, before = old_endings.get(key, (text, FALSE))
        _, after = new_endings.get(key, (text, FALSE))
        yield text, before, after


def _endings(decision: Decision, is_ordered: bool) -> Iterator[tuple[Hashable, str, Formula]]:
    """Yields the statements about one version, each with a key that the other version shares."""
    yield Cause.OVERLAP, "has an overlap", decision.in_domain() & ~decision.keeps_policy()
    if not decision.is_list:
        for values, formula in outcome_formulas(decision):
            outcome = outcome_for_answer(decision, values)
            yield outcome_key(outcome), f"gives {outcome_text(outcome)}", formula
        return
    has_list = decision.has_outcome()
    yield "list", "gives a list", has_list
    for (key, text), formulas in _entry_formulas(decision, is_ordered).items():
        yield key, text, has_list & any_of(formulas)


def _entry_formulas(
    decision: Decision, is_ordered: bool
) -> dict[tuple[Hashable, str], list[Formula]]:
    """Returns the ways for a list to have each entry at each position, or else so many times."""
    ways: dict[tuple[Hashable, str], list[Formula]] = {}
    texts: dict[Hashable, str] = {}
    # That the earlier rows give no entry, one entry, and so on: of any value, or of each value.
    counts_by_group: dict[Hashable, list[Formula]] = {}
    for row, matches in decision.collected_rows():
        entry = outcome_for_answer(decision, row.outcome)
        key = outcome_key(entry)
        text = texts.setdefault(key, outcome_text(entry))
        group = None if is_ordered else key
        counts = counts_by_group.get(group, [TRUE])
        longer = [count & matches for count in counts]
        for number, formula in enumerate(longer, start=1):
            where = f"as entry {number}" if is_ordered else f"at least {number} times"
            ways.setdefault((("entry", key, number), f"lists {text} {where}"), []).append(formula)
        kept = [count & ~matches for count in counts]
        counts_by_group[group] = [
            first | second for first, second in zip([*kept, FALSE], [FALSE, *longer], strict=True)
        ]
    return ways
