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
from contrastive.logic.formula import FALSE, TRUE, Assignment, Formula, all_of, any_of
from contrastive.logic.notation import Op
from contrastive.prose import joined
from contrastive.rules import Row, Rule, Rulebook
from contrastive.rules.outputs import OutputTest, output_tests, with_output_tests
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER
from contrastive.rulesets.cases import probe_of, values_at
from contrastive.rulesets.evidence.certifying import Statement, certify
from contrastive.rulesets.evidence.conditions import Cases, Condition, SecondSolver, prove_empty
from contrastive.rulesets.lint.confirming import evaluated, region_formula
from contrastive.rulesets.lint.findings import Assertion, Event, Finding, Kind, Verdict
from contrastive.rulesets.lint.table_words import rules_text, where_text
from contrastive.rulesets.lint.tables import Outputs, input_domain
from contrastive.rulesets.outcomes import decide, has_outcome, outcome_for_answer
from contrastive.rulesets.regions import Region, variables_of
from contrastive.rulesets.words import outcome_text

_BOTH_SOLVERS = (SAT_SOLVER, SECOND_SOLVER)


def with_assertions(book: Rulebook, texts: Sequence[str] = ()) -> Rulebook:
    """Returns a copy of the book in which the file's assertions, and then these, are parsed.

    Raises InputError, with the cause and the place, for one that cannot be read.
    """
    book = book.apart()
    given = [Rule(TRUE, book.file, None, text, text.strip()) for text in texts]
    book.assertions = [_parsed(book, assertion) for assertion in (*book.assertions, *given)]
    return book


def _parsed(book: Rulebook, assertion: Rule) -> Rule:
    """Returns an assertion with the formula of its text."""
    try:
        body = book.parse(assertion.text, adds_flags=False)
    except InputError as error:
        is_in_file = assertion.line is not None
        place = assertion.place if is_in_file else f"in the assertion {assertion.name!r}"
        raise InputError(f"{place}: {error}") from None
    return assertion._replace(body=body, text=assertion.text.strip())


def shown(book: Rulebook, rule: Rule) -> Rule:
    """Returns a rule for a finding: with a text, and without the body, which may be large."""
    return (rule if rule.text else book.shown(rule))._replace(body=[])


def review_assertion(book: Rulebook, assertion: Rule, old: Rulebook | None) -> Iterator[Event]:
    """Yields the verdict on a parsed assertion, and a finding if it is broken or vacuous.

    There is no finding if the `old` version had the assertion with the same verdict.
    """
    claim = _Claim(book, assertion)
    verdict = claim.verdict()
    note = ""
    finding = None
    if verdict is Verdict.BROKEN:
        finding = claim.counterexample()
    elif verdict is Verdict.VACUOUS:
        finding = claim.vacuity()
    else:
        note = claim.note()
    if verdict is not Verdict.BROKEN:
        prove_empty(book, {}, claim.exceptions(), f"that {assertion.text} holds")
    checked_by = finding.checked_by if finding else _BOTH_SOLVERS
    yield Assertion(shown(book, assertion), verdict, checked_by, claim.assumptions(), note)
    if finding and (old is None or _old_verdict(old, assertion) is not verdict):
        yield finding


def _old_verdict(old: Rulebook, assertion: Rule) -> Verdict | None:
    """Returns an assertion's verdict in the old version, or None if it has no place there."""
    is_in_file = assertion.line is not None
    if is_in_file and assertion.text not in {rule.text.strip() for rule in old.assertions}:
        return None
    old = old.apart()
    try:
        return _Claim(old, _parsed(old, assertion)).verdict()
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
        self._book = book
        self._assertion = assertion
        (self._body,) = book.formulas([assertion])
        tests = output_tests(book, [self._body])
        self._decisions = list({test.decision.name: test.decision for test in tests}.values())
        """The decisions whose outputs it tests."""
        self._domain = [rule for table in self._decisions for rule in input_domain(book, table)]
        self._in_domain = all_of(book.formulas(self._domain))
        self._holds = with_output_tests(book, self._body, _passes)
        self._premise = with_output_tests(book, _premise(self._body), _passes)
        self._valid = book.formula()
        self._probe = probe_of(book, self._valid)

    def verdict(self) -> Verdict:
        """Returns the search's verdict, which is yet to be confirmed."""
        if self._probe.is_possible([self._in_domain, ~self._holds]):
            return Verdict.BROKEN
        is_met = self._probe.is_possible([self._in_domain, self._premise])
        return Verdict.PROVED if is_met else Verdict.VACUOUS

    def exceptions(self) -> Cases:
        """Returns the valid cases that break the assertion."""
        given = [
            Condition(f"the rules of {self._book.file}", self._book.rules),
            Condition("the tables' input values", self._domain),
        ]
        return Cases(given, broken=Condition.single(self._assertion.text, self._holds))

    def assumptions(self) -> list[str]:
        """Returns the input values that leave out cases which the file's rules allow."""
        formulas = self._book.formulas(self._domain)
        texts = [
            f"the case is within the input values {rule.text}"
            for rule, formula in zip(self._domain, formulas, strict=True)
            if self._probe.is_possible([~formula])
        ]
        return list(dict.fromkeys(texts))

    def note(self) -> str:
        """Returns a caution if the assertion could break once a missing outcome is supplied."""
        if not self._decisions:
            return ""
        outputs = Outputs(self._book, self._decisions)
        is_missing = {decision.name: ~has_outcome(decision) for decision in self._decisions}

        def passes_once_supplied(test: OutputTest) -> Formula:
            return _passes(test) | (is_missing[test.decision.name] & outputs.passes(test))

        could_break = ~with_output_tests(self._book, self._body, passes_once_supplied)
        probe = probe_of(outputs.book, self._valid, self._in_domain, could_break)
        names = [name for name, formula in is_missing.items() if probe.is_possible([formula])]
        if not names:
            return ""
        return f"in part only because some cases get no outcome from {joined(names)}"

    def vacuity(self) -> Finding:
        """Returns the confirmed finding that no valid case meets the premise."""
        rules = [*self._book.rules, *self._domain]
        formulas = self._book.formulas(rules)
        needed = probe_of(self._book).clash(self._premise, formulas) or []
        parts = [self._premise, *(formulas[index] for index in needed)]
        SecondSolver(self._book).refute(parts, "that no valid case meets a premise")
        message = f"{self._title()} is vacuous: no valid case meets its premise"
        because = [shown(self._book, rules[index]) for index in needed]
        return self._finding(Kind.VACUOUS, message, [], because=because, checked_by=_BOTH_SOLVERS)

    def counterexample(self) -> Finding:
        """Returns the confirmed finding about a region of cases that break the assertion."""
        book = self._book
        case_atoms = self._probe.case([self._in_domain, ~self._holds])
        assert case_atoms is not None, "the assertion is broken"
        rows, ends_alike, endings = self._endings(case_atoms)
        goal = all_of([self._in_domain, ~self._holds, ends_alike])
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
            f"{message}: {'; '.join(endings)}" if endings else message,
            rows,
            conditions=conditions,
            example={name: example[name] for name in book.names},
            checked_by=(*_BOTH_SOLVERS, EVALUATION),
            decision=self._decisions[0].name if len(self._decisions) == 1 else None,
        )

    def _endings(self, case_atoms: Assignment) -> tuple[list[Rule], Formula, list[str]]:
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
            for earlier in decision.rows:
                if earlier is row:
                    break
                earlier_matches |= earlier.condition
            rules.append(row.rule)
            formulas += [row.condition, ~earlier_matches, has_outcome(decision)]
            outcome = outcome_text(outcome_for_answer(decision, row.outcome))
            texts.append(f"{decision.name} gives {outcome} by {rules_text([row.rule])}")
        return rules, all_of(formulas), texts

    def _title(self) -> str:
        return f'assertion "{self._assertion.name}"'

    def _finding(self, kind: Kind, message: str, rows: Sequence[Rule], **fields: Any) -> Finding:
        """Returns a finding at the assertion's line or, if it has none, at that of a row."""
        rules = [self._assertion, *rows]
        return Finding(
            kind=kind,
            file=self._book.file,
            line=next((rule.line for rule in rules if rule.line is not None), None),
            message=message,
            rules=[shown(self._book, rule) for rule in rules],
            assumptions=self.assumptions(),
            **fields,
        )


def _passes(test: OutputTest) -> Formula:
    """Returns the formula that a decision has an outcome, whose output passes the test."""
    return test.decision.is_decided(lambda outcome: outcome[test.place] in test.values)
