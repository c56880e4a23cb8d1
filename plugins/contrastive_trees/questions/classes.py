"""The names that a user gives to a model's classes.

A class's *label* is what the model's `predict` returns, such as 0. Its *name* is what answers call
it, such as "declined".
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.variables import index_of


class CommandLineNames(NamedTuple):
    """CLASS=NAME texts. Both sides may hold a "=", so only the classes tell where to split."""

    texts: Sequence[str]


ClassNames = Mapping[Any, str] | Iterable[str] | CommandLineNames | None
"""Names by label, names in the order of the classes, or the texts of the command line."""


def named_classes(
    class_names: ClassNames, classes: Sequence[Any], defaults: ClassNames = None
) -> dict[Any, str]:
    """Returns the name of every class by its label, or an empty dict if the user names none.

    A class that `class_names` leaves out takes its name from `defaults`, which come from the user's
    file of settings (the policy), or else from its label.
    """
    if class_names is None and defaults is None:
        return {}
    if not classes:
        raise InputError("the model predicts a number, and has no classes to name")
    names = _names_by_label(class_names, classes)
    if len(names) < len(classes):
        names = _names_by_label(defaults, classes) | names
    for name in names.values():
        if list(names.values()).count(name) > 1:
            raise InputError(f"two classes are named {name!r}")
    return {label: names.get(label, plain_words(label)) for label in classes} if names else {}


def class_index(label: Any, classes: Sequence[Any], names: Mapping[Any, str]) -> int:
    """Returns the position of a class that is given by its label or by its name."""
    return index_of(label, [*classes, *names.values()], "class") % len(classes)


def plain_words(label: Any) -> str:
    """Returns what to call a class that has no name."""
    return label if isinstance(label, str) else f"class {label}"


def _names_by_label(class_names: ClassNames, classes: Sequence[Any]) -> dict[Any, str]:
    """Returns the user's names, by the model's own labels."""
    names: dict[Any, str] = {}
    for typed_label, name in _pairs(class_names or {}, classes):
        label = classes[index_of(typed_label, classes, "class")]
        text = str(name).strip()
        if not text:
            raise InputError(f"the name of the class {label!r} is empty")
        if names.setdefault(label, text) != text:
            raise InputError(f"the class {label!r} is named both {names[label]!r} and {text!r}")
        namesake = _index_if_label(text, classes)
        if namesake is not None and classes[namesake] != label:
            raise InputError(f"{text!r} cannot name the class {label!r}: it is another one's label")
    return names


def _pairs(class_names: Any, classes: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
    """Returns pairs of a label, as the user spells it, and a name."""
    if isinstance(class_names, CommandLineNames):
        return [_split(text, classes) for text in class_names.texts]
    if isinstance(class_names, Mapping):
        return class_names.items()
    if len(class_names) != len(classes):
        raise InputError(
            f"the model has {len(classes)} classes, but class_names has {len(class_names)}"
        )
    return zip(classes, class_names, strict=True)


def _split(text: str, classes: Sequence[Any]) -> tuple[str, str]:
    """Splits CLASS=NAME at the first "=" that follows a label, or else at the very first."""
    splits = [(text[:at].strip(), text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    if not splits:
        raise InputError(f"expected CLASS=NAME, found {text!r}")
    fitting = (split for split in splits if _index_if_label(split[0], classes) is not None)
    return next(fitting, splits[0])


def _index_if_label(text: str, classes: Sequence[Any]) -> int | None:
    """Returns the position of the class whose label the text spells, or None."""
    try:
        return index_of(text, classes, "class")
    except InputError:
        return None
