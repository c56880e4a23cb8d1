"""What an answer about one case assumes of the arithmetic that no search can follow.

A *computed* variable, such as an instalment, is worked out for the case. It and its inputs are
*held still*: no change moves them, and a reason takes them as given. A *free* input stands for an
expression that cannot be computed, and moves like any other. So does a computed variable of which
a partial case lacks an input.
"""

from contrastive.prose import joined
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.arithmetic.assumptions import free_texts
from contrastive.rulesets.cases import Values
from contrastive.variables.linear import Linear


def held_values(book: Rulebook, values: Values) -> Values:
    """Returns those of a case's values that are held still."""
    held = set()
    for name in book.computed.keys() & values.keys():
        held.update([name, *book.computed[name].names])
    return {name: value for name, value in values.items() if name in held}


def computing_inputs(decision: Decision) -> set[str]:
    """Returns the variables from which a decision's rows compute their outcomes."""
    values = [value for row in decision.rows_with_default() for value in row.outcome]
    return {
        name for value in values if isinstance(value, Linear) for name in value.expression.names
    }


def premises_of(book: Rulebook, values: Values) -> list[str]:
    """Returns in words what is held still, and what is taken as free."""
    premises = []
    for name, formula in book.computed.items():
        if name not in values:
            premises += free_texts([name])
            continue
        verb = "is" if len(formula.names) == 1 else "are"
        inputs = joined(list(formula.names))
        premises.append(
            f"the value of {name} is computed for the case, so {inputs} {verb} held still"
        )
    for name in book.free:
        premises.append(f"the value of {name} cannot be computed, so it is taken as a free input")
    return premises
