"""Evaluates rules and decisions on the values of many cases at once.

A *truth* is an integer with one bit for each case, so a connective takes one operation for all of
them. It works on the rules' own formulas, and shares nothing with the searches over boxes.
"""

import operator
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

from contrastive.logic.formula import Formula, walk
from contrastive.logic.notation import Op
from contrastive.rules import Decision, Policy, Row, Rule, Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.deciding import over_other_matches
from contrastive.rulesets.evidence.conditions import Comparison, comparisons_of
from contrastive.rulesets.outcomes import Cause, NoOutcome
from contrastive.variables import OTHER

Truth = int


class Evaluator:
    """Evaluates some rules and decisions of a rulebook."""

    def __init__(
        self, book: Rulebook, rules: Sequence[Rule], decisions: Sequence[Decision]
    ) -> None:
        self._book = book
        self._decisions = decisions
        self._rules = list(zip(rules, book.formulas(rules), strict=True))
        formulas = [formula for _, formula in self._rules]
        for decision in decisions:
            for table in (*decision.sources, decision):
                formulas += book.formulas([*table.domain, *(row.rule for row in table.rows)])
        self._nodes = list(walk(Formula(Op.AND, tuple(formulas))))
        self._comparisons: defaultdict[str, dict[str, Comparison]] = defaultdict(dict)
        for atom_name, comparison in comparisons_of(book).items():
            self._comparisons[comparison.variable][atom_name] = comparison

    def evaluate(self, cases: Sequence[Values]) -> list[tuple[list[Rule], list[Row | NoOutcome]]]:
        """Returns for each case the rules that it breaks, and what each decision gives it."""
        if not cases:
            return []
        everyone = (1 << len(cases)) - 1
        atoms = dict(self._atom_truths(cases))
        truths: dict[int, Truth] = {}
        for node in self._nodes:
            if node.op is Op.ATOM:
                truths[id(node)] = atoms[node.name]
            else:
                operands = [truths[id(operand)] for operand in node.operands]
                truths[id(node)] = _combined(node, operands, everyone)

        failures = [(rule, everyone ^ truths[id(formula)]) for rule, formula in self._rules]
        verdicts = [_verdicts(decision, truths, len(cases)) for decision in self._decisions]
        return [
            (broken, [column[index] for column in verdicts])
            for index, broken in enumerate(_by_case(failures, len(cases)))
        ]

    def _atom_truths(self, cases: Sequence[Values]) -> Iterator[tuple[str, Truth]]:
        """Yields each atom with its truth, by comparing the cases' own values."""
        bits = [1 << index for index in range(len(cases))]
        for name, comparisons in self._comparisons.items():
            having: defaultdict[Any, Truth] = defaultdict(int)
            for values, bit in zip(cases, bits, strict=True):
                having[values[name]] |= bit
            categories = self._book.variable(name).categories
            if categories is not None:
                for value in having.keys() - set(categories):
                    having[OTHER] |= having[value]
                for atom_name, comparison in comparisons.items():
                    yield atom_name, having[comparison.value]
                continue
            numbers = sorted(having)
            among_first = [0, *accumulate(map(having.__getitem__, numbers), operator.or_)]
            for atom_name, comparison in comparisons.items():
                count_passing = bisect_right if comparison.test == "<=" else bisect_left
                yield atom_name, among_first[count_passing(numbers, comparison.value)]


def _combined(node: Formula, operands: list[Truth], everyone: Truth) -> Truth:
    """Returns the truth of a connective, given those of its operands."""
    match node.op:
        case Op.NOT:
            return everyone ^ operands[0]
        case Op.AND:
            return reduce(operator.and_, operands, everyone)
        case Op.OR:
            return reduce(operator.or_, operands, 0)
        case Op.XOR:
            return reduce(operator.xor, operands, 0)
        case Op.IMPLIES:
            return (everyone ^ operands[0]) | operands[1]
        case Op.IFF:
            return everyone ^ operands[0] ^ operands[1]
    bound = min(node.bound, len(operands) + 1)
    at_least = [everyone] + [0] * (bound + 1)
    for operand in operands:
        for count in range(bound + 1, 0, -1):
            at_least[count] |= at_least[count - 1] & operand
    enough, at_most = at_least[bound], everyone ^ at_least[bound + 1]
    return {Op.ATLEAST: enough, Op.ATMOST: at_most, Op.EXACTLY: enough & at_most}[node.op]


def _verdicts(decision: Decision, truths: dict[int, Truth], count: int) -> list[Row | NoOutcome]:
    """Returns for each of `count` cases the row that decides it, or else why none does."""
    everyone = (1 << count) - 1
    tables = (*decision.sources, decision)
    domain = [(rule, everyone ^ truths[id(rule.body)]) for table in tables for rule in table.domain]
    verdicts: dict[int, Row | NoOutcome] = {
        index: NoOutcome(decision.name, Cause.OUTSIDE, unmet)
        for index, unmet in enumerate(_by_case(domain, count))
        if unmet
    }
    no_match = decision.default or NoOutcome(decision.name, Cause.GAP, [])
    for table in tables:
        matches = _by_case([(row, truths[id(row.condition)]) for row in table.rows], count)
        for index, rows in enumerate(matches):
            if len(rows) > 1 and _breaks_policy(table, rows):
                overlap = NoOutcome(decision.name, Cause.OVERLAP, [row.rule for row in rows])
                verdicts.setdefault(index, overlap)
            elif table is decision and len(rows) > 1 and rows[0].rule.is_catch_all:
                verdicts.setdefault(index, rows[0]._replace(rule=over_other_matches(rows[0].rule)))
            elif table is decision:
                verdicts.setdefault(index, rows[0] if rows else no_match)
    return [verdicts[index] for index in range(count)]


def _breaks_policy(table: Decision, rows: list[Row]) -> bool:
    """Whether the table's hit policy forbids these several rows to match together."""
    if table.policy is Policy.ANY:
        return len({row.outcome for row in rows}) > 1
    return table.policy is Policy.UNIQUE


def _by_case(truths: Sequence[tuple[Any, Truth]], count: int) -> list[list[Any]]:
    """Returns for each of `count` cases the items whose truth has its bit."""
    items: list[list[Any]] = [[] for _ in range(count)]
    for item, truth in truths:
        while truth:
            index = truth.bit_length() - 1
            items[index].append(item)
            truth ^= 1 << index
    return items
