"""The regions in which two versions of a decision give different outcomes.

Each outcome of each version is a formula. One SAT call finds a valid case that has an outcome in
the old version and lacks it in the new one. That case is widened to a region, the region is ruled
out, and the next call looks for another.
"""

from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from contrastive.checks.probe import Probe
from contrastive.errors import InputError, listed
from contrastive.logic.formula import FALSE, TRUE, Assignment, Formula, all_of, any_of
from contrastive.rules import Decision, Row
from contrastive.rulesets.cases import values_at
from contrastive.rulesets.differences import Move
from contrastive.rulesets.outcomes import (
    Cause,
    NoOutcome,
    decide,
    outcome_formulas,
    shown,
    value_key,
)
from contrastive.rulesets.regions import Region
from contrastive.rulesets.versions import Versions


def moved_outcomes(versions: Versions) -> list[Move]:
    """The moves of all decisions, in the order of the old and then of the new outcomes."""
    return [move for old, new in _pairs(versions) for move in _moves(versions, old, new)]


def _pairs(versions: Versions) -> list[tuple[Decision, Decision]]:
    """Decisions are matched by name or, if each version has one, with each other."""
    old, new = (book.decisions for book in versions.books)
    if len(old) == len(new) == 1:
        return list(zip(old.values(), new.values(), strict=True))
    shared = old.keys() & new.keys()
    for book in versions.books:
        unmatched = sorted(set(book.final_decisions()) - shared)
        if unmatched:
            raise InputError(f"only {book.file} has the decision {listed(unmatched)}")
    return [(old[name], new[name]) for name in new if name in shared]


class _Ending(NamedTuple):
    """One way in which a decision can end: with an outcome, or with none."""

    position: int
    outcome: Any
    formula: Formula
    no_outcome: NoOutcome | None = None


class _Endings:
    """All ways in which one version of a decision can end, over the joint atoms."""

    def __init__(self, versions: Versions, version: int, decision: Decision) -> None:
        self._versions = versions
        self._version = version
        self._decision = decision
        self.by_key: dict[Hashable, _Ending] = {}
        """Endings of two versions have the same key if they mean the same."""
        for outcome, formula in outcome_formulas(decision):
            outcome_shown = shown(decision, outcome)
            self._add(_key(outcome_shown), outcome_shown, self._joint(formula))
        decided = any_of(ending.formula for ending in self.by_key.values())
        overlap = self._joint(decision.in_domain() & ~decision.keeps_policy())
        self._add(Cause.OVERLAP, None, overlap)
        self._add(Cause.GAP, None, ~decided & ~overlap)
        self._endings = list(self.by_key.values())

    def _add(self, key: Hashable, outcome: Any, formula: Formula) -> None:
        self.by_key[key] = _Ending(len(self.by_key), outcome, formula)

    def _joint(self, formula: Formula) -> Formula:
        return self._versions.formula(self._version, formula)

    @property
    def formulas(self) -> list[Formula]:
        return [ending.formula for ending in self._endings]

    def of_case(self, probe: Probe, true: Assignment) -> _Ending:
        """That of the case which the probe found last, and which has these true atoms.

        With no outcome, the formula also says that the same rules are to blame.
        """
        ending = next(ending for ending in self._endings if probe.holds(ending.formula))
        if ending.outcome is not None:
            return ending
        verdict = decide(self._decision, self._versions.own_atoms(self._version, true))
        if isinstance(verdict, Row):
            return ending
        bodies = self._versions.books[self._version].formulas(verdict.rules)
        if verdict.cause is Cause.OUTSIDE:
            blame = all_of(~body for body in bodies)
        else:
            blame = all_of([self._decision.in_domain(), *bodies])
        return ending._replace(formula=ending.formula & self._joint(blame), no_outcome=verdict)


def _key(outcome: Any) -> Hashable:
    if isinstance(outcome, dict):
        return frozenset((output, value_key(value)) for output, value in outcome.items())
    return value_key(outcome)


def _meets_an_edit(versions: Versions, old: Decision, new: Decision) -> Formula:
    """That a case meets something in which the two tables differ, as it must to end otherwise.

    This spares the solver a proof for each of the rows that both have, in the same order.
    """
    frames = [
        (table.policy, table.default and _key(shown(table, table.default.outcome)))
        for table in (old, new)
    ]
    if frames[0] != frames[1]:
        return TRUE
    rows = []
    is_usable = []
    for version, table in enumerate((old, new)):
        conditions = [versions.formula(version, row.condition) for row in table.rows]
        outcomes = [_key(shown(table, row.outcome)) for row in table.rows]
        rows.append(list(zip(conditions, outcomes, strict=True)))
        source_policies = [source.keeps_policy() for source in table.sources]
        is_usable.append(versions.formula(version, all_of([table.in_domain(), *source_policies])))
    edited = []
    matcher = SequenceMatcher(None, rows[0], rows[1])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            edited += rows[0][old_start:old_end] + rows[1][new_start:new_end]
    return any_of([is_usable[0] ^ is_usable[1], *(condition for condition, _ in edited)])


def _moves(versions: Versions, old: Decision, new: Decision) -> Iterator[Move]:
    joint = versions.joint
    old_endings = _Endings(versions, 0, old)
    new_endings = _Endings(versions, 1, new)
    losses = []
    for key, ending in old_endings.by_key.items():
        same_ending = new_endings.by_key[key].formula if key in new_endings.by_key else FALSE
        losses.append(ending.formula & ~same_ending)
    laws = all_of(joint.laws())
    all_cases = Probe(joint.atoms(), laws)
    may_differ = _meets_an_edit(versions, old, new)
    uncovered = Probe(
        joint.atoms(), all_of([laws, versions.validity(), may_differ, any_of(losses)])
    )
    uncovered.define(new_endings.formulas)

    moves = []
    while (true := uncovered.case([])) is not None:
        before = old_endings.of_case(uncovered, true)
        after = new_endings.of_case(uncovered, true)
        example = values_at(joint, true, {})
        flags_first = {name: example[name] for name in (*joint.flags, *joint.axes)}
        region = Region(joint, all_cases, flags_first)
        goal = all_of([before.formula, after.formula, may_differ])
        region.drop_spare_variables(goal)
        region.widen(goal)
        uncovered.require(~region.formula)
        move = Move(
            decision=new.name,
            old=before.outcome,
            new=after.outcome,
            region=region.to_dict(),
            conditions=region.texts(),
            example=example,
            no_old_outcome=before.no_outcome,
            no_new_outcome=after.no_outcome,
        )
        moves.append(((before.position, after.position), move))
    for _, move in sorted(moves, key=lambda entry: entry[0]):
        yield move
