"""The errors that users meet. Each carries a message that is ready to print."""

from collections.abc import Iterable


class ContrastiveError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(ContrastiveError, ValueError):
    """Bad input or usage."""


class BackendError(ContrastiveError):
    """A backend failed, or gave an answer that the verifier rejects."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`."""
    return InputError(f"unknown {what} {str(name)!r}; {suggestion(name, known)}")


def suggestion(name: object, known: Iterable[object]) -> str:
    """The near one of the `known` names or, if none is near, the first few."""
    from difflib import get_close_matches

    choices = {str(choice).casefold(): str(choice) for choice in known}
    if near := get_close_matches(str(name).casefold(), choices, n=1):
        return f"did you mean {choices[near[0]]!r}?"
    listed = [*choices.values()][:20] + ["..."] * (len(choices) > 20)
    return f"choose from {', '.join(listed)}" if listed else "there is none to choose from"
