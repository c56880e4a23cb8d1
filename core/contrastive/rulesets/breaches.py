"""Finds the rules that a case breaks, and the values that break them.

A `Rulebook` has the variables and rules of a file, and a *case* gives each variable a value. A
*partial* case leaves some variables open, so the rules cannot be evaluated on it. A SAT solver, the
*probe*, completes it or finds rules that no completion satisfies. The solver also fills in
*helpers*, which are variables that only serve a file's encoding.

A *flag* is a Boolean variable, with one atom. Any other variable has an *axis*, with several.
"""

from contrastive.logic.formula import Assignment, Formula, truths
from contrastive.logic.notation import Op
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.cases import (
    Values,
    formula_of_values,
    pinned,
    probe_of,
    true_atoms,
    values_at,
)


def broken_by(
    book: Rulebook, case_atoms: Assignment, among: list[Rule] | None = None
) -> list[Rule]:
    """Returns the rules that are false in the case with these true atoms. By default, of all."""
    rules = book.rules if among is None else among
    holds = truths((rule.body for rule in rules if isinstance(rule.body, Formula)), case_atoms)
    literals = {number if name in case_atoms else -number for name, number in book.flags.items()}

    def is_broken(rule: Rule) -> bool:
        if isinstance(rule.body, Formula):
            return not holds[id(rule.body)]
        # The body is DIMACS clauses, and one with no true literal breaks the rule.
        return any(map(literals.isdisjoint, rule.body))

    return list(filter(is_broken, rules))


def variables_by_atom(book: Rulebook) -> dict[str, list[str]]:
    """Returns for each atom the variable or helper that it is about, or those of its sum."""
    variables = {name: [name] for name in book.flags}
    for name, axis in book.axes.items():
        variables |= {atom: [name] for atom in axis.atoms()}
    for total, sum_axis in book.sums.items():
        variables |= {atom: list(total.factors) for atom in sum_axis.atoms()}
    return variables


def describe_broken_rules(
    book: Rulebook, broken: list[Rule], values: Values | None
) -> tuple[list[Rule], list[Values]]:
    """Returns the broken rules with their texts, and for each one the values that break it.

    Without the case's `values`, no value is blamed.
    """
    formulas = book.formulas(broken)
    rules = [
        book.shown(rule._replace(body=formula))
        for rule, formula in zip(broken, formulas, strict=True)
    ]
    if not values:
        return rules, [{} for _ in rules]
    case_atoms = true_atoms(book, values)
    holds = truths(formulas, case_atoms)
    variables = variables_by_atom(book)
    culprits = []
    for rule, formula in zip(broken, formulas, strict=True):
        atoms = _falsifying_atoms(formula, holds)
        if isinstance(rule.body, list) and "=>" in rule.text:
            # As clauses, an implication has its premise among the false literals.
            atoms = [name for name in atoms if name not in case_atoms] or atoms
        names = [name for atom in atoms for name in variables[atom]]
        culprits.append({name: values[name] for name in names if name not in book.helpers})
    return rules, culprits


def _falsifying_atoms(formula: Formula, holds: dict[int, bool]) -> list[str]:
    """Returns the atoms that make a rule false, without the premise that only makes it apply.

    `holds` has the truth value of each node, by its id.
    """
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
        pending += reversed(_deciding_operands(node, holds))
    return atoms


def _deciding_operands(node: Formula, holds: dict[int, bool]) -> list[Formula]:
    """Returns the operands that give the node its truth value."""
    true_operands = [operand for operand in node.operands if holds[id(operand)]]
    false_operands = [operand for operand in node.operands if not holds[id(operand)]]
    if node.op in (Op.AND, Op.OR):
        return true_operands if holds[id(node)] else false_operands
    if node.op in (Op.ATMOST, Op.ATLEAST, Op.EXACTLY) and not holds[id(node)]:
        return true_operands if len(true_operands) > node.bound else false_operands
    return list(node.operands)


def complete_case(book: Rulebook, chosen: Values) -> Values:
    """Returns the chosen values together with a value for every other variable and helper.

    They satisfy the rules if the chosen values allow that.
    """
    book = pinned(book, chosen)
    probe = probe_of(book, book.formula())
    case_atoms = probe.case([formula_of_values(book, chosen)])
    if case_atoms is None:
        # A repair starts from these values, so they satisfy the rules if any values do.
        case_atoms = probe.case([])
    if case_atoms is None:
        case_atoms = probe_of(book).case([])
    return values_at(book, case_atoms or frozenset(), chosen) | chosen


def clashing_rules(book: Rulebook, chosen: Values) -> list[int]:
    """Returns the positions of rules without which the others are satisfiable, given `chosen`.

    They are the union of disjoint minimal unsatisfiable subsets.
    """
    book = pinned(book, chosen)
    choices = formula_of_values(book, chosen)
    probe = probe_of(book)
    remaining = dict(enumerate(book.formulas(book.rules)))
    while clash := probe.clash(choices, list(remaining.values())):
        positions = list(remaining)
        for index in clash:
            del remaining[positions[index]]
    return [position for position in range(len(book.rules)) if position not in remaining]
