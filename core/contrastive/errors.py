"""The errors that users meet. Each carries a message that is ready to print."""

from collections.abc import Iterable


class ContrastiveError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(ContrastiveError, ValueError):
    """Bad input or usage."""


class BackendError(ContrastiveError):
    """A backend failed, or gave an answer that the verifier rejects."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, which suggests the near one."""
    from difflib import get_close_matches

    choices = {str(choice).casefold(): str(choice) for choice in known}
    near = get_close_matches(str(name).casefold(), choices, n=1)
    if near:
        hint = f"did you mean {choices[near[0]]!r}?"
    elif choices:
        listed = list(choices.values())
        hint = "choose from " + ", ".join(listed[:20]) + (", ..." if len(listed) > 20 else "")
    else:
        hint = "there is none to choose from"
    return InputError(f"unknown {what} {str(name)!r}; {hint}")
