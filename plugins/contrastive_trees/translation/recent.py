"""Small caches that can be pickled, and that threads share without a lock."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def keeping(kept: dict[Key, Value], key: Key, value: Value, most: int) -> dict[Key, Value]:
    """A new dict, with the value and the latest of the others."""
    return dict([*list(kept.items())[1 - most :], (key, value)])
