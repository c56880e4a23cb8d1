"""Which rules a case breaks, and by which of its values."""

from collections.abc import Iterator
from typing import NamedTuple

from contrastive.checks.probe import Probe
from contrastive.logic.formula import Assignment, Formula, all_of, truths
from contrastive.logic.notation import Op
from contrastive.logic.terms import formula_of
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.cases import Values, literals_in, true_atoms, values_at
from contrastive.rulesets.consequences import Consequences, consequences_of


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


def variables_by_atom(book: Rulebook) -> dict[str, str]:
    """For each atom, the name of the variable or helper that it speaks of."""
    variables = {name: name for name in book.flags}
    for name, axis in book.axes.items():
        variables.update(dict.fromkeys(axis.atoms(), name))
    return variables


def described(
    book: Rulebook, broken: list[Rule], values: Values | None
) -> tuple[list[Rule], list[Values]]:
    """The broken rules with their texts, and for each the values that break it, if given."""
    formulas = book.formulas(broken)
    rules = [
        book.shown(rule._replace(body=formula))
        for rule, formula in zip(broken, formulas, strict=True)
    ]
    if not values:
        return rules, [{} for _ in rules]
    true = true_atoms(book, values)
    holds = truths(formulas, true)
    variables = variables_by_atom(book)
    culprits = []
    for rule, formula in zip(broken, formulas, strict=True):
        atoms = _falsifying_atoms(formula, holds)
        if isinstance(rule.body, list) and "=>" in rule.text:
            # As clauses, an implication has its premise among the false literals.
            atoms = [name for name in atoms if name not in true] or atoms
        names = [variables[name] for name in atoms]
        culprits.append({name: values[name] for name in names if name not in book.helpers})
    return rules, culprits


def _falsifying_atoms(formula: Formula, holds: dict[int, bool]) -> list[str]:
    """The atoms that make a rule false. Those that only make it apply go without saying."""
    atoms = []
    seen = set()
    pending = [formula.operands[1] if formula.op is Op.IMPLIES else formula]
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if node.op is Op.ATOM:
            atoms.append(node.name)
        pending += reversed(list(_deciding(node, holds)))
    return atoms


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
    consequences: Consequences | None
    """None if the choices cannot be completed, or if these were not asked for."""


def completed(book: Rulebook, chosen: Values, wants_consequences: bool) -> Completion:
    """Fills in the variables and helpers that are not chosen."""
    choices = _as_formula(book, chosen)
    probe = Probe(book.atoms(), all_of([book.formula(), *book.laws()]))
    consequences = None
    true = probe.case([choices])
    if true is None:
        true = probe.case([]) or Probe(book.atoms(), all_of(book.laws())).case([]) or frozenset()
    elif wants_consequences:
        probe.require(choices)
        consequences = consequences_of(book, chosen, probe)
    return Completion(values_at(book, true, chosen) | chosen, consequences)


def clashing(book: Rulebook, chosen: Values, every: bool) -> list[int]:
    """The positions of some rules that these choices cannot keep, none of them spare.

    With `every`, further such sets are added until the other rules can be kept.
    """
    choices = _as_formula(book, chosen)
    probe = Probe(book.atoms(), all_of(book.laws()))
    remaining = dict(enumerate(book.formulas(book.rules)))
    while clash := probe.clash(choices, list(remaining.values())):
        positions = list(remaining)
        for index in clash:
            del remaining[positions[index]]
        if not every:
            break
    return [position for position in range(len(book.rules)) if position not in remaining]


def _as_formula(book: Rulebook, values: Values) -> Formula:
    return formula_of([(literal,) for literal in literals_in(book, values)])
