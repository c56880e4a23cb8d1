"""What an answer about all cases assumes of the expressions that the solvers cannot follow.

`lint` and `diff` let a *computed* variable, such as `rate * term`, and a *free* input, which stands
for a script, take any value. So what they prove of all cases holds, but an example may have values
that the expressions never give.
"""

from collections.abc import Container, Iterable

from contrastive.errors import InputError
from contrastive.prose import joined
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values, true_atoms
from contrastive.rulesets.computing import computed_values


def freedom_premises(*books: Rulebook | None) -> list[str]:
    """Returns in words which expressions of these rulebooks are taken as free, if any are."""
    names = [name for book in filter(None, books) for name in (*book.computed, *book.free)]
    return free_texts(dict.fromkeys(names))


def free_texts(names: Iterable[str]) -> list[str]:
    """Returns for each of these variables the assumption that it is free."""
    return [
        f"the value of {name} is taken as free, so an example may be impossible" for name in names
    ]


def with_computed_values(
    book: Rulebook, example: Values, relevant: Container[str]
) -> tuple[Values, list[str]]:
    """Returns an example with the true values of its computed variables, and those that stay free.

    Only one of the `relevant` variables stays free, and a computed one only if it has no true
    value, or if that would change the result of some comparison.
    """
    doubtful = [name for name in book.free if name in relevant]
    try:
        true_values = computed_values(book, example)
    except InputError:  # Such as a division by zero.
        true_values = {}
    for name in book.computed:
        value = true_values.get(name)
        corrected = example | {name: value}
        if name not in relevant or (
            value is not None and true_atoms(book, corrected) == true_atoms(book, example)
        ):
            example = corrected
        else:
            doubtful.append(name)
    return example, doubtful


def doubt_text(names: list[str]) -> str:
    """Returns the caution for an example in which these variables are taken as free."""
    verb = "is" if len(names) == 1 else "are"
    return f"this may be impossible, since {joined(names)} {verb} taken as free"
