"""Checks and certifies the answer to `diff`, which compares two versions of a rule set.

That they mean the same is proved a second time, by another solver and with formulas of its own.
Each example of a difference is evaluated on the two files' own rules and tables.

A *case* gives each variable a value. The *joint* rulebook has the variables of both versions. A
*move* is a region of cases whose outcome changed. A flag is *dead* if no valid case has it on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from contrastive.certificates import Certificate
from contrastive.errors import BackendError
from contrastive.logic.formula import Formula, any_of, atom, implies
from contrastive.prose import joined
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.rulesets.breaches import broken_by
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changed_regions import Move
from contrastive.rulesets.differences import ChangedRule, Diff
from contrastive.rulesets.endings import paired_endings
from contrastive.rulesets.evidence.certifying import Statement, certify
from contrastive.rulesets.evidence.conditions import Cases, Condition, atoms_true_of, prove_empty
from contrastive.rulesets.outcomes import (
    decide,
    deciding_rules,
    outcome_for_answer,
    outcome_key,
)
from contrastive.rulesets.versions import NEW, OLD, Versions
from contrastive.rulesets.words import MOST_LISTED, values_text
from contrastive.variables import OTHER, Variable, number_text

_AGES = {OLD: "old", NEW: "new"}


class _Differences:
    """The three sets of cases in which two versions can differ. All are empty if they do not."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        rules = [self._rules(version) for version in (OLD, NEW)]
        old, new = (self._with_lacking_flags_off(version, rules[version]) for version in (OLD, NEW))
        self._valid_now = new
        self.forbidden = Cases([old], broken=new)
        self.allowed = Cases([new], broken=old)
        decisions = joined([decision.name for _, decision in versions.matched_decisions()])
        same_name = f"both versions give the same outcome for {decisions}"
        same_outcomes = Condition.of(same_name, self._same_outcomes())
        self.moved = Cases(rules, broken=same_outcomes)

    def sameness(self) -> list[Statement]:
        """Returns the statements that together say that the versions mean the same."""
        statements = [
            Statement("that no case is newly forbidden", "none", self.forbidden),
            Statement("that no case is newly allowed", "none", self.allowed),
        ]
        if self._versions.books[NEW].decisions:
            statements.append(Statement("that no outcome changed", "none", self.moved))
        return statements

    def never_on(self, flags: Sequence[str]) -> Statement:
        """Returns the statement that no valid case of the new version has one of these flags on."""
        name = f"none of these is on: {joined(flags, MOST_LISTED)}"
        all_off = Condition.of(name, [(f"{flag} is off", ~atom(flag)) for flag in flags])
        cases = Cases([self._valid_now], broken=all_off)
        return Statement("that these options can no longer be chosen", "none", cases)

    def _rules(self, version: int) -> Condition:
        """Returns the condition that a case keeps a version's rules, over the joint atoms."""
        book = self._versions.books[version]
        numbers = {number: self._versions.joint.flags[name] for name, number in book.flags.items()}
        numbers |= {-number: -joint_number for number, joint_number in numbers.items()}
        rules = []
        for rule in self._versions.rules[version]:
            if isinstance(rule.body, list):
                clauses = [[numbers[literal] for literal in clause] for clause in rule.body]
                rule = rule._replace(body=clauses)
            rules.append(rule)
        return Condition(f"the {_AGES[version]} rules, of {book.file}", rules)

    def _with_lacking_flags_off(self, version: int, rules: Condition) -> Condition:
        """Returns the condition that a case is valid in a version, which lacks some flags."""
        lacking = self._versions.lacking(version)
        flags_off = [(f"{flag} is off", ~atom(flag)) for flag in lacking]
        if not flags_off:
            return rules
        name = f"{rules.name}, with the options off that it lacks: {joined(lacking, MOST_LISTED)}"
        return Condition(name, [*rules.rules, *Condition.of(name, flags_off).rules])

    def _same_outcomes(self) -> Iterator[tuple[str, Formula]]:
        """Yields formulas that together say that each decision ends alike in both versions.

        A row that does not match plays no part. So where no edited row matches, the tables are
        compared without those rows. If that makes them equal, the solver has nothing to prove.
        """
        for old, new in self._versions.matched_decisions():
            old_rows, new_rows, edited = self._unedited_rows(old, new)
            matches_edit = any_of(edited)
            if new.name in self._versions.agreements:
                agrees = self._versions.agreements[new.name]
                for text, is_alike in self._same_endings(old, new):
                    yield f"unless the computed values are equal, {text}", agrees | is_alike
                continue
            for text, is_alike in self._same_endings(old, new) if edited else ():
                yield f"where an edited row matches, {text}", implies(matches_edit, is_alike)
            unedited = replace(old, rows=old_rows), replace(new, rows=new_rows)
            for text, is_alike in self._same_endings(*unedited):
                yield f"where no edited row matches, {text}", matches_edit | is_alike

    def _unedited_rows(
        self, old: Decision, new: Decision
    ) -> tuple[list[Row], list[Row], list[Formula]]:
        """Returns the rows of each table that both have, and the joint conditions of the rest."""
        before = [(self._versions.formula(OLD, row.condition), row.outcome) for row in old.rows]
        after = [(self._versions.formula(NEW, row.condition), row.outcome) for row in new.rows]
        old_rows: list[Row] = []
        new_rows: list[Row] = []
        edited = []
        opcodes = SequenceMatcher(None, before, after).get_opcodes()
        for tag, old_start, old_end, new_start, new_end in opcodes:
            if tag == "equal":
                old_rows += old.rows[old_start:old_end]
                new_rows += new.rows[new_start:new_end]
            else:
                edited += before[old_start:old_end] + after[new_start:new_end]
        return old_rows, new_rows, [condition for condition, _ in edited]

    def _same_endings(self, old: Decision, new: Decision) -> Iterator[tuple[str, Formula]]:
        """Yields for each way in which two tables can end that both do, or neither."""
        for text, before, after in paired_endings(self._versions, old, new):
            yield f"{new.name} {text} in both or in neither", ~(before ^ after)


def prove_same(versions: Versions) -> None:
    """Proves that two versions mean the same. Raises BackendError if they do not."""
    for statement in _Differences(versions).sameness():
        prove_empty(versions.joint, {}, statement.cases, statement.words)


def prove_dead(versions: Versions, flags: Sequence[str]) -> None:
    """Proves that the new version lets none of the flags be on. Raises BackendError if it does."""
    statement = _Differences(versions).never_on(flags)
    prove_empty(versions.joint, {}, statement.cases, statement.words)


def diff_certificate(
    old: Rulebook, new: Rulebook, answer: Diff, time_limit: float | None
) -> Certificate:
    """Returns the certificate that two versions mean the same, or of a case where they differ."""
    versions = Versions(old, new)
    differences = _Differences(versions)
    statements = differences.sameness() if answer.same else []
    uncovered = [
        f"the cases in which {name} is no whole number" for name in versions.partly_whole_numbers()
    ]
    if answer.same is False:
        uncovered.append("the lists of differences, beyond that there is one of each sort")
    if answer.added or answer.removed:
        uncovered.append("which options are new or gone")
    for verb, changed_rules, cases in (
        ("forbidden", answer.forbidden, differences.forbidden),
        ("allowed", answer.allowed, differences.allowed),
    ):
        # The rule that a number is whole has no clauses.
        if any(changed.rule.body != [] for changed in changed_rules):
            statements.append(Statement(f"that a case is newly {verb}", "some", cases))
    if answer.dead:
        statements.append(differences.never_on(answer.dead))
    if answer.moved:
        statements.append(Statement("that an outcome changed", "some", differences.moved))
    return certify(versions.joint, {}, statements, uncovered, time_limit, _joint_tables(versions))


def _joint_tables(versions: Versions) -> Iterator[Decision]:
    """Yields the decisions of both versions, with their rows' conditions over the joint atoms."""
    for version, book in enumerate(versions.books):
        for decision in book.decisions.values():
            rows = [
                Row(row.rule._replace(body=versions.formula(version, row.condition)), row.outcome)
                for row in filter(None, [*decision.rows, decision.default])
            ]
            yield replace(decision, rows=rows, default=None)


def check_changed_rules(valid_in: Rulebook, broken_in: Rulebook, rules: list[ChangedRule]) -> None:
    """Raises BackendError unless each example is valid in one version, and breaks its rule."""
    namesakes: dict[tuple[int | None, str], list[Rule]] = {}
    for rule in broken_in.rules:
        namesakes.setdefault((rule.line, rule.given_name), []).append(rule)
    for changed in rules:
        example = changed.example
        suspects = namesakes.get((changed.rule.line, changed.rule.given_name), [])
        values = _in_version(broken_in, example)
        is_broken = changed.rule.given_name in _broken_declarations(broken_in, values) or bool(
            broken_by(broken_in, atoms_true_of(broken_in, values), suspects)
        )
        if not is_broken or not _is_valid(valid_in, example):
            raise _false_example(example, f"the rule {changed.rule.name!r}")


def check_moves(versions: Versions, moves: list[Move]) -> None:
    """Raises BackendError unless each example is valid, and ends as its move says in each version.

    That is with the stated outcome, and by one of the stated rows.
    """
    decisions = {new.name: (old, new) for old, new in versions.matched_decisions()}
    for move in moves:
        endings = []
        stated = ((move.old, move.old_rules), (move.new, move.new_rules))
        for book, decision, (outcome, rules) in zip(
            versions.books, decisions[move.decision], stated, strict=True
        ):
            verdict = decide(decision, atoms_true_of(book, _in_version(book, move.example)))
            actual = None
            if isinstance(verdict, Row):
                actual = outcome_for_answer(decision, verdict.outcome)
                endings.append(outcome_key(actual))
                if not all(rule in rules for rule in deciding_rules(verdict)):
                    raise _false_example(move.example, f"a move of {move.decision}")
            else:
                endings.append(verdict.cause)
            if outcome_key(actual) != outcome_key(outcome) or not _is_valid(book, move.example):
                raise _false_example(move.example, f"a move of {move.decision}")
        if endings[OLD] == endings[NEW]:
            raise _false_example(move.example, f"a move of {move.decision}")


def _false_example(example: Values, subject: str) -> BackendError:
    """Returns the error for an example that does not show what it should."""
    return BackendError(f"refutes the example for {subject}: {values_text(example, MOST_LISTED)}")


def _is_valid(book: Rulebook, example: Values) -> bool:
    """Returns whether an example keeps a version's declarations and rules."""
    values = _in_version(book, example)
    broken_rules = broken_by(book, atoms_true_of(book, values))
    return not broken_rules and not _broken_declarations(book, values)


def _broken_declarations(book: Rulebook, values: Values) -> list[str]:
    """Returns the name `var X` for each variable X that cannot have its value in this version."""
    return [
        f"var {name}"
        for name, axis in book.axes.items()
        if name in values and not axis.variable.admits(values[name])
    ]


def _in_version(book: Rulebook, example: Values) -> Values:
    """Returns an example with its categories as one version spells them."""
    return example | {
        name: _category(axis.variable, example.get(name, OTHER))
        for name, axis in book.axes.items()
        if axis.variable.categories is not None and (name in example or axis.variable.is_open)
    }


def _category(variable: Variable, value: Any) -> Any:
    """Returns the variable's category that is spelt as a text of the joint rulebook, if any."""
    for category in variable.categories or ():
        if not isinstance(category, str) and number_text(category) == value:
            return category
    return value
