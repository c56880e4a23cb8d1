"""Turns statements about sets of cases into a certificate, with a proof for each.

A *case* gives each variable of a rule set a value. A statement says that a set has `some` case or
`none`, or that a change into it is the `best`. `docs/certificate-format.md` has the format.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from contrastive.certificates import Certificate, assembled
from contrastive.errors import BackendError
from contrastive.logic.explanation import Literal, cnf_formula
from contrastive.logic.formula import short_text
from contrastive.prose import joined
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.cases import Values, pinned
from contrastive.rulesets.changes import Change
from contrastive.rulesets.evidence.conditions import (
    Cases,
    Condition,
    Encoding,
    prove_empty,
    with_named_values,
)
from contrastive.rulesets.outcomes import outcome_for_answer
from contrastive.rulesets.words import outcome_text
from contrastive.runtime.driver import Driver
from contrastive.variables import Day
from contrastive.variables.axis import Numbers

_LONGEST_TEXT = 2000
_TOO_LATE = "(the time ran out)"
_TOO_LARGE = "(the proof would be too large)"
_DEFINITIONS = "the definitions that number the parts of formulas"
_TRUSTED = (
    "that each list under `rules` says in clauses what its name and texts say, and so that the "
    "file, the limits and the outcomes were read correctly"
)
_ARITHMETIC = "arithmetic"
_TRUSTED_ARITHMETIC = (
    f"that each rule listed under `{_ARITHMETIC}` is true: no values within the variables' bounds "
    "and kinds meet the few comparisons that it names"
)
_TRUSTED_DATES = "that each date is written as the number of its day, where 0001-01-01 is 1"
_TRUSTED_PRICES = (
    "that each claim's `fee` and `rates` are the costs that were asked for, and that `integers` "
    "lists the whole numbers; a number's move is measured to the last bound that it passes"
)


class Prices(NamedTuple):
    """What a change costs: a fee for each changed variable, and a rate for its distance."""

    fee: Fraction
    rates: Mapping[str, Fraction]

    def to_dict(self) -> dict[str, Any]:
        """Returns the prices as integers, with the `unit` that stands for a cost of 1."""
        unit = math.lcm(self.fee.denominator, *(rate.denominator for rate in self.rates.values()))
        rates = {name: int(rate * unit) for name, rate in self.rates.items()}
        return {"unit": unit, "fee": int(self.fee * unit), "rates": rates}


class Best(NamedTuple):
    """That no change is cheaper than this one or, with `same_size`, none of no more variables."""

    change: Change
    cost: float
    prices: Prices
    same_size: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Returns the keys of the claim. Nothing is `counted` until the proof is sought."""
        return {
            "changes": {name: new for name, (_, new) in (self.change.moves or {}).items()},
            "cost": self.cost,
            **self.prices.to_dict(),
            "same_size": self.same_size,
            "counted": {},
        }


class Statement(NamedTuple):
    """One claim of an answer, about a set of cases."""

    words: str
    """The claim, for an error or for the list `uncovered`. It starts with "that"."""
    kind: str
    """One of "some", "none" and "best"."""
    cases: Cases
    best: Best | None = None


def certify(
    book: Rulebook,
    case: Values,
    statements: Sequence[Statement],
    uncovered: Iterable[str],
    time_limit: float | None,
    decisions: Iterable[Decision] = (),
) -> Certificate:
    """Returns the certificate of some statements. Raises BackendError if one is false.

    The statements whose proofs take too long, or are too large, are added to `uncovered`. The file
    lists the rows of the book's decisions, and of any further `decisions` over its atoms.
    """
    from contrastive.rulesets.evidence.proving import prove  # The checker loads NumPy.

    driver = Driver(time_limit=time_limit)
    uncovered = list(uncovered)
    book = pinned(book, case)
    stated = [_in_clauses(statement, book, case, driver, uncovered) for statement in statements]
    statements = [statement for statement in stated if statement is not None]
    writer = _Writer(book, case)
    unproved_claims = [writer.claim(statement) for statement in statements]
    tables = list(map(writer.table, [*book.decisions.values(), *decisions]))
    subject = writer.subject() | {"tables": tables}
    draft = assembled(subject, unproved_claims, [], [])
    claims = []
    for statement, claim in zip(statements, unproved_claims, strict=True):
        # One hard proof must leave time for the later ones.
        share = 1 if statement is statements[-1] else 1 / 2
        try:
            attempt = driver.call(partial(prove, draft, claim), share)
        except TimeoutError:
            uncovered.append(f"{statement.words} {_TOO_LATE}")
            continue
        if attempt.is_false:
            raise BackendError(f"making the certificate refutes the claim {statement.words}")
        if attempt.proved_claim is None:
            uncovered.append(f"{statement.words} {_TOO_LARGE}")
        else:
            claims.append(attempt.proved_claim)
    has_prices = any(claim.get("rates") for claim in claims)
    trusted = [_TRUSTED, _TRUSTED_PRICES] if has_prices else [_TRUSTED]
    if book.sums:
        trusted.append(_TRUSTED_ARITHMETIC)
    if any(axis.variable.is_date for axis in book.axes.values()):
        trusted.append(_TRUSTED_DATES)
    return assembled(subject, claims, trusted, uncovered)


def _in_clauses(
    statement: Statement, book: Rulebook, case: Values, driver: Driver, uncovered: list[str]
) -> Statement | None:
    """Returns the statement with the rules of arithmetic that its proof needs.

    The checker knows neither sums nor null. It can confirm that no case exists, given such rules,
    but not that one does. What it cannot confirm is added to `uncovered`, and None is returned.
    """
    if any(isinstance(axis, Numbers) and axis.variable.is_nullable for axis in book.axes.values()):
        uncovered.append(f"{statement.words} (the checker knows no null)")
        return None
    if not book.sums:
        return statement
    if statement.kind != "none":
        uncovered.append(f"{statement.words} (the checker works out no sums)")
        return None
    cases = statement.cases
    try:
        lemmas = driver.call(
            partial(prove_empty, book.variables_only(), case, cases, statement.words), 1 / 2
        )
    except TimeoutError:
        uncovered.append(f"{statement.words} {_TOO_LATE}")
        return None
    rules = [(_lemma_text(lemma), cnf_formula([lemma])) for lemma in lemmas]
    return statement._replace(
        cases=cases._replace(given=[*cases.given, Condition.of(_ARITHMETIC, rules)])
    )


def _lemma_text(lemma: Sequence[Literal]) -> str:
    """Returns a clause of arithmetic as the comparisons that cannot all hold."""
    comparisons = [f"not {name}" if is_true else name for name, is_true in lemma]
    return f"no values have {joined(comparisons)}"


def _for_json(value: Any) -> Any:
    """Returns what an atom compares with. The cut for null has None, and a fraction is a text.

    A date is the number of its day, since the checker measures distances.
    """
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, Day):
        return int(value)
    return None if value == -math.inf else value


def has_all_proofs(certificate: Certificate) -> bool:
    """Returns whether it has claims, and lacks no proof for want of time or space."""
    is_cut_short = any(text.endswith((_TOO_LATE, _TOO_LARGE)) for text in certificate["uncovered"])
    return bool(certificate["claims"]) and not is_cut_short


class _Writer:
    """Writes claims in the certificate's format, and collects the conditions that they name."""

    def __init__(self, book: Rulebook, case: Values) -> None:
        self._book = book
        self._case = with_named_values(book, case)
        self._encoding = Encoding(book)
        self._names: dict[tuple[str, tuple[int, ...]], str] = {}
        """The name in the certificate of each condition so far, by its id."""
        self._rules: dict[str, list[dict[str, Any]]] = {}

    def claim(self, statement: Statement) -> dict[str, Any]:
        """Returns a statement as one of the `claims`, as yet without its proof."""
        given, broken, is_fixed = statement.cases
        conditions = [condition for condition in (*given, self._encoding.laws) if condition.rules]
        claim = {
            "kind": statement.kind,
            "given": [*map(self._name, conditions), _DEFINITIONS],
            "fixed": is_fixed,
        }
        if broken is not None:
            claim["broken"] = self._name(broken)
        return claim if statement.best is None else claim | statement.best.to_dict()

    def table(self, decision: Decision) -> dict[str, Any]:
        """Returns a decision's rows for the auditor, each with the literal of its condition."""
        rows = []
        for row in filter(None, [*decision.rows, decision.default]):
            outcome = outcome_text(outcome_for_answer(decision, row.outcome))
            literal = self._encoding.circuit.wire(row.condition)
            rows.append(row.rule.to_dict() | {"outcome": outcome, "literal": literal})
        policy = " ".join(filter(None, [decision.policy, decision.aggregation]))
        return {"name": decision.name, "policy": policy, "rows": rows}

    def subject(self) -> dict[str, Any]:
        """Returns the keys that the claims so far refer to."""
        gates = {
            "name": _DEFINITIONS,
            "line": None,
            "text": "each number after the atoms stands for an AND or an XOR of earlier ones",
            "clauses": list(self._encoding.circuit.clauses()),
        }
        axes = self._book.axes.items()
        comparisons = self._encoding.comparisons.values()
        return {
            "case": {name: _for_json(value) for name, value in self._case.items()},
            "integers": [name for name, axis in axes if axis.variable.is_integer],
            "atoms": [[name, test, _for_json(value)] for name, test, value in comparisons],
            "rules": self._rules | {_DEFINITIONS: [gates]},
        }

    def _name(self, condition: Condition) -> str:
        """Returns the name of a condition, whose rules are written on its first use."""
        key = condition.name, tuple(map(id, condition.rules))
        if key not in self._names:
            name = condition.name
            while name in (*self._rules, _DEFINITIONS):  # A user's rule may have any text.
                name += "′"
            self._names[key] = name
            self._rules[name] = self._rule_records(condition)
        return self._names[key]

    def _rule_records(self, condition: Condition) -> list[dict[str, Any]]:
        """Returns each rule's name, place, text and clauses."""
        untitled = [rule for rule in condition.rules if not rule.text]
        bodies = dict(zip(map(id, untitled), self._book.formulas(untitled), strict=True))
        records = []
        for rule in condition.rules:
            text = rule.text or short_text(bodies[id(rule)], _LONGEST_TEXT)
            clauses = list(map(list, self._encoding.clauses(rule)))
            records.append({"name": rule.name, "line": rule.line, "text": text, "clauses": clauses})
        return records
