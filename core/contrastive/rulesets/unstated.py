"""Values for the flags of which a configuration file cannot speak, such as abstract features."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet

from contrastive.checks.probe import Probe
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula, all_of
from contrastive.logic.terms import formula_of
from contrastive.rules import Rule, Rulebook


def best_values(
    book: Rulebook, stated: Sequence[Literal], unstated: AbstractSet[str]
) -> dict[str, bool]:
    """Values of the unstated flags that keep all rules, if any do beside the stated literals.

    Of rules that clash, the last one is given up. So a feature tree, which comes before its
    constraints, is followed as far as it can be.
    """
    facts = formula_of([(literal,) for literal in stated])
    formulas = book.formulas(_rules_about(book, unstated | book.helpers))
    probe = Probe(book.atoms(), all_of(book.laws()))
    true_atoms = probe.case([facts, *formulas])
    while true_atoms is None:
        clash = probe.clash(facts, formulas)
        assert clash, "the stated values are those of a case, so they do not clash alone"
        del formulas[max(clash)]
        true_atoms = probe.case([facts, *formulas])
    return {name: name in true_atoms for name in book.flags if name in unstated}


def _rules_about(book: Rulebook, flags: AbstractSet[str]) -> list[Rule]:
    """The rules that mention one of these flags."""
    numbers = {book.flags[name] for name in flags}

    def mentions_one(rule: Rule) -> bool:
        if isinstance(rule.body, Formula):
            return not flags.isdisjoint(rule.body.atoms())
        return any(abs(literal) in numbers for clause in rule.body for literal in clause)

    return [rule for rule in book.rules if mentions_one(rule)]
