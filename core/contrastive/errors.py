"""The errors that users meet. Each carries a message that is ready to print."""

import errno
from collections.abc import Iterable, Sequence
from heapq import nlargest

_COMPARED_NAMES = 50
"""How many names `nearest` compares closely."""
_NO_MEMORY = ("bad_alloc", "cannot allocate memory", "failed to map segment", "out of memory")
"""The messages by which C libraries and the dynamic loader report a lack of memory."""


class ContrastiveError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(ContrastiveError, ValueError):
    """Bad input or usage."""


class BadValueError(InputError):
    """Bad input under one `key` of a problem file, from which the reader finds the line."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class BackendError(ContrastiveError):
    """A backend failed, or gave an answer that the verifier rejects."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """Returns the error for a name that is not among the `known` ones, with a suggestion."""
    return InputError(f"unknown {what} {str(name)!r}; {suggestion(name, known)}")


def suggestion(name: object, known: Iterable[object]) -> str:
    """Returns words that point to the nearest `known` name or, if none is near, the first few."""
    choices = list(dict.fromkeys(map(str, known)))
    if "," in str(name) and {part.strip() for part in str(name).split(",")} <= set(choices):
        return "give these names one by one"
    if (near := nearest(str(name), choices, likeness=0.6)) is not None:
        return f"did you mean {near!r}?"
    shown = [*choices[:20], "..."] if len(choices) > 20 else choices
    return f"choose from {', '.join(shown)}" if shown else "there is none to choose from"


def nearest(name: str, known: Iterable[str], likeness: float = 0.0) -> str | None:
    """Returns the known name that is most like `name`, if any has that `likeness`, from 0 to 1."""
    from difflib import get_close_matches

    name = name.casefold()
    pairs = {f" {name} "[at : at + 2] for at in range(len(name) + 1)}

    def overlap(choice: str) -> tuple[float, str]:
        """Returns the share of letter pairs that a choice has in common with the name."""
        padded = f" {choice.casefold()} "
        return sum(map(padded.__contains__, pairs)) / (len(name) + len(padded)), choice

    # difflib takes seconds over thousands of names, so it sees those that share most letter pairs.
    choices = {
        choice.casefold(): choice for choice in nlargest(_COMPARED_NAMES, known, key=overlap)
    }
    matches = get_close_matches(name, choices, n=1, cutoff=likeness)
    return choices[matches[0]] if matches else None


def listed(names: Sequence[str]) -> str:
    """Returns the first three names, quoted, for a message."""
    shown = ", ".join(map(repr, names[:3]))
    return f"{shown}, ..." if len(names) > 3 else shown


def is_out_of_memory(error: BaseException | None) -> bool:
    """Returns whether memory ran out, in this error or in one that led to it."""
    while error is not None:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        is_from_c = isinstance(error, ImportError | RuntimeError)
        if is_from_c and any(words in str(error).lower() for words in _NO_MEMORY):
            return True
        error = error.__context__
    return False


def described(error: BaseException) -> str:
    """Returns an unexpected error in one line, with the place where it was raised."""
    from traceback import extract_tb

    frame = extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"


def reportable(error: BaseException) -> InputError | BackendError:
    """Returns the error to report for anything that a backend raised.

    A BackendError's message reads on from the backend's name, as in "ran out of memory". The new
    error has no traceback, so it can be pickled and keeps none of the search's memory alive.
    """
    if is_out_of_memory(error):
        return BackendError("ran out of memory")
    if isinstance(error, InputError):
        return InputError(str(error))
    if isinstance(error, BackendError):
        return BackendError(str(error))
    return BackendError(f"raised {described(error)}")
