"""Finds the *moves*: the regions in which two versions of a decision give different outcomes.

Each outcome of each version is a formula. One SAT call finds a valid case that has an outcome in
the old version and lacks it in the new one. That case is widened to a region, the region is ruled
out, and the next call looks for another. Further calls list the rows that decide the region.

A *decision* is a table whose rows give outcomes. A *case* gives each variable a value, and a
*region* is a set of cases with a condition on each variable. A `Probe` is a SAT solver.
The *joint* rulebook (`versions.py`) has the variables and atoms of both versions.
"""

from collections import defaultdict
from collections.abc import Hashable
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from contrastive.checks.probe import Probe
from contrastive.logic.formula import FALSE, TRUE, Assignment, Formula, all_of, any_of
from contrastive.rules import Decision, Row, Rule
from contrastive.rulesets.cases import probe_of, values_at
from contrastive.rulesets.changed_regions import Move
from contrastive.rulesets.endings import paired_endings
from contrastive.rulesets.goals import gives_exactly
from contrastive.rulesets.outcomes import (
    Cause,
    NoOutcome,
    decide,
    outcome_for_answer,
    outcome_formulas,
    outcome_key,
)
from contrastive.rulesets.regions import Region
from contrastive.rulesets.versions import NEW, OLD, Versions


def moved_outcomes(versions: Versions) -> list[Move]:
    """Returns the moves of all decisions, ordered by the old and then by the new outcome."""
    decisions = versions.matched_decisions()
    return [move for old, new in decisions for move in _moves(versions, old, new)]


class _Ending(NamedTuple):
    """One way in which a decision can end: with an outcome, or with none."""

    position: int
    """Its place among the decision's endings, by which moves are sorted."""
    outcome: Any
    formula: Formula
    """That the decision ends this way."""
    no_outcome: NoOutcome | None = None


class _Endings:
    """All ways in which one version of a decision can end, over the joint atoms."""

    def __init__(self, versions: Versions, version: int, decision: Decision) -> None:
        self._versions = versions
        self._version = version
        self._decision = decision
        self.by_key: dict[Hashable, _Ending] = {}
        """Endings of two versions have the same key if they mean the same."""
        if decision.is_list:  # There are too many lists to write out, so `of_case` says which.
            self._add("list", None, versions.formula(version, decision.has_outcome()))
        for values, formula in () if decision.is_list else outcome_formulas(decision):
            outcome = outcome_for_answer(decision, values)
            self._add(outcome_key(outcome), outcome, versions.formula(version, formula))
        decided = any_of(ending.formula for ending in self.by_key.values())
        overlap = versions.formula(version, decision.in_domain() & ~decision.keeps_policy())
        self._add(Cause.OVERLAP, None, overlap)
        self._add(Cause.GAP, None, ~decided & ~overlap)

    def _add(self, key: Hashable, outcome: Any, formula: Formula) -> None:
        self.by_key[key] = _Ending(len(self.by_key), outcome, formula)

    def of_case(self, probe: Probe, case_atoms: Assignment) -> _Ending:
        """Returns the ending of the case that the probe found last, which has these true atoms.

        With no outcome, the formula also says that the same rules are to blame.
        """
        ending = next(ending for ending in self.by_key.values() if probe.holds(ending.formula))
        if ending.outcome is not None:
            return ending
        verdict = decide(self._decision, self._versions.atoms_in_version(self._version, case_atoms))
        if isinstance(verdict, Row):
            return self._with_list(ending, verdict) if self._decision.is_list else ending
        bodies = self._versions.books[self._version].formulas(verdict.rules)
        if verdict.cause is Cause.OUTSIDE:
            blame = all_of(~body for body in bodies)
        else:
            blame = all_of([self._decision.in_domain(), *bodies])
        formula = ending.formula & self._versions.formula(self._version, blame)
        return ending._replace(formula=formula, no_outcome=verdict)

    def _with_list(self, ending: _Ending, row: Row) -> _Ending:
        """Returns the ending in which the table gives just the list of this row."""
        decision = self._decision
        formula = gives_exactly(self._versions.books[self._version], decision, row.outcome)
        return ending._replace(
            outcome=outcome_for_answer(decision, row.outcome),
            formula=self._versions.formula(self._version, formula),
        )


class _DecidingRows:
    """Finds the rows of one version of a decision that decide the cases of a region."""

    def __init__(self, versions: Versions, version: int, decision: Decision, probe: Probe) -> None:
        self._probe = probe
        self._by_outcome: dict[Hashable, list[tuple[Rule, Formula]]] = defaultdict(list)
        """The rows with each outcome, each with the formula that it is the first to match."""
        self._collected: list[tuple[Rule, Formula]] | None = None
        """If the table collects: all its rows, each with the formula that it counts."""
        if decision.policy.collects:
            self._collected = [
                (row.rule, versions.formula(version, matches))
                for row, matches in decision.collected_rows()
            ]
            return
        earlier_matches = FALSE
        for row in decision.rows_with_default():
            matches = TRUE if row is decision.default else versions.formula(version, row.condition)
            key = outcome_key(outcome_for_answer(decision, row.outcome))
            self._by_outcome[key].append((row.rule, matches & ~earlier_matches))
            earlier_matches = earlier_matches | matches

    def within(self, cases: Formula, ending: _Ending) -> list[Rule]:
        """Returns each row that decides one of some cases, all of which have this ending.

        Unless the table collects, a case that has an outcome gets it from the first matching row.
        """
        if ending.no_outcome is not None:
            return []
        rows = self._collected
        if rows is None:
            rows = self._by_outcome[outcome_key(ending.outcome)]
            if len(rows) == 1:
                return [rule for rule, _ in rows]
        self._probe.define([is_first for _, is_first in rows])
        deciding: dict[int, Formula] = {}
        while self._probe.case([cases, _another(rows, deciding)]) is not None:
            deciding |= {
                index: is_first
                for index, (_, is_first) in enumerate(rows)
                if self._probe.holds(is_first)
            }
        return [rule for index, (rule, _) in enumerate(rows) if index in deciding]


def _another(rows: list[tuple[Rule, Formula]], known: dict[int, Formula]) -> Formula:
    """Returns the formula that a row decides which is not among the known ones."""
    return any_of(decides for index, (_, decides) in enumerate(rows) if index not in known)


def _meets_an_edit(versions: Versions, old: Decision, new: Decision) -> Formula:
    """Returns a formula that every case with a changed outcome meets: it matches an edited row.

    A case also meets it if just one of the tables can be applied, and every case does if the hit
    policy or the default changed. This spares the solver a proof for each of the rows that both
    tables have, in the same order.
    """
    old_default, new_default = (
        table.default and outcome_key(outcome_for_answer(table, table.default.outcome))
        for table in (old, new)
    )
    if (old.policy, old.aggregation, old_default) != (new.policy, new.aggregation, new_default):
        return TRUE
    rows = []
    is_usable = []
    for version, table in ((OLD, old), (NEW, new)):
        conditions = [versions.formula(version, row.condition) for row in table.rows]
        outcomes = [outcome_key(outcome_for_answer(table, row.outcome)) for row in table.rows]
        rows.append(list(zip(conditions, outcomes, strict=True)))
        source_policies = [source.keeps_policy() for source in table.sources]
        is_usable.append(versions.formula(version, all_of([table.in_domain(), *source_policies])))
    edited = []
    matcher = SequenceMatcher(None, rows[OLD], rows[NEW])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            edited += rows[OLD][old_start:old_end] + rows[NEW][new_start:new_end]
    return any_of([is_usable[OLD] ^ is_usable[NEW], *(condition for condition, _ in edited)])


def _moves(versions: Versions, old: Decision, new: Decision) -> list[Move]:
    """Returns regions that together hold every valid case on which two decisions differ."""
    joint = versions.joint
    old_endings = _Endings(versions, OLD, old)
    new_endings = _Endings(versions, NEW, new)
    ends_otherwise = any_of(
        before ^ after for _, before, after in paired_endings(versions, old, new)
    )
    may_differ = _meets_an_edit(versions, old, new)
    if new.name in versions.agreements:
        may_differ &= ~versions.agreements[new.name]
    all_cases = probe_of(joint)
    is_valid = versions.validity()
    old_rows = _DecidingRows(versions, OLD, old, all_cases)
    new_rows = _DecidingRows(versions, NEW, new, all_cases)
    uncovered = probe_of(joint, is_valid, may_differ, ends_otherwise)
    endings = [*old_endings.by_key.values(), *new_endings.by_key.values()]
    uncovered.define([ending.formula for ending in endings])

    moves = []
    while (case_atoms := uncovered.case([])) is not None:
        before = old_endings.of_case(uncovered, case_atoms)
        after = new_endings.of_case(uncovered, case_atoms)
        example = values_at(joint, case_atoms, {})
        flags_first = {name: example[name] for name in (*joint.flags, *joint.axes)}
        goal = all_of([before.formula, after.formula, may_differ])
        region = Region.around(joint, all_cases, flags_first, goal)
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
            old_rules=old_rows.within(region.formula & is_valid, before),
            new_rules=new_rows.within(region.formula & is_valid, after),
        )
        moves.append(((before.position, after.position), move))
    return [move for _, move in sorted(moves, key=lambda entry: entry[0])]
