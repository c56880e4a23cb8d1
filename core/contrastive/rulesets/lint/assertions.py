"""Proves assertions, or finds the valid cases that break them.

An *assertion* is a formula over the inputs and the decisions' outputs. Where a decision gives no
outcome, its outputs have no value: they fail `=`, `<` and `in`, and so pass `!=` and `not in`.

A *case* gives each input a value, and is *valid* if it keeps the file's rules. A *region* is a set
of cases with a condition on each of some variables. A `Probe` is an incremental SAT solver.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from contrastive.certificates import Certificate
from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, Assignment, Formula, all_of, any_of
from contrastive.logic.notation import Op
from contrastive.prose import joined
from contrastive.rules import Row, Rule, Rulebook
from contrastive.rules.outputs import OutputTest, output_tests, with_output_tests
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER
from contrastive.rulesets.cases import probe_of, values_at
from contrastive.rulesets.evidence.certifying import Statement, certify
from contrastive.rulesets.evidence.conditions import Cases, Condition, SecondSolver, prove_empty
from contrastive.rulesets.lint.assertion_syntax import is_asserted, parsed
from contrastive.rulesets.lint.baseline import Baseline
from contrastive.rulesets.lint.confirming import evaluated, region_formula
from contrastive.rulesets.lint.findings import Assertion, Event, Finding, Kind, Verdict
from contrastive.rulesets.lint.table_words import rules_text, where_text
from contrastive.rulesets.lint.tables import Outputs, input_domain
from contrastive.rulesets.outcomes import decide, deciding_rules, has_outcome, outcome_for_answer
from contrastive.rulesets.regions import Region, variables_of
from contrastive.rulesets.words import outcome_text

_BOTH_SOLVERS = (SAT_SOLVER, SECOND_SOLVER)


def shown(book: Rulebook, rule: Rule) -> Rule:
    """Returns a rule for a finding: with a text, and without the body, which may be large."""
    return (rule if rule.text else book.shown(rule))._replace(body=[])


def review_assertion(book: Rulebook, assertion: Rule, old: Rulebook | None) -> Iterator[Event]:
    """Yields the verdict on a parsed assertion, and a finding if it is broken or vacuous.

    There is no finding if the assertion was vacuous in the `old` version too, or if each case that
    breaks it did so then.
    """
    old_claim = None if old is None else _old_claim(old, assertion)
    known_breaches = FALSE
    if old_claim is not None:
        baseline = Baseline(book, old_claim.book)
        book = baseline.book
        known_breaches = baseline.valid_and(old_claim.is_broken)
    claim = _Claim(book, assertion)
    verdict = claim.verdict()
    note = ""
    finding = None
    if verdict is Verdict.BROKEN:
        finding = claim.counterexample(known_breaches)
    else:
        prove_empty(book, {}, claim.exceptions(), f"that {assertion.text} holds")
        if verdict is Verdict.PROVED:
            note = claim.note()
        elif old_claim is None or old_claim.verdict() is not Verdict.VACUOUS:
            finding = claim.vacuity()
    checked_by = finding.checked_by if finding else _BOTH_SOLVERS
    is_left_out = finding is None and verdict is not Verdict.PROVED
    yield Assertion(
        shown(book, assertion), verdict, checked_by, claim.assumptions(), note, is_left_out
    )
    if finding:
        yield finding


def _old_claim(old: Rulebook, assertion: Rule) -> "_Claim | None":
    """Returns an assertion as a claim about the old version, or None if it has no place there."""
    is_in_file = assertion.line is not None
    if is_in_file and not is_asserted(old, assertion):
        return None
    old = old.apart()
    try:
        return _Claim(old, parsed(old, assertion))
    except InputError:  # It names something that is new.
        return None


def assertions_certificate(
    book: Rulebook,
    assertions: Sequence[Assertion],
    uncovered: Iterable[str],
    time_limit: float | None,
) -> Certificate:
    """Returns the certificate of the verdicts on a book's assertions.

    `uncovered` has words for the answer's other claims.
    """
    verdicts = {(rule.line, rule.text): verdict for rule, verdict, *_ in assertions}
    statements = []
    for assertion in book.assertions:
        claim = _Claim(book, assertion)
        verdict = verdicts.get((assertion.line, assertion.text))
        if verdict is Verdict.BROKEN:
            words = f"that a valid case breaks {assertion.text}"
            statements.append(Statement(words, "some", claim.exceptions()))
        elif verdict in (Verdict.PROVED, Verdict.VACUOUS):
            statements.append(Statement(f"that {assertion.text} holds", "none", claim.exceptions()))
    return certify(book, {}, statements, uncovered, time_limit)


def _premise(formula: Formula) -> Formula:
    """Returns what a case must meet for a formula to say anything about it.

    For `a -> (b -> c)` that is `a & b`, and for several implications it is any of their premises.
    """
    if formula.op is Op.AND and formula.operands and not formula.name:
        return any_of(map(_chained_premises, formula.conjuncts()))
    return _chained_premises(formula)


def _chained_premises(formula: Formula) -> Formula:
    premises = []
    while formula.op is Op.IMPLIES:
        premise, formula = formula.operands
        premises.append(premise)
    return all_of(premises)


class _Claim:
    """One parsed assertion, and the cases that it is about."""

    def __init__(self, book: Rulebook, assertion: Rule) -> None:
        self.book = book
        self._assertion = assertion
        (self._body,) = book.formulas([assertion])
        self._tests = output_tests(book, [self._body])
        self._decisions = list({test.decision.name: test.decision for test in self._tests}.values())
        """The decisions whose outputs it tests."""
        self._domain = [rule for table in self._decisions for rule in input_domain(book, table)]
        self._in_domain = all_of(book.formulas(self._domain))
        self._holds = with_output_tests(book, self._body, _passes)
        self.is_broken = self._in_domain & ~self._holds
        """The formula that a case breaks the assertion."""
        self._premise = with_output_tests(book, _premise(self._body), _passes)
        self._valid = book.formula()
        self._probe = probe_of(book, self._valid)

    def verdict(self) -> Verdict:
        """Returns the search's verdict, which is yet to be confirmed."""
        if self._probe.is_possible([self.is_broken]):
            return Verdict.BROKEN
        is_met = self._probe.is_possible([self._in_domain, self._premise])
        return Verdict.PROVED if is_met else Verdict.VACUOUS

    def exceptions(self) -> Cases:
        """Returns the valid cases that break the assertion."""
        given = [
            Condition(f"the rules of {self.book.file}", self.book.rules),
            Condition("the tables' input values", self._domain),
        ]
        return Cases(given, broken=Condition.single(self._assertion.text, self._holds))

    def assumptions(self) -> list[str]:
        """Returns the input values that leave out cases which the file's rules allow."""
        formulas = self.book.formulas(self._domain)
        texts = [
            f"the case is within the input values {rule.text}"
            for rule, formula in zip(self._domain, formulas, strict=True)
            if self._probe.is_possible([~formula])
        ]
        return list(dict.fromkeys(texts))

    def note(self) -> str:
        """Returns the cautions that a proof needs, or "" if there are none."""
        if not self._decisions:
            return ""
        outputs = Outputs(self.book, self._decisions)
        never_passing = dict.fromkeys(
            outputs.name_of(test) for test in self._tests if not test.values
        )
        cautions = [f"no rule gives {name} such a value" for name in never_passing]
        undecided = self._decisions_with_helpful_gaps(outputs)
        if undecided:
            cautions.append(
                f"in part only because some cases get no outcome from {joined(undecided)}"
            )
        return "; ".join(cautions)

    def _decisions_with_helpful_gaps(self, outputs: Outputs) -> list[str]:
        """Returns the decisions whose missing outcomes could break the assertion, once supplied."""
        is_missing = {decision.name: ~has_outcome(decision) for decision in self._decisions}

        def passes_with_known_value(test: OutputTest) -> Formula:
            return _passes(test) | (is_missing[test.decision.name] & outputs.passes(test))

        def passes_with_new_value(test: OutputTest) -> Formula:
            return _passes(test) if test.values else is_missing[test.decision.name]

        could_break = any_of(
            ~with_output_tests(self.book, self._body, meaning)
            for meaning in (passes_with_known_value, passes_with_new_value)
        )
        probe = probe_of(outputs.book, self._valid, self._in_domain, could_break)
        return [name for name, formula in is_missing.items() if probe.is_possible([formula])]

    def vacuity(self) -> Finding:
        """Returns the confirmed finding that no valid case meets the premise."""
        rules = [*self.book.rules, *self._domain]
        formulas = self.book.formulas(rules)
        needed = probe_of(self.book).clash(self._premise, formulas) or []
        parts = [self._premise, *(formulas[index] for index in needed)]
        SecondSolver(self.book).refute(parts, "that no valid case meets a premise")
        message = f"{self._title()} is vacuous: no valid case meets its premise"
        because = [shown(self.book, rules[index]) for index in needed]
        return self._finding(Kind.VACUOUS, message, [], because=because, checked_by=_BOTH_SOLVERS)

    def counterexample(self, known: Formula) -> Finding | None:
        """Returns the confirmed finding about a region of cases that break the assertion.

        Its example is none of the `known` cases. If only those break it, there is no finding.
        """
        book = self.book
        case_atoms = self._probe.case([self.is_broken, ~known])
        if case_atoms is None:
            claim = "that no new case breaks an assertion"
            SecondSolver(book).refute([self._valid, self.is_broken, ~known], claim)
            return None
        rows, decided_alike, outcome_texts = self._deciding_rows(case_atoms)
        goal = all_of([self.is_broken, decided_alike])
        example = values_at(book, case_atoms, {})
        values = {name: example[name] for name in variables_of(book, goal)}
        region = Region.around(book, self._probe, values, goal)
        region.drop_impossible_values()
        conditions = region.to_dict()

        in_region = region_formula(book, conditions, [])
        evaluated(book, example, in_region & goal)
        SecondSolver(book).refute([self._valid, in_region, ~goal], "that a region breaks it")
        message = f"{self._title()} fails {where_text(region.texts())}"
        return self._finding(
            Kind.ASSERTION,
            f"{message}: {'; '.join(outcome_texts)}" if outcome_texts else message,
            rows,
            conditions=conditions,
            example={name: example[name] for name in book.names},
            checked_by=(*_BOTH_SOLVERS, EVALUATION),
            decision=self._decisions[0].name if len(self._decisions) == 1 else None,
        )

    def _deciding_rows(self, case_atoms: Assignment) -> tuple[list[Rule], Formula, list[str]]:
        """Returns the rows that decide a case, the formula that they do, and words for each."""
        rules = []
        formulas = []
        texts = []
        for decision in self._decisions:
            row = decide(decision, case_atoms)
            if not isinstance(row, Row):
                formulas.append(~has_outcome(decision))
                texts.append(f"{decision.name} gives no outcome")
                continue
            earlier_matches = FALSE
            for earlier in () if decision.policy.collects else decision.rows:
                if earlier is row:
                    break
                earlier_matches |= earlier.condition
            deciding = deciding_rules(row)
            rules += deciding
            formulas += [row.condition, ~earlier_matches, has_outcome(decision)]
            outcome = outcome_text(outcome_for_answer(decision, row.outcome))
            texts.append(f"{decision.name} gives {outcome} by {rules_text(deciding) or 'no rule'}")
        return rules, all_of(formulas), texts

    def _title(self) -> str:
        return f'assertion "{self._assertion.name}"'

    def _finding(self, kind: Kind, message: str, rows: Sequence[Rule], **fields: Any) -> Finding:
        """Returns a finding at the assertion's line or, if it has none, at that of a row."""
        rules = [self._assertion, *rows]
        return Finding(
            kind=kind,
            file=self.book.file,
            line=next((rule.line for rule in rules if rule.line is not None), None),
            message=message,
            rules=[shown(self.book, rule) for rule in rules],
            assumptions=self.assumptions(),
            **fields,
        )


def _passes(test: OutputTest) -> Formula:
    """Returns the formula that a decision has an outcome, whose output passes the test."""
    return test.decision.is_decided(lambda outcome: outcome[test.place] in test.values)
