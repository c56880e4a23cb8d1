"""The names that a user gives to a model's classes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.variables import index_of


class TypedNames(NamedTuple):
    """CLASS=NAME texts. Both sides may hold a "=", so only the classes tell where to split."""

    texts: Sequence[str]


ClassNames = Mapping[Any, str] | Iterable[str] | TypedNames | None


def named_classes(
    given: ClassNames, classes: Sequence[Any], defaults: ClassNames = None
) -> dict[Any, str]:
    """Returns a name for every class, or for none.

    A class that `given` leaves out takes its name from a policy's `defaults`, or else its label.
    """
    if given is None and defaults is None:
        return {}
    if not classes:
        raise InputError("the model predicts a number, and has no classes to name")
    names = _names_by_label(given, classes)
    if len(names) < len(classes):
        names = _names_by_label(defaults, classes) | names
    for name in names.values():
        if list(names.values()).count(name) > 1:
            raise InputError(f"two classes are named {name!r}")
    return {label: names.get(label, plain_words(label)) for label in classes} if names else {}


def _names_by_label(given: ClassNames, classes: Sequence[Any]) -> dict[Any, str]:
    """Returns the names that are given, by the model's own labels."""
    names: dict[Any, str] = {}
    for typed_label, name in _pairs(given or {}, classes):
        label = classes[index_of(typed_label, classes, "class")]
        text = str(name).strip()
        if not text:
            raise InputError(f"the name of the class {label!r} is empty")
        if names.setdefault(label, text) != text:
            raise InputError(f"the class {label!r} is named both {names[label]!r} and {text!r}")
        namesake = _labelled(text, classes)
        if namesake is not None and classes[namesake] != label:
            raise InputError(f"{text!r} cannot name the class {label!r}: it is another one's label")
    return names


def class_index(label: Any, classes: Sequence[Any], names: Mapping[Any, str]) -> int:
    """Of a class that is given by its label or by its name."""
    return index_of(label, [*classes, *names.values()], "class") % len(classes)


def plain_words(label: Any) -> str:
    return label if isinstance(label, str) else f"class {label}"


def _pairs(given: Any, classes: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
    if isinstance(given, TypedNames):
        return [_split(text, classes) for text in given.texts]
    if hasattr(given, "items"):
        return list(given.items())
    if len(listed := list(given)) != len(classes):
        raise InputError(f"the model has {len(classes)} classes, but class_names has {len(listed)}")
    return zip(classes, listed, strict=True)


def _split(text: str, classes: Sequence[Any]) -> tuple[str, str]:
    splits = [(text[:at].strip(), text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    if not splits:
        raise InputError(f"expected CLASS=NAME, found {text!r}")
    return next((each for each in splits if _labelled(each[0], classes) is not None), splits[0])


def _labelled(text: str, classes: Sequence[Any]) -> int | None:
    try:
        return index_of(text, classes, "class")
    except InputError:
        return None
