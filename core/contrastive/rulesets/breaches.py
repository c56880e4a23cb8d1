"""Which rules a case breaks, and by which of its values."""

from collections.abc import Iterator
from typing import NamedTuple

from contrastive.checks.probe import Probe
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Assignment, Formula, all_of, truths
from contrastive.logic.notation import Op
from contrastive.logic.terms import formula_of
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.cases import Values, literals_in, true_atoms, values_at


def broken_by(book: Rulebook, true: Assignment) -> list[Rule]:
    holds = truths((rule.body for rule in book.rules if isinstance(rule.body, Formula)), true)
    literals = {number if name in true else -number for name, number in book.flags.items()}
    return [
        rule
        for rule in book.rules
        if (
            any(map(literals.isdisjoint, rule.body))
            if isinstance(rule.body, list)
            else not holds[id(rule.body)]
        )
    ]


def culprits(book: Rulebook, rule: Rule, values: Values) -> Values:
    """The values that make a rule false. Those that only make it apply go without saying."""
    formula, true = book.formulas([rule])[0], true_atoms(book, values)
    holds, atoms = truths([formula], true), dict[str, None]()
    pending, seen = [formula.operands[1] if formula.op is Op.IMPLIES else formula], set()
    while pending:
        if id(node := pending.pop()) not in seen:
            seen.add(id(node))
            atoms |= dict.fromkeys([node.name] * (node.op is Op.ATOM))
            pending += reversed(list(_deciding(node, holds)))
    if isinstance(rule.body, list) and "=>" in rule.text:
        atoms = {name: None for name in atoms if name not in true} or atoms
    owners = {x.atom: name for name, axis in book.axes.items() for x in axis.literals(values[name])}
    names = (owners.get(each, each) for each in atoms)
    return {name: values[name] for name in names if name not in book.helpers}


def _deciding(node: Formula, holds: dict[int, bool]) -> Iterator[Formula]:
    """The operands that give it its value."""
    is_true, true = holds[id(node)], [each for each in node.operands if holds[id(each)]]
    false = [each for each in node.operands if not holds[id(each)]]
    if node.op in (Op.AND, Op.OR):
        return iter(true if is_true else false)
    if node.op in (Op.ATMOST, Op.ATLEAST, Op.EXACTLY) and not is_true:
        return iter(true if len(true) > node.bound else false)
    return iter(node.operands)


class Completion(NamedTuple):
    """What is known of some choices, where the other variables are open."""

    values: Values
    """One for every variable and helper. They keep the rules, as far as the choices permit."""
    is_valid: bool
    entailed: list[Literal]


def completed(book: Rulebook, chosen: Values) -> Completion:
    choices = formula_of([(each,) for each in literals_in(book, chosen)])
    probe = Probe(book.atoms(), all_of([book.formula(), *book.laws()]))
    if (true := probe.case([choices])) is not None:
        return Completion(values_at(book, true, chosen) | chosen, True, probe.entailed(choices))
    true = probe.case([]) or Probe(book.atoms(), all_of(book.laws())).case([]) or frozenset()
    return Completion(values_at(book, true, chosen) | chosen, False, [])


def clashing(book: Rulebook, chosen: Values, every: bool) -> list[Rule]:
    """Some rules that these choices cannot keep, none of them spare. Or all disjoint such sets."""
    choices = formula_of([(each,) for each in literals_in(book, chosen)])
    probe, left = Probe(book.atoms(), all_of(book.laws())), dict(enumerate(book.rules))
    formulas = dict(enumerate(book.formulas(book.rules)))
    while places := probe.clash(choices, list(map(formulas.__getitem__, left))):
        for number in map(list(left).__getitem__, places):
            del left[number]
        if not every:
            break
    return [rule for number, rule in enumerate(book.rules) if number not in left]
